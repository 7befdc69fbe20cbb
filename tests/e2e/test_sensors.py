"""Sensors under `stb dev`: what they hear of, how often, and what a bad handler can harm."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from rig.dev import Dev
from rig.project import REPOSITORY
from rig.sensors import (
    ENABLED,
    TICKS,
    after_passes,
    break_audit,
    dispatching,
    ended_ticks,
    expire_leases,
    history,
    mend_audit,
    notes,
    statuses,
    use_bare_python,
    watched_project,
    write_sensors,
)
from rig.site import Site
from rig.sqltide import OWN, SQLTIDE, named, rename_records
from rig.terminal import Terminal
from rig.waiting import wait_until
from test_shards_upkeep import rides_project

RESULTS = "_streambuild_node_results"
LISTENER = """
    @event_sensor(on=AuditCompleted, default_status="running")
    def listener(ctx):
        note("heard", [ctx.event.audit_name, ctx.event.transition])
"""


@pytest.fixture(autouse=True)
def bare_python(tmp_path, monkeypatch):
    use_bare_python(tmp_path, monkeypatch)


@pytest.fixture
def webhook():
    """Its `texts` are what has been posted to its `url`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.texts.append(json.loads(body)["text"])
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.url = [], f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def copy_result(site, result_id, completed_at, count=1):
    """Records the oldest result again, under ids that start with `result_id`."""
    site.db.run(f"""INSERT INTO {RESULTS} SELECT r.* REPLACE (
                      concat('{result_id}', number) AS result_id, {completed_at} AS completed_at)
                    FROM (SELECT * FROM {RESULTS} ORDER BY completed_at LIMIT 1) AS r,
                      numbers({count}) AS n""")


def is_alive(pid):
    status = Path(f"/proc/{pid}/stat")
    try:
        return status.read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_the_shops_sensor_posts_once_for_a_failure_and_once_for_its_recovery(site, serve, webhook):
    watched_project(site)
    for folder in ("sensors", "providers"):
        shutil.copytree(REPOSITORY / "examples/shop" / folder, site.root / folder)
    variables = {"SHOP_WEBHOOK_URL": webhook.url, "no_proxy": "127.0.0.1"}
    dev = serve(site, env=variables)
    dispatching(dev)
    break_audit(site)
    after_passes(dev, lambda: webhook.texts, "the failure is posted")
    dev.stop()

    site.run("audit", code=1)
    mend_audit(site)
    dev = serve(site, env=variables)
    # With no request to wake it, and no wait for the lease of the first.
    wait_until(lambda: len(webhook.texts) > 1, "the recovery is posted", timeout=45)
    dev.stop()

    break_audit(site)
    ticks = ended_ticks(serve(site), "audit_alerts", 4)
    assert [tick["skip_reason"] for tick in ticks] == [
        None,
        "nothing has changed",
        None,
        "SHOP_WEBHOOK_URL is not set",
    ]
    assert webhook.texts == [
        "Audit 'small' fails on dev (failing rows: 1)",
        "Audit 'small' passes again on dev",
    ]


