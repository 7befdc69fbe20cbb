"""What the sanitizers find, also in a guardian or a killed run, whose exit code nobody sees."""

import re

from rig.project import REPOSITORY

SUPPRESSIONS = REPOSITORY / "tests/threads/suppressions.txt"
FINDING = re.compile(r"ERROR: \w+Sanitizer|WARNING: ThreadSanitizer|runtime error: ")


def options(folder):
    """The variables that have each process write its findings into a file in `folder`."""
    # A finding must not look like stb's own exit code 1.
    common = f"exitcode=99:log_path='{folder}/report'"
    threads = f"{common}:suppressions='{SUPPRESSIONS}'"
    return {"ASAN_OPTIONS": common, "UBSAN_OPTIONS": common, "TSAN_OPTIONS": threads}


def take_findings(folder):
    """The reports that have come since the last call."""
    findings = []
    for file in sorted(folder.iterdir()):
        if FINDING.search(report := file.read_text(errors="replace")):
            findings.append(report)
            file.unlink()
    return findings
