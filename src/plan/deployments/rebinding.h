/* rebinding.h: plans that point stable views elsewhere. Each reports every reason to refuse and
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

Rebinding *rebinding_new(const Inventory *inventory, const char *deployment_id);

/* Adds the steps for `views` and `removed`. Reports what holds one of the names and is
 * a table or not the project's, and what depends on a view that is removed. */
void rebinding_add_switches(Rebinding *rebinding, const Inventory *inventory, Diags *diags);

/* Adds the step that records the publication, with these rows. */
void rebinding_add_record(Rebinding *rebinding, const Inventory *inventory, const Bindings *rows);

/* The same in any workflow. A NULL `id` stands for that of the last publication. */
Statement *add_publication_record(Workflow *workflow, const Inventory *inventory, const char *id,
                                  const char *operation, const Bindings *rows);

/* Switches the one view, and records nothing. */
Rebinding *plan_repair(const Inventory *inventory, Diags *diags, const char *name, const char *id);
