/* lock_owner.h: who holds a database's lock, and what must be undone if they vanish. It is stored
 * as the lock table's comment. */
#pragma once

#include "base/list.h"
#include "sql/settings.h"

#define LOCK_REVOKED "revoked"

typedef struct {
    const char *run_id; /* NULL if the comment is not one of ours */
    const char *command, *user, *host;
    int64_t pid;
    const char *machine;  /* tells whether `pid` means anything here */
    Strings paused;       /* the Kafka tables that the run may have detached */
    Strings stopped;      /* those of them that it may have stopped instead */
    Strings consumers;    /* the Kafka tables, as 'database.table', that a drain must wait for */
    const char *unlisted; /* see Topology */
    /* See Workflow. They hold secrets, so only the run and its guardian know them. */
    Settings completions;
    bool is_revoked; /* `stb unlock` has begun to clean up after it */
} LockOwner;

const char *lock_owner_to_json(Arena *arena, const LockOwner *owner);

LockOwner lock_owner_from_json(Arena *arena, const char *text);
