#include "report/scheduler_json.h"

#include "base/dates.h"
#include "base/json.h"

static json_t *time_json(int64_t at_ms)
{
    Arena scratch = {0};
    json_t *json = json_text(at_ms ? utc_text(&scratch, at_ms) : NULL);
    arena_free(&scratch);
    return json;
}

json_t *scheduler_json(const ScheduleHealth *health, bool is_enabled, const ScheduleStatus *status)
{
    json_t *audits = json_array();
    EACH(i, status->scheduled) {
        const ScheduledAudit *scheduled = &status->scheduled.items[i];
        json_array_append_new(
            audits, JSON_OBJECT({"name", json_text(scheduled->audit->name)},
                                {"state", json_text(schedule_state_names[scheduled->turn.state])},
                                {"due_at", time_json(scheduled->turn.at_ms)}));
    }
    ScheduleState state = schedule_state(health, is_enabled, status->hold, status->due_count);
    return JSON_OBJECT({"state", json_text(schedule_state_names[state])},
                       {"held_because", json_text(schedule_blocker_reasons[status->hold])},
                       {"last_error", json_text(*health->last_error ? health->last_error : NULL)},
                       {"failure_count", json_integer((json_int_t)health->failures)},
                       {"wait_ms", json_integer((json_int_t)schedule_wait_ms(health))},
                       {"running_count", json_integer((json_int_t)health->running)},
                       {"last_good_tick_at", time_json(health->last_good_ms)}, {"audits", audits});
}
