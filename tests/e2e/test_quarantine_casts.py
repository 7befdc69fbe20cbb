"""Quarantine against ClickHouse itself: a row is bad exactly when the author's cast throws."""

import os
import random
from collections import defaultdict

import pytest
from rig.warehouse import ServerError

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("STB_SEED", "6"))
ENUM = "Enum8('a' = 1, 'String' = -3, 'it''s' = 0)"

# fmt: off
TEXTS = [
    "", " 1", "1 ", "0", "1", "01", "+1", "-3", "-", "+-1", "300", "1.5", "1e7", "1e999", ".",
    "99999999", "9" * 30, "9" * 90, "0x1f", "x", "a", "it's", "String", "true", "Yes", "NULL",
    "é", "1\n", "1\0", "2031-03-09", "2031-13-45", "2031-03-09 14:05:00.25", "2299-01-01 00:00:00",
    "1700000000", "10:00:00", "10.0.0.1", "10.0.0", "::1", "{}", '{"a": "x"}', '{"a": 1}', "[1]",
    "61f0c404-5cb3-11e7-907b-a6006ad3dba0", "z1f0c404-5cb3-11e7-907b-a6006ad3dba0", "nan", "null",
]


def quoted(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def random_text(rng):
    """A slip of the hand in one of the texts above."""
    text = rng.choice(TEXTS)
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice("0159-+.:e ") + text[at + rng.randint(0, 1):]


def sources(rng):
    """Type to values."""
    def some(count):
        return [quoted(text) for text in rng.sample(TEXTS, count)]

    def number():
        return rng.choice([-1, 1]) * rng.randint(0, 10 ** rng.randint(1, 18))

    return {
        "String": [quoted(text) for text in TEXTS + [random_text(rng) for _ in range(12)]],
        "LowCardinality(Nullable(String))": ["NULL", "'1'", "'2031-03-09'", *some(2)],
        "FixedString(4)": ["'1'", "'300'", "'a'", "'true'", "''"],
        "Nullable(Int64)": ["NULL", "0", "1", "-3", "253", "257", "9223372036854775807", number()],
        "UInt256": ["1", "toUInt256(-1)"],
        "Float64": ["nan", "-inf", "1.5", "-0.5", "257", "1e7", "2.2e7", "1e300", number() / 7],
        "Decimal(38, 2)": ["'1.5'", "'-0.5'", "'-1'", "'300'", "'1e30'", f"'{number()}'"],
        "DateTime64(3)": ["'1970-01-01 00:00:01'", "'1960-01-01'", "'2299-01-01'"],
        "Enum8('a' = 1, 'Float' = 5)": ["'a'", "'Float'"],
        "IPv6": ["'::1'", "'::ffff:10.0.0.1'"],
        "Dynamic": ["NULL", "1", "'1'", "'x'", "1.5", "300", "[1]"],
        "Array(Nullable(String))": ["[]", "['1', '300']", "['1', 'x']", "[NULL]", "['a']"],
        "Array(Array(Float64))": ["[[1], []]", "[[1], [nan]]"],
        "Map(String, String)": ["map('1', '2')", "map('x', '2')", "map('1', 'x')"],
        "Tuple(String, String)": ["('1', 'x')", "('x', '1')"],
        "Tuple(b String, a String)": ["('1', 'x')", "('x', '1')"],
    }


SCALARS = [
    "UInt8", "INT", "UInt64", "Int256", "Nullable(Int16)", "Float32", "Bool", "Nullable(Bool)",
    "Decimal(9, 2)", "Nullable(Decimal(38, 10))", "String", "LowCardinality(Nullable(String))",
    "FixedString(2)", "Date", "Date32", "DateTime('UTC')", "Nullable(DateTime)",
    "DateTime64(3, 'UTC')", "DateTime64(9)", "Time", "Time64(3)", "UUID", "IPv4", "Nullable(IPv4)",
    "IPv6", ENUM, "Nullable(Enum('a', 'x'))", "JSON(a UInt8)", "Dynamic",
    "SimpleAggregateFunction(max, UInt16)", "Variant(UInt8, Date, Array(UInt8))",
]
CONTAINERS = {
    "Array": ["Array(UInt8)", "Array(Nullable(Int8))", f"Array({ENUM})", "Array(Array(Int32))"],
    "Map": ["Map(UInt8, Nullable(Int8))", "Map(String, Float32)"],
    "Tuple": ["Tuple(UInt8, String)", "Tuple(a UInt8, b String)", "Tuple(c UInt8, d String)"],
}
# fmt: on


def targets_of(source):
    return CONTAINERS.get(source.split("(")[0], SCALARS)


def cast_each(db, table, target, ids):
    """Id to the value after the cast, for those rows whose cast does not throw."""
    listed = ", ".join(map(str, ids))
    try:
        return dict(
            db.rows(f"""SELECT id, toString(CAST(v AS {target})) FROM (
                        SELECT * FROM {table} WHERE id IN ({listed}) LIMIT 1000)""")
        )
    except ServerError:
        return (
            {}
            if len(ids) == 1
            else {k: v for n in ids for k, v in cast_each(db, table, target, [n]).items()}
        )


def ask_clickhouse(db, values):
    """Target to source number to `cast_each`, for the pairs that can be cast at all."""
    outcomes = defaultdict(dict)
    for number, (source, literals) in enumerate(values.items()):
        db.run(f"CREATE TABLE values_{number} (id UInt32, v {source}) ENGINE = Memory")
        rows = ", ".join(f"({n}, {literal})" for n, literal in enumerate(literals))
        db.run(f"INSERT INTO values_{number} VALUES {rows}", async_insert=0)
        for target in targets_of(source):
            if kept := cast_each(db, f"values_{number}", target, range(len(literals))):
                outcomes[target][number] = kept
    return outcomes


def make_trials(values, outcomes):
    """One row for each value and target. Its other columns hold something harmless."""
    literals = list(values.values())
    for model, by_source in enumerate(outcomes.values()):
        harmless = {number: min(kept) for number, kept in by_source.items()}
        for number in by_source:
            for n in range(len(literals[number])):
                picks = harmless | {number: n}
                yield model, number, n, [own[picks.get(i, 0)] for i, own in enumerate(literals)]


@pytest.mark.oldest_lacks("a cast to JSON that does not throw; see docs/quarantine.md")
def test_a_row_is_quarantined_exactly_when_its_cast_throws(site):
    db = site.db
    db.create()
    values = sources(random.Random(SEED))
    outcomes = ask_clickhouse(db, values)
    trials = list(make_trials(values, outcomes))

    columns = ", ".join(f"v{number} {source}" for number, source in enumerate(values))
    db.run(f"""CREATE TABLE rides (model UInt32, part Int32, off Int64, {columns},
               at DateTime64(3) DEFAULT now64()) ENGINE = MergeTree ORDER BY off""")
    site.adopted_source("feed", "rides", "offsets")
    for model, (target, by_source) in enumerate(outcomes.items()):
        casts = "".join(f"CAST(v{number} AS {target}) AS c{number}, " for number in by_source)
        site.model(
            f"m{model}",
            f"""SELECT {casts} part::Int32 AS _replay_partition, off::Int64 AS _replay_offset
                FROM __source("feed") WHERE model = {model}""",
            "order_by [_replay_offset], on_row_error quarantine",
        )

    def insert(partition):
        rows = ", ".join(
            f"({model}, {partition}, {offset}, {', '.join(map(str, cells))})"
            for offset, (model, _, _, cells) in enumerate(trials)
        )
        db.run(f"INSERT INTO rides (* EXCEPT at) VALUES {rows}", async_insert=0)

    insert(partition=0)
    site.build()
    insert(partition=1)

    found = defaultdict(list)
    letters = "SELECT kafka_offset, failed_columns FROM _streambuild_dead_letters"
    for offset, failed in db.rows(letters):
        found[offset].append(failed)
    for model, by_source in enumerate(outcomes.values()):
        cells = ", ".join(f"toString(c{number})" for number in by_source)
        for offset, *row in db.rows(f"SELECT _replay_offset, {cells} FROM tbl__m{model}"):
            found[offset].append(dict(zip(by_source, row, strict=True))[trials[offset][1]])

    differences, thrown = [], 0
    for offset, (model, number, n, cells) in enumerate(trials):
        target = list(outcomes)[model]
        thrown += n not in outcomes[target][number]
        expected = outcomes[target][number].get(n, [f"c{number}"])
        if found[offset] != [expected, expected]:
            differences.append(
                (list(values)[number], cells[number], target, expected, found[offset])
            )
    assert differences == []
    assert min(thrown, len(trials) - thrown) > 500
