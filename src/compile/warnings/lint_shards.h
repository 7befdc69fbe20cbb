/* lint_shards.h: warnings for a project whose target is a cluster. */
#pragma once

#include "compile/manifest.h"

#define CODE_MERGES_BY_SHARD "STB-COMPILE-120"
#define CODE_FINAL_BY_SHARD "STB-COMPILE-121"

/* Adds the warnings about models and audits that mean something else on several shards. */
void shards_lint(Diags *diags, const Manifest *manifest);
