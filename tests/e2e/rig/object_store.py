"""An S3-compatible server on loopback; see tests/s3/serve.py. `make build/s3` installs it."""

import http.client
import socket
import subprocess
import urllib.parse
from contextlib import closing

from rig.ports import reserve_port
from rig.project import REPOSITORY
from rig.waiting import wait_until

PYTHON = REPOSITORY / "build/s3/bin/python"
KEY_ID, SECRET_KEY, TOKEN = "AKIATESTKEYID", "the/secret+key", "the-session-token"


class ObjectStore:
    def __init__(self):
        self.port = reserve_port()
        self.url = f"http://127.0.0.1:{self.port}"
        serve = [PYTHON, REPOSITORY / "tests/s3/serve.py", str(self.port), KEY_ID, TOKEN]
        self.process = subprocess.Popen(serve, stdin=subprocess.DEVNULL)
        wait_until(self.listens, "the S3 server listens")
        self.signed = self.environment(KEY_ID, SECRET_KEY, TOKEN)
        self.unsigned = self.environment()

    def listens(self):
        assert self.process.poll() is None, "the S3 server ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def environment(self, key_id="", secret_key="", token=""):
        """Sets every variable, so that none of the developer's own counts."""
        return {
            "AWS_ENDPOINT_URL_S3": "",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": key_id,
            "AWS_SECRET_ACCESS_KEY": secret_key,
            "AWS_SESSION_TOKEN": token,
        }

    def put(self, path, content):
        """`path` is the bucket, which is created, and the key."""
        for name, body in (path.split("/")[0], b""), (path, content):
            with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
                headers = {"Content-Type": "application/octet-stream"}
                connection.request("PUT", "/" + urllib.parse.quote(name), body, headers)
                assert connection.getresponse().status == 200

    def stop(self):
        self.process.kill()
        self.process.wait()
