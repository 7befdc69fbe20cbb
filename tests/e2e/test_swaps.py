"""Filling beside the live tables and swapping last: what readers, writers and other people's
objects notice of a rebuild, and of one that fails."""

import json
import os
import signal
from pathlib import Path

import pytest
from rig import writers
from rig.disturb import LOCK
from rig.proxy import Step
from rig.readers import SteadyReader, reader_of_models
from rig.site import RIDES_TABLE, SUMMING
from rig.virtual import EVENTS
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers

REBUILD = ("build", "--auto-approve", "--select", "events")


def expect_models_to_match_rides(site):
    rows, distinct, total = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [[rows, distinct, total], [rows, distinct, total], [rows, total]]


def test_a_query_that_throws_never_meets_a_writer(site):
    site.adopted_project(rows=100)
    site.build()
    site.edit(EVENTS, "v::Int64", "intDiv(v, id % 10)::Int64")
    with Writers(site.db, [writers.busy]), reader_of_models(site):
        said = site.refused("--changed")
    assert "column 'v' of model 'events'" in said
    assert "no model was changed" in said
    expect_models_to_match_rides(site)
    assert site.warnings() == {}
    assert site.db.rows("""SELECT materialized_outcome FROM _streambuild_invocations
                           ORDER BY completed_at DESC LIMIT 1""") == [[None]]


def test_a_failed_virtual_build_leaves_the_source_and_what_is_published_alone(virtual, topic):
    virtual.kafka_project(topic)
    topic.start()
    virtual.release()
    virtual.wait_for_new_totals()
    virtual.edit("pipelines/pl__main/totals.sql", "sum(u.v)", "sum(intDiv(u.v, u.k))")
    assert "Division by zero" in virtual.refused()
    topic.stop()
    virtual.expect_each_once(topic.sent)
    assert virtual.db.count("raw__feed") == topic.sent


def test_audits_keep_bad_rows_from_going_live(site):
    site.configure("[build]\naudit_before_swap = true")
    site.adopted_project()
    site.write("audits/signs.sql", 'AUDIT ();\nSELECT id, v FROM __ref("events") WHERE v < 0')
    site.build()
    site.edit(EVENTS, "v::Int64", "(v - 3)::Int64")
    before = site.db.user_tables()
    result = site.run(*REBUILD, code=1)
    assert "audit 'signs' failed" in result.stderr
    assert "were not swapped in" in result.stderr
    assert "signs: 3 rows" in result.stdout
    assert site.db.user_tables() == before
    assert site.db.count("_streambuild_node_results WHERE status != 'passed'") == 0
    site.run("audit")

    site.edit(EVENTS, "(v - 3)", "(v + 3)")
    assert "Passed 1 audit on the new tables" in site.run(*REBUILD).stdout
    assert site.db.value("SELECT min(v) FROM tbl__events") == 3


def add_other_peoples_objects(db):
    db.run("CREATE VIEW theirs AS SELECT count() AS n FROM tbl__events")
    db.run("CREATE TABLE copies (id UInt64) ENGINE = MergeTree ORDER BY id")
    db.run("CREATE MATERIALIZED VIEW copier TO copies AS SELECT id FROM tbl__events")
    db.run(f"""CREATE DICTIONARY values (id UInt64, v Int64) PRIMARY KEY id
        LAYOUT(HASHED()) LIFETIME(0)
        SOURCE(CLICKHOUSE(TABLE 'tbl__events' USER '{db.server.username}'
                          PASSWORD '{db.server.password}'))""")


def expect_view_and_dictionary_to_follow(db):
    assert db.value("SELECT n FROM theirs") == db.count("tbl__events")
    db.run("SYSTEM RELOAD DICTIONARY values")
    assert db.value("SELECT dictGet('values', 'v', 5)") == 10


def test_other_peoples_objects_follow_a_table_under_kafka_and_get_each_row_once(site, topic):
    site.kafka_project(topic)
    site.build()
    add_other_peoples_objects(site.db)
    # The consumer's running cycle does not know their view. The first message ends that cycle.
    topic.send(1)
    eventually_equal(lambda: site.db.count("tbl__events"), 1)
    topic.start()
    site.wait_for_new_rows("copies")
    site.edit(EVENTS, "JSONExtractInt(kafka_value, 'v')", "(2 * JSONExtractInt(kafka_value, 'v'))")
    assert site.warnings("--changed") == {}
    with reader_of_models(site):
        site.build("--changed")
        site.wait_for_new_rows("copies")
    topic.stop()
    copied = "SELECT count(), uniqExact(id) FROM copies WHERE id > 0"
    eventually_equal(lambda: site.db.rows(copied), [[topic.sent - 1] * 2])
    eventually_equal(lambda: site.db.count("tbl__events"), topic.sent)
    expect_view_and_dictionary_to_follow(site.db)


