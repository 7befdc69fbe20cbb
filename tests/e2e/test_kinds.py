"""Feeders, refreshable models, dictionaries, views on views and tables of other databases."""

import pytest
from rig import writers
from rig.disturb import disturb_each_step, some_steps
from rig.findings import LOANS, QUERY, expect_finding, model, sources, write
from rig.site import PARSED, RIDES_TABLE
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers

COLUMNS = "id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v"
OTHER = "pipelines/pl__library/other.sql"
BOOKS = {
    OTHER: """MODEL (kind dictionary, primary_key [book]);
              SELECT book::String AS book, days::UInt8 AS days FROM __ref("loans")"""
}
WEIGHED = """SELECT id::UInt64 AS id, dictGet(__ref("weights"), 'weight', k)::Int64 AS w
             FROM __source("feed")"""


def bare(header, query=QUERY):
    return {"pipelines/pl__library/subject.sql": f"MODEL ({header});\n{query}\n"}


def lookup(call):
    return BOOKS | model(query=f'SELECT {call}::UInt8 AS d FROM __source("desk")')


def weights(site, factor=10):
    """A seed, a view over it, a dictionary over that, and `weighed`, which looks keys up there."""
    site.write("seeds/raw.csv", "k,w\n" + "".join(f"{k},{k * factor}\n" for k in range(5)))
    site.model("typed", 'SELECT k::UInt8 AS k, w::Int64 AS w FROM __ref("raw")', "kind view")
    site.model(
        "weights",
        """SELECT k::UInt8 AS k, w::Int64 AS weight, 'it''s'::LowCardinality(String) AS word
           FROM __ref("typed")""",
        "kind dictionary, primary_key [k], lifetime 0",
    )
    site.model("weighed", WEIGHED)


def is_weighed_by(site, factor):
    sql = f"SELECT (count(), sum(k * {factor})) FROM rides"
    return site.db.value(sql) == site.db.value("SELECT (count(), sum(w)) FROM tbl__weighed")


def refresh(site, name):
    site.db.run(f"SYSTEM REFRESH VIEW mv__{name}")
    site.db.run(f"SYSTEM WAIT VIEW mv__{name}")


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        (bare('into ¦"loan"'), "GRAPH-001", "did you mean 'loans'"),
        (bare('into ¦"desk"'), "COMPILE-025", "is a source"),
        (
            bare(
                'into "loans"',
                QUERY.replace(" FROM __ref", ", 1::UInt8 AS days FROM ¦__ref").replace(
                    "DateTime", "DateTime64(3)"
                ),
            ),
            "GRAPH-002",
            "reads itself",
        ),
        (
            bare('into ¦"loans"', """SELECT 'x'::String AS book FROM __source("desk")"""),
            "COMPILE-025",
            "does not select 'days' and 'lent_at'",
        ),
        (
            bare('into "loans"', 'SELECT ¦1::UInt16 AS days FROM __source("desk")'),
            "COMPILE-025",
            "cast it to UInt8",
        ),
        (bare('refresh ¦"often", order_by [book]'), "DISCOVERY-010", "20 MINUTE"),
        (model("¦append true"), "DISCOVERY-011", "needs 'refresh'"),
        (
            lookup("""¦dictGetString(__ref("other"), 'days', kafka_key)"""),
            "COMPILE-024",
            "is UInt8",
        ),
        (
            bare(
                "kind dictionary, primary_key [b]",
                QUERY.replace("SELECT", "SELECT ¦'xy'::FixedString(2) AS b,"),
            ),
            "COMPILE-023",
            "cast it to String",
        ),
        (
            model("""columns (d (type UInt8, alias "dictHas(¦__ref('other'), book)"))"""),
            "COMPILE-020",
            "in the query",
        ),
        (
            model('refresh "1 HOUR"', path=OTHER)
            | model(query='SELECT 1::UInt8 AS a FROM ¦__ref("other")'),
            "GRAPH-003",
            "append true",
        ),
        (
            {LOANS: 'MODEL (engine "Null"); SELECT 1::UInt8 AS a FROM __source("desk")'}
            | model("kind view", 'SELECT a::UInt8 AS a FROM ¦__ref("loans")'),
            "GRAPH-003",
            "stores nothing",
        ),
        ({OTHER: "¦MODEL (kind dictionary); " + QUERY}, "DISCOVERY-009", "needs 'primary_key'"),
        (bare("kind dictionary, primary_key [¦bok]"), "COMPILE-008", "did you mean 'book'"),
        (bare("kind dictionary, primary_key [book], layout ¦HASHD"), "COMPILE-023", "'HASHED'"),
        (bare("kind dictionary, primary_key [book], layout ¦flat"), "COMPILE-023", "unsigned"),
        (lookup("""dictGet(__ref("other"), ¦'day', kafka_key)"""), "COMPILE-024", "'days'"),
        (lookup("""dictHas(__ref("other"), ¦(kafka_key, 1))"""), "COMPILE-024", "2 parts"),
        (lookup("""dictHas(¦__ref("loans"), kafka_key)"""), "COMPILE-024", "not a dictionary"),
    ],
)
def test_what_cannot_work_is_refused_where_it_stands(project, files, code, words):
    expect_finding(project, files, code, words)


