"""Ending a command at each of its steps in turn."""

import os
import re
import signal

from rig.waiting import wait_until

LOCK = "_streambuild_target_mutation_lock"


def some_steps(shift=0):
    """The steps to disturb: all, or every STB_STRIDE-th. The values of STB_OFFSET from 0 to below
    the stride together reach each."""
    stride, offset = int(os.environ.get("STB_STRIDE", "1")), int(os.environ.get("STB_OFFSET", "0"))
    return range((offset + shift) % stride, 1000, stride)


def is_aside(exchange):
    """A read of the catalog or the records, or history, which comes at no fixed step."""
    reads_records = r"CHECK GRANT|SELECT .* FROM \w+\._streambuild_(?!work_)"
    return not exchange.step and (
        " system." in exchange.sql
        or re.match(reads_records, exchange.sql)
        or "_streambuild_run_" in exchange.sql
    )


def disturb_step(site, proxy, how, arguments, victim, passes_over=None):
    """Runs `stb *arguments`, and has it "killed", "cut off" or "out of space" at that statement,
    not counting the exchanges that `passes_over` is true of. Returns whether it came that far,
    once it has been cleaned up after."""
    state = {"run": None, "count": 0, "hit": False}

    def rule(exchange):
        query_id = exchange.parameters["query_id"]
        if state["run"] is None and f"{LOCK} (" in exchange.sql:
            state["run"] = query_id.rsplit("-", 1)[0]
        is_of_run = state["run"] and query_id.removeprefix("whole-").startswith(state["run"])
        if state["hit"] or not is_of_run:
            return
        if is_aside(exchange) or (passes_over and passes_over(exchange)):
            return
        state["count"] += 1
        if state["count"] > victim:
            state["hit"] = True
            if how == "out of space":
                exchange.run_out_of_space()
                return
            exchange.forward()
            if how == "killed":
                os.killpg(state["process"].pid, signal.SIGKILL)
            exchange.cut()

    proxy.rule = rule
    state["process"] = site.start(*arguments)
    said = state["process"].communicate()
    if not state["hit"]:
        assert state["process"].returncode == 0, said
        proxy.rule = None
        return False
    assert state["process"].returncode in ((-9,) if how == "killed" else (0, 1))
    wait_until(site.db.is_tidy, f"the clean-up after statement {victim} is done")
    return True


def disturb_each_step(site, proxy, how, command, check, passes_over=None, victims=range(1000)):
    """Does that to `stb *command()` again and again, each time one statement later, and calls
    `check` after each. Returns how many statements there are."""
    for victim in victims:
        if not disturb_step(site, proxy, how, command(), victim, passes_over):
            return victim
        check()
    raise AssertionError("the command never got through")
