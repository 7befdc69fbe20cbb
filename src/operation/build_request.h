/* build_request.h: a build's request, on its way in from a user and on its way back out as a
 * command. */
#pragma once

#include "plan/plan.h"

/* Takes a request with its start time as the user wrote it, checks it against the project, and
 * sets the mode of its first phase. Reports and returns false if it is refused. */
bool build_settle_request(Diags *diags, const Manifest *manifest, PlanRequest *request);

/* Whether the request, whose mode is then virtual, has a direct phase too. */
bool build_is_mixed(Arena *arena, const Manifest *manifest, const PlanRequest *request);

/* The words after `stb` that make this request, and the whole command as one text. */
Strings build_command_words(Arena *arena, const PlanRequest *request);

const char *build_command_text(Arena *arena, const PlanRequest *request);

/* Makes it the request of that phase of a build. */
void build_request_for_mode(PlanRequest *request, PipelineMode mode);
