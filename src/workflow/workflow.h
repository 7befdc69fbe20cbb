/* workflow.h: the steps of a run, and how a planner puts them together:
 *
 *     Statement look = statement_new(workflow, PHASE_PREFLIGHT, "check", name, sql);
 *     look.nodes = NODES_EVERY;
 *     workflow_add_test(workflow, look, is_stuck);
 *     WHEN(workflow, is_stuck)
 *         workflow_add(workflow, statement_new(...));
 */
#pragma once

#include "base/map.h"
#include "sql/settings.h"
#include "workflow/step.h"

typedef struct {
    Steps *steps;
    bool is_entered;
} OpenBlock;

/* Start with `Workflow workflow = {.arena = arena};`. */
typedef struct {
    Arena *arena;
    Steps before_lock; /* the lock needs its database first */
    Steps steps;
    size_t condition_count;
    const char *aftermath; /* the state after a failure, unless that is a direct build's */

    /* Only its steps of teardown and realization touch a model. */
    bool works_aside;

    /* For the builder. */
    LIST(OpenBlock) open;
    Map ids;
    Strings metadata_tables; /* those that a step has had to create */
} Workflow;

/* What a statement that drops a work table is sent with. */
extern const Settings work_drop_settings;

/* Lets a work object go, or be renamed, although a dictionary depends on it. */
extern const Setting despite_dictionaries;

/* Of any relation, given quoted. Only a dictionary needs a statement of its own. */
Sql drop_sql(Arena *arena, Sql relation, bool is_dictionary);

/* `subject`, which may be NULL, follows the name. */
Condition *condition_new(Workflow *workflow, const char *name, const char *subject);
Parameter *parameter_new(Workflow *workflow, const char *name, const char *subject);

/* Each has the id `<verb>_<subject>`, made unique; `subject` may be NULL. */
Step step_new(Workflow *workflow, Phase phase, const char *verb, const char *subject);
Statement statement_new(Workflow *workflow, Phase phase, const char *verb, const char *subject,
                        Sql sql);

/* Each appends a copy of its argument to the innermost open block. */
Statement *workflow_add(Workflow *workflow, Statement statement);
void workflow_add_query(Workflow *workflow, Statement statement);
DropStep *workflow_add_drop(Workflow *workflow, Statement statement, const char *relation);
AttemptStep *workflow_add_attempt(Workflow *workflow, Statement statement,
                                  const Condition *refused);
TestStep *workflow_add_test(Workflow *workflow, Statement statement, const Condition *holds);
void workflow_add_assertion(Workflow *workflow, Statement statement, const char *refusal,
                            const char *hint);
void workflow_add_pause(Workflow *workflow, Statement statement, const char *source);
void workflow_add_resume(Workflow *workflow, Statement statement, const char *source);
void workflow_add_drain(Workflow *workflow, Statement statement, Strings consumers);
CaptureStep *workflow_add_capture(Workflow *workflow, CaptureStep capture);
void workflow_add_fill(Workflow *workflow, FillStep fill);
void workflow_add_pull(Workflow *workflow, Statement statement, const char *model);
void workflow_add_audit(Workflow *workflow, Step step);
void workflow_add_broker_step(Workflow *workflow, BrokerStep step);

/* These append an empty step that holds others. Fill its blocks under INSIDE. */
Steps *workflow_add_if(Workflow *workflow, Branch branch, const Condition *condition);
RetryStep *workflow_add_retry(Workflow *workflow, const Condition *again, size_t tries,
                              const Condition *given_up);
ModelStateStep *workflow_add_model_state(Workflow *workflow, Strings models, bool are_finished,
                                         const Condition *refused);

SwapStep *workflow_add_swap(Workflow *workflow, Strings models, const char *subject);

/* What is added in the statement that follows goes into `steps`. It must not be left by `return` or
 * `break`. */
#define INSIDE(workflow, steps) for (workflow_open(workflow, steps); workflow_stays_open(workflow);)

/* The same for a new block that runs under a condition, or always if that is NULL. */
#define WHEN(workflow, condition) INSIDE(workflow, workflow_add_if(workflow, IF_TRUE, condition))
#define UNLESS(workflow, condition) INSIDE(workflow, workflow_add_if(workflow, IF_FALSE, condition))
#define WHERE(workflow, condition)                                                                 \
    INSIDE(workflow, workflow_add_if(workflow, IF_TRUE_ON_NODE, condition))

/* For INSIDE. */
void workflow_open(Workflow *workflow, Steps *steps);
bool workflow_stays_open(Workflow *workflow);