@pytest.mark.parametrize(
    ("join", "boundary", "header", "warns"),
    [
        ("JOIN", True, "", True),
        ("LEFT SEMI JOIN", True, "", True),
        ("LEFT JOIN", True, "", False),
        ("JOIN", False, "", False),
        ("JOIN", True, "allow [STB-COMPILE-127]", False),
    ],
)
def test_an_inner_join_to_another_live_source_draws_a_warning(
    project, join, boundary, header, warns
):
    roles = ", replay_boundary: {mode: timestamp, columns: {_replay_timestamp: at}}"
    query = f"""SELECT l.book::String AS book FROM __ref("loans") AS l
        ¦{join} (SELECT * FROM __ref("shelf", ref_type="reference")) AS s ON s.book = l.book"""
    files = sources(f"name: shelf, kind: stream_table, table_name: shelf{roles * boundary}")
    files |= model(header, query)
    if warns:
        expect_finding(project, files, "COMPILE-127", "'refresh'")
    else:
        write(project, files)
        assert project.run("compile").stderr == ""


def test_two_streams_fill_one_table_and_are_rebuilt_together(site, topic):
    site.adopted_project()
    site.kafka_source("bus", topic)
    site.model("events", f'SELECT {COLUMNS} FROM __source("feed")')
    site.model("more", f'SELECT {PARSED} FROM __source("bus")', 'into "events"', "bus")
    everything = (
        f"(SELECT id, v FROM rides UNION ALL SELECT id, v FROM (SELECT {PARSED} FROM raw__bus))"
    )
    topic.start()
    with Writers(site.db, [writers.busy]):
        site.build()
        site.wait_for_new_rows("raw__bus")
        assert site.scope("--select", "more") == {
            "events": "same_table",
            "more": "selected",
            "totals": "downstream_of_selected",
        }
        assert "several streams" in site.refused("--select", "totals")
        assert site.warnings("--select", "more") == {}
        replays = site.build("--select", "more")["replays"]
        assert [replay["delivery"] for replay in replays] == ["exact", "exact"]
    topic.stop()
    eventually_equal(lambda: site.db.count("raw__bus"), topic.sent)
    expected = site.db.rows(f"SELECT count(), sum(v) FROM {everything}")
    eventually_equal(lambda: site.db.rows("SELECT sum(n), sum(v) FROM tbl__totals"), expected)
    assert site.db.rows("SELECT count(), sum(v) FROM tbl__events") == expected
    assert site.scope("--changed") == {}

    site.db.run("DELETE FROM rides WHERE id = 1")
    assert "'rides' no longer gives" in site.warnings("--select", "more")["history_expired"]


@pytest.mark.parametrize("keeper", ["events", "daily"])
def test_history_is_split_where_the_shortest_stream_is_whole(site, keeper):
    site.db.create()
    query = 'SELECT toDate(at)::Date AS day, v::Int64 AS v FROM __source("{}")'.format
    headers = {"events": "order_by [day]", "daily": 'engine "SummingMergeTree()", order_by [day]'}
    headers[keeper] += ", keep_history (time_column day)"
    for table, header in {"rides": headers["events"], "walks": 'into "events"'}.items():
        site.db.run(RIDES_TABLE.format(engine="MergeTree").replace("rides", table))
        site.db.run(f"""INSERT INTO {table} (id, v, at) SELECT number, 1,
            toDateTime('2031-03-01 12:00:00') + toIntervalDay(intDiv(number, 10))
            FROM numbers(60)""")
        site.adopted_source(f"{table}_feed", table)
        name = "events" if table == "rides" else "more"
        site.model(name, query(f"{table}_feed"), header, table)
    rollup = """SELECT day::Date AS day, count()::UInt64 AS n, sum(e.v)::Int64 AS v
                FROM __ref("events") AS e GROUP BY day"""
    site.model("daily", rollup, headers["daily"], "rides")
    site.build()
    site.db.run("DELETE FROM rides WHERE id < 5")
    site.db.run("DELETE FROM walks WHERE id < 25")
    site.edit("pipelines/pl__walks/more.sql", "v::Int64", "(v * 2)::Int64")
    (planned,) = [
        h for h in site.json("plan", "--changed")["impact"]["history"] if h["model"] == keeper
    ]
    assert planned["keep_before"] == "2031-03-04 00:00:00"
    site.build("--changed")
    site.db.run("INSERT INTO walks (id, v, at) VALUES (99, 50, '2031-03-01 12:00:00')")
    sums = site.db.rows("SELECT sum(v) FROM tbl__daily GROUP BY day ORDER BY day")
    assert sums == [[120], [20], [20], [30], [30], [30]]


