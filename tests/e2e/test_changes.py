"""What counts as a change to a model, and what is said of a table that was altered by hand."""

import re
import shutil

import pytest
from rig.virtual import models_in
from test_shards_upkeep import rides_project

ALTERED = "altered_by_hand"
CHANGED = ("build", "--auto-approve", "--changed")


def write_notes(site, header="order_by [id]", note="'a  -- b /* c */'"):
    sql = f"""SELECT id::UInt64 AS id, v::Int64 AS v, at::DateTime AS at, {note}::String AS note
              FROM __source("feed")"""
    site.model("notes", sql, header, pipeline="notes")


def notes_project(site, header="order_by [id]"):
    """One model, `notes`, which is not built yet."""
    site.adopted_project()
    shutil.rmtree(site.root / "pipelines")
    write_notes(site, header)


def definition(db, table="tbl__notes"):
    return db.value(f"SHOW CREATE TABLE {table}")


@pytest.mark.parametrize("header", ["order_by [id]", "order_by [id], on_row_error quarantine"])
def test_a_comment_or_a_new_layout_is_no_change(site, header):
    notes_project(site, header)
    site.build()
    before = site.db.user_tables()
    for old, new in [
        ("AS id,", "AS id, /* the ride's number */"),
        ("AS v,", "AS v, -- in cents\n"),
        ("at::DateTime AS at, ", "\n\tat :: DateTime\n  AS at,"),
    ]:
        site.edit("pipelines/pl__notes/notes.sql", old, new)
        assert "No changes" in site.run(*CHANGED).stdout
        assert site.db.user_tables() == before


@pytest.mark.parametrize(
    "note", ["A  -- b /* c */", "a -- b /* c */", "a  -- x /* c */", "a  -- b /* x */", "a  "]
)
@pytest.mark.sweep
def test_any_change_inside_a_literal_rebuilds(site, note):
    notes_project(site)
    site.build()
    before = site.db.tables()["tbl__notes"]
    write_notes(site, note=f"'{note}'")
    site.run(*CHANGED)
    assert site.db.tables()["tbl__notes"] != before
    assert site.db.rows("SELECT DISTINCT note FROM tbl__notes") == [[note]]


ALTERATIONS = {
    "ttl": ("MODIFY TTL at + INTERVAL 9 YEAR", "~ ttl: none -> at + toIntervalYear(9)"),
    "added column": ("ADD COLUMN more String", "+ column more String"),
    "dropped column": ("DROP COLUMN note", "- column note String"),
    "retyped column": ("MODIFY COLUMN v Int32", "~ column v: Int64 -> Int32"),
    "default": ("MODIFY COLUMN v DEFAULT 7", "~ column v: Int64 -> Int64 DEFAULT 7"),
    "codec": ("MODIFY COLUMN v CODEC(ZSTD(3))", "~ codec of v: none -> "),
    "column ttl": ("MODIFY COLUMN v Int64 TTL at + INTERVAL 9 YEAR", "~ ttl of v: none -> at + "),
    "column comment": ("COMMENT COLUMN v 'in cents'", "~ comment of v: none -> 'in cents'"),
    "index": ("ADD INDEX by_v v TYPE minmax", "+ index by_v v TYPE minmax"),
    "projection": ("ADD PROJECTION by_v (SELECT * ORDER BY v)", "+ projection by_v "),
    "constraint": ("ADD CONSTRAINT small CHECK v < 1000", "+ constraint small CHECK v < 1000"),
    "setting": ("MODIFY SETTING ttl_only_drop_parts = 1", "~ ttl_only_drop_parts: none -> 1"),
}


