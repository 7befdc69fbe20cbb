"""Exit codes, the plan as a comment, annotations, and the workflow that puts them together."""

import json
import re
import shutil

import pytest
import yaml
from rig.checkers import run_checker
from rig.github import COMMENT_LIMIT, Rendered, Runner, annotations
from rig.project import Project

EVENTS = "pipelines/pl__main/events.sql"
TOTALS = "pipelines/pl__main/totals.sql"
SIBLING = "pipelines/pl__other/sibling.sql"
PROJECT_FILE = "streambuild_project.toml"
CLOCK = "now()::DateTime AS seen, id::UInt64 AS id"  # draws STB-COMPILE-119


def objects(site):
    return site.db.rows("""SELECT name, uuid, create_table_query FROM system.tables
                           WHERE database = currentDatabase() AND name NOT LIKE '\\_%'
                           ORDER BY name""")


def foretells(site, *options):
    """Plans, builds, and returns whether that changed the database, as the plan must have said."""
    before = objects(site)
    code = site.run("plan", "--detailed-exitcode", *options, code=None).returncode
    assert objects(site) == before
    site.build(*options)
    has_changed = objects(site) != before
    assert code == (3 if has_changed else 0)
    return has_changed


def test_the_exit_code_foretells_a_direct_build(site):
    site.adopted_project()
    assert foretells(site, "--changed")
    assert not foretells(site, "--changed")
    site.run("plan", "--detailed-exitcode", "--json", code=3)  # without a selector, all is rebuilt
    site.run("plan")

    site.edit(SIBLING, "order_by [id]", "order_by [id], settings (merge_with_ttl_timeout 77)")
    assert foretells(site, "--changed")
    (site.root / TOTALS).rename(site.root / "pipelines/pl__main/sums.sql")
    site.edit("pipelines/pl__main/sums.sql", "MODEL (", 'MODEL (renamed_from "totals", ')
    assert "Plan: 1 to rename." in site.run("plan", "--changed").stdout
    assert foretells(site, "--changed")
    (site.root / "pipelines/pl__main/sums.sql").unlink()
    assert not foretells(site, "--changed")
    comment = site.run("plan", "--prune", "--format", "markdown").stdout
    assert "would make changes" in comment and "tbl__sums" in comment.split("#### Prune")[1]
    assert foretells(site, "--prune")
    assert not foretells(site, "--prune")

    site.edit(EVENTS, "v::Int64", "nothing::Int64")
    site.run("plan", "--changed", "--detailed-exitcode", code=1)


@pytest.mark.slow
def test_the_exit_code_foretells_virtual_and_mixed_builds(site):
    site.adopted_project()
    site.write("pipelines/pl__main/pipeline.toml", 'mode = "virtual"')
    assert foretells(site, "--prune")
    site.run("deployment", "promote", "--latest")
    assert not foretells(site, "--prune")
    assert not foretells(site, "--select", "totals")

    site.edit(SIBLING, "v::Int64", "(v + 1)::Int64")
    site.edit(TOTALS, "sum(u.v)", "sum(u.v + 1)")
    comment = site.run("plan", "--prune", "--format", "markdown").stdout
    assert "#### Changes (virtual)" in comment and "#### Changes (direct)" in comment
    assert foretells(site, "--changed")
    assert not foretells(site, "--changed")
    assert foretells(site, "--prune")  # only the virtual half has work


def test_a_change_of_a_source_alone_is_work(site, topic):
    site.kafka_source("feed", topic)
    site.model("ids", 'SELECT _replay_offset::Int64 AS id FROM __source("feed")')
    site.build()
    assert not foretells(site, "--changed")
    site.kafka_source("feed", topic, ttl="toDateTime(_replay_landed_at) + INTERVAL 30 DAY")
    assert foretells(site, "--changed")
    assert not foretells(site, "--changed")


