/* quarantine.h: a model's query with its casts taken out, so that each row can be checked before
 * they are applied. render.h makes the queries for the good and the bad rows from that. */
#pragma once

#include "compile/manifest.h"

#define DEAD_LETTERS_SUFFIX "__dead_letters"

/* The checks and conditions are SQL over the columns of `values`, one for each of the model's. */
struct Quarantine {
    Query values;         /* each output before its cast, under the name quarantine_value */
    Strings checks;       /* the cast would throw */
    Strings is_unknown;   /* it is made from another output that is bad; NULL if it uses none */
    const char *settings; /* the query's own, which bear on casts too; or NULL */
};

const char *quarantine_value(Arena *arena, size_t column);

/* Why a model's rows cannot be told apart one by one. */
typedef struct {
    const char *reason; /* "it has GROUP BY" */
    const char *remedy;
    Span span;
} QuarantineRefusal;

/* For a table model that has passed its contract. Returns NULL, and fills in `hindrance`, if it
 * cannot quarantine. Nothing that is returned points into `tree`. */
const Quarantine *quarantine_prepare(Arena *arena, const Model *model, const SqlNode *tree,
                                     QuarantineRefusal *refusal);
