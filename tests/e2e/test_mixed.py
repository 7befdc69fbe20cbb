"""Builds whose selection has both virtual and direct models."""

import json

import pytest

SIBLING = "pipelines/pl__other/sibling.sql"


def make_sibling_direct(site, extra=""):
    site.write("pipelines/pl__other/pipeline.toml", f'mode = "direct"\n{extra}')


def test_both_phases_share_a_new_source_and_one_confirmation(virtual, topic):
    virtual.kafka_project(topic)
    make_sibling_direct(virtual)
    topic.start()
    plan = virtual.json("plan")
    assert (plan["mode"], plan["execution_order"]) == ("mixed", ["virtual", "direct"])
    assert [entry["model_key"]["name"] for entry in plan["direct"]["entries"]] == ["sibling"]
    assert not (virtual.root / "target/run").exists()
    assert "not approved" in virtual.refuses("build", stdin="n\n")

    result = virtual.run("build", stdin="y\n")
    assert result.stderr.count("[y/N]") == 1
    virtual.json("deployment", "promote", "--latest")
    topic.stop()
    virtual.expect_each_once(topic.sent)
    assert virtual.db.count("raw__feed") == topic.sent


def test_events_are_two_whole_runs_and_options_go_to_their_own_phase(virtual):
    virtual.adopted_project()
    make_sibling_direct(virtual)
    output = virtual.run(
        "build", "--auto-approve", "--events", "--deployment-id", "20200101T000000Z_a"
    ).stdout
    events = [json.loads(line) for line in output.splitlines()]
    runs = [
        event
        for event in events
        if event["event"].startswith("run_")
        and "stepId" in event
        and event["event"] != "run_heartbeat"
    ]
    assert [run.get("mode", run.get("outcome")) for run in runs] == [
        "virtual_environment",
        "succeeded",
        "direct",
        "succeeded",
    ]
    assert len({event["invocationId"] for event in events}) == 2
    assert virtual.json("plan", "--changed")["mode"] == "direct"
    assert virtual.json("plan", "--select", "events")["mode"] == "virtual environments"
    assert "all direct" in virtual.refused("--select", "sibling", "--full-refresh")


@pytest.mark.slow
def test_a_failed_direct_phase_leaves_the_deployment_staged_and_says_which(virtual):
    virtual.adopted_project()
    make_sibling_direct(virtual)
    virtual.edit(SIBLING, "v::Int64", "(v + throwIf(id = 7))::Int64")
    for mode in ("--verbose", "--events", "--json"):
        result = virtual.run("build", "--auto-approve", mode, code=1)
        latest = virtual.json("deployment", "show", "--latest")
        assert latest["state"] == "staged"
        assert f"deployment '{latest['deployment_id']}' stays staged" in result.stderr
    document = json.loads(result.stdout)
    assert (document["virtual"]["deployment_id"], document["direct"]) == (
        latest["deployment_id"],
        None,
    )


def test_nothing_direct_starts_unless_the_virtual_phase_succeeds(virtual):
    virtual.adopted_project()
    make_sibling_direct(virtual)
    virtual.edit("pipelines/pl__main/events.sql", "v::Int64", "(v + throwIf(id = 7))::Int64")
    virtual.run("build", "--auto-approve", code=1)
    assert "tbl__sibling" not in virtual.db.tables()


def test_nothing_is_staged_unless_the_direct_plan_and_its_gates_pass(virtual):
    virtual.adopted_project()
    make_sibling_direct(virtual, '[protection]\nconfirmation = "SURE"')
    assert "--confirm SURE" in virtual.refused()
    virtual.edit(SIBLING, "v::Int64", "misspelt::Int64")
    assert "misspelt" in virtual.refused("--confirm", "SURE")
    assert virtual.states() == {}
