"""`stb dead-letters` for the rows that models have quarantined."""

import json

import pytest
from rig.backfills import command as backfill
from rig.disturb import disturb_each_step, some_steps
from rig.letters import (
    LETTERS,
    PURGE,
    QUARANTINES,
    RETRY,
    correct,
    is_routine,
    land,
    lettered,
    quarantining_project,
    reading,
    retry,
    with_unit,
    write_events,
)
from rig.messages import EVENTS, deliver_again, deliveries, ids, record
from rig.site import LINEAGE, lineage
from rig.turns import in_turn
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers, busy


def total(site, table="tbl__totals"):
    return site.db.value(f"SELECT sum(n) FROM {table}")


def test_corrected_rows_reach_the_model_and_those_below_it_once(site, topic):
    quarantining_project(site, topic)
    site.build()
    site.write("old.jsonl", with_unit(0))
    site.run(*backfill("old.jsonl"))
    topic.send_bytes(f"[{record(1)}, {with_unit(2)}, {with_unit(3, 'm')}]")
    topic.send_bytes(with_unit(4))
    topic.send_bytes("ping")
    topic.sent = 5
    topic.start()
    eventually_equal(lambda: site.db.count(LETTERS), 5)

    listing = site.json("dead-letters", "list", "--limit", "2")
    assert [(o["name"], o["kind"], o["letters"]) for o in listing["owners"]] == [
        ("events", "model", 4),
        ("feed", "source", 1),
    ]
    assert (listing["total"], len(listing["letters"])) == (5, 2)
    said = site.run("dead-letters", "list", "--select", "pl__main").stdout
    assert "4  cannot cast v, such as" in said and "! v = '3m'" in said and "ping" not in said

    site.edit(EVENTS, reading(""), reading("s"))
    result = site.run("dead-letters", "retry")
    assert "events: 0 rows landed; 4 still fail, in 'v'" in result.stdout
    assert f"{EVENTS} has an edit that is not live" in result.stderr
    site.build("--changed", "--no-replay")
    result = site.run("dead-letters", "retry", stdin="n\n", code=1)
    assert "events: 3 rows now pass; 1 still fails" in result.stdout
    assert "not live" not in result.stderr and lettered(site.db) == [0, 2, 3, 4]

    assert retry(site) == {"events": {"landed": 3, "failing": 1}}
    assert retry(site) == {"events": {"failing": 1}}
    assert lettered(site.db) == [3]
    correct(site, "sm", "s")
    assert retry(site, "--select", "events") == {"events": {"landed": 1}}
    topic.stop()
    site.expect_each_once(topic.sent)
    assert (site.db.count(LETTERS), site.db.is_tidy()) == (1, True)
    assert not site.warnings("--select", "events")
    assert deliveries(site.build("--select", "events")) == {"exact"}
    site.expect_each_once(topic.sent, timeout=0)


@pytest.mark.slow
@in_turn(2)
def test_a_letter_is_no_proof_that_its_row_is_missing(site, dead_topic):
    quarantining_project(site, dead_topic)
    site.edit("sources/feed.yml", dead_topic.name, "north, south")
    site.build()
    land(site.db, {0: with_unit(0), 1: [with_unit(1, "m")] * 2, 2: with_unit(2, "h")})
    land(site.db, {3: with_unit(3, "m"), 4: with_unit(4, "m"), 5: with_unit(5, "x")})
    land(site.db, {0: record(10), 1: record(11), 4: record(14)}, topic="south")
    deliver_again(site.db, "_replay_offset IN (1, 2)")
    write_events(site, "s")
    site.build("--changed")
    site.db.run("DELETE FROM raw__feed WHERE kafka_topic = 'north' AND _replay_offset IN (3, 4)")
    assert lettered(site.db) == [0, 1, 1, 1, 1, 2, 2, 3, 4, 5]

    # The rows of `south` stay as the earlier query made them.
    write_events(site, "sm", more=", 7::UInt8 AS added")
    site.edit(EVENTS, '("feed")', "(\"feed\") WHERE kafka_value NOT LIKE '%x%'")
    site.build("--changed", "--no-replay")
    said = site.run(*RETRY).stdout
    assert "events: 2 rows landed; 1 still fails" in said
    assert "raw__feed no longer has the message\n    partition:offset 0:3\n" in said
    assert ids(site, "tbl__events") == [0, 1, 1, 10, 11, 14] and total(site) == 6
    assert lettered(site.db) == [0, 2, 3, 4]
    assert retry(site) == {"events": {"failing": 1, "gone": 1, "unclear": 2}}

    write_events(site, "sm")
    site.build("--changed")
    assert retry(site)["events"]["needless"] == 1
    assert ids(site, "tbl__events") == [0, 1, 1, 10, 11, 14] and total(site) == 6


