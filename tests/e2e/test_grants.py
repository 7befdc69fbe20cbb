"""Users with no more than the grants that the manual lists."""

import base64
import copy
import gzip
import re

import pytest
from rig import sensors
from rig.backfills import lines, numbered_parquet, timed
from rig.cluster import ClusterDatabase, start_nodes
from rig.letters import PURGE, RETRY, correct, land, lettered, quarantining_project, with_unit
from rig.monitors import problems, status_of
from rig.postgres import PASSWORD, Postgres
from rig.project import COMMAND_TIMEOUT, REPOSITORY, Project
from rig.proxy import Step
from rig.terminal import Terminal
from rig.turns import in_turn
from rig.warehouse import Database
from rig.writers import Writers, busy, numbered
from test_adopt_command import HAND_MADE, make_by_hand, write_models
from test_kafka import joining_project
from test_kinds import weights
from test_shards_upkeep import address, expect_models_to_match_rides, rides_project

pytestmark = pytest.mark.xdist_group("grants")


def documented_grants():
    """The paragraphs of the manual's example, for the tests' databases."""
    example = re.search(r"```sql\n(.*?)```", (REPOSITORY / "docs/connections.md").read_text(), re.S)
    return [re.findall(r"(GRANT .*) TO deploy;", part) for part in example[1].split("\n\n")]


def users():
    reader, auditor, publisher, builder, kafka, postgres, *rest = documented_grants()
    refreshes, dictionaries, _elsewhere, cluster, shards, pages = rest
    builder = reader + auditor + publisher + builder
    return {
        "reader": reader,
        "auditor": reader + auditor,
        "publisher": reader + auditor + publisher,
        "switcher": [*builder, "REVOKE DROP TABLE ON analytics._tmp_*"],
        "builder": builder,
        "kafka_builder": builder + kafka,
        "detacher": [*builder, *kafka, "REVOKE CREATE TABLE ON analytics.kafka__feed"],
        "loader": [*builder, *kafka, "REVOKE INSERT ON analytics.tbl__totals"],
        "mover": [*builder, *kafka, "REVOKE ALTER DELETE ON analytics.*"],
        "writer": ["GRANT INSERT, SELECT ON analytics.rides", "GRANT SELECT ON system.numbers"],
        "viewer": reader + pages,
        "postgres_builder": builder + postgres,
        "lookup_builder": builder + refreshes + dictionaries,
        "shard_reader": reader + cluster,
        "shard_builder": builder + cluster + shards,
        "wrecker": [*builder, "REVOKE INSERT, CREATE TABLE ON analytics.*"],
        "plain_builder": [*builder, "REVOKE TABLE ENGINE ON SummingMergeTree"],
    }


def user_xml(name, grants):
    queries = "".join(f"<query>{grant}</query>" for grant in grants)
    return f"""<{name}><password>open sesame</password><networks><ip>127.0.0.1</ip></networks>
               <grants>{queries}</grants></{name}>"""


def login_pattern(name):
    """Matches the Basic credentials of users whose names start as this one does."""
    return base64.b64encode(name[:3].encode()).decode() + ".+"


def admit(home, grants_by_user):
    logins = "|".join(map(login_pattern, ["stb", *grants_by_user]))
    everyone = "".join(user_xml(name, grants) for name, grants in grants_by_user.items())
    home.write(
        ".streambuild/engine/users.d/roles.xml",
        f"<clickhouse><users>{everyone}</users></clickhouse>",
    )
    home.write(
        ".streambuild/engine/server.d/roles.xml",
        f"""<clickhouse>
             <http_handlers replace="replace"><rule>
               <headers><Authorization>regex:Basic ({logins})</Authorization></headers>
               <handler><type>dynamic_query_handler</type></handler>
             </rule></http_handlers>
             <access_control_improvements>
               <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
             </access_control_improvements>
           </clickhouse>""",
    )


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """Two engines that let those users in. One user has fewer grants on the second."""
    folder, full = tmp_path_factory.mktemp("guarded"), users()["shard_builder"]
    admit(Project(folder / "first"), users() | {"lopsided": full})
    fewer = [*full, "REVOKE INSERT ON analytics.*"]
    admit(Project(folder / "second"), users() | {"lopsided": fewer})
    nodes = start_nodes(folder)
    yield nodes
    for node in nodes:
        node.stop()


@pytest.fixture(scope="module")
def server(nodes):
    return nodes[0]


@pytest.fixture
def cluster_db(nodes):
    database = ClusterDatabase(nodes, "analytics")
    yield database
    database.drop()


@pytest.fixture
def db(db):
    db.name = "analytics"
    return db


def as_user(name):
    return "--username", name, "--password", "open sesame"


