/* Work tables:
 *   frozen   the live table, with every row that the snapshot of its input gave it
 *   earlier  under an adopted table: the same with no other rows, for the comparison
 *   tally    (second, figures) for each chunk of the input */
#include "plan/history/kept_history_steps.h"

#include "base/text.h"
#include "plan/fill_first/shadows.h"
#include "plan/history/kept_history.h"
#include "plan/replay/clone.h"
#include "plan/replay/fill.h"
#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/placement.h"
#include "resource/all_table.h"
#include "resource/source_kind.h"

static const char *name_of(const Plan *plan, const PlanEntry *entry, const char *purpose)
{
    return text_format(plan->arena, WORK_PREFIX "%s_%zu", purpose, entry->model->index + 1);
}

static bool is_compared(const Plan *plan, const PlanEntry *entry)
{
    return entry->history && !plan->request.keep_before;
}

static bool has_earlier(const Plan *plan, const PlanEntry *entry)
{
    PlanEntries roots = is_compared(plan, entry) ? plan_first_roots(plan, entry) : (PlanEntries){0};
    EACH(i, roots) {
        if (source_is_adopted(roots.items[i]->model->source))
            return true;
    }
    return false;
}

void add_history_clones(Plan *plan, const PlanEntry *entry)
{
    if (!entry->is_frozen)
        return;
    const Relation *live = replaced_table(entry);
    add_clone_table(plan, name_of(plan, entry, "frozen"), live, NULL);
    if (!has_earlier(plan, entry))
        return;
    add_clone_table(plan, name_of(plan, entry, "earlier"), live, NULL);
    add_clone_links(plan, name_of(plan, entry, "earlier"), live->name, live);
}

void add_history_freezing(Plan *plan, const PlanEntry *entry)
{
    if (!entry->is_frozen)
        return;
    const Relation *live = replaced_table(entry);
    if (live->absent_on.count == 0)
        add_catching_up(plan, PHASE_BOUNDARY, live->name);
    add_clone_links(plan, name_of(plan, entry, "frozen"), live->name, live);
}

static const Parameter *add_frozen_listing(Plan *plan, const PlanEntry *entry)
{
    return add_part_listing(plan, name_of(plan, entry, "frozen"), replaced_table(entry)->name,
                            NODES_ONE_PER_SHARD);
}

static Sql frozen_chunk(const Plan *plan, const PlanEntry *entry)
{
    Anchor table = anchor_of_table(plan->arena, replaced_table(entry));
    return anchor_chunk(plan->arena, &table, plan_table(plan, name_of(plan, entry, "frozen")));
}

/* The live views took every delivery of a message, so repeats stay in here. */
static void add_counting(Plan *plan, const PlanEntry *entry, const Lineage *lineage)
{
    Arena *arena = plan->arena;
    const PlanEntry *barrier = lineage->barrier;
    const Handover *handover = barrier ? NULL : lineage->top->handover;
    const char *name = name_of(plan, entry, "tally");
    const Parameter *parts = barrier ? add_frozen_listing(plan, barrier) : handover->parts;
    Sql input = barrier ? frozen_chunk(plan, barrier)
                        : history_bounded(plan, handover,
                                          anchor_chunk(arena, &handover->anchor,
                                                       work_table(plan, handover, "snapshot")));
    FillStep tally = fill_step(plan, entry->model, ROWS_COUNTED, entry->history->table->name,
                               SQL_FORMAT(arena, "INSERT INTO ?\n?", plan_table(plan, name),
                                          kept_history_tally(plan, entry, lineage, input)));
    fill_in_chunks(plan, &tally, parts, true);
    workflow_add_fill(&plan->workflow, tally);
}

static void add_tally(Plan *plan, const PlanEntry *entry)
{
    const char *name = name_of(plan, entry, "tally");
    workflow_add(
        &plan->workflow,
        creation_statement(plan, PHASE_PREPARATION, "prepare", name,
                           SQL_FORMAT(plan->arena,
                                      "CREATE TABLE ? (_stb_second Int64, _stb_figures "
                                      "Array(Float64))\nENGINE = MergeTree ORDER BY tuple()",
                                      plan_table(plan, name))));
    EACH(i, entry->history->lineages)
        add_counting(plan, entry, &entry->history->lineages.items[i]);
}

