"""Moving what is built from one mode to the other, while rows arrive and readers read."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from rig import writers
from rig.disturb import disturb_each_step, some_steps
from rig.proxy import Step
from rig.readers import SteadyReader, reader_of_models
from rig.site import UNHURRIED
from rig.virtual import TOTALS, models_in
from rig.waiting import wait_until
from rig.writers import Writers
from test_kinds import COLUMNS, is_weighed_by, refresh, weights
from test_postgres import SIGNED_IN, postgres, pull_drivers  # noqa: F401
from test_shards_upkeep import expect_models_to_match_rides, rides_project
from test_virtual_failures import leaves_no_new_state

CONVERT = ("convert", "--auto-approve")
MODES = ("virtual", "direct")


def set_mode(site, mode):
    site.write("streambuild_local.toml", f'[defaults]\npipeline_mode = "{mode}"')


def convert(site, mode, *arguments, **options):
    set_mode(site, mode)
    return site.json(*CONVERT, *arguments, **options)


def pending(site, mode, **options):
    """The models that the next build would change."""
    if mode == "virtual":
        return models_in(site.json("plan", **options))
    entries = site.json("plan", "--changed", **options)["entries"]
    return {entry["model_key"]["name"] for entry in entries}


def table_ids(db):
    sql = """SELECT uuid FROM system.tables WHERE database = currentDatabase()
             AND startsWith(name, 'tbl__') AND (engine LIKE '%MergeTree' OR engine = 'Null')"""
    return {uuid for (uuid,) in db.rows(sql)}


def rides_are_in_the_models(site):
    (rides,) = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")
    return site.figures() == [rides, rides, [rides[0], rides[2]]]


def every_kind(site):
    """Besides the usual three: a seed, views, a dictionary, a Null step, two streams into a table,
    a quarantine, a join by the table's own name, and two refreshable models."""
    site.adopted_project()
    weights(site)
    site.model("step", f'SELECT {COLUMNS} FROM __ref("events")', 'engine "Null"')
    site.model(
        "both",
        f'SELECT {COLUMNS} FROM __ref("step")',
        """order_by [id], description "it's both", columns (k (description "a key"))""",
    )
    site.model("more", f'SELECT {COLUMNS} FROM __source("feed")', 'into "both"', "other")
    site.model(
        "checked",
        """SELECT id::UInt64 AS id, if(k = 0, 'x', '1')::UInt8 AS n FROM __source("feed")""",
        "order_by [id], on_row_error quarantine",
    )
    site.model(
        "joined",
        """SELECT tbl__events.id::UInt64 AS id, r.w::Int64 AS w FROM __ref("events")
           JOIN __ref("typed", ref_type="reference") AS r ON r.k = tbl__events.k""",
    )
    site.model(
        "report",
        """SELECT sum(dictGet(__ref("weights"), 'weight', k) * n)::Int64 AS w
           FROM __ref("totals") FINAL""",
        "kind view",
    )
    daily = 'refresh "1 DAY", order_by [n]'
    site.model("latest", 'SELECT count()::UInt64 AS n FROM __ref("events")', daily)
    site.model("log", 'SELECT n::UInt64 AS n FROM __ref("latest")', f"{daily}, append true")


def expect_every_kind_to_be_exact(site):
    assert rides_are_in_the_models(site)
    assert is_weighed_by(site, 10)
    rows, bad, weight = site.db.rows("SELECT count(), countIf(k = 0), sum(k * 10) FROM rides")[0]
    assert site.db.rows("""SELECT (SELECT count() FROM tbl__both),
        (SELECT count() FROM tbl__checked), (SELECT count() FROM _streambuild_dead_letters),
        (SELECT sum(w) FROM tbl__joined),
        (SELECT w FROM view__report), (SELECT count() FROM tbl__log)""") == [
        [2 * rows, rows - bad, bad, weight, weight, 1]
    ]