@pytest.mark.parametrize(
    "header",
    [
        'engine "ReplacingMergeTree(id)", order_by [k]',
        'engine "Null"',
        'order_by [id], ttl "toDateTime(_replay_timestamp) + INTERVAL 1 DAY"',
    ],
)
@pytest.mark.slow
@in_turn(1)
def test_a_table_that_loses_rows_takes_only_those_that_no_rebuild_has_seen(
    site, dead_topic, header
):
    header += ", on_row_error quarantine"
    quarantining_project(site, dead_topic, header)
    site.build()
    land(site.db, {0: with_unit(0), 5: record(5)})
    write_events(site, "s", header)
    site.build("--changed")
    land(site.db, {1: with_unit(1, "m"), 6: record(6)})
    if "Null" not in header:
        site.db.run("OPTIMIZE TABLE tbl__events FINAL")
    correct(site, "sm", "s")
    assert retry(site) == {"events": {"landed": 1, "unclear": 1}}
    assert (total(site), lettered(site.db)) == (4, [0])


@pytest.mark.slow
@in_turn(4)
def test_what_cannot_be_retried_once_is_refused_and_a_throwing_model_changes_nothing(
    site, dead_topic
):
    quarantining_project(site, dead_topic)
    columns = f"JSONExtractUInt(kafka_value, 'id')::UInt64 AS id, {reading('')}::Int64 AS v"
    site.model("bare", f'SELECT {columns} FROM __source("feed")', QUARANTINES)
    site.model("ratio", 'SELECT id::UInt64 AS id, intDiv(1, v)::Int8 AS r FROM __ref("events")')
    small = "if(v > 1, 'big', '1')::UInt8 AS small"
    site.model("child", f'SELECT id::UInt64 AS id, {small}, {LINEAGE} FROM __ref("events")',
               QUARANTINES)  # fmt: skip
    site.build()
    land(site.db, {n: with_unit(n) for n in range(3)})
    correct(site, "s")

    assert "did you mean 'feed'?" in site.run(*RETRY, "-s", "fead", code=1).stderr
    assert "keeps no replay column" in site.run(*RETRY, "-s", "bare", code=1).stderr
    assert "'tbl__ratio' cannot take the retried rows" in site.run(*RETRY, code=1).stderr
    assert (site.db.count("tbl__events"), lettered(site.db)) == (0, [0, 1, 2])
    assert site.db.is_tidy()

    site.edit("pipelines/pl__main/ratio.sql", "intDiv", "intDivOrZero")
    site.build("--changed")
    assert retry(site) == {"bare": {}, "events": {"landed": 3}}
    assert (ids(site, "tbl__child"), lettered(site.db, "child")) == ([0, 1], [2])
    site.edit("pipelines/pl__main/child.sql", "'big'", "'2'")
    site.build("--changed", "--no-replay")
    assert retry(site, "-s", "events+") == {"child": {"landed": 1}}
    assert (ids(site, "tbl__child"), total(site)) == ([0, 1, 2], 3)
    assert lettered(site.db, "bare") == [0, 1, 2]


