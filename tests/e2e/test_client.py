"""How stb talks to ClickHouse, seen through `stb query` and `stb plan`."""

import base64
import socket
import threading

import pytest
from rig.proxy import Exchange
from rig.waiting import wait_until

FAILS_LATE = """SELECT number, throwIf(number = 300000, 'late') FROM system.numbers
                SETTINGS max_block_size = 1000"""
OLD_STYLE = (
    b"Code: 395. DB::Exception: late. (FUNCTION_THROW_IF_VALUE_IS_NON_ZERO) (version 23.8.1)\n"
)


def test_a_query_prints_a_table_with_refs_resolved(site):
    site.adopted_project()
    assert "run 'stb build'" in site.run("query", "SELECT * FROM __ref('totals')", code=1).stderr
    site.build()
    table = site.run("query", "SELECT sum(n) AS rides FROM __ref('totals');").stdout
    assert "┌─rides─┐" in table
    assert "│    10 │" in table
    assert "__ref('name')" in site.run("query", "SELECT * FROM totals", code=1).stderr
    sql = "-- a comment\nSELECT count(), '__ref(x)' FROM __source(feed) JOIN tbl__events USING id"
    assert site.run("query", "--format", "CSV", sql).stdout == '10,"__ref(x)"\n'
    assert site.run("query", "--format", "TSV", "-", stdin="SELECT 1").stdout == "1\n"
    assert (
        "did you mean 'totals'" in site.run("query", "SELECT 1 FROM __ref('total')", code=1).stderr
    )


def test_a_query_without_refs_works_before_the_database_and_with_broken_models(site):
    site.model("broken", "SELECT (")
    assert site.run("query", "--format", "TSV", "SELECT 1").stdout == "1\n"
    assert site.run("query", "SELECT 1 WHERE 0").stderr == "No rows.\n"


@pytest.mark.oldest_lacks("an HTTP server")
def test_an_error_after_the_first_rows_is_an_error(site):
    result = site.run("query", "--format", "TSV", FAILS_LATE, code=1)
    assert result.stdout.startswith("0\t0\n")
    assert "exception" not in result.stdout
    assert "could not run the query: late" in result.stderr
    assert "code 395" in result.stderr


@pytest.mark.parametrize(
    ("body", "headers"),
    [(b"1\n2" + OLD_STYLE, {}), (OLD_STYLE, {"X-ClickHouse-Exception-Code": 395})],
)
def test_older_servers_report_errors_under_status_200_too(site, proxy, body, headers):
    proxy.rule = lambda x: (
        "42" in x.sql.split() and x.answer(200, body, {"X-ClickHouse-Query-Id": "a", **headers})
    )
    assert "could not run the query: late [" in site.run("query", "SELECT 42", code=1).stderr


@pytest.mark.parametrize("good_rows", [0, 100_000])
@pytest.mark.parametrize("form", ["JSONEachRow", "JSONCompactEachRow", "JSON", "XML"])
@pytest.mark.oldest_lacks("an HTTP server")
def test_an_error_inside_the_output_format_is_an_error(site, proxy, form, good_rows):
    def answer_as_an_older_server(exchange):
        exchange.handler.path += "&http_write_exception_in_output_format=1"
        exchange.forward()
        del exchange.response[2]["X-ClickHouse-Exception-Tag"]

    proxy.rule = answer_as_an_older_server
    sql = f"""SELECT throwIf(number = {good_rows}, 'a/"b"'), repeat('x', 20) FROM numbers(1e6)
              SETTINGS max_block_size = 1000"""
    result = site.run("query", "--format", form, sql, code=1)
    assert 'could not run the query: a/"b"' in result.stderr
    assert "Code: " not in result.stdout


@pytest.mark.oldest_lacks("the tag that marks an error among rows")
def test_data_that_looks_like_an_error_is_data(site):
    sql = f"SELECT unhex('{OLD_STYLE.hex()}') FORMAT RawBLOB"
    assert site.run("query", sql).stdout == OLD_STYLE.decode()


def test_a_statement_longer_than_the_default_limit_is_accepted(site):
    sql = f"SELECT length('{'x' * 300000}') FORMAT TSV"
    assert site.run("query", "-", stdin=sql).stdout == "300000\n"


def test_one_connection_and_a_query_id_for_each_statement(site, proxy):
    site.adopted_project()
    site.run("plan")
    assert len({exchange.client_port for exchange in proxy.seen}) == 1
    assert len({exchange.parameters["query_id"] for exchange in proxy.seen}) == len(proxy.seen) > 5


