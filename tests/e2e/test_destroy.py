"""`stb destroy` and `stb reset-target`, answered at a terminal."""

import getpass
import json
import signal

import pytest
from rig.disturb import disturb_step, some_steps
from rig.locks import take_lock_from_afar
from rig.proxy import Step
from rig.terminal import Attended, Terminal
from rig.turns import in_turn
from rig.waiting import wait_until
from rig.warehouse import Database
from rig.writers import Writers, busy, slow
from test_adopt_command import make_by_hand, write_models
from test_kinds import COLUMNS
from test_prune import every_kind, expect_models_to_match_rides, pruned, remove, remove_pipeline
from test_shards_upkeep import rides_project

MOST_STEPS = 23  # of the reset that is killed
RESET = ("reset-target", "--target", "dev")


def selecting(*pipelines):
    return "destroy", "--target", "dev", "--select", *(f"pipeline:pl__{p}" for p in pipelines)


def attend(site, *arguments, **options):
    return Terminal(site, *arguments).finish(**options)


def refused(site, *arguments, **options):
    """Asserts that the command fails and drops nothing, and returns what it showed."""
    before = set(site.db.user_tables())
    text = attend(site, *arguments, code=1, **options).text
    assert before <= set(site.db.user_tables())
    return text


def events(db, kind):
    sql = f"""SELECT payload_json FROM _streambuild_run_events WHERE event_kind = '{kind}'
              ORDER BY emitted_at"""
    return [json.loads(payload) for (payload,) in db.rows(sql)]


def add_to_project_file(site, text):
    site.write("streambuild_project.toml", site.read("streambuild_project.toml") + text)


@pytest.mark.slow
def test_nothing_goes_without_a_person_a_fresh_plan_and_exact_answers(site, proxy):
    site.adopted_project()
    site.build()
    other, before = selecting("other"), site.db.user_tables()
    assert "only from a terminal" in site.run(*other, stdin="y\npl__other\n", code=1).stderr
    assert "only from a terminal" in site.run(*RESET, stdin="y\n", code=1).stderr
    for arguments in [RESET[:1], other[:3], (*other, "--auto-approve"), (*RESET, "--json")]:
        site.run(*arguments, code=2)
    assert "write pipeline:pl__other" in refused(site, *other[:4], "pl__other")
    assert "not approved" in refused(site, *other, answers=[""])
    for answer in ["pl__other ", "PL__OTHER"]:
        assert "not exactly" in refused(site, *other, answers=["y", answer])

    def let_time_pass():
        def rule(exchange):
            if exchange.matches("now64(3)), version()"):
                exchange.replace(exchange.sql.replace("now64(3)", "now64(3) + INTERVAL 901 SECOND"))

        proxy.rule = rule

    assert "more than 15 minutes old" in refused(site, *other, meanwhile=let_time_pass)
    proxy.rule = None
    assert site.db.user_tables() == before

    def edit():
        site.edit("pipelines/pl__other/sibling.sql", "v::Int64", "(v + 0)::Int64")

    assert "project has changed" in refused(site, *other, meanwhile=edit)
    for change in [
        lambda: site.build("--select", "sibling"),
        lambda: site.db.run("ALTER TABLE tbl__sibling ADD COLUMN note String"),
        lambda: site.db.run("CREATE VIEW mine AS SELECT id FROM tbl__sibling"),
    ]:
        assert "has changed since the plan" in refused(site, *other, meanwhile=change)
    site.db.run("DROP VIEW mine")
    assert "locked" in refused(site, *other, meanwhile=lambda: take_lock_from_afar(site.db))


