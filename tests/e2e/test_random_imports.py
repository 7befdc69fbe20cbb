"""Seeded property test: any hand-made database can be imported and adopted under live writers, and
then holds what its twin does, which keeps the hand-made views. STB_SEEDS=100 runs more seeds."""

import json
import os
import random
import re
from collections import Counter
from dataclasses import dataclass

import pytest
from rig.importing import Imported, inner_table, stored_tables
from rig.readers import SteadyReader
from rig.site import RIDES_TABLE
from rig.warehouse import Database, ServerError
from rig.writers import Writers, asynchronous, busy, numbered

SEEDS = int(os.environ.get("STB_SEEDS", "4"))
TABLE_NAMES = ["t{}", "Order{}", "daily_{}_mv", "tbl__t{}", "my table {}", "größe-{}", "{}`s"]
KEY_NAMES = ["k", "k", "k", "group", "the key", "w"]
VALUE_NAMES = ["v", "v", "v", "sum(v)", "a`b", "w", "seq"]
VALUE_TYPES = ["Int64", "Int64", "Int8", "Nullable(Int32)", "Float64", "Int16"]
KEY_TYPES = ["UInt8", "UInt8", "UInt16", "Int64"]
EXTRAS = [
    "note LowCardinality(String) COMMENT 'It''s \"free\"'",
    "tags Array(UInt8) CODEC(ZSTD(3))",
    "state Enum8('new' = 3, 'old' = 5)",
    "born Date",
    "twice UInt64 DEFAULT id * 2",
    "odd UInt8 MATERIALIZED id % 2",
    "next UInt64 ALIAS id + 1",
    "INDEX by_id id TYPE minmax GRANULARITY 2",
]
# Each gives id, {k} and {v} from the input {T}, which has id, {K} and {V}.
ROWS = [
    "SELECT id, {K} AS {k}, {V} AS {v} FROM {T}",
    "SELECT {V} + 1 AS {v}, id, {K} AS {k} FROM {T} WHERE {K} < 4",
    "SELECT id, {K} AS {k}, {V} * 7 AS {v} FROM {T} WHERE {v} > 130 OR {v} = 0",
    "SELECT id, {V} * 9 AS {v}, toUInt8({v} > 200) AS {k} FROM {T}",
    "SELECT id, {K} / 2 AS {k}, {V} + {k} * 2 AS {v} FROM {T}",
    "SELECT DISTINCT id, k AS {k}, v AS {v} FROM rides",
    "SELECT id, {K} AS {k}, CAST({V} AS Nullable(Int64)) AS {v} FROM {T} WHERE {K} IN chosen",
    "SELECT u.id AS id, u.{K} AS {k}, u.{V} + z.weight AS {v} FROM {T} u"
    " LEFT JOIN zones z ON u.{K} = z.code",
    "SELECT id, code AS {k}, weight AS {v} FROM (SELECT *, {K} AS code FROM {T}) AS u"
    " JOIN zones USING (code)",
    "SELECT id, {K} AS {k}, ifNull(weight, -1) AS {v} FROM {T} LEFT JOIN zones ON {K} = code"
    " SETTINGS join_use_nulls = 1",
    "SELECT id, {K} AS {k}, dictGet('weights', 'weight', toUInt64({K})) AS {v} FROM {T}",
    "SELECT id, {K} AS {k}, step AS {v} FROM {T} ARRAY JOIN [100, 200] AS step",
    "SELECT id, {K} AS {k}, {v} FROM {T} ARRAY JOIN [{K}, 300] AS {v}",
    "SELECT id, {K} AS {k}, {V} AS {v} FROM {T} UNION ALL SELECT id, 9, -{V} FROM {T}",
    "SELECT * FROM (SELECT id, {K} AS {k}, {V} AS {v} FROM {T} UNION ALL SELECT id, 9, 1 FROM {T})",
    "WITH 3 AS least_key, low AS (SELECT * FROM {T} WHERE {K} <= least_key)"
    " SELECT id, {K} AS {k}, CASE WHEN {V} BETWEEN 10 AND 50 THEN 1 ELSE 2 END AS {v} FROM low",
    "SELECT * FROM (SELECT id, {K} AS {k}, {V} AS {v} FROM {T})"
    " WHERE {k} NOT IN (SELECT code FROM zones WHERE weight > 25)",
    "SELECT * EXCEPT spare FROM (SELECT id, {K} AS {k}, 0 AS spare, {V} AS {v} FROM {T})",
    "SELECT u.* REPLACE ({v} + 1 AS {v}) FROM (SELECT id, {K} AS {k}, {V} AS {v} FROM {T}) AS u",
]
SUMS = [
    "SELECT {K} AS {k}, count() AS n, sum(toInt64(ifNull({V}, 0))) AS {v} FROM {T} GROUP BY {k}",
    "SELECT count() AS n, sum(id) AS {v}, {K} * 70 AS {k} FROM {T} GROUP BY 3",
    "SELECT {K} % 2 AS {k}, count() AS n, sum(id % 7) AS {v} FROM {T} GROUP BY ALL",
    "SELECT {K} + 1 AS {k}, count() AS n, count() * ({K} + 1) AS {v} FROM {T} GROUP BY {k}",
]
STATES = "SELECT {K} AS {k}, uniqExactState(id) AS ids, max(id) AS top FROM {T} GROUP BY {k}"
EVERY_COLUMN = "asterisk_include_materialized_columns = 1, asterisk_include_alias_columns = 1"
QUERIES = [
    "SELECT * FROM {T}",
    "SELECT {K}, count(), max({V}) FROM {T} GROUP BY {K}",
    "SELECT {K} AS {k}, uniqExact(id) AS {v} FROM {T} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3",
    "SELECT u.id, z.* FROM {T} AS u JOIN zones AS z ON u.{K} = z.code",
    "SELECT id, rank() OVER (PARTITION BY {K} ORDER BY id) AS {v} FROM {T}",
]


