"""Promotion, rollback, repair, reconcile and the janitor."""

import json

import pytest
from rig.virtual import EVENTS, NO_LIMITS

SIBLING = "pipelines/pl__other/sibling.sql"
RECORDS = ("deployments", "object_state", "publications")


@pytest.fixture
def first(virtual):
    virtual.adopted_project()
    return virtual.release()


def shift_events(site, amount=1):
    site.edit(EVENTS, "SELECT id::UInt64", f"SELECT (id + {amount})::UInt64")


def total(site):
    return site.db.value("SELECT sum(v) FROM tbl__totals")


def verdicts(site, *limits):
    candidates = site.json("janitor", *limits)["candidates"]
    return {c["deployment_id"]: "drop" if c["deletable"] else c["reason"] for c in candidates}


@pytest.mark.slow
def test_a_partial_deployment_stays_fed_through_later_promotions_and_the_janitor(virtual, first):
    virtual.scale_totals(2)
    second = virtual.release()
    assert virtual.bindings() == {
        "tbl__events": first,
        "tbl__sibling": first,
        "tbl__totals": second,
    }
    assert virtual.sweep() == set()
    virtual.add_rides(10, 1)
    assert total(virtual) == 110

    shift_events(virtual)
    virtual.edit(SIBLING, "v::Int64", "(v + 0)::Int64")
    third = virtual.release()
    assert virtual.sweep() == {first, second}
    assert all(third in name for name in virtual.db.user_tables() if "Z_" in name)
    virtual.add_rides(11, 1)
    assert total(virtual) == 132


@pytest.mark.slow
def test_a_reader_that_a_promotion_leaves_behind_is_kept_fed_and_restaged(virtual, first):
    shift_events(virtual, 100)
    virtual.edit(SIBLING, "v::Int64", "(v + 0)::Int64")
    upstream = virtual.stage()
    virtual.edit(EVENTS, "(id + 100)", "id")
    virtual.model("late", 'SELECT id::UInt64 AS id FROM __ref("events")')
    virtual.release("--select", "late")
    assert "'tbl__late' will go on reading" in virtual.run("deployment", "promote", upstream).stderr

    assert "reads its tables" in verdicts(virtual, *NO_LIMITS)[first]
    assert virtual.sweep() == set()
    virtual.add_rides(10, 1)
    assert virtual.db.count("tbl__late") == 11
    shift_events(virtual, 100)
    assert virtual.staged_models() == {"late"}


@pytest.mark.slow
def test_a_build_that_fails_in_its_replay_cannot_be_promoted_and_harms_no_writer(virtual, first):
    virtual.edit(EVENTS, "v::Int64", "(v + throwIf(id % 10 = 7))::Int64")
    assert "what is published is unchanged" in virtual.run("build", "--auto-approve", code=1).stderr
    failed = virtual.json("deployment", "show", "--latest")
    assert (failed["state"], failed["persisted_status"]) == ("incomplete", "incomplete")
    for name in (failed["deployment_id"], "--latest"):
        assert "incomplete" in virtual.refuses("deployment", "promote", name)
    assert "incomplete" in virtual.refuses("deployment", "diff", "--latest")
    assert virtual.json("deployment", "audit", "--latest")["assessment"] == "not_ready"
    virtual.add_rides(10, 10)
    virtual.expect_each_once(20)
    assert not [name for name in virtual.db.tables() if failed["deployment_id"] in name]


def test_a_deployment_that_lost_a_relation_is_refused(virtual, first):
    virtual.scale_totals(2)
    second = virtual.stage()
    virtual.db.run(f"DROP VIEW mv__totals__{second}")
    shown = virtual.json("deployment", "show", second)
    assert shown["state"] == "physical_missing"
    assert shown["missing_physical_relation_names"] == [f"mv__totals__{second}"]
    assert "has lost" in virtual.refuses("deployment", "promote", second)
    assert "did you mean" in virtual.refuses("deployment", "promote", second[:-1])


