"""Running either tool under a stopwatch, and printing what was measured."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rig.original import PROGRAM
from rig.project import STB, Project, environment
from rig.warehouse import Server

# Scales the sizes and the numbers of runs, for a quick try of the benchmark itself.
FRACTION = float(os.environ.get("STB_BENCH_FRACTION", "1"))
# Leaves out the Python tool, whose runs take most of the time.
ALONE = bool(os.environ.get("STB_BENCH_ALONE"))


class Sample(NamedTuple):
    seconds: float
    megabytes: float = 0  # the peak resident size of the largest process
    queries: int = 0
    output: str = ""


class Tool(NamedTuple):
    name: str
    program: str

    def run(self, project: Project, *arguments: str) -> Sample:
        """GNU time reads the peak: a child of this process would start out at our own size."""
        with tempfile.NamedTemporaryFile("r") as peak:
            command = ["time", "--format=%M", f"--output={peak.name}", self.program, *arguments]
            started = time.perf_counter()
            result = subprocess.run(
                command, cwd=project.root, env=environment(), capture_output=True, text=True
            )
            seconds = time.perf_counter() - started
            if result.returncode != 0:
                raise SystemExit(f"{self.name} {arguments} failed:\n{result.stdout}{result.stderr}")
            return Sample(seconds, int(peak.read()) * 1024 / 1e6, output=result.stdout)

    def run_on(self, server: Server, project: Project, *arguments: str) -> Sample:
        """Also counts the statements that the server receives meanwhile."""
        before = query_count(server)
        sample = self.run(project, *arguments)
        return sample._replace(queries=query_count(server) - before - 1)


OURS = Tool("stb", str(STB))
TOOLS = [OURS, Tool("python", PROGRAM)] if PROGRAM and not ALONE else [OURS]


def query_count(server: Server) -> int:
    sql = "SELECT sum(value) FROM system.events WHERE event = 'InitialQuery'"
    return int(server.rows(sql)[0][0])


def scaled(count: int, least: int = 1) -> int:
    return max(least, round(count * FRACTION))


def timed(work: Callable[[], object]) -> Sample:
    started = time.perf_counter()
    work()
    return Sample(time.perf_counter() - started)


@contextmanager
def fresh_server(folder: Path, settings: str = "<clickhouse/>") -> Iterator[Server]:
    Project(folder / "server").write(".streambuild/engine/server.d/override.xml", settings)
    server = Server(folder / "server")
    try:
        yield server
    finally:
        server.stop()


def median_seconds(samples: Sequence[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def heading(title: str) -> None:
    columns = "".join(f"{name:>10}" for name in ("median", "least", "most", "peak MB", "queries"))
    print(f"\n{title + ' (ms)':<52}{'runs':>5}{columns}{'ratio':>10}")


def report(name: str, samples: Sequence[Sample], base: Sequence[Sample] = ()) -> None:
    """The ratio is that of the medians of `samples` and `base`."""
    times = [sample.seconds * 1000 for sample in samples]
    peak = max(sample.megabytes for sample in samples)
    queries = statistics.median_high(sample.queries for sample in samples)
    cells = [f"{pick(times):.1f}" for pick in (statistics.median, min, max)]
    cells += [f"{peak:.1f}" if peak else "", str(queries or "")]
    cells += [f"{median_seconds(samples) / median_seconds(base):.2f}" if base else ""]
    print(f"  {name:<50}{len(times):>5}{''.join(f'{c:>10}' for c in cells)}".rstrip(), flush=True)


def compare(name: str, runs: int, measure: Callable[[Tool], Sample]) -> None:
    """The tools take turns, so that a change in the machine's speed meets both."""
    rounds = [[measure(tool) for tool in TOOLS] for _ in range(scaled(runs))]
    by_tool = list(zip(*rounds))
    for tool, samples in zip(TOOLS, by_tool):
        report(f"{name}: {tool.name}", samples, () if tool is OURS else by_tool[0])
