/* A managed source is paused for the split. Under an adopted table, the inserts that end between
 * the journal's attaching and the snapshot are in both. An old row may equal a new one, so the
 * journal loses as many copies of a row as the two have together beyond what the table has.
 *
 * Work tables:
 *   shared  (key, place, count in the snapshot) for the keys that both have
 *   skip    the ids of the journal's rows that are left out */
#include "plan/fill_first/split.h"

#include "base/text.h"
#include "plan/fill_first/journal.h"
#include "plan/fill_first/matching.h"
#include "plan/fill_first/shadows.h"
#include "plan/history/kept_history_steps.h"
#include "plan/replay/fill.h"
#include "plan/replay/history_query.h"
#include "plan/replay/mutations.h"
#include "plan/replay/redelivery.h"
#include "plan/replay/snapshot.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "plan/steps/consumer.h"
#include "plan/steps/source_objects.h"
#include "resource/source_kind.h"
#include "workflow/recorders.h"

enum { SNAPSHOT_TRIES = 5 };

static Sql shared_keys(const Plan *plan, const Handover *handover)
{
    Arena *arena = plan->arena;
    Sql key = history_row_key(arena, &handover->anchor);
    Sql place = history_row_place(arena, &handover->anchor);
    Sql journal = work_table(plan, handover, JOURNAL_PURPOSE);
    return SQL_FORMAT(
        arena,
        "SELECT _stb_key AS row_key, _stb_place AS place, count() AS copies FROM (\n"
        "  SELECT ? AS _stb_key, ? AS _stb_place FROM ?\n"
        "  WHERE (SELECT count() FROM ?) > 0\n"
        "    AND _stb_place BETWEEN (SELECT min(?) FROM ?) AND (SELECT max(?) FROM ?))\n"
        "WHERE _stb_key IN (SELECT ? FROM ?)\nGROUP BY row_key, place",
        key, place, work_table(plan, handover, "snapshot"), journal, place, journal, place, journal,
        key, journal);
}

static Sql shared_in_journal(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena, "? WHERE ? IN (SELECT row_key FROM ?)",
                      work_table(plan, handover, JOURNAL_PURPOSE),
                      history_row_key(plan->arena, &handover->anchor),
                      work_table(plan, handover, "shared"));
}

static Sql shared_in_table(const Plan *plan, const Handover *handover)
{
    Sql shared = work_table(plan, handover, "shared");
    return SQL_FORMAT(plan->arena,
                      "SELECT ? AS _stb_key FROM ?\nWHERE (SELECT count() FROM ?) > 0 AND ?\n"
                      "  AND _stb_key IN (SELECT row_key FROM ?)",
                      history_row_key(plan->arena, &handover->anchor),
                      plan_table(plan, handover->anchor.name), shared,
                      history_in_range(plan, handover, "shared"), shared);
}

static const Matching overlap = {shared_keys, shared_in_journal, shared_in_table, "shared"};

/* The table has at least the journal's copies, unless a merge or a deletion has taken some. */
static Sql surplus_rows(const Plan *plan, const Handover *handover)
{
    Sql counted = work_table(plan, handover, "counted");
    return SQL_FORMAT(
        plan->arena,
        "SELECT _stb_row FROM (\n"
        "  SELECT _stb_row, _stb_key, row_number() OVER (PARTITION BY _stb_key) AS _stb_copy\n"
        "  FROM ?) AS copies\n"
        "ALL INNER JOIN (\n"
        "  SELECT _stb_key, sum(frozen) + sum(journalled) - greatest(sum(stored), "
        "sum(journalled))\n"
        "    AS surplus FROM (\n"
        "    SELECT row_key AS _stb_key, copies AS frozen, 0 AS journalled, 0 AS stored FROM ?\n"
        "    UNION ALL SELECT _stb_key, 0, 1, 0 FROM ?\n"
        "    UNION ALL SELECT _stb_key, 0, 0, 1 FROM ?)\n"
        "  GROUP BY _stb_key) AS counts USING (_stb_key)\n"
        "WHERE _stb_copy <= surplus",
        counted, work_table(plan, handover, "shared"), counted,
        work_table(plan, handover, "matched"));
}

static void add_overlap_search(Plan *plan, const Handovers *adopted)
{
    Handovers matched = {0};
    EACH(i, *adopted) {
        if (adopted->items[i]->method == HANDOVER_WITNESS)
            PUSH(plan->arena, matched, adopted->items[i]);
    }
    const Condition *overlaps = matched.count > 0 ? add_matching(plan, &matched, &overlap) : NULL;
    EACH(i, matched) {
        const Handover *handover = matched.items[i];
        WHEN(&plan->workflow, overlaps)
            add_work_table(plan, handover, "skip", surplus_rows(plan, handover));
        UNLESS(&plan->workflow, overlaps)
            add_work_table(plan, handover, "skip",
                           LITERAL("SELECT generateUUIDv4() AS _stb_row LIMIT 0"));
        add_matching_drops(plan, handover, &overlap);
    }
}

/* A joined table is frozen after its reader's input, so that it has every match. */
static void add_snapshots(Plan *plan, const Handovers *handovers, const PlanEntries *roots)
{
    bool *is_wanted = NEW_ARRAY(plan->arena, bool, plan->snapshot_count);
    EACH(i, *handovers)
        is_wanted[handovers->items[i]->index] = true;
    for (size_t i = roots->count; i-- > 0;) {
        Handover *handover = roots->items[i]->handover;
        if (!handover || !is_wanted[handover->index])
            continue;
        is_wanted[handover->index] = false;
        add_snapshot(plan, handover);
    }
}

