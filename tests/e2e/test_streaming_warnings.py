"""The warnings for streaming mistakes: each fires where it should, and stays quiet where not."""

import re

import pytest
from rig.authoring import PROJECT, SHOPS, write_model, write_shop

ORDERS = '__ref("orders")'
PLAIN = "order_by [s]"
SUMMING = 'order_by [s], engine "SummingMergeTree()"'
AGGREGATING = 'order_by [s], engine "AggregatingMergeTree()"'
REPLACING = 'order_by [s], engine "ReplacingMergeTree(at)"'
SELECT = "SELECT shop::String AS s"
ROWS = f"{SELECT} FROM {ORDERS}"
DATED = f"{SELECT}, at::DateTime AS at FROM {ORDERS}"


def grouped(columns, keys="s"):
    return f"{SELECT}, {columns} FROM {ORDERS} GROUP BY {keys}"


def warnings_of(project):
    """Each warning's number, and the text that it points at."""
    found = re.findall(
        r"^(\S+):(\d+):(\d+): warning: .*\[STB-COMPILE-(\d+)\]$",
        project.run("compile").stderr,
        re.M,
    )
    return [
        (int(code), project.read(file).splitlines()[int(line) - 1][int(column) - 1 :])
        for file, line, column, code in found
    ]


@pytest.mark.parametrize(
    ("header", "query", "code", "place"),
    [
        (SUMMING, grouped("id::String AS i, count()::UInt64 AS n", "s, i"), 111, "id::"),
        (SUMMING, grouped("toDate(at)::Date AS d", "shop, toDate(at)"), 111, "toDate"),
        (SUMMING, grouped("id::String AS i, count()::UInt64 AS n", "ALL"), 111, "id::"),
        (AGGREGATING, grouped("id::String AS i", "1, 2"), 111, "id::"),
        (
            SUMMING,
            f"WITH g AS (SELECT shop, id FROM {ORDERS} GROUP BY shop, id) "
            f"{SELECT}, id::String AS i FROM g",
            111,
            "id::",
        ),
        (SUMMING, grouped("avg(cents)::Float64 AS n"), 112, "avg("),
        (SUMMING, grouped("count(DISTINCT id)::UInt64 AS n"), 112, "count("),
        (SUMMING, grouped("maxIf(cents, id != '')::Nullable(Int64) AS n"), 112, "maxIf("),
        (SUMMING, grouped("(sum(cents) / count())::Float64 AS n"), 112, "sum("),
        (
            "order_by [s], engine \"ReplicatedSummingMergeTree('/t', 'r', n)\"",
            grouped("uniq(id)::UInt64 AS n, min(cents)::Int64 AS m"),
            112,
            "uniq(",
        ),
        (PLAIN, grouped("count()::UInt64 AS n"), 113, "GROUP BY"),
        (PLAIN, f"SELECT count()::UInt64 AS s FROM {ORDERS}", 113, "count()"),
        (AGGREGATING, grouped("count()::UInt64 AS n"), 113, "count()"),
        (REPLACING, grouped("max(at)::DateTime AS at, count()::UInt8 AS n"), 113, "GROUP BY"),
        ('order_by [s], engine "ReplacingMergeTree"', DATED, 114, "Replacing"),
        (PLAIN, f"{SELECT} FROM {SHOPS} a JOIN {ORDERS} b USING (shop)", 115, ORDERS),
        (
            PLAIN,
            f"WITH c AS (SELECT * FROM {SHOPS}) {SELECT} FROM c JOIN {ORDERS} b USING (shop)",
            115,
            ORDERS,
        ),
        (PLAIN, f"{ROWS} a JOIN {ORDERS} b USING (shop)", 116, f"{ORDERS} b"),
        (PLAIN, f"{ROWS} WHERE cents > (SELECT avg(cents) FROM {ORDERS})", 116, f"{ORDERS})"),
        (
            PLAIN,
            f"WITH c AS (SELECT * FROM {ORDERS}) {SELECT} FROM c a JOIN c b USING (shop)",
            116,
            "c b",
        ),
        (PLAIN, f"SELECT DISTINCT shop::String AS s FROM {ORDERS}", 117, "DISTINCT"),
        (PLAIN, f"{SELECT} FROM (SELECT * FROM {ORDERS} LIMIT 5)", 117, "LIMIT"),
        (PLAIN, f"{ROWS} LIMIT 1 BY id", 117, "LIMIT"),
        (PLAIN, f"{SELECT}, (rank() OVER (ORDER BY at))::Int8 AS n FROM {ORDERS}", 117, "rank"),
        (SUMMING, grouped("count()::UInt64 AS n") + " HAVING n > 5", 117, "HAVING"),
        (
            PLAIN,
            'SELECT id::String AS s FROM __source("feed") f '
            'JOIN __ref("orders", ref_type="reference") o ON f.kafka_key = o.id',
            118,
            '__ref("orders"',
        ),
        (PLAIN, f"{ROWS} WHERE at > now() - 60 AND at < now()", 119, "now() - 60"),
        (PLAIN, f"SELECT rand()::UInt32 AS s FROM {ORDERS}", 119, "rand()"),
    ],
)
def test_a_streaming_mistake_gets_one_warning(project, header, query, code, place):
    write_shop(project)
    write_model(project, header, query)
    ((found, text),) = warnings_of(project)
    assert found == code
    assert text.startswith(place)


