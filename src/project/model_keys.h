/* model_keys.h: the keys of a model's header, and of the file that describes a seed. */
#pragma once

#include "project/project.h"

/* The `integer` of a checked `refresh` is the position of its unit here. */
extern const char *const schedule_units[];

/* Checks a header and tells its kind. If that is unknown, the result's `kind` is invalid. */
const Value *model_header_read(Diags *diags, const Value *entries, ModelKindId *kind);

const Value *seed_header_read(Diags *diags, const Value *entries);
