"""Other tools' own checkers, which `make build/checkers` installs."""

import os
import shutil
import subprocess

import pytest

from rig.project import REPOSITORY

PATH = f"{REPOSITORY / 'build' / 'checkers' / 'bin'}{os.pathsep}{os.environ['PATH']}"


def run_checker(name, *arguments, stdin="", cwd=None):
    """Runs `promtool` or `actionlint`, and expects it to succeed. Without it, skips the test."""
    program = shutil.which(name, path=PATH)
    if not program:
        pytest.skip(f"{name} is not installed; see scripts/install-checkers")
    result = subprocess.run(
        [program, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=os.environ | {"PATH": PATH},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result
