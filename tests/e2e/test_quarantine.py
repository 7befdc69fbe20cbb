"""Bad rows go to the dead letters, and the others flow on."""

import json

import pytest
from rig.findings import compiled, expect_finding, model, project_file
from rig.probe import quality_probe
from rig.site import LINEAGE, PARSED
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers

LETTERS = "_streambuild_dead_letters"
QUARANTINE = "order_by [id], on_row_error quarantine"
STRICT = PARSED.replace("JSONExtractInt(kafka_value, 'v')", "JSONExtractRaw(kafka_value, 'v')")
BAD = {"id": 10**6, "k": 1, "v": 'it\'s "many"'}
POSITION = "part::Int32 AS _replay_partition, off::Int64 AS _replay_offset"


def letters(db, columns="model_name, failed_columns, kafka_partition, kafka_offset"):
    return db.rows(f"SELECT {columns} FROM {LETTERS} ORDER BY ALL")


def payloads(db):
    return [json.loads(text) for (text,) in letters(db, "payload")]


def strict_project(site, topic, header=QUARANTINE):
    site.kafka_project(topic)
    site.model("events", f'SELECT {STRICT}, {LINEAGE} FROM __source("feed")', header)
    sibling = f"""SELECT {PARSED} FROM __source("feed") WHERE id != {BAD["id"]}"""
    site.model("sibling", sibling, pipeline="other")


def notes(site, *texts):
    """The adopted table `rides`, with one row for each text. Ids and offsets count from 0."""
    site.db.create()
    site.db.run("""CREATE TABLE rides (id UInt64, note String, part Int32 DEFAULT 0,
                   off Int64 DEFAULT id, at DateTime64(3) DEFAULT now64())
                   ENGINE = MergeTree ORDER BY id""")
    site.adopted_source("feed", "rides", "offsets")
    add_notes(site, *texts)


def add_notes(site, *texts):
    first = site.db.count("rides")
    rows = "\n".join(json.dumps({"id": first + n, "note": text}) for n, text in enumerate(texts))
    site.db.run(f"INSERT INTO rides FORMAT JSONEachRow\n{rows}", async_insert=0)


def test_a_bad_message_does_not_stop_a_live_topic(site, topic):
    strict_project(site, topic)
    site.build()
    topic.start()
    site.wait_for_new_rows()
    topic.send_raw(BAD, partition=2)
    wait_until(lambda: site.db.count(LETTERS), "the bad message is recorded")
    site.wait_for_new_rows("tbl__events")
    (letter,) = letters(site.db)

    result = site.build()
    site.wait_for_new_rows("tbl__events")
    topic.stop()

    site.expect_each_once(topic.sent)
    group = site.db.value("""SELECT extract(engine_full, 'kafka_group_name = ''([^'']*)')
                             FROM system.tables WHERE database = database() AND engine = 'Kafka'""")
    eventually_equal(lambda: topic.committed(group), topic.sent + 1)
    assert site.db.count("raw__feed") == topic.sent + 1
    offset = site.db.value("SELECT _replay_offset FROM raw__feed WHERE kafka_value LIKE '%many%'")
    assert letters(site.db) == [letter] == [["events", ["v"], 2, offset]]
    assert json.loads(payloads(site.db)[0]["v"]) == BAD["v"]
    assert result["dead_letters"] == [{"model": "events", "rows": 1, "new_rows": 0}]


@pytest.mark.slow
def test_quarantine_frees_a_source_that_a_bad_message_has_stopped(site, topic):
    strict_project(site, topic, "order_by [id]")
    topic.send(20)
    site.build()
    site.expect_each_once(20)
    topic.send_raw(BAD, partition=0)
    topic.send(20)
    wait_until(lambda: "consumer_stuck" in str(site.warnings().keys()), "the consumer is stuck")

    site.edit("pipelines/pl__main/events.sql", "order_by [id]", QUARANTINE)
    site.build()

    site.expect_each_once(40)
    eventually_equal(lambda: letters(site.db), [["events", ["v"], 0, 5]])


