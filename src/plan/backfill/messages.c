#include "plan/backfill/messages.h"

#include "base/text.h"
#include "catalog/backfills.h"
#include "plan/backfill/codes.h"
#include "resource/message_sql.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

#include <string.h>

#define RECORD "_record"
#define CELL_TYPE "Nullable(String)"

static const MessageFields *declared_fields(const BackfillRequest *request)
{
    return &request->source->kafka.decoding.fields;
}

/* Whether each record is a message as it stands. */
static bool is_verbatim(const BackfillRequest *request, const HistoryFile *file)
{
    return declared_fields(request)->count == 0 &&
           (file->format == FILE_JSON || file->format == FILE_LINES);
}

static MessageField field_of(Arena *arena, const char *name, const char *type)
{
    return (MessageField){name, .type = sql_try_parse(arena, sql_parse_type, type)};
}

/* A time without a zone is in UTC, and not in the server's zone. In text, bytes are Base64 already.
 */
static const char *type_in_file(Arena *arena, const SqlNode *type, bool is_text)
{
    Buf out = {.arena = arena};
    Span rest = type->span;
    SQL_WALK(node, type) {
        const char *other =
            is_text && field_type_is_bytes(node)              ? "String"
            : field_type_is(node, "DateTime") && !node->first ? "DateTime('UTC')"
            : field_type_is(node, "DateTime64") && !sql_child(node, AST_STRING)
                ? text_format(arena, "DateTime64(%s, 'UTC')", node->first ? node->first->text : "3")
                : NULL;
        if (!other)
            continue;
        Span before = rest;
        before.end = node->span.start;
        buf_printf(&out, "%s%s", span_text(arena, before), other);
        rest.start = node->span.end;
    }
    buf_add(&out, span_text(arena, rest));
    return buf_text(&out);
}

/* Those that a message's JSON gets. */
static MessageFields landed_fields(Arena *arena, const BackfillRequest *request,
                                   const HistoryFile *file)
{
    const MessageFields *declared = declared_fields(request);
    MessageFields fields = {0};
    EACH(i, *declared)
        PUSH(arena, fields,
             field_of(arena, declared->items[i].name,
                      type_in_file(arena, declared->items[i].type, file->format != FILE_PARQUET)));
    for (size_t i = 0; declared->count == 0 && i < file->columns.count; i++) {
        const Column *column = &file->columns.items[i];
        PUSH(arena, fields, field_of(arena, column->name, column->type ? column->type : CELL_TYPE));
    }
    return fields;
}

static bool is_within(const char *path, const char *name)
{
    return text_starts_with(path, name) && strchr(".", path[strlen(name)]);
}

/* The file's column that is `path`, or that holds it as a nested field. NULL if there is none. */
static const Column *column_with(const HistoryFile *file, const char *path)
{
    const Column *found = columns_find(&file->columns, path);
    for (size_t i = 0; !found && file->format != FILE_CSV && i < file->columns.count; i++)
        found = is_within(path, file->columns.items[i].name) ? &file->columns.items[i] : NULL;
    return found;
}

/* A value of each row. */
typedef struct {
    Sql sql; /* NULL if there is no such value */
    const char *type;
} RowValue;

static RowValue nested_value(Arena *arena, Sql sql, const SqlNode *type, const char *path)
{
    if (!*path)
        return (RowValue){sql, span_text(arena, type->span)};
    SQL_CHILDREN(part, sql_type_plain(type)) {
        if (part->kind == AST_FIELD && is_within(path + 1, part->text))
            return nested_value(arena,
                                SQL_FORMAT(arena, "tupleElement(?, ?)", sql, TEXT(part->text)),
                                part->first, path + 1 + strlen(part->text));
    }
    return (RowValue){0};
}

static RowValue field_value(Arena *arena, const MessageFields *fields, const char *path)
{
    RowValue value = {0};
    for (size_t i = 0; !value.sql && i < fields->count; i++) {
        const MessageField *field = &fields->items[i];
        if (is_within(path, field->name))
            value = nested_value(arena, SQL_FORMAT(arena, MESSAGE_ALIAS ".?", NAME(field->name)),
                                 field->type, path + strlen(field->name));
    }
    return value;
}

static RowValue json_value(Arena *arena, const char *path)
{
    Strings keys = text_split(arena, path, ".");
    Sql plain = SQL_FORMAT(arena, "JSONExtractString(" RECORD ", ?)", TEXT(path));
    return (RowValue){keys.count < 2 ? plain
                                     : SQL_FORMAT(arena,
                                                  "if(JSONHas(" RECORD ", ?), ?, "
                                                  "JSONExtractString(" RECORD ", ?))",
                                                  TEXT(path), plain, sql_texts(arena, &keys)),
                      "String"};
}