def test_a_warning_fails_a_command_only_if_asked_and_not_silenced(site):
    site.adopted_project()
    site.edit(SIBLING, "id::UInt64 AS id", CLOCK)
    for command in ("compile", "check"):
        report = site.json(command, "--fail-on-warning", code=1)
        assert [d["code"] for d in report["diagnostics"]] == ["STB-COMPILE-119", "STB-COMPILE-360"]
        assert not report["ok"]
    assert not (site.root / "target").exists()
    site.run("compile")
    failed = site.run("plan", "--fail-on-warning", "--detailed-exitcode", code=1)
    assert "Plan: " in failed.stdout and "there is 1 warning" in failed.stderr

    site.configure('[warnings]\nallow = ["STB-COMPILE-119"]')
    site.run("compile", "--fail-on-warning")
    site.run("plan", "--fail-on-warning", "--detailed-exitcode", code=3)
    site.build()
    (site.root / TOTALS).unlink()  # which only a plan can warn of
    site.run("compile", "--fail-on-warning")
    assert site.json("plan", "--changed", "--fail-on-warning", code=1)["warnings"]


def test_options_that_make_no_sense_are_refused(project):
    for words, message in [
        (("plan", "--format", "github"), "--format takes 'text' or 'markdown'"),
        (("check", "--format", "json"), "did you mean --json?"),
        (("check", "--format", "github", "--json"), "exclude each other"),
        (("init", "--ci", "gitlab"), "--ci takes 'github'"),
        (("init", "--ci", "github", "--target", "prod"), "in a project that exists"),
    ]:
        assert message in project.run(*words, code=2).stderr
    assert list(project.root.iterdir()) == []


def test_a_comment_has_all_of_the_plan_as_text_and_no_secret(site):
    awkward = "@octocat #12 <img src=x> </pre> a|b `c` [d](e) **f**"
    site.configure('[vars]\nsalt = "${ENV:SALT_SECRET}"')
    site.write(
        "macros/m.py", "def salt(ctx: 'MacroContext'):\n    return repr(ctx.variables['salt'])"
    )
    site.adopted_project()
    secret, password = {"SALT_SECRET": "pepper-and-salt"}, site.db.server.password
    site.build(env=secret)
    shutil.rmtree(site.root / "pipelines/pl__other")
    site.edit(EVENTS, "id::UInt64 AS id", CLOCK)
    text = f"length(@salt() || '{password}' || '{awkward}\n```\n{awkward}')"
    site.edit(EVENTS, "v::Int64", f"(v + {text})::Int64")

    words = ("plan", "--changed", "--verbose")
    plain = site.run(*words, env=secret)
    comment = site.run(*words, "--format", "markdown", env=secret).stdout
    page = Rendered(comment)
    assert page.tags == {"h3", "h4", "pre", "code"}
    assert page.code.count(awkward) >= 2 and "octocat" not in page.prose
    assert "[STB-REALIZATION-156]" in page.code and "[STB-COMPILE-119]" in page.code
    assert re.search(r"^```diff\n# \w+\n", comment, re.MULTILINE)
    assert re.search(r"^\+.*length\('\*\*\*' \|\| '\*\*\*'", comment, re.MULTILINE)
    for line in (plain.stdout + plain.stderr).splitlines():
        assert line.strip() in comment or password in line, line
    assert password not in comment and "pepper" not in comment

    # On a context line of a diff, a fence would be indented by only one space.
    site.build("--changed", env=secret)
    site.edit(EVENTS, "**f**')", "!')")
    page = Rendered(site.run(*words, "--format", "markdown", env=secret).stdout)
    assert "```" in page.code and "octocat" not in page.prose

    site.edit(EVENTS, "__source", "__sauce")
    comment = site.run(*words, "--format", "markdown", env=secret, code=1).stdout
    assert comment.startswith("### stb plan: failed") and f"{EVENTS}:" in Rendered(comment).code


def test_a_comment_has_no_secret_that_a_failing_macro_quotes(site):
    site.configure('[vars]\napi_token = "${ENV:API_KEY}"')
    site.write(
        "macros/m.py",
        "def salt(ctx: 'MacroContext'):\n"
        f"    return str(int(ctx.variables['api_token'] + ' {site.db.server.password}'))",
    )
    site.adopted_project()
    site.edit(EVENTS, "v::Int64", "(v + @salt())::Int64")
    comment = site.run("plan", "--format", "markdown", env={"API_KEY": "pepper-7"}, code=1).stdout
    assert "*** ***" in comment
    assert "pepper-7" not in comment and site.db.server.password not in comment


