/* janitor.h: which deployments are no longer needed, and the plan that drops them. Pure. */
#pragma once

#include "catalog/inventory.h"
#include "workflow/workflow.h"

enum { JANITOR_RETENTION_DAYS = 7, JANITOR_ROLLBACK_DEPLOYMENTS = 2 }; /* the defaults */

typedef struct {
    int64_t retention_days;
    int64_t rollback_deployments; /* how many inactive ones to keep, whatever their age */
} JanitorLimits;

typedef struct {
    const Deployment *deployment;
    bool is_kept;
    const char *reason;
} Retention;

typedef struct {
    JanitorLimits limits;
    LIST(Retention) retentions;  /* newest first; only deployments with records and relations */
    Strings leftover_views;      /* the old stable names of renamed models */
    Strings expired_tables;      /* see catalog/kept_tables.h */
    Strings dropped;             /* everything, in the order in which it goes */
    const Deployment *discarded; /* by plan_discard */
    Relations doomed;            /* those of the deployments */
    Workflow workflow;
} JanitorPlan;

JanitorPlan *plan_janitor(const Inventory *inventory, JanitorLimits limits);

/* The removal of one deployment that was never published, whatever its age: `id`, or for NULL the
 * one built last. Reports and returns NULL if it cannot go. */
JanitorPlan *plan_discard(const Inventory *inventory, Diags *diags, const char *id);

/* Reports and returns false if the drops could fail, or fail somebody's insert. */
bool janitor_plan_is_safe(const Inventory *inventory, const JanitorPlan *janitor_plan,
                          Diags *diags);