/* How a file's rows are read. */
typedef struct {
    MessageFields landed;
    Decoding read; /* those, and the time and the key if they are outside a source's schema */
    RowValue time, key;
} FileDecoding;

static RowValue find_value(Arena *arena, const BackfillRequest *request, const HistoryFile *file,
                           MessageFields *read, const char *path)
{
    if (!path || is_verbatim(request, file))
        return path ? json_value(arena, path) : (RowValue){0};
    const Column *column = column_with(file, path);
    if (!column && file->format != FILE_JSON)
        return (RowValue){0};
    bool is_typed = column && column->type;
    MessageField more =
        field_of(arena, is_typed ? column->name : path, is_typed ? column->type : CELL_TYPE);
    if (!field_value(arena, read, path).sql && !message_fields_find(read, more.name))
        PUSH(arena, *read, more);
    return field_value(arena, read, path);
}

static FileDecoding reading_of(Arena *arena, const BackfillRequest *request,
                               const HistoryFile *file)
{
    FileDecoding reading = {.landed = landed_fields(arena, request, file)};
    MessageFields *read = &reading.read.fields;
    EACH(i, reading.landed)
        PUSH(arena, *read, reading.landed.items[i]);
    reading.time = find_value(arena, request, file, read, request->timestamp_column);
    reading.key = find_value(arena, request, file, read, request->key_column);
    return reading;
}

static void check_value(Diags *diags, const HistoryFile *file, const char *path, RowValue value)
{
    if (!path || value.sql)
        return;
    Strings names = columns_names(diags->arena, &file->columns);
    Diag *diag = diag_error(diags, CODE_FILE_LACKS_COLUMN, NOWHERE, "'%s' has no column '%s'",
                            file->name, path);
    if (!diag_suggest(diag, path, &names))
        diag_hint(diag, "it has %s", text_name_list(diags->arena, &names));
}

/* Many files of one glob would say the same. */
static void warn_once(Diags *diags, const char *message, const char *hint)
{
    EACH(i, diags->list) {
        if (text_equal(diags->list.items[i]->message, message))
            return;
    }
    diag_warning(diags, CODE_COLUMNS_DIFFER, NOWHERE, "%s", message)->hint = hint;
}

static void compare_with_schema(Diags *diags, const BackfillRequest *request,
                                const HistoryFile *file)
{
    Arena *arena = diags->arena;
    const MessageFields *fields = declared_fields(request);
    const char *source = request->source->name;
    Strings absent = {0}, unused = columns_names(arena, &file->columns);
    EACH(i, *fields) {
        const Column *column = column_with(file, fields->items[i].name);
        if (column)
            strings_remove(&unused, column->name);
        else
            PUSH(arena, absent, fields->items[i].name);
    }
    if (request->timestamp_column)
        strings_remove(&unused, request->timestamp_column);
    if (request->key_column)
        strings_remove(&unused, request->key_column);
    if (absent.count == fields->count) {
        diag_hint(diag_error(diags, CODE_FILE_LACKS_COLUMN, NOWHERE,
                             "'%s' has none of the fields of source '%s'", file->name, source),
                  "its schema has %s", text_name_list(arena, &absent));
        return;
    }
    if (absent.count > 0 && file->format != FILE_JSON)
        warn_once(diags,
                  text_format(arena,
                              "a file lacks %s of source '%s', which land as null, zero or empty",
                              text_name_list(arena, &absent), source),
                  NULL);
    if (unused.count > 0)
        warn_once(diags,
                  text_format(arena, "the schema of source '%s' lacks %s, which will not land",
                              source, text_name_list(arena, &unused)),
                  "to keep a column, add it to the schema and build first");
}

bool messages_check(Diags *diags, const BackfillRequest *request, const HistoryFile *file)
{
    size_t errors = diags->errors;
    if (file->format == FILE_LINES && request->source->kafka.decoding.format != FORMAT_RAW)
        diag_hint(diag_error(diags, CODE_BAD_FILE_FORMAT, NOWHERE,
                             "--format lines is for a RawBLOB source, and '%s' is none",
                             request->source->name),
                  "for a JSON object on each line, give --format jsonl");
    EACH(i, file->columns) {
        const Column *column = &file->columns.items[i];
        if (column->type && !sql_try_parse(diags->arena, sql_parse_type, column->type))
            diag_error(diags, CODE_BAD_FILE_FORMAT, NOWHERE,
                       "the column '%s' of '%s' has a type that stb does not know: %s",
                       column->name, file->name, column->type);
    }
    if (diags->errors > errors)
        return false;
    FileDecoding reading = reading_of(diags->arena, request, file);
    check_value(diags, file, request->timestamp_column, reading.time);
    check_value(diags, file, request->key_column, reading.key);
    if (declared_fields(request)->count > 0 && file->columns.count > 0)
        compare_with_schema(diags, request, file);
    return diags->errors == errors;
}

