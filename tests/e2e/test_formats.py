"""Avro, Protobuf and raw bytes from a real topic, written by the real serializers."""

import base64
import json
import uuid
from datetime import date, datetime, timezone
from decimal import Decimal

import pytest
from rig.brokers import PARTITIONS
from rig.registry import avro_record, everything_written
from rig.site import PARSED, QUICK
from rig.waiting import eventually_equal, wait_until

EVENTS = "pipelines/pl__main/events.sql"
SOURCE = "sources/feed.yml"
LETTERS = "_streambuild_dead_letters"
BYTES = b"\x00\xff\xfe'\\"
IN_BASE64 = base64.b64encode(BYTES).decode()
RETRY = ("dead-letters", "retry", "--auto-approve")


def write_source(site, topic, **keys):
    """The usual three models, and their source as YAML to which a `schema` can be appended."""
    site.kafka_project(topic, **keys)
    (source,) = json.loads(site.read(SOURCE))["sources"]
    lines = "    ".join(f"{key}: {json.dumps(value)}\n" for key, value in source.items())
    site.write(SOURCE, f"sources:\n  - {lines}".encode())


def paste_schema(site):
    before = site.read(SOURCE).split("    schema:\n")[0]
    site.write(SOURCE, (before + site.run("source", "schema", "feed").stdout).encode())


def landed(site, number, columns="kafka_value", table="raw__feed"):
    (row,) = site.db.rows(
        f"SELECT {columns} FROM {table} WHERE JSONExtractInt(kafka_value, 'id') = {number}"
    )
    return row


def retried(site):
    return [(each["landed"], each["left"]) for each in site.json(*RETRY)["sources"]]


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


ORDER = {
    "id": "long",
    "k": "int",
    "v": "long",
    "error": ["null", "long"],
    "price": logical("bytes", "decimal", precision=38, scale=9),
    "at": logical("long", "timestamp-micros"),
    "day": logical("int", "date"),
    "token": logical("string", "uuid"),
    "note": ["null", "string"],
    "ratio": "double",
    "either": ["null", "long", "string"],
    "buyer": ["null", avro_record("shop.Buyer", name="string")],
    "lines": {"type": "array", "items": avro_record("Line", sku="string", seal=["null", "bytes"])},
    "parts": {"type": "map", "values": "bytes"},
}
EXTREMES = {
    "error": -(2**63),
    "price": Decimal("-12345678901234567890123456789.123456789"),
    "at": datetime(2031, 3, 9, 6, 59, 59, 999999, timezone.utc),
    "day": date(1968, 2, 29),
    "token": str(uuid.UUID(int=7)),
    "note": None,
    "ratio": float("-inf"),
    "either": 'naïve "/"',
    "buyer": {"name": "Zoë"},
    "lines": [{"sku": "a", "seal": BYTES}, {"sku": "b", "seal": None}],
    "parts": {"x": BYTES},
}
AS_JSON = {
    "error": -(2**63),
    "price": "-12345678901234567890123456789.123456789",
    "at": "2031-03-09T06:59:59.999999Z",
    "day": "1968-02-29",
    "token": str(uuid.UUID(int=7)),
    "note": None,
    "ratio": "-inf",
    "either": 'naïve "/"',
    "buyer.Buyer.name": "Zoë",
    "lines": [{"sku": "a", "seal": IN_BASE64}, {"sku": "b", "seal": None}],
    "parts": {"x": IN_BASE64},
}
TYPED = """SELECT JSONExtractUInt(kafka_value, 'id')::UInt64 AS id,
  JSONExtractInt(kafka_value, 'error')::Int64 AS least,
  JSONExtractString(kafka_value, 'price')::Decimal(38, 9) AS price,
  parseDateTime64BestEffortOrNull(JSONExtractString(kafka_value, 'at'), 6)
    ::DateTime64(6, 'UTC') AS at,
  tryBase64Decode(JSONExtractString(kafka_value, 'parts', 'x'))::String AS part,
  toJSONString((toDateTime(0, 'UTC'), toDecimal32(1, 0)))::String AS by_default
FROM __source("feed")"""


