"""The workflows for replicas, Replicated databases and Cloud. See rig/replication.py for how much
of this is pretence."""

import os
import re
import threading
from contextlib import nullcontext

import pytest
from rig.backfills import lines, timed
from rig.cluster import start_nodes
from rig.proxy import LINKING
from rig.replication import (
    NO_ANSWER,
    NO_LOGIN,
    KeptTables,
    Replication,
    replica_settings,
    zookeeper_process,
)
from rig.site import LINEAGE, PARSED, RIDES_TABLE, Site, lineage
from rig.turns import in_turn
from rig.virtual import EVENTS
from rig.waiting import eventually_equal, wait_until
from rig.warehouse import ServerError
from rig.writers import numbered

pytestmark = pytest.mark.xdist_group("replicas")

COLUMNS = f"id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v, {lineage('timestamp')}"


JARS = os.environ.get("STB_KAFKA_JARS")
with_zookeeper = pytest.mark.kafka  # it is among Kafka's jars


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    with zookeeper_process(JARS, folder) if JARS else nullcontext() as port:
        nodes = start_nodes(folder, [replica_settings(port, name) if port else "" for name in "ab"])
        yield nodes
        for node in nodes:
            node.stop()


@pytest.fixture
def kept(cluster_db):
    """None without a ZooKeeper."""
    kept = KeptTables(cluster_db) if JARS else None
    yield kept
    if kept:
        kept.drop()
        assert kept.refusals == []


def as_replicas(site, proxies, kept=None):
    site.configure(shards=[[proxy.port for proxy in proxies]], name="twins")
    return Replication(site.db, proxies, kept=kept)


def adopt_rides(site, replication, header="order_by [id]"):
    engine = f"ReplicatedMergeTree('/{site.db.name}/rides/{{shard}}', '{{replica}}')"
    site.db.create()
    site.db.everywhere(RIDES_TABLE.format(engine="MergeTree"))
    for node in replication.kept.nodes if replication.kept else []:
        node.run(RIDES_TABLE.format(engine=engine))
    replication.engines["rides"] = engine
    site.db.run(numbered(0, 10))
    site.adopted_source("feed", "rides")
    site.model("events", f'SELECT {COLUMNS} FROM __source("feed")', header)


def shared_path(kept, table):
    """The Keeper path at which both replicas have registered."""
    (path, replicas), other = kept.replicas(table)
    assert (path, replicas) == other and replicas == 2
    return path


def engine_sent(replication, table):
    """What the table, or its newest deployment, was created with; the same on every node."""
    creations = (f"realize_{table}", f"realize_{table}__*Z_??????", f"prepare_source_{table}")
    sent = [
        re.search("ENGINE = (.*)", replication.steps(*creations, node=n)[-1])[1]
        for n in (0, 1)
        if replication.statements("CREATE TABLE", node=n)
    ]
    assert len(set(sent)) == 1
    return sent[0]


@pytest.mark.slow
@in_turn(3)
def test_one_replica_moves_the_parts_of_a_backfill(sharded, node_proxies, dead_topic):
    replication = as_replicas(sharded, node_proxies)
    sharded.kafka_project(dead_topic, retention={"duration": "9000d"})
    sharded.build()
    sharded.write("a.jsonl", lines(range(10)))
    sharded.run(*timed("a.jsonl"))
    assert [node.count("tbl__events") for node in sharded.db.nodes] == [10, 0]
    assert [len(replication.steps("land_in_*", node=n)) for n in (0, 1)] == [4, 0]
    copy = replication.steps("prepare_tbl__totals", node=1)[0]
    assert re.search(r"ReplicatedSummingMergeTree\('.*_backfill_\d+', '{replica}'\)", copy)