@pytest.mark.slow
def test_each_row_goes_one_way_while_writers_keep_inserting(site):
    def one_bad_in_two(db, first):
        db.run(
            f"INSERT INTO rides (id, note) VALUES ({first}, '7'), ({first + 1}, 'x')",
            async_insert=0,
        )

    notes(site, "1", "y")
    parsed = f'SELECT id::UInt64 AS id, note::UInt8 AS n, {POSITION} FROM __source("feed")'
    site.model("parsed", parsed, QUARANTINE)
    with Writers(site.db, [one_bad_in_two] * 2) as writers:
        site.build()
        writers.wait_for_inserts()
        site.build()
        writers.wait_for_inserts()

    ids = "SELECT id FROM {} ORDER BY id"
    assert site.db.rows(ids.format("tbl__parsed")) == site.db.rows(
        ids.format("rides WHERE id % 2 = 0")
    )
    assert letters(site.db, "kafka_offset") == site.db.rows(ids.format("rides WHERE id % 2 = 1"))


def test_a_rebuild_records_nothing_twice_below_the_root_or_without_positions(site):
    notes(site, "1", "x", "x")
    site.model(
        "copy", f'SELECT id::UInt64 AS id, note::String AS note, {POSITION} FROM __source("feed")'
    )
    positioned = POSITION.replace("part::", "_replay_partition::").replace(
        "off::", "_replay_offset::"
    )
    site.model("placed", f'SELECT note::UInt8 AS id, {positioned} FROM __ref("copy")', QUARANTINE)
    site.model("bare", 'SELECT note::UInt8 AS id FROM __source("feed")', QUARANTINE)

    first = site.run("build", "--auto-approve").stdout
    add_notes(site, "x")
    site.edit("pipelines/pl__main/placed.sql", "AS id,", "AS id, 1::UInt8 AS added,")
    second = site.run("build", "--auto-approve").stdout

    assert letters(site.db, "model_name, kafka_offset") == (
        [["bare", None]] * 3 + [["placed", 1], ["placed", 2], ["placed", 3]]
    )
    assert "Quarantined: 2 rows of placed, from this build." in first
    assert "Quarantined: 3 rows of placed, from before this build." in second


# Each query is built with quarantine, and without it over the rows that are not listed as bad.
# A bad row without columns is one that the query's own filter rules out.
NOTES = ["1", "x", "0", "300", "", "25"]
# fmt: off
QUERIES = {
    "own_name": ("note::UInt8 AS note FROM {feed}", {1: ["note"], 4: ["note"]}),
    "qualified": ("note::UInt8 AS note FROM {feed} AS t WHERE t.note != ''", {1: ["note"]}),
    "filter_reads_the_cast": (
        "note::UInt8 AS note FROM {feed} WHERE note < 50 AND id != 4 AND (note % 2 = 0)",
        {1: ["note"], 4: []}),
    "filter_divides_by_it": (
        "note::UInt8 AS n FROM {feed} WHERE note != '0' AND intDiv(100, n) > 3",
        {1: ["n"], 4: ["n"]}),
    "chain": (
        "(b * 2)::UInt16 AS c, note::UInt8 AS a, toString(intDiv(900, a))::UInt16 AS b FROM {feed} "
        "WHERE note != '0'", {1: ["a"], 4: ["a"]}),
    "constant_alias": (
        "'UTC'::String AS zone, toDateTime(id, zone)::String AS t, note::Int8 AS n FROM {feed}",
        {1: ["n"], 4: ["n"]}),
    "unusual_types": (
        "(a + length(b))::UInt64 AS c, toIPv4(id)::UInt32 AS a, '[1]'::String::Array(UInt8) AS b, "
        "note::Int8 AS n FROM {feed} WHERE a < 5 AND b[1] = 1", {1: ["n"], 4: ["n"]}),
    "lambda_parameter": (
        "note::Int8 AS n, arrayMap(n -> n + 1, [id])::Array(UInt8) AS more FROM {feed}",
        {1: ["n"], 4: ["n"]}),
    "null": ("nullIf(note, '0')::String AS s, note::Nullable(UInt8) AS n FROM {feed}", {2: ["s"]}),
    "two_columns": ("CAST(note, 'Date') AS d, CAST(note AS Bool) AS b FROM {feed} WHERE id < 2",
                    {0: ["d"], 1: ["d", "b"]}),
    "literal": ("0.1::Decimal(38, 30) AS tenth, [1, 2]::Array(UInt8) AS pair FROM {feed}", {}),
    "guarded_expression": (
        "nullIf(toUInt8(note), 0)::UInt8 AS n FROM {feed} WHERE match(note, '^[0-9]+$')",
        {2: ["n"]}),
    "guarded_by_a_join": (
        "nullIf(toUInt8(f.note), 0)::UInt8 AS n FROM {feed} AS f "
        "JOIN (SELECT arrayJoin([0, 2, 5]::Array(UInt64)) AS id) AS wanted USING (id)", {2: ["n"]}),
    "fan_out": ("arrayJoin([note, note || '0'])::Int16 AS n FROM {feed} WHERE id < 2 OR id = 5",
                {1: ["n", "n"]}),
    "settings": (
        "if(id = 1, '9 March 2031', '2031-03-09')::DateTime AS t FROM {feed} -- why\n"
        "SETTINGS cast_string_to_date_time_mode = 'basic'", {1: ["t"]}),
}
# fmt: on


