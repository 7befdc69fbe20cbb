"""Model headers, the SQL contract, refs, retention and the generated statements."""

import pytest
from rig.findings import (
    LOANS,
    MODEL,
    OFFSETS,
    PIPELINE_FILE,
    QUERY,
    compiled,
    expect_finding,
    model,
    project_file,
    query_of,
    resource,
    sources,
)

ONE = "SELECT 1::UInt8 AS a FROM"
FROM = 'FROM __ref("loans")'
SIDE = '__ref("desk", ref_type="reference")'
KEEP = "[defaults.models.retention]\nduration = '1d'\ntimestamp_column = 'lent_at'\n"


def query(text):
    return model(query=text)


def sibling(name, text, header=""):
    return model(header, text, f"pipelines/pl__library/{name}.sql")


# fmt: off
FINDINGS = [
    ({MODEL: f"¦{QUERY}"}, "DISCOVERY-007", "MODEL (kind view);"),
    ({MODEL: f"¦model ();\n{QUERY}"}, "DISCOVERY-007", "upper case"),
    ({MODEL: f"MODEL (kind view¦)\n{QUERY}"}, "DISCOVERY-007", "';'"),
    ({MODEL: f"MODEL ¦(kind view;\n{QUERY}"}, "DISCOVERY-007", "never closed"),
    (model("¦enigne MergeTree"), "DISCOVERY-008", "mean 'engine'"),
    (model("kind view, ¦ttl x"), "DISCOVERY-008", "a view cannot have 'ttl'"),
    (model("kind ¦veiw, description 'no view'", "SELECT 1::UInt8 AS a"), "DISCOVERY-010", "view"),
    (model("engine ¦MergeTree()"), "DISCOVERY-010", '"MergeTree()"'),
    (model("engine ReplacingMergeTree(¦lent_at)"), "DISCOVERY-007", "quotes"),
    (model("order_by ¦book"), "DISCOVERY-010", "[brackets]"),
    (model("order_by (¦book, lent_at)"), "DISCOVERY-007", "a list is [a, b]"),
    (model("order_by ¦[]"), "DISCOVERY-010", "empty"),
    (model("columns (book (¦descripton x))"), "DISCOVERY-008", "'columns.book'"),
    (model("¦replay_on_change (breaking full)"), "DISCOVERY-011", "is direct"),
    (model("execution_settings (replay ¦())"), "DISCOVERY-010", "empty"),
    (model("on_row_error ¦skip"), "DISCOVERY-010", "fail or quarantine"),
    (query(f"SELECT 1::UInt8 AS a ¦) {FROM}"), "COMPILE-001", "syntax error"),
    (query(f"SELECT 1::UInt8 AS a¦,\n{FROM}"), "COMPILE-001", "remove this comma"),
    (query(f"{QUERY}; ¦SELECT 1"), "COMPILE-001", "syntax error"),
    (query(f"SELECT ¦'open {FROM}"), "COMPILE-001", "never closed"),
    (query("-- nothing yet"), "COMPILE-001", "syntax error"),
    (model("partition_by \"toDate(lent_at¦\""), "COMPILE-001", "syntax error"),
    (query(f"{ONE} ¦tbl__loans"), "COMPILE-002", '__ref("loans")'),
    (query(f"{QUERY} WHERE book IN (SELECT x FROM ¦other.books)"), "COMPILE-002", "stream_table"),
    (query(f"SELECT 1::UInt8 AS a FROM (WITH c AS (SELECT * {FROM}) SELECT * FROM c) AS s, ¦c"),
     "COMPILE-002", "'c'"),
    (query(f"{QUERY} ¦UNION ALL {QUERY}"), "COMPILE-003", "CTE"),
    (query(f"SELECT 1::UInt8 AS a FROM (SELECT * {FROM} ¦PREWHERE 1)"), "COMPILE-003", "WHERE"),
    (query(f"{QUERY} ¦FORMAT JSON"), "COMPILE-003", "FORMAT"),
    (query(f"SELECT ¦toUInt32(days) AS d {FROM}"), "COMPILE-004", "no declared type"),
    (query(f"SELECT ¦TRY_CAST(days AS UInt8) AS d {FROM}"), "COMPILE-001", "ClickHouse has no"),
    (query(f"SELECT ¦days + 1::Int64 AS d {FROM}"), "COMPILE-004", "last operand"),
    (query(f"SELECT ¦days::Int64 {FROM}"), "COMPILE-004", "add AS days"),
    (query(f"SELECT ¦l.* {FROM} AS l"), "COMPILE-004", "'*'"),
    (query(f"SELECT 1::Int8 AS a, ¦2::Int8 AS a {FROM}"), "COMPILE-005", "two columns"),
    (query(f"{ONE} __source('desk', ¦ref_type='mutable')"), "COMPILE-006", "no ref_type"),
    (query(f"{QUERY}, __ref('desk', ref_type=¦'static')"), "COMPILE-006", "mutable"),
    (query(f"{ONE} ¦__ref()"), "COMPILE-006", "names no"),
    (query(f"{ONE} ¦ref('loans')"), "COMPILE-006", '__ref("name")'),
    (model("kind view", f"{ONE} ¦_source('desk')"), "COMPILE-006", '__source("name")'),
    (query(f"{ONE} ¦__REF('loans')"), "COMPILE-006", "lower case"),
    (query(f"{QUERY} WHERE book IN ¦{SIDE}"), "COMPILE-006", "subquery"),
    (model("kind view", f"{ONE} ¦{SIDE}"), "COMPILE-006", "view"),
    (query(f"{QUERY}, ¦__source('desk')"), "COMPILE-007", "two driving inputs"),
    (query(f"SELECT 1::UInt8 AS a ¦FROM {SIDE}"), "COMPILE-007", "no driving input"),
    (query(f"{QUERY}, ¦__ref(loans, ref_type=mutable)"), "COMPILE-007", "disagree"),
    ({MODEL: f"¦MODEL ();\n{QUERY}"}, "COMPILE-008", "_replay_timestamp"),
    (model('order_by ["toDate(¦lent_ta)"]'), "COMPILE-008", "mean 'lent_at'"),
    (model("partition_by ¦days"), "COMPILE-008", "'partition_by'"),
    (model('ttl "lent_at + INTERVAL 1 DAY DELETE WHERE ¦days = 0"'), "COMPILE-008", "TTL"),
    (model("engine ¦Memory"), "COMPILE-009", "MergeTree family"),
    (model("engine ¦ReplicatedSumingMergeTree"), "COMPILE-009", "'ReplicatedSummingMergeTree'"),
    (model('settings (a ¦"1, b = 2")'), "COMPILE-010", "one SQL value"),
    (query(f"{ONE} __ref(¦'laons')"), "GRAPH-001", "mean 'loans'"),
    (query(f"{ONE} __ref(¦'tbl__loans')"), "GRAPH-001", "without its prefix"),
    (query(f"{ONE} ¦__ref(subject)"), "GRAPH-002", "reads itself"),
    (sibling("b", f"{QUERY}, __ref(subject, ref_type=reference)") | query(f"{ONE} ¦__ref(b)"),
     "GRAPH-002", "subject reads b, which reads subject"),
    (sibling("shelf", QUERY, "kind view") | query(f"{ONE} ¦__ref(shelf)"), "GRAPH-003", "view"),
    (sources(f"name: two, kind: kafka, topic: t, broker_list: b, {OFFSETS}")
     | query(f"{ONE} ¦__source(two)") | sibling("then", f"{ONE} __ref(subject)"),
     "GRAPH-004", "one source"),
    (model("relation_name ¦raw__x"), "REALIZATION-001", "generates"),
    (model("relation_name ¦x__20310309T140500Z_0a1b2c"), "REALIZATION-001", "deployment"),
    (model("relation_name ¦x__reconcile_20310309T140500Z"), "REALIZATION-001", "deployment"),
    (sibling("two words", QUERY), "REALIZATION-001", "rename the file"),
    (model("relation_name ¦tbl__loans"), "REALIZATION-002", "both use"),
    (model("ttl lent_at, ¦retention false"), "DISCOVERY-011", "both given"),
    (model("retention ¦true"), "DISCOVERY-010", "mapping or false"),
    (model("¦retention (duration 1d)"), "DISCOVERY-009", "timestamp_column"),
    (model("retention (duration 1d, timestamp_column ¦due)"), "COMPILE-008", "retention"),
    (project_file(KEEP) | {MODEL: f"¦MODEL (order_by [a]);\n{ONE} __ref(loans)"},
     "COMPILE-008", "retention false"),
    (project_file("[defaults]\nmodel_ttl = 'lent_at'")
     | {MODEL: f"¦MODEL (order_by [a]);\n{ONE} __ref(loans)"}, "COMPILE-008", "inherited"),
    (project_file("[defaults]\nmodel_ttl = 'lent_at +'") | model(), "COMPILE-001", "syntax"),
    (model("retention (duration 1d, timestamp_column ¦t, when_missing skip)",
           f"SELECT lent_at::Nullable(DateTime) AS t {FROM}"), "COMPILE-011", "Nullable"),
    (project_file("[defaults]\nmodel_ttl = ¦'x'\n" + KEEP), "DISCOVERY-104", "no effect"),
    (sources(desk=f"{OFFSETS}, ttl: now(), ¦retention: false"), "DISCOVERY-011", "both given"),
    (sources(desk=f"{OFFSETS}, ttl: '¦landed + 1'"), "DISCOVERY-010", "no column 'landed'"),
    (project_file("[defaults]\nmanaged_source_ttl = '¦at + 1'"), "DISCOVERY-010", "no column 'at'"),
    (sources(desk=f"{OFFSETS}, retention: {{duration: 1d, cap_at: ¦broker}}"),
     "DISCOVERY-010", "landed"),
]
# fmt: on


