"""Which models that a person writes `stb adopt` takes for a live view. The rows that ClickHouse
gives for both say what is right."""

import re

from rig.site import RIDES_TABLE

SOURCES = {
    "rides": '__source("rides")',
    "zones": '__ref("zones", ref_type="reference")',
}
AB = "a UInt64, b Int64"
# The columns of the table, the live view, and models for it. A `!` marks one with other rows.
CASES = [
    (
        AB,
        "SELECT v AS b, id AS a FROM rides WHERE v BETWEEN 5 AND 90",
        "select cast(id as UInt64) a, CAST(r.v, 'BIGINT') b from rides r where v between 5 and 90",
        "WITH 5 AS low SELECT id::UInt64 AS a, v::Int64 AS b FROM rides WHERE b >= low AND b <= 90",
        "WITH old AS (SELECT v AS b, id AS a FROM rides WHERE v BETWEEN 5 AND 90)"
        " SELECT a::UInt64 AS a, old.b::Int64 AS b FROM old",
        "!SELECT id::UInt64 AS a, v::Int64 AS b FROM rides",
        "!SELECT id::UInt64 AS a, v::Int64 AS b FROM rides WHERE v BETWEEN 5 AND 91",
        "!SELECT id::UInt8::UInt64 AS a, v::Int64 AS b FROM rides WHERE v BETWEEN 5 AND 90",
        "!SELECT id::UInt64 AS a, v::Int64 AS b FROM rides WHERE v BETWEEN 5 AND 90 LIMIT 9",
        "!SELECT b::UInt64 AS a, old.a::Int64 AS b"
        " FROM (SELECT v AS b, id AS a FROM rides WHERE v BETWEEN 5 AND 90) AS old",
    ),
    (
        "code UInt8, weight Int64, note String",
        "SELECT * FROM (SELECT k AS code, v AS weight FROM rides)",
        "SELECT code::UInt8 AS code, weight::Int64 AS weight, ''::String AS note"
        " FROM (SELECT k AS code, v AS weight FROM rides)",
        "!SELECT code::UInt8 AS code, weight::Int64 AS weight, '-'::String AS note"
        " FROM (SELECT k AS code, v AS weight FROM rides)",
    ),
    (
        "v Int8",
        "SELECT v * 3 AS v FROM rides WHERE v > 100",
        "SELECT v::Int8 AS v FROM (SELECT v * 3 AS v FROM rides WHERE v > 100)",
        "SELECT (r.v * 3)::Int8 AS v FROM rides AS r WHERE r.v * 3 > 100",
        "!SELECT (v * 3)::Int8 AS v FROM rides WHERE v > 100",
        "!SELECT (v * 3)::Int8 AS v FROM rides AS r WHERE r.v > 100",
    ),
    (
        "id UInt8",
        "SELECT id FROM rides WHERE id < 100",
        "SELECT r.id::UInt8 AS id FROM rides AS r WHERE r.id < 100",
        "!SELECT id::UInt8 AS id FROM rides WHERE id < 100",
    ),
    (
        "k UInt64, n UInt64",
        "SELECT count() AS n, k FROM rides GROUP BY 2",
        "SELECT k::UInt64 AS k, COUNT()::UInt64 AS n FROM rides GROUP BY k",
        "SELECT k::UInt64 AS k, count(*)::UInt64 AS n FROM rides GROUP BY 1",
        "!SELECT k::UInt64 AS k, count()::UInt64 AS n FROM rides GROUP BY k, part",
    ),
    (
        "half UInt8, n UInt64",
        "SELECT k / 2 AS half, count() AS n FROM rides GROUP BY ALL",
        "!SELECT (k / 2)::UInt8 AS half, count()::UInt64 AS n FROM rides GROUP BY ALL",
    ),
    (
        "half UInt8",
        "SELECT DISTINCT k / 2 AS half FROM rides",
        "!SELECT DISTINCT (k / 2)::UInt8 AS half FROM rides",
        "!SELECT (k / 2)::UInt8 AS half FROM rides",
    ),
    (
        AB,
        "SELECT id AS a, weight AS b FROM rides LEFT JOIN zones ON k = code",
        "SELECT r.id::UInt64 AS a, z.weight::Int64 AS b FROM rides r"
        " LEFT OUTER JOIN zones z ON r.k = z.code",
        "!SELECT id::UInt64 AS a, weight::Int64 AS b FROM rides JOIN zones ON k = code",
        "!SELECT id::UInt64 AS a, weight::Int64 AS b FROM rides LEFT JOIN zones ON part = code",
        "!SELECT id::UInt64 AS a, ifNull(weight, 1)::Int64 AS b FROM rides"
        " LEFT JOIN zones ON k = code SETTINGS join_use_nulls = 1",
    ),
    (
        AB,
        "SELECT r.id AS a, z.v AS b FROM rides r JOIN zones z ON r.k = z.code",
        "!SELECT z.id::UInt64 AS a, z.v::Int64 AS b FROM rides z JOIN zones r ON z.k = r.code",
    ),
    (
        AB,
        "WITH 2 AS n SELECT id AS a, (SELECT count() * n FROM zones) AS b FROM rides",
        "!WITH 3 AS n SELECT id::UInt64 AS a, (SELECT count() * n FROM zones)::Int64 AS b"
        " FROM rides",
    ),
    (
        AB,
        "SELECT id AS a, arraySum(arrayMap(x -> x + v, [1])) AS b FROM rides",
        "!SELECT id::UInt64 AS a, arraySum(arrayMap(v -> v + v, [1]))::Int64 AS b FROM rides",
    ),
    (
        "a UInt64, b Int64 DEFAULT 4",
        "SELECT id AS a FROM rides",
        "SELECT id::UInt64 AS a, 4::Int64 AS b FROM rides",
        "!SELECT id::UInt64 AS a, 0::Int64 AS b FROM rides",
    ),
]


def test_a_model_passes_exactly_if_it_gives_the_rows_of_the_live_view(site):
    db = site.db
    db.create()
    db.run(RIDES_TABLE.format(engine="MergeTree"))
    db.run(
        "CREATE TABLE zones (code UInt8, weight Int32, v Int64) ENGINE = MergeTree ORDER BY code"
    )
    db.run("INSERT INTO zones VALUES (0, 10, -1), (1, 20, -2)")
    for name in SOURCES:
        site.source(name, kind="stream_table", table_name=name)
    models = {}
    for columns, live, *written in CASES:
        for sql in written:
            name = f"case_{len(models)}"
            models[name] = sql
            db.run(f"CREATE TABLE {name} ({columns}) ENGINE = MergeTree ORDER BY ()")
            db.run(f"CREATE MATERIALIZED VIEW {name}_mv TO {name} AS {live}")
            with_refs = re.sub("rides|zones", lambda found: SOURCES[found[0]], sql.lstrip("!"))
            site.model(name, with_refs, f'relation_name {name}, order_by ["tuple()"]')
    site.add_rides(0, 400)

    said = site.run("adopt", code=1, stdin="n\n").stderr
    refused = set(re.findall(r"model '(\w+)' cannot adopt", said))
    for name, sql in models.items():
        is_same = sorted(db.rows(sql.lstrip("!"))) == sorted(db.rows(f"SELECT * FROM {name}"))
        assert is_same != sql.startswith("!"), sql
    wrong = [sql for name, sql in models.items() if (name in refused) != sql.startswith("!")]
    assert wrong == [], said
