"""Messages that are not one tidy JSON object, and positions that do not name one row."""

import json

import pytest
from rig.messages import (
    CARELESS,
    EVENTS,
    SOUND,
    block_on,
    deliver_again,
    deliveries,
    expect_ids,
    ids,
    record,
    wait_until_blocked,
)
from rig.proxy import Step
from rig.site import LINEAGE
from rig.waiting import eventually_equal, wait_until

UNREADABLE = [b"ping", b'{"id": 1, "v"', b'{"id": 1}{"id"', b'[{"id": 1}', b"[1, 2]", b"\xff\0'\\"]


def send_several_records_a_message(topic):
    topic.send_bytes(f"[{record(1)},{record(2)},{record(3)}]")
    topic.send_bytes(f"{record(4)}\n{record(5)}")
    topic.send_bytes(f"[{record(6)},{record(6)}]")
    return [1, 2, 3, 4, 5, 6, 6]


def test_a_replay_leaves_out_repeated_deliveries_and_never_records(site, topic):
    site.kafka_project(topic)
    sent = send_several_records_a_message(topic)
    site.build()
    expect_ids(site, sent)
    for _ in range(2):
        site.db.run("INSERT INTO raw__feed (kafka_value) VALUES ('{\"id\": 7}'), ('{\"id\": 8}')")
        site.db.run("""INSERT INTO raw__feed (kafka_value, _replay_landed_at)
                       SELECT '{"id": 9}', now64(3)""")
    sent += [7, 7, 8, 8, 9, 9]
    site.edit(EVENTS, "assumeNotNull(_replay_timestamp)", "ifNull(_replay_timestamp, now64())")
    for _ in range(2):
        assert deliveries(site.build()) == {"exact"}
        expect_ids(site, sent, timeout=0)
        deliver_again(site.db, "kafka_topic != ''")


@pytest.mark.slow
def test_a_staged_deployment_keeps_every_record_of_a_message(virtual, topic):
    virtual.kafka_project(topic)
    sent = send_several_records_a_message(topic)
    virtual.release()
    expect_ids(virtual, sent)
    deliver_again(virtual.db)
    virtual.release("--select", "pl__main", "pl__other", "--full-refresh")
    expect_ids(virtual, sent, timeout=0)

    virtual.edit(EVENTS, 'FROM __source("feed")', 'FROM __source("feed") WHERE id != 2')
    compared = virtual.json("deployment", "diff", virtual.stage(), "--data")["relations"]
    (data,) = (each["data"] for each in compared if each["logical_name"] == "tbl__events")
    assert (data["only_from_row_count"], data["only_to_row_count"]) == (1, 0)
    assert not any(column["differing_value_count"] for column in data["columns"])


@pytest.mark.slow
def test_shards_share_out_deliveries_and_never_records(sharded, dead_topic):
    sharded.kafka_project(dead_topic)
    sharded.build()
    land = """INSERT INTO raw__feed (kafka_value, kafka_topic, _replay_timestamp, _replay_landed_at)
              SELECT arrayJoin({values}), '{topic}', '2031-03-09', now64(3)"""
    for number, node in enumerate(sharded.db.nodes):
        node.run(land.format(values=[record(1), record(2), record(2)], topic="a"))
        node.run(land.format(values=[record(3 + number)], topic=f"b{number}"))
        node.run(land.format(values=[record(5)], topic=""))
    sharded.build()
    assert ids(sharded, "tbl__events_all") == [1, 2, 2, 3, 4, 5, 5]


def test_each_bad_record_of_a_message_is_one_dead_letter(site, topic):
    site.kafka_source("feed", topic)
    columns = f"JSONExtractUInt(kafka_value, 'id')::UInt64 AS id, {CARELESS}::Int64 AS v, {LINEAGE}"
    query = f"SELECT {columns} FROM __source(\"feed\") WHERE JSONExtractUInt(kafka_value, 'id') < 3"
    site.model("events", query, "order_by [id], on_row_error quarantine")
    topic.send_bytes(f"[{record(1)},{record(2, v='two')},{record(3, v='three')}]")
    site.build()
    letters = "SELECT JSONExtractString(payload, 'v') FROM _streambuild_dead_letters ORDER BY 1"
    eventually_equal(lambda: site.db.rows(letters), [["two"]])
    for old, new in (("< 3", "< 9"), ("SELECT", "SELECT 1::UInt8 AS one,")):
        site.edit(EVENTS, old, new)
        site.build()
        assert site.db.rows(letters) == [["three"], ["two"]]


