"""What a virtual build stages: change detection, anchors, ids and artifacts."""

import json

import pytest
from rig.site import lineage
from rig.virtual import EVENTS, models_in

ID = "20200102T030405Z_first"


def change_in(plan, name):
    (change,) = (c for c in plan["object_changes"] if c["key"]["name"] == name)
    return change["change_type"], change["schema_change_kind"], change["seed_compatibility"]


def change_of(site, name):
    return change_in(site.json("plan"), name)


@pytest.mark.slow
def test_nothing_is_visible_before_promotion_and_nothing_is_staged_after(virtual):
    virtual.adopted_project()
    virtual.model("top", 'SELECT max(v)::Int64 AS v FROM __ref("totals")', "kind view")
    assert virtual.json("deployment", "list")["deployments"] == []
    assert change_of(virtual, "tbl__events") == ("create", None, None)
    assert list(virtual.db.tables()) == ["rides"]

    result = virtual.build()
    deployment = result["deployment_id"]
    assert {r["root"]: r["delivery"] for r in result["replays"]} == {
        "tbl__events": "exact",
        "tbl__sibling": "exact",
    }
    assert {r["replay_strategy"] for r in result["root_reports"]} == {"create_from_scratch"}
    assert virtual.bindings() == {}
    assert "promote" in virtual.refuses("query", "SELECT * FROM __ref('top')")
    assert "'stb deployment promote'?" in virtual.run("promote", code=2).stderr
    assert "--latest?" in virtual.refuses("deployment", "promote", "latest")
    assert virtual.states() == {deployment: "staged"}
    assert len(virtual.staged_models()) == 4, "a staged deployment is no baseline"

    views = [view["view_name"] for view in virtual.promote(deployment)["published_views"]]
    assert views == ["tbl__events", "tbl__sibling", "tbl__totals", "view__top"]
    virtual.add_rides(10, 5)
    virtual.expect_each_once(15)
    assert virtual.staged_models() == virtual.staged_models("--select", "events") == set()
    assert virtual.stage() is None
    assert "No changes" in virtual.run("build").stdout
    assert virtual.states() == {deployment: "active"}


def test_what_the_server_respells_is_no_change(virtual):
    virtual.adopted_project()
    virtual.model(
        "spelt",
        """SELECT id::BIGINT AS id, at::DateTime64(3,'UTC') AS at, v::Decimal64(2) AS `the v`,
             'a'::Enum('a','b') AS e, (1, 'x')::Tuple(a int, b TEXT) AS t,
             sumMapState([k], [v])::AggregateFunction(sumMap, Array(UInt8), Array(Int64)) AS m,
             max(v)::SimpleAggregateFunction(MAX, Int64) AS top, k::Variant(UInt8, String) AS w,
             '{}'::JSON(b UInt8, a String) AS j, 1::boolean AS b, 'x'::LowCardinality(varchar) AS s
           FROM __source("feed") GROUP BY id, at, v, k""",
        """engine "ReplacingMergeTree", order_by ["id", "toDate( at )"],
           partition_by "toYYYYMM(at)", ttl "toDateTime(at) + interval 3 day DELETE",
           settings (ttl_only_drop_parts true, index_granularity 8192, min_bytes_for_wide_part 0,
                     storage_policy "'default'")""",
    )
    virtual.release()
    assert virtual.json("plan")["sql_diffs"] == []
    virtual.edit(EVENTS, "SELECT id::UInt64", "-- a remark\nselect\n  (id)::UInt64")
    assert virtual.staged_models() == set()


EDITS = [
    ("v::Int64 AS v", "(v + 1)::Int64 AS v", (None, None)),
    ('__source("feed")', '__source("feed") WHERE k != 2', (None, None)),
    ("v::Int64 AS v", "v::Int64 AS v, 1::UInt8 AS one", ("non_breaking", "seedable")),
    ("id::UInt64 AS id,", "id::UInt64 AS id, 1::UInt8 AS one,", ("non_breaking", "seedable")),
    ("AS _replay_timestamp", "AS renamed", ("breaking", "seedable")),
    ("v::Int64", "v::Int32", ("breaking", "non_seedable")),
    ("k::UInt8 AS k, v::Int64 AS v", "v::Int64 AS v, k::UInt8 AS k", (None, None)),
    ("order_by [id]", "order_by [k, id]", (None, None)),
    ("order_by [id]", 'order_by [id], partition_by "k"', (None, None)),
    ("order_by [id]", 'order_by [id], engine "ReplacingMergeTree(v)"', (None, None)),
    ("order_by [id]", 'order_by [id], ttl "toDate(_replay_timestamp) + 900"', (None, None)),
    ("order_by [id]", "order_by [id], settings (index_granularity 64)", (None, None)),
]


