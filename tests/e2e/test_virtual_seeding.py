"""Bounded replays in virtual mode, and the older rows that are copied from the published table."""

import pytest
from rig import writers
from rig.virtual import EVENTS, TOTALS
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers

BOUNDED = 'order_by [id], replay_on_change (breaking "bounded-90m", non_breaking "bounded-90m")'


def publish_hourly_rides(site, mode):
    """Rides 0 to 5 are 5 to 0 hours old. With offsets, the even ones are one partition."""
    site.adopted_project(mode, rows=0)
    site.db.run("""INSERT INTO rides SELECT number, 0, number, number % 2, number, number,
                   now64(3) - toIntervalHour(5 - number) FROM numbers(6)""")
    site.edit(EVENTS, "order_by [id]", BOUNDED)
    site.release()


def add_flag(site):
    site.edit(EVENTS, "::Int64 AS v", "::Int64 AS v, 1::UInt8 AS replayed")


def flags(site):
    return dict(
        site.db.rows("SELECT id, sum(replayed) + 10 * (count() - 1) FROM tbl__events GROUP BY id")
    )


def ago(site, minutes):
    return site.db.value(f"SELECT toString(now('UTC') - toIntervalMinute({minutes}))")


@pytest.mark.parametrize(("mode", "first"), [("timestamp", 4), ("cursor", 4), ("offsets", 2)])
@pytest.mark.slow
def test_a_bounded_rule_replays_its_window_and_copies_the_rest(virtual, mode, first):
    publish_hourly_rides(virtual, mode)
    add_flag(virtual)
    subtree = virtual.subtree()
    assert subtree["execution_mode"] == "seeded_bounded_rebuild"
    assert subtree["execution_lookback_seconds"] == 5400
    assert subtree["delivery"] == "at_least_once"
    assert "'replayed' holds its type's default" in virtual.run("plan").stdout
    virtual.release()
    assert flags(virtual) == {n: int(n >= first) for n in range(6)}
    assert virtual.db.rows("SELECT sum(n), sum(v) FROM tbl__totals") == [[6, 15]]
    assert virtual.db.is_tidy()


@pytest.mark.parametrize("mode", ["offsets", "timestamp"])
@pytest.mark.sweep
def test_seeding_keeps_history_whose_input_has_expired(virtual, mode):
    publish_hourly_rides(virtual, mode)
    virtual.db.run("ALTER TABLE rides DELETE WHERE id < 5", mutations_sync=1)
    add_flag(virtual)
    virtual.release("--select", "events", "--start-time", ago(virtual, 200))
    assert flags(virtual) == {n: int(n == 5) for n in range(6)}


def test_rows_of_one_second_stay_together_where_the_model_cut_the_fraction(virtual):
    virtual.adopted_project(rows=0)
    virtual.db.run("""INSERT INTO rides SELECT number, 0, 0, 0, 0, 0,
        toDateTime64('2020-01-01', 3, 'UTC') + toIntervalMillisecond(400 * number)
        FROM numbers(6)""")
    virtual.edit(EVENTS, "::DateTime64(3)", "::DateTime")
    virtual.release()
    add_flag(virtual)
    virtual.release("--select", "events", "--start-time", "2020-01-01T00:00:01.500")
    assert flags(virtual) == {n: int(n >= 3) for n in range(6)}


def test_a_changed_type_leaves_older_rows_out_and_the_plan_says_so(virtual):
    publish_hourly_rides(virtual, "timestamp")
    virtual.edit(EVENTS, "v::Int64", "v::Int32")
    assert virtual.subtree()["execution_mode"] == "unseeded_bounded_rebuild"
    assert "older rows are left out" in virtual.run("plan").stdout
    assert virtual.subtree("-s", "events", "--full-refresh")["execution_mode"] == "full_rebuild"
    virtual.release()
    assert virtual.db.rows("SELECT id FROM tbl__events ORDER BY id") == [[4], [5]]


