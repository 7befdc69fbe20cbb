"""What GitHub does with stb's output: it renders comments, reads annotations and runs workflows."""

import json
import re
import subprocess
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import cmarkgfm
import yaml
from cmarkgfm.cmark import Options

from rig.project import COMMAND_TIMEOUT, STB, environment

COMMENT_LIMIT = 65536
TOKEN = "token-of-the-job"


class Rendered(HTMLParser):
    """Markdown through GitHub's own parser: its tags, its blocks of code, and the other text."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.prose, self.is_in_code = set(), "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        self.is_in_code |= tag == "pre"

    def handle_endtag(self, tag):
        self.is_in_code &= tag != "pre"

    def handle_data(self, data):
        if self.is_in_code:
            self.code += data
        else:
            self.prose += data


def annotations(output):
    found = []
    for level, properties, message in re.findall(r"^::(\w+) (.*?)::(.*)$", output, re.MULTILINE):
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        found.append({k: unquote(v) for k, v in [*pairs, ("level", level), ("message", message)]})
    return found


class Api(BaseHTTPRequestHandler):
    def answer(self, value, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def handle_one(self):
        comments, root = self.server.comments, "/repos/acme/data/issues/"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = f"{self.command} {self.path.split('?')[0].removeprefix(root)}"
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.answer({}, 401)
        elif call == "GET 7/comments":
            self.answer(comments)
        elif call == "POST 7/comments":
            comments.append({"id": len(comments), "user": {"type": "Bot"}} | json.loads(body))
            self.answer(comments[-1], 201)
        elif edited := re.fullmatch(r"PATCH comments/(\d+)", call):
            comments[int(edited[1])] |= json.loads(body)
            self.answer({})
        else:
            self.answer({}, 404)

    do_GET = do_POST = do_PATCH = handle_one

    def log_message(self, *_):
        pass


class Runner:
    """Runs a workflow's scripts for pull request 7, against an API of its own. Its apt-get installs
    nothing on this machine: it unpacks the package into the job's PATH."""

    def __init__(self, repository, folder):
        self.repository, self.folder = repository, folder
        (folder / "bin").mkdir(parents=True)
        apt = folder / "bin/apt-get"
        apt.write_text(
            '#!/bin/sh\nfor word; do case $word in *.deb) exec dpkg-deb -x "$word" '
            '"$RUNNER_TEMP/root";; esac; done\n'
        )
        apt.chmod(0o755)
        self.api = HTTPServer(("127.0.0.1", 0), Api)
        self.comments = self.api.comments = []
        threading.Thread(target=self.api.serve_forever, args=(0.05,), daemon=True).start()
        self.runs = 0

    def stop(self):
        self.api.shutdown()
        self.api.server_close()

    def pack(self, path):
        """Writes a package whose stb is the one under test."""
        root = self.folder / "package"
        (root / "usr/bin").mkdir(parents=True)
        (root / "usr/bin/stb").symlink_to(STB)
        (root / "DEBIAN").mkdir(mode=0o755)
        control = "Package: stb\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n"
        (root / "DEBIAN/control").write_text(control)
        subprocess.run(["dpkg-deb", "--build", root, path], check=True, capture_output=True)

    def run(self, workflow, settings):
        """`settings` has the secrets and variables. Returns the result of each step that ran."""
        (job,) = yaml.safe_load(workflow.read_text())["jobs"].values()
        context = settings | {"github.token": TOKEN, "github.event.pull_request.number": "7"}
        self.runs += 1
        temporary = self.folder / f"run{self.runs}"
        temporary.mkdir()
        given = {
            "PATH": f"{temporary}/root/usr/bin:{self.folder}/bin:{environment()['PATH']}",
            "RUNNER_TEMP": str(temporary),
            "GITHUB_WORKSPACE": str(self.repository),
            "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
            "GITHUB_API_URL": f"http://127.0.0.1:{self.api.server_port}",
            "GITHUB_REPOSITORY": "acme/data",
            "no_proxy": "127.0.0.1",
        }
        results = {}
        for step in (step for step in job["steps"] if "run" in step):
            has_failed = any(result.returncode for result in results.values())
            if has_failed and "!cancelled()" not in step.get("if", ""):
                continue
            variables = {
                name: re.sub(r"\$\{\{ (\S+) }}", lambda found: context.get(found[1], ""), value)
                for name, value in (job["env"] | step.get("env", {})).items()
            }
            results[step["name"]] = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.repository / job["defaults"]["run"]["working-directory"],
                env=environment(given | variables),
                capture_output=True,
                text=True,
                timeout=COMMAND_TIMEOUT,
                check=False,
            )
        return results
