"""Each case in cases/ prints what its file says. STB_UPDATE=1 rewrites the files instead."""

import difflib
import os

import pytest
from golden_cases import SETUPS, Player, all_cases, rewrite_case

CASES = [
    pytest.param(path, text, id=f"{path.stem}: {name}")
    for path, cases in all_cases().items()
    if path != SETUPS
    for name, text in cases.items()
]


@pytest.mark.parametrize(("path", "expected"), CASES)
def test_case(path, expected, tmp_path):
    assert "\n$ stb " in expected, "the case runs no command"
    actual = Player(tmp_path).play(expected)
    if actual == expected:
        return
    if os.environ.get("STB_UPDATE") == "1":
        rewrite_case(path, expected, actual)
        return
    lines = difflib.unified_diff(
        expected.splitlines(), actual.splitlines(), path.name, "now", lineterm=""
    )
    pytest.fail("\n".join([*lines, "If that is meant, run `make golden-update`."]), pytrace=False)
