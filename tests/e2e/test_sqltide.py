"""The prefix of stb's own tables is the one that the database has."""

import pytest
from rig.proxy import Step
from rig.site import RIDES_TABLE
from rig.sqltide import OWN, SQLTIDE, named, rename_records
from rig.waiting import wait_until
from rig.warehouse import ServerError
from rig.writers import numbered

LOCK = "target_mutation_lock"
EVENTS = "pipelines/pl__main/events.sql"


def take_lock(db, prefix):
    db.run(f"CREATE TABLE {prefix}{LOCK} (x UInt8) ENGINE = Memory COMMENT 'sqltide-target-lock-1'")


def begin_as_sqltide(db):
    db.run(f"""CREATE TABLE {SQLTIDE}schema_versions ENGINE = MergeTree ORDER BY version
               AS SELECT 7::UInt64 AS version, now64(3, 'UTC') AS applied_at""")


def quarantine_some_rows(site):
    site.edit(EVENTS, "order_by [id]", "order_by [id], on_row_error quarantine")
    site.edit(EVENTS, "id::UInt64", "if(k = 3, 'three', toString(seq))::UInt64")


def test_every_command_reads_and_writes_the_records_of_sqltide(site, serve):
    site.adopted_project()
    site.build()
    rename_records(site.db)
    assert (site.scope("--changed"), site.warnings()) == ({}, {})

    quarantine_some_rows(site)
    audit = 'AUDIT (name small, every "365d");\nSELECT k FROM __ref("totals") WHERE n > 1000'
    site.write("audits/small.sql", audit)
    said = site.run("build", "--auto-approve", "--changed").stdout
    assert f"See the table {SQLTIDE}dead_letters." in said
    site.add_rides(10, 100)
    letters = site.db.count("rides WHERE k = 3")
    assert site.db.count(f"{SQLTIDE}dead_letters") == letters > 1
    assert site.scope("--changed") == {}
    site.run("audit")
    site.run("audit", "--due")
    assert site.db.count(f"{SQLTIDE}node_results") == 2  # and the last was not due again

    dev = serve(site)
    seen = dev.snapshot()
    assert [model["rows"] for model in seen["dead_letters"]["models"]] == [letters]
    assert seen["checks"]["audits"][0]["last"]["status"] == "passed"
    assert not any(relation["name"].startswith("_") for relation in seen["relations"])
    runs = dev.get("runs")["runs"]
    assert sorted(run["command"] for run in runs.values()) == ["audit", "build", "build"]
    assert named(site.db, OWN) == set()


def test_deployments_are_kept_in_the_records_of_sqltide(virtual):
    virtual.adopted_project()
    first = virtual.release()
    rename_records(virtual.db)
    assert virtual.staged_models() == set()
    virtual.scale_totals(2)
    second = virtual.release()
    virtual.roll_back()
    assert set(virtual.bindings().values()) == {first}
    assert virtual.sweep() == {second}
    assert named(virtual.db, OWN) == set()


def test_a_cluster_has_its_dead_letters_under_that_prefix_on_every_shard(sharded):
    sharded.adopted_project()
    sharded.db.nodes[1].run(RIDES_TABLE.format(engine="MergeTree"))
    sharded.db.nodes[1].run(numbered(10, 100))
    begin_as_sqltide(sharded.db)
    quarantine_some_rows(sharded)
    (count,) = sharded.build()["dead_letters"]
    assert count["rows"] == sharded.db.count(f"{SQLTIDE}dead_letters_all") > 0
    assert (sharded.scope("--changed"), sharded.warnings()) == ({}, {})
    assert named(sharded.db.nodes[0], OWN) == named(sharded.db.nodes[1], OWN) == set()


@pytest.mark.parametrize("has_ours", [False, True])
@pytest.mark.sweep
def test_sqltide_is_locked_out_during_a_build_and_not_after_a_kill(site, proxy, has_ours):
    site.adopted_project()
    if has_ours:
        site.build()
    begin_as_sqltide(site.db)
    assert ("both_prefixes" in site.warnings()) == has_ours
    arrived, released = proxy.hold(Step("replay_events"))
    with site.start("build", "--auto-approve") as build:
        assert arrived.wait(60)
        with pytest.raises(ServerError, match="already exists"):
            take_lock(site.db, SQLTIDE)
        assert (LOCK in named(site.db, OWN)) == has_ours
        assert "still alive" in site.run("unlock", code=1).stderr
        build.kill()
    wait_until(site.db.is_tidy, "the guardian is done")
    released.set()
    assert bool(named(site.db, OWN)) == has_ours


@pytest.mark.parametrize("records", ["ours", "theirs", "both"])
@pytest.mark.sweep
def test_a_lock_with_either_prefix_stops_a_build(site, proxy, records):
    site.adopted_project()
    if records != "theirs":
        site.build()
    if records != "ours":
        begin_as_sqltide(site.db)
    prefix = OWN if records == "theirs" else SQLTIDE
    # It is taken at the last moment, after the build has looked for one.
    arrived, released = proxy.hold(f"{LOCK} (")
    before = site.db.user_tables()
    build = site.start("build", "--auto-approve")
    assert arrived.wait(60)
    take_lock(site.db, prefix)
    released.set()
    said = build.communicate()[1]
    assert f"is locked by {'SQLTide' if prefix == SQLTIDE else 'another tool'}" in said
    assert [name for name in site.db.tables() if name.endswith(LOCK)] == [prefix + LOCK]
    assert site.db.user_tables() == before
    assert "target_locked" in site.warnings()
    if prefix == SQLTIDE:
        assert "still alive" in site.run("unlock", code=1).stderr
