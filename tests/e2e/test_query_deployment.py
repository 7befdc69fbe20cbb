"""`stb query --deployment`, `--latest` and `--compare`."""

import json

import pytest
from rig.virtual import EVENTS, TOTALS
from rig.writers import Writers, busy
from test_shards_upkeep import rides_project

SUM = "SELECT sum(v) FROM __ref('totals')"


def value(site, sql, *options):
    return json.loads(site.run("query", sql, "--format", "JSONCompactEachRow", *options).stdout)[0]


def three_versions(site):
    """The rows' `v` add up to 45. Totals are that in the first, which is published; twice that in
    the second; and in the third, `events` has three times the values."""
    site.adopted_project()
    site.model("report", 'SELECT sum(t.v)::Int64 AS v FROM __ref("totals") AS t', "kind view")
    lookup = 'SELECT t.k::UInt64 AS k, sum(t.v)::Int64 AS v FROM __ref("totals") AS t GROUP BY k'
    site.model("by_k", lookup, "kind dictionary, primary_key [k]")
    first = site.release()
    site.scale_totals(2)
    second = site.stage()
    site.scale_totals(1)
    site.edit(EVENTS, "v::Int64", "(v * 3)::Int64")
    return first, second, site.stage()


@pytest.mark.slow
def test_refs_and_names_read_the_deployment_and_the_rest_as_it_is_published(virtual):
    first, second, third = three_versions(virtual)
    virtual.db.run("CREATE VIEW mine AS SELECT * FROM view__report")
    everything = f"""SELECT [
        (SELECT sum(tbl__totals.v) FROM __ref('totals') FINAL),
        (SELECT sum(tbl__totals.v) FROM tbl__totals FINAL),
        (SELECT sum(t.v) FROM `{virtual.db.name}`.`tbl__totals` t JOIN numbers(9) n ON k = number),
        (SELECT v FROM __ref('report')), (SELECT v FROM view__report),
        (SELECT sum(dictGet(__ref('by_k'), 'v', number)) FROM numbers(5)),
        (SELECT max(number::Int64) FROM numbers(200) WHERE number::Int64 IN view__report),
        (SELECT sum(v) FROM tbl__events), (SELECT sum(v) FROM __ref('sibling')),
        (WITH tbl__totals AS (SELECT sum(v) AS tbl__events FROM __source('feed'))
         SELECT tbl__events + length('FROM tbl__totals') - 16 FROM tbl__totals)]; -- the end"""
    assert value(virtual, everything, "--deployment", first) == [45] * 10
    assert value(virtual, everything, "--deployment", second) == [90] * 7 + [45] * 3
    assert value(virtual, everything, "--latest") == [135] * 8 + [45] * 2
    unnamed = "SELECT dictGet(__ref('by_k'), 'v', 1), 45 IN view__report"
    assert "\nRows differ: 1 only" in virtual.run("query", unnamed, "--latest", "--compare").stdout
    assert "STB-REALIZATION-361" in virtual.run("query", "SELECT * FROM mine", "--latest").stderr

    # A version that was published is read with the inputs that it had then.
    virtual.promote(third)
    assert "STB-REALIZATION-123" in virtual.run("query", SUM, "--deployment", second).stderr
    assert value(virtual, everything, "--deployment", first) == [45] * 10
    assert virtual.run("query", "SELECT * FROM mine", "--deployment", third).stderr == ""

    # Without refs, the models' files are not read.
    virtual.write(TOTALS, "broken")
    assert value(virtual, "SELECT sum(v) FROM tbl__totals", "--deployment", second) == 90
    virtual.run("deployment", "discard", second)
    refusal = virtual.refuses("query", "SELECT * FROM tbl__totals", "--deployment", second)
    assert "has been dropped" in refusal
    assert "only a SELECT" in virtual.refuses("query", "DROP TABLE tbl__totals", "--latest")
    assert "no deployment" in virtual.refuses("query", "SELECT 1", "--deployment", "x'")
    for options in (
        ["--compare"],
        ["--latest", "--deployment", first],
        ["--latest", "--compare", "--format", "CSV"],
    ):
        virtual.run("query", "SELECT 1", *options, code=2)


def test_a_comparison_marks_what_differs(virtual):
    def compare(sql, code=0):
        result = virtual.run("query", sql, "--latest", "--compare", code=code)
        return result.stdout.replace(staged, "NEW") + result.stderr

    virtual.adopted_project()
    virtual.release()
    virtual.edit(TOTALS, "sum(u.v)::Int64 AS v", "sum(u.v + (u.k = 1))::Int64 AS v, 7::Int8 AS w")
    virtual.edit(TOTALS, "MODEL (", 'MODEL (relation_name "sums", ')
    staged = virtual.stage()
    assert compare("SELECT * FROM __ref('totals') FINAL WHERE k < 3 ORDER BY k;") == (
        "What is published: 3 rows  │  Deployment NEW: 3 rows\n"
        "   k  n  v                 │     k  n  v  w\n"
        "   0  2  5                 │     0  2  5  7\n"
        "-  1  2  7                 │  +  1  2  9  7\n"
        "   2  2  9                 │     2  2  9  7\n"
        "\n"
        "Only deployment NEW has the column 'w'.\n"
        "Rows differ in the other columns: 1 only in what is published (-), "
        "1 only in deployment NEW (+).\n"
    )
    assert "No row differs." in compare("SELECT k, NULL FROM __ref('totals') ORDER BY rand()")
    assert "0 only in what is published (-), 2 only" in compare(
        "SELECT 'a' FROM __ref('totals') ARRAY JOIN range(v::UInt8)"
    )
    assert "Rows differ" in compare("SELECT '\\0' || toString(sum(v)) AS x FROM __ref('totals')")
    assert "No row differs among those shown." in compare("SELECT * FROM system.numbers")

    one_sided = compare("SELECT max(w) FROM __ref('totals')", code=1)
    assert "Deployment NEW: 1 row\n" in one_sided and "on what is published" in one_sided
    assert "no 'tbl__totals' in deployment" in compare("SELECT * FROM tbl__totals", code=1)
    assert "cannot choose a format" in compare("SELECT 1 FORMAT CSV", code=1)

    with Writers(virtual.db, [busy], least_rest=0.05):
        assert "No row differs." in compare("SELECT * FROM __ref('events') WHERE id < 10")
        assert value(virtual, "SELECT sum(n) FROM sums", "--latest") > 10


@pytest.mark.slow
def test_a_deployment_is_read_on_all_shards(sharded_virtual):
    site = sharded_virtual
    rides_project(site)  # `v` adds up to 45 on the first shard, and to 15 on the second
    site.model("report", 'SELECT sum(t.v)::Int64 AS v FROM __ref("totals") AS t', "kind view")
    site.release()
    site.scale_totals(2)
    site.stage()
    sql = """SELECT [
        (SELECT sum(v) FROM __ref('totals')), (SELECT sum(tbl__totals_all.v) FROM tbl__totals_all),
        (SELECT v FROM view__report), (SELECT v FROM __ref('report')),
        (SELECT sum(v) FROM tbl__totals), (SELECT sum(v) FROM __ref('events')),
        (SELECT sum(e.v) FROM __ref('events') AS e
         WHERE e.k IN (SELECT k FROM tbl__totals_all))] AS sums"""
    assert value(site, sql, "--latest") == [120, 120, 120, 120, 90, 60, 60]
    assert "[60,60,60,60,45,60,60]" in site.run("query", sql, "--latest", "--compare").stdout
