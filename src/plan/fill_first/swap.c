#include "plan/fill_first/swap.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "plan/cutover.h"
#include "plan/fill_first/exchange.h"
#include "plan/fill_first/journal.h"
#include "plan/fill_first/shadows.h"
#include "plan/fill_first/witnessed_swap.h"
#include "plan/replay/clone.h"
#include "plan/replay/history_query.h"
#include "plan/replay/redelivery.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/consumer.h"
#include "plan/steps/dead_letter_table.h"
#include "plan/steps/placement.h"
#include "plan/steps/recorded_swap.h"
#include "plan/steps/source_objects.h"
#include "workflow/recorders.h"
#include "workflow/swap_record.h"

/* A source that got stuck since the split has a batch in the journal that Kafka will deliver again.
 * The next build finds it stuck from the start, and leaves that batch out. */
static const Condition *add_second_pause(Plan *plan, SourcePlan *source_plan)
{
    Workflow *workflow = &plan->workflow;
    const char *name = source_plan->source->name;
    SourcePlan again = *source_plan;
    again.stuck = condition_new(workflow, "stuck_since", name);
    again.uncommitted = parameter_new(workflow, "uncommitted_since", name);
    const Condition *is_stopped = NULL;
    UNLESS(workflow, source_plan->stuck) {
        if (!topology_has_peers(&plan->catalog->topology))
            add_consumer_error_test(plan, &again);
        add_recent_failure_test(plan, &again);
        is_stopped = add_pause(plan, &again, 1);
        add_commit_test(plan, &again);
        Statement refusal =
            plan_statement(plan, PHASE_BOUNDARY, "refuse_swap_of", name, LITERAL("SELECT 1"));
        refusal.step.doing = text_format(plan->arena, "swap the models of source '%s'", name);
        refusal.nodes = NODES_HOME;
        WHEN(workflow, again.stuck)
            workflow_add_assertion(
                workflow, refusal,
                "during the build it has landed messages that Kafka will deliver again",
                "run the command again; it then leaves those messages to their next delivery");
    }
    return is_stopped;
}

static void add_flowing(Plan *plan, const Group *group, const SourcePlan *source_plan,
                        const Condition *is_stopped)
{
    if (group_pauses(group, source_plan)) {
        UNLESS(&plan->workflow, source_plan->stuck)
            add_resume(plan, source_plan, is_stopped);
        WHEN(&plan->workflow, source_plan->stuck)
            add_release(plan, source_plan);
    } else if (source_plan->created.count > 0 && !source_plan->lands_first &&
               group_has_models(group, source_plan)) {
        Statement *start = add_source_start(plan, source_plan);
        /* It was flowing before the build, and must not stay down if that fails. */
        if (source_plan->is_recreated && source_plan->landing_table)
            start->cleanup = (Cleanup){CLEANUP_SEND, source_plan->source->kafka.view};
    }
}

static const char *keeper_name(const Plan *plan, const PlanEntry *entry)
{
    return text_format(plan->arena, WORK_PREFIX "keep_%zu", entry->model->index + 1);
}

/* It lacks only the last few rows, which the new table has. */
static void add_clone_to_keep(Plan *plan, const PlanEntry *entry)
{
    add_clone_table(plan, keeper_name(plan, entry), entry->live,
                    stamp_text(plan->arena, plan->catalog->claims, entry->kept_as));
    add_clone_links(plan, keeper_name(plan, entry), entry->live->name, entry->live);
}

static void add_keeping(Plan *plan, const PlanEntry *entry)
{
    Sql sql =
        SQL_FORMAT(plan->arena, "RENAME TABLE IF EXISTS ? TO ?",
                   plan_table(plan, keeper_name(plan, entry)), plan_table(plan, entry->kept_as));
    Statement renaming = plan_statement(plan, PHASE_TEARDOWN, "keep", entry->live->name, sql);
    renaming.grants = (Grants){MAY_USE_TABLE, .relation = entry->kept_as};
    workflow_add(&plan->workflow, renaming);
}

/* What passes a half-made swap is lost. The journal shows such rows, but not yet those of a batch
 * that is on its way, so a restart counts too: it lets the sources flow. */
