"""`stb backfill` from local files."""

import gzip
import json
import lzma
import os
import signal

import pytest
from rig.backfills import (
    START,
    command,
    lines,
    messages,
    numbered_parquet,
    parquet,
    refusal,
    states,
    timed,
)
from rig.disturb import disturb_each_step, some_steps
from rig.messages import EVENTS, deliveries, record
from rig.proxy import Step
from rig.registry import avro_record
from rig.site import PARSED, UNHURRIED
from rig.sqltide import rename_records
from rig.turns import in_turn
from rig.waiting import wait_until

BOM = "\ufeff"


def test_each_format_lands_as_messages_with_their_times(site, dead_topic):
    site.kafka_source("feed", dead_topic)
    site.model("events", f'SELECT {PARSED} FROM __source("feed")')
    site.build()
    big = 2**64 - 1
    site.write(
        "in/1.jsonl",
        f'{BOM}{{"id": {big}, "m": {{"at": "2020-01-01T00:00:00+02:00"}}, "who": "é"}}\r\n\r\n'
        '{"id": 2, "m": {"at": 1700000000.5}}'.encode(),
    )
    table = (
        f'{BOM}id;m.at;who;"it\'s ""odd"""\r\n'
        f'{big};2021-07-01 10:00:00;007;"{{""a"": [1]}}"\r\n'
        '4;1700000000123456;;"two\nlines"\r\n5;2021-07-02;19.90;1.5\r\n\r\n'
    )
    site.write("in/2.csv.gz", gzip.compress(table.encode()))
    typed = f"""SELECT {big} AS id, 'a/b' AS who, toDecimal64('19.9', 2) AS price,
        [1, NULL] AS list,
        tuple(toDateTime64('2020-01-01 09:00:00.123456', 6, 'Asia/Tokyo'))
          ::Tuple(at DateTime64(6, 'Asia/Tokyo')) AS m, map('x', unhex('ff')) AS tags"""
    site.write("in/3.parquet", parquet(site.db, typed))
    site.write("in/4.json.xz", lzma.compress(b'[{"id": 6,\n "m.at": "1700000000"}]'))
    site.write("in/5.csv", b"")
    options = "--timestamp-column", "m.at", "--key-column", "who"
    done = site.run(*command("in/*", *options), "--json")
    assert "in 1 row there is the character U+FFFD" in done.stderr
    result = json.loads(done.stdout)
    assert (result["rows"], states(result)) == (7, ["loaded"] * 4 + ["empty"])

    assert messages(site.db, 1) == [
        (
            {"id": big, "m": {"at": "2020-01-01T00:00:00+02:00"}, "who": "é"},
            "2019-12-31 22:00:00.000",
        ),
        ({"id": 2, "m": {"at": 1700000000.5}}, "2023-11-14 22:13:20.500"),
    ]
    assert [(list(value.values()), time) for value, time in messages(site.db, 2)] == [
        ([big, "2021-07-01 10:00:00", "007", {"a": [1]}], "2021-07-01 10:00:00.000"),
        ([4, 1700000000123456, None, "two\nlines"], "2023-11-14 22:13:20.123"),
        ([5, "2021-07-02", "19.90", 1.5], "2021-07-02 00:00:00.000"),
    ]
    assert list(messages(site.db, 2)[0][0]) == ["id", "m.at", "who", 'it\'s "odd"']
    nested = {
        "list": [1, None],
        "m": {"at": "2020-01-01T00:00:00.123456Z"},
        "tags": {"x": "\ufffd"},
    }
    assert messages(site.db, 3) == [
        ({"id": big, "who": "a/b", "price": "19.9"} | nested, "2020-01-01 00:00:00.123")
    ]
    assert messages(site.db, 4)[0][1] == "2023-11-14 22:13:20.000"
    assert site.db.rows(
        "SELECT kafka_key, kafka_topic, kafka_partition FROM raw__feed ORDER BY kafka_offset"
    ) == [[key, "nowhere", -2] for key in ("é", "", "007", "", "19.90", "a/b", "")]
    assert site.db.value(f"SELECT countIf(id = {big}) FROM tbl__events") == 3


