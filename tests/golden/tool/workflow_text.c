#include "workflow_text.h"

#include "base/text.h"

#include <stdio.h>

static void put_field(const char *label, const char *value)
{
    if (value && *value)
        printf("    %s: %s\n", label, value);
}

static const char *kind_name(const Step *step)
{
    static const char *const names[] = {"statement",
                                        "attempt",
                                        "test",
                                        "query",
                                        "pause",
                                        "resume",
                                        "drain",
                                        "capture",
                                        "replay",
                                        "quarantine",
                                        "copy",
                                        "wait",
                                        "repeat",
                                        "rewind",
                                        "await_backlog",
                                        "read_uncommitted",
                                        "read_redeliveries"};
    return names[step->kind];
}

static void put_step(Arena *arena, const Workflow *workflow, const Step *step)
{
    static const char *const nodes[] = {"", " on every node", " once a shard", " at home"};
    if (step->kind == STEP_REPEAT) {
        if (step->tries > 1)
            printf("repeat from %s while %s, %zu tries, then %s\n",
                   workflow->steps.items[step->back_to]->id, step->only_if, step->tries,
                   step->raises);
        return;
    }
    printf("%s: %s %s%s%s%s\n", step->id, phase_names[step->phase], kind_name(step),
           nodes[step->nodes], step->is_long ? ", long" : "",
           step->is_bookkeeping ? ", bookkeeping" : "");
    put_field("does", step->doing);
    put_field("only on", strings_join(arena, &step->only_on, ", "));
    put_field(step->asks_own_node ? "where" : "if", step->only_if);
    put_field("unless", step->unless);
    put_field("sets", step->raises);
    put_field("parameter", step->parameter);
    put_field("parameter", step->takes_on_node);
    put_field("keeps", step->sets_on_node);
    put_field("warning", step->warning);
    put_field("refusal", step->refusal);
    put_field("hint", step->hint);
    EACH(i, step->settings)
        printf("    setting: %s = %s\n", step->settings.items[i].name,
               step->settings.items[i].value);
    if (step->sql)
        printf("    | %s\n", text_replace(arena, step->sql, "\n", "\n    | "));
    if (step->secret_sql && !text_equal(step->secret_sql, step->sql))
        puts("    has secrets");
    EACH(i, step->fallbacks) {
        printf("fallback ");
        put_step(arena, workflow, step->fallbacks.items[i]);
    }
}

void workflow_print(const Workflow *workflow)
{
    Arena *arena = workflow->arena;
    EACH(i, workflow->steps)
        put_step(arena, workflow, workflow->steps.items[i]);
    printf("%zu statements\n", workflow_statement_count(workflow));
    put_field("drops", strings_join(arena, &workflow->dropped, ", "));
    put_field("recovery attaches", strings_join(arena, &workflow->paused, ", "));
    put_field("recovery starts", strings_join(arena, &workflow->stopped, ", "));
    EACH(i, workflow->completions)
        printf("    recovery, without %s: %.70s\n", workflow->completions.items[i].name,
               text_replace(arena, workflow->completions.items[i].value, "\n", " "));
    put_field("after a failure", workflow->aftermath);
}
