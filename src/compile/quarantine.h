/* quarantine.h: a model's query with its casts taken out, so that each row can be checked before
 * they are applied. resource/quarantine_query.h makes the queries for the good and the bad rows
 * from that. */
#pragma once

#include "resource/model.h"

/* Why a model's rows cannot be told apart one by one. */
typedef struct {
    const char *reason; /* "it has GROUP BY" */
    const char *remedy;
    Span span;
} QuarantineRefusal;

/* For a table model that has passed its contract. Returns NULL, and fills in `refusal`, if it
 * cannot quarantine. Nothing that is returned points into `tree`. */
const Quarantine *quarantine_prepare(Arena *arena, const Model *model, const SqlNode *tree,
                                     QuarantineRefusal *refusal);
