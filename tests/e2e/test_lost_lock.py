"""A run that has lost its lock stops, and one that has not is not taken for dead."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from rig.disturb import LOCK
from rig.locks import changes_in, lock_comment, move_holder_afar, take_lock_from_afar
from rig.proxy import Step
from rig.site import Site
from rig.virtual import NO_LIMITS
from rig.waiting import wait_until
from rig.writers import Writers, busy

REBUILD = ("build", "--auto-approve", "--select", "events")
LOST = "no longer holds the lock"
LONGEST_TRUST = 1  # seconds; see src/execute/lock_watch.c


def start_and_suspend(site, proxy, sought, command=REBUILD):
    """Suspends the run when the first statement that matches has ended."""
    started, asleep = [], threading.Event()

    def rule(exchange):
        if exchange.matches(sought) and not asleep.is_set():
            exchange.forward()
            os.kill(wait_until(lambda: started, "it has started")[0].pid, signal.SIGSTOP)
            asleep.set()

    proxy.rule = rule
    started.append(site.start(*command))
    assert asleep.wait(60)
    started[0].trusts_until = time.monotonic() + LONGEST_TRUST
    return started[0]


def wake(run, proxy):
    """Returns what the run says, and the changes that it still sends."""
    # On a busy machine the server seems far, and a look at the lock then serves for a while.
    wait_until(lambda: time.monotonic() > run.trusts_until, "its last look has expired")
    proxy.seen.clear()
    run.send_signal(signal.SIGCONT)
    said = run.communicate()[1]
    assert run.returncode == 1
    return said, changes_in(proxy.seen)


@pytest.mark.parametrize("moment", ["SHOW CREATE", Step("swap_in_tbl__events")], ids=str)
@pytest.mark.sweep
def test_a_build_that_slept_through_unlock_and_another_build_changes_nothing(site, proxy, moment):
    site.adopted_project()
    site.build()
    with Writers(site.db, [busy]):
        sleeper = start_and_suspend(site, proxy, moment)
        move_holder_afar(site.db)
        site.run("unlock")
        site.build("--select", "events")
        built = site.db.tables()
        said, changes = wake(sleeper, proxy)
    assert LOST in said
    assert (changes, site.db.tables()) == ([], built)
    rides = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [rides, rides, [rides[0], rides[2]]]
    assert site.scope("--changed") == {}


@pytest.mark.parametrize("command", ["promote", "rollback", "janitor"])
@pytest.mark.slow
def test_every_command_stops_at_its_next_change(virtual, proxy, command):
    virtual.adopted_project()
    virtual.release()
    virtual.scale_totals(2)
    newest = virtual.stage("--select", "events", "sibling", "--full-refresh")
    if command != "promote":
        virtual.promote(newest)
    words, first_change = {
        "promote": (("deployment", "promote", newest), Step("publish_*")),
        "rollback": (("deployment", "rollback", "--previous", "--auto-approve"), Step("publish_*")),
        "janitor": (("janitor", "--apply", *NO_LIMITS), Step("drop_*")),
    }[command]
    run = start_and_suspend(virtual, proxy, first_change, words)
    take_lock_from_afar(virtual.db)
    virtual.db.run("CREATE TABLE _streambuild_work_snapshot_1 AS rides")
    said, changes = wake(run, proxy)
    assert "it is now held by 'stb build' of ann@far" in said
    assert changes == []


def test_a_run_that_wakes_while_unlock_cleans_up_does_not_go_on(site, proxy):
    site.adopted_project()
    site.build()
    sleeper = start_and_suspend(site, proxy, Step("try_snapshot_*"))
    move_holder_afar(site.db)
    arrived, released = proxy.hold("KILL QUERY")
    with site.start("unlock") as unlock:
        assert arrived.wait(60)
        said, changes = wake(sleeper, proxy)
        released.set()
        assert unlock.wait() == 0
    assert LOST in said
    assert changes == []
    assert site.db.is_tidy()


@pytest.mark.slow
def test_a_guardian_leaves_the_swap_to_unlock(site, proxy):
    site.adopted_project()
    site.build()
    proxy.deny("EXCHANGE TABLES")
    with site.start(*REBUILD) as run:
        wait_until(lambda: LOCK in site.db.tables(), "the run has the lock")
        guardian = guardian_of(run)
        assert "a background process keeps trying" in run.communicate()[1]
    endless = f"SELECT count() AS {site.db.name} FROM system.numbers WHERE NOT sleep(0.1)"

    def rule(exchange):
        if exchange.matches("EXCHANGE TABLES"):
            exchange.replace(endless)
        elif exchange.matches(f"DROP VIEW IF EXISTS {site.db.name}._streambuild_work_swap"):
            wait_until(lambda: has_ended(guardian), "the guardian has given way")

    proxy.rule = rule
    running = f"SELECT query_id FROM system.processes WHERE query = '{endless}'"
    wait_until(lambda: site.db.rows(running), "the guardian is in a long statement")
    assert "Abandoned its swap" in site.run("unlock", "--abandon-swap").stdout
    assert site.db.is_tidy()


def test_a_run_whose_lock_is_dropped_by_hand_resumes_its_source(site, topic, proxy):
    site.kafka_project(topic)
    topic.start()
    site.build()
    run = start_and_suspend(site, proxy, Step("swap_in_tbl__events"))
    site.db.run(f"DROP TABLE {LOCK}")
    said, _ = wake(run, proxy)
    assert "perhaps too late, was to swap in 'tbl__events'" in said
    assert "mv__events" in site.db.tables()
    assert site.db.is_tidy()
    site.wait_for_new_rows()
    site.build("--changed")
    topic.stop()
    site.expect_each_once(topic.sent)


def test_a_replay_is_killed_when_the_lock_is_lost(site):
    site.slow_project()
    with site.start(*REBUILD) as build:
        wait_until(site.running_replays, "the replay runs")
        take_lock_from_afar(site.db)
        assert LOST in build.communicate(timeout=60)[1]
    assert site.running_replays() == 0
    assert "ann" in lock_comment(site.db)
    assert "_streambuild_work_snapshot_1" in site.db.tables()


def test_a_record_that_arrives_late_does_not_hide_an_unfinished_model(site, proxy):
    site.adopted_project()
    site.build()
    arrived, released = proxy.hold(Step("record_fingerprints_*"))
    late = site.start(*REBUILD)
    assert arrived.wait(60)
    late.send_signal(signal.SIGSTOP)
    move_holder_afar(site.db)
    site.run("unlock")
    proxy.deny(Step("replay_events"))
    site.run(*REBUILD, "--rebuild", "drop", code=1)
    released.set()
    late.send_signal(signal.SIGCONT)
    assert LOST in late.communicate()[1]
    assert site.db.count("tbl__events") == 0
    assert site.scope("--changed").keys() == {"events", "totals"}


def test_a_guardian_that_is_overtaken_leaves_the_next_runs_objects(site, proxy):
    site.adopted_project()
    site.build()
    run = start_and_suspend(site, proxy, Step("try_snapshot_*"))
    before = site.db.tables()
    overtaken = []

    def overtake(exchange):
        if exchange.matches("SELECT name, engine FROM system.tables"):
            take_lock_from_afar(site.db)
            overtaken.append(exchange)

    proxy.rule = overtake
    guardian = guardian_of(run)
    run.kill()
    run.communicate()
    wait_until(lambda: has_ended(guardian), "the guardian is done")
    assert overtaken
    assert site.db.tables().keys() == before.keys()
    assert "_streambuild_work_snapshot_1" in before


def guardian_of(run):
    (guardian,) = map(int, Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split())
    return guardian


def has_ended(pid):
    try:
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_a_far_server_is_not_asked_for_the_lock_before_every_change(site, proxy):
    site.adopted_project()
    site.build()
    proxy.seen.clear()
    proxy.rule = lambda exchange: exchange.matches("SHOW CREATE") and time.sleep(0.1)
    site.build()
    looks = [x for x in proxy.seen if x.sql.startswith("SHOW CREATE")]
    assert 8 <= len(looks) < len(changes_in(proxy.seen))


@pytest.fixture
def replicated_lock(sharded, node_proxies):
    """A lock as release 0.1.0 takes it through a load balancer, seen from the first replica."""
    sharded.db.create()
    for node in sharded.db.nodes:
        take_lock_from_afar(node, replicas="twins")
    site = Site(sharded.root, sharded.db.nodes[0])
    site.configure(port=node_proxies[0].port)
    return site


@pytest.mark.xdist_group("replicas")
def test_unlock_finds_a_heartbeat_on_another_replica(replicated_lock, sharded, node_proxies):
    site, other = replicated_lock, sharded.db.nodes[1]
    other.run(f"INSERT INTO {LOCK} SELECT now()")
    assert "still alive" in site.run("unlock", code=1).stderr

    node_proxies[0].deny("clusterAllReplicas")
    assert "could not tell whether" in site.run("unlock", code=1).stderr
    site.db.run("""CREATE TABLE _streambuild_run_events ENGINE = Memory AS SELECT
        'far' AS invocation_id, 'run_heartbeat' AS event_kind, now64(3) AS emitted_at""")
    assert "still alive" in site.run("unlock", code=1).stderr

    node_proxies[0].rule = None
    site.db.run("DROP TABLE _streambuild_run_events")
    other.run(f"TRUNCATE TABLE {LOCK}")
    other.run(f"INSERT INTO {LOCK} SELECT now() - 50")
    assert "ann@far" in site.run("unlock").stdout
    assert site.db.is_tidy()
