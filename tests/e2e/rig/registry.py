"""A stand-in for a schema registry, on loopback: the part of Confluent's REST API that its
serializers, ClickHouse and stb use. It checks no compatibility between versions."""

import base64
import json
import re
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig.ports import reserve_port

USERNAME, PASSWORD = "reader", "hush'@:/%hush é"


def avro_record(name, /, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": field, "type": kind} for field, kind in fields.items()],
    }


def everything_written(site):
    """The project's artifacts, and all that the database says about stb's runs: where a
    password must not be."""
    files = [path.read_text() for path in (site.root / "target").rglob("*") if path.is_file()]
    tables = [name for name in site.db.tables() if name.startswith("_streambuild_")]
    return "".join(files + [site.db.run(f"SELECT * FROM {name}") for name in tables])


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
        if self.headers.get("Authorization") == f"Basic {login}":
            path = urllib.parse.urlsplit(self.path).path
            status, answer = self.server.registry.answer(path, json.loads(sent) if sent else None)
        else:
            status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


class Registry:
    """If `fixed` is set, it is the status and body of every answer."""

    def __init__(self):
        self.port = reserve_port()
        self.url = f"http://127.0.0.1:{self.port}"
        login = f"{USERNAME}:{urllib.parse.quote(PASSWORD, safe='')}"
        self.login_url = f"http://{login}@127.0.0.1:{self.port}"
        self.access = {"url": self.url, "username": USERNAME, "password": "${ENV:REGISTRY_SECRET}"}
        self.schemas, self.subjects, self.fixed, self.server = [], {}, None, None
        self.start()

    def start(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.server.registry = self
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        """It then refuses connections, and remembers its schemas."""
        if self.server:
            self.server.shutdown()
            self.server.server_close()
        self.server = None

    def add(self, subject, schema, **more):
        """Registers an Avro schema, and returns its id."""
        return self.register(subject, {"schema": json.dumps(schema), **more})["id"]

    def register(self, subject, entry):
        if entry not in self.schemas:
            self.schemas.append(entry)
        number = self.schemas.index(entry) + 1
        versions = self.subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        return self.version(subject, versions.index(number) + 1)

    def version(self, subject, version):
        number = self.subjects[subject][version - 1]
        return {"subject": subject, "version": version, "id": number, **self.schemas[number - 1]}

    def answer(self, path, sent):
        if self.fixed:
            return self.fixed
        if match := re.fullmatch(r"/schemas/ids/(\d+)", path):
            if 0 < int(match[1]) <= len(self.schemas):
                return 200, self.schemas[int(match[1]) - 1]
            return 404, {"error_code": 40403, "message": "Schema not found"}
        if not (match := re.fullmatch(r"/subjects/([^/]+)(/versions(?:/(latest|\d+))?)?", path)):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        subject = urllib.parse.unquote(match[1])
        if sent:
            return 200, self.register(subject, sent)
        if subject not in self.subjects:
            return 404, {"error_code": 40401, "message": f"Subject '{subject}' not found."}
        newest = len(self.subjects[subject])
        return 200, self.version(subject, newest if match[3] in (None, "latest") else int(match[3]))
