"""The manual's links and examples."""

import re

import pytest
import tomllib
from rig.accepted_keys import as_toml_file
from rig.checkers import run_checker
from rig.manual import DOCS, PAGES, examples_of
from rig.project import REPOSITORY
from rig.walkthrough import Walkthrough

TUTORIAL = DOCS / "getting-started.md"
RECIPES = DOCS / "recipes.md"
PROJECT_FILE = "streambuild_project.toml"
EXAMPLES = [
    example
    for page in sorted(DOCS.glob("*.md"))
    if page not in (TUTORIAL, RECIPES)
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


@pytest.fixture
def walkthrough(project, closed_port):
    walkthrough = Walkthrough(project, closed_port)
    yield walkthrough
    walkthrough.finish()


@pytest.mark.slow
def test_getting_started_works_as_written(walkthrough):
    walkthrough.follow(TUTORIAL)


def test_the_recipes_work_as_written(walkthrough, project):
    """Not marked slow, so that CI runs it for every commit."""
    walkthrough.follow(RECIPES)

    ttls = """SELECT name, extract(engine_full, 'TTL (.*) SETTINGS') FROM system.tables
        WHERE database = currentDatabase() AND match(name, '^(raw|tbl)__') ORDER BY name"""
    assert project.run("query", "--format", "TSV", ttls).stdout.splitlines() == [
        "raw__web_events\tifNull(_replay_timestamp, _replay_landed_at) + toIntervalDay(30)",
        "tbl__hourly_traffic\t",
        "tbl__page_views\tviewed_at + toIntervalYear(10)",
    ]
    run_checker("promtool", "check", "rules", project.root / "stb.rules.yml")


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
