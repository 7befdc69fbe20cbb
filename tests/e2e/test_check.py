"""`stb check`: ClickHouse's analyzer on a throw-away engine."""

import socket

import pytest
from rig.authoring import PROJECT, SHOPS, text_at, write_model, write_shop

ORDERS = '__ref("orders")'
KEY = "order_by [a]"


def errors_of(result):
    return [found for found in result["diagnostics"] if found["severity"] == "error"]


def errors_in(result, name):
    return [found for found in errors_of(result) if found["file"].endswith(f"/{name}.sql")]


# The header, the query, and for each error the text that it points at and a part of its message.
MISTAKES = [
    (
        KEY,
        "SELECT idd::String AS a,\n lowr(shop)::String AS b,\n cents::Strng AS c,\n"
        f" (cents + 1)::Int8 AS d,\n (shop + 1)::Int8 AS e FROM {ORDERS}",
        [
            ("idd::", "unknown column 'idd'"),
            ("lowr(", "unknown function 'lowr'"),
            ("Strng", "unknown type 'Strng'"),
            ("shop + 1", "function plus"),
        ],
    ),
    (KEY, f'SELECT id::String AS a FROM {ORDERS} WHERE shop = "n/a"', [('"n/a"', "unknown")]),
    (KEY, f"SELECT o.shopp::String AS a FROM {ORDERS} o", [("o.shopp", "unknown column")]),
    (KEY, f"SELECT CAST(id, 'Strng') AS a FROM {ORDERS}", [("'Strng'", "unknown type")]),
    (KEY, f"SELECT at::DateTime('Mars') AS a FROM {ORDERS}", [("DateTime(", "time zone Mars")]),
    (KEY, f"SELECT sum(cents)::Int8 AS a, sum(id)::Int8 AS b FROM {ORDERS}", [("sum(id)", "sum")]),
    (KEY, f"SELECT shop::String AS a FROM {ORDERS} GROUP BY id", [("shop::", "GROUP BY")]),
    (KEY, f"SELECT id::String AS a FROM {ORDERS} WHERE shop", [("WHERE shop", "filter")]),
    (KEY, f"SELECT id::String AS a FROM {ORDERS} FINAL", [("FINAL", "plain MergeTree")]),
    ("kind view", f"SELECT id::String AS a FROM {ORDERS} SAMPLE 0.1", [("SAMPLE", "no sampling")]),
    (
        KEY,
        "WITH c AS (SELECT * FROM __ref('shops') FINAL) SELECT shop::String AS a FROM c",
        [("FINAL", "the table that drives it")],
    ),
    (
        KEY,
        f"SELECT id::String AS a FROM (SELECT id FROM {ORDERS} EXCEPT SELECT 'x')",
        [("EXCEPT", "materialized view cannot use EXCEPT")],
    ),
    (
        KEY,
        f"SELECT id::String AS a FROM numbers(3) n JOIN {ORDERS} o ON o.cents = toInt8(n.number)",
        [("numbers(3)", "start from a table function")],
    ),
    (KEY, f"SELECT id::String AS a FROM {ORDERS} ARRAY JOIN cents", [("ARRAY JOIN", "Array")]),
    (
        KEY,
        f"SELECT id::String AS a FROM {ORDERS} o JOIN {SHOPS} s ON o.cents = s.shop",
        [("o.cents = s.shop", "no supertype")],
    ),
    (
        KEY,
        f"WITH c AS (SELECT id FROM {ORDERS} WHERE shop != '')\n"
        "SELECT id::String AS a FROM c WHERE shop = 'x'",
        [("shop = 'x'", "unknown column 'shop'")],
    ),
    (
        KEY,
        f"SELECT id::String AS a FROM {ORDERS} SETTINGS max_thread = 1",
        [("max_thread", "unknown setting")],
    ),
    (KEY, f"SELECT id::Nullable(String) AS a FROM {ORDERS}", [("[a]", "nullable")]),
    (
        'order_by [a], engine "ReplacingMergeTree(a)", partition_by "toYYYYMM(a)", ttl "a", '
        "settings (index_granularty 1)",
        f"SELECT id::String AS a FROM {ORDERS}",
        [
            ('"Replacing', "version column"),
            ('"toYYYYMM', "toYYYYMM"),
            ('"a", settings', "TTL"),
            ("index_granularty", "unknown setting"),
        ],
    ),
    # The mistaken type in m0 neither hides this model's mistake nor is reported here again.
    (KEY, 'SELECT c::String AS a, zz::String AS b FROM __ref("m0")', [("zz", "unknown column")]),
    ("kind view", f"SELECT id::String AS a FROM {ORDERS} PREWHERE no", [("no", "unknown column")]),
]


