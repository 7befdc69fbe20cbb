"""The projects that `stb init --template` writes, each on its own embedded engine."""

import pytest


@pytest.fixture
def start(project, closed_port, request):
    def start(template):
        project.run("init", "--template", template)
        project.edit("streambuild_project.toml", "localhost:9092", f"127.0.0.1:{closed_port}")
        request.addfinalizer(lambda: project.run("engine", "stop"))
        assert project.run("check").stderr == ""

    return start


def rows(project, sql):
    return project.run("query", sql, "--format", "TSV").stdout.splitlines()


def test_updates_deletes_and_repeats_leave_the_current_rows(project, start):
    start("cdc")
    assert project.json("test")["passed_count"] == 3
    built = project.json("build", "--auto-approve")
    assert ([audit["passed"] for audit in built["audits"]], built["dead_letters"]) == ([True], [])
    assert rows(project, "SELECT * FROM __ref('revenue_by_country')") == [
        "FR\t1\t42",
        "DE\t2\t27.4",
    ]
    assert rows(project, "SELECT name FROM __ref('customers') FINAL ORDER BY 1") == [
        "Ada",
        "Bo",
        "Chloé",
    ]
    assert project.json("plan", "--changed")["entries"] == []


def test_both_streams_reach_the_report_and_the_rollup_keeps_its_days(project, start):
    start("analytics")
    report = "SELECT region, hits, visitors FROM __ref('top_regions') ORDER BY place LIMIT 2"
    assert project.json("test")["passed_count"] == 1
    assert [audit["passed"] for audit in project.json("build", "--auto-approve")["audits"]] == [
        True
    ] * 2
    assert rows(project, report) == ["Europe\t5\t2", "Africa\t1\t1"]
    assert project.json("plan", "--changed")["entries"] == []

    project.edit("seeds/countries.csv", "Germany,Europe", "Germany,Home")
    project.run("build", "--auto-approve", "--changed")
    assert rows(project, report) == ["Home\t3\t1", "Europe\t2\t1"]


def test_an_unknown_template_writes_nothing(project):
    assert (
        "did you mean 'analytics'" in project.run("init", "--template", "analytic", code=2).stderr
    )
    assert list(project.root.iterdir()) == []
