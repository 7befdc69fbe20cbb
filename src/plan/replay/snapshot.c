#include "plan/replay/snapshot.h"

#include "base/text.h"
#include "plan/replay/clone.h"
#include "plan/replay/history_query.h"
#include "plan/replay/mutations.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/placement.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

/* A pause must stay short. A table that is being written to and merged may need more tries. */
enum { TRIES_WHILE_STILL = 3, TRIES_WHILE_FLOWING = 10 };

static bool is_still(const Handover *handover)
{
    return source_is_managed(handover->source_plan->source);
}

/* Nothing more is tried once the snapshot has been refused. */
static void add_attempt(Plan *plan, const Handover *handover, Statement statement,
                        const Condition *if_refused)
{
    UNLESS(&plan->workflow, handover->snapshot_refused)
        workflow_add_attempt(&plan->workflow, statement, if_refused);
}

void add_snapshot_table(Plan *plan, const Handover *handover)
{
    Sql sql = clone_table_sql(plan, work_name(plan, handover, "snapshot"), &handover->anchor);
    Statement creation =
        work_statement(plan, PHASE_PREPARATION, handover, "create", "snapshot", sql);
    /* It stands for all of the handover's work objects, which share its prefix. */
    creation.grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE | MAY_CREATE_VIEW | MAY_DROP_VIEW,
                               work_name(plan, handover, "snapshot"), LITERAL("MergeTree")};
    add_attempt(plan, handover, creation, handover->snapshot_refused);
}

static Statement linking_statement(Plan *plan, Phase phase, const Handover *handover,
                                   const char *verb)
{
    Sql sql =
        SQL_FORMAT(plan->arena, "ALTER TABLE ? ATTACH PARTITION ALL FROM ?",
                   work_table(plan, handover, "snapshot"), plan_table(plan, handover->anchor.name));
    Statement linking = work_statement(plan, phase, handover, verb, "snapshot", sql);
    /* See add_missing_links. */
    bool may_be_passed_on = plan->catalog->topology.kind == DATABASE_REPLICATED;
    linking.nodes = may_be_passed_on ? NODES_HOME : placement_of_copies(plan);
    return linking;
}

void add_snapshot_trial(Plan *plan, const Handover *handover)
{
    add_catching_up(plan, PHASE_PREPARATION, handover->anchor.name);
    add_snapshot_table(plan, handover);
    add_attempt(plan, handover, linking_statement(plan, PHASE_PREPARATION, handover, "try"),
                handover->snapshot_refused);
    Statement emptying = work_statement(
        plan, PHASE_PREPARATION, handover, "empty", "snapshot",
        SQL_FORMAT(plan->arena, "TRUNCATE TABLE ?", work_table(plan, handover, "snapshot")));
    emptying.settings = work_drop_settings;
    add_attempt(plan, handover, emptying, handover->snapshot_refused);
}

/* The column to cut off by, or ROLE_COUNT. While a source is still, its landing time and its
 * offsets divide the rows exactly; the others may not. */
static Role cutoff_role(const Plan *plan, const Handover *handover, bool *is_exact)
{
    const Anchor *anchor = &handover->anchor;
    const Column *landed = anchor_column(anchor, anchor->roles[ROLE_LANDED_AT]);
    *is_exact = is_still(handover);
    /* Replicas land rows by their own clocks. */
    if (landed && !plan->catalog->topology.has_replicas &&
        sql_type_facts(plan->arena, landed->type).precision == 3)
        return ROLE_LANDED_AT;
    if (anchor->roles[ROLE_PARTITION] && anchor->roles[ROLE_OFFSET])
        return ROLE_OFFSET;
    *is_exact = false;
    return anchor->roles[ROLE_CURSOR] ? ROLE_CURSOR : landed ? ROLE_LANDED_AT : ROLE_COUNT;
}

static void add_snapshot_check(Plan *plan, const Handover *frozen, const Handover *handover)
{
    bool has_exact_cutoff;
    cutoff_role(plan, frozen, &has_exact_cutoff);
    add_mutation_check(plan, frozen->anchor.name, !has_exact_cutoff && !handover->inexact);
}

void add_snapshot_checks(Plan *plan)
{
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (handover->method != HANDOVER_NONE && !handover->anchor.is_rebuilt)
            add_snapshot_check(plan, handover, handover);
        if (handover->copied)
            add_snapshot_check(plan, handover->copied, handover);
    }
}

/* Later statements name every column, and would fail after the drops. */
static void add_column_check(Plan *plan, const Anchor *anchor)
{
    Strings names = columns_names(plan->arena, &anchor->columns);
    Statement check = plan_statement(
        plan, PHASE_PREFLIGHT, "check_columns_of", anchor->name,
        SQL_FORMAT(plan->arena,
                   "SELECT NOT hasAll(groupArray(name), [?])\n"
                   "FROM system.columns WHERE ?",
                   sql_texts(plan->arena, &names),
                   target_table_filter(plan->catalog, LITERAL("table"), anchor->name)));
    check.nodes = NODES_EVERY;
    check.step.doing = text_format(plan->arena, "take a snapshot of '%s'", anchor->name);
    workflow_add_assertion(&plan->workflow, check,
                           "one of its columns has been renamed or dropped since the plan was made",
                           "run the command again");
}

