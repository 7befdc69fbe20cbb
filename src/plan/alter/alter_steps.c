#include "plan/alter/alter_steps.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/live_table.h"
#include "plan/alter/expression_trial.h"
#include "plan/alter/no_replay.h"
#include "plan/steps/common.h"
#include "plan/steps/consumer.h"
#include "plan/steps/model_records.h"
#include "plan/steps/placement.h"
#include "plan/steps/recorded_swap.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "schema/table_alter.h"

/* One replica passes a change of structure on to the others. Settings and comments are each
 * replica's own. */
static Statement *add_alter(Plan *plan, const char *table, Sql command, bool is_of_structure)
{
    /* The table has its new definition at once, and rewrites its parts in the background. */
    static Setting no_wait[] = {{"alter_sync", "0"}, {"mutations_sync", "0"}};
    Statement alter = plan_statement(
        plan, PHASE_REALIZATION, "alter", table,
        SQL_FORMAT(plan->arena, "ALTER TABLE ? ?", plan_table(plan, table), command));
    alter.settings = (Settings){no_wait, COUNT(no_wait), COUNT(no_wait)};
    if (is_of_structure && plan->catalog->topology.kind == DATABASE_LOCAL)
        alter.nodes = NODES_ONE_PER_SHARD;
    return workflow_add(&plan->workflow, alter);
}

static void add_new_comment(Plan *plan, const PlanEntry *entry)
{
    const char *name = entry->live->name;
    const char *comment =
        stamp_described(plan->arena, plan->catalog->claims, name, entry->model->description);
    add_alter(plan, name, SQL_FORMAT(plan->arena, "MODIFY COMMENT ?", TEXT(comment)), false);
}

/* ClickHouse 25.8 takes a column's TTL only after its type. */
static Sql command_for(Arena *arena, const PlanEntry *entry, const TableDifference *gap)
{
    if (gap->part != PART_COLUMN_TTL || !gap->after)
        return table_alter_command(arena, gap);
    const Column *live = relation_column(entry->live, gap->name);
    Column column = live ? *live : *columns_find(&entry->model->table_columns, gap->name);
    column.codec = column.comment = NULL;
    column.ttl = gap->after;
    return SQL_FORMAT(arena, "MODIFY COLUMN ?", column_sql(arena, &column));
}

/* `gaps` are from the live table, which a run that failed or a person may have altered already. */
static void add_round(Plan *plan, const PlanEntry *entry, const TableDiff *gaps, int round)
{
    EACH(i, entry->change.edits) {
        const TableDifference *edit = &entry->change.edits.items[i];
        if (!table_difference_is_alterable(edit) || table_difference_is_of_derived(edit) ||
            table_alter_round(edit) != round)
            continue;
        /* Nodes may differ in what is each replica's own. */
        const TableDifference *gap =
            edit->part == PART_SETTING ? edit : table_diff_find(gaps, edit);
        if (edit->part == PART_COMMENT)
            add_new_comment(plan, entry);
        else if (gap)
            add_alter(plan, entry->live->name, command_for(plan->arena, entry, gap),
                      gap->part != PART_SETTING && gap->part != PART_COLUMN_COMMENT);
    }
}

/* In one statement, since one may be worked out from another. */
static void add_derived_columns(Plan *plan, const PlanEntry *entry, SqlList commands)
{
    if (commands.count > 0)
        add_alter(plan, entry->live->name, sql_join(plan->arena, &commands, LITERAL(", ")), true);
}

/* A column is added before what uses it, and dropped after. */
static void add_storage_edits(Plan *plan, const PlanEntry *entry)
{
    TableSpec declared = model_table_spec(plan->arena, entry->model);
    TableSpec live = live_table_spec(plan->arena, entry->live, &declared);
    TableDiff gaps = table_diff(plan->arena, &live, &declared), derived = {0};
    bool has_new_columns = false;
    EACH(i, entry->change.edits) {
        const TableDifference *edit = &entry->change.edits.items[i];
        if (!table_difference_is_alterable(edit) || !table_difference_is_of_derived(edit))
            continue;
        has_new_columns = true;
        if (table_diff_find(&gaps, edit))
            PUSH(plan->arena, derived, *table_diff_find(&gaps, edit));
    }
    add_derived_columns(plan, entry, table_column_commands(plan->arena, &derived, &declared));
    for (int round = 0; round < TABLE_ALTER_ROUNDS; round++)
        add_round(plan, entry, &gaps, round);
    add_derived_columns(plan, entry, table_column_drops(plan->arena, &derived, &live));
    if (has_new_columns)
        add_all_table(plan, PHASE_REALIZATION, entry->live->name);
}

static void add_landing_alteration(Plan *plan, const SourcePlan *source_plan)
{
    const Relation *table = source_plan->landing_table;
    const char *ttl = source_plan->ttl_change->after;
    const char *stamp = stamp_with_ttl(plan->arena, plan->catalog->claims, table->name, ttl);
    add_alter(plan, table->name, table_alter_command(plan->arena, source_plan->ttl_change), true);
    add_alter(plan, table->name, SQL_FORMAT(plan->arena, "MODIFY COMMENT ?", TEXT(stamp)), false);
}

static PlanEntries altered_where(const Plan *plan, bool has_new_query)
{
    PlanEntries found = {0};
    EACH(i, plan->altered) {
        if ((plan->altered.items[i]->change.status == QUERY_CHANGED) == has_new_query)
            PUSH(plan->arena, found, plan->altered.items[i]);
    }
    return found;
}