def test_a_mutation_whose_answer_is_lost_is_not_sent_again(site, proxy):
    site.adopted_project()

    def lose_the_answer(exchange):
        if exchange.sql.startswith("INSERT"):
            exchange.forward()
            exchange.cut()

    proxy.rule = lose_the_answer
    assert (
        "lost the connection"
        in site.run("query", "INSERT INTO rides (id) VALUES (1)", code=1).stderr
    )
    assert site.db.count("rides") == 11


@pytest.mark.parametrize("mishap", [Exchange.cut, lambda x: x.answer(503, b"Try later", {})])
@pytest.mark.sweep
def test_a_read_whose_answer_is_lost_is_sent_again(site, proxy, mishap):
    site.adopted_project()

    failed = []

    def fail_twice(exchange):
        same = [
            x for x in proxy.seen if x.parameters["query_id"] == exchange.parameters["query_id"]
        ]
        if exchange.sql.startswith(("SELECT", "WITH")) and len(same) <= 2:
            failed.append(exchange)
            mishap(exchange)

    proxy.rule = fail_twice
    site.build()
    assert {bool(exchange.step) for exchange in failed} == {True, False}
    site.expect_each_once(10, timeout=0)


@pytest.mark.parametrize(("version", "code"), [("24.12.1.1", 1), ("25.7.9.2", 1), ("25.10.1.1", 0)])
def test_a_server_that_is_too_old_is_refused(site, proxy, version, code):
    site.adopted_project()

    def claim_version(exchange):
        if exchange.matches("version()"):
            exchange.replace(exchange.sql.replace("version()", f"'{version}'"))

    proxy.rule = claim_version
    said = site.run("build", "--auto-approve", code=code).stderr
    if code:
        assert f"is version {version}, and stb needs 25.8 or later" in said
        assert list(site.db.tables()) == ["rides"]


def test_ctrl_c_kills_the_query_on_the_server(site):
    marker = site.db.name
    endless = f"SELECT sum(sleepEachRow(0.1)), '{marker}' FROM system.numbers"
    query = site.start("query", f"{endless} SETTINGS max_block_size = 1")
    running = f"SELECT count() FROM system.processes WHERE query LIKE 'SELECT sum%{marker}%'"
    wait_until(lambda: site.db.server.rows(running) == [[1]], "the query runs")
    query.terminate()
    query.communicate()
    assert (query.returncode, site.db.server.rows(running)) == (130, [[0]])


def test_an_unreachable_server_gets_a_short_message(site, closed_port):
    site.adopted_project()
    said = site.run("plan", "--port", closed_port, code=1).stderr
    assert f"database '{site.db.name}': cannot reach ClickHouse at 127.0.0.1:{closed_port}" in said
    assert len(said.splitlines()) == 2


@pytest.mark.oldest_lacks("an HTTP server")
def test_a_wrong_password_is_named_but_not_shown(site):
    site.adopted_project()
    for options in ({"env": {"STREAMBUILD_CLICKHOUSE_PASSWORD": "hunter2"}}, {}):
        arguments = [] if options else ["--password", "hunter2"]
        said = site.run("build", "--auto-approve", *arguments, code=1, **options).stderr
        assert "rejected the password of user 'stb'" in said
        assert "hunter2" not in said


def test_awkward_credentials_reach_the_server_and_no_message(site, proxy):
    user, password = "ann@corp; é", 'it\'s \\ "a:b"@;&'
    site.adopted_project()
    proxy.rule = Exchange.deny
    said = site.run("plan", "--username", user, "--password", password, code=1).stderr
    sent = proxy.seen[0].handler.headers["Authorization"].removeprefix("Basic ")
    assert base64.b64decode(sent).decode() == f"{user}:{password}"
    assert "a:b" not in said


@pytest.mark.parametrize(
    "answer", [b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi", b"\x02\xd2\x00 not HTTP\n\n"]
)
def test_something_other_than_clickhouse_is_told_apart(site, answer):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer_once():
            connection, _ = listener.accept()
            with connection:
                connection.recv(65536)
                connection.sendall(answer)
                connection.recv(65536)

        threading.Thread(target=answer_once, daemon=True).start()
        said = site.run("query", "SELECT 1", "--port", listener.getsockname()[1], code=1).stderr
    assert "does not answer as ClickHouse does" in said


def test_a_target_without_a_database_is_refused(site):
    site.edit("streambuild_project.toml", "database =", "# database =")
    assert "--database" in site.run("query", "SELECT 1", code=1).stderr
