/* heartbeat.h: whether the holder of a lock is alive. It adds a row to the lock every few seconds.
 * That is a Memory table, so each row is only on the replica that happened to be sent it. */
#pragma once

#include "state/lock.h"

void heartbeat_send(Client *client, Arena *arena, const char *database, Prefixes prefixes);

/* The holder is alive if it is a process that runs on this machine, or is elsewhere and has given
 * a sign of life within LOCK_SILENCE_SECONDS. Fails if that cannot be told. */
Reply heartbeat_judge(Client *client, Arena *arena, const char *database, const LockState *lock,
                      bool *is_alive);
