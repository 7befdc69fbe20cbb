#include "workflow_text.h"

#include "base/text.h"
#include "workflow/summary.h"

#include <stdio.h>

/* The innermost conditions around a step. */
typedef struct {
    const Condition *only_if, *unless;
    bool is_per_node, is_fallback;
} Guards;

static void put_field(const char *label, const char *value)
{
    if (value && *value)
        printf("    %s: %s\n", label, value);
}

static const char *name_of(const Condition *condition)
{
    return condition ? condition->name : NULL;
}

static const char *kind_name(const Step *step)
{
    static const char *const names[] = {"statement", "statement", "attempt", "test",
                                        "test",      "query",     "pause",   "resume",
                                        "drain",     "capture",   NULL,      "wait"};
    static const char *const fills[] = {"replay", "copy", "quarantine"};
    static const char *const tasks[] = {"rewind", "await_backlog", "read_uncommitted",
                                        "read_redeliveries"};
    const FillStep *fill = step_as(step, STEP_FILL);
    const BrokerStep *broker = step_as(step, STEP_BROKER);
    return fill ? fills[fill->rows] : broker ? tasks[broker->task] : names[step->kind];
}

static void put_outcomes(const Step *step, const Parameter *parameter)
{
    const AttemptStep *attempt = step_as(step, STEP_ATTEMPT);
    const TestStep *test = step_as(step, STEP_TEST);
    const AssertionStep *assertion = step_as(step, STEP_ASSERTION);
    const CaptureStep *capture = step_as(step, STEP_CAPTURE);
    const BrokerStep *broker = step_as(step, STEP_BROKER);
    put_field("sets", name_of(attempt   ? attempt->refused
                              : test    ? test->holds
                              : capture ? capture->has_history
                              : broker  ? broker->failed
                                        : NULL));
    parameter = capture ? capture->ranges : broker ? broker->keeps : parameter;
    put_field("parameter", parameter ? parameter->name : NULL);
    put_field("keeps", test && test->keeps ? test->keeps->name : NULL);
    put_field("warning", attempt ? attempt->warning : broker ? broker->warning : NULL);
    put_field("refusal", assertion ? assertion->refusal : NULL);
    put_field("hint", assertion ? assertion->hint : attempt ? attempt->hint_unless_denied : NULL);
}

static void put_step(Arena *arena, const Step *step, Guards guards)
{
    static const char *const nodes[] = {"", " on every node", " once a shard", " at home"};
    static const Statement none;
    const Statement *statement = step_statement(step) ? step_statement(step) : &none;
    printf("%s%s: %s %s%s%s%s\n", guards.is_fallback ? "fallback " : "", step->id,
           phase_names[step->phase], kind_name(step), nodes[statement->nodes],
           statement->is_long ? ", long" : "", statement->is_bookkeeping ? ", bookkeeping" : "");
    put_field("does", step->doing);
    put_field("only on", strings_join(arena, &statement->only_on, ", "));
    put_field(guards.is_per_node ? "where" : "if", name_of(guards.only_if));
    put_field("unless", name_of(guards.unless));
    put_outcomes(step, statement->parameter);
    EACH(i, statement->settings)
        printf("    setting: %s = %s\n", statement->settings.items[i].name,
               statement->settings.items[i].value);
    if (statement->sql)
        printf("    | %s\n", text_replace(arena, statement->sql, "\n", "\n    | "));
    if (statement->secret_sql && !text_equal(statement->secret_sql, statement->sql))
        puts("    has secrets");
}

static const char *first_id(const Steps *steps)
{
    const IfStep *choice = step_as(steps->items[0], STEP_IF);
    return choice ? first_id(&choice->body) : steps->items[0]->id;
}

static void put_steps(Arena *arena, const Steps *steps, Guards guards)
{
    EACH(i, *steps) {
        const IfStep *choice = step_as(steps->items[i], STEP_IF);
        const RetryStep *retry = step_as(steps->items[i], STEP_RETRY);
        const ModelStateStep *state = step_as(steps->items[i], STEP_MODEL_STATE);
        Guards inner = guards;
        if (choice) {
            if (choice->condition)
                *(choice->branch == IF_FALSE ? &inner.unless : &inner.only_if) = choice->condition;
            inner.is_per_node |= choice->branch == IF_TRUE_ON_NODE;
            put_steps(arena, &choice->body, inner);
        } else if (retry) {
            inner.only_if = retry->again;
            inner.unless =
                text_ends_with(retry->given_up->name, "for_good") ? NULL : retry->given_up;
            put_steps(arena, &retry->undo, inner);
            put_steps(arena, &retry->body, guards);
            printf("repeat from %s while %s, %zu tries, then %s\n", first_id(&retry->undo),
                   retry->again->name, retry->tries, retry->given_up->name);
        } else if (state) {
            inner.is_fallback = true;
            put_steps(arena, &state->body, guards);
            put_steps(arena, &state->fallback, inner);
        } else {
            put_step(arena, steps->items[i], guards);
        }
    }
}

void workflow_print(const Workflow *workflow)
{
    Arena *arena = workflow->arena;
    put_steps(arena, &workflow->before_lock, (Guards){0});
    put_steps(arena, &workflow->steps, (Guards){0});
    Strings dropped = workflow_dropped(workflow);
    RecoveryPlan recovery = workflow_recovery(workflow);
    printf("%zu statements\n", workflow_statement_count(workflow));
    put_field("drops", strings_join(arena, &dropped, ", "));
    put_field("recovery attaches", strings_join(arena, &recovery.paused, ", "));
    put_field("recovery starts", strings_join(arena, &recovery.stopped, ", "));
    EACH(i, recovery.completions)
        printf("    recovery, without %s: %.70s\n", recovery.completions.items[i].relation,
               text_replace(arena, recovery.completions.items[i].sql, "\n", " "));
    put_field("after a failure", workflow->aftermath);
}
