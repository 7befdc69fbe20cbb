"""Comparing deployments: their shapes, and their rows."""

import pytest
from rig import writers
from rig.virtual import EVENTS
from rig.writers import Writers


def compare(site, *arguments):
    relations = site.json("deployment", "diff", *arguments)["relations"]
    return {relation["logical_name"]: relation for relation in relations}


def figures(relation):
    data = relation["data"]
    differing = {
        c["name"]: c["differing_value_count"] for c in data["columns"] if c["differing_value_count"]
    }
    return data["only_from_row_count"], data["only_to_row_count"], differing


@pytest.mark.slow
def test_statuses_and_endpoints(virtual):
    virtual.adopted_project()
    first = virtual.stage()
    assert "nothing is published" in virtual.refuses("deployment", "diff", first)
    virtual.promote(first)
    virtual.edit(EVENTS, "v::Int64 AS v", "v::Int64 AS v, 1::UInt8 AS one")
    virtual.model("added", 'SELECT id::UInt64 AS id FROM __ref("events")')
    second = virtual.stage()

    relations = compare(virtual, second)
    assert {name: r["status"] for name, r in relations.items()} == {
        "tbl__added": "added",
        "tbl__events": "changed",
        "tbl__sibling": "unchanged",
        "tbl__totals": "unchanged",
    }
    assert relations["tbl__events"]["to_columns"][3] == {
        "name": "one",
        "type": "UInt8",
        "default_expression": None,
    }
    assert (relations["tbl__added"]["from_row_count"], relations["tbl__added"]["to_row_count"]) == (
        None,
        10,
    )
    assert compare(virtual, "--latest") == compare(virtual, f"{first}:{second}") == relations
    assert compare(virtual, f"{second}:active")["tbl__added"]["status"] == "removed"
    virtual.db.run(f"DROP VIEW mv__totals__{second}")
    virtual.db.run(f"DROP TABLE tbl__totals__{second}")
    assert compare(virtual, second, "--data")["tbl__totals"]["status"] == "physical_missing"
    for endpoints in ("active", f"{first}:{first}", f"{first}:", ":", "nonsense", "a:b:c"):
        virtual.refuses("deployment", "diff", endpoints)


def test_the_data_diff_counts_rows_and_values_and_shows_samples(virtual):
    virtual.adopted_project(rows=100)
    virtual.model(
        "unkeyed", 'SELECT k::UInt8 AS k, v::Int64 AS v FROM __ref("events")', "order_by [k]"
    )
    virtual.model(
        "top",
        """SELECT toString(k)::String AS name, sum(v)::Int64 AS v
           FROM __ref("totals") GROUP BY k""",
        "kind view",
    )
    virtual.edit(EVENTS, '__source("feed")', '__source("feed") WHERE id != 99')
    virtual.release()
    virtual.edit(EVENTS, "id != 99", "id >= 2")
    virtual.edit(EVENTS, "v::Int64", "if(id IN (10, 15, 20), v + 1000, v)::Int32")
    virtual.stage()

    relations = compare(virtual, "--latest", "--data")
    events = relations["tbl__events"]["data"]
    assert figures(relations["tbl__events"]) == (2, 1, {"v": 3})
    assert (events["matched_by"], events["changed_row_count"]) == ("id", 3)
    changed = {(s["from"]["v"], s["to"]["v"]) for s in events["samples"] if s["from"] and s["to"]}
    assert changed == {("10", "1010"), ("15", "1015"), ("20", "1020")}
    assert [s["to"]["id"] for s in events["samples"] if not s["from"]] == ["99"]
    assert figures(relations["tbl__totals"]) == (0, 0, {"n": 3, "v": 3})
    assert figures(relations["view__top"]) == (0, 0, {"v": 3})
    assert relations["tbl__unkeyed"]["data"]["matched_by"] is None
    assert figures(relations["tbl__unkeyed"]) == (5, 4, {"k": 1, "v": 4})
    assert "data" not in relations["tbl__sibling"]
    assert "unchanged" not in virtual.run("deployment", "diff", "--latest").stdout
    assert (
        "3 rows changed, in v (3)" in virtual.run("deployment", "diff", "--latest", "--data").stdout
    )


def test_null_is_not_its_own_spelling_and_values_are_shown_as_text(virtual):
    virtual.adopted_project(rows=1)
    sql = """SELECT id::UInt64 AS id, {}::Nullable(String) AS `a b`, {}::Nullable(String) AS c
             FROM __source("feed")"""
    virtual.model("odd", sql.format("NULL", "NULL"))
    virtual.release()
    virtual.model("odd", sql.format("'NULL'", r"'\x1b[2J'"))
    virtual.stage()
    assert figures(compare(virtual, "--latest", "--data")["tbl__odd"]) == (0, 0, {"a b": 1, "c": 1})
    text = virtual.run("deployment", "diff", "--latest", "--data").stdout
    assert "\x1b" not in text
    assert "'NULL'" in text


def test_merging_tables_are_merged_first(virtual):
    virtual.adopted_project(rows=0)
    virtual.model(
        "newest",
        'SELECT k::UInt8 AS k, id::UInt64 AS id FROM __ref("events")',
        'engine "ReplacingMergeTree(id)", order_by [k]',
    )
    virtual.model(
        "states",
        """SELECT k::UInt8 AS k, uniqState(id)::AggregateFunction(uniq, UInt64) AS ids,
             sum(v / 7)::SimpleAggregateFunction(sum, Float64) AS share
           FROM __ref("events") GROUP BY k""",
        'engine "AggregatingMergeTree()", order_by [k]',
    )
    first = virtual.release()
    for name in ("newest", "states", "totals"):
        virtual.db.run(f"SYSTEM STOP MERGES tbl__{name}__{first}")
    for start in range(0, 50, 10):
        virtual.add_rides(start, 10)
    virtual.stage("--select", "events", "--full-refresh")
    for name, relation in compare(virtual, "--latest", "--data").items():
        assert relation["status"] == "unchanged", name
        assert name == "tbl__sibling" or figures(relation) == (0, 0, {})


@pytest.mark.slow
def test_kafka_traffic_makes_no_false_difference(virtual, topic):
    virtual.kafka_project(topic)
    topic.start()
    virtual.release()
    virtual.wait_for_new_rows()
    virtual.edit(EVENTS, '__source("feed")', '__source("feed") WHERE id != 3')
    virtual.stage()
    for _ in range(3):
        events = compare(virtual, "--latest", "--data")["tbl__events"]
        assert (events["data"]["cutoff_column"], figures(events)) == ("_replay_offset", (1, 0, {}))


@pytest.mark.slow
def test_a_row_that_has_reached_only_one_side_yet_is_waited_for(virtual):
    virtual.adopted_project("cursor")
    virtual.release()
    virtual.edit(EVENTS, "v::Int64", "(v + sleepEachRow(0.05))::Int64")
    virtual.stage()
    with Writers(virtual.db, [writers.busy]):
        for _ in range(3):
            assert figures(compare(virtual, "--latest", "--data")["tbl__events"]) == (0, 0, {})
