#include "import/same_rows.h"

#include "base/text.h"
#include "import/live_view.h"
#include "import/named_tables.h"
#include "import/query_terms.h"
#include "sql/canonical.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

#include <string.h>

#define UNPROVEN "their queries cannot be shown to be the same"

typedef struct {
    Arena *arena;
    QueryReader reader;
    const Relation *live;
    const Columns *columns; /* that it fills */
    QueryTerms theirs, ours;
} QueryPair;

static const char *default_by_name(Arena *arena, const char *type)
{
    return sql_text(SQL_FORMAT(arena, "defaultValueOfTypeName(?)", TEXT(type)));
}

const char *type_default_sql(Arena *arena, const char *type)
{
    const SqlNode *plain = sql_type_unwrapped(arena, type);
    TypeFacts facts = sql_type_facts(arena, type);
    if (!plain || facts.function || text_equal_any_case(plain->text, "Date32"))
        return default_by_name(arena, type);
    if (facts.is_nullable)
        return "NULL";
    if (facts.family == TYPE_STRING)
        return "''";
    if (facts.family != TYPE_OTHER && facts.family != TYPE_ENUM)
        return "0";
    return text_equal_any_case(plain->text, "Array") ? "[]" : default_by_name(arena, type);
}

static Term *constant_term(QueryPair *pair, const char *sql, const char *type)
{
    const SqlNode *query = sql_try_parse(pair->arena, sql_parse_respelt,
                                         text_format(pair->arena, "SELECT (%s\n)", sql));
    const SqlNode *value = query ? sql_child(sql_first_select(query), AST_COLUMNS)->first : NULL;
    if (!value || sql_column_names(pair->arena, value).count > 0)
        return NULL;
    return term_cast(pair->reader.terms, constant_term_of(&pair->reader, value), type);
}

/* The parts of a Nested column have equal lengths, so one that is left out follows the others. */
static bool has_selected_sibling(const QueryPair *pair, const char *column)
{
    const char *dot = strchr(column, '.');
    for (size_t i = 0; dot && i < pair->live->selected.count; i++) {
        if (strncmp(pair->live->selected.items[i].name, column, (size_t)(dot - column) + 1) == 0)
            return true;
    }
    return false;
}

/* Whether `term` is what the table puts into a column that no view selects. */
static bool is_default(QueryPair *pair, const Column *column, const char *type, const Term *term)
{
    if (column->default_sql)
        return term == constant_term(pair, column->default_sql, type);
    if (has_selected_sibling(pair, column->name))
        return false;
    return term == constant_term(pair, type_default_sql(pair->arena, column->type), type) ||
           term == constant_term(pair, default_by_name(pair->arena, column->type), type);
}

static Term *output_named(const QueryTerms *reading, const char *name)
{
    EACH(i, reading->outputs) {
        if (text_equal(reading->outputs.items[i].name, name))
            return reading->outputs.items[i].term;
    }
    return NULL;
}

/* `output` is the live view's for the column, or NULL. */
static const char *compare_column(QueryPair *pair, const Column *column, const Column *output)
{
    Terms *terms = pair->reader.terms;
    const char *type = term_type(pair->arena, column->type);
    Term *ours = output_named(&pair->ours, column->name);
    Term *theirs = output ? output_named(&pair->theirs, output->name) : NULL;
    if (!ours)
        return theirs ? text_format(pair->arena, "the model does not select '%s'", column->name)
                      : NULL;
    if (!type)
        return text_format(pair->arena, "the type of '%s' cannot be read", column->name);
    ours = term_cast(terms, ours, type);
    if (!theirs)
        return is_default(pair, column, type, ours)
                   ? NULL
                   : text_format(pair->arena, "only the model selects '%s'", column->name);
    return ours == term_cast(terms, theirs, type)
               ? NULL
               : text_format(pair->arena, "they compute '%s' differently", column->name);
}

