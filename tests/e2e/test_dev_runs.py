"""Planning, building, cancelling and promoting through `stb dev`."""

import os
import signal

import pytest
from rig.virtual import EVENTS
from rig.waiting import wait_until


def test_a_plan_is_the_command_lines_and_a_protected_build_needs_its_word(site, serve):
    site.adopted_project()
    site.write("pipelines/pl__main/pipeline.toml", "[protection]")
    dev = serve(site)
    preview = dev.post("plan", select=["events"])
    (phase,) = preview["phases"]
    assert preview["command"] == "stb build --select events"
    assert phase["plan"] == site.json("plan", "--select", "events")
    assert phase["replays"][0]["input_rows"] == 10
    assert phase["protections"][0]["confirmation"] == "pl__main"
    assert "did you mean" in dev.refusal("plan", 409, select=["evnts"])
    assert "not a model" in dev.refusal("build", 400, select=["events", "--target=prod"])

    refused = dev.finish(dev.post("build"))
    assert (refused["exit_code"], set(site.db.user_tables())) == (1, {"rides"})
    assert "was not confirmed" in refused["errors"]
    built = dev.finish(dev.post("build", confirm=["pl__main"]))
    site.expect_each_once(10, timeout=0)

    (run_id,) = built["run_ids"]
    detail = dev.post(f"runs/{run_id}")
    assert detail["run"] == dev.get("runs")["runs"][run_id] | {
        "silent_ms": detail["run"]["silent_ms"]
    }
    assert (detail["run"]["status"], detail["run"]["display_command"]) == ("succeeded", "stb build")
    replay = next(event for event in detail["events"] if event["stepId"] == "replay_events")
    sql = dev.post(f"runs/{run_id}/statement", sequence=replay["statementSequence"])["sql"]
    assert "".join(text for _, text in sql).startswith("INSERT INTO")
    last = len(detail["events"])
    assert [event["event"] for event in dev.post(f"runs/{run_id}", after=last - 1)["events"]] == [
        "run_completed"
    ]
    dev.post("runs/nothing", 404)


@pytest.mark.slow
def test_cancelling_stops_the_query_and_so_does_ending_the_server(site, serve):
    site.slow_project()
    dev = serve(site)

    def start_replay():
        started = dev.post("build", select=["events"])
        wait_until(lambda: site.running_replays("written_rows > 1"), "the replay runs")
        return started, dev.get("child")["run_ids"][0]

    started, run_id = start_replay()
    detail = dev.post(f"runs/{run_id}")
    assert (detail["run"]["status"], detail["progress"]["total_rows"] > 0) == ("running", True)
    assert "that run is running" in dev.refusal("build", 409, select=["sibling"])
    dev.post("child/kill", 409)
    dev.post("child/cancel", number=started["number"])
    assert dev.finish(started)["exit_code"] == 130
    assert (site.running_replays(), dev.post(f"runs/{run_id}")["run"]["status"]) == (0, "cancelled")
    dev.post("child/cancel", 409)

    start_replay()
    assert "already ended" in dev.refusal("child/cancel", 409, number=started["number"])
    assert not dev.get("child")["is_cancelled"]
    dev.stop()
    assert (site.running_replays(), site.db.is_tidy()) == (0, True)


@pytest.mark.slow
def test_a_build_that_ignores_a_cancel_can_be_killed_and_no_outcome_is_made_up(site, serve):
    site.slow_project()
    dev = serve(site)
    started = dev.post("build", select=["events"])
    wait_until(lambda: site.running_replays("written_rows > 1"), "the replay runs")
    pid = site.db.value("""SELECT JSONExtractInt(comment, 'pid') FROM system.tables
                           WHERE database = currentDatabase() AND endsWith(name, '_lock')""")
    run_id = dev.get("child")["run_ids"][0]
    os.kill(pid, signal.SIGSTOP)
    dev.post("child/cancel")
    dev.document("child", lambda child: child["can_be_killed"])
    dev.post("child/kill", 409, number=started["number"] + 1)
    dev.post("child/kill", number=started["number"])
    assert dev.finish(started)["exit_code"] == 137
    wait_until(site.db.is_tidy, "the guardian is done")
    assert dev.post(f"runs/{run_id}")["run"]["status"] == "killed"


