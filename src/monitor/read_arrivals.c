/* When the rows of each source arrived, and how far its offsets have come, in one query. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/backfills.h"
#include "monitor/parts.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

#include <inttypes.h>
#include <string.h>

/* Each bucket is a whole number of the first, and the last window is the longest. */
static const struct {
    int64_t seconds, bucket_seconds;
} windows[] = {{3600, 60}, {86400, 1800}, {604800, 10800}};

static const char *clock_column(const Source *source)
{
    return source->roles[source->roles[ROLE_LANDED_AT] ? ROLE_LANDED_AT : ROLE_TIMESTAMP];
}

/* The names of topics cost time to read, and one topic needs none. */
static bool has_several_topics(const Source *source)
{
    return source_is_managed(source) && strchr(source->kafka.topic, ',');
}

/* Rows from files say nothing of whether the topic flows. */
static Sql rows_sql(const Survey *survey, const Source *source, size_t number)
{
    Arena *arena = survey->arena;
    bool is_kafka = source_is_managed(source);
    return SQL_FORMAT(
        arena,
        "SELECT toUInt32(?) AS _stb_source, toUnixTimestamp64Milli(toDateTime64(?, 3)) AS _stb_ms,"
        " ?, ? AS _stb_topic FROM ??",
        NUMBER(number), NAME(clock_column(source)),
        is_kafka ? LITERAL("_replay_partition AS _stb_partition, _replay_offset AS _stb_offset")
                 : LITERAL("0 AS _stb_partition, 0 AS _stb_offset"),
        has_several_topics(source) ? LITERAL("toString(kafka_topic)") : LITERAL("''"),
        relation_everywhere(arena, catalog_relation(survey->catalog, source->relation)),
        LITERAL_IF(is_kafka, " WHERE NOT " IS_BACKFILLED));
}

/* The rows are first counted by the minute, with all that are older than any window in one group.
 */
static Sql arrivals_sql(const Survey *survey, const SqlList *rows)
{
    int64_t now = survey->catalog->now, minute_ms = windows[0].bucket_seconds * 1000;
    SqlBuf sql = {.arena = survey->arena};
    SQL(&sql, "SELECT _stb_source AS source, min(first) AS oldest, max(last) AS newest,\n"
              "  maxMap(map(_stb_partition, high)) AS landed,\n"
              "  sumMap(map(_stb_topic, total)) AS rows_by_topic,\n"
              "  maxMap(map(concat(_stb_topic, ':', toString(_stb_partition)), high))"
              " AS landed_by_topic");
    for (size_t i = 0; i < COUNT(windows); i++)
        SQL(&sql, ",\n  sumMapIf(map(intDiv(minute, ?), total), minute > ?) AS window?",
            NUMBER(windows[i].bucket_seconds / windows[0].bucket_seconds),
            NUMBER((now - windows[i].seconds * 1000) / minute_ms), NUMBER(i));
    SQL(&sql,
        "\nFROM (SELECT _stb_source, _stb_partition, _stb_topic,\n"
        "  intDiv(least(greatest(ifNull(_stb_ms, 0), ?), ?), ?) AS minute, min(_stb_ms) AS first,\n"
        "  max(_stb_ms) AS last, max(_stb_offset) AS high, count() AS total FROM (\n?)\n"
        "  GROUP BY _stb_source, _stb_partition, _stb_topic, minute)\n"
        "GROUP BY source SETTINGS max_threads = 2",
        NUMBER(now - windows[COUNT(windows) - 1].seconds * 1000),
        NUMBER(now + windows[COUNT(windows) - 1].bucket_seconds * 1000), NUMBER(minute_ms),
        sql_join(sql.arena, rows, LITERAL("\nUNION ALL ")));
    return sql_built(&sql);
}

/* The last bucket is the one that is still filling. */
static json_t *throughput_json(Arena *arena, const json_t *row, int64_t now_ms)
{
    int64_t age = (now_ms - row_integer(row, "newest")) / 1000;
    size_t chosen = 0;
    while (chosen + 1 < COUNT(windows) && age >= windows[chosen].seconds)
        chosen++;
    int64_t width = windows[chosen].bucket_seconds, last = now_ms / 1000 / width;
    int64_t first = last - windows[chosen].seconds / width + 1;
    const json_t *buckets = json_object_get(row, text_format(arena, "window%zu", chosen));
    json_t *counts = json_array();
    for (int64_t bucket = first; bucket <= last; bucket++)
        json_array_append_new(
            counts, json_integer(row_integer(buckets, text_format(arena, "%" PRId64, bucket))));
    return JSON_OBJECT({"start", json_integer((json_int_t)first * width * 1000)},
                       {"bucket_seconds", json_integer((json_int_t)width)}, {"counts", counts});
}

static json_t *map_of(const json_t *row, const char *key)
{
    return row ? row_copy(row, key) : json_object();
}

/* `row` is NULL for a source without rows. */
static json_t *arrivals_json(const Survey *survey, const Source *source, const json_t *row)
{
    int64_t now = survey->catalog->now;
    bool by_topic = has_several_topics(source);
    return JSON_OBJECT({"oldest", row_copy(row, "oldest")}, {"newest", row_copy(row, "newest")},
                       {"landed", source_is_managed(source) ? map_of(row, "landed") : NULL},
                       {"rows_by_topic", by_topic ? map_of(row, "rows_by_topic") : NULL},
                       {"landed_by_topic", by_topic ? map_of(row, "landed_by_topic") : NULL},
                       {"freshness", json_text(freshness_name(source->freshness,
                                                              row_integer(row, "newest"), now))},
                       {"throughput", throughput_json(survey->arena, row, now)});
}

/* False, and nothing is added, if the query fails. */
static bool add_arrivals(json_t *by_name, const Survey *survey, const Source *const *sources,
                         size_t count)
{
    SqlList selects = {0};
    for (size_t i = 0; i < count; i++)
        PUSH(survey->arena, selects, rows_sql(survey, sources[i], i));
    json_t *rows = json_queries_rows(survey->queries, arrivals_sql(survey, &selects));
    const json_t **row_of = NEW_ARRAY(survey->arena, const json_t *, count);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t source = (size_t)row_integer(json_array_get(rows, i), "source");
        if (source < count)
            row_of[source] = json_array_get(rows, i);
    }
    for (size_t i = 0; rows && i < count; i++)
        json_object_set_new(by_name, sources[i]->name,
                            arrivals_json(survey, sources[i], row_of[i]));
    return rows != NULL;
}

/* A table that cannot be read, or is too large to share the time, must not cost the others their
 * answers. */
json_t *arrivals_read(const Survey *survey)
{
    json_t *by_name = json_queries_keep(survey->queries, json_object());
    LIST(const Source *) sources = {0};
    EACH(i, survey->manifest->sources) {
        const Source *source = survey->manifest->sources.items[i];
        if (source->relation && catalog_relation(survey->catalog, source->relation) &&
            clock_column(source))
            PUSH(survey->arena, sources, source);
    }
    if (sources.count > 1 && add_arrivals(by_name, survey, sources.items, sources.count))
        return by_name;
    EACH(i, sources) {
        if (!add_arrivals(by_name, survey, &sources.items[i], 1))
            json_object_set_new(
                by_name, sources.items[i]->name,
                JSON_OBJECT({"error", json_text(json_queries_error(survey->queries))}));
    }
    return by_name;
}
