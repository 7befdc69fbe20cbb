"""Changes that need no rebuild, or a smaller one."""

import json

import pytest
from rig import writers
from rig.readers import SteadyReader, reader_of_models
from rig.site import LINEAGE, PARSED
from rig.virtual import EVENTS, TOTALS
from rig.waiting import eventually_equal
from rig.writers import Writers


def actions(site, *arguments):
    entries = site.json("plan", "--changed", *arguments)["entries"]
    return {entry["model_key"]["name"]: entry["action"] for entry in entries}


def definition(site, table):
    return site.db.run(f"SHOW CREATE TABLE {table}")


def test_a_ttl_and_settings_are_altered_and_taken_away_in_place(site):
    site.adopted_project()
    site.db.run("INSERT INTO rides (id, at) VALUES (10, now() - INTERVAL 3 DAY)")
    site.build()
    before = site.db.user_tables()
    storage = (
        'ttl "toDateTime(_replay_timestamp) + INTERVAL 2 DAY", settings (merge_with_ttl_timeout 77)'
    )
    site.edit(EVENTS, "order_by [id]", f"order_by [id], {storage}")
    assert actions(site) == {"events": "alter"}
    assert "past the new TTL are deleted" in site.run("plan", "--changed").stdout
    with Writers(site.db, [writers.busy]), SteadyReader(site.db, "sum(n) FROM tbl__totals"):
        assert site.build("--changed")["altered"] == ["tbl__events"]
    assert "merge_with_ttl_timeout = 77" in definition(site, "tbl__events")
    eventually_equal(lambda: site.db.count("tbl__events"), site.db.count("rides") - 1)
    assert (actions(site), site.warnings("--changed")) == ({}, {})

    site.edit(EVENTS, f", {storage}", "")
    assert "Altered 1 table" in site.run("build", "--auto-approve", "--changed").stdout
    assert "TTL" not in definition(site, "tbl__events").upper()
    assert site.db.user_tables() == before
    assert (actions(site), site.warnings("--changed")) == ({}, {})


def test_a_longer_ttl_that_cuts_short_one_set_by_hand_is_a_loss(site):
    ttl = "toDateTime(_replay_timestamp) + INTERVAL {} DAY".format
    site.configure('[build]\nhistory_loss = "refuse"')
    site.adopted_project()
    site.edit(EVENTS, "order_by [id]", f'order_by [id], ttl "{ttl(30)}"')
    site.build()
    site.db.run(f"ALTER TABLE tbl__events MODIFY TTL {ttl(365)}")
    site.edit(EVENTS, ttl(30), ttl(60))
    planned = site.run("plan", "--changed").stdout
    assert "past the new TTL are deleted" in planned
    assert "this build alters the same" in planned
    assert "by hand" in site.refused("--changed")
    site.edit(EVENTS, ttl(60), ttl(400))
    assert site.build("--changed")["altered"] == ["tbl__events"]


def test_a_landing_table_follows_its_retention_but_not_over_a_change_by_hand(site, topic):
    def retain(days):
        site.kafka_source("feed", topic, ttl=f"toDateTime(_replay_landed_at) + INTERVAL {days} DAY")

    site.configure('[build]\nhistory_loss = "refuse"')
    site.kafka_project(topic)
    retain(7)
    site.build()
    topic.send(10)
    site.expect_each_once(10)
    before = site.db.user_tables()

    retain(30)
    assert site.build("--changed")["altered"] == ["raw__feed"]
    assert "toIntervalDay(30)" in definition(site, "raw__feed")
    retain(2)
    assert "--allow-history-loss" in site.refused("--changed")
    site.build("--changed", "--allow-history-loss")
    assert "toIntervalDay(2)" in definition(site, "raw__feed")

    site.db.run("ALTER TABLE raw__feed MODIFY TTL toDateTime(_replay_landed_at) + INTERVAL 9 DAY")
    assert "leaves it as it is" in site.warnings("--changed")["landing_ttl_differs"]
    assert site.build("--changed", "--allow-history-loss")["altered"] == []
    assert site.db.user_tables() == before
    topic.send(10)
    site.expect_each_once(20)


def test_added_columns_rebuild_the_model_alone(site, topic):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_totals()
    before = site.db.user_tables()
    site.edit(EVENTS, "SELECT ", "SELECT length(kafka_value)::UInt32 AS size, ")
    assert actions(site) == {"events": "rebuild"}
    with reader_of_models(site):
        site.build("--changed")
        site.wait_for_new_totals()
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("tbl__events WHERE size = 0") == 0
    after = site.db.user_tables()
    assert {name for name in before if before[name] != after[name]} == {"tbl__events", "mv__events"}