def unreadable_letters(site):
    """(topic, partition, offset, bytes) for each."""
    letters = []
    for partition, offset, text in site.db.rows("""SELECT kafka_partition, kafka_offset, payload
            FROM _streambuild_dead_letters WHERE model_name = 'feed' ORDER BY kafka_offset"""):
        payload = json.loads(text)
        encoded = payload["kafka_value_hex"]
        message = bytes.fromhex(encoded) if encoded else payload["kafka_value"].encode()
        assert payload["error"]
        letters.append((payload["kafka_topic"], partition, offset, message))
    return letters


def send_unreadable_between_good_ones(topic):
    for number, message in enumerate(UNREADABLE):
        topic.send_bytes(message, partition=1)
        topic.send_bytes(record(number), partition=1)
    return [(topic.name, 1, 2 * number, message) for number, message in enumerate(UNREADABLE)]


def test_a_message_that_is_not_json_is_one_dead_letter_and_holds_up_nothing(site, topic):
    site.kafka_project(topic)
    letters = send_unreadable_between_good_ones(topic)
    topic.send_bytes(None, key="deleted")
    topic.send_bytes("")
    for _ in range(2):
        site.build()
        expect_ids(site, range(len(letters)))
        eventually_equal(lambda: unreadable_letters(site), letters)
    assert site.db.count("raw__feed") == len(letters)
    assert site.warnings("--changed") == {}


@pytest.mark.slow
def test_an_unreadable_message_in_a_batch_that_comes_again_is_still_one_letter(site, topic):
    topic.send_bytes("ping", partition=0)
    block_on(site, topic, 5)
    site.build()
    wait_until_blocked(site, 5)
    site.edit(EVENTS, CARELESS, SOUND)
    assert deliveries(site.build()) == {"exact"}
    expect_ids(site, range(5))
    eventually_equal(lambda: unreadable_letters(site), [(topic.name, 0, 0, b"ping")])


def make_consumer_as_released(site, extra=""):
    """Gives the source a consumer without an inbox, from the plain statements of a compile."""
    site.run("compile")
    folder = "target/compiled/resources/sources/feed"
    for name in ("kafka__feed", "mv__feed", *(n for n in site.db.tables() if "_stb_" in n)):
        site.db.run(f"DROP TABLE {name} SYNC")
    site.db.run("DROP TABLE _streambuild_dead_letters SYNC")
    site.db.run(site.read(f"{folder}/kafka__feed.sql") + extra)
    site.db.run(site.read(f"{folder}/mv__feed.sql"))


@pytest.mark.slow
def test_an_older_consumer_is_no_drift_and_is_upgraded_by_the_next_build(site, topic):
    site.kafka_project(topic)
    site.build()
    make_consumer_as_released(site, ", kafka_client_id = 'set by hand'")
    topic.start()
    site.wait_for_new_rows()
    before = site.db.tables()
    assert "No changes" in site.run("build", "--changed").stdout
    assert site.db.tables() == before

    assert "becomes a dead letter" in site.run("plan", "--select", "totals").stdout
    assert site.run("build", "--auto-approve", "--select", "totals").stderr == ""
    topic.send_bytes("ping")
    wait_until(lambda: unreadable_letters(site), "it is set aside")
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    assert "set by hand" in site.db.value("SHOW CREATE TABLE kafka__feed")
    assert not site.json("plan")["managed_sources"][0]["upgrades_consumer"]


@pytest.mark.parametrize("fixture", ["site", "virtual"])
@pytest.mark.slow
def test_an_older_consumer_that_a_message_has_stopped_is_freed(request, fixture, topic):
    site = request.getfixturevalue(fixture)
    only_changes = ["--changed"] if fixture == "site" else []
    site.kafka_project(topic)
    site.build() if fixture == "site" else site.release()
    make_consumer_as_released(site)
    letters = send_unreadable_between_good_ones(topic)
    wait_until(lambda: "this build frees it" in site.run("plan", *only_changes).stdout, "it shows")
    assert site.build(*only_changes)["replays"] == []
    expect_ids(site, range(len(letters)))
    eventually_equal(lambda: unreadable_letters(site), letters)


