"""Rebuilds of models that Kafka feeds, with messages arriving throughout."""

import socket

import pytest
from rig.proxy import LINKING
from rig.site import LINEAGE, PARSED, QUICK
from rig.waiting import eventually_equal, wait_until

SELECTIONS = [["events"], ["totals"], ["pl__main"], ["model:events", "totals"]]


def group_of(site, source="feed"):
    return f"streambuild_test_dev_{source}_{site.db.name}"


@pytest.mark.parametrize(
    ("rebuilds", "settings"),
    [
        pytest.param(16, QUICK, id="quick flush"),
        pytest.param(4, {}, id="default flush of 7.5 s"),
        # The in-process broker refuses commits while a group rebalances, and so repeats messages.
        pytest.param(
            5,
            {**QUICK, "kafka_num_consumers": 2},
            id="two consumers",
            marks=pytest.mark.apache_kafka,
        ),
    ],
)
@pytest.mark.slow
def test_rebuilds_under_a_live_producer_lose_and_double_nothing(site, topic, rebuilds, settings):
    site.kafka_project(topic, settings=settings)
    topic.send(500)
    topic.start()
    site.build()
    sibling = site.db.tables()["tbl__sibling"]

    for round_number in range(rebuilds):
        site.wait_for_new_rows()
        result = site.build("--select", *SELECTIONS[round_number % len(SELECTIONS)])
        assert [replay["delivery"] for replay in result["replays"]] == ["exact"]

        # The next rebuild would hide what this one got wrong, so each is checked.
        site.wait_for_new_rows()
        expect_models_to_match_landing(site)

    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.count("raw__feed") == topic.sent
    assert site.db.tables()["tbl__sibling"] == sibling
    assert site.db.is_tidy()


def expect_models_to_match_landing(site):
    """Holds at any moment between two batches, however many messages are still to come."""

    def differences():
        return site.db.rows("""WITH (SELECT count() FROM raw__feed) AS landed SELECT
            (SELECT count() FROM tbl__events) - landed, (SELECT sum(n) FROM tbl__totals) - landed,
            (SELECT count() - uniqExact(id) FROM tbl__events)""")[0]

    eventually_equal(differences, [0, 0, 0], timeout=30)


def test_without_the_pause_a_rebuild_is_not_exact(site, topic, proxy):
    """The control for the test above: the same check fails once the pause does nothing."""
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()

    def ignore_the_pause(exchange):
        if exchange.is_step("pause_source_feed*", "await_pause_of_feed*", "??tach_source_feed*"):
            exchange.answer(200, b"", {"X-ClickHouse-Query-Id": "ignored"})
        elif exchange.is_step("swap_in_tbl__events"):
            site.wait_for_new_rows()  # a batch slips in between the old views and the new

    proxy.rule = ignore_the_pause
    site.build("--select", "events")
    topic.stop()
    wait_until(lambda: topic.committed(group_of(site)) == topic.sent, "all is consumed")
    assert site.db.count("tbl__events") != topic.sent


def consumers(site):
    return site.db.rows("""SELECT consumer_id, num_rebalance_assignments
        FROM system.kafka_consumers WHERE database = currentDatabase()""")


@pytest.mark.parametrize("refused", [None, "CHECK GRANT", "background_schedule_pool"])
@pytest.mark.sweep
@pytest.mark.oldest_lacks("SYSTEM STOP")
def test_a_pause_keeps_the_consumer_in_its_group_if_the_user_may_stop_it(
    site, topic, proxy, refused
):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    before = consumers(site)
    if refused:
        proxy.deny(refused)
    assert ("session timeout, 45 s by default" in site.run("plan").stdout) == bool(refused)
    assert site.build("--select", "events")["replays"][0]["delivery"] == "exact"
    site.wait_for_new_rows()
    topic.stop()
    site.expect_each_once(topic.sent)
    assert (consumers(site) == before) == (not refused)


@pytest.mark.slow
def test_a_pause_in_the_first_batch_of_a_backlog_loses_nothing(site, topic):
    """The batch is given up before the group has committed any offset."""
    site.kafka_project(topic, settings={"kafka_poll_max_batch_size": 1000})
    topic.send(20_000)
    topic.start()
    site.build()
    wait_until(
        lambda: site.db.value("""SELECT sum(num_messages_read) FROM system.kafka_consumers
                                 WHERE database = currentDatabase()"""),
        "the consumer reads",
    )
    site.build("--select", "events")
    topic.stop()
    site.expect_each_once(topic.sent)


@pytest.mark.slow
@pytest.mark.oldest_lacks("SYSTEM STOP")
def test_a_source_that_somebody_stopped_is_reported_and_a_build_resumes_it(site, topic):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    site.db.run("SYSTEM STOP kafka__feed")
    assert "is stopped" in wait_until(lambda: site.warnings().get("source_paused"), "it shows")
    site.build("--select", "events")
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.warnings() == {}


