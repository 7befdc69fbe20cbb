"""Every page, on a server that keeps the system logs and on two shards."""

import pytest
from playwright.sync_api import expect
from rig.project import Project
from rig.virtual import EVENTS, VirtualSite
from rig.warehouse import Database, Server, ServerError
from test_pages import heading, press, row

LOGS = "".join(
    f"<{log}><database>system</database><table>{log}</table></{log}>"
    for log in ("query_log", "query_views_log", "part_log")
)
SENSOR = """
    from streambuild.events import AuditCompleted
    from streambuild.sensors import SkipReason, event_sensor

    @event_sensor(on=AuditCompleted, default_status="running")
    def greet(ctx):
        "Says hello."
        return SkipReason(f"hello, {ctx.event.audit_name}")
"""


@pytest.fixture
def logged(tmp_path):
    """A site on a server of its own, which keeps the logs that a production server keeps."""
    folder = tmp_path / "server"
    Project(folder).write(
        ".streambuild/engine/server.d/logs.xml", f"<clickhouse>{LOGS}</clickhouse>"
    )
    server = Server(folder)
    yield VirtualSite(tmp_path / "site", Database(server, "logged"))
    server.stop()


def land(db, topic, partition, count):
    """Past the broker, so that the test decides which node has the rows."""
    db.run(f"""INSERT INTO raw__feed (kafka_topic, kafka_value, _replay_partition, _replay_offset,
          _replay_timestamp, _replay_landed_at)
        SELECT '{topic.name}', concat('{{"id": ', {partition * 100} + number, ', "k": 1, "v": 1}}'),
          {partition}, number, now(), now() FROM numbers({count})""")


def release_and_stage(site, topic, databases):
    """Lands 30 and 7 messages, in the first and the last of `databases`. Returns what is staged."""
    site.configure("[sensors]\nenabled = true")
    site.kafka_project(topic)
    site.write("audits/few.sql", 'AUDIT ();\nSELECT id FROM __ref("events") WHERE id >= 100')
    site.write("sensors/greet.py", SENSOR)
    site.release()
    land(databases[0], topic, 0, 30)
    land(databases[-1], topic, 1, 7)
    site.edit(EVENTS, "JSONExtractInt(kafka_value, 'v')", "(JSONExtractInt(kafka_value, 'v') + 1)")
    return site.stage()


def visit(page, path):
    """As a link does, which is far cheaper than loading the page anew."""
    page.evaluate(
        "path => (history.pushState(null, '', path), dispatchEvent(new Event('popstate')))", path
    )


def walk(page, dev, staged):
    """Each page shows the rows of all nodes, and none of its requests or parts fails."""
    refused = []
    page.on("response", lambda answer: answer.ok or refused.append(answer.url))
    snapshot = dev.snapshot()
    assert (snapshot["errors"], snapshot["health"]["errors"]) == ({}, {})
    seen = {
        "/": "is staged",
        "/lineage?node=events": "Rows37",
        "/lineage?view=physical": "37 rows",
        "/pipelines": "pl__other",
        "/pipelines/pl__main": "SummingMergeTree",
        "/catalog": "moving37",
        "/catalog/events": "Rows37",
        "/catalog/events?tab=rows": "106",
        "/sources": "ago37",
        "/sources/feed": "Retained rows37",
        "/sources/feed/messages?columns=k&values=k": "1 ×37",
        "/sources/feed/messages?partition=1&offset=6": '"id": 106',
        "/topics": "037",
        "/sensors": "greet",
        "/sensors/greet": "Says hello.",
        "/plan": "events",
        "/runs": "stb deployment promote",
        "/deployments": "tbl__events, tbl__sibling",
        f"/deployments/{staged}?data=1": "37 rows changed",
        "/health": "Unreserved",
        "/status": "Type checkpassed",
        "/settings": "Configuration",
        "/quality?open=audit:few": "never run",
    }
    main = page.locator("main")
    page.goto(dev.url)
    for path, text in seen.items():
        visit(page, path)
        expect(main).to_contain_text(text)
        expect(page.get_by_label("Loading")).to_have_count(0)
    press(page, "Run 1 check")
    expect(main).to_contain_text("7 failing rows")
    expect(page.locator(".top")).to_contain_text("1 problem")
    page.get_by_role("link", name="Runs", exact=True).click()
    row(page, "build").first.get_by_role("link").first.click()
    expect(main).to_contain_text("replay_events")
    page.keyboard.press("/")
    page.get_by_role("textbox", name="Search").fill("greet")
    page.keyboard.press("Enter")
    press(page, "Refresh the warehouse")
    expect(main).to_contain_text("hello, few")
    assert refused == []


def test_a_server_that_keeps_its_logs(logged, topic, serve, page):
    staged = release_and_stage(logged, topic, [logged.db])
    logged.db.run("SYSTEM FLUSH LOGS")
    dev = serve(logged)
    walk(page, dev, staged)
    visit(page, "/catalog/events")
    expect(page.locator(".stats")).to_contain_text("query_views_log")

    # Only that log knows of a view that fails.
    backing = logged.bindings()["tbl__totals"]
    logged.db.run(f"ALTER TABLE tbl__totals__{backing} ADD CONSTRAINT few CHECK n < 5")
    with pytest.raises(ServerError):
        land(logged.db, topic, 2, 5)
    logged.db.run("SYSTEM FLUSH LOGS")
    press(page, "Refresh the warehouse")
    visit(page, "/catalog/totals")
    expect(heading(page)).to_contain_text("stalled")
    expect(page.locator("main")).to_contain_text("Constraint")


def test_two_shards(sharded_virtual, topic, serve, page):
    staged = release_and_stage(sharded_virtual, topic, sharded_virtual.db.nodes)
    dev = serve(sharded_virtual)
    walk(page, dev, staged)
    visit(page, "/health")
    for node in sharded_virtual.db.nodes:
        expect(row(page, f"default on 127.0.0.1:{node.server.port}")).to_be_visible()
