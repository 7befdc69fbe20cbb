/* removal.h: the plan that prune, destroy and reset-target have in common. Each chooses what goes;
 * this finds what still needs it, orders the drops, and puts the records right. */
#pragma once

#include "catalog/inventory.h"
#include "plan/removal/owned.h"
#include "workflow/workflow.h"

/* A removed source that stays for now. */
typedef struct {
    const char *source, *deployment_id;
} HeldSource;

typedef struct {
    /* Chosen by the command. */
    const Inventory *inventory;
    OwnedSet doomed;
    Strings replaced;    /* relations that a build before it replaces, whatever they read now */
    Strings models;      /* whose direct builds are to be forgotten */
    Strings unpublished; /* stable views whose removal is to be recorded as a publication */
    Strings versions;    /* relations of deployments that are to be struck from the records */
    int64_t drop_limit;  /* for these drops, in place of the server's; or 0 */
    const char *hint_of_leftover, *hint_of_size; /* for refusals */
    LIST(HeldSource) held;

    /* Set by removal_plan. */
    Workflow workflow;
} Removal;

Removal *removal_new(const Manifest *manifest, const Inventory *inventory);

/* Reports every reason to refuse and returns false, or adds the steps. */
bool removal_plan(Removal *removal, Diags *diags);

/* False for NULL. */
bool removal_has_work(const Removal *removal);

/* A hash of what goes, as it is defined now, and of what is published. Rows do not count. */
const char *removal_fingerprint(const Removal *removal);
