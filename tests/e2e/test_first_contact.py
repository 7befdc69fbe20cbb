"""init, demo, the embedded engine and the command line itself."""

import json
import os
import shutil
import socket
import stat
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from rig.project import STB, environment
from rig.waiting import wait_until


@pytest.fixture
def starter(project, closed_port):
    project.run("init")
    project.edit("streambuild_project.toml", "localhost:9092", f"127.0.0.1:{closed_port}")
    yield project
    project.run("engine", "stop")


def top_pages(project):
    return project.run("query", "--format", "CSV", "SELECT * FROM __ref('top_pages')").stdout


def test_the_starter_builds_without_a_broker_and_keeps_its_rows(starter):
    assert starter.run("check").stderr == ""
    assert "1 test: 1 passed." in starter.run("test").stdout
    built = starter.run("build", stdin="y\n")
    assert "Started the embedded ClickHouse" in built.stderr
    assert "Quarantined: 1 row of page_views" in built.stdout
    assert "1 audit: 1 passed." in starter.run("audit").stdout
    expected = '"/",4,114\n"/pricing",3,310\n"/docs",1,210\n'
    assert top_pages(starter) == expected
    starter.run("build", "--auto-approve")
    starter.run("engine", "stop")
    assert starter.json("engine", "status")["running"] is False
    assert top_pages(starter) == expected


def test_a_replicated_engine_is_refused_on_the_embedded_engine(starter):
    starter.edit("pipelines/pl__web/hourly_views.sql", '"Summing', '"ReplicatedSumming')
    assert "cannot run the replicated engine" in starter.run("plan", code=1).stderr


def test_a_server_gets_no_sample_messages(site, dead_topic):
    site.kafka_project(dead_topic, sample_messages=['{"id": 1}'])
    site.build()
    assert site.db.count("raw__feed") == 0


def test_init_overwrites_nothing(project):
    project.write("Café Data/.gitignore", "mine\n")
    assert "cd 'Café Data'" in project.run("init", "Café Data").stdout
    assert project.read("Café Data/.gitignore") == "mine\n"
    project.run("compile", "--project-dir", "Café Data")
    project.write("Café Data/streambuild_project.toml", "edited")
    assert "already exists" in project.run("init", "Café Data", code=1).stderr
    assert project.read("Café Data/streambuild_project.toml") == "edited"


def test_the_engine_is_on_loopback_behind_a_password(starter):
    starts = [starter.start("engine", "start") for _ in range(3)]
    addresses = {start.communicate()[0].split()[-1] for start in starts}
    status = starter.json("engine", "status")
    assert addresses == {f"http://127.0.0.1:{status['port']}"}

    for query in ("query=SELECT+1", "user=default&query=SELECT+1"):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"http://127.0.0.1:{status['port']}/?{query}")
    sockets = [
        line.split()
        for name in ("tcp", "tcp6")
        for line in Path("/proc/net", name).read_text().splitlines()
    ]
    listening = [s[1] for s in sockets if s[3] == "0A" and s[1].endswith(f":{status['port']:04X}")]
    assert listening == [f"0100007F:{status['port']:04X}"]

    assert stat.S_IMODE(os.stat(status["access_file"]).st_mode) == 0o600
    password = json.loads(Path(status["access_file"]).read_text())["password"]
    assert password not in starter.run("engine", "status").stdout + json.dumps(status)


def test_an_engine_that_was_killed_starts_again(starter):
    starter.run("build", "--auto-approve")
    os.kill(starter.json("engine", "status")["pid"], 9)
    wait_until(lambda: not starter.json("engine", "status")["running"], "it is gone")
    assert top_pages(starter).startswith('"/",4')
    assert "<Debug>" not in starter.read(".streambuild/engine/server.log")


def test_without_the_library_only_the_engine_is_missing(starter, site, tmp_path):
    nothing = {"XDG_CACHE_HOME": str(tmp_path / "empty"), "STB_LIBCHDB": ""}
    starter.run("compile", env=nothing)
    for command in (["plan"], ["demo"], ["engine", "start"]):
        assert "stb engine install" in starter.run(*command, env=nothing, code=1).stderr
    site.adopted_project()
    site.build(env=nothing)


