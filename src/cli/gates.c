#include "cli/gates.h"

#include "base/interrupt.h"
#include "base/term.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "plan/alter/alter_steps.h"

#include <unistd.h>

/* The line as it was typed; empty at the end of input or at Ctrl-C. */
static const char *read_answer(Arena *arena, const char *question)
{
    if (interrupt_requested())
        return "";
    fflush(stdout);
    fputs(term_printable(arena, question), stderr);
    Buf answer = {.arena = arena};
    int next;
    while ((next = getchar()) != EOF && next != '\n')
        buf_byte(&answer, (char)next);
    if (next == EOF || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    return interrupt_requested() ? "" : buf_text(&answer);
}

static const char *ask(Arena *arena, const char *question)
{
    return text_trim(arena, read_answer(arena, question));
}

/* Returns the finding, or NULL after a yes. */
static Diag *seek_yes(Invocation *call, const char *question, const char *what)
{
    const char *answer = ask(call->arena, text_format(call->arena, "\n%s [y/N] ", question));
    if (text_equal_any_case(answer, "y") || text_equal_any_case(answer, "yes"))
        return NULL;
    return diag_error(call->diags, CODE_NOT_APPROVED, NOWHERE,
                      "the %s was not approved; nothing was changed", what);
}

bool gates_insist(Invocation *call, const char *question, const char *what)
{
    return !seek_yes(call, question, what);
}

bool gates_ask(Invocation *call, const char *question, const char *what)
{
    Diag *refusal = call->options.auto_approve ? NULL : seek_yes(call, question, what);
    if (refusal && !isatty(STDIN_FILENO))
        diag_hint(refusal, "in a script, pass --auto-approve");
    return !refusal;
}

bool gates_challenge(Invocation *call, const char *word)
{
    if (text_equal(read_answer(call->arena, text_format(call->arena, "Type '%s': ", word)), word))
        return true;
    diag_error(call->diags, CODE_NOT_APPROVED, NOWHERE,
               "the answer was not exactly '%s'; nothing was changed", word);
    return false;
}

static const char *build_question(const Plan *virtual, const Plan *direct)
{
    if (!plan_has_work(direct))
        return virtual->entries.count > 0 ? "Stage this deployment? Readers see nothing of it yet."
               : altered_table_count(virtual) > 0 ? "Alter these tables?"
                                                  : "Create these sources?";
    if (direct->entries.count == 0)
        return altered_table_count(direct) > 0 ? "Alter these tables?" : "Create these sources?";
    if (direct->teardown.count == 0)
        return "Build these models?";
    if (direct->fills_first)
        return plan_has_work(virtual)
                   ? "Stage the deployment, then rebuild the direct models and swap them in?"
                   : "Rebuild these models? Readers keep the old tables until the swap.";
    return plan_has_work(virtual)
               ? "Stage the deployment, then drop and rebuild the direct models? Readers see those "
                 "empty meanwhile."
               : "Drop and rebuild these models? Readers see them empty meanwhile.";
}

static bool is_confirmed(Invocation *call, const Pipeline *pipeline)
{
    const char *value = pipeline->protection_confirmation;
    if (strings_contain(&call->options.confirm, value))
        return true;
    if (!call->options.auto_approve &&
        text_equal(ask(call->arena, text_format(call->arena, "Type '%s' to rebuild pipeline '%s': ",
                                                value, pipeline->name)),
                   value))
        return true;
    Diag *diag = diag_error(call->diags, CODE_NOT_APPROVED, NOWHERE,
                            "protected pipeline '%s' was not confirmed; nothing was changed",
                            pipeline->name);
    diag_hint(diag, "pass --confirm %s", value);
    return false;
}

void gates_warn_of_protection(Invocation *call, const Pipeline *pipeline)
{
    if (pipeline->protection_confirmation)
        diag_warning(call->diags, CODE_PROTECTED, NOWHERE, "pipeline '%s' is protected%s%s",
                     pipeline->name, pipeline->protection_warning ? ": " : "",
                     pipeline->protection_warning ? pipeline->protection_warning : "");
}

static void note_if_protected(Map *pipelines, const Pipeline *pipeline)
{
    if (pipeline && pipeline->protection_confirmation)
        map_put(pipelines, pipeline->name, pipeline);
}

/* By name. Only direct pipelines can be protected. */
static Map protected_pipelines(Arena *arena, const Plan *direct, const Removal *prune,
                               const Renames *renames)
{
    Map pipelines = {.arena = arena};
    EACH(i, *renames)
        note_if_protected(&pipelines, renames->items[i].pipeline);
    for (size_t i = 0; plan_has_work(direct) && i < direct->pipelines.count; i++)
        note_if_protected(&pipelines, direct->pipelines.items[i]);
    for (size_t i = 0; prune && i < prune->doomed.list.count; i++) {
        const char *name = prune->doomed.list.items[i]->origin.pipeline;
        note_if_protected(&pipelines, manifest_pipeline(prune->doomed.manifest, name));
    }
    return pipelines;
}

static const char *whole_question(Arena *arena, const Plan *virtual, const Plan *direct,
                                  const Removal *prune, bool renames)
{
    bool drops = prune && prune->doomed.list.count > 0;
    const char *last = renames ? " Then the renames follow." : "";
    if (plan_has_work(virtual) || plan_has_work(direct))
        return text_format(arena, "%s%s%s", build_question(virtual, direct),
                           drops ? " The leftovers are dropped for good." : "", last);
    if (drops)
        return text_format(arena, "Drop these leftovers for good?%s", last);
    return renames ? "Rename these?" : "Put the records right?";
}

bool gates_have_question(const Plan *virtual, const Plan *direct, const Removal *prune)
{
    return plan_has_work(virtual) || plan_has_work(direct) || removal_has_work(prune) ||
           (direct ? direct : virtual)->project->renames.count > 0;
}

bool gates_pass(Invocation *call, const Plan *virtual, const Plan *direct, const Removal *prune)
{
    if (!gates_have_question(virtual, direct, prune))
        return true;
    const Renames *renames = &(direct ? direct : virtual)->project->renames;
    Map pipelines = protected_pipelines(call->arena, direct, prune, renames);
    EACH(i, pipelines.entries)
        gates_warn_of_protection(call, pipelines.entries.items[i].value);
    diags_flush(call->diags);
    if (!gates_ask(call, whole_question(call->arena, virtual, direct, prune, renames->count > 0),
                   "build"))
        return false;

    /* A script learns all the missing values at once; a person is not asked on after a refusal. */
    bool passes = true;
    for (size_t i = 0; i < pipelines.entries.count && (passes || call->options.auto_approve); i++)
        passes &= is_confirmed(call, pipelines.entries.items[i].value);
    return passes;
}
