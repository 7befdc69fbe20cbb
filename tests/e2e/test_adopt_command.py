"""`stb adopt` on models that a person has written for hand-made tables. test_random_imports.py has
those that `stb import` writes."""

import json
import re
import uuid

import pytest
from rig.disturb import disturb_step, some_steps
from rig.readers import SteadyReader
from rig.site import RIDES_TABLE, SUMMING
from rig.waiting import eventually_equal
from rig.writers import Writers, asynchronous, busy, identical, slow

HAND_MADE = [
    """CREATE TABLE events (id UInt64, k UInt8, v Int64, twice Int64 MATERIALIZED v * 2)
       ENGINE = MergeTree ORDER BY id COMMENT 'Every ride'""",
    "CREATE MATERIALIZED VIEW events_mv TO events AS SELECT id, k, v FROM rides",
    """CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY k
       AS SELECT k, count() AS n, sum(v) AS total FROM events GROUP BY k""",
    "CREATE TABLE log (id UInt64, via String) ENGINE = MergeTree ORDER BY id",
    "CREATE MATERIALIZED VIEW log_each TO log AS SELECT id, 'all' AS via FROM rides",
    "CREATE MATERIALIZED VIEW log_low TO log AS SELECT id, 'low' AS via FROM rides WHERE k < 3",
    "CREATE MATERIALIZED VIEW log_late TO log AS SELECT id, 'late' AS via FROM events",
    "CREATE VIEW latest AS SELECT max(id) AS id FROM events_mv",
]
VIEWS = ("events_mv", "log_each", "log_low", "log_late")
EVENTS = "pipelines/pl__main/events.sql"


def make_by_hand(db, statements=HAND_MADE):
    db.create()
    for sql in [RIDES_TABLE.format(engine="MergeTree"), *statements]:
        getattr(db, "everywhere", db.run)(sql)


def write_models(site):
    site.source("feed", kind="stream_table", table_name="rides")
    site.model(
        "events",
        'SELECT id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v FROM __source("feed")',
        'relation_name events, order_by [id], columns (twice (type Int64, materialized "v * 2"))',
    )
    site.model(
        "totals",
        'SELECT k::UInt8 AS k, count()::UInt64 AS n, sum(v)::Int64 AS total FROM __ref("events")'
        " GROUP BY k",
        f"relation_name totals, {SUMMING}",
    )
    streams = {
        "log": ("all", '__source("feed")', "relation_name log, order_by [id]"),
        "low": ("low", '__source("feed") WHERE k < 3', "into log"),
        "late": ("late", '__ref("events")', "into log"),
    }
    for name, (via, rest, header) in streams.items():
        site.model(name, f"SELECT id::UInt64 AS id, '{via}'::String AS via FROM {rest}", header)
    sql = 'SELECT max(id)::UInt64 AS id FROM __ref("events")'
    site.model("latest", sql, "kind view, relation_name latest")


@pytest.fixture
def hand_made(site):
    make_by_hand(site.db)
    site.add_rides(0, 10)
    write_models(site)
    return site


def surplus(db):
    """For each stream, how its rows differ from those of `rides` in number and in sum."""
    return db.rows("""WITH (SELECT (count(), sum(id), countIf(k < 3), sumIf(id, k < 3), sum(v))
                            FROM rides) AS r SELECT
        (SELECT [count() - r.1, sum(id) - r.2, sum(twice) - 2 * r.5] FROM events),
        (SELECT [sum(n) - r.1, sum(total) - r.5] FROM totals),
        (SELECT [countIf(via = 'all') - r.1, sumIf(id, via = 'all') - r.2,
                 countIf(via = 'low') - r.3, sumIf(id, via = 'low') - r.4,
                 countIf(via = 'late') - r.1, sumIf(id, via = 'late') - r.2] FROM log)""")[0]


NONE = [[0] * 3, [0] * 2, [0] * 6]


def reader(db):
    figures = ("count() FROM events", "sum(n) FROM totals", "count() FROM log", "id FROM latest")
    return SteadyReader(db, *figures)


