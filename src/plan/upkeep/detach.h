/* detach.h: the plan that stops feeding a deployment's tables, and leaves them readable. Pure. */
#pragma once

#include "catalog/inventory.h"
#include "workflow/workflow.h"

typedef struct {
    const char *deployment_id;
    Strings views;     /* the materialized views that go */
    Strings tables;    /* those that then get no rows from them, in any deployment */
    Strings published; /* the stable views that show one of those */
    Workflow workflow;
} Detachment;

/* For the named models of deployment `id`, or for all of them if there are no names. A NULL `id`
 * is the one built last. Reports and returns NULL if the deployment or a model is unknown. */
Detachment *plan_detachment(const Inventory *inventory, Diags *diags, const char *id,
                            const Strings *models);

/* The command that removes this view of a deployment. */
const char *detachment_command(Arena *arena, const Relation *view);
