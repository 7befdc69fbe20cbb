"""Ingestion from Apache Kafka, against a typed Kafka table that feeds the same model directly."""

import json
import os
import random
import statistics
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from building import BUILD
from live import apache_kafka
from measure import fresh_server, scaled
from rig.brokers import PARTITIONS, Topic
from rig.registry import PASSWORD, Registry, avro_record
from rig.serializers import Serializers
from rig.site import Site
from rig.warehouse import Database, Server

MESSAGES, RUNS = scaled(2_000_000), scaled(5)
SETTINGS = {"kafka_flush_interval_ms": 1000}
FIELDS = {
    "event_id": "Int64",
    "at": "Int64",
    "visitor": "String",
    "kind": "String",
    "path": "String",
    "referrer": "String",
    "country": "String",
    "browser": "String",
    "load_ms": "Int32",
    "scrolled": "Float64",
}
AVRO_TYPES = {"Int64": "long", "Int32": "int", "Float64": "double", "String": "string"}
COLUMNS = ", ".join(f"{name} {kind}" for name, kind in FIELDS.items())
POSITION = "{0}partition::Int32 AS _replay_partition, {0}offset::Int64 AS _replay_offset"
ORDER = "path, at"

# The two ways to write the model.
EACH_FIELD = "SELECT " + ", ".join(
    f"JSONExtract(kafka_value, '{name}', '{kind}')::{kind} AS {name}"
    for name, kind in FIELDS.items()
)
ALL_AT_ONCE = f"WITH JSONExtract(kafka_value, 'Tuple({COLUMNS})') AS m SELECT " + ", ".join(
    f"m.{name}::{kind} AS {name}" for name, kind in FIELDS.items()
)


class Run(NamedTuple):
    rate: float  # messages a second, from the first batch to the last full one
    cpu_seconds: float  # of the server, until the last message
    model_bytes: int
    landing_bytes: int = 0
    plain_landing_bytes: int = 0  # of the same rows without codecs


def records() -> Iterator[list[dict]]:
    chance = random.Random(1)
    visitors = [f"{chance.getrandbits(64):016x}" for _ in range(100_000)]
    for first in range(0, MESSAGES, 10_000):
        yield [
            {
                "event_id": n,
                "at": 1_930_000_000_000 + 20 * n + chance.randrange(500),
                "visitor": chance.choice(visitors),
                "kind": chance.choice(["view", "view", "view", "click", "scroll"]),
                "path": f"/products/{int(chance.paretovariate(0.5)) % 5000}",
                "referrer": chance.choice(
                    ["", "https://search.example/", "https://news.example/a"]
                ),
                "country": chance.choice(["DE", "FR", "US", "JP", "BR", "IN"]),
                "browser": chance.choice(["Firefox 140", "Chrome 139", "Safari 19"]),
                "load_ms": chance.randrange(40, 2000),
                "scrolled": round(chance.random(), 2),
            }
            for n in range(first, min(first + 10_000, MESSAGES))
        ]


def fill(topic: Topic, encode: Callable[[list[dict]], list]) -> None:
    for batch in records():
        for record, message in zip(batch, encode(batch)):
            partition = record["event_id"] % PARTITIONS
            topic.broker.producer.produce(topic.name, message, partition=partition)
        topic.broker.producer.flush()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch(db: Database, pid: int) -> tuple[float, float]:
    """The rate leaves out joining the group, and the last batch's wait for more messages."""
    before, seen = cpu_seconds(pid), {}
    while MESSAGES not in seen:
        seen.setdefault(db.count("tbl__events"), time.perf_counter())
        time.sleep(0.05)
    counts = [count for count in seen if 0 < count < MESSAGES]
    first, last = (counts[0], counts[-1]) if len(counts) > 1 else (min(seen), MESSAGES)
    return (last - first) / (seen[last] - seen[first]), cpu_seconds(pid) - before


def merged_bytes(db: Database, table: str) -> int:
    db.run(f"OPTIMIZE TABLE {table} FINAL")
    return db.value(f"""SELECT sum(bytes_on_disk) FROM system.parts
                        WHERE active AND database = currentDatabase() AND table = '{table}'""")


