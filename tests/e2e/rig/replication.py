"""Makes engines that cannot replicate look as if they did, through the proxies before them.

The statements that stb sends are real, and all but the replication itself runs. This shows what is
sent where and when. With a ZooKeeper, the DDL of each table also runs as it was sent, in a second
database, and the catalog shows the engines as the server spells them there. Those tables stay
read-only, since the library has no port for fetching parts."""

import re
import socket
import subprocess
from contextlib import contextmanager, suppress

from rig.ports import reserve_port
from rig.proxy import Step
from rig.waiting import wait_until
from rig.warehouse import Database, ServerError

REPLICATED = re.compile(r"ENGINE = Replicated(\w+)(?:\((?:'[^']*', '[^']*'(?:, )?)?(.*)\))?")
CREATED = re.compile(r"CREATE TABLE (?:IF NOT EXISTS )?\w+\.(\w+)")
MOVED = re.compile(r"(?:EXCHANGE TABLES|RENAME TABLE) \w+\.(\w+) (?:AND|TO) \w+\.(\w+)")
CLUSTER = re.compile(r"(clusterAllReplicas\(|cluster = )'([\w.]+)'")
DDL = ("CREATE ", "DROP ", "DETACH ", "ATTACH ", "TRUNCATE ", "ALTER ")
NO_LOGIN = 516, "Received from b:9000. default: Authentication failed"
NO_ANSWER = 279, "All connection tries failed"
OK = (200, b"", {"X-ClickHouse-Query-Id": "pretended"})


