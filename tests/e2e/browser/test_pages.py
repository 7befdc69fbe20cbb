"""The pages, in Chromium, against the binary and a real engine."""

import re

from playwright.sync_api import expect
from rig.dev import Dev
from rig.virtual import EVENTS
from rig.waiting import wait_until

SCRIPT = '<script>alert(1)</script><img src=x onerror="alert(2)">'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def heading(page):
    return page.locator(".page-head")


def test_every_page_of_the_demo_shows_live_data(project, page):
    dev = Dev(project, "--ui", command="demo")
    seen = {
        "/": "order_events",
        "/lineage": "best_categories",
        "/lineage?view=physical": "kafka__order_events",
        "/pipelines": "pl__catalog",
        "/pipelines/pl__sales": "SummingMergeTree",
        "/catalog": "moving",
        "/catalog/products?tab=rows": "KETTLE",
        "/catalog/orders?tab=checks": "orders.order_id.unique",
        "/sources": "product_events",
        "/sources/order_events": "Committed",
        "/sources/order_events/messages": '"country"',
        "/topics": "shop.orders",
        "/quality": "every line has a price",
        "/plan": "Nothing to build",
        "/runs": "succeeded",
        "/deployments": "This project builds in place",
        "/health": "Unreserved",
        "/status": "connected",
        "/settings": "@field",
        "/catalog/none": "There is no such model",
        "/runs/none": "There is no such run",
        "/deployments/none": "There is no such deployment",
        "/none/%ff": "There is no such page",
    }
    try:
        for path, text in seen.items():
            page.goto(dev.url + path)
            expect(page.locator("main")).to_contain_text(text)
        page.goto(f"{dev.url}/quality?kind=test")
        press(page, "Run 2 checks")
        expect(row(page, "passed")).to_have_count(2)
    finally:
        dev.stop()


def test_every_kind_of_model_has_its_page(site, serve, page):
    site.adopted_project()
    site.write("seeds/raw.csv", "k\n1\n")
    site.model("keys", 'SELECT k::UInt8 AS k FROM __ref("raw")', "kind dictionary, primary_key [k]")
    site.model(
        "more",
        'SELECT k::UInt8 AS k, 1::UInt64 AS n, v::Int64 AS v FROM __source("feed")',
        'into "totals"',
    )
    site.model(
        "best", 'SELECT max(n)::UInt64 AS n FROM __ref("totals")', 'refresh "1 DAY", order_by [n]'
    )
    site.build()
    url = serve(site).url
    seen = {
        "/lineage": "keys",
        "/catalog": "dictionary",
        "/catalog/raw?tab=rows": "seed",
        "/catalog/keys": "HASHED",
        "/catalog/more": "several streams",
        "/catalog/best": "EVERY 1 DAY",
    }
    for path, text in seen.items():
        page.goto(url + path)
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("main")).not_to_contain_text("stalled")


def test_browsing_from_the_graph_to_a_column_and_by_the_keyboard(site, serve, page):
    site.adopted_project()
    site.build()
    page.goto(f"{serve(site).url}/lineage")
    page.locator(".node", has_text="totals").click()
    expect(page.locator(".node.faint")).to_have_text([re.compile("sibling")])
    before = page.locator(".node").first.bounding_box()["width"]
    press(page, "Zoom in")
    assert page.locator(".node").first.bounding_box()["width"] > before

    page.get_by_label("Selected node").get_by_role("button", name="v Int64").click()
    page.reload()  # the address holds it all
    expect(page.locator(".node small")).to_have_count(3)
    assert set(page.locator(".node small").all_inner_texts()) == {"feed", "events", "totals"}

    page.keyboard.press("/")
    page.get_by_role("textbox", name="Search").fill("sibl")
    page.keyboard.press("Enter")
    expect(heading(page)).to_contain_text("sibling")
    page.get_by_role("tab", name="SQL").click()
    page.locator(".source").get_by_role("link", name='"feed"').click()
    expect(page.locator("main")).to_contain_text("Adopted table")
    page.go_back()
    expect(page.locator(".source .keyword").first).to_have_text("SELECT")

    press(page, "Switch theme")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_open_page_follows_a_saved_file_and_shows_its_mistake(site, serve, page):
    site.adopted_project()
    site.build()
    page.goto(f"{serve(site).url}/catalog/events")
    expect(row(page, "UInt8")).to_have_count(1)
    site.edit(EVENTS, "v::Int64 AS v", "v::Int64 AS v, (v * 2)::Int64 AS twice")
    expect(row(page, "twice")).to_be_visible()
    expect(page.locator("main")).to_contain_text("The live version differs from the file")

    site.edit(EVENTS, "(v * 2)", "(v * )")
    errors = page.get_by_label("Compile errors")
    expect(errors).to_contain_text(re.compile(r"events\.sql:2:\d+"))
    expect(row(page, "twice")).to_be_visible()
    site.edit(EVENTS, "(v * )", "(v * 3)")
    expect(errors).to_be_hidden()


