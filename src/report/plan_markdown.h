/* plan_markdown.h: the outcome of `stb plan` as a comment on a pull request. It lays out the parts
 * of the text plan, and all that a user or a server wrote stands in blocks of code. */
#pragma once

#include "plan/plan.h"
#include "plan/removal/removal.h"

typedef struct {
    const Plan *first, *second; /* the second is of a mixed build; neither if planning failed */
    const Removal *prune;       /* or NULL */
    bool has_work, verbose;
    const Diags *diags; /* shown beside the plans' own warnings */
    Strings secrets;    /* masked wherever they stand */
} PlanComment;

/* It fits into a comment on GitHub, and says how many lines it leaves out for that. */
const char *plan_markdown(Arena *arena, const PlanComment *comment);
