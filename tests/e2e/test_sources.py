"""Source files, and the objects and refs that they compile to."""

import re

import pytest
from rig.findings import (
    KAFKA,
    OFFSETS,
    SOURCES,
    compiled,
    expect_finding,
    model,
    project_file,
    query_of,
    resource,
    sources,
)

ADOPTED = "name: log, kind: stream_table, table_name: visits"
CURSOR = "replay_boundary: {mode: cursor, columns: {_replay_cursor: seq, _replay_timestamp: at}}"
BY_TIME = "replay_boundary: {mode: timestamp, columns: {_replay_timestamp: _replay_timestamp}}"
POSTGRES = "name: crm, kind: postgres, host: pg, database: crm, table: readers, user: stb"
READER = "pipelines/pl__other/subject.sql"

# fmt: off
FINDINGS = [
    (sources(desk=f"{OFFSETS}, settings: {{¦kafka_commit_every_batch: 1}}"),
     "DISCOVERY-105", "can lose"),
    ({SOURCES: "sources:\n¦\t- name: desk"}, "DISCOVERY-006", "spaces"),
    ({SOURCES: "sources: [¦*nothing]"}, "DISCOVERY-006", "anchor"),
    ({SOURCES: "sources: []\n¦---\nsources: []"}, "DISCOVERY-006", "second document"),
    ({SOURCES: "sources: [{topic: a$¦{b}}]"}, "DISCOVERY-006", "quotes"),
    ({SOURCES: "¦source: []"}, "DISCOVERY-008", "mean 'sources'"),
    ({SOURCES: "¦- name: desk"}, "DISCOVERY-010", "mapping"),
    ({SOURCES: "# nothing yet"}, "DISCOVERY-009", "'sources'"),
    ({SOURCES: "sources: [¦desk]"}, "DISCOVERY-010", "each item"),
    ({SOURCES: "sources: [¦{name: desk}]"}, "DISCOVERY-009", "'kind'"),
    ({SOURCES: "# é ü\nsources: [{näme: é, kind: ¦Kafka}]"}, "DISCOVERY-010", "mean 'kafka'"),
    ({SOURCES: f"sources: [{{name: ¦desk, kind: kafka, topic: t, {OFFSETS}}}]"},
     "DISCOVERY-009", "kafka_broker_list"),
    ({SOURCES: f"sources: [¦{{kind: kafka, topic: t, {OFFSETS}}}]"}, "DISCOVERY-009", "'name'"),
    ({SOURCES: f"sources: [{{name: ¦my-desk, kind: kafka, topic: t, {OFFSETS}}}]"},
     "DISCOVERY-010", "letters"),
    (sources(desk=""), "DISCOVERY-009", "'mode', which is offsets"),
    (sources(desk="replay_boundary: ¦offsets"), "DISCOVERY-010", "with the key 'mode'"),
    (sources(desk=f"{OFFSETS}, sample_messages: [¦{{id: 1}}]"), "DISCOVERY-010", "single quotes"),
    (sources(desk="replay_boundary: {mode: ¦cursor}"), "DISCOVERY-010", "landed_at"),
    (sources(desk="replay_boundary: {mode: offsets, ¦columns: {}}"), "DISCOVERY-008", "kafka"),
    (sources(desk=f"{OFFSETS}, ¦table_name: t"), "DISCOVERY-008", "a kafka source cannot have"),
    (sources(desk=f"{OFFSETS}, format: ¦Avro"), "DISCOVERY-010", "JSONAsString"),
    (sources(desk=f"{OFFSETS}, consumer_group: ¦2031"), "DISCOVERY-010", "quotes"),
    (sources(desk=f"{OFFSETS}, settings: {{¦kafka_format: x}}"), "DISCOVERY-011", "'format'"),
    (sources(desk=f"{OFFSETS}, settings: {{¦'a b': x}}"), "DISCOVERY-017", "letters"),
    (sources(desk=f"{OFFSETS}, freshness: ¦{{}}"), "DISCOVERY-009", "warn_after"),
    (sources(f"{KAFKA}, {OFFSETS}"), "DISCOVERY-016", "another source"),
    (sources(f"{ADOPTED}, replay_boundary: {{mode: ¦landed_at, columns: {{}}}}"),
     "DISCOVERY-010", "cursor"),
    (sources(f"{ADOPTED}, replay_boundary: {{mode: cursor, columns: ¦{{_replay_cursor: a}}}}"),
     "DISCOVERY-009", "_replay_timestamp"),
    (sources(f"{ADOPTED}, " + CURSOR.replace("cursor, columns: {", "timestamp, columns: {¦")),
     "DISCOVERY-011", "no role"),
    (sources(f"name: log, kind: stream_table, table_name: ¦a.b, {CURSOR}"),
     "DISCOVERY-010", "its database goes in 'database'"),
    (sources(f"{ADOPTED}, {CURSOR}, schema: {{seq: UInt64}}"), "DISCOVERY-011", "no column 'at'"),
    (sources(f"{ADOPTED}, {CURSOR}, schema: {{seq: 'Array(', at: Date}}"), "COMPILE-001", "syntax"),
    (sources(f"{ADOPTED}, {CURSOR}",
               f"name: twin, kind: stream_table, table_name: visits, {BY_TIME}"),
     "REALIZATION-002", "same mode"),
    (sources(f"name: log, kind: stream_table, table_name: tbl__loans, {CURSOR}"),
     "REALIZATION-002", "tbl__loans"),
    (sources(f"{POSTGRES}, refresh: ¦1 WEEK"), "DISCOVERY-010", "MINUTE"),
    (sources(f"{POSTGRES}, refresh: 1 DAY, append: ¦maybe"), "DISCOVERY-010", "true or false"),
    (sources(f"{POSTGRES}, refresh: 1 DAY, port: ¦70000"), "DISCOVERY-010", "65535"),
    (sources(f"{POSTGRES}, refresh: 1 DAY, ¦{OFFSETS}"), "DISCOVERY-008", "postgres"),
    (sources(desk=f"{OFFSETS}, ¦topic: again"), "DISCOVERY-101", "twice"),
    ({"sources/old/feeds.yml": "sources: []"}, "DISCOVERY-102", "directly inside"),
]
# fmt: on


