"""Models that hold more history than their input."""

import pytest
from rig.site import RIDES_TABLE, lineage

KEEP = "keep_history (time_column day)"
DAILY = "pipelines/pl__main/daily.sql"


def add_days(db, first=0, step=1):
    """Ten rows for each of ten days, from the first of March."""
    db.run(f"""INSERT INTO rides (id, v, at) SELECT number, 1,
        toDateTime('2031-03-01 12:00:00', 'UTC') + toIntervalDay(intDiv(number, 10))
        FROM numbers(100) WHERE number % {step} = {first}""")


def daily_model(
    site, header=KEEP, figure="count()::UInt64 AS n, sum(r.v)::Int64 AS v", engine="Summing"
):
    site.model(
        "daily",
        f"""SELECT toDate(at, 'UTC')::Date AS day, {figure}
            FROM __source("feed") AS r GROUP BY day""",
        f'engine "{engine}MergeTree()", order_by [day]' + (f", {header}" if header else ""),
    )


def outlive_input(site, **model):
    """The input loses three and a half days, and the model is then edited to double its sums."""
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    add_days(site.db)
    site.adopted_source("feed", "rides")
    daily_model(site, **model)
    site.build()
    site.db.run("DELETE FROM rides WHERE id < 35")
    site.edit(DAILY, "(r.v)", "(2 * r.v)")


def sums(site, table="tbl__daily"):
    return [v for (v,) in site.db.rows(f"SELECT sum(v) FROM {table} GROUP BY day ORDER BY day")]


def test_the_plan_shows_where_history_is_split_and_the_build_splits_it_there(site):
    outlive_input(site)
    (planned,) = site.json("plan", "--changed")["impact"]["history"]
    assert (planned["keep_before"], planned["rows_copied"], planned["rows_recomputed"]) == (
        "2031-03-05 00:00:00",
        4,
        6,
    )
    assert site.build("--changed")["history"] == [
        {"model": "daily", "keep_before": "2031-03-05 00:00:00", "kept_table": None}
    ]
    assert sums(site) == [10] * 4 + [20] * 6


def test_keep_before_sets_the_time_by_hand_and_keeps_the_old_table(site):
    outlive_input(site)
    (history,) = site.build("--changed", "--keep-before", "2031-03-08")["history"]
    assert sums(site) == [10] * 7 + [20] * 3
    assert sums(site, history["kept_table"]) == [10] * 10


def test_a_time_by_hand_that_the_input_does_not_reach_is_a_loss(site):
    outlive_input(site)
    assert "history_expired" not in site.warnings("--changed", "--keep-before", "2031-03-05")
    early = ("--changed", "--keep-before", "2031-03-02")
    assert "loses 2 rows from after" in site.warnings(*early)["history_expired"]
    assert "between" in site.warnings(*early, "--start-time", "2031-03-09")["history_expired"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("AS n", "AS rides", "loses the values of 'n'"),
        ("count()::UInt64", "count()::UInt8", "converted from UInt64 to UInt8"),
    ],
)
def test_a_column_that_the_copy_cannot_carry_over_is_a_loss(site, old, new, said):
    site.configure('[build]\nhistory_loss = "refuse"')
    outlive_input(site)
    site.edit(DAILY, old, new)
    assert said in site.refused("--changed")
    (history,) = site.build("--changed", "--allow-history-loss")["history"]
    assert site.db.value(f"SELECT sum(n) FROM {history['kept_table']}") == 100


def test_a_time_that_a_replay_may_give_differently_is_not_split_unasked(site):
    outlive_input(site)
    events = f"""SELECT at::DateTime64(3) AS seen, v::Int64 AS v, {lineage("timestamp")}
                 FROM __source("feed")"""
    site.model("events", events, "order_by [seen]")
    rollup = 'SELECT {}::Date AS day, count()::UInt64 AS n FROM __ref("events") GROUP BY {}'.format
    header = f'engine "SummingMergeTree()", order_by [day], {KEEP}'
    site.model("below", rollup("toDate(seen)", "day"), header)
    site.model("clocked", rollup("today()", "day"), header)
    site.model("latest", rollup("max(seen)", "v"), header)
    site.build("--select", "events")

    assert "'day' depends on when it is computed" in site.refused("--select", "clocked")
    by_hand = site.warnings("--select", "clocked", "--keep-before", "2031-03-05")
    assert "a replay gives them another 'day'" in by_hand["at_least_once"]
    assert "rows of several times" in site.refused("--select", "latest")
    site.edit(
        "pipelines/pl__main/events.sql",
        "at::DateTime64(3) AS seen",
        "(at + 3600)::DateTime64(3) AS seen",
    )
    assert "'day' is now computed in another way" in site.refused("--select", "events")


def test_a_count_that_skips_rows_does_not_prove_a_day_whole(site):
    outlive_input(site, figure="countIf(id % 10 = 9)::UInt64 AS n, sum(r.v)::Int64 AS v")
    (history,) = site.build("--changed")["history"]
    assert sums(site) == [10] * 4 + [20] * 6
    assert history["kept_table"] in site.db.tables()