@pytest.mark.slow
def test_a_retry_does_not_repeat_a_finished_step(site, serve):
    watched_project(site)
    write_sensors(
        site,
        """
        TWICE = SensorRetryPolicy(2)

        def work(name, fails=False):
            note("steps", name)
            if fails and not (ROOT / "mended").exists():
                raise OSError("no answer")
            return (name, None)

        @event_sensor(on=AuditCompleted, default_status="running", retry_policy=TWICE)
        def pager(ctx):
            note("results", repr(ctx.step("ticket", lambda: work("ticket"))))
            ctx.step("call", lambda: work("call", fails=True))

        @event_sensor(on=AuditCompleted, default_status="running", retry_policy=TWICE)
        def once(ctx):
            ctx.step("pay", lambda: (note("payments", 1), os._exit(9)), "at_most_once")

        @event_sensor(on=AuditCompleted, default_status="running",
                      retry_policy=SensorRetryPolicy(2, 3600))
        def patient(ctx):
            ctx.step("set", set)
        """,
    )
    dev = serve(site)
    dispatching(dev)
    break_audit(site)
    ticks = ended_ticks(dev, "pager", 3)
    assert statuses(ticks) == ["failed", "failed", "dead_lettered"]
    assert ticks[-1]["error_message"] == "OSError: no answer"
    assert "runs at most once" in ended_ticks(dev, "once", 3)[-1]["error_message"]
    letter = {"event": ticks[0]["event_id"]}
    dev.stop()

    dev = serve(site)
    dispatching(dev)
    assert dev.post("sensors/retry", name="pager", **letter)["status"] == "failed"
    assert dev.get("sensors/states")["pager"]["dead_letters"] == 1
    site.write("mended", "")
    assert dev.post("sensors/retry", name="pager", **letter)["status"] == "succeeded"
    assert "dealt with" in dev.refusal("sensors/retry", 409, name="pager", **letter)
    assert notes(site, "steps") == ["ticket", "call", "call", "call", "call"]
    assert notes(site, "results") == ["('ticket', None)"] + ["['ticket', None]"] * 3

    assert "at most once" in dev.post("sensors/retry", name="once", **letter)["error_message"]
    assert notes(site, "payments") == [1]
    assert "needs a reason" in dev.refusal("sensors/skip", 400, name="once", reason=" ", **letter)
    assert "no such dead letter" in dev.refusal("sensors/retry", 409, name="patient", **letter)
    assert "no such sensor" in dev.refusal("sensors/retry", 404, name="nobody", **letter)
    dev.post("sensors/skip", name="once", reason="it's paid", **letter)
    assert history(dev, "once")["ticks"][0]["skip_reason"] == "it's paid"
    assert [state["dead_letters"] for state in dev.get("sensors/states").values()] == [0, 0, 0]

    # The one that backs off holds up its own next event, and nobody else's.
    mend_audit(site)
    assert statuses(ended_ticks(dev, "pager", 6))[-1] == "succeeded"
    ended_ticks(dev, "once", 8)
    (waiting,) = history(dev, "patient")["ticks"]
    assert waiting["error_message"].startswith("SensorStepError: the result of step 'set'")


def test_a_handler_that_hangs_crashes_or_prints_without_end_harms_no_other(site, serve, request):
    watched_project(site)
    write_sensors(
        site,
        """
        import subprocess
        def bad(**more):
            return event_sensor(on=AuditCompleted, default_status="running", **more)

        def hang(name):
            note(name, [os.getpid(), subprocess.Popen(["sleep", "600"]).pid])
            time.sleep(600)

        @bad(timeout_seconds=600)
        def a_hangs():
            if not (ROOT / "mended").exists():
                hang("hanging")

        @bad(timeout_seconds=1)
        def b_overruns():
            hang("overrun")

        @bad()
        def c_crashes():
            os.kill(os.getpid(), 9)

        @bad(timeout_seconds=1)
        def d_prints():
            while True:
                print("x" * 100)

        @bad()
        def e_prints_one_line():
            os.write(1, b"y" * 5_000_000)
            raise SystemExit("z" * 5_000_000)
        """
        + LISTENER.replace("\n", "\n    "),
    )
    dev = Dev(site)
    request.addfinalizer(dev.process.kill)
    dispatching(dev)
    break_audit(site)
    assert statuses(ended_ticks(dev, "listener", 1)) == ["succeeded"]
    assert statuses(history(dev, "a_hangs")["ticks"]) == ["started"]
    for name, words in {
        "b_overruns": "TimeoutError",
        "c_crashes": "ended with status 137",
        "d_prints": "TimeoutError",
        "e_prints_one_line": "SystemExit: zzz",
    }.items():
        failed = ended_ticks(dev, name, 2)[0]
        assert words in failed["error_message"] and len(failed["error_message"]) < 5000
    assert dev.snapshot()["models"]["events"]
    assert len("".join(dev.log)) < 60_000
    assert sum("d_prints: xxx" in line for line in dev.log) == 200
    hanging = wait_until(lambda: notes(site, "hanging"), "it hangs")[0]
    assert all(map(is_alive, hanging))
    wait_until(lambda: not any(map(is_alive, sum(notes(site, "overrun"), []))), "it is ended")

    # A tick that is cut short is no failure, so the one attempt is still to come.
    dev.process.kill()
    wait_until(lambda: not any(map(is_alive, hanging)), "the handler ends with stb dev")
    site.write("mended", "")
    second = serve(site)
    second.document("sensors", lambda sensors: sensors["state"] == "standing_by")
    expire_leases(site)
    assert [(t["status"], t["attempt"]) for t in ended_ticks(second, "a_hangs", 1)] == [
        ("succeeded", 2)
    ]
    assert notes(site, "heard") == [["small", "new_failure"]]


