"""The project file, the local file, variables, pipeline.toml and the layout of a project."""

import pytest
from rig.findings import (
    LOANS,
    LOCAL_FILE,
    MODEL,
    OFFSETS,
    PIPELINE_FILE,
    PROJECT_FILE,
    SETTINGS,
    TARGET,
    compiled,
    expect_finding,
    model,
    project_file,
    resource,
    sources,
    write,
)

VIRTUAL = '[defaults]\npipeline_mode = "virtual"\n'
OTHER = "pipelines/pl__other/subject.sql"
SCOPED = '[dependencies]\nmodel_reference_scope = "pipeline"\n'


def grant(upstream, downstream):
    return (
        "[[dependencies.allowed_cross_pipeline_references]]\n"
        f"upstream_pipeline = {upstream}\ndownstream_pipeline = {downstream}\n"
    )


GRANT = grant('"pl__library"', '"pl__other"')

# fmt: off
FINDINGS = [
    ({PROJECT_FILE: None}, "DISCOVERY-001", "stb init"),
    ({"sqltide_project.toml": SETTINGS}, "DISCOVERY-001", "two project files"),
    ({LOCAL_FILE: "", "sqltide_local.toml": ""}, "DISCOVERY-001", "two local files"),
    ({PROJECT_FILE: None, "streambuild_project.yml": "name: x"}, "DISCOVERY-001", "TOML"),
    ({"streambuild_local.yml": "target: x"}, "DISCOVERY-001", "TOML"),
    (project_file("port = ¦eighty"), "DISCOVERY-005", "quotes"),
    (project_file("x = ¦“a”"), "DISCOVERY-005", "straight quote"),
    (project_file("x¦\u00a0= 1"), "DISCOVERY-005", "no-break space"),
    (project_file(top="¦adaptor = 'clickhouse'"), "DISCOVERY-008", "did you mean 'adapter'"),
    ({PROJECT_FILE: f'¦nmae = "x"\ndefault_target = "dev"\n{TARGET}'}, "DISCOVERY-008", "'name'"),
    (project_file("[defaults.audits]\n¦evry = '5m'"), "DISCOVERY-008", "'defaults.audits'"),
    (project_file("[vars]\n'é' = {'ü' = 1}\n[ui]\n¦zone = 1"), "DISCOVERY-008", "timezone"),
    ({LOCAL_FILE: '¦name = "mine"'}, "DISCOVERY-008", "the local file cannot have 'name'"),
    ({LOCAL_FILE: "[targets.dev]\n¦production = true"}, "DISCOVERY-008", "local file"),
    ({PROJECT_FILE: f'name = "x"\n{TARGET}'}, "DISCOVERY-009", "default_target"),
    ({PROJECT_FILE: f'name = ¦"${{x}}"\ndefault_target = "dev"\n{TARGET}'},
     "DISCOVERY-010", "token"),
    (project_file(top="adapter = ¦'duckdb'"), "DISCOVERY-010", "clickhouse"),
    (project_file("[defaults]\npipeline_mode = ¦'virtaul'"), "DISCOVERY-010", "mean 'virtual'"),
    (project_file("[defaults]\nkafka_broker_list = ¦' '"), "DISCOVERY-010", "blank"),
    (project_file("[defaults]\nrun_presumed_failed_after = ¦'45s'"), "DISCOVERY-010", "45s"),
    (project_file("[defaults.audits]\nevery = ¦'0s'"), "DISCOVERY-010", "above zero"),
    (project_file("[defaults.audits]\nevery = ¦'1w'"), "DISCOVERY-010", "duration"),
    (project_file("[defaults.deployment_readiness]\nminimum_staged_row_ratio = ¦1.5"),
     "DISCOVERY-010", "0 to 1"),
    (project_file("[targets.dev.destruction]\nmax_table_size_to_drop = ¦'5 GX'"),
     "DISCOVERY-010", "size"),
    (project_file("[build]\nmax_pipelines = ¦0"), "DISCOVERY-010", "above zero"),
    (project_file("[warnings]\nallow = [¦'101']"), "DISCOVERY-010", "code"),
    (project_file("[targets.dev.build]\nmax_pipelines = ¦2"), "DISCOVERY-011", "top-level"),
    (project_file("[defaults.freshness]\nwarn_after = ¦'2h'\nerror_after = '1h'"),
     "DISCOVERY-011", "longer"),
    (project_file(VIRTUAL + "¦bounded_replay_fallback = 'full'")
     | {LOCAL_FILE: "[defaults]\npipeline_mode = 'direct'"}, "DISCOVERY-011", "every pipeline"),
    (project_file(VIRTUAL + "replay_on_change = {breaking = ¦'bounded'}"), "DISCOVERY-010", "3d"),
    (project_file("[vars]\ncity = 'x'\nz = 'a ¦${ctiy}'"), "DISCOVERY-012", "mean 'city'"),
    (project_file("[vars]\na = '${b}'\nb = '¦${a}'"), "DISCOVERY-012", "depends on itself"),
    (project_file("[vars]\na = '¦${VAULT:x}'"), "DISCOVERY-012", "'VAULT:'"),
    (project_file("[vars]\na = [1]\nb = 'x¦${a}'"), "DISCOVERY-012", "a list"),
    (project_file("[vars]\na = {¦'${b}' = 1}"), "DISCOVERY-012", "only in values"),
    (project_file("[vars]\nb = '${ENV:STB_NOT_SET}'\n[naming]\nview_prefix = '¦${b}'"),
     "DISCOVERY-012", "STB_NOT_SET is not set"),
    (project_file("[vars]\nn = 7\n[naming]\nview_prefix = ¦'${n}'"), "DISCOVERY-010", "number"),
    ({LOCAL_FILE: "target = ¦'deb'"}, "DISCOVERY-013", "mean 'dev'"),
    ({LOANS: None}, "DISCOVERY-015", "pipelines"),
    ({"pipelines/pl__empty/notes.txt": ""}, "DISCOVERY-015", "no models"),
    (model(path="pipelines/other/subject.sql"), "DISCOVERY-017", "'pl__other'"),
    (model(path="pipelines/pl__library/desk.sql"), "DISCOVERY-016", "same name as a source"),
    (model(path="pipelines/pl__other/deep/loans.sql"), "DISCOVERY-016", "another model"),
    (model(path="pipelines/pl__library/pl__library.sql"), "DISCOVERY-016", "a pipeline"),
    ({PIPELINE_FILE: "¦bounded_replay_fallback = 'full'"}, "DISCOVERY-011", "is direct"),
    ({PIPELINE_FILE: "mode = 'virtual'\n[¦protection]"}, "DISCOVERY-011", "is virtual"),
    ({PIPELINE_FILE: "[protection]\nconfirmation = ¦'two words'"}, "DISCOVERY-010", "one word"),
    ({PIPELINE_FILE: "[execution.replay]\nsettings = ¦{}"}, "DISCOVERY-010", "empty"),
    ({PIPELINE_FILE: "mode = ¦'virtul'"} | model("replay_on_change (breaking full)"),
     "DISCOVERY-010", "virtual"),
    (project_file(SCOPED) | model(path=OTHER), "GRAPH-006", "upstream_pipeline = \"pl__library\""),
    (project_file(SCOPED + grant('"pl__other"', '"pl__library"')) | model(path=OTHER),
     "GRAPH-006", "may not read"),
    (project_file(SCOPED + grant('¦"pl__librari"', '"pl__other"')) | model(path=OTHER),
     "GRAPH-007", "mean 'pl__library'"),
    (project_file(grant('"pl__library"', '¦"pl__library"')), "GRAPH-007", "itself"),
    (project_file(GRANT + GRANT) | model(path=OTHER), "GRAPH-007", "twice"),
    ({PIPELINE_FILE: "mode = 'virtual'"} | model(path=OTHER), "GRAPH-005", "same mode"),
    ({"pipelines/loose.sql": ""}, "DISCOVERY-102", "pipeline's folder"),
    ({"pipelines/pl__library/LOUD.SQL": ""}, "DISCOVERY-102", "'.SQL'"),
    ({"pipelines/pl__library/schema.yml": ""}, "DISCOVERY-102", "header"),
    (project_file("[rules]\nselect = ['SQLCLEAN']\n[[rules.rule_ignores]]\nreason = 'x'"),
     "DISCOVERY-103", "rules"),
    ({"access.yml": "roles: {}"}, "DISCOVERY-103", "roles"),
]
# fmt: on


