"""Random traffic of odd messages, with rebuilds, redeliveries and expiry in between."""

import os
import random

import pytest
from rig.messages import deliver_again, expect_ids, record
from rig.waiting import eventually_equal

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("STB_SEEDS", "4")))
ROUNDS = 5


class Traffic:
    def __init__(self, chance, topic):
        self.chance, self.topic, self.ids, self.unreadable = chance, topic, [], 0

    def message(self):
        first = len(self.ids)
        ids = [first + self.chance.randrange(2) for _ in range(self.chance.randint(1, 4))]
        records = [record(n) for n in ids]
        array, lines = (
            f"[{','.join(records)}]",
            self.chance.choice(["\n", "\r\n", ""]).join(records),
        )
        kind = self.chance.random()
        if kind < 0.1:
            return self.chance.choice([None, "", "[]"])
        if kind < 0.3:
            self.unreadable += 1
            return self.chance.choice(["ping", array[:-1], lines[:-1], b"\xfe\xff"])
        self.ids += ids
        return self.chance.choice([array, lines, f"\ufeff{lines}"])

    def send(self):
        for _ in range(self.chance.randint(10, 30)):
            self.topic.send_bytes(self.message(), partition=self.chance.randrange(4))


@pytest.mark.parametrize("seed", SEEDS)
def test_every_record_is_in_every_model_once_until_the_plan_says_otherwise(site, topic, seed):
    chance = random.Random(seed)
    traffic = Traffic(chance, topic)
    site.kafka_project(topic)
    for _ in range(ROUNDS):
        traffic.send()
        selection = chance.choice(["events", "totals", "sibling"]) if site.db.tables() else None
        result = site.build(*(["--select", selection] if selection else []))
        assert {replay["delivery"] for replay in result["replays"]} == {"exact"}
        traffic.send()
        expect_ids(site, traffic.ids)
        assert site.warnings() == {}
        if chance.random() < 0.4:
            deliver_again(site.db, f"_replay_partition = {chance.randrange(4)}")
            site.build()
            expect_ids(site, traffic.ids, timeout=0)
    eventually_equal(lambda: site.db.count("_streambuild_dead_letters"), traffic.unreadable)

    site.db.run(f"DELETE FROM raw__feed WHERE _replay_offset < {chance.randint(5, 20)}")
    warnings = site.json("plan")["warnings"]
    named = {w["root_key"]["name"] for w in warnings if w["warning_code"] == "history_expired"}
    assert named == {"tbl__events", "tbl__totals", "tbl__sibling"}