/* The shards must agree, since a reader adds up their rows. Of a shard's replicas, only one has a
 * tally. */
static Sql on_all_shards(const Plan *plan, const char *name, bool is_on_each_replica)
{
    const char *cluster = topology_cluster(&plan->catalog->topology);
    if (!cluster)
        return plan_table(plan, name);
    return is_on_each_replica
               ? shards_table_function(plan->arena, cluster, plan->catalog->database, name)
               : SQL_FORMAT(plan->arena, "clusterAllReplicas(?, ?, ?)", TEXT(cluster),
                            TEXT(plan->catalog->database), TEXT(name));
}

static void add_frontier(Plan *plan, const PlanEntry *entry)
{
    if (is_compared(plan, entry))
        add_tally(plan, entry);
    const char *held = name_of(plan, entry, has_earlier(plan, entry) ? "earlier" : "frozen");
    Statement search = plan_statement(
        plan, PHASE_BOUNDARY, "split_history_of", entry->model->name,
        kept_history_split(plan, entry, on_all_shards(plan, name_of(plan, entry, "tally"), false),
                           on_all_shards(plan, held, true)));
    search.nodes = NODES_HOME;
    search.is_long = true;
    TestStep *finding = workflow_add_test(&plan->workflow, search, NULL);
    finding->keeps = entry->history->before;
    entry->history->finding = &finding->statement.step;
}

void add_history_frontiers(Plan *plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->history)
            add_frontier(plan, plan->entries.items[i]);
    }
}

static Sql is_recomputed(const Plan *plan, const PlanEntry *entry)
{
    return SQL_FORMAT(plan->arena, "? >= {?:Int64}", kept_history_second(plan->arena, entry->model),
                      NAME(entry->history->before->name));
}

Sql kept_history_filter(const Plan *plan, const PlanEntry *entry)
{
    const PlanEntry *owner = plan_table_owner(plan, entry);
    return owner->history ? is_recomputed(plan, owner) : NULL;
}

const Parameter *kept_history_parameter(const Plan *plan, const PlanEntry *entry)
{
    const KeptHistory *history = plan_table_owner(plan, entry)->history;
    return history ? history->before : NULL;
}

void add_kept_history_copy(Plan *plan, const PlanEntry *entry)
{
    if (!entry->history)
        return;
    const Model *shadow = shadow_of(plan, entry);
    Strings shared = {0};
    EACH(i, shadow->columns) {
        if (relation_column(entry->history->table, shadow->columns.items[i].name))
            PUSH(plan->arena, shared, shadow->columns.items[i].name);
    }
    const Parameter *parts = add_frozen_listing(plan, entry);
    Sql columns = sql_names(plan->arena, &shared);
    Sql sql = SQL_FORMAT(plan->arena, "INSERT INTO ? (?)\nSELECT ? FROM ?\nWHERE NOT (?)",
                         plan_table(plan, shadow->relation), columns, columns,
                         frozen_chunk(plan, entry), is_recomputed(plan, entry));
    FillStep copy = fill_step(plan, entry->model, ROWS_COPIED, entry->history->table->name, sql);
    copy.statement.parameter = entry->history->before;
    fill_in_chunks(plan, &copy, parts, false);
    workflow_add_fill(&plan->workflow, copy);
}

void add_history_drops(Plan *plan)
{
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->is_frozen)
            add_shadow_drop(plan, PHASE_REPLAY, name_of(plan, entry, "frozen"));
        if (has_earlier(plan, entry))
            add_shadow_drop(plan, PHASE_REPLAY, name_of(plan, entry, "earlier"));
        if (is_compared(plan, entry))
            add_shadow_drop(plan, PHASE_REPLAY, name_of(plan, entry, "tally"));
    }
}
