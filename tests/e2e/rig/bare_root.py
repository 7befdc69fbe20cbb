"""A root file system that has glibc and no other library, entered with bubblewrap."""

import functools
import re
import shlex
import subprocess
from pathlib import Path

PYTHON = Path("/usr/bin/python3")


def output(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def libraries_of(program):
    return re.findall(r"(/\S+) \(0x", output("ldd", program))


@functools.cache
def glibc():
    files = output("dpkg-query", "--listfiles", "libc6").split()
    return [file for file in files if re.search(r"/(ld-|lib)[^/]*\.so\.\d$", file)]


@functools.cache
def python():
    """Without the libraries that only its optional modules need, such as OpenSSL."""
    program = PYTHON.resolve()
    return [PYTHON, program, f"/usr/lib/{program.name}", *libraries_of(program)]


def in_bare_root(program, home, has_python=False, files=None, env=None):
    """Writes a script that runs `program` there. The folder `home` is shared, and `files` maps
    further paths in the root to ours. Nothing is on the PATH."""
    shown = {path: path for path in glibc() + (python() if has_python else [])} | (files or {})
    command = ["bwrap", "--clearenv", "--proc", "/proc", "--dev", "/dev", "--bind", home, home]
    for inside, outside in shown.items():
        command += ["--ro-bind", outside, inside]
    for name, value in ({"HOME": home, "TMPDIR": home, "PATH": "/nowhere"} | (env or {})).items():
        command += ["--setenv", name, value]
    script = home / "enter"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*command, program]))} "$@"\n')
    script.chmod(0o755)
    return script