@pytest.mark.slow
def test_good_rows_are_the_same_as_without_quarantine(site):
    notes(site, *NOTES)
    for name, (query, bad) in QUERIES.items():
        head = "WITH kept AS (SELECT * FROM __source('feed') WHERE id NOT IN ({}) LIMIT 9)\n"
        select = f"SELECT id::UInt64 AS id, {POSITION}, {query}"
        site.model(name, select.format(feed="__source('feed')"), QUARANTINE)
        plain = head.format(", ".join(map(str, [9, *bad]))) + select.format(feed="kept")
        site.model(f"plain_{name}", plain)
    site.build()

    for name, (_, bad) in QUERIES.items():
        rows = "SELECT * FROM tbl__{} ORDER BY ALL"
        assert site.db.rows(rows.format(name)) == site.db.rows(rows.format(f"plain_{name}")), name
        found = site.db.rows(f"""SELECT kafka_offset, arrayFlatten(groupArray(failed_columns))
                                 FROM {LETTERS} WHERE model_name = '{name}' GROUP BY ALL""")
        assert dict(found) == {n: columns for n, columns in bad.items() if columns}, name
    chain = site.db.value(
        f"SELECT payload FROM {LETTERS} WHERE model_name = 'chain' AND kafka_offset = 1"
    )
    assert json.loads(chain).items() >= {"a": "x", "b": None, "c": None}.items()


@pytest.mark.slow
def test_changing_the_policy_is_a_change(site):
    notes(site, "1")
    site.model("parsed", 'SELECT note::UInt8 AS id FROM __source("feed")')
    site.model("parsed__dead_letters", 'SELECT id::UInt8 AS id FROM __source("feed")')
    site.build()
    assert site.scope("--changed") == {}
    site.build("--select", "parsed")
    assert "mv__parsed__dead_letters" in site.db.tables()

    site.model("other", 'SELECT note::UInt8 AS id FROM __source("feed")')
    site.build("--changed")
    site.edit("pipelines/pl__main/other.sql", "order_by [id]", QUARANTINE)
    assert "~ on_row_error: fail -> quarantine" in site.run("plan", "--changed").stdout
    site.build("--changed")
    assert "mv__other__dead_letters" in site.db.tables()
    assert site.scope("--changed") == {}

    site.db.run(f"DROP TABLE {LETTERS}")
    assert site.scope("--changed") == {"other": "changed"}
    site.build("--changed")
    site.edit("pipelines/pl__main/other.sql", QUARANTINE, "order_by [id]")
    assert site.warnings("--changed") == {}
    site.build("--changed")
    assert "mv__other__dead_letters" not in site.db.tables()


