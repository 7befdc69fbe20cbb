/* artifact_paths.h: where under target/ a test or an audit is written. */
#pragma once

#include "compile/manifest.h"

/* `name` as one part of a path. */
const char *path_part(Arena *arena, const char *name);

/* Whatever its name holds, a test or an audit stays inside its folder. */
const char *artifact_path_of_test(Arena *arena, const SqlTest *test);

const char *artifact_path_of_audit(Arena *arena, const Audit *audit);
