"""Which columns a column is computed from."""

CASES = {
    # A query over `a` and `b`, which both have id, x and y, and what its column `out` comes from.
    "SELECT (x + y)::Int64 AS out FROM {a} WHERE id > 0": "a.x a.y",
    "SELECT 1::Int64 AS out FROM {a}": "",
    "SELECT (x * 2)::Int64 AS y, y::Int64 AS out FROM {a}": "a.x",
    "SELECT (y + 1)::Int64 AS y, (y + 1)::Int64 AS out FROM {a}": "a.y",
    "SELECT id::Int64 AS x, t.x::Int64 AS out FROM {a} AS t": "a.x",
    "SELECT (l.x + r.x)::Int64 AS out FROM {a} AS l JOIN {b} AS r ON l.id = r.id": "a.x b.x",
    "SELECT x::Int64 AS out FROM {a} AS l JOIN {b} AS r USING id": "a.x",
    "SELECT tbl__b.y::Int64 AS out FROM {a} JOIN {b} USING id": "b.y",
    "WITH c AS (SELECT y AS x FROM {a}) SELECT x::Int64 AS out FROM (SELECT * FROM c)": "a.y",
    "WITH x + 1 AS more SELECT more::Int64 AS out FROM {a}": "a.x",
    "SELECT z::Int64 AS out FROM (SELECT x AS z FROM {a} UNION ALL SELECT y FROM {b})": "a.x b.y",
    "SELECT x::Int64 AS out FROM (SELECT * REPLACE (y AS x) FROM {a})": "a.y",
    "SELECT one::Int64 AS out FROM {a} ARRAY JOIN [x, y] AS one": "a.x a.y",
    "SELECT arraySum(x -> x + id, [y])::Int64 AS out FROM {a}": "a.id a.y",
    "SELECT (x + (SELECT max(y) FROM {b}))::Int64 AS out FROM {a}": "a.x b.y",
    "SELECT t.1::Int64 AS out FROM (SELECT (x, 1) AS t FROM {a})": "a.x",
    "SELECT x::Int64 AS out FROM (SELECT * EXCEPT x, y AS x FROM {a})": "a.y",
    "SELECT y::Int64 AS out FROM (SELECT id, x, y FROM {a} UNION ALL SELECT * FROM {b})": "a.y b.y",
    "SELECT x::Int64 AS out FROM (SELECT * FROM {a} UNION ALL SELECT 1, y, x FROM {b})": "a.x b.y",
    "SELECT x::Int64 AS out FROM (SELECT x FROM {a} EXCEPT SELECT y FROM {b})": "a.x",
    "SELECT x::Int64 AS out FROM (SELECT COLUMNS('^x') FROM {a})": "a.x",
    "WITH c (p, q) AS (SELECT y, x FROM {a}) SELECT p::Int64 AS out FROM c": "a.y",
    "SELECT sipHash64(*)::Int64 AS out FROM {a}": "a.id a.x a.y",
    "SELECT count(*)::Int64 AS out FROM {a}": "",
    "SELECT (id + x)::Int64 AS out FROM {a} AS l RIGHT JOIN {b} AS r USING id": "a.x b.id",
    "WITH (SELECT y FROM {b}) AS m SELECT z::Int64 AS out FROM (SELECT m AS z FROM {a})": "b.y",
    "WITH c AS (SELECT x % 2 FROM {b}) SELECT (y % 2 IN c)::Int64 AS out FROM {a}": "a.y b.x",
    "SELECT (sum(x) OVER w)::Int64 AS out FROM {a} WINDOW w AS (ORDER BY id)": "a.id a.x",
}
JOINED = {
    # What a CTE selects from a join of `a AS o` and `b AS c`, and what is then read of that.
    ("c.*, o.y AS paid", "c.x"): "b.x",
    ("c.*, o.y AS paid", "`c.x` + paid"): "a.y b.x",
    ("c.*, o.y AS paid", "j.`c.y`"): "b.y",
    ("c.*, o.*", "x"): "a.x",
    ("*", "x + c.y"): "a.x b.y",
    ("c.x, o.x", "x"): "a.x",
    ("c.x, o.x", "c.x"): "b.x",
    ("o.*, c.y AS x", "x + o.x"): "a.x b.y",
    ("c.* EXCEPT y, o.* REPLACE (c.x AS y)", "y"): "b.x",
}
for (selected, read), origins in JOINED.items():
    inner = f"SELECT {selected} FROM {{a}} AS o JOIN {{b}} AS c ON o.id = c.id"
    CASES[f"WITH j AS ({inner}) SELECT ({read})::Int64 AS out FROM j"] = origins


def links(dev, owner, column):
    traced = dev.post("trace", owner=owner, column=column)["links"]
    return {
        tuple("{owner}.{column}".format(**link[end]) for end in ("from", "to")) for link in traced
    }


def unknown(dev, owner, column):
    gaps = dev.post("trace", owner=owner, column=column)["unknown"]
    return {"{owner}.{column}".format(**gap): gap["reason"] for gap in gaps}


def write_inputs(site):
    site.adopted_source("feed", "rides")
    sql = """SELECT id::UInt64 AS id, v::Int64 AS x, toInt64(_replay_timestamp)::Int64 AS y
             FROM __source("feed")"""
    site.model("a", sql)
    site.model("b", sql)


