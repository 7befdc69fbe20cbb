/* diff_json.h: how two deployments differ, for programs. */
#pragma once

#include "quality/deployment_diff.h"

json_t *data_diff_json(const DataDiff *diff);

json_t *diff_json(const Inventory *inventory, const DeploymentDiff *diff);
