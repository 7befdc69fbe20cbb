"""Random bad messages, corrections, retries, kills, purges and rebuilds under traffic, against a
book that is kept here of where each record has to be."""

import os
import random

import pytest
from rig.disturb import disturb_step
from rig.letters import PURGE, QUARANTINES, RETRY, TEXT, lettered, quarantining_project, with_unit
from rig.messages import deliveries, record
from rig.site import LINEAGE, UNHURRIED
from rig.waiting import eventually_equal, wait_until

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("STB_SEEDS", "4")))
FIRST = 1_000_000  # the steady traffic has lower ids
UNITS = "abcdef"


class Book:
    def __init__(self, site, topic, chance):
        self.site, self.topic, self.chance = site, topic, chance
        self.units = {}  # by id; "" for a good record
        self.known = {""}
        self.taken, self.waiting = set(), set()
        self.stale = set()  # a rebuild has taken these in, and left their letters

    def ids(self, table):
        rows = self.site.db.rows(f"SELECT id FROM {table} WHERE id >= {FIRST} ORDER BY id")
        return [row[0] for row in rows]

    def send(self, units):
        for _ in range(self.chance.randint(2, 5)):
            records = []
            for unit in self.chance.choices(units, k=self.chance.choice((1, 1, 2, 4))):
                n = FIRST + len(self.units)
                self.units[n] = unit
                (self.taken if unit in self.known else self.waiting).add(n)
                records.append(with_unit(n, unit) if unit else record(n))
            self.topic.send_bytes(f"[{', '.join(records)}]")

    def await_messages(self):
        def have_come():
            return {*self.ids("tbl__events"), *lettered(self.site.db)} >= self.taken | self.waiting

        wait_until(have_come, "every record is in the table or has a letter")

    def correct(self):
        unknown = sorted(set(UNITS) - self.known)
        for unit in self.chance.sample(unknown, min(self.chance.randint(1, 2), len(unknown))):
            self.learn(unit)

    def learn(self, unit):
        self.site.db.run(f"INSERT INTO units VALUES ('{unit}')", async_insert=0)
        self.known.add(unit)

    def passing(self, numbers):
        return {n for n in numbers if self.units[n] in self.known}

    def retry(self):
        self.send(["", "z"])  # still on their way, and never understood
        self.site.run(*RETRY)
        self.taken |= self.passing(self.waiting)
        self.waiting -= self.taken
        self.await_messages()
        letters = lettered(self.site.db)
        assert [n for n in letters if n not in self.stale] == sorted(self.waiting)
        self.stale &= set(letters)

    def purge(self):
        self.site.run(*PURGE)
        self.waiting, self.stale = set(), set()
        assert lettered(self.site.db) == []

    def rebuild(self):
        assert deliveries(self.site.build("--select", "events")) == {"exact"}
        self.stale |= self.passing(self.waiting)
        self.taken = self.passing(self.units)
        self.waiting = set(self.units) - self.taken


def build(site, topic, reads_clock):
    quarantining_project(site, topic, settings=UNHURRIED)
    site.db.create()
    site.db.run("CREATE TABLE units (unit String) ENGINE = MergeTree ORDER BY unit")
    site.source("units", kind="stream_table", table_name="units")
    sql = f"""SELECT JSONExtractUInt(kafka_value, 'id')::UInt64 AS id, (id % 5)::UInt8 AS k,
        if(u.unit = '', {TEXT}, left({TEXT}, -1))::Int64 AS v, {LINEAGE}
        {", now64(3)::DateTime64(3) AS seen_at" * reads_clock}
        FROM __source("feed") AS f
        LEFT JOIN __ref("units", ref_type="mutable") AS u ON u.unit = right({TEXT}, 1)"""
    site.model("events", sql, QUARANTINES)
    site.build()


@pytest.mark.parametrize("seed", SEEDS)
def test_each_record_is_where_the_book_says_and_nowhere_twice(site, topic, proxy, seed):
    chance, reads_clock = random.Random(seed), seed % 2
    build(site, topic, reads_clock)
    book = Book(site, topic, chance)
    topic.start()

    def is_outside_swap(exchange):
        return not (exchange.step or "").startswith(("record_swap", "land_in", "delete_letters"))

    def kill_and_retry():
        book.send(["y"])
        book.await_messages()
        book.learn("y")
        assert disturb_step(site, proxy, "killed", RETRY, chance.randrange(4), is_outside_swap)
        book.retry()
        # With the clock in them, the rows of one message cannot always be told apart.
        assert reads_clock or not book.stale

    for action in [*chance.sample([book.retry, book.purge, book.rebuild], 3), kill_and_retry]:
        book.send(["", "", *UNITS])
        book.await_messages()
        book.correct()
        action()
        assert book.ids("tbl__events") == sorted(book.taken)

    topic.stop()
    everything = [*range(topic.sent), *book.units]
    expected = [*range(topic.sent), *book.taken]
    sums = [[len(rows), len(rows), sum(n % 100 for n in rows)] for rows in (expected, everything)]
    eventually_equal(site.figures, [*sums, sums[0][1:]])
