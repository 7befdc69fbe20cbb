/* Freezing the rows of an anchor. A snapshot is a table of hard links to the anchor's parts: it
 * costs no copy and, unlike a cutoff, stays right when offsets restart or timestamps come late.
 * Each is checked against its anchor, and taken again if it differs. Where no sound one can be had,
 * a view with a cutoff takes its name.
 *
 * Flags:
 *   snapshot_stale    the last try gave no snapshot, or a wrong one
 *   snapshot_refused  there are no more tries
 *   mutating          see mutations.h */
#include "base/text.h"
#include "plan/history.h"
#include "plan/mutations.h"
#include "plan/placement.h"
#include "plan/steps.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

/* A pause must stay short. A table that is being written to and merged may need more tries. */
enum { TRIES_WHILE_STILL = 3, TRIES_WHILE_FLOWING = 10 };

static bool is_still(const Handover *handover)
{
    return source_is_managed(handover->source_plan->source);
}

void add_risk(Plan *plan, Handover *handover, const char *flag, const char *reason)
{
    PUSH(plan->arena, handover->risks, (ExactnessRisk){flag, reason});
}

static Step *add_work_step(Plan *plan, Phase phase, const Handover *handover, const char *verb,
                           const char *purpose, const char *sql)
{
    /* Work tables copy the anchor's columns, whatever it took to create those. */
    static Setting any_type[] = {{"allow_suspicious_low_cardinality_types", "1"},
                                 {"allow_suspicious_fixed_string_types", "1"}};
    Step *step = add_step(plan, phase, text_format(plan->arena, "%s_%s_for", verb, purpose),
                          handover->anchor.name, sql);
    step->settings = (Settings){any_type, COUNT(any_type), COUNT(any_type)};
    return step;
}

/* A database that replicates its DDL would run the query on every replica, or refuse to. */
static void add_table_on(Plan *plan, const Handover *handover, const char *purpose,
                         const char *query, Nodes nodes)
{
    bool is_one_step = plan->catalog->topology.kind == DATABASE_LOCAL;
    SqlArg table = RAW(work_table(plan, handover, purpose));
    Step *step = add_work_step(
        plan, PHASE_BOUNDARY, handover, "create", purpose,
        SQL_FORMAT(plan->arena, "CREATE TABLE ? ENGINE = MergeTree ORDER BY tuple() ?AS\n?", table,
                   RAW(is_one_step ? "" : "EMPTY "), RAW(query)));
    if (!is_one_step)
        step = add_work_step(plan, PHASE_BOUNDARY, handover, "fill", purpose,
                             SQL_FORMAT(plan->arena, "INSERT INTO ?\n?", table, RAW(query)));
    step->nodes = nodes;
    step->is_long = true;
}

void add_work_table(Plan *plan, const Handover *handover, const char *purpose, const char *query)
{
    add_table_on(plan, handover, purpose, query, NODES_ONE_PER_SHARD);
}

Step *add_work_drop(Plan *plan, const Handover *handover, const char *purpose)
{
    Step *step = add_work_step(plan, PHASE_FINALIZATION, handover, "drop", purpose,
                               SQL_FORMAT(plan->arena, "DROP TABLE IF EXISTS ? SYNC",
                                          RAW(work_table(plan, handover, purpose))));
    step->settings = work_drop_settings;
    return step;
}

static Step *add_attempt(Plan *plan, Phase phase, const Handover *handover, const char *verb,
                         const char *sql)
{
    Step *step = add_work_step(plan, phase, handover, verb, "snapshot", sql);
    step->kind = STEP_ATTEMPT;
    step->unless = step->raises = work_flag(plan, handover, "snapshot_refused");
    return step;
}