def test_without_records_the_relations_are_promoted_and_never_swept(virtual):
    virtual.adopted_project()
    deployment, spare = virtual.stage(), virtual.stage()
    for table in RECORDS[:2]:
        virtual.db.run(f"TRUNCATE TABLE _streambuild_virtual_{table}")
    assert set(virtual.states().values()) == {"metadata_missing"}
    virtual.promote(deployment)
    virtual.expect_each_once(10)
    assert virtual.sweep() == set()
    assert f"tbl__events__{spare}" in virtual.db.tables()


@pytest.mark.slow
def test_rollback_restores_the_whole_set_after_partial_deployments(virtual, first):
    assert "no earlier publication" in virtual.refuses("deployment", "rollback", "--previous")
    original = virtual.bindings()
    virtual.scale_totals(2)
    second = virtual.release()
    partial = virtual.bindings()
    shift_events(virtual)
    virtual.model("added", 'SELECT id::UInt64 AS id FROM __ref("events")')
    third = virtual.release()
    latest = virtual.bindings()

    result = virtual.roll_back()
    assert (result["deployment_id"], result["previous_deployment_id"]) == (second, third)
    assert virtual.bindings() == partial
    virtual.roll_back()
    assert virtual.bindings() == latest
    virtual.add_rides(10, 1)
    virtual.roll_back(first)
    assert virtual.bindings() == original
    virtual.expect_each_once(11)
    assert "already" in virtual.refuses("deployment", "rollback", first)


@pytest.mark.slow
def test_rollback_asks_and_refuses_what_it_cannot_restore(virtual):
    virtual.adopted_project()
    first = virtual.stage()
    assert "nothing has been published" in virtual.refuses("deployment", "rollback", first)
    virtual.promote(first)
    shift_events(virtual)
    second = virtual.stage()
    assert "never published" in virtual.refuses("deployment", "rollback", second)
    virtual.promote(second)

    previous = ("deployment", "rollback", "--previous")
    assert "not approved" in virtual.refuses(*previous, stdin="n\n")
    assert "--auto-approve" in virtual.refuses(*previous, "--json")
    virtual.run(*previous, first, code=2)
    virtual.run("deployment", "rollback", code=2)
    virtual.run("repair", "active-view", "--table", "tbl__events", "--deployment-id", first)
    assert "'tbl__events' differs" in virtual.refuses(*previous, "--auto-approve")
    virtual.promote(second)
    assert first in virtual.run(*previous, stdin=" Yes \n").stdout

    virtual.db.run(f"DROP VIEW mv__events__{second}")
    assert "lost its materialized view" in virtual.refuses(*previous, "--auto-approve")


@pytest.mark.slow
def test_a_renamed_model_loses_its_old_view_and_a_rollback_brings_it_back(virtual, first):
    virtual.edit(SIBLING, "order_by [id]", "order_by [id], relation_name trips")
    second = virtual.stage()
    statuses = {
        r["logical_name"]: r["status"]
        for r in virtual.json("deployment", "diff", second)["relations"]
    }
    assert (statuses["trips"], statuses["tbl__sibling"]) == ("added", "removed")
    virtual.promote(second)
    assert virtual.bindings() == {"tbl__events": first, "tbl__totals": first, "trips": second}
    virtual.roll_back()
    assert virtual.bindings() == dict.fromkeys(
        ["tbl__events", "tbl__totals", "tbl__sibling"], first
    )

    virtual.roll_back()
    virtual.run("repair", "active-view", "--table", "tbl__sibling", "--deployment-id", first)
    virtual.scale_totals(2)
    virtual.release()
    virtual.sweep()
    assert virtual.db.count("tbl__sibling") == 10


def test_the_janitor_removes_an_old_name_that_a_promotion_left(virtual, first):
    virtual.edit(SIBLING, "order_by [id]", "order_by [id], relation_name trips")
    virtual.release()
    publications = "_streambuild_virtual_publications"
    virtual.db.run(
        f"ALTER TABLE {publications} DELETE WHERE physical_relation_name = ''", mutations_sync=1
    )
    virtual.db.run(f"CREATE VIEW tbl__sibling AS SELECT * FROM tbl__sibling__{first}")
    assert virtual.json("janitor", "--apply")["deleted_object_names"] == ["tbl__sibling"]