def by_hand(db: Database, pid: int, topic: Topic, select: str, settings: dict) -> Run:
    """Given a model's `select`, the Kafka table is not typed, and the view parses the JSON."""
    settings = SETTINGS | settings
    settings |= {"kafka_broker_list": topic.broker.address, "kafka_topic_list": topic.name}
    listed = ", ".join(f"{name} = '{value}'" for name, value in settings.items())
    db.create()
    db.run(f"""CREATE TABLE tbl__events ({COLUMNS}, _replay_partition Int32, _replay_offset Int64)
               ENGINE = MergeTree ORDER BY ({ORDER})""")
    db.run(f"""CREATE TABLE feed ({"kafka_value String" if select else COLUMNS}) ENGINE = Kafka
               SETTINGS {listed}, kafka_group_name = '{db.name}'""")
    db.run(f"""CREATE MATERIALIZED VIEW flow TO tbl__events AS
               {select or "SELECT *"}, {POSITION.format("_")} FROM feed""")
    rate, cpu = watch(db, pid)
    db.run("DROP TABLE feed SYNC")
    return Run(rate, cpu, merged_bytes(db, "tbl__events"))


def with_stb(site: Site, pid: int, topic: Topic, select: str, keys: dict) -> Run:
    db = site.db
    site.kafka_source("feed", topic, settings=SETTINGS, **keys)
    query = f'{select}, {POSITION.format("_replay_")} FROM __source("feed")'
    site.model("events", query, f"order_by [{ORDER}]")
    site.run(*BUILD)
    rate, cpu = watch(db, pid)
    db.run("DROP TABLE kafka__feed SYNC")
    db.run("""CREATE TABLE plain ENGINE = MergeTree ORDER BY (_replay_partition, _replay_offset)
              AS SELECT * FROM raw__feed""")
    return Run(rate, cpu, *(merged_bytes(db, t) for t in ("tbl__events", "raw__feed", "plain")))


def print_runs(name: str, runs: tuple[Run, ...], base: tuple[Run, ...]) -> None:
    run, hand = (Run(*map(statistics.median, zip(*each))) for each in (runs, base))
    rates = [each.rate / 1000 for each in runs]
    sizes = "".join(f"{size / 1e6:>10.1f}" if size else " " * 10 for size in run[2:])
    print(
        f"  {name:<34}{run.rate / 1000:>7.0f} ({min(rates):.0f} to {max(rates):.0f})"
        f"{run.rate / hand.rate:>7.2f}{run.cpu_seconds:>8.1f}"
        f"{hand.cpu_seconds / run.cpu_seconds:>7.2f}{sizes}",
        flush=True,
    )


def compare(folder: Path, server: Server, name: str, topic: Topic, hand: dict, keys: dict) -> None:
    """The pipelines take turns, so that a change in the machine's speed meets all."""
    pid = server.project.json("engine", "status")["pid"]
    ways = {"by hand, typed": lambda db: by_hand(db, pid, topic, "", hand)}
    if not keys:
        as_text = {"kafka_format": "JSONAsString"}
        ways["by hand, as text"] = lambda db: by_hand(db, pid, topic, ALL_AT_ONCE, as_text)
    for way, select in ("stb, one JSONExtract", ALL_AT_ONCE), ("stb, one a field", EACH_FIELD):
        ways[way] = lambda db, select=select: with_stb(
            Site(folder / db.name, db), pid, topic, select, keys
        )

    def measure(way: Callable[[Database], Run]) -> Run:
        db = Database(server, f"bench_{uuid.uuid4().hex}")
        run = way(db)
        db.drop()
        return run

    turns = [[measure(way) for way in ways.values()] for _ in range(RUNS)]
    by_way = list(zip(*turns))
    for way, runs in zip(ways, by_way):
        print_runs(f"{name}: {way}", runs, by_way[0])


def ingest(folder: Path) -> None:
    print(
        f"\n{MESSAGES:,} messages, {RUNS} runs: thousands a second, and their ratio; the server's"
    )
    print(
        "CPU seconds, and their inverse ratio; MB of the model, the landing table, and that plain"
    )
    os.environ["REGISTRY_SECRET"] = PASSWORD
    registry = Registry()
    serializers = Serializers(registry)
    schema = avro_record("Event", **{name: AVRO_TYPES[kind] for name, kind in FIELDS.items()})
    with apache_kafka(folder) as broker, fresh_server(folder) as server:
        topic = broker.topic()
        fill(topic, lambda batch: [json.dumps(each, separators=(",", ":")) for each in batch])
        compare(folder, server, "json", topic, {"kafka_format": "JSONEachRow"}, {})

        topic = broker.topic()
        fill(topic, lambda batch: serializers.avro(schema, topic, batch))
        hand = {
            "kafka_format": "AvroConfluent",
            "format_avro_schema_registry_url": registry.login_url,
        }
        keys = {"format": "AvroConfluent", "schema_registry": registry.access, "schema": FIELDS}
        compare(folder, server, "avro", topic, hand, keys)
    serializers.stop()
    registry.stop()
