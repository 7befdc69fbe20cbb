"""Mistakes in a source's format, its .proto files and its registry's answers."""

import json

import pytest
from rig import findings
from rig.findings import OFFSETS, SOURCES, expect_finding, sources
from rig.registry import PASSWORD, avro_record, everything_written

AVRO = f"{OFFSETS}, format: AvroConfluent, schema_registry: {{url: 'http://127.0.0.1:9'}}"
PROTOBUF = f"{OFFSETS}, format: ProtobufSingle, schema_file: protos/desk/loan.proto, message: Loan"
LOAN, BOOK = "protos/desk/loan.proto", "protos/shelf/book.proto"
PROTOS = {
    LOAN: """
        // Prêt
        syntax = "proto3";
        package desk;
        import "shelf/book.proto";
        message Loan {
          shelf.Book book = 1;
          repeated int32 days = 2;
          bytes stamp = 3;
          Loan renews = 4;
          oneof by { string on = 5; }
          message Fine { int32 cents = 1; }
        }
        """,
    BOOK: """
        syntax = "proto2";
        package shelf;
        message Book { required string title = 1; optional string shelf = 2 [default = "é\\""]; }
        """,
}


def avro(schema):
    return sources(desk=f"{AVRO}, schema: {{{schema}}}")


def registry_with(keys):
    return sources(desk=f"{OFFSETS}, format: AvroConfluent, schema: {{a: Bool}}, {keys}")


def protobuf(schema="days: Array(Int32)", keys=PROTOBUF):
    return PROTOS | sources(desk=f"{keys}, schema: {{{schema}}}")


def edited(path, old, new):
    assert old in PROTOS[path]
    return protobuf() | {path: PROTOS[path].replace(old, new)}


MISTAKES = [
    (sources(desk=f"{OFFSETS}, format: ¦Avro"), "010", "AvroConfluent"),
    (sources(desk=f"{OFFSETS}, ¦schema: {{a: Bool}}"), "011", "JSONAsString has no 'schema'"),
    (sources(desk=AVRO.replace("Avro", "¦Avro")), "009", "stb source schema desk"),
    (registry_with("schema_registry: {url: ¦registry.example.org}"), "010", "one address"),
    (registry_with("schema_registry: {url: ¦'https://a:hush@b'}"), "010", "without a login"),
    (registry_with("¦schema_registry: {url: 'https://b', username: a}"), "009", "both"),
    (sources(desk=f"{AVRO}, schema: {{a: Bool}}, ¦message: A"), "011", "no 'm"),
    (avro("a: 'Array(¦Strng)'"), "022", "did you mean 'String'"),
    (avro("a: 'Map(String, ¦Tuple(Int8, Int8))'"), "022", "Tuple(sku String"),
    (avro("a: '¦Nullable(Array(Int8))'"), "022", "Array cannot be inside Nullable"),
    (avro("a: 'Variant(Int8, ¦BLOB)'"), "022", "inside a Variant"),
    (avro("¦_offset: Int64"), "022", "uses itself"),
    (protobuf("¦dayz: Array(Int32)"), "022", "did you mean 'days'"),
    (protobuf("days: ¦Int32"), "022", "it can as Array(Int32)"),
    (protobuf("stamp: ¦String"), "022", "it can as BLOB"),
    (protobuf("book: 'Tuple(¦tilte String)'"), "022", "message Book has no field 'tilte'"),
    (protobuf(keys=PROTOBUF.replace("Loan", "¦Lone")), "021", "has no message 'Lone'"),
    (protobuf(keys=PROTOBUF.replace("protos/", "¦other/")), "002", "has no file"),
    (protobuf(keys=PROTOBUF.replace("protos/", "¦../")), "010", "inside the project"),
    (protobuf(keys=f"{PROTOBUF}, settings: {{¦format_schema: a}}"), "011", "'schema_file'"),
    (edited(LOAN, "days = 2;", "/* é */\tdays = 2 ¦x;"), "021", 'Expected ";"'),
    (edited(LOAN, "stamp = 3", "stamp = ¦2"), "021", "already been used"),
    (edited(LOAN, 'import "shelf/b', '¦import "shelf/c'), "021", "no 'shelf/cook.proto'"),
    (edited(BOOK, "required string", "required ¦Text"), "021", '"Text" is not defined'),
    (edited(BOOK, "package", 'import "desk/loan.proto"; package'), "021", "in a circle"),
    (edited(BOOK, "message", "message A {" * 100_000), "021", "nested too deeply"),
    (sources(desk=f"{OFFSETS}, storage: {{partition_by: 'toDate(¦at)'}}"), "010", "no column 'at'"),
]


