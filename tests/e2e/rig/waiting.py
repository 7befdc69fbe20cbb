"""Waiting for conditions, never for a time."""

import time


def poll(read, is_done, timeout):
    """Returns the first value of `read()` that is done, or the last one in time. It asks less and
    less often, since each question takes processor time from what it waits for."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not is_done(value := read()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value


def wait_until(condition, what, timeout=90):
    """Returns the first true value of `condition()`."""
    value = poll(condition, bool, timeout)
    assert value, f"gave up waiting until {what}"
    return value


def eventually_equal(read, expected, timeout=90):
    """Asserts that `read()` comes to equal `expected`, and shows the difference if it does not."""
    value = poll(read, lambda value: value == expected, timeout)
    assert value == expected