def test_names_resolve_as_clickhouse_resolves_them(site, serve):
    write_inputs(site)
    for number, sql in enumerate(CASES):
        site.model(f"m{number}", sql.format(a='__ref("a")', b='__ref("b")'), "kind view")
    dev = serve(site)
    assert dev.get("compile")["error_count"] == 0, dev.get("compile")
    found = {
        sql: " ".join(sorted(a for a, b in links(dev, f"m{n}", "out") if b == f"m{n}.out"))
        for n, sql in enumerate(CASES)
    }
    assert found == CASES
    assert not any(unknown(dev, f"m{n}", "out") for n in range(len(CASES)))


def test_clickhouse_agrees_on_which_columns_decide_each_case(db):
    """A column counts if the answer changes with it. `id` joins, so it stays as it is."""
    values = {"a.x": 10, "a.y": 200, "b.x": 3000, "b.y": 40000}

    def answer(sql, changed=None):
        x, y, bx, by = (value + (name == changed) for name, value in values.items())
        row = "(SELECT * FROM values('id UInt64, x Int64, y Int64', (1, {}, {})))".format
        tables = f"WITH tbl__a AS {row(x, y)}, tbl__b AS {row(bx, by)}"
        return sorted(
            db.server.rows(f"{tables} FROM ({sql.format(a='tbl__a', b='tbl__b')}) SELECT out")
        )

    for sql, origins in CASES.items():
        deciding = [name for name in values if answer(sql, name) != answer(sql)]
        assert deciding == [name for name in origins.split() if name in values], sql


def test_what_cannot_be_traced_is_said_to_be_unknown(site, serve):
    write_inputs(site)
    site.adopted_source("other", "others")
    feed, other, a = '__source("feed")', '__source("other")', '__ref("a")'
    queries = {
        "misspelt": (f"SELECT (x + z)::Int64 AS out FROM {a}", "to have a column 'z'"),
        "either": (f"SELECT w::Int64 AS out FROM {feed} f JOIN {other} o USING id", "any of 2"),
        "pattern": (f"SELECT sipHash64(COLUMNS('x'))::Int64 AS out FROM {a}", "a star"),
        "counted": (f"SELECT number::Int64 AS out FROM {a}, numbers(3) AS n", "numbers()"),
        "united": (
            f"SELECT v::Int64 AS out FROM (SELECT * FROM {feed} UNION ALL SELECT * FROM {other})",
            "by position",
        ),
    }
    for name, (sql, _) in queries.items():
        site.model(name, sql, "kind view")
    joined = f"SELECT o.*, 1 AS one FROM {feed} AS f JOIN {other} AS o USING id"
    site.model("sure", f"SELECT o.w::Int64 AS out FROM ({joined})", "kind view")
    dev = serve(site)
    for name, (_, reason) in queries.items():
        assert reason in unknown(dev, name, "out")[f"{name}.out"]
    assert links(dev, "sure", "out") == {("other.w", "sure.out")}
    assert set(unknown(dev, "a", "y")) == {"misspelt.out", "pattern.out"}
    assert unknown(dev, "a", "none")["a.none"] == "the project has no such column"


def test_a_trace_runs_to_the_sources_and_on_to_every_reader_but_not_sideways(site, serve):
    write_inputs(site)
    site.model("c", 'SELECT id::UInt64 AS id, (x + y)::Int64 AS z FROM __ref("a")')
    site.model("d", 'SELECT z::Int64 AS w, id::UInt64 AS n FROM __ref("c")', "kind view")
    assert links(serve(site), "a", "y") == {("feed.at", "a.y"), ("a.y", "c.z"), ("c.z", "d.w")}


def test_a_trace_follows_derived_columns_feeders_dictionaries_and_seeds(site, serve):
    site.adopted_source("feed", "rides")
    site.write("seeds/raw.csv", "k,w\n1,2\n")
    query = 'SELECT k::UInt8 AS k, w::Int64 AS weight FROM __ref("raw")'
    site.model("weights", query, "kind dictionary, primary_key [k]")
    header = 'order_by [x], columns (twice (type Int64, alias "x * 2"))'
    site.model("a", 'SELECT v::Int64 AS x FROM __source("feed")', header)
    query = """SELECT dictGet(__ref("weights"), 'weight', k)::Int64 AS x FROM __source("feed")"""
    site.model("more", query, 'into "a"')
    query = 'SELECT sum(twice)::Int64 AS n FROM __ref("a")'
    site.model("sum", query, 'refresh "1 DAY", order_by [n]')
    assert links(serve(site), "sum", "n") == {
        ("a.twice", "sum.n"),
        ("a.x", "a.twice"),
        ("feed.v", "a.x"),
        ("more.x", "a.x"),
        ("feed.k", "more.x"),
        ("weights.weight", "more.x"),
        ("raw.w", "weights.weight"),
    }


def test_ctes_that_each_read_the_last_one_twice_are_followed_once(site, serve):
    write_inputs(site)
    ctes = ['c0 AS (SELECT * FROM __ref("a"))']
    ctes += [f"c{n + 1} AS (SELECT * FROM c{n} UNION ALL SELECT * FROM c{n})" for n in range(60)]
    site.model("deep", f"WITH {', '.join(ctes)} SELECT x::Int64 AS out FROM c60", "kind view")
    ctes[1:] = [f"c{n + 1} AS (SELECT * FROM c{n} AS l, c{n} AS r)" for n in range(60)]
    site.model("wide", f"WITH {', '.join(ctes)} SELECT x::Int64 AS out FROM c60", "kind view")
    dev = serve(site)
    assert links(dev, "deep", "out") == {("feed.v", "a.x"), ("a.x", "deep.out")}
    assert links(dev, "wide", "out") or unknown(dev, "wide", "out")
