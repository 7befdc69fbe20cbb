"""Settings that would spoil a result, stop a run halfway, or reach replays but not live rows."""

import itertools
import os
import signal

import pytest
from rig.project import Project
from rig.proxy import Step
from rig.waiting import wait_until
from rig.warehouse import Server
from rig.writers import Writers, busy
from test_adopt_command import HAND_MADE, NONE, make_by_hand, surplus, write_models
from test_grants import admit, as_user

pytestmark = pytest.mark.xdist_group("settings")

PROJECT_FILE = "streambuild_project.toml"
EVENTS = "pipelines/pl__main/events.sql"
ROWS = 1000


def breaking(mode, *limits):
    return {f"{mode}_overflow_mode": "break"} | dict.fromkeys(limits, 1)


READ_CUT = breaking("read", "max_rows_to_read")
# Every one at once, so that each statement of a run meets all those that bear on it.
LIMITS = (
    READ_CUT
    | breaking("result", "max_result_rows")
    | breaking("sort", "max_rows_to_sort")
    | breaking("set", "max_rows_in_set")
    | breaking("join", "max_rows_in_join")
    | breaking("distinct", "max_rows_in_distinct")
    | {"group_by_overflow_mode": "any", "max_rows_to_group_by": 1, "max_block_size": 100}
)
FILTERS = {
    "limit": 1,
    "offset": 1,
    "additional_result_filter": "0",
    "use_query_cache": 1,
    "query_cache_system_table_handling": "save",
    "query_cache_nondeterministic_function_handling": "save",
}
ALTERATIONS = {
    "final": 1,
    "aggregate_functions_null_for_empty": 1,
    "empty_result_for_aggregation_by_empty_set": 1,
    "materialized_views_ignore_errors": 1,
    "wait_for_async_insert": 0,
    "create_if_not_exists": 1,
    "data_type_default_nullable": 1,
    "ignore_drop_queries_probability": 1,
    "extremes": 1,
    "describe_compact_output": 1,
    "date_time_output_format": "unix_timestamp",
    "format_tsv_null_representation": "nil",
    "output_format_tsv_crlf_end_of_line": 1,
    "output_format_json_array_of_rows": 1,
}
CONVENIENCES = [
    "async_insert",
    "allow_suspicious_fixed_string_types",
    "allow_suspicious_low_cardinality_types",
    "materialized_views_ignore_errors",
    "max_partitions_per_insert_block",
    "max_table_size_to_drop",
]

# Each user's settings, and the names of those that the user may not change.
PROFILES = {
    "limited": (LIMITS, []),
    "filtered": (FILTERS, []),
    "altered": (ALTERATIONS, []),
    "hurried": ({"timeout_overflow_mode": "break", "max_execution_time": 0.3}, []),
    "bound_to_mode": (READ_CUT, ["read_overflow_mode"]),
    "bound_to_limit": (READ_CUT | {"max_rows_to_read": 10**6}, ["max_rows_to_read"]),
    "bound_to_both": (READ_CUT | {"max_rows_to_read": 500}, list(READ_CUT)),
    "bound_to_filter": ({"additional_result_filter": "0"}, ["additional_result_filter"]),
    "bound_to_token": ({}, ["insert_deduplication_token"]),
    "bound_to_first": ({"limit": 500}, ["limit"]),
    "unlimited": ({"limit": 0}, ["limit"]),
    "rushed": ({"timeout_overflow_mode": "break", "max_execution_time": 0.000001}, []),
    "capped": ({"max_rows_to_read": 500}, []),
    "constrained": ({}, CONVENIENCES),
    "dropper": ({"max_table_size_to_drop": 1}, ["max_table_size_to_drop"]),
    "analyst": ({"readonly": 1, "result_overflow_mode": "break", "max_result_rows": 9999}, []),
    "onlooker": ({"readonly": 1}, []),
    "joiner": ({"join_use_nulls": 1, "session_timezone": "America/New_York"}, []),
    "veteran": ({"compatibility": "24.3"}, []),
    "forcer": ({"force_primary_key": 1}, []),
}


