/* The old views go, and the shadows take what the journal has by then, so they hold every row of
 * the tables that they replace. The new views are attached between witnesses (replay/witness.c),
 * and what the journal got that they did not see is replayed into the live tables.
 *
 * The journal stays attached and whole throughout, and each shadow has a hard-linked twin. So the
 * swap can start over from any point: after a kill, or if a witness leaves an insert in doubt.
 *
 * Work tables:
 *   last     the journal's rows that the shadows took
 *   pending  (query id, key) of its other rows, once every insert runs through the witnesses */
#include "plan/fill_first/witnessed_swap.h"

#include "base/text.h"
#include "plan/fill_first/exchange.h"
#include "plan/fill_first/journal.h"
#include "plan/fill_first/matching.h"
#include "plan/fill_first/shadows.h"
#include "plan/replay/clone.h"
#include "plan/replay/fill.h"
#include "plan/replay/history_query.h"
#include "plan/replay/witness.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "plan/steps/dead_letter_table.h"
#include "workflow/recorders.h"

enum { ATTACH_TRIES = 5 };

static Handovers adopted_in(const Plan *plan, const Group *group)
{
    Handovers all = group_handovers(plan, group);
    return journals_among(plan, &all, true);
}

static const char *base_name(const Plan *plan, const PlanEntry *entry)
{
    return text_format(plan->arena, WORK_PREFIX "base_%zu", entry->model->index + 1);
}

static Sql later_rows(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena, "? WHERE _stb_row NOT IN (SELECT _stb_row FROM ?)",
                      work_table(plan, handover, JOURNAL_PURPOSE),
                      work_table(plan, handover, "last"));
}

static Sql pending_keys(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena, "SELECT DISTINCT _stb_query, ? AS _stb_key FROM ?",
                      history_row_key(plan->arena, &handover->anchor), later_rows(plan, handover));
}

static Sql pending_in_journal(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena, "?\n  AND (_stb_query, ?) IN (SELECT * FROM ?)",
                      later_rows(plan, handover), history_row_key(plan->arena, &handover->anchor),
                      work_table(plan, handover, "pending"));
}

static Sql pending_in_witnesses(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena,
                      "SELECT witness, query_id, row_key FROM ?\n"
                      "WHERE witness IN ('1', '2') AND (query_id, row_key) IN (SELECT * FROM ?)",
                      work_table(plan, handover, WITNESS_PURPOSE),
                      work_table(plan, handover, "pending"));
}

static const Matching unseen = {pending_keys, pending_in_journal, pending_in_witnesses, "pending"};

/* Of each pending row, as many copies as did not reach `root` live. */
static Sql unseen_rows(const Plan *plan, const PlanEntry *root)
{
    const Handover *handover = root->handover;
    return SQL_FORMAT(
        plan->arena,
        "(SELECT ? FROM (\n"
        "    SELECT *, row_number() OVER (PARTITION BY _stb_query, _stb_key) AS _stb_copy FROM ?)"
        " AS copies\n"
        "  ALL LEFT JOIN (\n"
        "    SELECT query_id AS _stb_query, row_key AS _stb_key, count() AS _stb_live FROM ?\n"
        "    WHERE if(query_id = '', witness = '2', witness = '1'\n"
        "      AND query_id IN (SELECT query_id FROM ? WHERE witness = ?))\n"
        "    GROUP BY query_id, row_key) AS live USING (_stb_query, _stb_key)\n"
        "  WHERE _stb_copy > ifNull(_stb_live, 0))",
        anchor_column_list(plan->arena, &handover->anchor), work_table(plan, handover, "counted"),
        work_table(plan, handover, "matched"), work_table(plan, handover, WITNESS_PURPOSE),
        TEXT(root->model->view));
}

static Sql last_rows(const Plan *plan, const PlanEntry *root)
{
    return SQL_FORMAT(plan->arena, "(SELECT ? FROM ?)",
                      anchor_column_list(plan->arena, &root->handover->anchor),
                      work_table(plan, root->handover, "last"));
}

static const Condition *add_row_test(Plan *plan, const Handover *handover, Sql rows)
{
    const Condition *has_rows = handover_condition(plan, handover, "has_late_rows");
    add_shard_test(plan, handover, "find_late_rows_of", has_rows,
                   SQL_FORMAT(plan->arena, "SELECT count() FROM ?", rows));
    return has_rows;
}

static void add_root_replays(Plan *plan, const Handovers *adopted, const PlanEntries *roots,
                             bool into_shadows)
{
    EACH(i, *roots) {
        const PlanEntry *root = roots->items[i];
        bool is_ours = false;
        EACH(j, *adopted)
            is_ours |= root->handover == adopted->items[j];
        if (!is_ours)
            continue;
        Replay replay = {into_shadows ? shadow_of(plan, root) : root->model,
                         ROWS_CAUGHT_UP,
                         root->handover->anchor.name,
                         into_shadows ? last_rows(plan, root) : unseen_rows(plan, root),
                         .nodes = NODES_ONE_PER_SHARD,
                         .letters_to = into_shadows ? SHADOW_LETTERS : NULL};
        if (root->model->is_aggregate)
            replay.has_rows = add_row_test(plan, root->handover, replay.input);
        add_replay(plan, replay);
    }
}

void add_witnessed_swap_preparation(Plan *plan, const Group *group)
{
    EACH(i, group->entries) {
        const PlanEntry *entry = group->entries.items[i];
        const Model *shadow = shadow_of(plan, entry);
        if (!shadow->kind->has_table)
            continue;
        add_shadow_twin(plan, entry, base_name(plan, entry));
        if (model_stores_rows(shadow))
            add_clone_links(plan, base_name(plan, entry), shadow->relation, NULL);
    }
    Handovers adopted = adopted_in(plan, group);
    EACH(i, adopted)
        add_seen_table(plan, adopted.items[i]);
}

