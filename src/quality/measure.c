#include "quality/measure.h"

#include "base/text.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

Rows measure_rows(QuerySeries *measuring, Sql sql, size_t width)
{
    if (measuring->failure.failure)
        return (Rows){0};
    Reply reply = client_read_patiently(measuring->client, measuring->arena, (Request){.sql = sql});
    Rows rows = reply_checked_rows(measuring->arena, &reply, width);
    if (reply.failure)
        measuring->failure = reply;
    return rows;
}

const char *measure_value(QuerySeries *measuring, Sql sql)
{
    Rows rows = measure_rows(measuring, sql, 1);
    return rows.count > 0 ? rows.items[0].items[0] : NULL;
}

int64_t measure_count(QuerySeries *measuring, const Relation *relation)
{
    if (!relation)
        return -1;
    const char *count =
        measure_value(measuring, SQL_FORMAT(measuring->arena, "SELECT count() FROM ?",
                                            merged_rows(measuring->arena, relation)));
    return count ? text_integer(count) : -1;
}

const char *measure_forgive(QuerySeries *measuring)
{
    if (measuring->failure.failure != FAILURE_SERVER)
        return NULL;
    const char *reason = message_without_echo(measuring->arena, measuring->failure.message);
    measuring->failure = (Reply){0};
    return reason;
}

bool merges_rows(Arena *arena, const Relation *relation)
{
    return family_merges_rows(engine_family(arena, relation->engine));
}

Sql merged_rows(Arena *arena, const Relation *relation)
{
    return SQL_FORMAT(arena, "??", relation_everywhere(arena, relation),
                      LITERAL_IF(merges_rows(arena, relation), " FINAL"));
}

bool sums_rows(Arena *arena, const Relation *relation)
{
    const char *family = engine_family(arena, relation->engine);
    return text_equal(family, "SummingMergeTree") || text_equal(family, "AggregatingMergeTree");
}