static const char *compare_columns(QueryPair *pair)
{
    Strings used = {0};
    EACH(i, *pair->columns) {
        const Column *column = &pair->columns->items[i];
        const Column *output = live_output_for(pair->arena, pair->live, column->name);
        const char *difference = compare_column(pair, column, output);
        if (difference)
            return difference;
        if (output)
            PUSH(pair->arena, used, output->name);
    }
    EACH(i, pair->ours.outputs) {
        const char *name = pair->ours.outputs.items[i].name;
        if (!columns_find(pair->columns, name))
            return text_format(pair->arena, "only the model selects '%s'", name);
    }
    EACH(i, pair->theirs.outputs) {
        OutputTerm output = pair->theirs.outputs.items[i];
        if (output.term->shapes_rows && !strings_contain(&used, output.name))
            return text_format(pair->arena, "the model does not select '%s'", output.name);
    }
    return NULL;
}

static const char *clause_name(SqlKind kind)
{
    static const char *const names[] = {
        [AST_DISTINCT] = "DISTINCT", [AST_FROM] = "FROM",         [AST_PREWHERE] = "PREWHERE",
        [AST_WHERE] = "WHERE",       [AST_GROUP_BY] = "GROUP BY", [AST_HAVING] = "HAVING",
        [AST_QUALIFY] = "QUALIFY",   [AST_ORDER_BY] = "ORDER BY", [AST_LIMIT_BY] = "LIMIT BY",
        [AST_LIMIT] = "LIMIT",       [AST_SETTINGS] = "SETTINGS", [AST_WINDOWS] = "WINDOW"};
    return (size_t)kind < COUNT(names) ? names[kind] : NULL;
}

/* After the last comes one without a term. */
static ClauseTerm clause_at(const QueryTerms *reading, size_t place)
{
    return place < reading->clauses.count ? reading->clauses.items[place]
                                          : (ClauseTerm){.kind = AST_FORMAT};
}

static const char *compare_clauses(QueryPair *pair)
{
    for (size_t i = 0;; i++) {
        ClauseTerm ours = clause_at(&pair->ours, i), theirs = clause_at(&pair->theirs, i);
        if (ours.term == theirs.term && ours.term)
            continue;
        if (ours.term == theirs.term)
            return NULL;
        const char *name = clause_name(ours.kind < theirs.kind ? ours.kind : theirs.kind);
        if (!name)
            return UNPROVEN;
        return text_format(pair->arena,
                           ours.kind == theirs.kind  ? "their %s clauses differ"
                           : ours.kind < theirs.kind ? "only the model has %s"
                                                     : "the model has no %s",
                           name);
    }
}

/* The server has said what each output is called and what type it has. */
static bool learn_outputs(QueryPair *pair, bool learns_types)
{
    const Columns *selected = &pair->live->selected;
    OutputTerms *outputs = &pair->theirs.outputs;
    for (size_t i = 0; outputs->count == selected->count && i < outputs->count; i++) {
        OutputTerm *output = &outputs->items[i];
        output->name = selected->items[i].name;
        if (learns_types && !output->term->type)
            output->term->type = term_type(pair->arena, selected->items[i].type);
    }
    return outputs->count == selected->count;
}

/* A type that is learnt from one reading of the live query removes casts from the next. */
static const char *compare_trees(QueryPair *pair, const SqlNode *ours, const SqlNode *theirs)
{
    enum { READINGS = 3 };
    bool has_outputs = false;
    for (int i = 1; i <= READINGS; i++) {
        pair->theirs = query_terms_of(&pair->reader, theirs);
        has_outputs = learn_outputs(pair, i < READINGS);
    }
    pair->ours = query_terms_of(&pair->reader, ours);
    if (pair->reader.is_too_deep)
        return "their queries are too deeply nested to be compared";
    const char *difference = compare_clauses(pair);
    if (difference || !pair->theirs.is_understood)
        return difference;
    return has_outputs ? compare_columns(pair) : UNPROVEN;
}

