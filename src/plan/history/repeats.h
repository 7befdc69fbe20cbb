/* repeats.h: which live tables hold the rows of a message more than once.
 *
 * A batch that a model throws on, or that a crash leaves uncommitted, is delivered again, and every
 * view that is attached takes it again. The landing table keeps each delivery with its time, so it
 * shows which tables were attached for more than one. The caller asks the warehouse between the
 * first functions, in their order. */
#pragma once

#include "plan/plan.h"
#include "plan/probe.h"

Repeats *repeats_begin(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                       PipelineMode mode);

/* Which landing tables have two rows at one position. Most have none, and the server takes several
 * times as long to plan the next question as to answer this one for a small table. */
Probes repeats_screen_sources(Repeats *repeats);

/* What each of those has had more than once. */
Probes repeats_of_sources(Repeats *repeats);

/* Whether the tables that were attached at the time, and have positions, really hold that. */
Probes repeats_of_tables(Repeats *repeats);

/* Returns whether any table does. */
bool repeats_end(Repeats *repeats);

typedef enum { REPEATS_UNKNOWN, REPEATS_NONE, REPEATS_HELD } RepeatsVerdict;

/* Of one model, after that. It is unknown for those that were not searched, or not in time. */
RepeatsVerdict repeats_verdict(const Repeats *repeats, const Model *model);

/* Whether the project accepts them in that model. */
bool repeats_are_allowed(const Manifest *manifest, const Model *model);

/* Has later plans rebuild those tables, save where `plain`, a plan that does not, would leave their
 * source stuck. */
void repeats_heal(Repeats *repeats, const Plan *plain);

/* Takes that back where `healing`, a plan that has been searched for losses, would lose history or
 * reach a protected pipeline that `plain` does not. If `healing` is NULL, it was refused. Returns
 * whether anything changed. */
bool repeats_spare(Repeats *repeats, const Plan *plain, const Plan *healing);

/* For the planner; the request's findings may have no Repeats. */
bool repeats_call_for_rebuild(const Plan *plan, const Model *model);

/* Why a replay would copy repeats from the table that it reads, or NULL. */
const char *repeats_taint(const Plan *plan, const Handover *handover);

void repeats_warn(Plan *plan);
