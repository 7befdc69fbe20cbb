/* lint_parts.h: what the lint files share. */
#pragma once

#include "resource/object.h"
#include "sql/tree.h"

typedef struct {
    Diags *diags;
    Arena *arena; /* freed when the model is done */
    const Model *model;
    const SqlNode *query;
    const SqlNode *engine; /* see sql_local_engine */
    Map key_columns;       /* the columns that the sorting and partition keys name */
    SqlNodes stream;       /* the SELECTs that an inserted block passes through, outermost first */
} Lint;

/* The first call in `root`, outside its subqueries, of an aggregate function without OVER. */
const SqlNode *lint_first_aggregate(const SqlNode *root);

/* Whether the SELECT folds several messages into one row. */
bool lint_is_grouping(const Lint *lint, const SqlNode *select);

/* The warnings about what the table's engine does to the rows as it merges them. */
void lint_merging(const Lint *lint);

/* The warnings about an aggregate over a table that merges rows. */
void lint_merged_input(const Lint *lint);

/* These two need only the model and its query. The second is for a model that quarantines. */
void lint_aliases(const Lint *lint);
void lint_parsing(const Lint *lint);

/* The expression under any aliases and casts. */
const SqlNode *lint_uncast(const SqlNode *item);

/* The item of the select list that has this name, or NULL. */
const SqlNode *lint_item_named(const SqlNode *select, const char *name);

/* Whether one of the SELECT's tables goes by this name. */
bool lint_names_table(const Lint *lint, const SqlNode *select, const char *name);

/* Both are NULL if no table of the SELECT is known to have the column. */
typedef struct {
    const char *type;    /* that a model or source declares */
    const SqlNode *item; /* of a subquery or CTE */
} InputColumn;

InputColumn lint_input_column(const Lint *lint, const SqlNode *select, const SqlNode *name);
