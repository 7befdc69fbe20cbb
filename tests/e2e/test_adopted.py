"""Rebuilds over a table that the user owns, which can be neither paused nor altered."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from rig import writers
from rig.proxy import LINKING
from rig.site import LINEAGE, PARSED, lineage
from rig.waiting import eventually_equal
from rig.writers import Writers

ALL_LOADS = [writers.busy, writers.asynchronous, writers.slow, writers.identical]


def expect_models_to_match_table(site):
    rows, distinct, total = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [[rows, distinct, total], [rows, distinct, total], [rows, total]]


@pytest.mark.parametrize("mode", ["offsets", "timestamp", "cursor"])
@pytest.mark.slow
def test_rebuilds_under_every_kind_of_writer_are_exact(site, mode):
    site.adopted_project(mode)
    definition = site.db.run("SHOW CREATE TABLE rides"), site.db.tables()["rides"]
    for selection in ([], ["--select", "events"], ["--select", "totals"]):
        with Writers(site.db, ALL_LOADS) as running:
            result = site.build(*selection)
            running.wait_for_inserts()
        assert {replay["delivery"] for replay in result["replays"]} == {"exact"}
        expect_models_to_match_table(site)
    assert (site.db.run("SHOW CREATE TABLE rides"), site.db.tables()["rides"]) == definition
    assert site.db.is_tidy()


@pytest.mark.slow
@pytest.mark.parametrize(("order", "counted"), [("swap", "matched"), ("drop", "copies")])
def test_an_insert_between_any_two_steps_arrives_once(site, proxy, order, counted):
    """Each time also with a twin of an old row, which only counting can tell from it."""
    site.adopted_project()
    site.build()
    ids = iter(range(100, 10000))
    old_row = "INSERT INTO rides SELECT * FROM rides WHERE id = 3 LIMIT 1"
    counting = False

    def insert_first(exchange):
        nonlocal counting
        site.add_rides(next(ids), 1)
        # A twin before every statement would keep the count from ever settling.
        if not counting:
            site.db.run(old_row)
        counting = (
            counting or exchange.is_step(f"create_{counted}_*")
        ) and exchange.step != "replay_events"

    proxy.rule = insert_first
    assert {replay["delivery"] for replay in site.build("--rebuild", order)["replays"]} == {"exact"}
    expect_models_to_match_table(site)
    assert site.read("target/run/build/workflow.sql").count(f"_work_{counted}_1 ENGINE") >= 2


def feed_from_kafka(site, topic, cycle_ms):
    site.db.run(f"""CREATE TABLE inbox (id UInt64, k UInt8, v Int64) ENGINE = Kafka SETTINGS
        kafka_broker_list = '{topic.broker.address}', kafka_topic_list = '{topic.name}',
        kafka_group_name = '{site.db.name}', kafka_format = 'JSONEachRow',
        kafka_flush_interval_ms = {cycle_ms}, kafka_poll_timeout_ms = 100""")
    site.db.run("CREATE MATERIALIZED VIEW inbox_mv TO rides AS SELECT *, now64(3) AS at FROM inbox")
    topic.start()
    site.wait_for_new_rows("rides")


@pytest.mark.slow
def test_a_table_fed_by_its_owners_kafka_engine_is_exact(site, topic):
    site.adopted_project(rows=0)
    # A build starts over when a cycle begins between its witnesses, so cycles have to be much
    # longer than those few statements take on a busy machine.
    feed_from_kafka(site, topic, cycle_ms=1500)
    for _ in range(2):
        assert {replay["delivery"] for replay in site.build()["replays"]} == {"exact"}
        topic.stop()
        site.expect_each_once(topic.sent)
        topic.start()


@pytest.mark.slow
def test_models_move_to_a_kafka_source_with_the_history_that_the_topic_lacks(site, topic):
    """The steps of "Moving to a Kafka source" in docs/adopt.md, while messages arrive."""
    site.adopted_project(rows=0)
    shutil.rmtree(site.root / "pipelines/pl__other")
    site.db.run("""INSERT INTO rides (id, k, v, at)
                   SELECT 1000000 + number, 0, 1, now() - INTERVAL 5 DAY FROM numbers(40)""")
    feed_from_kafka(site, topic, cycle_ms=1500)
    site.build()

    site.kafka_source("stream", topic)
    site.model("starter", f'SELECT {PARSED} FROM __source("stream")', pipeline="other")
    site.build("--select", "starter")
    site.wait_for_new_rows("tbl__starter")

    header = "order_by [id], keep_history (time_column _replay_timestamp)"
    site.model("events", f'SELECT {PARSED}, {LINEAGE} FROM __source("stream")', header)
    site.build("--changed", "--keep-before", str(datetime.now(UTC).date() - timedelta(days=1)))

    (site.root / "sources/feed.yml").unlink()
    shutil.rmtree(site.root / "pipelines/pl__other")
    site.build("--prune")
    assert {"rides", "inbox", "tbl__starter"} & site.db.tables().keys() == {"rides", "inbox"}
    topic.stop()
    figures = "SELECT count(), uniqExact(id), (SELECT sum(n) FROM tbl__totals) FROM tbl__events"
    eventually_equal(lambda: site.db.rows(figures), [[topic.sent + 40] * 3])


@pytest.mark.parametrize("order", ["swap", "drop"])
@pytest.mark.sweep
def test_a_cycle_that_starts_between_the_witnesses_makes_the_build_start_over(
    site, topic, proxy, order
):
    site.adopted_project(rows=0)
    feed_from_kafka(site, topic, cycle_ms=300)
    delayed = []

    def let_a_cycle_through(exchange):
        if exchange.is_step("attach_witness2_*") and not delayed:
            delayed.append(exchange)
            site.wait_for_new_rows("tbl__events")
            topic.stop()  # so that the second try is certain to get through
            eventually_equal(lambda: site.db.count("rides"), topic.sent)

    proxy.rule = let_a_cycle_through
    assert {replay["delivery"] for replay in site.build("--rebuild", order)["replays"]} == {"exact"}
    assert site.read("target/run/build/workflow.sql").count("_work_witness1_1 TO") == 2
    topic.send(20)
    site.expect_each_once(topic.sent)


def test_awkward_columns_and_ttls_do_not_disturb_the_witness(site):
    site.adopted_project(rows=0)
    site.db.run("""ALTER TABLE rides ADD COLUMN twice Int64 MATERIALIZED v * 2,
        ADD COLUMN thrice Int64 ALIAS v * 3, ADD COLUMN doc JSON, ADD COLUMN place String,
        ADD COLUMN `query id` LowCardinality(Nullable(String)) TTL at + INTERVAL 1 DAY,
        ADD INDEX by_k k TYPE minmax""")
    site.db.run("ALTER TABLE rides RENAME COLUMN at TO _replay_timestamp")
    site.source(
        "feed",
        kind="stream_table",
        table_name="rides",
        replay_boundary={
            "mode": "timestamp",
            "columns": {"_replay_timestamp": "_replay_timestamp"},
        },
    )
    site.model(
        "wide",
        """SELECT id::UInt64 AS id, (twice + thrice)::Int64 AS v
                          FROM __source("feed")""",
    )

    def with_documents(db, first):
        db.run(f"""INSERT INTO rides (id, v, _replay_timestamp, doc)
                   SELECT {first}, 1, now64(3), '{{"a": {first}, "b{first % 3}": [1]}}'""")

    with Writers(site.db, [with_documents]):
        site.build("--select", "wide")
    assert site.db.rows("SELECT count(), sum(v) / 5 FROM tbl__wide") == [
        [site.db.count("rides")] * 2
    ]


@pytest.mark.parametrize("parent", ["totals", "sibling"], ids=["summing", "no replay columns"])
@pytest.mark.sweep
def test_a_poor_anchor_waits_for_the_wave_of_a_model_that_joins(site, parent):
    site.adopted_project()
    site.db.run("CREATE TABLE weights (id UInt64, at DateTime) ENGINE = MergeTree ORDER BY id")
    site.db.run("INSERT INTO weights SELECT number, now() FROM numbers(5)")
    site.adopted_source("weight_feed", "weights")
    site.model("lookup", 'SELECT id::UInt64 AS id FROM __source("weight_feed")', pipeline="lookup")
    site.model(
        "joined",
        f"""SELECT t.k::UInt8 AS id, t.v::Int64 AS v FROM __ref("{parent}") AS t
        JOIN __ref("lookup", ref_type="reference") AS l ON l.id = t.k""",
    )
    with Writers(site.db, [writers.busy]):
        result = site.build()
    assert {r["model"]: r["delivery"] for r in result["replays"]} == dict.fromkeys(
        ["events", "sibling", "lookup", parent], "exact"
    )
    total = site.db.value("SELECT sum(v) FROM rides")
    assert site.db.value("SELECT sum(v) FROM tbl__joined") == total


@pytest.mark.parametrize(
    ("engine", "denied", "reason"),
    [
        ("SummingMergeTree", None, "SummingMergeTree"),
        ("MergeTree", "system.processes", "system.processes"),
        ("MergeTree", LINKING, "refused a snapshot"),
    ],
)
def test_delivery_is_reported_as_at_least_once_when_it_is(site, proxy, engine, denied, reason):
    site.adopted_project(engine=engine)
    if denied:
        proxy.deny(denied)
    result = site.run("build", "--auto-approve", "--json")
    assert {replay["delivery"] for replay in json.loads(result.stdout)["replays"]} == {
        "at_least_once"
    }
    assert reason in result.stdout
    assert reason in result.stderr
    expect_models_to_match_table(site)
    assert site.db.is_tidy()


def test_a_table_that_is_no_merge_tree_is_replayed_too(site):
    site.adopted_project()
    site.db.run("CREATE TABLE plain ENGINE = Log AS SELECT * FROM rides")
    site.adopted_source("feed", "plain")
    assert "Log table" in site.warnings()["at_least_once"]
    site.build()
    site.expect_each_once(10, timeout=0)


def test_a_buffer_upstream_is_warned_of(site):
    site.adopted_project()
    site.db.run(
        f"CREATE TABLE b AS rides ENGINE = Buffer({site.db.name}, rides, 1, 1, 1, 1, 1, 1, 1)"
    )
    assert "Buffer table 'b'" in site.warnings()["rows_in_flight_may_be_missed"]


def test_nullable_and_low_cardinality_roles_are_accepted(site):
    site.adopted_project("offsets")
    site.db.run(
        """ALTER TABLE rides MODIFY COLUMN part LowCardinality(Nullable(UInt8)),
        MODIFY COLUMN off Nullable(Int128), MODIFY COLUMN at Nullable(DateTime('Asia/Tokyo'))""",
        allow_suspicious_low_cardinality_types=1,
    )
    site.build()
    site.build("--select", "pl__main", "--start-time", "2001-01-01")
    site.expect_each_once(10, timeout=0)


def test_one_build_may_span_boundary_modes(site):
    site.adopted_project("offsets")
    site.db.run("CREATE TABLE more ENGINE = MergeTree ORDER BY id AS SELECT * FROM rides")
    site.adopted_source("more_feed", "more", "cursor")
    sql = f'SELECT id::UInt64 AS id, {lineage("cursor")} FROM __source("more_feed")'
    site.model("extra", sql, pipeline="more")
    boundaries = {
        (b["model"], b["boundary_key"], b["cutoff_value"]) for b in site.build()["boundaries"]
    }
    assert {("extra", "_replay_cursor", "9"), ("events", "_replay_partition=0", "8")} <= boundaries