@pytest.mark.slow
@in_turn(5)
def test_no_letter_vouches_for_another_row_than_its_own(site, dead_topic):
    """Each model has a letter that would double or lose a row if it were taken at its word."""
    site.kafka_project(dead_topic)
    feed, bad = '__source("feed")', "JSONExtractString(kafka_value, 'v') LIKE '%x'"

    def write(is_corrected):
        def model(name, text, rest, header="order_by [v]", more=LINEAGE):
            value = f"replace({text}, 's', '')" if is_corrected else text
            sql = f"SELECT {value}::Int64 AS v, {more} FROM {rest}"
            site.model(name, sql, f"{header}, on_row_error quarantine")

        def where(condition):
            return f"WHERE {condition}" if is_corrected else ""

        model("passed_on", reading(""), f"{feed} {where(f'NOT {bad}')}", 'engine "Null"')
        model(
            "unnested", "item", f"{feed} ARRAY JOIN ['1', '2s'] AS item {where('length(item) > 1')}"
        )
        count = 1 if is_corrected else 2
        matches = f"(SELECT 0 AS k, ['1', 'no'][number + 1] AS item FROM numbers({count}))"
        model(
            "joined",
            "w.item",
            f"{feed} AS f LEFT JOIN {matches} AS w ON w.k = {KEY} * 0",
            'engine "Null"',
        )
        model("of_sums", "concat(toString(n), 's')", '__ref("sums")')
        counted = f"(SELECT count() AS n, max(_replay_offset) AS last FROM {feed})"
        last = "0::Int32 AS _replay_partition, last::Int64 AS _replay_offset"
        model("of_blocks", "concat(toString(n), 's')", counted, more=last)

    def write_clocked(text):
        sql = f"SELECT {text}::Int64 AS v, now()::DateTime AS seen, {LINEAGE} FROM {feed}"
        header = 'order_by [v], ttl "seen + INTERVAL 1 DAY", on_row_error quarantine'
        site.model("clocked", f"{sql} WHERE _replay_offset = 2", header)

    site.model(
        "events", f"SELECT 0::UInt8 AS k, 0::Int64 AS v, {LINEAGE} FROM {feed}", "order_by [k]"
    )
    site.model("sums", f"SELECT 1::UInt64 AS n, 0::UInt8 AS k, {LINEAGE} FROM {feed}",
               'engine "SummingMergeTree(n)", order_by [k]')  # fmt: skip
    site.model("below", 'SELECT v::Int64 AS v FROM __ref("clocked")', "order_by [v]")
    write(False)
    write_clocked(reading(""))
    site.build()
    land(site.db, {2: with_unit(4)})
    write_clocked(reading("s"))
    site.build("--changed")
    site.db.run("TRUNCATE TABLE tbl__clocked")  # as its TTL would
    land(site.db, {0: [record(0), with_unit(1, "x")], 1: [record(2), with_unit(3)]})
    deliver_again(site.db, "_replay_offset = 1")
    write(True)
    site.build("--changed", "--no-replay")

    result = site.run(*RETRY, "--json")
    assert "'tbl__sums' merges the values" in result.stderr
    assert "'of_blocks' cannot be retried: its query makes a row from several" in result.stderr
    models = {model["name"]: model for model in json.loads(result.stdout)["models"]}
    assert models["passed_on"]["unclear"]["positions"] == ["0:0", "0:1"]
    assert "0:2" in models["unnested"]["unclear"]["positions"]
    assert (models["passed_on"]["landed"], site.db.count("tbl__below")) == (1, 1)
    assert models["joined"]["landed"] == 0
    assert models["clocked"]["unclear"]["letters"] == 1


KEY = "JSONExtractUInt(kafka_value, 'k')"


