#include "plan/replay/copy_history.h"

#include "base/text.h"
#include "plan/replay/fill.h"
#include "plan/replay/history_query.h"
#include "plan/replay/snapshot.h"
#include "plan/replay/work_tables.h"
#include "sql/quote.h"

static int fraction_digits(Arena *arena, const Column *column)
{
    return sql_type_facts(arena, column->type).precision;
}

/* The frontier is a position that the anchor really has, not the start time itself, so that
 * published rows whose input has expired fall below it and are kept. */
static Sql frontier_query(const Plan *plan, const Handover *handover)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor, *published = &handover->copied->anchor;
    Role role = boundary_role(handover->source_plan->source->mode);
    Sql snapshot = work_table(plan, handover, "snapshot"), start = handover->start;
    SqlArg clock = NAME(anchor->roles[history_clock_role(handover)]);
    SqlArg position = NAME(anchor->roles[role]);
    if (role == ROLE_OFFSET) {
        Sql offset = SQL_FORMAT(arena, "ifNull(maxOrNullIf(?, ? <= ?), min(?))", position, clock,
                                start, position);
        return SQL_FORMAT(arena, "SELECT (?) AS frontier",
                          history_offset_map(arena, anchor, offset, snapshot));
    }
    Sql lowest = SQL_FORMAT(arena, "minOrNull(?)", position);
    /* A model may have cut the fraction off a time; rows that then look alike stay together. */
    int digits = fraction_digits(arena, anchor_column(published, published->roles[role]));
    if (digits < fraction_digits(arena, anchor_column(anchor, anchor->roles[role])))
        lowest = SQL_FORMAT(arena, "toDateTime64(?, ?, 'UTC')", lowest, NUMBER(digits));
    return SQL_FORMAT(arena, "SELECT ? AS _stb_frontier FROM ? WHERE ? >= ?", lowest, snapshot,
                      clock, start);
}

/* One shard may well have nothing recent. Returns the condition that some shard has. */
static const Condition *add_search_of_shards(Plan *plan, const Handover *handover)
{
    if (topology_shard_count(&plan->catalog->topology) < 2)
        return NULL;
    Statement test = plan_statement(
        plan, PHASE_BOUNDARY, "find_recent_input_of", handover->anchor.name,
        SQL_FORMAT(plan->arena, "SELECT count() FROM (SELECT 1 FROM ? WHERE ? LIMIT 1)",
                   work_table(plan, handover, "snapshot"), history_lower_bound(plan, handover)));
    test.nodes = NODES_ONE_PER_SHARD;
    test.is_long = true;
    return workflow_add_test(&plan->workflow, test,
                             handover_condition(plan, handover, "has_recent"))
        ->holds;
}

static void add_window_test(Plan *plan, const Handover *handover)
{
    const Condition *has_recent = add_search_of_shards(plan, handover);
    Sql snapshot = work_table(plan, handover, "snapshot");
    const Model *root = handover->roots.items[0]->model;
    Statement check =
        plan_statement(plan, PHASE_BOUNDARY, "assert_qualifying_input", root->alias,
                       SQL_FORMAT(plan->arena,
                                  "SELECT (SELECT count() FROM (SELECT 1 FROM ? LIMIT 1))\n"
                                  "  > (SELECT count() FROM (SELECT 1 FROM ? WHERE ? LIMIT 1))",
                                  snapshot, snapshot, history_lower_bound(plan, handover)));
    check.nodes = NODES_ONE_PER_SHARD;
    check.is_long = true;
    check.step.doing = text_format(plan->arena, "replay model '%s'", root->name);
    const char *refusal =
        text_format(plan->arena, "'%s' has rows, but none that is recent enough for the window",
                    handover->anchor.name);
    const char *hint =
        text_format(plan->arena,
                    "give an earlier --start-time, or replay everything: stb build --select %s "
                    "--full-refresh",
                    root->name);
    UNLESS(&plan->workflow, has_recent)
        workflow_add_assertion(&plan->workflow, check, refusal, hint);
}

void add_window(Plan *plan, const Handover *handover)
{
    if (handover->copied)
        add_work_table(plan, handover, "frontier", frontier_query(plan, handover));
    add_window_test(plan, handover);
}

void add_history_copy(Plan *plan, Handover *handover, const Model *model)
{
    const Handover *copied = handover->copied;
    Strings shared = {0};
    EACH(i, model->columns) {
        if (anchor_column(&copied->anchor, model->columns.items[i].name))
            PUSH(plan->arena, shared, model->columns.items[i].name);
    }
    Sql columns = sql_names(plan->arena, &shared);
    Sql sql = SQL_FORMAT(plan->arena, "INSERT INTO ? (?)\nSELECT ? FROM ?\nWHERE ?",
                         plan_table(plan, model->relation), columns, columns,
                         work_table(plan, copied, "snapshot"),
                         history_frontier_test(plan, handover, &copied->anchor, true));
    workflow_add_fill(&plan->workflow,
                      fill_step(plan, model, ROWS_COPIED, copied->anchor.name, sql));
    add_snapshot_drop(plan, copied);
    EACH(i, copied->risks)
        PUSH(plan->arena, handover->risks, copied->risks.items[i]);
}
