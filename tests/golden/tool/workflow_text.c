#include "workflow_text.h"

#include "base/text.h"
#include "sql/table_engine.h"
#include "workflow/summary.h"

#include <stdio.h>

typedef struct {
    Arena *arena;
    int indent;
} Listing;

static void put_field(Listing out, const char *label, const char *value)
{
    if (value && *value)
        printf("%*s%s: %s\n", out.indent + 4, "", label, value);
}

static void put_condition(Listing out, const Condition *condition)
{
    for (; condition; condition = condition->implies)
        put_field(out, "sets", condition->name);
}

static void put_parameter(Listing out, const char *label, const Parameter *parameter)
{
    put_field(out, label, parameter ? parameter->name : NULL);
}

static const char *kind_name(const Step *step)
{
    static const char *const names[] = {
        [STEP_STATEMENT] = "statement", [STEP_DROP] = "drop",           [STEP_ATTEMPT] = "attempt",
        [STEP_TEST] = "test",           [STEP_ASSERTION] = "assertion", [STEP_QUERY] = "query",
        [STEP_PAUSE] = "pause",         [STEP_RESUME] = "resume",       [STEP_DRAIN] = "drain",
        [STEP_CAPTURE] = "capture",     [STEP_PULL] = "pull",           [STEP_AUDIT] = "audit"};
    static const char *const fills[] = {"replay", "copy", "quarantine", "catch-up",
                                        "count",  "link", "load"};
    static const char *const tasks[] = {"rewind", "await_backlog", "read_uncommitted",
                                        "read_redeliveries"};
    const FillStep *fill = step_as(step, STEP_FILL);
    const BrokerStep *broker = step_as(step, STEP_BROKER);
    return fill ? fills[fill->rows] : broker ? tasks[broker->task] : names[step->kind];
}

static void put_outcomes(Listing out, const Step *step)
{
    const AttemptStep *attempt = step_as(step, STEP_ATTEMPT);
    const TestStep *test = step_as(step, STEP_TEST);
    const AssertionStep *assertion = step_as(step, STEP_ASSERTION);
    const CaptureStep *capture = step_as(step, STEP_CAPTURE);
    const BrokerStep *broker = step_as(step, STEP_BROKER);
    const FillStep *fill = step_as(step, STEP_FILL);
    if (fill && fill->parts) {
        put_field(out, "chunks",
                  text_format(out.arena, "%s of %s",
                              text_counted(out.arena, (uint64_t)fill->chunk_rows, "row"),
                              fill->parts->name));
    } else if (attempt) {
        put_condition(out, attempt->refused);
        put_field(out, "warning", attempt->warning);
        put_field(out, "hint", attempt->hint_unless_denied);
    } else if (test) {
        put_condition(out, test->holds);
        put_parameter(out, "keeps", test->keeps);
    } else if (assertion) {
        put_field(out, "refusal", assertion->refusal);
        put_field(out, "hint", assertion->hint);
    } else if (capture) {
        put_condition(out, capture->has_history);
        put_parameter(out, "keeps", capture->ranges);
    } else if (broker) {
        put_condition(out, broker->failed);
        put_parameter(out, "keeps", broker->keeps);
        put_field(out, "warning", broker->warning);
    }
}

static void put_grants(Listing out, const Grants *grants)
{
    static const char *const names[] = {
        "select",    "insert", "create table",      "create view",    "drop table",
        "drop view", "sync",   "create dictionary", "drop dictionary"};
    Strings needed = {0};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (grants->privileges & 1U << i)
            PUSH(out.arena, needed, names[i]);
    }
    if (grants->engine)
        PUSH(out.arena, needed, engine_name(out.arena, sql_text(grants->engine)));
    put_field(out, "needs", strings_join(out.arena, &needed, ", "));
}