@contextmanager
def zookeeper_process(jars, folder):
    """Apache ZooKeeper, which is among Kafka's jars. Yields its port."""
    port, settings = reserve_port(), folder / "zoo.cfg"
    settings.write_text(
        f"dataDir={folder}\nclientPortAddress=127.0.0.1\nclientPort={port}\n"
        "admin.enableServer=false\nforceSync=no\n"
    )
    java = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*"]
    command = [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", settings]

    def serves():
        """Reads one line only: while it starts, ZooKeeper can fail to close the connection."""
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=10) as probe:
            probe.sendall(b"srvr")
            return probe.makefile("rb").readline().startswith(b"Zookeeper version")
        return False

    with (
        open(folder / "zookeeper.log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as zookeeper,
    ):
        try:
            wait_until(serves, f"ZooKeeper answers (see {folder}/zookeeper.log)")
            yield port
        finally:
            zookeeper.kill()


def replica_settings(zookeeper_port, name):
    """Embedded engines all have the same UUID, so their sessions must be kept apart."""
    return f"""<zookeeper>
                 <node><host>127.0.0.1</host><port>{zookeeper_port}</port></node>
                 <sessions_path>/sessions/{name}</sessions_path>
               </zookeeper>
               <macros><shard>one</shard><replica>{name}</replica></macros>"""


class KeptTables:
    """The really replicated twins of a test's tables, in a database of their own on each node."""

    def __init__(self, db):
        self.db, self.refusals = db, []
        self.nodes = [Database(node.server, f"{db.name}_kept") for node in db.nodes]
        for node in self.nodes:
            node.create()

    def follow(self, node, sql, settings):
        """Runs a statement that creates, links, exchanges or drops a MergeTree table."""
        own = self.nodes[node]
        is_creation = CREATED.match(sql) and "MergeTree" in sql and "\nSELECT" not in sql
        if is_creation or sql.startswith(("DROP TABLE", "ALTER TABLE", "EXCHANGE", "RENAME")):
            own.run(sql.replace(f"{self.db.name}.", f"{own.name}."), **settings)

    def engine(self, node, table):
        sql = f"""SELECT engine_full FROM system.tables
                  WHERE database = currentDatabase() AND name = '{table}'"""
        found = self.nodes[node].rows(sql)
        return re.match(r"\w+(\([^()]*\))?", found[0][0])[0] if found else None

    def replicas(self, table):
        """For each node: the table's Keeper path, and how many replicas are registered there."""
        sql = f"""SELECT zookeeper_path, total_replicas FROM system.replicas
                  WHERE database = currentDatabase() AND table = '{table}'"""
        return [tuple(node.rows(sql)[0]) for node in self.nodes]

    def drop(self):
        for node in self.nodes:
            node.drop()


class Replication:
    def __init__(self, db, proxies, database_engine="Atomic", is_cloud=False, kept=None):
        self.kept = kept  # KeptTables, where there is a ZooKeeper
        self.db, self.proxies = db, proxies
        self.database_engine, self.is_cloud = database_engine, is_cloud
        self.engines = {}  # by table: as it was sent
        self.copied = []  # the tables whose rows a SYNC fetches from the other node
        self.macros = [("one", "a"), ("one", "b")]
        self.layout = "1, 2"  # the database's shards and nodes
        self.clusters = {db.name: "twins"}  # those that a server would make, and their stand-ins
        self.failing = {}  # by cluster: NO_LOGIN or NO_ANSWER
        self.passes_ddl_on = False
        self.passes_links_on = False  # ATTACH PARTITION ... FROM, as older servers do
        self.sent = []  # (node, step or None, statement), in order
        for node, proxy in enumerate(proxies):
            proxy.stand_in = lambda exchange, node=node: self.handle(node, exchange)

    def statements(self, *parts, node=None):
        """Those that hold all of these texts."""
        sent = (sql for n, _, sql in self.sent if node in (None, n))
        return [sql for sql in sent if all(part in sql for part in parts)]

    def steps(self, *patterns, node=None):
        """The statements of the steps with such ids."""
        sought = Step(*patterns)
        return [sql for n, step, sql in self.sent if sought.covers(step) and node in (None, n)]

    def handle(self, node, exchange):
        sql = exchange.sql
        if "FORMAT JSONEachRow" in sql:
            return  # history, which quotes the other statements
        self.sent.append((node, exchange.step, sql))
        if sql.startswith("SYSTEM SYNC REPLICA"):
            self.fetch(node, sql.split()[3].split(".")[1])
            exchange.answer(*OK)
        elif (
            (cluster := CLUSTER.search(sql)) and "All" in cluster[1] and cluster[2] in self.failing
        ):
            code, text = self.failing[cluster[2]]
            body = f"Code: {code}. DB::Exception: {text}.\n".encode()
            exchange.answer(500, body, {"X-ClickHouse-Exception-Code": code})
        elif "'cloud_mode'" in sql:
            exchange.replace(f"SELECT '{self.database_engine}', {int(self.is_cloud)}")
        elif "uniqExact(shard_num)" in sql:
            exchange.replace(f"SELECT {self.layout}")
        elif "system.macros" in sql:
            rows = ", ".join(map(str, zip(("shard", "replica"), self.macros[node])))
            table = f"values('macro String, substitution String', {rows})"
            exchange.replace(sql.replace("system.macros", table))
        elif "engine_full" in sql:
            exchange.forward()
            status, body, headers = exchange.response
            rows = (self.disguised(node, row.split("\t")) for row in body.decode().splitlines())
            exchange.answer(status, "".join("\t".join(r) + "\n" for r in rows).encode(), headers)
        else:
            self.run_plainly(node, exchange)

    def run_plainly(self, node, exchange):
        sql = CLUSTER.sub(lambda m: f"{m[1]}'{self.clusters.get(m[2], m[2])}'", exchange.sql)
        if self.kept:
            try:
                self.kept.follow(node, sql, exchange.settings())
            except ServerError as refusal:
                self.kept.refusals.append(str(refusal))
        if (engine := REPLICATED.search(sql)) and (table := CREATED.match(sql)):
            self.engines[table[1]] = engine[0].removeprefix("ENGINE = ")
            sql = REPLICATED.sub(r"ENGINE = \1(\2)", sql)
        if moved := MOVED.match(sql):
            self.engines[moved[2]] = self.engines.get(moved[1])
        exchange.replace(sql)
        is_passed_on = self.passes_links_on if "ATTACH PARTITION" in sql else sql.startswith(DDL)
        if self.passes_ddl_on and is_passed_on:
            self.db.nodes[1 - node].run(sql, **exchange.settings())

    def disguised(self, node, row):
        """A row of system.tables, with the engine that a server which replicates would show.
        It gets no stamp, so that stb caches nothing and always sends this query."""
        database, name, engine, *state, _, definition, create = row
        shown = self.engines.get(name)
        if shown and self.kept:
            shown = self.kept.engine(node, name) or shown
        if self.is_cloud and engine.endswith("MergeTree"):
            shown = f"Shared{engine}('/clickhouse/tables/{{uuid}}/{{shard}}', '{{replica}}')"
        if database == self.db.name and shown:
            engine = shown.split("(")[0]
            definition = re.sub(r"^\w+(\(\w*\))?", lambda _: shown.replace("'", "\\'"), definition)
        return [database, name, engine, *state, "", definition, create]

    def fetch(self, node, table):
        """As replication does, this fires no view. The table's rows must all differ."""
        if table not in self.copied:
            return
        own, other = self.db.nodes[node], self.db.nodes[1 - node].server
        theirs = (
            f"remote('127.0.0.1:{other.relay.port}', '{self.db.name}', '{table}', "
            f"'stb', '{other.password}')"
        )
        own.run(f"CREATE TABLE fetched AS {table}")
        own.run(f"INSERT INTO fetched SELECT * FROM {theirs} EXCEPT SELECT * FROM {table}")
        own.run(f"ALTER TABLE {table} ATTACH PARTITION ALL FROM fetched")
        own.run("DROP TABLE fetched SYNC")
