"""The parts that are about many tables and no rows: plans and first builds."""

import base64
import http.client
import json
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from generate import write_models
from measure import OURS, TOOLS, Sample, Tool, compare, fresh_server, heading, report, scaled, timed
from rig.brokers import MockBroker
from rig.site import Site
from rig.waiting import wait_until
from rig.warehouse import Database, Server

BUILD = ("build", "--auto-approve")


def generated_site(folder: Path, db: Database, models: int, broker: MockBroker) -> Site:
    site = Site(folder / db.name, db)
    write_models(site, models, broker.address)
    for source in (site.root / "sources").iterdir():
        broker.producer.list_topics(source.stem, timeout=30)  # creates the topic
    return site


def change_one_model(site: Site) -> None:
    """The last one of a pipeline is an aggregate that nothing reads."""
    (path,) = site.root.glob("pipelines/pl__team_0/*_0_19.sql")
    site.edit(path, "count()::UInt64", "(count() * 2)::UInt64")


def land_messages(site: Site, broker: MockBroker, count: int = 100) -> None:
    topics = [source.stem for source in (site.root / "sources").iterdir()]
    for topic in topics:
        for number in range(count):
            broker.producer.produce(topic, json.dumps({"id": number}).encode())
    broker.producer.flush()
    landed = f"""SELECT sum(total_rows) FROM system.tables
                 WHERE database = '{site.db.name}' AND startsWith(name, 'raw__')"""
    wait_until(lambda: int(site.db.value(landed)) == count * len(topics), "the messages", 600)


def compare_status(site: Site, note: str) -> None:
    """The Python tool has no such command."""
    commands = (("plan", "--changed"), ("status",))
    rounds = [[OURS.run_on(site.db.server, site, *each) for each in commands] for _ in range(7)]
    plans, statuses = zip(*rounds)
    report(f"plan --changed, {note}", plans)
    report(f"status, {note}", statuses, plans)


def plan(folder: Path) -> None:
    """Each tool has a server of its own, so that neither reads the other's catalog."""
    broker, models = MockBroker(), scaled(1000, 40)
    heading(f"Plan {models:,} built models")
    with ExitStack() as servers:
        sites = {}
        for tool in TOOLS:
            server = servers.enter_context(fresh_server(folder / tool.name))
            sites[tool] = generated_site(folder, Database(server, tool.name), models, broker)
            tool.run(sites[tool], *BUILD)

        def measure(tool: Tool, *options: str) -> Sample:
            return tool.run_on(sites[tool].db.server, sites[tool], "plan", *options)

        def measure_afresh(*options: str) -> Sample:
            """As in a new clone. The files are moved, since freed inodes are slow to reuse."""
            root = sites[OURS].root
            for left in (root / "target", root / ".streambuild"):
                if left.exists():
                    left.rename(folder / f"old_{time.monotonic_ns()}")
            return measure(OURS, *options)

        report("all, in a new clone: stb", [measure_afresh() for _ in range(scaled(3))])
        compare("all", 3, measure)
        for site in sites.values():
            change_one_model(site)
        compare("--changed, after one edit", 3, lambda tool: measure(tool, "--changed"))
        report("the same in a new clone: stb", [measure_afresh("--changed") for _ in range(3)])
        compare_status(sites[OURS], "empty tables")
        land_messages(sites[OURS], broker)
        compare_status(sites[OURS], "with rows")


def creations(site: Site) -> list[str]:
    """What the last build created, less its bookkeeping and work tables."""
    steps = sorted((site.root / "target/run/build/steps").glob("*.sql"))
    statements = [step.read_text() for step in steps]
    names = r"(tbl|mv|raw|kafka|_stb_\w+?)__|_streambuild_dead_letters"
    wanted = re.compile(rf"CREATE (DATABASE|[A-Z ]+ {site.db.name}\.({names}))")
    return [sql for sql in statements if wanted.match(sql)]


def send_all(server: Server, statements: Sequence[str]) -> None:
    """One after the other, on one connection."""
    credentials = base64.b64encode(f"{server.username}:{server.password}".encode()).decode()
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        for sql in statements:
            connection.request("POST", "/", sql.encode(), {"Authorization": f"Basic {credentials}"})
            response = connection.getresponse()
            answer = response.read()
            if response.status != 200:
                raise SystemExit(answer.decode())


def build(folder: Path) -> None:
    """Every run has a new server."""
    broker, models = MockBroker(), scaled(200, 20)
    heading(f"Build {models:,} models on empty sources")
    bare: list[Sample] = []
    samples: dict[Tool, list[Sample]] = {tool: [] for tool in TOOLS}
    for run in range(scaled(3)):
        for tool in TOOLS:
            place = folder / f"{tool.name}_{run}"
            with fresh_server(place) as server:
                site = generated_site(place, Database(server, f"bench_{run}"), models, broker)
                samples[tool].append(tool.run_on(server, site, *BUILD))
            if tool is OURS:
                statements = creations(site)
        with fresh_server(folder / f"bare_{run}") as server:
            sample = timed(partial(send_all, server, statements))
            bare.append(sample._replace(queries=len(statements)))
    report("the bare CREATE statements", bare)
    for tool in TOOLS:
        report(tool.name, samples[tool], bare)
