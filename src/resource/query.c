#include "resource/query.h"

#include "base/text.h"
#include "resource/codes.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_word(SqlToken token, const char *word)
{
    size_t length = strlen(word);
    return token.kind == TOKEN_WORD && token.span.end - token.span.start == length &&
           memcmp(token.span.document->text + token.span.start, word, length) == 0;
}

static bool is_name(SqlToken token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED || token.kind == TOKEN_STRING;
}

static bool refuse(Diags *diags, const Ref *ref, Span span, const char *problem)
{
    Diag *diag = diag_error(diags, CODE_BAD_REF, span, "%s", problem);
    diag_hint(
        diag, "%s",
        ref->is_source_call
            ? "write __source(\"name\"); a side input is __ref(\"name\", ref_type=\"reference\")"
            : "write __ref(\"name\"), or __ref(\"name\", ref_type=\"reference\") for a side "
              "input");
    return false;
}

/* "ref_type" "=" kind */
static bool read_ref_type(Diags *diags, SqlLexer *lexer, Ref *ref)
{
    SqlToken key = sql_scan_significant(lexer);
    if (!is_word(key, "ref_type") || !sql_token_is(sql_scan_significant(lexer), "="))
        return refuse(diags, ref, key.span, "only ref_type=... can follow the name in a ref");
    if (ref->is_source_call)
        return refuse(diags, ref, key.span, "__source takes no ref_type");
    SqlToken kind = sql_scan_significant(lexer);
    const char *word = is_name(kind) ? sql_token_value(diags->arena, kind, NULL) : "";
    ref->kind = text_equal(word, "mutable") ? EDGE_MUTABLE : EDGE_REFERENCE;
    if (ref->kind == EDGE_MUTABLE || text_equal(word, "reference"))
        return true;
    diag_error(diags, CODE_BAD_REF, kind.span, "ref_type must be \"reference\" or \"mutable\"");
    return false;
}

/* name [ "," ref_type ] ")" */
static bool read_arguments(Diags *diags, SqlLexer *lexer, Ref *ref)
{
    SqlToken name = sql_scan_significant(lexer);
    if (!is_name(name))
        return refuse(diags, ref, ref->span, "this ref names no model or source");
    ref->name = sql_token_value(diags->arena, name, NULL);
    ref->name_span = name.span;
    SqlToken next = sql_scan_significant(lexer);
    if (sql_token_is(next, ",")) {
        if (!read_ref_type(diags, lexer, ref))
            return false;
        next = sql_scan_significant(lexer);
    }
    ref->span.end = next.span.end;
    return sql_token_is(next, ")") || refuse(diags, ref, next.span, "expected the ref's ')' here");
}

/* `ahead` stands just after `function`, which is no ref unless a "(" follows. */
static void add_ref(Diags *diags, Query *query, SqlToken function, SqlLexer ahead, bool is_lookup)
{
    if (!sql_token_is(sql_scan_significant(&ahead), "("))
        return;
    Ref ref = {.span = function.span,
               .kind = is_lookup ? EDGE_REFERENCE : EDGE_DRIVING,
               .is_source_call = is_word(function, "__source"),
               .is_lookup = is_lookup};
    if (read_arguments(diags, &ahead, &ref))
        PUSH(diags->arena, query->refs, ref);
    else
        query->has_bad_refs = true;
}

Query query_scan(Diags *diags, Span text)
{
    SqlLexer lexer = sql_lexer(text), start = lexer;
    SqlToken first = sql_scan(&start);
    text.start = text.end = first.kind == TOKEN_SPACE ? first.span.end : text.start;
    Query query = {.text = text};
    const char *previous = "", *callee = ""; /* each runs on to the end of the document */
    for (;;) {
        SqlToken token = sql_scan_significant(&lexer);
        if (token.kind == TOKEN_END)
            return query;
        const char *bytes = text.document->text + token.span.start;
        if (*bytes != ';')
            query.text.end = token.span.end;
        if (is_word(token, "__ref") || is_word(token, "__source"))
            add_ref(diags, &query, token, lexer, strncasecmp(callee, "dict", 4) == 0);
        callee = *bytes == '(' ? previous : "";
        previous = bytes;
    }
}

static int compare_start(const void *node, const void *ref)
{
    uint32_t a = ((const SqlNode *)node)->span.start, b = ((const Ref *)ref)->span.start;
    return a < b ? -1 : a > b;
}

const Ref *query_ref_at(const Query *query, const SqlNode *node)
{
    if (node->kind != AST_CALL || query->refs.count == 0)
        return NULL;
    return bsearch(node, query->refs.items, query->refs.count, sizeof(Ref), compare_start);
}

static void place_ref(Ref *ref, const SqlNode *table)
{
    const SqlNode *from = sql_ancestor(table, AST_FROM);
    ref->lacks_alias = !table->text;
    ref->is_joined = from && sql_child(from, AST_JOIN);
    if (table->first->next)
        ref->modifiers = span_cover(table->first->next->span, sql_last_child(table)->span);
}

