"""What the pages start, and what they say of runs and deployments."""

import os
import signal

from playwright.sync_api import expect
from rig.virtual import EVENTS
from rig.waiting import wait_until
from test_pages import heading, press, row

WIDE = "1234567890123456789"


def test_an_action_that_is_no_longer_what_was_shown_is_refused(virtual, serve, page):
    virtual.adopted_project()
    old = virtual.release()
    new = virtual.release("--select", "events", "sibling", "--full-refresh")
    url = serve(virtual).url
    other, dialog = page.context.new_page(), page.get_by_role("dialog")
    for each in (page, other):
        each.goto(f"{url}/deployments")
        press(each, "Roll back…")
        expect(each.get_by_role("dialog")).to_contain_text(f"Roll back to {old}?")
    press(other, "Roll back")
    expect(other.get_by_role("dialog")).to_be_hidden()
    other.close()
    press(page, "Roll back")
    expect(dialog).to_contain_text("Nothing was changed")
    expect(dialog).to_contain_text(f"Roll back to {new}?")
    assert virtual.bindings()["tbl__events"] == old
    press(page, "Close")

    press(page, "Clean up…")
    page.get_by_label("Days to keep").fill("")
    expect(dialog.get_by_role("alert")).to_contain_text("must be a whole number")
    expect(dialog.get_by_role("button", name="Drop")).to_be_disabled()
    page.get_by_label("Days to keep").fill("0")
    page.get_by_label("Rollback points to keep").fill("0")
    expect(row(dialog, new)).to_contain_text("drop")
    virtual.roll_back()
    tables = virtual.db.user_tables()
    press(page, "Drop 1 deployment")
    expect(dialog).to_contain_text("Nothing was changed")
    expect(row(dialog, old)).to_contain_text("drop")
    assert virtual.db.user_tables() == tables
    press(page, "Drop 1 deployment")
    expect(dialog).to_be_hidden()

    page.goto(f"{url}/runs?kind=deployment+rollback&status=succeeded")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_role("link", name=old).click()
    expect(page.get_by_text("Its tables have been dropped")).to_be_visible()
    expect(heading(page).get_by_role("button")).to_have_count(0)


def test_a_refused_build_or_command_never_leaves_the_earlier_plan(site, serve, page):
    site.adopted_project()
    site.build()
    page.goto(f"{serve(site).url}/plan")
    command, build = page.get_by_label("Command"), page.get_by_role("button", name="Build…")

    def enter(text):
        command.fill(text)
        command.press("Enter")

    enter("""stb build -s "events" --start-time='2001-02-03 04:05:06' \\ --auto-approve""")
    expect(command).to_have_value("stb build --select events --start-time 2001-02-03T04:05:06.000Z")
    for text, reason in {
        "stb build --select 'events": "not closed",
        "stb destroy": "Only stb build",
        "stb build --select": "needs a value",
        "stb build --select evnts": "did you mean",
    }.items():
        enter(text)
        expect(page.get_by_role("alert")).to_contain_text(reason)
        expect(command).to_have_value(text)
        expect(build).to_be_disabled()
        expect(page.get_by_text("To replay")).to_be_hidden()

    enter("$ stb build --select events")
    build.click()
    site.edit(EVENTS, "v::Int64", "(v + 0)::Int64")
    expect(page.get_by_text("Nothing was built")).to_be_visible()
    expect(page.get_by_role("dialog")).to_be_hidden()
    build.click()
    expect(page.get_by_text("Nothing was built")).to_be_hidden()
    site.db.run("DELETE FROM rides WHERE id < 9")
    press(page, "Start build")
    expect(page.get_by_text("Nothing was built")).to_be_visible()
    expect(command).to_have_value("stb build --select events")
    expect(page.locator("main")).to_contain_text("10 as the sum of 'n', against 1")
    assert site.db.count("tbl__events") == 10


