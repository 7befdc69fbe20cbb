"""Seeded property test: whatever the graph, source, selection and load, each model equals its
query computed from the source in one go. STB_SEEDS=100 runs more seeds."""

import contextlib
import os
import random
from dataclasses import dataclass

import pytest
from rig import writers
from rig.site import LINEAGE, PARSED, RIDES_TABLE, SUMMING, lineage
from rig.waiting import eventually_equal
from rig.writers import Writers

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("STB_SEEDS", "4"))
WEIGHTS = "(SELECT number AS k, number + 2 AS weight FROM numbers(5))"
KEYS = "u.id::UInt64 AS id, u.k::UInt8 AS k"

# Each takes and yields (id, k, v), and is linear in v, so that it may sit below an aggregate.
SHAPES = {
    "map": "SELECT {keys}, (u.v * 3)::Int64 AS v{lineage} FROM {input} AS u",
    "filter": "SELECT {keys}, u.v::Int64 AS v{lineage} FROM {input} AS u\n"
    "WHERE u.k = 1 OR u.k > 2 -- a top-level OR, and a comment to end on",
    "explode": "WITH twice AS (SELECT * FROM {input} ARRAY JOIN [1, 2] AS copy)\n"
    "SELECT {keys}, u.v::Int64 AS v{lineage} FROM twice AS u",
    "join": "SELECT {keys}, (u.v * w.weight)::Int64 AS v{lineage}\n"
    "FROM {input} AS u JOIN {weights} AS w ON w.k = u.k",
    "aggregate": "SELECT 0::UInt64 AS id, u.k::UInt8 AS k, sum(u.v)::Int64 AS v\n"
    "FROM {input} AS u GROUP BY k",
    "view": "SELECT {keys}, (-u.v)::Int64 AS v FROM {input} AS u",
}


@dataclass
class Node:
    name: str
    relation: str
    in_one_go: str
    is_summed: bool = False  # then how many rows it has depends on batching
    is_anchor: bool = True
    parent: "Node" = None


def grow_graph(site, rng, source, passed_on):
    site.db.run(f"""CREATE TABLE weights ENGINE = MergeTree ORDER BY k
                    AS SELECT *, now() AS at FROM {WEIGHTS}""")
    site.adopted_source("weight_feed", "weights")
    sql = 'SELECT k::UInt8 AS k, weight::Int64 AS weight FROM __source("weight_feed")'
    site.model("lookup", sql, "order_by [k]", pipeline="lookup")

    parents, nodes = [source], []
    for number in range(rng.randint(4, 8)):
        shape, parent, name = rng.choice(list(SHAPES)), rng.choice(parents), f"m{number}"
        is_summed = parent.is_summed or shape == "aggregate"
        is_anchor = parent.is_anchor and not is_summed and rng.random() < 0.85
        sql = SHAPES[shape].format(
            keys=KEYS,
            input=f'__ref("{parent.name}")',
            weights='__ref("lookup", ref_type="reference")',
            lineage=f", {passed_on}" if is_anchor else "",
        )
        header = {"aggregate": SUMMING, "view": "kind view"}.get(shape, "order_by [id]")
        site.model(name, sql, header, pipeline=rng.choice(["a", "b"]))
        in_one_go = SHAPES[shape].format(
            keys=KEYS, input=f"({parent.in_one_go}\n)", weights=WEIGHTS, lineage=""
        )
        prefix = "view__" if shape == "view" else "tbl__"
        nodes.append(Node(name, prefix + name, in_one_go, is_summed, is_anchor, parent))
        if shape != "view":
            parents.append(nodes[-1])
    return nodes


def digest(site, node, rows):
    if node.is_summed:
        return site.db.rows(f"SELECT k, sum(v) AS s FROM {rows} GROUP BY k HAVING s ORDER BY k")
    return site.db.rows(f"SELECT count(), sum(cityHash64(id, k, v)) FROM {rows}")


def pick_selection(rng, nodes):
    """Some models, each raised to where a replay can start."""
    picked = set(rng.sample(["lookup"], rng.randint(0, 1)))
    for node in rng.sample(nodes, rng.randint(1, 2)) + nodes * len(picked):
        while not node.parent.is_anchor:
            node = node.parent
        picked.add(node.name)
    return ["--select", *sorted(picked)]


def rebuild_and_compare(site, rng, nodes, traffic):
    for selection in ([], pick_selection(rng, nodes), pick_selection(rng, nodes), []):
        with traffic():
            result = site.build(*selection)
        assert {replay["delivery"] for replay in result["replays"]} <= {"exact"}
        for node in nodes:
            expected = digest(site, node, f"({node.in_one_go}\n)")
            eventually_equal(
                lambda node=node: digest(site, node, node.relation), expected, timeout=20
            )
    assert site.db.is_tidy()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_graph_over_an_adopted_table(site, seed):
    rng = random.Random(seed)
    mode = rng.choice(["offsets", "timestamp", "cursor"])
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    site.add_rides(0, 200)
    site.adopted_source("feed", "rides", mode)
    source = Node("feed", "rides", "SELECT id, k, v FROM rides")
    nodes = grow_graph(site, rng, source, lineage(mode, "u."))
    loads = [writers.busy, writers.asynchronous, writers.slow, writers.identical]
    rebuild_and_compare(
        site, rng, nodes, lambda: Writers(site.db, rng.sample(loads, rng.randint(1, 3)))
    )


@pytest.mark.parametrize("seed", range(100, 100 + SEEDS // 2))
def test_any_graph_over_kafka(site, topic, seed):
    rng = random.Random(seed)
    site.db.create()
    site.kafka_source("feed", topic, rng.choice(["offsets", "timestamp", "landed_at"]))
    site.model("parsed", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")', pipeline="a")
    parsed = Node(
        "parsed", "tbl__parsed", f"SELECT {PARSED} FROM raw__feed", parent=Node("", "", "")
    )
    nodes = [parsed, *grow_graph(site, rng, parsed, LINEAGE)]

    @contextlib.contextmanager
    def traffic():
        topic.start()
        if "raw__feed" in site.db.tables():
            site.wait_for_new_rows()
        yield
        topic.stop()
        eventually_equal(lambda: site.db.count("raw__feed"), topic.sent)

    rebuild_and_compare(site, rng, nodes, traffic)
