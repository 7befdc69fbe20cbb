"""A replay reads what a SELECT on its input reads, whatever happens to the snapshot."""

import pytest
from rig.proxy import LINKING
from rig.site import lineage
from rig.virtual import EVENTS
from rig.waiting import wait_until

QUEUED = {"alter_sync": 0, "mutations_sync": 0, "lightweight_deletes_sync": 0}
IN_VIEWS = {"deduplicate_blocks_in_dependent_materialized_views": 1}  # the default since 26.2


def queue(db, table, *statements):
    db.run(f"SYSTEM STOP MERGES {table}")
    for statement in statements:
        db.run(statement, **QUEUED)


def deliveries(result):
    return {replay["delivery"] for replay in result["replays"]}


def expect_models_to_match_rides(site):
    rides = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [rides, rides, [rides[0], rides[2]]]
    assert site.db.is_tidy()


def impatient(exchange):
    if exchange.is_step("await_mutations_*"):
        assert "start + 10000000" in exchange.sql
        exchange.replace(exchange.sql.replace("start + 10000000", "start + 100000"))


def queue_rename(site):
    """Only a pending rename tells that `v` is in the old parts."""
    site.db.run("ALTER TABLE rides RENAME COLUMN v TO old")
    queue(site.db, "rides", "ALTER TABLE rides RENAME COLUMN old TO v")


@pytest.mark.parametrize(
    "statements",
    [
        None,
        ["ALTER TABLE rides CLEAR COLUMN v"],
        ["ALTER TABLE rides DROP COLUMN v", "ALTER TABLE rides ADD COLUMN v Int64 DEFAULT 1"],
    ],
    ids=["rename", "clear", "drop and add"],
)
@pytest.mark.sweep
def test_a_change_of_columns_that_does_not_finish_is_refused(site, proxy, statements):
    site.adopted_project()
    queue(site.db, "rides", *statements) if statements else queue_rename(site)
    assert "'rides' has an unfinished mutation: " in site.warnings()["unfinished_mutation"]
    proxy.rule = impatient
    said = site.refused()
    assert "could not take a snapshot of 'rides': it has an unfinished mutation" in said
    assert site.db.rows(said[said.index("SELECT command") :].splitlines()[0])

    site.db.run("SYSTEM START MERGES rides")
    proxy.rule = None
    assert deliveries(site.build()) == {"exact"}
    expect_models_to_match_rides(site)


@pytest.mark.parametrize(
    "statement", ["DELETE FROM rides WHERE id < 5", "ALTER TABLE rides UPDATE v = 50 WHERE id < 5"]
)
@pytest.mark.sweep
def test_a_change_of_rows_is_waited_for(site, proxy, statement):
    site.adopted_project()
    queue(site.db, "rides", statement)
    proxy.rule = impatient
    assert deliveries(site.build()) == {"exact"}
    expect_models_to_match_rides(site)
    as_they_were = site.figures()

    site.configure("[connection.settings]\napply_mutations_on_fly = 1", port=proxy.port)
    assert "it has an unfinished mutation" in site.refused()

    def finish_during_the_wait(exchange):
        if exchange.is_step("await_mutations_*") and exchange.parameters["param_since"] != "0":
            site.db.run("SYSTEM START MERGES rides")

    site.configure(port=proxy.port)
    proxy.rule = finish_during_the_wait
    assert deliveries(site.build()) == {"exact"}
    expect_models_to_match_rides(site)
    assert site.figures() != as_they_were


def test_a_user_who_sees_no_mutations_gets_the_right_values(site, proxy):
    site.adopted_project()
    queue_rename(site)
    proxy.deny("system.mutations")
    result = site.run("build", "--auto-approve")
    assert "may not read in system.mutations" in result.stderr
    expect_models_to_match_rides(site)