@pytest.mark.parametrize(("files", "code", "words"), FINDINGS)
def test_a_mistake_is_one_finding(project, files, code, words):
    expect_finding(project, files, code, words)


def test_the_landing_objects_are_exact(project):
    settings = r"settings: {z_last: 'it''s \', kafka_num_consumers: 2, kafka_commit_on_select: no}"
    compiled(project, sources(desk=f"{OFFSETS}, {settings}, host: ignored"))
    assert resource(project, "kafka__desk") == (
        "CREATE TABLE lib.kafka__desk ( message String ) ENGINE = Kafka SETTINGS "
        "kafka_broker_list = 'broker:9092', kafka_topic_list = 'desk.loans', "
        "kafka_group_name = 'streambuild_library_dev_desk_lib', kafka_format = 'JSONAsString', "
        r"kafka_commit_on_select = '0', kafka_num_consumers = '2', z_last = 'it\'s \\'"
    )
    landing = resource(project, "raw__desk")
    assert "kafka_offset Int64 CODEC(Delta(8), ZSTD(3))," in landing
    assert re.sub(r" CODEC\(.*?\)\)", "", landing) == (
        "CREATE TABLE lib.raw__desk ( kafka_key String, kafka_value String, kafka_topic String, "
        "kafka_partition Int32, kafka_offset Int64, kafka_timestamp Nullable(DateTime64(3)), "
        "_replay_partition Int32, _replay_offset Int64, _replay_timestamp Nullable(DateTime64(3)), "
        "kafka_header_keys Array(String), kafka_header_values Array(String), "
        "kafka_landed_at DateTime64(3), _replay_landed_at DateTime64(3) ) "
        "ENGINE = MergeTree() ORDER BY (_replay_partition, _replay_offset)"
    )
    view = resource(project, "mv__desk")
    assert view.startswith("CREATE MATERIALIZED VIEW lib.mv__desk TO lib.raw__desk AS SELECT _key")
    assert "_timestamp_ms AS _replay_timestamp" in view
    assert view.endswith("now64(3) AS _replay_landed_at FROM lib.kafka__desk")


@pytest.mark.parametrize(
    ("top", "keys", "group"),
    [
        ("", "", "streambuild_library_dev_desk_lib_eu"),
        ("consumer_group_identity = 'old-name'", "", "streambuild_old-name_dev_desk_lib_eu"),
        ("", "consumer_group: front-desk", "front-desk_lib_eu"),
    ],
)
def test_the_consumer_group(project, top, keys, group):
    local = {"streambuild_local.toml": "[targets.dev]\ndatabase = 'lib-eu'"}
    compiled(project, project_file(top=top) | local | sources(desk=f"{OFFSETS}, {keys}"))
    assert f"kafka_group_name = '{group}'," in resource(project, "kafka__desk")


def test_anchors_merge_keys_and_block_scalars(project):
    text = """
        sources:
          - &base
            name: desk
            kind: kafka
            topic: >-
              desk.loans
            replay_boundary: {mode: timestamp}
          - <<: *base
            name: returns
        """
    files = project_file("[defaults]\nkafka_broker_list = 'shared:1'")
    manifest = compiled(project, files | {SOURCES: None, "sources/all.yaml": text})
    assert manifest["sources"]["returns"]["replay_lineage_mode"] == "timestamp"
    assert "'shared:1', kafka_topic_list = 'desk.loans'" in resource(project, "kafka__returns")