@pytest.mark.parametrize(("files", "code", "words"), FINDINGS)
def test_a_mistake_is_one_finding(project, files, code, words):
    expect_finding(project, files, code, words)


def test_a_table_and_its_view(project):
    header = """
        engine "ReplicatedReplacingMergeTree('/t/{shard}', '{replica}', lent_at) -- why",
        relation_name on_loan, description "Not in the DDL", ttl null,
        order_by [book, "toDate(lent_at), arrayMap(x -> x, [book, 'a'])"]
        partition_by "toYYYYMM(lent_at + INTERVAL 1 MONTH)"
        settings (z ssd, y "'a b'", x -1.5, w true, v default)
        """
    compiled(project, model(header))
    assert resource(project, "subject.table") == (
        "CREATE TABLE lib.on_loan ( book String, lent_at DateTime ) "
        "ENGINE = ReplicatedReplacingMergeTree('/t/{shard}', '{replica}', lent_at) "
        "ORDER BY (book, toDate(lent_at), arrayMap(x -> x, [book, 'a'])) "
        "PARTITION BY toYYYYMM(lent_at + INTERVAL 1 MONTH) "
        "SETTINGS v = default, w = true, x = -1.5, y = 'a b', z = 'ssd'"
    )
    assert resource(project, "subject.mv") == (
        "CREATE MATERIALIZED VIEW lib.mv__subject TO lib.on_loan AS "
        "SELECT book::String AS book, lent_at::DateTime AS lent_at FROM lib.tbl__loans"
    )