def test_a_file_that_is_no_library_gets_a_message(starter, tmp_path):
    (tmp_path / "fake.so").write_text("not a library")
    said = starter.run(
        "engine", "start", env={"STB_LIBCHDB": str(tmp_path / "fake.so")}, code=1
    ).stderr
    assert "did not start" in said
    assert "fake.so" in said


def test_no_other_program_gets_the_port_of_an_engine_that_is_starting(starter, tmp_path):
    slow, access = tmp_path / "slow.so", starter.root / ".streambuild/engine/access.json"
    os.mkfifo(slow)  # loading it waits for a writer
    starting = starter.start("engine", "start", env={"STB_LIBCHDB": str(slow)})
    try:
        wait_until(access.exists, "a port is chosen")
        with socket.socket() as other, pytest.raises(OSError, match="already in use"):
            other.bind(("127.0.0.1", json.loads(access.read_text())["port"]))
    finally:
        slow.write_bytes(b"")
        starting.communicate()


def test_a_download_with_the_wrong_checksum_is_discarded(project, tmp_path):
    project.write(
        "bin/npm", "#!/bin/sh\necho altered > chdb-lib-linux-x64-gnu-26.7.3-stable.1.tgz\n"
    )
    (project.root / "bin/npm").chmod(0o755)
    env = {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "STB_LIBCHDB": "",
        "PATH": f"{project.root}/bin",
    }
    assert "wrong checksum" in project.run("engine", "install", env=env, code=1).stderr
    assert list((tmp_path / "cache/stb").iterdir()) == []


def processes_in(folder):
    def mentions(process):
        try:
            return str(folder).encode() in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return [process.name for process in Path("/proc").glob("[0-9]*") if mentions(process)]


@pytest.fixture
def demo(tmp_path):
    """`stb demo` from a copy of the binary, with a temporary folder of its own."""
    (tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [shutil.copy(STB, tmp_path), "demo", "--seconds", "0"],
        text=True,
        cwd=tmp_path / "scratch",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment({"TMPDIR": str(tmp_path / "scratch")}),
    ) as process:
        yield process


@pytest.mark.threads
def test_the_demo_is_exact_and_leaves_nothing(demo, tmp_path):
    shown, errors = demo.communicate()
    assert (demo.returncode, errors.count("error:")) == (0, 1)
    assert "Division by zero" in errors
    assert shown.count("0 errors, 0 dips") == 2
    assert "- i.discount_cents" in shown
    assert shown.count(" equal\n") == 8
    assert (list((tmp_path / "scratch").iterdir()), processes_in(tmp_path)) == ([], [])


@pytest.mark.parametrize(("number", "code"), [(2, 130), (9, -9)])
@pytest.mark.slow
@pytest.mark.threads
def test_a_demo_that_is_stopped_leaves_nothing(demo, tmp_path, number, code):
    assert any("== 2." in line for line in demo.stdout)
    demo.send_signal(number)
    assert demo.wait() == code
    wait_until(lambda: not processes_in(tmp_path), "its processes are gone")
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("biuld", "did you mean 'build'"),
        ("run", "did you mean 'stb build'"),
        ("version", "did you mean 'stb --version'"),
        ("build -y", "did you mean '--auto-approve'"),
        ("engine strat", "did you mean 'start'"),
        ("plan --chnaged", "did you mean '--changed'"),
        ("plan --select", "needs a value"),
        ("plan --port eighty", "whole number"),
        ("plan --vars [1]", "one JSON object"),
        ("plan --json=yes", "takes no value"),
        ("plan --pasword=hunter2", "'--pasword'"),
        ("query", "needs SQL"),
        ("build events", "after --select"),
        ("query SELECT 1", "put quotes around"),
        ("", "Commands:"),
    ],
)
def test_a_bad_command_line_exits_2(project, arguments, message):
    result = project.run(*arguments.split(), code=2)
    assert (result.stdout, message in result.stderr, "hunter2" in result.stderr) == (
        "",
        True,
        False,
    )


def test_every_command_has_help(project):
    assert project.run("--version").stdout.startswith("stb 0.")
    listing = project.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = [line.strip().split("  ")[0] for line in listing.splitlines()]
    assert {"build", "engine start"} < set(names)
    for name in names:
        assert f"Usage: stb {name}" in project.run(*name.split(), "--help").stdout
    assert "Usage: stb engine start" in project.run("help", "engine", "start").stdout
