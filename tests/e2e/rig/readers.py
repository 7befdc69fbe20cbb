"""Someone who keeps reading the tables while a test changes them."""

import threading
import time

from rig.waiting import wait_until


class SteadyReader:
    """In a `with` block: keeps asking for figures that only grow, and fails if a read did, or if
    one of them fell."""

    def __init__(self, db, *figures):
        self.db, self.troubles, self.rounds = db, [], 0
        self.sql = "SELECT " + ", ".join(f"(SELECT {figure})" for figure in figures)
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.keep_reading)

    def is_wrong(self, before, now):
        return any(new < old for new, old in zip(now, before, strict=True))

    def keep_reading(self):
        """Rests between queries, so that most of a small machine is left to the test."""
        took, before = 0, None
        while not self.stopping.wait(3 * took):
            started = time.monotonic()
            try:
                (now,) = self.db.rows(self.sql)
                if before and self.is_wrong(before, now):
                    self.troubles.append((before, now))
                before = now
            except Exception as error:
                self.troubles.append(error)
            self.rounds += 1
            took = time.monotonic() - started

    def __enter__(self):
        self.thread.start()
        wait_until(lambda: self.rounds, "the reader has read")
        return self

    def __exit__(self, *_):
        goal = self.rounds + 2
        wait_until(lambda: self.rounds >= goal, "the reader has read again")
        self.stopping.set()
        self.thread.join()
        assert self.troubles == [], self.troubles


class Reader(SteadyReader):
    """For views whose count may rightly fall: fails if one was ever unreadable or empty."""

    def __init__(self, db, views):
        super().__init__(db, *(f"count() FROM {view}" for view in views))

    def is_wrong(self, before, now):
        return not all(now)

    def __enter__(self):
        wait_until(lambda: all(self.db.rows(self.sql)[0]), "every view has its first rows")
        return super().__enter__()


def reader_of_models(site, suffix=""):
    """Of `events` and `totals` in the usual projects."""
    return SteadyReader(
        site.db, f"count() FROM tbl__events{suffix}", f"sum(n) FROM tbl__totals{suffix}"
    )
