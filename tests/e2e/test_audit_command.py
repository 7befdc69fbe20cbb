"""`stb audit`, and the audits of a build."""

import pytest
from rig.waiting import wait_until
from rig.writers import Writers, busy

EVENTS = "pipelines/pl__main/events.sql"
HIGH = 'SELECT id FROM __ref("events") WHERE v >= {} ORDER BY id'


def write_audit(site, name, query, header=""):
    site.write(f"audits/{name}.sql", f"AUDIT ({header});\n{query}\n")


def results(site, *arguments, code=0):
    """By name, or for an unnamed audit by its file's stem."""
    return {
        each["name"] or each["file_path"].split("/")[-1].removesuffix(".sql"): each
        for each in site.json("audit", *arguments, code=code)["audit_results"]
    }


def statuses(site, *arguments, code=0):
    return {name: each["status"] for name, each in results(site, *arguments, code=code).items()}


def stored(site, columns):
    return site.db.rows(f"SELECT {columns} FROM _streambuild_node_results ORDER BY completed_at")


@pytest.fixture
def built(site):
    """events has the ids and values 0 to 9."""
    site.adopted_project()
    site.build()
    return site


def test_only_an_audit_of_severity_error_fails_the_command(built):
    write_audit(built, "clean", HIGH.format(10))
    write_audit(built, "many", HIGH.format(3), "severity warning, description 'Too high.'")
    write_audit(built, "typo", "SELECT nope FROM __ref(events)", "severity warning")
    document = built.json("audit")
    assert (document["error_failure_count"], document["warning_failure_count"]) == (0, 2)
    clean, many, typo = document["audit_results"]
    assert (clean["passed"], clean["name"], clean["sample_rows"]) == (True, None, [])
    assert (typo["status"], typo["failing_row_count"]) == ("error", 1)
    assert "nope" in typo["error_message"]
    assert (many["status"], many["passed"], many["failing_row_count"]) == ("warning", False, 7)
    assert many["sample_rows"] == [[3], [4], [5], [6], [7]]
    assert (many["referenced_model_names"], many["description"]) == (["events"], "Too high.")

    built.edit("audits/typo.sql", "warning", "error")
    assert statuses(built, code=1) == {"clean": "passed", "many": "warning", "typo": "error"}


def test_a_sample_keeps_types_and_shows_any_text_harmlessly(built):
    query = r"""SELECT arrayJoin([NULL, 'NULL', 'a\tb\n\x1b[2J']) AS note, v / 2 AS half
                FROM __ref(events) WHERE id = 1 -- the last line is a comment"""
    write_audit(built, "odd", query, "description 'Odd notes.'")
    sample = results(built, code=1)["odd"]["sample_rows"]
    assert sample == [[None, 0.5], ["NULL", 0.5], ["a\tb\n\x1b[2J", 0.5]]
    lines = built.run("audit", code=1).stdout.splitlines()
    assert lines[:2] == ["FAIL   odd: 3 rows (audits/odd.sql)", "       Odd notes."]
    assert [line.split()[0] for line in lines[2:5]] == ["note", "NULL", "'NULL'"]
    assert "\x1b" not in lines[5]
    assert lines[6:] == ["", "1 audit: 1 failed."]


def test_built_in_audits_find_bad_rows_among_those_that_keep_arriving(site):
    site.adopted_project()
    site.edit(EVENTS, "v::Int64", "nullIf(v, -1)::Nullable(Int64)")
    site.edit("pipelines/pl__main/totals.sql", "sum(u.v)", "sum(ifNull(u.v, 0))")
    site.edit(
        EVENTS,
        "order_by [id]",
        """order_by [id], audits [expression_is_true (expression "id < 1e9", name small)],
           columns (id (audits [unique]), v (audits [not_null]),
                    k (audits [accepted_values (values [0, 1, 2, 3, 4])]))""",
    )
    with Writers(site.db, [busy]):
        assert [audit["passed"] for audit in site.build()["audits"]] == [True] * 4
        assert set(statuses(site).values()) == {"passed"}
        rows = "(3, 0, 0), (20, 9, 0), (21, 0, -1), (2e9, 0, 0)"
        site.db.run(f"INSERT INTO rides (id, k, v) VALUES {rows}", async_insert=0)
        found = results(site, code=1)
    assert {name: [row[0] for row in each["sample_rows"]] for name, each in found.items()} == {
        "events.id.unique.1": [3],
        "events.k.accepted_values.1": [20],
        "events.v.not_null.1": [21],
        "small": [2 * 10**9],
    }


def test_it_says_so_when_an_audit_passed_on_an_empty_table(site):
    site.adopted_project(rows=0)
    write_audit(site, "high", HIGH.format(50))
    assert "1 passed on an empty table" in site.run("build", "--auto-approve").stdout
    assert "PASS   high, but 'events' is empty" in site.run("audit").stdout
    site.add_rides(0, 1)
    assert "empty" not in site.run("audit").stdout


def test_an_audit_runs_if_any_of_its_models_is_selected(built):
    assert "no audits" in built.run("audit").stdout
    write_audit(built, "e", HIGH.format(10))
    write_audit(built, "t", "SELECT k FROM __ref(totals) WHERE n = 0")
    write_audit(built, "es", "SELECT id FROM __ref(events) EXCEPT SELECT id FROM __ref(sibling)")
    assert sorted(results(built, "-s", "totals")) == ["t"]
    assert sorted(results(built, "-s", "+totals")) == ["e", "es", "t"]
    assert sorted(results(built, "-s", "pipeline:pl__other")) == ["es"]
    assert "ends in '+'" in built.run("audit", "-s", "events+", code=1).stderr
    (built.root / "audits/t.sql").unlink()
    assert "no audit reads 'totals'" in built.run("audit", "-s", "totals", code=1).stderr