/* On a cluster, stb puts `SELECT * FROM (...) SETTINGS ...` around some queries. */
static const char *unwrapped(Arena *arena, const char *text)
{
    const SqlNode *query = sql_try_parse(arena, sql_parse_statement, text);
    const SqlNode *select = query ? query->first : NULL;
    if (!select || select->kind != AST_SELECT || select->next || select->first->kind != AST_COLUMNS)
        return query ? span_text(arena, query->span) : NULL;
    const SqlNode *from = select->first->next, *star = select->first->first;
    const SqlNode *settings = from && from->kind == AST_FROM ? from->next : NULL;
    bool is_ours = settings && settings->kind == AST_SETTINGS && !settings->first->next &&
                   text_equal(settings->first->text, "distributed_product_mode") &&
                   star->kind == AST_STAR && text_equal(star->text, "*") && !star->first &&
                   !star->next && !from->first->next && from->first->first->kind == AST_QUERY;
    return span_text(arena, is_ours ? from->first->first->span : query->span);
}

static bool names_a_relation(const Catalog *catalog, const SqlNode *expression)
{
    SQL_WALK(node, expression) {
        if (table_named_by(catalog, node).name)
            return true;
    }
    return false;
}

const char *query_as_subquery(const Catalog *catalog, const SqlNode *query, const Columns *selected)
{
    const SqlNode *list = sql_child(sql_first_select(query), AST_COLUMNS);
    Splice splice = {.text.arena = catalog->arena};
    Span rest = query->span;
    size_t place = 0;
    bool has_places = !sql_child(list, AST_STAR) && sql_child_count(list) == selected->count;
    for (const SqlNode *item = has_places ? list->first : NULL; item; item = item->next, place++) {
        if (item->kind == AST_ALIAS || item->is_parenthesised || !names_a_relation(catalog, item))
            continue;
        splice_copy(&splice, (Span){rest.document, rest.start, item->span.end});
        splice_replace(
            &splice, item->span,
            sql_text(SQL_FORMAT(catalog->arena, " AS ?", NAME(selected->items[place].name))));
        rest.start = item->span.end;
    }
    splice_copy(&splice, rest);
    return splice_finish(&splice)->text;
}

static const char *compare_texts(QueryPair *pair, const char *query)
{
    Arena *arena = pair->arena;
    const char *text = live_query(arena, pair->live);
    text = text ? unwrapped(arena, text) : NULL;
    const SqlNode *ours = sql_try_parse(arena, sql_parse_respelt, query);
    const SqlNode *theirs = text ? sql_try_parse(arena, sql_parse_respelt, text) : NULL;
    if (!ours || !theirs)
        return "the live query cannot be read";
    if (pair->live->selected.count == 0)
        return "ClickHouse cannot run the live query, or not for this user";
    pair->reader.terms = &(Terms){.arena = arena};
    const char *difference = compare_trees(pair, ours, theirs);

    /* The model may have the whole live query as a subquery, and cast its columns. */
    Strings names = columns_names(arena, &pair->live->selected);
    Sql wrapped =
        SQL_FORMAT(arena, "SELECT ? FROM (?)", sql_names(arena, &names),
                   sql_parsed(query_as_subquery(pair->reader.catalog,
                                                sql_try_parse(arena, sql_parse_statement, text),
                                                &pair->live->selected)));
    theirs = difference ? sql_try_parse(arena, sql_parse_respelt, sql_text(wrapped)) : NULL;
    if (!theirs)
        return difference;
    pair->reader =
        (QueryReader){pair->reader.catalog, &(Terms){.arena = arena}, .is_wrapper = true};
    const char *outer = compare_trees(pair, ours, theirs);
    return clause_at(&pair->ours, 0).term == clause_at(&pair->theirs, 0).term ? outer : difference;
}

const char *rows_difference(const Catalog *catalog, const char *query, const Relation *live,
                            const Columns *columns)
{
    Arena scratch = {0};
    QueryPair pair = {&scratch, {.catalog = catalog}, live, .columns = columns};
    const char *difference = text_copy(catalog->arena, compare_texts(&pair, query));
    arena_free(&scratch);
    return difference;
}
