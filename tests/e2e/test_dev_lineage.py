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
}


def links(dev, owner, column):
    traced = dev.post("trace", owner=owner, column=column)["links"]
    return {
        tuple("{owner}.{column}".format(**link[end]) for end in ("from", "to")) for link in traced
    }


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
    assert links(serve(site), "deep", "out") == {("feed.v", "a.x"), ("a.x", "deep.out")}
