#include "plan/replay/work_tables.h"

#include "base/text.h"
#include "sql/quote.h"

const char *handover_number(const Plan *plan, const Handover *handover)
{
    return text_format(plan->arena, "%zu", handover->index + 1);
}

const char *work_name(const Plan *plan, const Handover *handover, const char *purpose)
{
    return text_format(plan->arena, WORK_PREFIX "%s_%s", purpose, handover_number(plan, handover));
}

Sql work_table(const Plan *plan, const Handover *handover, const char *purpose)
{
    return plan_table(plan, work_name(plan, handover, purpose));
}

Condition *handover_condition(Plan *plan, const Handover *handover, const char *purpose)
{
    return condition_new(&plan->workflow, purpose, handover_number(plan, handover));
}

Parameter *handover_node_parameter(Plan *plan, const Handover *handover, const char *purpose)
{
    Parameter *parameter = parameter_new(&plan->workflow, purpose, handover_number(plan, handover));
    parameter->is_per_node = true;
    return parameter;
}

void handover_add_risk(Plan *plan, Handover *handover, const Condition *condition,
                       const char *reason)
{
    PUSH(plan->arena, handover->risks, (ExactnessRisk){condition, reason});
}

Statement work_statement(Plan *plan, Phase phase, const Handover *handover, const char *verb,
                         const char *purpose, Sql sql)
{
    /* Work tables copy the anchor's columns, whatever it took to create those. */
    static Setting any_type[] = {{"allow_suspicious_low_cardinality_types", "1"},
                                 {"allow_suspicious_fixed_string_types", "1"}};
    Statement statement =
        plan_statement(plan, phase, text_format(plan->arena, "%s_%s_for", verb, purpose),
                       handover->anchor.name, sql);
    statement.settings = (Settings){any_type, COUNT(any_type), COUNT(any_type)};
    return statement;
}

/* A database that replicates its DDL would run the query on every replica, or refuse to. */
void add_work_table_on(Plan *plan, Phase phase, const Handover *handover, const char *purpose,
                       Sql query, Nodes nodes)
{
    bool is_one_step = plan->catalog->topology.kind == DATABASE_LOCAL;
    Sql table = work_table(plan, handover, purpose);
    Sql sql = SQL_FORMAT(plan->arena, "CREATE TABLE ? ENGINE = MergeTree ORDER BY tuple() ?AS\n?",
                         table, is_one_step ? LITERAL("") : LITERAL("EMPTY "), query);
    Statement filling = work_statement(plan, phase, handover, "create", purpose, sql);
    if (!is_one_step) {
        workflow_add(&plan->workflow, filling);
        filling = work_statement(plan, phase, handover, "fill", purpose,
                                 SQL_FORMAT(plan->arena, "INSERT INTO ?\n?", table, query));
    }
    filling.nodes = nodes;
    filling.is_long = true;
    workflow_add(&plan->workflow, filling);
}

void add_work_table(Plan *plan, const Handover *handover, const char *purpose, Sql query)
{
    add_work_table_on(plan, PHASE_BOUNDARY, handover, purpose, query, NODES_ONE_PER_SHARD);
}

Statement *add_work_drop(Plan *plan, const Handover *handover, const char *purpose)
{
    Sql table = work_table(plan, handover, purpose);
    Statement drop = work_statement(plan, PHASE_FINALIZATION, handover, "drop", purpose,
                                    drop_sql(plan->arena, table, false));
    drop.dropped_work = table;
    drop.settings = work_drop_settings;
    return workflow_add(&plan->workflow, drop);
}

TestStep *add_shard_test(Plan *plan, const Handover *handover, const char *verb,
                         const Condition *holds, Sql sql)
{
    Statement test = plan_statement(plan, PHASE_BOUNDARY, verb, handover->anchor.name, sql);
    test.nodes = NODES_ONE_PER_SHARD;
    return workflow_add_test(&plan->workflow, test, holds);
}

Sql handover_query_id(const Handover *handover)
{
    return handover->ignores_query_ids ? LITERAL("''") : LITERAL("queryID()");
}