@pytest.mark.slow
def test_events_have_their_fields_and_none_is_missed(site, serve):
    site.configure(ENABLED + 'maximum_event_age = "1d"')
    write_sensors(
        site,
        """
        import dataclasses
        def on(kind, **more):
            return event_sensor(on=kind, default_status="running", **more)

        @on(AuditCompleted, targets=["dev"])
        def audits(context):
            rows = context.event.sample_rows
            note("audits", dataclasses.asdict(context.event) | {"sample_rows": repr(rows)})

        @on(RunCompleted, name="runs/all é'")
        async def runs(anything, *more, other=1):
            event = anything.event
            note("runs", [event.command.name, event.outcome, event.invocation_id, anything.target])

        on_time = on(AuditCompleted, name="hasty", maximum_event_age_seconds=0.001)(lambda: 1)
        elsewhere = on(AuditCompleted, name="elsewhere", targets="prod")(lambda: 1)
        never = on(RunCompleted, name="never", triggers=["manual"])(lambda: 1)
        by_hand = on(AuditCompleted, name="by_hand", triggers="manual")(lambda: 1)
        asleep = event_sensor(on=AuditCompleted, name="asleep")(lambda: note("asleep", 1))
        """,
    )
    site.adopted_project()
    site.db.drop()
    dev = serve(site)
    dev.document("sensors", lambda sensors: sensors["state"] == "no_database")
    assert "first build" in dev.refusal("sensors/switch", 409, name="asleep", status="running")
    site.adopted_project()
    site.write(
        "audits/small.sql", 'AUDIT (name "small");\nSELECT id FROM __ref("events") WHERE id > 100'
    )
    site.build()
    break_audit(site)
    ended_ticks(dev, "audits", 2)
    first, second = notes(site, "audits")
    assert (first["trigger"], first["previous_status"], first["transition"]) == (
        "build",
        None,
        "still_passing",
    )
    (stored,) = (
        site.db.rows(f"""SELECT result_id, toString(completed_at), binding_key, invocation_id
                                 FROM {RESULTS} WHERE status = 'failed'""")
    )
    assert second == dict(
        zip(("id", "completed_at", "binding_key", "invocation_id"), stored),
        audit_name="small",
        status="failed",
        previous_status="passed",
        transition="new_failure",
        severity="error",
        failure_count=1,
        target="dev",
        trigger="manual",
        scheduled_for=None,
        error_message=None,
        sample_column_names=["id"],
        sample_rows="((200,),)",
    )
    ended_ticks(dev, "runs/all é'", 2)
    assert notes(site, "runs")[1] == ["AUDIT", "failed", stored[3], "dev"]

    # A sensor hears of nothing from before it first ran, and of everything from then on. That is
    # more than a batch here, and a result that is written after a later one has been handled.
    assert "must be" in dev.refusal("sensors/switch", 400, name="asleep", status="on")
    dev.post("sensors/switch", name="asleep", status="running")
    dev.post("sensors/switch", name="audits", status="stopped")
    copy_result(site, "late", f"toDateTime64('{stored[1]}', 3, 'UTC') - INTERVAL 1 MILLISECOND")
    copy_result(site, "new", "now64(3)", count=51)
    after_passes(dev, lambda: len(notes(site, "asleep")) == 51, "it has them all")
    assert len(notes(site, "audits")) == 2
    dev.post("sensors/switch", name="audits", status="declared_in_code")
    after_passes(dev, lambda: len(notes(site, "audits")) == 54, "it catches up")
    assert [each["id"] for each in notes(site, "audits")[2:4]] == ["late0", "new0"]
    dev.stop()
    counts = site.db.rows(f"SELECT sensor_name, uniqExact(tick_id) FROM {TICKS} GROUP BY 1")
    assert dict(counts) == {"audits": 54, "asleep": 51, "by_hand": 1, "runs/all é'": 2}


