/* summary.h: what follows from a workflow's steps as a whole. */
#pragma once

#include "catalog/lock_owner.h"
#include "workflow/workflow.h"

typedef LIST(const Statement *) Statements;

bool workflow_is_empty(const Workflow *workflow);

/* A step that holds no others. */
typedef struct {
    const Step *step;
    bool is_exceptional; /* it runs only once some condition has become true */
} LeafStep;

typedef LIST(LeafStep) LeafSteps;

/* All of those but for fallbacks, in the order in which they are written. */
LeafSteps workflow_leaves(const Workflow *workflow);

/* The statements among them. */
Statements workflow_statements(const Workflow *workflow);

/* How many it sends if nothing has to fall back or be repeated. */
size_t workflow_statement_count(const Workflow *workflow);

const char *workflow_hash(const Workflow *workflow);

/* Whether the two would do the same to models and sources. */
bool workflow_same_work(const Workflow *a, const Workflow *b);

/* The relations that it drops, in order. */
Strings workflow_dropped(const Workflow *workflow);

/* The clean-up that its statements declare. */
RecoveryPlan workflow_recovery(const Workflow *workflow);