def stored(db):
    sql = """SELECT uuid FROM system.tables WHERE database = currentDatabase()
             AND endsWith(engine, 'MergeTree') AND NOT startsWith(name, '_stream') ORDER BY uuid"""
    return db.rows(sql)


def refusal(site, *arguments):
    before = site.db.user_tables()
    said = site.run("adopt", "--auto-approve", *arguments, code=1).stderr
    assert site.db.user_tables() == before
    return said


def test_tables_are_taken_over_under_writers_of_every_kind(hand_made):
    site, db = hand_made, hand_made.db
    assert "stb adopt" in site.refused()
    tables = stored(db)
    preview = site.run("adopt", code=1, stdin="n\n").stdout
    assert "events_mv -> mv__events" in preview
    with Writers(db, [busy, busy, asynchronous, slow, identical]) as writers, reader(db):
        result = site.json("adopt", "--auto-approve")
        writers.wait_for_inserts()
    assert surplus(db) == NONE
    assert stored(db) == tables
    assert {m["former_view"] for m in result["adopted"]} == {*VIEWS, "totals", None}
    views = {f"mv__{name}" for name in ("events", "totals", "log", "low", "late")}
    assert set(db.user_tables()) == {"rides", "events", "totals", "log", "latest"} | views
    assert db.is_tidy()
    comment = "SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = "
    assert db.value(f"{comment} 'events'").startswith("Every ride\n")
    plan = site.json("plan", "--changed")
    assert (plan["entries"], plan["warnings"], plan["leftover_relation_names"]) == ([], [], [])
    assert "nothing to adopt" in site.run("adopt").stdout


@pytest.mark.slow
def test_the_flushes_of_a_buffer_pass_once(hand_made):
    site, db = hand_made, hand_made.db
    db.run(
        "CREATE TABLE inlet AS rides ENGINE = Buffer(currentDatabase(), rides, 1, 0, 0, 0, 1, 0, 0)"
    )

    def buffered(db, first):
        db.run(f"INSERT INTO inlet (id, k, v) VALUES ({first}, {first % 5}, 1)", async_insert=0)

    with Writers(db, [buffered, buffered]):
        site.json("adopt", "--auto-approve")
    db.run("OPTIMIZE TABLE inlet")
    assert surplus(db) == NONE


def test_somebody_elses_consumer_is_left_running(hand_made, topic, proxy):
    site, db = hand_made, hand_made.db
    db.run(f"""CREATE TABLE queue (id UInt64, k UInt8, v Int64)
               ENGINE = Kafka('{topic.broker.address}', '{topic.name}', '{db.name}', 'JSONEachRow')
               SETTINGS kafka_flush_interval_ms = 50, kafka_poll_timeout_ms = 20""")
    db.run("CREATE MATERIALIZED VIEW queue_mv TO rides AS SELECT id, k, v FROM queue")
    topic.start()
    site.wait_for_new_rows("rides")

    def rule(exchange):
        assert not exchange.sql.startswith(("SYSTEM STOP", "DETACH"))
        if exchange.is_step("drop_*_mv", "drop_log_*", "realize_mv__*"):
            site.wait_for_new_rows("rides")

    proxy.rule = rule
    site.json("adopt", "--auto-approve")
    topic.stop()
    eventually_equal(lambda: db.count("rides"), 10 + topic.sent)
    eventually_equal(lambda: surplus(db), NONE, timeout=10)


@pytest.mark.slow
def test_an_adoption_that_is_killed_at_any_step_is_completed(site, proxy):
    db = site.db
    write_models(site)
    for victim in some_steps():
        db.drop()
        make_by_hand(db)
        site.add_rides(0, 10)
        tables = stored(db)
        with Writers(db, [busy], least_rest=0.05), reader(db):
            was_hit = disturb_step(site, proxy, "killed", ("adopt", "--auto-approve"), victim)
            site.json("adopt", "--auto-approve")
        assert (surplus(db), stored(db), site.scope("--changed")) == (NONE, tables, {}), victim
        if not was_hit:
            return


