"""A project leaves alone what it has not built, and still knows what it has."""

import re

import pytest
from rig.project import STB
from rig.releases import run_by, today_and_releases
from rig.site import PARSED
from rig.virtual import EVENTS

PROJECT_FILE = "streambuild_project.toml"
IDS = 'SELECT id::UInt64 AS id FROM __source("feed")'
COUNT = 'SELECT count()::UInt64 AS n FROM __ref("events")'
TABLE = "(id UInt64) ENGINE = MergeTree ORDER BY id"

built_by_any = pytest.mark.parametrize("builder", today_and_releases())


def neighbour_of(site):
    """Another project on the same database and the same table `rides`."""
    other = type(site)(site.root.parent / "neighbour", site.db)
    other.edit(PROJECT_FILE, 'name = "test"', 'name = "other"')
    other.adopted_source("feed", "rides")
    return other


def remove_model(site, name):
    (site.root / f"pipelines/pl__main/{name}.sql").unlink()


def lose_records(db):
    for name in db.tables().keys() - db.user_tables().keys():
        if not name.endswith("dead_letters"):
            db.run(f"DROP TABLE {name}")


def test_hand_made_relations_under_a_models_names_are_refused(site):
    site.adopted_project()
    site.db.run(f"CREATE TABLE archive {TABLE}")
    site.model("clients", IDS, "order_by [id], relation_name customers, on_row_error quarantine")
    # From here on, the records declare those names.
    site.build("--select", "sibling")
    feeds_archive = "TO archive AS SELECT id::UInt64 AS id FROM rides"
    holders = [
        ("table", "customers", f"TABLE customers {TABLE} AS SELECT 1"),
        ("table", "customers", "TABLE customers AS tbl__sibling"),
        ("view", "customers", "VIEW customers AS SELECT * FROM rides"),
        ("materialized view", "customers", f"MATERIALIZED VIEW customers {feeds_archive}"),
        (
            "dictionary",
            "customers",
            """DICTIONARY customers (id UInt64, k UInt8) PRIMARY KEY id LAYOUT(FLAT()) LIFETIME(0)
               SOURCE(CLICKHOUSE(TABLE 'rides'))""",
        ),
        ("table", "mv__clients", f"TABLE mv__clients {TABLE}"),
        ("materialized view", "mv__clients", f"MATERIALIZED VIEW mv__clients {feeds_archive}"),
        (
            "materialized view",
            "mv__clients__dead_letters",
            f"MATERIALIZED VIEW mv__clients__dead_letters {feeds_archive}",
        ),
    ]
    for kind, name, statement in holders:
        site.db.run(f"CREATE {statement}")
        said = site.refused("--changed")
        assert f"the {kind} '{name}' was not built by this project, and model 'clients'" in said
        assert ("'stb adopt'" in said) == (name == "customers")
        site.db.run(f"DROP {'DICTIONARY' if kind == 'dictionary' else 'TABLE'} {name}")

    site.db.run(f"CREATE TABLE customers {TABLE}")
    site.run("adopt", "--select", "clients", "--force", "--auto-approve")
    site.build("--select", "clients")
    assert site.db.count("customers") == 10


def test_a_table_that_took_the_place_of_a_models_is_refused(site):
    site.adopted_project()
    site.build()
    site.db.run("DROP TABLE tbl__events")
    site.db.run("CREATE TABLE tbl__events (id UInt64, k UInt8, v Int64) ORDER BY id")
    for selection in (["--changed"], ["--select", "events"], ["--select", "totals"]):
        assert "'tbl__events' was not built by this project" in site.refused(*selection)
    site.db.run("DROP TABLE tbl__events")
    site.build("--changed")
    site.expect_each_once(10)


@built_by_any
@pytest.mark.slow
def test_another_projects_models_are_refused(site, builder):
    site.adopted_project()
    site.model("report", COUNT, "kind view")
    other = neighbour_of(site)
    other.model("own", IDS)
    other.model("sibling", site.read("pipelines/pl__other/sibling.sql").split("\n", 1)[1])
    with run_by(builder, site, other):
        # It is the first to declare `sibling`, but never builds it.
        other.build("--select", "own")
        site.build()

    for selection in ([], ["--changed"]):
        said = other.refused(*selection)
        assert "the table 'tbl__sibling' belongs to project 'test', and model 'sibling'" in said
    assert other.json("reconcile")["rejected_targets"][0]["reasons"][0].endswith("project 'test'")
    other.model("sibling", IDS, "order_by [id], relation_name elsewhere")
    assert "'mv__sibling' belongs to project 'test'" in other.refused()
    other.model("sibling", IDS, "kind view")
    assert "'mv__sibling' belongs to project 'test'" in other.refused()
    remove_model(other, "sibling")
    other.model("summary", IDS, "kind view, relation_name view__report")
    assert "the view 'view__report' belongs to project 'test'" in other.refused()
    remove_model(other, "summary")

    assert other.warnings() == {}
    other.build()
    assert site.scope("--changed") == {}
    site.build()
    site.expect_each_once(10)


def test_two_projects_views_of_one_name_do_not_pass_for_each_other(site):
    site.adopted_project()
    other = neighbour_of(site)
    site.model("report", f"{IDS} LIMIT 1", "kind view")
    other.model("report", f"{IDS} LIMIT 2", "kind view, relation_name theirs")
    site.build()
    other.build()
    site.model("report", f"{IDS} LIMIT 2", "kind view")
    site.build("--changed")
    assert site.db.count("view__report") == 2


