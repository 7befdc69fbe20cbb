"""No model is dropped unless later plans can tell that it is unfinished."""

import pytest
from rig.proxy import Step

FINGERPRINTS = "_streambuild_direct_fingerprints"
EVENTS = "pipelines/pl__main/events.sql"
DROPPING = ("--rebuild", "drop")
BOTH = {"events", "totals"}


@pytest.fixture
def built(site):
    site.adopted_project()
    site.build()
    return site


def fill_disk(db, table):
    db.run(f"ALTER TABLE {table} MODIFY SETTING min_free_disk_ratio_to_perform_insert = 1")


def fail_to_rebuild(site):
    site.edit(EVENTS, "v::Int64", "intDiv(v, id - 7)::Int64")
    said = site.run("build", "--auto-approve", "--select", "events", *DROPPING, code=1).stderr
    site.edit(EVENTS, "intDiv(v, id - 7)::Int64", "v::Int64")
    assert "Division by zero" in said
    assert site.db.count("tbl__events") == 0


def markers(db):
    return {name for name in db.tables() if name.startswith("_streambuild_un")}


def test_on_a_full_disk_nothing_is_dropped(built):
    fill_disk(built.db, FINGERPRINTS)
    said = built.refused("--select", "events", *DROPPING)
    assert f"could not write to '{FINGERPRINTS}'" in said
    assert "no model was changed" in said
    assert built.db.is_tidy()
    assert built.scope("--changed") == {}
    built.expect_each_once(10, timeout=0)


def test_on_a_full_disk_nothing_is_staged(virtual):
    virtual.adopted_project()
    virtual.release()
    virtual.scale_totals(2)
    fill_disk(virtual.db, "_streambuild_virtual_deployment_marks")
    assert "could not write to" in virtual.refused()


@pytest.mark.slow
def test_a_user_who_is_denied_the_table_leaves_marks_all_the_same(built, proxy):
    built.write("audits/some.sql", 'AUDIT ();\nSELECT 1 FROM __ref("totals") WHERE 0')
    proxy.deny(FINGERPRINTS)
    fail_to_rebuild(built)
    assert "was left unfinished" in built.refused("--select", "totals")
    proxy.rule = None
    assert built.scope("--changed").keys() == BOTH
    assert "PASS" not in built.run("audit", code=None).stdout
    assert not built.json("reconcile", "--select", "events")["eligible_target_names"]

    built.build("--changed")
    built.expect_each_once(10, timeout=0)
    assert (built.scope("--changed"), markers(built.db)) == ({}, set())


@pytest.mark.slow
def test_a_fingerprint_that_such_a_user_has_outdated_does_not_count(built, proxy):
    denied = Step("mark_unfinished_*", "record_fingerprints*")
    proxy.deny(denied)
    built.build()
    assert (built.scope("--changed"), markers(built.db)) == ({}, set())

    built.edit(EVENTS, "v::Int64", "(v * 2)::Int64")
    built.build("--changed")
    built.build("--select", "totals")
    built.edit(EVENTS, "(v * 2)::Int64", "v::Int64")
    assert built.scope("--changed").keys() == BOTH

    proxy.rule = None
    fail_to_rebuild(built)
    assert "unfinished_models" in built.warnings()
    proxy.deny(denied)
    built.build("--changed")
    assert built.warnings() == {}
    proxy.rule = None
    built.run("reconcile", "--apply", stdin="y\n")
    assert (built.scope("--changed"), markers(built.db)) == ({}, set())


def test_without_any_mark_nothing_is_dropped(built, proxy):
    proxy.deny(FINGERPRINTS, Step("create__streambuild_unfinished_*"))
    assert "no model was changed" in built.refused(*DROPPING)
    built.build()  # a swap needs none
    built.expect_each_once(10, timeout=0)


def test_a_model_whose_last_record_fails_is_built_again(built, proxy):
    proxy.deny(Step("record_fingerprints_*"))
    assert "could not write to" in built.run("build", "--auto-approve", "--select", "events").stderr
    proxy.rule = None
    assert built.scope("--changed").keys() == BOTH


def test_a_mark_outranks_a_record_from_a_clock_that_was_ahead(built):
    built.db.run(f"""INSERT INTO {FINGERPRINTS}
        SELECT * REPLACE (applied_at + INTERVAL 1 HOUR AS applied_at) FROM {FINGERPRINTS}
        WHERE definition_hash != ''""")
    fail_to_rebuild(built)
    assert built.scope("--changed").keys() == BOTH
    built.build("--changed")
    assert built.scope("--changed") == {}