def profile_xml(name, settings, fixed):
    values = "".join(f"<{key}>{value}</{key}>" for key, value in settings.items())
    constraints = "".join(f"<{key}><readonly/></{key}>" for key in fixed)
    return f"""<clickhouse>
        <profiles><{name}>{values}<constraints>{constraints}</constraints></{name}></profiles>
        <users><{name}><profile>{name}</profile></{name}></users></clickhouse>"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = Project(tmp_path_factory.mktemp("profiles"))
    everything = ["GRANT ALL ON *.*"]
    users = dict.fromkeys(PROFILES, everything)
    users["workless"] = [*everything, "REVOKE INSERT ON work._streambuild_work_*"]
    admit(home, users)
    for name, profile in PROFILES.items():
        home.write(f".streambuild/engine/users.d/with_{name}.xml", profile_xml(name, *profile))
    server = Server(home.root)
    yield server
    server.stop()


@pytest.fixture
def built(site):
    site.adopted_project(rows=ROWS, granularity=10)
    site.build()
    return site


def set_for_connection(site, text):
    site.configure()
    site.write(
        PROJECT_FILE, f"{site.read(PROJECT_FILE)}[targets.dev.connection.settings]\n{text}\n"
    )


def set_for_replays(site, text):
    site.edit(EVENTS, "order_by [id]", f"order_by [id], execution_settings (replay ({text}))")


def insert_around_views(site, proxy):
    """From now on, five rides arrive after each statement that creates or drops a view."""
    firsts = itertools.count(10_000, 5)

    def rule(exchange):
        if exchange.step and exchange.sql.startswith(("CREATE MATERIALIZED VIEW", "DROP TABLE")):
            exchange.forward()
            site.add_rides(next(firsts), 5)

    proxy.rule = rule


@pytest.mark.parametrize("user", ["limited", "filtered", "altered"])
def test_a_profile_spoils_no_work_view_that_runs_as_its_user(site, proxy, user):
    site.adopted_project()
    insert_around_views(site, proxy)
    site.build(*as_user(user))
    rides = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [rides, rides, [rides[0], rides[2]]]


@pytest.mark.parametrize("user", ["limited", "filtered", "altered"])
def test_a_profile_spoils_no_work_view_of_an_adoption(site, proxy, user):
    security = "log DEFINER = CURRENT_USER SQL SECURITY DEFINER AS"
    make_by_hand(site.db, [sql.replace("log AS", security) for sql in HAND_MADE])
    write_models(site)
    insert_around_views(site, proxy)
    site.run("adopt", "--auto-approve", *as_user(user))
    assert surplus(site.db) == NONE


@pytest.mark.parametrize("user", ["limited", "filtered", "altered"])
@pytest.mark.slow
def test_a_profile_spoils_no_statement_in_either_mode(virtual, user):
    site, who = virtual, as_user(user)
    site.adopted_project(rows=ROWS, granularity=10)
    site.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"')
    site.write(
        "audits/odd.sql", 'AUDIT (severity warning); SELECT id FROM __ref("sibling") WHERE id < 7'
    )
    with Writers(site.db, [busy]):
        for factor in (2, 1):
            site.scale_totals(factor)
            assert "at least once" not in site.run("build", "--auto-approve", *who).stdout
            site.run("deployment", "promote", "--latest", *who)
    rides = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
    assert site.figures() == [rides, rides, [rides[0], rides[2]]]

    assert site.json("audit", *who)["audit_results"][0]["failing_row_count"] == 7
    second, first = site.states()
    diff = ("deployment", "diff", f"{first}:{second}", "--data")
    assert site.json(*diff, *who) == site.json(*diff)
    staged = site.stage("--select", "totals", "--full-refresh")
    site.run("deployment", "discard", staged, *who)
    assert site.db.is_tidy()
    assert not any(name.endswith(staged) for name in site.db.tables())
    plan = ("plan", "--select", "sibling")
    assert site.json(*plan, *who)["entries"] == site.json(*plan)["entries"]


@pytest.mark.slow
def test_a_time_limit_does_not_end_a_replay_early(site):
    site.adopted_project(rows=10, granularity=1)
    set_for_replays(site, "max_block_size 1, max_threads 1")
    site.edit(EVENTS, "v::Int64", "(v + sleepEachRow(0.06))::Int64")
    for user in ("hurried", "rushed", "unlimited"):
        site.build(*as_user(user))
        site.expect_each_once(10, timeout=0)


@pytest.mark.slow
def test_a_profile_spoils_no_replay_of_a_topic(site, topic):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    topic.stop()
    site.expect_each_once(topic.sent)
    for user in ("limited", "filtered", "altered"):
        site.build(*as_user(user))
        site.expect_each_once(topic.sent, timeout=0)


def test_a_view_below_a_replay_cannot_fail_in_silence(built):
    built.edit("pipelines/pl__main/totals.sql", "sum(u.v)", "sum(throwIf(u.v = 99))")
    said = built.run("build", "--auto-approve", *as_user("altered"), code=1).stderr
    assert "throwIf" in said


@pytest.mark.parametrize(
    "setting", ['read_overflow_mode = "break", max_rows_to_read = 5', "limit = 5"]
)
@pytest.mark.sweep
def test_the_projects_own_settings_cut_no_replay_short(built, setting):
    set_for_connection(built, setting.replace(", ", "\n"))
    set_for_replays(built, setting.replace(" = ", " "))
    said = built.run("build", "--auto-approve").stderr
    built.expect_each_once(ROWS, timeout=0)
    warned = [line.split(":")[0] for line in said.splitlines() if "STB-COMPILE-126" in line]
    assert warned == [EVENTS, PROJECT_FILE]


def test_a_persons_own_query_keeps_the_settings(built):
    set_for_connection(built, "limit = 2")
    assert built.run("query", "--format", "TSV", "SELECT 1 FROM rides").stdout == "1\n1\n"


@pytest.mark.parametrize(
    "clause", ["limit = 5", "max_rows_to_group_by = 1, group_by_overflow_mode = 'any'"]
)
@pytest.mark.sweep
def test_a_model_whose_own_settings_cut_its_rows_is_refused(built, clause):
    built.edit("pipelines/pl__main/totals.sql", "GROUP BY k", f"GROUP BY k SETTINGS {clause}")
    assert "totals.sql:3:" in built.run("compile").stderr
    assert "model 'totals' cannot be built" in built.refused("--select", "events")
    built.build("--select", "sibling")


@pytest.mark.slow
def test_what_a_user_may_not_put_right_is_refused_before_any_change(built):
    for user, words in {
        "bound_to_both": "may not change read_overflow_mode = 'break' with max_rows_to_read = 500",
        "bound_to_limit": "may not lift max_rows_to_read = 1000000",
        "bound_to_filter": "additional_result_filter should not be changed",
        "bound_to_token": "cannot replay model 'events': Setting insert_deduplication_token",
        "bound_to_first": "may not change limit",
        "capped": "replays the 1,000 rows of 'rides', but max_rows_to_read is 500",
        "onlooker": "user 'onlooker' has readonly = 1",
        "forcer": "force_primary_key",
    }.items():
        assert words in built.refused(*as_user(user))
    built.expect_each_once(ROWS, timeout=0)

    for user in ("bound_to_mode", "constrained"):
        built.build(*as_user(user))
        built.expect_each_once(ROWS, timeout=0)

    # As the hints say.
    set_for_connection(built, 'read_overflow_mode = "throw"')
    built.build(*as_user("bound_to_limit"))
    set_for_connection(built, "max_rows_to_read = 0")
    built.build(*as_user("capped"))
    built.expect_each_once(ROWS, timeout=0)


@pytest.mark.parametrize(
    ("user", "settings", "words"),
    [
        ("joiner", "max_thread 1", "max_thread"),
        ("joiner", "readonly 2", "read-only"),
        ("joiner", "profile limited", "read_overflow_mode = 'break'"),
        ("bound_to_mode", "max_bytes_to_read 5", "may not change read_overflow_mode"),
    ],
)
@pytest.mark.sweep
def test_replay_settings_are_tried_before_any_change(built, user, settings, words):
    set_for_replays(built, settings)
    assert words in built.refused(*as_user(user))


def test_a_partition_limit_that_has_to_stay_must_be_accepted(built):
    who = as_user("constrained")
    built.edit("pipelines/pl__main/totals.sql", "order_by [k]", 'order_by [k], partition_by "k"')
    said = built.refused(*who)
    assert "max_partitions_per_insert_block = 100 in the replay settings of model 'events'" in said
    set_for_replays(built, "max_partitions_per_insert_block 100")
    built.build(*who)
    built.expect_each_once(ROWS, timeout=0)


def test_work_tables_are_tried_before_any_change(site, proxy):
    site.db.name = "work"
    site.configure(port=proxy.port)
    site.adopted_project()
    site.build()
    assert "GRANT INSERT ON work.*" in site.refused(*as_user("workless"))
    proxy.deny(Step("create_trial_*"))
    assert "could not create trial" in site.refused("--rebuild", "drop")
    site.expect_each_once(10, timeout=0)


def test_a_read_only_user_can_plan_and_query_but_gets_no_verdict_that_may_be_cut(built):
    built.write("audits/none.sql", 'AUDIT (); SELECT id FROM __ref("sibling") WHERE v < 0')
    for user, may_be_cut in (("onlooker", False), ("analyst", True)):
        who = as_user(user)
        assert built.scope(*who) == built.scope()
        assert ("answers_may_be_cut" in built.warnings(*who)) == may_be_cut
        count = built.run("query", "--format", "TSV", "SELECT count() FROM rides", *who).stdout
        assert count == f"{ROWS}\n"
        said = built.run("audit", *who, code=int(may_be_cut)).stderr
        assert ("may not change result_overflow_mode" in said) == may_be_cut


def test_an_operation_on_deployments_is_refused_too(virtual):
    virtual.adopted_project()
    virtual.stage()
    promotion = ("deployment", "promote", "--latest", *as_user("bound_to_both"))
    assert "may not change read_overflow_mode" in virtual.run(*promotion, code=1).stderr
    assert not virtual.bindings()


def test_a_snapshot_that_could_not_be_dropped_is_not_taken(site):
    site.adopted_project()
    assert "may not lift max_table_size_to_drop = 1" in site.refused(*as_user("dropper"))


@pytest.mark.parametrize("cleaner", ["guardian", "constrained", "dropper"])
def test_clean_up_does_not_need_to_lift_the_drop_limit(site, proxy, cleaner):
    site.adopted_project()
    arrived, released = proxy.hold(Step("replay_events"))
    build = site.start("build", "--auto-approve", *as_user("constrained"))
    assert arrived.wait(60)
    if cleaner != "guardian":
        with open(f"/proc/{build.pid}/task/{build.pid}/children") as children:
            os.kill(int(children.read()), signal.SIGKILL)
    build.kill()
    build.communicate()
    proxy.rule = None
    if cleaner != "guardian":
        site.run("unlock", *as_user(cleaner))
    if cleaner == "dropper":
        assert "is not locked" in site.run("unlock").stdout
    else:
        wait_until(site.db.is_tidy, "the run has been cleaned up after")
    site.db.drop()  # so that the held statement meets nothing
    released.set()


# For each setting: a value, and an expression that depends on it.
MEANINGS = {
    "join_use_nulls": (1, "toString(s.w IS NULL)"),
    "formatdatetime_parsedatetime_m_is_month_name": (
        0,
        "formatDateTime(toDateTime(t.id * 0), '%M')",
    ),
    "output_format_json_quote_64bit_floats": (1, "toJSONString(t.id / 1 * 0)"),
    "session_timezone": ("Asia/Tokyo", "toString(toDateTime(t.id * 0))"),
}


def write_meaning_model(site, name, upstream, expression, clause=""):
    site.model(
        name,
        f"""SELECT t.id::UInt64 AS id, ({expression})::String AS shown
            FROM __ref("{upstream}") AS t
            LEFT JOIN (SELECT 123456::UInt64 AS id, 1 AS w) AS s ON s.id = t.id {clause}""",
    )


def replayed_and_live(site, *tables):
    """Builds, sends one more row, and gives each table's values for the first and the last."""
    said = site.run("build", "--auto-approve").stderr
    site.add_rides(site.db.count("rides"), 1)
    sql = "SELECT argMin(shown, id), argMax(shown, id) FROM tbl__{}"
    return said, [site.db.rows(sql.format(table))[0] for table in tables]