@pytest.mark.slow
def test_each_kind_of_edit_restages_the_model_and_its_dependants(virtual):
    virtual.adopted_project()
    virtual.release()
    for old, new, kinds in EDITS:
        virtual.edit(EVENTS, old, new)
        plan = virtual.json("plan")
        assert change_in(plan, "tbl__events") == ("rebuild", *kinds), new
        assert models_in(plan) == {"events", "totals"}, new
        virtual.edit(EVENTS, new, old)
    assert virtual.staged_models() == set()


def test_the_catalog_counts_and_not_only_the_records(virtual):
    virtual.adopted_project()
    virtual.edit(EVENTS, "order_by [id]", "order_by [id], settings (ttl_only_drop_parts 1)")
    first = virtual.release()
    virtual.edit(EVENTS, ", settings (ttl_only_drop_parts 1)", "")
    assert virtual.staged_models() == {"events", "totals"}
    virtual.edit(EVENTS, "order_by [id]", "order_by [id], settings (ttl_only_drop_parts 1)")

    virtual.db.run(f"ALTER TABLE tbl__sibling__{first} MODIFY COLUMN v DEFAULT 7")
    assert change_of(virtual, "tbl__sibling") == ("rebuild", "breaking", "non_seedable")
    virtual.db.run(f"DROP VIEW mv__totals__{first}")
    assert "its materialized view is missing" in virtual.run("plan").stdout
    virtual.db.run("DROP VIEW tbl__events")
    assert change_of(virtual, "tbl__events")[0] == "create"


def test_without_records_a_table_is_unchanged_and_a_view_is_new(virtual):
    virtual.adopted_project()
    virtual.model("top", 'SELECT max(v)::Int64 AS v FROM __ref("totals")', "kind view")
    virtual.release()
    virtual.db.run("DROP TABLE _streambuild_virtual_object_state")
    virtual.scale_totals(2)
    assert virtual.staged_models() == {"top"}


def test_an_added_column_is_filled_and_an_edited_filter_applies_to_history(virtual):
    virtual.adopted_project()
    virtual.release()
    virtual.edit(EVENTS, "v::Int64 AS v", "v::Int64 AS v, (id * 2)::UInt64 AS twice")
    virtual.edit(EVENTS, '__source("feed")', '__source("feed") WHERE id >= 4')
    virtual.release()
    assert virtual.db.rows("SELECT count(), sum(twice) FROM tbl__events") == [[6, 78]]
    assert virtual.db.value("SELECT sum(n) FROM tbl__totals") == 6


@pytest.mark.slow
def test_a_replay_starts_at_the_nearest_table_that_can_be_its_anchor(virtual):
    virtual.adopted_project("offsets")
    positions = (
        "_replay_partition::Int32 AS _replay_partition, _replay_offset::Int64 AS _replay_offset"
    )
    virtual.model("bare", 'SELECT id::UInt64 AS id FROM __ref("events")')
    virtual.model("below_bare", 'SELECT id::UInt64 AS id FROM __ref("bare")')
    virtual.model("timeless", f'SELECT id::UInt64 AS id, {positions} FROM __ref("events")')
    virtual.model("leaf", f'SELECT id::UInt64 AS id, {lineage("offsets")} FROM __ref("events")')
    virtual.model("last", f'SELECT id::UInt64 AS id, {positions} FROM __ref("timeless")')
    virtual.release()

    refresh, since = ["--full-refresh"], ["--start-time", "2001-01-01"]
    for name, options, anchor, staged in [
        ("totals", refresh, "tbl__events", {"totals"}),
        ("below_bare", refresh, "tbl__events", {"bare", "below_bare"}),
        ("last", refresh, "tbl__timeless", {"last"}),
        ("last", since, "tbl__events", {"timeless", "last"}),
    ]:
        plan = virtual.json("plan", "-s", name, *options)
        (subtree,) = plan["rebuild_subtrees"]
        assert (subtree["upstream_boundary_key"]["name"], models_in(plan)) == (anchor, staged)
        if len(staged) > 1:
            virtual.release("-s", name, *options)
            assert virtual.db.count(f"tbl__{name}") == 10
    assert virtual.staged_models() == set()


@pytest.mark.slow
def test_a_superseded_join_cannot_stall_the_source_when_its_lookup_loses_a_column(virtual):
    virtual.adopted_project()
    virtual.db.run(
        "CREATE TABLE zones ENGINE = MergeTree ORDER BY id AS SELECT * FROM rides LIMIT 5"
    )
    virtual.adopted_source("zone_feed", "zones")
    lookup = 'SELECT k::UInt8 AS id, v::Int64 AS {} FROM __source("zone_feed")'
    join = """SELECT e.id::UInt64 AS id, (z.{} + {})::Int64 AS fare FROM __ref("events") AS e
              JOIN __ref("zone", ref_type="reference") AS z ON z.id = e.k"""
    for column, extra in [("price", 0), ("price", 1), ("tariff", 1)]:
        virtual.model("zone", lookup.format(column), pipeline="zones")
        virtual.model("fares", join.format(column, extra))
        virtual.release()
    virtual.add_rides(10, 5)
    assert virtual.db.rows("SELECT count(), sum(fare) FROM tbl__fares") == [[15, 45]]


