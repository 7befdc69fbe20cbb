#include "test.h"

#include "quality/schedule.h"

enum { NOW = 10000, EVERY = 600 };

TEST(an_audit_is_due_once_for_the_last_slot_that_has_begun)
{
    static const struct {
        int64_t last_ms, warm_at_ms;
        ScheduleBlocker hold;
        const char *state;
        int64_t at_ms;
    } cases[] = {
        {0, 0, BLOCKER_NONE, "due", NOW},
        {NOW - 599, 0, BLOCKER_NONE, "scheduled", NOW + 1},
        {NOW - 600, 0, BLOCKER_NONE, "due", NOW},
        {NOW - 607, 0, BLOCKER_NONE, "due", NOW - 7},
        {NOW - 6007, 0, BLOCKER_NONE, "due", NOW - 7},
        {NOW + 5000, 0, BLOCKER_NONE, "scheduled", NOW + 5600},
        {0, NOW + 1, BLOCKER_NONE, "warming_up", NOW + 1},
        {NOW - 100, NOW + 1, BLOCKER_NONE, "warming_up", NOW + 500},
        {0, NOW, BLOCKER_NONE, "due", NOW},
        {NOW - 607, 0, BLOCKER_BUILD_RUNNING, "blocked", NOW - 7},
        {NOW - 607, 0, BLOCKER_BUILD_FAILED, "blocked", NOW - 7},
        {NOW - 607, 0, BLOCKER_OTHER_RUN, "blocked", NOW - 7},
        {NOW - 1, 0, BLOCKER_BUILD_RUNNING, "scheduled", NOW + 599},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AuditTiming timing = {EVERY, true, cases[i].warm_at_ms, cases[i].last_ms};
        NextRun turn = schedule_next_run(&timing, cases[i].hold, NOW);
        EXPECT_TEXT(schedule_state_names[turn.state], cases[i].state);
        assert_int_equal(turn.at_ms, cases[i].at_ms);
    }
}

TEST(an_audit_of_an_unbuilt_model_is_never_due)
{
    NextRun turn = schedule_next_run(&(AuditTiming){.every_ms = EVERY}, BLOCKER_NONE, NOW);
    EXPECT_TEXT(schedule_state_names[turn.state], "not_materialized");
}

TEST(late_ticks_neither_shift_nor_repeat_a_slot)
{
    AuditTiming timing = {EVERY, true, .last_ms = NOW};
    int64_t runs = 0;
    for (int64_t now_ms = NOW; now_ms < NOW + 100 * EVERY + 170; now_ms += 170) {
        NextRun turn = schedule_next_run(&timing, BLOCKER_NONE, now_ms);
        if (turn.state != SCHEDULE_DUE)
            continue;
        assert_int_equal(turn.at_ms, NOW + ++runs * EVERY);
        timing.last_ms = turn.at_ms;
    }
    assert_int_equal(runs, 100);
}

TEST(failures_double_the_wait_up_to_a_cap_and_one_good_tick_ends_it)
{
    static const int64_t seconds[] = {20, 40, 80, 160, 300, 300};
    ScheduleHealth health = {0};
    schedule_end_tick(&health, NULL, NOW);
    for (size_t i = 0; i < 100; i++) {
        schedule_end_tick(&health, "no server", 0);
        assert_int_equal(schedule_wait_ms(&health), 1000 * (i < COUNT(seconds) ? seconds[i] : 300));
    }
    EXPECT_TEXT(health.last_error, "no server");
    assert_int_equal(health.last_good_ms, NOW);

    schedule_end_tick(&health, NULL, NOW + 1);
    assert_int_equal(schedule_wait_ms(&health), 10 * 1000);
    EXPECT_TEXT(health.last_error, "");
    assert_int_equal(health.last_good_ms, NOW + 1);
}

TEST(the_scheduler_shows_its_most_telling_state)
{
    static const struct {
        size_t running, failures, due;
        ScheduleBlocker hold;
        bool is_enabled;
        const char *want;
    } cases[] = {
        {1, 1, 1, BLOCKER_BUILD_FAILED, false, "disabled"},
        {1, 1, 1, BLOCKER_OTHER_RUN, true, "running"},
        {0, 1, 1, BLOCKER_BUILD_FAILED, true, "backing_off"},
        {0, 0, 0, BLOCKER_BUILD_FAILED, true, "blocked"},
        {0, 0, 1, BLOCKER_NONE, true, "due"},
        {0, 0, 0, BLOCKER_NONE, true, "idle"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ScheduleHealth health = {cases[i].failures, .running = cases[i].running};
        ScheduleState state =
            schedule_state(&health, cases[i].is_enabled, cases[i].hold, cases[i].due);
        EXPECT_TEXT(schedule_state_names[state], cases[i].want);
    }
}