@pytest.mark.slow
def test_a_poll_keeps_its_cursor_and_providers_keep_their_secrets(site, serve):
    watched_project(site)
    site.write(
        "providers/chat/api.py",
        """
        from streambuild.providers import Provider
        CALLS = []

        class Chat(Provider):
            model_config = {"env_prefix": "CHAT_"}
            url: str
            room: str = "lobby"

            def setup(self, ctx):
                self._cursor = ctx.cursor
                CALLS.append(f"+{self.name()}")

            def teardown(self):
                CALLS.append(f"-{self.name()}")
                if self._cursor == "3" and self.name() == "second_chat":
                    raise OSError("left open")

        class SecondChat(Chat):
            pass

        class Unset(Provider):
            nobody_has_set_this: str
        """,
    )
    write_sensors(
        site,
        """
        from providers.chat.api import CALLS, Chat
        TURNS = iter(range(1000))

        @polling_sensor(minimum_interval_seconds=0.001, default_status="running")
        def poller(chat: Chat, ctx, second_chat):
            turn = next(TURNS)
            note("polls", [ctx.cursor, ctx.last_success_at, CALLS[:4]])
            said = f"{chat.url} {chat.url[-10:]} open@up {chat.room} {os.environ['WAREHOUSE']}"
            print(said)
            if turn == 1:
                raise ValueError(said)
            return {0: PollingSensorResult(chat.url), 2: SkipReason(said), 3: None}.get(
                turn, PollingSensorResult("3"))

        @polling_sensor(minimum_interval_seconds=3600, default_status="running")
        def hourly():
            1 / 0

        @event_sensor(on=AuditCompleted, default_status="running")
        def held(unset):
            pass
        """,
    )
    url, password = "https://bot:open%40up@chat.test/T0/sesame", site.db.server.password
    dev = serve(site, env={"CHAT_URL": url, "WAREHOUSE": password})
    (finding,) = dispatching(dev)["findings"]
    assert (finding["file"], finding["line"]) == ("providers/chat/api.py", 21)
    break_audit(site)
    ticks = ended_ticks(dev, "poller", 6)[:6]
    polls = notes(site, "polls")[:6]
    assert [cursor for cursor, _, _ in polls] == [None, url, url, url, None, "3"]
    assert polls[0][1] is None and polls[1][1] == polls[3][1] < polls[4][1]
    assert polls[1][2] == ["+chat", "+second_chat", "-second_chat", "-chat"]
    assert ticks[1]["error_message"] == "ValueError: *** *** *** lobby ***"
    assert ticks[5]["error_message"] == "OSError: left open"
    assert statuses(history(dev, "hourly")["ticks"]) == ["failed"]
    assert history(dev, "held")["ticks"] == []
    shown = [ticks, dev.get("sensors"), dev.get("sensors/states"), dev.log]
    shown.append(site.db.rows(f"SELECT error_message, skip_reason FROM {TICKS}"))
    assert "poller: ***" in str(dev.log)
    assert "sesame" not in str(shown) and password not in str(shown)

    site.edit("providers/chat/api.py", "this: str", "this: str = ''")
    assert statuses(ended_ticks(dev, "held", 1)) == ["succeeded"]


@pytest.mark.slow
def test_a_tick_whose_end_cannot_be_recorded_is_not_run_again(site, proxy, serve):
    watched_project(site)
    site.configure(ENABLED, port=proxy.port)
    write_sensors(site, LISTENER)
    dev = serve(site)
    dispatching(dev)
    proxy.deny('"status":"succeeded"')
    break_audit(site)
    held_up = after_passes(dev, lambda: dev.get("sensors")["held_up"]["listener"], "it is held up")
    assert "INSERT" in held_up[0]["hint"]
    proxy.rule = None
    assert statuses(ended_ticks(dev, "listener", 1)) == ["succeeded"]
    mend_audit(site)
    ended_ticks(dev, "listener", 2)
    assert notes(site, "heard") == [["small", "new_failure"], ["small", "recovered"]]
    dev.stop()


