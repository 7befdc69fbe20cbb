"""Follows a page of the manual as a user would: writes its files, makes its edits, and runs its
commands."""

import os
import re
import shlex
import subprocess

from rig.dev import Dev
from rig.manual import examples_of
from rig.ports import reserve_port
from rig.project import BUILD, COMMAND_TIMEOUT, environment
from rig.waiting import wait_until

BROKER = "localhost:9092"
METRICS = "127.0.0.1:9464"


class Walkthrough:
    def __init__(self, project, closed_port):
        self.project = project
        self.addresses = {
            BROKER: f"127.0.0.1:{closed_port}",
            METRICS: f"127.0.0.1:{reserve_port()}",
        }
        self.dev = None

    def follow(self, page):
        for example in examples_of(page):
            text = self.with_our_addresses(example.text)
            if example.language == "console":
                for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    self.run_step(*step.split("\n", 1))
            elif example.language == "sh":
                self.run_step(text, "")
            elif example.language == "diff":
                lines = text.splitlines(keepends=True)[1:]
                old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
                self.project.edit(example.path, old, new)
            else:
                self.project.write(example.path, text)

    def with_our_addresses(self, text):
        for written, ours in self.addresses.items():
            text = text.replace(written, ours)
        return text

    def run_step(self, command, shown):
        """The command must print what is shown, where ... stands for any text. It must fail if an
        error or a failed test is shown, and only then."""
        if command.startswith("stb dev "):
            self.dev = Dev(self.project, *shlex.split(command.removesuffix("&"))[2:])
            wait_until(lambda: "/metrics" in "".join(self.dev.log), "it serves its metrics")
            self.dev.document("warehouse")
            self.dev.document("brokers")
            return
        result = subprocess.run(
            ["sh", "-ec", command],
            cwd=self.project.root,
            env=environment({"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=COMMAND_TIMEOUT,
            check=False,
        )
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, result.stdout, re.DOTALL), f"{command}\n{result.stdout}"
        failure = 3 if command == "stb status" else 1
        expected = failure if re.search("error: |FAIL ", shown) else 0
        assert result.returncode == expected, f"{command}\n{result.stdout}"
        if command == "stb init":
            self.project.edit("streambuild_project.toml", BROKER, self.addresses[BROKER])

    def finish(self):
        try:
            if self.dev:
                self.dev.stop()
        finally:
            self.project.run("engine", "stop")
