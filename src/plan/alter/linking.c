#include "plan/alter/linking.h"

#include "base/text.h"
#include "plan/cutover/staging.h"
#include "plan/replay/work_tables.h"
#include "schema/table_alter.h"

/* What brings linked parts up to the new definition. */
static SqlList materializations(Arena *arena, const PlanEntry *entry)
{
    SqlList commands = {0};
    bool has_ttl = false;
    EACH(i, entry->change.edits) {
        const TableDifference *edit = &entry->change.edits.items[i];
        Sql command = table_materialize_command(arena, edit);
        bool is_ttl = edit->part == PART_TTL || edit->part == PART_COLUMN_TTL;
        if (command && !(is_ttl && has_ttl))
            PUSH(arena, commands, command);
        has_ttl |= command && is_ttl;
    }
    return commands;
}

static bool can_be_linked(const Plan *plan, const PlanEntry *entry)
{
    const Candidate *candidate = entry->candidate;
    EACH(i, entry->change.edits) {
        if (!table_difference_keeps_parts(&entry->change.edits.items[i]))
            return false;
    }
    return candidate && !candidate->is_forced && !candidate->fault &&
           model_stores_rows(entry->model) && !entry->model->mixes_streams &&
           change_is_alterable(&entry->change) && entry->change.by_hand.count == 0 &&
           (materializations(plan->arena, entry).count == 0 || plan->catalog->alters_storage);
}

/* Only in a pause do the published tables hold just what the snapshot of their input gives. A
 * replicated table would take equal parts for retries. */
static bool is_still_and_whole(const Plan *plan, const PlanEntry *root)
{
    const Handover *handover = root->handover;
    return handover && handover->method == HANDOVER_PAUSE && !handover->start &&
           !handover->inexact && root->wave == 0 && !plan->catalog->topology.has_replicas &&
           root->source_plan->kafka_table && !root->source_plan->kafka_table->consumer_error;
}

void linking_choose(Plan *plan)
{
    for (size_t i = 0; plan->fills_first && i < plan->entries.count; i++) {
        PlanEntry *root = plan->entries.items[i];
        bool is_linked =
            root->root == root && can_be_linked(plan, root) && is_still_and_whole(plan, root);
        for (size_t j = 0; is_linked && j < root->propagated.count; j++)
            is_linked = can_be_linked(plan, root->propagated.items[j]);
        if (!is_linked)
            continue;
        root->is_linked = true;
        EACH(j, root->propagated)
            root->propagated.items[j]->is_linked = true;
        handover_add_risk(plan, root->handover, root->source_plan->stuck,
                          text_format(plan->arena,
                                      "'%s' may hold rows that Kafka will deliver again",
                                      root->change.baseline.relation->name));
    }
}

void add_materializations(Plan *plan, const PlanEntry *entry, const char *table)
{
    static Setting no_wait = {"mutations_sync", "0"};
    SqlList commands = entry->is_linked ? materializations(plan->arena, entry) : (SqlList){0};
    if (commands.count == 0)
        return;
    Sql sql = SQL_FORMAT(plan->arena, "ALTER TABLE ? ?", plan_table(plan, table),
                         sql_join(plan->arena, &commands, LITERAL(", ")));
    workflow_add(&plan->workflow,
                 plan_statement(plan, PHASE_REPLAY, "materialize", entry->model->name, sql))
        ->settings = (Settings){&no_wait, 1, 1};
}
