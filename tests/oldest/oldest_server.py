"""A pytest plug-in that puts serve.py in the place of the tests' server."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from rig.ports import reserve_port
from rig.waiting import wait_until
from rig.warehouse import TIME_ZONE, Server

HERE = Path(__file__).parent
# By the element with which a test configures its server.
LACKS = {
    "<tcp_port>": "cannot be a node of a cluster",
    "<users>": "has sessions of one user only",
    "<query_log>": "keeps no query log",
}


def version_of(server):
    assert server.process.poll() is None, "the server ended"
    try:
        return server.run("SELECT version()")
    except OSError:
        return None


def skip_what_the_library_lacks(folder):
    settings = "".join(file.read_text() for file in folder.glob("*.d/*.xml"))
    for element, lack in LACKS.items():
        if element in settings:
            pytest.skip(f"the library of 25.8 {lack}")


def start(server):
    """In the folder of the project's engine, so that it has the same settings in server.d/."""
    folder = server.project.root / ".streambuild/engine"
    skip_what_the_library_lacks(folder)
    shutil.copy(HERE / "server.xml", folder)
    server.port = getattr(server, "port", None) or reserve_port()
    server.username, server.password = "stb", "the-oldest-password"
    server.process = subprocess.Popen(
        [os.environ["STB_OLDEST_PYTHON"], HERE / "serve.py", str(server.port)],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        env=os.environ | {"TZ": TIME_ZONE, "AWS_EC2_METADATA_DISABLED": "true"},
    )
    assert wait_until(lambda: version_of(server), "the server answers").startswith("25.8.")


def stop(server):
    server.process.kill()
    server.process.wait()


Server.start, Server.stop, Server.is_oldest = start, stop, True


def pytest_collection_modifyitems(items):
    """A test that starts no server would only repeat what `make test` has shown."""
    items[:] = [item for item in items if "server" in item.fixturenames]
    for item in items:
        if mark := item.get_closest_marker("oldest_lacks"):
            item.add_marker(pytest.mark.skip(reason=f"the library of 25.8 lacks {mark.args[0]}"))
