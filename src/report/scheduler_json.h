/* scheduler_json.h: the state of the audits' scheduler, for the pages. */
#pragma once

#include "quality/scheduler.h"

/* The state of the scheduler and of each audit. `status` may be a zeroed one. */
json_t *scheduler_json(const ScheduleHealth *health, bool is_enabled, const ScheduleStatus *status);