@pytest.mark.parametrize(
    ("statement", "is_stuck", "delivery"),
    [
        ("ALTER TABLE rides CLEAR COLUMN v", True, "at_least_once"),
        ("ALTER TABLE rides ADD COLUMN more UInt8", False, "exact"),
        ("ALTER TABLE rides MODIFY COLUMN v Int32", False, "exact"),
        ("UPDATE rides SET v = 50 WHERE id < 5", True, "at_least_once"),
    ],
)
@pytest.mark.sweep
def test_a_change_just_before_the_snapshot(site, proxy, statement, is_stuck, delivery):
    site.adopted_project()
    site.db.run("""ALTER TABLE rides MODIFY SETTING enable_block_number_column = 1,
                   enable_block_offset_column = 1""")
    pending = [statement]

    def change(exchange):
        impatient(exchange)
        if pending and exchange.is_step("take_snapshot_*"):
            queue(site.db, "rides", pending.pop()) if is_stuck else site.db.run(pending.pop())

    proxy.rule = change
    assert deliveries(site.build()) == {delivery}
    expect_models_to_match_rides(site)


def test_a_column_that_goes_while_the_build_waits_stops_it_before_the_drops(site, proxy):
    site.adopted_project()
    site.build()
    pending = ["ALTER TABLE rides RENAME COLUMN seq TO number"]
    proxy.rule = lambda e: pending and e.is_step("drain*") and site.db.run(pending.pop())
    assert "renamed or dropped since the plan was made" in site.refused()
    assert deliveries(site.build()) == {"exact"}
    expect_models_to_match_rides(site)


def test_a_row_that_is_updated_after_the_views_took_it_is_not_replayed_too(site, proxy):
    site.adopted_project()
    pending = ["ALTER TABLE rides UPDATE v = v + 1 WHERE id >= 10"]

    def insert_and_update(exchange):
        if pending and exchange.is_step("take_snapshot_*"):
            site.add_rides(10, 5)
            site.db.run(pending.pop(), mutations_sync=2)

    proxy.rule = insert_and_update
    assert deliveries(site.build()) == {"exact"}
    expect_models_to_match_rides(site)


def test_a_model_or_landing_table_with_a_pending_change_is_read_through_it(site, topic, proxy):
    site.kafka_project(topic)
    topic.send(100)
    site.build()
    site.expect_each_once(100)
    queue(site.db, "tbl__events", "ALTER TABLE tbl__events CLEAR COLUMN v")
    queue(site.db, "raw__feed", "ALTER TABLE raw__feed CLEAR COLUMN kafka_value")
    proxy.rule = impatient
    assert deliveries(site.build("--select", "totals", "--select", "sibling")) == {"exact"}
    # In 25.8, a SELECT still reads a column whose clearing is pending.
    ids, v = (100, 4950) if site.db.server.is_oldest else (1, 0)
    assert site.figures() == [[100, 100, v], [100, ids, v], [100, v]]


def spoil(site, proxy, flaw, times):
    """Has the first snapshots miss rows, as from a replica that lags, or hold them twice."""
    spoiled = []

    def rule(exchange):
        if exchange.is_step("take_snapshot_*") and len(spoiled) < times:
            spoiled.append(exchange.sql)
            words = exchange.sql.split()
            if flaw == "doubled":
                site.db.run(exchange.sql)
            else:
                exchange.replace(f"INSERT INTO {words[2]} SELECT * FROM {words[-1]} LIMIT 9")

    proxy.rule = rule
    return spoiled


@pytest.mark.parametrize("flaw", ["short", "doubled"])
@pytest.mark.parametrize(("times", "delivery"), [(2, "exact"), (99, "at_least_once")])
@pytest.mark.sweep
def test_a_wrong_snapshot_of_an_adopted_table_is_not_replayed(site, proxy, flaw, times, delivery):
    site.adopted_project()
    spoiled = spoil(site, proxy, flaw, times)
    assert deliveries(site.build()) == {delivery}
    assert len(spoiled) == min(times, 10)
    expect_models_to_match_rides(site)