@pytest.mark.slow
def test_a_build_that_is_killed_while_it_upgrades_a_consumer_leaves_it_flowing(site, topic, proxy):
    site.kafka_project(topic)
    site.build()
    topic.start()
    for victim in ("drop_kafka__feed", "drop_mv__feed", "prepare_source_kafka__feed"):
        make_consumer_as_released(site)
        started = []

        def kill(exchange, victim=victim, started=started):
            if exchange.is_step(victim) and started[0].poll() is None:
                exchange.forward()
                started[0].kill()
                started[0].wait()

        proxy.rule = kill
        started.append(site.start("build", "--auto-approve", "--select", "totals"))
        started[0].communicate()
        assert started[0].returncode == -9
        wait_until(site.db.is_tidy, "the guardian is done")
        assert "_stb_inbox__feed" in site.db.value("SHOW CREATE TABLE mv__feed")
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.scope("--changed") == {}


def test_a_consumer_that_may_not_be_replaced_stays(site, topic, proxy):
    site.kafka_project(topic)
    site.build()
    make_consumer_as_released(site)
    proxy.deny(Step("try__streambuild_work_consumer", "prepare_source_kafka__feed"))
    assert "it stays as it is" in site.run("build", "--auto-approve").stderr
    topic.send(10)
    site.expect_each_once(10)


@pytest.mark.parametrize("lost", ["mv__feed", "_stb_inbox__feed", "_streambuild_dead_letters"])
@pytest.mark.sweep
def test_a_source_that_has_lost_a_part_loses_no_message(site, topic, proxy, lost):
    site.kafka_project(topic)
    proxy.deny(Step("prepare_source__stb_inbox__feed"))
    site.build()
    site.db.run(f"DROP TABLE {lost} SYNC")
    letters = send_unreadable_between_good_ones(topic)
    site.build("--changed")
    expect_ids(site, range(len(letters)))
    eventually_equal(lambda: unreadable_letters(site), letters)


@pytest.mark.slow
def test_a_blocked_source_that_is_pointed_at_another_topic_keeps_its_rows(site, topic, broker):
    block_on(site, topic, 40)
    site.build()
    wait_until_blocked(site, 40)
    other = broker.topic()
    for number in range(40, 64):
        other.send_bytes(record(number), partition=0)
    site.kafka_source("feed", other)
    site.edit(EVENTS, CARELESS, SOUND)
    site.edit("pipelines/pl__other/sibling.sql", "AS v FROM", "AS v, 1::UInt8 AS one FROM")
    assert deliveries(site.build("--changed")) == {"exact"}
    expect_ids(site, range(64))

    site.kafka_source("feed", topic)  # which has yet to commit any of its messages
    site.edit("pipelines/pl__other/sibling.sql", "1::UInt8", "2::UInt8")
    site.edit(EVENTS, "order_by [id]", "order_by [id, k]")
    assert deliveries(site.build("--changed")) == {"exact"}
    wait_until(lambda: topic.committed(site.group()) == 40, "they are committed")
    expect_ids(site, range(64), timeout=0)


@pytest.mark.apache_kafka
def test_a_topic_that_was_created_anew_takes_no_rows_of_the_old_one(site, topic):
    block_on(site, topic, 40)
    site.build()
    wait_until_blocked(site, 40)
    site.db.run("DETACH TABLE kafka__feed SYNC")
    topic.recreate()
    for number in range(40, 64):
        topic.send_bytes(record(number), partition=0)
    site.edit(EVENTS, CARELESS, SOUND)
    assert deliveries(site.build()) == {"exact"}
    expect_ids(site, range(64))


@pytest.mark.slow
def test_a_blocked_source_of_two_topics_is_freed_exactly(site, topic, broker):
    other = broker.topic()
    for number in range(10):
        other.send_bytes(record(number), partition=0)
    site.kafka_project(topic)
    site.edit("sources/feed.yml", topic.name, f"{topic.name},{other.name}")
    site.edit(EVENTS, SOUND, CARELESS)
    site.build()
    wait_until(lambda: other.committed(site.group()) == 10, "the first topic is committed")
    for number in range(10, 15):
        topic.send_bytes(record(number, v="none"), partition=0)
    wait_until_blocked(site, 15)
    site.edit(EVENTS, CARELESS, SOUND)
    assert deliveries(site.build()) == {"exact"}
    wait_until(lambda: topic.committed(site.group()) == 5, "the second topic is committed")
    expect_ids(site, range(15), timeout=0)
