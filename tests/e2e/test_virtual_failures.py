"""Readers notice nothing when a build, promotion, rollback or clean-up dies half way."""

import re

import pytest
from rig.disturb import disturb_each_step, some_steps
from rig.readers import Reader
from rig.site import UNHURRIED
from rig.virtual import EVENTS, NO_LIMITS
from rig.waiting import wait_until

REFRESH = ("--select", "events", "--full-refresh")
READING = re.compile(r"(assert|await|capture|check|compare|count|find|read|recount|verify)_|drain")
ON_SCRATCH = re.compile(r"(create|drop|empty|take|try)_(?!witness|receipt)[a-z]+_for_|empty__")


def leaves_no_new_state(exchange):
    """A read, or a step on a scratch table, which no view uses and the clean-up drops."""
    if exchange.step:
        return READING.match(exchange.step) or ON_SCRATCH.match(exchange.step)
    return exchange.sql.startswith(("SELECT", "WITH"))


def kill_after_each_change(site, proxy, command, check, victims=range(1000)):
    with Reader(site.db, ["tbl__events", "tbl__totals", "tbl__sibling"]):
        return disturb_each_step(
            site, proxy, "killed", command, check, leaves_no_new_state, victims
        )


def expect_a_new_row_everywhere(site):
    count = site.db.count("rides")
    site.add_rides(count, 1)
    site.expect_each_once(count + 1, timeout=0)


@pytest.mark.slow
def test_a_staging_build_can_be_killed_at_any_step(virtual, proxy):
    virtual.adopted_project()
    virtual.release()
    ids, outcomes = [], set()

    def command():
        ids.append(f"20990101T000000Z_{len(ids):03}")
        return "build", "--auto-approve", *REFRESH, "--deployment-id", ids[-1]

    def check():
        """Whatever can be promoted has all rows."""
        assert ids[-1] not in virtual.bindings().values()
        result = virtual.run("deployment", "promote", ids[-1], code=None)
        outcome = re.search("has no deployment|incomplete|Promoted", result.stdout + result.stderr)
        outcomes.add(outcome[0])
        expect_a_new_row_everywhere(virtual)

    steps = some_steps()
    assert kill_after_each_change(virtual, proxy, command, check, steps) > 15
    assert "incomplete" in outcomes
    assert steps.step > 1 or outcomes == {"has no deployment", "incomplete", "Promoted"}


@pytest.mark.slow
def test_a_kafka_build_killed_at_any_step_resumes_the_source_and_can_be_repeated(
    virtual, topic, proxy
):
    virtual.kafka_project(topic, settings=UNHURRIED)
    topic.start()
    virtual.release()
    virtual.wait_for_new_rows()
    again = "20990101T000000Z_again"

    def check():
        virtual.wait_for_new_rows()  # so the source was not left paused

    command = ("build", "--auto-approve", *REFRESH, "--deployment-id", again)
    assert kill_after_each_change(virtual, proxy, lambda: command, check, some_steps()) > 10
    topic.stop()
    virtual.expect_each_once(topic.sent)
    virtual.promote(again)
    virtual.expect_each_once(topic.sent)


@pytest.mark.slow
def test_promotion_and_rollback_killed_at_any_step_are_completed_by_running_them_again(
    virtual, proxy
):
    virtual.adopted_project()
    old = virtual.release()
    new = virtual.stage(*REFRESH)
    promotion = ("deployment", "promote", new)
    rollback = ("deployment", "rollback", old, "--auto-approve")
    seen = set()

    def complete(command, target):
        bindings = virtual.bindings()
        seen.add((command, bindings["tbl__events"], bindings["tbl__totals"]))
        again = virtual.run(*command, code=None)
        assert again.returncode == 0 or (command is rollback and "already as" in again.stderr)
        assert virtual.bindings() == bindings | {"tbl__events": target, "tbl__totals": target}

    def check_promotion():
        complete(promotion, new)
        virtual.roll_back()
        assert set(virtual.bindings().values()) == {old}

    def check_rollback():
        complete(rollback, old)
        virtual.promote(new)

    kill_after_each_change(virtual, proxy, lambda: promotion, check_promotion)
    kill_after_each_change(virtual, proxy, lambda: rollback, check_rollback)
    assert seen == {(promotion, *pair) for pair in [(old, old), (new, old), (new, new)]} | {
        (rollback, *pair) for pair in [(new, new), (old, new), (old, old)]
    }


@pytest.mark.slow
def test_a_janitor_killed_at_any_step_breaks_no_insert_and_the_next_one_finishes(virtual, proxy):
    virtual.adopted_project()
    virtual.release()
    needed = virtual.db.user_tables()

    def stage_then_sweep():
        virtual.stage("--select", "totals", "--full-refresh")
        return "janitor", "--apply", *NO_LIMITS

    def check():
        expect_a_new_row_everywhere(virtual)
        virtual.sweep()
        assert virtual.db.user_tables() == needed

    assert kill_after_each_change(virtual, proxy, stage_then_sweep, check) >= 3


def follow_hint(site, message):
    commands = re.findall(r"stb (deployment detach \w+ --select \w+|build --changed)", message)
    assert commands, message
    for command in commands:
        site.run(*command.split(), "--auto-approve")


@pytest.mark.slow
def test_nothing_is_staged_on_a_source_that_a_published_model_blocks(virtual, topic):
    virtual.kafka_project(topic)
    careful = "JSONExtractInt(kafka_value, 'v')::Int64"
    careless = "JSONExtractString(kafka_value, 'v')::Int64"
    virtual.edit(EVENTS, careful, careless)
    first = virtual.release()
    topic.send_raw({"id": 0, "k": 0, "v": "none"}, partition=0)
    topic.sent += 1
    wait_until(lambda: virtual.db.count("raw__feed") > 1, "the message lands again")
    assert f"'stb deployment detach {first} --select events'" in virtual.run("plan").stdout

    virtual.edit(EVENTS, careless, careful)
    follow_hint(virtual, virtual.refused())
    topic.send(20)
    virtual.release("--select", "events", "sibling", "--full-refresh")
    virtual.expect_each_once(21)


@pytest.mark.slow
def test_a_lost_landing_table_is_not_refilled_into_what_is_published(virtual, topic):
    virtual.kafka_project(topic)
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"')
    first = virtual.build()["virtual"]["deployment_id"]
    virtual.promote(first)
    virtual.db.run("DROP TABLE raw__feed SYNC")
    assert f"detach {first} --select events" in virtual.refused("--select", "sibling")
    message = virtual.refused("--select", "events")
    assert "stb build --changed" in message

    follow_hint(virtual, message)
    topic.send(20)
    virtual.promote(virtual.build()["virtual"]["deployment_id"])
    virtual.expect_each_once(20)
    assert virtual.db.count(f"tbl__events__{first}") == 0
