"""The parts with a live producer on Apache Kafka: the pause, and rows lost or doubled."""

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


def rebuild_live(tool: Tool, site: Site, topic: Topic) -> tuple[int, int]:
    """How many rows one rebuild has lost, and how many it has doubled."""
    with producing(topic):
        site.wait_for_new_rows()
        tool.run(site, *BUILD, "--select", "events")
    wait_until(lambda: site.db.count("raw__feed") >= topic.sent, "all has landed")
    # The last batch reaches the model a moment after the landing table.
    sql = "SELECT count(), uniqExact(id) FROM tbl__events"
    rows, distinct = poll(lambda: site.db.rows(sql)[0], lambda found: found[1] == topic.sent, 2)
    return topic.sent - distinct, rows - distinct


def count_mistakes(tool: Tool, site: Site, topic: Topic) -> str:
    site.kafka_project(topic, settings={})
    tool.run(site, *BUILD)
    results = [rebuild_live(tool, site, topic) for _ in range(scaled(20))]
    lost, doubled = map(sum, zip(*results))
    wrong = sum(map(any, results))
    return f"  {tool.name}: {wrong} of {len(results)} wrong; {lost} rows lost, {doubled} doubled"


def exactness(folder: Path) -> None:
    """Nothing is timed, so the tools run at the same time, each on a topic of its own."""
    print("\nRebuilds under a live producer")
    with apache_kafka(folder) as broker, fresh_server(folder) as server:
        sites = [Site(folder / tool.name, Database(server, tool.name)) for tool in TOOLS]
        with ThreadPoolExecutor() as pool:
            for line in pool.map(count_mistakes, TOOLS, sites, [broker.topic() for _ in TOOLS]):
                print(line, flush=True)
