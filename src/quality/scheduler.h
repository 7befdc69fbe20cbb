/* scheduler.h: running audits at their cadence, by the rules of schedule.h. What it knows comes
 * from the warehouse's history. It takes no lock, so a database should have one host, whose tick is
 *
 *     if (scheduler_read_status(client, diags, manifest, &tried, &status))
 *         scheduler_run_due(&status, &tried, &(AuditRun){client, diags, manifest});
 *     schedule_end_tick(&health, <the first error in diags>, status.now_ms);
 *
 * and which then pauses for schedule_wait_ms. */
#pragma once

#include "quality/audit_run.h"
#include "quality/schedule.h"

typedef struct {
    const Audit *audit;
    NextRun turn;
    const char *key; /* stands for the audit as it is now written */
} ScheduledAudit;

typedef struct {
    int64_t now_ms;
    ScheduleBlocker hold;
    LIST(ScheduledAudit) scheduled; /* one for each audit that has a cadence */
    size_t due_count;
} ScheduleStatus;

/* Only reads. `tried` is a map in an arena that outlives the ticks, empty at first: it keeps a slot
 * from running twice if its result could not be stored. Reports and returns false on failure. */
bool scheduler_read_status(Client *client, Diags *diags, const Manifest *manifest, const Map *tried,
                           ScheduleStatus *status);

/* Runs the audits that are due, as one run. `run` needs its client, diags and manifest, and gets
 * the results. Returns the exit code. */
int scheduler_run_due(const ScheduleStatus *status, Map *tried, AuditRun *run);