def quoted(name):
    return "`" + name.replace("`", "\\`") + "`"


@dataclass
class Rows:
    """A table with the columns id, `key` and `value`."""

    name: str
    key: str = "k"
    value: str = "v"
    is_inner: bool = False
    is_stored: bool = True


class Warehouse:
    """Makes up statements, and keeps those that the server takes. In them, <<name>> is the inner
    table of a view."""

    def __init__(self, db, rng):
        self.db, self.rng = db, rng
        self.statements, self.tables = [], [Rows("rides")]
        self.readings, self.growing, self.refreshed = {"weights": "SELECT * FROM {}"}, [], []
        login = f"USER '{db.server.username}' PASSWORD '{db.server.password}'"
        db.create()
        assert self.make(
            RIDES_TABLE.format(engine="MergeTree"),
            "CREATE TABLE zones (code UInt8, weight Int32) ENGINE = MergeTree ORDER BY code",
            "INSERT INTO zones VALUES (0, 10), (1, 20), (2, 30), (3, 400)",
            "CREATE TABLE chosen ENGINE = Log AS SELECT arrayJoin([1, 2, 4]) AS code",
            f"""CREATE DICTIONARY weights (weight Int64, code UInt64) PRIMARY KEY code
                SOURCE(CLICKHOUSE(TABLE 'zones' WHERE 'code > 0' {login}))
                LAYOUT({rng.choice(["FLAT", "HASHED"])}()) LIFETIME(MIN 100 MAX 200)""",
        )

    def run(self, db, sql):
        db.run(re.sub("<<(.*?)>>", lambda found: inner_table(db, found[1]), sql))

    def make(self, *statements):
        before = self.db.tables()
        try:
            for sql in statements:
                self.run(self.db, sql)
        except ServerError:
            for name in self.db.tables().keys() - before.keys():
                self.db.run(f"DROP TABLE IF EXISTS {quoted(name)} SYNC")
            return False
        self.statements += statements
        return True

    def query(self, shapes, made, is_driven=True):
        table = self.rng.choice([t for t in self.tables if t.is_stored or is_driven])
        name = f"<<{table.name}>>" if table.is_inner and is_driven else quoted(table.name)
        names = {"K": table.key, "V": table.value, "k": made.key, "v": made.value}
        return self.rng.choice(shapes).format(T=name, **{a: quoted(b) for a, b in names.items()})

    def filled(self, made, columns, storage, sql):
        name = quoted(made.name)
        if made.is_inner:
            declared = f"({columns})" if self.rng.random() < 0.4 else ""
            return [f"CREATE MATERIALIZED VIEW {name} {declared} ENGINE = {storage} AS {sql}"]
        return [
            f"CREATE TABLE {name} ({columns}) ENGINE = {storage}",
            f"CREATE MATERIALIZED VIEW {quoted(made.name + '_mv')} TO {name} AS {sql}",
        ]

    def add_rows(self, made):
        rng = self.rng
        made.is_stored = made.is_inner or rng.random() < 0.85
        columns = [
            "id UInt64",
            f"{quoted(made.key)} {rng.choice(KEY_TYPES)}",
            f"{quoted(made.value)} {rng.choice(VALUE_TYPES)}",
            *rng.sample(EXTRAS, rng.randrange(4) if made.is_stored else 0),
        ]
        rng.shuffle(columns)
        storage = rng.choice(["MergeTree ORDER BY id", "MergeTree PARTITION BY id % 2 ORDER BY ()"])
        storage = storage if made.is_stored else "Null"
        statements = self.filled(made, ", ".join(columns), storage, self.query(ROWS, made))
        for n in range(0 if made.is_inner else rng.choice([0, 0, 1, 2])):
            view, sql = quoted(f"{made.name}_more{n}"), self.query(ROWS, made)
            statements.append(f"CREATE MATERIALIZED VIEW {view} TO {quoted(made.name)} AS {sql}")
        if not self.make(*statements):
            return False
        self.tables.append(made)
        if made.is_stored:
            self.readings[made.name] = "SELECT * FROM {}"
            self.growing.append(f"count() FROM {quoted(made.name)}")
        return True

    def add_sums(self, made):
        key, value = quoted(made.key), quoted(made.value)
        columns = f"{key} {self.rng.choice(KEY_TYPES)}, n UInt64, {value} Int64"
        storage = f"SummingMergeTree ORDER BY {key}"
        if not self.make(*self.filled(made, columns, storage, self.query(SUMS, made))):
            return False
        self.readings[made.name] = f"SELECT {key}, sum(n), sum({value}) FROM {{}} GROUP BY 1"
        self.growing.append(f"sum(n) FROM {quoted(made.name)}")
        return True

    def add_states(self, made):
        key = quoted(made.key)
        columns = f"""{key} Int64, ids AggregateFunction(uniqExact, UInt64),
                      top SimpleAggregateFunction(max, UInt64)"""
        made.is_inner = False
        storage = f"AggregatingMergeTree ORDER BY {key}"
        if not self.make(*self.filled(made, columns, storage, self.query([STATES], made))):
            return False
        self.readings[made.name] = (
            f"SELECT {key}, uniqExactMerge(ids), max(top) FROM {{}} GROUP BY 1"
        )
        return True

    def add_query(self, made):
        sql = self.query(QUERIES, made, is_driven=False)
        refreshes = self.rng.random() < 0.3
        schedule = "REFRESH EVERY 1 YEAR ENGINE = MergeTree ORDER BY ()" if refreshes else ""
        kind = "MATERIALIZED VIEW" if refreshes else "VIEW"
        if not self.make(f"CREATE {kind} {quoted(made.name)} {schedule} AS {sql}"):
            return False
        self.readings[made.name] = "SELECT * FROM {}"
        if refreshes:
            self.refreshed.append(made.name)
            self.db.run(f"SYSTEM WAIT VIEW {quoted(made.name)}")
        else:
            self.growing.append(f"count() FROM {quoted(made.name)}")
        return True

    def grow(self, count):
        rng = self.rng
        kinds = [self.add_rows] * 5 + [
            self.add_sums,
            self.add_sums,
            self.add_states,
            self.add_query,
        ]
        for n in range(count):
            for _ in range(20):
                name = rng.choice(TABLE_NAMES).format(n)
                made = Rows(
                    name, rng.choice(KEY_NAMES), rng.choice(VALUE_NAMES), rng.random() < 0.4
                )
                if made.key != made.value and rng.choice(kinds)(made):
                    break

    def contents(self, db, views):
        """`views` has the name of the view that refreshes each table."""
        for name in self.refreshed:
            db.run(f"SYSTEM REFRESH VIEW {quoted(views[name])}")
            db.run(f"SYSTEM WAIT VIEW {quoted(views[name])}")
        found = {}
        for name, sql in self.readings.items():
            sql = f"{sql.format(quoted(name))} SETTINGS {EVERY_COLUMN} FORMAT JSONEachRow"
            rows = map(json.loads, db.run(sql).splitlines())
            found[name] = sorted(json.dumps(row, sort_keys=True) for row in rows)
        return found