@pytest.mark.parametrize("what", ALTERATIONS)
@pytest.mark.sweep
def test_an_alteration_by_hand_is_reported_and_stays_until_a_rebuild(site, what):
    clause, difference = ALTERATIONS[what]
    notes_project(site)
    site.build()
    as_built = definition(site.db)
    if what == "dropped column":  # the server keeps a column that a view writes to
        site.db.run("DETACH TABLE mv__notes")
    site.db.run(f"ALTER TABLE tbl__notes {clause}")
    if what == "dropped column":
        site.db.run("ATTACH TABLE mv__notes")
    altered = definition(site.db), site.db.user_tables()

    warning = site.warnings("--changed")[ALTERED]
    assert f"'tbl__notes' has been altered by hand ({difference}" in warning
    assert warning.count(";") == 1  # so there is no second difference
    assert "--changed leaves it so" in warning
    assert "[STB-REALIZATION-184]" in site.run(*CHANGED).stdout
    assert (definition(site.db), site.db.user_tables()) == altered
    assert "this build undoes that" in site.warnings("--select", "notes")[ALTERED]

    write_notes(site, "order_by [id], allow [STB-REALIZATION-184]")
    assert (site.scope("--changed"), site.warnings()) == ({}, {})
    write_notes(site)
    site.build("--select", "notes")
    assert (definition(site.db), site.warnings()) == (as_built, {})


@pytest.mark.parametrize(
    ("header", "clause"),
    [
        ("", "MODIFY TTL at + INTERVAL 9 YEAR"),
        ("", "MODIFY TTL at + INTERVAL 9 YEAR DELETE WHERE note = 'a \"b\" \\\\ c'"),
        ('ttl "at + INTERVAL 9 YEAR"', "MODIFY TTL at + INTERVAL 8 YEAR"),
        ('ttl "at + INTERVAL 9 YEAR"', "REMOVE TTL"),
        ("", "MODIFY SETTING ttl_only_drop_parts = 1, merge_with_ttl_timeout = 60"),
        ("", "MODIFY SETTING deduplicate_merge_projection_mode = 'drop'"),
        ("settings (ttl_only_drop_parts 1)", "RESET SETTING ttl_only_drop_parts"),
    ],
)
@pytest.mark.sweep
def test_following_the_hint_keeps_an_alteration_without_a_rebuild(site, header, clause):
    notes_project(site, f"order_by [id] {header}")
    site.build()
    site.db.run(f"ALTER TABLE tbl__notes {clause}")
    altered = definition(site.db), site.db.user_tables()
    hint = r"put (.*) in the model's header"
    (entries,) = re.search(hint, site.run("plan", "--changed").stdout).groups()

    write_notes(site, f"order_by [id], {entries}")
    site.run(*CHANGED)
    assert site.warnings() == {}
    assert "No changes" in site.run(*CHANGED).stdout
    assert (definition(site.db), site.db.user_tables()) == altered


def test_an_index_on_a_published_table_is_reported(virtual):
    notes_project(virtual)
    table = f"tbl__notes__{virtual.release()}"
    virtual.db.run(f"ALTER TABLE {table} ADD INDEX by_v v TYPE minmax")
    assert f"'{table}' has been altered by hand (+ index by_v " in virtual.warnings()[ALTERED]
    assert virtual.staged_models() == set()

    refresh = ("--select", "notes", "--full-refresh")
    assert "the staged table is made without that" in virtual.warnings(*refresh)[ALTERED]
    virtual.release(*refresh)
    assert virtual.warnings() == {}


@pytest.mark.xdist_group("shards")
def test_an_index_on_only_the_second_shard_is_reported(sharded):
    rides_project(sharded)
    sharded.build()
    assert sharded.warnings() == {}
    sharded.db.nodes[1].run("ALTER TABLE tbl__sibling ADD INDEX by_v v TYPE minmax")
    warning = sharded.warnings("--changed")[ALTERED]
    assert "'tbl__sibling' has been altered by hand (+ index by_v " in warning
    assert sharded.scope("--changed") == {}
    sharded.build("--select", "sibling")
    assert sharded.warnings() == {}


def with_header(*headers):
    """Models, each as its header, its further columns, and perhaps the end of its query."""
    return [(header, "1::Int8 AS c") for header in headers]


def with_ttl(*ttls):
    return with_header(*(f'order_by [k, id], ttl "{ttl}"' for ttl in ttls))


def with_settings(*settings):
    return with_header(*(f"order_by [id], settings ({each})" for each in settings))


def side_by_side(*casts):
    return [("order_by [id]", ", ".join(f"{cast} AS c{n}" for n, cast in enumerate(casts)))]


def aggregating(*casts):
    columns = side_by_side(*casts)[0][1]
    return [('engine "AggregatingMergeTree", order_by [id, k, v, at]', columns, "GROUP BY ALL")]


