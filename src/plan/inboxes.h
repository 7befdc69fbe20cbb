/* inboxes.h: what a source's inbox (compile/inbox.h) adds to a plan. Private to this folder. */
#pragma once

#include "plan/plan.h"

/* Whether the source's live view writes to its inbox. */
bool inbox_is_fed(const Catalog *catalog, const Source *source);

/* A clause that says what such an inbox has lost, or NULL. */
const char *inbox_flaw(const Catalog *catalog, const Source *source);

/* Whether the source has stopped for a reason that a build can remove without touching a model. */
bool inbox_is_urgent(const Catalog *catalog, const Source *source);

/* Sets `has_inbox` and `is_upgraded`, once the rest of the feed is settled. */
void inbox_choose(Plan *plan, SourcePlan *source_plan);
