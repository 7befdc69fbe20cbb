"""Measures the figures of docs/benchmarks.md: all parts, or those named as arguments."""

import os
import sys
import tempfile
import time
from pathlib import Path

import backfilling
import building
import compiling
import ingesting
import live
import replaying
import scaling

PARTS = {
    "small": compiling.small,
    "compile": compiling.large,
    "growth": compiling.growth,
    "plan": building.plan,
    "build": building.build,
    "landing": replaying.landing,
    "adopted": replaying.adoption,
    "backfill": backfilling.backfill,
    "ttl": scaling.ttl,
    "memory": scaling.memory,
    "pause": live.pause,
    "ingest": ingesting.ingest,
    "exact": live.exact_on_kafka,
    "exact-adopted": live.exact_on_adopted,
}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in PARTS]:
        raise SystemExit(f"there is no part '{unknown[0]}'; the parts are: {', '.join(PARTS)}")
    # The python3 on the PATH may be a version manager's script, which is slow to start.
    os.environ["STB_PYTHON"] = sys.executable
    # Without its compiled modules, the Python tool would take longer to start than it has to.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    for name in names or PARTS:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
        print(f"  (the part {name} took {time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