@pytest.mark.slow
def test_old_ticks_go_but_not_a_dead_letter_or_a_cursor(site, serve):
    watched_project(site)
    write_sensors(
        site,
        """
        @event_sensor(on=AuditCompleted, default_status="running")
        def picky(ctx):
            ctx.step("first", lambda: note("steps", ctx.event.status))
            assert ctx.event.status == "passed"

        @polling_sensor(minimum_interval_seconds=0.001, default_status="running")
        def poller(ctx):
            return SkipReason("same") if ctx.cursor else PollingSensorResult("kept")
        """,
    )
    dev = serve(site)
    dispatching(dev)
    break_audit(site)
    mend_audit(site)
    ended_ticks(dev, "picky", 3)
    ended_ticks(dev, "poller", 3)
    dev.stop()
    for stem, column in {
        "sensor_ticks": "started_at",
        "sensor_steps": "recorded_at",
        "sensor_checkpoints": "position_completed_at",
        "node_results": "completed_at",
    }.items():
        site.db.run(f"CREATE TABLE older_{stem} CLONE AS {OWN}{stem}")
        site.db.run(f"TRUNCATE TABLE {OWN}{stem}")
        site.db.run(f"""INSERT INTO {OWN}{stem}
            SELECT * REPLACE ({column} - INTERVAL 3 DAY AS {column}) FROM older_{stem}""")

    site.configure(ENABLED + "tick_retention_days = 2")
    dev = serve(site)
    old = f"""SELECT DISTINCT sensor_name, status FROM {TICKS}
              WHERE started_at < now() - INTERVAL 1 DAY AND status != 'started' ORDER BY ALL"""
    kept = [["picky", "dead_lettered"], ["picky", "failed"], ["poller", "succeeded"]]
    wait_until(lambda: site.db.rows(old) == kept, "the old ticks are deleted")
    wait_until(lambda: site.db.count(f"{OWN}sensor_checkpoints") == 1, "one checkpoint is left")
    wait_until(lambda: site.db.count(f"{OWN}sensor_steps") == 1, "one step is left")
    (letter,) = history(dev, "picky")["dead_letters"]
    assert dev.post("sensors/retry", name="picky", event=letter["event_id"])["status"] == "failed"
    assert notes(site, "steps") == ["failed", "passed"]

    site.run("janitor", "--apply", "--history-days", 1)
    assert "janitor" in dev.refusal("sensors/retry", 409, name="picky", event=letter["event_id"])


@pytest.mark.slow
def test_sqltides_prefix_a_neighbour_and_a_new_name(site, serve, tmp_path):
    watched_project(site)
    rename_records(site.db)
    neighbour = Site(tmp_path / "neighbour", site.db)
    neighbour.configure(ENABLED)
    neighbour.edit("streambuild_project.toml", '"test"', '"neighbour"')
    neighbour.adopted_source("trips", "rides")
    neighbour.model("theirs", 'SELECT id::UInt64 AS id FROM __source("trips")', pipeline="theirs")
    neighbour.write("audits/theirs.sql", 'AUDIT (); SELECT id FROM __ref("theirs") WHERE 0')
    write_sensors(site, LISTENER)
    write_sensors(neighbour, LISTENER.replace("listener", "their_listener"))
    dev, theirs = serve(site), serve(neighbour)
    dispatching(dev)
    dispatching(theirs)
    dev.stop()
    neighbour.build()
    break_audit(site)
    site.run("rename-project", "renamed", "--apply")
    mend_audit(site)
    ended_ticks(serve(site), "listener", 2)
    assert notes(site, "heard") == [["small", "new_failure"], ["small", "recovered"]]
    ended_ticks(theirs, "their_listener", 1)
    assert notes(neighbour, "heard")[0] == ["theirs", "still_passing"]
    assert named(site.db, OWN) == set() and "sensor_ticks" in named(site.db, SQLTIDE)


@pytest.mark.slow
def test_on_shards_the_records_are_at_home_and_outlive_a_reset(sharded, serve):
    sharded.configure(ENABLED)
    rides_project(sharded)
    sharded.build()
    write_sensors(
        sharded,
        """
        @event_sensor(on=RunCompleted, default_status="running")
        def runs(ctx):
            note("runs", ctx.event.command)
        """,
    )
    dev = serve(sharded)
    dispatching(dev)
    Terminal(sharded, "reset-target", "--target", "dev").finish()
    sharded.build()
    after_passes(dev, lambda: notes(sharded, "runs")[-2:] == ["reset target", "build"], "it hears")
    assert [TICKS in node.tables() for node in sharded.db.nodes] == [True, False]
    dev.stop()
