/* old_records.h: the steps that delete old rows of the run history and of the dead letters. Pure.
 */
#pragma once

#include "catalog/catalog.h"
#include "workflow/workflow.h"

/* How long rows stay. A zeroed one deletes nothing. */
typedef struct {
    bool limits_history, limits_dead_letters;
    int64_t history_days, dead_letter_days;
} RecordAges;

/* Returns the names of the tables that it deletes from. Other projects' rows stay. */
Strings add_old_record_deletions(Workflow *workflow, const Catalog *catalog, RecordAges ages);
