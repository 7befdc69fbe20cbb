#include "report/impact.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/kept_tables.h"
#include "plan/fill_first/choice.h"
#include "plan/history/kept_history.h"
#include "plan/history/loss_policy.h"
#include "schema/table_alter.h"

#include <string.h>

const char *split_time_text(Arena *arena, int64_t second)
{
    if (second <= BEFORE_ALL_TIME)
        return NULL;
    const char *time = utc_text(arena, second * 1000);
    return text_copy_bytes(arena, time, strcspn(time, "."));
}

Strings alteration_costs(Arena *arena, const PlanEntry *entry)
{
    Strings costs = {0};
    if (entry->change.status == QUERY_CHANGED)
        PUSH(arena, costs, "new rows take the new query, and old rows keep their values");
    EACH(i, entry->change.edits) {
        TableDifference edit = entry->change.edits.items[i];
        const TableDifference *by_hand = table_diff_find(&entry->change.by_hand, &edit);
        edit.before = edit.part == PART_TTL ? entry->live->ttl
                      : by_hand             ? by_hand->after
                                            : edit.before;
        const char *cost = table_alter_cost(arena, &edit);
        if (cost)
            PUSH(arena, costs, cost);
    }
    return costs;
}

static bool replaces_any(const Plan *plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->change.baseline.relation)
            return true;
    }
    return false;
}

static const char *readers_text(const Plan *plan)
{
    if (plan->entries.count == 0)
        return plan->altered.count > 0 ? "keep reading the same tables, with no interruption"
                                       : NULL;
    if (!replaces_any(plan))
        return NULL;
    if (plan->staging)
        return "notice nothing until the deployment is promoted";
    return plan->fills_first
               ? "keep the old tables until the new ones are full; a failure changes nothing"
               : "find the tables missing, and then partly filled, until the replay ends";
}

/* Each root reads all of its input. A table that this run fills is taken to be as large as now. */
static int64_t rows_to_replay(const Plan *plan)
{
    int64_t rows = 0;
    EACH(i, plan->entries) {
        const PlanEntry *root = plan->entries.items[i];
        if (!root->handover || root->is_linked)
            continue;
        const PlanEntry *parent = plan_entry(plan, root->model->driving);
        const Relation *input = parent
                                    ? parent->change.baseline.relation
                                    : catalog_relation(plan->catalog, root->handover->anchor.name);
        rows += input ? input->rows : 0;
    }
    return rows;
}

static int64_t bytes_needed(const Plan *plan)
{
    return plan->fills_first || plan->staging ? swap_bytes_needed(plan) : 0;
}

static const char *disk_text(const Plan *plan)
{
    Arena *arena = plan->arena;
    if (bytes_needed(plan) == 0)
        return NULL;
    return text_format(arena, "about %s more%s %s", text_size(arena, bytes_needed(plan)),
                       plan->catalog->topology.cluster ? " on a node" : "",
                       plan->staging ? "until the janitor drops the old version"
                                     : "until the swap");
}

static const char *kept_text(const Plan *plan, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    const KeptHistory *history = entry->history;
    const char *name = entry->model->name, *column = entry->model->history_column;
    if (!history->has_estimate)
        return text_format(arena,
                           "%s keeps its older rows; the build finds the '%s' that they end at",
                           name, column);
    if (history->rows_before == 0)
        return text_format(arena, "%s is recomputed whole, since it has no rows to copy", name);
    return text_format(
        arena, "%s keeps %s with '%s' before %s UTC; the other %s recomputed", name,
        text_counted(arena, (uint64_t)history->rows_before, "row"), column,
        split_time_text(arena, history->estimate),
        history->rows_after == 1
            ? "one is"
            : text_format(arena, "%s are", text_grouped(arena, (uint64_t)history->rows_after)));
}

static Strings new_columns(Arena *arena, const PlanEntry *entry)
{
    Strings names = {0};
    EACH(i, entry->model->columns) {
        if (!relation_column(entry->history->table, entry->model->columns.items[i].name))
            PUSH(arena, names, entry->model->columns.items[i].name);
    }
    return names;
}