def looked_up(site, columns=None, key=KEY):
    """`events` has a `v` only for the keys that `words` has a number for."""
    site.db.server.run(f"CREATE DATABASE IF NOT EXISTS {site.db.name}")
    site.db.run("CREATE TABLE words (k UInt8, word String) ENGINE = MergeTree ORDER BY k")
    site.db.run("INSERT INTO words SELECT number, if(number = 3, 'no', '0') FROM numbers(5)")
    site.source("words", kind="stream_table", table_name="words")
    parsed = f"JSONExtractUInt(kafka_value, 'id')::UInt64 AS id, {KEY}::UInt8 AS k, {LINEAGE}"
    sql = f"""SELECT {columns or parsed}, w.word::Int64 AS v FROM __source("feed") AS f
              LEFT JOIN __ref("words", ref_type="mutable") AS w ON w.k = {key}"""
    site.model("events", sql, QUARANTINES)


def correct_words(db):
    db.run("ALTER TABLE words UPDATE word = '0' WHERE 1", mutations_sync=1)


@pytest.mark.slow
@in_turn(7)
def test_a_row_that_arrives_at_a_letters_position_is_not_taken_for_its_row(site, proxy, dead_topic):
    quarantining_project(site, dead_topic)
    looked_up(site)
    site.build()
    land(site.db, {0: record(3), 1: record(8)})
    correct_words(site.db)

    def rule(exchange):
        if exchange.step == "read_table_of_events":
            land(site.db, {0: record(10)}, topic="south")

    proxy.rule = rule
    assert retry(site) == {"events": {"landed": 1, "arriving": 1}}
    assert (ids(site, "tbl__events"), lettered(site.db)) == ([8, 10], [3])


@pytest.mark.parametrize("mode", ["timestamp", "cursor"])
@pytest.mark.slow
@in_turn(9)
def test_a_corrected_lookup_lets_the_rows_of_an_adopted_table_in(site, mode):
    site.adopted_project(mode, rows=50)
    looked_up(site, f"f.id::UInt64 AS id, f.k::UInt8 AS k, {lineage(mode, 'f.')}", key="f.k")
    if mode == "cursor":  # the first build's own letters then have to prove what is missing
        site.edit(EVENTS, "order_by", 'engine "ReplacingMergeTree(id)", order_by')
        site.edit(EVENTS, "LEFT JOIN", "LEFT ANY JOIN")
    site.build()
    with Writers(site.db, [busy], least_rest=0.05):
        wait_until(lambda: site.db.count(LETTERS) > 10, "live rows are set aside")
        correct_words(site.db)
        assert retry(site)["events"]["landed"] >= 10
    retry(site)
    assert ids(site, "tbl__events") == ids(site, "tbl__sibling") == ids(site, "rides")
    assert (total(site), site.db.count(LETTERS)) == (site.db.count("rides"), 0)


@pytest.mark.slow
@in_turn(10)
def test_each_version_of_a_virtual_model_gets_the_rows_that_it_lacks(virtual, dead_topic):
    quarantining_project(virtual, dead_topic)
    looked_up(virtual)
    first = virtual.release()
    land(virtual.db, {n: record(n) for n in range(5)})
    virtual.edit(EVENTS, "w.word::", "replace(w.word, 'no', '1')::")
    assert "'stb build' stages the edit" in virtual.run(*RETRY).stderr
    second = virtual.stage()
    land(virtual.db, {8: record(8)})

    def totals():
        return [total(virtual, f"tbl__totals__{version}") for version in (first, second)]

    assert (retry(virtual), totals()) == ({"events": {"failing": 2}}, [4, 6])
    correct_words(virtual.db)
    [model] = virtual.json(*RETRY)["models"]
    landed = [(table["state"], table["landed"]) for table in model["tables"]]
    assert landed == [("published", 2), ("staged", 0)]
    assert (totals(), lettered(virtual.db)) == ([6, 6], [])

    virtual.promote(second)
    virtual.db.run("ALTER TABLE words UPDATE word = 'no' WHERE k = 3", mutations_sync=1)
    land(virtual.db, {13: record(13)})
    assert (retry(virtual), totals()) == ({"events": {"needless": 1}}, [6, 7])
    assert lettered(virtual.db) == []


