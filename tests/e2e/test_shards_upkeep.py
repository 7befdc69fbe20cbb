"""Sharded targets without a broker: adopted tables, nodes that disagree, and wrong settings."""

import os
import signal

import pytest
from rig import writers
from rig.dev import Dev
from rig.postgres import PASSWORD
from rig.proxy import Step
from rig.site import RIDES_TABLE, SUMMING, lineage
from rig.virtual import EVENTS
from rig.waiting import wait_until
from rig.writers import Writers, numbered
from test_postgres import postgres, pull_drivers  # noqa: F401

pytestmark = pytest.mark.xdist_group("shards")


def rides_project(site, rows=(10, 6)):
    """feed -> events -> totals, and feed -> sibling, with so many rides on each shard."""
    site.db.create()
    site.db.everywhere(RIDES_TABLE.format(engine="MergeTree"))
    for shard, node in enumerate(site.db.nodes):
        node.run(numbered(100 * shard, rows[shard]))
    site.adopted_source("feed", "rides")
    columns = "id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v"
    site.model("events", f'SELECT {columns}, {lineage("timestamp")} FROM __source("feed")')
    site.totals_model("totals", "events")
    site.model("sibling", f'SELECT {columns} FROM __source("feed")', pipeline="other")


def expect_models_to_match_rides(site):
    sql = "SELECT count(), uniqExact(id), sum(v) FROM __source('feed')"
    ((rows, distinct, total),) = site.query(sql)
    assert rows > max(node.count("rides") for node in site.db.nodes)
    assert site.figures() == [[rows, distinct, total], [rows, distinct, total], [rows, total]]


def address(site, node):
    return f"127.0.0.1:{site.db.nodes[node].server.port}"


def test_an_adopted_table_is_handed_over_exactly_on_each_shard(sharded):
    rides_project(sharded)
    first, second = sharded.db.nodes
    with Writers(first, [writers.busy]), Writers(second, [writers.slow, writers.identical]):
        assert {replay["delivery"] for replay in sharded.build()["replays"]} == {"exact"}
    expect_models_to_match_rides(sharded)
    assert sharded.db.is_tidy()


def test_shards_replay_at_the_same_time_and_a_killed_build_is_cleaned_up_on_all(
    sharded, node_proxies
):
    rides_project(sharded)
    sharded.configure(shards=[[proxy.port] for proxy in node_proxies])
    holds = [proxy.hold(Step("replay_*")) for proxy in node_proxies]
    build = sharded.start("build", "--auto-approve")
    assert all(arrived.wait(60) for arrived, _ in holds)
    assert not any(node.is_tidy() for node in sharded.db.nodes)

    os.killpg(build.pid, signal.SIGKILL)
    build.communicate()
    wait_until(sharded.db.is_tidy, "the guardian has cleaned up")
    for _, released in holds:
        released.set()
    sharded.build("--changed")
    expect_models_to_match_rides(sharded)


def test_a_bad_row_on_one_shard_is_named_and_stops_the_other(sharded):
    """The first shard's replay would take longer than a command may."""
    rides_project(sharded, rows=(0, 1))
    sharded.db.nodes[0].run(numbered(1000, 2000))
    sharded.model(
        "picky",
        """SELECT if(id = 100, 'none', toString(id + sleepEachRow(0.1)))::UInt64 AS n
           FROM __source("feed")""",
        "order_by [n], execution_settings (replay (function_sleep_max_microseconds_per_block 0))",
    )
    said = sharded.run("build", "--auto-approve", "--select", "picky", code=1).stderr
    assert "column 'n' of model 'picky'" in said
    assert sharded.db.is_tidy()


def test_an_empty_shard_adds_no_row_to_an_aggregate(sharded):
    rides_project(sharded, rows=(0, 6))
    sql = 'SELECT 0::UInt8 AS k, (count() + 1)::UInt64 AS n FROM __source("feed")'
    sharded.model("overall", sql, SUMMING)
    sharded.build("--select", "overall")
    assert sharded.db.rows("SELECT n FROM tbl__overall_all") == [[7]]


