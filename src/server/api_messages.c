/* The message browser. It reads a landing table, never Kafka, so it cannot move an offset. */
#include "base/json.h"
#include "base/text.h"
#include "resource/source_kind.h"
#include "server/api.h"
#include "server/message_path.h"
#include "sql/quote.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_ROWS = 50, MOST_ROWS = 500, MOST_COLUMNS = 4, MOST_FILTERS = 16 };

#define PREVIEW_BYTES "512"
#define LARGEST_RECORD "16777216"
#define MOST_VALUES "20"

/* A position may have many rows (see plan/replay/deliveries.h). `record` tells apart those that
 * differ. */
#define FACTS                                                                                      \
    "_replay_partition AS partition, _replay_offset AS offset, length(kafka_value) AS bytes,\n"    \
    "  toUnixTimestamp64Milli(_replay_landed_at) AS landed_at, kafka_topic AS topic,\n"            \
    "  toUnixTimestamp64Milli(_replay_timestamp) AS sent_at,\n"                                    \
    "  left(hex(sipHash128(kafka_topic, _replay_landed_at, kafka_key, kafka_value)), 16) AS "      \
    "record"

#define PREVIEWS                                                                                   \
    "left(kafka_key, " PREVIEW_BYTES ") AS key, left(kafka_value, " PREVIEW_BYTES ") AS preview"

static Sql landing_table(Call *call)
{
    const Source *source = manifest_source(call->manifest, call->name);
    if (source_is_managed(source))
        return call_whole_table(call, source->relation);
    call_refuse(call, HTTP_NOT_FOUND, "there is no Kafka source '%s'", call->name);
    return LITERAL("");
}

/* Floats decide only what whole numbers and decimals cannot, since they round. */
static Sql number_test(Call *call, Sql subject, bool is_greater, const char *text)
{
    char *end;
    double approximate = strtod(text, &end);
    if (!*text || text[strspn(text, "0123456789+-.eE")] || *end || !isfinite(approximate))
        call_refuse(call, HTTP_BAD_REQUEST, "'%s' is not a number", text);
    Sql sign = is_greater ? LITERAL(">") : LITERAL("<");
    return SQL_FORMAT(
        call->arena,
        "arrayExists((a, b) -> ifNull(multiIf(toFloat64OrNull(a) IS NULL, 0,\n"
        "  greatest(length(a), length(b)) < 77 AND toInt256OrNull(a) != toInt256OrNull(b),"
        " toInt256OrNull(a) ? toInt256OrNull(b),\n"
        "  toDecimal256OrNull(a, 38) != toDecimal256OrNull(b, 38),"
        " toDecimal256OrNull(a, 38) ? toDecimal256OrNull(b, 38),\n"
        "  toFloat64OrNull(a) ? toFloat64OrNull(b)), 0), [?], [?])",
        sign, sign, sign, subject, TEXT(text));
}

static Sql comparison(Call *call, Sql subject, const char *test, const char *text)
{
    Arena *arena = call->arena;
    if (text_equal(test, "equals"))
        return SQL_FORMAT(arena, "? = ?", subject, TEXT(text));
    if (text_equal(test, "differs"))
        return SQL_FORMAT(arena, "ifNull(? != ?, 1)", subject, TEXT(text));
    if (text_equal(test, "contains"))
        return SQL_FORMAT(arena, "position(?, ?) > 0", subject, TEXT(text));
    if (text_equal(test, "starts_with"))
        return SQL_FORMAT(arena, "startsWith(?, ?)", subject, TEXT(text));
    if (text_equal(test, "greater") || text_equal(test, "less"))
        return number_test(call, subject, text_equal(test, "greater"), text);
    call_refuse(call, HTTP_BAD_REQUEST, "a filter has no test '%s'", test ? test : "");
    return LITERAL("0");
}

