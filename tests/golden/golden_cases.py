"""Reads, plays and rewrites the files in cases/. README.md describes their format."""

import copy
import difflib
import fcntl
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("STB_BUILD", HERE.parents[1] / "build" / "release")).resolve()
SETUPS = HERE / "cases" / "setups.txt"
HEADING = "=== "
INDENT = "  "
SECTIONS = {"text", "scope", "json", "workflow", "steps", "differences", "drift", "findings"}
# Nothing else is passed on, so that no variable of the user's changes a plan.
ENVIRONMENT = {"PG_PASSWORD": "hunter2", "UBSAN_OPTIONS": "halt_on_error=1"}


def split_cases(text):
    """What stands before the first case, and then each case with its heading."""
    return re.split(f"(?m)^(?={HEADING})", text)


def read_cases(path):
    """From each case's name to its text."""
    cases = {}
    for text in split_cases(path.read_text())[1:]:
        name = text.splitlines()[0].removeprefix(HEADING)
        assert name not in cases, f"{path.name} has two cases called '{name}'"
        cases[name] = text.rstrip("\n") + "\n"
    return cases


@functools.cache
def all_cases():
    """From each file, that of the setups too, to its cases."""
    return {path: read_cases(path) for path in sorted(SETUPS.parent.glob("*.txt"))}


def rewrite_case(path, old, new):
    """Several of pytest's workers may be at the same file."""
    with path.open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        parts = [part.rstrip("\n") + "\n" for part in split_cases(file.read()) if part]
        file.seek(0)
        file.write("\n".join(new if part == old else part for part in parts))
        file.truncate()


def merged(target, patch):
    """A JSON merge patch (RFC 7386), except that what it removes must be there."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            del result[key]
        else:
            result[key] = merged(result.get(key), value)
    return result


def replaced(text, change):
    old, new = (part.strip().replace("\\n", "\n") for part in change.split("=>"))
    assert old in text, f"'{old}' is not in: {text}"
    return text.replace(old, new)


def engine_of(definition):
    if found := re.match("CREATE (MATERIALIZED VIEW|VIEW|DICTIONARY)", definition):
        return found[1].title().replace(" ", "")
    return re.match(r"\w+", definition)[0]


def change_node(node, verb, rest):
    """Applies a directive to one node's part of a catalog."""
    name, _, detail = rest.partition(" ")
    relations = node.setdefault("relations", {})
    if verb == "patch":
        return merged(node, json.loads(rest))
    if verb == "replace":
        return json.loads(replaced(json.dumps(node), rest))
    if verb == "push":
        node.setdefault(name, []).append(json.loads(detail))
    elif verb == "relation":
        relations[name] = merged(relations[name], json.loads(detail))
    elif verb == "alter":
        definition = replaced(relations[name]["definition"], detail)
        relations[name] |= {"definition": definition, "engine": engine_of(definition)}
    elif verb == "create":
        relations[name] = {"definition": detail, "engine": engine_of(detail)}
        if "." in name:
            relations[name] |= dict(zip(("database", "name"), name.split(".")))
    elif verb == "drop":
        for name in rest.split():
            del relations[name]
    else:
        raise ValueError(f"there is no directive '{verb}'")
    return node


def sections_in(output):
    """Pairs of a name and a text. A mixed build has some of them twice."""
    output = re.sub(r"'\d+\.\d+\.\d+'", "'VERSION'", output)
    before, *parts = re.split("(?m)^-- (text|scope|json|workflow|drift|findings) --\n", output)
    assert not before, before
    return list(zip(parts[::2], parts[1::2]))


def differences(old, new):
    """Without line numbers, which any edit further up would change."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1))[3:]
    return "".join("...\n" if line.startswith("@@") else f"{line}\n" for line in lines) or "none\n"


def workflow_of_case(name, folder):
    """That of its last command."""
    (text,) = (cases[name] for cases in all_cases().values() if name in cases)
    player = Player(folder)
    player.play(text)
    return player.workflow


class Player:
    """Follows directives, with a project in `folder` and a catalog for each node."""

    def __init__(self, folder):
        self.folder, self.project = folder, folder / "project"
        self.nodes = [{}]
        self.sections = ["text"]
        self.workflow = self.baseline = None

    def play(self, text):
        """The same text, with what each command prints now in the place of what it printed."""
        played = ""
        for line in text.splitlines():
            if not line or line.startswith(INDENT):
                continue
            played += line + "\n"
            if line.startswith("$ stb "):
                played += self.run(shlex.split(line)[2:])
            elif not line.startswith((HEADING, "#")):
                self.follow(*line.split(" ", 1))
        return played

    def follow(self, verb, rest):
        if verb == "given":
            for name in rest.split():
                self.play(all_cases()[SETUPS][name])
        elif verb == "project":
            shutil.rmtree(self.project, ignore_errors=True)
            shutil.copytree(HERE / "projects" / rest, self.project)
        elif verb == "catalog":
            first = json.loads((HERE / "catalogs" / f"{rest}.json").read_text())
            self.nodes = [first, *first.pop("others")]
        elif verb == "nodes":
            self.nodes = [copy.deepcopy(self.nodes[0]) for _ in range(int(rest))]
        elif verb == "show":
            self.sections = rest.split()
            assert set(self.sections) <= SECTIONS
        elif verb == "compare-with":
            self.baseline = workflow_of_case(rest, self.folder / "baseline")
        elif verb in ("write", "append", "edit", "remove"):
            self.change_file(verb, *rest.partition(" ")[::2])
        elif verb == "on":
            number, verb, rest = rest.split(" ", 2)
            self.nodes[int(number) - 1] = change_node(self.nodes[int(number) - 1], verb, rest)
        else:
            self.nodes = [change_node(node, verb, rest) for node in self.nodes]

    def change_file(self, verb, name, text):
        path = self.project / name
        if "/" not in name and verb != "write":
            (path,) = self.project.rglob(name)
        if verb == "remove":
            path.unlink()
        elif verb == "edit":
            path.write_text(replaced(path.read_text(), text))
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            before = path.read_text() if verb == "append" else ""
            path.write_text(before + text.replace("\\n", "\n") + "\n")

    def run(self, words):
        catalog = self.folder / "catalog.json"
        catalog.write_text(json.dumps(self.nodes[0] | {"others": self.nodes[1:]}))
        result = subprocess.run(
            [BUILD / "tests" / "plan_probe", catalog, *words],
            cwd=self.project,
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert (result.returncode, result.stderr) == (0, ""), result.stderr
        return self.shown(result.stdout)

    def shown(self, output):
        """The chosen sections and the findings, unless they are empty."""
        text = ""
        for name, body in sections_in(output):
            if name == "workflow":
                self.workflow = body
                if "steps" in self.sections:
                    name, body = "steps", re.sub(r"(?m)^ *\|.*\n", "", body)
                elif "differences" in self.sections:
                    name, body = "differences", differences(self.baseline, body)
            if body.strip() and name in {*self.sections, "findings"}:
                text += f"-- {name} --\n{body}"
        lines = (text.strip("\n") or "(nothing)").split("\n")
        return textwrap.indent("".join(line.rstrip() + "\n" for line in lines), INDENT)