def test_planning_and_building_a_protected_pipeline(site, serve, page):
    site.adopted_project()
    site.build()
    site.write("pipelines/pl__main/pipeline.toml", "[protection]")
    page.goto(f"{serve(site).url}/plan")
    expect(page.get_by_text("Nothing to build")).to_be_visible()
    site.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    expect(page.locator(".diff .good")).to_contain_text("(v + 1)")

    command = page.get_by_label("Command")
    command.fill("stb build --target prod")
    command.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("--target is fixed")
    command.fill("stb build --select evnts")
    command.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did you mean")
    expect(page.locator(".diff")).to_have_count(0)
    expect(page.get_by_role("button", name="Build…")).to_be_disabled()

    page.get_by_role("tab", name="What has changed").click()
    press(page, "Build…")
    expect(page.get_by_role("button", name="Start build")).to_be_disabled()
    page.get_by_label("is protected").fill("pl__main")
    press(page, "Start build")
    expect(heading(page)).to_contain_text("succeeded")
    press(page, "replay_events")
    expect(page.locator(".detail")).to_contain_text("INSERT INTO")
    assert site.db.value("SELECT sum(v) FROM tbl__totals") == 55


def test_the_build_dialog_shows_the_history_that_would_be_lost(site, serve, page):
    site.adopted_project()
    site.build()
    page.goto(f"{serve(site).url}/plan")
    command, dialog = page.get_by_label("Command"), page.get_by_role("dialog")
    command.fill("stb build --select events --start-time 2099-01-01")
    command.press("Enter")
    expect(page.get_by_text("from 2099-01-01")).to_be_visible()
    press(page, "Build…")
    expect(dialog).to_contain_text("'tbl__totals' loses its history from before the start time")
    press(page, "Cancel")

    site.db.run("DELETE FROM rides WHERE id < 9")
    command.fill("stb build --select events")
    command.press("Enter")
    expect(page.get_by_text("all history")).to_be_visible()
    press(page, "Build…")
    expect(dialog).to_contain_text("10 as the sum of 'n', against 1")


def test_a_source_shows_the_messages_that_it_could_not_read(site, topic, serve, page):
    site.kafka_project(topic)
    topic.send_bytes("ping")
    site.build()
    page.goto(f"{serve(site).url}/sources/feed")
    expect(row(page, "kafka_value").filter(has_text="ping")).to_be_visible()


def test_a_replay_shows_its_progress_and_can_be_cancelled(site, serve, page):
    site.slow_project()
    page.goto(f"{serve(site).url}/plan")
    press(page, "Build…")
    press(page, "Start build")
    expect(page.get_by_label("Replay progress")).to_be_visible()
    wait_until(site.running_replays, "the replay runs")
    press(page, "Cancel run")
    expect(heading(page)).to_contain_text("cancelled")
    expect(page.locator("main")).to_contain_text("no model was changed")
    assert site.running_replays() == 0


def test_a_build_that_dies_before_its_first_event_shows_why(site, serve, page):
    site.adopted_project()
    site.write("macros/gate.py", f"import os\nassert not os.path.exists('{site.root}/shut')")
    page.goto(f"{serve(site).url}/plan")
    press(page, "Build…")
    site.write("shut", "")
    press(page, "Start build")
    expect(heading(page)).to_contain_text("failed")
    expect(page.locator("main")).to_contain_text("AssertionError")


