"""What a cluster's pause asks of Kafka does not grow with the topic."""

import types

import pytest
from rig.distant_broker import LIST_OFFSETS, DistantBroker


@pytest.mark.slow
def test_all_partitions_are_asked_about_at_once(sharded, topic, request):
    broker = DistantBroker(topic.broker, delay=0.08)
    request.addfinalizer(broker.stop)
    sharded.kafka_project(types.SimpleNamespace(name=topic.name, broker=broker))
    topic.send(100)
    sharded.build()
    sharded.expect_each_once(100)

    broker.asked.clear()
    assert {replay["delivery"] for replay in sharded.build()["replays"]} == {"exact"}
    # The oldest offsets and the newest, before the build and in each of its two pauses.
    assert broker.asked.count(LIST_OFFSETS) == 6
    sharded.expect_each_once(100)