@pytest.mark.parametrize(("files", "code", "words"), FINDINGS)
def test_a_mistake_is_one_finding(project, files, code, words):
    expect_finding(project, files, code, words)


def test_every_key_is_accepted(project):
    more = """
        production = false
        build.max_pipelines = 2
        destruction.max_table_size_to_drop = "1.5gib"
        audit_scheduler.enabled = false
        [defaults]
        pipeline_mode = "virtual"
        replay_on_change = {breaking = "full", non_breaking = "bounded-2d"}
        bounded_replay_fallback = "bounded_without_history"
        freshness = {warn_after = "0s"}
        audits = {severity = "warning", every = "1h", warmup = "0s"}
        deployment_readiness = {maximum_lag = "0s", minimum_staged_row_ratio = 1}
        run_presumed_failed_after = "46s"
        [build]
        max_pipelines = 5
        [sensors]
        enabled = false
        tick_retention_days = 0
        maximum_event_age = "1d"
        [ui]
        timezone = "UTC"
        [settings]
        sql_analysis = false
        [vars]
        opened = 2031-03-09
        """
    write(project, project_file(more, top="adapter = 'clickhouse'"))
    assert project.json("compile")["diagnostics"] == []


def test_the_sqltide_names_work_and_name_the_graph_file(project):
    files = {PROJECT_FILE: None, "sqltide_project.toml": SETTINGS + TARGET}
    manifest = compiled(project, files | {LOCAL_FILE: "[targets.dev]\ndatabase = 'mine'"})
    assert manifest["metadata"] == {"manifest_version": 1, "tool": "sqltide"}
    assert manifest["artifacts"][:2] == ["manifest.json", "sqltide_dag.json"]
    assert "'streambuild_library_dev_desk_mine'" in resource(project, "kafka__desk")