def test_an_empty_header_sorts_by_the_replay_timestamp(project):
    text = f"MODEL ();\nSELECT lent_at::DateTime AS _replay_timestamp {FROM}"
    spec = compiled(project, {MODEL: text})["models"]["subject"]["spec"]
    assert (spec["engine"], spec["order_by"]) == ("MergeTree()", ["_replay_timestamp"])


def test_a_view_needs_no_input_and_inherits_no_retention(project):
    compiled(project, project_file(KEEP) | model("kind view", "SELECT 1::UInt8 AS a;"))
    assert resource(project, "subject.view") == (
        "CREATE VIEW lib.view__subject AS SELECT 1::UInt8 AS a"
    )


def test_aliases_and_casts_are_the_schema(project):
    items = {
        "[1, 2]::Array(UInt8) AS pair": ("pair", "Array(UInt8)"),
        "CAST(map('a', 1) AS Map(String, UInt8)) AS m": ("m", "Map(String, UInt8)"),
        "days::String::UInt8 AS last": ("last", "UInt8"),
        "CAST(days, 'Nullable(Enum8(\\'a\\' = 1))') e": ("e", "Nullable(Enum8('a' = 1))"),
        "(days + 1)::Tuple(a Int8, b String) AS `dé jà`": ("dé jà", "Tuple(a Int8, b String)"),
    }
    manifest = compiled(project, query(f"SELECT {', '.join(items)} {FROM}"))
    columns = manifest["models"]["subject"]["spec"]["columns"]
    assert [(column["name"], column["type"]) for column in columns] == list(items.values())
    assert "`dé jà` Tuple(" in resource(project, "subject.table")


