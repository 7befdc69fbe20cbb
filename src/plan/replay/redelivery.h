/* redelivery.h: keeping out of history what Kafka has delivered twice, and what it will deliver
 * again. */
#pragma once

#include "plan/plan.h"

/* Before the pause: whether the source has landed messages that it has not committed. */
void add_stuck_test(Plan *plan, const SourcePlan *source_plan);

/* In the pause: which those are. */
void add_uncommitted_look_up(Plan *plan, const SourcePlan *source_plan, size_t wave);

/* Before the replay: fills the work tables that its history query reads. */
void add_setting_aside(Plan *plan, Handover *handover);
void add_setting_aside_drops(Plan *plan, const Handover *handover);

/* In a pause: sets `stuck` if the source has landed what it has not committed, where its
 * errors do not show that. add_recent_failure_test must have come before the pause. */
void add_commit_test(Plan *plan, const SourcePlan *source_plan);

/* For a stuck source, once the handover's tables are live: notes that they await its batch. */
void add_redelivery_note(Plan *plan, const Handover *handover);
