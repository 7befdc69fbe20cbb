#include "import/live_view.h"

#include "base/text.h"
#include "resource/message_sql.h"
#include "sql/lexer.h"

#include <inttypes.h>
#include <string.h>

/* A token of a definition; for an opening parenthesis, with all up to its closing one. */
typedef struct {
    SqlToken token;
    Span inside;
} Phrase;

typedef LIST(Phrase) Phrases;

static Phrases phrases_of(Arena *arena, Span text)
{
    Phrases list = {0};
    SqlLexer lexer = sql_lexer(text);
    int depth = 0;
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        if (depth == 0)
            PUSH(arena, list, (Phrase){token, {text.document, token.span.end, token.span.end}});
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
        if (depth == 0 && sql_token_is(token, ")"))
            list.items[list.count - 1].inside.end = token.span.start;
    }
    return list;
}

static bool is_at(const Phrases *list, size_t at, const char *word)
{
    return at < list->count && sql_token_is(list->items[at].token, word);
}

/* The position of a bare word, or the count. */
static size_t find_word(const Phrases *list, const char *word)
{
    size_t at = 0;
    while (at < list->count && !is_at(list, at, word))
        at++;
    return at;
}

/* What follows a word in a list of words and values, or NULL. A value may be a call. */
static const char *value_after(Arena *arena, const Phrases *list, const char *word)
{
    for (size_t i = 0; i + 1 < list->count; i += is_at(list, i + 2, "(") ? 3 : 2) {
        if (is_at(list, i, word))
            return sql_token_value(arena, list->items[i + 1].token, NULL);
    }
    return NULL;
}

/* What stands in the parentheses after a word; nowhere if the word is not there with them. */
static Span clause_of(const Phrases *list, const char *word)
{
    for (size_t i = list->count; i-- > 0;) {
        if (is_at(list, i, word) && is_at(list, i + 1, "("))
            return list->items[i + 1].inside;
    }
    return (Span){0};
}

static Phrases phrases_in(Arena *arena, const Phrases *list, const char *word)
{
    Span clause = clause_of(list, word);
    return clause.document ? phrases_of(arena, clause) : (Phrases){0};
}

static void note_oddity(LiveDictionary *dictionary, const char *oddity)
{
    dictionary->oddity = dictionary->oddity ? dictionary->oddity : oddity;
}

static bool is_usual_default(const char *type, const char *words)
{
    return strstr(type, "Nullable")
               ? text_equal(words, "DEFAULT NULL")
               : text_equal(words, "DEFAULT ''") || text_equal(words, "DEFAULT 0");
}

/* `name` Type [DEFAULT ...] [EXPRESSION ...] [HIERARCHICAL] ...; returns where the next begins. */
static size_t read_attribute(Arena *arena, LiveDictionary *dictionary, const Phrases *list,
                             size_t at)
{
    Column column = {.name = sql_token_value(arena, list->items[at++].token, NULL)};
    Span type = list->items[at++].token.span;
    if (is_at(list, at, "("))
        type.end = list->items[at++].inside.end + 1;
    column.type = span_text(arena, type);
    PUSH(arena, dictionary->attributes, column);
    Strings rest = {0};
    for (; at < list->count && !is_at(list, at, ","); at++)
        PUSH(arena, rest, span_text(arena, list->items[at].token.span));
    if (rest.count > 0 && !is_usual_default(column.type, strings_join(arena, &rest, " ")))
        note_oddity(dictionary,
                    text_format(arena, "its attribute '%s' has %s", column.name, rest.items[0]));
    return at + 1;
}

static void read_keys(Arena *arena, LiveDictionary *dictionary, const Phrases *list)
{
    size_t at = find_word(list, "PRIMARY") + 2;
    bool is_wrapped = is_at(list, at, "(");
    Phrases keys = is_wrapped ? phrases_of(arena, list->items[at].inside) : *list;
    for (at = is_wrapped ? 0 : at; at < keys.count; at += 2) {
        PUSH(arena, dictionary->keys, sql_token_value(arena, keys.items[at].token, NULL));
        if (!is_at(&keys, at + 1, ","))
            break;
    }
}

static bool is_this_server(Arena *arena, const Phrases *source)
{
    const char *host = value_after(arena, source, "HOST"),
               *port = value_after(arena, source, "PORT");
    return (!host || text_equal(host, "localhost") || text_equal(host, "127.0.0.1")) &&
           (!port || text_equal(port, "9000") || text_equal(port, "tcpPort")) &&
           !value_after(arena, source, "NAME");
}

static void read_source(Arena *arena, LiveDictionary *dictionary, const Phrases *source,
                        const char *own_database)
{
    if (!is_this_server(arena, source)) {
        note_oddity(dictionary, "it may load from another server");
        return;
    }
    const char *table = value_after(arena, source, "TABLE");
    const char *database = value_after(arena, source, "DB"),
               *where = value_after(arena, source, "WHERE");
    dictionary->query = value_after(arena, source, "QUERY");
    if (value_after(arena, source, "UPDATE_FIELD"))
        note_oddity(dictionary, "it loads only what has changed (UPDATE_FIELD)");
    if (dictionary->query || !table)
        return;
    Strings names = columns_names(arena, &dictionary->attributes);
    dictionary->query =
        text_format(arena, "%s%s%s",
                    sql_text(SQL_FORMAT(arena, "SELECT ? FROM ?.?", sql_names(arena, &names),
                                        NAME(database ? database : own_database), NAME(table))),
                    where ? " WHERE " : "", where ? where : "");
}

