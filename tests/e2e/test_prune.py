"""`stb build --prune`: dropping what the project no longer declares."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig.disturb import disturb_step, some_steps
from rig.proxy import Step
from rig.site import PARSED, Site
from rig.turns import in_turn
from rig.waiting import wait_until
from rig.writers import Writers, busy, numbered, slow
from test_kinds import COLUMNS, weights
from test_shards_upkeep import rides_project

MOST_STEPS = 11  # of the prune that is killed
CORE = {"rides", "tbl__events", "mv__events", "tbl__totals", "mv__totals"}


def remove(site, *models, pipeline="main"):
    for model in models:
        (site.root / f"pipelines/pl__{pipeline}/{model}.sql").unlink()


def remove_pipeline(site, name="other"):
    shutil.rmtree(site.root / f"pipelines/pl__{name}")


def pruned(document):
    return {item["relation_name"]: item for item in document["prune"]["relations"]}


def expect_models_to_match_rides(db):
    rides = db.value("SELECT (count(), sum(v)) FROM rides")
    assert db.value("SELECT (count(), sum(v)) FROM tbl__events") == rides
    assert db.value("SELECT (sum(n), sum(v)) FROM tbl__totals") == rides


def every_kind(site):
    """adopted_project and weights, with a refreshable model and one that quarantines."""
    site.adopted_project()
    weights(site)
    count = 'SELECT count()::UInt64 AS id FROM __ref("weighed")'
    site.model("hourly", count, 'refresh "1 HOUR", order_by [id]')
    strict = 'SELECT id::UInt64 AS id, toString(v)::UInt8 AS v FROM __source("feed")'
    site.model("strict", strict, "order_by [id], on_row_error quarantine")


def test_every_kind_of_leftover_is_listed_asked_for_and_dropped_under_writers(site):
    every_kind(site)
    site.build()
    before = site.db.user_tables()
    remove(site, "typed", "weights", "weighed", "hourly", "strict")
    remove_pipeline(site)
    (site.root / "seeds/raw.csv").unlink()
    assert "--prune" in site.run("plan", "--changed").stdout

    listed = pruned(site.json("plan", "--prune"))
    assert set(listed) == set(before) - CORE
    assert "mv__strict__dead_letters" in listed
    sibling = listed["tbl__sibling"]
    assert (sibling["rows"], sibling["parts"], sibling["owner_name"]) == (10, 1, "sibling")
    declined = site.run("build", "--prune", stdin="n\n", code=1)
    assert "10 rows" in declined.stdout
    assert "Drop these leftovers" in declined.stderr
    assert site.db.user_tables() == before

    with Writers(site.db, [busy, slow]) as writers:
        assert set(pruned(site.build("--prune"))) == set(listed)
        writers.wait_for_inserts()
    assert site.db.user_tables() == {name: before[name] for name in CORE}
    expect_models_to_match_rides(site.db)
    assert "Prune: nothing to drop" in site.run("build", "--changed", "--prune").stdout

    site.model("sibling", f'SELECT {COLUMNS} FROM __source("feed") WHERE v > 0', pipeline="other")
    (entry,) = site.json("plan", "--changed")["entries"]
    assert entry["sql_change"]["status"] == "first_baseline"


@in_turn(0)
def test_what_is_in_use_or_only_shares_a_name_stays(site, tmp_path):
    site.adopted_project()
    site.build()
    remove_pipeline(site)
    site.db.run("CREATE VIEW mine AS SELECT id FROM tbl__sibling")
    site.db.run("""CREATE DICTIONARY lookup (id UInt64, v Int64) PRIMARY KEY id
                   SOURCE(CLICKHOUSE(TABLE 'tbl__sibling')) LAYOUT(FLAT()) LIFETIME(0)""")
    site.db.run("CREATE MATERIALIZED VIEW filler TO tbl__sibling AS SELECT id, k, v FROM rides")
    site.edit("pipelines/pl__main/totals.sql", "sum(u.v)", "sum(u.v + 0)")
    said = site.refused("--prune")
    assert said.count("STB-REALIZATION-215") == 3
    assert all(f".{name}' still uses it" in said for name in ["mine", "lookup", "filler"])

    site.db.run("DROP TABLE mine, filler, mv__sibling")
    site.db.run("DROP DICTIONARY lookup")
    site.db.run("CREATE OR REPLACE TABLE tbl__sibling (id UInt64, k UInt8, v Int64) ORDER BY id")
    site.db.run("CREATE VIEW mv__sibling AS SELECT 1")
    neighbour = Site(tmp_path / "neighbour", site.db)
    neighbour.edit("streambuild_project.toml", '"test"', '"neighbour"')
    neighbour.adopted_source("theirs", "rides")
    neighbour.model("copy", f'SELECT {COLUMNS} FROM __source("theirs")')
    neighbour.build()
    before = set(site.db.user_tables())
    assert pruned(site.build("--prune")) == {}
    assert set(site.db.user_tables()) == before


@pytest.mark.parametrize(
    "how", [pytest.param("swap", marks=in_turn(1)), pytest.param("drop", marks=in_turn(11))]
)
@pytest.mark.slow
def test_a_build_goes_through_the_leftovers_that_hang_on_its_tables(site, proxy, how):
    """`totals` moves off a model that goes, `report` changes its kind, and `more` was a stream."""
    site.adopted_project()
    site.model("middle", f'SELECT {COLUMNS} FROM __ref("events")')
    site.totals_model("totals", "middle")
    site.model("report", f'SELECT {COLUMNS} FROM __ref("events")')
    site.model("more", f'SELECT {COLUMNS} FROM __source("feed")', 'into "sibling"', "other")
    lookup = "kind dictionary, primary_key [id], lifetime 0"
    site.model("lookup", f'SELECT {COLUMNS} FROM __ref("events")', lookup)
    site.build()
    remove(site, "middle", "lookup")
    remove(site, "more", pipeline="other")
    site.totals_model("totals", "events")
    site.model("report", f'SELECT {COLUMNS} FROM __ref("events")', "kind view")
    site.edit("pipelines/pl__main/events.sql", "v::Int64", "(v + 0)::Int64")
    assert "pass --prune" in site.refused("--changed")
    assert "model 'totals' as it was last built" in site.refused("--select", "sibling", "--prune")

    if how == "swap":
        proxy.deny(Step("replay_events"))
        site.refused("--changed", "--prune")
        proxy.rule = None
    with Writers(site.db, [busy]):
        options = ("--changed", "--prune", "--rebuild", how, "--events", "--auto-approve")
        events = [json.loads(line) for line in site.run("build", *options).stdout.splitlines()]
    runs = [event["command"] for event in events if event["event"] == "run_started"]
    assert runs == ["build", "build --prune"]
    assert set(site.db.user_tables()) == CORE | {"tbl__sibling", "mv__sibling", "view__report"}
    expect_models_to_match_rides(site.db)
    assert site.db.count("tbl__sibling") == site.db.count("rides")


@pytest.mark.slow
@in_turn(2)
def test_a_source_and_a_model_go_while_their_siblings_get_each_message_once(site, topic):
    site.kafka_project(topic)
    site.kafka_source("spare", topic)
    site.model("second", f'SELECT {PARSED} FROM __source("spare")', pipeline="spare")
    site.model("third", f'SELECT {PARSED} FROM __source("feed")', pipeline="other")
    site.write("pipelines/pl__other/pipeline.toml", '[protection]\nconfirmation = "sure"\n')
    topic.start()
    site.build("--confirm", "sure")
    site.wait_for_new_rows("tbl__second")
    remove_pipeline(site, "spare")
    remove(site, "third", pipeline="other")
    (site.root / "sources/spare.yml").unlink()

    assert "--confirm sure" in site.refused("--prune")
    assert "kafka__spare" in pruned(site.build("--prune", "--confirm", "sure"))
    site.wait_for_new_rows()
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    assert not [name for name in site.db.tables() if name.endswith(("spare", "second", "third"))]


@pytest.mark.slow
@in_turn(3)
def test_a_stable_view_goes_on_record_and_the_janitor_then_frees_its_source(virtual, topic):
    virtual.adopted_project()
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"\n')
    virtual.build()
    virtual.json("deployment", "promote", "--latest")
    virtual.kafka_source("spare", topic)
    virtual.model("second", f'SELECT {PARSED} FROM __source("spare")', pipeline="spare")
    second = virtual.release("--select", "second")
    remove_pipeline(virtual, "spare")
    (virtual.root / "sources/spare.yml").unlink()
    virtual.edit("pipelines/pl__main/totals.sql", "MODEL (", 'MODEL (relation_name "sums", ')
    sibling = virtual.db.tables()["tbl__sibling"]

    result = virtual.build("--prune")
    assert (result["mode"], set(pruned(result))) == ("mixed", {"tbl__second"})
    assert result["prune"]["held_sources"] == [{"source_name": "spare", "deployment_id": second}]
    assert virtual.db.count("tbl__totals") > 0
    assert virtual.db.tables()["tbl__sibling"] == sibling
    virtual.roll_back()
    assert virtual.bindings()["tbl__second"] == second

    virtual.promote(result["virtual"]["deployment_id"])
    virtual.build("--changed", "--prune")
    assert second in virtual.sweep()
    assert "raw__spare" in pruned(virtual.build("--changed", "--prune"))
    assert not [name for name in virtual.db.tables() if "spare" in name or "second" in name]


@pytest.mark.slow
@in_turn(4)
def test_on_shards_the_distributed_table_goes_too(sharded):
    rides_project(sharded)
    sharded.model("extra", f'SELECT {COLUMNS} FROM __source("feed")')
    sharded.build()
    remove(sharded, "extra")
    sharded.db.nodes[1].run("CREATE VIEW mine AS SELECT id FROM tbl__extra_all")
    assert "mine' still uses it" in sharded.refused("--prune")
    sharded.db.nodes[1].run("DROP VIEW mine")
    with Writers(sharded.db.nodes[1], [busy]):
        listed = pruned(sharded.build("--prune"))
    assert set(listed) == {"tbl__extra", "tbl__extra_all", "mv__extra"}
    assert not [name for node in sharded.db.user_tables() for name in node if "extra" in name]


@pytest.mark.slow
def test_a_prune_that_is_killed_at_any_step_completes_on_a_rerun(virtual, proxy):
    virtual.adopted_project(rows=0)
    remove(virtual, "totals")
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"\n')
    last = """SELECT argMax(physical_relation_name, published_at) FROM
              _streambuild_virtual_publications WHERE logical_view_name = 'tbl__events'"""
    stays = 'SELECT 1::UInt8 AS one FROM __source("feed")'
    virtual.model("stays", stays, "kind view", pipeline="other")
    for victim in some_steps():
        virtual.model("events", f'SELECT {COLUMNS} FROM __source("feed")')
        virtual.model("sibling", f'SELECT {COLUMNS} FROM __source("feed")', pipeline="other")
        virtual.promote(virtual.build()["virtual"]["deployment_id"])
        remove_pipeline(virtual, "main")
        remove(virtual, "sibling", pipeline="other")
        command = ("build", "--prune", "--auto-approve")
        was_killed = disturb_step(virtual, proxy, "killed", command, victim)
        if was_killed:
            virtual.run(*command)
        assert not {"tbl__sibling", "mv__sibling", "tbl__events"} & set(virtual.db.tables())
        assert virtual.db.value(last) == ""
        assert victim < MOST_STEPS or not was_killed
        if not was_killed or victim + some_steps().step > MOST_STEPS:
            break


def test_an_insert_that_began_before_the_views_went_ends_before_the_tables_do(site, proxy):
    site.adopted_project(rows=0)
    remove(site, "totals")
    site.build()
    remove_pipeline(site)
    running = f"SELECT count() FROM system.processes WHERE query_id = '{site.db.name}'"
    row_by_row = {"async_insert": 0, "max_block_size": 1, "min_insert_block_size_rows": 1}
    inserts, overlaps = [], []

    def rule(exchange):
        if exchange.is_step("drop_mv__sibling"):
            sql = f"{numbered(0, 15)} WHERE NOT sleepEachRow(0.1)"
            inserts.append(pool.submit(site.db.run, sql, query_id=site.db.name, **row_by_row))
            wait_until(lambda: site.db.count("rides") > 0, "the insert is under way")
            site.db.run("DROP VIEW mv__sibling")  # without SYNC, which would wait for the insert
        if exchange.is_step("drop_tbl__sibling"):
            overlaps.append(site.db.value(running))

    with ThreadPoolExecutor() as pool:
        proxy.rule = rule
        site.build("--prune")
        inserts[0].result()
    assert (overlaps, site.db.count("tbl__events")) == ([0], 15)