static bool read_attributes(Arena *arena, Lookup *lookup, const SqlNode *names)
{
    lookup->yields_tuple = names->kind == AST_TUPLE;
    for (const SqlNode *name = lookup->yields_tuple ? names->first : names; name;
         name = lookup->yields_tuple ? name->next : NULL) {
        if (name->kind != AST_STRING)
            return false;
        PUSH(arena, lookup->attributes, text_copy(arena, name->text));
        PUSH(arena, lookup->attribute_spans, name->span);
    }
    return lookup->attributes.count > 0;
}

/* dictGetString and its like are dictGet with a check of the type. */
static LookupKind lookup_kind_of(const char *function)
{
    return text_equal(function, "dictHas")         ? LOOKUP_HAS
           : text_ends_with(function, "OrDefault") ? LOOKUP_OR_DEFAULT
           : text_ends_with(function, "OrNull")    ? LOOKUP_OR_NULL
                                                   : LOOKUP_GET;
}

static const Lookup *read_lookup(Arena *arena, const SqlNode *call)
{
    if (call->kind != AST_CALL)
        return NULL;
    Lookup *lookup = NEW(arena, Lookup);
    lookup->kind = lookup_kind_of(call->text);
    bool is_has = lookup->kind == LOOKUP_HAS;
    size_t wanted = is_has ? 2 : lookup->kind == LOOKUP_OR_DEFAULT ? 4 : 3;
    const SqlNode *last_named = is_has ? call->first : call->first->next;
    if (sql_child_count(call) != wanted ||
        !(is_has ||
          (text_starts_with(call->text, "dictGet") && !text_equal(call->text, "dictGetAll") &&
           !text_equal(call->text, "dictGetKeys") && read_attributes(arena, lookup, last_named))))
        return NULL;
    const SqlNode *key = last_named->next;
    bool is_tuple =
        key->kind == AST_TUPLE || (key->kind == AST_CALL && text_equal(key->text, "tuple"));
    lookup->key = key->span;
    lookup->key_width = is_tuple ? sql_child_count(key) : 0;
    SqlLexer lexer = sql_lexer((Span){call->span.document, last_named->span.end, call->span.end});
    SqlToken comma;
    do
        comma = sql_scan_significant(&lexer);
    while (comma.kind != TOKEN_END && !sql_token_is(comma, ","));
    lookup->opening = span_cover(call->span, comma.span);
    lookup->closing = (Span){call->span.document, call->span.end - 1, call->span.end};
    return lookup;
}

static bool lacks_underscores(const char *function)
{
    const char *word = function + (function[0] == '_');
    return text_equal(word, "ref") || text_equal(word, "source");
}

void query_place_refs(Diags *diags, Query *query, const SqlNode *tree)
{
    SQL_WALK(node, tree) {
        if (node->kind != AST_CALL || !node->text)
            continue;
        bool is_table = node->parent->kind == AST_TABLE && node->parent->first == node;
        if (is_table && lacks_underscores(node->text)) {
            diag_hint(diag_error(diags, CODE_BAD_REF, node->span, "there is no table function '%s'",
                                 node->text),
                      "a ref starts with two underscores: __%s(\"name\")",
                      node->text + (node->text[0] == '_'));
            query->has_bad_refs = true;
        }
        if (node->text[0] != '_')
            continue;
        Ref *ref = (Ref *)query_ref_at(query, node);
        bool is_miscased = (text_equal_any_case(node->text, "__ref") ||
                            text_equal_any_case(node->text, "__source")) &&
                           strpbrk(node->text, "CEFORSU");
        if (ref && is_table)
            place_ref(ref, node->parent);
        else if (ref && ref->is_lookup)
            ref->lookup = read_lookup(diags->arena, node->parent);
        else if (ref)
            diag_hint(diag_error(diags, CODE_BAD_REF, ref->span,
                                 "a ref can stand only where FROM or JOIN takes a table, or "
                                 "dictGet a dictionary"),
                      "read it in a subquery: (SELECT ... FROM %s)",
                      span_text(diags->arena, ref->span));
        else if (is_miscased)
            diag_error(diags, CODE_BAD_REF, node->span, "'%s' must be lower case", node->text);
        query->has_bad_refs |= is_miscased;
    }
}

Span query_trim(Span text)
{
    SqlLexer lexer = sql_lexer(text);
    Span trimmed = sql_scan_significant(&lexer).span;
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;)
        trimmed.end = token.span.end;
    return trimmed;
}

const SqlNode *query_parse(Diags *diags, Arena *scratch, SqlNode *(*parse)(Diags *, Span),
                           Span text)
{
    /* A finding has to outlive the scratch arena; the rare failure is simply run again. */
    Diags trial = {.arena = scratch};
    const SqlNode *tree = parse(&trial, text);
    return tree ? tree : parse(diags, text);
}

bool ref_asks_for_final(const Ref *ref)
{
    if (!ref->modifiers.document)
        return false;
    SqlLexer lexer = sql_lexer(ref->modifiers);
    return sql_token_is(sql_scan_significant(&lexer), "FINAL");
}
