"""Sensors in a test's project, and a `stb dev` that runs them."""

import json
import shlex
import sys
import textwrap
import time

from rig.waiting import wait_until

TICKS = "_streambuild_sensor_ticks"
ENABLED = "[sensors]\nenabled = true\n"

# Each file gets these, and `note`, which leaves a line for the test to read.
PREAMBLE = """\
import json, os, pathlib, time
from streambuild.events import *
from streambuild.sensors import *
ROOT = pathlib.Path(__file__).parents[1]
def note(name, value):
    with open(ROOT / f"{name}.notes", "a") as file:
        print(json.dumps(value), file=file)
"""


def use_bare_python(folder, monkeypatch):
    """Whatever this machine has installed, sensors get only the standard library."""
    program = folder / "bare-python"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("STB_PYTHON", str(program))


def write_sensors(site, text, name="handlers"):
    site.write(f"sensors/{name}.py", PREAMBLE + textwrap.dedent(text))


def notes(site, name):
    file = site.root / f"{name}.notes"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [json.loads(line) for line in lines]


def watched_project(site, settings=""):
    """Built, with an audit `small` that `break_audit` makes fail."""
    site.configure(ENABLED + settings)
    site.adopted_project()
    site.build()
    site.write(
        "audits/small.sql", 'AUDIT (name "small");\nSELECT id FROM __ref("events") WHERE id > 100'
    )


def break_audit(site, *arguments):
    site.add_rides(200, 1)
    site.run("audit", *arguments, code=1)


def mend_audit(site):
    site.db.run("DELETE FROM tbl__events WHERE id > 100")
    site.run("audit")


def dispatching(dev):
    return dev.document("sensors", lambda sensors: sensors["state"] == "dispatching")


def after_passes(dev, condition, what):
    """Waits for the first true value, and has the dispatcher rest less meanwhile."""
    next_pass = 0

    def hurry():
        nonlocal next_pass
        value = condition()
        if not value and time.monotonic() > next_pass:
            dev.post("sensors/pass")
            next_pass = time.monotonic() + 1
        return value

    return wait_until(hurry, what)


def history(dev, name):
    return dev.post("sensors/history", name=name)


def ended_ticks(dev, name, count):
    """Waits for that many, and returns all that have ended, oldest first."""

    def read():
        ticks = [tick for tick in history(dev, name)["ticks"] if tick["completed"]]
        return ticks[::-1] if len(ticks) >= count else None

    dev.document("sensors")
    return after_passes(dev, read, f"sensor '{name}' has {count} ticks")


def statuses(ticks):
    return [tick["status"] for tick in ticks]


def expire_leases(site):
    site.db.run("TRUNCATE TABLE _streambuild_sensor_leases")
