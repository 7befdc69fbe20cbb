/* recover.h: leaving a database in order after a run that did not end well. The run itself, its
 * guardian and `stb unlock` all do it with this one function. */
#pragma once

#include "catalog/lock_owner.h"
#include "clickhouse/client.h"
#include "execute/finish_swap.h"

/* Stops the run's statements. Then, as long as it holds the lock: finishes a swap that it began,
 * drops the materialized views of a deployment that it did not finish, resumes the sources that it
 * paused or was replacing, drops the work objects and releases the lock. Safe to repeat. Returns
 * the first failure. On a cluster it does what it can on every node, and keeps the lock until all
 * are in order. `swap` is set if there was one. If `owner` is revoked, the caller has taken over,
 * and the statements of an earlier clean-up are stopped too. */
Reply recover_run(Client *client, Arena *arena, const char *database, const LockOwner *owner,
                  FinishedSwap *swap);

/* Only the first of those, which needs no lock. */
void recover_statements(Client *client, Arena *arena, const LockOwner *owner);

/* Whether any node has a work object. */
bool recover_finds_work(Client *client, Arena *arena, const char *database);

/* Stops the statements and attaches the sources on all nodes but the first. For a run that knows
 * the lock to be its own, although the node that has the lock is down. */
void recover_sources(Client *client, Arena *arena, const char *database, const LockOwner *owner);
