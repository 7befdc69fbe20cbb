/* load.h: the project that a command's options point at. Each loader leaves its findings in
 * call->diags, writes nothing, and returns NULL if there was an error. */
#pragma once

#include "cli/options.h"
#include "compile/manifest.h"

const Manifest *load_manifest(Invocation *call);

/* The same without the warnings about the project, which are for `stb compile` to show. */
const Manifest *load_manifest_quietly(Invocation *call);

/* Reads only the project file and the local file, so it works while models are broken. */
const Config *load_config(Invocation *call);

/* Prints {"ok": ..., "diagnostics": [...]} with the keys of `more`, whose reference it takes over,
 * in place of the findings' usual text. Returns the exit code. */
int load_print_json(Invocation *call, json_t *more);
