/* recount.h: whether a table's input can still give all that the table holds. The live view's own
 * query is run over the input again, and both results are reduced to a few figures that do not
 * depend on how rows were split into blocks, or on what has been merged. */
#pragma once

#include "catalog/catalog.h"

/* A table, the view that fills it, and the ordinary name of the table that drives that view. */
typedef struct {
    const Relation *table, *view;
    const char *input;
} Link;
typedef LIST(Link) Links;

typedef struct {
    Sql sql;           /* an aggregate */
    const char *label; /* completes "1,000 ...", as in "rows" */
    bool only_grows;   /* as rows arrive; a sum of signed numbers does not */
    bool is_complete;  /* no row can go missing without changing it, save by chance */
    bool adds_up;      /* its values for two sets of rows give that for both */
    bool counts_rows;  /* every row adds to it, where a sum or a countIf may add 0 */
} Figure;

typedef struct {
    LIST(Figure) figures;
    Sql sql;  /* for one value; NULL if the query is of a kind that cannot be recounted */
    Sql rows; /* a subquery for what the live views make of the input; NULL if none parses */
} Recount;

/* `links` leads from the table in question up to the one that `origin` drives. */
Recount recount_prepare(Arena *arena, const Links *links, const Relation *origin);

/* The same without `sql`, over any table or subquery. */
Recount recount_over(Arena *arena, const Links *links, Sql input);

/* `key` is a sorting or partition key, or NULL. */
bool key_names_column(Arena *arena, const char *key, const char *column);

typedef enum { RECOUNT_UNSURE, RECOUNT_MATCHES, RECOUNT_FALLS_SHORT } RecountResult;

/* Rows may be arriving, so it takes two answers; either may be NULL. `*shortfall` becomes a phrase
 * such as "1,000 rows, against 100". */
RecountResult recount_judge(Arena *arena, const Recount *recount, const char *first,
                            const char *second, const char **shortfall);