@pytest.mark.slow
def test_a_file_loads_once_whatever_it_is_called_and_however_it_is_packed(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    rename_records(site.db)
    site.write("a.jsonl", lines(range(10)))
    asked = "backfill", "feed", "--from", "a.jsonl"
    assert "not approved" in refusal(site, *asked, stdin="n\n")
    said = site.run(*asked, stdin="y\n")
    assert "Loaded 10 rows from 1 file" in said.stdout
    assert "kafka_timestamp will be the time of the load, and is read for 'tbl__ev" in said.stderr

    site.write("more/1.jsonl", lines(range(10)))
    site.write("more/2.jsonl.xz", lzma.compress(lines(range(10))))
    site.write("more/3.jsonl", lines(range(10, 20)))
    site.write("more/4.jsonl.gz", gzip.compress(lines(range(10, 20))))
    result = site.json(*timed("more/*"))
    same = [file["same_as"] for file in result["files"]]
    assert (result["rows"], same) == (10, ["a.jsonl", "a.jsonl", None, "more/3.jsonl"])
    events = [json.loads(x) for x in site.run(*timed("more/*", "--events")).stdout.splitlines()]
    assert [event["event"] for event in events] == ["run_started", "run_completed"]
    site.expect_each_once(20, timeout=0)

    site.write("a.jsonl", lines(range(11)))
    assert "begins with the same row as when it was loaded" in refusal(site, *timed("a.jsonl"))
    assert site.json(*timed("a.jsonl", "--force"))["rows"] == 11

    site.db.run("DROP TABLE _sqltide_backfills")
    assert "not on record" in refusal(site, *asked, stdin="n\n")


@pytest.mark.slow
@in_turn(0)
def test_what_is_wrong_with_a_request_is_named_before_anything_is_read(site, dead_topic):
    site.kafka_project(dead_topic)
    site.write("a.jsonl", lines(range(3)))
    assert "'stb build --changed'" in site.run(*command("a.jsonl"), code=1).stderr
    site.build()
    whole = numbered_parquet(site.db, 0, 10)
    for name, content, options, words in [
        ("cut.parquet", whole[:-20], (), "seems to be cut off"),
        ("text.parquet", lines(range(3)), (), "is not Parquet"),
        ("binary.csv", whole, (), "give --format parquet"),
        ("json.csv", lines(range(3)), (), "give --format jsonl"),
        ("bare.csv", b"1,2\n3,4\n", (), "has no header"),
        ("wide.csv", "id\n1\n".encode("utf-16"), (), "is in UTF-16"),
        ("dump", lines(range(3)), (), "give --format"),
        ("a.csv", b"id,at\n", ("--timestamp-column", "At"), "did you mean 'at'"),
        ("a.log", b"x\n", ("--format", "lines"), "is for a RawBLOB source"),
        ("none.jsonl", b"", (), "has no rows"),
    ]:
        site.write(name, content)
        assert words in site.run(*command(name, *options), code=1).stderr
    assert "No such file" in refusal(site, *command("absent.csv"))
    assert "it reads 'nowhere'" in site.run(*command("a.jsonl", "--topic", "x"), code=1).stderr


@pytest.mark.slow
def test_a_bad_file_changes_nothing_and_the_corrected_one_loads_once(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    site.write("in/a.jsonl", lines(range(5)))
    good = lines(range(5, 3000))
    for content, words in [
        (good[:-9], "could not load 'in/b.jsonl' as jsonl"),
        (gzip.compress(good)[:-900], "could not load 'in/b.jsonl' as jsonl"),
        (good + b"{oops}\n", "row 2,996 of 'in/b.jsonl' is not valid JSON: {oops}"),
        (good + b'{"at": "01/02/2020"}', "row 2,996 of 'in/b.jsonl' has no time in 'at': 01/02/"),
    ]:
        site.write("in/b.jsonl", content)
        assert words in refusal(site, *timed("in/*"))
    site.write("latin.csv", b"id,who\n1,x\n2,caf\xe9\n")
    assert "row 2 of 'latin.csv' is not in UTF-8" in refusal(site, *command("latin.csv"))
    site.write("in/b.jsonl", good)
    site.run(*timed("in/*"))
    site.expect_each_once(3000, timeout=0)


def stored_zstd(data):
    """One frame of one block, which is not compressed."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.mark.slow
@in_turn(1)
def test_a_cut_that_clickhouse_would_not_notice_is_found(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    whole = stored_zstd(lines(range(4))) + stored_zstd(lines(range(4, 8)))
    site.write("a.jsonl.zst", whole[: -len(lines([7]))])
    assert "is cut off or damaged" in refusal(site, *timed("a.jsonl.zst"))
    site.write("a.jsonl.zst", whole)
    site.run(*timed("a.jsonl.zst"))
    site.expect_each_once(8, timeout=0)
    site.write("b.csv", b"id,v\n8,1")
    assert "may be cut off" in refusal(site, "backfill", "feed", "--from", "b.csv", stdin="n\n")
    site.write("c.csv", b'id,at\n1,"2026-10-01 08')
    assert "cut off inside a quoted cell" in refusal(site, "backfill", "feed", "--from", "c.csv")


@pytest.mark.slow
def test_a_model_that_throws_stops_the_load_until_it_quarantines(site, dead_topic):
    site.db.name += " it's-odd"
    site.configure()
    site.kafka_project(dead_topic)
    text = """SELECT JSONExtractString(kafka_value, 'note')::String AS note FROM __source("feed")"""
    site.model("notes", text, 'engine "Null"')
    strict = """SELECT note::UInt8 AS id FROM __ref("notes")"""
    site.model("strict", strict)
    site.build()
    rows = [record(n, note="7" if n != 150 else "seven") for n in range(200)]
    site.write("a.jsonl", "\n".join(rows))
    said = refusal(site, *command("a.jsonl"))
    assert "'tbl__strict' cannot take the rows of" in said
    assert "'seven'" in said
    assert "_work_" not in said

    site.model("strict", strict, "order_by [id], on_row_error quarantine")
    site.build("--changed")
    site.run(*command("a.jsonl"))
    site.expect_each_once(200, timeout=0)
    assert site.db.count("tbl__strict") == 199
    assert site.db.rows("SELECT model_name FROM _streambuild_dead_letters") == [["strict"]]


@pytest.mark.slow
@in_turn(3)
def test_years_of_partitions_land_and_what_will_not_be_exact_is_said(site, dead_topic):
    site.kafka_project(dead_topic, retention={"duration": "30d"})
    dated = f'SELECT {PARSED}, assumeNotNull(_replay_timestamp)::Date AS day FROM __source("feed")'
    site.model("daily", dated, 'order_by [id], partition_by "day"')
    latest = f'SELECT {PARSED}, _replay_partition::UInt8 AS _replay_partition FROM __source("feed")'
    site.model("latest", latest, 'engine "ReplacingMergeTree()", order_by [k]')
    joined = """SELECT e.id::UInt64 AS id, s.v::Int64 AS v FROM __ref("events") AS e
                ANY LEFT JOIN __ref("sibling", ref_type="reference") AS s ON e.id = s.id"""
    site.model("joined", joined)
    site.build()
    for name, engine in ("theirs", "MergeTree ORDER BY id"), ("fleeting", "Memory"):
        site.db.run(f"CREATE TABLE {name} (id UInt64) ENGINE = {engine}")
        site.db.run(f"CREATE MATERIALIZED VIEW to_{name} TO {name} AS SELECT id FROM tbl__events")
    site.write("a.jsonl", lines(range(205), seconds_apart=4 * 86400))

    said = site.run(*timed("a.jsonl")).stderr
    assert "the retention of 'raw__feed' has passed for 205 loaded rows" in said
    assert "to_fleeting' will not get the loaded rows, since it writes to a Memory table" in said
    assert "'tbl__joined' reads 'tbl__sibling' as it is before this load" in said
    assert "in 'tbl__latest' the row that came last counts" in said
    assert "'tbl__latest' cannot hold the positions" in said
    assert said.count("warning:") == 5
    site.expect_each_once(205, timeout=0)
    assert site.db.value("SELECT uniqExact(_partition_id) FROM tbl__daily") == 205
    assert [site.db.count(table) for table in ("tbl__joined", "theirs")] == [205, 205]


@pytest.mark.slow
@in_turn(4)
def test_rows_that_would_expire_need_a_second_yes_and_their_loss_is_noticed(site, dead_topic):
    site.kafka_source("feed", dead_topic, ttl="assumeNotNull(_replay_timestamp) + INTERVAL 1 DAY")
    count = """SELECT 1::UInt8 AS id, uniqState(_replay_offset)
               ::AggregateFunction(uniq, Int64) AS n FROM __source("feed")"""
    site.model("reach", count, 'engine "AggregatingMergeTree()", order_by [id]')
    site.build()
    site.db.run("""INSERT INTO raw__feed (kafka_topic, _replay_timestamp, _replay_landed_at)
                   SELECT 'nowhere', now(), now()""")
    site.write("fresh.jsonl", lines(range(5, 7)))
    site.run(*command("fresh.jsonl"))
    assert "history_expired" not in site.warnings()
    site.write("a.jsonl", lines(range(5)))
    asked = timed("a.jsonl")[:4] + timed("a.jsonl")[5:]
    assert "Land them all the same?" in site.run(*asked, stdin="y\nn\n", code=1).stderr
    assert site.db.is_tidy()
    assert site.db.count("raw__feed") == 3
    site.run(*asked, stdin="y\ny\n")
    site.db.run("OPTIMIZE TABLE raw__feed FINAL")
    assert site.db.count("raw__feed") == 3
    assert "may hold history" in site.warnings()["history_expired"]


@pytest.mark.slow
@in_turn(5)
def test_a_source_with_a_schema_gets_the_json_that_its_consumer_lands(site, dead_topic, registry):
    registry.add("nowhere-value", avro_record("Row", id="long"))
    schema = {"id": "Int64", "fare": "Decimal(9, 2)", "rider.id": "Int64", "seen": "DateTime"}
    schema |= {"photo": "BLOB"}
    site.kafka_source(
        "feed", dead_topic, format="AvroConfluent", schema_registry=registry.access, schema=schema
    )
    site.model("events", f'SELECT {PARSED} FROM __source("feed")')
    site.build()
    seen = "2021-07-01 10:00:00"
    row = {"id": 1, "fare": 19.9, "rider": {"id": 7}, "seen": seen, "photo": "/w==", "at": START}
    site.write("in/1.jsonl", json.dumps(row | {"extra": 1}))
    site.write("in/2.csv", f"at,id,fare,rider.id,seen,photo\n{START},2,19.90,7,{seen},/w==\n")
    typed = f"""SELECT 3 AS id, 19.9::Decimal(5, 1) AS fare, tuple(7)::Tuple(id UInt8) AS rider,
                toDateTime('{seen}', 'UTC') AS seen, unhex('ff') AS photo, {START} AS at"""
    site.write("in/3.parquet", parquet(site.db, typed))
    assert "lacks 'extra', which will not land" in site.run(*timed("in/*")).stderr
    landed = {"fare": "19.9", "rider.id": 7, "seen": "2021-07-01T10:00:00Z", "photo": "/w=="}
    for n in 1, 2, 3:
        assert messages(site.db, n) == [({"id": n} | landed, "2020-09-13 12:26:40.000")]
    site.write("other.csv", "a,b\n1,2\n")
    assert "has none of the fields" in site.run(*command("other.csv"), code=1).stderr

    site.kafka_source("feed", dead_topic, format="RawBLOB")
    site.build("--changed")
    site.write("a.log", BOM.encode() + b"GET /\r\n\xff\x00 raw\n")
    site.run(*command("a.log", "--format", "lines"))
    raw = "SELECT hex(kafka_value) FROM raw__feed WHERE kafka_offset >= 4e10 ORDER BY kafka_offset"
    assert site.db.rows(raw) == [[b"GET /".hex().upper()], [b"\xff\x00 raw".hex().upper()]]


def loaded(site, table):
    return site.db.rows(f"SELECT count(), uniqExact(id) FROM {table} WHERE id >= 1000000")[0]


def test_loaded_rows_survive_rebuilds_while_the_topic_flows(site, topic, serve):
    site.kafka_project(topic, settings=UNHURRIED)
    site.build()
    topic.start()
    site.wait_for_new_rows()
    now = site.db.value("SELECT toUnixTimestamp(now())")
    site.write(
        "a.jsonl", lines(range(1_000_000, 1_000_499)) + record(1_000_499, at=now + 5).encode()
    )
    assert "of that time from Kafka" in site.run(*timed("a.jsonl")).stderr
    site.wait_for_new_rows()
    assert site.warnings() == {}
    assert deliveries(site.build()) == {"exact"}
    topic.stop()

    def is_exact():
        events, sibling, totals = site.figures()
        return [*events[:2], *sibling[:2], totals[0]] == [topic.sent + 500] * 5

    wait_until(is_exact, "the models have each row of the topic and of the file once")
    page = serve(site).document("warehouse")["sources"]["feed"]
    assert sorted(page["landed"]) == ["0", "1", "2", "3"]


@pytest.mark.slow
@in_turn(6)
def test_every_deployment_is_fed_and_a_seeded_one_keeps_the_rows(virtual, topic):
    virtual.kafka_project(topic, settings=UNHURRIED)
    virtual.release()
    topic.start()
    virtual.wait_for_new_rows()
    virtual.edit(EVENTS, '__source("feed")', '__source("feed") WHERE id != 1000099')
    staged = virtual.stage()
    virtual.write("a.jsonl", lines(range(1_000_000, 1_000_100), seconds_apart=60))
    virtual.run(*timed("a.jsonl"))
    assert loaded(virtual, "tbl__events") == [100, 100]
    assert loaded(virtual, f"tbl__events__{staged}") == [99, 99]
    assert virtual.json("deployment", "audit", staged)["assessment"] == "ready"
    virtual.promote(staged)

    start = virtual.db.value("SELECT toString(now64(3), 'UTC')")
    virtual.wait_for_new_rows()
    virtual.edit(EVENTS, "1000099", "1000099 + 0")
    virtual.release("--start-time", start, "--select", "events")
    assert loaded(virtual, "tbl__events") == [99, 99]


@pytest.mark.slow
@in_turn(7)
def test_the_shards_take_the_files_in_turn_and_all_land_them(sharded, node_proxies, dead_topic):
    sharded.configure(shards=[[proxy.port] for proxy in node_proxies])
    sharded.kafka_project(dead_topic)
    sharded.build()
    for n in range(3):
        sharded.write(f"in/{n}.jsonl", lines(range(n * 10, n * 10 + 10)))
    arrived, released = node_proxies[1].hold(Step("land_in_tbl__events"))
    with sharded.start(*timed("in/*")) as run:
        assert arrived.wait(120)
        os.killpg(run.pid, signal.SIGKILL)
    wait_until(sharded.db.is_tidy, "the guardian has finished the load")
    released.set()
    assert [node.count("tbl__events") for node in sharded.db.nodes] == [20, 10]
    sharded.write("in/3.jsonl", lines(range(30, 40)))
    assert states(sharded.json(*timed("in/*"))) == ["already_loaded"] * 3 + ["loaded"]
    assert [node.count("tbl__events") for node in sharded.db.nodes] == [20, 20]
    sharded.expect_each_once(40, timeout=0)
    assert sharded.db.is_tidy()


@pytest.mark.slow
@in_turn(9)
def test_a_kill_in_the_middle_of_the_insert_leaves_no_row(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    site.db.run("CREATE TABLE slow (n UInt8) ENGINE = Null")
    site.db.run("""CREATE MATERIALIZED VIEW slowly TO slow AS
                   SELECT sleepEachRow(0.1) AS n FROM tbl__events""")
    site.write("a.jsonl", lines(range(20)))
    running = f"""SELECT count() FROM system.processes WHERE endsWith(query_id, '-load_1')
                  AND position(query, '{site.db.name}') AND written_rows > 0"""
    with site.start(*timed("a.jsonl")) as run:
        wait_until(lambda: site.db.value(running), "the insert has written rows")
        os.killpg(run.pid, signal.SIGKILL)
    wait_until(site.db.is_tidy, "the guardian has cleaned up")
    assert site.db.count("raw__feed") == 0
    site.db.run("DROP VIEW slowly")
    site.run(*timed("a.jsonl"))
    site.expect_each_once(20, timeout=0)


@pytest.mark.slow
@in_turn(10)
def test_a_file_that_changes_while_it_is_read_does_not_land(site, proxy, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    site.write("a.jsonl", lines(range(5)))

    def rule(exchange):
        if exchange.is_step("load_1"):
            site.write("a.jsonl", lines(range(6)))

    proxy.rule = rule
    assert "has changed since it was found" in refusal(site, *timed("a.jsonl"))


@pytest.mark.slow
def test_a_backfill_that_is_killed_at_any_step_lands_whole_or_not_at_all(site, proxy, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    total = 0

    def next_file():
        nonlocal total
        site.write("a.jsonl", lines(range(total, total + 4)))
        total += 4
        return timed("a.jsonl")

    def check():
        landed = site.db.count("raw__feed")
        assert landed in (total - 4, total)
        site.expect_each_once(landed, timeout=0)
        assert site.json(*timed("a.jsonl"))["rows"] == total - landed
        site.expect_each_once(total, timeout=0)

    def is_like_others(exchange):
        alike = Step("prepare_mv_*", "prepare_tbl_*", "try_landing_in_tbl_*", "drop_work_for_*_*")
        return not exchange.step or alike.covers(exchange.step)

    steps = disturb_each_step(site, proxy, "killed", next_file, check, is_like_others, some_steps())
    assert steps >= 15
