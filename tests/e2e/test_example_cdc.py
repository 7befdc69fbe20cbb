"""The example of change data capture, on its own embedded engine."""

import shutil

from rig.project import REPOSITORY


def test_updates_deletes_and_repeats_leave_the_current_rows(project, closed_port, request):
    shutil.copytree(REPOSITORY / "examples/cdc", project.root, dirs_exist_ok=True)
    project.edit("streambuild_project.toml", "localhost:9092", f"127.0.0.1:{closed_port}")
    request.addfinalizer(lambda: project.run("engine", "stop"))

    def rows(sql):
        return project.run("query", sql, "--format", "TSV").stdout.splitlines()

    assert project.run("compile").stderr == ""
    assert project.json("test")["passed_count"] == 3
    built = project.json("build", "--auto-approve")
    assert ([audit["passed"] for audit in built["audits"]], built["dead_letters"]) == ([True], [])
    assert rows("SELECT * FROM __ref('revenue_by_country')") == ["FR\t1\t42", "DE\t2\t27.4"]
    assert rows("SELECT name FROM __ref('customers') FINAL ORDER BY 1") == ["Ada", "Bo", "Chloé"]
    assert project.json("plan", "--changed")["entries"] == []