def test_a_large_plan_fits_a_comment_and_says_what_it_leaves_out(site):
    site.adopted_project()
    site.build()
    shutil.rmtree(site.root / "pipelines/pl__other")
    lines = "".join(f"'{n} {'ü' * 60}',\n" for n in range(1000))
    site.edit(EVENTS, "v::Int64", f"(v + length(['{'€' * 3000}',\n{lines}'']))::Int64")
    comment = site.run("plan", "--changed", "--verbose", "--format", "markdown").stdout
    assert COMMENT_LIMIT - 10_000 < len(comment.encode()) < COMMENT_LIMIT - 1000
    page = Rendered(comment)
    assert "cut short" in page.prose and "the rest of the line is left out" in page.code
    ((left_out, total),) = re.findall(r"Left out: ([\d,]+) of ([\d,]+) lines", page.prose)
    shown = re.search(r"```diff\n(.*?)```", comment, re.DOTALL)[1].count("\n")
    assert shown + int(left_out.replace(",", "")) == int(total.replace(",", "")) > 1000
    assert "STB-REALIZATION-156" in page.code and "Impact" in page.prose


def test_annotations_name_the_place_in_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    folder = "data, 100%/a::b"
    project = Project(tmp_path / folder)
    project.run("init")
    path = "pipelines/pl__web/hourly_views.sql"
    project.edit(path, "sum(load_ms)", "sum(`%0A::error::x`)")
    project.edit(path, "count()::UInt64 AS views", "count()::UInt64 AS views, now()::Date AS day")
    project.write("audits/far.sql", "AUDIT ();\nSELECT getMacro('x') FROM __ref('page_views')")
    project.write("tests/notes.SQL", "")

    result = project.run("check", "--format", "github", code=1)
    expected = project.json("check", code=1)
    found = annotations(result.stdout)
    assert result.stderr == "" and len(result.stdout.splitlines()) == len(found) + 1
    assert {a["level"] for a in found} == {"error", "warning", "notice"}
    for annotation, finding in zip(found, expected["diagnostics"] + expected["skipped"]):
        assert annotation["file"] == f"{folder}/{finding['file']}"
        assert annotation.get("line") == (finding["line"] and str(finding["line"]))
        assert finding.get("message", finding.get("reason")) in annotation["message"]
    (error,) = (a for a in found if a["level"] == "error")
    line = project.read(path).splitlines()[int(error["line"]) - 1]
    assert line[int(error["col"]) - 1 : int(error["endColumn"])] == "`%0A::error::x`"

    # A checkout that was made without git, of a project that does not even load.
    (tmp_path / ".git").rmdir()
    project.write(PROJECT_FILE, "name = ")
    for workspace, prefix in ((tmp_path, f"{folder}/"), (tmp_path / "elsewhere", "")):
        env = {"GITHUB_WORKSPACE": str(workspace)}
        (error,) = annotations(project.run("check", "--format", "github", code=1, env=env).stdout)
        assert error["file"] == prefix + PROJECT_FILE


def job_of(path):
    return yaml.safe_load(path.read_text())["jobs"]["stb"]