def run_cleanly(site, user, *arguments):
    """Fails on a warning too, since that is how much of what is denied shows."""
    result = site.run(*arguments, *as_user(user))
    assert [line for line in result.stderr.splitlines() if not line.startswith("Waiting for")] == []
    return result.stdout


@pytest.mark.slow
def test_each_role_can_do_its_work_in_both_modes(virtual):
    virtual.adopted_project()
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"')
    virtual.write("audits/none.sql", 'AUDIT (); SELECT id FROM __ref("sibling") WHERE v < 0')
    with Writers(virtual.db, [busy]):
        for factor in (2, 1):
            virtual.scale_totals(factor)
            built = run_cleanly(virtual, "builder", "build", "--auto-approve")
            assert "Delivery: exact" in built
            assert "Warnings" not in built
            run_cleanly(virtual, "auditor", "deployment", "audit", "--latest")
            if virtual.bindings():
                run_cleanly(virtual, "reader", "deployment", "diff", "--latest", "--data")
                totals = "SELECT sum(v) FROM __ref('totals')"
                run_cleanly(virtual, "reader", "query", totals, "--latest", "--compare")
                run_cleanly(virtual, "reader", "plan", "--prune", "--format", "markdown")
            run_cleanly(virtual, "publisher", "deployment", "promote", "--latest")
    rides = virtual.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert virtual.figures() == [rides, rides, [rides[0], rides[2]]]

    for command in ("plan", "doctor", "janitor", "reconcile", "deployment list"):
        run_cleanly(virtual, "reader", *command.split())
    run_cleanly(virtual, "reader", "query", "SELECT * FROM __ref('totals')")
    run_cleanly(virtual, "auditor", "audit")
    reconciled = virtual.run("reconcile", "--apply", *as_user("publisher"), stdin="y\n")
    assert "warning" not in reconciled.stderr
    back = ("deployment", "rollback", "--previous", "--auto-approve")
    said = virtual.run(*back, *as_user("switcher"), code=1).stderr
    assert "DROP TABLE ON analytics._tmp_replace_* TO switcher\n" in said
    run_cleanly(virtual, "publisher", *back)
    staged = virtual.stage("--select", "totals", "--full-refresh")
    run_cleanly(virtual, "builder", "deployment", "discard", staged)
    limits = ("--retention-days", 0, "--minimum-rollback-deployments", 0)
    run_cleanly(virtual, "builder", "janitor", "--apply", *limits)
    assert list(virtual.states().values()).count("active") == 1


def test_a_kafka_source_needs_its_own_grant(site, topic):
    site.kafka_project(topic)
    said = site.run("build", "--auto-approve", *as_user("builder"), code=1).stderr
    assert re.search(r"allow it with: GRANT .*kafka.* TO builder\n", said, re.I)
    topic.start()
    for _ in range(2):
        said = run_cleanly(site, "kafka_builder", "build", "--auto-approve")
        assert "session timeout" not in said
    assert "GRANT CREATE TABLE ON analytics.* TO detacher" in site.refused(*as_user("detacher"))
    topic.stop()
    site.expect_each_once(topic.sent)


