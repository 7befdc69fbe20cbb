"""Takes the pictures in docs/images/ from `stb demo --ui`. `make screenshots` runs it."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright
from rig.chromium import launch_chromium
from rig.dev import Dev
from rig.project import REPOSITORY, Project

IMAGES = REPOSITORY / "docs" / "images"


def take_all(page: Page, dev: Dev) -> None:
    shop = Project(Path(dev.get("settings")["root"]))
    dev.snapshot(lambda snapshot: snapshot["models"]["orders"]["rows"] > 10_000)
    price = "i.quantity * p.price_cents"
    shop.edit("pipelines/pl__sales/order_lines.sql", price, f"{price} - i.discount_cents")
    dev.snapshot(lambda snapshot: snapshot["models"]["order_lines"]["drift"])

    page.goto(f"{dev.url}/plan")
    expect(page.locator(".diff .good")).to_be_visible()
    page.screenshot(path=IMAGES / "plan.png")

    page.goto(
        f"{dev.url}/sources/order_events/messages?columns=country,lines[0].sku&values=country"
    )
    expect(page.locator(".chip").first).to_be_visible()
    expect(page.locator("td").first).to_be_visible()
    page.screenshot(path=IMAGES / "messages.png")

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 1500, "height": 640})
    page.goto(f"{dev.url}/lineage?node=order_lines")
    expect(page.get_by_text("revenue_cents")).to_be_visible()
    page.screenshot(path=IMAGES / "lineage.png")


def main() -> None:
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        dev = Dev(Project(Path(folder)), "--ui", command="demo")
        try:
            browser = launch_chromium(playwright)
            take_all(browser.new_page(viewport={"width": 1280, "height": 900}), dev)
        finally:
            dev.stop()


if __name__ == "__main__":
    main()
