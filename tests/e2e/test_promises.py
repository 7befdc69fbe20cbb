"""The two promises to those who run an earlier release: what it stored opens unchanged, and what
its commands printed as JSON is still printed."""

import json
import re

import pytest
from rig.project import Project
from rig.readers import Reader
from rig.releases import releases, run_by
from rig.site import PARSED, RIDES_TABLE, lineage
from rig.waiting import eventually_equal
from rig.writers import Writers, busy

pytestmark = pytest.mark.parametrize("release", releases())

DEPLOYMENT_ID = re.compile(r"\d{8}T\d{6}Z_\w+")
KINDS = {
    dict: "object",
    list: "array",
    str: "text",
    bool: "boolean",
    int: "number",
    float: "number",
}

# The commands with --json that each tour runs.
ON_FILES = {"compile", "check", "discover", "engine status"}
DIRECT = {"plan", "build", "test", "audit", "reconcile"}
VIRTUAL = {"plan", "build", "janitor", "reconcile"} | {
    f"deployment {verb}"
    for verb in ("list", "show", "diff", "audit", "promote", "rollback", "discard")
}


def keys_of(value, path=""):
    """Each path into a document, and with it the kind of its value, unless that is null."""
    found = {path} | ({f"{path}: {KINDS[type(value)]}"} if value is not None else set())
    if isinstance(value, dict):
        for key, item in value.items():
            found |= keys_of(item, f"{path}.{DEPLOYMENT_ID.sub('<id>', key)}")
    elif isinstance(value, list):
        for item in value:
            found |= keys_of(item, f"{path}[]")
    return found


class Tour:
    """Runs commands, and notes the exit code and the keys of each."""

    def __init__(self, site):
        self.site, self.commands, self.keys = site, set(), set()

    def note(self, command, *arguments, stdin=""):
        result = self.site.run(*command.split(), *arguments, code=None, stdin=stdin)
        assert result.stdout, result.stderr
        is_stream = "--events" in arguments
        text = f"[{','.join(result.stdout.splitlines())}]" if is_stream else result.stdout
        document = json.loads(text)
        label = DEPLOYMENT_ID.sub("<id>", " ".join([command, *arguments]))
        self.keys |= keys_of(document, f"{label} ") | {f"{label} exits {result.returncode}"}
        return document

    def json(self, command, *arguments, **options):
        self.commands.add(command)
        return self.note(command, *arguments, "--json", **options)

    def expect_all_of(self, earlier):
        assert sorted(earlier.keys - self.keys) == []


def write_project(site, topic):
    """A Kafka source with a model that quarantines, an adopted table, a view, tests and audits."""
    site.kafka_project(topic)
    site.model(
        "careful",
        f"SELECT {PARSED}, if(id = 3, 'x', '1')::UInt8 AS one FROM __source(\"feed\")",
        "order_by [id], on_row_error quarantine",
    )
    site.model("report", 'SELECT sum(n)::UInt64 AS n FROM __ref("totals")', "kind view")
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    site.add_rides(0, 20)
    site.adopted_source("rides", "rides", "offsets")
    columns = f"id::UInt64 AS id, v::Int64 AS v, {lineage('offsets')}"
    described = 'order_by [id], description "All trips", columns (v (description "In cents"))'
    site.model("trips", f'SELECT {columns} FROM __source("rides")', described, "rides")
    for name, expected in (("right", 2), ("wrong", 3)):
        site.write(
            f"tests/{name}.sql",
            f"""TEST ();
            WITH __ref__totals AS (SELECT 2 AS n), __expected__report AS (SELECT {expected} AS n)
            SELECT 1""",
        )
    site.write(
        "audits/small.sql", 'AUDIT (severity warning);\nSELECT id FROM __ref("events") WHERE id < 2'
    )


def revise(site, number):
    """Changes the values of `sibling`, and the name of one column. Each number does so anew."""
    sql = f"""SELECT {PARSED}, (id + {number})::UInt64 AS shifted, 1::UInt8 AS revision_{number}
              FROM __source("feed")"""
    site.model("sibling", sql, pipeline="other")


def expect_each_row_once(site, topic):
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    eventually_equal(lambda: site.db.count("tbl__careful"), topic.sent - 1)
    assert site.db.count("_streambuild_dead_letters") == 1
    assert site.db.value("SELECT n FROM view__report") == topic.sent
    figures = "SELECT count(), uniqExact(id), sum(v) FROM {}"
    assert site.db.rows(figures.format("tbl__trips")) == site.db.rows(figures.format("rides"))


