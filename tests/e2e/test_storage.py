"""Keys, indexes, projections, codecs, comments, derived columns and Null steps."""

import pytest
from rig import writers
from rig.findings import expect_finding, model, write
from rig.readers import SteadyReader
from rig.site import LINEAGE, PARSED, RIDES_TABLE, SUMMING, lineage
from rig.virtual import EVENTS
from rig.writers import Writers

KEYS = 'order_by [k, "intHash32(id)", id], primary_key [k, "intHash32(id)"]'
DETAILS = """description "It's the events", sample_by "intHash32(id)",
  indexes (by_v "v type minmax", by_half "half TYPE set(9) GRANULARITY 2"),
  projections (by_id "select * order by (id, k)"),
  columns (id (codec "Delta, ZSTD", description "Né d'un\\\\ compteur"),
    v (ttl "toDateTime(_replay_timestamp) + INTERVAL 9 YEAR"),
    more (type Int64, alias "twice + grade"), half (type Int64, materialized "intDiv(v,2)"),
    twice (type Int64, alias "half*4"), grade (type UInt8, default 3))"""


def actions(site):
    return {e["model_key"]["name"]: e["action"] for e in site.json("plan", "--changed")["entries"]}


def definition(site, table="tbl__events"):
    """Without the table's name, and with its entries in any order."""
    text = site.db.run(f"SHOW CREATE TABLE {table} FORMAT TSVRaw")
    return sorted(line.strip(" ,") for line in text.splitlines()[1:])


def is_settled(site):
    return (actions(site), site.warnings("--changed")) == ({}, {})


@pytest.mark.slow
@pytest.mark.oldest
def test_details_are_altered_in_and_out_and_give_the_table_that_a_rebuild_gives(site):
    site.adopted_project()
    site.edit(EVENTS, "order_by [id]", KEYS)
    site.build()
    plain, before = definition(site), site.db.user_tables()

    site.edit(EVENTS, KEYS, f"{KEYS}, {DETAILS}")
    assert actions(site) == {"events": "alter"}
    assert "'by_v' covers the old parts once a mutation" in site.run("plan", "--changed").stdout
    with Writers(site.db, [writers.busy]), SteadyReader(site.db, "count() FROM tbl__events"):
        assert site.build("--changed")["altered"] == ["tbl__events"]
    assert (site.db.user_tables(), is_settled(site)) == (before, True)
    assert site.db.rows("SELECT half, twice, grade FROM tbl__events WHERE id = 7") == [[3, 12, 3]]
    assert site.db.count("tbl__events SAMPLE 1") == site.db.count("rides")
    comments = """SELECT comment FROM system.columns
                  WHERE database = currentDatabase() AND table = 'tbl__events' AND name = 'id'"""
    assert site.db.value(comments) == "Né d'un\\ compteur"
    altered = definition(site)

    site.build("--select", "events")
    assert (definition(site), is_settled(site)) == (altered, True)

    site.edit(EVENTS, f", {DETAILS}", "")
    assert site.build("--changed")["altered"] == ["tbl__events"]
    assert (definition(site), is_settled(site)) == (plain, True)