def test_an_id_can_be_built_again_with_the_same_plan_until_it_is_published(virtual):
    virtual.adopted_project()
    for _ in range(2):
        assert virtual.stage("--deployment-id", ID) == ID
    assert virtual.json("deployment", "show", ID)["created_at"] == "2020-01-02 03:04:05.000"
    virtual.scale_totals(2)
    assert "different plan" in virtual.refused("--deployment-id", ID)
    virtual.promote(ID)
    virtual.expect_each_once(10)
    assert "has been published" in virtual.refused("--deployment-id", ID)


def test_the_whole_workflow_is_written_before_the_first_change(virtual, proxy):
    virtual.adopted_project()
    plan = virtual.run("plan", "--json", "--deployment-id", ID).stdout
    assert virtual.read("target/run/plan/plan.json") == plan

    # The first change is to take the lock, which is no step.
    arrived, released = proxy.hold(f"CREATE TABLE {virtual.db.name}.")
    build = virtual.start("build", "--auto-approve", "--events", "--deployment-id", ID)
    assert arrived.wait(60)
    workflow = virtual.read("target/run/build/workflow.sql")
    assert list(virtual.db.tables()) == ["rides"]
    released.set()
    events = [json.loads(line) for line in build.communicate()[0].splitlines()]

    assert (events[0]["mode"], events[0]["deploymentId"]) == ("virtual_environment", ID)
    assert events[-1]["outcome"] == "succeeded"
    assert workflow == virtual.read("target/run/plan/workflow.sql")
    sent = virtual.db.rows("SELECT sql FROM _streambuild_run_statements")
    assert len(sent) > 30
    assert all(sql in workflow for (sql,) in sent)
    assert virtual.db.rows("SELECT mode, deployment_id FROM _streambuild_invocations") == [
        ["virtual_environment", ID]
    ]
    roots = "SELECT DISTINCT root_object_name FROM _streambuild_virtual_replay_boundaries"
    assert sorted(virtual.db.rows(roots)) == [["tbl__events"], ["tbl__sibling"]]


def test_artifacts_that_cannot_be_written_stop_the_build(virtual):
    virtual.adopted_project()
    virtual.write("target/run", "a file in the way")
    assert "could not write" in virtual.refused()


def test_a_source_is_looked_after_even_when_no_model_changed(virtual, topic):
    virtual.kafka_project(topic)
    virtual.release()
    virtual.kafka_source("feed", topic, settings={"kafka_flush_interval_ms": 300})
    assert "'stb source apply feed' recreates" in virtual.refused()
    virtual.run("source", "apply", "feed", "--auto-approve")
    assert virtual.stage() is None
    topic.send(20)
    virtual.expect_each_once(20)
    assert len(virtual.states()) == 1


def expect_the_planned_steps_to_run(site, *arguments):
    """The steps that ask the broker send no SQL, so no event tells of them."""
    arguments = ("--deployment-id", ID, *arguments)
    steps = site.json("plan", *arguments)["steps"]
    usual = [
        (step["step_id"], step["phase"])
        for step in steps
        if not step["only_if_needed"]
        and step["action"] not in ("rewind", "await_backlog", "read_offsets")
    ]
    lines = site.run("build", "--auto-approve", "--events", *arguments).stdout.splitlines()
    started = (event for event in map(json.loads, lines) if event["event"] == "statement_started")
    assert [(event["stepId"], event["phase"]) for event in started] == usual
    assert len(usual) > 15


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-s events --full-refresh",
        "-s totals --full-refresh",
        "-s events --start-time 2099-01-01",
    ],
    ids=["first", "from the source", "from a model", "seeded"],
)
@pytest.mark.sweep
def test_the_steps_of_a_plan_are_those_that_its_build_runs(virtual, arguments):
    virtual.adopted_project()
    virtual.db.run("INSERT INTO rides (id, at) VALUES (10, '2100-01-01')")
    if arguments:
        virtual.release()
    expect_the_planned_steps_to_run(virtual, *arguments.split())


@pytest.mark.parametrize("arguments", ["", "-s events --full-refresh"], ids=["first", "flowing"])
def test_the_steps_of_a_plan_over_kafka_are_those_that_its_build_runs(virtual, topic, arguments):
    virtual.kafka_project(topic)
    topic.send(20)
    if arguments:
        virtual.release()
        virtual.expect_each_once(20)
    expect_the_planned_steps_to_run(virtual, *arguments.split())
