"""What `stb compile` leaves under target/, and what it leaves alone."""

import json

import pytest
from rig.findings import LOANS, MODEL, compiled, model, write

pytestmark = pytest.mark.threads

SIDE = 'SELECT 1::Int8 AS a FROM __ref("loans") AS l, __ref("desk", ref_type="mutable") AS d'
AUDIT = {"audits/late.sql": "AUDIT (name 'tab\tand \"é\"');\nSELECT 1 FROM __ref('loans');"}


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_the_manifest(project):
    manifest = compiled(project, model("settings (index_granularity 64)", SIDE))
    resources = "compiled/resources/models/pl__library/subject"
    assert manifest["models"]["subject"] == {
        "name": "subject",
        "logical_key": "model:subject",
        "pipeline": "pl__library",
        "query_path": "compiled/models/pl__library/subject.sql",
        "refs": ["loans", "desk"],
        "relation_name": "tbl__subject",
        "resources": [
            {"kind": "table", "name": "tbl__subject", "path": f"{resources}.table.sql"},
            {"kind": "materialized_view", "name": "mv__subject", "path": f"{resources}.mv.sql"},
        ],
        "source": "loans",
        "spec": {
            "columns": [{"name": "a", "type": "Int8", "default": None}],
            "engine": "MergeTree()",
            "order_by": ["tuple()"],
            "partition_by": None,
            "ttl": None,
            "settings": {"index_granularity": "64"},
        },
    }
    assert manifest["pipelines"]["pl__library"] == {
        "name": "pl__library",
        "file": "pipelines/pl__library",
        "models": ["loans", "subject"],
        "source_name": "desk",
        "replay_lineage_mode": "offsets",
        "resolved_database": "lib",
        "relations": {"desk": "raw__desk", "loans": "tbl__loans", "subject": "tbl__subject"},
    }
    kinds = [each["kind"] for each in manifest["sources"]["desk"]["resources"]]
    assert kinds == ["managed_source", "table", "materialized_view"]


def test_the_graph(project):
    compiled(project, model(query=SIDE) | {"audits/a.sql": "AUDIT ();\nSELECT 1 FROM __ref(loans)"})
    dag = json.loads(project.read("target/streambuild_dag.json"))
    nodes = [node["id"] for node in dag["nodes"]]
    assert nodes == ["source:desk", "model:loans", "model:subject", "audit:a"]
    assert [(edge["from_id"], edge["to_id"], edge["edge_type"]) for edge in dag["edges"]] == [
        ("model:loans", "audit:a", "audit"),
        ("model:loans", "model:subject", "driving_input"),
        ("source:desk", "model:loans", "driving_input"),
        ("source:desk", "model:subject", "mutable_reference"),
    ]


def test_the_files_are_listed_sorted_and_the_same_wherever_they_are_made(project, tmp_path):
    test = "TEST (); WITH __ref__loans AS (SELECT 1), __expected__subject AS (SELECT 1 a) SELECT 1"
    files = model(query=SIDE.replace("desk", "loans").replace(', ref_type="mutable"', ""))
    files |= AUDIT | {"tests/t.sql": test, "macros/m.py": "def b(): pass\ndef a(): pass"}
    listed = compiled(project, files)["artifacts"]
    written = files_under(project.root / "target")
    assert (sorted(listed), listed[2:]) == (sorted(written), sorted(listed[2:]))
    for path, content in written.items():
        text = content.decode()
        assert text.endswith("\n") and not text.endswith("\n\n")
        if path.endswith(".json"):
            again = json.dumps(json.loads(text), sort_keys=True, indent=2, ensure_ascii=False)
            assert text == again + "\n"

    moved = type(project)(tmp_path / "another folder")
    compiled(moved, files)
    assert files_under(moved.root / "target") == written


def test_only_stale_files_of_ours_vanish(project):
    write(project, model(path="pipelines/pl__gone/subject.sql"))
    theirs = ["compiled/models/pl__gone/notes.sql", "compiled/mine.sql", "run/plan/plan.json"]
    for path in theirs:
        project.write(path, "theirs")
    project.run("compile", "--target-dir", ".")
    kept = project.root / "compiled/models/pl__library/loans.sql"
    stamp = kept.stat().st_mtime_ns

    (project.root / "pipelines/pl__gone").rename(project.root / "pipelines/pl__new")
    assert project.run("compile", "--target-dir", ".").stdout.startswith("Compiled 2 pipelines")
    assert [project.read(path) for path in theirs] == ["theirs"] * 3
    assert not (project.root / "compiled/models/pl__gone/subject.sql").exists()
    assert not (project.root / "compiled/resources/models/pl__gone").exists()
    assert kept.stat().st_mtime_ns == stamp


def test_an_edited_manifest_cannot_direct_a_deletion(project):
    compiled(project, {})
    (project.root / "target/compiled/link").symlink_to(project.root / "pipelines")
    paths = [f"../{LOANS}", f"compiled/../../{LOANS}", "compiled/link/pl__library/loans.sql", 7]
    project.write("target/manifest.json", json.dumps({"artifacts": paths}))
    project.run("compile")
    assert (project.root / LOANS).exists()


def test_another_tools_manifest_is_not_overwritten(project):
    write(project, {"web/manifest.json": '{"icons": []}'})
    assert "not one that stb wrote" in project.run("compile", "--target-dir", "web", code=1).stderr
    assert files_under(project.root / "web") == {"manifest.json": b'{"icons": []}'}


def test_a_target_that_is_a_file_is_an_error(project):
    write(project, {"target": ""})
    assert "[STB-REALIZATION-005]" in project.run("compile", code=1).stderr


def test_edited_files_are_put_right_and_one_that_cannot_be_is_named(project):
    compiled(project, {"macros/long.py": f"# {'-' * 40_000}\ndef m(): pass"})
    target = project.root / "target"
    written = files_under(target)
    for path, content in written.items():
        (target / path).write_bytes(content[:-1] + b" ")
    project.run("compile")
    assert files_under(target) == written

    last = target / max(path for path in written if path.endswith(".sql"))
    last.unlink()
    last.mkdir()
    assert f"{last.name}: Is a directory" in project.run("compile", code=1).stderr


def test_a_failed_compile_changes_nothing(project):
    compiled(project, model())
    before = files_under(project.root / "target")
    project.edit(LOANS, "days", "weeks")
    project.write(MODEL, "MODEL (")
    report = project.json("compile", code=1)
    assert (report["ok"], report["counts"], report["target_dir"]) == (False, None, None)
    assert files_under(project.root / "target") == before


def test_what_the_two_commands_print(project):
    write(project, AUDIT)
    assert json.loads(project.run("discover").stdout) == ["pl__library"]
    assert not (project.root / "target").exists()
    assert project.run("compile").stdout == "Compiled 1 pipeline, 1 model, 1 audit into target/\n"
    assert project.json("compile") == {
        "ok": True,
        "diagnostics": [],
        "counts": {"pipelines": 1, "sources": 1, "models": 1, "tests": 0, "audits": 1},
        "target_dir": str(project.root.resolve() / "target"),
    }