@pytest.mark.parametrize("name", MEANINGS)
@pytest.mark.sweep
def test_a_setting_that_misses_live_rows_draws_advice_that_works(site, name):
    value, expression = MEANINGS[name]
    site.adopted_project(rows=1)
    write_meaning_model(site, "above", "feed", expression)
    write_meaning_model(site, "below", "above", expression)
    set_for_connection(site, f"{name} = {value!r}")
    said, [(wanted, usual)] = replayed_and_live(site, "above")
    assert wanted != usual
    line = len(site.read(PROJECT_FILE).splitlines())
    assert f"{PROJECT_FILE}:{line}:1: warning: {name} reaches replays but not live rows" in said

    site.configure()
    if name == "session_timezone":
        assert "toDate(t, 'Asia/Tokyo')" in said
        write_meaning_model(site, "above", "feed", "toString(toDateTime(t.id * 0, 'Asia/Tokyo'))")
    else:
        clause = said.split("that needs it with: ")[1].splitlines()[0]
        write_meaning_model(site, "above", "feed", expression, clause)
    said, values = replayed_and_live(site, "above", "below")
    assert (said, values) == ("", [[wanted, wanted], [usual, usual]])


def test_a_models_own_time_zone_setting_reaches_neither_side(site):
    site.adopted_project(rows=1)
    clause = "SETTINGS session_timezone = 'Asia/Tokyo', max_threads = 1"
    write_meaning_model(site, "zoned", "feed", MEANINGS["session_timezone"][1], clause)
    said, [(replayed, live)] = replayed_and_live(site, "zoned")
    assert "session_timezone has no effect in model 'zoned'" in said
    assert replayed == live