def test_each_mistake_is_named_at_its_place(project):
    write_shop(project)
    for number, (header, query, _) in enumerate(MISTAKES):
        write_model(project, header, query, f"m{number}", pipeline=f"p{number}")
    result = project.json("check", code=1)

    for number, (_, query, expected) in enumerate(MISTAKES):
        errors = errors_in(result, f"m{number}")
        assert len(errors) == len(expected), (query, errors)
        for error, (place, words) in zip(errors, expected):
            assert text_at(project, error).startswith(place), error
            assert words in error["message"]
            assert "SELECT" not in error["message"] and "null(" not in error["message"]
    assert errors_in(result, "m0")[0]["hint"] == "did you mean 'id'?"
    assert "'single quotes'" in errors_in(result, "m1")[0]["hint"]
    assert not errors_in(result, "orders")
    assert result["skipped"] == []


def test_valid_models_are_not_refused(project):
    write_shop(project)
    models = {
        "latest": (
            "order_by [a], engine \"ReplicatedReplacingMergeTree('/t/{shard}', '{replica}', at)\","
            'ttl "at + INTERVAL 1 DAY", partition_by "toYYYYMM(at)"',
            f"SELECT id::String AS a, at::DateTime AS at FROM {ORDERS} -- the end",
        ),
        "final": ("kind view", 'SELECT tbl__latest.a::String AS a FROM __ref("latest") FINAL'),
        "sampled": (
            "order_by [a], sample_by a",
            f"SELECT cityHash64(id)::UInt64 AS a FROM {ORDERS}",
        ),
        "sample": ("kind view", 'SELECT a::UInt64 AS a FROM __ref("sampled") SAMPLE 0.1'),
        "sample_of_view": ("kind view", 'SELECT a::UInt64 AS a FROM __ref("sample") SAMPLE 0.1'),
        "filtered": (
            "kind view",
            f"SELECT id::String AS a FROM {ORDERS} PREWHERE cents > 1 WHERE shop != ''",
        ),
        "roles": ("kind view", 'SELECT _replay_timestamp::Date AS a FROM __ref("shops") FINAL'),
        "nullable": (
            "order_by [a], settings (allow_nullable_key 1)",
            f"SELECT id::Nullable(String) AS a FROM {ORDERS} JOIN {SHOPS} USING (shop)",
        ),
        "wide": (
            'order_by ["tuple()"]',
            "SELECT "
            + ", ".join(f"id::String AS {'c' * 140}{n}" for n in range(2000))
            + f" FROM {ORDERS}",
        ),
    }
    for name, (header, query) in models.items():
        write_model(project, header, query, name)
    assert project.run("check").stdout == "Checked 10 models, 0 tests and 0 audits: no errors.\n"
    assert not (project.root / "target").exists()