static Sql filter_sql(Call *call, const json_t *filter)
{
    const char *field = call_text(call, filter, "field"), *test = call_text(call, filter, "test");
    const char *path = call_text(call, filter, "path"), *text = call_text(call, filter, "text");
    text = text ? text : "";
    if (text_equal(field, "key") || text_equal(field, "value"))
        return comparison(call,
                          text_equal(field, "key") ? LITERAL("kafka_key") : LITERAL("kafka_value"),
                          test, text);
    if (text_equal(field, "header_name") || text_equal(field, "header_value"))
        return SQL_FORMAT(
            call->arena, "arrayExists(header -> ?, ?)",
            comparison(call, LITERAL("header"), test, text),
            NAME(text_equal(field, "header_name") ? "kafka_header_keys" : "kafka_header_values"));
    if (!text_equal(field, "json"))
        call_refuse(call, HTTP_BAD_REQUEST, "a filter has no field '%s'", field ? field : "");
    if (text_equal(test, "exists"))
        return SQL_FORMAT(call->arena, "notEmpty(?)", message_path_json(call, path));
    return comparison(call, message_path_text(call, path), test, text);
}

/* A page sends as text a number that JavaScript would round. */
static bool read_whole(const json_t *value, int64_t *whole)
{
    *whole = json_integer_value(value);
    return json_is_integer(value) ||
           (json_is_string(value) && text_to_integer(json_string_value(value), whole));
}

/* `left` and the number at `key`, if the body has one. */
static void add_bound(Call *call, SqlList *conditions, const char *key, Sql left)
{
    const json_t *value = json_object_get(call->body, key);
    int64_t bound;
    if (read_whole(value, &bound))
        PUSH(call->arena, *conditions, SQL_FORMAT(call->arena, "? ?", left, NUMBER(bound)));
    else if (value && !json_is_null(value))
        call_refuse(call, HTTP_BAD_REQUEST, "'%s' must be a whole number", key);
}

/* `column` equals the text at `key`, if the body has one. */
static void add_match(Call *call, SqlList *conditions, const char *key, Sql column)
{
    const char *text = call_text(call, call->body, key);
    if (text)
        PUSH(call->arena, *conditions, SQL_FORMAT(call->arena, "? = ?", column, TEXT(text)));
}

static void add_partitions(Call *call, SqlList *conditions)
{
    const json_t *list = call_list(call, call->body, "partitions");
    SqlList numbers = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_integer(json_array_get(list, i)))
            call_refuse(call, HTTP_BAD_REQUEST, "a partition is a whole number");
        PUSH(call->arena, numbers,
             SQL_FORMAT(call->arena, "?", NUMBER(json_integer_value(json_array_get(list, i)))));
    }
    if (numbers.count > 0)
        PUSH(call->arena, *conditions,
             SQL_FORMAT(call->arena, "_replay_partition IN (?)",
                        sql_join(call->arena, &numbers, LITERAL(", "))));
}

/* The window and the filters, all of which must hold. */
static Sql conditions_sql(Call *call)
{
    Arena *arena = call->arena;
    SqlList conditions = {0};
    PUSH(arena, conditions, LITERAL("1"));
    add_match(call, &conditions, "topic", LITERAL("kafka_topic"));
    add_partitions(call, &conditions);
    bool is_by_broker = text_equal(call_text(call, call->body, "clock"), "sent_at");
    Sql clock = SQL_FORMAT(arena, "toUnixTimestamp64Milli(?)",
                           NAME(is_by_broker ? "_replay_timestamp" : "_replay_landed_at"));
    add_bound(call, &conditions, "from", SQL_FORMAT(arena, "? >=", clock));
    add_bound(call, &conditions, "to", SQL_FORMAT(arena, "? <=", clock));
    add_bound(call, &conditions, "first_offset", LITERAL("_replay_offset >="));
    add_bound(call, &conditions, "last_offset", LITERAL("_replay_offset <="));
    const json_t *filters = call_list(call, call->body, "filters");
    if (json_array_size(filters) > MOST_FILTERS)
        call_refuse(call, HTTP_BAD_REQUEST, "there may be %d filters at most", MOST_FILTERS);
    for (size_t i = 0; i < json_array_size(filters) && !call->diags->errors; i++) {
        Sql condition = filter_sql(call, json_array_get(filters, i));
        PUSH(arena, conditions, condition);
    }
    return sql_join(arena, &conditions, LITERAL("\n  AND "));
}

