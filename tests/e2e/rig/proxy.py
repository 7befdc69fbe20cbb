"""An HTTP proxy in front of the server, through which a test sees and disturbs each statement."""

import contextlib
import http.client
import re
import socket
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DENIED = b"Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED) (version 26.7)\n"
READ = re.compile(r"\(*(SELECT|WITH|SHOW|DESCRIBE|EXISTS|EXPLAIN|CHECK GRANT)\b")


class Exchange:
    """One request. A rule calls the methods that it wants; if it answers in no way, the request is
    passed on as usual."""

    def __init__(self, handler, target_port):
        self.handler, self.target_port, self.is_answered = handler, target_port, False
        self.body = handler.rfile.read(int(handler.headers["Content-Length"]))
        self.sql = self.body.decode(errors="replace")
        self.parameters = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(handler.path).query))
        self.client_port = handler.client_address[1]
        self.response = None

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

    def cut(self):
        self.is_answered = self.handler.close_connection = True
        self.handler.connection.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, server):
        self.rule = None  # called with each Exchange
        self.seen = []
        self.failures = []  # of assertions in rules, which run on other threads than the test
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                exchange = Exchange(self, server.port)
                proxy.seen.append(exchange)
                if rule := proxy.rule:
                    rule(exchange)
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

    def deny(self, *parts):
        """Refuses, as for lack of a grant, the statements that hold any of these texts."""
        self.rule = lambda exchange: any(p in exchange.sql for p in parts) and exchange.deny()

    def hold(self, part):
        """Holds back the first statement with this text. Returns two events: it has arrived, and
        let it go."""
        arrived, released = threading.Event(), threading.Event()

        def rule(exchange):
            if part in exchange.sql and not arrived.is_set():
                arrived.set()
                released.wait(120)

        self.rule = rule
        return arrived, released

    def stop(self):
        self.http.shutdown()
        self.http.server_close()
        if self.failures:
            raise self.failures[0]
