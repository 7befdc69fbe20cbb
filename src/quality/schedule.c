#include "quality/schedule.h"

#include <stdio.h>

const char *const schedule_state_names[SCHEDULE_STATES] = {
    "disabled", "idle",    "scheduled", "warming_up", "not_materialized",
    "due",      "running", "blocked",   "backing_off"};

const char *const hold_reasons[HOLD_KINDS] = {
    [HOLD_BUILD_RUNNING] = "a direct build is running",
    [HOLD_BUILD_FAILED] = "the last direct build failed",
    [HOLD_OTHER_RUN] = "another scheduled run is under way",
};

Turn schedule_turn(const Standing *standing, Hold hold, int64_t now_ms)
{
    if (!standing->is_built)
        return (Turn){SCHEDULE_NOT_MATERIALIZED, 0};
    int64_t next_ms = standing->last_ms ? standing->last_ms + standing->every_ms : now_ms;
    if (standing->warm_at_ms > now_ms)
        return (Turn){SCHEDULE_WARMING_UP,
                      standing->warm_at_ms > next_ms ? standing->warm_at_ms : next_ms};
    if (next_ms > now_ms)
        return (Turn){SCHEDULE_SCHEDULED, next_ms};
    return (Turn){hold ? SCHEDULE_BLOCKED : SCHEDULE_DUE,
                  now_ms - (now_ms - next_ms) % standing->every_ms};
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

ScheduleState schedule_state(const ScheduleHealth *health, bool is_enabled, Hold hold,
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
