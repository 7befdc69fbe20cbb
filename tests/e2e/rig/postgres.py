"""A PostgreSQL server of the test's own, from Debian's package."""

import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rig.ports import reserve_port

PASSWORD = "pg'pa\\ss@;word"


class Postgres:
    def __init__(self):
        self.programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="stb-postgres-")), reserve_port()
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        self.call(
            "initdb",
            "-D",
            "data",
            "-U",
            "owner",
            "--pwfile=password",
            "--no-sync",
            "--auth-host=scram-sha-256",
            "--auth-local=trust",
        )
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self.call("pg_ctl", "-D", "data", "-l", "log", "-o", options, "--wait", "start")

    def call(self, program, *arguments):
        subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.folder,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def run(self, sql):
        self.call(
            "psql", "-h", self.folder, "-p", str(self.port), "-U", "owner", "postgres", "-c", sql
        )

    def stop(self):
        self.call("pg_ctl", "-D", "data", "-m", "immediate", "stop")
        shutil.rmtree(self.folder)
