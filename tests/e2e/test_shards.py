"""Two engines as two shards, on one topic, with messages arriving throughout."""

import pytest
from rig.readers import Reader
from rig.site import LINEAGE, PARSED
from rig.virtual import EVENTS
from rig.waiting import eventually_equal, wait_until

pytestmark = pytest.mark.xdist_group("shards")

# The in-process broker refuses commits while a group rebalances, and so repeats messages.
rebalances_under_traffic = pytest.mark.apache_kafka


def deliveries(result):
    return {replay["delivery"] for replay in result["replays"]}


def group_of(site):
    return f"streambuild_test_dev_feed_{site.db.name}"


def through(site, proxies):
    site.configure(shards=[[proxy.port] for proxy in proxies])


@rebalances_under_traffic
def test_direct_rebuilds_under_live_traffic_are_exact_over_all_shards(sharded, topic):
    sharded.kafka_project(topic)
    topic.send(500)
    topic.start()
    sharded.build()
    for selection in ("events", "totals"):
        sharded.wait_for_rows_on_every_shard()
        result = sharded.build("--select", selection)
        assert deliveries(result) == {"exact"}
        keys = [boundary["boundary_key"] for boundary in result["boundaries"]]
        assert keys == [f"_replay_partition={n}" for n in range(4)]

        # The next rebuild would hide what this one got wrong, so each is checked.
        sharded.wait_for_rows_on_every_shard()
        sharded.expect_models_to_match_landing()

    topic.stop()
    sharded.expect_each_once(topic.sent)
    assert sharded.query("SELECT count() FROM __source('feed')") == [[topic.sent]]
    assert sharded.scope("--changed") == {}
    assert sharded.db.is_tidy()
    records = [name for name in sharded.db.nodes[1].tables() if name.startswith("_streambuild_")]
    assert all("dead_letters" in name for name in records)


@rebalances_under_traffic
def test_virtual_rebuilds_under_live_traffic_are_exact_over_all_shards(sharded_virtual, topic):
    site = sharded_virtual
    site.kafka_project(topic)
    site.edit(
        EVENTS, "order_by [id]", 'order_by [id], replay_on_change (non_breaking "bounded-1s")'
    )
    site.model("busiest", 'SELECT sum(n)::UInt64 AS n FROM __ref("totals")', "kind view")
    topic.send(500)
    topic.start()
    first = site.release()
    site.wait_for_rows_on_every_shard()

    with Reader(site.db.nodes[1], ["tbl__events_all", "tbl__totals_all", "view__busiest"]):
        site.edit(EVENTS, "::Int64 AS v", "::Int64 AS v, 1::UInt8 AS is_new")
        assert site.subtree()["execution_mode"] == "seeded_bounded_rebuild"
        result = site.build()
        second = result["deployment_id"]
        assert deliveries(result) == {"exact"}
        site.wait_for_rows_on_every_shard()
        assert site.json("deployment", "audit", second)["assessment"] == "ready"
        site.promote(second)
        site.expect_models_to_match_landing()
        site.roll_back()
        site.promote(second)
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.nodes[1].value("SELECT n FROM view__busiest") == topic.sent

    for pair in site.json("deployment", "diff", f"{first}:{second}", "--data")["relations"]:
        if data := pair.get("data"):
            assert data["only_from_row_count"] + data["only_to_row_count"] == 0
            assert data["changed_row_count"] == 0
        if pair["logical_name"] == "tbl__events":
            assert pair["from_row_count"] == pair["to_row_count"] == topic.sent


@rebalances_under_traffic
@pytest.mark.parametrize("victim", [0, 1], ids=["the first node", "the other node"])
def test_with_a_node_killed_in_the_middle_a_rerun_is_exact(sharded, topic, node_proxies, victim):
    sharded.kafka_project(topic)
    topic.start()
    sharded.build()
    sharded.wait_for_rows_on_every_shard()
    through(sharded, node_proxies)
    dead, survivor = sharded.db.nodes[victim], sharded.db.nodes[1 - victim]

    def kill_in_the_pause(exchange):
        if exchange.is_step("realize_mv__events"):
            node_proxies[victim].rule = None
            dead.server.kill()

    node_proxies[victim].rule = kill_in_the_pause
    said = sharded.run("build", "--auto-approve", code=1).stderr
    assert f"on 127.0.0.1:{node_proxies[victim].port}" in said
    assert "stb unlock" in said
    # Only the first node can tell whether the swap is to be finished.
    assert ("kafka__feed" in survivor.tables()) == (victim == 1)

    before = survivor.user_tables()["tbl__events"]
    sharded.configure()
    said = sharded.run("build", "--auto-approve", "--changed", code=1).stderr
    assert f"127.0.0.1:{dead.server.port}" in said
    assert survivor.user_tables()["tbl__events"] == before

    dead.server.start()
    wait_until(sharded.db.is_tidy, "the guardian has cleaned up")
    assert deliveries(sharded.build("--changed")) == {"exact"}
    sharded.wait_for_rows_on_every_shard()
    topic.stop()
    sharded.expect_each_once(topic.sent)
    assert sharded.warnings() == {}


