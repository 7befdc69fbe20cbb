/* query_terms.h: a query as terms. Aliases are replaced by what they stand for, CTEs by their
 * queries, stars by their columns and tables' names by the tables, so that two queries with equal
 * terms give equal rows. Where a name could mean two things, its term has both. */
#pragma once

#include "catalog/catalog.h"
#include "import/sql_term.h"
#include "sql/tree.h"

typedef struct {
    const char *name; /* NULL if only the server knows it */
    Term *term;
} OutputTerm;

typedef LIST(OutputTerm) OutputTerms;

typedef struct {
    SqlKind kind;
    Term *term;
} ClauseTerm;

typedef struct {
    /* If not, it has no outputs, and a clause of the kind AST_SELECT stands for all of its text. */
    bool is_understood;
    OutputTerms outputs;
    LIST(ClauseTerm) clauses; /* all that decides which rows there are, in order */
} QueryTerms;

typedef struct {
    const Catalog *catalog;
    Terms *terms;
    /* The subqueries of the outermost SELECT are known to need none of its outputs. */
    bool is_wrapper;
    bool is_too_deep; /* set if a reading was given up, and so equals nothing */
    size_t depth;
} QueryReader;

/* `query` is from sql_parse_respelt. */
QueryTerms query_terms_of(QueryReader *reader, const SqlNode *query);

/* For an expression that reads no column. */
Term *constant_term_of(QueryReader *reader, const SqlNode *expression);