static void add_leak_tests(Plan *plan, const Handovers *paused, const SwapStep *swap)
{
    WHEN(&plan->workflow, swap->resumed) {
        EACH(i, *paused) {
            Sql sql = SQL_FORMAT(plan->arena,
                                 "SELECT (SELECT count() FROM ?) + count() FROM system.tables\n"
                                 "WHERE database = ? AND name = ?\n"
                                 "  AND metadata_modification_time <= now() - uptime()",
                                 work_table(plan, paused->items[i], JOURNAL_PURPOSE),
                                 TEXT(plan->catalog->database), TEXT(SWAP_RECORD));
            add_shard_test(plan, paused->items[i], "look_for_leaks_in", swap->spoiled, sql)
                ->statement.nodes = NODES_EVERY;
        }
    }
}

static void add_swap_body(Plan *plan, const Group *group, const PlanEntries *roots,
                          const SwapStep *swap)
{
    const Cutover *cutover = plan->cutover;
    Handovers all = group_handovers(plan, group), paused = journals_among(plan, &all, false);
    if (cutover->add_before_replacing)
        cutover->add_before_replacing(plan, &group->entries);
    EACH(i, group->entries) {
        if (group->entries.items[i]->kept_as)
            add_keeping(plan, group->entries.items[i]);
    }
    if (journals_among(plan, &all, true).count > 0)
        add_witnessed_swap(plan, group, roots, swap);
    else
        add_exchanges_once(plan, group, swap);
    add_letters_transfer(plan, &group->entries, SHADOW_LETTERS);
    if (!cutover->add_after_filling)
        return;
    add_leak_tests(plan, &paused, swap);
    UNLESS(&plan->workflow, swap->spoiled)
        cutover->add_after_filling(plan, &group->entries);
}

static void add_replica_syncs(Plan *plan, const Group *group)
{
    EACH(i, group->entries) {
        if (group->entries.items[i]->model->kind->has_table)
            add_catching_up(plan, PHASE_BOUNDARY,
                            shadow_of(plan, group->entries.items[i])->relation);
    }
}

/* A deployment that is cut short is of no use anyway, so its swap is not recorded: recovery drops
 * its views. */
void add_group_swap(Plan *plan, const Group *group, const PlanEntries *roots)
{
    Handovers all = group_handovers(plan, group), paused = journals_among(plan, &all, false);
    bool is_witnessed = journals_among(plan, &all, true).count > 0;
    EACH(i, group->entries) {
        if (group->entries.items[i]->kept_as)
            add_clone_to_keep(plan, group->entries.items[i]);
    }
    if (!is_witnessed)
        add_exchanges_once_preparation(plan, group);
    const Condition **stopped = NEW_ARRAY(plan->arena, const Condition *, group->sources.count);
    EACH(i, group->sources) {
        if (group_pauses(group, group->sources.items[i]))
            stopped[i] = add_second_pause(plan, group->sources.items[i]);
    }
    add_catch_up(plan, roots, &paused, true);
    add_replica_syncs(plan, group);
    if (is_witnessed)
        add_witnessed_swap_preparation(plan, group);

    SwapStep *swap = add_swap(plan, &group->entries);
    INSIDE(&plan->workflow, &swap->body)
        add_swap_body(plan, group, roots, swap);
    if (plan->cutover->replaces_in_place)
        swap_seal(&plan->workflow, plan->catalog, swap);
    else
        swap->models = (Strings){0};

    EACH(i, paused)
        add_journal_view_drop(plan, paused.items[i]);
    EACH(i, all) {
        const Handover *handover = all.items[i];
        if (!history_sets_aside(handover) || !source_plan_has_history(handover->source_plan))
            continue;
        WHEN(&plan->workflow, handover->source_plan->stuck)
            add_redelivery_note(plan, handover);
    }
    EACH(i, group->sources)
        add_flowing(plan, group, group->sources.items[i], stopped[i]);
    if (is_witnessed)
        add_witnessed_swap_end(plan, group);
    else
        add_exchanges_once_end(plan, group);
}