@pytest.mark.apache_kafka
def test_avro_through_an_outage_a_new_field_and_a_rebuild(
    site, registry, serializers, topic, serve
):
    def write_with(fields, **more):
        schema = avro_record("shop.Order", **fields)
        topic.encode = lambda records: serializers.avro(
            schema, topic, [record | EXTREMES | more for record in records]
        )

    write_with(ORDER)
    topic.send(8)
    no_retries = {"format_avro_schema_registry_max_retries": 0}
    impatient = QUICK if site.db.server.is_oldest else QUICK | no_retries  # 25.8 lacks the setting
    keys = {"format": "AvroConfluent", "schema_registry": registry.access, "settings": impatient}
    write_source(site, topic, **keys, retention={"duration": "7d"})
    site.model("typed", TYPED, "order_by [id], on_row_error quarantine", pipeline="other")
    paste_schema(site)
    said = site.run("build", "--auto-approve", "--verbose").stdout
    site.expect_each_once(8)
    assert json.loads(landed(site, 3)[0]) == {"id": 3, "k": 3, "v": 3} | AS_JSON
    exact = "SELECT least, toString(price), toString(at), hex(part), by_default FROM tbl__typed"
    row = [-(2**63), AS_JSON["price"], "2031-03-09 06:59:59.999999", BYTES.hex().upper()]
    eventually_equal(lambda: site.db.rows(exact), [[*row, '["1970-01-01 00:00:00",1]']] * 8)
    assert (site.scope("--changed"), site.warnings("--changed")) == ({}, {})

    # The schema evolves, at the top and inside a record, just as the registry goes down.
    buyer = ["null", avro_record("shop.Buyer", name="string", tier="int")]
    write_with(
        ORDER | {"coupon": "string", "buyer": buyer}, coupon="C", buyer={"name": "Zoë", "tier": 2}
    )
    (whole,) = topic.encode([{"id": 8, "k": 3, "v": 8}])
    registry.stop()
    topic.send_bytes(whole[:-3], partition=0)
    topic.send_bytes(whole, partition=0, key=BYTES, headers=[("trace", BYTES), ("", b"")])
    topic.send_bytes(b"ping", partition=1)
    topic.sent += 1
    topic.send(30)
    eventually_equal(lambda: site.db.count(LETTERS), 33)
    assert "registry_silent" in site.warnings("--changed")
    refusal = site.run(*RETRY).stdout
    assert "0 messages landed; 33 still" in refusal and "while fetching schema id" in refusal

    registry.start()
    assert "'buyer.Buyer.tier'" in site.warnings("--changed")["registry_differs"]
    assert "'coupon'" in site.warnings("--changed")["registry_differs"]
    paste_schema(site)
    assert "not built as the project now declares" in site.run(*RETRY, code=1).stderr
    tables = site.db.tables()
    topic.start()
    site.wait_for_new_rows()
    said += site.run("build", "--auto-approve", "--changed", "--events").stdout
    assert site.db.tables()["kafka__feed"] != tables["kafka__feed"]
    assert site.db.tables()["raw__feed"] == tables["raw__feed"]
    site.wait_for_new_rows()

    asked = site.run("dead-letters", "retry", stdin="n\n", code=1)
    assert "31 messages can now be decoded; 2 still" in asked.stdout
    assert retried(site) == [(31, 2)]
    assert retried(site) == [(0, 2)]
    values = "arrayMap(value -> hex(value), kafka_header_values)"
    sent = f"hex(kafka_key), kafka_header_keys, {values}, kafka_topic"
    in_hex = BYTES.hex().upper()
    assert landed(site, 8, sent) == [in_hex, ["trace", ""], [in_hex, ""], topic.name]
    assert landed(site, 8, "abs(age('hour', kafka_timestamp, now64()))") == [0]
    new = {"id": 9, "k": 4, "v": 9, "coupon": "C", "buyer.Buyer.tier": 2}
    assert json.loads(landed(site, 9)[0]) == AS_JSON | new
    exact_bytes = "JSONExtractString(payload, 'kafka_value_hex')"
    assert site.db.value(f"SELECT max({exact_bytes}) FROM {LETTERS}") == whole[:-3].hex().upper()

    write_with(ORDER)  # a producer that has not been upgraded
    rebuilt = site.build("--select", "events")
    assert {replay["delivery"] for replay in rebuilt["replays"]} == {"exact"}
    site.wait_for_new_rows()
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    assert (site.scope("--changed"), site.warnings("--changed")) == ({}, {})

    site.run("compile")
    dev = serve(site)
    pages = [dev.document("project"), dev.snapshot(), dev.get("runs"), dev.post("plan")]
    written = everything_written(site) + said + refusal + json.dumps(pages)
    assert "reader:***@" in written and "hush" not in written


