"""The SQL front end against ClickHouse's own parser and catalog.

Statements here are only ever parsed (formatQuery, EXPLAIN AST), never run.
"""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from rig.project import BUILD, REPOSITORY, environment

# A JSON object a line: the statement as "sql", and where it is "from". Test suites hold oddities on
# purpose, so a few of theirs may be refused.
CORPUS = os.environ.get("STB_SQL_CORPUS")
TEST_SUITES = {"ch-tests", "aftership"}


def ask(questions):
    lines = "\n".join(map(json.dumps, questions)).encode()
    result = subprocess.run(
        [BUILD / "tests/sql_probe"],
        input=lines,
        stdout=subprocess.PIPE,
        env=environment(),
        check=True,
    )
    return [json.loads(line) for line in result.stdout.splitlines()]


def canonical_forms(statements):
    """None for a statement that we refuse."""
    return [answer.get("canonical") for answer in ask(["canonical", sql] for sql in statements)]


def formatted(server, statements):
    """None for a statement that ClickHouse refuses."""
    texts = []
    for start in range(0, len(statements), 1000):
        items = ", ".join(f"'{sql.encode().hex()}'" for sql in statements[start : start + 1000])
        rows = server.rows(f"SELECT hex(formatQuerySingleLineOrNull(unhex(arrayJoin([{items}]))))")
        texts += [text and bytes.fromhex(text).decode(errors="surrogateescape") for (text,) in rows]
    return texts


def changed_in_meaning(server, pairs):
    """formatQuery keeps redundant parentheses, and EXPLAIN AST omits such things as a join's kind,
    so two statements agree if the first does apart from parentheses, and the second does too."""

    def tree(sql):
        without_parameters = re.sub(r"\{(\w+):[^{}]+\}", r"p_\1", sql)
        return server.run(f"EXPLAIN AST {without_parameters}")

    def agree(a, b):
        if a is None or b is None or re.sub(r"[() ]", "", a) != re.sub(r"[() ]", "", b):
            return False
        return a == b or tree(a) == tree(b)

    before, after = (formatted(server, side) for side in zip(*pairs))
    return [pair for pair, a, b in zip(pairs, before, after) if not agree(a, b)]


def test_the_oracle_notices_a_change(server):
    pairs = [
        ("SELECT (a + b) * c", "SELECT a + b * c"),
        ("SELECT 1 FROM a LEFT JOIN b ON 1", "SELECT 1 FROM a JOIN b ON 1"),
        ("SELECT 1", "SELECT 1 +"),
    ]
    assert changed_in_meaning(server, [*pairs, ("select (a) + 1", "SELECT a + 1")]) == pairs


@pytest.mark.skipif(not CORPUS, reason="no SQL corpus; name one in STB_SQL_CORPUS")
@pytest.mark.slow
def test_the_corpus_parses_and_keeps_its_meaning(server):
    entries = [json.loads(line) for line in Path(CORPUS).read_bytes().splitlines()]
    forms = canonical_forms(entry["sql"] for entry in entries)
    refused = [entry for entry, form in zip(entries, forms) if form is None]
    assert [entry for entry in refused if entry["from"] not in TEST_SUITES] == []
    assert len(refused) <= len(entries) * 0.002
    pairs = [(entry["sql"], form) for entry, form in zip(entries, forms) if form]
    assert changed_in_meaning(server, pairs) == []


@pytest.mark.oldest_lacks("some of the grammar, such as LIKE ... ESCAPE")
def test_every_rule_of_the_grammar_keeps_its_meaning(server):
    seeds = [path.read_text() for path in (REPOSITORY / "tests/fuzz/seeds/sql").iterdir()]
    statements = [sql for sql in seeds if "SELECT" in sql]
    forms = canonical_forms(statements)
    assert len(forms) > 10 and all(forms)
    assert changed_in_meaning(server, list(zip(statements, forms))) == []
    assert canonical_forms(forms) == forms


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "t.c", "1", "-2", "'s'", "NULL", "[1, 2]", "(SELECT 1)", "date"])
    infix = rng.choice(
        ["+", "-", "*", "/", "MOD", "DIV", "=", "<>", "<=>", "<", "AND", "OR", "LIKE", "NOT IN"]
        + ["IS DISTINCT FROM", "AT TIME ZONE"]
    )
    shape = rng.choice(
        [f"_ {infix} _"] * 7
        + ["(_)", "(_)", "_ || _", "NOT _", "- _", "_ IS NULL", "_ BETWEEN _ AND _", "_ ? _ : _"]
        + ["_::Int8", "_[_]", "(_).f", "f(x -> _)", "(_ AS k)", "INTERVAL _ DAY", "(_, _)"]
    )
    return re.sub("_", lambda _: random_expression(rng, rng.randrange(depth)), shape)