@pytest.mark.slow
def test_a_wrong_snapshot_of_a_paused_source_is_not_replayed(site, topic, proxy):
    site.kafka_project(topic)
    topic.start()
    site.build()
    wait_until(lambda: site.db.count("tbl__events") > 9, "rows arrive")
    for flaw, times in (("short", 1), ("doubled", 99)):
        spoiled = spoil(site, proxy, flaw, times)
        assert deliveries(site.build("--select", "totals")) == {"exact"}
        assert len(spoiled) == min(times, 3)
        site.wait_for_new_rows()
        difference = "SELECT (SELECT sum(n) FROM tbl__totals) = (SELECT count() FROM tbl__events)"
        wait_until(lambda sql=difference: site.db.value(sql), "the totals match", timeout=30)


def test_a_cutoff_that_lets_new_rows_through_is_not_exact(site, topic, proxy):
    site.kafka_project(topic)
    topic.send(100)
    site.build()
    site.expect_each_once(100)

    def land_an_old_position(exchange):
        if exchange.matches(LINKING):
            exchange.deny()
        elif exchange.is_step("replay_totals"):
            site.db.run("INSERT INTO tbl__events SELECT * FROM tbl__events LIMIT 1")

    proxy.rule = land_an_old_position
    result = site.run("build", "--auto-approve", "--select", "totals")
    assert site.db.value("SELECT sum(n) FROM tbl__totals") == 102
    assert "did not tell old rows from new ones" in result.stderr


def test_a_seed_is_checked_as_well(virtual, proxy):
    virtual.adopted_project()
    virtual.release()
    published = f"tbl__events__{virtual.bindings()['tbl__events']}"
    queue(virtual.db, published, f"ALTER TABLE {published} CLEAR COLUMN v")
    virtual.db.run("INSERT INTO rides (id, v, at) VALUES (10, 7, '2100-01-01')")
    virtual.edit(EVENTS, "id::UInt64 AS id", "(id + 0)::UInt64 AS id")
    proxy.rule = impatient
    staged = virtual.stage("--select", "events", "--start-time", "2099-01-01")
    v = 52 if virtual.db.server.is_oldest else 7  # 25.8 reads the column until it is cleared
    for table in (published, f"tbl__events__{staged}"):
        assert virtual.db.rows(f"SELECT count(), sum(v) FROM {table}") == [[11, v]]


@pytest.mark.parametrize(
    ("of_table", "of_model", "said", "rows"),
    [(0, 100, "may drop an insert", (3, 1)), (100, 0, "takes an insert", (1, 3))],
)
@pytest.mark.sweep
@pytest.mark.oldest
def test_a_model_that_deduplicates_otherwise_than_its_table_is_warned_of(
    site, of_table, of_model, said, rows
):
    def build_and_insert_thrice(number, settings):
        query = f'SELECT id::UInt64 AS id, {lineage("timestamp")} FROM __source("feed")'
        site.model("sibling", query, f"order_by [id], {settings}", pipeline="other")
        site.build("--select", "sibling")
        for _ in range(3):
            site.db.run(f"INSERT INTO rides (id) VALUES ({number})", async_insert=0, **IN_VIEWS)
        return tuple(site.db.count(f"{t} WHERE id = {number}") for t in ("rides", "tbl__sibling"))

    site.adopted_project()
    window = "non_replicated_deduplication_window"
    site.db.run(f"ALTER TABLE rides MODIFY SETTING {window} = {of_table}")
    assert build_and_insert_thrice(100, f"settings ({window} {of_model})") == rows
    warnings = site.json("plan", "--select", "sibling")["warnings"]
    (warning,) = (each for each in warnings if each["warning_code"] != "history_expired")
    assert f"model 'sibling' {said}" in warning["message"]

    before, advice = site.run("plan", "--select", "sibling").stdout.split("give the model: ")
    assert ("have its writers set" in before) == (site.db.server.is_oldest and of_model == 0)
    assert build_and_insert_thrice(101, advice.splitlines()[0]) == (rows[0], rows[0])
    assert site.warnings("--select", "sibling") == {}
