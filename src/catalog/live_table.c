#include "catalog/live_table.h"

#include "base/text.h"
#include "resource/model.h"
#include "sql/canonical.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <ctype.h>

/* The tokens of one entry in the parentheses after CREATE TABLE, less those in nested brackets. */
typedef LIST(SqlToken) Tokens;

static int nesting_of(SqlToken token)
{
    return (sql_token_is(token, "(") || sql_token_is(token, "[")) -
           (sql_token_is(token, ")") || sql_token_is(token, "]"));
}

/* Returns whether another entry follows. */
static bool read_entry(Arena *arena, SqlLexer *lexer, Tokens *entry)
{
    int depth = 0;
    entry->count = 0;
    for (SqlToken token; (token = sql_scan_significant(lexer)).kind != TOKEN_END;) {
        int nesting = nesting_of(token);
        if (depth == 0 && (nesting < 0 || sql_token_is(token, ",")))
            return nesting == 0;
        if (depth == 0 || depth + nesting == 0)
            PUSH(arena, *entry, token);
        depth += nesting;
    }
    return false;
}

static const char *text_between(Arena *arena, const Tokens *entry, size_t first, size_t end)
{
    return first < end
               ? span_text(arena, span_cover(entry->items[first].span, entry->items[end - 1].span))
               : "";
}

static bool starts_clause(SqlToken token)
{
    static const char *const words[] = {"COMMENT", "CODEC", "STATISTICS", "TTL", "SETTINGS"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (sql_token_is(token, words[i]) &&
            isupper((unsigned char)token.span.document->text[token.span.start]))
            return true;
    }
    return false;
}

/* `name` Type [DEFAULT ...] [COMMENT '...'] [CODEC(...)] [STATISTICS(...)] [TTL ...] [SETTINGS
 * (...)]
 */
static void read_column(Arena *arena, const Tokens *entry, Column *column)
{
    for (size_t i = entry->count, end = i; i-- > 2;) {
        SqlToken token = entry->items[i];
        if (!starts_clause(token))
            continue;
        if (sql_token_is(token, "COMMENT"))
            column->comment = text_between(arena, entry, i + 1, end);
        if (sql_token_is(token, "CODEC"))
            column->codec = text_between(arena, entry, i, end);
        if (sql_token_is(token, "TTL"))
            column->ttl = text_between(arena, entry, i + 1, end);
        end = i;
    }
}

/* The server quotes the name of every column, so a bare word begins something else. */
static void read_element(Arena *arena, const Tokens *entry, TableElements *elements)
{
    SqlToken word = entry->items[0];
    TablePart part = sql_token_is(word, "INDEX")        ? PART_INDEX
                     : sql_token_is(word, "PROJECTION") ? PART_PROJECTION
                                                        : PART_CONSTRAINT;
    PUSH(arena, *elements,
         (TableElement){part, sql_token_value(arena, entry->items[1], NULL),
                        text_between(arena, entry, 2, entry->count)});
}

/* What no system table that every user may read has: column TTLs, indexes and projections. */
static void read_entries(Arena *arena, const char *create_sql, TableSpec *spec)
{
    Map columns = {.arena = arena};
    EACH(i, spec->columns)
        map_put(&columns, spec->columns.items[i].name, &spec->columns.items[i]);
    SqlLexer lexer = sql_lexer(span_of_text(arena, create_sql));
    SqlToken token;
    do
        token = sql_scan_significant(&lexer);
    while (token.kind != TOKEN_END && !sql_token_is(token, "("));

    Tokens entry = {0};
    for (bool has_more = true; has_more;) {
        has_more = read_entry(arena, &lexer, &entry);
        if (entry.count < 3)
            continue;
        Column *column = map_get(&columns, sql_token_value(arena, entry.items[0], NULL));
        if (entry.items[0].kind == TOKEN_WORD)
            read_element(arena, &entry, &spec->elements);
        else if (column)
            read_column(arena, &entry, column);
    }
}

/* A server may fill in a Keeper path, or put its own replicated engine in a plain one's place, so
 * replication counts only where the model asks for it and the table lacks it. */
static bool is_replicated_form(Arena *arena, const char *live, const char *declared)
{
    if (!declared || !engine_is_replicated(live))
        return false;
    const SqlNode *left = sql_local_engine(arena, live), *right = sql_local_engine(arena, declared);
    return left && right && text_equal(sql_canonical(arena, left), sql_canonical(arena, right));
}

static Settings settings_as_sql(Arena *arena, const Relation *table, const Settings *declared)
{
    Settings settings = {0};
    EACH(i, table->settings) {
        Setting setting = table->settings.items[i];
        if (text_equal(setting.name, GRANULARITY_SETTING) && text_equal(setting.value, "8192")) {
            const char *wanted = settings_find(declared, setting.name);
            if (!wanted || text_equal_any_case(wanted, "default"))
                continue;
        }
        const SqlNode *value = sql_try_parse(arena, sql_parse_expression, setting.value);
        bool is_bare = (value && value->kind == AST_NUMBER) || text_equal(setting.value, "true") ||
                       text_equal(setting.value, "false");
        setting.value =
            is_bare ? setting.value : sql_text(SQL_FORMAT(arena, "?", TEXT(setting.value)));
        PUSH(arena, settings, setting);
    }
    return settings;
}

TableSpec live_table_spec_for(Arena *arena, const Relation *table, TableSpec live,
                              const TableSpec *declared)
{
    const char *engine = table->engine_sql;
    live.engine =
        engine && is_replicated_form(arena, engine, declared->engine) ? declared->engine : engine;
    live.settings = settings_as_sql(arena, table, &declared->settings);
    return live;
}

TableSpec live_table_spec(Arena *arena, const Relation *table, const TableSpec *declared)
{
    TableSpec spec = {.order_by = table->order_by,
                      .partition_by = table->partition_by,
                      .primary_key = table->primary_key,
                      .sample_by = table->sample_by,
                      .ttl = table->ttl};
    EACH(i, table->columns)
        PUSH(arena, spec.columns, table->columns.items[i]);
    if (table->create_sql)
        read_entries(arena, table->create_sql, &spec);
    return live_table_spec_for(arena, table, spec, declared);
}

TableDiff live_table_shape_diff(Arena *arena, const Relation *table, const Model *model)
{
    TableSpec declared = model_table_spec(arena, model),
              live = live_table_spec(arena, table, &declared);
    TableDiff diff = table_diff(arena, &live, &declared);
    return table_diff_of_shape(arena, &diff);
}