@pytest.mark.slow
@pytest.mark.oldest
def test_pipelines_go_under_writers_with_what_depends_on_them_and_can_be_built_again(site, server):
    every_kind(site)
    site.totals_model("below", "sibling", pipeline="below")
    site.totals_model("lowest", "sibling", pipeline="lowest")
    site.model("old", f'SELECT {COLUMNS} FROM __ref("sibling")', pipeline="other")
    site.build()
    remove(site, "old", pipeline="other")
    needed = selecting("below", "lowest", "other")
    assert " ".join(needed[3:]) in refused(site, *selecting("other"))
    assert "--include-orphans" in refused(site, *needed)
    far = Database(server, f"{site.db.name}_far")
    far.create()
    far.run(f"CREATE VIEW report AS SELECT k FROM {site.db.name}.tbl__below")
    assert f"'{far.name}.report' still uses it" in refused(site, *needed, "--include-orphans")
    far.drop()

    before = set(site.db.user_tables())
    with Writers(site.db, [busy, slow]) as writers:
        run = attend(site, *needed, "--include-orphans", meanwhile=writers.wait_for_inserts)
        writers.wait_for_inserts()
    assert run.challenges == ["pl__below", "pl__lowest", "pl__other"]
    assert before - set(site.db.user_tables()) == {
        f"{kind}__{model}"
        for kind in ["tbl", "mv"]
        for model in ["sibling", "below", "lowest", "old"]
    }
    expect_models_to_match_rides(site.db)
    (approval,) = events(site.db, "destruction_approved")
    assert approval["answers"] == run.challenges
    assert approval["actor"].startswith(f"{getpass.getuser()}@")
    assert any("tbl__old" in sql for sql in events(site.db, "run_started")[-1]["statements"])
    assert "Nothing to drop" in attend(site, *needed).text

    assert site.run("plan", "--changed").stdout.count("(new)") == 3
    site.build("--changed")
    assert site.db.count("tbl__sibling") == site.db.count("rides")
    remove_pipeline(site, "lowest")
    site.edit("streambuild_project.toml", "[targets.dev]\n", "[targets.dev]\nproduction = true\n")
    assert attend(site, *RESET).challenges == ["pl__below", "pl__main", "seeds", "PRODUCTION"]
    assert set(site.db.user_tables()) == {"rides"}


@in_turn(6)
def test_the_targets_limit_replaces_the_servers_and_a_failure_says_what_remains(site, proxy):
    site.adopted_project()
    site.build()
    add_to_project_file(site, "settings = { max_table_size_to_drop = 1 }\n")
    assert "set max_table_size_to_drop under" in refused(site, *selecting("main"))
    add_to_project_file(site, '[targets.dev.destruction]\nmax_table_size_to_drop = "2B"\n')
    assert "no table above 2" in refused(site, *selecting("main"))
    site.edit("streambuild_project.toml", '"2B"', '"1GiB"')

    proxy.deny(Step("drop_tbl__totals"))
    assert "still there: 'tbl__totals'" in attend(site, *selecting("main"), code=1).text
    (stop,) = events(site.db, "removal_stopped")
    assert stop["remainingRelations"] == ["tbl__totals"]
    assert "drop_tbl__events" in stop["finishedSteps"]
    assert stop["pendingSteps"][0] == "drop_tbl__totals"
    proxy.rule = None
    attend(site, *selecting("main"))
    assert set(site.db.user_tables()) == {"rides", "tbl__sibling", "mv__sibling"}


@pytest.mark.apache_kafka  # the other broker lets no outsider move the offsets of a former member
def test_a_build_after_a_reset_refills_from_the_oldest_message(site, topic):
    site.kafka_project(topic)
    topic.start()
    site.build()
    wait_until(lambda: topic.committed(site.group()) > 0, "offsets are committed")
    attend(site, *RESET)
    assert site.db.user_tables() == {}
    assert site.run("build", "--auto-approve").stderr == ""
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent


@pytest.mark.slow
@in_turn(0)
def test_a_source_outlives_a_destruction_and_its_names_outlive_a_reset(site, topic):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    attend(site, *selecting("other"))
    site.wait_for_new_rows()
    site.build("--changed")
    topic.stop()
    site.expect_each_once(topic.sent)

    site.db.run("DETACH TABLE kafka__feed SYNC")
    attend(site, *RESET)
    assert site.db.user_tables() == {}
    site.db.run("CREATE TABLE raw__feed (line String) ORDER BY ()")
    site.db.run("CREATE TABLE kafka__feed (line String) ENGINE = Null")
    site.db.run("CREATE MATERIALIZED VIEW mv__feed TO raw__feed AS SELECT line FROM kafka__feed")
    assert "Nothing to drop" in attend(site, *RESET).text