/* A cell is a number only if that gives its text back, so that no zero and no digit is lost. Types
 * that were guessed from the first rows could be wrong for later ones. */
static Sql csv_value(Arena *arena, const MessageFields *fields)
{
    Strings names = {0};
    EACH(i, *fields)
        PUSH(arena, names, fields->items[i].name);
    return SQL_FORMAT(
        arena,
        "concat('{', arrayStringConcat(arrayMap((_label, _cell) -> concat(_label, ':', "
        "ifNull(multiIf(\n"
        "      _cell IN ('true', 'false') OR toString(toInt64OrZero(_cell)) = _cell\n"
        "        OR toString(toUInt64OrZero(_cell)) = _cell\n"
        "        OR (position(_cell, '.') > 0 AND toString(toFloat64OrZero(_cell)) = _cell)\n"
        "        OR (left(_cell, 1) IN ('{', '[') AND isValidJSON(_cell)), _cell,\n"
        "      toJSONString(_cell)), 'null')),\n"
        "    arrayMap(_label -> toJSONString(_label), [?]), [?]), ','), '}')",
        sql_texts(arena, &names), sql_names(arena, &names));
}

static Sql text_sql(Arena *arena, RowValue value)
{
    return value.sql ? SQL_FORMAT(arena, "ifNull(toString(?), '')", value.sql) : LITERAL("''");
}

/* A number counts seconds, milliseconds, microseconds or nanoseconds: whichever gives a time from
 * 1973 on. Text must start with the year, since 01/02/2031 has two meanings. */
static Sql time_sql(Arena *arena, RowValue time)
{
    if (!time.sql)
        return LITERAL("now64(3)");
    TypeFamily family = sql_type_facts(arena, time.type).family;
    if (family == TYPE_DATETIME)
        return SQL_FORMAT(arena, "toDateTime64(?, 3, 'UTC')", time.sql);
    Sql text = text_sql(arena, time);
    Sql whole =
        family == TYPE_INTEGER
            ? SQL_FORMAT(arena, "toInt64(ifNull(?, 0))", time.sql)
            : SQL_FORMAT(arena, "toInt64(toInt128(toDecimal128OrZero(?, 3) AS _exact))", text);
    Sql since_1970 = SQL_FORMAT(
        arena,
        "fromUnixTimestamp64Milli(nullIf(multiIf(\n"
        "      (? AS _count) BETWEEN 100000000 AND 10000000000, ?,\n"
        "      _count BETWEEN 100000000000 AND 10000000000000, _count,\n"
        "      _count BETWEEN 100000000000000 AND 10000000000000000, intDiv(_count, 1000),\n"
        "      _count >= 100000000000000000, intDiv(_count, 1000000), 0), 0), 'UTC')",
        whole,
        family == TYPE_INTEGER ? LITERAL("_count * 1000")
                               : LITERAL("toInt64(toInt128(_exact * 1000))"));
    if (family == TYPE_INTEGER)
        return since_1970;
    return SQL_FORMAT(arena,
                      "if(match(?, '^(19|2[0-2])[0-9]{2}-[0-9]{2}-[0-9]{2}'),\n"
                      "    parseDateTime64BestEffortOrNull(?, 3, 'UTC'),\n    ?)",
                      text, text, since_1970);
}

static const char *server_format(const BackfillRequest *request, const HistoryFile *file)
{
    static const char *const names[] = {[FILE_JSON] = "JSONEachRow",
                                        [FILE_CSV] = "CSVWithNames",
                                        [FILE_PARQUET] = "Parquet",
                                        [FILE_LINES] = "LineAsString"};
    return file->format == FILE_JSON && is_verbatim(request, file) ? "JSONAsString"
                                                                   : names[file->format];
}

Sql messages_table_sql(Arena *arena, const BackfillRequest *request, const HistoryFile *file,
                       const char *format, Sql columns, Secrets secrets)
{
    if (!file->listed)
        return SQL_FORMAT(arena, "input(?)", TEXT(sql_text(columns)));
    Sql arguments = SQL_FORMAT(arena, "?, ?, ?", TEXT(format), TEXT(sql_text(columns)),
                               TEXT(file->upload.encoding ? file->upload.encoding : "none"));
    return SQL_FORMAT(
        arena, "?\n    WHERE ?",
        location_file_sql(arena, &request->location, file->listed, arguments, secrets),
        location_file_condition(arena, &request->location, file->listed));
}

