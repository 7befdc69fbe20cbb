"""The binaries of earlier releases, as `make test-promises` builds them."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig.project import REPOSITORY, STB

# Holds a folder for each line of tests/releases/commits.txt, with that release's `stb`.
FOLDER = os.environ.get("STB_RELEASES")


def releases():
    """A parameter for each release: the path of its binary."""
    lines = (REPOSITORY / "tests/releases/commits.txt").read_text().splitlines()
    skip = pytest.mark.skipif(not FOLDER, reason="only `make test-promises` has the releases")
    return [
        pytest.param(
            Path(FOLDER or "", commit, "stb"), id=version, marks=[pytest.mark.promises, skip]
        )
        for version, commit in (line.split() for line in lines if not line.startswith("#"))
    ]


def today_and_releases():
    return [pytest.param(STB, id="today"), *releases()]


@contextmanager
def run_by(program, *sites):
    """In a `with` block, the sites' commands are run by that binary."""
    for site in sites:
        site.program = program
    try:
        yield
    finally:
        for site in sites:
            site.program = STB
