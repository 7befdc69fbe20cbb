"""No rebuild loses history without a word, and none is said to that does not."""

import random

import pytest
from rig.site import LINEAGE, PARSED, SUMMING

LANDED = """INSERT INTO raw__feed (kafka_topic, kafka_value, _replay_offset, _replay_timestamp,
    _replay_landed_at) SELECT 't', toJSONString(map('id', number, 'k', number % 5, 'v', 1)), number,
    now() - toIntervalDay(if(number < 900, 3, 0)) AS at, at FROM numbers(1000)"""
OF_RIDES = 'FROM __source("feed")'
MODELS = {
    "copy": (f"SELECT id::UInt64 AS id {OF_RIDES}", "order_by [id]"),
    "some": (f"SELECT id::UInt64 AS id, k::UInt8 AS k {OF_RIDES} WHERE k < 3", "order_by [id]"),
    "counts": (f"SELECT k::UInt8 AS k, count()::UInt64 AS n {OF_RIDES} GROUP BY k", SUMMING),
    "debts": (f"SELECT k::UInt8 AS k, (-1 - v)::Int64 AS n {OF_RIDES}", SUMMING),
    "partials": (
        f"SELECT k::UInt8 AS k, count()::UInt64 AS n {OF_RIDES} GROUP BY k",
        "order_by [k]",
    ),
    "below": ('SELECT k::UInt8 AS k, count()::UInt64 AS n FROM __ref("some") GROUP BY k', SUMMING),
    "latest": (
        f"SELECT id::UInt64 AS id {OF_RIDES}",
        'engine "ReplacingMergeTree()", order_by [id]',
    ),
    "people": (
        f"""SELECT k::UInt8 AS k, uniqExactState(id)::AggregateFunction(uniqExact, UInt64) AS n
            {OF_RIDES} GROUP BY k""",
        'engine "AggregatingMergeTree()", order_by [k]',
    ),
    "sums": ('SELECT 0::UInt8 AS k, sum(n)::UInt64 AS n FROM __ref("counts")', SUMMING),
}
SIZES = {"people": "uniqExactMerge(n)", "latest": "uniqExact(id)"} | dict.fromkeys(
    ("counts", "debts", "partials", "below", "sums"), "abs(sum(n))"
)
REMOVALS = {
    "nothing": [],
    "an unused TTL": ["ALTER TABLE rides MODIFY TTL toDateTime(at) + INTERVAL 9 YEAR"],
    "expiry": ["ALTER TABLE rides MODIFY TTL toDateTime(at) - 1 WHERE id < {n}"],
    "a mutation": ["ALTER TABLE rides DELETE WHERE id % 7 = {n} % 7"],
    "a lightweight delete": ["DELETE FROM rides WHERE id BETWEEN {n} AND {n} + 9"],
    "a dropped part": ["ALTER TABLE rides DROP PART 'all_2_2_0'"],
    "truncation": ["TRUNCATE TABLE rides"],
}


def losses(site, *arguments):
    warnings = site.json("plan", *arguments)["warnings"]
    return {
        warning["root_key"]["name"].removeprefix("tbl__"): warning["message"]
        for warning in warnings
        if warning["warning_code"] == "history_expired"
    }


def sizes(site):
    figures = [f"(SELECT {SIZES.get(name, 'count()')} FROM tbl__{name})" for name in MODELS]
    return dict(zip(MODELS, site.db.rows(f"SELECT {', '.join(figures)}")[0], strict=True))


def build_every_kind(site):
    site.adopted_project(rows=0)
    for path in site.root.glob("pipelines/*/*.sql"):
        path.unlink()
    (site.root / "pipelines/pl__other").rmdir()
    for name, (sql, header) in MODELS.items():
        site.model(name, sql, header)
    site.build()
    site.db.run("SYSTEM STOP MERGES rides")
    for first in range(0, 300, 100):
        site.add_rides(first, 100)


@pytest.mark.parametrize("removal", REMOVALS)
@pytest.mark.sweep
def test_the_plan_names_just_the_models_that_a_rebuild_makes_smaller(site, removal):
    build_every_kind(site)
    if "part" not in removal:
        site.db.run("SYSTEM START MERGES rides")
    for sql in REMOVALS[removal]:
        site.db.run(sql.format(n=random.Random(removal).randrange(10, 200)), mutations_sync=1)
    before, warned = sizes(site), losses(site)
    site.build()
    shrunk = {name for name, size in sizes(site).items() if size < before[name]}

    assert bool(shrunk) == (removal not in ("nothing", "an unused TTL"))
    unsure = {name for name, message in warned.items() if " may " in message}
    assert warned.keys() - unsure <= shrunk <= warned.keys()
    assert unsure <= ({"people", "sums"} if REMOVALS[removal] else set())


def test_rows_that_were_put_into_a_model_by_hand_are_history_too(site):
    build_every_kind(site)
    site.db.run("INSERT INTO tbl__counts VALUES (1, 5000)")
    warned = losses(site)
    assert warned.keys() == {"counts", "sums"}
    assert "5,300 as the sum of 'n', against 300" in warned["counts"]


def test_an_input_that_is_too_large_to_recount_is_judged_by_what_it_shows(site):
    site.adopted_project(rows=0)
    site.build()
    site.add_rides(0, 4_000_000)
    assert losses(site) == {}
    site.db.run(
        "ALTER TABLE rides MODIFY TTL toDateTime(at) - 1 WHERE id = 7",
        materialize_ttl_after_modify=0,
    )
    warned = losses(site)
    assert warned.keys() == {"events", "totals", "sibling"}
    assert all("may hold history" in message for message in warned.values())


