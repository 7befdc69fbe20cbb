/* expression_trial.h: ClickHouse takes a new expression without computing it. One that throws would
 * then fail every insert into the table, and so those into its source. */
#pragma once

#include "plan/plan.h"

/* Computes the derived columns and indexes that an alteration brings, over the rows that are there.
 */
void add_expression_trial(Plan *plan, const PlanEntry *entry);