@pytest.mark.parametrize(("files", "code", "words"), MISTAKES, ids=[row[2] for row in MISTAKES])
def test_a_mistake_is_found_offline_at_its_place(project, files, code, words):
    expect_finding(project, files, f"DISCOVERY-{code}", words)
    assert "hush" not in project.run("compile", code=1).stderr


def test_a_schema_is_proposed_from_a_proto_however_that_was_saved(project):
    findings.write(project, PROTOS | sources(desk=PROTOBUF))
    proposed = project.run("source", "schema", "desk")
    assert proposed.stderr == ""
    assert proposed.stdout.splitlines() == [
        "    schema:",
        '      book: "Tuple(title String, shelf String)"',
        '      days: "Array(Int32)"',
        "      stamp: BLOB",
        "      # renews cannot be landed: Loan contains itself",
        '      "on": "Nullable(String)"',
    ]
    for path in PROTOS:
        project.write(path, b"\xef\xbb\xbf" + project.read(path).replace("\n", "\r\n").encode())
    assert project.run("source", "schema", "desk").stdout == proposed.stdout
    assert "did you mean 'desk'" in project.run("source", "schema", "dsk", code=1).stderr


def test_a_nested_message_has_a_longer_prefix(project):
    framed = PROTOBUF.replace("Loan", "desk.Loan.Fine") + ", confluent_framing: true"
    findings.compiled(project, protobuf("cents: Int32", framed))
    assert "skip_bytes = '8'" in findings.resource(project, "kafka__desk")


def version(schema, **more):
    return 200, {"schema": schema if isinstance(schema, str) else json.dumps(schema), **more}


def doubling(levels):
    inner = avro_record("R0", a="int")
    for level in range(1, levels):
        inner = avro_record(f"R{level}", a=inner, b=f"R{level - 1}")
    return inner


@pytest.fixture
def avro_site(site, dead_topic, registry):
    keys = {"format": "AvroConfluent", "schema_registry": registry.access}
    site.kafka_project(dead_topic, **keys, schema={"id": "Int64"})
    return site


def test_a_bad_answer_of_the_registry_changes_nothing(avro_site, registry):
    answers = [
        ((200, b"<html>hush</html>"), "not that of a schema registry"),
        ((404, b"hush"), "HTTP status 404"),
        (version("{"), "not JSON"),
        (version('"string"'), "not a record"),
        (version({"type": "record", "fields": 7}), "not a record"),
        (version("message A {}", schemaType="PROTOBUF"), "Protobuf, not Avro"),
        (version(avro_record("A", b="B"), references=[{"name": "B"}]), "other subjects"),
        (version(doubling(30)), "too large"),
    ]
    for registry.fixed, words in answers:
        for said in avro_site.refused(), avro_site.run("source", "schema", "feed", code=1).stderr:
            assert words in said and "sources/feed.yml:1:" in said
            assert "hush" not in said
    registry.fixed = None
    said = avro_site.refused(env={"REGISTRY_SECRET": "hushed"})
    assert "the login was refused" in said and "hush" not in said
    assert avro_site.db.tables() == {}

    assert "no such subject" in avro_site.warnings()["registry_silent"]
    registry.fixed = 503, b""
    assert "HTTP status 503" in avro_site.warnings()["registry_silent"]


