"""Seeded property test: through any sequence of edits, builds, promotions, rollbacks and clean-ups
under live traffic, each published model equals its query over the source, and readers never notice.
STB_SEEDS=100 runs more seeds."""

import contextlib
import os
import random
from dataclasses import dataclass, replace

import pytest
from rig import writers
from rig.readers import Reader
from rig.site import LINEAGE, PARSED, RIDES_TABLE, SUMMING, UNHURRIED, lineage
from rig.waiting import eventually_equal
from rig.writers import Writers

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("STB_SEEDS", "2"))
ROUNDS = 4
# In the order of building. `totals` aggregates and `report` is a view.
PARENTS = {"first": None, "second": "first", "third": "second", "aside": "first"}
PARENTS |= {"totals": "second", "report": "totals"}
# Rides below this id are days old, so a bounded replay copies them.
OLD = 200


@dataclass(frozen=True)
class Text:
    """What a model's file says."""

    factor: int = 1
    skipped_key: int = 9
    added_columns: int = 0


@dataclass(frozen=True)
class Version:
    """One deployment's table of a model."""

    deployment: str
    text: Text
    in_one_go: str
    reads: "Version"


def query(name, text, source, passed_on=""):
    added = "".join(f", {n}::UInt8 AS added_{n}" for n in range(text.added_columns))
    rest = f"FROM {source} AS u WHERE u.k != {text.skipped_key}"
    if name == "totals":
        keys = "0::UInt64 AS id, u.k::UInt8 AS k"
        return f"SELECT {keys}, sum(u.v * {text.factor})::Int64 AS v{added} {rest} GROUP BY k"
    keys = "u.id::UInt64 AS id, u.k::UInt8 AS k"
    passed_on = f", {passed_on}" if passed_on and name != "report" else ""
    return f"SELECT {keys}, (u.v * {text.factor})::Int64 AS v{added}{passed_on} {rest}"


def view_of(name):
    return f"view__{name}" if name == "report" else f"tbl__{name}"


class Estate:
    """Drives stb, and works out by itself what must be published."""

    def __init__(self, site, rng, head, source, passed_on, bounded=()):
        self.site, self.rng, self.head, self.source = site, rng, head, source
        self.passed_on, self.bounded = passed_on, bounded
        self.texts = dict.fromkeys(PARENTS, Text())
        self.staged, self.publications = [], [{}]
        for name in PARENTS:
            self.write(name)

    @property
    def published(self):
        return self.publications[-1]

    def write(self, name):
        header = {"totals": SUMMING, "report": "kind view"}.get(name, "order_by [id]")
        if name in self.bounded:
            header += ', replay_on_change (breaking "bounded-1h", non_breaking "bounded-1h")'
        source = f'__ref("{PARENTS[name] or self.head}")'
        self.site.model(name, query(name, self.texts[name], source, self.passed_on), header)

    def edit(self):
        name = self.rng.choice(list(PARENTS))
        choices = {"factor": range(1, 10), "skipped_key": [0, 1, 9], "added_columns": range(3)}
        for key in self.rng.sample(sorted(choices), self.rng.randint(1, 3)):
            others = [value for value in choices[key] if value != getattr(self.texts[name], key)]
            self.texts[name] = replace(self.texts[name], **{key: self.rng.choice(others)})
        self.write(name)

    def build(self):
        deployment, versions = self.site.stage(), {}
        for name, parent in PARENTS.items():
            old, text = self.published.get(name), self.texts[name]
            if old and old.text == text and parent not in versions:
                continue
            reads = versions.get(parent) or self.published.get(parent)
            sql = query(name, text, f"({reads.in_one_go if reads else self.source})")
            is_root = old and parent not in versions
            if is_root and name in self.bounded and old.text.added_columns != text.added_columns:
                sql = f"""SELECT id, k, v FROM ({old.in_one_go}) WHERE id < {OLD}
                          UNION ALL SELECT id, k, v FROM ({sql}) WHERE id >= {OLD}"""
            versions[name] = Version(deployment, text, sql, reads)
        assert bool(versions) == bool(deployment)
        if versions:
            self.staged.append((deployment, versions))

    def edit_and_build(self):
        self.edit()
        self.build()

    def promote(self):
        if not self.staged:
            return
        deployment, versions = self.staged.pop(self.rng.randrange(len(self.staged)))
        after = self.published | versions
        if any(version.reads is not after.get(PARENTS[name]) for name, version in versions.items()):
            assert "stb build --select" in self.site.refuses("deployment", "promote", deployment)
        else:
            self.site.promote(deployment)
            self.publications.append(after)

    def roll_back(self):
        earlier = [then for then in self.publications if then and then != self.published]
        command = ("deployment", "rollback", "--previous", "--auto-approve")
        if earlier and self.is_whole(earlier[-1]):
            self.site.run(*command)
            self.publications.append(earlier[-1])
        else:
            self.site.refuses(*command)

    def is_whole(self, versions):
        tables = self.site.db.tables()
        return all(f"{view_of(name)}__{v.deployment}" in tables for name, v in versions.items())

    def sweep(self):
        kept = self.rng.randint(0, 2)
        dropped = self.site.sweep("--retention-days", 0, "--minimum-rollback-deployments", kept)
        self.staged = [pair for pair in self.staged if pair[0] not in dropped]

    def digest(self, rows):
        return self.site.db.rows(f"""SELECT k, sum(v), countIf(id > 0),
            sumIf(cityHash64(id, v), id > 0) FROM {rows} GROUP BY k ORDER BY k""")

    def check(self):
        bindings = self.site.bindings()
        for name, version in self.published.items():
            assert bindings[view_of(name)] == version.deployment
            expected = self.digest(f"({version.in_one_go})")
            eventually_equal(lambda name=name: self.digest(view_of(name)), expected, timeout=20)

    def pick_steps(self):
        """A shuffled deck, so that even one seed has every kind of step."""
        deck = [self.edit_and_build, self.promote] * (ROUNDS - 1) + [self.roll_back, self.sweep] * 2
        self.rng.shuffle(deck)
        return [self.edit_and_build, self.promote, *deck]

    def play(self, traffic):
        with traffic():
            self.build()
            self.promote()
        with Reader(self.site.db, map(view_of, PARENTS)):
            for step in self.pick_steps():
                with traffic():
                    step()
                self.check()
        assert self.site.db.is_tidy()


