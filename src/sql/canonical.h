/* canonical.h: SQL in a form for comparing. It never goes to ClickHouse in place of the author's.
 */
#pragma once

#include "base/diag.h"
#include "sql/tree.h"

/* Any tree as one line that means the same to ClickHouse as the original, and that does not depend
 * on spacing, comments, quoting, the case of keywords or redundant parentheses. */
char *sql_canonical(Arena *arena, const SqlNode *root);

/* A statement's tree in one spelling, whether an author or the server wrote it: each operator is a
 * call, and each cast is CAST(e, 'T') with the T of sql_type_normal. NULL if it does not parse. */
SqlNode *sql_parse_respelt(Diags *diags, Span text);

/* The comparisons below take text, as it comes from a model or from the server's catalog. Texts
 * that do not parse are equal only if they are the same bytes; NULL equals NULL and "". */

/* Ignores spacing, synonyms and the case of type names, but not the case of fields, labels or
 * aggregate functions (other than the standard ones, which ClickHouse itself reads in any case). */
bool sql_types_equal(const char *a, const char *b);

/* These see through the server's respelling: `INTERVAL 30 DAY` equals `toIntervalDay(30)`.
 * A key is a sorting or partition key: `a, b`, `(a, b)` and `tuple(a, b)` are one key, and
 * `tuple()` is the empty one. */
bool sql_keys_equal(const char *a, const char *b);
bool sql_ttls_equal(const char *a, const char *b);
bool sql_engines_equal(const char *a, const char *b);
bool sql_expressions_equal(const char *a, const char *b);

/* These also see through the defaults that the server fills in: `ZSTD` equals `ZSTD(1)`. */
bool sql_codecs_equal(const char *a, const char *b);
bool sql_indexes_equal(const char *a, const char *b);
bool sql_projections_equal(const char *a, const char *b);

/* True means that they are the same. False is not proof that they differ: the server also rewrites
 * a few clauses (TOP, DISTINCT ON, ROLLUP, window frames) in ways that this does not follow. */
bool sql_statements_equal(const char *a, const char *b);