def test_refreshable_models_run_in_order_and_a_failing_one_is_reported(site):
    site.adopted_project()
    hourly = 'refresh "1 hour", order_by [n]'
    site.model(
        "best",
        """SELECT max(e.v + throwIf(e.v = 99, 'too large'))::Int64 AS n FROM __ref("events") AS e
           JOIN __ref("sibling") AS s USING id""",
        hourly,
    )
    site.model("shown", 'SELECT n::Int64 AS n FROM __ref("best")', "kind view")
    site.model("log", 'SELECT n::Int64 AS n FROM __ref("shown")', f"{hourly}, append true")
    site.model("doubled", 'SELECT (n * 2)::Int64 AS m FROM __ref("log")', "order_by [m]")
    site.build()
    assert site.db.rows("SELECT * FROM tbl__doubled") == [[18]]
    assert f"DEPENDS ON {site.db.name}.mv__best" in site.db.run("SHOW CREATE mv__log")

    site.add_rides(50, 1)
    refresh(site, "best")
    refresh(site, "log")
    assert set(site.scope("--select", "events")) == {"events", "totals", "best", "shown"}
    site.build("--select", "events")
    assert site.db.rows("SELECT * FROM tbl__doubled ORDER BY m") == [[18], [100]]
    assert "earlier refreshes" in site.warnings("--select", "log")["history_expired"]
    assert (site.scope("--changed"), site.warnings("--changed")) == ({}, {})

    site.add_rides(99, 1)
    site.db.run("SYSTEM REFRESH VIEW mv__best")
    wait_until(lambda: site.warnings("--changed"), "the refresh has failed")
    assert "too large" in site.warnings("--changed")["refresh_fails"]
    assert "too large" in site.refused("--select", "best")


@pytest.mark.sweep
@pytest.mark.parametrize("rebuild", ["swap", "drop"])
def test_a_dictionary_is_loaded_before_its_readers_and_hides_its_password(site, rebuild):
    site.adopted_project()
    for factor in (10, 20):
        weights(site, factor)
        with Writers(site.db, [writers.busy]):
            result = site.run(
                "build", "--auto-approve", "--changed", "--rebuild", rebuild, "--verbose"
            )
        assert is_weighed_by(site, factor)
    assert site.db.value("SELECT dictGet(dict__weights, 'word', 1)") == "it's"
    assert (site.scope("--changed"), site.warnings("--changed"), site.db.is_tidy()) == (
        {},
        {},
        True,
    )
    site.edit("pipelines/pl__main/weights.sql", "lifetime 0", "lifetime 9")
    assert "~ lifetime: 0 -> 9" in site.run("plan", "--changed").stdout

    kept = [result.stdout, result.stderr, site.run("plan", "--json").stdout]
    kept += [path.read_text() for path in (site.root / "target").rglob("*") if path.is_file()]
    kept += [site.db.run(f"SELECT * FROM {name}") for name in site.db.tables() if name[0] == "_"]
    assert "PASSWORD '***'" in "".join(kept)
    assert site.db.server.password not in "".join(kept)


def test_a_dictionary_named_by_a_string_is_shown_its_ref(site):
    site.adopted_project()
    weights(site, 1)
    site.model("weighed", WEIGHED.replace('__ref("weights")', "'weights'"))
    assert 'write __ref("weights")' in site.run("plan", code=1).stderr