@pytest.mark.parametrize("mode", ["timestamp", "landed_at"])
@pytest.mark.sweep
def test_other_boundary_modes_are_exact_too(site, topic, mode):
    site.kafka_project(topic, mode=mode)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    result = site.build("--select", "events")
    assert [b["boundary_key"] for b in result["boundaries"]] == [f"_replay_{mode}"]
    topic.stop()
    site.expect_each_once(topic.sent)


def test_a_refused_snapshot_falls_back_to_a_cutoff_that_is_exact(site, topic, proxy):
    site.kafka_project(topic)
    site.edit("pipelines/pl__main/events.sql", "_landed_at::DateTime64(3)", "_landed_at::DateTime")
    topic.start()
    site.build()
    proxy.deny(LINKING)
    for selection in ("events", "totals"):  # by landing time, then by offsets
        site.wait_for_new_rows()
        assert site.build("--select", selection)["replays"][0]["delivery"] == "exact"
        assert "CREATE VIEW" in site.read("target/run/build/workflow.sql")
    topic.stop()
    site.expect_each_once(topic.sent)
    assert site.db.is_tidy()


def joining_project(site, topic, names):
    site.kafka_project(topic)
    site.kafka_source("name_feed", names)
    site.model("names", f'SELECT {PARSED} FROM __source("name_feed")', pipeline="names")
    site.model(
        "named",
        """SELECT e.id::UInt64 AS id, (n.id + 1)::UInt8 AS k, n.v::Int64 AS v
        FROM __ref("events") AS e JOIN __ref("names", ref_type="reference") AS n ON n.id = e.k""",
    )
    site.totals_model("named_totals", "named")


@pytest.mark.slow
def test_a_joined_table_is_full_before_the_model_that_joins_it(site, topic, broker):
    names = broker.topic()
    names.send(5)
    topic.send(200)
    joining_project(site, topic, names)
    topic.start()

    for arguments in ([], [], ["--select", "names"]):
        site.build(*arguments)
        site.wait_for_new_rows()
        topic.stop()
        eventually_equal(
            lambda: site.db.rows("""SELECT count(), uniqExact(id),
                (SELECT sum(n) FROM tbl__named_totals) FROM tbl__named""")[0],
            [topic.sent] * 3,
        )
        topic.start()


def test_a_message_that_landed_twice_is_replayed_once(site, topic):
    site.kafka_project(topic)
    topic.send(300)
    site.build()
    site.expect_each_once(300)
    site.db.run("""INSERT INTO raw__feed SELECT * REPLACE (now64(3) AS _replay_landed_at)
                   FROM raw__feed WHERE _replay_offset % 7 = 0""")
    # The same position with another timestamp is another message: the topic was created anew.
    site.db.run("""INSERT INTO raw__feed SELECT * REPLACE ('{"id":300,"k":0,"v":0}' AS kafka_value,
        _replay_timestamp + INTERVAL 1 HOUR AS _replay_timestamp) FROM raw__feed
        WHERE _replay_offset = 0 LIMIT 1""")
    site.build()
    site.expect_each_once(301, timeout=0)


@pytest.mark.slow
def test_a_rebuild_frees_a_stuck_consumer_and_doubles_nothing(site, topic):
    site.kafka_project(topic)
    path = "pipelines/pl__main/events.sql"
    careless = "JSONExtractString(kafka_value, 'v')::Int64"
    site.edit(path, "JSONExtractInt(kafka_value, 'v')::Int64", careless)
    topic.send(100)
    site.build()
    site.expect_each_once(100)

    topic.send_raw({"id": 100, "k": 0, "v": "none"}, partition=0)
    topic.sent += 1
    topic.send(20)
    wait_until(lambda: site.db.count("raw__feed") > 125, "the batch lands again")
    assert "none" in site.warnings()["consumer_stuck"]

    site.edit(path, careless, "JSONExtractInt(kafka_value, 'v')::Int64")
    for _ in range(2):  # the second comes before the consumer has had time to commit
        assert {replay["delivery"] for replay in site.build()["replays"]} == {"exact"}
    wait_until(lambda: topic.committed(group_of(site)) == topic.sent, "the batch is committed")
    site.expect_each_once(topic.sent, timeout=0)


@pytest.mark.slow
def test_a_batch_that_first_throws_just_before_the_pause_is_not_doubled(site, topic, proxy):
    site.kafka_project(topic)
    path = "pipelines/pl__main/events.sql"
    site.edit(path, "JSONExtractInt(kafka_value, 'v')", "JSONExtractString(kafka_value, 'v')")
    topic.send(100)
    site.build()
    site.expect_each_once(100)

    def spoil_the_last_batch(exchange):
        if exchange.is_step("pause_source_feed", "detach_source_feed"):
            topic.send_raw({"id": 100, "k": 0, "v": "none"}, partition=0)
            wait_until(lambda: site.db.count("raw__feed") > 100, "it has landed")

    proxy.rule = spoil_the_last_batch
    site.edit(path, "JSONExtractString(kafka_value, 'v')", "JSONExtractInt(kafka_value, 'v')")
    assert {replay["delivery"] for replay in site.build()["replays"]} == {"exact"}
    wait_until(lambda: topic.committed(group_of(site)) == 101, "the batch is committed")
    site.expect_each_once(101, timeout=0)