def test_doctor_finds_broken_views_and_repair_or_promotion_mends_them(virtual, first):
    virtual.scale_totals(2)
    second = virtual.stage()
    virtual.db.run("DROP VIEW tbl__events")
    virtual.db.run("CREATE OR REPLACE VIEW tbl__sibling AS SELECT * FROM rides")
    views = json.loads(virtual.run("doctor").stdout)["active_views"]
    assert [(v["table_name"], v["state_kind"], v["active_deployment_id"]) for v in views] == [
        ("tbl__events", "logical_view_missing", None),
        ("tbl__sibling", "invalid_active_view", None),
        ("tbl__totals", "active_view_present", first),
    ]
    assert views[2]["candidate_deployment_ids"] == sorted([first, second])

    repair = ("repair", "active-view", "--table", "tbl__events", "--deployment-id")
    assert "has no table" in virtual.refuses(*repair, second)
    repaired = json.loads(virtual.run(*repair, first).stdout)
    assert repaired == {"table_name": "tbl__events", "target_table_name": f"tbl__events__{first}"}
    assert "tbl__sibling" not in virtual.bindings()
    virtual.promote(first)
    virtual.expect_each_once(10)


@pytest.mark.slow
def test_the_janitor_keeps_what_its_limits_and_any_view_ask_for(virtual):
    virtual.adopted_project()
    virtual.root.joinpath(SIBLING).unlink()
    virtual.root.joinpath(SIBLING).parent.rmdir()
    a, b, c, d = (virtual.release("-s", "events", "--full-refresh") for _ in range(4))
    old = virtual.stage("-s", "events", "--full-refresh", "--deployment-id", "20200101T000000Z_old")
    fresh = virtual.stage("-s", "events", "--full-refresh")

    by_default = verdicts(virtual)
    assert [name for name, verdict in by_default.items() if verdict == "drop"] == [old]
    assert "created within" in by_default[fresh]
    by_count = verdicts(virtual, "--retention-days", 0)
    assert {name for name, verdict in by_count.items() if verdict != "drop"} == {b, c, d}
    assert "cannot be negative" in virtual.refuses("janitor", "--retention-days", -1)

    virtual.run("repair", "active-view", "--table", "tbl__totals", "--deployment-id", a)
    virtual.db.run(f"CREATE VIEW mine AS SELECT * FROM tbl__events__{b}")
    assert virtual.sweep() == {c, old, fresh}
    virtual.add_rides(10, 1)
    assert (total(virtual), virtual.db.count("mine")) == (55, 11)
    assert virtual.states()[c] == "superseded"


@pytest.mark.slow
def test_discarding_drops_one_unpublished_deployment_and_frees_latest(virtual, first):
    virtual.scale_totals(2)
    unwanted = virtual.stage()
    virtual.scale_totals(3)
    virtual.stage()
    assert "deployment discard" in virtual.refuses("deployment", "promote", "--latest")
    assert "has been published" in virtual.refuses("deployment", "discard", first)
    virtual.db.run(f"CREATE VIEW mine AS SELECT * FROM tbl__totals__{unwanted}")
    assert "the view 'mine' reads it" in virtual.refuses("deployment", "discard", unwanted)
    virtual.db.run("DROP VIEW mine")

    before = set(virtual.db.user_tables())
    dropped = virtual.json("deployment", "discard", unwanted)["deleted_object_names"]
    assert dropped == [f"mv__totals__{unwanted}", f"tbl__totals__{unwanted}"]
    assert set(virtual.db.user_tables()) == before - set(dropped)
    assert "is left" in virtual.refuses("deployment", "discard", unwanted)
    virtual.promote("--latest")
    virtual.add_rides(10, 1)
    assert total(virtual) == 3 * sum(range(11))