PROTO = """syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";

message Line { string sku = 1; bytes seal = 2; }
message Order {
  enum State { NEW = 0; PAID = 1; }
  uint64 id = 1;
  int32 k = 2;
  sint64 v = 3;
  State state = 4;
  fixed64 most = 5;
  optional int32 zero = 6;
  optional string absent = 7;
  google.protobuf.Timestamp at = 8;
  google.protobuf.Int64Value wrapped_zero = 9;
  google.protobuf.StringValue wrapped_absent = 10;
  repeated Line lines = 11;
  map<string, State> states = 12;
  string padding = 13;
}
"""
FIELDS = {
    "state": "PAID",
    "most": 2**64 - 1,
    "zero": 0,
    "at": {"seconds": 1930805999, "nanos": 999999999},
    "states": {"a": "PAID"},
    "padding": "é" * 200,
}


@pytest.mark.apache_kafka
def test_protobuf_on_shards_through_a_new_label_and_a_deployment(
    sharded_virtual, serializers, topic
):
    site = sharded_virtual

    def write_with(text, **more):
        wire = {"wrapped_zero": {"value": 0}, "lines": [{"sku": "a", "seal": BYTES}]}
        topic.encode = lambda records: serializers.protobuf(
            text, "shop.Order", topic, [record | FIELDS | wire | more for record in records]
        )

    site.write("protos/order.proto", PROTO)
    keys = {"schema_file": "protos/order.proto", "message": "Order", "confluent_framing": True}
    write_source(site, topic, format="ProtobufSingle", **keys)
    paste_schema(site)
    site.release()
    site.wait_for_partitions()
    write_with(PROTO)
    topic.send(8)
    site.expect_each_once(8)
    expected = FIELDS | {"absent": None, "wrapped_zero": 0, "wrapped_absent": None}
    expected["lines"] = [{"sku": "a", "seal": IN_BASE64}]
    found = json.loads(landed(site, 3, table="raw__feed_all")[0])
    assert found == {"id": 3, "k": 3, "v": 3} | expected

    # A field that the source does not know is passed over, and a label cannot be.
    wider = PROTO.replace("string padding = 13;", "string padding = 13;\n  string coupon = 14;")
    write_with(wider, coupon="C")
    topic.send(4)
    site.expect_each_once(12)
    site.write("protos/order.proto", wider)
    assert site.staged_models() == set()
    newest = wider.replace("PAID = 1;", "PAID = 1; LOST = 2;")
    write_with(newest, coupon="C", state="LOST")
    topic.send(5 * PARTITIONS)
    topic.send_bytes(topic.encode([{"id": 1}])[0][:-2], partition=1)
    eventually_equal(lambda: site.db.count(f"{LETTERS}_all"), 21)
    assert all(node.count(LETTERS) for node in site.db.nodes)
    assert retried(site) == [(0, 21)]

    site.write("protos/order.proto", newest)
    paste_schema(site)
    site.edit(SOURCE, "k: Int32", "k: Int64")
    assert "stb source apply feed" in site.refuses("build", "--auto-approve")
    site.edit(SOURCE, "k: Int64", "k: Int32")
    site.build()
    site.wait_for_partitions()
    assert retried(site) == [(20, 1)]
    site.expect_each_once(32)
    found = json.loads(landed(site, 31, table="raw__feed_all")[0])
    assert found == {"id": 31, "k": 1, "v": 31} | expected | {"state": "LOST", "coupon": "C"}

    topic.start()
    site.wait_for_rows_on_every_shard()
    site.edit(EVENTS, "order_by [id]", "order_by [k, id]")
    site.release()
    site.wait_for_rows_on_every_shard()
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.staged_models() == set()


