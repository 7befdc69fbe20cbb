"""What a plan selects, shows and refuses."""

import json
import re
import shutil

import pytest
from rig.site import LINEAGE, PARSED, Site
from rig.waiting import wait_until

EVENTS = "pipelines/pl__main/events.sql"
TOTALS = "pipelines/pl__main/totals.sql"


@pytest.fixture
def fresh(site, dead_topic):
    """A Kafka project that has not been built, and whose broker is down."""
    site.kafka_project(dead_topic)
    sql = """SELECT t.k::UInt8 AS k, count()::UInt64 AS n FROM __ref("totals") AS t
             JOIN __ref("sibling") AS s ON s.k = t.k GROUP BY k"""
    site.model("report", sql, "kind view", pipeline="reports")
    return site


@pytest.fixture
def built(fresh):
    fresh.build()
    return fresh


def writing_verbs(proxy):
    """The server's check of a table's definition, as a temporary table, leaves nothing."""
    writes = (x.sql for x in proxy.seen if x.may_write())
    return {sql.split()[0] for sql in writes if not sql.startswith("CREATE TEMPORARY TABLE")}


def test_a_plan_only_reads_where_its_build_writes(built, proxy):
    built.edit(EVENTS, "order_by [id]", "order_by [k, id]")
    assert "events" in built.scope("--changed")
    assert writing_verbs(proxy) == set()
    built.build("--changed")
    assert writing_verbs(proxy) >= {"CREATE", "DROP", "INSERT", "ALTER"}


def test_a_plan_changes_nothing_and_needs_no_database(fresh, proxy):
    first = fresh.run("plan", "--json").stdout
    assert first == fresh.read("target/run/plan/plan.json") == fresh.run("plan", "--json").stdout
    assert fresh.db.server.rows(f"EXISTS DATABASE {fresh.db.name}") == [[0]]
    assert proxy.seen
    assert writing_verbs(proxy) == set()

    plan = json.loads(first)
    assert (plan["mode"], plan["selection_mode"], plan["teardown"]) == ("direct", "all_models", [])
    assert plan["prerequisite_scope"] == [
        {
            "key": {"resource_type": "source", "name": "feed"},
            "relation_names": ["raw__feed"],
            "present": False,
            "framework_managed": True,
        }
    ]
    steps = sorted((fresh.root / "target/run/plan/steps").iterdir())
    assert steps[0].name == "0001_prepare_target_database.sql.template"
    assert "\n".join(s.read_text() for s in steps) == fresh.read(
        "target/run/plan/workflow.template.sql"
    )

    # A plan keeps the step files that are right, and no others.
    texts = {step.name: step.read_text() for step in steps}
    steps[0].write_text("edited")
    steps[1].unlink()
    steps[1].symlink_to(fresh.root / EVENTS)
    fresh.write("target/run/plan/steps/9999_left_over.sql.template", "SELECT 1")
    model = fresh.read(EVENTS)
    fresh.run("plan")
    assert {step.name: step.read_text() for step in steps[0].parent.iterdir()} == texts
    assert fresh.read(EVENTS) == model


def test_a_build_succeeds_while_the_broker_is_down(fresh):
    result = fresh.run("build", "--auto-approve", "--json")
    # Two pipelines read the source, and its offsets are looked after once.
    assert len(re.findall(r"ask Kafka at 127.0.0.1:\d+ about source 'feed'", result.stderr)) == 1
    assert json.loads(result.stdout)["created_sources"] == ["kafka__feed", "raw__feed", "mv__feed"]
    assert fresh.run("build", "--auto-approve").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--select evnts", "did you mean 'events'"),
        ("--json --events", "exclude each other"),
    ],
)
def test_a_bad_request_is_refused_before_connecting(fresh, proxy, arguments, message):
    assert message in fresh.refused(*arguments.split())
    assert proxy.seen == []


def test_max_pipelines_limits_builds_but_not_plans(built):
    built.configure("[build]\nmax_pipelines = 2")
    assert "'pl__main', 'pl__other' and 'pl__reports'" in built.refused()
    built.run("plan")
    built.build("--select", "sibling")


def test_an_unchanged_project_has_no_changes_whatever_the_server_respells(fresh, dead_topic):
    fresh.kafka_source(
        "feed",
        dead_topic,
        retention={"duration": "48h", "cap_at": "landed"},
        settings={"kafka_thread_per_consumer": True, "kafka_num_consumers": 1},
    )
    fresh.model(
        "odd",
        f"""select 1::INT as id, 'a'::LowCardinality( String ) s, 2::Decimal64(2) AS d,
        now()::datetime AS t, {LINEAGE} from __source('feed') -- the end""",
        """order_by ["id", "toDate( t )"], partition_by "toYYYYMM(t)", engine "MergeTree",
           ttl "t + INTERVAL 30 DAY", settings (index_granularity 1024)""",
    )
    fresh.build()
    plan = fresh.json("plan", "--changed")
    assert (plan["execution_scope"], plan["warnings"]) == ([], [])
    before = fresh.db.user_tables()
    assert "No changes" in fresh.run("build", "--changed").stdout
    assert fresh.db.user_tables() == before


