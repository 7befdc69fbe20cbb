/* publish.h: plans that point stable views elsewhere. Pure. Each reports every reason to refuse and
 * returns NULL. A view is replaced atomically, but a set of them is not. */
#pragma once

#include "catalog/inventory.h"
#include "workflow/workflow.h"

typedef struct {
    const char *deployment_id;
    const char *previous_id; /* of the last publication, or NULL */
    bool is_rollback;
    Bindings views;  /* in the order in which they are switched */
    Strings removed; /* stable views */
    Workflow workflow;
} Rebinding;

/* `id` is NULL for --latest. */
Rebinding *plan_promotion(const Inventory *inventory, Diags *diags, const char *id);

/* `id` is NULL for --previous. */
Rebinding *plan_rollback(const Inventory *inventory, Diags *diags, const char *id);

/* Switches the one view, and records nothing. */
Rebinding *plan_repair(const Inventory *inventory, Diags *diags, const char *name, const char *id);