def test_comparing_promoting_and_rolling_back(virtual, serve, page):
    virtual.adopted_project()
    old = virtual.release()
    virtual.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    page.goto(f"{serve(virtual).url}/plan")
    press(page, "Build…")
    press(page, "Start build")
    page.get_by_role("link", name="Review it").click()
    press(page, "Compare the values")
    expect(page.get_by_text("10 rows changed")).to_be_visible()
    assert virtual.bindings()["tbl__events"] == old

    press(page, "Promote…")
    press(page, "Promote")
    expect(heading(page)).to_contain_text("active")
    assert virtual.db.value("SELECT sum(v) FROM tbl__totals") == 55

    heading(page).get_by_role("link", name="Deployments").click()
    press(page, "Roll back…")
    press(page, "Roll back")
    expect(row(page, "superseded")).to_have_count(1)
    assert virtual.bindings()["tbl__events"] == old


def test_a_message_that_holds_a_script_is_only_text(site, topic, serve, page):
    site.kafka_project(topic)
    site.edit(EVENTS, "order_by [id]", "order_by [id], description '<img src=x onerror=alert(3)>'")
    topic.send(5)
    topic.send_raw({"note": SCRIPT}, key=SCRIPT, headers={SCRIPT: SCRIPT})
    site.build()
    wait_until(lambda: site.db.count("raw__feed") == 6, "the messages land")
    url = serve(site).url
    page.goto(f"{url}/sources/feed/messages?columns=note&values=note")
    expect(page.locator("tbody tr")).to_have_count(6)
    page.get_by_label("Text", exact=True).fill("<script>")
    press(page, "Add filter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("td .opener").click()
    expect(page.locator(".detail")).to_contain_text(f"{SCRIPT}: {SCRIPT}")
    expect(page.locator("main img, main script")).to_have_count(0)
    page.goto(f"{url}/catalog/events")
    expect(heading(page)).to_contain_text("<img src=x")


def test_the_warehouse_goes_away_and_comes_back(site, server, serve, page):
    site.adopted_project()
    site.build()
    page.goto(f"{serve(site).url}/catalog")
    expect(row(page, "sibling")).to_contain_text("10")
    server.stop()
    try:
        press(page, "Refresh the warehouse")
        expect(page.locator(".top")).to_contain_text("stale")
        expect(page.locator(".top")).to_contain_text("unreachable")
        page.get_by_role("link", name="sibling").click()
        expect(row(page, "UInt64")).to_be_visible()
        page.get_by_role("tab", name="Sample rows").click()
        expect(page.get_by_text("This needs the warehouse")).to_be_visible()
    finally:
        server.start()
    expect(page.locator("tbody tr")).to_have_count(10)
    expect(page.locator(".top")).not_to_contain_text("stale")


def test_an_alteration_a_change_from_now_on_and_a_drop_are_told_apart(site, serve, page):
    site.adopted_project()
    site.build()
    site.edit(EVENTS, "order_by [id]", "order_by [id], settings (merge_with_ttl_timeout 77)")
    url = serve(site).url
    page.goto(f"{url}/plan")
    expect(page.get_by_text("keep reading the same tables")).to_be_visible()

    page.goto(f"{url}/plan?scope=all&rebuild=drop")
    press(page, "Build…")
    expect(page.get_by_role("button", name="Drop and rebuild")).to_be_enabled()

    site.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    site.build("--changed", "--no-replay")
    page.goto(f"{url}/catalog/events")
    expect(page.get_by_text("It was changed without a replay")).to_be_visible()


def test_the_runs_page_shows_how_far_a_replay_in_chunks_is(site, serve, page):
    site.configure("[build]\nchunk_rows = 10")
    site.slow_project()
    page.goto(f"{serve(site).url}/plan")
    press(page, "Build…")
    press(page, "Start build")
    expect(page.get_by_text(re.compile("0 of 1,000 rows · about .* to go"))).to_be_visible()
    press(page, "Cancel run")
    expect(heading(page)).to_contain_text("cancelled")