def test_raw_bytes_land_as_they_are_and_json_gives_a_first_model(site, broker, topic):
    other = broker.topic()
    rows = [
        {"id": 2**64 - 1, "@when": "2031-03-09 10:00:00", "user": {"name": "Zoë", "tags": ["a"]}},
        {"id": 1, "kafka_value": 1.5, "it's": None, "user": {"name": "Bo", "tags": []}},
    ]
    for message in [*map(json.dumps, rows), "[1, 2]", BYTES]:
        topic.send_bytes(message, partition=0)
    other.send_bytes(b"{}{}", partition=0)
    site.kafka_source("feed", topic, format="RawBLOB")
    site.edit(SOURCE, topic.name, f"{topic.name}, {other.name}")

    def expect_a_model_with(origin):
        model = site.run("source", "schema", "feed").stdout
        assert origin in model
        site.write("pipelines/pl__main/first.sql", model.encode())
        assert site.run("build", "--auto-approve").stderr == ""
        columns = "id, toString(`when`), user_name, user_tags, kafka_value_2, it_s"
        eventually_equal(
            lambda: site.db.rows(f"SELECT {columns} FROM tbl__first WHERE id > 0 ORDER BY id"),
            [
                [1, "1969-12-31 19:00:00", "Bo", [], 1.5, None],
                [2**64 - 1, "2031-03-09 10:00:00", "Zoë", ["a"], 0, None],
            ],
        )

    expect_a_model_with("messages of the topic")
    wait_until(lambda: site.db.count("raw__feed") == 5, "both topics have landed")
    values = {row[0] for row in site.db.rows("SELECT lower(hex(kafka_value)) FROM raw__feed")}
    assert values > {BYTES.hex(), b"[1, 2]".hex(), b"{}{}".hex()}
    expect_a_model_with("landed messages")


def test_an_older_server_is_refused_what_it_cannot_read_and_takes_the_advice(site, proxy, topic):
    """26.3 and earlier would accept the wrapper, and block the source after the new field."""
    version = "25.8.2.1"

    def claim_version(exchange):
        if exchange.matches("version()"):
            exchange.replace(exchange.sql.replace("version()", f"'{version}'"))

    def declare(schema, **keys):
        file = {"format": "ProtobufSingle", "schema_file": "order.proto", "message": "Order"}
        site.kafka_source("feed", topic, **file, schema=schema, **keys)

    def refusals():
        said = site.run("plan", code=None).stderr
        return ["needs ClickHouse 25.11" in said, "needs ClickHouse 26.5" in said]

    proxy.rule = claim_version
    site.write("order.proto", PROTO)
    site.model("events", f'SELECT {PARSED} FROM __source("feed")')
    declare({"wrapped_zero": "Nullable(Int64)"}, confluent_framing=True)
    assert "Tuple(value Int64)" in site.refused()
    assert refusals() == [True, True]
    version = "26.3.9.1"
    assert refusals() == [False, True]
    version = "26.5.1.1"
    assert refusals() == [False, False]

    version = "25.8.2.1"
    schema = {"id": "UInt64", "wrapped_zero": "Tuple(value Int64)"}
    for number, more in enumerate([{}, {"k": "Int32"}], 1):
        declare(schema | more)
        site.build("--changed")
        topic.send_bytes(bytes([0x08, number, 0x10, 3, 0x4A, 2, 0x08, 7]), partition=0)
        eventually_equal(lambda: site.db.count("tbl__events"), number)
    assert json.loads(landed(site, 2)[0]) == {"id": 2, "wrapped_zero": {"value": 7}, "k": 3}