def test_a_lightweight_delete_of_the_first_rows_of_every_part_is_noticed(site):
    site.adopted_project()
    site.build()
    site.db.run("DELETE FROM rides WHERE id < 3")
    assert "events" in losses(site, "--select", "events")


def test_rows_that_would_not_pass_a_join_again_are_history(site):
    site.adopted_project()
    site.model(
        "joined",
        """SELECT e.id::UInt64 AS id FROM __ref("events") AS e
           JOIN __ref("sibling", ref_type="reference") AS s ON s.id = e.id""",
    )
    site.build()
    assert losses(site, "--select", "joined") == {}
    site.db.run("DELETE FROM tbl__sibling WHERE id < 9")
    assert "10 rows, against 1" in losses(site, "--select", "joined")["joined"]


def test_a_time_that_a_model_rounds_down_is_no_older_history(site):
    site.adopted_project()
    query = f"""SELECT toStartOfYear(at)::DateTime AS _replay_timestamp, count()::UInt64 AS n
                {OF_RIDES} GROUP BY _replay_timestamp"""
    site.model("yearly", query, "order_by [_replay_timestamp]")
    site.build()
    assert losses(site) == {}


def expired_landing(site, dead_topic):
    site.kafka_project(dead_topic)
    query = """SELECT (JSONExtractUInt(kafka_value, 'k'))::UInt8 AS k, count()::UInt64 AS n
               FROM __source("feed") GROUP BY k"""
    site.model("rollup", query, SUMMING, pipeline="other")


def expire(db):
    db.run(
        "ALTER TABLE raw__feed MODIFY TTL toDateTime(_replay_landed_at) + INTERVAL 1 DAY",
        mutations_sync=1,
    )
    assert db.count("raw__feed") == 100


def test_every_model_over_an_expired_landing_table_is_named(site, dead_topic):
    expired_landing(site, dead_topic)
    site.build()
    site.db.run(LANDED)
    assert losses(site) == {}
    expire(site.db)
    warned = losses(site)
    assert warned.keys() == {"events", "totals", "sibling", "rollup"}
    assert "1,000 as the sum of 'n', against 100" in warned["rollup"]
    assert losses(site, "--select", "totals") == {}

    site.db.run("DROP TABLE raw__feed")
    assert all("its topic still retains" in message for message in losses(site).values())
    assert losses(site).keys() == warned.keys()


@pytest.mark.slow
def test_a_version_with_less_history_is_not_ready(virtual, dead_topic):
    expired_landing(virtual, dead_topic)
    virtual.release()
    virtual.db.run(LANDED)
    expire(virtual.db)
    arguments = ("--select", "rollup", "--full-refresh")
    assert losses(virtual, *arguments).keys() == {"rollup"}
    staged = virtual.stage(*arguments)
    audit = virtual.json("deployment", "audit", staged, code=None)
    assert (audit["assessment"], audit["warning_codes"]) == ("caution", ["history_lost"])
    assert "against 100" in virtual.run("deployment", "audit", staged, code=None).stdout
    # As an earlier release would have staged it.
    virtual.db.run("DROP TABLE _streambuild_replay_notes")
    virtual.db.run(f"ALTER TABLE tbl__rollup__{staged} MODIFY COMMENT ''")
    assert "larger sum of 'n'" in virtual.run("deployment", "audit", staged, code=None).stdout

    today = virtual.db.value("SELECT toString(now() - INTERVAL 1 DAY, 'UTC')").replace(" ", "T")
    assert losses(virtual, "--select", "events", "--start-time", today) == {}


def test_a_start_time_is_a_loss_only_if_there_are_older_rows(site, dead_topic):
    site.kafka_project(dead_topic)
    site.build()
    site.db.run(LANDED)
    assert losses(site, "--select", "events", "--start-time", "2001-01-01") == {}
    warned = losses(site, "--select", "events", "--start-time", "2099-01-01")
    assert warned.keys() == {"events", "totals"}
    assert "before the start time" in warned["totals"]


def merging_parent(site, dead_topic):
    site.kafka_source("feed", dead_topic)
    header = 'engine "ReplacingMergeTree()", order_by [k]'
    site.model("parent", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")', header)
    site.model("child", 'SELECT id::UInt64 AS id FROM __ref("parent")')


@pytest.mark.parametrize("fixture", ["site", "virtual"])
@pytest.mark.sweep
def test_a_replay_from_a_table_that_merges_rows_is_not_called_exact(request, fixture, dead_topic):
    site = request.getfixturevalue(fixture)
    anew = ["--full-refresh"] if fixture == "virtual" else []
    build = site.release if fixture == "virtual" else site.build
    merging_parent(site, dead_topic)
    build()
    site.db.run(LANDED)
    plan = site.run("plan", "--select", "child", *anew).stdout
    assert "the result will differ" in plan and "select 'parent' too" in plan
    assert ": exact" not in plan
    assert losses(site, "--select", "child", *anew).keys() == {"child"}

    assert site.warnings("--select", "child", "parent", *anew) == {}
    build("--select", "child", "parent", *anew)
    assert site.db.count("tbl__child") == 1000


def test_a_child_that_waits_for_a_join_is_not_replayed_from_a_merging_parent(site, dead_topic):
    merging_parent(site, dead_topic)
    site.model("names", f'SELECT {PARSED} FROM __source("feed") WHERE id < 5')
    site.model(
        "child",
        """SELECT p.id::UInt64 AS id FROM __ref("parent") AS p
           LEFT JOIN __ref("names", ref_type="reference") AS n ON n.id = p.k""",
    )
    site.build()
    site.db.run(LANDED)
    assert {replay["delivery"] for replay in site.build()["replays"]} == {"exact"}
    assert site.db.count("tbl__child") == 1000
