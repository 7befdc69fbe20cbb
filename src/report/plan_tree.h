/* plan_tree.h: the models of a plan under their driving inputs, and why each is in it. */
#pragma once

#include "plan/plan.h"

/* One line of the tree of models: an input outside the scope, or an entry. */
typedef struct {
    const char *branch;
    const char *input;
    const PlanEntry *entry;
} TreeLine;

typedef LIST(TreeLine) TreeLines;

TreeLines plan_tree_lines(Arena *arena, const Plan *plan);

/* In a few words, such as "selected, query changed". */
const char *plan_entry_reason(Arena *arena, const PlanEntry *entry);