@built_by_any
def test_another_projects_source_is_read_but_never_replaced(site, topic, broker, builder):
    site.kafka_project(topic)
    other = neighbour_of(site)
    other.kafka_source("feed", topic)
    other.model("own", f'SELECT {PARSED} FROM __source("feed")')
    topic.send(10)
    with run_by(builder, site):
        site.build()
    site.expect_each_once(10)
    consumer = site.db.tables()["kafka__feed"]
    other.build()
    assert (site.db.count("tbl__own"), site.db.tables()["kafka__feed"]) == (10, consumer)

    other.kafka_source("feed", broker.topic())
    for _ in range(2):
        said = other.refused("--changed")
        assert "'raw__feed' belongs to project 'test', and source 'feed'" in said
        lose_records(site.db)
    site.build()


@built_by_any
@pytest.mark.slow
def test_a_project_builds_without_its_records_and_under_a_new_name(site, proxy, builder):
    site.adopted_project()
    site.model("report", COUNT, "kind view")
    site.model("careful", IDS, "order_by [id], on_row_error quarantine")
    with run_by(builder, site):
        site.build()

    site.edit(PROJECT_FILE, 'name = "test"', 'name = "renamed"')
    setting = re.search(r'consumer_group_identity = "\w+"', site.refused())[0]
    site.edit(PROJECT_FILE, 'name = "renamed"', f'name = "renamed"\n{setting}')
    assert site.scope("--changed") == {}

    site.edit(EVENTS, "id::UInt64 AS id,", "id::UInt64 AS id, 1::UInt8 AS one,")
    site.model("report", 'SELECT max(id)::UInt64 AS top FROM __ref("events")', "order_by [top]")
    site.edit("pipelines/pl__main/report.sql", "[top]", "[top], relation_name view__report")
    site.model("careful", IDS, "kind view, relation_name tbl__careful")
    proxy.deny("_direct_fingerprints", "_manifests")
    assert len(site.scope()) == 5
    proxy.rule = None
    lose_records(site.db)
    site.build("--select", "sibling")
    site.build()
    site.expect_each_once(10)
    assert "mv__careful__dead_letters" not in site.db.tables()


@built_by_any
@pytest.mark.parametrize("cut_at", ["CREATE MATERIALIZED VIEW", "DROP TABLE IF EXISTS {}.tbl__"])
def test_tables_that_a_failed_build_left_without_views_are_still_its_own(
    site, proxy, builder, cut_at
):
    """Goes by the SQL, since earlier releases send no step ids."""
    site.adopted_project()
    with run_by(builder, site):
        if cut_at.startswith("DROP"):
            site.build()
        statement = cut_at.format(site.db.name)
        proxy.rule = lambda sent: (
            sent.sql.startswith(statement) and "_work_" not in sent.sql and sent.deny()
        )
        site.run(
            "build",
            "--auto-approve",
            *(["--rebuild", "drop"] if site.program == STB else []),
            code=1,
        )
    proxy.rule = None
    assert "tbl__events" in site.db.tables()
    assert "mv__events" not in site.db.tables()
    site.build("--changed")
    site.expect_each_once(10)


@built_by_any
@pytest.mark.slow
def test_deployments_in_a_shared_database_stay_apart(virtual, builder, serve):
    virtual.adopted_project()
    other = neighbour_of(virtual)
    other.model("own", IDS)
    with run_by(builder, virtual, other):
        first = virtual.release()
        theirs = other.release()
        virtual.scale_totals(2)
        second = virtual.release()
        other.model("own", f"{IDS} WHERE id > 1")
        newer = other.release()
        virtual.scale_totals(3)
        ours_staged = virtual.stage()
        other.model("own", f"{IDS} WHERE id > 2")
        staged = other.stage()

    assert virtual.states().keys() == {first, second, ours_staged}
    for command in (
        ["deployment", "promote", staged],
        ["deployment", "discard", staged],
        ["deployment", "rollback", theirs, "--auto-approve"],
        ["repair", "active-view", "--table", "tbl__own", "--deployment-id", theirs],
    ):
        assert "belongs to project 'other'" in virtual.refuses(*command)
    assert "belongs to project 'other'" in serve(virtual).refusal(
        "rollback", 409, deployment_id=theirs, apply=True
    )

    assert virtual.roll_back()["removed_view_names"] == []
    assert (virtual.bindings()["tbl__totals"], virtual.bindings()["tbl__own"]) == (first, newer)
    assert virtual.promote("--latest")["deployment_id"] == ours_staged
    assert virtual.sweep() == {second}
    other.roll_back()
    assert (virtual.bindings()["tbl__totals"], virtual.bindings()["tbl__own"]) == (
        ours_staged,
        theirs,
    )
    other.model("sibling", virtual.read("pipelines/pl__other/sibling.sql").split("\n", 1)[1])
    assert "the view 'tbl__sibling' belongs to project 'test'" in other.refused()


def test_a_promotion_replaces_no_view_that_came_after_staging(virtual):
    virtual.adopted_project()
    other = neighbour_of(virtual)
    other.model("sibling", IDS)
    ours, theirs = virtual.stage(), other.stage()

    virtual.db.run("CREATE VIEW tbl__events AS SELECT * FROM rides")
    fact = "the view 'tbl__events' was not built by this project"
    assert fact in virtual.refuses("deployment", "promote", ours)
    assert fact in virtual.refused()
    virtual.db.run("DROP VIEW tbl__events")
    other.promote(theirs)
    lose_records(virtual.db)
    said = virtual.refuses("deployment", "promote", ours)
    assert "the view 'tbl__sibling' belongs to project 'other'" in said