def test_a_start_time_moves_the_split_and_loses_nothing(site):
    outlive_input(site)
    site.build("--changed", "--start-time", "2031-03-09")
    assert sums(site) == [10] * 8 + [20] * 2


def test_where_a_missing_row_would_not_show_one_more_day_is_copied(site):
    figure = "max(r.v)::SimpleAggregateFunction(max, Int64) AS v"
    outlive_input(site, figure=figure, engine="Aggregating")
    (history,) = site.build("--changed")["history"]
    assert sums(site) == [1] * 4 + [2] * 6
    assert history["kept_table"] in site.db.tables()


@pytest.mark.parametrize("kind", ["row model", "rollup", "parent that loses"])
@pytest.mark.sweep
def test_a_child_that_joins_in_a_later_wave_keeps_its_history_too(site, kind):
    outlive_input(site)
    site.edit(DAILY, "(2 * r.v)", "(r.v)")
    site.db.run("TRUNCATE TABLE rides")
    site.db.run("CREATE TABLE ones ENGINE = MergeTree ORDER BY v AS SELECT 1 AS v, now() AS at")
    site.adopted_source("one_feed", "ones")
    site.model("lookup", 'SELECT v::Int64 AS v FROM __source("one_feed")', "order_by [v]", "lookup")
    headers = {"row model": f", {KEEP}", "rollup": "", "parent that loses": ', ttl "day + 9999"'}
    site.model(
        "events",
        f"""SELECT toDate(at, 'UTC')::Date AS day, v::Int64 AS v, {lineage("timestamp")}
            FROM __source("feed")""",
        "order_by [day]" + headers[kind],
    )
    site.model(
        "joined",
        """SELECT e.day::Date AS day, count()::UInt64 AS n, sum(e.v)::Int64 AS v
           FROM __ref("events") AS e JOIN __ref("lookup", ref_type="reference") AS l ON l.v = e.v
           GROUP BY day""",
        f'engine "SummingMergeTree()", order_by [day], {KEEP}',
    )
    site.build("--select", "events", "lookup")
    add_days(site.db)
    site.db.run("DELETE FROM rides WHERE id < 35")
    site.edit("pipelines/pl__main/joined.sql", "sum(e.v)", "sum(2 * e.v)")
    history = site.build("--select", "events", "lookup")["history"]
    if kind == "parent that loses":
        (kept,) = [item["kept_table"] for item in history if item["model"] == "joined"]
        assert sums(site, kept) == [10] * 10
    else:
        copied = 0 if kind == "row model" else 4
        assert sums(site, "tbl__joined") == [10] * copied + [20] * (10 - copied)


def test_shards_agree_on_one_time(sharded):
    sharded.db.create()
    sharded.db.everywhere(RIDES_TABLE.format(engine="MergeTree"))
    sharded.adopted_source("feed", "rides")
    daily_model(sharded)
    sharded.build()
    for number, (node, lost) in enumerate(zip(sharded.db.nodes, (15, 55), strict=True)):
        add_days(node, number, 2)
        node.run(f"DELETE FROM rides WHERE id < {lost}")
    sharded.edit(DAILY, "(r.v)", "(2 * r.v)")
    assert sharded.json("plan", "--changed")["impact"]["history"][0]["keep_before"].startswith(
        "2031-03-07"
    )
    sharded.build("--changed")
    assert sums(sharded, "tbl__daily_all") == [10] * 6 + [20] * 4


def test_a_deployment_keeps_history_from_the_published_table(virtual):
    virtual.db.create()
    virtual.db.run(RIDES_TABLE.format(engine="MergeTree"))
    add_days(virtual.db)
    virtual.adopted_source("feed", "rides")
    daily_model(virtual)
    virtual.release()
    virtual.db.run("DELETE FROM rides WHERE id < 35")
    virtual.edit(DAILY, "(r.v)", "(2 * r.v)")
    virtual.release()
    assert sums(virtual) == [10] * 4 + [20] * 6


def test_a_loss_is_refused_until_it_is_allowed_and_the_old_table_is_kept_for_a_week(site):
    site.configure('[build]\nhistory_loss = "refuse"')
    outlive_input(site, header="")
    assert "a build is refused without --allow-history-loss" in site.run("plan", "--changed").stdout
    assert "keep_history" in site.refused("--changed")

    (history,) = site.build("--changed", "--allow-history-loss")["history"]
    kept = history["kept_table"]
    assert (sums(site), sums(site, kept)) == ([10] + [20] * 6, [10] * 10)
    assert site.json("janitor", "--apply")["deleted_object_names"] == []

    for sweep in (("janitor", "--apply"), ("build", "--auto-approve")):
        old = "_streambuild_kept_20010101T000000Z_tbl__daily"
        stamp = f'{{"stb_project":"test","stb_relation":"{old}"}}'
        site.db.run(f"CREATE TABLE {old} AS {kept} COMMENT '{stamp}'")
        site.db.run(f"CREATE TABLE IF NOT EXISTS {old}_of_theirs AS {kept}")
        assert site.json("janitor")["expired_kept_tables"] == [old]
        site.run(*sweep)
        assert {name for name in site.db.tables() if "_kept_" in name} == {kept, f"{old}_of_theirs"}
