import os
import socket
import tempfile
import types
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from rig import sanitizers
from rig.brokers import ApacheKafka, MockBroker, kafka_process
from rig.cluster import ClusterDatabase, ClusterSite, VirtualClusterSite, start_nodes
from rig.dev import Dev
from rig.project import BUILD, Project
from rig.proxy import Proxy
from rig.registry import PASSWORD, Registry
from rig.serializers import Serializers
from rig.site import Site
from rig.virtual import VirtualSite
from rig.warehouse import Database, Server

# A folder with Apache Kafka's jars. Without it, the broker is librdkafka's in-process one.
KAFKA_JARS = os.environ.get("STB_KAFKA_JARS")


def pytest_configure(config):
    """All workers share one Kafka, and inherit its folder from the process that starts them."""
    if KAFKA_JARS and not hasattr(config, "workerinput"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ["STB_KAFKA_FOLDER"] = folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(kafka_process(KAFKA_JARS, Path(folder)))


def brevity(item):
    """A guess: tests that disturb every step take longest, then the other slow ones, and those
    without a server least."""
    uses = item.fixturenames
    return (
        "any_step" not in item.name,
        not item.get_closest_marker("slow"),
        "broker" not in uses,
        "server" not in uses and "nodes" not in uses,
    )


def runs_threads(item):
    """`stb dev` does, and so does a command on a cluster. Those that also need a broker are left
    out, since the in-process one may repeat messages when two nodes share a topic."""
    uses = item.fixturenames
    return "serve" in uses or ("nodes" in uses and "broker" not in uses)


def let_costly_tests_alternate(items):
    """With STB_QUARTER from 0 to 3, only that quarter of the slow tests runs, and of those that
    run again under ThreadSanitizer. Those that take turns by STB_OFFSET are rare enough already."""
    if not os.environ.get("STB_QUARTER"):
        return
    is_second_run = BUILD.name == "threads"
    costly = [
        item
        for item in items
        if (runs_threads(item) if is_second_run else item.get_closest_marker("slow"))
        and not item.get_closest_marker("skipif")
    ]
    for place, item in enumerate(costly):
        if place % 4 != int(os.environ["STB_QUARTER"]):
            item.add_marker(pytest.mark.skip(reason="another STB_QUARTER runs it"))


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("sweep") and any(item.callspec.indices.values()):
            item.add_marker(pytest.mark.slow)
    let_costly_tests_alternate(items)
    # The long ones go first, so that no worker is left with one when the others are done.
    items.sort(key=brevity)
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.kafka)
        if runs_threads(item):
            item.add_marker(pytest.mark.threads)
        if item.get_closest_marker("apache_kafka") and not KAFKA_JARS:
            item.add_marker(pytest.mark.skip(reason="only `make test-kafka` has Apache Kafka"))


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sanitizers")
    os.environ.update(sanitizers.options(folder))
    yield folder
    expect_no_findings(folder)


@pytest.fixture(autouse=True)
def sanitizers_find_nothing(sanitizer_reports):
    yield
    expect_no_findings(sanitizer_reports)


def expect_no_findings(folder):
    if findings := sanitizers.take_findings(folder):
        pytest.fail("\n".join(findings), pytrace=False)


@pytest.fixture
def project(tmp_path):
    """An empty folder to write a project into and run stb in."""
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
def db(server):
    database = Database(server, f"db_{uuid.uuid4().hex[:12]}")
    yield database
    database.drop()


@pytest.fixture
def site(tmp_path, db):
    """A project that is connected to a database of its own."""
    return Site(tmp_path / "site", db)


@pytest.fixture
def virtual(tmp_path, db):
    """A site whose pipelines are virtual."""
    return VirtualSite(tmp_path / "virtual", db)


@pytest.fixture(scope="session")
def nodes(tmp_path_factory):
    nodes = start_nodes(tmp_path_factory.mktemp("nodes"))
    yield nodes
    for node in nodes:
        node.stop()


@pytest.fixture
def cluster_db(nodes):
    database = ClusterDatabase(nodes, f"db_{uuid.uuid4().hex[:12]}")
    yield database
    database.drop()


@pytest.fixture
def sharded(tmp_path, cluster_db):
    """A site whose target has two shards."""
    return ClusterSite(tmp_path / "sharded", cluster_db)


@pytest.fixture
def sharded_virtual(tmp_path, cluster_db):
    return VirtualClusterSite(tmp_path / "sharded", cluster_db)


@pytest.fixture
def node_proxies(nodes):
    """A proxy before each node, for the test to name in its target."""
    proxies = [Proxy(node) for node in nodes]
    with ExitStack() as stack:
        for proxy in proxies:
            stack.callback(proxy.stop)
        yield proxies


@pytest.fixture
def proxy(request):
    """Puts a proxy between the test's site and its server."""
    site = request.getfixturevalue("virtual" if "virtual" in request.fixturenames else "site")
    proxy = Proxy(site.db.server)
    site.configure(port=proxy.port)
    yield proxy
    proxy.stop()


@pytest.fixture(scope="session")
def broker():
    broker = ApacheKafka(Path(os.environ["STB_KAFKA_FOLDER"])) if KAFKA_JARS else MockBroker()
    yield broker
    broker.stop()


@pytest.fixture
def topic(broker):
    topic = broker.topic()
    yield topic
    topic.stop()


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("REGISTRY_SECRET", PASSWORD)
    registry = Registry()
    yield registry
    registry.stop()


@pytest.fixture
def serializers(registry):
    """For tests that are marked `apache_kafka`."""
    serializers = Serializers(registry)
    yield serializers
    serializers.stop()


@pytest.fixture
def closed_port():
    """A port that is ours and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def dead_topic(closed_port):
    """A topic on a broker that is down. Its consumer holds the tables that it feeds for 15 s at a
    time, which a `DROP ... SYNC` of one of them would wait for."""
    broker = types.SimpleNamespace(address=f"127.0.0.1:{closed_port}")
    return types.SimpleNamespace(name="nowhere", broker=broker)


@pytest.fixture
def serve(db):
    """Starts `stb dev` in a project. It must end cleanly, and does so before the database goes."""
    started = []

    def start(project, *arguments, **options):
        started.append(Dev(project, *arguments, **options))
        return started[-1]

    yield start
    for dev in started:
        dev.stop()
