/* What the warehouse knows of a source: its rows, their pace, and its consumers. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/backfills.h"
#include "resource/source_kind.h"
#include "server/documents.h"
#include "sql/quote.h"

#include <inttypes.h>

static const struct {
    int64_t seconds, bucket_seconds;
} windows[] = {{3600, 60}, {86400, 1800}, {604800, 10800}};

const char *freshness_name(Freshness policy, int64_t newest_ms, int64_t now_ms)
{
    int64_t age = (now_ms - newest_ms) / 1000;
    if (policy.warn_after < 0 && policy.error_after < 0)
        return NULL;
    if (newest_ms == 0 || (policy.error_after >= 0 && age > policy.error_after))
        return "stalled";
    return policy.warn_after >= 0 && age > policy.warn_after ? "lagging" : "fresh";
}

json_t *consumers_read(PageQueries *queries, const Catalog *catalog)
{
    Arena *arena = queries->diags->arena;
    json_t *rows = page_queries_rows(
        queries,
        SQL_FORMAT(arena,
                   "WITH arrayFilter((text, time) -> time >= last_commit_time\n"
                   "  AND time > now() - 300, exceptions.text, exceptions.time) AS errors\n"
                   "SELECT table, length(assignments.partition_id) AS partitions,\n"
                   "  num_messages_read AS messages, errors[-1] AS error,\n"
                   "  nullIf(1000 * toInt64(last_commit_time), 0) AS committed_at,\n"
                   "  toBool(last_commit_time < now() - 300 AND length(errors) >= 3) AS is_stuck\n"
                   "FROM ? WHERE database = ? ORDER BY table, consumer_id",
                   topology_system_table(arena, topology_everyone(&catalog->topology),
                                         LITERAL("kafka_consumers")),
                   TEXT(catalog->database)));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *error = row_text(row, "error");
        json_object_set_new(
            row, "error",
            json_text(error && *error ? client_reason(queries->client, arena, error) : NULL));
    }
    return rows;
}

static const char *clock_column(const Source *source)
{
    return source->roles[source->roles[ROLE_LANDED_AT] ? ROLE_LANDED_AT : ROLE_TIMESTAMP];
}

/* One pass over the table gives its span of time, the counts of all windows, and its offsets. */
static Sql arrivals_sql(Arena *arena, const Catalog *catalog, const Source *source)
{
    SqlBuf sql = {.arena = arena};
    SQL(&sql,
        "WITH toUnixTimestamp64Milli(toDateTime64(?, 3)) AS _stb_ms\n"
        "SELECT minOrNull(_stb_ms) AS _stb_oldest, maxOrNull(_stb_ms) AS _stb_newest",
        NAME(clock_column(source)));
    for (size_t i = 0; i < COUNT(windows); i++)
        SQL(&sql,
            ",\n  sumMapIf(map(intDiv(ifNull(_stb_ms, 0), ?), 1), _stb_ms > ?) AS _stb_window?",
            NUMBER(windows[i].bucket_seconds * 1000),
            NUMBER(catalog->now - windows[i].seconds * 1000), NUMBER(i));
    if (source_is_managed(source))
        SQL(&sql, ",\n  maxMap(map(_replay_partition, _replay_offset)) AS _stb_landed");
    /* Rows from files say nothing of whether the topic flows. */
    SQL(&sql, "\nFROM ?? SETTINGS max_threads = 2",
        relation_everywhere(arena, catalog_relation(catalog, source->relation)),
        LITERAL_IF(source_is_managed(source), " WHERE NOT " IS_BACKFILLED));
    return sql_built(&sql);
}

/* The last bucket is the one that is still filling. */
static json_t *throughput_json(Arena *arena, const json_t *arrivals, int64_t now_ms)
{
    int64_t age = (now_ms - row_integer(arrivals, "_stb_newest")) / 1000;
    size_t chosen = 0;
    while (chosen + 1 < COUNT(windows) && age >= windows[chosen].seconds)
        chosen++;
    int64_t width = windows[chosen].bucket_seconds, last = now_ms / 1000 / width;
    int64_t first = last - windows[chosen].seconds / width + 1;
    const json_t *buckets = json_object_get(arrivals, text_format(arena, "_stb_window%zu", chosen));
    json_t *counts = json_array();
    for (int64_t bucket = first; bucket <= last; bucket++)
        json_array_append_new(
            counts, json_integer(row_integer(buckets, text_format(arena, "%" PRId64, bucket))));
    return JSON_OBJECT({"start", json_integer((json_int_t)first * width * 1000)},
                       {"bucket_seconds", json_integer((json_int_t)width)}, {"counts", counts});
}

static void add_arrivals(json_t *state, PageQueries *queries, const Catalog *catalog,
                         const Source *source)
{
    Arena *arena = queries->diags->arena;
    json_t *arrivals = page_queries_row(queries, arrivals_sql(arena, catalog, source));
    if (!arrivals) {
        json_object_set_new(state, "error", json_text(page_queries_error(queries)));
        return;
    }
    const char *freshness =
        freshness_name(source->freshness, row_integer(arrivals, "_stb_newest"), catalog->now);
    JSON_SET(state, {"oldest", json_or_null(json_incref(json_object_get(arrivals, "_stb_oldest")))},
             {"newest", json_or_null(json_incref(json_object_get(arrivals, "_stb_newest")))},
             {"landed", json_incref(json_object_get(arrivals, "_stb_landed"))},
             {"freshness", json_text(freshness)},
             {"throughput", throughput_json(arena, arrivals, catalog->now)});
}

static json_t *consumer_json(const Relation *table, const json_t *consumers)
{
    bool is_stuck = false;
    const char *error = NULL;
    for (size_t i = 0; i < json_array_size(consumers); i++) {
        const json_t *row = json_array_get(consumers, i);
        if (!text_equal(row_text(row, "table"), table->name) || !row_text(row, "error"))
            continue;
        is_stuck |= json_is_true(json_object_get(row, "is_stuck"));
        error = row_text(row, "error");
    }
    const char *state = relation_is_paused(table) ? "paused"
                        : is_stuck                ? "stuck"
                        : table->consumer_error   ? "failing"
                        : consumers               ? "consuming"
                                                  : "unknown";
    return JSON_OBJECT({"state", json_text(state)},
                       {"error", json_text(table->consumer_error ? table->consumer_error : error)},
                       {"group", json_text(settings_find(&table->settings, "kafka_group_name"))});
}

json_t *source_state_json(PageQueries *queries, const Catalog *catalog, const Source *source,
                          const json_t *consumers)
{
    const Relation *table = source->relation ? catalog_relation(catalog, source->relation) : NULL;
    json_t *state = JSON_OBJECT({"exists", json_boolean(table != NULL)});
    if (!table)
        return state;
    if (text_ends_with(table->engine, "MergeTree"))
        JSON_SET(state, {"rows", json_integer((json_int_t)table->rows)},
                 {"bytes", json_integer((json_int_t)table->bytes)});
    if (clock_column(source))
        add_arrivals(state, queries, catalog, source);
    const Relation *consumer =
        source_is_managed(source) ? catalog_relation(catalog, source->kafka.table) : NULL;
    if (consumer)
        json_object_set_new(state, "consumer", consumer_json(consumer, consumers));
    return state;
}
