#include "workflow/workflow.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* A snapshot looks as large as its table, though it is only hard links. */
static Setting no_drop_limit = {"max_table_size_to_drop", "0"};

const Settings work_drop_settings = {&no_drop_limit, 1, 1};

/* An id becomes part of a file name, so it is short and plain. */
static const char *make_id(Workflow *workflow, const char *verb, const char *subject)
{
    char *base = text_format(workflow->arena, "%s%s%.160s", verb, subject ? "_" : "",
                             subject ? subject : "");
    for (char *p = base; *p; p++) {
        if (!isalnum((unsigned char)*p))
            *p = '_';
    }
    size_t *uses = map_get(&workflow->ids, base);
    const char *id = base;
    while (map_get(&workflow->ids, id))
        id = text_format(workflow->arena, "%s_%zu", base, ++*uses + 1);
    map_put(&workflow->ids, id, NEW(workflow->arena, size_t));
    return id;
}

static const char *joined(Workflow *workflow, const char *name, const char *subject)
{
    return subject ? text_format(workflow->arena, "%s_%s", name, subject) : name;
}

const Setting despite_dictionaries = {"check_table_dependencies", "0"};

Sql drop_sql(Arena *arena, Sql relation, bool is_dictionary)
{
    return SQL_FORMAT(arena, "DROP ? IF EXISTS ? SYNC",
                      is_dictionary ? LITERAL("DICTIONARY") : LITERAL("TABLE"), relation);
}

Condition *condition_new(Workflow *workflow, const char *name, const char *subject)
{
    Condition *condition = NEW(workflow->arena, Condition);
    *condition = (Condition){joined(workflow, name, subject), .index = workflow->condition_count++};
    return condition;
}

Parameter *parameter_new(Workflow *workflow, const char *name, const char *subject)
{
    Parameter *parameter = NEW(workflow->arena, Parameter);
    parameter->name = joined(workflow, name, subject);
    return parameter;
}

Step step_new(Workflow *workflow, Phase phase, const char *verb, const char *subject)
{
    workflow->ids.arena = workflow->arena;
    const char *words = text_replace(workflow->arena, verb, "_", " ");
    return (Step){.id = make_id(workflow, verb, subject),
                  .verb = verb,
                  .subject = subject,
                  .phase = phase,
                  .doing =
                      subject ? text_format(workflow->arena, "%s '%s'", words, subject) : words};
}

Statement statement_new(Workflow *workflow, Phase phase, const char *verb, const char *subject,
                        Sql sql)
{
    return (Statement){step_new(workflow, phase, verb, subject), .sql = sql};
}

/* `value` is a struct of `size` bytes that begins with a Step. */
static void *append(Workflow *workflow, StepKind kind, const void *value, size_t size)
{
    Step *step = memcpy(arena_alloc(workflow->arena, size), value, size);
    step->kind = kind;
    size_t depth = workflow->open.count;
    Steps *block = depth > 0 ? workflow->open.items[depth - 1].steps : &workflow->steps;
    PUSH(workflow->arena, *block, step);
    return step;
}

#define APPEND(workflow, kind, ...) append(workflow, kind, &(__VA_ARGS__), sizeof(__VA_ARGS__))

Statement *workflow_add(Workflow *workflow, Statement statement)
{
    return APPEND(workflow, STEP_STATEMENT, statement);
}

void workflow_add_query(Workflow *workflow, Statement statement)
{
    APPEND(workflow, STEP_QUERY, statement);
}

DropStep *workflow_add_drop(Workflow *workflow, Statement statement, const char *relation)
{
    return APPEND(workflow, STEP_DROP, (DropStep){statement, relation});
}

AttemptStep *workflow_add_attempt(Workflow *workflow, Statement statement, const Condition *refused)
{
    return APPEND(workflow, STEP_ATTEMPT, (AttemptStep){statement, .refused = refused});
}

TestStep *workflow_add_test(Workflow *workflow, Statement statement, const Condition *holds)
{
    return APPEND(workflow, STEP_TEST, (TestStep){statement, .holds = holds});
}

void workflow_add_assertion(Workflow *workflow, Statement statement, const char *refusal,
                            const char *hint)
{
    APPEND(workflow, STEP_ASSERTION, (AssertionStep){statement, refusal, hint});
}

void workflow_add_pause(Workflow *workflow, Statement statement, const char *source)
{
    APPEND(workflow, STEP_PAUSE, (PauseStep){statement, source});
}

void workflow_add_resume(Workflow *workflow, Statement statement, const char *source)
{
    APPEND(workflow, STEP_RESUME, (PauseStep){statement, source});
}

void workflow_add_drain(Workflow *workflow, Statement statement, Strings consumers)
{
    APPEND(workflow, STEP_DRAIN, (DrainStep){statement, consumers});
}

void workflow_add_pull(Workflow *workflow, Statement statement, const char *model)
{
    APPEND(workflow, STEP_PULL, (PullStep){statement, model});
}

CaptureStep *workflow_add_capture(Workflow *workflow, CaptureStep capture)
{
    return APPEND(workflow, STEP_CAPTURE, capture);
}

void workflow_add_fill(Workflow *workflow, FillStep fill)
{
    APPEND(workflow, STEP_FILL, fill);
}

void workflow_add_audit(Workflow *workflow, Step step)
{
    APPEND(workflow, STEP_AUDIT, step);
}

void workflow_add_broker_step(Workflow *workflow, BrokerStep step)
{
    APPEND(workflow, STEP_BROKER, step);
}

Steps *workflow_add_if(Workflow *workflow, Branch branch, const Condition *condition)
{
    IfStep *step = APPEND(workflow, STEP_IF, (IfStep){.branch = branch, .condition = condition});
    return &step->body;
}

RetryStep *workflow_add_retry(Workflow *workflow, const Condition *again, size_t tries,
                              const Condition *given_up)
{
    return APPEND(workflow, STEP_RETRY,
                  (RetryStep){.again = again, .given_up = given_up, .tries = tries});
}

ModelStateStep *workflow_add_model_state(Workflow *workflow, Strings models, bool are_finished,
                                         const Condition *refused)
{
    return APPEND(
        workflow, STEP_MODEL_STATE,
        (ModelStateStep){.models = models, .are_finished = are_finished, .refused = refused});
}

SwapStep *workflow_add_swap(Workflow *workflow, Strings models, const char *subject)
{
    SwapStep swap = {.models = models};
    swap.resumed = condition_new(workflow, "swap_resumed", subject);
    swap.spoiled = condition_new(workflow, "swap_spoiled", subject);
    return APPEND(workflow, STEP_SWAP, swap);
}

void workflow_open(Workflow *workflow, Steps *steps)
{
    PUSH(workflow->arena, workflow->open, (OpenBlock){steps, false});
}

bool workflow_stays_open(Workflow *workflow)
{
    OpenBlock *innermost = &workflow->open.items[workflow->open.count - 1];
    bool is_first = !innermost->is_entered;
    innermost->is_entered = true;
    workflow->open.count -= !is_first;
    return is_first;
}