def add_doubling_from_now_on(site):
    site.edit(EVENTS, "AS v,", "AS v, (2 * v)::Int64 AS twice,")
    site.edit(TOTALS, "AS v", "AS v, sum(u.twice)::Int64 AS twice")


@pytest.mark.parametrize("source", ["kafka", "adopted"])
def test_no_replay_changes_new_rows_and_leaves_old_ones(site, topic, source):
    site.kafka_project(topic) if source == "kafka" else site.adopted_project(rows=0)
    site.build()
    before = site.db.user_tables()
    topic.start() if source == "kafka" else None
    with Writers(site.db, [] if source == "kafka" else [writers.busy]), reader_of_models(site):
        site.wait_for_new_totals()
        old = site.db.count("tbl__events WHERE v > 0")
        add_doubling_from_now_on(site)
        assert actions(site, "--no-replay") == {"events": "alter", "totals": "alter"}
        site.build("--changed", "--no-replay")
        site.wait_for_new_totals()
        site.wait_for_new_totals()
        assert site.db.count("tbl__events WHERE v > 0 AND twice = 0") >= old
        assert site.db.count("tbl__events WHERE v > 0 AND twice = 2 * v") > 0
        assert (actions(site), site.warnings("--changed")) == ({}, {})

        site.edit(EVENTS, " (2 * v)::Int64 AS twice,", "")
        assert "twice" in site.refused("--select", "events", "--no-replay")
        site.edit(TOTALS, ", sum(u.twice)::Int64 AS twice", "")
        assert "live view 'mv__totals' reads" in site.refused("--select", "events", "--no-replay")
        assert "'twice' for good" in site.warnings("--changed", "--no-replay")["history_expired"]
        site.build("--changed", "--no-replay")
        site.wait_for_new_totals()
    topic.stop()
    rows = topic.sent if source == "kafka" else site.db.count("rides")
    eventually_equal(lambda: [figures[0] for figures in site.figures()], [rows] * 3)
    assert "twice" not in definition(site, "tbl__events")
    assert site.db.user_tables() == before
    record = site.db.value("""SELECT argMax(identity_metadata, applied_at)
        FROM _streambuild_direct_fingerprints WHERE endsWith(logical_model_identity, '.events')""")
    assert json.loads(record)["query_since"] > "2020"


def test_a_deployment_that_changes_only_storage_links_the_published_parts(virtual, topic):
    virtual.kafka_source("feed", topic)
    virtual.model("events", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")')
    virtual.totals_model("totals", "events")
    virtual.model("sibling", f'SELECT {PARSED} FROM __source("feed")', pipeline="other")
    topic.start()
    virtual.release()
    virtual.wait_for_new_totals()
    virtual.db.run("DELETE FROM raw__feed WHERE _replay_offset < 2")
    ttl = 'ttl "toDateTime(_replay_landed_at) + INTERVAL 9 DAY"'
    virtual.edit(EVENTS, "order_by [id]", f"order_by [id], {ttl}")
    assert "the published parts are linked" in virtual.run("plan").stdout
    virtual.release()
    assert "replay_events" not in virtual.read("target/run/build/workflow.sql")
    virtual.wait_for_new_totals()
    topic.stop()
    virtual.expect_each_once(topic.sent)


def test_no_replay_knows_the_driving_input_wherever_the_query_names_it(site):
    def write_pairs(driving, side, factor):
        joined = f'__ref("{side}", ref_type="reference")'
        sql = f"""WITH known AS (SELECT id FROM {joined})
                  SELECT id::UInt64 AS id, (v * {factor})::Int64 AS v FROM __ref("{driving}")
                  WHERE id IN (SELECT id FROM known)"""
        site.model("pairs", sql)

    def write_capped(factor):
        sql = f"""SELECT ifNull((SELECT max(v) FROM __ref("twin", ref_type="reference")), 0)::Int64
                  AS v, (id * {factor})::UInt64 AS id FROM __ref("events")"""
        site.model("capped", sql)

    site.adopted_project()
    site.model("twin", 'SELECT id::UInt64 AS id, v::Int64 AS v FROM __source("feed")')
    write_pairs("events", "twin", 1)
    write_capped(1)
    site.build()

    write_pairs("twin", "events", 1)
    assert "reads another driving input" in site.refused("--changed", "--no-replay")

    write_pairs("events", "twin", 2)
    write_capped(2)
    site.build("--changed", "--no-replay")
    assert site.db.value("SELECT max(id) FROM tbl__capped") == 9
