/* What the warehouse knows of a source: its objects, its rows and their pace. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/backfills.h"
#include "monitor/parts.h"
#include "plan/changes/flaws.h"
#include "plan/changes/source_state.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

#include <inttypes.h>
#include <string.h>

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
    /* The names of topics cost time to read, and one topic needs none. */
    if (source_is_managed(source) && strchr(source->kafka.topic, ','))
        SQL(&sql,
            ",\n  sumMap(map(kafka_topic, 1)) AS _stb_topic_rows,\n"
            "  maxMap(map(concat(kafka_topic, ':', toString(_replay_partition)), _replay_offset))"
            " AS _stb_topic_landed");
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

static void add_arrivals(json_t *state, JsonQueries *queries, const Catalog *catalog,
                         const Source *source)
{
    Arena *arena = queries->diags->arena;
    json_t *arrivals = json_queries_row(queries, arrivals_sql(arena, catalog, source));
    if (!arrivals) {
        json_object_set_new(state, "error", json_text(json_queries_error(queries)));
        return;
    }
    const char *freshness =
        freshness_name(source->freshness, row_integer(arrivals, "_stb_newest"), catalog->now);
    JSON_SET(state, {"oldest", row_copy(arrivals, "_stb_oldest")},
             {"newest", row_copy(arrivals, "_stb_newest")},
             {"landed", json_incref(json_object_get(arrivals, "_stb_landed"))},
             {"rows_by_topic", json_incref(json_object_get(arrivals, "_stb_topic_rows"))},
             {"landed_by_topic", json_incref(json_object_get(arrivals, "_stb_topic_landed"))},
             {"freshness", json_text(freshness)},
             {"throughput", throughput_json(arena, arrivals, catalog->now)});
}

/* Why messages cannot get from the topic to the landing table, or NULL. */
static const char *flaw_of(const Catalog *catalog, const Source *source)
{
    const char *needed[] = {source->kafka.table, source->kafka.view};
    for (size_t i = 0; i < COUNT(needed); i++) {
        if (!catalog_relation(catalog, needed[i]))
            return text_format(catalog->arena, "'%s' is missing", needed[i]);
    }
    const char *flaw = inbox_flaw(catalog, source);
    return flaw ? flaw : cluster_source_flaw(catalog, source);
}

json_t *source_read(const Survey *survey, const Source *source)
{
    const Catalog *catalog = survey->catalog;
    const Relation *table = source->relation ? catalog_relation(catalog, source->relation) : NULL;
    json_t *state = JSON_OBJECT({"exists", json_boolean(table != NULL)});
    if (!table)
        return state;
    if (text_ends_with(table->engine, "MergeTree"))
        JSON_SET(state, {"rows", json_integer((json_int_t)table->rows)},
                 {"bytes", json_integer((json_int_t)table->bytes)});
    if (clock_column(source))
        add_arrivals(state, survey->queries, catalog, source);
    if (!source_is_managed(source))
        return state;
    const Relation *consumer = catalog_relation(catalog, source->kafka.table);
    Strings drift = consumer ? source_drifted_settings(catalog, source) : (Strings){0};
    return JSON_SET(state, {"flaw", json_text(flaw_of(catalog, source))},
                    {"drift", json_strings(&drift)},
                    {"consumer", consumer ? consumer_read(survey, source, consumer) : NULL});
}
