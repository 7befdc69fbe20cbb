"""Tables that took a batch more than once, and batches that span too many partitions."""

import re

import pytest
from rig.messages import EVENTS, deliver_again, deliveries, expect_ids, record
from rig.site import LINEAGE, PARSED
from rig.waiting import eventually_equal, wait_until

CHILD = "pipelines/pl__main/child.sql"
# Throws on the next message of every partition, so that none gets through in a batch of its own.
PICKY = "(v + throwIf(id BETWEEN 100 AND 103))::Int64"
ALL = {"tbl__events", "tbl__totals", "tbl__sibling"}


def named(site, *arguments):
    """From each table that the plan says holds repeats, to the hint."""
    warnings = site.json("plan", *arguments)["warnings"]
    return {
        table: warning["hint"]
        for warning in warnings
        if warning["warning_code"] == "repeated_rows"
        for table in re.findall(r"'(tbl__\w+)'", warning["message"])
    }


def block_on_a_child(site, topic):
    site.kafka_project(topic)
    site.model("child", f'SELECT id::UInt64 AS id, {PICKY} AS v FROM __ref("events")')
    topic.send(100)
    site.build()
    site.expect_each_once(100)
    topic.send(50)
    wait_until(lambda: site.db.count("tbl__events") > 200, "the parent takes the batch again")
    wait_until(lambda: "consumer_stuck" in site.warnings("--changed"), "it shows")


def expect_healed(site, topic):
    wait_until(lambda: topic.committed(site.group()) == topic.sent, "the batch is committed")
    site.expect_each_once(topic.sent, timeout=0)
    assert site.db.count("tbl__child") == topic.sent
    assert (site.scope("--changed"), site.warnings("--changed")) == ({}, {})


@pytest.mark.slow
def test_the_build_that_frees_a_source_refills_the_tables_that_took_its_batch(site, topic):
    block_on_a_child(site, topic)
    assert named(site, "--changed").keys() == ALL
    assert site.scope("--changed") == {}  # they would only fill with repeats again

    site.edit(CHILD, PICKY, "v::Int64")
    assert site.scope("--changed")["sibling"] == "repeated_rows"
    assert deliveries(site.build("--changed")) == {"exact"}
    expect_healed(site, topic)


@pytest.mark.slow
def test_repeats_are_still_known_once_the_source_is_free(site, topic):
    block_on_a_child(site, topic)
    site.edit(CHILD, PICKY, "v::Int64")
    assert deliveries(site.build("--select", "child")) == {"exact"}
    wait_until(lambda: topic.committed(site.group()) == 150, "the batch is committed")
    assert site.db.count("tbl__child") == 150
    assert named(site, "--changed").keys() == ALL

    assert deliveries(site.build("--select", "child")) == {"at_least_once"}
    assert named(site, "--changed").keys() == ALL | {"tbl__child"}
    site.build("--changed")
    expect_healed(site, topic)


def land_twice(site, topic):
    site.kafka_project(topic)
    site.model(
        "none", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed") WHERE id = 0', pipeline="no"
    )
    site.model(
        "latest",
        f'SELECT {PARSED} FROM __source("feed")',
        'engine "ReplacingMergeTree()", order_by [id]',
        pipeline="no",
    )
    topic.send(40)


def wait_for_next_second(db):
    """The catalog says when a view was created only to the second."""
    now = db.value("SELECT toUnixTimestamp(now())")
    wait_until(lambda: db.value("SELECT toUnixTimestamp(now())") > now, "the clock moves on")


@pytest.mark.slow
def test_a_table_whose_rebuild_would_lose_history_is_named_and_left_alone(site, topic):
    land_twice(site, topic)
    site.build()
    site.expect_each_once(40)
    deliver_again(site.db, "_replay_offset = 9")
    assert named(site).keys() == ALL
    site.db.run("INSERT INTO tbl__totals VALUES (9, 1000, 0)")

    hints = named(site, "--changed")
    assert "lose history" in hints["tbl__events"] and "refills them" in hints["tbl__sibling"]
    assert site.build("--changed")["dropped"] == ["mv__sibling", "tbl__sibling"]
    assert (site.db.count("tbl__sibling"), site.db.count("tbl__events")) == (40, 44)
    assert named(site, "--changed").keys() == ALL - {"tbl__sibling"}

    site.edit(EVENTS, "MODEL (", "MODEL (allow [repeated_rows], ")
    site.db.run("DELETE FROM tbl__totals WHERE k = 9")
    assert list(named(site, "--changed").items()) == [
        ("tbl__totals", "their input keeps its repeats; select it, and they are refilled too")
    ]
    assert site.scope("--changed") == {}
    assert deliveries(site.build("--select", "totals")) == {"at_least_once"}


def test_a_protected_pipeline_is_not_rebuilt_unasked(site, topic):
    land_twice(site, topic)
    site.build()
    site.expect_each_once(40)
    site.write("pipelines/pl__main/pipeline.toml", "[protection]")
    deliver_again(site.db, "_replay_offset = 9")
    assert site.build("--changed")["dropped"] == ["mv__sibling", "tbl__sibling"]
    assert "protected" in named(site, "--changed")["tbl__events"]


@pytest.mark.slow
def test_what_a_build_could_not_leave_out_is_named_afterwards(site, topic):
    block_on_a_child(site, topic)
    wait_until(lambda: site.db.count("raw__feed") > 250, "the batch has landed thrice")
    site.kafka_source("feed", topic, lookup_settings={"security_protocol": "ssl"})
    site.edit(CHILD, PICKY, "v::Int64")
    assert deliveries(site.build("--changed")) == {"at_least_once"}
    wait_until(lambda: topic.committed(site.group()) == 150, "the batch is committed")
    assert named(site, "--changed").keys() == ALL | {"tbl__child"}
    site.build("--changed")
    expect_healed(site, topic)


