"""ClickHouse behind a TLS proxy, and Kafka behind SASL and TLS."""

import json
import socket
import types

import pytest
from rig.brokers import SASL_PASSWORD
from rig.project import Project
from rig.site import QUICK, ROW_BY_ROW, Site, lineage
from rig.tls import Authority, TlsProxy
from rig.waiting import wait_until
from rig.warehouse import Database, Server
from rig.writers import Writers, busy

QUERY_LOG = """<query_log><database>system</database><table>query_log</table>
               <flush_interval_milliseconds>200</flush_interval_milliseconds></query_log>"""
# Over four seconds for the first ten rows, and no time for those that arrive later.
SLOW = "id >= 10 OR NOT sleepEachRow(0.45)"


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def site_on(tmp_path):
    """Makes a site on an engine of its own, with more in its configuration."""
    servers = []

    def make(configuration):
        home = Project(tmp_path / "server")
        home.write(
            ".streambuild/engine/server.d/more.xml", f"<clickhouse>{configuration}</clickhouse>"
        )
        servers.append(Server(home.root))
        return Site(tmp_path / "site", Database(servers[0], "remote"))

    yield make
    for server in servers:
        server.stop()


def connect(site, port, **keys):
    site.configure(port=port)
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in keys.items())
    site.edit("streambuild_project.toml", "username =", f"{lines}username =")


def connect_through(site, proxy, authority):
    connect(site, proxy.port, secure=True, ca_file=str(authority.ca))


def slow_project(site):
    site.adopted_project(granularity=1)
    columns = f"id::UInt64 AS id, k::UInt8 AS k, v::Int64 AS v, {lineage('timestamp')}"
    sql = f'SELECT {columns} FROM __source("feed") WHERE {SLOW}'
    site.model("events", sql, f"order_by [id], {ROW_BY_ROW}")


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_https_is_verified_and_each_mistake_gets_its_own_advice(site, authority):
    site.adopted_project()
    with TlsProxy(site.db.server, authority) as proxy:
        connect(site, proxy.port)
        assert "set secure = true" in site.refused()
        connect(site, site.db.server.port, secure=True)
        assert "set secure = false" in site.refused()
        connect(site, proxy.port, secure=True)
        assert "if a private authority signed it" in site.refused()
        connect(site, proxy.port, secure=True, ca_file="absent.pem")
        assert "absent.pem" in site.refused()
        site.write("certs/ca.pem", authority.ca.read_bytes())
        connect(site, proxy.port, secure=True, ca_file="certs/ca.pem")
        assert "host name 'localhost'" in site.refused("--host", "localhost")
        site.build()
    site.expect_each_once(10, timeout=0)


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6")
def test_an_ipv6_address_works_with_or_without_brackets(site, authority):
    site.adopted_project()
    with TlsProxy(site.db.server, authority, host="::1") as proxy:
        connect_through(site, proxy, authority)
        site.build("--host", "::1")
        assert site.scope("--changed", "--host", "[::1]") == {}
        assert "without a scheme, a port" in site.refused("--host", f"[::1]:{proxy.port}")
    assert f"at [::1]:{proxy.port} (" in site.refused("--host", "::1")


@pytest.mark.slow
def test_a_replay_outlives_an_idle_timeout_and_is_sent_once(site_on, authority):
    site = site_on(QUERY_LOG)
    slow_project(site)
    wait_until(lambda: site.db.value("EXISTS system.query_log"), "the server has made its log")
    with TlsProxy(site.db.server, authority, idle="3s") as proxy:
        connect_through(site, proxy, authority)
        with Writers(site.db, [busy]):
            site.build()
        assert proxy.timeouts() > 0
        rides = site.db.rows("SELECT count(), uniqExact(id), sum(v) FROM rides")[0]
        assert site.figures() == [rides, rides, [rides[0], rides[2]]]

        site.edit("pipelines/pl__main/events.sql", "WHERE", "WHERE NOT throwIf(id = 9, 'late') AND")
        assert "late" in site.run("build", "--auto-approve", code=1).stderr
    assert site.db.is_tidy()


@pytest.mark.slow
def test_without_the_servers_log_a_cut_replay_fails_but_a_cut_audit_is_repeated(site, authority):
    slow_project(site)
    with TlsProxy(site.db.server, authority, idle="3s", mode="tcp") as proxy:
        connect_through(site, proxy, authority)
        assert "system.query_log" in site.run("build", "--auto-approve", code=1).stderr
        site.edit("pipelines/pl__main/events.sql", SLOW, "1")
        site.build()
        site.write(
            "audits/slow.sql",
            """AUDIT (); SELECT id FROM __ref("events") WHERE id IN (SELECT number FROM numbers(45)
               WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1)""",
        )
        before = proxy.timeouts()
        assert "PASS" in site.run("audit").stdout
        assert proxy.timeouts() > before


@pytest.mark.apache_kafka
def test_sasl_and_tls_reach_the_table_and_the_look_ups(site_on, broker, topic):
    site = site_on(f"<kafka><ssl_ca_location>{broker.ca}</ssl_ca_location></kafka>")
    guarded = types.SimpleNamespace(
        name=topic.name, broker=types.SimpleNamespace(address=broker.guarded_address)
    )
    login = {
        "kafka_security_protocol": "sasl_ssl",
        "kafka_sasl_mechanism": "PLAIN",
        "kafka_sasl_username": "ingest",
        "kafka_sasl_password": SASL_PASSWORD,
    }
    site.write("ca.pem", broker.ca.read_bytes())
    trust = {"ssl_ca_location": "ca.pem"}
    topic.send(40)
    # Only a look-up that works can rewind this group, whose table would else skip 20 messages.
    topic.commit("streambuild_test_dev_feed_remote", 5)
    site.kafka_project(guarded, settings=QUICK | login, lookup_settings=trust)
    assert site.run("build", "--auto-approve").stderr == ""
    site.expect_each_once(40)

    mistakes = {
        "TLS failed": {},
        "refused the credentials": trust | {"sasl_password": "hunter2"},
        "no setting 'ssl_ca'": {"ssl_ca": "ca.pem"},
    }
    for number, (complaint, settings) in enumerate(mistakes.items()):
        site.kafka_source(f"s{number}", guarded, settings=login, lookup_settings=settings)
        query = f'SELECT kafka_offset::Int64 AS id FROM __source("s{number}")'
        site.model(f"m{number}", query, pipeline=f"p{number}")
        said = site.run("build", "--auto-approve", "--select", f"m{number}").stderr
        assert complaint in said
        assert "hunter2" not in said
    site.run("compile")
    stored = site.db.run("SELECT * FROM merge('^_streambuild_(run_|invocations)')")
    written = [path.read_text() for path in (site.root / "target").rglob("*") if path.is_file()]
    assert not any(
        secret in text for text in [stored, *written] for secret in ("s3cret", "hunter2")
    )