void add_column_checks(Plan *plan)
{
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (handover->method != HANDOVER_NONE && !handover->anchor.is_rebuilt)
            add_column_check(plan, &handover->anchor);
        if (handover->copied)
            add_column_check(plan, &handover->copied->anchor);
    }
}

/* Broker and event timestamps are no cutoff: a late row below it would only arrive twice, but a
 * row without one would be lost. Then the view has no cutoff at all. It passes for one row range of
 * one part, so that it is replayed as a single chunk. */
static void add_cutoff_view(Plan *plan, const Handover *handover, Role role)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor;
    Sql table = plan_table(plan, anchor->name);
    Sql cutoff = SQL_FORMAT(arena, "SELECT * FROM ?", work_table(plan, handover, "cutoff"));

    Sql highest = LITERAL("SELECT 1 AS none"), condition = LITERAL("1");
    if (role == ROLE_OFFSET) {
        highest = SQL_FORMAT(arena, "SELECT (?) AS highest",
                             history_offsets(arena, anchor, LITERAL("max"), table));
        condition = history_offset_test(arena, anchor, LITERAL("<="), cutoff, false);
    } else if (role != ROLE_COUNT) {
        highest = SQL_FORMAT(arena, "SELECT maxOrNull(?) AS highest FROM ?",
                             NAME(anchor->roles[role]), table);
        condition = SQL_FORMAT(arena, "? <= (?)", NAME(anchor->roles[role]), cutoff);
    }
    Sql sql = SQL_FORMAT(arena,
                         "CREATE VIEW ? AS\nSELECT ?, 'all_0' AS _part, toUInt64(0) AS "
                         "_part_offset\nFROM ?\nWHERE ifNull(?, 1)",
                         work_table(plan, handover, "snapshot"), anchor_column_list(arena, anchor),
                         table, condition);
    add_work_drop(plan, handover, "snapshot")->step.phase = PHASE_BOUNDARY;
    add_work_table_on(plan, PHASE_BOUNDARY, handover, "cutoff", highest, placement_of_copies(plan));
    workflow_add(&plan->workflow,
                 work_statement(plan, PHASE_BOUNDARY, handover, "create", "cutoff_view", sql));
}

/* Why there may be no snapshot, besides the server's refusal. */
typedef struct {
    const Condition *mutating; /* see mutations.h */
    const Condition *stale;    /* the last try gave none, or a wrong one */
} SnapshotFailures;

static void add_fallback(Plan *plan, Handover *handover, SnapshotFailures failures)
{
    Arena *arena = plan->arena;
    const char *name = handover->anchor.name;
    bool is_exact;
    Role role = cutoff_role(plan, handover, &is_exact);
    WHEN(&plan->workflow, handover->snapshot_refused)
        add_cutoff_view(plan, handover, role);

    if (is_exact) {
        handover_add_risk(
            plan, handover, handover->cutoff_missed,
            text_format(arena,
                        "there was no snapshot of '%s', and its positions did not tell old "
                        "rows from new ones",
                        name));
        return;
    }
    handover_add_risk(plan, handover, failures.mutating, mutations_reason(plan, name));
    handover_add_risk(
        plan, handover, failures.stale,
        text_format(arena, "no try gave a snapshot with the same rows as '%s'", name));
    handover_add_risk(plan, handover, handover->snapshot_refused,
                      text_format(arena, "the server refused a snapshot of '%s'", name));
}

static Sql count_of(const Plan *plan, Sql table)
{
    return SQL_FORMAT(plan->arena, "(SELECT count() FROM ?)", table);
}

/* How many rows the anchor had on this node just before the snapshot. */
static Sql rows_before(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena, "{?:UInt64}", NAME(handover->rows_before->name));
}

static Statement test_statement(Plan *plan, const Handover *handover, const char *verb, Sql values)
{
    Statement test = plan_statement(plan, PHASE_BOUNDARY, verb, handover->anchor.name,
                                    SQL_FORMAT(plan->arena, "SELECT ?", values));
    test.nodes = placement_of_copies(plan);
    test.parameter = handover->rows_before;
    return test;
}

static void add_first_count(Plan *plan, const Handover *handover, const Condition *mutating)
{
    const char *name = handover->anchor.name;
    Statement count =
        test_statement(plan, handover, "count_rows_of",
                       SQL_FORMAT(plan->arena, "?,\n  ?", mutations_mislead_sql(plan, name),
                                  count_of(plan, plan_table(plan, name))));
    count.parameter = NULL;
    /* A cutoff that claims to be exact is held against this count too. */
    UNLESS(&plan->workflow, is_still(handover) ? NULL : handover->snapshot_refused)
        workflow_add_test(&plan->workflow, count, mutating)->keeps = handover->rows_before;
}

