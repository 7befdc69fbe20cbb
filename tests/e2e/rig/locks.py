"""Making a run on this machine look like one on another, and its lock look old."""

import json
import os

from rig.disturb import LOCK


def lock_comment(db):
    return db.value(
        f"SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = '{LOCK}'"
    )


def take_lock_from_afar(db, **owner):
    """In place of any lock that is there. It was taken long ago, and has no heartbeat."""
    owner = {"invocation_id": "far", "command": "build", "user": "ann", "pid": 1} | owner
    comment = json.dumps(owner | {"host": "far", "machine": "another"})
    db.run(f"""CREATE OR REPLACE TABLE {LOCK} (alive_at DateTime) ENGINE = Memory
               COMMENT '{comment}'""")
    path = db.value(f"""SELECT metadata_path FROM system.tables
                        WHERE database = currentDatabase() AND name = '{LOCK}'""")
    os.utime(db.server.project.root / ".streambuild/engine/data" / path, (0, 10**9))


def move_holder_afar(db):
    take_lock_from_afar(db, **json.loads(lock_comment(db)))


def changes_in(exchanges):
    """The statements that change anything but the history of runs. A run that stops kills its
    queries, which is no change."""
    writes = (x.sql for x in exchanges if x.may_write())
    return [sql for sql in writes if not is_history(sql) and not sql.startswith("KILL QUERY")]


def is_history(sql):
    return any(name in sql[:120] for name in ("_streambuild_run_", "_streambuild_invocations"))