@pytest.mark.parametrize(
    ("header", "query"),
    [
        (SUMMING, grouped("(sum(cents) / 100)::Float64 AS n, countIf(cents > 0)::UInt64 AS m")),
        (SUMMING, grouped("count()::UInt64 AS n, max(at)::DateTime AS at", "s, id")),
        (SUMMING, grouped("max(cents)::SimpleAggregateFunction(max, Int64) AS n")),
        (SUMMING, grouped("upper(s)::String AS u, count()::UInt64 AS n", "s, u")),
        (f'{SUMMING}, partition_by "d"', grouped("toDate(at)::Date AS d", "s, d")),
        (AGGREGATING, grouped("uniqState(id)::AggregateFunction(uniq, String) AS n")),
        (PLAIN, grouped("uniqState(id)::AggregateFunction(uniq, String) AS n")),
        (PLAIN, grouped("count()::UInt64 AS n", "s, _replay_partition, _replay_offset")),
        (REPLACING, grouped("max(o.at)::DateTime AS at").replace(ORDERS, f"{ORDERS} o")),
        (REPLACING, f"{DATED} LIMIT 1 BY shop"),
        ('order_by [s], engine "ReplacingMergeTree"', ROWS),
        (
            'order_by [_replay_offset], engine "ReplacingMergeTree"',
            f"{SELECT}, _replay_offset::Int64 AS _replay_offset FROM {ORDERS}",
        ),
        (PLAIN, f"{ROWS} o LEFT JOIN (SELECT DISTINCT shop FROM {SHOPS} LIMIT 9) x USING (shop)"),
        (PLAIN, f"{ROWS} WHERE shop IN (SELECT max(shop) FROM {SHOPS} GROUP BY city)"),
        (PLAIN, f"{SELECT} FROM (SELECT shop FROM {ORDERS} UNION ALL SELECT id FROM {ORDERS})"),
        (
            PLAIN,
            f"{SELECT}, (rank() OVER (PARTITION BY _replay_offset))::Int8 AS n FROM {ORDERS}",
        ),
        ("kind view", f"SELECT DISTINCT now()::DateTime AS s FROM {ORDERS} LIMIT 1"),
    ],
)
def test_a_sound_model_gets_none(project, header, query):
    write_shop(project)
    write_model(project, header, query)
    assert warnings_of(project) == []


def test_a_warning_is_silenced_by_its_code_for_a_model_or_the_project(project):
    write_shop(project)
    query = f"{ROWS} WHERE at < now() LIMIT 1"
    write_model(project, f"{PLAIN}, allow [STB-COMPILE-119]", query)
    assert [code for code, _ in warnings_of(project)] == [117]
    project.write(
        "streambuild_project.toml", f'{PROJECT}    [warnings]\n    allow = ["STB-COMPILE-117"]\n'
    )
    assert warnings_of(project) == []


LEDGER = '__source("ledger")'
QUARANTINED = f"{PLAIN}, on_row_error quarantine"
FEED = '__source("feed")'
TEXT = "JSONExtractString(kafka_value, 'n')"


