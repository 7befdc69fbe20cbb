"""`stb dev` as a server: its guards, following the files, and doing without the warehouse."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rig.proxy import Step
from rig.waiting import wait_until

EVENTS = "pipelines/pl__main/events.sql"


@pytest.fixture
def offline(site, dead_topic, closed_port):
    """A project whose warehouse and broker are both down."""
    site.configure(port=closed_port)
    site.kafka_project(dead_topic)
    return site


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "example.invalid"])
def test_it_listens_on_loopback_only_and_says_why(offline, host):
    said = offline.run("dev", "--ui-host", host, code=1).stderr
    assert "no sign-in" in said
    assert "ssh -L" in said


def test_a_port_that_is_taken_or_impossible_is_explained(offline, serve):
    assert "--ui-port" in offline.run("dev", "--ui-port", serve(offline).port, code=1).stderr
    assert "0 to 65535" in offline.run("dev", "--ui-port", 70000, code=1).stderr


def test_other_sites_can_neither_read_nor_change_anything(offline, serve):
    dev = serve(offline)
    token = {"X-Stb-Token": dev.token}

    def status(method, path, body=None, **headers):
        return dev.request(method, path, body, headers).status

    for host in ("example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid", ""):
        assert status("GET", "/", Host=host) == status("GET", "/api/pulse", Host=host) == 403
    for host in ("localhost:9000", "[::1]:8000", "127.0.0.1"):
        assert status("GET", "/api/pulse", Host=host) == 200
    for origin in ("http://example.invalid", "null", f"http://127.0.0.1:{dev.port + 1}"):
        assert status("POST", "/api/reload", Origin=origin, **token) == 403
    assert status("GET", "/api/pulse", **{"Sec-Fetch-Site": "same-site"}) == 403
    assert status("POST", "/api/reload") == 403
    assert status("POST", "/api/reload", **{"X-Stb-Token": "0" * len(dev.token)}) == 403
    assert status("POST", "/api/reload", Origin=dev.url, **token) == 200
    assert status("GET", "/api/reload") == status("OPTIONS", "/api/reload") == 405

    page = dev.request("GET", "/catalog/events")
    assert "default-src 'self'" in page.getheader("Content-Security-Policy")
    assert page.getheader("Access-Control-Allow-Origin") is None
    assert dev.token not in page.text


def test_bad_requests_are_refused_and_do_no_harm(offline, serve):
    dev = serve(offline)
    token = {"X-Stb-Token": dev.token}
    dev.get("nothing", 404)
    dev.get("models/nothing", 404)
    for body in ("{", "[]", "[" * 5000, '{"owner": "a\\u0000"}', b"\xff"):
        assert dev.request("POST", "/api/trace", body, token).status == 400
    assert "must be text" in dev.refusal("trace", 400, owner=1, column="id")
    assert "'target' cannot be set here" in dev.refusal("build", 400, target="prod")
    too_long = {**token, "Content-Length": str(10**9)}
    assert dev.request("POST", "/api/trace", headers=too_long).status == 413
    with pytest.raises(OSError):  # a body without a length is cut off
        dev.request("POST", "/api/trace", (b" " * 4096 for _ in range(10**5)), token)
    assert dev.get("project")["name"] == "test"


def test_the_pages_need_nothing_from_elsewhere(offline, serve):
    dev = serve(offline)
    files = re.findall(r'(?:src|href)="([^"]+)"', dev.request("GET", "/").text)
    types = {file: dev.request("GET", file).getheader("Content-Type") for file in files}
    assert {file: kind.split(";")[0] for file, kind in types.items()} == {
        "/icon.svg": "image/svg+xml",
        "/app.css": "text/css",
        "/app.js": "text/javascript",
    }


def test_a_saved_file_is_compiled_and_a_mistake_keeps_the_last_good_project(offline, serve):
    dev = serve(offline)
    offline.totals_model("more", "events")
    dev.document("project", lambda project: len(project["models"]) == 4)

    offline.edit("pipelines/pl__main/more.sql", '"events"', '"evnts"')
    (finding,) = dev.document("compile", lambda outcome: not outcome["ok"])["findings"]
    assert (finding["file"], finding["line"]) == ("pipelines/pl__main/more.sql", 3)
    assert finding["column"] > 0
    assert "^" in finding["excerpt"]
    assert len(dev.get("project")["models"]) == 4

    (offline.root / "pipelines/pl__main/more.sql").unlink()
    dev.document("project", lambda project: len(project["models"]) == 3)
    assert not (offline.root / "target").exists()


def test_it_starts_on_a_project_file_that_is_broken(offline, serve, closed_port):
    offline.write("streambuild_project.toml", "name = ")
    dev = serve(offline)
    assert not dev.get("compile")["ok"]
    assert dev.get("project") is None
    dev.get("settings", 503)
    offline.configure(port=closed_port)
    dev.document("project")


def test_definitions_are_there_without_warehouse_or_broker(offline, serve):
    dev = serve(offline)
    assert not dev.document("connection")["is_up"]
    assert dev.get("warehouse") is None
    feed = dev.document("brokers")["sources"]["feed"]
    assert (feed["lag"], feed["error"]) == (None, "no broker accepts a connection")
    dev.post("plan", 503)
    written = dev.get("models/events")["file"]
    assert "".join(text for _, text in written) == offline.read(EVENTS)
    assert ["ref", '"feed"'] in written
    anchors = {model["name"]: model["anchor"] for model in dev.get("project")["models"]}
    assert anchors == {"events": "eligible", "totals": "aggregate", "sibling": "lineage_loss"}


def test_a_warehouse_that_hangs_holds_up_nothing(site, dead_topic, serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.configure(port=silent.getsockname()[1])
        site.kafka_project(dead_topic)
        dev = serve(site)
        with silent.accept()[0]:
            site.totals_model("more", "events")
            dev.document("project", lambda project: len(project["models"]) == 4)
            assert dev.get("models/more")["order_by"] == ["k"]
            dev.stop()


def test_the_last_snapshot_stays_while_the_warehouse_is_away(site, proxy, serve):
    site.adopted_project()
    site.build()
    dev = serve(site)
    dev.snapshot()
    proxy.rule = lambda exchange: exchange.cut()
    dev.post("refresh")
    dev.document("connection", lambda connection: not connection["is_up"])
    assert dev.get("warehouse")["models"]["events"]["rows"] == 10

    site.add_rides(10, 5)
    proxy.rule = None
    dev.document("warehouse", lambda snapshot: snapshot["models"]["events"]["rows"] == 15)


def test_what_cannot_be_read_is_unknown_and_the_rest_still_works(site, proxy, serve):
    site.adopted_project()
    site.build()
    proxy.deny("system.parts", "system.disks", "min(first) AS oldest")
    snapshot = serve(site).snapshot()
    assert snapshot["models"]["events"]["activity"]["state"] == "unknown"
    assert snapshot["models"]["events"]["rows"] == 10
    assert "newest" not in snapshot["sources"]["feed"]
    assert (snapshot["health"]["status"], snapshot["health"]["disks"]) == ("unknown", None)
    assert snapshot["health"]["server"][0]["version"]


def test_no_secret_is_in_any_answer_or_on_a_command_line(site, dead_topic, proxy, serve):
    password = site.db.server.password
    site.configure('[vars]\nplain = "hunter2"\nkey = "a${ENV:HIDDEN}"', port=proxy.port)
    site.edit("streambuild_project.toml", f'password = "{password}"', "")
    site.kafka_project(dead_topic, settings={"kafka_sasl_password": "${plain}"})
    dev = serve(site, "--password", password, env={"HIDDEN": "swordfish"})
    arrived, released = proxy.hold(Step("*_mv__events"))
    started = dev.post("build")
    assert arrived.wait(60)
    children = Path(f"/proc/{dev.process.pid}/task").glob("*/children")
    pids = [pid for file in children for pid in file.read_text().split()]
    texts = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
    assert "--events" in "".join(texts)
    released.set()
    assert dev.finish(started)["exit_code"] == 0

    dev.snapshot()
    routes = ("project", "connection", "warehouse", "brokers", "child", "settings", "runs")
    texts += [json.dumps(dev.get(route)) for route in routes]
    texts += [json.dumps(dev.post("plan")), *dev.log]
    assert not [text for text in texts if re.search(f"hunter2|swordfish|{password}", text)]
    assert dev.get("settings")["variables"]["key"]["value"] == "a${ENV:HIDDEN}"


def test_requests_and_compiles_may_overlap(site, serve):
    site.adopted_project()
    dev = serve(site)
    answered, stopping = [], threading.Event()

    def keep_asking():
        while not stopping.is_set():
            answered.append(len(dev.post("trace", owner="events", column="v")["links"]))

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for number in range(4):
                site.totals_model(f"more{number}", "events")
                dev.post("reload")
                wait_until(lambda number=number: 3 + number in answered, "the new model is traced")
        finally:
            stopping.set()
    for asker in askers:
        asker.result()  # raises what failed there
    assert set(answered) <= {2, 3, 4, 5, 6}


def test_the_flags_of_sqltide_scripts_are_accepted_unless_they_ask_for_sign_in(site, serve):
    site.adopted_project()
    site.run("compile", "--no-sql-analysis")
    site.build("--no-sql-analysis")
    site.expect_each_once(10, timeout=0)
    assert serve(site, "--auth-mode", "disabled", "--no-sql-analysis").get("project")
    assert "has no sign-in" in site.run("dev", "--auth-mode", "password", code=2).stderr