def test_the_project_is_found_from_a_folder_inside_it_but_not_through_project_dir(project):
    write(project, {})
    inside = type(project)(project.root / "pipelines" / "pl__library")
    assert inside.json("discover")["pipelines"] == ["pl__library"]
    assert "no streambuild_project" in inside.run("discover", "--project-dir", ".", code=1).stderr


@pytest.mark.parametrize(
    ("local", "arguments", "database"),
    [
        ("", [], "lib"),
        ("target = 'stage'", [], "staged"),
        ("target = 'stage'", ["--target", "dev"], "lib"),
        ("[targets.dev]\ndatabase = 'mine'", [], "mine"),
        ("[targets.own]", ["--target", "own"], "default"),
    ],
)
def test_the_target_and_its_database(project, local, arguments, database):
    others = "[targets.stage]\ndatabase = 'staged'\n[targets.x]\ndatabase = '${ENV:STB_NOT_SET}'"
    manifest = compiled(project, project_file(others) | {LOCAL_FILE: local}, *arguments)
    assert manifest["pipelines"]["pl__library"]["resolved_database"] == database


def test_variables_go_by_strength_and_print_plainly(project):
    shared = """
        vars = {a = "t", b = "t", c = "t", d = "t"}
        [vars]
        a = "p"
        b = "p"
        c = "p"
        d = "p"
        e = "p"
        rest = "${yes}.${half}.${nothing}.${ENV:STB_SHELF}.${open"
        yes = true
        half = 0.5
        unused = "${ENV:STB_NOT_SET}"
        """
    local = "vars = {a = 'l', b = 'l'}\n[targets.dev]\nvars = {a = 'lt', b = 'lt', c = 'lt'}"
    group = "consumer_group: '${a}.${b}.${c}.${d}.${e}.${rest}'"
    files = project_file(shared) | {LOCAL_FILE: local} | sources(desk=f"{OFFSETS}, {group}")
    compiled(project, files, "--vars", '{"a": 7, "nothing": null}', env={"STB_SHELF": "${a}"})
    assert "'7.l.lt.t.p.true.0.5.null.${a}.${open_lib'" in resource(project, "kafka__desk")


