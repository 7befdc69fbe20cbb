"""The analysis of models by the project's own server, where some tables exist already."""

import re

import pytest
from rig.authoring import SHOPS, write_model, write_shop

KEY = "order_by [a]"


@pytest.fixture
def shop(site):
    write_shop(site)
    site.configure()
    site.db.create()
    for statement in (
        "CREATE TABLE ledger (n UInt64, seen DateTime) ORDER BY n "
        "AS SELECT number, now() FROM numbers(10)",
        "CREATE TABLE shop_list (shop String, city String, seen DateTime) "
        "ENGINE = ReplacingMergeTree ORDER BY shop",
        "CREATE DICTIONARY names (n UInt64, name String) PRIMARY KEY n "
        "SOURCE(NULL()) LAYOUT(FLAT()) LIFETIME(0)",
    ):
        site.db.run(statement)
    return site


def places_of_errors(site):
    """The author's line from the place of each error on."""
    found = re.findall(r"^(\S+):(\d+):(\d+): error", site.run("plan", code=1).stderr, re.MULTILINE)
    return [
        site.read(file).splitlines()[int(line) - 1][int(column) - 1 :]
        for file, line, column in found
    ]


def test_real_tables_and_dictionaries_serve_and_nothing_is_left(shop):
    tables = "SELECT database, name FROM system.tables ORDER BY ALL"
    before = shop.db.rows(tables)
    write_model(
        shop,
        f"{KEY}, engine \"ReplicatedMergeTree('/t/{{shard}}', '{{replica}}')\"",
        f"SELECT dictGet('{shop.db.name}.names', 'name', cents)::String AS a "
        f'FROM __ref("orders") o JOIN {SHOPS} s FINAL USING (shop)',
    )
    write_model(shop, "kind view", 'SELECT n::Int8 AS a FROM __ref("ledger")', "plain")
    assert shop.warnings() == {}
    assert shop.db.rows(tables) == before


def test_the_server_has_the_last_word_on_columns_dictionaries_and_storage(shop):
    sql = "SELECT dictGet('no.nmes', 'name', n)::Int8 AS a, sen::Date AS b FROM __ref('ledger')"
    write_model(shop, "kind view", sql)
    sql = 'SELECT id::String AS a FROM __ref("orders")'
    write_model(shop, f"{KEY}, settings (storage_policy tiered)", sql, "tiered")
    assert [text[:7] for text in places_of_errors(shop)] == ["'no.nme", "sen::Da", "(storag"]


@pytest.mark.parametrize("column", ["tbl__orders._part", "{database}.tbl__orders.id"])
def test_what_only_the_real_table_has_and_a_replay_lacks_is_refused(shop, dead_topic, column):
    shop.edit("sources/all.yml", '"127.0.0.1:1"', f'"{dead_topic.broker.address}"')
    shop.build()
    column = column.format(database=shop.db.name)
    sql = f'SELECT {column}::String AS a FROM __ref("orders") JOIN {SHOPS} s USING (shop)'
    write_model(shop, KEY, sql)
    assert f"unknown column '{column}'" in shop.refused("--select", "subject")


def test_no_subquery_runs_through_the_rows(shop):
    trap = 'SELECT throwIf(n = 7) FROM __ref("ledger")'
    write_model(shop, "kind view", f'SELECT n::Int8 AS a FROM __ref("ledger") WHERE n IN ({trap})')
    sql = "SELECT (SELECT sum(number) FROM numbers(1000000000000))::Nullable(UInt64) AS a"
    write_model(shop, "kind view", sql, "endless")
    assert shop.warnings() == {}


def test_a_user_who_may_only_read_can_plan_and_has_the_queries_checked(shop):
    with (shop.root / "streambuild_project.toml").open("a") as file:
        file.write("settings = { readonly = 1 }\n")
    assert "its table could not be tried" in shop.warnings()["not_analysed"]
    write_model(shop, KEY, 'SELECT idd::String AS a FROM __ref("orders")')
    assert [text[:5] for text in places_of_errors(shop)] == ["idd::"]


def write_many(site, numbers):
    for n in numbers:
        site.model(f"m{n:02}", f'SELECT (id + {n})::UInt64 AS id FROM __ref("events")')


@pytest.mark.threads
def test_mistakes_among_many_models_are_each_reported_once_and_in_order(site):
    site.adopted_project()
    write_many(site, range(20))
    for n in (3, 4, 17):
        site.edit(f"pipelines/pl__main/m{n:02}.sql", f"(id + {n})", f"(id{n} + 1)")
    assert [text.split()[0] for text in places_of_errors(site)] == ["id3", "id4", "id17"]


@pytest.mark.slow
@pytest.mark.threads
def test_a_plan_asks_no_more_for_more_built_models(site, proxy):
    def count_queries():
        site.build()
        proxy.seen.clear()
        site.run("plan")
        return len(proxy.seen)

    site.adopted_project()
    for_few = count_queries()
    write_many(site, range(100))  # enough for the catalog to be read in parts
    assert count_queries() == for_few

    assert site.scope("--changed") == {}

    site.edit("pipelines/pl__main/events.sql", "id::UInt64 AS id", "id::UInt64 AS other")
    site.edit("pipelines/pl__main/events.sql", "order_by [id]", "order_by [other]")
    assert len(places_of_errors(site)) == 100


def test_a_build_analyses_even_a_model_that_is_live_as_it_is_written(site):
    function = f"twice_{site.db.name}"
    site.adopted_project()
    site.db.run(f"CREATE FUNCTION {function} AS x -> 2 * x")
    site.model("doubled", f'SELECT {function}(id)::UInt64 AS id FROM __ref("events")')
    site.build()
    site.db.run(f"DROP FUNCTION {function}")
    assert function in site.refused()
