/* notes.h: what a build writes down about a table that it fills, because nothing else would show it
 * later. A note that cannot be written costs a warning, and the build goes on. */
#pragma once

#include "plan/plan.h"

/* Its replay left out messages that had landed, so their next delivery is no repeat for it. */
#define NOTE_AWAITS_REDELIVERY "awaits_redelivery"
/* It is staged, and has less history than the published table. The detail says why. */
#define NOTE_LOSES_HISTORY "loses_history"

typedef struct {
    const char *table, *detail;
} TableNote;

typedef LIST(TableNote) TableNotes;

/* Adds the steps that write `note` about each of `tables`, unless the condition holds. */
void add_notes(Plan *plan, const char *note, const TableNotes *tables, const Condition *unless);