def test_under_an_adopted_table_the_plan_says_that_their_view_may_miss_rows(site):
    site.adopted_project()
    site.build()
    add_other_peoples_objects(site.db)
    site.edit(EVENTS, "v::Int64", "(2 * v)::Int64")
    assert (
        "may miss the rows that arrive during the swap"
        in site.warnings("--changed")["foreign_view"]
    )
    with Writers(site.db, [writers.busy]):
        site.build("--changed")
        site.wait_for_new_rows("copies")
    assert site.db.value("SELECT count() - uniqExact(id) + countIf(id < 10) FROM copies") == 0
    expect_view_and_dictionary_to_follow(site.db)


@pytest.mark.slow
def test_an_aggregate_that_runs_live_under_a_memory_cap_is_rebuilt_under_it(site):
    cap, block, blocks = 200 * 10**6, 400_000, 10
    site.adopted_project(rows=0)
    site.model(
        "each",
        """SELECT toString(id)::String AS name, count()::UInt64 AS n, sum(r.v)::Int64 AS v
           FROM __source("feed") AS r GROUP BY name""",
        f"{SUMMING.replace('[k]', '[name]')}, execution_settings (replay (max_memory_usage {cap}))",
    )
    site.build("--select", "each")
    for n in range(blocks):
        site.db.run(writers.numbered(n * block, block), max_memory_usage=cap)
    figures = "SELECT sum(n), sum(v) FROM tbl__each"
    expected = site.db.rows(figures)

    said = site.run("build", "--auto-approve", "--select", "each", "--events").stdout
    assert site.db.rows(figures) == expected
    progress = [e for e in map(json.loads, said.splitlines()) if e["event"] == "statement_progress"]
    assert 0 < progress[0]["completedRows"] < progress[0]["totalRows"] == block * blocks
    assert progress[0]["etaMs"] > 0
    assert (progress[-1]["completedRows"], progress[-1]["etaMs"]) == (block * blocks, 0)

    site.configure(f"[build]\nchunk_rows = {block * blocks}")
    assert "memory limit" in site.refused("--select", "each").lower()
    assert site.db.rows(figures) == expected


@pytest.mark.parametrize("how", ["swap", "drop"])
def test_chunks_cover_each_row_once_whatever_the_parts(site, how):
    site.configure("[build]\nchunk_rows = 70")
    site.adopted_project(rows=0, granularity=8)
    site.db.run("SYSTEM STOP MERGES rides")
    for first, count in ((0, 300), (300, 1), (301, 69), (370, 70), (440, 71)):
        site.add_rides(first, count)
    site.db.run("SYSTEM START MERGES rides")
    site.db.run("DELETE FROM rides WHERE id < 100 AND id % 3 = 0")
    site.build("--rebuild", how)
    expect_models_to_match_rides(site)


def test_an_unreadable_part_in_the_input_changes_nothing(site):
    site.adopted_project(rows=5000)
    site.build()
    part = site.db.value(
        "SELECT path FROM system.parts WHERE database = currentDatabase() AND table = 'rides'"
    )
    data = site.db.server.project.root / ".streambuild/engine" / Path(part) / "data.bin"
    whole = data.read_bytes()
    site.db.run("SYSTEM STOP MERGES rides")
    data.write_bytes(bytes(len(whole)))
    with Writers(site.db, [writers.busy]), reader_of_models(site):
        assert "no model was changed" in site.refused("--select", "events")
    data.write_bytes(whole)
    expect_models_to_match_rides(site)
    site.run(*REBUILD)
    expect_models_to_match_rides(site)


def test_a_disk_that_takes_no_more_rows_changes_nothing(site):
    site.adopted_project()
    site.build()
    limit = f"settings (min_free_disk_bytes_to_perform_insert {2**60})"
    site.edit(EVENTS, "order_by [id]", f"order_by [id], {limit}")
    with Writers(site.db, [writers.busy]), reader_of_models(site):
        assert "free" in site.refused("--select", "events")
    expect_models_to_match_rides(site)


def test_without_room_for_both_versions_auto_drops_first_and_swap_refuses(site, proxy):
    site.adopted_project()
    site.build()

    def nearly_full(exchange):
        if exchange.matches("filesystemUnreserved()"):
            exchange.replace(exchange.sql.replace("filesystemUnreserved()", "100"))

    proxy.rule = nearly_full
    assert "the disk has 100 B free" in site.warnings()["drops_first"]
    assert "the disk has 100 B free" in site.refused("--rebuild", "swap")
    site.build()
    assert "EXCHANGE" not in site.read("target/run/build/workflow.sql")
    site.expect_each_once(10, timeout=0)


def deliver_again(db, table, where):
    db.run(f"""INSERT INTO raw__feed
               SELECT * REPLACE (now64(3) + INTERVAL 1 SECOND AS _replay_landed_at)
               FROM {table} WHERE {where}""")