def test_the_plan_names_each_type_that_would_change_values(avro_site, dead_topic, registry):
    micros = {"type": "long", "logicalType": "timestamp-micros"}
    lines = {"type": "array", "items": avro_record("Line", sku="string", count="int")}
    fields = {
        "narrow": ("long", "Int32"),
        "wide": ("int", "Nullable(Int64)"),
        "nulls": (["null", "long"], "Int64"),
        "bytes": ("bytes", "String"),
        "coarse": (micros, "DateTime64(3)"),
        "zoned": (micros, "DateTime64(6, 'UTC')"),
        "fewer": (lines, "Array(Tuple(sku String))"),
        "turned": ({"type": "array", "items": "Line"}, "Array(Tuple(count Int32, sku String))"),
        "next": (["null", "Row"], None),
    }
    registry.add("rows", avro_record("Row", **{name: pair[0] for name, pair in fields.items()}))
    avro_site.kafka_source(
        "feed",
        dead_topic,
        format="AvroConfluent",
        schema_registry=registry.access | {"subject": "rows"},
        schema={name: pair[1] for name, pair in fields.items() if pair[1]},
    )
    named = [each["message"].split("'")[3] for each in avro_site.json("plan")["warnings"]]
    assert named == ["narrow", "nulls", "bytes", "coarse", "fewer"]
    assert (
        "# next cannot be landed: it contains" in avro_site.run("source", "schema", "feed").stdout
    )


def test_a_live_consumer_outlasts_a_refused_type_and_records_hold_no_password(
    virtual, dead_topic, registry
):
    registry.add("nowhere-value", avro_record("Row", id="long"))
    access = registry.access | {"password": PASSWORD}
    keys = {"format": "AvroConfluent", "schema_registry": access}
    virtual.kafka_project(dead_topic, **keys, schema={"id": "Int64"})
    virtual.release()

    virtual.kafka_project(dead_topic, **keys, schema={"id": "Int64", "a": "Decimal(99, 2)"})
    said = virtual.refused()
    assert "could not replace 'kafka__feed'" in said

    moved = access | {"url": registry.url.replace("127.0.0.1", "localhost")}
    virtual.kafka_project(dead_topic, **keys | {"schema_registry": moved}, schema={"id": "Int64"})
    said += virtual.refused()
    assert "in 'format_avro_schema_registry_url'" in said
    written = said + everything_written(virtual)
    assert "reader:***@" in written and "hush" not in written


def test_sample_messages_and_tests_are_json_whatever_the_format(project, closed_port, request):
    samples = ['{"book": "Emma", "days": [3]}', '{"book": "Kim", "days": ["soon"]}']
    files = protobuf(keys=f"{PROTOBUF}, sample_messages: {json.dumps(samples)}")
    files[SOURCES] = files[SOURCES].replace("broker:9092", f"127.0.0.1:{closed_port}")
    files[findings.LOANS] = """MODEL (order_by [days], on_row_error quarantine);
        SELECT JSONExtractRaw(kafka_value, 'days', 1)::UInt8 AS days FROM __source("desk")"""
    files["tests/loans.sql"] = f"""TEST ();
        WITH __source__desk AS (SELECT '{samples[0]}' AS kafka_value),
        __expected__loans AS (SELECT 3 AS days) SELECT 1"""
    findings.write(project, files | findings.project_file("connection = { embedded = true }"))
    request.addfinalizer(lambda: project.run("engine", "stop"))
    assert project.json("test")["passed_count"] == 1
    (letters,) = project.json("build", "--auto-approve")["dead_letters"]
    assert (letters["model"], letters["rows"]) == ("loans", 1)
    assert project.run("query", "SELECT * FROM tbl__loans", "--format", "TSV").stdout == "3\n"

    project.edit(
        SOURCES, project.read(SOURCES).split("format: ")[1].split(", sample")[0], "RawBLOB"
    )
    project.edit(SOURCES, ", schema: {days: Array(Int32)}", "")
    model = project.run("source", "schema", "desk", "--database", "unbuilt").stdout
    assert "inferred from the sample messages" in model and "::String AS book" in model