def expect_equal(found, expected):
    """Shows a few of the rows that differ, and not all."""
    for name in expected:
        ours, theirs = Counter(found[name]), Counter(expected[name])
        assert ours == theirs, (name, list(ours - theirs)[:3], list(theirs - ours)[:3])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_hand_made_database(tmp_path, db, seed):
    warehouse = Warehouse(db, random.Random(seed))
    warehouse.grow(min(4 + seed, 7))
    print(*warehouse.statements[5:], sep=";\n")
    db.run(numbered(0, 200))
    site = Imported(tmp_path / "site", db)
    tables = stored_tables(db)

    with (
        Writers(db, [busy, asynchronous], 0.05) as writers,
        SteadyReader(db, "1", *warehouse.growing),
    ):
        lines = site.take()
        site.run("check")
        site.json("adopt", "--auto-approve")
        writers.wait_for_inserts()
    others = {n: x["reason"] for n, x in lines.items() if x["outcome"] not in ("model", "part")}
    assert others == dict.fromkeys(["rides", "zones", "chosen"]), others
    # A refresh makes a new table.
    assert len(set(tables) - set(stored_tables(db))) <= len(warehouse.refreshed)
    site.expect_nothing_to_build()

    twin = Database(db.server, f"{db.name}_twin")
    twin.create()
    try:
        for sql in warehouse.statements:
            warehouse.run(twin, sql)
        twin.run(f"INSERT INTO rides SELECT * FROM {db.name}.rides")
        expected = warehouse.contents(twin, {name: name for name in warehouse.refreshed})
    finally:
        twin.drop()
    views = {name: f"mv__{line['name']}" for name, line in lines.items()}
    expect_equal(warehouse.contents(db, views), expected)
    site.build("--allow-history-loss")
    expect_equal(warehouse.contents(db, views), expected)