def test_an_audit_of_an_unbuilt_model_is_deferred_and_creates_nothing(site):
    site.adopted_project()
    site.db.drop()
    write_audit(site, "high", HIGH.format(0))
    result = results(site)["high"]
    assert (result["status"], result["passed"]) == ("deferred", False)
    assert result["missing_relation_names"] == ["events"]
    assert statuses(site, "--force", code=1) == {"high": "error"}
    assert site.db.tables() == {}


def test_a_warm_up_runs_from_the_latest_build_by_the_warehouses_clock(site):
    site.adopted_project()
    site.write("pipelines/pl__main/pipeline.toml", "audit_defaults.warmup = '1h'")
    write_audit(site, "cold", HIGH.format(0))
    write_audit(site, "soon", HIGH.format(10), "warmup 1s")
    site.build()
    assert stored(site, "trigger, status") == [["build", "deferred"]] * 2

    end = site.db.value("""SELECT toString(max(applied_at) + INTERVAL 1 HOUR, 'UTC')
        FROM _streambuild_direct_fingerprints WHERE logical_model_identity LIKE '%.events'""")
    assert results(site)["cold"]["deferred_until"] == end
    assert f"warming up until {end[:19]} UTC" in site.run("audit").stdout
    wait_until(lambda: statuses(site) == {"cold": "deferred", "soon": "passed"}, "one is warm")
    assert statuses(site, "--force", code=1) == {"cold": "failed", "soon": "passed"}


def test_a_build_runs_the_audits_within_its_scope_and_leaves_its_tables_live(built):
    write_audit(built, "a_typo", "SELECT nope FROM __ref(totals)", "name typo, severity warning")
    write_audit(built, "both", "SELECT 1 FROM __ref(events), __ref(totals)", "name both")
    write_audit(built, "some", "SELECT k FROM __ref(totals)", "name some, severity warning")
    audits = built.build("--select", "totals")["audits"]
    assert {a["name"]: a["failing_row_count"] for a in audits} == {"typo": 1, "some": 5}

    result = built.run("build", "--auto-approve", code=1)
    assert "FAIL   both: 50 rows" in result.stdout
    assert "audit 'both' failed" in result.stderr
    built.add_rides(10, 5)
    built.expect_each_once(15)
    assert built.scope("--changed") == {}


def test_results_are_recorded_and_only_a_change_of_meaning_is_drift(built):
    def drift_after(old, new, path="audits/moved.sql"):
        built.edit(path, old, new)
        return results(built, code=None)["high"]["drift"]

    write_audit(built, "high", HIGH.format(8), "severity warning")
    built.run("audit")
    sample = "JSONExtractRaw(payload_json, 'sample_rows')"
    assert stored(built, f"node_name, trigger, status, severity, failure_count, {sample}") == [
        ["high", "manual", "warning", "warning", 2, "[[8],[9]]"]
    ]
    (built.root / "audits/high.sql").unlink()
    write_audit(built, "moved", HIGH.format(8), "name high, severity warning")

    assert drift_after("WHERE", "/* only */\n where") == []
    assert drift_after(">= 8", ">= 9") == ["definition", "execution"]
    assert drift_after("warning", "error") == ["binding"]
    assert drift_after("error", "error, every 1h") == ["schedule"]
    built.edit(EVENTS, "order_by", "relation_name renamed, order_by")
    assert results(built, "--force", code=1)["high"]["drift"] == ["execution"]


def test_in_virtual_mode_it_reads_what_is_published_and_warms_up_from_then(site):
    site.configure('[defaults]\npipeline_mode = "virtual"')
    site.adopted_project()
    write_audit(site, "cold", HIGH.format(10), "warmup 1h")
    write_audit(site, "high", HIGH.format(10))
    site.build()
    assert statuses(site) == {"cold": "deferred", "high": "deferred"}
    site.run("deployment", "promote", "--latest")

    site.edit(EVENTS, "v::Int64", "(v + 1)::Int64")
    site.build()
    staged = site.json("deployment", "audit", "--latest")
    assert staged["assessment"] == "not_ready"
    assert [each["status"] for each in staged["quality_check_results"]] == ["failed"] * 2
    assert statuses(site) == {"cold": "deferred", "high": "passed"}

    site.run("deployment", "promote", "--latest")
    found = results(site, code=1)
    assert found["high"]["sample_rows"] == [[9]]
    assert found["cold"]["deferred_until"] == site.db.value(
        """SELECT toString(max(published_at) + INTERVAL 1 HOUR, 'UTC')
           FROM _streambuild_virtual_publications"""
    )


def test_a_lost_connection_ends_the_run_and_is_no_verdict(built, proxy):
    write_audit(built, "a", HIGH.format(10))
    write_audit(built, "b", HIGH.format(11))
    proxy.rule = lambda exchange: exchange.matches(">= 11") and exchange.cut()
    result = built.run("audit", code=1)
    assert result.stdout == "PASS   a\n"
    assert "could not run audit 'b'" in result.stderr
    assert stored(built, "node_name") == [["a"]]