def test_what_alter_cannot_do_right_is_rebuilt(site):
    site.adopted_project()
    derived = 'columns (half (type Int64, alias "intDiv(v, 2)"), m (type Int64, materialized v))'
    site.edit(EVENTS, "order_by [id]", f"order_by [id, k], {derived}")
    site.model("halves", 'SELECT id::UInt64 AS id, half::Int64 AS h FROM __ref("events")')
    site.build()
    for old, new in [("v, 2", "v, 3"), ("materialized v", "materialized k")]:
        site.edit(EVENTS, old, new)
        assert actions(site)["events"] == "rebuild"
        site.build("--changed")
    assert site.db.value("SELECT sum(h) FROM tbl__halves") == sum(n // 3 for n in range(10))
    site.edit(EVENTS, "order_by [id, k]", "order_by [id, k], primary_key [id]")
    assert actions(site)["events"] == "rebuild"


def test_no_alteration_leaves_an_index_stale_or_stops_the_writers(site):
    site.adopted_project()
    details = 'indexes (i "m TYPE minmax"), columns (m (type Int64, alias "v + 1"))'
    site.edit(EVENTS, "order_by [id]", f"order_by [id], {details}")
    site.build()
    site.edit(EVENTS, "v + 1", "v + 50")
    site.build("--changed")
    assert site.db.count("tbl__events WHERE m = 57") == 1
    site.edit(EVENTS, "columns (", 'columns (z (type UInt8, materialized "intDiv(1, v - 3)"), ')
    assert "Division by zero" in site.refused("--changed")
    site.add_rides(3, 1)


def test_the_keys_that_a_plan_suggests_take_over_changes_made_by_hand(site):
    site.adopted_project()
    site.build()
    site.db.run("""ALTER TABLE tbl__events ADD INDEX i v TYPE minmax, MODIFY COLUMN k CODEC(T64),
                   ADD COLUMN w UInt8 ALIAS k + 1, ADD PROJECTION p (SELECT * ORDER BY v)""")
    (warning,) = site.json("plan", "--changed")["warnings"]
    keys = warning["hint"].removeprefix("to keep it, put ").removesuffix(" in the model's header")
    by_hand = definition(site)
    site.edit(EVENTS, "order_by [id]", f"order_by [id], {keys}")
    site.build("--changed")
    assert (definition(site), is_settled(site)) == (by_hand, True)


def test_a_child_of_an_expiring_column_is_not_called_exact(site):
    site.adopted_project()
    ttl = 'columns (v (ttl "toDateTime(_replay_timestamp) + INTERVAL 1 DAY"))'
    site.edit(EVENTS, "order_by [id]", f"order_by [id], {ttl}")
    assert {replay["delivery"] for replay in site.build()["replays"]} == {"exact"}
    assert "has a TTL" in site.warnings("--select", "totals")["merged_replay_source"]
    assert site.build("--select", "totals")["replays"][0]["delivery"] == "at_least_once"


def test_a_deployment_links_the_parts_for_a_new_index_and_ignores_a_description(virtual, topic):
    virtual.kafka_project(topic)
    topic.send(50)
    virtual.release()
    virtual.expect_each_once(50)
    virtual.edit(EVENTS, "order_by [id]", 'order_by [id], description "Events"')
    assert virtual.staged_models() == set()

    details = 'indexes (by_v "v TYPE minmax"), columns (w (type Int64, alias "v + 1"))'
    virtual.edit(EVENTS, "order_by [id]", f"order_by [id], {details}")
    assert "the published parts are linked" in virtual.run("plan").stdout
    virtual.release()
    assert virtual.db.value("SELECT w FROM tbl__events WHERE id = 7") == 8
    assert (virtual.staged_models(), virtual.warnings()) == (set(), {})

    virtual.edit(EVENTS, 'indexes (by_v "v TYPE minmax"), ', "")
    assert "linked" not in virtual.run("plan").stdout
    virtual.release()
    virtual.expect_each_once(50)


def test_a_rebuild_below_a_null_step_starts_above_it_and_spares_the_others(site, topic):
    site.kafka_project(topic)
    site.model("step", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")', 'engine "Null"')
    columns = "id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v"
    site.model("events", f'SELECT {columns} FROM __ref("step")')
    site.totals_model("totals", "step")
    topic.start()
    site.build()
    site.wait_for_new_totals()
    assert site.scope("--select", "totals") == {"step": "stores_nothing", "totals": "selected"}
    assert site.build("--select", "totals")["replays"][0]["delivery"] == "exact"
    site.wait_for_new_totals()
    topic.stop()
    site.expect_each_once(topic.sent)
    assert (site.db.count("tbl__step"), is_settled(site)) == (0, True)


def test_a_rollup_keeps_its_history_through_a_null_step_and_a_derived_column(site):
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    site.db.run("""INSERT INTO rides (id, v, at) SELECT number, 1,
        toDateTime('2031-03-01 12:00:00', 'UTC') + toIntervalDay(number) FROM numbers(4)""")
    site.adopted_source("feed", "rides")
    day = """columns (day (type Date, materialized "toDate(_replay_timestamp, 'UTC')"))"""
    query = f'SELECT v::Int64 AS v, {lineage("timestamp")} FROM __source("feed")'
    site.model("step", query, f'engine "Null", {day}')
    site.model(
        "daily",
        """SELECT s.day::Date AS day, count()::UInt64 AS n, sum(s.v)::Int64 AS v
           FROM __ref("step") AS s GROUP BY day""",
        SUMMING.replace("[k]", "[day], keep_history (time_column day)"),
    )
    site.build()
    site.db.run("DELETE FROM rides WHERE id < 2")
    site.edit("pipelines/pl__main/daily.sql", "(s.v)", "(5 * s.v)")
    site.build("--changed")
    sums = site.db.rows("SELECT sum(v) FROM tbl__daily GROUP BY day ORDER BY day")
    assert sums == [[1], [1], [5], [5]]


@pytest.mark.parametrize(
    ("header", "code", "words"),
    [
        ("order_by [book, lent_at], primary_key [¦lent_at]", "021", "not the start"),
        ('order_by [book], sample_by "¦cityHash64(book)"', "021", "not in its primary key"),
        ('indexes (i "¦bok TYPE minmax")', "008", "did you mean 'book'"),
        ('indexes (i "book ¦minmax")', "001", "TYPE"),
        ('projections (p "¦SELECT * FROM loans")', "003", "without FROM"),
        ('columns (¦bok (codec "ZSTD"))', "008", "did you mean 'book'"),
        ('columns (book (codec "ZSTD ¦3"))', "001", "syntax error"),
        ('columns (book (¦alias "1"))', "020", "selects 'book'"),
        ('columns (¦x (alias "book"))', "020", "needs a 'type'"),
        ("columns (¦x (type String))", "020", "needs 'alias'"),
        ('columns (x (type String, alias "lower(¦bok)"))', "008", "which column 'x' uses"),
        ("columns (x (type String, alias book, codec ¦LZ4))", "020", "is an alias"),
        ('engine "Null", ¦order_by [book]', "022", "stores nothing"),
    ],
)
def test_a_mistake_in_a_table_is_found_where_it_stands(project, header, code, words):
    expect_finding(project, model(header), f"COMPILE-{code}", words)


def test_check_has_the_server_try_each_detail(project):
    header = """engine "ReplacingMergeTree(lent_at)", order_by [book],
      columns (book (codec ¦"Zstd"), x (type Date, materialized ¦"toDate(book, 1, 2)"),
        y (type ¦Strng, default 1)),
      indexes (fine "book TYPE set(2)", i ¦"book TYPE mimnax"),
      projections (p ¦"SELECT * ORDER BY lent_at")"""
    places = write(project, model(header))
    findings = project.json("check", code=1)["diagnostics"]
    assert [(found["file"], found["line"], found["column"]) for found in findings] == places
    assert "deduplicate_merge_projection_mode rebuild" in findings[-1]["hint"]
