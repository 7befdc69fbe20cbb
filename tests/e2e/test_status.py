"""`stb status`, /metrics and /healthz: what they say of each way in which a project breaks."""

import json
import re
import signal
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import Consumer
from rig.brokers import PARTITIONS
from rig.checkers import run_checker
from rig.disturb import LOCK
from rig.locks import take_lock_from_afar
from rig.manual import DOCS, examples_of, page_text
from rig.monitors import (
    by_name,
    expect_agreement,
    problem,
    problems,
    samples,
    status_of,
    wait_for_problems,
)
from rig.project import REPOSITORY, Project
from rig.site import UNHURRIED, Site
from rig.waiting import wait_until
from rig.warehouse import Database, Server, ServerError
from test_shards_upkeep import rides_project

EVENTS = "pipelines/pl__main/events.sql"


def test_each_fault_of_a_model_is_named_and_looking_changes_nothing(site):
    site.configure('[defaults.freshness]\nwarn_after = "1h"\nerror_after = "1d"')
    site.adopted_project(rows=0)
    assert problems(status_of(site)) == {
        ("source_stale", "error", "feed"),
        *(("not_built", "error", name) for name in ("events", "totals", "sibling")),
    }
    assert list(site.db.tables()) == ["rides"]

    site.db.run("INSERT INTO rides (id, v, at) VALUES (1, 9, now() - INTERVAL 2 HOUR)")
    site.build()
    status = status_of(site)
    assert (status["healthy"], problems(status)) == (True, {("source_stale", "warning", "feed")})
    assert by_name(status, "models", "fed") == {"events": True, "totals": True, "sibling": True}

    site.db.run("INSERT INTO rides (id, at) VALUES (2, now())")
    site.write("audits/a.sql", 'AUDIT (name "small");\nSELECT id FROM __ref("sibling") WHERE v > 7')
    site.run("audit", code=1)
    site.db.run("DROP VIEW mv__events")
    site.edit("pipelines/pl__main/totals.sql", "count()", "(count() + 0)")
    before = site.db.tables()
    status = status_of(site)
    assert problems(status) == {
        ("not_fed", "error", "events"),
        ("audit_failing", "error", "small"),
        ("changed", "warning", "totals"),
    }
    assert by_name(status, "models", "fed") == {"events": False, "totals": False, "sibling": True}
    assert by_name(status, "models", "failing_audits")["sibling"] == ["small"]
    text = site.run("status", code=3).stdout
    assert (
        text.index("Not healthy") < text.index("model 'events' is not fed") < text.index("Source ")
    )
    assert site.db.tables() == before

    assert problems(status_of(site, "--select", "pl__other")) == {
        ("audit_failing", "error", "small")
    }
    assert list(by_name(status_of(site, "-s", "totals"), "models", "fed")) == ["events", "totals"]
    assert status_of(site, "-s", "feed")["healthy"] is True
    assert "did you mean 'totals'" in site.run("status", "-s", "total", code=1).stderr
    assert "did you mean 'feed'" in site.run("status", "-s", "feeed", code=1).stderr

    site.db.run("RENAME TABLE rides TO gone")
    assert ("source_missing", "error", "feed") in problems(status_of(site))


def test_a_model_that_is_yet_to_be_renamed_is_still_built_and_fed(site):
    site.adopted_project()
    site.build()
    (site.root / "pipelines/pl__other/sibling.sql").rename(
        site.root / "pipelines/pl__other/twin.sql"
    )
    site.edit("pipelines/pl__other/twin.sql", "MODEL (", 'MODEL (renamed_from "sibling", ')
    status = wait_for_problems(site, ("changed", "warning", "twin"), timeout=0)
    assert by_name(status, "models", "drift")["twin"] == ["renamed"]
    assert by_name(status, "models", "rows")["twin"] == 10


def test_staged_and_published_models(virtual):
    virtual.adopted_project()
    staged = virtual.build()["deployment_id"]
    status = status_of(virtual)
    assert (status["staged_deployments"], status["healthy"]) == ([staged], False)
    assert problem(status, "not_built")["hint"] == f"run 'stb deployment promote {staged}'"
    virtual.run("deployment", "promote", staged)
    assert wait_for_problems(virtual, timeout=0)["staged_deployments"] == []
    virtual.db.run(f"DROP VIEW mv__sibling__{staged}")
    status = wait_for_problems(virtual, ("not_fed", "error", "sibling"), timeout=0)
    assert "'stb build --select pl__other'" in problem(status, "not_fed")["hint"]


