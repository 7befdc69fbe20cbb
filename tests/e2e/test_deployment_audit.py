"""Whether a staged deployment is judged ready."""

import pytest
from rig.virtual import EVENTS

LATER = """INSERT INTO rides SELECT number, {k}, 0, number % 2, number, number,
           now64(3) + INTERVAL 1 HOUR FROM numbers(100, 2)"""


def assess(site, deployment="--latest"):
    result = site.json("deployment", "audit", deployment)
    return result["assessment"], result["warning_codes"]


def restage(site, name="events"):
    return site.stage("--select", name, "--full-refresh")


@pytest.mark.parametrize("mode", ["offsets", "timestamp"])
@pytest.mark.sweep
def test_a_table_that_missed_rows_is_not_ready_beyond_the_maximum_lag(virtual, mode):
    virtual.adopted_project(mode)
    first = virtual.stage()
    assert assess(virtual) == ("ready", [])
    virtual.promote(first)
    second = restage(virtual)
    assert assess(virtual) == ("ready", [])

    virtual.db.run(f"DETACH TABLE mv__events__{second}")
    virtual.db.run(LATER.format(k=0))
    virtual.db.run(f"ATTACH TABLE mv__events__{second}")
    result = virtual.json("deployment", "audit", second)
    (root,) = result["root_results"]
    assert (result["assessment"], root["row_delta"]) == ("not_ready", -2)
    if mode == "offsets":
        summary = root["offset_catchup_summary"]
        assert (summary["lagging_partition_count"], summary["max_offset_gap"]) == (2, 92)
        assert summary["max_lag_seconds"] >= 3600
    else:
        assert root["scalar_catchup_summary"]["lag_seconds"] >= 3600

    virtual.configure('[defaults.deployment_readiness]\nmaximum_lag = "2h"')
    assert assess(virtual) == ("ready", [])
    virtual.configure(
        '[defaults.deployment_readiness]\nmaximum_lag = "2h"\nminimum_staged_row_ratio = 0.9'
    )
    assert assess(virtual) == ("caution", ["low_row_ratio"])


@pytest.mark.parametrize("mode", ["offsets", "timestamp"])
@pytest.mark.sweep
def test_a_filter_that_leaves_out_the_newest_rows_has_still_caught_up(virtual, mode):
    virtual.adopted_project(mode)
    virtual.release()
    virtual.edit(EVENTS, '__source("feed")', '__source("feed") WHERE k != 9 AND id % 2 = 0')
    virtual.stage()
    virtual.configure("[defaults.deployment_readiness]\nminimum_staged_row_ratio = 0.1")
    virtual.db.run(LATER.format(k=9))
    assert assess(virtual) == ("ready", [])


def test_an_aggregate_is_ready_while_its_input_flows_into_it(virtual):
    virtual.adopted_project()
    first = virtual.release()
    virtual.db.run(f"SYSTEM STOP MERGES tbl__totals__{first}")
    for start in (10, 20, 30):
        virtual.add_rides(start, 10)
    restage(virtual, "totals")
    assert assess(virtual) == ("ready", [])
    virtual.db.run(f"DROP VIEW mv__events__{first}")
    assert assess(virtual) == ("caution", ["not_fed"])


@pytest.mark.slow
def test_empty_missing_and_unmeasurable_tables(virtual):
    virtual.adopted_project("offsets", rows=0)
    virtual.release()
    assert assess(virtual, restage(virtual)) == ("caution", ["empty_replay_source"])
    virtual.add_rides(0, 10)
    assert assess(virtual, restage(virtual, "sibling")) == ("caution", ["lag_unknown"])

    second = restage(virtual)
    table = f"tbl__events__{second}"
    virtual.db.run(f"ALTER TABLE {table} DELETE WHERE _replay_partition = 1", mutations_sync=1)
    assert assess(virtual) == ("caution", ["missing_staged_partition"])
    virtual.db.run(f"TRUNCATE TABLE {table}")
    assert assess(virtual) == ("not_ready", ["staged_table_empty"])
    virtual.promote(second)  # it is only advice
    virtual.db.run(f"DROP TABLE {table}")
    assert assess(virtual) == ("caution", ["physical_missing", "staged_table_missing"])


def test_audits_read_the_staged_tables_and_stable_views_for_the_rest(virtual):
    virtual.adopted_project()
    agree = """AUDIT (severity {}); SELECT 1 AS n WHERE (SELECT sum(v) FROM __ref("totals"))
               != (SELECT sum(v) FROM __ref("events"))"""
    virtual.write("audits/agree.sql", agree.format("error"))
    virtual.write("audits/other.sql", 'AUDIT (); SELECT id FROM __ref("sibling")')
    virtual.release()
    virtual.scale_totals(2)
    virtual.stage()
    result = virtual.json("deployment", "audit", "--latest")
    checks = [(c["file_path"], c["passed"]) for c in result["quality_check_results"]]
    assert (result["assessment"], checks) == ("not_ready", [("audits/agree.sql", False)])
    assert virtual.db.rows("SELECT trigger, status FROM _streambuild_node_results") == [
        ["deployment", "failed"]
    ]
    virtual.write("audits/agree.sql", agree.format("warning"))
    assert assess(virtual) == ("ready", [])
