/* links.h: the live tables and views between a model and the table that it is refilled from. */
#pragma once

#include "plan/history/recount.h"
#include "plan/plan.h"

/* The table with rows that the entry replaces, or NULL. */
const Relation *replaced_table(const PlanEntry *entry);

/* Whether its older rows come from that table, and not from a replay. */
bool copies_history(const PlanEntry *entry);

typedef struct {
    Links links;
    bool is_linked;       /* the live views lead up there as the project says */
    const PlanEntry *top; /* the last of them */
    /* The one above it, if that is in scope: `top` is then refilled from what it stores, and not
     * from all that passes through it. */
    PlanEntry *barrier;
} Lineage;

typedef LIST(Lineage) Lineages;

/* For a streamed model: one for each way by which rows have reached its live table, the way of its
 * own query first. There are several only if it mixes streams. */
Lineages lineages_of(const Plan *plan, const PlanEntry *entry);

/* Sets the entry's `loss`, given the words that follow its table's name, unless those are NULL. */
void entry_note_loss(Arena *arena, PlanEntry *entry, const char *loss);
