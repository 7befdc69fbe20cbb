/* Whether rows have reached each table in the last two minutes. A server may keep either log, both
 * or none, and a log may miss some kinds of insert, so each table takes the best evidence that
 * mentions it. */
#include "base/json.h"
#include "monitor/parts.h"
#include "sql/quote.h"

#define LATELY "now() - INTERVAL 120 SECOND"

/* The newest part that an insert made; failing that, as when all have been merged, the newest. */
static Sql parts_sql(Arena *arena, Sql log, const char *database)
{
    return SQL_FORMAT(
        arena,
        "WITH min_block_number = max_block_number AND data_version = min_block_number AS is_new,\n"
        "  ifNull(maxOrNullIf(modification_time, is_new), max(modification_time)) AS newest\n"
        "SELECT table, newest > " LATELY " AS is_moving, 1000 * toInt64(newest) AS written_at\n"
        "FROM ? WHERE database = ? GROUP BY table",
        log, TEXT(database));
}

static Sql part_log_sql(Arena *arena, Sql log, const char *database)
{
    return SQL_FORMAT(arena,
                      "SELECT table, sum(rows) > 0 AS is_moving FROM ?\n"
                      "WHERE event_date >= yesterday() AND event_time > " LATELY "\n"
                      "  AND event_type = 'NewPart' AND error = 0 AND database = ? GROUP BY table",
                      log, TEXT(database));
}

static Sql views_log_sql(Arena *arena, Sql log, const char *database)
{
    return SQL_FORMAT(
        arena,
        "WITH replaceAll(view_target, '`', '') AS target\n"
        "SELECT substring(target, length(?) + 2) AS table, sum(written_rows) > 0 AS is_moving,\n"
        "  argMax(exception, event_time_microseconds) AS exception\n"
        "FROM ? WHERE event_date >= yesterday() AND event_time > " LATELY "\n"
        "  AND startsWith(target, concat(?, '.')) GROUP BY table",
        TEXT(database), log, TEXT(database));
}

static void add_evidence(JsonQueries *queries, json_t *tables, const json_t *rows,
                         const char *origin)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *name = row_text(row, "table"), *exception = row_text(row, "exception");
        const char *error = exception && *exception
                                ? client_reason(queries->client, queries->diags->arena, exception)
                                : NULL;
        const char *state = row_integer(row, "is_moving") ? "moving" : "idle";
        json_t *known = json_object_get(tables, name);
        json_object_set_new(tables, name,
                            JSON_OBJECT({"state", json_text(error ? "stalled" : state)},
                                        {"origin", json_text(origin)}, {"error", json_text(error)},
                                        {"written_at", json_or_null(json_incref(json_object_get(
                                                           known ? known : row, "written_at")))}));
    }
}

json_t *activity_read(JsonQueries *queries, const Catalog *catalog)
{
    static const struct {
        Sql origin; /* a system table */
        Sql (*sql)(Arena *, Sql, const char *);
    } weakest_first[] = {{LITERAL("parts"), parts_sql},
                         {LITERAL("part_log"), part_log_sql},
                         {LITERAL("query_views_log"), views_log_sql}};
    Arena *arena = queries->diags->arena;
    json_t *tables = json_queries_keep(queries, json_object());
    bool is_known = false;
    for (size_t i = 0; i < COUNT(weakest_first); i++) {
        Sql log = topology_system_table(arena, topology_everyone(&catalog->topology),
                                        weakest_first[i].origin);
        json_t *rows =
            json_queries_rows(queries, weakest_first[i].sql(arena, log, catalog->database));
        add_evidence(queries, tables, rows, sql_text(weakest_first[i].origin));
        is_known |= rows != NULL;
    }
    return is_known ? tables : NULL;
}
