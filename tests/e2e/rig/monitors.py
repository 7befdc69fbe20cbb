"""The three views of a project's health: `stb status`, the metrics and the pages' document."""

import json
import re

from rig.waiting import poll

EXIT_CODES = {True: 0, False: 3, None: 1}


def status_of(project, *arguments):
    result = project.run("status", "--json", *arguments, code=None)
    status = json.loads(result.stdout)
    assert result.returncode == EXIT_CODES[status["healthy"]], result.stderr
    return status


def subjects(problem):
    own = problem["audit"] or problem["source"]
    return [own] if own else problem["models"] or [""]


def problems(status):
    """Each as (kind, severity, subject), as the metrics have them. The test machine's own disk is
    not the test's business."""
    return {
        (problem["kind"], problem["severity"], subject)
        for problem in status["problems"]
        for subject in subjects(problem)
        if problem["kind"] != "low_capacity"
    }


def problem(status, kind):
    (found,) = [problem for problem in status["problems"] if problem["kind"] == kind]
    return found


def by_name(status, part, key):
    return {entry["name"]: entry[key] for entry in status[part]}


def wait_for_problems(project, *expected, timeout=90):
    status = poll(lambda: status_of(project), lambda new: problems(new) == set(expected), timeout)
    assert problems(status) == set(expected), status["problems"]
    return status


def samples(text, name):
    """From each sample's label values to its value."""
    found = re.findall(rf"^{name}(?:{{(.*)}})? (-?\d+)$", text, re.MULTILINE)
    return {tuple(re.findall(r'="((?:[^"\\]|\\.)*)"', labels)): int(n) for labels, n in found}


def outline(status):
    return status["healthy"], problems(status), by_name(status, "sources", "state")


def metrics_outline(text):
    found = {labels for labels in samples(text, "stb_problem") if labels[0] != "low_capacity"}
    return (
        samples(text, "stb_healthy")[()] == 1,
        found,
        dict(list(samples(text, "stb_source_state"))),
    )


def expect_agreement(project, dev, is_true, timeout=120):
    """Waits until the command, the pages' document, /metrics and /healthz all say the same, and
    `is_true` holds for that. Returns the command's status."""

    def look():
        dev.post("refresh")
        status = status_of(project)
        if not is_true(status):
            return status, "it is not true"
        healthy, *rest = outline(status)
        health = dev.request("GET", "/healthz")
        views = [
            (outline(dev.document("status")), outline(status)),
            (metrics_outline(dev.request("GET", "/metrics").text), (bool(healthy), *rest)),
            (
                (health.status, json.loads(health.text)["healthy"]),
                (200 if healthy else 503, healthy),
            ),
        ]
        return status, [view for view in views if view[0] != view[1]]

    status, objection = poll(look, lambda seen: not seen[1], timeout)
    assert not objection, status["problems"]
    return status
