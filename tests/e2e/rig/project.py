"""Project folders, and running the binary in them."""

import json
import os
import subprocess
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("STB_BUILD", REPOSITORY / "build" / "release")).resolve()
STB = BUILD / "stb"
COMMAND_TIMEOUT = 180


def environment(extra=None):
    """Our own environment, less what would change stb's behaviour, plus `extra`."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("STREAMBUILD_", "SQLTIDE_", "NO_COLOR"))
    }
    return kept | (extra or {})


class Project:
    program = STB

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        """Writes bytes as they are, and text without its common indentation."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        file.write_bytes(content)

    def read(self, path):
        return (self.root / path).read_text()

    def edit(self, path, old, new):
        text = self.read(path)
        assert old in text
        self.write(path, text.replace(old, new).encode())

    def run(self, *arguments, code=0, stdin="", env=None):
        """Runs stb and checks its exit code, unless `code` is None."""
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.root,
            input=stdin,
            env=environment(env),
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT,
            check=False,
        )
        assert code in (None, result.returncode), (
            f"exit code {result.returncode}\n{result.stdout}\n{result.stderr}"
        )
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, env=None):
        """Starts stb in a process group of its own, as a shell would, without waiting."""
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.root,
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
