/* assessment_json.h: what `stb deployment audit --json` prints. */
#pragma once

#include "quality/assessment.h"

json_t *assessment_json(const Assessment *assessment);
