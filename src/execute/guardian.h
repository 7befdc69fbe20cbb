/* guardian.h: a small process that outlives a run in order to clean up after it. It holds a pipe
 * from the run. If that closes without a goodbye, as after kill -9 or a crash, it calls
 * recover_run, so that no source stays paused and no lock stays held. */
#pragma once

#include "base/process.h"
#include "catalog/lock_owner.h"
#include "project/config.h"

#define GUARDIAN_COMMAND "_guardian"

bool guardian_start(Process *guardian, Diags *diags, const Connection *connection,
                    const char *database, const LockOwner *owner);

/* Says goodbye: there is nothing to clean up. */
void guardian_dismiss(Process *guardian);

/* Leaves the clean-up to it. It keeps trying for two minutes, so it outlasts a server's restart. */
void guardian_hand_over(Process *guardian);

/* The guardian's own side. Returns an exit code. */
int guardian_watch(Arena *arena);
