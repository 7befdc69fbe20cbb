#include "plan/fill_first/exchange.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "plan/cutover.h"
#include "plan/fill_first/journal.h"
#include "plan/fill_first/shadows.h"
#include "plan/steps/common.h"
#include "plan/steps/model_objects.h"
#include "plan/steps/placement.h"
#include "resource/source_kind.h"

/* By the entry's position in its group. An absent list or item stands for "not yet". */
typedef const Condition **Exchanged;

static const Condition *exchanged_at(Exchanged exchanged, size_t position)
{
    return exchanged ? exchanged[position] : NULL;
}

/* A view that hangs on another table than the project says is not stopped by a pause. */
static void add_view_drops(Plan *plan, const Group *group, Exchanged exchanged)
{
    Strings consumers = {0};
    bool needs_drain = false;
    for (size_t i = group->entries.count; i-- > 0;) {
        const PlanEntry *entry = group->entries.items[i];
        UNLESS(&plan->workflow, exchanged_at(exchanged, i))
            add_model_view_drops(plan, entry);
        if (entry->needs_drain)
            consumers_above(plan->arena, &consumers, entry->live_view);
        needs_drain |= entry->needs_drain;
    }
    Handovers all = group_handovers(plan, group), adopted = journals_among(plan, &all, true);
    Strings above = journal_consumers(plan, &adopted);
    EACH(i, above)
        strings_add_once(plan->arena, &consumers, above.items[i]);
    if (needs_drain || adopted.count > 0)
        add_drain(&plan->workflow, plan->catalog, consumers);
}

/* A swap that starts over may or may not find a table under the name, and so may one on a node that
 * is new. An empty view then gives EXCHANGE something to displace. */
static void add_exchange(Plan *plan, const PlanEntry *entry, bool may_start_over)
{
    const char *name = entry->model->relation;
    Sql table = plan_table(plan, name), shadow = plan_table(plan, shadow_of(plan, entry)->relation);
    bool may_lack = entry->live ? entry->live->absent_on.count > 0 : may_start_over;
    if (may_lack)
        workflow_add(
            &plan->workflow,
            creation_statement(
                plan, PHASE_REALIZATION, "reserve", name,
                SQL_FORMAT(plan->arena,
                           "CREATE VIEW IF NOT EXISTS ? AS (SELECT 1 WHERE false) COMMENT ?", table,
                           TEXT(stamp_text(plan->arena, plan->catalog->claims, name)))));
    Sql sql = entry->live || may_lack
                  ? SQL_FORMAT(plan->arena, "EXCHANGE TABLES ? AND ?", shadow, table)
                  : SQL_FORMAT(plan->arena, "RENAME TABLE ? TO ?", shadow, table);
    Statement exchange = plan_statement(plan, PHASE_REALIZATION, "swap_in", name, sql);
    exchange.grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE, .relation = name};
    if (plan_has_dictionaries(plan))
        PUSH(plan->arena, exchange.settings, despite_dictionaries);
    workflow_add(&plan->workflow, exchange);
}

static bool is_witnessed(const PlanEntry *entry)
{
    return entry->handover && handover_has_journal(entry->handover) &&
           source_is_adopted(entry->source_plan->source);
}

/* What reads a table by its columns follows at once. The views come children first, so that rows
 * which pass a root reach all that is below it. */
static void add_new_objects(Plan *plan, const Group *group, Exchanged exchanged)
{
    const PlanEntries *entries = &group->entries;
    for (size_t i = entries->count; i-- > 0;)
        model_note_replacement(plan, entries->items[i]);
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        if (!entry->model->kind->has_table) {
            add_model_all_table_drop(plan, entry);
            add_model_relation(plan, entry);
            continue;
        }
        UNLESS(&plan->workflow, exchanged_at(exchanged, i))
            add_exchange(plan, entry, !exchanged);
        Statement *all = add_all_table(plan, PHASE_REALIZATION, entry->model->relation);
        if (all)
            all->grants = (Grants){MAY_USE_TABLE, all->step.subject, LITERAL("Distributed")};
    }
    for (size_t i = entries->count; i-- > 0;) {
        if (!is_witnessed(entries->items[i]))
            add_model_view(plan, entries->items[i]);
    }
}

/* It has the UUIDs that the shadows have on its node before the swap. */
static const char *identities_name(const Plan *plan, const Group *group)
{
    return text_format(plan->arena, WORK_PREFIX "shadows_%zu",
                       group->entries.items[0]->model->index + 1);
}

static bool may_be_resumed(const Plan *plan, const Group *group)
{
    bool has_tables = false;
    EACH(i, group->entries)
        has_tables |= group->entries.items[i]->model->kind->has_table;
    return plan->cutover->replaces_in_place && has_tables;
}

void add_exchanges_once_preparation(Plan *plan, const Group *group)
{
    if (!may_be_resumed(plan, group))
        return;
    const char *name = identities_name(plan, group);
    Sql sql =
        SQL_FORMAT(plan->arena,
                   "CREATE TABLE ? ENGINE = MergeTree ORDER BY tuple() AS\n"
                   "SELECT uuid FROM system.tables WHERE database = ? AND startsWith(name, ?)",
                   plan_table(plan, name), TEXT(plan->catalog->database), TEXT(WORK_PREFIX));
    workflow_add(&plan->workflow,
                 creation_statement(plan, PHASE_PREPARATION, "prepare", name, sql));
}

void add_exchanges_once_end(Plan *plan, const Group *group)
{
    if (may_be_resumed(plan, group))
        add_shadow_drop(plan, PHASE_FINALIZATION, identities_name(plan, group));
}

static const Condition *add_exchange_test(Plan *plan, const Group *group, const PlanEntry *entry)
{
    const Condition *exchanged = condition_new(&plan->workflow, "exchanged", entry->model->name);
    Sql sql = SQL_FORMAT(plan->arena,
                         "SELECT count() FROM system.tables\n"
                         "WHERE database = ? AND name = ? AND uuid IN (SELECT uuid FROM ?)",
                         TEXT(plan->catalog->database), TEXT(entry->model->relation),
                         plan_table(plan, identities_name(plan, group)));
    workflow_add_test(
        &plan->workflow,
        plan_statement(plan, PHASE_BOUNDARY, "look_for_shadow_of", entry->model->name, sql),
        exchanged);
    return exchanged;
}

void add_exchanges_once(Plan *plan, const Group *group, const SwapStep *swap)
{
    Exchanged exchanged = NEW_ARRAY(plan->arena, const Condition *, group->entries.count);
    WHEN(&plan->workflow, swap->resumed) {
        for (size_t i = 0; may_be_resumed(plan, group) && i < group->entries.count; i++) {
            if (group->entries.items[i]->model->kind->has_table)
                exchanged[i] = add_exchange_test(plan, group, group->entries.items[i]);
        }
    }
    add_view_drops(plan, group, exchanged);
    add_new_objects(plan, group, exchanged);
}

void add_old_view_drops(Plan *plan, const Group *group)
{
    add_view_drops(plan, group, NULL);
}

void add_exchanges_and_views(Plan *plan, const Group *group)
{
    add_new_objects(plan, group, NULL);
}