def test_vars_can_break_a_cycle(project):
    files = project_file("[vars]\na = '${b}'\nb = '${a}'\n[naming]\ntable_prefix = '${b}'")
    manifest = compiled(project, files, "--vars", '{"a": "t_"}')
    assert manifest["models"]["loans"]["relation_name"] == "t_loans"


def test_compiling_does_not_read_the_connection(project):
    files = project_file("[connection]\npassword = '${ENV:STB_NOT_SET}'\nport = 'x'")
    assert "loans" in compiled(project, files)["models"]


def test_prefixes_come_from_the_pipeline_and_then_the_project(project):
    files = project_file("[naming]\ntable_prefix = 'p_'\nview_prefix = ''\npipeline_prefix = ''")
    files |= {PIPELINE_FILE: "[naming]\ntable_prefix = 'own_'"} | model("kind view")
    files |= model(path="pipelines/late fees/nested/fees.sql")
    models = compiled(project, files)["models"]
    relations = {name: entry["relation_name"] for name, entry in models.items()}
    assert relations == {"loans": "own_loans", "subject": "subject", "fees": "p_fees"}


def test_a_grant_lets_one_pipeline_read_another(project):
    manifest = compiled(project, project_file(SCOPED + GRANT) | model(path=OTHER))
    assert manifest["pipelines"]["pl__other"]["source_name"] == "desk"


def test_warnings_are_silenced_by_code_but_errors_are_not(project):
    repeated = "description a, description b"
    second = "pipelines/pl__library/second.sql"
    write(project, model(f"{repeated}, allow [STB-DISCOVERY-101]") | model(repeated, path=second))
    assert [each["file"] for each in project.json("compile")["diagnostics"]] == [second]

    project.write(LOCAL_FILE, "")
    project.edit(PROJECT_FILE, TARGET, TARGET + "[warnings]\nallow = ['STB-DISCOVERY-101']")
    assert project.json("compile")["diagnostics"] == []

    project.edit(MODEL, "allow [", "colour red, allow [STB-DISCOVERY-008, ")
    assert not project.json("compile", code=1)["ok"]


def test_mistakes_in_every_kind_of_file_are_reported_in_one_run(project):
    places = write(
        project,
        project_file("¦colour = 1")
        | sources(desk=f"{OFFSETS}, ¦colour: 1")
        | model("¦colour red, partition_by ¦day", 'SELECT 1::UInt8 AS a FROM __ref(¦"loan")')
        | {
            "pipelines/pl__library/broken.sql": "MODEL (kind¦: view);",
            "pipelines/pl__library/reader.sql": """
                MODEL (order_by [a]);
                SELECT ¦a FROM __ref("broken")
                """,
            "constants/c.sql": "CONSTANT (name c, value ¦[]);",
            "tests/t.sql": "TEST ();\n¦SELECT 2",
            "audits/a.sql": "AUDIT (severity ¦loud);\nSELECT 1 FROM __ref('reader')",
        },
    )
    findings = project.json("compile", code=1)["diagnostics"]
    assert [(each["file"], each["line"], each["column"]) for each in findings] == places
