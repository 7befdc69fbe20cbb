"""A real ClickHouse, started through the binary, and plain HTTP access to it."""

import base64
import http.client
import json
import urllib.parse

from rig.project import REPOSITORY, Project
from rig.waiting import wait_until

# Tests run on a server that is not in UTC and has daylight saving, where mistakes show.
TIME_ZONE = "America/New_York"
RECORDS = ("_streambuild_", "_sqltide_")


class ServerError(Exception):
    pass


class Server:
    """The embedded engine of an otherwise empty project. Tests connect to it as to any server."""

    is_oldest = False  # whether `make test-oldest` has put ClickHouse 25.8 in its place

    def __init__(self, folder):
        self.project = Project(folder)
        self.project.write("streambuild_project.toml", "")
        settings = (REPOSITORY / "src/engine/demo_broker.xml").read_bytes()
        self.project.write(".streambuild/engine/server.d/broker.xml", settings)
        self.start()

    def start(self):
        # Its S3 client is never to ask the machine's metadata service for anything.
        alone = {"AWS_EC2_METADATA_DISABLED": "true"}
        self.project.run("engine", "start", env={"TZ": TIME_ZONE} | alone)
        access = json.loads(self.project.read(".streambuild/engine/access.json"))
        self.port, self.username, self.password = (
            access[key] for key in ("port", "username", "password")
        )

    def stop(self):
        self.project.run("engine", "stop")

    def run(self, sql, **settings):
        credentials = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            path = "/?" + urllib.parse.urlencode(
                {"wait_end_of_query": 1, "max_query_size": 10**8, **settings}
            )
            connection.request(
                "POST",
                path,
                sql.encode(errors="surrogateescape"),
                {"Authorization": f"Basic {credentials}"},
            )
            response = connection.getresponse()
            body = response.read().decode(errors="surrogateescape")
        finally:
            connection.close()
        if response.status != 200:
            raise ServerError(body)
        return body

    def rows(self, sql, **settings):
        text = self.run(sql, default_format="JSONCompactEachRow", **settings)
        return [json.loads(line) for line in text.split("\n") if line]


class Database:
    """One test's own database, which need not exist yet."""

    def __init__(self, server, name):
        self.server, self.name = server, name

    def create(self):
        self.server.run("CREATE DATABASE {name:Identifier}", param_name=self.name)

    def run(self, sql, **settings):
        return self.server.run(sql, database=self.name, **settings)

    def rows(self, sql):
        return self.server.rows(sql, database=self.name)

    def value(self, sql):
        return self.rows(sql)[0][0]

    def count(self, table):
        return self.value(f"SELECT count() FROM {table}")

    def tables(self):
        """Name to UUID, which changes when a table is recreated."""
        sql = "SELECT name, uuid FROM system.tables WHERE database = {name:String}"
        return dict(self.server.rows(sql, param_name=self.name.replace("\\", "\\\\")))

    def user_tables(self):
        return {k: v for k, v in self.tables().items() if not k.startswith(RECORDS)}

    def is_tidy(self):
        """Whether neither a lock nor a work object is there."""
        return not any("_work_" in name or name.endswith("_lock") for name in self.tables())

    def try_to_drop(self):
        """A statement that a proxy held back for a killed run may still create a table."""
        try:
            self.server.run("DROP DATABASE IF EXISTS {name:Identifier} SYNC", param_name=self.name)
        except ServerError as error:
            if "DATABASE_NOT_EMPTY" not in str(error):
                raise
            return False
        return True

    def drop(self):
        wait_until(self.try_to_drop, "the database is dropped")
