/* removal_report.h: prunes and destructions, as text for a terminal and as JSON. */
#pragma once

#include "plan/removal/destruction.h"

/* The section that follows a build's plan; and what a prune that has run has to say. */
const char *prune_text(const Removal *removal);
const char *prune_result_text(const Removal *removal);

const char *destruction_text(const Destruction *destruction);
const char *destruction_result_text(const Destruction *destruction);

json_t *removal_json(const Removal *removal);
json_t *destruction_json(const Destruction *destruction);