static void put_statement(Listing out, const Statement *statement)
{
    static const char *const cleanups[] = {"", "attaches", "starts", "sends it without",
                                           "waits for"};
    const Cleanup *cleanup = &statement->cleanup;
    put_field(out, "only on", strings_join(out.arena, &statement->only_on, ", "));
    put_parameter(out, "parameter", statement->parameter);
    put_grants(out, &statement->grants);
    if (cleanup->kind != CLEANUP_NONE)
        put_field(out, "recovery",
                  text_format(out.arena, "%s %s", cleanups[cleanup->kind], cleanup->relation));
    Strings settings = {0};
    EACH(i, statement->settings)
        PUSH(out.arena, settings,
             text_format(out.arena, "%s = %s", statement->settings.items[i].name,
                         statement->settings.items[i].value));
    put_field(out, "settings", strings_join(out.arena, &settings, ", "));
    if (!text_equal(sql_text(statement_sent_sql(statement)), sql_text(statement->sql)))
        put_field(out, "secrets", "masked");
    const char *margin = text_format(out.arena, "\n%*s| ", out.indent + 4, "");
    printf("%s%s\n", margin + 1, text_replace(out.arena, sql_text(statement->sql), "\n", margin));
}

static void put_leaf(Listing out, const Step *step)
{
    static const char *const nodes[] = {"", " on every node", " once a shard", " at home"};
    const Statement *statement = step_statement(step);
    printf("%*s%s: %s %s", out.indent, "", step->id, phase_names[step->phase], kind_name(step));
    if (statement)
        printf("%s%s%s", nodes[statement->nodes], statement->is_long ? ", long" : "",
               statement->is_bookkeeping ? ", bookkeeping" : "");
    printf("\n");
    put_field(out, "does", step->doing);
    put_outcomes(out, step);
    if (statement)
        put_statement(out, statement);
}

static void put_steps(Listing out, const Steps *steps);

static void put_block(Listing out, const char *heading, const Steps *steps)
{
    if (steps->count == 0)
        return;
    printf("%*s%s\n", out.indent, "", heading);
    put_steps((Listing){out.arena, out.indent + 2}, steps);
}

static void put_step(Listing out, const Step *step)
{
    static const char *const branches[] = {"WHEN", "UNLESS", "WHERE"};
    const IfStep *choice = step_as(step, STEP_IF);
    const RetryStep *retry = step_as(step, STEP_RETRY);
    const ModelStateStep *state = step_as(step, STEP_MODEL_STATE);
    const SwapStep *swap = step_as(step, STEP_SWAP);
    if (choice && !choice->condition) {
        put_steps(out, &choice->body);
    } else if (choice) {
        put_block(
            out, text_format(out.arena, "%s %s", branches[choice->branch], choice->condition->name),
            &choice->body);
    } else if (retry) {
        put_block(out,
                  text_format(out.arena, "RETRY while %s, %zu tries, then %s", retry->again->name,
                              retry->tries, retry->given_up->name),
                  &retry->body);
        put_block(out, "BETWEEN TRIES", &retry->undo);
    } else if (state) {
        put_block(out,
                  text_format(out.arena, "RECORD %s as %s",
                              strings_join(out.arena, &state->models, ", "),
                              state->are_finished ? "finished" : "unfinished"),
                  &state->body);
        put_block(out, "IF THAT IS REFUSED", &state->fallback);
    } else if (swap) {
        put_steps(out, &swap->opening);
        put_block(out,
                  text_format(out.arena, "SWAP %s", strings_join(out.arena, &swap->models, ", ")),
                  &swap->body);
        put_steps(out, &swap->closing);
    } else {
        put_leaf(out, step);
    }
}

static void put_steps(Listing out, const Steps *steps)
{
    EACH(i, *steps)
        put_step(out, steps->items[i]);
}

void workflow_print(const Workflow *workflow)
{
    Listing out = {workflow->arena, 0};
    put_block(out, "BEFORE THE LOCK", &workflow->before_lock);
    put_steps(out, &workflow->steps);
    printf("%zu statements\n", workflow_statement_count(workflow));
    put_field(out, "after a failure", workflow->aftermath);
}