def test_a_silent_run_is_judged_by_its_last_sign_of_life(site, serve):
    site.configure('[defaults]\nrun_presumed_failed_after = "5m"')
    site.adopted_project()
    site.build("--select", "sibling")
    dev = serve(site)
    ages = {400: "presumed_failed", 200: "unresponsive", 0: "running"}
    for sequence, (age, status) in enumerate(ages.items()):
        kind = "run_heartbeat" if sequence else "run_started"
        site.db.run(f"""INSERT INTO _streambuild_run_events (invocation_id, sequence, event_kind,
            emitted_at, payload_json)
            VALUES ('far', {sequence}, '{kind}', now64(3) - {age}, '{{}}')""")
        assert dev.get("runs")["runs"]["far"]["status"] == status

    # On another machine, it had the lock and no longer has.
    site.db.run("""INSERT INTO _streambuild_run_events (invocation_id, sequence, event_kind,
        emitted_at, payload_json) VALUES
        ('gone', 1, 'run_started', now64(3) - 30, '{"processId": 1, "machine": "other"}'),
        ('gone', 2, 'statement_completed', now64(3) - 30, '{}')""")
    assert [run["id"] for run in dev.post("history", status="killed")["runs"]] == ["gone"]


def test_runs_come_in_pages_and_checks_do_not_push_builds_out(site, serve):
    site.adopted_project()
    dev = serve(site)
    assert dev.post("history") == {"runs": [], "next": None, "kinds": []}
    site.build("--select", "sibling")
    site.db.run("""INSERT INTO _streambuild_invocations (invocation_id, command, mode, outcome,
        started_at) SELECT toString(number), 'audit', if(number < 20, 'scheduled', NULL),
        if(number % 10 = 0, 'failed', 'succeeded'), now64(3) + intDiv(number, 7)
        FROM numbers(120)""")
    site.db.run("""INSERT INTO _streambuild_run_events (invocation_id, sequence, event_kind,
        emitted_at, payload_json)
        VALUES ('open', 1, 'run_started', now64(3) + 5, '{"command": "test"}')""")

    def listed(**wanted):
        runs, page = [], {"next": None}
        while not runs or page["next"]:
            page = dev.post("history", before=page["next"], **wanted)
            runs += page["runs"]
        times = [run["started_at"] for run in runs]
        assert times == sorted(times, reverse=True)
        assert len({run["id"] for run in runs}) == len(runs)
        return runs

    assert len(listed()) == 122
    assert [run["command"] for run in listed(group="changes")] == ["build"]
    assert len(listed(group="checks", status="failed", limit=4)) == 12
    assert len(listed(kind="scheduled audit")) == 20
    assert [run["id"] for run in listed(status="running")] == ["open"]
    assert set(dev.post("history")["kinds"]) == {"build", "audit", "scheduled audit", "test"}
    assert "build" in {run["command"] for run in dev.get("runs")["runs"].values()}
    assert dev.post("history", kind="' OR 1 --")["runs"] == []
    for wrong in ({"before": "x"}, {"limit": 0}, {"group": "other"}):
        dev.post("history", 400, **wrong)


@pytest.mark.parametrize("pipeline", ["direct", "virtual"])
def test_a_mixed_project_is_planned_in_two_phases(site, serve, pipeline):
    site.adopted_project()
    site.write("pipelines/pl__main/pipeline.toml", f'mode = "{pipeline}"')
    phases = serve(site).post("plan")["phases"]
    assert [(phase["mode"], len(phase["models"])) for phase in phases] == (
        [("direct", 3)] if pipeline == "direct" else [("virtual", 2), ("direct", 1)]
    )


@pytest.mark.slow
def test_deployments_are_compared_promoted_rolled_back_and_cleaned_up(virtual, serve):
    virtual.adopted_project()
    old = virtual.release()
    virtual.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    new = virtual.stage()
    dev = serve(virtual)
    assert dev.snapshot()["models"]["events"]["backing"] == f"tbl__events__{old}"
    dev.get("deployments/20200101T000000Z_none", 404)
    switches = dev.get(f"deployments/{new}")["promotion"]["switches"]
    assert [view["name"] for view in switches] == ["tbl__events", "tbl__totals"]
    relations = dev.post(f"deployments/{new}/diff", data=True)["relations"]
    assert relations[0]["data"]["changed_row_count"] == 10

    assert "no earlier publication" in dev.refusal("rollback", 409)
    assert dev.finish(dev.post(f"deployments/{new}/promote"))["exit_code"] == 0
    assert virtual.bindings()["tbl__events"] == new
    assert dev.post("rollback")["deployment_id"] == old
    assert dev.finish(dev.post("rollback", apply=True))["exit_code"] == 0
    assert virtual.bindings()["tbl__events"] == old

    limits = {"retention_days": 0, "rollback_deployments": 0}
    doomed = [
        c["deployment_id"] for c in dev.post("janitor", **limits)["candidates"] if c["deletable"]
    ]
    assert doomed == [new]
    assert dev.finish(dev.post("janitor", apply=True, **limits))["exit_code"] == 0
    assert not [name for name in virtual.db.user_tables() if name.endswith(new)]
    assert dev.get(f"deployments/{new}")["promotion"]["findings"]