@pytest.mark.oldest_lacks("the later precedence of NOT before a parenthesis")
def test_operators_bind_as_in_clickhouse(server):
    rng = random.Random(1)
    candidates = [f"SELECT {random_expression(rng, 4)}" for _ in range(1500)]
    statements = [sql for sql, text in zip(candidates, formatted(server, candidates)) if text]
    forms = canonical_forms(statements)
    assert len(forms) > 1000 and all(forms)
    assert changed_in_meaning(server, list(zip(statements, forms))) == []


def test_the_list_of_aggregate_functions_is_the_engines(server):
    functions = server.rows("SELECT name, is_aggregate FROM system.functions")
    answers = ask(["aggregate", name] for name, _ in functions)
    assert [name for (name, want), got in zip(functions, answers) if got != bool(want)] == []


@pytest.mark.oldest_lacks("some spellings of functions, such as TODAY")
def test_a_function_is_read_in_any_case_only_if_the_engine_does(server):
    functions = server.rows(
        "SELECT name, if(alias_to = '', name, alias_to), case_insensitive FROM system.functions"
    )
    folded = {name.lower() for name, _, any_case in functions if any_case}
    pairs = [
        (name.swapcase(), stored if any_case else name) for name, stored, any_case in functions
    ]
    answers = ask(["statements", f"SELECT `{a}`(x)", f"SELECT `{b}`(x)"] for a, b in pairs)
    assert [a for (a, _), same in zip(pairs, answers) if same != (a.lower() in folded)] == []


def test_a_definition_equals_the_catalogs_spelling_of_it(server):
    aliases = server.rows("SELECT name FROM system.data_type_families WHERE alias_to != ''")
    types = [name for (name,) in aliases if name not in ("BINARY", "ENUM", "GEOMETRY")] + [
        "BINARY(4)",
        "VARCHAR(20)",
        "Array(Nullable(Decimal64(2)))",
        "NUMERIC(5)",
        "DateTime64",
        "DateTime(3, 'UTC')",
        "DateTime(0, 'UTC')",
        "Enum('b' = 300, 'a' = -1)",
        "Enum8('x', 'y')",
        'Tuple(`a b` INT, "c" Map(TEXT, BOOL))',
        "AggregateFunction(sumMap, Array(Int8), Array(Int8))",
        "AggregateFunction(quantiles(0.50, .9), Int8)",
        "SimpleAggregateFunction(SUM, Int64)",
        "Variant(UInt8, String)",
    ]
    key = "cityHash64(k) % 0x10, CAST(k AS INT), EXTRACT(DAY FROM t), k > 1 ? -k : [1, 2][k]"
    ttl = (
        "t + INTERVAL 30 DAY DELETE WHERE k BETWEEN 1 AND 1e3 AND NOT k <> 2 OR k IN (4, 5), "
        "DATE_ADD(WEEK, 1, t::date) + INTERVAL '1 hour' RECOMPRESS CODEC(ZSTD(3))"
    )
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(types))
    server.run("CREATE DATABASE spelling")
    server.run(
        f"CREATE TABLE spelling.t ({columns}, k Int64, t DateTime) ENGINE = MergeTree() "
        f"ORDER BY ({key}) TTL {ttl}"
    )
    stored = server.rows(
        "SELECT type FROM system.columns WHERE database = 'spelling' ORDER BY position"
    )
    ((stored_key, engine),) = server.rows(
        "SELECT sorting_key, engine_full FROM system.tables WHERE database = 'spelling'"
    )
    questions = [["types", ours, theirs] for ours, (theirs,) in zip(types, stored)]
    questions += [
        ["keys", key, stored_key],
        ["ttls", ttl, re.search("TTL (.*) SETTINGS", engine)[1]],
    ]
    assert [question for question, same in zip(questions, ask(questions)) if not same] == []
