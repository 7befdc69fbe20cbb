/* consumer.h: steps that hold a managed source still, let it flow again, and ask its broker. */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

/* Returns what add_resume needs: the condition under which it was only stopped, or NULL. */
const Condition *add_pause(Plan *plan, SourcePlan *source_plan, size_t wave);
void add_resume(Plan *plan, const SourcePlan *source_plan, const Condition *is_stopped);

/* Sets `failed_lately`. It must come before a pause, since a detached consumer has no errors. */
void add_recent_failure_test(Plan *plan, const SourcePlan *source_plan);

/* Sets `stuck` if its last batch threw. */
void add_consumer_error_test(Plan *plan, const SourcePlan *source_plan);

/* Resumes it, whichever way it was paused. */
void add_release(Plan *plan, const SourcePlan *source_plan);

/* A pause during which the consumer is gone. */
void add_detachment(Plan *plan, SourcePlan *source_plan);
void add_attachment(Plan *plan, const SourcePlan *source_plan);

/* It ends the consumer's cycle as cleanly as a pause does. */
void add_consumer_drop(Plan *plan, Phase phase, const SourcePlan *source_plan);

/* Fills in the rest of `step`, which has its phase, task and outcomes, and appends it. Once it has
 * `failed`, the run does not wait for that broker again. */
void add_broker_step(Plan *plan, const SourcePlan *source_plan, const char *verb, const char *doing,
                     BrokerStep step);
