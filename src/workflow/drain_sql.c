#include "workflow/drain_sql.h"

#include "catalog/topology.h"
#include "sql/quote.h"

/* Another replica's clock may be ahead of this one's. */
#define CLOCK_MARGIN " + 1000000"

/* Times are microseconds of the server's clock. The first round is sent with since = 0, which
 * stands for now, and returns that moment for the later rounds. */
#define ROUND_SQL                                                                                  \
    "WITH toUnixTimestamp64Micro(now64(6)) AS moment,\n"                                           \
    "  if({since:Int64} = 0, moment, {since:Int64}) AS start\n"                                    \
    "SELECT start, min(blocker) FROM (\n"

Sql drain_sql(Arena *arena, const Strings *consumers, const char *unlisted)
{
    SqlBuf sql = {.arena = arena};
    SQL(&sql,
        ROUND_SQL "  SELECT concat('the insert ', query_id, ' of user ', user) AS blocker\n"
                  "  FROM ?\n"
                  "  WHERE query_kind IN ('Insert', 'AsyncInsertFlush')"
                  " AND moment - elapsed * 1e6 <= start\n",
        topology_system_table(arena, unlisted, LITERAL("processes")));
    /* A cycle chooses its views just before it takes its consumer, so one that is not in use yet
     * counts as idle only if it stays so for a moment. */
    if (consumers->count > 0)
        SQL(&sql,
            "  UNION ALL\n"
            "  SELECT concat('the current batch of ', database, '.', table)\n"
            "  FROM ?\n"
            "  WHERE concat(database, '.', table) IN (?)\n"
            "    AND toUnixTimestamp64Micro(last_used) <= start?\n"
            "    AND (is_currently_used OR moment < start + 200000)\n",
            topology_system_table(arena, unlisted, LITERAL("kafka_consumers")),
            sql_texts(arena, consumers), LITERAL_IF(unlisted, CLOCK_MARGIN));
    SQL(&sql, ")");
    return sql_built(&sql);
}

/* The task runs from before a cycle looks whether the table is stopped until after it has taken and
 * returned its consumer. So once the task is seen at rest, no further cycle begins. */
Sql drain_stopped_sql(Arena *arena, const char *database, const char *table)
{
    Sql is_ours = SQL_FORMAT(arena, "database = ? AND table = ?", TEXT(database), TEXT(table));
    return SQL_FORMAT(
        arena,
        "SELECT 0, min(concat('the current batch of ', database, '.', table)) FROM (\n"
        "  SELECT database, table FROM system.background_schedule_pool\n"
        "  WHERE ? AND executing\n"
        "  UNION ALL\n"
        "  SELECT database, table FROM system.kafka_consumers\n"
        "  WHERE ? AND is_currently_used\n)",
        is_ours, is_ours);
}

Sql drain_briefly_sql(Arena *arena, Sql blockers, int seconds)
{
    return SQL_FORMAT(arena, ROUND_SQL "  ?\n) WHERE moment < start + ?000000", blockers,
                      NUMBER(seconds));
}