def test_a_plan_names_what_else_goes_and_every_option_in_force(site, serve, page):
    site.adopted_project()
    site.build()
    kept = "_streambuild_kept_20010101T000000Z_tbl__events"
    stamp = f'{{"stb_project":"test","stb_relation":"{kept}"}}'
    site.db.run(f"CREATE TABLE {kept} AS tbl__events COMMENT '{stamp}'")
    sibling = site.root / "pipelines/pl__other/sibling.sql"
    site.edit(sibling, "MODEL (", "MODEL (renamed_from sibling, ")
    sibling.rename(sibling.with_name("cousin.sql"))
    page.goto(f"{serve(site).url}/plan")
    command = page.get_by_label("Command")
    command.fill("stb build --select events --rebuild drop")
    command.press("Enter")
    expect(page.get_by_text("To drop")).to_be_visible()
    page.get_by_label("Rebuild by").fill("")
    page.get_by_label("Rebuild by").press("Enter")
    expect(command).to_have_value("stb build --select events")

    press(page, "Build…")
    expect(page.get_by_role("dialog")).to_contain_text(f"seven days are over: {kept}.")
    expect(page.get_by_role("dialog")).to_contain_text("old names fail: tbl__sibling.")


def test_a_staged_deployment_shows_its_readiness(virtual, serve, page):
    virtual.adopted_project(rows=310)
    virtual.write(
        "audits/positive.sql", f'AUDIT ();\nSELECT {WIDE} AS id FROM __ref("events") WHERE v < 0'
    )
    first = virtual.stage()
    dev = serve(virtual)
    main, dialog = page.locator("main"), page.get_by_role("dialog")
    page.goto(f"{dev.url}/deployments/{first}")
    expect(main).to_contain_text("It is ready to promote. 1 of 1 audit passed.")
    expect(main).to_contain_text("Nothing is published yet")
    expect(page.locator(".node", has_text="events")).to_contain_text("310 rows")
    expect(page.get_by_role("alert")).to_have_count(0)

    virtual.promote(first)
    virtual.edit(EVENTS, "v::Int64", "(-1 - v)::Int64")
    staged = virtual.stage()
    page.goto(f"{dev.url}/deployments/{staged}")
    expect(heading(page)).to_contain_text("not ready")
    expect(page.get_by_text("values not compared")).to_have_count(2)
    expect(main).not_to_contain_text("unchanged")
    expect(main).to_contain_text(WIDE)
    press(page, "Promote…")
    expect(dialog.get_by_role("alert")).to_contain_text("Audit positive fails on 310 rows")
    expect(dialog.get_by_role("button", name="Promote anyway")).to_be_enabled()
    press(page, "Close")

    press(page, "Compare the values")
    expect(main).to_contain_text("310 rows changed")
    virtual.add_rides(310, 5)
    press(page, "Refresh the warehouse")
    expect(main).to_contain_text("The tables have changed since they were compared")
    press(page, "Compare again")
    expect(main).to_contain_text("315 rows changed")
    press(page, "Audit again")
    expect(main).to_contain_text("fails on 315 rows")
    assert len(dev.post("history", kind="deployment audit")["runs"]) == 1

    press(page, "Discard…")
    expect(dialog).to_contain_text(f"tbl__events__{staged}")
    press(page, "Discard")
    expect(main).to_contain_text("Its tables have been dropped")
    assert not [name for name in virtual.db.user_tables() if name.endswith(staged)]


def test_a_run_that_was_stopped_says_what_it_left(site, serve, page):
    site.slow_project()
    dev = serve(site)
    main = page.locator("main")

    def start(*options):
        build = site.start("build", "--auto-approve", "--select", "events", *options)
        wait_until(lambda: site.running_replays("written_rows > 1"), "the replay runs")
        page.goto(f"{dev.url}/runs?status=running")
        page.get_by_role("link", name="stb build --select events").click()
        expect(heading(page)).to_contain_text("running")
        return build

    with start() as build:
        os.kill(build.pid, signal.SIGKILL)
    expect(heading(page)).to_contain_text("killed")
    expect(main).to_contain_text("there is nothing to unlock")
    expect(main).not_to_contain_text("stb unlock")

    with start("--rebuild", "drop") as build:
        build.send_signal(signal.SIGINT)
        build.communicate()
    expect(heading(page)).to_contain_text("cancelled")
    expect(main).to_contain_text("Left unfinished, so missing or with too few rows: 'events'")