@pytest.mark.slow
def test_repeats_on_another_shard_are_named_and_healed(sharded, dead_topic):
    sharded.kafka_project(dead_topic)
    sharded.build()
    for node in sharded.db.nodes:
        node.run(f"""INSERT INTO raw__feed (kafka_value, kafka_topic, _replay_timestamp,
            _replay_landed_at) SELECT '{record(0)}', 't', '2031-03-09', now64(3)""")
    assert named(sharded, "--changed").keys() == ALL
    sharded.build("--changed")
    sharded.expect_each_once(1, timeout=0)
    assert sharded.warnings() == {}

    sharded.db.nodes[1].run("INSERT INTO tbl__totals VALUES (0, 5, 0)")
    assert "6 as the sum of 'n', against 2" in sharded.warnings()["history_expired"]


@pytest.mark.slow
def test_published_tables_with_repeats_are_staged_anew(virtual, topic):
    land_twice(virtual, topic)
    virtual.release()
    virtual.expect_each_once(40)
    wait_for_next_second(virtual.db)
    deliver_again(virtual.db, "_replay_offset = 9")
    assert named(virtual).keys() == ALL
    assert virtual.staged_models() == {"events", "totals", "sibling"}
    virtual.release()
    virtual.expect_each_once(40, timeout=0)
    assert (virtual.staged_models(), named(virtual)) == (set(), {})


def daily_project(site, topic):
    site.kafka_project(topic)
    site.model(
        "daily",
        """SELECT id::UInt64 AS id, (toDate('2031-01-01') + id)::Date AS day
           FROM __ref("events")""",
        "order_by [id], partition_by day",
    )


def send_days(topic, first):
    topic.send_bytes("\n".join(record(n) for n in range(first, first + 150)), partition=0)


@pytest.mark.parametrize("fixture", ["site", "virtual"])
@pytest.mark.sweep
def test_a_first_build_fills_from_a_backlog_of_many_partitions(request, fixture, topic):
    site = request.getfixturevalue(fixture)
    daily_project(site, topic)
    assert "lands what is waiting" not in site.run("plan").stdout
    send_days(topic, 0)
    assert "lands what is waiting" in site.run("plan").stdout
    site.build() if fixture == "site" else site.release()
    expect_ids(site, range(150), timeout=0)
    assert site.db.count("tbl__daily") == site.db.count("raw__feed") == 150
    topic.send_bytes(record(150))
    eventually_equal(lambda: site.db.count("tbl__daily"), 151)


@pytest.mark.slow
def test_a_live_source_that_meets_the_partition_limit_is_freed_as_the_plan_says(site, topic):
    daily_project(site, topic)
    site.write("pipelines/pl__main/nightly.sql", site.read("pipelines/pl__main/daily.sql"))
    site.build()
    send_days(topic, 0)
    advice = wait_until(
        lambda: re.search(
            r"'stb build (--select daily nightly)' lets", site.run("plan", "--changed").stdout
        ),
        "the plan names the remedy",
    )
    site.build(*advice[1].split())
    site.build("--changed")
    expect_ids(site, range(150), timeout=0)
    assert site.db.count("tbl__daily") == site.db.count("tbl__nightly") == 150
    assert site.warnings("--changed") == {}


@pytest.mark.slow
def test_repeats_of_a_topic_that_is_no_longer_read_are_not_called_exact(site, topic, broker):
    block_on_a_child(site, topic)
    site.db.run("INSERT INTO tbl__totals VALUES (9, 100000, 0)")  # so that `events` is left alone
    site.kafka_source("feed", broker.topic())
    site.edit(CHILD, PICKY, "v::Int64")
    result = site.build("--changed")
    assert {r["model"]: r["delivery"] for r in result["replays"]} == {
        "child": "at_least_once",
        "sibling": "exact",
    }
    assert site.db.count("tbl__sibling") == 150


@pytest.mark.slow
@pytest.mark.oldest_lacks("SYSTEM STOP")
def test_a_commit_after_an_error_does_not_vouch_for_all_that_has_landed(site, topic):
    """After a batch has thrown, the next may be a part of it, which passes and is committed. The
    rest has landed, and is still to come again. Here that rest is landed by hand."""
    site.kafka_project(topic)
    site.build()
    site.db.run("ALTER TABLE tbl__sibling ADD CONSTRAINT never CHECK id > 1000")
    topic.send(4)
    wait_until(lambda: "consumer_stuck" in site.warnings(), "a batch has thrown")
    site.db.run("ALTER TABLE tbl__sibling DROP CONSTRAINT never")
    wait_until(lambda: topic.send(4) or "consumer_stuck" not in site.warnings(), "one has passed")
    wait_until(lambda: topic.committed(site.group()) == topic.sent, "all is committed")

    site.db.run("SYSTEM STOP kafka__feed")
    used = """SELECT max(is_currently_used) FROM system.kafka_consumers
              WHERE database = currentDatabase()"""
    wait_until(lambda: not site.db.value(used), "the consumer rests")
    first = topic.sent
    topic.send(8)
    rows = (
        f"('{topic.name}', {n % 4}, {n // 4}, '{record(n)}', now64(3), now64(3))"
        for n in range(first, topic.sent)
    )
    site.db.run(f"""INSERT INTO raw__feed (kafka_topic, _replay_partition, _replay_offset,
        kafka_value, _replay_timestamp, _replay_landed_at) VALUES {", ".join(rows)}""")
    assert deliveries(site.build()) == {"exact"}
    wait_until(lambda: topic.committed(site.group()) == topic.sent, "the rest has come again")
    site.expect_each_once(topic.sent, timeout=0)
