"""What must not depend on the number of rows: a change of TTL, and the server's memory."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from building import BUILD
from measure import OURS, Sample, fresh_server, heading, report, scaled
from replaying import adopted
from rig.site import SUMMING, Site
from rig.warehouse import Database

QUERY_LOG = """<clickhouse><query_log><database>system</database><table>query_log</table>
  </query_log></clickhouse>"""


def loaded_sites(folder: Path) -> Iterator[tuple[int, Site]]:
    """Three models that are full, at two sizes and each time on a new server."""
    for rows in (scaled(20) * 100_000, scaled(200) * 100_000):
        with fresh_server(folder / str(rows), QUERY_LOG) as server:
            site = Site(folder / f"site_{rows}", Database(server, "bench"))
            adopted(OURS, site, rows)
            OURS.run(site, *BUILD)
            yield rows, site


def time_ttl_change(site: Site, years: int) -> Sample:
    path = "pipelines/pl__main/events.sql"
    ttl = f'ttl "toDateTime(_replay_timestamp) + INTERVAL {years} YEAR"'
    site.write(path, re.sub("^MODEL .*", f"MODEL (order_by [id], {ttl});", site.read(path)))
    sample = OURS.run(site, *BUILD, "--changed")
    if f"toIntervalYear({years})" not in site.db.value("SHOW CREATE tbl__events"):
        raise SystemExit("the TTL was not changed")
    return sample


def ttl(folder: Path) -> None:
    heading("Change the TTL of a model")
    for rows, site in loaded_sites(folder):
        report(f"{rows:,} rows", [time_ttl_change(site, years) for years in range(30, 35)])


def largest_statement(site: Site, model: str) -> Sample:
    """Its memory is the most that the server counted for one statement of the rebuild."""
    sample = OURS.run(site, *BUILD, "--select", model, "--events")
    run_id = json.loads(sample.output.splitlines()[0])["invocationId"]
    site.db.run("SYSTEM FLUSH LOGS")
    sql = f"SELECT max(memory_usage) FROM system.query_log WHERE query_id LIKE '%{run_id}%'"
    return Sample(sample.seconds, int(site.db.value(sql)) / 1e6)


def whole_server(site: Site, model: str) -> Sample:
    """Its memory is the peak resident size of a server that has done nothing but the rebuild."""
    server = site.db.server
    server.stop()
    server.start()
    site.configure()
    seconds = OURS.run(site, *BUILD, "--select", model).seconds
    status = Path(f"/proc/{server.project.json('engine', 'status')['pid']}/status").read_text()
    return Sample(seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6)


def without_freed_pages(site: Site, model: str) -> Sample:
    """The same, if ClickHouse's allocator returns freed memory at once, and not after seconds."""
    at_once = "dirty_decay_ms:0,muzzy_decay_ms:0"
    with patch.dict(os.environ, MALLOC_CONF=at_once, JE_MALLOC_CONF=at_once):
        return whole_server(site, model)


def memory(folder: Path) -> None:
    heading("The server's memory in a rebuild")
    for rows, site in loaded_sites(folder):
        site.model(
            "each",
            """SELECT toString(id)::String AS name, count()::UInt64 AS n
               FROM __source("feed") GROUP BY name""",
            SUMMING.replace("[k]", "[name]"),
        )
        for measure in (largest_statement, whole_server):
            for model, name in (("events", "3 models"), ("each", "GROUP BY")):
                report(f"{rows:,} rows: {name}, {measure.__name__}", [measure(site, model)])
        report(
            f"{rows:,} rows: 3 models, without_freed_pages", [without_freed_pages(site, "events")]
        )
