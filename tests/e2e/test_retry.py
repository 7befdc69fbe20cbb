"""`stb dead-letters retry`. The letters are put in through the inbox, so no broker is needed."""

import os
import signal

import pytest
from rig.disturb import LOCK, disturb_each_step, some_steps
from rig.messages import CARELESS, EVENTS, SOUND
from rig.registry import avro_record
from rig.waiting import wait_until

RETRY = ("dead-letters", "retry", "--auto-approve")
LETTERS = "_streambuild_dead_letters"


def avro(number):
    """Each field is a zigzag varint."""
    encoded = bytearray(b"\0\0\0\0\1")
    for value in number, number % 5, number % 100:
        value *= 2
        while value >= 128:
            encoded.append(value % 128 + 128)
            value //= 128
        encoded.append(value)
    return bytes(encoded)


def set_aside(db, messages, error="the registry is down"):
    """`messages` is from offset to bytes."""
    rows = ", ".join(
        f"('a''topic', {n % 2}, {n}, unhex('{message.hex()}'), '{error}')"
        for n, message in messages.items()
    )
    columns = "kafka_topic, kafka_partition, kafka_offset, kafka_value, error"
    db.run(f"INSERT INTO _stb_inbox__feed ({columns}) VALUES {rows}", async_insert=0)


def build(site, topic, registry):
    registry.add("nowhere-value", avro_record("Row", id="long", k="int", v="long"))
    schema = {"id": "Int64", "k": "Int32", "v": "Int64"}
    site.kafka_project(
        topic, format="AvroConfluent", schema_registry=registry.access, schema=schema
    )
    site.build()


def retried(site):
    return [(each["landed"], each["left"]) for each in site.json(*RETRY)["sources"]]


@pytest.mark.slow
def test_only_what_decodes_lands_and_a_view_that_throws_stops_it_in_time(
    site, dead_topic, registry
):
    site.kafka_project(dead_topic)
    assert "No source has messages" in site.run(*RETRY).stdout
    assert "no model has" in site.run(*RETRY, "--select", "events").stdout
    build(site, dead_topic, registry)
    broken = {3: avro(3)[:-1], 9001: avro(1) + avro(2), 9002: b"", 9003: b"\0\0\0\0\7abc"}
    messages = {n + (n >= 3): avro(n) for n in range(8300)} | broken
    set_aside(site.db, messages)
    set_aside(site.db, {0: avro(0)}, error="another reason, when it was delivered again")

    site.edit(EVENTS, SOUND, CARELESS.replace("'v'", "'none'"))
    site.build("--changed")
    assert "have 'mv__events' take the messages" in site.run(*RETRY, code=1).stderr
    assert (site.db.count("raw__feed"), site.db.count(LETTERS)) == (0, 8305)
    assert site.db.is_tidy()

    site.edit(EVENTS, CARELESS.replace("'v'", "'none'"), SOUND)
    site.build("--changed")
    assert retried(site) == [(8300, 4)]
    site.expect_each_once(8300, timeout=0)
    assert site.db.rows(f"SELECT kafka_offset FROM {LETTERS} ORDER BY 1") == [[n] for n in broken]


def test_a_source_that_had_the_wrong_format_takes_its_messages_in(site, dead_topic, registry):
    build(site, dead_topic, registry)
    set_aside(site.db, {0: b'{"id": 0, "k": 0, "v": 0}', 2: b"ping"})
    assert retried(site) == [(0, 2)]
    site.kafka_source("feed", dead_topic)
    site.build("--changed")
    assert retried(site) == [(1, 1)]
    site.expect_each_once(1, timeout=0)


def test_the_lock_outlasts_the_insert_of_a_killed_retry(site, dead_topic, registry):
    build(site, dead_topic, registry)
    site.db.run("CREATE TABLE slow (n UInt8) ENGINE = Memory")
    site.db.run("""CREATE MATERIALIZED VIEW slowly TO slow AS
                   SELECT sleepEachRow(0.5) AS n FROM tbl__events""")
    set_aside(site.db, {2 * n: avro(n) for n in range(4)})
    running = f"""SELECT count() FROM system.processes
                  WHERE endsWith(query_id, '-land_feed') AND position(query, '{site.db.name}')"""
    with site.start(*RETRY) as retry:
        wait_until(lambda: site.db.value(running), "the insert runs")
        os.killpg(retry.pid, signal.SIGKILL)
    wait_until(lambda: LOCK not in site.db.tables(), "the guardian has released the lock")
    assert (site.db.count("slow"), site.db.count(LETTERS)) == (4, 4)
    assert retried(site) == [(4, 0)]
    site.expect_each_once(4, timeout=0)
    assert (site.db.count("slow"), site.db.count(LETTERS)) == (4, 0)


@pytest.mark.slow
def test_a_retry_that_is_killed_at_any_step_lands_each_message_once(
    site, proxy, dead_topic, registry
):
    build(site, dead_topic, registry)
    sent = []

    def command():
        numbers = range(len(sent), len(sent) + 4)
        set_aside(site.db, {n: avro(n) for n in numbers})
        sent.extend(numbers)
        return RETRY

    def check():
        site.run(*RETRY)
        site.expect_each_once(len(sent), timeout=0)
        assert site.db.count(LETTERS) == 0

    assert disturb_each_step(site, proxy, "killed", command, check, victims=some_steps()) >= 10
    check()