static void add_line(Arena *arena, ImpactLines *lines, const char *label, const char *text)
{
    if (text)
        PUSH(arena, *lines, (ImpactLine){label, text});
}

static void add_history_of(const Plan *plan, ImpactLines *lines, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    if (entry->history) {
        Strings added = new_columns(arena, entry);
        add_line(arena, lines, "History", kept_text(plan, entry));
        if (added.count > 0 && !(entry->history->has_estimate && entry->history->rows_before == 0))
            add_line(arena, lines, "History",
                     text_format(arena, "in the copied rows of %s, %s %s", entry->model->name,
                                 text_name_list(arena, &added),
                                 added.count == 1 ? "holds its type's default"
                                                  : "hold their types' defaults"));
    }
    if (entry->loss)
        add_line(arena, lines, "History",
                 text_format(arena, "%s %s some", entry->model->name,
                             entry->has_older_rows ? "loses" : "may lose"));
    if (entry->kept_as)
        add_line(arena, lines, "History",
                 text_format(arena, "the old table of %s is kept for %d days", entry->model->name,
                             KEPT_DAYS));
}

static bool would_be_refused(const Plan *plan)
{
    EACH(i, plan->warnings) {
        if (plan_warning_is_of_loss(plan, &plan->warnings.items[i]))
            return losses_refuse_build(plan);
    }
    return false;
}

ImpactLines impact_lines(const Plan *plan)
{
    Arena *arena = plan->arena;
    ImpactLines lines = {0};
    add_line(arena, &lines, "Readers", readers_text(plan));
    if (plan->staging && plan->why_no_swap)
        add_line(arena, &lines, "Writers",
                 text_format(arena, "meet the new queries before the replay does, since %s",
                             plan->why_no_swap));
    if (rows_to_replay(plan) > 0)
        add_line(arena, &lines, "Replay",
                 text_format(arena, "%s%s", plan->request.start_time ? "up to " : "",
                             text_counted(arena, (uint64_t)rows_to_replay(plan), "row")));
    add_line(arena, &lines, "Disk", disk_text(plan));
    size_t before = lines.count;
    EACH(i, plan->entries)
        add_history_of(plan, &lines, plan->entries.items[i]);
    if (would_be_refused(plan))
        add_line(arena, &lines, "History", "a build is refused without --allow-history-loss");
    else if (lines.count == before && replaces_any(plan))
        add_line(arena, &lines, "History", "no loss was found");
    return lines;
}

static json_t *history_json(const Plan *plan, const PlanEntry *entry)
{
    const KeptHistory *history = entry->history;
    bool is_known = history && history->has_estimate;
    return JSON_OBJECT(
        {"model", json_text(entry->model->name)}, {"loss", json_text(entry->loss)},
        {"kept_table", json_text(entry->kept_as)},
        {"time_column", json_text(history ? entry->model->history_column : NULL)},
        {"keep_before",
         json_text(is_known ? split_time_text(plan->arena, history->estimate) : NULL)},
        {"rows_copied", json_count(is_known ? history->rows_before : -1)},
        {"rows_recomputed", json_count(is_known ? history->rows_after : -1)});
}

/* NULL if no live table is replaced, as by any virtual build. */
static const char *rebuild_name(const Plan *plan)
{
    if (plan->staging)
        return NULL;
    if (plan->fills_first)
        return "swap";
    return replaces_any(plan) && plan->entries.count > 0 ? "drop" : NULL;
}

json_t *impact_json(const Plan *plan)
{
    json_t *history = json_array(), *summary = json_array();
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->history || entry->loss)
            json_array_append_new(history, history_json(plan, entry));
    }
    ImpactLines lines = impact_lines(plan);
    EACH(i, lines)
        json_array_append_new(summary, JSON_OBJECT({"label", json_text(lines.items[i].label)},
                                                   {"text", json_text(lines.items[i].text)}));
    return JSON_OBJECT({"rebuild", json_text(rebuild_name(plan))},
                       {"rebuild_reason", json_text(plan->why_no_swap)},
                       {"rows_to_replay", json_integer(rows_to_replay(plan))},
                       {"disk_bytes_needed", json_integer(bytes_needed(plan))},
                       {"history", history}, {"summary", summary});
}