/* The last row's place in the order of the list, so that pages cannot overlap, and how many rows of
 * that place have been shown. Without that count, all of them have. */
typedef struct {
    json_int_t landed_at, partition;
    int64_t offset;
    json_int_t shown;
    bool is_set;
} Cursor;

static Cursor read_cursor(Call *call)
{
    const json_t *list = call_list(call, call->body, "cursor");
    Cursor cursor = {.is_set = list != NULL};
    const char *form = json_array_size(list) == 3 ? "[I, I, o!]" : "[I, I, o, I!]";
    json_t *offset;
    if (list && (json_unpack((json_t *)list, form, &cursor.landed_at, &cursor.partition, &offset,
                             &cursor.shown) != 0 ||
                 !read_whole(offset, &cursor.offset) || cursor.shown < 0))
        call_refuse(call, HTTP_BAD_REQUEST, "that is not a cursor");
    return cursor;
}

static Sql from_cursor(Call *call, Cursor cursor)
{
    return !cursor.is_set
               ? LITERAL("1")
               : SQL_FORMAT(call->arena, "(landed_at, offset, partition) ? (?, ?, ?)",
                            cursor.shown ? LITERAL("<=") : LITERAL("<"), NUMBER(cursor.landed_at),
                            NUMBER(cursor.offset), NUMBER(cursor.partition));
}

static json_t *cursor_after(const json_t *rows, Cursor cursor)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        Cursor own = {row_integer(row, "landed_at"), row_integer(row, "partition"),
                      .offset = row_integer(row, "offset")};
        if (own.landed_at != cursor.landed_at || own.partition != cursor.partition ||
            own.offset != cursor.offset)
            cursor = own;
        cursor.shown++;
    }
    return json_pack("[I, I, I, I]", cursor.landed_at, cursor.partition, (json_int_t)cursor.offset,
                     cursor.shown);
}

static Sql columns_sql(Call *call)
{
    Strings paths = call_texts(call, call->body, "columns");
    SqlList cells = {0};
    if (paths.count > MOST_COLUMNS)
        call_refuse(call, HTTP_BAD_REQUEST, "there may be %d columns at most", MOST_COLUMNS);
    EACH(i, paths)
        PUSH(call->arena, cells,
             SQL_FORMAT(call->arena, "left(?, " PREVIEW_BYTES ")",
                        message_path_text(call, paths.items[i])));
    return sql_join(call->arena, &cells, LITERAL(", "));
}

/* NULL after a mistake in the request or a failure, which is reported. */
static json_t *ask(Call *call, Sql sql)
{
    if (call->diags->errors)
        return NULL;
    json_t *rows = json_queries_rows_if_any(&call->queries, sql);
    return rows ? rows : call_failed_to(call, "read the messages");
}

static json_t *api_messages(Call *call)
{
    int64_t limit = call_integer(call, call->body, "limit", USUAL_ROWS);
    if (limit < 1 || limit > MOST_ROWS)
        return call_refuse(call, HTTP_BAD_REQUEST, "a page has 1 to %d messages", MOST_ROWS);
    Cursor cursor = read_cursor(call);
    json_t *rows = ask(
        call,
        SQL_FORMAT(call->arena,
                   "SELECT " FACTS ",\n  " PREVIEWS ", [?] AS cells\n"
                   "FROM ? WHERE ? AND ?\n"
                   "ORDER BY landed_at DESC, offset DESC, partition DESC, record LIMIT ? OFFSET ?",
                   columns_sql(call), landing_table(call), conditions_sql(call),
                   from_cursor(call, cursor), NUMBER(limit + 1), NUMBER(cursor.shown)));
    if (!rows)
        return NULL;
    bool has_more = json_array_remove(rows, (size_t)limit) == 0;
    return JSON_OBJECT({"messages", json_incref(rows)},
                       {"cursor", json_or_null(has_more ? cursor_after(rows, cursor) : NULL)});
}