def test_a_message_that_is_delivered_again_during_the_build_counts_once(site, topic, proxy):
    site.kafka_project(topic)
    site.build()
    topic.send(40)
    site.expect_each_once(40)

    def repeat_some(exchange):
        if exchange.is_step("replay_events"):
            topic.send(20)
            eventually_equal(lambda: site.db.count("raw__feed"), 60)
            deliver_again(site.db, "raw__feed", "_replay_offset IN (3, 12)")
        if exchange.is_step("measure_journal_of_*"):
            deliver_again(site.db, "raw__feed", "_replay_offset = 13")

    proxy.rule = repeat_some
    site.build("--select", "events", "sibling")
    assert site.db.count("raw__feed") == 72
    site.expect_each_once(60, timeout=0)


@pytest.mark.slow
def test_a_source_that_gets_stuck_during_the_build_is_left_to_the_next(site, topic, proxy):
    site.kafka_project(topic)
    site.edit(
        EVENTS,
        "JSONExtractInt(kafka_value, 'v')",
        "(JSONExtractInt(kafka_value, 'v') + throwIf(id = 50))",
    )
    site.build()
    topic.send(40)
    site.expect_each_once(40)
    site.edit(EVENTS, " + throwIf(id = 50)", "")

    def get_stuck(exchange):
        if exchange.is_step("replay_events"):
            topic.send(20)
            wait_until(lambda: "consumer_stuck" in site.warnings(), "the source is stuck")

    proxy.rule = get_stuck
    assert "Kafka will deliver again" in site.refused("--changed")
    proxy.rule = None
    wait_until(lambda: "consumer_stuck" in site.warnings(), "the source is stuck again")
    site.build()
    site.expect_each_once(60)


@pytest.mark.parametrize("source", ["kafka", "adopted"])
def test_unlock_finishes_a_swap_whose_machine_was_lost(site, topic, proxy, source):
    site.kafka_project(topic) if source == "kafka" else site.adopted_project(rows=20)
    site.build()
    topic.send(20)
    site.expect_each_once(20)
    before = site.db.user_tables()
    arrived, released = proxy.hold(Step("swap_in_tbl__totals"))
    build = site.start(*REBUILD)
    assert arrived.wait(60)
    for guardian in Path(f"/proc/{build.pid}/task/{build.pid}/children").read_text().split():
        os.kill(int(guardian), signal.SIGKILL)
    build.kill()
    build.communicate()
    released.set()
    topic.send(10) if source == "kafka" else site.add_rides(20, 10)

    assert LOCK in site.db.tables()
    assert "Finished the swap of 'events' and 'totals'." in site.run("unlock").stdout
    site.expect_each_once(30)
    assert site.db.is_tidy()
    assert site.db.user_tables()["tbl__totals"] != before["tbl__totals"]
    assert site.scope("--changed") == {}


def test_a_row_that_throws_in_the_swap_leaves_every_table_fed_and_says_so(site, proxy):
    site.adopted_project()
    site.build()
    site.edit(EVENTS, "v::Int64", "(v + throwIf(id = 10))::Int64")

    def send_bad_row(exchange):
        if exchange.is_step("record_swap"):
            site.add_rides(10, 1)

    proxy.rule = send_bad_row
    said = site.run(*REBUILD, code=1).stderr
    assert "left unfinished" in said
    site.add_rides(11, 5)
    assert site.db.count("tbl__events") == site.db.value("SELECT sum(n) FROM tbl__totals") == 15
    assert "'events' and 'totals'" in site.warnings()["unfinished_models"]
    assert site.db.is_tidy()


def test_tables_and_views_change_places_without_a_missing_name(site):
    site.adopted_project()
    rows = 'SELECT id::UInt64 AS id FROM __ref("events")'
    site.model("shape", rows, "order_by [id], relation_name shape")
    site.build()
    # A new table trails the view that it replaces by the rows that arrive during the swap.
    old_rows = "count() FROM shape WHERE id < 10"
    for header in ("kind view", "order_by [id]"):
        site.model("shape", rows, f"{header}, relation_name shape")
        with Writers(site.db, [writers.busy]), SteadyReader(site.db, old_rows):
            site.build("--changed")
        assert site.db.count("shape") == site.db.count("rides")
    assert site.scope("--changed") == {}


@pytest.mark.slow
def test_shards_are_swapped_under_their_writers_and_a_reader(sharded):
    sharded.db.create()
    sharded.db.everywhere(RIDES_TABLE.format(engine="MergeTree"))
    sharded.adopted_source("feed", "rides")
    columns = "id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v"
    sharded.model("events", f'SELECT {columns} FROM __source("feed")')
    sharded.totals_model("totals", "events")
    sharded.build()
    first, second = sharded.db.nodes
    with (
        Writers(first, [writers.busy, writers.identical]),
        Writers(second, [writers.slow]),
        reader_of_models(sharded, "_all"),
    ):
        sharded.edit(EVENTS, "v::Int64", "intDiv(v, 0)::Int64")
        assert "Division by zero" in sharded.refused("--changed")
        sharded.edit(EVENTS, "intDiv(v, 0)", "(2 * v)")
        sharded.build("--changed")
    for node in (first, second):
        expected = node.rows("SELECT count(), 2 * sum(v) FROM rides")
        assert node.rows("SELECT sum(n), sum(v) FROM tbl__totals") == expected
    assert sharded.db.is_tidy()
