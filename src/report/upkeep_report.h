/* upkeep_report.h: the previews and results of `deployment detach` and `source apply`. */
#pragma once

#include "plan/upkeep/detach.h"
#include "plan/upkeep/source_apply.h"

#include <jansson.h>

const char *detachment_preview(Arena *arena, const Detachment *detachment);
const char *detachment_result(Arena *arena, const Detachment *detachment);
json_t *detachment_json(const Detachment *detachment);

const char *source_update_preview(Arena *arena, const SourceUpdate *update);
const char *source_update_result(Arena *arena, const SourceUpdate *update);
json_t *source_update_json(const SourceUpdate *update);
