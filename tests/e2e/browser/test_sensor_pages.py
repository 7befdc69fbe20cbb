"""The sensors' pages."""

from playwright.sync_api import expect
from rig.sensors import break_audit, dispatching, ended_ticks, notes, watched_project, write_sensors
from test_pages import SCRIPT, press, row

HANDLERS = f"""
    @event_sensor(on=AuditCompleted, name="page/the team")
    def pager(ctx):
        '''Wakes somebody.'''
        ctx.step("ticket", lambda: note("tickets", ctx.event.id))
        if not (ROOT / "mended").exists():
            raise OSError({SCRIPT!r})
"""


def test_a_sensor_is_switched_on_and_its_dead_letters_are_dealt_with(site, serve, page):
    watched_project(site)
    write_sensors(site, HANDLERS)
    dev = serve(site)
    dispatching(dev)
    page.goto(f"{dev.url}/sensors")
    expect(row(page, "Wakes somebody")).to_contain_text("none yet")
    switch = page.get_by_role("switch")
    switch.click()
    expect(switch).to_be_checked()
    break_audit(site)
    break_audit(site)
    press(page, "Look for events now")
    ended_ticks(dev, "page/the team", 4)
    expect(row(page, "dead letter").get_by_role("cell").last).to_have_text("2")

    page.get_by_role("link", name="page/the team").click()
    letters = page.get_by_role("listitem")
    expect(letters).to_contain_text([SCRIPT, "ticket: done"])
    letters.first.get_by_role("button", name="Retry").click()
    expect(letters.first).to_contain_text("failed again")
    site.write("mended", "")
    letters.first.get_by_role("button", name="Retry").click()
    expect(letters).to_have_count(1)
    press(page, "Skip")
    expect(page.get_by_role("button", name="Skip event")).to_be_disabled()
    page.get_by_label("Why?").fill("known")
    press(page, "Skip event")
    expect(letters).to_have_count(0)
    expect(row(page, "skipped")).to_contain_text("known")
    expect(page.locator(".ticks button")).to_have_count(7)
    assert len(notes(site, "tickets")) == 2
    press(page, "(reset)")
    expect(switch).not_to_be_checked()

    site.write("sensors/broken.py", "import os\nimport nothing_of_the_kind")
    page.goto(dev.url)
    page.get_by_role("link", name="sensors", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("sensors/broken.py:2")
    expect(row(page, "Wakes somebody")).to_be_visible()