@pytest.fixture
def listener():
    """A port of our own that nothing may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_lies_outside_the_project_is_skipped_and_not_contacted(project, listener):
    write_shop(project)
    address = f"127.0.0.1:{listener}"
    project.write(
        "streambuild_project.toml",
        f'{PROJECT}    [connection]\n    host = "127.0.0.1"\n    port = {listener}\n',
    )
    project.edit("sources/all.yml", "127.0.0.1:1", address)
    select = f"SELECT id::String AS a FROM {ORDERS} o"
    cases = {
        "web": (KEY, f"{select} JOIN url('http://{address}/') u ON 1", "url()"),
        "far": (KEY, f"{select} WHERE id IN remote('{address}', a.b)", "remote()"),
        "probe": (
            KEY,
            f"{select} WHERE hasColumnInTable('{address}', 'a', 'b', 'c')",
            "hasColumnInTable()",
        ),
        "expiry": (
            f"{KEY}, ttl \"at WHERE a IN (SELECT * FROM url('http://{address}/'))\"",
            f"SELECT id::String AS a, at::DateTime AS at FROM {ORDERS}",
            "url()",
        ),
        "tiered": (f"{KEY}, settings (storage_policy tiered)", select, "storage"),
        "unknown": ("kind view", 'SELECT x::String AS a FROM __ref("ledger")', "schema"),
        "own": (f"{KEY}, sql_analysis false", f"{select} WHERE myFunction(id)", "sql_analysis"),
        "newest": (
            KEY,
            f"SELECT (SELECT max(seen) FROM {SHOPS} GROUP BY city)::Date AS a FROM {ORDERS}",
            "NULL",
        ),
    }
    for name, (header, query, _) in cases.items():
        write_model(project, header, query, name)
    reasons = {skip["name"]: skip["reason"] for skip in project.json("check")["skipped"]}
    assert reasons.keys() == cases.keys()
    for name, (_, _, words) in cases.items():
        assert words in reasons[name]


def test_a_test_or_an_audit_can_opt_out(project):
    write_shop(project)
    query = f"SELECT id FROM {ORDERS} WHERE myFunction(id)"
    test = f"WITH __ref__orders AS (SELECT 'a' AS id), __assert__none AS ({query}) SELECT 1"
    project.write("audits/own_audit.sql", f"AUDIT (sql_analysis false);\n{query}")
    project.write("tests/own_test.sql", f"TEST (sql_analysis false);\n{test}")
    assert {skip["name"] for skip in project.json("check")["skipped"]} == {"own_audit", "own_test"}


def test_a_dictionary_leaves_the_other_columns_checked(project):
    write_shop(project)
    write_model(
        project, KEY, f"SELECT dictGet('d', 'x', id)::Int8 AS a, no::Int8 AS b FROM {ORDERS}"
    )
    result = project.json("check", code=1)
    (error,), (skip,) = errors_of(result), result["skipped"]
    assert text_at(project, error).startswith("no::")
    assert skip["partial"] and text_at(project, skip).startswith("dictGet")


def test_an_audit_without_a_header_is_shown_one(project):
    write_shop(project)
    project.write("audits/bare.sql", f"SELECT id FROM {ORDERS}")
    assert "put AUDIT (severity error);" in project.run("check", code=1).stderr


def test_a_mistake_that_a_macro_makes_points_at_its_call(project):
    write_shop(project)
    project.write("macros/money.py", "def euros(column):\n    return f'round({column} / 100, 2)'\n")
    write_model(project, KEY, f'SELECT @euros("cnts")::Int8 AS a, no::Int8 AS b FROM {ORDERS}')
    places = [text_at(project, error)[:6] for error in errors_of(project.json("check", code=1))]
    assert places == ["@euros", "no::In"]


def test_connection_settings_decide_what_is_allowed(project):
    write_shop(project)
    write_model(project, KEY, f"SELECT cents::LowCardinality(Int8) AS a FROM {ORDERS}")
    assert "allow_suspicious_low_cardinality_types" in project.run("check", code=1).stderr
    project.write(
        "streambuild_project.toml",
        f"{PROJECT}    [connection.settings]\n    allow_suspicious_low_cardinality_types = 1\n",
    )
    project.run("check")


def test_tests_and_audits_are_checked(project):
    write_shop(project)
    write_model(
        project,
        "order_by [a], columns (b (audits [not_null]))",
        f"SELECT id::String AS a FROM {ORDERS} WHERE cents > 0",
    )
    test = """
        TEST ();
        WITH __ref__orders AS (SELECT {}),
        __expected__subject AS (SELECT 'x' AS a)
        SELECT 1
    """
    project.write("tests/sound.sql", test.format("'x' AS id, 1 AS cents"))
    project.write("tests/typo.sql", test.format("lowr('X') AS id, 1 AS cents"))
    project.write("tests/short.sql", test.format("'x' AS id"))
    project.write("audits/paid.sql", f"AUDIT ();\nSELECT id FROM {ORDERS} WHERE cnts < 0\n")
    result = project.json("check", code=1)

    errors = {error["message"].split("'")[1]: error for error in errors_of(result)}
    assert errors.keys() == {"typo", "short", "paid", "subject.b.not_null.1"}
    assert text_at(project, errors["typo"]).startswith("lowr")
    assert text_at(project, errors["paid"]).startswith("cnts")
    assert text_at(project, errors["short"]).startswith("cents > 0")
    assert errors["short"]["notes"][0]["file"] == "tests/short.sql"
    assert result["checked"] == {"models": 2, "tests": 3, "audits": 2}


def test_a_project_that_does_not_compile_needs_no_engine(project):
    write_shop(project)
    write_model(project, KEY, "SELECT (")
    result = project.json("check", code=1, env={"STB_LIBCHDB": "/nonexistent"})
    assert [error["code"] for error in errors_of(result)] == ["STB-COMPILE-001"]
