#include "report/plan_tree.h"

#include "base/text.h"
#include "plan/cutover/staging.h"

enum { DEEPEST_INDENT = 12 };

typedef struct {
    Arena *arena;
    PlanEntries *children; /* by Model.index */
    TreeLines lines;
} Tree;

typedef struct {
    const PlanEntry *entry;
    const char *indent;
    size_t depth;
    bool is_last;
} Pending;

/* With a stack of its own, since a chain of models may be thousands deep. */
static void add_branches(Tree *tree, const PlanEntries *top)
{
    LIST(Pending) stack = {0};
    for (size_t i = top->count; i-- > 0;)
        PUSH(tree->arena, stack, (Pending){top->items[i], "", 0, i + 1 == top->count});
    while (stack.count > 0) {
        Pending next = stack.items[--stack.count];
        const char *branch =
            text_format(tree->arena, "%s%s ", next.indent, next.is_last ? "└─" : "├─");
        PUSH(tree->arena, tree->lines, (TreeLine){branch, .entry = next.entry});
        const char *indent =
            next.depth >= DEEPEST_INDENT
                ? next.indent
                : text_format(tree->arena, "%s%s", next.indent, next.is_last ? "   " : "│  ");
        const PlanEntries *below = &tree->children[next.entry->model->index];
        for (size_t i = below->count; i-- > 0;)
            PUSH(tree->arena, stack,
                 (Pending){below->items[i], indent, next.depth + 1, i + 1 == below->count});
    }
}

/* What a model is listed under if that is not in scope; NULL for a view. */
static const char *top_label(Arena *arena, const Model *model)
{
    const Input *driving = model->driving;
    if (model_is_scheduled(model))
        return text_format(arena, "every %s%s", text_lower(arena, model->source->schedule.interval),
                           text_starts_with(model->source->schedule.interval, "1 ") ? "" : "s");
    if (!driving)
        return model->seed ? "seeds" : model->kind->is_looked_up ? "dictionaries" : NULL;
    const char *relation = input_relation(driving);
    return text_format(arena, "%s %s (%s)", driving->model ? "model" : "source", driving->name,
                       relation ? relation : "Postgres");
}

TreeLines plan_tree_lines(Arena *arena, const Plan *plan)
{
    Tree tree = {arena, .children = NEW_ARRAY(arena, PlanEntries, plan->manifest->models.count)};
    Map tops = {.arena = arena};
    PlanEntries views = {0};
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        const Input *driving = entry->model->driving;
        const char *label = top_label(arena, entry->model);
        PlanEntries *siblings = &views;
        if (driving && plan_entry(plan, driving)) {
            siblings = &tree.children[driving->model->index];
        } else if (label) {
            if (!(siblings = map_get(&tops, label)))
                map_put(&tops, label, siblings = NEW(arena, PlanEntries));
        }
        PUSH(arena, *siblings, entry);
    }
    if (views.count > 0)
        map_put(&tops, "views", &views);
    EACH(i, tops.entries) {
        PUSH(arena, tree.lines, (TreeLine){"", .input = tops.entries.items[i].key});
        add_branches(&tree, tops.entries.items[i].value);
    }
    return tree.lines;
}

static const char *describe_candidate(const Candidate *candidate)
{
    if (candidate->type == STAGE_NEW)
        return "new";
    if (change_is_of_table(&candidate->change))
        return candidate->schema == SCHEMA_SAME ? "table changed" : "columns changed";
    if (candidate->change.status == QUERY_CHANGED)
        return candidate->model->seed ? "file changed" : "query changed";
    if (candidate->fault)
        return candidate->fault;
    if (candidate->is_forced)
        return "selected";
    return candidate->is_passed_over ? "unchanged, but the replay must start above it"
                                     : "downstream";
}

const char *plan_entry_reason(Arena *arena, const PlanEntry *entry)
{
    if (entry->candidate)
        return describe_candidate(entry->candidate);
    static const char *const reasons[] = {[REASON_SELECTED] = "selected",
                                          [REASON_SOURCE_DRIFT] = "its source changed",
                                          [REASON_REPEATS] = "repeated rows",
                                          [REASON_MISSING_UPSTREAM] = "missing upstream",
                                          [REASON_DOWNSTREAM] = "downstream",
                                          [REASON_SAME_TABLE] = "fills the same table",
                                          [REASON_STORES_NOTHING] =
                                              "stores nothing, so the replay starts above it"};
    const Change *change = &entry->change;
    Strings parts = {0};
    if (reasons[entry->reason])
        PUSH(arena, parts, reasons[entry->reason]);
    if (change->baseline.is_unfinished)
        PUSH(arena, parts, "unfinished");
    if (change->baseline.flaw)
        PUSH(arena, parts, change->baseline.flaw);
    if (entry->spares_readers && change->status == QUERY_CHANGED)
        PUSH(arena, parts, "columns added");
    else if (change->status == QUERY_CHANGED)
        PUSH(arena, parts, entry->model->seed ? "file changed" : "query changed");
    else if (change_is_of_table(change))
        PUSH(arena, parts, "table changed");
    else if (!entry->live && !(entry->model->into && entry->live_view))
        PUSH(arena, parts, "new");
    else if (!change->baseline.sql)
        PUSH(arena, parts, "no earlier build on record");
    else if (parts.count == 0)
        PUSH(arena, parts,
             entry->reason != REASON_CHANGED ? "unchanged"
             : change->baseline.fault        ? change->baseline.fault
                                             : "its view is missing");
    return strings_join(arena, &parts, ", ");
}
