/* rename_records.h: has the records and the dead letters follow a rename. */
#pragma once

#include "plan/rewire/relink.h"
#include "plan/rewire/rewire.h"

/* `ordinary` has the new names of relations without any deployment's id. */
void add_rename_records(Rewiring *rewiring, const Manifest *before, const NewNames *ordinary);
