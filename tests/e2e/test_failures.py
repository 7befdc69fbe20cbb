"""One writer at a time, and what is left when a build is killed, cut off or interrupted."""

import json
import os
import signal
from contextlib import nullcontext

import pytest
from rig import writers
from rig.disturb import LOCK, disturb_each_step, some_steps
from rig.proxy import Step
from rig.readers import reader_of_models
from rig.site import UNHURRIED
from rig.waiting import eventually_equal, wait_until
from rig.writers import Writers

REBUILD = ("build", "--auto-approve", "--select", "events")

WAYS = [("killed", "swap"), ("cut off", "swap"), ("out of space", "swap"), ("killed", "drop")]


def disturb_rebuilds(site, proxy, how, order, expect_exact):
    """After a swap, or a build that never came to one, the tables are exact at once. Each disturbed
    build is the rerun of the one before."""
    command = (*REBUILD, "--rebuild", order)

    def check():
        if order == "drop":
            site.run(*command)
        expect_exact()

    victims = some_steps(shift=2 * WAYS.index((how, order)))
    with reader_of_models(site) if order == "swap" else nullcontext():
        assert disturb_each_step(site, proxy, how, lambda: command, check, None, victims) > 20
    assert site.scope("--changed") == {}


@pytest.mark.parametrize(("how", "order"), WAYS)
@pytest.mark.slow
def test_a_kafka_build_can_die_at_any_step(site, topic, proxy, how, order):
    site.kafka_project(topic, settings=UNHURRIED)
    topic.start()
    site.build()
    site.wait_for_new_rows()

    def expect_exact():
        site.wait_for_new_rows()  # so the source was not left paused
        eventually_equal(
            lambda: site.db.value("""SELECT uniqExact(n) FROM (SELECT count() AS n FROM raw__feed
                UNION ALL SELECT count() FROM tbl__events UNION ALL SELECT sum(n) FROM tbl__totals
                UNION ALL SELECT count() FROM tbl__sibling)"""),
            1,
        )

    disturb_rebuilds(site, proxy, how, order, expect_exact)
    topic.stop()
    site.expect_each_once(topic.sent)


@pytest.mark.parametrize(("how", "order"), WAYS)
@pytest.mark.slow
def test_an_adopted_build_can_die_at_any_step(site, proxy, how, order):
    site.adopted_project()
    site.build()

    def expect_exact():
        # Rows keep coming, so only those up to a finished insert can be compared.
        running.wait_for_inserts()
        newest = site.db.value("SELECT max(id) FROM rides") - 10
        tables = ("rides", "tbl__events", "tbl__sibling")
        found = [
            site.db.rows(f"SELECT count(), sum(v) FROM {t} WHERE id <= {newest}") for t in tables
        ]
        assert found[0] == found[1] == found[2]
        difference = "SELECT (SELECT sum(n) FROM tbl__totals) - (SELECT count() FROM rides)"
        eventually_equal(lambda: site.db.value(difference), 0)

    with Writers(site.db, [writers.busy], least_rest=0.15) as running:
        disturb_rebuilds(site, proxy, how, order, expect_exact)


@pytest.mark.parametrize("step", ["swap_in_tbl__totals", "replay_events"])
@pytest.mark.slow
def test_the_engine_may_restart_in_the_middle_of_a_build(site, topic, proxy, server, step):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    arrived, released = proxy.hold(Step(step))
    build = site.start("build", "--auto-approve", "--select", "events")
    assert arrived.wait(60)
    server.stop()
    released.set()
    _, errors = build.communicate()
    server.start()

    assert build.returncode == 1
    assert "lost the connection" in errors
    assert "stb unlock" in errors
    wait_until(site.db.is_tidy, "the guardian has cleaned up")
    assert ("unfinished_models" in site.warnings()) == step.startswith("swap")
    site.build("--changed")
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.is_tidy()


def start_slow_replay(site, *arguments):
    site.slow_project()
    build = site.start("build", "--auto-approve", "--select", "events", *arguments)
    wait_until(lambda: site.running_replays("written_rows > 1"), "the replay runs")
    return build


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_kills_the_replay_records_the_run_and_exits_130(site, number):
    build = start_slow_replay(site)
    os.killpg(build.pid, number)
    _, errors = build.communicate()

    assert build.returncode == 130
    assert "no model was changed" in errors
    assert site.running_replays() == 0
    assert site.db.is_tidy()
    assert site.db.rows("""SELECT outcome, exit_code FROM _streambuild_invocations
                           ORDER BY completed_at DESC LIMIT 1""") == [["cancelled", 130]]
    assert json.loads(site.read("target/run/build/execution.json"))["status"] == "cancelled"
    assert "unfinished_models" not in site.warnings()


def test_after_kill_9_the_guardian_stops_the_replay(site):
    build = start_slow_replay(site, "--rebuild", "drop")
    os.killpg(build.pid, signal.SIGKILL)
    build.communicate()
    wait_until(site.db.is_tidy, "the guardian is done")
    assert site.running_replays() == 0
    assert set(site.scope("--changed")) == {"events", "totals"}
    assert "was left unfinished" in site.refused("--select", "totals")