@pytest.mark.parametrize(
    ("header", "query", "code", "place"),
    [
        (
            PLAIN,
            f"SELECT (cents * 100)::UInt64 AS s, cents::Int8 AS c FROM {ORDERS} WHERE s < 5",
            0,
            "",
        ),
        (
            PLAIN,
            f"{SELECT}, (cents * 100)::UInt64 AS cents FROM {ORDERS} WHERE cents < 5",
            123,
            "cents <",
        ),
        (
            PLAIN,
            f"{SELECT}, length(id)::UInt64 AS cents FROM {ORDERS} WHERE cents < 5",
            123,
            "cents <",
        ),
        (PLAIN, f"{SELECT}, (n + 1)::UInt64 AS n FROM {LEDGER} WHERE n < 5 OR n > 9", 123, "n < 5"),
        (PLAIN, f"{SELECT}, (l.n + 1)::UInt64 AS n FROM {LEDGER} l WHERE n < 5", 123, "n < 5"),
        (
            PLAIN,
            f"{SELECT} FROM (SELECT lower(id) AS shop FROM (SELECT * FROM {ORDERS}) WHERE "
            "shop > 'a')",
            123,
            "shop >",
        ),
        (
            "kind view",
            f"SELECT (-cents)::Int64 AS cents FROM {ORDERS} WHERE cents < 5",
            123,
            "cents <",
        ),
        (PLAIN, f"{SELECT}, id::UInt64 AS id FROM {LEDGER} WHERE id < 5", 0, ""),
        (
            PLAIN,
            f"{SELECT}, CAST(toUInt8(o.cents), 'UInt64') AS cents FROM {ORDERS} o WHERE cents < 5",
            0,
            "",
        ),
        (
            PLAIN,
            f"{SELECT}, (cents * 100)::UInt64 AS cents FROM {ORDERS} o WHERE o.cents < 5",
            0,
            "",
        ),
        (PLAIN, f"SELECT {TEXT}::String AS s FROM {FEED} WHERE s != ''", 0, ""),
        (
            PLAIN,
            f"{SELECT}, (-cents)::Int64 AS cents FROM {ORDERS} WHERE arrayExists(cents -> "
            "cents > 0, [1])",
            0,
            "",
        ),
        (
            PLAIN,
            f"{SELECT}, (-cents)::Int64 AS cents FROM {ORDERS} WHERE cents < 5 SETTINGS "
            "prefer_column_name_to_alias = 1",
            0,
            "",
        ),
        (QUARANTINED, f"SELECT toUInt32({TEXT})::UInt32 AS s FROM {FEED}", 124, "toUInt32"),
        (
            QUARANTINED,
            f"SELECT parseDateTimeBestEffort(x)::DateTime AS s FROM {LEDGER}",
            124,
            "parse",
        ),
        (QUARANTINED, f"SELECT ({TEXT}::UInt8 + 1)::UInt32 AS s FROM {FEED}", 124, TEXT),
        (QUARANTINED, f"{ROWS} o WHERE toDate(trimBoth(o.id)) > '2020-01-01'", 124, "toDate"),
        (
            QUARANTINED,
            f"WITH c AS (SELECT {TEXT} AS t FROM {FEED}) SELECT toUUID(t)::UUID AS s FROM c",
            124,
            "toUUID",
        ),
        (
            QUARANTINED,
            f"WITH {TEXT} AS t SELECT toFloat64(splitByChar(',', t)[1])::Int8 AS s FROM {FEED}",
            124,
            "toFloat64",
        ),
        (QUARANTINED, f"SELECT toInt8(id)::Int8 AS id, 1::Int8 AS s FROM {ORDERS}", 124, "toInt8"),
        (QUARANTINED, f"SELECT base64Decode(kafka_key)::String AS s FROM {FEED}", 124, "base64"),
        (PLAIN, f"SELECT toUInt32({TEXT})::UInt32 AS s FROM {FEED}", 0, ""),
        (QUARANTINED, f"SELECT {TEXT}::UInt32 AS s, toDate(s)::Date AS d FROM {FEED}", 0, ""),
        (QUARANTINED, f"SELECT toUInt32OrNull({TEXT})::UInt32 AS s FROM {FEED}", 0, ""),
        (
            QUARANTINED,
            f"SELECT toDate(at)::Date AS s, toInt8(cents)::Int8 AS c FROM {ORDERS}",
            0,
            "",
        ),
        (QUARANTINED, f"{ROWS} WHERE at > toDate('2020-01-01') AND at > '2020-01-01'::Date", 0, ""),
        (
            QUARANTINED,
            f"SELECT if(match(id, '^[0-9]$'), toInt8(id), 0)::Int8 AS s FROM {ORDERS}",
            0,
            "",
        ),
    ],
)
def test_hidden_columns_and_unguarded_parsing_are_told_from_harmless_sql(
    project, header, query, code, place
):
    write_shop(project)
    write_model(project, header, query, pipeline="own")
    found = [(number, text[: len(place)]) for number, text in warnings_of(project)]
    assert found == ([(code, place)] if code else [])


@pytest.mark.parametrize(
    ("engine", "aggregate", "is_sound"),
    [
        ("ReplacingMergeTree(at)", "sum(cents)", False),
        ("ReplacingMergeTree(at)", "count()", False),
        ("ReplacingMergeTree(at)", "max(cents)", False),
        ("ReplacingMergeTree(at)", "uniq(id)", True),
        ("ReplacingMergeTree(at)", "argMax(cents, at)", True),
        ("ReplicatedSummingMergeTree('/t', 'r')", "count()", False),
        ("SummingMergeTree", "max(cents)", False),
        ("SummingMergeTree", "sum(cents)", True),
        ("CollapsingMergeTree(sign)", "sum(cents)", False),
        ("CollapsingMergeTree(sign)", "sum(cents * sign)", True),
        ("MergeTree", "count()", True),
    ],
)
def test_an_aggregate_over_rows_that_are_merged_away(project, engine, aggregate, is_sound):
    write_shop(project)
    columns = "id::String AS id, shop::String AS shop, cents::Int64 AS cents, at::DateTime AS at"
    write_model(
        project,
        f'order_by [shop, id], engine "{engine}"',
        f"SELECT {columns}, 1::Int8 AS sign FROM {ORDERS}",
        "merged",
    )
    write_model(
        project, SUMMING, f'{SELECT}, {aggregate}::Int64 AS n FROM __ref("merged") GROUP BY s'
    )
    found = [text[: len(aggregate)] for code, text in warnings_of(project) if code == 122]
    assert found == ([] if is_sound else [aggregate])
