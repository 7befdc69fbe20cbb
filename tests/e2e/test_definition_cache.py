"""A large database's definitions are kept in the project, and never hide a change."""

import shutil

import pytest
from rig.waiting import wait_until

HAND_MADE_CHANGES = [
    ["ALTER TABLE tbl__events ADD COLUMN extra String DEFAULT 'a\\tb'"],
    ["ALTER TABLE tbl__sibling ADD INDEX by_v v TYPE minmax"],
    ["EXCHANGE TABLES tbl__sibling AND tbl__totals"],
    ["EXCHANGE TABLES tbl__sibling AND tbl__totals"],
    ["RENAME TABLE mv__sibling TO their_view"],
    ["ALTER TABLE theirs MODIFY QUERY SELECT k AS x FROM tbl__sibling"],
    ["DROP TABLE tbl__sibling SYNC", "CREATE TABLE tbl__sibling (other Date) ORDER BY other"],
]


def cache_file(site):
    (path,) = (site.root / ".streambuild/catalog").iterdir()
    return path


def wait_until_settled(db):
    sql = f"""SELECT max(metadata_modification_time) <= now() - 2 FROM system.tables
              WHERE database = '{db.name}'"""
    wait_until(lambda: db.value(sql), "the definitions to be two seconds old")


def plan(site):
    result = site.run("plan", "--changed", code=None)
    return result.returncode, result.stdout, result.stderr


def plan_without_cache(site):
    """The cache is left as it was."""
    folder = site.root / ".streambuild"
    aside = folder.rename(site.root / "aside")
    result = plan(site)
    shutil.rmtree(folder, ignore_errors=True)
    aside.rename(folder)
    return result


@pytest.fixture
def large(site):
    site.adopted_project()
    for n in range(100):
        site.db.run(f"CREATE TABLE padding_{n} (x UInt8) ENGINE = Null")
    site.db.run("CREATE VIEW private AS SELECT 'https://ann:hunter2@example.org' AS address")
    site.db.run("CREATE MATERIALIZED VIEW theirs TO padding_0 AS SELECT k AS x FROM rides")
    site.build()
    wait_until_settled(site.db)
    return site


@pytest.mark.slow
def test_a_plan_is_the_same_with_and_without_the_cache(large):
    first = plan(large)
    path = cache_file(large)
    whole = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    assert large.read(".streambuild/.gitignore") == "*\n"
    assert b"hunter2" not in whole
    assert plan(large) == first

    for damaged in (whole[: len(whole) // 2], whole[:500] + bytes(900) + whole[1400:]):
        path.write_bytes(damaged)
        assert plan(large) == first

    before = first
    for statements in HAND_MADE_CHANGES:
        for sql in statements:
            large.db.run(sql)
        now = plan(large)
        assert before != now == plan_without_cache(large), statements
        before = now


def test_a_plan_trusts_only_settled_definitions_and_a_build_none(large):
    def said():
        return "".join(plan(large)[1:])

    plan(large)
    path = cache_file(large)
    path.write_bytes(path.read_bytes().replace(b"\x1fv\x1fInt64\x1f", b"\x1fv\x1fInt8\x1f"))
    assert "Int8" in said()
    large.run("build", "--auto-approve", "--select", "sibling", code=None)
    assert "Int8" not in said()

    # The server gives the time of a change only to the second.
    for n in range(4):
        large.db.run(f"ALTER TABLE tbl__events ADD COLUMN extra_{n} UInt8")
        assert f"extra_{n}" in said()
