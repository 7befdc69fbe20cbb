/* work_tables.h: a handover's work tables, conditions and parameters. Each has a purpose, such as
 * "snapshot", and the handover's number in its name. */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

const char *handover_number(const Plan *plan, const Handover *handover);

/* The name of one of a handover's work objects, bare or as plan_table gives it. */
const char *work_name(const Plan *plan, const Handover *handover, const char *purpose);

Sql work_table(const Plan *plan, const Handover *handover, const char *purpose);

/* Each call makes a new one. */
Condition *handover_condition(Plan *plan, const Handover *handover, const char *purpose);
Parameter *handover_node_parameter(Plan *plan, const Handover *handover, const char *purpose);

/* If the condition turns out to hold, the handover is not exact, for this reason. */
void handover_add_risk(Plan *plan, Handover *handover, const Condition *condition,
                       const char *reason);

/* A statement about a work object, with the id `<verb>_<purpose>_for_<anchor>`. */
Statement work_statement(Plan *plan, Phase phase, const Handover *handover, const char *verb,
                         const char *purpose, Sql sql);

/* A table with the rows of `query`. The first form fills it once for each shard. */
void add_work_table(Plan *plan, const Handover *handover, const char *purpose, Sql query);
void add_work_table_on(Plan *plan, Phase phase, const Handover *handover, const char *purpose,
                       Sql query, Nodes nodes);

Statement *add_work_drop(Plan *plan, const Handover *handover, const char *purpose);

/* A test on each shard, with the id `<verb>_<anchor>`. */
TestStep *add_shard_test(Plan *plan, const Handover *handover, const char *verb,
                         const Condition *holds, Sql sql);

/* What a witness or a journal records as the id of an insert. */
Sql handover_query_id(const Handover *handover);