void add_storage_alterations(Plan *plan)
{
    PlanEntries entries = altered_where(plan, false);
    EACH(i, entries)
        add_expression_trial(plan, entries.items[i]);
    EACH(i, entries)
        add_storage_edits(plan, entries.items[i]);
    add_fingerprints(plan, &entries);
    add_marker_drops(plan, PHASE_FINALIZATION, &entries);
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->ttl_change)
            add_landing_alteration(plan, plan->sources.items[i]);
    }
}

static void add_new_columns(Plan *plan, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    const Columns *columns = &entry->model->columns;
    SqlList commands = {0};
    EACH(i, *columns) {
        if (relation_column(entry->live, columns->items[i].name))
            continue;
        Sql place = i > 0 ? SQL_FORMAT(arena, "AFTER ?", NAME(columns->items[i - 1].name))
                          : LITERAL("FIRST");
        PUSH(arena, commands,
             SQL_FORMAT(arena, "ADD COLUMN IF NOT EXISTS ? ?",
                        column_sql(arena, &entry->model->table_columns.items[i]), place));
    }
    if (commands.count == 0)
        return;
    /* A view may name the column only once every replica has it. */
    add_alter(plan, entry->live->name, sql_join(arena, &commands, LITERAL(", ")), true)->settings =
        (Settings){0};
    add_catching_up(plan, PHASE_REALIZATION, entry->live->name);
    add_all_table(plan, PHASE_REALIZATION, entry->live->name);
}

static void add_column_drops(Plan *plan, const PlanEntry *entry)
{
    SqlList commands = {0};
    EACH(i, entry->change.edits) {
        const TableDifference *edit = &entry->change.edits.items[i];
        if (edit->part == PART_COLUMN && !edit->after)
            PUSH(plan->arena, commands,
                 SQL_FORMAT(plan->arena, "DROP COLUMN IF EXISTS ?", NAME(edit->name)));
    }
    if (commands.count == 0)
        return;
    add_alter(plan, entry->live->name, sql_join(plan->arena, &commands, LITERAL(", ")), true);
    add_all_table(plan, PHASE_REALIZATION, entry->live->name);
}

static void add_modification(Plan *plan, const Model *model, bool is_of_bad_rows)
{
    const char *view = is_of_bad_rows ? model->dead_letter_view : model->view;
    Render how = plan_render(plan);
    Sql start = SQL_FORMAT(plan->arena, "ALTER TABLE ? MODIFY QUERY", plan_table(plan, view));
    Statement change = plan_statement(
        plan, PHASE_REALIZATION, "modify", view,
        SQL_FORMAT(plan->arena, "?\n?", start, render_view_query(&how, model, is_of_bad_rows)));
    how.secrets = SECRETS_REVEALED;
    if (model_reads_pulled_source(model))
        change.secret_sql =
            SQL_FORMAT(plan->arena, "?\n?", start, render_view_query(&how, model, is_of_bad_rows));
    change.grants = (Grants){MAY_CREATE_VIEW, .relation = view};
    workflow_add(&plan->workflow, change);
}

static bool is_paused_for(const PlanEntry *entry)
{
    return source_plan_is_flowing(entry->source_plan, 0);
}

static void add_new_query(Plan *plan, const PlanEntry *entry)
{
    add_modification(plan, entry->model, false);
    if (entry->model->dead_letter_view)
        add_modification(plan, entry->model, true);
    if (is_paused_for(entry))
        return;
    Strings consumers = {0};
    consumers_above(plan->arena, &consumers, entry->live_view);
    add_drain(&plan->workflow, plan->catalog, consumers);
}

static bool awaits_new_column(const Plan *plan, const PlanEntry *entry)
{
    const Model *parent = entry->model->driving->model;
    const PlanEntry *above = parent ? plan_altered(plan, parent) : NULL;
    return above && change_adds_column(&above->change);
}

/* A child stops reading a column before its parent stops filling it, and starts after. */
static void add_new_queries(Plan *plan, const PlanEntries *entries)
{
    SwapStep *swap = add_swap(plan, entries);
    INSIDE(&plan->workflow, &swap->body) {
        for (size_t i = entries->count; i-- > 0;) {
            if (!awaits_new_column(plan, entries->items[i]))
                add_new_query(plan, entries->items[i]);
        }
        EACH(i, *entries) {
            if (awaits_new_column(plan, entries->items[i]))
                add_new_query(plan, entries->items[i]);
        }
        UNLESS(&plan->workflow, swap->spoiled)
            add_fingerprints(plan, entries);
    }
    swap_seal(&plan->workflow, plan->catalog, swap);
}

void add_query_alterations(Plan *plan)
{
    PlanEntries entries = altered_where(plan, true);
    if (entries.count == 0)
        return;
    LIST(SourcePlan *) paused = {0};
    EACH(i, plan->sources) {
        bool is_needed = false;
        EACH(j, entries)
            is_needed |= entries.items[j]->source_plan == plan->sources.items[i] &&
                         is_paused_for(entries.items[j]);
        if (is_needed)
            PUSH(plan->arena, paused, plan->sources.items[i]);
    }
    EACH(i, entries) {
        add_new_columns(plan, entries.items[i]);
        add_expression_trial(plan, entries.items[i]);
        add_storage_edits(plan, entries.items[i]);
    }
    const Condition **stopped = NEW_ARRAY(plan->arena, const Condition *, paused.count);
    EACH(i, paused)
        stopped[i] = add_pause(plan, paused.items[i], 0);
    add_new_queries(plan, &entries);
    EACH(i, paused)
        add_resume(plan, paused.items[i], stopped[i]);
    EACH(i, entries)
        add_column_drops(plan, entries.items[i]);
    add_marker_drops(plan, PHASE_FINALIZATION, &entries);
}

size_t altered_table_count(const Plan *plan)
{
    size_t count = plan->altered.count;
    EACH(i, plan->sources)
        count += plan->sources.items[i]->ttl_change != NULL;
    return count;
}
