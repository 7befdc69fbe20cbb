"""The manual's links and examples."""

import re
import shlex
import subprocess

import pytest
import tomllib
from rig.accepted_keys import as_toml_file
from rig.manual import DOCS, PAGES, examples_of
from rig.project import COMMAND_TIMEOUT, REPOSITORY, STB, environment

TUTORIAL = DOCS / "getting-started.md"
PROJECT_FILE = "streambuild_project.toml"
EXAMPLES = [
    example
    for page in sorted(DOCS.glob("*.md"))
    if page != TUTORIAL
    for example in examples_of(page)
]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_each_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", (REPOSITORY / "README.md").read_text())
    assert set(linked) == {page.name for page in DOCS.glob("*.md")}


def apply_diff(project, example):
    lines = example.text.splitlines(keepends=True)[1:]
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    project.edit(example.path, old, new)


def run_transcript(project, transcript):
    """Each command must print what is shown, where ... stands for any text. It must fail if an
    error is shown, and only then."""
    for step in re.split(r"^\$ stb ", transcript, flags=re.MULTILINE)[1:]:
        line, shown = step.split("\n", 1)
        result = subprocess.run(
            [STB, *shlex.split(line)],
            cwd=project.root,
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=COMMAND_TIMEOUT,
            check=False,
        )
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, result.stdout, re.DOTALL), f"stb {line}\n{result.stdout}"
        assert result.returncode == ("error: " in shown), f"stb {line}\n{result.stdout}"


@pytest.mark.slow
def test_getting_started_works_as_written(project, closed_port, request):
    request.addfinalizer(lambda: project.run("engine", "stop"))
    for example in examples_of(TUTORIAL):
        if example.language == "console":
            run_transcript(project, example.text)
        elif example.language == "diff":
            apply_diff(project, example)
        else:
            ours = example.text.replace("localhost:9092", f"127.0.0.1:{closed_port}")
            project.write(example.path, ours)


@pytest.fixture
def bikes(project, monkeypatch):
    """The examples that name their file, which together are one project."""
    monkeypatch.setenv("KAFKA_PASSWORD", "unused")
    monkeypatch.setenv("REGISTRY_PASSWORD", "unused")
    named = [example for example in EXAMPLES if example.path]
    assert len({example.path for example in named}) == len(named)
    for example in named:
        project.write(example.path, example.text)
    (seed,) = (example for example in EXAMPLES if example.language == "csv")
    project.write("seeds/towns.csv", seed.text)
    return project


def test_the_files_of_the_other_pages_make_one_sound_project(bikes):
    report = bikes.json("check")
    assert (report["diagnostics"], report["skipped"]) == ([], [])
    assert report["checked"] == {"models": 16, "tests": 2, "audits": 6}
    assert bikes.json("test", "--embedded")["passed_count"] == 2


def is_source(example):
    """The only other YAML is that of Prometheus's rules."""
    return example.language == "yaml" and not example.text.startswith("groups:")


def test_each_example_of_a_model_or_a_source_names_its_file():
    assert [
        example
        for example in EXAMPLES
        if not example.path and (is_source(example) or "MODEL (" in example.text)
    ] == []


def merged(base, more):
    """A connection is replaced whole, since two of them make no sense together."""
    shared = {
        key: merged(base[key], value)
        for key, value in more.items()
        if isinstance(value, dict) and key in base and key != "connection"
    }
    return base | more | shared


def test_each_piece_of_toml_fits_into_that_project(bikes):
    base = tomllib.loads(bikes.read(PROJECT_FILE))
    pieces = [example for example in EXAMPLES if example.language == "toml" and not example.path]
    assert pieces
    for piece in pieces:
        settings = tomllib.loads(piece.text)
        bikes.write(PROJECT_FILE, as_toml_file(merged(base, settings)))
        target = next(iter(settings.get("targets", ["dev"])))
        report = bikes.json("discover", "--target", target, code=None)
        assert report["ok"], (piece, report["diagnostics"])


def test_the_model_in_the_readme_fits_into_the_starter(project):
    (model,) = (e for e in examples_of(REPOSITORY / "README.md") if e.language == "sql")
    project.run("init")
    project.write("pipelines/pl__web/from_the_readme.sql", model.text)
    assert project.json("check")["diagnostics"] == []