def test_a_query_change_replays_everything_whatever_the_rule(virtual):
    publish_hourly_rides(virtual, "timestamp")
    virtual.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    virtual.release()
    assert virtual.db.value("SELECT sum(v) FROM tbl__events") == 21


@pytest.mark.slow
def test_an_aggregate_cannot_be_seeded_so_its_fallback_decides(virtual):
    publish_hourly_rides(virtual, "timestamp")
    since = ("--select", "totals", "--start-time", ago(virtual, 90))
    subtree = virtual.subtree(*since)
    assert subtree["execution_mode"] == "full_rebuild"
    assert subtree["history_preserving_bounded_supported"] is False
    assert subtree["forced_start_time"] is None
    assert subtree["requested_start_time"].startswith(since[-1])
    virtual.release(*since)
    assert virtual.db.value("SELECT sum(n) FROM tbl__totals") == 6

    virtual.edit(
        TOTALS, "order_by [k]", "order_by [k], bounded_replay_fallback bounded_without_history"
    )
    virtual.release(*since)
    assert virtual.db.value("SELECT sum(n) FROM tbl__totals") == 2


def test_a_window_without_input_fails_the_build(virtual):
    publish_hourly_rides(virtual, "timestamp")
    result = virtual.run(
        "build", "--auto-approve", "-s", "events", "--start-time", "2200-01-01", code=1
    )
    assert "none that is recent enough" in result.stderr
    assert "what is published is unchanged" in result.stderr
    assert sorted(virtual.states().values()) == ["active", "incomplete"]
    assert virtual.db.is_tidy()


@pytest.mark.parametrize("mode", ["offsets", "timestamp", "landed_at"])
@pytest.mark.sweep
def test_copied_replayed_and_live_rows_meet_exactly_under_kafka_traffic(virtual, topic, mode):
    virtual.kafka_project(topic, mode=mode)
    topic.start()
    virtual.release()
    add_flag(virtual)
    wait_until(lambda: virtual.db.count("raw__feed") > 20, "there are rows to copy")
    since = virtual.db.value("SELECT toString(now64(3, 'UTC'))")
    newer = f"raw__feed WHERE _replay_timestamp > toDateTime64('{since}', 3, 'UTC')"
    wait_until(lambda: virtual.db.count(newer), "newer rows land")
    result = virtual.build("--select", "events", "--start-time", since)
    assert result["replays"][0]["delivery"] == "exact"
    virtual.promote(result["deployment_id"])
    topic.stop()
    virtual.expect_each_once(topic.sent)
    assert set(flags(virtual).values()) == {0, 1}


@pytest.mark.slow
def test_seeding_under_adopted_traffic_loses_nothing(virtual):
    publish_hourly_rides(virtual, "timestamp")
    add_flag(virtual)
    with Writers(virtual.db, [writers.busy, writers.slow]):
        virtual.release()
    eventually_equal(lambda: virtual.db.count("tbl__events"), virtual.db.count("rides"))
    assert set(flags(virtual).values()) == {0, 1}


@pytest.mark.parametrize(
    "storage",
    [
        'engine "ReplacingMergeTree()", order_by [number]',
        'order_by [id], ttl "day + INTERVAL 30 DAY"',
    ],
)
@pytest.mark.sweep
def test_rows_are_not_copied_where_a_default_would_merge_or_expire_them(virtual, storage):
    publish_hourly_rides(virtual, "timestamp")
    added = "id::UInt64 AS number, toDate(_replay_timestamp)::Date AS day"
    virtual.edit(EVENTS, "::Int64 AS v", f"::Int64 AS v, {added}")
    virtual.edit(EVENTS, "order_by [id]", storage)
    deployment = virtual.stage()
    virtual.db.run(f"OPTIMIZE TABLE tbl__events__{deployment} FINAL")
    assert virtual.db.count(f"tbl__events__{deployment}") == 6