def rebuild_under_traffic(site, topic, rebuild):
    """`rebuild` returns the result of a build of everything."""
    landing = site.db.tables()["raw__feed"]
    topic.start()
    with Writers(site.db, [busy]):
        site.wait_for_new_rows()
        assert {replay["delivery"] for replay in rebuild()["replays"]} == {"exact"}
        site.wait_for_new_rows()
    topic.stop()
    expect_each_row_once(site, topic)
    assert site.db.tables()["raw__feed"] == landing


def tour_direct(site, number):
    tour = Tour(site)
    revise(site, number)
    tour.json("plan")
    tour.json("plan", "--changed")
    tour.note("build", "--auto-approve", "--changed", "--events")
    tour.json("build", "--auto-approve")
    tour.json("test")
    tour.json("audit")
    tour.json("reconcile")
    assert tour.commands == DIRECT
    return tour


def tour_virtual(site, number):
    """Ends with the revision published."""
    tour = Tour(site)
    revise(site, number)
    tour.json("plan")
    unwanted = tour.json("build", "--auto-approve")["deployment_id"]
    tour.json("deployment discard", unwanted)
    staged = site.stage()
    tour.json("deployment list")
    tour.json("deployment show", staged)
    tour.json("deployment diff", staged, "--data")
    tour.json("deployment audit", staged)
    tour.json("deployment promote", staged)
    tour.json("deployment rollback", "--previous", "--auto-approve")
    tour.note("repair active-view", "--table", "tbl__sibling", "--deployment-id", staged)
    site.promote(staged)
    tour.note("doctor")
    tour.json("janitor")
    tour.json("janitor", "--apply")
    tour.json("reconcile")
    assert tour.commands == VIRTUAL
    return tour


def test_a_direct_project_carries_on(site, topic, release):
    write_project(site, topic)
    topic.send(30)
    with run_by(release, site):
        revise(site, 0)
        site.build()
        expect_each_row_once(site, topic)
        then = tour_direct(site, 1)

    built = site.db.tables()
    plan = site.json("plan", "--changed")
    assert (plan["entries"], plan["warnings"]) == ([], [])
    site.build("--changed")
    assert site.db.tables() == built

    rebuild_under_traffic(site, topic, site.build)
    assert site.scope("--changed") == {}
    tour_direct(site, 2).expect_all_of(then)
    expect_each_row_once(site, topic)


def test_a_virtual_project_carries_on(virtual, topic, release):
    write_project(virtual, topic)
    topic.send(30)
    with run_by(release, virtual):
        revise(virtual, 0)
        first = virtual.release()
        expect_each_row_once(virtual, topic)
        then = tour_virtual(virtual, 1)
        states = virtual.states()
    published = virtual.bindings()

    plan = virtual.json("plan")
    assert (plan["prepared_shadow_objects"], plan["warnings"]) == ([], [])
    assert virtual.stage() is None
    assert virtual.states() == states

    def release_everything():
        result = virtual.build("--full-refresh", "--select", "pl__main", "pl__other", "pl__rides")
        virtual.promote(result["deployment_id"])
        return result

    with Reader(virtual.db, ["tbl__events", "tbl__sibling", "tbl__trips"]):
        virtual.roll_back()
        assert set(virtual.bindings().values()) == {first}
        virtual.roll_back()
        assert virtual.bindings() == published
        rebuild_under_traffic(virtual, topic, release_everything)
    tour_virtual(virtual, 2).expect_all_of(then)

    virtual.roll_back(first)
    expect_each_row_once(virtual, topic)


def tour_files(site, engine):
    tour = Tour(site)
    for command in ("compile", "check", "discover"):
        tour.json(command)
    # With mistakes, under an option that keeps their keys apart from the others.
    site.model("broken", 'SELECT nothing::UInt64 AS id FROM __ref("events")')
    tour.json("check", "--target", "dev")
    site.model("broken", "SELECT")
    tour.json("compile", "--target", "dev")
    (site.root / "pipelines/pl__main/broken.sql").unlink()
    tour.site = engine
    tour.json("engine status")
    assert tour.commands == ON_FILES
    return tour


def test_the_commands_that_need_no_database_carry_on(site, dead_topic, server, release):
    write_project(site, dead_topic)
    engine = Project(server.project.root)
    with run_by(release, site, engine):
        then = tour_files(site, engine)
    tour_files(site, engine).expect_all_of(then)


def test_the_tours_have_each_command_that_printed_json(project, release):
    with run_by(release, project):
        commands = re.findall(r"^  (\w[\w -]*?)  ", project.run("--help").stdout, re.M)
        with_json = {c for c in commands if "--json" in project.run(*c.split(), "--help").stdout}
    assert "deployment promote" in with_json
    assert with_json <= ON_FILES | DIRECT | VIRTUAL