/* It needs the anchor's settings to take its parts. With no merges, nothing in it expires. */
void add_snapshot_table(Plan *plan, const Handover *handover)
{
    const Anchor *anchor = &handover->anchor;
    const char *settings =
        text_ends_with(anchor->family, "MergeTree") ? anchor->settings_sql : NULL;
    add_attempt(plan, PHASE_PREPARATION, handover, "create",
                SQL_FORMAT(plan->arena,
                           "CREATE TABLE ? AS ? ENGINE = MergeTree\n"
                           "SETTINGS ??max_bytes_to_merge_at_max_space_in_pool = 0",
                           RAW(work_table(plan, handover, "snapshot")),
                           RAW(plan_table(plan, anchor->name)), RAW(settings ? settings : ""),
                           RAW(settings ? ", " : "")));
}

static Step *add_links(Plan *plan, Phase phase, const Handover *handover, const char *verb)
{
    Step *step = add_attempt(plan, phase, handover, verb,
                             SQL_FORMAT(plan->arena, "ALTER TABLE ? ATTACH PARTITION ALL FROM ?",
                                        RAW(work_table(plan, handover, "snapshot")),
                                        RAW(plan_table(plan, handover->anchor.name))));
    /* See add_missing_links. */
    bool may_be_passed_on = plan->catalog->topology.kind == DATABASE_REPLICATED;
    step->nodes = may_be_passed_on ? NODES_HOME : placement_of_copies(plan);
    return step;
}

void add_snapshot_trial(Plan *plan, const Handover *handover)
{
    add_catching_up(plan, PHASE_PREPARATION, handover->anchor.name);
    add_snapshot_table(plan, handover);
    add_links(plan, PHASE_PREPARATION, handover, "try");
    add_attempt(
        plan, PHASE_PREPARATION, handover, "empty",
        SQL_FORMAT(plan->arena, "TRUNCATE TABLE ?", RAW(work_table(plan, handover, "snapshot"))))
        ->settings = work_drop_settings;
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
    Step *step = add_step(plan, PHASE_PREFLIGHT, "check_columns_of", anchor->name,
                          SQL_FORMAT(plan->arena,
                                     "SELECT NOT hasAll(groupArray(name), [?])\n"
                                     "FROM system.columns WHERE database = ? AND table = ?",
                                     RAW(sql_list(plan->arena, SQL_TEXT, &names)),
                                     TEXT(plan->catalog->database), TEXT(anchor->name)));
    step->kind = STEP_TEST;
    step->nodes = NODES_EVERY;
    step->doing = text_format(plan->arena, "take a snapshot of '%s'", anchor->name);
    step->refusal = "one of its columns has been renamed or dropped since the plan was made";
    step->hint = "run the command again";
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

static void add_fallback_risks(Plan *plan, Handover *handover, const char *refused)
{
    const char *name = handover->anchor.name;
    add_risk(plan, handover, work_flag(plan, handover, "mutating"), mutations_reason(plan, name));
    add_risk(plan, handover, work_flag(plan, handover, "snapshot_stale"),
             text_format(plan->arena, "no try gave a snapshot with the same rows as '%s'", name));
    add_risk(plan, handover, refused,
             text_format(plan->arena, "the server refused a snapshot of '%s'", name));
}

/* Broker and event timestamps are no cutoff: a late row below it would only arrive twice, but a
 * row without one would be lost. Then the view has no cutoff at all. */
static void add_cutoff_view(Plan *plan, Handover *handover, const char *refused)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor;
    const char *table = plan_table(plan, anchor->name);
    const char *cutoff =
        SQL_FORMAT(arena, "SELECT * FROM ?", RAW(work_table(plan, handover, "cutoff")));
    bool is_exact;
    Role role = cutoff_role(plan, handover, &is_exact);

    const char *highest = "SELECT 1 AS none", *condition = "1";
    if (role == ROLE_OFFSET) {
        highest = SQL_FORMAT(arena, "SELECT (?) AS highest",
                             RAW(history_offsets(arena, anchor, "max", table)));
        condition = history_offset_test(arena, anchor, "<=", cutoff, false);
    } else if (role != ROLE_COUNT) {
        highest = SQL_FORMAT(arena, "SELECT maxOrNull(?) AS highest FROM ?",
                             NAME(anchor->roles[role]), RAW(table));
        condition = SQL_FORMAT(arena, "? <= (?)", NAME(anchor->roles[role]), RAW(cutoff));
    }
    size_t first = plan->workflow.steps.count;
    add_work_drop(plan, handover, "snapshot")->phase = PHASE_BOUNDARY;
    add_table_on(plan, handover, "cutoff", highest, placement_of_copies(plan));
    add_work_step(plan, PHASE_BOUNDARY, handover, "create", "cutoff_view",
                  SQL_FORMAT(arena, "CREATE VIEW ? AS\nSELECT ? FROM ?\nWHERE ifNull(?, 1)",
                             RAW(work_table(plan, handover, "snapshot")),
                             RAW(anchor_column_list(arena, anchor)), RAW(table), RAW(condition)));
    make_conditional(plan, first, refused);
    if (!is_exact)
        add_fallback_risks(plan, handover, refused);
    else
        add_risk(plan, handover, work_flag(plan, handover, "cutoff_missed"),
                 text_format(arena,
                             "there was no snapshot of '%s', and its positions did not tell old "
                             "rows from new ones",
                             anchor->name));
}