@pytest.mark.slow
def test_a_direct_build_heals_nodes_that_disagree(sharded):
    rides_project(sharded)
    sharded.build()
    first, second = sharded.db.nodes
    first.run("DROP TABLE mv__totals")
    second.run("ALTER TABLE tbl__sibling ADD COLUMN extra UInt8")
    page = sharded.run("plan", "--changed").stdout
    assert f"'mv__totals' is missing on {address(sharded, 0)}" in page
    assert f"'tbl__sibling' is defined differently on {address(sharded, 1)}" in page
    assert set(sharded.scope("--changed")) == {"totals", "sibling"}

    second.run("DROP TABLE tbl__events_all")
    first.run(numbered(50, 5))
    sharded.build("--changed")
    expect_models_to_match_rides(sharded)
    assert (sharded.scope("--changed"), sharded.warnings()) == ({}, {})


@pytest.mark.slow
def test_virtual_builds_heal_nodes_and_the_janitor_clears_them_all(sharded_virtual):
    site = sharded_virtual
    rides_project(site)
    old = site.release()
    second = site.db.nodes[1]

    second.run("DROP TABLE tbl__totals_all")
    assert "tbl__totals is pointed at" in site.run("plan").stdout
    assert site.stage() is None
    assert second.value("SELECT sum(n) FROM tbl__totals_all") == 16

    site.edit(EVENTS, "v::Int64 AS v", "(v + 0)::Int64 AS v")
    damaged = site.stage()
    second.run(f"DROP TABLE mv__totals__{damaged}")
    assert f"has lost 'mv__totals__{damaged}'" in site.refuses("deployment", "promote", damaged)

    second.run(f"DROP TABLE mv__sibling__{old}")
    second.run(numbered(500, 3))
    assert site.staged_models() == {"events", "totals", "sibling"}
    site.release()
    expect_models_to_match_rides(site)
    assert site.sweep() == {old, damaged}
    assert [n for tables in site.db.user_tables() for n in tables if old in n or damaged in n] == []
    expect_models_to_match_rides(site)


@pytest.mark.slow
def test_the_janitor_keeps_what_a_kept_model_joins_through_all(sharded_virtual):
    site = sharded_virtual
    rides_project(site)
    old = site.release()
    site.model(
        "joined",
        """SELECT f.id::UInt64 AS id FROM __source("feed") AS f
           JOIN __ref("sibling", ref_type="reference") AS s ON s.id = f.id""",
        pipeline="other",
    )
    site.release()
    site.release("--select", "pl__main", "--full-refresh")
    site.db.everywhere("DROP VIEW tbl__sibling")
    assert old not in site.sweep()


def test_only_one_node_pulls_from_postgres(sharded, postgres):  # noqa: F811
    pull_drivers(sharded, postgres)
    sharded.build(env={"PG_PASSWORD": PASSWORD})
    assert sharded.db.nodes[1].count("tbl__drivers_all") == 5
    assert sharded.json("plan", "--changed", env={"PG_PASSWORD": PASSWORD})["entries"] == []


def test_a_target_that_does_not_match_the_cluster_changes_nothing(sharded, closed_port):
    rides_project(sharded)
    first, second = (node.server.port for node in sharded.db.nodes)
    for shards, name, words in [
        ([[first], [closed_port]], "events", f"cannot reach ClickHouse at 127.0.0.1:{closed_port}"),
        ([[first]], "events", "has a server that 'shards' does not list"),
        ([[first, second]], "events", "has 2 shards, and 'shards' lists 1"),
        (
            [[second], [first]],
            "events",
            "is in shard 1 of cluster 'events', but is listed in shard 2",
        ),
        ([[first], [second]], "alone", f"127.0.0.1:{second} is not a node of cluster 'alone'"),
        ([[first], [second]], "evnets", "could not reach the nodes of cluster 'evnets'"),
        ([[first], [first]], "events", "streambuild_project.toml:11:"),
    ]:
        sharded.configure(shards=shards, name=name)
        assert words in sharded.refused()
    sharded.configure()
    assert "none of the nodes" in sharded.refused("--port", closed_port)

    sharded.db.nodes[1].run("CREATE TABLE tbl__events_all (x UInt8) ENGINE = Log")
    sharded.db.nodes[0].run("DROP TABLE rides")
    said = sharded.refused()
    assert "'tbl__events_all' exists" in said
    assert f"cannot adopt 'rides': 'rides' is missing on 127.0.0.1:{first}" in said