EDITS = {
    "sibling": ("pipelines/pl__other/sibling.sql", "v::Int64", "(v * 2)::Int64"),
    "joined": ("pipelines/pl__main/joined.sql", "[id]", "[id], settings (old_parts_lifetime 5)"),
    "checked": ("pipelines/pl__main/checked.sql", "on_row_error quarantine", "on_row_error fail"),
    "log": ("pipelines/pl__main/log.sql", "1 DAY", "2 DAY"),
    "report": ("pipelines/pl__main/report.sql", "* n", "* n * 2"),
    "weights": ("pipelines/pl__main/weights.sql", "lifetime 0", "lifetime 5"),
    "raw": ("seeds/raw.csv", "40", "41"),
    "totals": (TOTALS, "order_by [k]", "order_by [k], partition_by k"),
}


def edit(site, *models, undoes=False):
    for model in models:
        path, *texts = EDITS[model]
        site.edit(path, *(texts[::-1] if undoes else texts))


@pytest.mark.slow
def test_an_edit_that_is_pending_is_neither_applied_nor_forgotten(site):
    """Every kind of model goes there and back, under writers and readers."""
    every_kind(site)
    site.build()
    site.db.run("CREATE VIEW theirs AS SELECT * FROM tbl__events")
    site.db.run("""CREATE DICTIONARY their_keys (id UInt64, v Int64) PRIMARY KEY id LIFETIME(0)
                   SOURCE(CLICKHOUSE(TABLE 'tbl__events')) LAYOUT(HASHED())""")
    names, ids = set(site.db.user_tables()), table_ids(site.db)
    figures = ["count() FROM theirs", "sum(n) FROM tbl__totals", "w FROM view__report"]
    figures += ["count() FROM dict__weights", "count() FROM tbl__both", "max(n) FROM tbl__latest"]
    loads = [writers.busy, writers.asynchronous, writers.identical]

    for mode in MODES:
        set_mode(site, mode)
        assert "'stb convert'" in site.run("plan", code=1).stderr
        edit(site, *EDITS)
        site.model("new", f'SELECT {COLUMNS} FROM __ref("events")')
        with Writers(site.db, loads, 0.2) as running, SteadyReader(site.db, *figures):
            result = convert(site, mode)
            running.wait_for_inserts()
        assert {m["model"] for m in result["models"] if m["needs_build"]} == set(EDITS)
        assert table_ids(site.db) == ids
        expect_every_kind_to_be_exact(site)
        assert site.db.is_tidy()

        # A model below an edited one is built anyway, so the edits are undone from the top.
        (site.root / "pipelines/pl__main/new.sql").unlink()
        for models in (["raw"], ["weights"], ["totals"], list(EDITS)[:5]):
            assert pending(site, mode) >= set(models)
            edit(site, *models, undoes=True)
        # A published dictionary's earlier lifetime is not on record, so it has to be built anyway.
        assert pending(site, mode) == (
            {"weights", "weighed", "report"} if mode == "direct" else set()
        )

    assert set(site.db.user_tables()) == names
    assert site.db.value("""SELECT comment FROM system.tables WHERE name = 'tbl__both'
                            AND database = currentDatabase()""").startswith("it's both\n")
    refresh(site, "latest")
    assert site.db.value("SELECT n FROM tbl__latest") == site.db.count("rides")


@pytest.mark.slow
@pytest.mark.oldest
def test_a_kafka_pipeline_is_exact_and_its_deployment_is_like_any_other(virtual, topic):
    virtual.kafka_project(topic, settings=UNHURRIED)
    set_mode(virtual, "direct")
    virtual.build()
    topic.start()
    virtual.wait_for_new_rows()
    with reader_of_models(virtual):
        result = convert(virtual, "virtual")
        first = result["deployment_id"]
        # Without SYSTEM STOP, the views are moved while the consumer runs.
        assert result["paused_sources"] == ([] if virtual.db.server.is_oldest else ["feed"])
        assert virtual.states() == {first: "active"}
        assert "it has caught up" in virtual.run("deployment", "audit", first).stdout
        assert "no earlier" in virtual.run("deployment", "rollback", "--previous", code=1).stderr

        second = virtual.stage("--select", "totals", "--full-refresh")
        virtual.run("deployment", "diff", second, "--data")
        virtual.promote(second)
        virtual.roll_back()
        assert set(virtual.bindings().values()) == {first}
        virtual.wait_for_new_totals()

        set_mode(virtual, "direct")
        shown = virtual.run("convert", stdin="y\n").stdout
        assert f"keep  tbl__totals__{second}" in shown
        assert f"drop  mv__totals__{second}" in shown
        virtual.wait_for_new_totals()
    topic.stop()
    virtual.expect_each_once(topic.sent)
    assert pending(virtual, "direct") == set()
    assert virtual.sweep() == {second}
    assert not [name for name in virtual.db.user_tables() if "Z_" in name]


