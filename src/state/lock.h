/* lock.h: one writer at a time for each database. The lock is a table: creating it is the claim,
 * and its comment says who holds it and what must be undone if they vanish. Age never frees it,
 * since a replay can outlive the process that sent it.
 *
 * The table has the database's prefix. Where there are both, a run takes both; and whatever the
 * database has, a table with the other prefix locks it out too. */
#pragma once

#include "catalog/lock_owner.h"
#include "catalog/metadata.h"
#include "clickhouse/client.h"

/* A holder on another machine counts as gone after so long without a heartbeat. */
enum { LOCK_SILENCE_SECONDS = 45 };

typedef struct {
    bool is_held;
    const char *table;
    LockOwner owner;
    const char *comment;
    const char *since; /* UTC, by the warehouse's clock */
} LockState;

typedef LIST(LockState) LockStates;

/* Process ids are comparable within one boot and one container; a host name is no proof of that. */
const char *lock_machine_here(Arena *arena);

/* This process as an owner. */
LockOwner lock_owner_here(Arena *arena, const char *run_id, const char *command);

/* Whether the owner was started on this machine; and if so, whether its process is still there. */
bool lock_owner_is_here(Arena *arena, const LockOwner *owner);
bool lock_owner_is_running(Arena *arena, const LockOwner *owner);

/* The ids of all statements of a run start with this. */
const char *lock_query_prefix(Arena *arena, const char *run_id);

/* The same for the statements with which the run or its guardian cleans up. They have a prefix of
 * their own, since cleaning up begins by killing those with the first. */
const char *lock_clean_up_prefix(Arena *arena, const char *run_id);

/* Fails with SERVER_TABLE_EXISTS, and holds nothing, if somebody else holds it. */
Reply lock_claim(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                 const LockOwner *owner);

/* Those that are held, ours first; or just the first of them. */
Reply lock_read_all(Client *client, Arena *arena, const char *database, LockStates *states);
Reply lock_read(Client *client, Arena *arena, const char *database, LockState *state);

/* Drops what the run holds. A NULL `run_id` stands for any other tool. */
Reply lock_release(Client *client, Arena *arena, const char *database, const char *run_id);

/* Whether the run may go on making changes. About a millisecond of the server's time. */
Reply lock_confirm(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                   const char *run_id, bool *is_held);

/* Leaves the lock in place, but such that its holder and the holder's guardian no longer count it
 * as theirs, in case they only slept. Returns `owner`, marked as revoked. */
LockOwner lock_revoke(Client *client, Arena *arena, const char *database, const LockOwner *owner);

/* "'stb build' of ann@laptop (process 41), since 2031-03-09 14:05:00 UTC" */
const char *lock_describe(Arena *arena, const LockState *state);

void lock_report_held(Diags *diags, const char *database, const LockState *state);

/* Waits a few seconds for the lock to be free, which is enough for the guardian of a run that was
 * killed. Otherwise reports who holds it and returns false. */
bool lock_wait_until_free(Client *client, Diags *diags, const char *database);