def test_a_test_looks_keys_up_as_the_real_dictionary_does(site):
    site.write("seeds/raw.csv", "a,b,name,n\n1,x,one,\n2,y,two,5\n")
    site.write("seeds/raw.yml", "schema: {n: Nullable(Int8)}")
    query = """SELECT a::Int16 AS a, b::String AS b, name::String AS name, n::Nullable(Int8) AS n
               FROM __ref("raw")"""
    site.model("one", query, "kind dictionary, primary_key [a]")
    site.model("two", query, 'kind dictionary, primary_key [a, b], layout "sparse_hashed"')
    calls = [
        "dictGet({one}, 'name', a)",
        "dictGetString({one}, 'name', tuple(a))",
        "dictGet({one}, ('name', 'n'), a)",
        "dictGetOrDefault({two}, 'name', (a, 'y'), 'none')",
        "dictGetOrNull({one}, 'n', a)",
        "dictGet({one}, 'name', nullIf(a, 1))",
        "dictHas({two}, (a, dictGet({one}, 'b', a)))",
    ]
    names = {"one": '__ref("one")', "two": '__ref("two")'}
    found = ", ".join(call.format(**names) for call in calls)
    site.model(
        "found",
        f"""SELECT toString(({found}))::String AS r
            FROM (SELECT toInt16(number) AS a FROM numbers(3))""",
        "kind view",
    )
    site.build()
    real = site.db.value("SELECT toString(groupArray(r)) FROM view__found")
    assert "two" in real
    site.write(
        "tests/same.sql",
        f"""TEST (name "same"); WITH __ref__raw AS (
          SELECT 1 AS a, 'x' AS b, 'one' AS name, NULL AS n UNION ALL SELECT 2, 'y', 'two', 5),
          __expected__found AS (SELECT arrayJoin({real}) AS r) SELECT 1""",
    )
    assert site.json("test")["passed_count"] == 1
    site.edit("tests/same.sql", "__ref__raw", "__ref__one")
    assert site.json("test")["passed_count"] == 1
    site.edit("tests/same.sql", "'y', 'two'", "'y', 'deux'")
    assert site.json("test", code=1)["passed_count"] == 0


def test_a_model_waits_for_no_refresh_that_has_ended(site):
    site.adopted_project()
    hourly = 'refresh "1 HOUR", order_by [id]'
    site.model("best", 'SELECT id::UInt64 AS id FROM __ref("events")', hourly)
    site.model("log", 'SELECT id::UInt64 AS id FROM __ref("best")', f"{hourly}, append true")
    site.build()
    site.edit("pipelines/pl__main/best.sql", 'refresh "1 HOUR", ', "")
    assert "earlier refreshes" in site.warnings("--changed")["history_expired"]
    site.build("--changed")
    assert "DEPENDS" not in site.db.run("SHOW CREATE mv__log")


def test_a_deployment_is_judged_below_its_null_step_and_for_a_new_schedule(virtual):
    virtual.adopted_project()
    virtual.edit("pipelines/pl__main/events.sql", "order_by [id]", 'engine "Null"')
    virtual.release()
    virtual.edit("pipelines/pl__main/events.sql", '("feed")', '("feed") WHERE id > 99')
    audit = virtual.json("deployment", "audit", virtual.stage(), code=None)
    assert audit["assessment"] == "not_ready"
    virtual.edit("pipelines/pl__other/sibling.sql", "order_by", 'refresh "1 DAY", order_by')
    assert "sibling" in virtual.staged_models()


@pytest.mark.slow
def test_every_kind_is_staged_promoted_rolled_back_and_cleaned_up(virtual):
    virtual.adopted_project()
    virtual.model("more", WEIGHED.replace("id::", "(id + 500)::"), 'into "weighed"')
    virtual.model(
        "sum", 'SELECT sum(w)::Int64 AS w FROM __ref("weighed")', 'refresh "1 DAY", order_by [w]'
    )
    ask = ("query", """SELECT dictGet(__ref("weights"), 'weight', 1), w FROM __ref("sum")""")
    answers = []
    for factor in (10, 20):
        weights(virtual, factor)
        deployment = virtual.stage()
        assert virtual.json("deployment", "audit", deployment)["assessment"] == "ready"
        virtual.promote(deployment)
        assert (virtual.staged_models(), virtual.warnings()) == (set(), {})
        answers.append(virtual.run(*ask, "--format", "TSV").stdout)
    assert answers == ["10\t400\n", "20\t800\n"]
    virtual.roll_back()
    assert virtual.run(*ask, "--format", "TSV").stdout == answers[0]
    assert virtual.sweep() == {deployment}
    assert not [name for name in virtual.db.tables() if deployment in name]

    weights(virtual, 10)
    virtual.edit("pipelines/pl__main/more.sql", "500", "600")
    assert virtual.staged_models() == {"more", "weighed", "sum"}
    virtual.release()
    assert virtual.sweep() == set()
    virtual.add_rides(11, 1)
    assert virtual.db.rows("SELECT * FROM tbl__weighed WHERE id % 100 = 11 ORDER BY id") == [
        [11, 10],
        [611, 10],
    ]


