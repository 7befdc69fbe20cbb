"""The oldest ClickHouse that stb supports, behind enough of its HTTP interface for the tests.

    serve.py PORT

It runs in a folder that has server.xml, and keeps its tables in data/. That release of the library
cannot listen by itself, so each request gets a session of the library.
"""

import re
import sys
import tempfile
import urllib.parse
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import chdb

# The library makes up its own query ids, so the client's travels in a setting that nothing uses.
ID_SETTING = "format_template_resultset_format"
CLIENT_ID = f"coalesce(nullIf(Settings['{ID_SETTING}'], ''), query_id)"
PROCESSES = f"""(SELECT * EXCEPT query_id, shown_id AS query_id FROM (
  SELECT *, if(query_id = queryID(), query_id, {CLIENT_ID}) AS shown_id FROM system.processes))"""
NOT_SETTINGS = {"query", "wait_end_of_query", "session_id", "session_timeout", "close_session"}
TEXT = r"'(?:[^'\\]|\\.)*'"
WITH_INPUT = re.compile(rb"(INSERT .*?\binput\('.*?\sFORMAT (\w+))(?:\n|$)", re.DOTALL)

sessions = {}


def connect():
    return chdb.connect(f"{Path('data').resolve()}?config-file=server.xml")


def quoted(text, mark="'"):
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def with_client_ids(sql):
    if sql.startswith("KILL QUERY"):
        return sql.replace("query_id", CLIENT_ID)
    return re.sub(
        rf"({TEXT})|FROM system\.processes", lambda found: found[1] or f"FROM {PROCESSES}", sql
    )


def statement_of(request, encoding, stack):
    """In the library, input() reads this process's standard input, so a file takes its place."""
    found = WITH_INPUT.match(request)
    if not found:
        return with_client_ids(request.decode())
    rows = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rows")
    rows.write_bytes(request[found.end() :])
    sql, row_format = found[1].decode(), found[2].decode()
    return re.sub(
        rf"\binput\(({TEXT})\)",
        lambda call: f"file({quoted(str(rows))}, {row_format}, {call[1]}, {quoted(encoding)})",
        sql.removesuffix(f"FORMAT {row_format}"),
    )


def session_for(name, stack):
    if not name:
        return stack.enter_context(closing(connect()))
    if name not in sessions:
        sessions[name] = connect()
    return sessions[name]


def execute(body, encoding, parameters):
    if "query" in parameters:
        body = parameters["query"].encode() + b"\n" + body
    output_format = parameters.pop("default_format", "TabSeparated")
    query_id = parameters.pop("query_id", "")
    if b"system.settings" not in body:  # which would show it as one of the user's
        parameters[ID_SETTING] = query_id
    with ExitStack() as stack:
        session = session_for(parameters.get("session_id"), stack)
        if database := parameters.pop("database", None):
            session.query(f"USE {quoted(database, '`')}")
        settings = [f"{n} = {quoted(v)}" for n, v in parameters.items() if n not in NOT_SETTINGS]
        if settings:
            session.query(f"SET {', '.join(settings)}")
        return session.query(statement_of(body, encoding, stack), output_format).bytes()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        parameters = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        try:
            answer = execute(body, self.headers.get("Content-Encoding", "none"), parameters)
            self.send_response(200)
        except RuntimeError as error:
            answer = str(error).encode()
            self.send_response(500)
            if code := re.match(rb"Code: (\d+)", answer):
                self.send_header("X-ClickHouse-Exception-Code", int(code[1]))
        self.send_header("X-ClickHouse-Server-Display-Name", "oldest")
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    def handle(self):
        with suppress(ConnectionError):  # tests kill their clients
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


# Only if that folder exists does the library start the task that DROP ... SYNC waits for.
Path("data/metadata").mkdir(parents=True, exist_ok=True)
with closing(connect()):  # the library runs for as long as it has a session
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