@pytest.mark.slow
@in_turn(7)
def test_the_rest_of_a_deployment_stays_whole_and_a_reset_leaves_none(virtual):
    virtual.adopted_project()
    first = virtual.release("--deployment-id", "20310101T000000Z_a")
    virtual.scale_totals(2)
    virtual.edit("pipelines/pl__other/sibling.sql", "v::Int64", "(v + 0)::Int64")
    second = virtual.release()
    with Writers(virtual.db, [busy, slow]):
        attend(virtual, *selecting("other"))
    assert not [name for name in virtual.db.tables() if "sibling" in name]
    assert virtual.states() == {first: "active", second: "active"}
    virtual.run("doctor")
    virtual.roll_back()
    assert virtual.bindings() == {"tbl__events": first, "tbl__totals": first}
    expect_models_to_match_rides(virtual.db)
    virtual.promote(second)
    assert virtual.staged_models() == {"sibling"}
    virtual.release()

    virtual.db.run("DROP VIEW tbl__sibling")
    virtual.db.run("CREATE VIEW tbl__sibling AS SELECT 1 AS mine")
    attend(virtual, *RESET)
    assert set(virtual.db.user_tables()) == {"rides", "tbl__sibling"}
    virtual.db.run("DROP VIEW tbl__sibling")
    assert virtual.states() == {}
    said = virtual.refuses("deployment", "rollback", "--previous", "--auto-approve")
    assert "nothing has been published" in said
    assert virtual.release("--deployment-id", first) == first
    assert virtual.states() == {first: "active"}


@pytest.mark.slow
@in_turn(8)
def test_a_reset_reaches_every_shard(sharded_virtual):
    rides_project(sharded_virtual)
    sharded_virtual.release()
    with Writers(sharded_virtual.db.nodes[1], [busy]):
        attend(sharded_virtual, *RESET)
    assert [set(node) for node in sharded_virtual.db.user_tables()] == [{"rides"}, {"rides"}]


@pytest.mark.slow
def test_a_reset_that_is_killed_at_any_step_completes_on_a_rerun(virtual, proxy, topic):
    virtual.kafka_project(topic)
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"\n')
    topic.send(10)

    for victim in some_steps():
        virtual.promote(virtual.build()["virtual"]["deployment_id"])
        was_killed = disturb_step(Attended(virtual), proxy, "killed", RESET, victim)
        if was_killed:
            attend(virtual, *RESET)
        assert (virtual.db.user_tables(), virtual.states()) == ({}, {})
        assert victim < MOST_STEPS or not was_killed
        if not was_killed or victim + some_steps().step > MOST_STEPS:
            break


@in_turn(2)
def test_ctrl_c_stops_between_two_drops_and_says_what_remains(site, proxy):
    site.adopted_project()
    site.build()
    run = Terminal(site, *selecting("other"))

    def rule(exchange):
        if exchange.is_step("drop_mv__sibling"):
            assert events(site.db, "destruction_approved")
            run.process.send_signal(signal.SIGINT)

    proxy.rule = rule
    assert "still there: 'tbl__sibling'" in run.finish(code=130).text
    assert site.scope("--changed") == {"sibling": "changed"}


@pytest.mark.slow
@in_turn(6)
def test_tables_that_were_adopted_or_converted_go_like_any_others(site):
    make_by_hand(site.db)
    write_models(site)
    site.run("adopt", "--auto-approve")
    remove(site, "totals")
    assert set(pruned(site.build("--prune"))) == {"totals", "mv__totals"}
    site.write("pipelines/pl__main/pipeline.toml", 'mode = "virtual"\n')
    site.run("convert", "--auto-approve")
    attend(site, *selecting("main"))
    assert set(site.db.user_tables()) == {"rides"}
    assert site.json("deployment", "list")["deployments"] == []