def land(node, message, partition, offset, sent_at):
    node.run(f"""INSERT INTO raw__feed (kafka_value, kafka_topic, _replay_partition, _replay_offset,
        _replay_timestamp, _replay_landed_at) SELECT {message}, {partition}, {offset}, {sent_at},
        now64(3)""")


@rebalances_under_traffic
@pytest.mark.slow
def test_what_kafka_delivers_to_two_shards_is_replayed_once(sharded, topic):
    """Both are what a node leaves that is killed between writing a batch and committing it."""
    sharded.kafka_project(topic)
    topic.send(400)
    sharded.build()
    wait_until(lambda: topic.committed(group_of(sharded)) == 400, "all is committed")
    for node in sharded.db.nodes:
        node.run("DETACH TABLE kafka__feed SYNC")

    # Messages that each shard has had again, and one that is yet to come again.
    for node in sharded.db.nodes:
        node.run("""INSERT INTO raw__feed SELECT * REPLACE (now64(3) AS _replay_landed_at)
                    FROM raw__feed_all WHERE _replay_offset = 70 LIMIT 1 BY _replay_partition""")
    topic.send(1)
    message = f"""'{{"id": 400, "k": 0, "v": 0}}', '{topic.name}'"""
    land(sharded.db.nodes[1], message, 0, 100, "now64(3)")
    assert sharded.db.count("tbl__events_all") > 401

    assert deliveries(sharded.build()) == {"exact"}
    wait_until(lambda: topic.committed(group_of(sharded)) == 401, "it has come again")
    sharded.expect_each_once(401, timeout=0)


@pytest.mark.slow
def test_joins_views_audits_and_dead_letters_see_every_shard(sharded, topic, broker):
    names = broker.topic()
    sharded.kafka_source("feed", topic)
    sharded.kafka_source("name_feed", names)
    careless = PARSED.replace("JSONExtractInt(", "JSONExtractString(")
    sharded.model(
        "events",
        f'SELECT {careless}, {LINEAGE} FROM __source("feed")',
        "order_by [id], on_row_error quarantine",
    )
    sharded.model("names", f'SELECT {PARSED} FROM __source("name_feed")', pipeline="names")
    sharded.model(
        "named",
        """SELECT e.id::UInt64 AS id, n.v::Int64 AS v FROM __ref("events") AS e
        JOIN (SELECT id, v FROM __ref("names", ref_type="reference") WHERE id IN (
          SELECT JSONExtractUInt(kafka_value, 'id') FROM __ref("name_feed", ref_type="reference")
        )) AS n ON n.id = e.k""",
    )
    matched = """SELECT count()::UInt64 AS n FROM __ref("events") AS e
                 JOIN __ref("names") ON tbl__names.id = e.k"""
    sharded.model("matched", matched, "kind view")
    sharded.write("audits/rows.sql", 'AUDIT (severity warning);\nSELECT id FROM __ref("named")')

    sharded.build()
    sharded.wait_for_partitions("name_feed")
    names.send(5)
    eventually_equal(lambda: sharded.db.count("tbl__names_all"), 5)
    assert all(0 < node.count("tbl__names") < 5 for node in sharded.db.nodes)
    sharded.wait_for_partitions()
    topic.send(300)
    topic.send_raw({"id": 300, "k": 0, "v": "none"}, partition=0)
    topic.send_raw({"id": 301, "k": 0, "v": "none"}, partition=3)
    wait_until(lambda: topic.committed(group_of(sharded)) == 302, "all is committed")
    assert sharded.db.count("tbl__named_all") == 300

    result = sharded.build("--select", "events")
    assert [(letters["model"], letters["rows"]) for letters in result["dead_letters"]] == [
        ("events", 2)
    ]
    assert [audit["failing_row_count"] for audit in result["audits"]] == [300]
    assert [node.value("SELECT n FROM view__matched") for node in sharded.db.nodes] == [300, 300]
    assert sharded.query(matched) == [[300]]


@rebalances_under_traffic
def test_a_new_shard_is_given_the_source_and_takes_its_share(sharded, topic):
    sharded.kafka_project(topic)
    sharded.configure(shards=[[sharded.db.server.port]], name="alone")
    topic.start()
    sharded.build()
    sharded.wait_for_new_rows()

    sharded.configure()
    newcomer = f"127.0.0.1:{sharded.db.nodes[1].server.port}"
    warnings = sharded.warnings("--changed")
    assert f"'raw__feed' is missing on {newcomer}" in warnings["nodes_disagree"]
    assert newcomer in warnings["landing_table_restored"]
    assert "select 'events' too" in sharded.refused("--select", "totals")
    assert deliveries(sharded.build("--changed")) == {"exact"}
    sharded.wait_for_rows_on_every_shard()
    topic.stop()
    sharded.expect_each_once(topic.sent)
    assert sharded.scope("--changed") == {}