@pytest.mark.slow
@in_turn(8)
def test_a_builder_can_backfill_and_a_missing_grant_stops_it_first(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    site.write("in/a.jsonl", lines(range(5)))
    site.write("in/b.parquet", numbered_parquet(site.db, 5, 5))
    site.write("in/c.csv.gz", gzip.compress(b"id,k,v,at\n10,0,10,2020-01-01\n"))
    said = site.run(*timed("in/*"), *as_user("loader"), code=1).stderr
    assert "GRANT INSERT ON analytics.* TO loader" in said
    assert "_streambuild_backfills" not in site.db.tables()
    said = site.run(*timed("in/*"), *as_user("mover"), code=1).stderr
    assert "GRANT ALTER DELETE ON analytics._streambuild_* TO mover" in said
    run_cleanly(site, "kafka_builder", *timed("in/*"))
    site.expect_each_once(11, timeout=0)


def test_a_build_that_fails_before_its_source_exists_leaves_no_lock(site, dead_topic, proxy):
    """The source would have been paused in the second wave."""
    joining_project(site, dead_topic, dead_topic)
    proxy.deny(Step("prepare_source_kafka__*"))
    said = site.run("build", "--auto-approve", *as_user("kafka_builder"), code=1).stderr
    assert "could not create 'kafka__" in said
    # Newer servers refuse that for a missing table.
    assert not [x.sql for x in proxy.seen if x.sql.startswith("SYSTEM START")]
    assert "could not clean up" not in said
    assert site.db.is_tidy()


def test_a_viewer_gets_whole_pages(site, serve):
    site.adopted_project()
    site.build()
    snapshot = serve(site, *as_user("viewer")).snapshot()
    assert snapshot["models"]["events"]["activity"]["state"] == "moving"
    assert snapshot["health"]["disks"]
    assert "privileges" not in str(snapshot)


def test_status_says_what_a_user_may_not_see(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    away = ("broker_unreachable", "error", "feed")
    assert problems(status_of(site, *as_user("viewer"))) == {away}
    unreadable = ("consumer_unreadable", "unknown", "feed")
    assert problems(status_of(site, *as_user("reader"))) == {away, unreadable}


def test_a_postgres_source_needs_its_own_grants(site, monkeypatch, request):
    postgres = Postgres()
    request.addfinalizer(postgres.stop)
    postgres.run("CREATE TABLE staff AS SELECT n AS id FROM generate_series(0, 4) n")
    monkeypatch.setenv("PG_PASSWORD", PASSWORD)
    address = {"host": "127.0.0.1", "port": postgres.port, "database": "postgres", "user": "owner"}
    site.source(
        "staff",
        kind="postgres",
        table="staff",
        password_env="PG_PASSWORD",
        refresh="1 DAY",
        **address,
    )
    site.model("drivers", 'SELECT id::UInt64 AS id FROM __source("staff")')
    said = site.run("build", "--auto-approve", *as_user("builder"), code=1).stderr
    assert re.search(r"allow it with: GRANT .*postgres.* TO builder\n", said, re.I)
    run_cleanly(site, "postgres_builder", "build", "--auto-approve")
    assert site.db.count("tbl__drivers") == 5


def test_dictionaries_and_refreshes_need_their_own_grants(site):
    site.adopted_project()
    weights(site, 1)
    site.model(
        "sum", 'SELECT sum(w)::Int64 AS w FROM __ref("weighed")', 'refresh "1 DAY", order_by [w]'
    )
    assert "DICTIONARY" in site.run("build", "--auto-approve", *as_user("builder"), code=1).stderr
    build = ("lookup_builder", "build", "--auto-approve", "--changed")
    run_cleanly(site, *build)
    weights(site, 2)
    site.edit("pipelines/pl__other/sibling.sql", "[id]", '[id], indexes (i "v TYPE minmax")')
    assert "altered 1 table" in run_cleanly(site, *build)
    assert site.db.value("SELECT w FROM tbl__sum") == 40


def test_a_user_who_could_drop_but_not_rebuild_is_stopped_first(site):
    site.adopted_project()
    site.build()
    said = site.refused(*as_user("wrecker"))
    assert "with: GRANT INSERT, CREATE TABLE, CREATE VIEW ON analytics.* TO wrecker\n" in said
    said = site.refused(*as_user("plain_builder"))
    assert "allow it with: GRANT TABLE ENGINE ON SummingMergeTree TO plain_builder\n" in said
    said = site.run("query", "TRUNCATE TABLE rides", *as_user("reader"), code=1).stderr
    assert "allow it with: GRANT TRUNCATE ON analytics.rides TO reader\n" in said
    site.expect_each_once(10, timeout=0)


@pytest.mark.slow
def test_a_cluster_needs_its_own_grants_and_on_every_node(sharded_virtual):
    site = sharded_virtual
    rides_project(site)
    site.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"')
    assert "allow it with: GRANT SELECT" in site.refused(*as_user("builder"))
    said = site.refused(*as_user("lopsided"))
    assert f"INSERT ON analytics.*, which user 'lopsided' lacks on {address(site, 1)}" in said
    assert address(site, 0) not in said
    for factor in (2, 1):
        site.scale_totals(factor)
        assert "Delivery: exact" in run_cleanly(site, "shard_builder", "build", "--auto-approve")
        run_cleanly(site, "shard_builder", "deployment", "promote", "--latest")
    expect_models_to_match_rides(site)
    run_cleanly(site, "shard_reader", "plan")
    run_cleanly(site, "shard_reader", "query", "SELECT * FROM __ref('totals')")


def test_a_dictionary_is_found_in_a_database_that_the_builder_may_not_see(site):
    site.adopted_project()
    site.build()
    site.db.run("CREATE DATABASE hidden")
    try:
        site.db.run("""CREATE DICTIONARY hidden.names (k UInt64, v Int64) PRIMARY KEY k LIFETIME(0)
                       SOURCE(CLICKHOUSE(DB 'analytics' TABLE 'tbl__totals')) LAYOUT(FLAT())""")
        said = site.refused("--rebuild", "drop", *as_user("builder"))
        assert "since 'hidden.names' depends on it" in said
    finally:
        site.db.run("DROP DATABASE hidden SYNC")


@pytest.mark.slow
def test_a_builder_can_convert_and_delete_old_history_and_a_publisher_cannot(site):
    site.adopted_project()
    weights(site)
    site.build()
    for mode in ("virtual", "direct"):
        site.write("streambuild_local.toml", f'[defaults]\npipeline_mode = "{mode}"')
        before = site.db.user_tables()
        for user in ("publisher", "builder"):
            said = site.run("convert", "--auto-approve", *as_user(user), code=1).stderr
            assert "GRANT" in said
        assert site.db.user_tables() == before
        site.run("convert", "--auto-approve", *as_user("lookup_builder"))
    run_cleanly(site, "builder", "janitor", "--apply", "--history-days", 0)
    site.add_rides(10, 5)
    site.expect_each_once(15, timeout=0)


@in_turn(8)
def test_a_builder_may_remove_and_rename_and_a_publisher_is_refused_first(site):
    site.adopted_project()
    site.build()
    (site.root / "pipelines/pl__main/totals.sql").unlink()
    assert "GRANT SELECT ON system.processes" in site.refused("--prune", *as_user("publisher"))
    run_cleanly(site, "builder", "build", "--prune", "--auto-approve")
    run_cleanly(site, "builder", "rename-project", "other", "--apply")
    reset = Terminal(site, "reset-target", "--target", "dev", *as_user("builder")).finish()
    assert "warning" not in reset.text
    assert set(site.db.user_tables()) == {"rides"}


def test_a_builder_adopts_and_renames_under_a_writer_who_may_read_only_its_table(site):
    db, writer = site.db, copy.copy(site.db.server)
    writer.username, writer.password = "writer", "open sesame"
    make_by_hand(db, HAND_MADE[:2])
    write_models(site)
    events = "pipelines/pl__main/events.sql"
    assert "GRANT ALTER" in site.run("adopt", "-s", "events", *as_user("publisher"), code=1).stderr
    for path in (site.root / "pipelines/pl__main").glob("[lt]*.sql"):
        path.unlink()
    with Writers(Database(writer, db.name), [busy]):
        run_cleanly(site, "builder", "adopt", "--auto-approve")
        site.edit(events, "relation_name events", "relation_name trips")
        assert "Renamed" in run_cleanly(site, "builder", "build", "--changed", "--auto-approve")
    assert db.count("trips") == db.count("rides")


def test_a_rebuild_fails_no_insert_of_a_writer_who_may_read_only_its_table(site, proxy):
    site.adopted_project()
    (site.root / "pipelines/pl__main/totals.sql").unlink()
    writer = copy.copy(site.db.server)
    writer.username, writer.password = "writer", "open sesame"
    held, released = proxy.hold(Step("attach_witness2_*"))
    build = site.start("build", "--auto-approve", *as_user("builder"))
    try:
        assert held.wait(COMMAND_TIMEOUT)
        Database(writer, site.db.name).run(numbered(10, 1))
    finally:
        released.set()
        _, errors = build.communicate()
    assert build.returncode == 0, errors
    assert site.db.count("tbl__events") == site.db.count("tbl__sibling") == 11


@pytest.mark.slow
@in_turn(5)
def test_a_builder_can_retry_and_purge_and_a_missing_grant_stops_it_first(site, dead_topic):
    quarantining_project(site, dead_topic)
    site.build()
    land(site.db, {0: with_unit(0), 1: with_unit(1, "m")})
    correct(site, "s")
    assert "2 letters" in run_cleanly(site, "reader", "dead-letters", "list")
    for user, command, grant in (
        ("reader", RETRY, "SELECT ON system.processes"),
        ("loader", RETRY, "INSERT ON analytics.*"),
        ("mover", RETRY, "ALTER DELETE, TRUNCATE ON analytics._streambuild_*"),
        ("mover", PURGE, "ALTER DELETE ON analytics."),
    ):
        assert f"GRANT {grant}" in site.run(*command, *as_user(user), code=1).stderr
        assert (site.db.count("tbl__events"), lettered(site.db)) == (0, [0, 1])
    assert "1 row landed" in run_cleanly(site, "kafka_builder", *RETRY)
    assert "Deleted 1 dead letter" in run_cleanly(site, "kafka_builder", *PURGE)


@pytest.mark.slow
def test_sensors_need_an_auditor_and_say_what_they_lack(site, serve):
    sensors.watched_project(site, "tick_retention_days = 1")
    handler = '@event_sensor(on=AuditCompleted, default_status="running")\ndef audits(): pass'
    sensors.write_sensors(site, handler)
    refused = serve(site, *as_user("reader")).document("sensors")
    assert refused["state"] == "backing_off"
    assert "CREATE TABLE, INSERT ON analytics._streambuild_*" in refused["troubles"][0]["hint"]

    dev = serve(site, *as_user("auditor"))
    assert "ALTER DELETE" in sensors.dispatching(dev)["troubles"][0]["hint"]
    sensors.break_audit(site)
    assert sensors.statuses(sensors.ended_ticks(dev, "audits", 1)) == ["succeeded"]
    dev.stop()
    assert sensors.dispatching(serve(site, *as_user("builder")))["troubles"] == []
