/* parser.h: ClickHouse SQL into a tree. Each function reads the whole of `text`, which may hold
 * comments. On a mistake it adds one error, whose message starts "syntax error", and returns NULL.
 * The tree lives in the arena of `diags`. */
#pragma once

#include "base/diag.h"
#include "sql/tree.h"

#define CODE_SQL_SYNTAX "STB-COMPILE-001"

/* How deep parentheses, calls, subqueries and types may nest. Chains of operators are free. */
#define SQL_MAX_NESTING 256

/* One SELECT statement and an optional ';'. Returns an AST_QUERY, whose span runs from its first
 * token to its last: the ';' and the comments around the statement are outside it. */
SqlNode *sql_parse_statement(Diags *diags, Span text);

/* One expression, without an alias. */
SqlNode *sql_parse_expression(Diags *diags, Span text);

/* An expression and an optional ASC or DESC, as an AST_SORT_KEY. */
SqlNode *sql_parse_sort_key(Diags *diags, Span text);

/* A whole sorting or partition key, which may be empty or inside `(...)` or `tuple(...)`, as an
 * AST_LIST of AST_SORT_KEYs. */
SqlNode *sql_parse_key(Diags *diags, Span text);

/* An AST_TYPE. */
SqlNode *sql_parse_type(Diags *diags, Span text);

/* What follows TTL in a table's definition, as an AST_TTL. */
SqlNode *sql_parse_ttl(Diags *diags, Span text);

/* `Name` or `Name(arguments)`; either gives an AST_CALL. */
SqlNode *sql_parse_engine(Diags *diags, Span text);

/* `Delta, ZSTD(3)`, perhaps inside CODEC(...), as an AST_GROUP of AST_CALLs. */
SqlNode *sql_parse_codecs(Diags *diags, Span text);

/* What follows a skip index's name: the expression, then the PHRASEs "TYPE" and "GRANULARITY". */
SqlNode *sql_parse_index(Diags *diags, Span text);

/* If `node` is `e::T`, CAST(e AS T) or CAST(e, 'T'), returns the AST_TYPE, whose span_text is the
 * type; `e` is then node->first. Otherwise NULL, with an error only if 'T' is not a type. */
const SqlNode *sql_cast_type(Diags *diags, const SqlNode *node);

/* Runs one of the functions above on text that is in nobody's file. NULL if it does not parse. */
SqlNode *sql_try_parse(Arena *arena, SqlNode *(*parse)(Diags *, Span), const char *text);
