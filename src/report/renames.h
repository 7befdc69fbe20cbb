/* renames.h: the renames that end a build, in its plan and its result. */
#pragma once

#include "compile/manifest.h"

#include <jansson.h>

json_t *renames_json(const Renames *renames);

/* Each is empty if there are none. */
const char *renames_plan_text(Arena *arena, const Renames *renames);
const char *renames_result_text(Arena *arena, const Manifest *before);
