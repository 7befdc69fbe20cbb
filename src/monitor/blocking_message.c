/* Finds the message that a source is blocked on. A batch lands before a view throws on it, so the
 * live views' own queries can be run over less and less of it. The project's files play no part,
 * since they may have been corrected already. */
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/backfills.h"
#include "catalog/driver.h"
#include "monitor/parts.h"
#include "operation/send_probes.h"
#include "plan/view_query.h"
#include "sql/quote.h"

enum { SEARCH_MS = 5000, LOOK_BACK_MS = 5 * 60 * 1000, DEEPEST = 64, MOST_RECORDS = 1000 };

typedef struct {
    const Survey *survey;
    const Relation *landing;
    LIST(const Relation *) views; /* from the one on the landing table to the one that throws */
    int64_t code, deadline_ms;
} Search;

static bool find_path(Search *search, const Relation *view, size_t depth)
{
    const Relation *table =
        view->query && depth < DEEPEST ? view_driver(search->survey->arena, view) : NULL;
    bool is_found = table && table == search->landing;
    for (size_t i = 0; table && !is_found && i < table->writers.count; i++)
        is_found = find_path(search, table->writers.items[i], depth + 1);
    if (is_found)
        PUSH(search->survey->arena, search->views, view);
    return is_found;
}

/* What the last view makes of these rows of the landing table. */
static Sql rows_through(const Search *search, Sql rows)
{
    EACH(i, search->views) {
        const Relation *input = i == 0 ? search->landing : search->views.items[i - 1]->target;
        rows = SQL_FORMAT(
            search->survey->arena, "(\n?\n)",
            view_query_over_rows(search->survey->catalog, search->views.items[i], input, rows));
    }
    return rows;
}

static Sql part_of_batch(const Search *search, const json_t *batch, int64_t first, int64_t last)
{
    Arena *arena = search->survey->arena;
    return SQL_FORMAT(
        arena,
        "(SELECT * FROM ? WHERE kafka_topic = ? AND _replay_partition = ?\n"
        "  AND _replay_offset BETWEEN ? AND ? AND toUnixTimestamp64Milli(_replay_landed_at) = ?)",
        relation_everywhere(arena, search->landing), TEXT(row_text(batch, "topic")),
        NUMBER(row_integer(batch, "partition")), NUMBER(first), NUMBER(last),
        NUMBER(row_integer(batch, "landed_at")));
}

/* Any other failure, such as a missing grant, blames no message. */
static bool throws_on(const Search *search, Sql rows)
{
    const Survey *survey = search->survey;
    int64_t left_ms = search->deadline_ms - clock_ms();
    if (left_ms <= 0)
        return false;
    Sql sql = SQL_FORMAT(survey->arena, "SELECT sum(ignore(*)) FROM ?", rows_through(search, rows));
    Reply reply = probe_send(survey->queries->client, survey->arena, sql, left_ms);
    return reply.failure == FAILURE_SERVER && reply.code == search->code;
}

static bool throws(const Search *search, const json_t *batch, int64_t first, int64_t last)
{
    return throws_on(search, part_of_batch(search, batch, first, last));
}

/* A message may hold several records. Returns the one that throws, or else the first. */
static const json_t *record_to_blame(const Search *search, Sql message)
{
    Arena *arena = search->survey->arena;
    const json_t *records = json_queries_rows(
        search->survey->queries,
        SQL_FORMAT(arena,
                   "SELECT DISTINCT hex(sipHash128(kafka_value)) AS hash,\n"
                   "  leftUTF8(toValidUTF8(kafka_value), 200) AS preview FROM ? LIMIT ?",
                   message, NUMBER(MOST_RECORDS)));
    for (size_t i = 0; json_array_size(records) > 1 && i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        if (throws_on(search,
                      SQL_FORMAT(arena, "(SELECT * FROM ? WHERE hex(sipHash128(kafka_value)) = ?)",
                                 message, TEXT(row_text(record, "hash")))))
            return record;
    }
    return json_array_get(records, 0);
}

/* The first offset that throws by itself, or -1. An error that needs no row has none. */
static int64_t bisect(const Search *search, const json_t *batch)
{
    int64_t first = row_integer(batch, "first"), last = row_integer(batch, "last");
    if (!throws(search, batch, first, last) || throws(search, batch, last + 1, last + 1))
        return -1;
    while (first < last) {
        int64_t middle = first + (last - first) / 2;
        if (throws(search, batch, first, middle))
            last = middle;
        else
            first = middle + 1;
    }
    return throws(search, batch, first, first) ? first : -1;
}

/* For each partition, the offsets that it delivered last. */
static json_t *last_batches(const Search *search)
{
    const Survey *survey = search->survey;
    return json_queries_rows(
        survey->queries,
        SQL_FORMAT(survey->arena,
                   "SELECT kafka_topic AS topic, _replay_partition AS partition,\n"
                   "  toUnixTimestamp64Milli(_replay_landed_at) AS landed_at,\n"
                   "  min(_replay_offset) AS first, max(_replay_offset) AS last\n"
                   "FROM ? WHERE _replay_landed_at > fromUnixTimestamp64Milli(toInt64(?)) AND "
                   "NOT " IS_BACKFILLED "\n"
                   "GROUP BY topic, partition, landed_at\n"
                   "ORDER BY topic, partition, landed_at DESC LIMIT 1 BY topic, partition",
                   relation_everywhere(survey->arena, search->landing),
                   NUMBER(survey->catalog->now - LOOK_BACK_MS)));
}

json_t *blocking_message_find(const Survey *survey, const Source *source, const Relation *view,
                              int64_t code)
{
    Search search = {survey, catalog_relation(survey->catalog, source->relation), .code = code,
                     .deadline_ms = clock_ms() + SEARCH_MS};
    json_t *batches = find_path(&search, view, 0) ? last_batches(&search) : NULL;
    for (size_t i = 0; i < json_array_size(batches); i++) {
        const json_t *batch = json_array_get(batches, i);
        int64_t offset = bisect(&search, batch);
        if (offset < 0)
            continue;
        const json_t *row = record_to_blame(&search, part_of_batch(&search, batch, offset, offset));
        return JSON_OBJECT({"topic", row_copy(batch, "topic")},
                           {"partition", row_copy(batch, "partition")},
                           {"offset", json_integer(offset)}, {"preview", row_copy(row, "preview")});
    }
    return NULL;
}