ODD_MODELS = {
    "types": [
        *side_by_side(
            *("1::BIGINT", "1::int", "1::TINYINT", "CAST(1 AS INT UNSIGNED)", "1::double"),
            *("CAST(1 AS DOUBLE PRECISION)", "1::REAL", "'a'::TEXT", "'a'::VARCHAR(20)"),
            *("'a'::BINARY(3)", "'a'::FixedString( 3 )", "'1.2.3.4'::INET4"),
            *("true::Bool", "true::boolean", "1::BOOL"),
        ),
        *side_by_side(
            *("'a'::Enum('a', 'b')", "'a'::Enum8('b'=2,'a'=1)", "'a'::Enum('a' = 1, 'b' = 1000)"),
            *("'a'::ENUM('a' = -1, 'it''s')", r"'a'::Enum16('a' = 1, 'b\'c, (d)' = 2)"),
        ),
        *side_by_side(
            *("1::Decimal32(2)", "1::Decimal64( 4 )", "1::Decimal128(3)", "1::Decimal256(3)"),
            *("1::Decimal(9,2)", "1::NUMERIC(12, 1)", "1::Decimal(5)", "1::Decimal", "1::dec(7,1)"),
        ),
        *side_by_side(
            *("at::datetime", "at::TIMESTAMP", "at::DateTime('Asia/Tokyo')", "at::DateTime64"),
            *("at::DateTime64(6,'UTC')", "at::DateTime(3)", "at::DateTime(3, 'UTC')"),
            *("at::DateTime32", "at::date", "at::Date32"),
        ),
        *side_by_side(
            *("1::Nullable(INT)", "'a'::LowCardinality( Nullable( TEXT ) )"),
            *("[1]::Array(Nullable(BIGINT))", "(1, 'a')::Tuple(INT,TEXT)"),
            *(
                "(1, 'a')::Tuple(a INT, `b c` TEXT)",
                "(1, (2, 3))::Tuple(a Int8, b Tuple(c INT, d INT))",
            ),
            *("map('a', 1)::Map(TEXT,INT)", "(1, 2)::Point"),
            "[(1, 'a')]::Array(Tuple(a INT, b LowCardinality(String)))",
            "[[(1, 'a')]]::Array(Nested(a INT, b TEXT))",
        ),
        *side_by_side(
            *("'{}'::JSON", "'{}'::JSON(b TEXT, a.c INT, max_dynamic_paths=8, SKIP z)"),
            *("'{}'::JSON(max_dynamic_types = 4)", "'a'::Variant(UInt8, TEXT, Array(INT))"),
            *("1::Dynamic", "1::Dynamic(max_types = 4)"),
        ),
        *aggregating(
            "uniqState(r.v)::AggregateFunction(uniq, BIGINT)",
            "quantilesState(0.50, .9)(r.v)::AggregateFunction(quantiles(0.50,.9), Int64)",
            "topKState(3)(r.v)::AggregateFunction(topK( 3 ), Int64)",
            "countState()::AggregateFunction(count)",
            "sumState(r.v)::AggregateFunction(SUM, Int64)",
            "sumMapState([r.v], [r.v])::AggregateFunction(sumMap, Array(Int64), Array(Int64))",
            "max(r.v)::SimpleAggregateFunction(max, BIGINT)",
        ),
    ],
    "a type with its default parameter": side_by_side("'{}'::JSON(max_dynamic_paths = 1024)"),
    "no key": with_header('order_by ["tuple()"]'),
    "a key in brackets": with_header('order_by ["(k, id)"]'),
    "a function that the server renames": with_header('order_by ["SUBSTR(hex(id),1,2)"]'),
    "engines and keys": with_header(
        'order_by ["CASE WHEN k>1 THEN 1 ELSE 0 END", "k BETWEEN 1 AND 2"]',
        'engine "MergeTree", order_by [id]',
        'engine "ReplacingMergeTree( at )", order_by ["(id)"]',
        'engine "SummingMergeTree((v, c))", order_by ["k"], partition_by "tuple()"',
        'engine "SummingMergeTree(`v`)", order_by [k, id], partition_by "(k, toYYYYMM( at ))"',
        'engine "CollapsingMergeTree(c)", order_by ["id%7", "-v", "toDate( at )"]',
        'engine "VersionedCollapsingMergeTree(c,k)", order_by [id]',
        'order_by ["k", "at DESC"], settings (allow_experimental_reverse_key 1)',
        'order_by ["id ASC"], partition_by "intDiv(id,0x10)"',
        'order_by ["CAST(id AS String)", "v::INT", "DATE(at)"], partition_by "k IN (1,2)"',
    ),
    "ttls": [
        *with_ttl(
            "at + interval 9 year",
            "at + INTERVAL '9 years' DELETE",
            "at+toIntervalYear(9) DELETE WHERE v<>1 AND NOT k=2",
            "at + INTERVAL 9 YEAR GROUP BY k SET v=SUM(v)",
            "at + INTERVAL 1 YEAR RECOMPRESS CODEC(ZSTD), at + INTERVAL 9 YEAR",
            "at + INTERVAL 1 YEAR RECOMPRESS CODEC(ZSTD(3))",
            "date_add(YEAR, 9, at)",
        ),
        *with_header(
            "order_by [id], retention (duration 72h, timestamp_column at)",
            "order_by [id], retention (duration 90m, timestamp_column at, cap_at_column at)",
        ),
        (
            "order_by [id], retention (duration 2d, timestamp_column c, cap_at_column d)",
            "r.at::DateTime64(3, 'UTC') AS c, r.at::Date AS d",
        ),
    ],
    "settings": with_settings(
        "ttl_only_drop_parts true, allow_nullable_key false",
        "merge_with_ttl_timeout 1e3",
        "index_granularity 0x10",
        "index_granularity 8192",
        "index_granularity default",
        """merge_with_ttl_timeout "'60'", storage_policy "'default'" """,
        "storage_policy default, ttl_only_drop_parts DEFAULT",
        "deduplicate_merge_projection_mode drop, ratio_of_defaults_for_sparse_serialization 0.50",
    ),
}