/* What the journal loses here has reached the table by the next drain, and so the next snapshot. */
static void add_fresh_start(Plan *plan, const Handover *handover)
{
    Sql sql =
        SQL_FORMAT(plan->arena, "TRUNCATE TABLE ?", work_table(plan, handover, JOURNAL_PURPOSE));
    add_work_drop(plan, handover, "snapshot");
    add_work_drop(plan, handover, "cutoff");
    add_snapshot_table(plan, handover);
    if (handover->method == HANDOVER_WITNESS)
        add_version_reading(plan, handover, handover->version);
    workflow_add(&plan->workflow,
                 work_statement(plan, PHASE_BOUNDARY, handover, "empty", JOURNAL_PURPOSE, sql));
}

static void add_adopted_snapshots(Plan *plan, const Handovers *adopted, const PlanEntries *roots)
{
    Workflow *workflow = &plan->workflow;
    Strings consumers = journal_consumers(plan, adopted);
    const Condition *mutated = handover_condition(plan, adopted->items[0], "mutated");
    const Condition *given_up = condition_new(workflow, mutated->name, "for_good");
    EACH(i, *adopted) {
        Handover *handover = adopted->items[i];
        handover->version = handover_node_parameter(plan, handover, "version");
        if (handover->method == HANDOVER_WITNESS)
            add_version_reading(plan, handover, handover->version);
        add_journal_view(plan, handover);
        handover_add_risk(plan, handover, given_up,
                          text_format(plan->arena, "mutations of '%s' kept changing its new rows",
                                      handover->anchor.name));
    }
    RetryStep *retry = workflow_add_retry(workflow, mutated, SNAPSHOT_TRIES, given_up);
    INSIDE(workflow, &retry->undo) {
        EACH(i, *adopted)
            add_fresh_start(plan, adopted->items[i]);
    }
    INSIDE(workflow, &retry->body) {
        add_drain(workflow, plan->catalog, consumers);
        add_snapshots(plan, adopted, roots);
        add_drain(workflow, plan->catalog, consumers);
        EACH(i, *adopted) {
            if (adopted->items[i]->method == HANDOVER_WITNESS)
                add_version_test(plan, adopted->items[i], adopted->items[i]->version,
                                 JOURNAL_PURPOSE, mutated);
        }
    }
}

static void add_links(Plan *plan, const PlanEntry *entry)
{
    const char *published = entry->change.baseline.relation->name;
    Sql sql =
        SQL_FORMAT(plan->arena, "ALTER TABLE ? ATTACH PARTITION ALL FROM ?",
                   plan_table(plan, shadow_of(plan, entry)->relation), plan_table(plan, published));
    workflow_add_fill(&plan->workflow, fill_step(plan, entry->model, ROWS_LINKED, published, sql));
}

static void add_source_readying(Plan *plan, const Group *group, const SourcePlan *source_plan)
{
    if (source_plan_has_history(source_plan) && group_has_models(group, source_plan))
        add_stuck_test(plan, source_plan);
    if (source_plan->is_recreated)
        add_source_recreation(plan, source_plan);
    if (source_plan->lands_first)
        add_first_landing(plan, source_plan);
    else if (source_plan->created.count > 0 && !group_has_models(group, source_plan))
        add_source_start(plan, source_plan);
}

/* All of the group's tables that are replayed, copied or linked, as of one moment. */
static void add_freezing(Plan *plan, const Group *group, const PlanEntries *roots)
{
    Handovers all = group_handovers(plan, group), adopted = journals_among(plan, &all, true);
    EACH(i, all) {
        Handover *handover = all.items[i];
        if (!handover_has_history(handover) || handover->anchor.is_rebuilt ||
            !handover_is_still(handover))
            continue;
        if (handover_has_journal(handover))
            add_journal_view(plan, handover);
        add_snapshot(plan, handover);
    }
    if (adopted.count > 0)
        add_adopted_snapshots(plan, &adopted, roots);
    EACH(i, all) {
        if (all.items[i]->copied)
            add_snapshot(plan, all.items[i]->copied);
    }
    EACH(i, group->entries) {
        add_history_freezing(plan, group->entries.items[i]);
        if (group->entries.items[i]->is_linked)
            add_links(plan, group->entries.items[i]);
    }
}

void add_split(Plan *plan, const Group *group, const PlanEntries *roots)
{
    EACH(i, group->sources)
        add_source_readying(plan, group, group->sources.items[i]);
    EACH(i, group->entries)
        add_history_clones(plan, group->entries.items[i]);
    const Condition **stopped = NEW_ARRAY(plan->arena, const Condition *, group->sources.count);
    EACH(i, group->sources) {
        if (group_pauses(group, group->sources.items[i]))
            stopped[i] = add_pause(plan, group->sources.items[i], 0);
    }
    add_freezing(plan, group, roots);
    EACH(i, group->sources) {
        const SourcePlan *source_plan = group->sources.items[i];
        add_uncommitted_look_up(plan, source_plan, 0);
        if (!group_pauses(group, source_plan))
            continue;
        UNLESS(&plan->workflow, source_plan->stuck)
            add_resume(plan, source_plan, stopped[i]);
    }
    Handovers all = group_handovers(plan, group), adopted = journals_among(plan, &all, true);
    add_overlap_search(plan, &adopted);
}
