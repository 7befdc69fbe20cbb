/* rebinding.h: what the plans of publish.h are made with. Private to this folder. */
#pragma once

#include "plan/publish.h"

Rebinding *rebinding_new(const Inventory *inventory, const char *deployment_id);

/* Adds the steps for `views` and `removed`. Reports what holds one of the names and is
 * a table or not the project's, and what depends on a view that is removed. */
void rebinding_add_switches(Rebinding *rebinding, const Inventory *inventory, Diags *diags);

/* Adds the step that records the publication, with these rows. */
void rebinding_add_record(Rebinding *rebinding, const Inventory *inventory, const Bindings *rows);
