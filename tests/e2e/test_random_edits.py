"""Seeded property test: a project is edited at random while rows arrive and a reader polls. No read
fails or sees a figure fall, and each model holds what its history rule says of all that was ever
sent. STB_SEEDS=100 runs more seeds.

The first thousand rows are history, a hundred for each of ten days. The others come on day ten, but
under Kafka every hundredth is late, and of day zero."""

import contextlib
import datetime
import os
import random
from collections import Counter

import pytest
from rig import writers
from rig.readers import SteadyReader
from rig.site import LINEAGE, PARSED, RIDES_TABLE, lineage
from rig.waiting import eventually_equal
from rig.writers import Writers

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("STB_SEEDS", "4"))
FIRST_DAY, HISTORY, TODAY = datetime.date(2031, 1, 1), 1000, 10
EDITS = ["storage", "added column", "changed root", "changed rollup", "throws", "expiry"]


def last_short_day(held, given):
    held, given = (Counter(n // 100 for n in rows) for rows in (held, given))
    return max((day for day in held if held[day] > given[day]), default=-1)


class Story:
    """The project feed -> events -> daily, and beside it what each table should hold of history:
    from a row's id to its value there."""

    def __init__(self, site, rng, is_kafka):
        self.site, self.rng, self.is_kafka = site, rng, is_kafka
        self.keeps = {name: rng.random() < 0.6 for name in ("events", "daily")}
        self.factors, self.extras, self.ttl_years, self.divisor = (
            {"events": 1, "daily": 1},
            0,
            50,
            1,
        )
        self.input = {n: n % 100 for n in range(HISTORY)}
        self.held = {"events": dict(self.input), "daily": dict(self.input)}
        self.table = "raw__feed" if is_kafka else "rides"
        self.rows = f"(SELECT {PARSED} FROM raw__feed)" if is_kafka else "rides"

    def header(self, name, rest):
        return rest + (", keep_history (time_column day)" if self.keeps[name] else "")

    def write(self):
        late = "r.id % 100 = 0, 0" if self.is_kafka else "0, 0"
        day = f"multiIf(r.id < {HISTORY}, intDiv(r.id, 100), {late}, {TODAY})"
        source = '__source("feed")'
        if self.is_kafka:
            source = f"(SELECT {PARSED}, {LINEAGE} FROM {source})"
        extras = "".join(f", (r.k + {n})::UInt16 AS extra{n}" for n in range(self.extras))
        self.site.model(
            "events",
            f"""SELECT r.id::UInt64 AS id, (toDate('{FIRST_DAY}') + {day})::Date AS day,
                intDiv(r.v * {self.factors["events"]}, {self.divisor})::Int64 AS v,
                {lineage("offsets", "r.")}{extras} FROM {source} AS r""",
            self.header("events", f'order_by [id], ttl "day + INTERVAL {self.ttl_years} YEAR"'),
        )
        self.site.model(
            "daily",
            f"""SELECT e.day::Date AS day, count()::UInt64 AS n,
                sum(e.v * {self.factors["daily"]})::Int64 AS v
                FROM __ref("events") AS e GROUP BY day""",
            self.header("daily", 'engine "SummingMergeTree()", order_by [day]'),
        )

    def refill(self, name, rows, comparable):
        """Returns the time before which rows are copied."""
        last = last_short_day(self.held[name], comparable) if self.keeps[name] else -1
        copied = {n: v for n, v in self.held[name].items() if n // 100 <= last}
        factor = self.factors[name]
        self.held[name] = copied | {n: v * factor for n, v in rows.items() if n // 100 > last}
        return f"{FIRST_DAY + datetime.timedelta(last + 1)} 00:00:00" if copied else None

    def rebuild(self, names):
        before, times = self.held["events"], {}
        if "events" in names:
            times["events"] = self.refill("events", self.input, self.input)
        if "daily" in names:
            goes_by_input = "events" in names and not self.keeps["events"]
            comparable = self.input if goes_by_input else before
            times["daily"] = self.refill("daily", self.held["events"], comparable)
        return {name: time for name, time in times.items() if self.keeps[name]}

    def expire(self):
        first = min(min(self.input) + self.rng.randint(1, 350), 900)
        self.input = {n: v for n, v in self.input.items() if n >= first}
        column = "JSONExtractUInt(kafka_value, 'id')" if self.is_kafka else "id"
        self.site.db.run(
            f"ALTER TABLE {self.table} DELETE WHERE {column} < {first}", mutations_sync=1
        )

    def edit(self, kind):
        """Returns what a build is to do to each model."""
        if kind == "storage":
            self.ttl_years += 1
            return {"events": "alter"}
        if kind == "added column":
            self.extras += 1
            return dict.fromkeys(["events"] if self.is_kafka else ["events", "daily"], "rebuild")
        if kind == "changed rollup":
            self.factors["daily"] += 1
            return {"daily": "rebuild"}
        if kind == "expiry":
            self.expire()
        self.factors["events"] += 1
        return {"events": "rebuild", "daily": "rebuild"}

    def fail_to_build(self):
        self.divisor = "r.id - 999"
        self.write()
        assert "Division by zero" in self.site.refused("--changed")
        self.divisor = 1

    def build(self, kind):
        expected = self.edit(kind)
        self.write()
        entries = self.site.json("plan", "--changed")["entries"]
        assert {entry["model_key"]["name"]: entry["action"] for entry in entries} == expected
        result = self.site.build("--changed")
        times = self.rebuild([name for name in expected if expected[name] == "rebuild"])
        reported = {item["model"]: item["keep_before"] for item in result["history"]}
        assert {name: reported[name] for name in times} == times
        if self.is_kafka or not times:
            assert {replay["delivery"] for replay in result["replays"]} <= {"exact"}

    def compare(self):
        db, factor = self.site.db, self.factors["events"]
        ((count, total),) = db.rows(
            f"SELECT count(), sum(v) FROM {self.rows} WHERE id >= {HISTORY}"
        )
        for name, figure, scale in (
            ("events", "count()", factor),
            ("daily", "sum(n)", factor * self.factors["daily"]),
        ):
            rows = self.held[name]
            eventually_equal(
                lambda name=name, figure=figure: db.rows(
                    f"SELECT {figure}, sum(v) FROM tbl__{name}"
                ),
                [[len(rows) + count, sum(rows.values()) + total * scale]],
                timeout=20,
            )

    def reader(self):
        """A model that does not keep its history rightly loses some."""
        whole = {"events": self.keeps["events"], "daily": any(self.keeps.values())}
        since = {n: FIRST_DAY + datetime.timedelta(0 if whole[n] else TODAY) for n in whole}
        return SteadyReader(
            self.site.db,
            f"count() FROM tbl__events WHERE day >= '{since['events']}'",
            f"sum(n) FROM tbl__daily WHERE day >= '{since['daily']}'",
        )

    def tell(self, traffic):
        with self.reader():
            for kind in ["expiry", *self.rng.sample(EDITS, 4)]:
                with traffic():
                    self.fail_to_build() if kind == "throws" else self.build(kind)
                self.compare()
        assert self.site.db.is_tidy()


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_any_edits_over_an_adopted_table(site, seed):
    rng = random.Random(seed)
    site.db.create()
    site.db.run(RIDES_TABLE.format(engine="MergeTree"))
    site.add_rides(0, HISTORY)
    site.adopted_source("feed", "rides", "offsets")
    story = Story(site, rng, is_kafka=False)
    story.write()
    site.build()
    loads = [writers.busy, writers.asynchronous, writers.slow]
    story.tell(lambda: Writers(site.db, rng.sample(loads, rng.randint(1, 3))))


@pytest.mark.parametrize("seed", range(100, 100 + SEEDS // 2))
def test_any_edits_over_kafka(site, topic, seed):
    site.kafka_source("feed", topic)
    story = Story(site, random.Random(seed), is_kafka=True)
    story.write()
    site.build()
    topic.send(HISTORY)
    eventually_equal(lambda: site.db.count("tbl__events"), HISTORY)

    @contextlib.contextmanager
    def traffic():
        topic.start()
        site.wait_for_new_rows()
        yield
        topic.stop()
        eventually_equal(
            lambda: site.db.count("raw__feed"), topic.sent - HISTORY + len(story.input)
        )

    story.tell(traffic)
