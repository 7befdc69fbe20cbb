/* query.h: an author's SQL and the __ref and __source calls in it. */
#pragma once

#include "base/diag.h"
#include "sql/tree.h"

typedef enum { EDGE_DRIVING, EDGE_REFERENCE, EDGE_MUTABLE } EdgeKind;

typedef enum { LOOKUP_GET, LOOKUP_OR_DEFAULT, LOOKUP_OR_NULL, LOOKUP_HAS } LookupKind;

/* A call such as dictGet(__ref("regions"), 'name', id), whose attributes are literals. */
typedef struct {
    LookupKind kind;
    Span opening; /* from the function's name to the comma before the key */
    Span closing; /* its last parenthesis */
    Strings attributes;
    Spans attribute_spans;
    bool yields_tuple;
    Span key;
    size_t key_width; /* 0 unless the key is written as a tuple */
} Lookup;

typedef struct {
    const char *name;
    Span span; /* the whole call */
    Span name_span;
    EdgeKind kind; /* EDGE_DRIVING if it has no ref_type and is no lookup */
    bool is_source_call;
    bool is_lookup; /* it is the first argument of a function whose name starts with "dict" */

    /* From query_place_refs. */
    bool lacks_alias, is_joined;
    Span modifiers;       /* the FINAL and SAMPLE after it, or nowhere */
    const Lookup *lookup; /* NULL unless it is in such a call */
} Ref;

typedef struct {
    Span text;      /* up to its last token but for a ';', so it can be wrapped and extended */
    LIST(Ref) refs; /* in the order of the text */
    bool has_bad_refs;
} Query;

/* Finds the refs by lexing, so `text` need not parse. Reports and leaves out malformed ones. */
Query query_scan(Diags *diags, Span text);

/* Notes where each ref stands, given the tree of the query or of the part that holds its refs.
 * Reports one that does not stand for a table. */
void query_place_refs(Diags *diags, Query *query, const SqlNode *tree);

bool ref_asks_for_final(const Ref *ref);

/* The ref that `node` is the call of, or NULL. */
const Ref *query_ref_at(const Query *query, const SqlNode *node);

/* `text` from its first token to its last. */
Span query_trim(Span text);

/* Runs one of the functions of sql/parser.h with the tree in `scratch` and mistakes in `diags`. */
const SqlNode *query_parse(Diags *diags, Arena *scratch, SqlNode *(*parse)(Diags *, Span),
                           Span text);
