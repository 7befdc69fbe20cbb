"""A pytest plug-in that puts serve.py in the place of the tests' server."""

import os
import subprocess
from pathlib import Path

from rig.ports import reserve_port
from rig.waiting import wait_until
from rig.warehouse import TIME_ZONE, Server

HERE = Path(__file__).parent


def version_of(server):
    assert server.process.poll() is None, "the server ended"
    try:
        return server.run("SELECT version()")
    except OSError:
        return None


def start(server):
    server.port, server.username, server.password = reserve_port(), "default", ""
    arguments = [server.project.root / "data", str(server.port), HERE / "server.xml"]
    server.process = subprocess.Popen(
        [os.environ["STB_OLDEST_PYTHON"], HERE / "serve.py", *arguments],
        stdin=subprocess.DEVNULL,
        env=os.environ | {"TZ": TIME_ZONE, "AWS_EC2_METADATA_DISABLED": "true"},
    )
    assert wait_until(lambda: version_of(server), "the server answers").startswith("25.8.")


def stop(server):
    server.process.kill()
    server.process.wait()


Server.start, Server.stop = start, stop