def test_init_writes_workflows_that_actionlint_accepts_and_overwrites_nothing(project):
    (project.root / ".git").mkdir()
    workflows = project.root / ".github/workflows"
    assert "secret    CLICKHOUSE_HOST" in project.run("init", "--ci", "github").stdout
    (workflows / "stb.yml").rename(workflows / "first.yml")

    old = Project(project.root / "it's [#1]: ü*")
    old.write(
        "sqltide_project.toml",
        """name = "old"
        default_target = "dev"  # ${ENV:IN_A_COMMENT}
        targets.dev = {database = "${ENV:USER}", connection = {embedded = true}}
        targets."no: 1" = {database = "${ENV:DB}_${ENV:GITHUB_SHA}", connection = {port = 8443}}""",
    )
    old.write("sources/s.yml", "sources: [{password_env: PG, settings: {a: '${ENV:KAFKA}'}}]")
    Project(old.root / "sources").run("init", "--ci", "github")
    (written,) = workflows.glob("stb-*")
    assert sorted(path.name for path in old.root.iterdir()) == ["sources", "sqltide_project.toml"]
    connection = [f"STREAMBUILD_CLICKHOUSE_{key}" for key in ("HOST", "PASSWORD", "USERNAME")]
    secrets = {name: f"${{{{ secrets.{name} }}}}" for name in ["DB", "KAFKA", "PG", *connection]}
    assert job_of(written)["env"] == {"STB_TARGET": "no: 1"} | secrets
    assert job_of(written)["defaults"]["run"]["working-directory"] == old.root.name

    project.write("new/tests/top_pages.sql", "mine")
    (workflows / "stb-fresh.yml").symlink_to("nowhere")
    before = {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")}
    for words in ([old.root], ["new"], ["fresh"], ["--template", "cdc"]):
        assert "already exists" in project.run("init", "--ci", "github", *words, code=1).stderr
    assert "cannot name" in project.run("init", "--ci", "github", "${{ x }}", code=1).stderr
    assert "'prod'" in project.run("init", "--ci", "github", "--target", "prd", code=1).stderr
    assert {
        path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")
    } == before

    assert "is embedded" in project.run("init", "--ci", "github", "--target", "dev").stdout
    run_checker("actionlint", workflows / "first.yml", workflows / "stb.yml", written)


@pytest.fixture
def runner(project, tmp_path):
    runner = Runner(project.root, tmp_path / "runner")
    yield runner
    runner.stop()


def test_the_workflow_keeps_one_comment_up_to_date(project, runner, db, closed_port):
    (project.root / ".git").mkdir()
    project.run("init", "data/web", "--ci", "github")
    workflow = project.root / ".github/workflows/stb-data-web.yml"
    web, server = Project(project.root / "data/web"), db.server
    web.edit(PROJECT_FILE, "8123", str(server.port))
    web.edit(PROJECT_FILE, "localhost:9092", f"127.0.0.1:{closed_port}")
    web.edit(PROJECT_FILE, 'database = "web"', f"database = {json.dumps(db.name)}")
    settings = {
        "secrets.CLICKHOUSE_HOST": "127.0.0.1",
        "secrets.CLICKHOUSE_USER": server.username,
        "secrets.CLICKHOUSE_PASSWORD": server.password,
    }

    def failures():
        steps = runner.run(workflow, settings)
        return {name: step.stdout + step.stderr for name, step in steps.items() if step.returncode}

    assert "STB_PACKAGE" in failures()["Install stb"]
    runner.pack(project.root / "stb.deb")
    settings["vars.STB_PACKAGE"] = "stb.deb"
    quoting = {"id": 0, "user": {"type": "User"}, "body": "<!-- stb-data-web -->"}
    runner.comments.append(dict(quoting))
    assert failures() == {}
    assert "tbl__page_views" in runner.comments[1]["body"]

    settings["vars.STB_PACKAGE"] = (project.root / "stb.deb").as_uri()
    web.edit("pipelines/pl__web/hourly_views.sql", '"page_views"', '"page_view"')
    failed = failures()
    assert failed.keys() == {"Check", "Plan"}
    assert annotations(failed["Check"])[0]["file"] == "data/web/pipelines/pl__web/hourly_views.sql"
    first, ours = runner.comments
    assert first == quoting and "did you mean 'page_views'" in ours["body"]
    assert db.tables() == {}


def test_a_comment_does_not_give_away_a_host_from_the_environment(site, closed_port):
    site.adopted_project()
    env = {"STREAMBUILD_CLICKHOUSE_HOST": "localhost"}
    result = site.run("plan", "--format", "markdown", "--port", closed_port, env=env, code=1)
    assert "localhost" in result.stderr
    assert "localhost" not in result.stdout and f"***:{closed_port}" in result.stdout