@pytest.mark.slow
def test_tables_of_another_database_feed_and_serve_as_lookups(site, request):
    other = type(site.db)(site.db.server, f"{site.db.name}_other")
    other.create()
    request.addfinalizer(other.drop)
    other.run(RIDES_TABLE.format(engine="MergeTree"))
    other.run(writers.numbered(0, 50))
    other.run("CREATE VIEW factors AS SELECT number AS k, number + 1 AS f FROM numbers(5)")
    site.source("feed", kind="stream_table", database=other.name, table_name="ride")
    site.source("factors", kind="stream_table", database=other.name, table_name="factors")
    site.model(
        "events",
        """SELECT rides.id::UInt64 AS id, (rides.v * f)::Int64 AS w FROM __source("feed")
           JOIN __ref("factors", ref_type="reference") ON factors.k = rides.k""",
    )
    assert f"which database '{other.name}' does not have" in site.refused()
    site.edit("sources/feed.yml", '"ride"', '"rides"')
    for rebuild in ("auto", "swap", "drop"):
        with Writers(other, [writers.busy, writers.identical]):
            assert site.build("--rebuild", rebuild)["replays"][0]["delivery"] == "exact"
        expected = other.rows("SELECT count(), sum(v * (k + 1)) FROM rides")
        assert site.db.rows("SELECT count(), sum(w) FROM tbl__events") == expected
    assert (site.scope("--changed"), site.warnings()) == ({}, {})
    assert "no replay_boundary" in site.refused("--select", "events", "--start-time", "2020-01-01")
    assert set(other.tables()) == {"rides", "factors"}


@pytest.mark.xdist_group("shards")
@pytest.mark.sweep
@pytest.mark.parametrize("mode", ["sharded", "sharded_virtual"])
def test_every_kind_works_on_shards(request, cluster_db, mode):
    site = request.getfixturevalue(mode)
    site.db.create()
    site.db.everywhere(RIDES_TABLE.format(engine="MergeTree"))
    for number, node in enumerate(site.db.nodes):
        node.run(writers.numbered(100 * number, 10))
    site.source("feed", kind="stream_table", table_name="rides")
    site.model("step", f'SELECT {COLUMNS} FROM __source("feed")', 'engine "Null"')
    site.model("more", WEIGHED.replace('__source("feed")', '__ref("step")'), 'into "weighed"')
    site.model(
        "sum", 'SELECT sum(w)::Int64 AS w FROM __ref("weighed")', 'refresh "1 DAY", order_by [w]'
    )
    for factor in (10, 20):
        weights(site, factor)
        site.edit("pipelines/pl__main/weighed.sql", "[id]", '[id], indexes (i "w TYPE minmax")')
        site.release() if mode == "sharded_virtual" else site.build()
        assert site.query('SELECT w FROM __ref("sum")') == [[80 * factor]]
    site.db.nodes[1].run(writers.numbered(201, 1))
    assert site.query('SELECT w FROM __ref("weighed") WHERE id = 201') == [[20], [20]]
    assert site.query('SELECT count() FROM __ref("raw")') == [[5]]
    is_idle = site.staged_models() if mode == "sharded_virtual" else site.scope("--changed")
    assert (len(is_idle), site.db.is_tidy()) == (0, True)


@pytest.mark.slow
def test_a_build_with_a_dictionary_is_cleaned_up_wherever_it_is_killed(site, proxy):
    site.adopted_project()
    weights(site, 1)
    site.build()
    factors = iter(range(2, 1000))

    def command():
        weights(site, next(factors))
        return "build", "--auto-approve", "--changed"

    def check():
        site.add_rides(site.db.count("rides"), 2)
        factor = site.db.value("SELECT dictGet(dict__weights, 'weight', 1)")
        assert is_weighed_by(site, factor)

    assert disturb_each_step(site, proxy, "killed", command, check, victims=some_steps()) > 20