/* A partition and an offset, and as much of the topic and the record as the body gives. */
static Sql place_sql(Call *call)
{
    SqlList conditions = {0};
    add_bound(call, &conditions, "partition", LITERAL("_replay_partition ="));
    add_bound(call, &conditions, "offset", LITERAL("_replay_offset ="));
    if (conditions.count < 2 && !call->diags->errors)
        call_refuse(call, HTTP_BAD_REQUEST, "give a 'partition' and an 'offset'");
    add_match(call, &conditions, "topic", LITERAL("kafka_topic"));
    add_match(call, &conditions, "record", LITERAL("record"));
    return sql_join(call->arena, &conditions, LITERAL(" AND "));
}

static json_t *api_message(Call *call)
{
    json_t *rows =
        ask(call,
            SQL_FORMAT(call->arena,
                       "SELECT " FACTS ",\n  kafka_key AS key, left(kafka_value, " LARGEST_RECORD
                       ") AS value,\n"
                       "  kafka_header_keys AS header_names, kafka_header_values AS header_values\n"
                       "FROM ? WHERE ? ORDER BY topic, landed_at, record LIMIT 1",
                       landing_table(call), place_sql(call)));
    if (rows && json_array_size(rows) == 0)
        return call_refuse(call, HTTP_NOT_FOUND, "that message is not retained");
    return json_incref(json_array_get(rows, 0));
}

/* The records that a place may mean, each once however often it was delivered. */
static json_t *api_message_records(Call *call)
{
    json_t *rows =
        ask(call, SQL_FORMAT(call->arena,
                             "SELECT " FACTS ",\n  " PREVIEWS "\n"
                             "FROM ? WHERE ? ORDER BY topic, landed_at, record\n"
                             "LIMIT 1 BY topic, sipHash128(kafka_key, kafka_value) LIMIT ?",
                             landing_table(call), place_sql(call), NUMBER(MOST_ROWS + 1)));
    if (!rows)
        return NULL;
    bool has_more = json_array_remove(rows, MOST_ROWS) == 0;
    return JSON_OBJECT({"records", json_incref(rows)}, {"has_more", json_boolean(has_more)});
}

/* The commonest values of a path, after the count of messages that have none. */
static json_t *api_message_values(Call *call)
{
    json_t *rows = ask(
        call, SQL_FORMAT(call->arena,
                         "SELECT left(?, " PREVIEW_BYTES ") AS value, count() AS count FROM ?\n"
                         "WHERE ? GROUP BY value\n"
                         "ORDER BY value IS NULL DESC, count DESC, value LIMIT 1 + " MOST_VALUES,
                         message_path_text(call, call_text(call, call->body, "path")),
                         landing_table(call), conditions_sql(call)));
    if (!rows)
        return NULL;
    const json_t *first = json_array_get(rows, 0);
    int64_t nulls = first && !row_text(first, "value") ? row_integer(first, "count") : 0;
    json_array_remove(rows, nulls ? 0 : (size_t)text_integer(MOST_VALUES));
    return JSON_OBJECT({"values", json_incref(rows)},
                       {"null_count", json_integer((json_int_t)nulls)});
}

#define MESSAGE_KEYS "topic partitions clock from to first_offset last_offset filters"
#define PLACE_KEYS "topic partition offset record"

const Route message_routes[] = {
    {"sources/*/messages", api_messages, NEEDS_WAREHOUSE, MESSAGE_KEYS " columns limit cursor"},
    {"sources/*/values", api_message_values, NEEDS_WAREHOUSE, MESSAGE_KEYS " path"},
    {"sources/*/message", api_message, NEEDS_WAREHOUSE, PLACE_KEYS},
    {"sources/*/records", api_message_records, NEEDS_WAREHOUSE, PLACE_KEYS},
    {0},
};
