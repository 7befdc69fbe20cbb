#include "catalog/definition.h"

#include "base/text.h"
#include "sql/lexer.h"
#include "sql/parser.h"

#include <string.h>

/* Walks the tokens of a definition. The server wrote it, so it is regular: keywords are in upper
 * case and every table has its database. */
typedef struct {
    Catalog *catalog;
    SqlLexer lexer;
    SqlToken token;
    int depth; /* of parentheses */
} DefinitionCursor;

static bool at_symbol(const DefinitionCursor *text, char symbol)
{
    Span span = text->token.span;
    return text->token.kind == TOKEN_SYMBOL && span.document->text[span.start] == symbol;
}

static void advance(DefinitionCursor *text)
{
    text->depth += at_symbol(text, '(') - at_symbol(text, ')');
    text->token = sql_scan_significant(&text->lexer);
}

static DefinitionCursor definition_open(Catalog *catalog, const char *definition)
{
    DefinitionCursor text = {catalog, sql_lexer(span_of_text(catalog->arena, definition)),
                             .depth = 0};
    text.token = sql_scan_significant(&text.lexer);
    return text;
}

static bool at_end(const DefinitionCursor *text)
{
    return text->token.kind == TOKEN_END;
}

static bool at_keyword(const DefinitionCursor *text, const char *keyword)
{
    Span span = text->token.span;
    return span.end - span.start == strlen(keyword) &&
           memcmp(span.document->text + span.start, keyword, strlen(keyword)) == 0;
}

static const char *take_value(DefinitionCursor *text)
{
    const char *value = sql_token_value(text->catalog->arena, text->token, NULL);
    advance(text);
    return value;
}

/* Reads `database<separator>table`. If that is not what follows, returns NULL and stays. */
static Relation *take_table(DefinitionCursor *text, const char *separator)
{
    DefinitionCursor ahead = *text;
    if (ahead.token.kind == TOKEN_SYMBOL)
        return NULL;
    advance(&ahead);
    if (!sql_token_is(ahead.token, separator))
        return NULL;
    const char *database = sql_token_value(text->catalog->arena, text->token, NULL);
    advance(&ahead);
    const char *name = take_value(&ahead);
    *text = ahead;
    return catalog_mention(text->catalog, database, name);
}

static void set_target(Arena *arena, Relation *writer, Relation *target)
{
    writer->target = target;
    if (target)
        PUSH(arena, target->writers, writer);
}

/* What follows the word REFRESH, at which `text` stands. */
static const char *read_schedule(DefinitionCursor text)
{
    Strings words = {0};
    advance(&text);
    while (!at_end(&text) && !at_keyword(&text, "APPEND") && !at_keyword(&text, "TO") &&
           !at_keyword(&text, "DEPENDS") && !at_keyword(&text, "AS") && !at_keyword(&text, "(") &&
           !at_keyword(&text, "ENGINE"))
        PUSH(text.catalog->arena, words, take_value(&text));
    return strings_join(text.catalog->arena, &words, " ");
}

/* DEPENDS ON database.view, ... */
static Strings read_awaited(DefinitionCursor text)
{
    Strings names = {0};
    advance(&text);
    do {
        advance(&text);
        const char *name = take_value(&text);
        if (sql_token_is(text.token, ".")) {
            advance(&text);
            name = take_value(&text);
        }
        PUSH(text.catalog->arena, names, name);
    } while (sql_token_is(text.token, ","));
    return names;
}

/* The dictionary of this database that follows "dictGet(", as a name or in a string; or NULL. */
static Relation *dictionary_at(DefinitionCursor text)
{
    Catalog *catalog = text.catalog;
    const char *prefix = text_format(catalog->arena, "%s.", catalog->database);
    bool is_string = text.token.kind == TOKEN_STRING;
    const char *first = take_value(&text);
    if (is_string)
        return text_starts_with(first, prefix)
                   ? catalog_mention(catalog, catalog->database, first + strlen(prefix))
                   : NULL;
    if (!text_equal(first, catalog->database) || !sql_token_is(text.token, "."))
        return NULL;
    advance(&text);
    return catalog_mention(catalog, catalog->database, take_value(&text));
}