@pytest.mark.parametrize("odd", ODD_MODELS)
@pytest.mark.parametrize("mode", ["site", "virtual"])
@pytest.mark.sweep
def test_what_the_server_respells_is_no_alteration(request, server, mode, odd):
    site = request.getfixturevalue(mode)
    notes_project(site)
    columns = "r.id::UInt64 AS id, r.k::UInt8 AS k, r.v::Int64 AS v, r.at::DateTime AS at"
    for n, (header, more, *rest) in enumerate(ODD_MODELS[odd]):
        sql = f'SELECT {columns}, {more} FROM __source("feed") AS r {"".join(rest)}'
        site.model(f"odd_{n}", sql, header)
    if mode == "virtual":
        site.release()
        plan = site.json("plan")
        planned = models_in(plan)
    else:
        site.build()
        plan = site.json("plan", "--changed")
        planned = {entry["model_key"]["name"] for entry in plan["entries"]}
    assert len(site.db.user_tables()) > 2 * len(ODD_MODELS[odd])
    assert ([warning["message"] for warning in plan["warnings"]], planned) == ([], set())


def test_a_storage_policy_without_quotes_settles(virtual):
    notes_project(virtual, "order_by [id], settings (storage_policy default)")
    virtual.release()
    assert virtual.stage() is None
    assert virtual.warnings() == {}


@pytest.mark.parametrize("name", ["mv__rides", "raw__x", "kafka__x", "x_all"])
@pytest.mark.sweep
def test_an_adopted_table_may_be_named_like_one_of_ours(site, name):
    site.adopted_project("offsets")
    site.db.run(f"RENAME TABLE rides TO {name}")
    site.adopted_source("feed", name, "offsets")
    adopted = site.db.tables()[name]
    for count in (10, 11):
        assert {replay["delivery"] for replay in site.build()["replays"]} == {"exact"}
        site.db.run(
            f"INSERT INTO {name} (id, v, off, at) VALUES ({count}, {count}, {count}, now())"
        )
        site.expect_each_once(count + 1, timeout=0)
    assert (site.scope("--changed"), site.warnings()) == ({}, {})
    assert site.db.tables()[name] == adopted
