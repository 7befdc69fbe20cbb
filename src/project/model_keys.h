/* model_keys.h: the keys of a model's header, and of the file that describes a seed. */
#pragma once

#include "project/project.h"

/* Checks a header and tells its kind. If that is unknown, the result's `kind` is invalid. */
const Value *model_header_read(Diags *diags, const Value *entries, ModelKindId *kind);

const Value *seed_header_read(Diags *diags, const Value *entries);
