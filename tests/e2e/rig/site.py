"""A project that is connected to a test's database, and the usual things to put in it."""

import json

from rig.project import Project
from rig.waiting import eventually_equal, wait_until
from rig.writers import numbered

LINEAGE = """_replay_partition::Int32 AS _replay_partition, _replay_offset::Int64 AS _replay_offset,
  _replay_landed_at::DateTime64(3) AS _replay_landed_at,
  assumeNotNull(_replay_timestamp)::DateTime64(3) AS _replay_timestamp"""

PARSED = """JSONExtractUInt(kafka_value, 'id')::UInt64 AS id,
  JSONExtractUInt(kafka_value, 'k')::UInt8 AS k, JSONExtractInt(kafka_value, 'v')::Int64 AS v"""

SUMMING = 'engine "SummingMergeTree()", order_by [k]'
# For a model's header. No block is smaller than a granule, so its input needs a granularity of 1.
ROW_BY_ROW = """execution_settings (
  replay (max_block_size 1, min_insert_block_size_rows 1, max_threads 1))"""
QUICK = {"kafka_flush_interval_ms": 200, "kafka_poll_timeout_ms": 100}
# For long tests, in which batches would else take most of a small machine.
UNHURRIED = QUICK | {"kafka_flush_interval_ms": 600}

RIDES_TABLE = """CREATE TABLE rides (id UInt64, k UInt8, v Int64, part Int32, off Int64, seq UInt64,
  at DateTime64(3)) ENGINE = {engine} ORDER BY id"""

ROLES = {
    "offsets": {"_replay_partition": "part", "_replay_offset": "off", "_replay_timestamp": "at"},
    "timestamp": {"_replay_timestamp": "at"},
    "cursor": {"_replay_cursor": "seq", "_replay_timestamp": "at"},
}


class Site(Project):
    def __init__(self, root, database):
        super().__init__(root)
        self.db = database
        self.configure()

    def configure(self, extra="", port=None):
        server = self.db.server
        self.write(
            "streambuild_project.toml",
            f'name = "test"\ndefault_target = "dev"\n{extra}\n'
            f"[targets.dev]\ndatabase = {json.dumps(self.db.name)}\n"
            f'[targets.dev.connection]\nhost = "127.0.0.1"\nport = {port or server.port}\n'
            f'username = "{server.username}"\npassword = "{server.password}"\n',
        )

    def source(self, name, **keys):
        self.write(f"sources/{name}.yml", json.dumps({"sources": [{"name": name, **keys}]}))

    def kafka_source(self, name, topic, mode="offsets", settings=QUICK, **keys):
        self.source(
            name,
            kind="kafka",
            broker_list=topic.broker.address,
            topic=topic.name,
            replay_boundary={"mode": mode},
            settings=settings,
            **keys,
        )

    def group(self, source="feed"):
        return f"streambuild_test_dev_{source}_{self.db.name}"

    def adopted_source(self, name, table, mode="timestamp"):
        boundary = {"mode": mode, "columns": ROLES[mode]}
        self.source(name, kind="stream_table", table_name=table, replay_boundary=boundary)

    def model(self, name, sql, header="order_by [id]", pipeline="main"):
        self.write(f"pipelines/pl__{pipeline}/{name}.sql", f"MODEL ({header});\n{sql}\n".encode())

    def totals_model(self, name, upstream, pipeline="main"):
        sql = f"""SELECT u.k::UInt8 AS k, count()::UInt64 AS n, sum(u.v)::Int64 AS v
                  FROM __ref("{upstream}") AS u GROUP BY k"""
        self.model(name, sql, SUMMING, pipeline)

    def kafka_project(self, topic, **source_keys):
        """feed -> events -> totals, and feed -> sibling in a pipeline of its own."""
        self.kafka_source("feed", topic, **source_keys)
        self.model("events", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")')
        self.totals_model("totals", "events")
        self.model("sibling", f'SELECT {PARSED} FROM __source("feed")', pipeline="other")

    def adopted_project(self, mode="timestamp", engine="MergeTree", rows=10, granularity=8192):
        """The same three models over the user's own table `rides`."""
        self.db.create()
        self.db.run(f"{RIDES_TABLE.format(engine=engine)} SETTINGS index_granularity={granularity}")
        self.add_rides(0, rows)
        self.adopted_source("feed", "rides", mode)
        columns = "id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v"
        self.model("events", f'SELECT {columns}, {lineage(mode)} FROM __source("feed")')
        self.totals_model("totals", "events")
        self.model("sibling", f'SELECT {columns} FROM __source("feed")', pipeline="other")

    def slow_project(self):
        """Built, and then edited so that replaying `events` takes minutes, a row at a time."""
        self.adopted_project(rows=0, granularity=1)
        self.build()
        self.db.run("DETACH TABLE mv__events")
        self.add_rides(0, 1000)
        self.db.run("ATTACH TABLE mv__events")
        self.edit("pipelines/pl__main/events.sql", "order_by [id]", f"order_by [id], {ROW_BY_ROW}")
        self.edit("pipelines/pl__main/events.sql", "v::Int64", "(v + sleepEachRow(0.1))::Int64")

    def running_replays(self, condition="1"):
        return self.db.value(f"""SELECT count() FROM system.processes WHERE {condition}
                                 AND endsWith(query_id, '-replay_events')
                                 AND position(query, '{self.db.name}.')""")

    def add_rides(self, first, count):
        self.db.run(numbered(first, count))

    def build(self, *arguments, **options):
        return self.json("build", "--auto-approve", *arguments, **options)

    def refused(self, *arguments, **options):
        """Asserts that a build fails and changes nothing, and returns what it said."""
        before = self.db.user_tables()
        result = self.run("build", "--auto-approve", *arguments, code=1, **options)
        assert self.db.user_tables() == before
        return result.stderr

    def scope(self, *arguments):
        """What a plan would rebuild: model to reason."""
        entries = self.json("plan", *arguments)["entries"]
        return {entry["model_key"]["name"]: entry["reason"] for entry in entries}

    def warnings(self, *arguments):
        warnings = self.json("plan", *arguments)["warnings"]
        return {warning["warning_code"]: warning["message"] for warning in warnings}

    def wait_for_new_rows(self, table="raw__feed"):
        before = self.db.count(table)
        wait_until(lambda: self.db.count(table) > before, f"rows arrive in {table}")

    def wait_for_new_totals(self):
        """Merges shrink that table, so the number of its rows says nothing."""
        sql = "SELECT sum(n) FROM tbl__totals"
        before = self.db.value(sql)
        wait_until(lambda: self.db.value(sql) > before, "rows arrive in tbl__totals")

    def figures(self):
        return self.db.rows("""SELECT
            (SELECT (count(), uniqExact(id), sum(v)) FROM tbl__events),
            (SELECT (count(), uniqExact(id), sum(v)) FROM tbl__sibling),
            (SELECT (sum(n), sum(v)) FROM tbl__totals)""")[0]

    def expect_each_once(self, count, timeout=90):
        """The three models come to hold the rows numbered below `count`, each exactly once."""
        total = sum(n % 100 for n in range(count))
        expected = [[count, count, total], [count, count, total], [count, total]]
        eventually_equal(self.figures, expected, timeout)


def lineage(mode, table=""):
    types = {"_replay_partition": "Int32", "_replay_offset": "Int64", "_replay_cursor": "UInt64"}
    return ", ".join(f"{table}{r}::{types.get(r, 'DateTime64(3)')} AS {r}" for r in ROLES[mode])
