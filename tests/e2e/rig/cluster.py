"""Several embedded engines as the nodes of one cluster, and a project whose target that is."""

import json
import os
import signal
import socket
from contextlib import suppress

from rig.ports import reserve_port
from rig.relay import Relay
from rig.site import Site
from rig.virtual import VirtualSite
from rig.waiting import eventually_equal, wait_until
from rig.warehouse import Database, Server

PASSWORD = "the-same-on-every-node"


def remote_servers(clusters):
    """From each cluster's name to its shards, each a list of native ports."""

    def shard(ports):
        replicas = (f"<replica><host>127.0.0.1</host><port>{p}</port></replica>" for p in ports)
        return f"<shard>{''.join(replicas)}</shard>"

    parts = (
        f"<{name}><secret>shared</secret>{''.join(map(shard, shards))}</{name}>"
        for name, shards in clusters.items()
    )
    return f"<remote_servers>{''.join(parts)}</remote_servers>"


class Node(Server):
    """The embedded engine aborts when a connection to its native port is reset, which another node
    does whenever it ends a query early, as for a LIMIT. So the others reach it through `relay`."""

    def __init__(self, folder, native_port, relay, settings):
        self.relay = relay
        engine = folder / ".streambuild/engine"
        self.log = engine / "server.log"
        (engine / "server.d").mkdir(parents=True, exist_ok=True)
        (engine / "access.json").write_text(json.dumps({"password": PASSWORD}))
        (engine / "server.d/cluster.xml").write_text(
            f"<clickhouse><tcp_port>{native_port}</tcp_port>{settings}</clickhouse>"
        )
        super().__init__(folder)

    def start(self):
        self.crashes_before = self.crashes()
        super().start()
        self.run("SYSTEM START LISTEN TCP")

    def stop(self):
        super().stop()
        self.relay.stop()

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def crashes(self):
        return self.log.read_bytes().count(b"Short fault info") if self.log.exists() else 0

    def revive(self):
        """An engine that has crashed goes on answering for some seconds, while it logs why."""
        if self.crashes() > self.crashes_before:
            self.kill()
        if not self.is_up():
            self.start()

    def kill(self):
        if pid := self.project.json("engine", "status", code=None).get("pid"):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not self.is_up(), "the node is gone")


def start_nodes(folder, settings=("", "")):
    """Two servers, each with its `settings`. They are the shards of `events` and the replicas of
    `twins` and `default`, and the first is all of `alone`."""
    ports = reserve_port(), reserve_port()
    relays = [Relay(port) for port in ports]

    def start(n, name):
        # A server knows itself in a cluster by its own port.
        first, second = (ports[i] if i == n else relays[i].port for i in (0, 1))
        together = dict.fromkeys(["twins", "default"], [[first, second]])
        clusters = remote_servers({"events": [[first], [second]], "alone": [[first]]} | together)
        own = f"{clusters}<display_name>{name}</display_name>{settings[n]}"
        return Node(folder / name, ports[n], relays[n], own)

    return [start(0, "first"), start(1, "second")]


class ClusterDatabase(Database):
    """The test's database on every node. What it inherits is about the first."""

    def __init__(self, nodes, name):
        for node in nodes:
            node.revive()
        super().__init__(nodes[0], name)
        self.nodes = [Database(node, name) for node in nodes]

    def everywhere(self, sql):
        for node in self.nodes:
            node.run(sql)

    def create(self):
        for node in self.nodes:
            node.create()

    def user_tables(self):
        return [node.user_tables() for node in self.nodes]

    def is_tidy(self):
        return all(node.is_tidy() for node in self.nodes)

    def drop(self):
        for node in self.nodes:
            node.server.revive()
            node.drop()


class ClusterSite(Site):
    def configure(self, extra="", port=None, shards=None, name="events"):
        """`shards` has the HTTP ports. By default each node is a shard."""
        shards = shards or [[node.server.port] for node in self.db.nodes]
        addresses = [[f"127.0.0.1:{port}" for port in shard] for shard in shards]
        self.write(
            "streambuild_project.toml",
            f'name = "test"\ndefault_target = "dev"\n{self.defaults}{extra}\n'
            f'[targets.dev]\ndatabase = "{self.db.name}"\n'
            f'[targets.dev.connection]\nusername = "stb"\npassword = "{PASSWORD}"\n'
            f'[targets.dev.cluster]\nname = "{name}"\nshards = {json.dumps(addresses)}\n',
        )

    defaults = ""

    def query(self, sql):
        text = self.run("query", sql, "--format", "JSONCompactEachRow").stdout
        return [json.loads(line) for line in text.splitlines()]

    def wait_for_partitions(self, source="feed"):
        """Until then the group rebalances, and the in-process broker may repeat messages."""
        assigned = f"""SELECT sum(length(assignments.topic)) FROM system.kafka_consumers
                       WHERE database = currentDatabase() AND table = 'kafka__{source}'"""
        eventually_equal(lambda: [node.value(assigned) for node in self.db.nodes], [2, 2])

    def wait_for_rows_on_every_shard(self, table="raw__feed"):
        before = [node.count(table) for node in self.db.nodes]
        wait_until(
            lambda: all(n.count(table) > old for n, old in zip(self.db.nodes, before, strict=True)),
            f"rows arrive in {table} on every shard",
        )

    def figures(self):
        return self.db.rows("""SELECT
            (SELECT (count(), uniqExact(id), sum(v)) FROM tbl__events_all),
            (SELECT (count(), uniqExact(id), sum(v)) FROM tbl__sibling_all),
            (SELECT (sum(n), sum(v)) FROM tbl__totals_all)""")[0]

    def expect_models_to_match_landing(self):
        """Holds at any moment between two batches, however many messages are still to come."""
        sql = """WITH (SELECT uniqExact(kafka_value) FROM raw__feed_all) AS landed SELECT
            (SELECT count() FROM tbl__events_all) - landed,
            (SELECT sum(n) FROM tbl__totals_all) - landed,
            (SELECT count() - uniqExact(id) FROM tbl__events_all)"""
        eventually_equal(lambda: self.db.rows(sql)[0], [0, 0, 0], timeout=30)


class VirtualClusterSite(ClusterSite, VirtualSite):
    defaults = '[defaults]\npipeline_mode = "virtual"\n'
