"""The parts with live traffic: the pause on Apache Kafka, and rows lost or doubled."""

import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from building import BUILD
from generate import write_models
from measure import OURS, TOOLS, Sample, Tool, fresh_server, heading, report, scaled
from rig.brokers import ApacheKafka, Topic, kafka_process
from rig.proxy import Proxy
from rig.site import Site
from rig.waiting import poll, wait_until
from rig.warehouse import Database
from rig.writers import Writers, busy

ROUNDS = scaled(20)

# Those of librdkafka, and so of a ClickHouse server that nobody has tuned.
DEFAULT_TIMEOUTS = """<clickhouse><kafka><session_timeout_ms>45000</session_timeout_ms>
  <heartbeat_interval_ms>3000</heartbeat_interval_ms></kafka></clickhouse>"""


@contextmanager
def apache_kafka(folder: Path) -> Iterator[ApacheKafka]:
    with kafka_process(os.environ["STB_KAFKA_JARS"], folder):
        broker = ApacheKafka(folder)
        yield broker
        broker.stop()


@contextmanager
def producing(topic: Topic) -> Iterator[None]:
    topic.start()
    try:
        yield
    finally:
        topic.stop()


def time_pauses(site: Site) -> list[Sample]:
    """The pause for the split and the one for the swap, each from the start of its first statement
    to the end of its last, and the time from the second until the next new row has landed."""
    starts, ends = [], []
    with site.start(*BUILD, "--events") as build:
        for event in map(json.loads, build.stdout):
            verb = (event.get("stepId") or "").partition("_source_")[0]
            if event["event"] == "statement_started" and verb in ("pause", "detach"):
                starts.append(time.perf_counter())
            if event["event"] == "statement_completed" and verb in ("resume", "attach"):
                ends.append(time.perf_counter())
    if build.returncode != 0 or not len(starts) == len(ends) == 2:
        raise SystemExit("a build failed, or did not pause its source twice")
    site.wait_for_new_rows("raw__feed_0")
    pauses = [Sample(end - start) for start, end in zip(starts, ends)]
    return [*pauses, Sample(time.perf_counter() - ends[-1])]


def report_pauses(site: Site, how: str, runs: int) -> None:
    names = ("the pause for the split", "the pause for the swap", "then until new rows land")
    for name, samples in zip(names, zip(*[time_pauses(site) for _ in range(runs)])):
        report(f"{how}: {name}", samples)


def pause(folder: Path) -> None:
    heading("Rebuild 20 models on a live topic")
    with apache_kafka(folder) as broker, fresh_server(folder, DEFAULT_TIMEOUTS) as server:
        site = Site(folder / "site", Database(server, "bench"))
        write_models(site, 20, broker.address)
        with producing(Topic(broker, "feed_0")):
            OURS.run(site, *BUILD)
            site.wait_for_new_rows("raw__feed_0")
            report_pauses(site, "SYSTEM STOP", scaled(5))
            proxy = Proxy(server)
            proxy.deny("CHECK GRANT")  # as an older server would
            site.configure(port=proxy.port)
            report_pauses(site, "DETACH", 1)
            proxy.stop()


def mistakes(site: Site, sent: int) -> tuple[int, int]:
    """How many of the rows that were sent the model lacks, and how many it has twice."""
    # The last batch reaches the model a moment after the landing table.
    sql = "SELECT count(), uniqExact(id) FROM tbl__events"
    rows, distinct = poll(lambda: site.db.rows(sql)[0], lambda found: found[1] == sent, 2)
    return sent - distinct, rows - distinct


def rebuilds_on_kafka(broker: ApacheKafka, tool: Tool, site: Site) -> Iterator[tuple[int, int]]:
    topic = broker.topic()
    site.kafka_project(topic, settings={})
    tool.run(site, *BUILD)
    for _ in range(ROUNDS):
        with producing(topic):
            site.wait_for_new_rows()
            tool.run(site, *BUILD, "--select", "events")
        wait_until(lambda: site.db.count("raw__feed") >= topic.sent, "all has landed")
        yield mistakes(site, topic.sent)


def rebuilds_on_adopted(tool: Tool, site: Site) -> Iterator[tuple[int, int]]:
    """The easiest case for a handover by position: one writer, whose inserts are synchronous and
    short, and whose offsets and timestamps only rise."""
    site.adopted_project("offsets")
    tool.run(site, *BUILD)
    for _ in range(ROUNDS):
        with Writers(site.db, [busy], least_rest=0.05):
            tool.run(site, *BUILD, "--select", "events")
        yield mistakes(site, site.db.count("rides"))


def print_mistakes(tool: Tool, rebuilds: Iterator[tuple[int, int]]) -> None:
    results = list(rebuilds)
    lost, doubled = map(sum, zip(*results))
    wrong = sum(map(any, results))
    print(f"  {tool.name}: {wrong} of {len(results)} wrong; {lost} rows lost, {doubled} doubled")


def exact_on_kafka(folder: Path) -> None:
    """Most of the time is spent waiting for batches, so the tools run at once, on a topic each."""
    print("\nRebuilds under a live producer on Kafka")
    with apache_kafka(folder) as broker, fresh_server(folder) as server:
        runs = [
            rebuilds_on_kafka(broker, tool, Site(folder / tool.name, Database(server, tool.name)))
            for tool in TOOLS
        ]
        with ThreadPoolExecutor() as pool:
            list(pool.map(print_mistakes, TOOLS, runs))


def exact_on_adopted(folder: Path) -> None:
    print("\nRebuilds under a live writer to an adopted table")
    with fresh_server(folder) as server:
        for tool in TOOLS:
            site = Site(folder / tool.name, Database(server, tool.name))
            print_mistakes(tool, rebuilds_on_adopted(tool, site))
