#include "workflow/step.h"

#include "base/text.h"

const char *const phase_names[] = {
    [PHASE_PREFLIGHT] = "preflight",
    [PHASE_PREPARATION] = "preparation",
    [PHASE_TEARDOWN] = "teardown",
    [PHASE_REALIZATION] = "realization",
    [PHASE_STABILIZATION] = "stabilization",
    [PHASE_BOUNDARY] = "boundary",
    [PHASE_REPLAY] = "replay",
    [PHASE_AUDIT] = "audit",
    [PHASE_FINALIZATION] = "finalization",
};

const Parameter run_id_parameter = {.name = PARAMETER_RUN_ID};

const void *step_as(const Step *step, StepKind kind)
{
    return step->kind == kind ? step : NULL;
}

const Statement *step_statement(const Step *step)
{
    return step->kind < STEP_BROKER ? (const Statement *)step : NULL;
}

bool statement_is_query(const Statement *statement)
{
    StepKind kind = statement->step.kind;
    return kind == STEP_TEST || kind == STEP_ASSERTION || kind == STEP_CAPTURE ||
           kind == STEP_QUERY;
}

const char *statement_intent(const Statement *statement)
{
    StepKind kind = statement->step.kind;
    if (kind == STEP_TEST || kind == STEP_ASSERTION)
        return "assertion";
    if (kind == STEP_DRAIN || kind == STEP_PULL)
        return "wait";
    return statement_is_query(statement) ? "query" : "mutation";
}

bool statement_runs_on(const Statement *statement, const Topology *topology, size_t node)
{
    const Cluster *cluster = topology->cluster;
    if (!cluster)
        return true;
    if (statement->only_on.count > 0)
        return strings_contain(&statement->only_on, cluster->nodes.items[node].address);
    switch (statement->nodes) {
    case NODES_ALL:
        return node == 0 || topology->kind == DATABASE_LOCAL;
    case NODES_ONE_PER_SHARD:
        return cluster_leads_shard(cluster, node);
    case NODES_HOME:
        return node == 0;
    default:
        return true;
    }
}

Sql statement_sent_sql(const Statement *statement)
{
    return statement->secret_sql ? statement->secret_sql : statement->sql;
}

const char *statement_text(Arena *arena, const Statement *statement)
{
    return sql_text(SQL_FORMAT(arena, "?;", statement->sql));
}