def test_a_broker_is_found_at_whichever_address_of_its_name_it_listens(site, topic):
    """localhost is also ::1, and librdkafka tries the two in a random order."""
    if len(socket.getaddrinfo("localhost", 1, type=socket.SOCK_STREAM)) < 2:
        pytest.skip("localhost has one address here")
    by_name = topic.broker.address.replace("127.0.0.1", "localhost")
    for n in range(4):
        site.kafka_source(f"s{n}", topic)
        site.edit(f"sources/s{n}.yml", topic.broker.address, by_name)
        site.model(f"m{n}", f'SELECT {PARSED} FROM __source("s{n}")', pipeline=f"p{n}")
    assert site.run("build", "--auto-approve").stderr == ""


@pytest.mark.apache_kafka
def test_a_topic_that_the_broker_rejects_is_not_taken_for_an_empty_one(site, topic):
    site.kafka_project(topic)
    site.edit("sources/feed.yml", topic.name, "no/such")
    assert "Invalid topic" in site.run("build", "--auto-approve").stderr


def test_a_new_landing_table_starts_from_the_oldest_message(site, topic):
    site.kafka_project(topic)
    topic.send(50)
    topic.commit(group_of(site), offset=10)
    assert "oldest retained message" in site.run("plan").stdout
    assert site.run("build", "--auto-approve").stderr == ""
    site.expect_each_once(50)


@pytest.mark.apache_kafka  # the other broker lets no outsider move the offsets of a former member
@pytest.mark.parametrize("lost", ["DATABASE {db}", "TABLE raw__feed"])
def test_a_lost_landing_table_is_filled_again(site, topic, lost):
    site.kafka_project(topic)
    topic.send(50)
    site.build()
    wait_until(lambda: topic.committed(group_of(site)) == 50, "the offsets are committed")
    site.db.run(f"DROP {lost.format(db=site.db.name)} SYNC")
    assert "could not" not in site.run("build", "--auto-approve").stderr
    site.expect_each_once(50)


@pytest.mark.slow
def test_drifted_settings_are_refused_until_changed_recreates_the_source(site, topic):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    before = site.db.tables()
    site.kafka_source("feed", topic, settings={**QUICK, "kafka_max_block_size": 5000})

    message = site.refused()
    assert "'kafka_max_block_size'" in message
    assert "--changed" in message
    assert site.scope("--changed") == {"events": "source_drift", "totals": "source_drift"}
    site.build("--changed")
    site.wait_for_new_rows()
    topic.stop()

    site.expect_each_once(topic.sent)
    after = site.db.tables()
    assert after["kafka__feed"] != before["kafka__feed"]
    assert [after[t] for t in ("raw__feed", "tbl__sibling")] == [
        before[t] for t in ("raw__feed", "tbl__sibling")
    ]
    assert site.scope("--changed") == {}


def test_a_model_can_move_to_another_source_without_hurting_the_first(site, topic, broker):
    other = broker.topic()
    other.send(10)
    site.kafka_project(topic)
    site.kafka_source("other_feed", other)
    site.model("mover", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")', pipeline="mover")
    topic.start()
    site.build()
    site.wait_for_new_rows()

    site.edit("pipelines/pl__mover/mover.sql", '"feed"', '"other_feed"')
    site.build("--changed")
    site.wait_for_new_rows()
    topic.stop()
    site.expect_each_once(topic.sent)
    eventually_equal(lambda: site.db.count("tbl__mover"), 10)


def test_the_landing_table_keeps_keys_headers_and_milliseconds(site, topic):
    site.kafka_project(topic)
    topic.send_raw({"id": 0}, key="é", headers={"a": "b"}, timestamp=4102444800123, partition=2)
    site.build()
    wait_until(lambda: site.db.count("raw__feed"), "it lands")
    assert site.db.rows("""SELECT kafka_key, kafka_topic, kafka_partition, kafka_offset,
        toUnixTimestamp64Milli(_replay_timestamp), kafka_header_keys, kafka_header_values
        FROM raw__feed""") == [["é", topic.name, 2, 0, 4102444800123, ["a"], ["b"]]]


def test_an_engine_restart_under_traffic_doubles_nothing(site, topic, server):
    site.kafka_project(topic)
    topic.start()
    site.build()
    site.wait_for_new_rows()
    server.stop()
    server.start()
    site.wait_for_new_rows()
    topic.stop()
    site.expect_each_once(topic.sent)