@pytest.mark.parametrize(
    "text",
    [
        "WITH 100 AS cents SELECT EXTRACT(DAY FROM lent_at)::UInt8 AS a FROM {} ARRAY JOIN stops",
        "WITH c AS (SELECT * FROM {}), u AS (WITH d AS (SELECT * FROM c) SELECT * FROM d "
        "UNION ALL SELECT * FROM d) SELECT 1::UInt8 AS a FROM u",
        "-- __ref('no')\nSELECT '__ref(\"no\")'::String AS a /* __ref(no) */, $$__ref(no)$$::String"
        " AS b, my__ref(no)::String AS c\n  FROM   {} AS l CROSS JOIN numbers(2) AS n",
    ],
)
def test_only_the_refs_change(project, text):
    written = text.format("__ref ( /* it */ `loans` )") + " ; -- the end"
    assert query_of(project, query(written)) == text.format("tbl__loans")


LANDED = "ifNull(_replay_timestamp, _replay_landed_at)"


@pytest.mark.parametrize(
    ("defaults", "keys", "ttl"),
    [
        ("", "retention: {duration: 48h}", f"{LANDED} + INTERVAL 2 DAY"),
        (
            "managed_source_ttl = 'now()'",
            "retention: {duration: 90m, timestamp: broker, fallback: landed, cap_at: landed}",
            f"least({LANDED}, _replay_landed_at) + INTERVAL 90 MINUTE",
        ),
        ("sources.kafka.retention.duration = '${age}'", "", f"{LANDED} + INTERVAL 2 MINUTE"),
        ("sources.kafka.retention.duration = '1d'", "ttl: kafka_landed_at", "kafka_landed_at"),
        ("managed_source_ttl = 'kafka_landed_at + 1'", "", "kafka_landed_at + 1"),
        ("managed_source_ttl = 'kafka_landed_at + 1'", "retention: false", ""),
    ],
)
def test_the_retention_of_a_landing_table(project, defaults, keys, ttl):
    files = project_file(f"[vars]\nage = '120s'\n[defaults]\n{defaults}")
    compiled(project, files | sources(desk=f"{OFFSETS}, {keys}"))
    assert resource(project, "raw__desk").partition(" TTL ")[2].partition(" SETTINGS ")[0] == ttl


RAW = "[defaults]\nmodel_ttl = 'lent_at + 5'"
POLICY = "retention (duration 36h, timestamp_column lent_at"


@pytest.mark.parametrize(
    ("defaults", "pipeline", "header", "ttl"),
    [
        (RAW, "", "", "lent_at + 5"),
        (KEEP, "", "", "lent_at + INTERVAL 1 DAY"),
        (RAW, KEEP.replace("1d", "61s"), "", "lent_at + INTERVAL 61 SECOND"),
        (RAW, "defaults.models.retention = false", "", None),
        (RAW, KEEP, "retention false", None),
        (KEEP, KEEP, "ttl \"lent_at TO VOLUME 'cold'\"", "lent_at TO VOLUME 'cold'"),
        (
            RAW,
            "",
            POLICY + ", cap_at_column lent_at)",
            "least(lent_at, lent_at) + INTERVAL 36 HOUR",
        ),
        (RAW, "", POLICY + ", cap_at_column absent, when_missing skip)", None),
    ],
)
def test_the_nearest_retention_decides(project, defaults, pipeline, header, ttl):
    files = project_file(defaults) | {PIPELINE_FILE: pipeline} | model(header)
    assert compiled(project, files)["models"]["subject"]["spec"]["ttl"] == ttl


def test_a_finding_shows_its_line_with_a_caret_and_a_hint(project):
    compiled(project, {})
    project.edit(LOANS, "order_by [book]", 'description "é", order_by ["boko"]')
    assert project.run("compile", code=1).stderr == (
        f"{LOANS}:1:36: error: model 'loans' has no column 'boko', which 'order_by' uses"
        " [STB-COMPILE-008]\n"
        '  1 | MODEL (description "é", order_by ["boko"]);\n'
        "    |                                    ^~~~\n"
        "hint: did you mean 'book'?\n"
    )
