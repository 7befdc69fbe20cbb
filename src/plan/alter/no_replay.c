#include "plan/alter/no_replay.h"

#include "base/text.h"
#include "catalog/driver.h"
#include "plan/codes.h"
#include "plan/scope.h"
#include "resource/source_kind.h"
#include "schema/table_alter.h"
#include "sql/parser.h"

static bool has_column_edit(const Change *change, bool is_addition)
{
    EACH(i, change->edits) {
        const TableDifference *edit = &change->edits.items[i];
        if (edit->part == PART_COLUMN && !(is_addition ? edit->before : edit->after))
            return true;
    }
    return false;
}

bool change_adds_column(const Change *change)
{
    return has_column_edit(change, true);
}

bool change_removes_column(const Change *change)
{
    return has_column_edit(change, false);
}

static bool keeps_column_order(const Model *model, const Relation *table)
{
    const Column *last = NULL;
    EACH(i, model->columns) {
        const Column *live = relation_column(table, model->columns.items[i].name);
        if (live && last && live < last)
            return false;
        last = live ? live : last;
    }
    return true;
}

static const char *obstacle_in_table(Arena *arena, const Change *change)
{
    const Model *model = change->model;
    const Relation *table = change->baseline.relation;
    EACH(i, change->edits) {
        const TableDifference *edit = &change->edits.items[i];
        bool is_added_or_removed = edit->part == PART_COLUMN && !(edit->before && edit->after);
        if (!is_added_or_removed && !table_difference_is_alterable(edit))
            return text_format(
                arena, "ALTER cannot apply '%s'",
                table_diff_lines(arena, &(TableDiff){(TableDifference *)edit, 1, 1}).items[0]);
    }
    if (change_column_in_use(change))
        return text_format(arena, "a live view or a part of its table reads its column '%s'",
                           change_column_in_use(change));
    const char *expiring = new_column_in_ttl(arena, model, table);
    if (expiring)
        return text_format(
            arena, "its TTL goes by the new column '%s', and would expire every old row", expiring);
    return keeps_column_order(model, table) ? NULL : "its columns change their order";
}

static const char *obstacle_in_inputs(const Plan *plan, const PlanEntry *entry)
{
    const Model *model = entry->model;
    EACH(i, model->inputs) {
        const Input *input = &model->inputs.items[i];
        const char *relation = input_relation(input);
        if (input->model ? scope_lacks(plan, input->model)
                         : relation && !catalog_relation(plan->catalog, relation))
            return text_format(plan->arena, "its input '%s' has not been built", input->name);
    }
    const Relation *driver = catalog_relation(plan->catalog, input_relation(model->driving));
    return driver && view_driver(plan->arena, entry->live_view) == driver
               ? NULL
               : "it reads another driving input than its live view does";
}

/* Without a pause, each ALTER meets live rows by itself. */
static const char *obstacle_without_pause(const Plan *plan, const PlanEntry *entry)
{
    const Model *parent = entry->model->driving->model;
    const PlanEntry *above = parent ? plan_altered(plan, parent) : NULL;
    if (entry->model->quarantine)
        return "its two views cannot change at one moment, since its source cannot be paused";
    if (above && change_adds_column(&above->change) && change_removes_column(&above->change))
        return text_format(plan->arena,
                           "'%s' above it both gains and loses columns, which takes two builds "
                           "under a source that cannot be paused",
                           parent->name);
    return NULL;
}

static bool gets_new_query(const Plan *plan, const Relation *view)
{
    EACH(i, plan->altered) {
        const PlanEntry *entry = plan->altered.items[i];
        if (entry->change.status == QUERY_CHANGED &&
            (entry->live_view == view || text_equal(entry->model->dead_letter_view, view->name)))
            return true;
    }
    return false;
}

static const char *obstacle_in_readers(const Plan *plan, const PlanEntry *entry)
{
    EACH(i, entry->live->readers) {
        const Relation *view = entry->live->readers.items[i];
        if (!view->query || gets_new_query(plan, view))
            continue;
        const SqlNode *query = sql_try_parse(plan->arena, sql_parse_statement, view->query);
        EACH(j, entry->change.edits) {
            const TableDifference *edit = &entry->change.edits.items[j];
            if (edit->part == PART_COLUMN && !edit->after && sql_mentions(query, edit->name))
                return text_format(plan->arena,
                                   "it loses the column '%s', which the live view '%s' reads",
                                   edit->name, view->name);
        }
    }
    return NULL;
}

static const char *find_obstacle(const Plan *plan, const PlanEntry *entry)
{
    const Change *change = &entry->change;
    if (entry->model->mixes_streams && change->status != QUERY_UNCHANGED)
        return "several streams meet in its table, or above it";
    if (!entry->live || !entry->live_view)
        return "it has no live table and view to alter";
    if (change->changes_row_policy || change->changes_refresh)
        return "its 'on_row_error' or its schedule has changed";
    if (!baseline_is_sound(&change->baseline) || !change->baseline.sql)
        return "its last build is unfinished, damaged or not on record";
    const char *obstacle = obstacle_in_table(plan->arena, change);
    if (obstacle || change->status == QUERY_UNCHANGED)
        return obstacle;
    if (model_is_pulled(entry->model))
        return model_is_scheduled(entry->model) ? "it is refreshable"
                                                : "it is pulled from PostgreSQL";
    obstacle = obstacle_in_inputs(plan, entry);
    obstacle = obstacle ? obstacle : obstacle_in_readers(plan, entry);
    return obstacle || source_is_managed(entry->model->source)
               ? obstacle
               : obstacle_without_pause(plan, entry);
}

void no_replay_check(const Plan *plan, Diags *diags)
{
    EACH(i, plan->altered) {
        const PlanEntry *entry = plan->altered.items[i];
        const char *obstacle = find_obstacle(plan, entry);
        if (obstacle)
            diag_hint(diag_error(diags, CODE_NEEDS_REPLAY, entry->model->span,
                                 "model '%s' cannot be changed without a replay: %s",
                                 entry->model->name, obstacle),
                      "leave out --no-replay, or select other models");
    }
}
