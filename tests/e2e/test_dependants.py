"""Dictionaries and other things that rely on a relation are found before it is dropped."""

import re

import pytest
from rig.releases import run_by, today_and_releases
from rig.virtual import NO_LIMITS
from rig.warehouse import Database


@pytest.fixture
def elsewhere(db):
    """Another database, which goes before the test's own."""
    database = Database(db.server, f"{db.name}_elsewhere")
    database.create()
    yield database
    database.drop()


def dictionary(source):
    return f"""CREATE DICTIONARY names (k UInt64, v Int64) PRIMARY KEY k
               SOURCE(CLICKHOUSE({source})) LAYOUT(FLAT()) LIFETIME(0)"""


def set_for_connection(site, setting):
    text = site.read("streambuild_project.toml")
    site.write("streambuild_project.toml", f"{text}[targets.dev.connection.settings]\n{setting}\n")


@pytest.mark.slow
def test_what_would_stop_a_drop_is_refused_in_the_plan(site, elsewhere):
    site.configure('[build]\nrebuild = "drop"')
    site.adopted_project()
    site.model("report", 'SELECT k::UInt64 AS k, v::Int64 AS v FROM __ref("totals")', "kind view")
    site.build()
    ours = site.db.name
    default = f"CREATE TABLE names (k UInt8, b UInt8 DEFAULT k IN {ours}.tbl__sibling) ORDER BY k"
    for database, statement, relation in [
        (site.db, dictionary("TABLE 'tbl__totals'"), "tbl__totals"),
        (elsewhere, dictionary(f"QUERY 'SELECT k, v FROM {ours}.tbl__events'"), "tbl__events"),
        (elsewhere, dictionary(f"DB '{ours}' TABLE 'view__report'"), "view__report"),
        (elsewhere, default, "tbl__sibling"),
    ]:
        database.run(statement)
        said = site.refused()
        assert re.search(f"'{relation}' cannot be dropped, since .*'{database.name}.names'", said)
        site.build("--rebuild", "swap")
        database.run(f"DROP {statement.split()[1]} names")

    elsewhere.run(dictionary(f"DB '{ours}' TABLE 'tbl__totals'"))
    site.build("--select", "sibling")
    set_for_connection(site, re.search(r"set (\w+ = 0)", site.run("plan", code=1).stderr)[1])
    assert "the dictionary" in site.warnings()["dependant_disturbed"]
    site.build()
    site.expect_each_once(10)


def test_a_server_that_checks_views_too_has_them_found(site, elsewhere):
    site.adopted_project()
    set_for_connection(site, "check_referential_table_dependencies = 1")
    site.build()
    elsewhere.run(f"CREATE VIEW report AS SELECT * FROM {site.db.name}.tbl__totals")
    assert f"since the view '{elsewhere.name}.report' depends on it" in site.refused(
        "--rebuild", "drop"
    )
    site.build()
    assert elsewhere.count("report") == 5
    elsewhere.run("DROP VIEW report")
    site.build("--rebuild", "drop")
    site.expect_each_once(10)


@pytest.mark.parametrize("builder", today_and_releases())
def test_such_a_server_lets_a_source_be_recreated(site, topic, builder):
    site.kafka_project(topic)
    set_for_connection(site, "check_referential_table_dependencies = 1")
    topic.send(10)
    with run_by(builder, site):
        site.build()
    site.expect_each_once(10)
    consumer = site.db.tables()["kafka__feed"]
    site.edit("sources/feed.yml", ": 200", ": 250")
    site.build("--changed")
    assert site.db.tables()["kafka__feed"] != consumer


@pytest.mark.slow
def test_the_janitor_and_discard_keep_what_is_depended_on(virtual, elsewhere):
    virtual.adopted_project()
    virtual.release()
    virtual.scale_totals(2)
    staged = virtual.stage()
    ours, table = virtual.db.name, f"tbl__totals__{staged}"
    for statement in [
        dictionary(f"DB '{ours}' TABLE '{table}'"),
        f"CREATE VIEW names AS SELECT * FROM {ours}.{table}",
        f"CREATE TABLE names (k UInt8) ENGINE = Buffer({ours}, {table}, 1, 1, 1, 1, 1, 1, 1)",
    ]:
        elsewhere.run(statement)
        reason = f"'{elsewhere.name}.names' depends on it"
        assert reason in virtual.refuses("deployment", "discard", staged)
        assert reason in virtual.run("janitor", "--apply", *NO_LIMITS).stdout
        elsewhere.run(f"DROP {statement.split()[1]} names")
    assert virtual.sweep() == {staged}


@pytest.mark.slow
def test_a_stable_view_with_a_dictionary_is_switched_but_not_removed(virtual):
    virtual.adopted_project()
    virtual.release()
    virtual.totals_model("more", "events")
    added = virtual.release()
    virtual.db.run(dictionary("TABLE 'tbl__more'"))
    said = virtual.refuses("deployment", "rollback", "--previous", "--auto-approve")
    assert "'tbl__more' cannot be dropped, since the dictionary" in said
    assert virtual.release("--select", "more", "--full-refresh") != added