/* `alias.column` after these words looks the same, but then names a table that nobody has. */
static void read_query(DefinitionCursor *text, Relation *reader)
{
    Arena *arena = text->catalog->arena;
    Relations dictionaries = {0};
    bool is_after_lookup = false;
    while (!at_end(text)) {
        bool table_may_follow = at_symbol(text, ',') || sql_token_is(text->token, "FROM") ||
                                sql_token_is(text->token, "JOIN") ||
                                sql_token_is(text->token, "IN");
        bool opens_lookup = is_after_lookup && at_symbol(text, '(');
        is_after_lookup =
            text_starts_with(text->lexer.document->text + text->token.span.start, "dict");
        advance(text);
        Relation *table = table_may_follow ? take_table(text, ".") : NULL;
        Relation *dictionary = opens_lookup ? dictionary_at(*text) : NULL;
        if (table)
            relation_add_read(arena, reader, table);
        if (dictionary)
            PUSH(arena, dictionaries, dictionary);
    }
    EACH(i, dictionaries)
        relation_add_read(arena, reader, dictionaries.items[i]);
}

/* CREATE DICTIONARY ... SOURCE(CLICKHOUSE(QUERY '...' ...)), or with TABLE '...' [DB '...'] */
static void read_dictionary(DefinitionCursor *text, Relation *dictionary)
{
    const char *database = dictionary->database, *table = NULL;
    while (!at_end(text) && !at_keyword(text, "CLICKHOUSE"))
        advance(text);
    while (!at_end(text) && text->depth > 0) {
        bool is_query = at_keyword(text, "QUERY"), is_table = at_keyword(text, "TABLE");
        bool is_database = at_keyword(text, "DB");
        advance(text);
        if (is_table)
            table = take_value(text);
        if (is_database)
            database = take_value(text);
        if (is_query) {
            DefinitionCursor query = definition_open(text->catalog, take_value(text));
            read_query(&query, dictionary);
        }
    }
    if (table)
        relation_add_read(text->catalog->arena, dictionary,
                          catalog_mention(text->catalog, database, table));
}

/* What follows AS, at which `text` stands. Some versions put the view's comment after that, and the
 * query in parentheses. */
static const char *query_after(DefinitionCursor text)
{
    Span query = {text.lexer.document, text.token.span.end, text.lexer.end};
    if (!strstr(query.document->text + query.start, "COMMENT"))
        return query.document->text + query.start;
    advance(&text);
    Span first = text.token.span, last = first;
    bool is_wrapped = sql_token_is(text.token, "(");
    for (; !at_end(&text); advance(&text)) {
        SqlLexer ahead = text.lexer;
        if (text.depth == 0 && at_keyword(&text, "COMMENT") &&
            sql_scan_significant(&ahead).kind == TOKEN_STRING) {
            query.end = last.end;
            return span_text(text.catalog->arena,
                             is_wrapped ? (Span){query.document, first.end, last.start} : query);
        }
        is_wrapped &= text.depth > 0 || text.token.span.start == first.start;
        last = text.token.span;
    }
    return query.document->text + query.start;
}

/* Of a UNION at the top level of a materialized view, an insert runs only the first SELECT. */
static const char *part_that_runs(Arena *arena, const char *query)
{
    const SqlNode *tree =
        strstr(query, " UNION ") ? sql_try_parse(arena, sql_parse_statement, query) : NULL;
    return tree && sql_child(tree, AST_SET_OPERATOR)
               ? span_text(arena, sql_first_select(tree)->span)
               : query;
}

/* CREATE [MATERIALIZED] VIEW name [REFRESH ... [APPEND]] [TO table] [(columns)] ... AS query */
static void read_view(DefinitionCursor *text, Relation *view)
{
    Arena *arena = text->catalog->arena;
    while (!at_end(text) && !(text->depth == 0 && at_keyword(text, "AS"))) {
        bool is_outer = text->depth == 0, names_target = is_outer && at_keyword(text, "TO");
        view->is_refreshable |= is_outer && at_keyword(text, "REFRESH");
        if (is_outer && at_keyword(text, "REFRESH"))
            view->schedule = read_schedule(*text);
        if (is_outer && at_keyword(text, "DEPENDS"))
            view->awaited = read_awaited(*text);
        if (is_outer && (at_keyword(text, "REFRESH") || at_keyword(text, "APPEND")))
            view->replaces_target = at_keyword(text, "REFRESH");
        advance(text);
        if (names_target && !view->target)
            set_target(arena, view, take_table(text, "."));
    }
    view->query = query_after(*text);
    if (relation_is(view, "MaterializedView") && !view->is_refreshable)
        view->query = part_that_runs(arena, view->query);
    read_query(text, view);
}