def test_a_refresh_that_fails_or_is_stopped(site):
    site.adopted_project()
    sql = 'SELECT sum(intDiv(1, v + 1))::Int64 AS id FROM __ref("events")'
    site.model("report", sql, 'order_by [id], refresh "1 HOUR"')
    sql = 'SELECT id::UInt64 AS id, intDiv(1, v + 2)::Int64 AS share FROM __ref("events")'
    site.model("shares", sql, "kind dictionary, primary_key [id]")
    site.build()
    site.db.run("SYSTEM REFRESH VIEW mv__report")
    site.db.run("SYSTEM WAIT VIEW mv__report")
    status = wait_for_problems(site)
    assert 0 <= status["checked_at"] - by_name(status, "models", "last_refresh_at")["report"] < 6e5
    site.db.run("INSERT INTO rides (id, v, at) VALUES (99, -1, now())")
    site.db.run("SYSTEM REFRESH VIEW mv__report")
    status = wait_for_problems(site, ("refresh_failing", "error", "report"))
    assert "Division by zero" in problem(status, "refresh_failing")["cause"]
    site.db.run("SYSTEM STOP VIEW mv__report")
    stopped = ("refresh_stopped", "error", "report")
    hint = problem(wait_for_problems(site, stopped), "refresh_stopped")["hint"]
    assert "SYSTEM START VIEW mv__report" in hint

    site.db.run("INSERT INTO rides (id, v, at) VALUES (100, -2, now())")
    with pytest.raises(Exception, match="Division by zero"):
        site.db.run("SYSTEM RELOAD DICTIONARY dict__shares")
    status = wait_for_problems(site, stopped, ("refresh_failing", "error", "shares"), timeout=0)
    assert "Division by zero" in problem(status, "refresh_failing")["cause"]


@pytest.mark.slow
def test_a_view_that_throws_under_an_adopted_table_is_named_until_rows_pass(tmp_path, request):
    log = "<query_views_log><table>query_views_log</table></query_views_log>"
    Project(tmp_path).write(
        ".streambuild/engine/server.d/logs.xml", f"<clickhouse>{log}</clickhouse>"
    )
    server = Server(tmp_path)
    request.addfinalizer(server.stop)
    site = Site(tmp_path / "site", Database(server, "logged"))
    site.adopted_project()
    site.edit("pipelines/pl__other/sibling.sql", "v::Int64", "intDiv(1, id - 50)::Int64")
    site.build("--select", "sibling")

    with pytest.raises(ServerError, match="Division by zero"):
        site.add_rides(50, 1)
    site.db.run("SYSTEM FLUSH LOGS")
    status = status_of(site, "--select", "sibling")
    assert problems(status) == {("view_failing", "error", "sibling")}
    assert "Division by zero" in problem(status, "view_failing")["cause"]
    assert by_name(status, "models", "fed") == {"sibling": False}

    site.add_rides(51, 1)
    site.db.run("SYSTEM FLUSH LOGS")
    assert problems(status_of(site, "--select", "sibling")) == set()


def test_what_cannot_be_seen_is_never_healthy(site, closed_port):
    site.adopted_project()
    site.build()
    site.configure(port=closed_port)
    status = status_of(site)
    assert (status["healthy"], problems(status)) == (
        None,
        {("warehouse_unreadable", "unknown", "")},
    )
    assert set(by_name(status, "models", "fed").values()) == {None}
    site.edit(EVENTS, "SELECT", "SELEKT")
    assert problems(status_of(site)) == {("project_broken", "unknown", "")}
    assert "events.sql:2:1" in site.run("status", code=1).stderr


@pytest.mark.slow
def test_watch_follows_the_files_and_prints_a_line_each_time_until_ctrl_c(site):
    site.adopted_project()
    with site.start("status", "--watch", "--json") as watch:
        assert json.loads(watch.stdout.readline())["healthy"] is False
        site.edit("pipelines/pl__main/totals.sql", "count()", "(count() + 0)")
        site.build()
        looks = map(json.loads, watch.stdout)
        status = next(look for look in looks if look["healthy"] and not look["lock"])
        assert problems(status) == set()
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0


