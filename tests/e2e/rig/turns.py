"""Costly tests that take turns where a stride is set, as the steps of a disturbed command do."""

import pytest

from rig.disturb import some_steps


def in_turn(place):
    """A mark. Without STB_STRIDE the test always runs; with it, for one value of STB_OFFSET."""
    return pytest.mark.skipif(place not in some_steps(), reason="another STB_OFFSET runs it")