def test_the_plan_shows_sql_and_schema_diffs(built):
    built.edit(
        TOTALS, "count()::UInt64 AS n", "count()::UInt32 AS n, 1::UInt8 AS one" + "\n-- note" * 20
    )
    built.edit(TOTALS, "-- note, sum", "-- note\n, sum")
    text = built.run("plan", "--changed").stdout
    for part in (
        "-/+ totals",
        "~ column n: UInt64 -> UInt32",
        "+ column one UInt8",
        "--verbose shows all",
        "totals from tbl__events: exact",
        "source feed,",
        "'pl__main' and 'pl__other'",
        "Plan: 3 to drop, 3 to create, 1 to replay, 1 to pause.",
    ):
        assert part in text
    assert "\x1b" not in text
    assert built.run("plan", "--changed", "-v").stdout.count("+-- note") == 20
    change = built.json("plan", "--changed")["entries"][0]["sql_change"]
    assert change["status"] == "query_changed"
    assert "\n-SELECT u.k::UInt8 AS k, count()::UInt64" in change["unified_diff"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sum(u.v)", "sum(u.vv)", "totals.sql:2:"),
        ("sum(u.v)", "summ(u.v)", "summ"),
        ("::Int64", "::Strng", "Strng"),
        ("sum(u.v)", "uniq(_part)", "unknown column '_part'"),
        ("sum(u.v)::Int64", "[(1, 2)]::Nested(a Int8, b Int8)", "Array(Tuple(...))"),
        ("SummingMergeTree()", "SummingMergeTree(nope)", "nope"),
        ("order_by [k]", "order_by [k], settings (no_such_setting 1)", "no_such_setting"),
    ],
)
@pytest.mark.sweep
def test_a_typo_never_costs_a_table(built, old, new, message):
    built.edit(TOTALS, old, new)
    assert message in built.refused()


def test_a_failed_plan_leaves_the_earlier_files(built):
    earlier = built.run("plan", "--json").stdout
    built.edit(TOTALS, "sum(u.v)", "sum(u.vv)")
    built.run("plan", code=1)
    assert built.read("target/run/plan/plan.json") == earlier


@pytest.mark.parametrize("lost", ["kafka__feed", "mv__feed"])
@pytest.mark.sweep
def test_changed_restores_a_part_of_a_source_that_was_dropped(built, lost):
    built.db.run(f"DROP TABLE {lost}")
    assert "sibling" not in built.scope("--changed")
    built.build("--changed")
    assert lost in built.db.tables()
    assert built.scope("--changed") == {}


def test_a_catalog_that_is_read_during_a_drop_is_read_again(built, proxy):
    def drop_between_the_reads(exchange):
        if exchange.matches("system.columns"):
            built.db.run("DROP TABLE IF EXISTS tbl__sibling")

    proxy.rule = drop_between_the_reads
    assert set(built.scope("--changed")) == {"sibling", "report"}


def test_another_checkout_of_the_project_has_the_same_history(built, tmp_path):
    other = Site(shutil.copytree(built.root, tmp_path / "elsewhere"), built.db)
    assert other.scope("--changed") == {}
    (other.root / "pipelines/pl__reports/report.sql").unlink()
    other.model("report_2", 'SELECT k::UInt8 AS k FROM __ref("totals")', "kind view", "reports")
    assert other.json("plan")["leftover_relation_names"] == ["view__report"]


@pytest.mark.slow
def test_a_table_can_become_a_view_and_back(built):
    built.edit(
        TOTALS, 'engine "SummingMergeTree()", order_by [k]', "kind view, relation_name tbl__totals"
    )
    (built.root / "pipelines/pl__reports/report.sql").write_text(
        "MODEL (kind view); SELECT 1::UInt8 AS a"
    )
    assert "mv__totals" in built.build("--changed")["dropped"]
    built.totals_model("totals", "events")
    assert built.build("--changed")["created"] == ["tbl__totals", "mv__totals"]


def test_a_table_too_large_for_the_server_to_drop_is_found_in_the_plan(site):
    site.adopted_project(rows=1000)
    site.build()
    with (site.root / "streambuild_project.toml").open("a") as file:
        file.write("settings = { max_table_size_to_drop = 2000 }\n")
    assert "max_table_size_to_drop" in site.refused()
    site.build("--select", "totals")  # its snapshot is over the limit, but costs nothing to drop


@pytest.mark.parametrize("mode", ["offsets", "timestamp", "cursor"])
@pytest.mark.sweep
def test_history_that_has_expired_from_the_anchor_is_warned_of(site, mode):
    site.adopted_project(mode)
    site.db.run("ALTER TABLE rides UPDATE at = at - INTERVAL 1 DAY WHERE id < 2", mutations_sync=1)
    site.build()
    assert site.warnings() == {}
    site.db.run("ALTER TABLE rides DELETE WHERE id < 2", mutations_sync=1)
    assert "'tbl__events' holds rows that are older" in site.warnings()["history_expired"]


def test_rows_really_expire_from_landing_tables_and_models(site, dead_topic):
    site.kafka_source("feed", dead_topic, retention={"duration": "2d"})
    site.model(
        "events",
        f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")',
        "order_by [id], retention (duration 1h, timestamp_column _replay_timestamp)",
    )
    site.build()
    site.db.run("""INSERT INTO raw__feed (_replay_offset, _replay_timestamp, _replay_landed_at)
        SELECT hours, now() - toIntervalHour(hours), now()
        FROM (SELECT arrayJoin([0, 2, 49]) AS hours)""")

    def offsets(table):
        site.db.run(f"OPTIMIZE TABLE {table} FINAL")
        return site.db.value(f"SELECT arraySort(groupArray(_replay_offset)) FROM {table}")

    wait_until(
        lambda: (offsets("raw__feed"), offsets("tbl__events")) == ([0, 2], [0]), "rows expire"
    )
