/* published.h: comparing a model with the relations that hold it now. */
#pragma once

#include "plan/plan.h"

/* Fills in how a virtual model differs from what is published. */
void candidate_compare(Arena *arena, const Catalog *catalog, Candidate *candidate);

/* The relation that a model's input stands for in the published graph, or NULL. */
const Relation *published_input(const Catalog *catalog, const Input *input);

/* A line for each difference in columns, engine, sorting key and partition key: what cannot be
 * changed without a new table. */
Strings table_shape_diff(Arena *arena, const Model *model, const Relation *table);

/* What a record of the model's relation, and of its materialized view, is compared by later. */
const char *relation_fingerprint(Arena *arena, const Model *model);
const char *view_fingerprint(Arena *arena, const Model *model);
