"""The gates before a build, and what it shows and records."""

import json
import os
import pty
import re
import subprocess

import pytest
from rig.project import STB, environment
from rig.site import PARSED, ROW_BY_ROW
from rig.warehouse import Database


@pytest.fixture
def ready(site):
    site.adopted_project(granularity=1)
    return site


@pytest.mark.parametrize(
    ("answer", "builds"), [("y\n", 1), (" YES \r\n", 1), ("n\n", 0), ("yep\n", 0), ("", 0)]
)
def test_only_yes_approves(ready, answer, builds):
    result = ready.run("build", stdin=answer, code=0 if builds else 1)
    assert "Plan: 0 to drop, 6 to create, 2 to replay, 0 to pause." in result.stdout
    assert ("tbl__events" in ready.db.tables()) == builds
    outcome = "succeeded" if builds else "cancelled"
    assert ready.db.rows("SELECT outcome FROM _streambuild_invocations") == [[outcome]]


def test_a_declined_first_build_creates_no_database(site, dead_topic):
    site.kafka_project(dead_topic)
    assert "--auto-approve" in site.run("build", code=1).stderr
    assert site.db.server.rows(f"EXISTS DATABASE {site.db.name}") == [[0]]


@pytest.mark.parametrize("option", ["--json", "--events"])
def test_machine_output_needs_auto_approve(ready, option):
    result = ready.run("build", option, stdin="y\n", code=1)
    assert (result.stdout, "needs --auto-approve" in result.stderr) == ("", True)


def test_a_protected_pipeline_needs_its_value_even_as_a_dependant(ready):
    ready.totals_model("money", "events", pipeline="billing")
    ready.write(
        "pipelines/pl__billing/pipeline.toml",
        '[protection]\nwarning = "Invoices read this."\nconfirmation = "BILLING-1"\n',
    )
    ready.write("pipelines/pl__other/pipeline.toml", "[protection]\n")
    for more in ([], ["--json"], ["--events"], ["--confirm", "billing-1"]):
        said = ready.refused("--select", "events", *more)
        assert "Invoices read this." in said
        assert "--confirm BILLING-1" in said
    assert "--confirm pl__other" in ready.refused("--confirm", "BILLING-1")

    ready.run("plan")
    ready.run("build", "-s", "events", "--confirm", "BILLING-1", stdin="n\n", code=1)
    ready.run("build", "-s", "events", stdin="y\ny\n", code=1)
    assert "tbl__events" not in ready.db.tables()
    ready.run("build", "-s", "events", stdin="y\nBILLING-1\n")
    ready.build("--confirm", "BILLING-1", "--confirm", "pl__other", "--confirm", "surplus")


def test_events_files_and_history_tell_the_same_story(ready, proxy):
    ready.build()
    proxy.seen.clear()
    proxy.rule = lambda exchange: exchange.is_step("replay_events") and ready.add_rides(10, 1)
    lines = ready.run("build", "--auto-approve", "--events", "-s", "events").stdout.splitlines()
    events = [json.loads(line) for line in lines]
    first, last, run_id = events[0], events[-1], events[0]["invocationId"]
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert (first["event"], first["stepId"], first["displayCommand"]) == (
        "run_started",
        None,
        "stb build --select events",
    )
    assert (first["executedLogicalIds"], first["contextLogicalIds"]) == (
        ["model:events", "model:totals"],
        ["source:feed"],
    )
    assert (last["event"], last["outcome"], last["exitCode"]) == ("run_completed", "succeeded", 0)

    started = [event for event in events if event["event"] == "statement_started"]
    sent = {exchange.parameters["query_id"]: exchange.sql for exchange in proxy.seen}
    (record,) = [key for key in sent if key.endswith("record_swap")]
    sent[record] = re.sub("'.*'", "'<the steps below>'", sent[record])
    files = sorted((ready.root / "target/run/build/steps").iterdir())
    assert len(started) == first["totalStatements"]
    assert [(f.name, f.read_text()) for f in files] == [
        (f"{e['statementSequence']:04}_{e['stepId']}.sql", sent[e["queryId"]] + ";")
        for e in started
    ]
    assert ready.read("target/run/build/workflow.sql") == "\n".join(f.read_text() for f in files)

    execution = json.loads(ready.read("target/run/build/execution.json"))
    assert execution["completed_steps"] == [event["stepId"] for event in started]
    assert execution["completed_steps"] == list(dict.fromkeys(x.step for x in proxy.seen if x.step))
    assert execution["captured_roots"][0]["model"] == "events"
    mine = f"WHERE invocation_id = '{run_id}'"
    stored = ready.db.rows(
        f"SELECT payload_json FROM _streambuild_run_events {mine} ORDER BY sequence"
    )
    assert [row[0] for row in stored] == lines
    assert ready.db.count(f"_streambuild_run_statements {mine}") == len(started)
    assert ready.db.rows(f"""SELECT project_identity, mode, outcome, materialized_outcome,
        selected_node_count, abs(now() - toDateTime(completed_at)) < 600
        FROM _streambuild_invocations {mine}""") == [
        ["test", "direct", "succeeded", "applied", 2, 1]
    ]
    assert sum("INTO" in sql and "_run_events" in sql for sql in sent.values()) < len(started) / 2


