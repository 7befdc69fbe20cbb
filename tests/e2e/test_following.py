"""A replay whose connection is cut, where the next connection reaches another replica."""

import threading

import pytest
from rig.cluster import ClusterDatabase, start_nodes
from rig.proxy import Proxy
from rig.replication import Replication
from rig.site import Site
from rig.waiting import wait_until

QUERY_LOG = """<query_log><database>system</database><table>query_log</table>
               <flush_interval_milliseconds>200</flush_interval_milliseconds></query_log>"""


@pytest.fixture
def logging_replicas(tmp_path):
    nodes = start_nodes(tmp_path, (QUERY_LOG, QUERY_LOG))
    proxy = Proxy(nodes[0])
    yield nodes, proxy
    for node in nodes:
        node.stop()
    proxy.stop()


def test_a_cut_replay_is_followed_from_another_replica(tmp_path, logging_replicas):
    nodes, proxy = logging_replicas
    db = ClusterDatabase(nodes, "cloud")
    Replication(db, [proxy], "Shared", is_cloud=True)
    site = Site(tmp_path / "site", db.nodes[0])
    site.configure(port=proxy.port)
    site.adopted_project(granularity=1)
    site.edit("pipelines/pl__main/events.sql", "v::Int64", "(v + sleepEachRow(0.25))::Int64")
    for node in nodes:
        node.run("SYSTEM FLUSH LOGS")
    replays, seen_running = [], []

    def balance(exchange):
        if exchange.is_step("replay_events"):
            replays.append(threading.Thread(target=exchange.forward))
            replays[-1].start()
            wait_until(site.running_replays, "the replay runs")
            exchange.cut()
        elif replays and exchange.matches(" query_id = "):
            exchange.target_port = nodes[1].port
            exchange.forward()
            seen_running.append("processes" in exchange.sql and exchange.response[1] == b"1\n")
            exchange.answer(*exchange.response)

    proxy.rule = balance
    site.build()
    (replay,) = replays
    replay.join()
    assert any(seen_running)
    site.expect_each_once(10, timeout=0)