static Sql value_sql(Arena *arena, const BackfillRequest *request, const HistoryFile *file,
                     const FileDecoding *reading)
{
    if (file->format == FILE_LINES)
        return LITERAL("replaceRegexpOne(if(_row = 0 AND startsWith(" RECORD
                       ", '\\xEF\\xBB\\xBF'), "
                       "substring(" RECORD ", 4), " RECORD "), '\\r$', '')");
    if (is_verbatim(request, file))
        return LITERAL(RECORD);
    if (file->format == FILE_CSV && declared_fields(request)->count == 0)
        return csv_value(arena, &reading->landed);
    return message_value(arena, &(Decoding){.fields = reading->landed});
}

/* The settings for JSON are in a subquery, or the models' views would get them too. */
Sql messages_insert_sql(Arena *arena, const BackfillRequest *request, const HistoryFile *file,
                        Sql table, Secrets secrets)
{
    FileDecoding reading = reading_of(arena, request, file);
    const char *format = server_format(request, file);
    bool is_whole = is_verbatim(request, file);
    Sql columns =
        is_whole ? LITERAL(RECORD " String") : message_columns(arena, &reading.read, LITERAL(", "));
    SqlBuf flaws = {.arena = arena}, out = {.arena = arena};
    if (file->format == FILE_CSV)
        SQL(&flaws, "NOT isValidUTF8(_value), ?, ", NUMBER(ROW_NOT_UTF8));
    if (file->format == FILE_JSON && is_whole)
        SQL(&flaws, "NOT isValidJSON(_value), ?, ", NUMBER(ROW_NOT_JSON));
    SQL(&out,
        "INSERT INTO ?\n"
        "SELECT _value, _key, ? + _row, _sent_at, multiIf(?_sent_at IS NULL, ?, 0), _time_text,\n"
        "  now64(3)\n"
        "FROM (\n  SELECT _row, ? AS _value,\n    ? AS _key,\n    ? AS _sent_at,\n"
        "    if(_sent_at IS NULL, ?, '') AS _time_text\n"
        "  FROM (SELECT *, rowNumberInAllBlocks() AS _row FROM ?) AS " MESSAGE_ALIAS "\n"
        "  SETTINGS " MESSAGE_JSON_SETTINGS ")",
        table, NUMBER(file->number * FILE_OFFSETS), sql_built(&flaws), NUMBER(ROW_WITHOUT_TIME),
        value_sql(arena, request, file, &reading), text_sql(arena, reading.key),
        time_sql(arena, reading.time), text_sql(arena, reading.time),
        messages_table_sql(arena, request, file, format, columns, secrets));
    if (!file->listed)
        SQL(&out, "\nFORMAT ?", NAME(format));
    return sql_built(&out);
}

/* A profile may allow errors, and so have rows skipped. */
Settings messages_settings(Arena *arena, const BackfillRequest *request, const HistoryFile *file)
{
    Settings settings = {0};
    PUSH(arena, settings, (Setting){"input_format_allow_errors_num", "0"});
    PUSH(arena, settings, (Setting){"input_format_allow_errors_ratio", "0"});
    if (file->listed) {
        PUSH(arena, settings, (Setting){"parallelize_output_from_storages", "0"});
        PUSH(arena, settings, (Setting){"use_hive_partitioning", "0"});
    }
    if (request->location.kind == LOCATION_WEB)
        PUSH(arena, settings, (Setting){"max_http_get_redirects", "5"});
    if (file->format == FILE_PARQUET)
        PUSH(arena, settings, (Setting){"input_format_parquet_preserve_order", "1"});
    if (file->delimiter) {
        PUSH(arena, settings,
             (Setting){"format_csv_delimiter", text_copy_bytes(arena, &file->delimiter, 1)});
        PUSH(arena, settings, (Setting){"input_format_csv_skip_trailing_empty_lines", "1"});
    }
    if (declared_fields(request)->count > 0 && file->format != FILE_PARQUET) {
        PUSH(arena, settings, (Setting){"date_time_input_format", "best_effort"});
        PUSH(arena, settings, (Setting){"input_format_import_nested_json", "1"});
    }
    return settings;
}

/* Elsewhere the value is the whole row, whichever column gave the time. */
Sql messages_hash_sql(const BackfillRequest *request)
{
    const MessageFields *fields = declared_fields(request);
    const char *time = request->timestamp_column;
    return fields->count > 0 && time && !message_fields_find(fields, time)
               ? LITERAL(
                     "xxh3(concat(value, toString(ifNull(toUnixTimestamp64Milli(sent_at), 0))))")
               : LITERAL("xxh3(value)");
}
