#include "plan/replay/mutations.h"

#include "base/text.h"
#include "plan/codes.h"
#include "plan/replay/work_tables.h"
#include "sql/quote.h"
#include "sql/table_engine.h"
#include "workflow/drain_sql.h"

enum { PATIENCE_S = 10 };

/* A pattern for system.mutations.command. */
#define CHANGES_ROWS "^[(]?(UPDATE|DELETE)"
#define ON_THE_FLY "getSetting('apply_mutations_on_fly')"

/* What follows FROM. */
static Sql unfinished(const Plan *plan, const char *table)
{
    return SQL_FORMAT(plan->arena,
                      "system.mutations WHERE ? AND NOT is_done\n"
                      "  AND NOT match(command, ?)",
                      target_table_filter(plan->catalog, LITERAL("table"), table),
                      TEXT(MUTATION_KEEPS_VALUES));
}

static Sql misleading(const Plan *plan, const char *table)
{
    return SQL_FORMAT(plan->arena, "? AND (" ON_THE_FLY " OR NOT match(command, ?))",
                      unfinished(plan, table), TEXT(CHANGES_ROWS));
}

/* Every user may read the counters of system.tables, but only a periodic clean-up lowers them. */
Sql mutations_mislead_sql(const Plan *plan, const char *table)
{
    if (plan->catalog->sees_mutations)
        return SQL_FORMAT(plan->arena, "(SELECT count() FROM ?) > 0", misleading(plan, table));
    return SQL_FORMAT(plan->arena,
                      "(SELECT countIf(active_on_fly_metadata_mutations > 0\n"
                      "  OR (active_on_fly_data_mutations > 0 AND " ON_THE_FLY "))\n"
                      "  FROM system.tables WHERE ?) > 0",
                      target_table_filter(plan->catalog, LITERAL("name"), table));
}

const char *mutations_reason(const Plan *plan, const char *table)
{
    return text_format(plan->arena,
                       plan->catalog->sees_mutations
                           ? "an unfinished mutation of '%s' ruled out a snapshot"
                           : "a recent mutation of '%s' ruled out a snapshot, since this user may "
                             "not read in system.mutations whether it has finished",
                       table);
}

static void add_wait(Plan *plan, Phase phase, const char *table, Sql mutations)
{
    Sql blockers = SQL_FORMAT(
        plan->arena, "SELECT concat('the mutation ', mutation_id) AS blocker\n  FROM ?", mutations);
    Statement wait = plan_statement(plan, phase, "await_mutations_of", table,
                                    drain_briefly_sql(plan->arena, blockers, PATIENCE_S));
    wait.nodes = NODES_EVERY;
    wait.step.doing = text_format(plan->arena, "wait for the mutations of '%s'", table);
    workflow_add_drain(&plan->workflow, wait, (Strings){0});
}

void add_mutation_wait(Plan *plan, const char *table)
{
    if (plan->catalog->sees_mutations)
        add_wait(plan, PHASE_BOUNDARY, table, misleading(plan, table));
}

static void add_refusal(Plan *plan, const char *table)
{
    Statement check =
        plan_statement(plan, PHASE_PREFLIGHT, "check_mutations_of", table,
                       SQL_FORMAT(plan->arena, "SELECT ?", mutations_mislead_sql(plan, table)));
    check.nodes = NODES_EVERY;
    check.step.doing = text_format(plan->arena, "take a snapshot of '%s'", table);
    const char *refusal =
        "it has an unfinished mutation, so a snapshot would read other values than a "
        "SELECT does";
    Sql progress =
        SQL_FORMAT(plan->arena,
                   "SELECT command, parts_to_do, latest_fail_reason FROM system.mutations "
                   "WHERE ? AND NOT is_done",
                   target_table_filter(plan->catalog, LITERAL("table"), table));
    const char *hint =
        text_format(plan->arena, "build again when it has finished; to see how far it is: %s",
                    sql_text(progress));
    workflow_add_assertion(&plan->workflow, check, refusal, hint);
}

static void warn_of_mutation(Plan *plan, const char *table, bool refuses)
{
    const char *command = map_get(&plan->catalog->mutations, table);
    if (command)
        plan_warn(plan, NULL, CODE_UNFINISHED_MUTATION, table,
                  "'%s' has an unfinished mutation: %s", table, command)
            ->hint = text_format(
            plan->arena, "a build waits up to %d s for it, and then replays what a SELECT reads%s",
            PATIENCE_S, refuses ? ", or stops before any change if a snapshot cannot" : "");
}

/* A DELETE or UPDATE is waited for too: whoever has just sent one expects the replay to see it. */
void add_mutation_check(Plan *plan, const char *table, bool refuses)
{
    if (!plan->catalog->sees_mutations || !catalog_relation(plan->catalog, table))
        return;
    warn_of_mutation(plan, table, refuses);
    add_wait(plan, PHASE_PREFLIGHT, table, unfinished(plan, table));
    if (refuses)
        add_refusal(plan, table);
}

/* The fifth field of a part's name is its last mutation. A replicated table numbers those in each
 * partition. The condition has only the start of each part read. */
Sql mutations_version_query(const Plan *plan, const char *table)
{
    const Relation *live = catalog_relation(plan->catalog, table);
    bool is_replicated =
        plan->catalog->topology.has_replicas || (live && engine_is_replicated(live->engine));
    return SQL_FORMAT(
        plan->arena,
        "SELECT ?(_stb_version) FROM (\n"
        "  SELECT max(toUInt64OrZero(splitByChar('_', toString(_part))[5])) AS _stb_version\n"
        "  FROM ? WHERE _part_offset < 1024 GROUP BY _partition_id)",
        is_replicated ? LITERAL("sum") : LITERAL("max"), plan_table(plan, table));
}

void add_version_reading(Plan *plan, const Handover *handover, const Parameter *version)
{
    add_shard_test(plan, handover, "read_version_of", NULL,
                   SQL_FORMAT(plan->arena, "SELECT 0, (?)",
                              mutations_version_query(plan, handover->anchor.name)))
        ->keeps = version;
}

void add_version_test(Plan *plan, const Handover *handover, const Parameter *version,
                      const char *purpose, const Condition *mutated)
{
    add_shard_test(plan, handover, "compare_version_of", mutated,
                   SQL_FORMAT(plan->arena, "SELECT count() > 0 AND {?:UInt64} != (?)\nFROM ?",
                              NAME(version->name),
                              mutations_version_query(plan, handover->anchor.name),
                              work_table(plan, handover, purpose)))
        ->statement.parameter = version;
}