@pytest.mark.slow
@in_turn(11)
def test_rows_land_on_their_own_shard_and_a_message_on_two_lands_once(sharded, dead_topic):
    quarantining_project(sharded, dead_topic)
    sharded.build()
    first, second = sharded.db.nodes
    land(first, {0: with_unit(0), 1: with_unit(1), 3: with_unit(3, "m")})
    land(second, {1: with_unit(1), 2: with_unit(2), 3: with_unit(3, "m"), 4: with_unit(4, "m")})
    correct(sharded, "s")
    assert retry(sharded) == {"events": {"landed": 3, "failing": 2}}
    held = [db.rows("SELECT id FROM tbl__events ORDER BY id") for db in (first, second)]
    assert held == [[[0], [1]], [[2]]]
    assert (lettered(first), lettered(second)) == ([3], [4])
    assert total(sharded, "tbl__totals_all") == 3
    assert sharded.json(*PURGE)["deleted"] == 2
    assert lettered(first) + lettered(second) == []


def test_a_purge_deletes_what_it_has_shown_and_a_rebuild_still_reads_the_rows(site, dead_topic):
    quarantining_project(site, dead_topic)
    assert site.run(*PURGE).stdout == "There are no dead letters.\n"
    site.build()
    land(site.db, {0: with_unit(0), 1: with_unit(1, "m")})

    def add_letter(owner, age):
        site.db.run(f"""INSERT INTO {LETTERS} (model_name, payload, quarantined_at)
                        SELECT '{owner}', '{{"id": 9}}', now64(3) - INTERVAL {age}""")

    def purge_despite(meanwhile):
        with site.start("dead-letters", "purge", "--select", "events") as purge:
            shown = ""
            while "from now on stay" not in shown:
                shown += purge.stdout.readline() or pytest.fail(purge.stderr.read())
            meanwhile()
            return shown + "".join(purge.communicate("y\n"))

    add_letter("ancient", "1 DAY")
    assert "not approved" in site.run("dead-letters", "purge", code=1).stderr
    assert "none was deleted" in purge_despite(lambda: add_letter("events", "1 DAY"))
    # As of an insert that began before the purge did.
    said = purge_despite(lambda: add_letter("events", "20 SECOND"))
    assert "events (model): 3 letters" in said and "Deleted 3 dead letters of 'events'" in said
    assert (lettered(site.db), lettered(site.db, "ancient")) == ([9], [9])
    assert "ancient (no longer in the project)" in site.run("dead-letters", "list").stdout
    assert json.loads(site.run(*PURGE, "-s", "ancient", "--json").stdout)["deleted"] == 1

    correct(site, "s")
    assert retry(site) == {"events": {"unclear": 1}}
    assert deliveries(site.build("--select", "events")) == {"exact"}
    assert (ids(site, "tbl__events"), lettered(site.db)) == ([0], [1, 9])


@pytest.mark.slow
def test_a_retry_that_is_killed_at_any_step_lands_each_row_once(site, proxy, dead_topic):
    site.kafka_project(dead_topic)
    looked_up(site)
    site.build()
    sent = []

    def command():
        site.db.run("ALTER TABLE words UPDATE word = 'no' WHERE k >= 3", mutations_sync=1)
        numbers = range(len(sent), len(sent) + 5)
        land(site.db, {len(sent): [record(n) for n in numbers]})
        sent.extend(numbers)
        site.db.run("ALTER TABLE words UPDATE word = '0' WHERE k = 3", mutations_sync=1)
        return RETRY

    def check():
        assert total(site) == site.db.count("tbl__events")
        assert sorted(ids(site, "tbl__events") + lettered(site.db)) == sent
        site.run(*RETRY)
        assert ids(site, "tbl__events") == [n for n in sent if n % 5 != 4]
        assert total(site) == site.db.count("tbl__events")
        assert (lettered(site.db), ids(site, "tbl__sibling")) == (sent[4::5], sent)

    assert disturb_each_step(site, proxy, "killed", command, check, is_routine, some_steps()) >= 20
    check()