@pytest.mark.slow
def test_heartbeats_come_during_one_long_statement(site):
    build = start_slow_replay(site, "--events")
    events = []
    while not events or events[-1]["event"] != "run_heartbeat" or "replay" not in started(events):
        events.append(json.loads(build.stdout.readline()))
    wait_until(
        lambda: site.db.count("_streambuild_run_events WHERE event_kind = 'run_heartbeat'"),
        "the heartbeat is in the history",
    )
    assert site.db.count(LOCK) > 0
    build.terminate()
    build.communicate()
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))


def started(events):
    return [event["phase"] for event in events if event["event"] == "statement_started"]


def test_a_second_build_says_who_holds_the_lock(site, proxy):
    site.adopted_project()
    arrived, released = proxy.hold(Step("swap_in_tbl__totals"))
    first = site.start("build", "--auto-approve")
    assert arrived.wait(60)

    said = site.run("build", "--auto-approve", code=1).stderr
    assert "is locked by 'stb build' of " in said
    assert f"process {first.pid}" in said
    assert "still alive" in site.run("unlock", code=1).stderr
    assert "target_locked" in site.warnings()
    released.set()
    first.communicate()
    assert first.returncode == 0
    site.expect_each_once(10, timeout=0)


def test_of_two_first_builds_that_race_one_is_refused(site, dead_topic, proxy):
    site.kafka_project(dead_topic)
    claims, builds = [], []

    def let_both_plan_first(exchange):
        if exchange.matches(f"{LOCK} ("):
            claims.append(exchange)
            wait_until(lambda: len(claims) == 2, "both claim the lock")
        elif exchange.is_step("realize_tbl__totals"):
            wait_until(lambda: any(build.poll() for build in builds), "one has given up")

    proxy.rule = let_both_plan_first
    builds.extend(site.start("build", "--auto-approve") for _ in range(2))
    errors = [build.communicate()[1] for build in builds]
    assert sorted(build.returncode for build in builds) == [0, 1]
    assert sum("is locked by 'stb build'" in text for text in errors) == 1
    assert site.db.is_tidy()


def test_unlock_does_the_work_of_a_lost_guardian(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    assert "not locked" in site.run("unlock").stdout
    owner = {
        "invocation_id": "lost",
        "command": "build",
        "user": "ann",
        "host": "far",
        "pid": 1,
        "machine": "another",
        "paused": ["kafka__feed"],
    }
    site.db.run(
        f"CREATE TABLE {LOCK} (alive_at DateTime) ENGINE = Memory COMMENT '{json.dumps(owner)}'"
    )
    site.db.run("CREATE TABLE _streambuild_work_snapshot_1 AS raw__feed")
    site.db.run("DETACH TABLE kafka__feed SYNC")

    assert "'feed' is paused" in site.warnings()["source_paused"]
    assert "still alive" in site.run("unlock", code=1).stderr  # it claimed the lock just now
    (metadata,) = site.db.rows(
        f"SELECT metadata_path FROM system.tables WHERE name = '{LOCK}' "
        "AND database = currentDatabase()"
    )[0]
    os.utime(site.db.server.project.root / ".streambuild/engine/data" / metadata, (0, 10**9))

    assert "ann@far" in site.run("unlock").stdout
    assert "kafka__feed" in site.db.tables()
    assert site.db.is_tidy()


def test_a_plan_that_went_stale_at_the_prompt_is_not_run(site):
    site.adopted_project()
    build = site.start("build")
    assert any(line.startswith("Plan:") for line in build.stdout)
    site.build("--select", "sibling")
    before = site.db.user_tables()
    _, errors = build.communicate("y\n")
    assert build.returncode == 1
    assert "changed since the plan was made" in errors
    assert site.db.user_tables() == before


def test_a_failed_replay_after_a_drop_says_what_it_left_and_the_rerun_is_exact(site):
    site.configure('[build]\nrebuild = "drop"')
    site.adopted_project()
    site.build()
    site.edit("pipelines/pl__main/events.sql", "v::Int64", "intDiv(v, id - 7)::Int64")
    said = site.run("build", "--auto-approve", "--changed", code=1).stderr
    assert "could not replay: column 'v' of model 'events'" in said
    assert "Division by zero" in said
    assert "'events' and 'totals'" in said
    execution = json.loads(site.read("target/run/build/execution.json"))
    assert (execution["status"], execution["failed_step"]) == ("failed", "replay_events")
    assert site.db.is_tidy()

    site.edit("pipelines/pl__main/events.sql", "intDiv(v, id - 7)::Int64", "v::Int64")
    assert set(site.scope("--changed")) == {"events", "totals"}  # though back at the old query
    site.build("--changed")
    site.expect_each_once(10, timeout=0)
    assert site.warnings() == {}
