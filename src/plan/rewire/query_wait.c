#include "plan/rewire/query_wait.h"

#include "workflow/drain_sql.h"

void add_wait_for_queries(Plan *plan, const char *verb, Sql which, int seconds)
{
    Sql queries =
        SQL_FORMAT(plan->arena,
                   "SELECT concat('the query ', query_id) AS blocker FROM system.processes\n"
                   "  WHERE ? AND query_id != queryID() AND moment - elapsed * 1e6 <= start",
                   which);
    Statement wait = plan_statement(plan, PHASE_STABILIZATION, verb, NULL,
                                    drain_briefly_sql(plan->arena, queries, seconds));
    wait.nodes = NODES_EVERY;
    wait.step.doing = "wait for the running queries";
    workflow_add_drain(&plan->workflow, wait, (Strings){0});
}