static void add_shadows_anew(Plan *plan, const PlanEntries *entries)
{
    EACH(i, *entries)
        add_shadow_view_drops(plan, PHASE_TEARDOWN, entries->items[i]);
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        if (!entry->model->kind->has_table)
            continue;
        add_shadow_drop(plan, PHASE_TEARDOWN, shadow_of(plan, entry)->relation);
        add_shadow_table(plan, entry);
        if (model_stores_rows(entry->model))
            add_clone_links(plan, shadow_of(plan, entry)->relation, base_name(plan, entry), NULL);
    }
    EACH(i, *entries)
        add_shadow_views(plan, entries->items[i], NULL, NULL);
}

/* The live tables stay as they are meanwhile, whichever version they hold. */
static void add_starting_over(Plan *plan, const Group *group, const Handovers *adopted)
{
    EACH(i, group->entries) {
        const Model *model = group->entries.items[i]->model;
        if (model->view)
            add_drop(&plan->workflow, plan->catalog, PHASE_TEARDOWN, model->view);
        if (model->dead_letter_view)
            add_drop(&plan->workflow, plan->catalog, PHASE_TEARDOWN, model->dead_letter_view);
    }
    EACH(i, *adopted)
        add_recorder_drops(plan, adopted->items[i]);
    add_drain(&plan->workflow, plan->catalog, journal_consumers(plan, adopted));
    add_letters_transfer(plan, &group->entries, SHADOW_LETTERS);
    add_shadows_anew(plan, &group->entries);
    EACH(i, *adopted) {
        add_work_drop(plan, adopted->items[i], WITNESS_PURPOSE);
        add_seen_table(plan, adopted->items[i]);
        add_work_drop(plan, adopted->items[i], "last");
        add_matching_drops(plan, adopted->items[i], &unseen);
    }
}

static void add_witness_comparison(Plan *plan, const Handover *handover, const Condition *ambiguous)
{
    add_shard_test(
        plan, handover, "compare_witnesses_of", ambiguous,
        SQL_FORMAT(plan->arena,
                   "SELECT count() FROM (SELECT row_key FROM ? WHERE query_id = ''\n"
                   "GROUP BY row_key HAVING countIf(witness = '1') > countIf(witness = '2'))",
                   work_table(plan, handover, "matched")));
}

/* Returns the condition that the journal has pending rows. */
static const Condition *add_try(Plan *plan, const Group *group, const Handovers *adopted,
                                const PlanEntries *roots, const Condition *ambiguous)
{
    add_old_view_drops(plan, group);
    EACH(i, *adopted)
        add_work_table(plan, adopted->items[i], "last",
                       SQL_FORMAT(plan->arena, "SELECT * FROM ?",
                                  work_table(plan, adopted->items[i], JOURNAL_PURPOSE)));
    add_root_replays(plan, adopted, roots, true);
    add_exchanges_and_views(plan, group);
    EACH(i, *adopted)
        add_attachments(plan, adopted->items[i], true);
    add_drain(&plan->workflow, plan->catalog, journal_consumers(plan, adopted));
    const Condition *has_pending = add_matching(plan, adopted, &unseen);
    WHEN(&plan->workflow, has_pending) {
        EACH(i, *adopted)
            add_witness_comparison(plan, adopted->items[i], ambiguous);
    }
    return has_pending;
}

void add_witnessed_swap(Plan *plan, const Group *group, const PlanEntries *roots,
                        const SwapStep *swap)
{
    Workflow *workflow = &plan->workflow;
    Handovers adopted = adopted_in(plan, group);
    Condition *ambiguous = handover_condition(plan, adopted.items[0], "ambiguous");
    Condition *given_up = condition_new(workflow, ambiguous->name, "for_good");
    RetryStep *retry = workflow_add_retry(workflow, ambiguous, ATTACH_TRIES, given_up);
    /* A second try is a resumed one. */
    ambiguous->implies = swap->resumed;
    const Condition *has_pending = NULL;
    INSIDE(workflow, &retry->body) {
        WHEN(workflow, swap->resumed)
            add_starting_over(plan, group, &adopted);
        has_pending = add_try(plan, group, &adopted, roots, ambiguous);
    }
    WHEN(workflow, has_pending)
        add_root_replays(plan, &adopted, roots, false);
    EACH(i, adopted)
        handover_add_risk(
            plan, adopted.items[i], given_up,
            text_format(plan->arena,
                        "inserts kept starting while the views were being attached to '%s'",
                        adopted.items[i]->anchor.name));
}

void add_witnessed_swap_end(Plan *plan, const Group *group)
{
    Handovers adopted = adopted_in(plan, group);
    EACH(i, adopted) {
        add_recorder_drops(plan, adopted.items[i]);
        add_journal_view_drop(plan, adopted.items[i]);
    }
    /* Inserts that still write to the journal or to "seen" would fail when those are dropped. */
    add_drain(&plan->workflow, plan->catalog, journal_consumers(plan, &adopted));
    EACH(i, adopted) {
        add_work_drop(plan, adopted.items[i], WITNESS_PURPOSE);
        add_work_drop(plan, adopted.items[i], "last");
        add_matching_drops(plan, adopted.items[i], &unseen);
        if (adopted.items[i]->method == HANDOVER_WITNESS)
            add_work_drop(plan, adopted.items[i], "skip");
    }
    EACH(i, group->entries) {
        if (group->entries.items[i]->model->kind->has_table)
            add_shadow_drop(plan, PHASE_FINALIZATION, base_name(plan, group->entries.items[i]));
    }
}