def test_a_failed_replay_names_the_model_the_column_and_the_value(site):
    notes(site, "1", "it's x")
    site.model(
        "copy", f'SELECT id::UInt64 AS id, note::String AS note, {POSITION} FROM __source("feed")'
    )
    site.model(
        "parsed",
        """SELECT id::UInt64 AS id, note::UInt8 AS amount,
               _replay_offset::Int64 AS _replay_offset FROM __ref("copy")""",
    )

    said = site.run("build", "--auto-approve", code=1).stderr

    assert "pipelines/pl__main/parsed.sql:2:26: error" in said
    assert "column 'amount' of model 'parsed' cannot be cast to UInt8: 'it\\'s x'" in said
    assert "offset 1" in said
    assert "no model was changed" in said
    assert "OrNull" in said
    assert "add 'on_row_error quarantine'" in said


def test_a_failed_replay_of_a_deployment_is_explained_too(virtual):
    notes(virtual, "1", "x")
    parsed = f'SELECT note::String AS id, {POSITION} FROM __source("feed")'
    virtual.model("parsed", parsed)
    virtual.release()
    virtual.model("parsed", parsed.replace("String", "UInt8"))
    said = virtual.run("build", "--auto-approve", code=1).stderr
    assert "column 'id' of model 'parsed' cannot be cast to UInt8: 'x'" in said
    assert "published" in said
    assert "add 'on_row_error quarantine'" in said


@pytest.mark.parametrize(
    ("query", "header", "remedy"),
    [
        ("toUInt8(note)::UInt8 AS amount FROM __source('feed')", QUARANTINE, "only the final cast"),
        (
            "max(note)::UInt8 AS amount FROM __source('feed') GROUP BY id",
            "order_by [id]",
            "a model of its own",
        ),
    ],
)
def test_a_failure_that_quarantine_would_not_catch_says_so(site, query, header, remedy):
    notes(site, "1", "x1")
    site.model("parsed", f"SELECT id::UInt64 AS id, {query}", header)
    said = site.run("build", "--auto-approve", code=1).stderr
    assert "column 'amount' of model 'parsed'" in said
    assert "'x1'" in said
    assert remedy in said


def test_each_deployment_has_its_own_pair_of_views(site):
    def pairs():
        return sorted(name for name in site.db.tables() if name.startswith("mv__"))

    site.configure('[defaults]\npipeline_mode = "virtual"')
    notes(site, "1", "x")
    site.model("parsed", f'SELECT note::UInt8 AS id, {POSITION} FROM __source("feed")', QUARANTINE)
    first = site.build()["deployment_id"]
    add_notes(site, "2", "y")
    assert pairs() == [f"mv__parsed__{first}", f"mv__parsed__dead_letters__{first}"]

    site.edit("pipelines/pl__main/parsed.sql", "::UInt8", "::UInt16")
    second = site.build()["deployment_id"]
    assert letters(site.db, "kafka_offset") == [[1], [3]]
    add_notes(site, "3", "z")
    assert letters(site.db, "kafka_offset") == [[1], [3], [5], [5]]
    for deployment in first, second:
        rows = site.db.rows(f"SELECT id FROM tbl__parsed__{deployment} ORDER BY id")
        assert rows == [[1], [2], [3]]


@pytest.mark.slow
def test_bad_messages_stop_no_deployment_and_the_janitor_takes_both_views(site, topic):
    site.configure('[defaults]\npipeline_mode = "virtual"')
    site.kafka_source("feed", topic)
    site.model("events", f'SELECT {STRICT}, {LINEAGE} FROM __source("feed")', QUARANTINE)
    first = site.build()["deployment_id"]
    site.run("deployment", "promote", first)
    topic.start()
    topic.send_raw(BAD, partition=1)
    wait_until(lambda: site.db.count(LETTERS), "the bad message is recorded")

    site.edit("pipelines/pl__main/events.sql", "AS id,", "AS id, 1::UInt8 AS added,")
    second = site.build()["deployment_id"]
    site.wait_for_new_rows(f"tbl__events__{second}")
    assert site.db.count(LETTERS) == 1
    site.run("deployment", "promote", second)
    site.run("janitor", "--apply", "--retention-days", 0, "--minimum-rollback-deployments", 0)
    topic.send_raw(BAD, partition=2)
    site.wait_for_new_rows("tbl__events")
    topic.stop()

    figures = "SELECT count(), uniqExact(id) FROM tbl__events"
    eventually_equal(lambda: site.db.rows(figures), [[topic.sent, topic.sent]])
    eventually_equal(lambda: letters(site.db, "kafka_partition"), [[1], [2]])
    assert site.db.count("raw__feed") == topic.sent + 2
    assert sorted(name for name in site.db.tables() if name.startswith("mv__events")) == [
        f"mv__events__{second}",
        f"mv__events__dead_letters__{second}",
    ]


