"""Audits at their cadence, through `stb audit --due` and through a host that keeps running."""

import pytest
from rig.probe import quality_probe
from rig.proxy import Step

RESULTS = "_streambuild_node_results"
HOUR_MS = 3600 * 1000


def write_audit(site, name, header="every 1h", query="SELECT id FROM __ref(events) WHERE v > 50"):
    site.write(f"audits/{name}.sql", f"AUDIT (name {name}, {header});\n{query}\n")


def run_due(site, code=0):
    """The names of the audits that ran, or else why none could."""
    document = site.json("audit", "--due", code=code)
    return document["held_because"] or [each["name"] for each in document["audit_results"]]


def let_time_pass(site, minutes):
    """Makes every stored result that much older."""
    shift = f"- INTERVAL {minutes} MINUTE"
    site.db.run(f"CREATE TABLE older AS {RESULTS}")
    site.db.run(f"""INSERT INTO older SELECT * REPLACE (completed_at {shift} AS completed_at,
                    scheduled_for {shift} AS scheduled_for) FROM {RESULTS}""")
    site.db.run(f"DROP TABLE {RESULTS} SYNC")
    site.db.run(f"RENAME TABLE older TO {RESULTS}")


@pytest.fixture
def built(site):
    site.adopted_project()
    site.build()
    write_audit(site, "hourly")
    return site


def test_each_slot_runs_once_and_missed_ones_are_skipped(built):
    write_audit(built, "daily", "every 1d")
    write_audit(built, "never", "severity error")
    assert run_due(built) == ["daily", "hourly"]
    let_time_pass(built, 50)
    assert built.run("audit", "--due").stdout == "No audit is due.\n"
    let_time_pass(built, 5 * 60 + 50)
    assert run_due(built) == ["hourly"]
    assert run_due(built) == []
    let_time_pass(built, 25)
    assert run_due(built) == ["hourly"]

    slots = built.db.rows(f"""SELECT toUnixTimestamp64Milli(scheduled_for) FROM {RESULTS}
        WHERE node_name = 'hourly' AND trigger = 'scheduled' ORDER BY ALL""")
    assert [(slot - slots[0][0]) / HOUR_MS for (slot,) in slots] == [0, 6, 7]


def test_a_manual_run_or_a_build_restarts_the_cadence_and_an_edit_ends_it(built):
    built.run("audit")
    assert run_due(built) == []
    let_time_pass(built, 61)
    built.build()
    assert run_due(built) == []
    built.edit("audits/hourly.sql", "v > 50", "v > 60")
    assert run_due(built) == ["hourly"]


def test_a_query_that_fails_uses_up_its_slot(built):
    write_audit(built, "hourly", query="SELECT nope FROM __ref(events)")
    assert run_due(built, code=1) == ["hourly"]
    assert run_due(built) == []
    assert built.db.rows(f"SELECT status, cadence_seconds FROM {RESULTS}") == [["error", 3600]]


@pytest.mark.parametrize(
    ("command", "statement", "reason"),
    [
        ("build --auto-approve -s sibling", Step("replay_sibling"), "a direct build is running"),
        ("audit --due", "v > 50", "another scheduled run is under way"),
    ],
)
@pytest.mark.sweep
def test_nothing_starts_during_a_direct_build_or_another_scheduled_run(
    built, proxy, command, statement, reason
):
    arrived, released = proxy.hold(statement)
    with built.start(*command.split()) as process:
        assert arrived.wait(60)
        write_audit(built, "later")
        held = run_due(built)
        released.set()
        assert (held, process.wait()) == (reason, 0)
    assert "later" in run_due(built)


def test_nothing_starts_after_a_failed_build_until_one_succeeds(built):
    sibling = "pipelines/pl__other/sibling.sql"
    built.edit(sibling, "v::Int64", "intDiv(1, v)::Int64")
    built.run("build", "--auto-approve", "-s", "sibling", "--rebuild", "drop", code=1)
    built.run("build", "-s", "sibling", stdin="n\n", code=1)
    assert run_due(built) == "the last direct build failed"
    built.edit(sibling, "intDiv(1, v)", "v")
    built.build("-s", "sibling")
    assert run_due(built) == ["hourly"]


def test_a_host_sees_each_audits_state_and_last_result(built):
    built.totals_model("unbuilt", "events")
    write_audit(built, "absent", query="SELECT k FROM __ref(unbuilt)")
    write_audit(built, "cold", "every 1h, warmup 1h")
    built.add_rides(77, 1)

    def states(tick):
        return [audit["state"] for audit in tick["audits"]], tick["state"], tick["ran"]

    with quality_probe(built) as ask:
        waiting = ["not_materialized", "warming_up"]
        assert states(ask("tick")) == ([*waiting, "due"], "due", ["hourly"])
        assert states(ask("tick")) == ([*waiting, "scheduled"], "idle", [])
        built.edit("audits/hourly.sql", "1h", "2h")
        absent, _, hourly = ask("results")["audits"]
    assert (absent["last"], hourly["drift"]) == (None, ["schedule"])
    assert (hourly["last"]["status"], hourly["last"]["result"]["sample_rows"]) == ("failed", [[77]])


def test_a_host_backs_off_while_it_cannot_compile_or_connect(built, closed_port):
    with quality_probe(built) as ask:
        good = ask("tick")
        built.configure(port=closed_port)
        assert "cannot reach" in ask("tick")["last_error"]
        built.configure()
        write_audit(built, "broken", query="SELECT FROM")
        bad = ask("tick")
        assert (bad["state"], bad["wait_ms"]) == ("backing_off", 40_000)
        assert bad["last_good_tick_at"] == good["last_good_tick_at"] is not None
        write_audit(built, "broken")
        again = ask("tick")
    assert (again["ran"], again["last_error"], again["wait_ms"]) == (["broken"], None, 10_000)


def test_a_host_does_not_repeat_a_slot_whose_result_was_not_stored(built, proxy):
    proxy.deny("result_id")
    with quality_probe(built) as ask:
        first = ask("tick")
        assert (first["ran"], ask("tick")["ran"]) == (["hourly"], [])
    assert "could not be stored" in first["last_error"]