def test_a_build_that_cannot_be_planned_is_recorded_too(ready):
    ready.refused("--select", "totals")
    assert ready.db.rows(
        "SELECT mode, outcome, error_message LIKE '%has not been built' "
        "FROM _streambuild_invocations"
    ) == [[None, "failed", 1]]


def test_losing_the_history_changes_no_build(ready, proxy):
    proxy.deny("_streambuild_run_", "_streambuild_invocations")
    result = ready.run("build", "--auto-approve")
    assert result.stderr.count("missing from the history") == 1
    ready.expect_each_once(10, timeout=0)
    assert ready.scope("--changed") == {}


def test_unreadable_fingerprints_stop_only_changed(ready, proxy):
    ready.build()
    proxy.deny("_streambuild_direct_fingerprints")
    assert ready.json("plan")["entries"][0]["sql_change"]["status"] == "baseline_unavailable"
    assert "--changed needs" in ready.refused("--changed")
    assert "later plans cannot tell" in ready.run("build", "--auto-approve").stderr
    ready.expect_each_once(10, timeout=0)


def test_replay_settings_apply_to_the_replay_alone(ready, proxy):
    ready.edit(
        "pipelines/pl__main/events.sql",
        "order_by [id]",
        "order_by [id], execution_settings (replay (max_threads 3))",
    )
    ready.build()
    trial, *replays = [x for x in proxy.seen if x.parameters.get("max_threads") == "3"]
    assert "FROM system.settings" in trial.sql
    assert replays[0].step == "replay_events"
    assert all(x.step.startswith("catch_up_events") for x in replays[1:])


def test_equal_blocks_of_a_replay_are_not_taken_for_retries(ready):
    ready.model(
        "ones",
        'SELECT 1::UInt8 AS id FROM __source("feed")',
        f"order_by [id], settings (non_replicated_deduplication_window 100), {ROW_BY_ROW}",
    )
    ready.build("--select", "ones")
    assert ready.db.count("tbl__ones") == 10
    blocks = ready.db.value("""SELECT max(max_block_number) FROM system.parts
                               WHERE database = currentDatabase() AND table = 'tbl__ones'""")
    assert blocks == 10


def test_an_aggregate_over_no_history_stays_empty(site):
    site.adopted_project(rows=0)
    site.model("latest", 'SELECT max(id)::UInt64 AS id FROM __source("feed")')
    site.build()
    assert site.db.count("tbl__latest") == 0


def test_a_query_may_start_with_from_or_a_parenthesis(ready):
    ready.model("turned", '-- FROM first\nFROM __ref("feed") SELECT id::UInt64 AS id')
    ready.model("wrapped", '(SELECT id::UInt64 AS id FROM __ref("feed"))')
    ready.build("--select", "turned", "--select", "wrapped")
    assert ready.db.count("tbl__turned") == ready.db.count("tbl__wrapped") == 10


def test_awkward_names_work_and_secrets_stay_secret(site, dead_topic, server):
    secret = "s3cr'et\\@;\"x"
    site.db = Database(server, "we`ird-db;'@\\é")
    site.configure()
    dead_topic.name = "to'pic"
    site.kafka_project(
        dead_topic,
        consumer_group="gr\\oup';",
        settings={"kafka_sasl_password": secret, "kafka_client_id": "a'b\\"},
    )
    site.model(
        "dashed-name é",
        f"SELECT {PARSED}, 'it''s ? {{a:b}}'::String AS `odd col?` FROM __source(\"feed\")",
        "order_by [id], relation_name odd",
    )
    try:
        said = [
            site.run(*command)
            for command in (
                ["compile"],
                ["plan", "--json"],
                ["build", "--auto-approve", "--events"],
                ["build", "--auto-approve"],
            )
        ]
        assert site.scope("--changed") == {}
        tables = [name for name in site.db.tables() if name.startswith("_streambuild_")]
        texts = [site.db.run(f"SELECT * FROM {name}") for name in tables]
    finally:
        site.db.drop()
    texts += [result.stdout + result.stderr for result in said]
    texts += [file.read_text() for file in (site.root / "target").rglob("*") if file.is_file()]
    assert not [text for text in texts if "s3cr" in text or server.password in text]
    assert any("kafka_sasl_password" in text and "***" in text for text in texts)


def on_a_terminal(site, *arguments, env=None):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [STB, *arguments],
        cwd=site.root,
        stdout=theirs,
        stderr=theirs,
        env=environment({"TERM": "xterm", **(env or {})}),
    )
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # how a terminal says that its last writer is gone
            pass
    assert process.wait() == 0, shown
    return shown.decode()


def test_a_terminal_gets_colour_and_a_progress_bar(ready):
    assert "\x1b[32m" in on_a_terminal(ready, "plan")
    assert "\x1b" not in on_a_terminal(ready, "plan", env={"NO_COLOR": "1"})
    ready.add_rides(10, 10)
    ready.model(
        "slow",
        'SELECT (id + sleepEachRow(0.1))::UInt64 AS id FROM __source("feed")',
        f"order_by [id], {ROW_BY_ROW}",
    )
    shown = on_a_terminal(ready, "build", "--auto-approve", "--select", "slow")
    assert re.search(r"\r  replay model 'slow' \[[#-]+\] +\d+%", shown)


def test_data_cannot_send_escape_sequences_to_a_terminal(ready):
    assert "\x1b" not in on_a_terminal(ready, "query", "--format", "RawBLOB", "SELECT '\\x1b[2J'")