def test_a_models_own_settings_still_bear_on_its_whole_replay(site):
    site.adopted_project(rows=1)
    union = "toString(t.id * 0 + (SELECT count() FROM (SELECT 1 UNION SELECT 1)))"
    clause = "SETTINGS union_default_mode = 'DISTINCT', join_use_nulls = 1, enable_analyzer = 1"
    write_meaning_model(site, "united", "feed", union, clause)
    site.edit("pipelines/pl__main/united.sql", "order_by [id]", "order_by [id], sql_analysis false")
    assert replayed_and_live(site, "united") == ("", [["1", "1"]])


def test_only_the_projects_own_final_reaches_its_audits(site):
    site.adopted_project(rows=1)
    site.edit(EVENTS, "order_by [id]", 'order_by [id], engine "ReplacingMergeTree(v)"')
    site.build()
    site.db.run("SYSTEM STOP MERGES tbl__events")
    site.add_rides(0, 1)
    site.write(
        "audits/twice.sql",
        'AUDIT (); SELECT id FROM __ref("events") GROUP BY id HAVING count() > 1',
    )
    site.run("audit", *as_user("altered"), code=1)
    set_for_connection(site, "final = 1")
    site.run("audit")


def test_replay_settings_that_change_meaning_are_pointed_at(site):
    site.adopted_project()
    set_for_replays(site, "max_threads 1, join_use_nulls true, transform_null_in false")
    site.write(
        "pipelines/pl__other/pipeline.toml", "[execution.replay.settings]\ncast_keep_nullable = 1"
    )
    found = [
        (d["code"], d["file"], d["line"], d["column"]) for d in site.json("compile")["diagnostics"]
    ]
    column = site.read(EVENTS).index("join_use_nulls") + 1
    assert found == [
        ("STB-COMPILE-125", EVENTS, 1, column),
        ("STB-COMPILE-125", "pipelines/pl__other/pipeline.toml", 2, 1),
    ]


def test_a_profile_that_changes_meaning_is_warned_of_once(site):
    def warned(*who):
        warnings = site.json("plan", *who)["warnings"]
        return [w["message"] for w in warnings if w["warning_code"] == "profile_changes_meaning"]

    site.adopted_project()
    assert warned() == []
    (message,) = warned(*as_user("joiner"))  # its time zone is the server's
    assert (
        "user 'joiner' has join_use_nulls = '1', which reaches replays but not live rows,"
        in message
    )
    (message,) = warned(*as_user("veteran"))
    assert "compatibility = '24.3'" in message
