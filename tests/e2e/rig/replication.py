"""Makes engines that cannot replicate look as if they did, through the proxies before them.

The statements that stb sends are real, and all but the replication itself runs. This shows what is
sent where and when. It does not show that a server with a Keeper accepts it."""

import re

REPLICATED = re.compile(r"ENGINE = Replicated(\w+)(?:\((?:'[^']*', '[^']*'(?:, )?)?(.*)\))?")
CREATED = re.compile(r"CREATE TABLE (?:IF NOT EXISTS )?\w+\.(\w+)")
CLUSTER = re.compile(r"(clusterAllReplicas\(|cluster = )'([\w.]+)'")
DDL = ("CREATE ", "DROP ", "DETACH ", "ATTACH ", "TRUNCATE ", "ALTER ")
NO_LOGIN = 516, "Received from b:9000. default: Authentication failed"
NO_ANSWER = 279, "All connection tries failed"
OK = (200, b"", {"X-ClickHouse-Query-Id": "pretended"})


class Replication:
    def __init__(self, db, proxies, database_engine="Atomic", is_cloud=False):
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
        self.sent = []  # (node, statement), in order
        for node, proxy in enumerate(proxies):
            proxy.rule = lambda exchange, node=node: self.handle(node, exchange)

    def statements(self, *parts, node=None):
        """Those that hold all of these texts."""
        return [
            sql for n, sql in self.sent if all(part in sql for part in parts) and node in (None, n)
        ]

    def handle(self, node, exchange):
        sql = exchange.sql
        if "FORMAT JSONEachRow" in sql:
            return  # history, which quotes the other statements
        self.sent.append((node, sql))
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
            rows = (self.disguised(row.split("\t")) for row in body.decode().splitlines())
            exchange.answer(status, "".join("\t".join(r) + "\n" for r in rows).encode(), headers)
        else:
            self.run_plainly(node, exchange)

    def run_plainly(self, node, exchange):
        sql = CLUSTER.sub(lambda m: f"{m[1]}'{self.clusters.get(m[2], m[2])}'", exchange.sql)
        if (engine := REPLICATED.search(sql)) and (table := CREATED.match(sql)):
            self.engines[table[1]] = engine[0].removeprefix("ENGINE = ")
            sql = REPLICATED.sub(r"ENGINE = \1(\2)", sql)
        exchange.replace(sql)
        is_passed_on = self.passes_links_on if "ATTACH PARTITION" in sql else sql.startswith(DDL)
        if self.passes_ddl_on and is_passed_on:
            self.db.nodes[1 - node].run(sql, **exchange.settings())

    def disguised(self, row):
        """A row of system.tables, with the engine that a server which replicates would show."""
        database, name, engine, definition, *rest = row
        shown = self.engines.get(name)
        if self.is_cloud and engine.endswith("MergeTree"):
            shown = f"Shared{engine}('/clickhouse/tables/{{uuid}}/{{shard}}', '{{replica}}')"
        if database != self.db.name or not shown:
            return row
        definition = re.sub(r"^\w+(\(\w*\))?", lambda _: shown.replace("'", "\\'"), definition)
        return [database, name, shown.split("(")[0], definition, *rest]

    def fetch(self, node, table):
        """As replication does, this fires no view. The table's rows must all differ."""
        if table not in self.copied:
            return
        own, other = self.db.nodes[node], self.db.nodes[1 - node].server
        theirs = (
            f"remote('127.0.0.1:{other.native_port}', '{self.db.name}', '{table}', "
            f"'stb', '{other.password}')"
        )
        own.run(f"CREATE TABLE fetched AS {table}")
        own.run(f"INSERT INTO fetched SELECT * FROM {theirs} EXCEPT SELECT * FROM {table}")
        own.run(f"ALTER TABLE {table} ATTACH PARTITION ALL FROM fetched")
        own.run("DROP TABLE fetched SYNC")
