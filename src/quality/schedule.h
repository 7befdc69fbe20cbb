/* schedule.h: the rules by which audits fall due. No input or output, and no clock: times are
 * milliseconds since 1970 by the warehouse's, and 0 stands for none. scheduler.h applies them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCHEDULE_TICK_MS = 10 * 1000, SCHEDULE_LONGEST_WAIT_MS = 5 * 60 * 1000 };

/* Of one audit, or of the scheduler as a whole. */
typedef enum {
    SCHEDULE_DISABLED,
    SCHEDULE_IDLE,
    SCHEDULE_SCHEDULED,
    SCHEDULE_WARMING_UP,
    SCHEDULE_NOT_MATERIALIZED,
    SCHEDULE_DUE,
    SCHEDULE_RUNNING,
    SCHEDULE_BLOCKED,
    SCHEDULE_BACKING_OFF,
    SCHEDULE_STATES,
} ScheduleState;

extern const char *const schedule_state_names[SCHEDULE_STATES];

/* Why nothing may start. */
typedef enum {
    BLOCKER_NONE,
    BLOCKER_BUILD_RUNNING,
    BLOCKER_BUILD_FAILED,
    BLOCKER_OTHER_RUN,
    BLOCKER_KINDS
} ScheduleBlocker;

/* "a direct build is running"; NULL for HOLD_NONE. */
extern const char *const schedule_blocker_reasons[BLOCKER_KINDS];

/* What is known about an audit that has a cadence. */
typedef struct {
    int64_t every_ms;
    bool is_built;      /* all of its models are */
    int64_t warm_at_ms; /* the end of its warm-up */
    int64_t last_ms;    /* the slot of its last run, or the end of one that was not scheduled */
} AuditTiming;

typedef struct {
    ScheduleState state;
    int64_t at_ms; /* the slot that it is due for, or else when it will be; 0 if that is unknown */
} NextRun;

/* Slots are a cadence apart, counted from the last run, so a late tick does not shift the next
 * ones. Of the slots that were missed, only the last is run. */
NextRun schedule_next_run(const AuditTiming *timing, ScheduleBlocker hold, int64_t now_ms);

/* How the ticks have gone. Start with a zeroed one; it points to nothing, so it can be copied. */
typedef struct {
    size_t failures;      /* in a row */
    char last_error[512]; /* of the last tick, or empty */
    size_t running;       /* how many audits the tick under way has taken on */
    int64_t last_good_ms;
} ScheduleHealth;

/* Ends a tick. `error` says why it could not compile, connect or record, and is NULL if it could:
 * an audit that fails is no failure of the tick. */
void schedule_end_tick(ScheduleHealth *health, const char *error, int64_t now_ms);

/* The pause before the next tick. Each failure in a row doubles it, up to the longest wait. */
int64_t schedule_wait_ms(const ScheduleHealth *health);

ScheduleState schedule_state(const ScheduleHealth *health, bool is_enabled, ScheduleBlocker hold,
                             size_t due_count);