static const char *count_of(const Plan *plan, const char *table)
{
    return SQL_FORMAT(plan->arena, "(SELECT count() FROM ?)", RAW(table));
}

/* How many rows the anchor had on this node just before the snapshot. */
static const char *rows_before(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(plan->arena, "{?:UInt64}", RAW(work_flag(plan, handover, "rows")));
}

static Step *add_test(Plan *plan, const Handover *handover, const char *verb, const char *flag,
                      const char *condition)
{
    Step *step = add_step(plan, PHASE_BOUNDARY, verb, handover->anchor.name,
                          SQL_FORMAT(plan->arena, "SELECT ?", RAW(condition)));
    step->kind = STEP_TEST;
    step->nodes = placement_of_copies(plan);
    step->unless = work_flag(plan, handover, "snapshot_refused");
    step->raises = work_flag(plan, handover, flag);
    step->takes_on_node = work_flag(plan, handover, "rows");
    return step;
}

/* While `flag` is raised, goes back to a step until the tries are used up. */
static void add_giving_up(Plan *plan, const Handover *handover, const char *flag, size_t back_to,
                          size_t tries)
{
    Step *step = add_step(plan, PHASE_BOUNDARY, "repeat", NULL, NULL);
    step->kind = STEP_REPEAT;
    step->only_if = work_flag(plan, handover, flag);
    step->unless = step->raises = work_flag(plan, handover, "snapshot_refused");
    step->back_to = back_to;
    step->tries = tries;
}

static void add_first_count(Plan *plan, const Handover *handover)
{
    const char *name = handover->anchor.name;
    Step *step = add_test(plan, handover, "count_rows_of", "mutating",
                          SQL_FORMAT(plan->arena, "?,\n  ?", RAW(mutations_mislead_sql(plan, name)),
                                     RAW(count_of(plan, plan_table(plan, name)))));
    step->sets_on_node = step->takes_on_node;
    step->takes_on_node = NULL;
    step->lowers = work_flag(plan, handover, "snapshot_stale");
    /* A cutoff that claims to be exact is held against this count too. */
    if (is_still(handover))
        step->unless = NULL;
    add_giving_up(plan, handover, "mutating", 0, 1);
}

/* Every replica needs a snapshot, since other shards may read it on any. An older Replicated
 * database passes the statement on to all its nodes, and a newer one does not. So it goes to the
 * first node, and then to those that it has not reached. */
static void add_missing_links(Plan *plan, const Handover *handover, const char *if_refused)
{
    const char *snapshot = work_table(plan, handover, "snapshot");
    Step *test = add_test(plan, handover, "look_for_snapshot_of", "unlinked",
                          SQL_FORMAT(plan->arena, "? = 0 AND ? > 0", RAW(count_of(plan, snapshot)),
                                     RAW(rows_before(plan, handover))));
    test->lowers = test->raises;
    Step *links = add_links(plan, PHASE_BOUNDARY, handover, "complete");
    links->nodes = NODES_EVERY;
    links->only_if = test->raises;
    links->asks_own_node = true;
    links->raises = if_refused;
}