@pytest.mark.slow
def test_no_rollback_undoes_the_conversion_of_another_pipeline(virtual):
    virtual.adopted_project()
    other = "pipelines/pl__other/pipeline.toml"
    virtual.write(other, 'mode = "direct"')
    first = virtual.build()["virtual"]["deployment_id"]
    virtual.promote(first)
    virtual.scale_totals(1)
    second = virtual.release("--select", "totals")

    virtual.write(other, 'mode = "virtual"')
    assert virtual.json(*CONVERT, "--select", "events")["models"] == []
    third = virtual.json(*CONVERT, "--select", "pl__other")["deployment_id"]
    assert pending(virtual, "virtual") == set()
    assert "Nothing to convert" in virtual.run("convert").stdout
    virtual.roll_back()
    assert virtual.bindings() == {"tbl__events": first, "tbl__totals": first, "tbl__sibling": third}

    virtual.write(other, 'mode = "direct"')
    lines = virtual.run(*CONVERT, "--events").stdout.splitlines()
    assert json.loads(lines[-1])["outcome"] == "succeeded"
    virtual.roll_back()
    assert virtual.bindings() == {"tbl__events": first, "tbl__totals": second}
    virtual.add_rides(10, 5)
    virtual.expect_each_once(15, timeout=0)


@pytest.mark.slow
@pytest.mark.oldest
def test_what_stands_in_the_way_is_named_and_running_queries_are_waited_for(virtual, proxy):
    virtual.adopted_project()
    weights(virtual)
    set_mode(virtual, "direct")
    virtual.build()
    db = virtual.db
    set_mode(virtual, "virtual")
    assert "not approved" in virtual.refuses("convert")
    assert "did you mean" in virtual.refuses(*CONVERT, "--select", "evnts")

    db.run("CREATE MATERIALIZED VIEW writer TO tbl__sibling AS SELECT id, k, v FROM rides")
    assert ".writer' writes to it" in virtual.refuses(*CONVERT)
    db.run("DROP VIEW writer")
    db.run(f"CREATE VIEW looker AS SELECT dictGet({db.name}.dict__weights, 'weight', 1)")
    assert ".looker' depends on 'dict__weights'" in virtual.refuses(*CONVERT)
    db.run("DROP VIEW looker")
    (virtual.root / TOTALS).unlink()
    assert "--prune" in virtual.refuses(*CONVERT)
    virtual.totals_model("totals", "events")
    virtual.model(
        "sibling",
        f'SELECT {COLUMNS} FROM __source("feed")',
        "kind view, relation_name tbl__sibling",
        "other",
    )
    assert "its kind or its relation has changed" in virtual.refuses(*CONVERT)
    virtual.model("sibling", f'SELECT {COLUMNS} FROM __source("feed")', pipeline="other")

    db.run("CREATE MATERIALIZED VIEW follower ENGINE = Memory AS SELECT id FROM tbl__events")
    slow = f"""SELECT sum(dictGet({db.name}.dict__weights, 'weight', number % 5)
                          + sleepEachRow(0.1))
               FROM numbers(10) SETTINGS max_block_size = 1"""
    lookups = []

    def look_up_slowly(exchange):
        if exchange.is_step("publish_tbl__events"):
            lookups.append(pool.submit(db.value, slow))
            running = "SELECT count() FROM system.processes WHERE query LIKE 'SELECT sum(dictGet%'"
            wait_until(lambda: lookups[0].done() or db.value(running), "the query runs")

    with ThreadPoolExecutor() as pool:
        proxy.rule = look_up_slowly
        result = virtual.run(*CONVERT)
        proxy.rule = None
    assert lookups[0].result() == 200
    assert ".follower' reads 'tbl__events', which becomes a stable view" in result.stderr
    assert "ignores FINAL on a stable view, and so on 'tbl__totals'" in result.stderr
    virtual.add_rides(10, 5)
    assert db.count("follower") == 0

    set_mode(virtual, "direct")
    db.run(f"CREATE VIEW pinned AS SELECT * FROM tbl__events__{virtual.bindings()['tbl__events']}")
    assert ".pinned' depends on 'tbl__events__" in virtual.refuses(*CONVERT)
    db.run("DROP VIEW pinned")
    assert "inserts there fire it" in virtual.run(*CONVERT).stderr
    virtual.add_rides(15, 5)
    assert db.count("follower") == 5
    virtual.expect_each_once(20, timeout=0)


