"""The commands that spare a hand-written DROP or ALTER."""

import pytest
from rig.disturb import disturb_each_step, some_steps
from rig.locks import move_holder_afar, take_lock_from_afar
from rig.site import QUICK, Site
from rig.waiting import wait_until

APPLY = ("source", "apply", "feed")
HISTORY = {
    "invocations": "completed_at",
    "run_events": "emitted_at",
    "run_statements": "recorded_at",
    "node_results": "completed_at",
}


def definition(site, table):
    return site.db.value(f"SHOW CREATE TABLE {table}")


def test_detaching_stops_the_feeding_of_one_version_and_those_below_it(virtual):
    virtual.adopted_project()
    first = virtual.release()
    detach = ("deployment", "detach", first, "--select")
    assert "did you mean 'events'" in virtual.refuses(*detach, "event", "--auto-approve")
    shown = virtual.run(*detach, "events", stdin="n\n", code=1).stdout
    assert "Readers of 'tbl__events' and 'tbl__totals' get no new rows" in shown

    assert virtual.json(*detach, "events", "--auto-approve")["dropped"] == [f"mv__events__{first}"]
    assert "Nothing to detach" in virtual.run(*detach, "events").stdout
    virtual.add_rides(10, 5)
    assert [figures[0] for figures in virtual.figures()] == [10, 15, 10]
    virtual.release()
    virtual.expect_each_once(15, timeout=0)


@pytest.mark.slow
def test_a_consumer_is_made_anew_under_traffic_with_what_no_plan_can_see(site, topic):
    site.kafka_project(topic, settings=QUICK | {"kafka_max_block_size": 5000})
    assert "has no landing table" in site.run(*APPLY, code=1).stderr
    site.build()
    topic.start()
    site.wait_for_new_rows()
    before = site.db.user_tables()

    site.kafka_source("feed", topic, settings=QUICK | {"kafka_no_such_setting": 1})
    assert "kafka_no_such_setting" in site.run(*APPLY, "--auto-approve", code=1).stderr
    assert site.db.user_tables() == before

    storage = {"settings": {"merge_with_ttl_timeout": 77}}
    site.kafka_source(
        "feed", topic, settings=QUICK | {"kafka_sasl_password": "n3w"}, storage=storage
    )
    assert "stb source apply feed" in site.run("plan", "--changed").stdout
    said = site.run(*APPLY, stdin="y\n").stdout
    assert "- kafka_max_block_size" in said
    assert "kafka_max_block_size" not in definition(site, "kafka__feed")
    assert "kafka_sasl_password" in definition(site, "kafka__feed")
    assert "merge_with_ttl_timeout = 77" in definition(site, "raw__feed")
    assert "n3w" not in said + str(site.db.rows("SELECT sql FROM _streambuild_run_statements"))
    changed = {name for name, _ in site.db.user_tables().items() ^ before.items()}
    assert changed == {"kafka__feed", "mv__feed"}
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    assert site.scope("--changed") == site.warnings("--changed") == {}


@pytest.mark.slow
def test_a_source_is_left_flowing_if_applying_it_is_killed_at_any_step(site, topic, proxy):
    site.kafka_project(topic)
    site.build()

    def check():
        topic.send(8)
        site.expect_each_once(topic.sent)

    command = (*APPLY, "--auto-approve")
    disturb_each_step(site, proxy, "killed", lambda: command, check, victims=some_steps())
    check()


@pytest.mark.slow
def test_a_swap_that_cannot_be_finished_can_be_abandoned(site, proxy):
    site.adopted_project()
    site.build()
    proxy.deny("EXCHANGE TABLES")
    site.run("build", "--auto-approve", "--select", "events", code=1)
    move_holder_afar(site.db)
    assert "--abandon-swap" in site.run("unlock", code=1).stderr

    assert "Abandoned its swap" in site.run("unlock", "--abandon-swap").stdout
    wait_until(site.db.is_tidy, "the lock is released")
    proxy.rule = None
    site.add_rides(10, 5)
    assert set(site.scope("--changed")) == {"events", "totals"}
    site.build("--changed")
    site.expect_each_once(15, timeout=0)


def test_force_unlocks_only_if_the_heartbeats_cannot_be_read(site):
    site.db.create()
    take_lock_from_afar(site.db, replicas="no_such_cluster")
    assert "--force" in site.run("unlock", code=1).stderr
    site.db.run("INSERT INTO _streambuild_target_mutation_lock SELECT now()")
    assert "still alive" in site.run("unlock", "--force", code=1).stderr
    take_lock_from_afar(site.db, replicas="no_such_cluster")
    site.run("unlock", "--force")
    assert site.db.is_tidy()


def quarantining(site, name):
    site.adopted_source("feed", "rides")
    sql = """SELECT id::UInt64 AS id, if(id = 3, 'x', '1')::UInt8 AS n FROM __source("feed")"""
    site.model(name, sql, "order_by [id], on_row_error quarantine, columns (id (audits [unique]))")
    site.build()


@pytest.mark.slow
def test_the_janitor_deletes_old_history_and_letters_but_not_those_of_another_project(
    site, tmp_path
):
    site.adopted_project()
    quarantining(site, "mine")
    site.run("audit")
    site.run("audit")
    other = Site(tmp_path / "other", site.db)
    other.edit("streambuild_project.toml", 'name = "test"', 'name = "other"')
    quarantining(other, "theirs")
    theirs = site.db.value(
        "SELECT invocation_id FROM _streambuild_invocations WHERE project_identity = 'other'"
    )

    def runs_in(table):
        return {run for (run,) in site.db.rows(f"SELECT invocation_id FROM _streambuild_{table}")}

    before = {table: runs_in(table) for table in HISTORY}
    results = "SELECT count() FROM _streambuild_node_results WHERE node_name LIKE '%mine%'"
    results_before = site.db.value(results)
    limits = ("--history-days", 0, "--dead-letter-days", 0)
    assert len(site.json("janitor", *limits)["pruned_tables"]) == 5
    site.run("janitor", "--apply", "--history-days", 1, "--dead-letter-days", 1)
    assert all(runs_in(table) >= before[table] for table in HISTORY)
    assert site.db.count("_streambuild_dead_letters") == 2

    site.run("janitor", "--apply", *limits)
    for table in ("run_events", "run_statements"):
        assert runs_in(table) & before[table] == {theirs}
    assert site.db.rows(
        "SELECT command, count() FROM _streambuild_invocations GROUP BY 1 ORDER BY 1"
    ) == [["build", 2], ["janitor", 1]]
    assert results_before > site.db.value(results) > 0
    assert site.db.rows("SELECT model_name FROM _streambuild_dead_letters") == [["theirs"]]
    assert site.scope("--changed") == other.scope("--changed") == {}
    assert "cannot be negative" in site.run("janitor", "--history-days=-1", code=1).stderr