@pytest.mark.parametrize("seed", range((SEEDS + 1) // 2))
def test_any_sequence_over_an_adopted_table(virtual, seed):
    rng = random.Random(seed)
    mode = ["timestamp", "offsets", "cursor"][seed % 3]
    virtual.db.create()
    virtual.db.run(RIDES_TABLE.format(engine="MergeTree"))
    virtual.db.run(f"""INSERT INTO rides SELECT number, number % 5, number, number % 2, number,
                       number, now64(3) - toIntervalDay(3) FROM numbers({OLD})""")
    virtual.adopted_source("feed", "rides", mode)

    @contextlib.contextmanager
    def traffic():
        with Writers(virtual.db, [writers.busy]) as running:
            yield
            running.wait_for_inserts()

    # A seeded table is exact only where no writer is in the middle of an insert, which the
    # witness cannot know; so `busy`, whose inserts are single blocks, is the only load.
    bounded = ["first", "second", "aside"] if mode == "timestamp" else []
    source = "SELECT id, k, v FROM rides"
    Estate(virtual, rng, "feed", source, lineage(mode, "u."), bounded).play(traffic)


@pytest.mark.parametrize("seed", range(100, 100 + SEEDS // 2))
def test_any_sequence_over_kafka(virtual, topic, seed):
    rng = random.Random(seed)
    # Each batch goes through every version of every model, so there are few of them.
    mode = rng.choice(["offsets", "timestamp", "landed_at"])
    virtual.kafka_source("feed", topic, mode, UNHURRIED)
    virtual.model("parsed", f'SELECT {PARSED}, {LINEAGE} FROM __source("feed")')
    virtual.release()

    @contextlib.contextmanager
    def traffic():
        topic.start()
        virtual.wait_for_new_rows()
        yield
        topic.stop()
        topic.send(5)
        eventually_equal(lambda: virtual.db.count("raw__feed"), topic.sent)

    Estate(virtual, rng, "parsed", f"SELECT {PARSED} FROM raw__feed", LINEAGE).play(traffic)