def test_what_differs_from_its_model_is_refused_unless_it_is_forced(hand_made):
    site, db = hand_made, hand_made.db
    site.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    site.edit("pipelines/pl__main/log.sql", "order_by [id]", "order_by [via, id]")
    said = refusal(site)
    assert "events.sql:1:1: error: model 'events' cannot adopt 'events'" in said
    assert "~ order_by: id -> via, id" in said

    site.json("adopt", "--force", "--auto-approve")
    site.add_rides(10, 10)
    assert surplus(db) == NONE
    assert {name for name, why in site.scope("--changed").items() if why == "changed"} == {
        "events",
        "log",
    }
    site.build("--changed")
    assert db.value("SELECT sum(v) FROM events") == db.value("SELECT sum(v + 1) FROM rides")


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("CREATE VIEW report AS SELECT * FROM log_each", "the name 'log_each' cannot go"),
        ("CREATE VIEW mv__low AS SELECT 1", "'mv__low', and that name is taken"),
        ("CREATE MATERIALIZED VIEW idle ENGINE = Memory AS SELECT k FROM totals", "has never run"),
    ],
)
def test_what_would_break_is_named(hand_made, sql, reason):
    hand_made.db.run(sql)
    assert reason in refusal(hand_made)


@pytest.mark.oldest_lacks("the masking of a password in url()")
def test_a_view_is_not_made_again_without_the_password_in_its_url(hand_made):
    db = hand_made.db
    server = db.server
    url = f"http://{server.username}:{server.password}@127.0.0.1:{server.port}/ping"
    lines = f"SELECT line FROM url('{url}', 'LineAsString', 'line String')"
    db.run(f"""ALTER TABLE log_low MODIFY QUERY SELECT id, 'low' AS via FROM {db.name}.rides
               WHERE toString(k) NOT IN ({lines})""")
    assert "a secret that cannot be carried over" in refusal(hand_made, "--force")


def test_a_selection_brings_its_inputs_along(hand_made):
    hand_made.db.run("CREATE OR REPLACE VIEW latest AS SELECT max(id) AS id FROM events")
    result = hand_made.json("adopt", "--auto-approve", "--select", "totals")
    assert [model["model"] for model in result["adopted"]] == ["events", "totals"]
    assert hand_made.json("adopt", "--auto-approve")["already_owned"] == ["events", "totals"]


@pytest.mark.slow
def test_an_adopted_table_may_be_older_than_its_input(hand_made):
    site, db = hand_made, hand_made.db
    db.run("INSERT INTO log VALUES (999, 'before rides existed')")
    site.json("adopt", "--auto-approve")
    site.edit("pipelines/pl__main/log.sql", "order_by [id]", 'order_by [id], description "Altered"')
    site.build("--changed")
    losses = {item["model"]: item["loss"] for item in site.json("plan")["impact"]["history"]}
    assert list(losses) == ["log"]
    assert "was adopted" in losses["log"]
    for mode in ("virtual", "direct"):
        site.write("pipelines/pl__main/pipeline.toml", f'mode = "{mode}"')
        site.json("convert", "--auto-approve")
    assert site.build()["history"][0]["kept_table"]
    assert site.json("plan")["impact"]["history"] == []


def test_a_refreshable_view_gives_up_its_inner_table(site):
    db = site.db
    make_by_hand(
        db,
        [
            """CREATE MATERIALIZED VIEW top REFRESH EVERY 1 SECOND ENGINE = MergeTree
                         ORDER BY id AS SELECT max(id) AS id FROM rides"""
        ],
    )
    site.add_rides(0, 10)
    site.source("feed", kind="stream_table", table_name="rides")
    header = 'relation_name top, refresh "1 SECOND", order_by [id]'
    site.model("top", 'SELECT max(id)::UInt64 AS id FROM __source("feed")', header)
    eventually_equal(lambda: db.rows("SELECT id FROM top"), [[9]])
    site.json("adopt", "--auto-approve")
    assert db.rows("SELECT id FROM top") == [[9]]
    site.add_rides(10, 1)
    eventually_equal(lambda: db.rows("SELECT id FROM top"), [[10]])
    assert (set(db.user_tables()), site.scope("--changed")) == ({"rides", "top", "mv__top"}, {})


