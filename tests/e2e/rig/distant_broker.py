"""A broker that is far from stb, and as near as ever to everyone else."""

import struct
import threading

from rig.relay import Relay

LIST_OFFSETS = 2  # the key of that request in Kafka's protocol


def frames(connection):
    with connection.makefile("rb") as stream:
        while len(head := stream.read(4)) == 4:
            yield head + stream.read(int.from_bytes(head, "big"))


class DistantBroker(Relay):
    def __init__(self, broker, delay):
        host, port = broker.address.split(":")
        super().__init__(int(port))
        self.address, self.delay = f"{host}:{self.port}", delay
        self.names = [host.encode() + struct.pack(">i", p) for p in (int(port), self.port)]
        self.asked = []  # the keys of stb's requests

    def requests(self, client):
        for frame in frames(client):
            if frame[12:17] == b"\0\3stb":
                self.asked.append(int.from_bytes(frame[4:6], "big"))
                threading.Event().wait(self.delay)
            yield frame

    def answers(self, server):
        """The broker tells clients where to find it, which must be here too."""
        return (frame.replace(*self.names) for frame in frames(server))
