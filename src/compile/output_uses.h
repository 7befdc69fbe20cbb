/* output_uses.h: where a model's outer SELECT reads its own outputs. In ClickHouse a bare name is
 * the output of that name, cast and all, anywhere but in that output's own expression. */
#pragma once

#include "compile/quarantine.h"

typedef struct {
    const SqlNode *name;
    size_t column; /* the output that it stands for */
} OutputUse;

typedef LIST(OutputUse) OutputUses;

typedef struct {
    Arena *arena;
    const SqlNode *select;
    SqlNodes items; /* of the select list */
    Map by_name;    /* to a place in `items` */
} OutputList;

OutputList output_list_read(Arena *arena, const SqlNode *select);

/* The uses in an expression, in the order of the text. */
OutputUses output_uses_in(const OutputList *outputs, const SqlNode *expression);

/* Whether each use can be redirected to a value that is safe for bad rows, with the same result
 * for good ones. If not, fills in `refusal`. */
bool output_uses_can_be_redirected(const OutputList *outputs, QuarantineRefusal *refusal);
