#include "quality/schedule.h"

#include <stdio.h>

const char *const schedule_state_names[SCHEDULE_STATES] = {
    "disabled", "idle",    "scheduled", "warming_up", "not_materialized",
    "due",      "running", "blocked",   "backing_off"};

const char *const schedule_blocker_reasons[BLOCKER_KINDS] = {
    [BLOCKER_BUILD_RUNNING] = "a direct build is running",
    [BLOCKER_BUILD_FAILED] = "the last direct build failed",
    [BLOCKER_OTHER_RUN] = "another scheduled run is under way",
};

NextRun schedule_next_run(const AuditTiming *timing, ScheduleBlocker hold, int64_t now_ms)
{
    if (!timing->is_built)
        return (NextRun){SCHEDULE_NOT_MATERIALIZED, 0};
    int64_t next_ms = timing->last_ms ? timing->last_ms + timing->every_ms : now_ms;
    if (timing->warm_at_ms > now_ms)
        return (NextRun){SCHEDULE_WARMING_UP,
                         timing->warm_at_ms > next_ms ? timing->warm_at_ms : next_ms};
    if (next_ms > now_ms)
        return (NextRun){SCHEDULE_SCHEDULED, next_ms};
    return (NextRun){hold ? SCHEDULE_BLOCKED : SCHEDULE_DUE,
                     now_ms - (now_ms - next_ms) % timing->every_ms};
}

void schedule_end_tick(ScheduleHealth *health, const char *error, int64_t now_ms)
{
    health->running = 0;
    health->failures = error ? health->failures + 1 : 0;
    snprintf(health->last_error, sizeof health->last_error, "%s", error ? error : "");
    if (!error)
        health->last_good_ms = now_ms;
}

int64_t schedule_wait_ms(const ScheduleHealth *health)
{
    int64_t wait_ms = SCHEDULE_TICK_MS;
    for (size_t i = 0; i < health->failures && wait_ms < SCHEDULE_LONGEST_WAIT_MS; i++)
        wait_ms *= 2;
    return wait_ms < SCHEDULE_LONGEST_WAIT_MS ? wait_ms : SCHEDULE_LONGEST_WAIT_MS;
}

ScheduleState schedule_state(const ScheduleHealth *health, bool is_enabled, ScheduleBlocker hold,
                             size_t due_count)
{
    if (!is_enabled)
        return SCHEDULE_DISABLED;
    if (health->running > 0)
        return SCHEDULE_RUNNING;
    if (health->failures > 0)
        return SCHEDULE_BACKING_OFF;
    if (hold)
        return SCHEDULE_BLOCKED;
    return due_count > 0 ? SCHEDULE_DUE : SCHEDULE_IDLE;
}
