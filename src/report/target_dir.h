/* target_dir.h: the compiled files on disk. */
#pragma once

#include "compile/manifest.h"

/* Brings `target_dir`, or target/ in the project if that is NULL, up to date. Returns its absolute
 * path; reports and returns NULL on failure. */
const char *target_dir_write(Diags *diags, const Manifest *manifest, const char *target_dir);