def test_a_blocked_source_names_its_model_and_message_and_a_build_says_so(site, topic, serve):
    site.kafka_project(topic, settings=UNHURRIED)
    sql = 'SELECT id::UInt64 AS id, intDiv(100, v + 1)::Int64 AS share FROM __ref("events")'
    site.model("shares", sql)
    topic.send(40)
    site.build()
    assert status_of(site)["healthy"], "a consumer that has only just begun is no error"
    site.expect_each_once(40)
    wait_for_problems(site)

    site.db.run("DETACH TABLE kafka__feed")
    status = wait_for_problems(site, ("source_paused", "error", "feed"), timeout=0)
    assert "'stb source apply feed'" in problem(status, "source_paused")["hint"]
    # All in one partition, and a bad one first, so that no part of the batch can pass.
    for n in range(40, 61):
        topic.send_raw({"id": n, "k": 0, "v": -1 if n in (40, 50) else 0}, partition=2)
    site.db.run("ATTACH TABLE kafka__feed")
    dev = serve(site)

    def names_the_message(status):
        return any(found["kafka_message"] for found in status["problems"])

    # The search goes by the live views, whatever the files say by now.
    site.edit("pipelines/pl__main/shares.sql", "intDiv(", "intDivOrZero(")
    status = expect_agreement(site, dev, names_the_message)
    blocked = problem(status, "source_blocked")
    assert blocked["message"] == "source 'feed' is blocked by model 'shares'"
    assert "Division by zero" in blocked["cause"]
    assert blocked["kafka_message"] == {
        "topic": topic.name,
        "partition": 2,
        "offset": 10,
        "preview": '{"id": 40, "k": 0, "v": -1}',
        "page": f"/sources/feed/messages?topic={topic.name}&partition=2&offset=10",
    }
    assert set(by_name(status, "models", "fed").values()) == {False}
    for path in ("/metrics", "/healthz"):
        assert "Division" not in dev.request("GET", path).text

    site.edit("pipelines/pl__main/shares.sql", "intDivOrZero(", "intDiv(")
    for command in (["plan"], ["build", "--auto-approve"]):
        said = site.run(*command, "--changed").stdout
        assert "source 'feed' is stuck on model 'shares'" in said
        assert "No changes, but source 'feed' is not flowing" in said
    assert "is stuck" in site.run("build", "--changed", "--auto-approve", "--json").stderr

    site.edit("pipelines/pl__main/shares.sql", "intDiv(", "intDivOrZero(")
    site.build("--changed")
    wait_until(lambda: topic.committed(site.group()) == 61, "the source is free")
    wait_for_problems(site)
    assert site.db.count("tbl__sibling") == site.db.count("tbl__shares") == 61


def test_a_broker_that_only_one_side_reaches(site, topic):
    """A setting that is wrong for one of the two clients stands for a firewall."""
    closed, opened = {"security_protocol": "ssl"}, {"security_protocol": "plaintext"}
    site.kafka_project(topic)
    site.kafka_source(
        "cut", topic, settings={"kafka_security_protocol": "ssl"}, lookup_settings=opened
    )
    site.model("cut_off", 'SELECT kafka_offset::Int64 AS id FROM __source("cut")', pipeline="cut")
    topic.send(8)
    site.build()
    site.kafka_source("feed", topic, lookup_settings=closed)
    status = wait_for_problems(
        site, ("broker_out_of_reach", "unknown", "feed"), ("consumer_disconnected", "error", "cut")
    )
    assert by_name(status, "sources", "flowing") == {"feed": True, "cut": False}
    assert by_name(status, "sources", "broker_reachable") == {"feed": False, "cut": True}
    assert status_of(site, "--select", "totals")["healthy"] is None


@pytest.mark.apache_kafka
def test_a_consumer_whose_partitions_others_have_taken_is_waiting(site, topic):
    """Kafka hands partitions out in the order of the clients' ids."""
    site.kafka_project(topic)
    settings = {
        "bootstrap.servers": topic.broker.address,
        "group.id": site.group(),
        "client.id": "0",
        "enable.auto.commit": False,
        "heartbeat.interval.ms": 300,
    }
    with ExitStack() as stack:
        rivals = [stack.enter_context(closing(Consumer(settings))) for _ in range(PARTITIONS)]
        for rival in rivals:
            rival.subscribe([topic.name])

        def rivals_hold_all():
            for rival in rivals:
                rival.poll(0.05)
            return all(rival.assignment() for rival in rivals)

        wait_until(rivals_hold_all, "each of them has a partition")
        site.build()
        topic.send(4)
        status = wait_for_problems(site, ("consumer_waiting", "warning", "feed"))
        assert by_name(status, "sources", "flowing") == {"feed": False}
    site.expect_each_once(4)
    wait_for_problems(site)


@pytest.mark.apache_kafka
def test_a_misspelt_topic_is_named_by_the_build_and_the_hints_lead_out_of_it(site, topic):
    site.kafka_project(topic)
    topic.send(4)
    (file,) = [path for path in (site.root / "sources").iterdir() if topic.name in path.read_text()]
    right = file.read_text()
    file.write_text(right.replace(topic.name, f"{topic.name}x"))
    assert f"have no topic '{topic.name}x'" in site.run("build", "--auto-approve").stderr
    file.write_text(right)
    status = wait_for_problems(
        site, ("consumer_disconnected", "error", "feed"), ("source_changed", "warning", "feed")
    )
    assert "'stb source apply feed'" in problem(status, "consumer_disconnected")["hint"]
    site.run("source", "apply", "feed", "--auto-approve")
    site.expect_each_once(4)


