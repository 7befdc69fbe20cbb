/* fill.h: the inserts that fill a model's table. */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

/* The insert `sql` for the model, from the table `from`. */
FillStep fill_step(Plan *plan, const Model *model, FilledRows rows, const char *from, Sql sql);

/* Has it sent in chunks of `parts`, which may be NULL. `is_grouped` asks for small ones. */
void fill_in_chunks(const Plan *plan, FillStep *fill, const Parameter *parts, bool is_grouped);

/* Lists the parts of a work table that holds rows of `subject`. A fill in chunks of none
 * sends nothing. */
const Parameter *add_part_listing(Plan *plan, const char *table, const char *subject, Nodes nodes);

/* Reads the boundaries of the handover's snapshot. */
CaptureStep *add_capture(Plan *plan, const Handover *handover);

/* A model's query, run over some rows in place of its driving input. */
typedef struct {
    const Model *model; /* with the names of the tables to fill and to join */
    FilledRows rows;
    const char *from;
    Sql input;              /* a parenthesised subquery */
    const Parameter *parts; /* if that reads one chunk */
    Nodes nodes;
    const Condition *has_rows; /* where the input has any, or NULL */
    const char *letters_to;    /* these two are as in Render */
    Sql filter;
    const Parameter *parameter; /* that the filter takes */
} Replay;

/* Of the history of `root` into `model`, which is its own or its shadow's. */
Replay replay_of_history(const Plan *plan, const PlanEntry *root, const Model *model,
                         const Condition *has_history);

/* Also records the bad rows, if the model quarantines. */
void add_replay(Plan *plan, Replay replay);
