/* conversion_report.h: the preview and the result of `stb convert`. */
#pragma once

#include "plan/convert/conversion.h"

#include <jansson.h>

const char *conversion_preview(const Conversion *conversion);
const char *conversion_result(const Conversion *conversion);
json_t *conversion_json(const Conversion *conversion);
