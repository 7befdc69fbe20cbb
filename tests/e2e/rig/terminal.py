"""A command whose input and output are a pseudo-terminal, at which a test types."""

import os
import pty
import re
import select
import subprocess

from rig.project import COMMAND_TIMEOUT, environment

PROMPT = re.compile(r"(\[y/N\] |Type '(.*)': )\Z")


class Terminal:
    def __init__(self, project, *arguments):
        self.ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [project.program, *arguments],
            cwd=project.root,
            env=environment({"TERM": "dumb"}),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        self.shown, self.challenges = b"", []

    @property
    def text(self):
        return self.shown.decode(errors="replace").replace("\r\n", "\n")

    def prompt(self):
        """Waits for a question, and returns its right answer; or None at the command's end."""
        start = len(self.text)
        while not (asked := PROMPT.search(self.text, start)):
            is_readable = select.select([self.ours], [], [], COMMAND_TIMEOUT)[0]
            assert is_readable, f"neither a question nor the end came after:\n{self.text}"
            try:
                self.shown += os.read(self.ours, 65536)
            except OSError:  # how a terminal says that its last writer is gone
                return None
        self.challenges += [asked[2]] if asked[2] else []
        return asked[2] or "y"

    def type(self, line):
        os.write(self.ours, f"{line}\n".encode())

    def finish(self, code=0, answers=(), meanwhile=None):
        """Types `answers`, and then the right ones. `meanwhile` is called at the first question."""
        answers = list(answers)
        while (right := self.prompt()) is not None:
            if meanwhile:
                meanwhile, _ = None, meanwhile()
            self.type(answers.pop(0) if answers else right)
        os.close(self.ours)
        assert self.process.wait(COMMAND_TIMEOUT) == code or code is None, self.text
        return self


class Attended:
    """A site whose commands somebody answers, for disturb_step."""

    def __init__(self, site):
        self.site, self.db = site, site.db

    def start(self, *arguments):
        terminal = Terminal(self.site, *arguments)
        terminal.process.communicate = lambda: terminal.finish(code=None)
        return terminal.process