@pytest.mark.slow
def test_a_rollback_point_keeps_the_older_deployments_that_it_binds(virtual, first):
    virtual.edit(SIBLING, "v::Int64", "(v + 1)::Int64")
    second = virtual.release()
    virtual.release("--select", "events", "sibling", "--full-refresh")
    limits = ("--retention-days", 0, "--minimum-rollback-deployments", 1)
    assert verdicts(virtual, *limits)[first] == f"a rollback to {second} needs it"
    assert virtual.sweep(*limits) == set()
    virtual.roll_back()
    assert virtual.bindings() == {
        "tbl__events": first,
        "tbl__totals": first,
        "tbl__sibling": second,
    }


@pytest.mark.slow
def test_a_promotion_that_raced_with_another_changes_nothing(virtual, first, proxy):
    virtual.scale_totals(2)
    downstream = virtual.stage()
    shift_events(virtual)
    upstream = virtual.stage()
    arrived, released = proxy.hold("_streambuild_target_mutation_lock (")
    late = virtual.start("deployment", "promote", downstream)
    assert arrived.wait(60)
    virtual.promote(upstream)
    released.set()
    assert "have changed since they were read" in late.communicate()[1]
    assert virtual.bindings()["tbl__totals"] == upstream


def test_reconcile_takes_a_query_on_trust_but_not_a_shape(virtual, first):
    virtual.model("top", 'SELECT max(v)::Int64 AS v FROM __ref("totals")', "kind view")
    virtual.release()
    virtual.scale_totals(1)
    virtual.edit(SIBLING, "order_by [id]", "order_by [k]")
    virtual.edit(SIBLING, "v::Int64", "v::Int32")
    preview = virtual.json("reconcile")
    assert preview["eligible_target_names"] == ["tbl__events", "tbl__totals"]
    reasons = {r["target_name"]: len(r["reasons"]) for r in preview["rejected_targets"]}
    assert reasons == {"tbl__sibling": 2, "view__top": 1}

    assert "not approved" in virtual.refuses("reconcile", "--apply")
    assert virtual.staged_models() == {"totals", "top", "sibling"}
    result = virtual.json("reconcile", "--apply", "--select", "totals", stdin="y\n")
    assert result["reconciled_target_names"] == ["tbl__totals"]
    assert virtual.staged_models() == {"sibling"}
    assert len(virtual.states()) == 2


def test_reconcile_records_fingerprints_for_direct_models(site):
    site.adopted_project()
    site.build()
    site.edit(EVENTS, "v::Int64", "(v + 0)::Int64")
    assert "events" in site.scope("--changed")
    site.run("reconcile", "--apply", stdin="y\n")
    assert site.scope("--changed") == {}


@pytest.mark.parametrize("command", ["deployment list", "doctor", "deployment promote --latest"])
def test_a_direct_project_is_refused_before_connecting(site, proxy, command):
    site.adopted_project()
    assert "only direct ones" in site.run(*command.split(), code=1).stderr
    assert proxy.seen == []


def test_a_broken_model_file_does_not_stop_a_rollback(virtual, first):
    virtual.scale_totals(2)
    virtual.release()
    virtual.write(EVENTS, "not SQL at all")
    virtual.roll_back()
    assert total(virtual) == 45


def test_final_after_a_ref_reaches_the_table_behind_a_stable_view(virtual):
    virtual.adopted_project()
    deployment = virtual.release()
    virtual.db.run(f"SYSTEM STOP MERGES tbl__totals__{deployment}")
    virtual.add_rides(10, 10)
    assert virtual.db.count("tbl__totals") == 10
    sql = "SELECT count() FROM __ref('totals') FINAL"
    assert virtual.run("query", "--format", "TSV", sql).stdout == "5\n"
    virtual.write(
        "audits/merged.sql", "AUDIT ();\nSELECT k FROM __ref('totals') AS t FINAL WHERE t.n != 4"
    )
    virtual.run("audit")