LiveDictionary live_dictionary(Arena *arena, const Relation *relation)
{
    LiveDictionary dictionary = {0};
    Phrases list = phrases_of(arena, span_of_text(arena, relation->definition));
    size_t opening = find_word(&list, "(");
    Phrases attributes =
        opening < list.count ? phrases_of(arena, list.items[opening].inside) : (Phrases){0};
    for (size_t at = 0; at + 1 < attributes.count;)
        at = read_attribute(arena, &dictionary, &attributes, at);
    read_keys(arena, &dictionary, &list);

    Span layout = clause_of(&list, "LAYOUT");
    dictionary.layout = layout.document ? span_text(arena, layout) : "";
    Phrases lifetime = phrases_in(arena, &list, "LIFETIME"),
            source = phrases_in(arena, &list, "SOURCE");
    dictionary.shortest = text_integer(value_after(arena, &lifetime, "MIN"));
    dictionary.longest = text_integer(value_after(arena, &lifetime, "MAX"));
    if (!is_at(&source, 0, "CLICKHOUSE")) {
        dictionary.oddity = text_format(arena, "it loads from %s",
                                        source.count ? span_text(arena, source.items[0].token.span)
                                                     : "outside ClickHouse");
        return dictionary;
    }
    source = phrases_in(arena, &source, "CLICKHOUSE");
    read_source(arena, &dictionary, &source, relation->database);
    if (clause_of(&list, "RANGE").document)
        note_oddity(&dictionary, "it has a RANGE");
    if (clause_of(&list, "SETTINGS").document)
        note_oddity(&dictionary, "it has SETTINGS");
    if (!dictionary.query)
        note_oddity(&dictionary, "it names no table or query");
    return dictionary;
}

bool live_has_idle_branches(const Relation *view)
{
    const char *query = view->query ? strstr(view->definition, view->query) : NULL;
    const char *rest = query ? query + strlen(view->query) : "";
    return text_starts_with(rest + strspn(rest, " )"), "UNION");
}

const char *live_query(Arena *arena, const Relation *relation)
{
    return relation_is(relation, "Dictionary") ? live_dictionary(arena, relation).query
                                               : relation->query;
}

bool live_hides_secret(Arena *arena, const Relation *view)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, live_query(arena, view)));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_STRING && strstr(span_text(arena, token.span), HIDDEN))
            return true;
    }
    return false;
}

const Column *live_output_for(Arena *arena, const Relation *view, const char *column)
{
    const Column *named = columns_find(&view->selected, column);
    if (!relation_is(view, "Dictionary"))
        return named;
    LiveDictionary dictionary = live_dictionary(arena, view);
    Strings order = dictionary.keys;
    bool has_all_names = true;
    EACH(i, dictionary.attributes) {
        strings_add_once(arena, &order, dictionary.attributes.items[i].name);
        has_all_names &= columns_find(&view->selected, dictionary.attributes.items[i].name) != NULL;
    }
    for (size_t i = 0; !has_all_names && i < order.count && i < view->selected.count; i++) {
        if (text_equal(order.items[i], column))
            return &view->selected.items[i];
    }
    return has_all_names ? named : NULL;
}

/* A week starts on Monday, and so is not seven days; nor is a month any number of them. */
const char *schedule_as_period(Arena *arena, const char *schedule)
{
    static const struct {
        const char *name;
        int calendar;
        int64_t size;
    } units[] = {{"YEAR", 2, 12},   {"MONTH", 2, 1},   {"WEEK", 1, 1},  {"DAY", 0, 86400},
                 {"HOUR", 0, 3600}, {"MINUTE", 0, 60}, {"SECOND", 0, 1}};
    Strings words = text_split(arena, schedule, " ");
    if (words.count < 3 || words.count % 2 == 0 || !text_equal(words.items[0], "EVERY"))
        return NULL;
    int64_t total = 0;
    int calendar = -1;
    for (size_t i = 1; i < words.count; i += 2) {
        size_t unit = 0;
        while (unit < COUNT(units) && !text_equal(words.items[i + 1], units[unit].name))
            unit++;
        if (unit == COUNT(units) || (calendar >= 0 && calendar != units[unit].calendar))
            return NULL;
        calendar = units[unit].calendar;
        total += text_integer(words.items[i]) * units[unit].size;
    }
    for (size_t unit = 1; total > 0 && unit < COUNT(units); unit++) {
        if (units[unit].calendar == calendar && total % units[unit].size == 0)
            return text_format(arena, "%" PRId64 " %s", total / units[unit].size, units[unit].name);
    }
    return NULL;
}

const char *live_security(Arena *arena, const Relation *view)
{
    Phrases list = phrases_of(arena, span_of_text(arena, view->definition));
    for (size_t i = 3; i + 2 < list.count && !is_at(&list, i, "AS"); i++) {
        if (!is_at(&list, i, "SQL") || !is_at(&list, i + 1, "SECURITY"))
            continue;
        size_t first = is_at(&list, i - 3, "DEFINER") && is_at(&list, i - 2, "=") ? i - 3 : i;
        return span_text(arena,
                         span_cover(list.items[first].token.span, list.items[i + 2].token.span));
    }
    return NULL;
}

const char *live_description(Arena *arena, const Relation *relation)
{
    const char *comment = relation->comment ? relation->comment : "";
    const char *line_end = strrchr(comment, '\n');
    if (text_starts_with(line_end ? line_end + 1 : comment, "{\"stb_"))
        comment = text_copy_bytes(arena, comment, line_end ? (size_t)(line_end - comment) : 0);
    return *comment ? comment : NULL;
}