@pytest.mark.slow
def test_each_shard_is_taken_over(sharded):
    nodes = sharded.db.nodes
    as_on_cluster = f"VIEW totals UUID '{uuid.uuid4()}'"
    make_by_hand(sharded.db, [sql.replace("VIEW totals", as_on_cluster) for sql in HAND_MADE[:-1]])
    write_models(sharded)
    with Writers(nodes[0], [busy]), Writers(nodes[1], [busy]):
        assert sharded.json("adopt", "--auto-approve")["absent"] == ["latest"]
    assert [surplus(node) for node in nodes] == [NONE, NONE]
    assert sharded.db.count("events_all") == sum(node.count("rides") for node in nodes)
    assert list(sharded.scope("--changed")) == ["latest"]


@pytest.mark.slow
def test_a_view_that_an_insert_reaches_twice_goes_after_those_above_it(hand_made):
    """The server looks such a view up once for each way, so an insert could pass it in part."""
    site, db = hand_made, hand_made.db
    db.run("CREATE TABLE copies (id UInt64) ENGINE = MergeTree ORDER BY id")
    db.run("CREATE MATERIALIZED VIEW copies_mv TO copies AS SELECT id FROM log")
    sql, header = 'SELECT id::UInt64 AS id FROM __ref("log")', "relation_name copies, order_by [id]"

    def order(*command):
        lines = site.run(*command, "--auto-approve", "--events").stdout.splitlines()
        steps = [json.loads(line) for line in lines if "statement_started" in line]
        return " ".join(step["stepId"] for step in steps)

    site.model("copies", sql, header)
    steps = order("adopt")
    assert re.search(
        r"drop_log_late .*drain.* drop_copies_mv .*mv__copies .*drain.* realize_mv__late", steps
    )

    (site.root / "pipelines/pl__main/copies.sql").unlink()
    site.model("clones", sql, f"{header}, renamed_from copies")
    steps = order("build", "--changed")
    assert re.search(
        r"drop_mv__late .*drain.* drop_mv__copies .*mv__clones .*drain.* realize_mv__late", steps
    )
    site.add_rides(10, 5)
    assert (surplus(db), db.count("copies")) == (NONE, 13)


@pytest.mark.slow
def test_other_peoples_ways_into_a_source_are_warned_of(hand_made):
    site, db = hand_made, hand_made.db
    db.run("CREATE TABLE inlet AS rides")
    for name in ("one", "other"):
        db.run(f"CREATE MATERIALIZED VIEW {name} TO rides AS SELECT * FROM inlet")
    assert "may pass it twice" in site.run("adopt", "--auto-approve").stderr
    assert surplus(db) == NONE


@pytest.mark.slow
def test_a_new_model_goes_below_an_adopted_one_without_replay_columns(hand_made):
    site, db = hand_made, hand_made.db
    site.json("adopt", "--auto-approve")
    site.model("ids", 'SELECT id::UInt64 AS id FROM __ref("events")')
    with Writers(db, [busy, identical]):
        (replay,) = site.build("--changed")["replays"]
    assert (replay["model"], replay["delivery"]) == ("ids", "exact")
    assert db.rows("SELECT count(), sum(id) FROM tbl__ids") == db.rows(
        "SELECT count(), sum(id) FROM rides"
    )


def test_a_rebuild_warns_of_values_that_were_made_on_arrival(site):
    make_by_hand(
        site.db,
        [
            """CREATE TABLE seen (id UInt64, uid UUID DEFAULT generateUUIDv4())
               ENGINE = MergeTree ORDER BY id""",
            "CREATE MATERIALIZED VIEW seen_mv TO seen AS SELECT id FROM rides",
            """CREATE MATERIALIZED VIEW timed ENGINE = MergeTree ORDER BY id
               AS SELECT id, now() AS came FROM rides""",
        ],
    )
    site.add_rides(0, 3)
    site.json("import")
    site.json("adopt", "--auto-approve")
    losses = {item["model"]: item["loss"] for item in site.json("plan")["impact"]["history"]}
    assert "values in 'uid'" in losses["seen"]
    assert "values in 'came'" in losses["timed"]

    (path,) = site.root.glob("pipelines/*/seen.sql")
    path.rename(path.with_stem("met"))
    assert "add 'renamed_from \"seen\"'" in site.refused("--changed")
