/* lock_owner.h: who holds a database's lock, and what must be undone if they vanish. It is stored
 * as the lock table's comment. */
#pragma once

#include "base/list.h"
#include "sql/quote.h"

#define LOCK_REVOKED "revoked"

/* A statement to send if a relation is absent. */
typedef struct {
    const char *relation;
    Sql sql;
} Completion;

typedef LIST(Completion) Completions;

/* What a run may leave undone. */
typedef struct {
    Strings paused;    /* the Kafka tables that it may have detached */
    Strings stopped;   /* those of them that it may have stopped instead */
    Strings consumers; /* the Kafka tables, as 'database.table', that a drain must wait for */
    /* In order. They hold secrets, so only the run and its guardian know them. */
    Completions completions;
    /* The same goes for the whole text of a swap's masked statements. Each is named by its id. */
    Completions secrets;
} RecoveryPlan;

typedef struct {
    const char *run_id; /* NULL if the comment is not one of ours */
    const char *command, *user, *host;
    int64_t pid;
    const char *machine;  /* tells whether `pid` means anything here */
    const char *unlisted; /* see Topology */
    RecoveryPlan recovery;
    bool is_revoked; /* `stb unlock` has begun to clean up after it */
} LockOwner;

const char *lock_owner_to_json(Arena *arena, const LockOwner *owner);

LockOwner lock_owner_from_json(Arena *arena, const char *text);
