/* rename.h: gives models and sources their new names, and changes nothing else about them. */
#pragma once

#include "plan/plan.h"

/* `before` is from manifest_before_renames. The catalog must have a ledger and all its dependants.
 * A trial is for before a build, and overlooks what that may put right. Reports and returns NULL
 * if the renaming is refused. */
Plan *plan_renames(Diags *diags, const Manifest *before, const Catalog *catalog, bool is_trial);
