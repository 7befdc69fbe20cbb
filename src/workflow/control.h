/* control.h: the order in which a workflow's steps run, given what they find out. It sends
 * nothing itself. */
#pragma once

#include "workflow/workflow.h"

typedef struct {
    /* Sends a statement or asks a broker, and sets the conditions that follow. False ends the run.
     */
    bool (*perform)(void *context, const Step *step);
    bool (*is_interrupted)(void *context); /* optional; asked before each step */
    void *context;
} Performer;

typedef struct {
    Arena *arena;
    size_t node_count;
    bool *holds, *holds_on_node; /* by Condition.index; the second has `node_count` for each */
    size_t *failed_tries;        /* by the index of a RetryStep's `again` */
    const Condition *where;      /* of the IF_TRUE_ON_NODE block that is running, or NULL */
    Map unfinished;              /* by model name; NULL once it is refilled */
    const SwapStep *swap;        /* the one that has begun and not ended, or NULL */
    Strings swapped;             /* the models of those that have ended */
} Control;

Control control_new(Arena *arena, const Workflow *workflow, size_t node_count);

/* False at the first failure, or when interrupted. */
bool control_run(Control *control, const Steps *steps, const Performer *performer);

bool control_holds(const Control *control, const Condition *condition);

/* Both ignore a NULL condition. */
void control_set(Control *control, const Condition *condition);
void control_set_on_node(Control *control, const Condition *condition, size_t node, bool holds);

/* Whether the block that is running is for that node. */
bool control_includes_node(const Control *control, size_t node);

/* The models that have been dropped and not refilled. */
Strings control_unfinished(const Control *control);
