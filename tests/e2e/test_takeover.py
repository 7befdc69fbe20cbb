"""Databases that the Python StreamBuild built, taken over."""

import json
import signal
import urllib.request
from pathlib import Path

import pytest
from rig import sensors
from rig.original import PROGRAM, Original
from rig.ports import reserve_port
from rig.postgres import Postgres
from rig.readers import Reader
from rig.site import LINEAGE, PARSED, QUICK
from rig.sqltide import OWN, named, rename_records
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers, busy

LOCK = "_streambuild_target_mutation_lock"
SIBLING = "pipelines/pl__other/sibling.sql"


def with_original(test):
    skip = pytest.mark.skipif(not PROGRAM, reason="only `make test-release` has the Python tool")
    return pytest.mark.takeover(skip(test))


@pytest.fixture
def postgres(monkeypatch):
    server = Postgres()
    server.run("CREATE TABLE staff AS SELECT n AS id FROM generate_series(0, 4) n")
    server.run("ALTER USER owner PASSWORD 'simple'")  # the Python tool does not escape it
    monkeypatch.setenv("PG_PASSWORD", "simple")
    yield server
    server.stop()


def write_varied_project(site, topic):
    """The usual three models, and what either tool might spell in its own way."""
    site.kafka_project(
        topic,
        settings={name: str(value) for name, value in QUICK.items()},
        retention={"duration": "7d", "cap_at": "landed"},
    )
    site.write("macros/numbers.py", "def twice(x: str) -> str:\n    return f'({x} * 2)'\n")
    site.model(
        "recent",
        """-- before
        with late as (select * from __ref('events') where id not in (1, 2))
        select CAST(id AS UInt64) as id, @twice("v")::Int64 as w, /* between */
          (case when k between 1 and 2 then 'a' else 'b' end)::LowCardinality(String) as band,
          toStartOfHour(_replay_landed_at)::DateTime('UTC') as hour from late -- after""",
        """order_by ["id", "band"], partition_by "toYYYYMM(hour)", relation_name latest,
           retention (duration 72h, timestamp_column hour), settings (index_granularity 1024)""",
    )
    site.model("plain", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed");', "")
    site.model("report", 'SELECT sum(n)::UInt64 AS n FROM __ref("totals")', "kind view")


def expect_landed_once(site, topic, unreadable=0):
    """By the group that the Python StreamBuild named, which has never started over."""
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    eventually_equal(
        lambda: topic.committed(f"streambuild_test_dev_feed_{site.db.name}"),
        topic.sent + unreadable,
    )


@with_original
def test_direct_models_show_no_drift_and_are_rebuilt_exactly(site, topic, postgres):
    write_varied_project(site, topic)
    address = {"host": "127.0.0.1", "port": postgres.port, "database": "postgres", "user": "owner"}
    pulled = {"table": "staff", "password_env": "PG_PASSWORD", "refresh": "90 MINUTE"}
    site.source("staff", kind="postgres", append=False, **address, **pulled)
    site.model("drivers", 'SELECT id::UInt64 AS id FROM __source("staff")', pipeline="staff")
    Original(site).build()
    topic.start()
    site.wait_for_new_rows()

    built = site.db.tables()
    plan = site.json("plan", "--changed")
    assert (plan["entries"], plan["warnings"]) == ([], [])
    assert site.warnings() == {}
    site.build("--changed")
    assert site.db.tables() == built

    site.edit("sources/staff.yml", "90 MINUTE", "2 HOUR")
    site.edit(SIBLING, "AS v FROM", "AS v, 1::UInt8 AS one FROM")
    site.edit("macros/numbers.py", "* 2", "+ 2")
    assert site.scope("--changed").keys() == {"drivers", "sibling", "recent"}
    shown = site.run("plan", "--changed").stdout
    assert "~ refresh: EVERY 1 HOUR 30 MINUTE -> EVERY 2 HOUR" in shown
    assert "__ref(" not in shown
    site.build("--changed")
    assert site.db.tables()["tbl__events"] == built["tbl__events"]
    assert site.db.tables()["raw__feed"] == built["raw__feed"]
    topic.send_bytes("ping")  # which its consumer would have stopped at
    wait_until(lambda: site.db.count("_streambuild_dead_letters"), "it is set aside")
    consumer = site.db.tables()["kafka__feed"]

    site.edit("sources/feed.yml", '"200"', '"250"')
    site.build("--changed")
    assert site.db.tables()["kafka__feed"] != consumer
    site.wait_for_new_rows()
    topic.stop()
    expect_landed_once(site, topic, unreadable=1)
    assert site.scope("--changed") == {}


@with_original
def test_deployments_are_promoted_and_rolled_back_across_the_two_tools(virtual, topic):
    write_varied_project(virtual, topic)
    original = Original(virtual)
    first = original.release()
    second = original.release("--select", "sibling", "--full-refresh")
    original.run("deployment", "promote", first)
    # It records only the one view that it switches.
    original.run("deployment", "rollback", "--previous", "--auto-approve")
    staged = original.build("--select", "sibling", "--full-refresh")["deployment_id"]
    inherited, landing = virtual.bindings(), virtual.db.tables()["raw__feed"]
    topic.start()
    virtual.wait_for_new_totals()

    plan = virtual.json("plan")
    assert (plan["prepared_shadow_objects"], plan["warnings"]) == ([], [])
    assert virtual.states() == {first: "active", second: "active", staged: "staged"}
    with Reader(virtual.db, ["tbl__events", "tbl__sibling", "tbl__totals"]):
        virtual.promote(staged)
        virtual.roll_back()
        assert virtual.bindings() == inherited
        virtual.edit("pipelines/pl__main/events.sql", "AS id,", "AS id, 1::UInt8 AS one,")
        ours = virtual.release()
        assert virtual.bindings()["tbl__totals"] == ours
        topic.stop()
        expect_landed_once(virtual, topic)
        topic.start()
        virtual.roll_back(first)
        assert set(virtual.bindings().values()) == {first}
    assert virtual.sweep() == {second, staged, ours}
    virtual.wait_for_new_rows()
    topic.stop()
    expect_landed_once(virtual, topic)
    assert virtual.db.tables()["raw__feed"] == landing


@with_original
def test_a_build_that_it_did_not_finish_is_noticed_and_made_good(site):
    site.adopted_project("offsets")
    original = Original(site)
    original.build()
    assert site.scope("--changed") == {}
    site.db.run("CREATE TABLE other AS rides")
    site.edit("sources/feed.yml", '"rides"', '"other"')
    assert site.scope("--changed").keys() == {"events", "sibling", "totals"}
    site.edit("sources/feed.yml", '"other"', '"rides"')

    old_view = site.db.tables()["mv__events"]
    with original.start("build", "--auto-approve", "--select", "events") as build:
        wait_until(
            lambda: site.db.tables().get("mv__events") not in (None, old_view),
            "it has made the tables anew",
        )
        build.kill()
    assert site.db.count("tbl__events") == 0
    said = site.run("unlock", code=1).stderr
    assert "locked by the Python StreamBuild" in said
    assert "still alive" in said
    site.db.run(f"DROP TABLE {LOCK}")  # as `stb unlock` would, 45 s on

    assert site.scope("--changed").keys() == {"events", "totals"}
    with Writers(site.db, [busy]):
        site.build("--changed")
    rides = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [rides, rides, [rides[0], rides[2]]]


@with_original
def test_its_records_are_taken_over_under_the_prefix_of_sqltide(site):
    site.adopted_project("offsets")
    Original(site).build()
    rename_records(site.db)
    assert (site.scope("--changed"), site.warnings()) == ({}, {})
    site.edit(SIBLING, "AS v FROM", "AS v, 1::UInt8 AS one FROM")
    assert site.scope("--changed").keys() == {"sibling"}
    assert site.run("build", "--auto-approve", "--changed").stderr == ""
    site.expect_each_once(10, timeout=0)
    assert (site.scope("--changed"), named(site.db, OWN)) == ({}, set())


@pytest.mark.parametrize(("version", "advice"), [(2, "build once with"), (8, "a newer stb")])
def test_records_in_another_layout_are_refused_and_left_alone(site, version, advice):
    site.adopted_project()
    site.build()
    site.db.run(f"INSERT INTO _streambuild_schema_versions VALUES ({version}, now64())")
    runs = site.db.count("_streambuild_invocations")
    said = site.refused()
    assert f"have layout {version}" in said
    assert advice in said
    assert site.db.count("_streambuild_invocations") == runs


@with_original
def test_what_it_built_for_another_project_is_left_alone(virtual):
    virtual.adopted_project("offsets")
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"')
    original = Original(virtual)
    original.release("--select", "pl__main")
    original.build("--select", "pl__other")
    virtual.edit("streambuild_project.toml", 'name = "test"', 'name = "other"')
    assert virtual.states() == {}
    for model in ("events", "sibling"):
        assert f"'tbl__{model}' belongs to project 'test'" in virtual.refused("--select", model)


SENSORS = """
from providers.chat import Chat

@event_sensor(on=AuditCompleted, default_status="running")
def listener(ctx: EventSensorContext[AuditCompleted], chat: Chat):
    note("heard", ctx.event.transition)
    return SkipReason(f"{chat.token.get_secret_value()} {chat.rooms} {chat._target}")

@polling_sensor(minimum_interval_seconds=0.001, default_status="running")
def poller(ctx):
    return PollingSensorResult((ctx.cursor or "") + os.environ["TOOL"])

@event_sensor(on=RunCompleted, default_status="running")
def silenced():
    note("heard", "silenced")
"""

CHAT = """
from pydantic import SecretStr
from pydantic_settings import SettingsConfigDict
from streambuild.providers import Provider

type Rooms = list[int]

class Chat(Provider):
    model_config = SettingsConfigDict(env_prefix="CHAT_")
    provider_name = "chat"
    token: SecretStr
    rooms: Rooms = [1]

    def setup(self, ctx):
        self._target = ctx.target
"""


@with_original
def test_sensors_go_on_from_where_it_left_them(site, serve, monkeypatch):
    """Its interpreter also has the real base class of providers."""
    monkeypatch.setenv("STB_PYTHON", str(Path(PROGRAM).with_name("python")))
    site.configure(sensors.ENABLED)
    site.adopted_project()
    site.write("audits/small.sql", 'AUDIT (); SELECT id FROM __ref("events") WHERE id > 100')
    site.write("providers/chat.py", CHAT)
    sensors.write_sensors(site, SENSORS)
    site.write("sensors/eager.py", "from providers.chat import Chat\nChat()")
    complaint = site.run("check", code=1, env={"CHAT_ROOMS": '["sesame"]'}).stderr
    assert "CHAT_TOKEN is not set, CHAT_ROOMS is not valid" in complaint
    assert "sesame" not in complaint
    site.write("sensors/eager.py", "")

    monkeypatch.setenv("CHAT_TOKEN", "sesame")
    monkeypatch.setenv("TOOL", "p")
    original, port = Original(site), reserve_port()
    site.add_rides(200, 1)
    original.run("build", "--auto-approve", code=1)
    server = original.start("dev", "--ui-port", str(port))
    try:
        done = f"SELECT count() FROM {sensors.TICKS} WHERE status = 'succeeded'"
        wait_until(lambda: sensors.TICKS in site.db.tables() and site.db.value(done), "it polls")
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/api/sensors/silenced/status",
            json.dumps({"status": "stopped"}).encode(),
            {"Content-Type": "application/json"},
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    finally:
        server.send_signal(signal.SIGINT)
        server.communicate()
    sensors.mend_audit(site)

    dev = serve(site, env={"TOOL": "c"})
    dev.document("sensors", lambda document: document["state"] == "standing_by")
    sensors.expire_leases(site)
    assert sensors.ended_ticks(dev, "listener", 1)[0]["skip_reason"] == "*** [1] dev"
    assert "pc" in sensors.ended_ticks(dev, "poller", 3)[-1]["cursor"]
    assert sensors.notes(site, "heard") == ["recovered"]
    assert not dev.get("sensors/states")["silenced"]["is_running"]

    # The tables that stb creates have the same layouts.
    layouts = """SELECT name, replace(create_table_query, database, '') FROM system.tables
                 WHERE database = currentDatabase() AND name LIKE '%sensor%' ORDER BY name"""
    theirs = site.db.rows(layouts)
    dev.stop()
    for name, _ in theirs:
        site.db.run(f"DROP TABLE {name} SYNC")
    sensors.dispatching(serve(site))
    assert site.db.rows(layouts) == theirs and len(theirs) == 5