/* Every replica needs a snapshot, since other shards may read it on any. An older Replicated
 * database passes the statement on to all its nodes, and a newer one does not. So it goes to the
 * first node, and then to those that it has not reached. */
static void add_missing_links(Plan *plan, const Handover *handover, const Condition *if_refused)
{
    Workflow *workflow = &plan->workflow;
    const Condition *unlinked = handover_condition(plan, handover, "unlinked");
    Statement test =
        test_statement(plan, handover, "look_for_snapshot_of",
                       SQL_FORMAT(plan->arena, "? = 0 AND ? > 0",
                                  count_of(plan, work_table(plan, handover, "snapshot")),
                                  rows_before(plan, handover)));
    Statement linking = linking_statement(plan, PHASE_BOUNDARY, handover, "complete");
    linking.nodes = NODES_EVERY;
    UNLESS(workflow, handover->snapshot_refused) {
        workflow_add_test(workflow, test, unlinked);
        WHERE(workflow, unlinked)
            workflow_add_attempt(workflow, linking, if_refused);
    }
}

/* The snapshot was taken between two counts of the anchor. One from a replica that lags is below
 * the first, and one that was linked twice is above both. A merge that takes rows away just then
 * looks like lag, and costs a try. */
static void add_verification(Plan *plan, const Handover *handover, const Condition *stale)
{
    const char *name = handover->anchor.name;
    Sql before = rows_before(plan, handover);
    Sql most = is_still(handover) ? before
                                  : SQL_FORMAT(plan->arena, "greatest(?, ?)", before,
                                               count_of(plan, plan_table(plan, name)));
    Sql fits = SQL_FORMAT(plan->arena, "? BETWEEN ?\n  AND ?",
                          count_of(plan, work_table(plan, handover, "snapshot")), before, most);
    Statement test = test_statement(
        plan, handover, "verify_snapshot_of",
        SQL_FORMAT(plan->arena, "NOT (?)\n  OR ?", fits, mutations_mislead_sql(plan, name)));
    UNLESS(&plan->workflow, handover->snapshot_refused)
        workflow_add_test(&plan->workflow, test, stale);
}

static void add_try(Plan *plan, const Handover *handover, SnapshotFailures failures)
{
    const Topology *topology = &plan->catalog->topology;
    /* After a trial that went well, a refusal is worth another try. */
    const Condition *if_refused =
        handover->anchor.is_rebuilt ? handover->snapshot_refused : failures.stale;

    if (!is_still(handover))
        add_mutation_wait(plan, handover->anchor.name);
    add_catching_up(plan, PHASE_BOUNDARY, handover->anchor.name);
    add_first_count(plan, handover, failures.mutating);
    add_attempt(plan, handover, linking_statement(plan, PHASE_BOUNDARY, handover, "take"),
                if_refused);
    if (topology->kind == DATABASE_REPLICATED && topology->cluster)
        add_missing_links(plan, handover, if_refused);
    add_verification(plan, handover, failures.stale);
}

void add_snapshot(Plan *plan, Handover *handover)
{
    Workflow *workflow = &plan->workflow;
    Condition *mutating = handover_condition(plan, handover, "mutating");
    mutating->implies = handover->snapshot_refused;
    SnapshotFailures failures = {mutating, handover_condition(plan, handover, "snapshot_stale")};

    RetryStep *retry = workflow_add_retry(
        workflow, failures.stale, is_still(handover) ? TRIES_WHILE_STILL : TRIES_WHILE_FLOWING,
        handover->snapshot_refused);
    /* A new table, since the anchor's columns may have changed. */
    INSIDE(workflow, &retry->undo) {
        add_work_drop(plan, handover, "snapshot");
        add_snapshot_table(plan, handover);
    }
    INSIDE(workflow, &retry->body)
        add_try(plan, handover, failures);
    add_fallback(plan, handover, failures);
}

/* Offsets that restart, or those of another topic, put new rows below the cutoff. A replica that
 * lags leaves old ones above it, but that shows only where no merge takes rows away. */
static void add_cutoff_test(Plan *plan, const Handover *handover)
{
    bool may_lag =
        plan->catalog->topology.has_replicas && text_equal(handover->anchor.family, "MergeTree");
    Statement test = test_statement(
        plan, handover, "verify_cutoff_of",
        SQL_FORMAT(plan->arena, "? ? ?", count_of(plan, work_table(plan, handover, "snapshot")),
                   may_lag ? LITERAL("!=") : LITERAL(">"), rows_before(plan, handover)));
    test.nodes = NODES_ONE_PER_SHARD;
    test.is_long = true;
    WHEN(&plan->workflow, handover->snapshot_refused)
        workflow_add_test(&plan->workflow, test, handover->cutoff_missed);
}

void add_snapshot_drop(Plan *plan, const Handover *handover)
{
    if (is_still(handover))
        add_cutoff_test(plan, handover);
    add_work_drop(plan, handover, "snapshot");
    WHEN(&plan->workflow, handover->snapshot_refused)
        add_work_drop(plan, handover, "cutoff");
}