@pytest.mark.slow
@pytest.mark.parametrize("turn", [0, 1])
def test_a_conversion_can_be_killed_at_any_step(site, proxy, turn):
    """Each step costs up to three conversions, so a stride takes one direction and fewer steps."""
    steps = some_steps()
    if steps.step > 1:
        if turn != steps.start % 2:
            pytest.skip("another STB_OFFSET takes this direction")
        steps = steps[2::3]
    site.adopted_project()
    weights(site)
    site.build()
    ids, mode, former = table_ids(site.db), MODES[turn], MODES[1 - turn]

    def command():
        proxy.rule = None
        convert(site, former)
        set_mode(site, mode)
        return CONVERT

    def check():
        convert(site, mode)
        assert table_ids(site.db) == ids
        assert pending(site, mode) == set()

    with Writers(site.db, [writers.busy], 0.2), reader_of_models(site):
        count = disturb_each_step(site, proxy, "killed", command, check, leaves_no_new_state, steps)
    assert count > 40
    assert rides_are_in_the_models(site)
    assert is_weighed_by(site, 10)


@pytest.mark.slow
def test_shards_are_converted_under_writers_and_readers_even_by_the_guardian(sharded, node_proxies):
    rides_project(sharded)
    weights(sharded)
    sharded.model("report", 'SELECT sum(n)::UInt64 AS n FROM __ref("totals")', "kind view")
    top = 'SELECT max(id)::UInt64 AS id FROM __ref("events")'
    sharded.model("top", top, 'refresh "1 DAY", order_by [id]')
    sharded.build()
    sharded.configure(shards=[[proxy.port] for proxy in node_proxies])
    first, second = sharded.db.nodes
    names, ids = [set(node.user_tables()) for node in (first, second)], table_ids(second)
    for mode in MODES:
        set_mode(sharded, mode)
        with (
            Writers(first, [writers.busy], 0.1),
            Writers(second, [writers.busy], 0.1),
            SteadyReader(second, "count() FROM tbl__events_all", "n FROM view__report"),
        ):
            arrived, released = node_proxies[0].hold(Step("drop_mv__events*"))
            process = sharded.start(*CONVERT)
            assert arrived.wait(120)
            process.kill()
            released.set()
            process.communicate()
            wait_until(sharded.db.is_tidy, "the guardian has finished it")
        expect_models_to_match_rides(sharded)
        assert all(is_weighed_by(SimpleNamespace(db=node), 10) for node in (first, second))
        assert table_ids(second) == ids
        assert pending(sharded, mode) == set()
        assert "nodes_disagree" not in sharded.warnings()
    assert [set(node.user_tables()) for node in (first, second)] == names


@pytest.mark.slow
def test_a_pull_from_postgres_gets_its_password_again_and_is_not_repeated(site, postgres):  # noqa: F811
    pull_drivers(site, postgres)
    site.totals_model("driver_totals", "drivers", pipeline="staff")
    site.build(**SIGNED_IN)
    set_mode(site, "virtual")
    assert "PG_PASSWORD" in site.run(*CONVERT, code=1).stderr
    for mode in MODES:
        convert(site, mode, **SIGNED_IN)
        assert pending(site, mode, **SIGNED_IN) == set()
    assert site.db.count("tbl__drivers") == 5
    refresh(site, "drivers")
    assert site.db.value("SELECT sum(n) FROM tbl__driver_totals") == 10
    history = str(site.db.rows("SELECT sql FROM _streambuild_run_statements"))
    assert SIGNED_IN["env"]["PG_PASSWORD"] not in history
