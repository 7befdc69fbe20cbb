/* lint.h: warnings for models that ClickHouse accepts and then gets silently wrong.
 *
 * Most come from one fact: a materialized view runs its query on each inserted block alone, whereas
 * a replay runs it on much history at once. docs/check.md explains each warning. */
#pragma once

#include "compile/manifest.h"
#include "sql/tree.h"

#define CODE_GROUP_KEY_NOT_SORTED "STB-COMPILE-111"
#define CODE_NOT_ADDITIVE "STB-COMPILE-112"
#define CODE_AGGREGATE_NOT_COMBINED "STB-COMPILE-113"
#define CODE_NO_VERSION_COLUMN "STB-COMPILE-114"
#define CODE_DRIVING_NOT_LEFTMOST "STB-COMPILE-115"
#define CODE_DRIVING_READ_AGAIN "STB-COMPILE-116"
#define CODE_ONE_BLOCK_AT_A_TIME "STB-COMPILE-117"
#define CODE_SIDE_TABLE_RACES "STB-COMPILE-118"
#define CODE_NOT_REPEATABLE "STB-COMPILE-119"
#define CODE_AGGREGATE_OVER_MERGED_ROWS "STB-COMPILE-122"
#define CODE_ALIAS_HIDES_COLUMN "STB-COMPILE-123"
#define CODE_THROWS_BEFORE_QUARANTINE "STB-COMPILE-124"
#define CODE_SETTING_MISSES_LIVE_ROWS "STB-COMPILE-125"
#define CODE_SETTING_SPOILS_RESULTS "STB-COMPILE-126"
#define CODE_MATCH_MAY_COME_LATE "STB-COMPILE-127"

/* Adds the warnings for a model that compiled without errors and whose tree is `query`. */
void lint_model(Diags *diags, const Model *model, const SqlNode *query);

/* Adds the warnings about query settings, for a project that compiled without errors. */
void lint_settings(Diags *diags, const Manifest *manifest, const Settings *connection);
