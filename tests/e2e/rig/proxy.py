"""An HTTP proxy in front of the server, through which a test sees and disturbs each statement.

A workflow's statement is known by its step's id, as in `proxy.deny(Step("replay_*"))`. The ids are
in tests/golden/cases/. Plain text is looked for in the SQL. That is for what is no step (catalog
reads, the lock, history and recovery), and for a table that the user is to have no grant on.

Whatever a rule looks for must come while that rule is in force, or the test fails."""

import contextlib
import http.client
import re
import socket
import threading
import urllib.parse
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DENIED = b"Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED) (version 26.7)\n"
NO_SPACE = b"Code: 243. DB::Exception: Cannot reserve 1.00 MiB. (NOT_ENOUGH_SPACE) (version 26.7)\n"
READ = re.compile(r"\(*(SELECT|WITH|SHOW|DESCRIBE|EXISTS|EXPLAIN|CHECK GRANT)\b")
STEP_QUERY_ID = re.compile(r"(?:whole-)?stb-[0-9a-f-]{36}-\d+-(\w+)")


class Step(tuple):
    """Any step whose id matches one of these patterns, in which `*` stands for any text."""

    def __new__(cls, *patterns):
        return super().__new__(cls, patterns)

    def __repr__(self):
        return f"step {' or '.join(self)}"

    def covers(self, step_id):
        return step_id is not None and any(fnmatchcase(step_id, pattern) for pattern in self)


# The steps that link an input's parts into a snapshot, or into its trial.
LINKING = Step("try_snapshot_*", "take_snapshot_*", "complete_snapshot_*")


class Rule:
    """A function that is called with each Exchange, and what it has looked for and found."""

    def __init__(self, function, sought=()):
        self.function, self.was_called = function, False
        self.sought, self.found = set(sought), set()

    def apply(self, exchange):
        self.was_called, exchange.rule = True, self
        self.function(exchange)

    def misses(self):
        if self.sought or self.was_called:
            return sorted(map(repr, self.sought - self.found))
        return ["any statement"]


class Exchange:
    """One request. A rule calls the methods that it wants; if it answers in no way, the request is
    passed on as usual."""

    def __init__(self, handler, target_port):
        self.handler, self.target_port, self.is_answered = handler, target_port, False
        self.body = handler.rfile.read(int(handler.headers["Content-Length"]))
        self.sql = self.body.decode(errors="replace")
        self.parameters = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(handler.path).query))
        self.client_port = handler.client_address[1]
        self.response = self.rule = None
        named = STEP_QUERY_ID.fullmatch(self.parameters.get("query_id", ""))
        self.step = named[1] if named else None

    def matches(self, sought):
        """For rules: whether this is that Step, or has that text in its SQL."""
        is_match = sought.covers(self.step) if isinstance(sought, Step) else self.has_text(sought)
        self.rule.sought.add(sought)
        if is_match:
            self.rule.found.add(sought)
        return is_match

    def has_text(self, text):
        """The record of a swap quotes statements that it does not run."""
        return text in self.sql and not Step("record_swap*").covers(self.step)

    def is_step(self, *patterns):
        return self.matches(Step(*patterns))

    def replace(self, sql):
        """Has another statement passed on."""
        self.sql, self.body = sql, sql.encode()
        self.handler.headers.replace_header("Content-Length", str(len(self.body)))

    def may_write(self):
        """True of every statement that is not known to be a read."""
        return not READ.match(self.sql)

    def settings(self):
        return {name: value for name, value in self.parameters.items() if name != "query_id"}

    def forward(self):
        """Has the server run it, without answering yet."""
        if self.response:
            return
        server = http.client.HTTPConnection("127.0.0.1", self.target_port)
        with contextlib.closing(server):
            server.request("POST", self.handler.path, self.body, dict(self.handler.headers))
            response = server.getresponse()
            try:
                body = response.read()
            except http.client.IncompleteRead as cut:
                body = cut.partial
        headers = {k: v for k, v in response.getheaders() if k.startswith("X-ClickHouse")}
        self.response = response.status, body, headers

    def answer(self, status, body, headers):
        self.is_answered = True
        self.handler.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.handler.send_header(name, value)
        self.handler.end_headers()
        self.handler.wfile.write(body)

    def deny(self):
        self.answer(500, DENIED, {"X-ClickHouse-Exception-Code": 497})

    def run_out_of_space(self):
        self.answer(500, NO_SPACE, {"X-ClickHouse-Exception-Code": 243})

    def cut(self):
        self.is_answered = self.handler.close_connection = True
        self.handler.connection.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, server):
        self.rules = [None]  # the last is in force
        self.stand_in = None  # plays another kind of server, for what no rule has answered
        self.waits = {}  # from the SQL of a wait to its step
        self.seen = []
        self.failures = []  # of assertions in rules, which run on other threads than the test
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                exchange = Exchange(self, server.port)
                proxy.name_round(exchange)
                proxy.seen.append(exchange)
                if rule := proxy.rules[-1]:
                    rule.apply(exchange)
                if proxy.stand_in and not exchange.is_answered:
                    proxy.stand_in(exchange)
                if not exchange.is_answered:
                    exchange.forward()
                    exchange.answer(*exchange.response)

            def handle(self):
                try:
                    super().handle()
                except OSError:  # either side may be gone; the other then loses its connection
                    self.close_connection = True
                except AssertionError as failure:
                    proxy.failures.append(failure)

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self.http.server_address[1]
        threading.Thread(target=self.http.serve_forever, args=(0.02,), daemon=True).start()

    def name_round(self, exchange):
        """A wait is sent again and again, and only its first round has the step in its query id."""
        if "param_since" in exchange.parameters:
            exchange.step = self.waits[exchange.sql] = exchange.step or self.waits.get(exchange.sql)

    @property
    def rule(self):
        """A function that is called with each Exchange, or None."""
        return self.rules[-1] and self.rules[-1].function

    @rule.setter
    def rule(self, function):
        self.rules.append(function and Rule(function))

    def deny(self, *sought):
        """Refuses, as for lack of a grant, the statements that match any of these."""

        def rule(exchange):
            if [each for each in sought if exchange.matches(each)]:
                exchange.deny()

        self.rules.append(Rule(rule, sought))

    def hold(self, sought):
        """Holds back the first statement that matches. Returns two events: it has arrived, and
        let it go."""
        arrived, released = threading.Event(), threading.Event()

        def rule(exchange):
            if exchange.matches(sought) and not arrived.is_set():
                arrived.set()
                released.wait(120)

        self.rules.append(Rule(rule, [sought]))
        return arrived, released

    def stop(self):
        self.http.shutdown()
        self.http.server_close()
        if self.failures:
            raise self.failures[0]
        misses = [miss for rule in self.rules if rule for miss in rule.misses()]
        assert not misses, f"a rule of the proxy never met {', '.join(misses)}"
