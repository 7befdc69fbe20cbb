"""`stb backfill` of one Parquet file, local and on S3, beside the bare insert of the same file."""

import base64
import http.client
import itertools
import os
import resource
import statistics
import urllib.parse
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from building import BUILD
from measure import OURS, Sample, fresh_server, heading, report, scaled, timed
from replaying import write_three_models
from rig.brokers import MockBroker
from rig.object_store import KEY_ID, SECRET_KEY, TOKEN, ObjectStore
from rig.site import LINEAGE, PARSED, Site
from rig.warehouse import Database, Server

RUNS = int(os.environ.get("STB_BENCH_RUNS", "5"))

ROWS = """SELECT number AS id, toUInt8(number % 5) AS k, toInt64(number % 100) AS v,
    toDateTime64('2020-01-01', 3, 'UTC') + toIntervalMillisecond(number * 3000) AS at,
    concat('user-', toString(cityHash64(number) % 1000000)) AS who,
    concat('/page/', toString(cityHash64(number, 1) % 5000)) AS page
  FROM numbers({rows:UInt64}) FORMAT Parquet"""

COLUMNS = "id UInt64, k UInt8, v Int64, at DateTime64(3), who String, page String"

BARE = """INSERT INTO raw__feed (kafka_value, kafka_topic, kafka_partition, _replay_partition,
    kafka_offset, _replay_offset, kafka_timestamp, _replay_timestamp, kafka_landed_at,
    _replay_landed_at)
  SELECT toJSONString(CAST((id, k, v, at, who, page) AS Tuple({columns}))), 'feed', -2, -2,
    rowNumberInAllBlocks() AS n, n + 0, at, materialize(at), now64(3), now64(3) FROM {table}"""


class Cost(NamedTuple):
    sample: Sample
    server_seconds: float  # of processor time
    own_seconds: float


def server_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def upload(db: Database, sql: str, file: Path) -> None:
    server = db.server
    login = base64.b64encode(f"{server.username}:{server.password}".encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Content-Length": str(file.stat().st_size)}
    path = "/?" + urllib.parse.urlencode({"database": db.name, "query": sql, "async_insert": 0})
    connection = http.client.HTTPConnection("127.0.0.1", server.port, blocksize=1 << 19)
    with closing(connection), file.open("rb") as body:
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        if response.status != 200:
            raise SystemExit(response.read().decode())


class Bench:
    def __init__(self, folder: Path, server: Server) -> None:
        self.folder, self.server, self.broker = folder, server, MockBroker()
        self.pid = server.project.json("engine", "status")["pid"]
        self.numbers = itertools.count()

    def parquet(self, rows: int) -> Path:
        file = self.folder / f"{rows}.parquet"
        file.write_bytes(self.server.run(ROWS, param_rows=rows).encode(errors="surrogateescape"))
        return file

    def cost(self, rows: int, load: Callable[[Site], Sample]) -> Cost:
        """Each load has a new database, whose consumer runs on an idle topic."""
        name = f"db{next(self.numbers)}"
        site = Site(self.folder / name, Database(self.server, name))
        site.kafka_source("feed", self.broker.topic(), settings={})
        write_three_models(site, f"{PARSED}, {LINEAGE}")
        OURS.run(site, *BUILD)
        before = server_seconds(self.pid), child_seconds()
        sample = load(site)
        cost = Cost(sample, server_seconds(self.pid) - before[0], child_seconds() - before[1])
        found = site.db.rows("""SELECT (SELECT count() FROM raw__feed),
            (SELECT count() FROM tbl__events), (SELECT sum(n) FROM tbl__totals)""")
        if found != [[rows, rows, rows // 2]]:
            raise SystemExit(f"a load of {rows} rows gave {found}")
        site.db.drop()
        return cost

    def backfill(self, rows: int, origin: str) -> Cost:
        command = "backfill", "feed", "--from", origin, "--timestamp-column", "at", "--auto-approve"
        return self.cost(rows, lambda site: OURS.run(site, *command))

    def compare(self, name: str, rows: int, origin: str, bare: Callable[[Site], object]) -> None:
        """The two take turns, so that a change in the machine's speed meets both."""
        rounds = [
            (self.cost(rows, lambda site: timed(lambda: bare(site))), self.backfill(rows, origin))
            for _ in range(RUNS)
        ]
        theirs, ours = zip(*rounds)
        base = [cost.sample for cost in theirs]
        report(f"{name}: the bare insert", base)
        report(f"{name}: stb", [cost.sample for cost in ours], base)
        alone = statistics.median(cost.server_seconds for cost in theirs)
        server = statistics.median(cost.server_seconds for cost in ours)
        own = statistics.median(cost.own_seconds for cost in ours)
        print(
            f"    processor: {alone:.1f} s bare; {server:.1f} s and {own:.2f} s in stb;"
            f" ratio {(server + own) / alone:.2f}"
        )


def backfill(folder: Path) -> None:
    rows = scaled(100) * 100_000
    heading(f"Backfill {rows:,} rows from Parquet")
    store = ObjectStore()
    os.environ.update(store.signed)
    try:
        with fresh_server(folder) as server:
            bench = Bench(folder, server)
            file = bench.parquet(rows)
            print(f"  The file has {file.stat().st_size / 1e6:.0f} MB.")
            sent = BARE.format(columns=COLUMNS, table=f"input('{COLUMNS}') FORMAT Parquet")
            bench.compare("local", rows, str(file), lambda site: upload(site.db, sent, file))

            store.put("history/rows.parquet", file.read_bytes())
            url = f"'{store.url}/history/rows.parquet', '{KEY_ID}', '{SECRET_KEY}', '{TOKEN}'"
            read = BARE.format(columns=COLUMNS, table=f"s3({url}, 'Parquet', '{COLUMNS}')")
            bench.compare("S3", rows, "s3://history/rows.parquet", lambda site: site.db.run(read))

            few = bench.backfill(rows // 1000, str(bench.parquet(rows // 1000)))
            report(f"local, {rows // 1000:,} rows: stb", [few.sample])
    finally:
        store.stop()
