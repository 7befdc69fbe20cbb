/* check_run.h: the history of a run that only reads, such as `stb test` or `stb audit`. It takes no
 * lock, and it is recorded only where the database exists already. */
#pragma once

#include "quality/audit_run.h"

typedef struct {
    RunLog run_log;
    Client *client; /* NULL if there is nowhere to record */
    Client *beside; /* for heartbeats while `client` is busy */
    const char *mode;
    size_t check_count;
    int64_t beat_ms;
} CheckRun;

/* `mode` is "scheduled" or NULL; `client` may be NULL. `first_name` is that of the first check, if
 * any. Must be followed by check_run_close. */
CheckRun check_run_open(Client *client, Diags *diags, const Config *config, const char *command,
                        const char *mode, size_t check_count, const char *first_name);

/* Keeps the heartbeat going; an `on_wait` whose context is the CheckRun. */
void check_run_tick(void *context);

/* `is_complete` is false if the run was cut short, and `summary` is taken over. Returns the exit
 * code. */
int check_run_close(CheckRun *run, bool is_complete, size_t failures, json_t *summary);

/* Runs audits as a run of their own, which counts as scheduled if they have slots. Returns the exit
 * code. */
int check_run_audits(AuditRun *audits);