@pytest.mark.apache_kafka  # see test_shards.py
def test_both_replicas_pause_and_one_replays_what_both_have_landed(
    sharded, node_proxies, topic, kept
):
    replication = as_replicas(sharded, node_proxies, kept)
    replication.copied = ["raw__feed", "tbl__events", "_streambuild_work_new_1_events"]
    sharded.kafka_source("feed", topic)
    sharded.model("events", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")')
    topic.start()
    sharded.build()
    first_path = shared_path(kept, "tbl__events")
    assert re.fullmatch(
        r"ReplicatedMergeTree\('/clickhouse/tables/{shard}/{database}/{table}_\d+', '{replica}'\)",
        engine_sent(replication, "raw__feed"),
    )
    sharded.wait_for_rows_on_every_shard()

    assert [replay["delivery"] for replay in sharded.build()["replays"]] == ["exact"]
    assert shared_path(kept, "tbl__events") != first_path
    assert [len(replication.steps("detach_source_*", node=n)) for n in (0, 1)] == [2, 2]
    replays = [replication.steps("replay_events", node=n) for n in (0, 1)]
    assert list(map(len, replays)) == [1, 0]
    assert sharded.db.nodes[1].count("tbl__events") > 0
    assert sharded.scope("--changed") == {}
    topic.stop()

    def figures():
        replication.fetch(0, "tbl__events")
        return sharded.db.rows("SELECT count(), uniqExact(id) FROM tbl__events")[0]

    eventually_equal(figures, [topic.sent, topic.sent])

    # A replica that has lost the landing table joins the other's path, and so gets its rows back.
    landing = shared_path(kept, "raw__feed")
    sharded.db.nodes[1].run("DROP TABLE mv__feed")
    sharded.db.nodes[1].run("DROP TABLE raw__feed")
    kept.nodes[1].run("DROP TABLE raw__feed SYNC")
    sharded.build("--changed")
    assert len(replication.steps("prepare_source_raw__feed", "restore_raw__feed", node=1)) == 2
    assert shared_path(kept, "raw__feed") == landing


@with_zookeeper
@pytest.mark.slow
def test_each_deployment_has_keeper_paths_of_its_own(sharded_virtual, node_proxies, kept):
    site = sharded_virtual
    replication = as_replicas(site, node_proxies, kept)
    engine = "ReplicatedReplacingMergeTree('/mine/{shard}/{uuid}/', 'r-{replica}', v)"
    adopt_rides(site, replication, f'engine "{engine}", order_by [id]')
    site.release()
    assert re.fullmatch(
        r"ReplicatedReplacingMergeTree\('/mine/{shard}/{database}/{table}_\d+', 'r-{replica}', v\)",
        engine_sent(replication, "tbl__events"),
    )
    assert site.staged_models() == set()

    # The witnesses of both replicas write to one table, which is read only after it has caught up.
    order = replication.steps("sync_*", "create_*", "attach_*", "realize_*", node=0)
    (seen,) = replication.steps("create_seen_*", node=1)
    assert "ReplicatedMergeTree(" in seen and "replicated_deduplication_window = 0" in seen
    (unsure,) = replication.steps("create_unsure_*", node=0)
    reading = order.index(unsure)
    assert [sql.split()[3].split(".")[1] for sql in order[reading - 2 : reading]] == [
        "rides",
        "_streambuild_work_seen_1",
    ]
    assert replication.steps("drain*", node=1)

    first = site.bindings()["tbl__events"]
    second = site.stage("--select", "events", "--full-refresh")
    if kept:
        paths = {shared_path(kept, f"tbl__events__{each}") for each in (first, second)}
        assert len(paths) == 2 and all(path.startswith("/mine/one/") for path in paths)


def test_what_cannot_be_replicated_is_refused(sharded, node_proxies):
    replication = as_replicas(sharded, node_proxies)
    adopt_rides(sharded, replication)
    replication.macros = [("one", "a"), ("one", "a")]
    del replication.engines["rides"]
    said = sharded.refused()
    assert "have the same macro {replica}" in said
    assert "cannot adopt 'rides': 'rides' is not replicated" in said


old_and_new = pytest.mark.parametrize("passes_links_on", [True, False], ids=["old", "new"])


def two_replicated_shards(sharded, node_proxies, passes_links_on):
    sharded.configure(shards=[[proxy.port] for proxy in node_proxies])
    replication = Replication(sharded.db, node_proxies, "Replicated")
    replication.layout, replication.passes_ddl_on = "2, 2", True
    replication.passes_links_on = passes_links_on
    return replication


@old_and_new
@pytest.mark.slow
def test_a_replicated_database_of_two_shards_is_sent_its_ddl_once(
    sharded, node_proxies, topic, passes_links_on
):
    replication = two_replicated_shards(sharded, node_proxies, passes_links_on)
    sharded.db.create()
    sharded.kafka_project(topic)
    sharded.build()
    sharded.wait_for_partitions()
    topic.send(100)
    wait_until(lambda: topic.committed(sharded.group()) == 100, "all has landed")
    assert {replay["delivery"] for replay in sharded.build()["replays"]} == {"exact"}
    sharded.expect_each_once(100)

    assert replication.statements("DETACH TABLE", "PERMANENTLY SYNC", node=0)
    verbs = {sql.split()[0].lstrip("(") for sql in replication.statements(node=1)}
    assert verbs - {"ALTER"} == {"CHECK", "SELECT", "WITH", "INSERT"}
    assert not replication.statements("_work_cutoff")
    from_queries = replication.statements("CREATE TABLE", "AS\n")
    assert from_queries
    assert all("EMPTY" in sql for sql in from_queries)

    alone = Site(sharded.root, sharded.db.nodes[0])
    alone.configure(port=node_proxies[0].port)
    assert "has 2 nodes in 2 shards, and target 'dev' lists 1" in alone.refused()


@old_and_new
@pytest.mark.parametrize("rows", [(10, 20), (0, 20), (10, 0)], ids=str)
def test_each_shard_of_a_replicated_database_links_its_rows_once(
    sharded, node_proxies, passes_links_on, rows
):
    replication = two_replicated_shards(sharded, node_proxies, passes_links_on)
    adopt_rides(sharded, replication)
    for node, count in zip(sharded.db.nodes, rows, strict=True):
        node.run("TRUNCATE TABLE rides")
        node.run(numbered(0, count))
    assert [replay["delivery"] for replay in sharded.build()["replays"]] == ["exact"]
    assert tuple(node.count("tbl__events") for node in sharded.db.nodes) == rows
    links = replication.steps(*LINKING, node=1)
    assert len(links) == (rows[1] > 0 and not passes_links_on)


@pytest.mark.parametrize("is_cloud", [False, True], ids=["Replicated database", "Cloud"])
def test_through_one_address_a_drain_waits_for_every_replica(sharded, node_proxies, is_cloud):
    kind = "Shared" if is_cloud else "Replicated"
    replication = Replication(sharded.db, node_proxies, kind, is_cloud)
    adopt_rides(sharded, replication, 'engine "SharedMergeTree()", order_by [id]')
    site = Site(sharded.root, sharded.db.nodes[0])
    site.configure(port=node_proxies[0].port)

    other = sharded.db.nodes[1]
    slow = numbered(100, 10**6) + " WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1"
    writer = threading.Thread(
        target=lambda: pytest.raises(ServerError, other.run, slow, query_id=site.db.name)
    )
    writer.start()
    running = f"SELECT count() FROM system.processes WHERE query_id = '{site.db.name}'"
    wait_until(lambda: other.value(running), "the other replica's insert runs")
    build = site.start("build", "--auto-approve")
    try:
        wait_until(lambda: len(replication.steps("drain*")) > 3, "the build waits")
        assert "tbl__events" not in site.db.tables()
    finally:
        other.run(f"KILL QUERY WHERE query_id = '{site.db.name}' SYNC")
        writer.join()
    assert "Delivery: exact" in build.communicate()[0]

    assert site.db.count("tbl__events") == 10
    plain = "MergeTree()" if is_cloud else "ReplicatedMergeTree()"
    assert engine_sent(replication, "tbl__events") == plain
    assert site.scope("--changed") == {}


def test_cloud_sees_no_change_in_shared_engines_and_checks_its_snapshot(
    sharded, node_proxies, topic
):
    Replication(sharded.db, node_proxies, "Shared", is_cloud=True)
    site = Site(sharded.root, sharded.db.nodes[0])
    site.configure('[defaults]\npipeline_mode = "virtual"', port=node_proxies[0].port)
    site.kafka_project(topic)
    topic.send(100)
    site.json("deployment", "promote", site.build()["deployment_id"])
    assert site.build()["deployment_id"] is None
    site.expect_each_once(100)

    def as_a_replica_that_lags(exchange):
        if exchange.matches(LINKING):
            exchange.replace("SELECT 1")

    node_proxies[0].rule = as_a_replica_that_lags
    site.edit(EVENTS, "::Int64 AS v", "::Int64 AS v, 1::UInt8 AS is_new")
    result = site.build()
    assert [replay["delivery"] for replay in result["replays"]] == ["exact"]
    assert site.db.count(f"tbl__events__{result['deployment_id']}") == 100


def through_one_address(sharded, node_proxies, kind):
    replication = Replication(sharded.db, node_proxies, kind, is_cloud=kind == "Shared")
    adopt_rides(sharded, replication)
    site = Site(sharded.root, sharded.db.nodes[0])
    site.configure(port=node_proxies[0].port)
    return site, replication


@pytest.mark.parametrize("kind", ["Replicated", "Shared"])
def test_drains_watch_the_replicas_of_all_groups(sharded, node_proxies, kind):
    site, replication = through_one_address(sharded, node_proxies, kind)
    widest = f"all_groups.{'default' if kind == 'Shared' else site.db.name}"
    replication.clusters[widest] = "twins"
    assert [replay["delivery"] for replay in site.build()["replays"]] == ["exact"]
    drains = replication.steps("drain*")
    assert drains and all(f"clusterAllReplicas('{widest}'" in sql for sql in drains)


def test_a_service_that_does_not_answer_costs_exactness(sharded, node_proxies):
    site, replication = through_one_address(sharded, node_proxies, "Shared")
    replication.failing = {"all_groups.default": NO_ANSWER}
    result = site.run("build", "--auto-approve")
    assert "could not reach all of cluster 'all_groups.default'" in result.stderr
    assert "Delivery: exact" not in result.stdout
    assert site.db.count("tbl__events") == 10


def test_a_database_whose_own_cluster_cannot_log_in_uses_another(sharded, node_proxies):
    site, replication = through_one_address(sharded, node_proxies, "Replicated")
    replication.failing = {site.db.name: NO_LOGIN}
    assert [replay["delivery"] for replay in site.build()["replays"]] == ["exact"]
    assert any("clusterAllReplicas('default'" in sql for sql in replication.steps("drain*"))

    replication.failing |= dict.fromkeys(["default", "events", "twins"], NO_LOGIN)
    said = site.refused()
    assert "they refuse each other's login" in said and "collection_name" in said


def test_a_node_outlives_queries_that_the_other_ends_early(cluster_db):
    """Without the rig's relay, about one such query in thirty is its end."""
    cluster_db.create()
    cluster_db.everywhere("CREATE TABLE t ENGINE = Memory AS SELECT number FROM numbers(200)")
    for _ in range(150):
        cluster_db.run(f"SELECT * FROM cluster(events, {cluster_db.name}, t) LIMIT 5")
    other = cluster_db.nodes[1].server
    assert other.crashes() == other.crashes_before


def test_an_address_that_leads_to_two_servers_fails_the_build(sharded, node_proxies):
    replication = Replication(sharded.db, node_proxies, "Replicated")
    adopt_rides(sharded, replication)
    site = Site(sharded.root, sharded.db.nodes[0])
    site.configure(port=node_proxies[0].port)

    def balance(exchange):
        if exchange.matches(LINKING):
            exchange.answer(200, b"", {"X-ClickHouse-Server-Display-Name": "second"})

    node_proxies[0].rule = balance
    assert "led to the server 'first' at first, and now to 'second'" in site.refused()
