/* source_objects.h: steps that create a managed source's objects and start it. */
#pragma once

#include "plan/plan.h"

/* What is missing, but for the view that starts it. */
void add_source_preparation(Plan *plan, SourcePlan *source_plan);

void add_source_recreation(Plan *plan, const SourcePlan *source_plan);
Statement *add_source_start(Plan *plan, const SourcePlan *source_plan);

/* All three, for a source that has its landing table. Recovery does not leave it stopped. */
void add_consumer_renewal(Plan *plan, SourcePlan *source_plan);

/* Starts it if need be, and waits for its backlog, before any model is attached. */
void add_first_landing(Plan *plan, const SourcePlan *source_plan);

/* Waits for its backlog to reach its models, on every replica. */
void add_backlog_wait(Plan *plan, const SourcePlan *source_plan);

/* Replaces a consumer that has no inbox. If the server refuses that, the old one stays. */
void add_consumer_upgrade(Plan *plan, const SourcePlan *source_plan);
