"""Seeded property test: whatever mix of kinds, mode and order of rebuilding, each model equals its
query computed from the sources in one go. STB_SEEDS=100 runs more seeds."""

import os
import random
from dataclasses import dataclass

import pytest
from rig import writers
from rig.site import PARSED, RIDES_TABLE
from rig.virtual import VirtualSite
from rig.waiting import eventually_equal
from rig.writers import Writers

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("STB_SEEDS", "4"))
KEYS = "u.id::UInt64 AS id, u.k::UInt8 AS k"
STREAMED = {
    "map": "SELECT {keys}, (u.v * 3)::Int64 AS v FROM {input} AS u",
    "lookup": """SELECT {keys}, (u.v * dictGet(__ref("weights"), 'weight', u.k))::Int64 AS v
                 FROM {input} AS u""",
    "join": """SELECT {keys}, (u.v * w.weight)::Int64 AS v FROM {input} AS u
               JOIN __ref("typed", ref_type="reference") AS w ON w.k = u.k""",
}
HEADERS = [
    "order_by [id]",
    'engine "Null"',
    'order_by [id, k], primary_key [id], indexes (i "v TYPE minmax"), columns (v (codec ZSTD))',
    'order_by [h], columns (h (type UInt64, materialized "id % 7"), a (type UInt8, alias k))',
    "order_by [id], on_row_error quarantine",
]


@dataclass
class Node:
    name: str
    streams: list  # of (shape, parent)
    pipeline: str
    kind: str = "table"
    rows: str = ""  # of a source

    def in_one_go(self, offset):
        factors = {"map": "3", "lookup": f"(k + {offset})", "join": f"(k + {offset})"}
        parts = [
            f"""SELECT id, k, toInt64(u.v * {factors[shape]}) AS v
                FROM ({parent.in_one_go(offset)}) AS u"""
            for shape, parent in self.streams
        ]
        return self.rows or " UNION ALL ".join(parts)


def write_weights(site, offset):
    site.write("seeds/raw.csv", "k;weight\n" + "".join(f"{k};{k + offset}\n" for k in range(5)))
    query = 'SELECT k::UInt8 AS k, weight::Int64 AS weight FROM __ref("{}")'.format
    site.model("typed", query("raw"), "kind view", "lookups")
    site.model("weights", query("typed"), "kind dictionary, primary_key [k]", "lookups")


def write_stream(site, name, header, shape, parent):
    query = STREAMED[shape].format(keys=KEYS, input=f'__ref("{parent.name}")')
    site.model(name, query, header, parent.pipeline)


def grow_graph(site, rng, sources):
    drivers, nodes = list(sources), []
    for number in range(rng.randint(3, 6)):
        name, header = f"m{number}", rng.choice(HEADERS)
        streams = [
            (rng.choice(list(STREAMED)), rng.choice(drivers)) for _ in range(rng.choice([1, 1, 2]))
        ]
        for position, stream in enumerate(streams):
            is_own = position == 0
            write_stream(
                site,
                name if is_own else f"{name}_more",
                header if is_own else f'into "{name}"',
                *stream,
            )
        drivers.append(Node(name, streams, streams[0][1].pipeline))
        if "Null" not in header:
            nodes.append(drivers[-1])
    for number in range(rng.randint(1, 3) if nodes else 0):
        kind, parent = rng.choice(["view", "refresh"]), rng.choice(nodes)
        header = "kind view" if kind == "view" else 'refresh "1 DAY", order_by [id]'
        shape = rng.choice(["map", "lookup"])
        write_stream(site, f"r{number}", header, shape, parent)
        nodes.append(Node(f"r{number}", [(shape, parent)], parent.pipeline, kind))
    return nodes


def digest(site, rows):
    return site.db.rows(f"SELECT count(), sum(cityHash64(id, k, v)) FROM {rows}")


def compare(site, node, offset, is_exact):
    expected = digest(site, f"({node.in_one_go(offset)})")
    relation = f"view__{node.name}" if node.kind == "view" else f"tbl__{node.name}"
    if node.kind == "refresh":
        for view in (name for name in site.db.tables() if name.startswith(f"mv__{node.name}")):
            site.db.run(f"SYSTEM REFRESH VIEW {view}")
            site.db.run(f"SYSTEM WAIT VIEW {view}")
    if is_exact:
        eventually_equal(lambda: digest(site, relation), expected, timeout=20)
    else:
        missing = f"""SELECT id, k, v FROM ({node.in_one_go(offset)})
                      EXCEPT SELECT id, k, v FROM {relation}"""
        eventually_equal(lambda: site.db.count(f"({missing})"), 0, timeout=20)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_mix_of_kinds(site, topic, seed):
    rng = random.Random(seed)
    is_virtual = seed % 3 == 1
    site = VirtualSite(site.root, site.db) if is_virtual else site
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    site.add_rides(0, 100)
    site.source("feed", kind="stream_table", table_name="rides")
    site.kafka_source("bus", topic)
    site.model("parsed", f'SELECT {PARSED} FROM __source("bus")', pipeline="bus")
    sources = [
        Node("feed", [], "rides", rows="SELECT id, k, v FROM rides"),
        Node("parsed", [], "bus", rows=f"SELECT {PARSED} FROM raw__bus"),
    ]
    nodes = grow_graph(site, rng, sources)

    for offset in (1, 2, 3):
        write_weights(site, offset)
        arguments = ("--rebuild", rng.choice(["auto", "auto", "drop"]))
        topic.start()
        with Writers(site.db, [rng.choice([writers.busy, writers.slow])], least_rest=0.05):
            result = site.build(
                *arguments,
                *(
                    ["--select", "seeds", "pl__bus", "--full-refresh"]
                    if is_virtual and offset > 1
                    else []
                ),
            )
            if is_virtual:
                site.promote(result["deployment_id"])
            site.wait_for_new_rows("raw__bus")
        topic.stop()
        eventually_equal(lambda: site.db.count("raw__bus"), topic.sent)
        is_exact = {replay["delivery"] for replay in result["replays"]} <= {"exact"}
        for node in nodes:
            compare(site, node, offset, is_exact)
        if not is_exact and is_virtual:
            break
        assert not (site.staged_models() if is_virtual else site.scope("--changed"))
    assert site.db.is_tidy()
