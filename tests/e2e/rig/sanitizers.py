"""What the sanitizers find, also in a guardian or a killed run, whose exit code nobody sees."""

import re

FINDING = re.compile(r"ERROR: \w+Sanitizer|WARNING: ThreadSanitizer|runtime error: ")


def options(folder):
    """The variables that have each process write its findings into a file in `folder`."""
    # A finding must not look like stb's own exit code 1.
    common = f"exitcode=99:log_path='{folder}/report'"
    return dict.fromkeys(["ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"], common)


def take_findings(folder):
    """The reports that have come since the last call."""
    findings = []
    for file in sorted(folder.iterdir()):
        if FINDING.search(report := file.read_text(errors="replace")):
            findings.append(report)
            file.unlink()
    return findings
