#include "plan/replay/clone.h"

#include "base/text.h"
#include "plan/replay/history_query.h"
#include "plan/steps/placement.h"

/* It needs the original's settings to take its parts. It would inherit the keys, but in another
 * spelling, and the server compares those as text. */
Sql clone_with_engine_sql(const Plan *plan, const char *name, const Anchor *original, Sql engine)
{
    bool has_parts = text_ends_with(original->family, "MergeTree");
    SqlBuf sql = {.arena = plan->arena};
    SQL(&sql, "CREATE TABLE ? AS ? ENGINE = ?", plan_table(plan, name),
        plan_table(plan, original->name), engine);
    if (has_parts && original->partition_by)
        SQL(&sql, " PARTITION BY ?", sql_parsed(original->partition_by));
    if (has_parts && original->order_by)
        SQL(&sql, " ORDER BY ?", sql_parsed(original->order_by));
    SQL(&sql, "\nSETTINGS ");
    if (has_parts && original->settings_sql)
        SQL(&sql, "?, ", original->settings_sql);
    SQL(&sql, "max_bytes_to_merge_at_max_space_in_pool = 0");
    return sql_built(&sql);
}

Sql clone_table_sql(const Plan *plan, const char *name, const Anchor *original)
{
    return clone_with_engine_sql(plan, name, original, LITERAL("MergeTree"));
}

void add_clone_table(Plan *plan, const char *name, const Relation *live, const char *comment)
{
    Anchor original = anchor_of_table(plan->arena, live);
    Sql sql = clone_table_sql(plan, name, &original);
    if (comment)
        sql = SQL_FORMAT(plan->arena, "?\nCOMMENT ?", sql, TEXT(comment));
    workflow_add(&plan->workflow, creation_statement(plan, PHASE_PREPARATION, "prepare", name, sql))
        ->only_on = nodes_that_have(plan, live);
    if (live->absent_on.count == 0)
        return;
    TableSpec empty = {live->columns, "MergeTree", .order_by = "tuple()"};
    sql = table_create_sql(plan->arena, plan_table(plan, name), &empty, comment);
    workflow_add(&plan->workflow, creation_statement(plan, PHASE_PREPARATION, "prepare", name, sql))
        ->only_on = live->absent_on;
}

void add_clone_links(Plan *plan, const char *name, const char *original, const Relation *live)
{
    Statement linking =
        plan_statement(plan, PHASE_BOUNDARY, "link", name,
                       SQL_FORMAT(plan->arena, "ALTER TABLE ? ATTACH PARTITION ALL FROM ?",
                                  plan_table(plan, name), plan_table(plan, original)));
    linking.step.doing = text_format(plan->arena, "link the parts of '%s'", original);
    linking.only_on = nodes_that_have(plan, live);
    workflow_add(&plan->workflow, linking);
}