/* The snapshot was taken between two counts of the anchor. One from a replica that lags is below
 * the first, and one that was linked twice is above both. A merge that takes rows away just then
 * looks like lag, and costs a try. */
static void add_verification(Plan *plan, const Handover *handover)
{
    const char *name = handover->anchor.name;
    const char *before = rows_before(plan, handover);
    const char *most = is_still(handover) ? before
                                          : SQL_FORMAT(plan->arena, "greatest(?, ?)", RAW(before),
                                                       RAW(count_of(plan, plan_table(plan, name))));
    const char *fits = SQL_FORMAT(plan->arena, "? BETWEEN ?\n  AND ?",
                                  RAW(count_of(plan, work_table(plan, handover, "snapshot"))),
                                  RAW(before), RAW(most));
    add_test(plan, handover, "verify_snapshot_of", "snapshot_stale",
             SQL_FORMAT(plan->arena, "NOT (?)\n  OR ?", RAW(fits),
                        RAW(mutations_mislead_sql(plan, name))));
}

/* The anchor's columns may have changed since the last table was made. */
static void add_fresh_table(Plan *plan, const Handover *handover)
{
    size_t first = plan->workflow.steps.count;
    Step *drop = add_work_drop(plan, handover, "snapshot");
    drop->unless = work_flag(plan, handover, "snapshot_refused");
    add_snapshot_table(plan, handover);
    make_conditional(plan, first, work_flag(plan, handover, "snapshot_stale"));
}

void add_snapshot(Plan *plan, Handover *handover)
{
    const Topology *topology = &plan->catalog->topology;
    const char *refused = work_flag(plan, handover, "snapshot_refused");
    /* After a trial that went well, a refusal is worth another try. */
    const char *if_refused =
        handover->anchor.is_rebuilt ? refused : work_flag(plan, handover, "snapshot_stale");
    size_t start = plan->workflow.steps.count;
    add_fresh_table(plan, handover);
    if (!is_still(handover))
        add_mutation_wait(plan, handover->anchor.name);
    add_catching_up(plan, PHASE_BOUNDARY, handover->anchor.name);
    add_first_count(plan, handover);
    add_links(plan, PHASE_BOUNDARY, handover, "take")->raises = if_refused;
    if (topology->kind == DATABASE_REPLICATED && topology->cluster)
        add_missing_links(plan, handover, if_refused);
    add_verification(plan, handover);
    add_giving_up(plan, handover, "snapshot_stale", start,
                  is_still(handover) ? TRIES_WHILE_STILL : TRIES_WHILE_FLOWING);
    add_cutoff_view(plan, handover, refused);
}

/* Offsets that restart, or those of another topic, put new rows below the cutoff. A replica that
 * lags leaves old ones above it, but that shows only where no merge takes rows away. */
static void add_cutoff_test(Plan *plan, const Handover *handover)
{
    bool may_lag =
        plan->catalog->topology.has_replicas && text_equal(handover->anchor.family, "MergeTree");
    Step *step = add_test(plan, handover, "verify_cutoff_of", "cutoff_missed",
                          SQL_FORMAT(plan->arena, "? ? ?",
                                     RAW(count_of(plan, work_table(plan, handover, "snapshot"))),
                                     RAW(may_lag ? "!=" : ">"), RAW(rows_before(plan, handover))));
    step->nodes = NODES_ONE_PER_SHARD;
    step->only_if = step->unless;
    step->unless = NULL;
    step->is_long = true;
}

void add_snapshot_drop(Plan *plan, const Handover *handover)
{
    if (is_still(handover))
        add_cutoff_test(plan, handover);
    add_work_drop(plan, handover, "snapshot");
    add_work_drop(plan, handover, "cutoff")->only_if =
        work_flag(plan, handover, "snapshot_refused");
}