CLUSTER = """name = "test"
default_target = "dev"
[targets.dev]
database = "d"
[targets.dev.cluster]
name = "events"
shards = {shards}
"""


@pytest.mark.parametrize(
    "shards", ["[]", "[[]]", '["a:1"]', '[["a"]]', '[["a:0"]]', '[["http://a:1"]]', '[["::1:80"]]']
)
def test_a_bad_list_of_shards_is_reported_where_it_stands(project, shards):
    project.write("streambuild_project.toml", CLUSTER.format(shards=shards))
    assert "streambuild_project.toml:7:" in project.run("compile", code=1).stderr


def test_compile_warns_of_what_means_something_else_on_several_shards(site):
    site.adopted_source("feed", "rides", "offsets")
    rows = f"""SELECT id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v, {lineage("offsets")}
               FROM __source("feed")"""
    site.model("latest", rows, 'engine "ReplacingMergeTree(v)", order_by [id]')
    site.model(
        "once", rows, 'engine "ReplacingMergeTree", order_by [_replay_partition, _replay_offset]'
    )
    site.totals_model("totals", "once")
    site.model("top", 'SELECT k::UInt8 AS k FROM __ref("totals") FINAL', "kind view")

    def findings(shards):
        site.write("streambuild_project.toml", CLUSTER.format(shards=shards))
        return [line for line in site.run("compile").stderr.splitlines() if "warning" in line]

    assert findings('[["a:1", "[::1]:2"]]') == []
    latest, top = findings('[["a:1"], ["${ENV:UNSET_HOST}:2"]]')
    assert "latest.sql:1:" in latest and "keeps a key once on each shard" in latest
    assert "top.sql:2:" in top and "FINAL adds up the rows of 'totals' within each shard" in top

    site.model("totals_all", rows)
    assert "both use the relation 'tbl__totals_all'" in site.run("compile", code=1).stderr


def test_the_pages_show_every_shard(sharded, dead_topic):
    sharded.kafka_project(dead_topic)
    sharded.build()
    first, second = sharded.db.nodes
    land = """INSERT INTO raw__feed (kafka_value, _replay_partition, _replay_offset,
        _replay_landed_at) SELECT '{{"id": {0}, "k": 1}}', {0}, number, now() FROM numbers({1})"""
    second.run(land.format(1, 3))
    dev = Dev(sharded)
    try:
        assert dev.snapshot()["models"]["events"]["activity"]["state"] == "moving"
        first.run(land.format(0, 2))
        dev.snapshot()  # which may have begun before the insert ended
        snapshot = dev.snapshot()
        assert len(dev.get("models/events/rows")["rows"]) == 5
        assert len(dev.post("sources/feed/messages")["messages"]) == 5
        assert dev.post("sources/feed/message", partition=1, offset=2)["offset"] == 2
        values = dev.post("sources/feed/values", path="id")["values"]
    finally:
        dev.stop()
    assert values == [{"value": "1", "count": 3}, {"value": "0", "count": 2}]
    feed, health = snapshot["sources"]["feed"], snapshot["health"]
    assert snapshot["models"]["events"]["rows"] == feed["rows"] == 5
    assert (sum(feed["throughput"]["counts"]), feed["landed"]) == (5, {"0": 1, "1": 2})
    assert all(relation["owner"] for relation in snapshot["relations"])
    assert len(health["consumers"]) == 2
    assert {f"default on {address(sharded, n)}" for n in (0, 1)} <= {
        disk["name"] for disk in health["disks"]
    }