static void read_settings(DefinitionCursor *text, Relation *table)
{
    Arena *arena = text->catalog->arena;
    table->settings_sql = text->lexer.document->text + text->token.span.start;
    while (!at_end(text)) {
        const char *name = take_value(text);
        advance(text);
        Buf value = {.arena = arena};
        while (!at_end(text) && !(text->depth == 0 && sql_token_is(text->token, ",")))
            buf_add(&value, take_value(text));
        advance(text);
        PUSH(arena, table->settings, (Setting){name, buf_text(&value)});
    }
}

static bool at_clause(const DefinitionCursor *text)
{
    static const char *const words[] = {"PARTITION", "PRIMARY", "ORDER",
                                        "SAMPLE",    "TTL",     "SETTINGS"};
    for (size_t i = 0; text->depth == 0 && i < COUNT(words); i++) {
        if (at_keyword(text, words[i]))
            return true;
    }
    return at_end(text);
}

/* The text from here up to the next clause. */
static const char *take_clause(DefinitionCursor *text)
{
    Span clause = text->token.span;
    do {
        clause.end = text->token.span.end;
        advance(text);
    } while (!at_clause(text));
    return span_text(text->catalog->arena, clause);
}

/* Distributed('cluster', 'database', 'table' ...) */
static void read_spread(DefinitionCursor text, Relation *table)
{
    enum { CLUSTER_AT = 2, TABLE_AT = 6 };
    for (int place = 0; place <= TABLE_AT && !at_end(&text); place++) {
        const char *value = take_value(&text);
        if (place == CLUSTER_AT)
            table->spread.cluster = value;
        if (place == TABLE_AT)
            table->spread.table = value;
    }
}

/* Engine[(arguments)] [PARTITION BY key] ... [ORDER BY key] [TTL rules] [SETTINGS a = 1, ...] */
static void read_engine(DefinitionCursor *text, Relation *table)
{
    if (relation_is(table, "Buffer")) {
        advance(text);
        advance(text);
        set_target(text->catalog->arena, table, take_table(text, ","));
    }
    if (relation_is(table, "Distributed"))
        read_spread(*text, table);
    table->engine_sql = take_clause(text);
    while (!at_end(text) && !at_keyword(text, "SETTINGS")) {

        const char **field = at_keyword(text, "PARTITION") ? &table->partition_by
                             : at_keyword(text, "ORDER")   ? &table->order_by
                             : at_keyword(text, "PRIMARY") ? &table->primary_key
                             : at_keyword(text, "SAMPLE")  ? &table->sample_by
                                                           : &table->ttl;
        advance(text);
        if (field != &table->ttl)
            advance(text);
        *field = take_clause(text);
    }
    advance(text);
    if (!at_end(text))
        read_settings(text, table);
}

Relation *catalog_add(Catalog *catalog, const char *database, const char *name, const char *engine,
                      const char *definition)
{
    Relation *relation = catalog_mention(catalog, database, name);
    relation->engine = engine;
    relation->definition = definition;
    if (text_equal(database, catalog->database))
        prefixes_note(&catalog->prefixes, name);
    DefinitionCursor text = definition_open(catalog, definition);
    if (text_ends_with(engine, "View"))
        read_view(&text, relation);
    else if (relation_is(relation, "Dictionary"))
        read_dictionary(&text, relation);
    else
        read_engine(&text, relation);
    return relation;
}

void catalog_tie_inner_table(Catalog *catalog, const char *view_name, const char *table_name)
{
    Relation *view = map_get(&catalog->relations, view_name);
    Relation *table = map_get(&catalog->relations, table_name);
    if (!view || !table || view->target)
        return;
    set_target(catalog->arena, view, table);
    table->holder = view;
}

bool relation_is_queue(const Relation *relation)
{
    static const char *const engines[] = {"Kafka",   "RabbitMQ",   "NATS",
                                          "S3Queue", "AzureQueue", "FileLog"};
    for (size_t i = 0; i < COUNT(engines); i++) {
        if (relation_is(relation, engines[i]))
            return true;
    }
    return false;
}
