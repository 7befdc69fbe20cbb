"""Sending single messages to the usual three models, and blocking their source."""

import json

from rig.waiting import eventually_equal, wait_until

EVENTS = "pipelines/pl__main/events.sql"
SOUND, CARELESS = "JSONExtractInt(kafka_value, 'v')", "JSONExtractString(kafka_value, 'v')"


def record(n, **other):
    return json.dumps({"id": n, "k": n % 5, "v": n % 100} | other)


def ids(site, table):
    return [row[0] for row in site.db.rows(f"SELECT id FROM {table} ORDER BY id")]


def expect_ids(site, expected, timeout=90):
    def read():
        total = site.db.value("SELECT sum(n) FROM tbl__totals")
        return ids(site, "tbl__events"), ids(site, "tbl__sibling"), total

    eventually_equal(read, (sorted(expected), sorted(expected), len(expected)), timeout)


def deliveries(result):
    return {replay["delivery"] for replay in result["replays"]}


def deliver_again(db, condition="1"):
    """Lands the first delivery of these messages once more."""
    db.run(f"""INSERT INTO raw__feed
        SELECT * REPLACE (now64(3) AS kafka_landed_at, now64(3) AS _replay_landed_at) FROM (
            SELECT * FROM raw__feed WHERE {condition} QUALIFY _replay_landed_at =
                min(_replay_landed_at) OVER (PARTITION BY kafka_topic, _replay_partition,
                                                          _replay_offset))""")


def block_on(site, topic, messages):
    """Builds the usual models with one that throws on the first of these messages."""
    site.kafka_project(topic)
    site.edit(EVENTS, SOUND, CARELESS)
    topic.send_bytes(record(0, v="none"), partition=0)
    for number in range(1, messages):
        topic.send_bytes(record(number), partition=0)


def wait_until_blocked(site, messages):
    landed = "SELECT uniqExact(kafka_value), count() > uniqExact(kafka_value) FROM raw__feed"
    eventually_equal(lambda: site.db.rows(landed), [[messages, 1]])
    wait_until(lambda: "consumer_stuck" in site.warnings("--select", "pl__other"), "it shows")
