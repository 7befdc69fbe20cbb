"""Measures `stb dev` on 1,000 built models. `make bench-ui` runs it."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from building import generated_site
from measure import fresh_server
from playwright.sync_api import sync_playwright
from rig.brokers import MockBroker
from rig.chromium import launch_chromium
from rig.dev import Dev
from rig.warehouse import Database

MODELS = 1000

# Resolves to the milliseconds from the start of navigation until a frame has shown the element.
SHOWN = """selector => new Promise(resolve => {
  const look = () => document.querySelector(selector)
    ? requestAnimationFrame(() => resolve(performance.now())) : requestAnimationFrame(look);
  look();
})"""
FIRST_PAINT = """() => new Promise(resolve => new PerformanceObserver(list => {
  for (const entry of list.getEntriesByName('first-contentful-paint')) resolve(entry.startTime);
}).observe({type: 'paint', buffered: true}))"""


def report(name, values):
    print(f"{name:<44}{statistics.median(values):>9.1f}{max(values):>9.1f}", flush=True)


def time_answers(dev, model):
    for path in ("pulse", "project", "warehouse", f"models/{model}"):
        times = []
        for _ in range(51):
            started = time.perf_counter()
            dev.request("GET", f"/api/{path}")
            times.append((time.perf_counter() - started) * 1000)
        report(f"/api/{path}, ms", times)


def time_pages(dev):
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        for path, selector in (("/", ".sparkline"), ("/catalog", "td"), ("/lineage", ".node")):
            paints, contents = [], []
            for _ in range(7):
                page.goto(dev.url + path, wait_until="commit")
                contents.append(page.evaluate(SHOWN, selector))
                paints.append(page.evaluate(FIRST_PAINT))
            report(f"{path}: first paint, ms", paints)
            report(f"{path}: with its data, ms", contents)


def resident_megabytes(dev):
    pages = int(Path(f"/proc/{dev.process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch_memory(dev, model):
    """Each round is a compile, a snapshot and some requests: as much as many minutes of use."""
    sizes = []
    for _ in range(30):
        dev.post("reload")
        dev.snapshot()
        for path in ("runs", "settings", f"models/{model}", f"models/{model}/rows"):
            dev.get(path)
        sizes.append(resident_megabytes(dev))
    report("memory in rounds 6 to 10, MB", sizes[5:10])
    report("memory in rounds 26 to 30, MB", sizes[25:])


def measure(site):
    site.build()
    dev = Dev(site)
    try:
        model = dev.get("project")["models"][-1]["name"]
        dev.snapshot()
        dev.document("types", lambda check: check["state"] != "checking")
        print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
        print(f"{'':<44}{'median':>9}{'most':>9}")
        time_answers(dev, model)
        time_pages(dev)
        watch_memory(dev, model)
    finally:
        dev.stop()


def main():
    broker = MockBroker()
    with tempfile.TemporaryDirectory() as folder, fresh_server(Path(folder)) as server:
        measure(generated_site(Path(folder), Database(server, "bench"), MODELS, broker))


if __name__ == "__main__":
    main()
