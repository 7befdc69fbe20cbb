"""The parts that need no server of their own: small projects, a large one, and growth."""

import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from generate import write_chain, write_models, write_wide_models
from measure import OURS, TOOLS, Sample, Tool, compare, fresh_server, heading, report, scaled
from rig.project import REPOSITORY, STB, Project, environment
from rig.site import Site
from rig.warehouse import Database

NO_BROKER = "broker.invalid:9092"  # neither compile nor a plan connects to it


def demo_rebuild() -> Sample:
    """From the heading of the demo's third part to that of its fourth. A demo that finds a row lost
    or doubled fails, and gives no figure."""
    with subprocess.Popen([STB, "demo"], stdout=subprocess.PIPE, env=environment()) as demo:
        headings = [time.perf_counter() for line in demo.stdout or () if line.startswith(b"== ")]
    if demo.returncode != 0:
        raise SystemExit("the demo failed")
    return Sample(headings[3] - headings[2])


def small(folder: Path) -> None:
    heading("Small projects")
    starter, shop = (
        Project(shutil.copytree(REPOSITORY / "examples" / name, folder / name))
        for name in ("starter", "shop")
    )
    report("compile the starter", [OURS.run(starter, "compile") for _ in range(scaled(101))])
    report("compile the shop", [OURS.run(shop, "compile") for _ in range(scaled(101))])
    report("check the shop", [OURS.run(shop, "check") for _ in range(scaled(11))])
    report("the demo's rebuild", [demo_rebuild() for _ in range(scaled(5))])


def compile_afresh(tool: Tool, project: Project) -> Sample:
    """The old files are moved away: a file system is slow to reuse inodes that it just freed."""
    if (target := project.root / "target").exists():
        target.rename(project.root.with_name(f"old_target_{time.monotonic_ns()}"))
    return tool.run(project, "compile")


def large(folder: Path) -> None:
    models = scaled(1000, 20)
    heading(f"Compile {models:,} models")
    projects = {tool: Project(folder / tool.name) for tool in TOOLS}
    for tool, project in projects.items():
        project.write("streambuild_project.toml", PROJECT_FILE)
        write_models(project, models, NO_BROKER)
        tool.run(project, "compile")  # Python compiles its modules on their first use
    compare("without a target folder", 7, lambda tool: compile_afresh(tool, projects[tool]))
    compare("again", 7, lambda tool: tool.run(projects[tool], "compile"))


PROJECT_FILE = 'name = "bench"\ndefault_target = "dev"\n[targets.dev]\ndatabase = "bench"\n'

Writer = Callable[[Project, int, str], None]
SHAPES: list[tuple[str, Writer, int]] = [
    ("models", write_models, 10_000),
    ("deep", write_chain, 1000),
    ("columns", write_wide_models, 2000),
]


def growth(folder: Path) -> None:
    heading("Growth; the ratio is to a tenth of the size")
    with fresh_server(folder) as server:
        for unit, write, most in SHAPES:
            sites = {}
            for size in (scaled(most, 200) // 10, scaled(most, 200)):
                sites[size] = Site(folder / f"{unit}_{size}", Database(server, "bench"))
                write(sites[size], size, NO_BROKER)
                OURS.run(sites[size], "compile")
            for command, runs in (("compile", 5), ("plan", 1)):
                base: list[Sample] = []
                for size, site in sites.items():
                    samples = [OURS.run_on(server, site, command) for _ in range(scaled(runs))]
                    report(f"{command}, {size:,} {unit}", samples, base)
                    base = samples