def test_secrets_are_masked_in_the_artifacts(project):
    secret = "name: locked, kind: kafka, topic: t, broker_list: 'me:hunter2@b:1', " + OFFSETS
    settings = "settings: {kafka_SASL_password: '${ENV:STB_SECRET}', my_token: hunter2}"
    files = sources(
        f"{secret}, {settings}", f"{POSTGRES}, refresh: 1 DAY, password_env: STB_SECRET"
    )
    files |= model(query='SELECT a::Int8 AS a FROM __source("crm")', path=READER)
    compiled(project, files, env={"STB_SECRET": "hunter2"})
    written = [path.read_text() for path in project.root.glob("target/**/*.*")]
    assert "hunter2" not in "".join(written)
    assert resource(project, "kafka__locked").count("'***'") == 3


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("streambuild_local.toml", "[connection]\npassword = truehunter2"),
        ("streambuild_local.toml", "[connection]\npassword = 'hunter2"),
        ("streambuild_local.toml", "[connection]\npassword 'hunter2'"),
        ("streambuild_local.toml", "pasword = 'hunter2'"),
        ("streambuild_local.toml", "conection = {host = 'h', password = 'a, hunter2'}"),
        (SOURCES, "sources: [{kind: kafak, settings: {sasl_password: hunter2}}]"),
        (SOURCES, "sources: [{kind: kafak, broker_list: 'me:hunter2@b'}]"),
        (SOURCES, "my_secret: |\n  hunter2\n hunter2"),
    ],
)
def test_an_excerpt_never_shows_a_secret(project, path, text):
    compiled(project, {})
    project.write(path, text)
    errors = project.run("compile", code=1).stderr
    assert "***" in errors
    assert "hunter2" not in errors
    assert "'trueh" not in errors


@pytest.mark.parametrize(
    ("boundary", "tail", "expected"),
    [
        (CURSOR, " v", "(SELECT *, at AS _replay_timestamp, seq AS _replay_cursor FROM visits) v"),
        (BY_TIME, " FINAL", "visits FINAL"),
        (
            CURSOR,
            " FINAL CROSS JOIN numbers(2) AS n",
            "(SELECT *, at AS _replay_timestamp, seq AS _replay_cursor FROM visits FINAL) "
            "AS visits  CROSS JOIN numbers(2) AS n",
        ),
    ],
)
def test_an_adopted_table_gains_the_roles_that_it_names_otherwise(
    project, boundary, tail, expected
):
    query = f'SELECT a::Int8 AS a FROM __source("log"){tail}'
    files = sources(f"{ADOPTED}, {boundary}") | model(query=query, path=READER)
    assert query_of(project, files) == f"SELECT a::Int8 AS a FROM {expected}"
    assert not (project.root / "target/compiled/resources/sources/log").exists()


@pytest.mark.parametrize(
    ("keys", "tail", "refresh", "call", "settings"),
    [
        (
            "password_env: STB_NOT_SET",
            "",
            "APPEND TO",
            "5432', 'crm', 'readers', 'stb', '***')",
            "",
        ),
        (
            "append: 'No', port: '6432'",
            " SETTINGS max_threads = 1; -- done",
            "TO",
            "6432', 'crm', 'readers', 'stb', '')",
            "max_threads = 1, ",
        ),
    ],
)
def test_a_postgres_source_is_refreshed(project, keys, tail, refresh, call, settings):
    query = f'SELECT a::Int8 AS a FROM __source("crm"){tail}'
    files = sources(f"{POSTGRES}, refresh: 15  minutes, {keys}") | model(query=query, path=READER)
    compiled(project, files)
    assert resource(project, "subject.mv") == (
        f"CREATE MATERIALIZED VIEW lib.mv__subject REFRESH EVERY 15 MINUTE {refresh} "
        f"lib.tbl__subject AS SELECT a::Int8 AS a FROM postgresql('pg:{call} "
        f"SETTINGS {settings}allow_experimental_refreshable_materialized_view = 1"
    )


def test_a_source_may_feed_nothing_or_only_views(project):
    files = sources(f"{ADOPTED}, {CURSOR}", f"{POSTGRES}, refresh: 1 DAY")
    files |= model("kind view", 'SELECT a::Int8 AS a FROM __source("log")', READER)
    manifest = compiled(project, files | {"sources/none.yml": "sources: []"})
    assert sorted(manifest["sources"]) == ["crm", "desk", "log"]
    assert manifest["pipelines"]["pl__other"]["source_name"] is None
