/* query_outputs.h: the columns that the parts of a model's query yield, with stars written out, in
 * the order and under the names that ClickHouse gives them. */
#pragma once

#include "compile/manifest.h"

/* Chains of aliases and CTEs are followed this far, which keeps the stack bounded. */
enum { QUERY_DEPTH_LIMIT = 512 };

typedef struct {
    /* NULL for an expression without an alias. In a join, `c.x` and `c.*` yield a column "c.x" if
     * `x` alone would mean another. The other spelling is kept, since tables whose columns are not
     * declared may decide that. */
    const char *name, *other_name;
    const SqlNode *expression; /* or NULL, for the column at `position` of `table` */
    const SqlNode *table;
    size_t position;
    bool is_hidden; /* from stars, as a table's ALIAS and MATERIALIZED columns are */
} QueryOutput;

typedef struct {
    LIST(QueryOutput) columns;
    /* There may be more columns: those of a table that declares none, or that a pattern picks. */
    bool is_open;
    SqlNodes open_tables; /* of a SELECT: where those come from */
    size_t placed;        /* how many of the first columns are surely at their positions */
} QueryOutputs;

/* Start with `{arena, manifest, model, .known.arena = arena}`. */
typedef struct {
    Arena *arena;
    const Manifest *manifest;
    const Model *model;
    Map known;
    size_t depth;
} QueryScope;

/* Of an AST_SELECT or an AST_TABLE. */
const QueryOutputs *query_outputs(QueryScope *scope, const SqlNode *node);

/* Of one AST_STAR of a SELECT. */
QueryOutputs query_star_outputs(QueryScope *scope, const SqlNode *select, const SqlNode *star);

/* The position of the first column of that name, or SIZE_MAX. */
size_t query_output_position(const QueryOutputs *outputs, const char *name, bool by_other_name);

/* The AST_TABLEs of a SELECT, from the left. */
SqlNodes query_tables(Arena *arena, const SqlNode *select);

/* The model or source that an AST_TABLE is, or a zeroed Input. */
Input query_table_input(const QueryScope *scope, const SqlNode *table);

/* The one of `tables` that a qualifier means, or NULL. */
const SqlNode *query_table_named(const QueryScope *scope, const SqlNodes *tables, const char *name);

/* Whether an AST_TABLE is joined with USING that column. */
bool query_table_has_key(const SqlNode *table, const char *name);

/* The parts of an AST_NAME. */
Strings query_name_parts(Arena *arena, const SqlNode *name);

/* The columns that a query can read of a model or source; none if they are not declared. */
const Columns *query_input_columns(const Input *input);
