"""A private certificate authority, and HAProxy in front of a server."""

import socket
import subprocess

from rig.ports import reserve_port
from rig.waiting import wait_until

NEW_KEY = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"


class Authority:
    """Its certificate is `ca`. `identity` has a key and a certificate for the loopback addresses,
    but not for the name localhost."""

    def __init__(self, folder):
        self.ca, self.identity = folder / "ca.pem", folder / "identity.pem"
        for command in (
            f"{NEW_KEY} -subj /CN=authority -keyout ca.key -out ca.pem",
            f"""{NEW_KEY} -subj /CN=server -keyout server.key -out server.pem
                -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE
                -addext subjectAltName=IP:127.0.0.1,IP:::1""",
        ):
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        parts = [(folder / name).read_text() for name in ("server.key", "server.pem")]
        self.identity.write_text("".join(parts))


class TlsProxy:
    """In a `with` block: ends TLS, and gives up once the server has been silent for `idle`. In
    the mode "http" it then answers 504, and in "tcp" it hangs up."""

    def __init__(self, server, authority, idle="60s", host="127.0.0.1", mode="http"):
        self.host, self.port = host, reserve_port()
        self.configuration = authority.ca.parent / f"haproxy-{self.port}.cfg"
        self.log = self.configuration.with_suffix(".log")
        self.configuration.write_text(
            f"""global
                  maxconn 100
                listen clickhouse
                  mode {mode}
                  log stdout format raw daemon
                  log-format %ts
                  bind {host}:{self.port} ssl crt {authority.identity}
                  timeout connect 60s
                  timeout client 60s
                  timeout server {idle}
                  server only 127.0.0.1:{server.port}\n"""
        )

    def timeouts(self):
        return sum(ending.startswith("s") for ending in self.log.read_text().split())

    def is_listening(self):
        assert self.process.poll() is None, "HAProxy ended"
        with socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET) as probe:
            return probe.connect_ex((self.host, self.port)) == 0

    def __enter__(self):
        with open(self.log, "w") as log:
            command = ["/usr/sbin/haproxy", "-db", "-f", self.configuration]
            self.process = subprocess.Popen(command, stdout=log)
        wait_until(self.is_listening, "HAProxy listens")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