def test_a_lock_explains_a_gap_only_while_its_run_lives(site):
    site.adopted_project()
    site.build()
    site.db.run("DROP VIEW mv__sibling")
    take_lock_from_afar(site.db)
    wait_for_problems(
        site, ("lock_abandoned", "error", ""), ("not_fed", "error", "sibling"), timeout=0
    )
    site.db.run(f"INSERT INTO {LOCK} VALUES (now())")
    status = wait_for_problems(site, timeout=0)
    assert (status["lock"]["is_alive"], by_name(status, "models", "fed")["sibling"]) == (
        True,
        False,
    )
    assert "Lock: held by 'stb build' of ann@far" in site.run("status").stdout


def test_a_view_that_one_shard_lacks(sharded):
    rides_project(sharded)
    sharded.build()
    assert by_name(wait_for_problems(sharded, timeout=0), "models", "rows")["events"] == 16
    sharded.db.nodes[1].run("DROP VIEW mv__sibling")
    status = wait_for_problems(sharded, ("not_fed", "error", "sibling"), timeout=0)
    assert str(sharded.db.nodes[1].server.port) in problem(status, "not_fed")["cause"]


def fetch(url, method="GET"):
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, method=method, headers={"Host": "monitor.example"})
        ) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def test_the_metrics_listener_serves_two_paths_that_the_manual_and_promtool_agree_with(
    site, serve, tmp_path
):
    site.adopted_project()
    site.build()
    site.write(
        "audits/a.sql", 'AUDIT (name "a \\"b\\" é");\nSELECT id FROM __ref("events") WHERE v > 7'
    )
    site.run("audit", code=1)
    dev = serve(site, "--metrics-listen", "127.0.0.1:0")
    url = wait_until(
        lambda: re.search(r"http://[^/]*(?=/metrics)", "".join(dev.log)), "it says where"
    )[0]

    code, text = fetch(f"{url}/metrics")
    assert (code, samples(text, "stb_audit_failing")) == (200, {('a \\"b\\" é',): 1})
    assert samples(text, "stb_model_rows")[("events",)] == 10
    assert samples(text, "stb_source_lag_messages") == {}
    code, health = fetch(f"{url}/healthz")
    assert (code, json.loads(health)["healthy"]) == (503, False)
    assert [fetch(url + path)[0] for path in ("/", "/api/pulse", "/app.js")] == [404] * 3
    assert fetch(f"{url}/metrics", "POST")[0] == 405
    assert fetch(f"{dev.url}/metrics")[0] == 403
    for address in ("9464", "host:9464", "127.0.0.1:x", "[]:1", url.removeprefix("http://")):
        assert (
            address in site.run("dev", "--ui-port", 0, "--metrics-listen", address, code=1).stderr
        )

    manual = page_text("monitoring.md")
    assert set(re.findall(r"\bstb_\w+", manual)) == set(re.findall(r"^# TYPE (\w+)", text, re.M))
    (rules,) = [e.text for e in examples_of(DOCS / "monitoring.md") if e.language == "yaml"]
    (tmp_path / "rules.yml").write_text(rules)
    run_checker("promtool", "check", "rules", tmp_path / "rules.yml")
    run_checker("promtool", "check", "metrics", stdin=text)


@pytest.mark.slow
def test_healthz_does_not_stay_healthy_while_the_server_hangs_in_a_reading(site, proxy, serve):
    site.adopted_project()
    site.build()
    dev = serve(site)
    wait_until(lambda: dev.request("GET", "/healthz").status == 200, "it is healthy")
    frozen, thawed = threading.Event(), threading.Event()

    def freeze(exchange):
        if exchange.has_text("system.kafka_consumers"):
            frozen.set()
        if frozen.is_set():
            thawed.wait(120)

    proxy.rule = freeze
    dev.post("refresh")
    try:
        wait_until(lambda: dev.request("GET", "/healthz").status == 503, "it is not healthy")
        cause = problem(dev.get("status"), "warehouse_unreadable")["cause"]
        assert "timed out after 5" in cause, "the ping has found it, and not the reading"
    finally:
        thawed.set()
    wait_until(lambda: dev.request("GET", "/healthz").status == 200, "it is healthy again")


def test_the_manual_lists_every_kind_of_problem():
    code = "".join(file.read_text() for file in (REPOSITORY / "src/monitor").glob("*.c"))
    kinds = re.findall(r'(?:LEVEL_[A-Z]+|level_of_outage\(c\)),\s+"(\w+)"|{"(\w+)", LEVEL_', code)
    table = page_text("monitoring.md").split("### Problems")[1].split("###")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))
    assert set(listed) == {first or second for first, second in kinds}