def test_a_host_reads_the_newest_dead_letters(site):
    notes(site, "x", "y", "300", "it's")
    for name, declared in ("small", "UInt8"), ("short", "FixedString(3)"):
        query = f'SELECT note::{declared} AS id, {POSITION} FROM __source("feed")'
        site.model(name, query, QUARANTINE)
    with quality_probe(site) as ask:
        assert ask("letters") == {"models": [], "letters": []}
        site.build()
        found = ask("letters small")
        assert ask("letters x'--")["letters"] == []
    assert [(m["model_name"], m["rows"]) for m in found["models"]] == [("short", 1), ("small", 3)]
    assert [json.loads(letter["payload"])["id"] for letter in found["letters"]] == ["it's", "y"]


def asking(query):
    return model("on_row_error quarantine", f"SELECT {query}".replace("{loans}", '__ref("loans")'))


DEFAULT = project_file("[defaults.models]\non_row_error = 'quarantine'")
COUNTED = "book::String AS book, count()::UInt64 AS n FROM {loans} ¦GROUP BY book"
# fmt: off
HINDRANCES = [
    (COUNTED, "it has GROUP BY"),
    ("¦max(days)::UInt8 AS n FROM {loans}", "aggregate function max"),
    ("¦DISTINCT book::String AS b FROM {loans}", "DISTINCT"),
    ("(¦row_number() OVER ())::UInt8 AS n FROM {loans}", "window function row_number"),
    ("book::String AS b FROM {loans} ¦LIMIT 1 BY book", "LIMIT BY"),
    ("days::UInt8 AS d FROM {loans} ORDER BY ¦d", "'d' is used in ORDER BY"),
    ("days::UInt8 AS d FROM {loans} JOIN numbers(3) AS n ON n.number = ¦d", "used in a JOIN"),
    ("¦book::UInt8 AS days, days::String AS book FROM {loans}", "needs in turn"),
    ("days::UInt8 AS d, arrayJoin(range(¦d))::UInt8 AS n FROM {loans}", "with arrayJoin"),
    ("days::UInt8 AS d, unnest(range(¦d))::UInt8 AS n FROM {loans}", "with arrayJoin"),
    ("days::UInt8 AS d, ((¦d + 1 AS e) * e)::UInt8 AS n FROM {loans}", "a name of its own"),
]
# fmt: on


@pytest.mark.parametrize(("query", "words"), HINDRANCES)
def test_a_model_that_asks_for_quarantine_and_cannot_have_it_is_an_error(project, query, words):
    expect_finding(project, asking(query), "COMPILE-018", words)


def test_a_model_that_only_inherits_quarantine_goes_without_it(project):
    query = "SELECT " + COUNTED.replace("{loans}", '__ref("loans")')
    files = DEFAULT | model('engine "SummingMergeTree()", order_by [book]', query)
    expect_finding(project, files, "COMPILE-203", "it has GROUP BY")
    models = compiled(project, files)["models"]
    views = {name: [r["name"] for r in models[name]["resources"][1:]] for name in models}
    assert views == {"loans": ["mv__loans", "mv__loans__dead_letters"], "subject": ["mv__subject"]}


def test_the_second_view_needs_its_name(project):
    twin = model(path="pipelines/pl__library/subject__dead_letters.sql")
    expect_finding(project, model("on_row_error quarantine") | twin, "REALIZATION-002", "rename")
