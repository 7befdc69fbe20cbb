/* deployment_diff.h: two sets of published or staged relations, side by side. It changes nothing.
 */
#pragma once

#include "catalog/inventory.h"
#include "quality/data_diff.h"

typedef enum {
    DIFF_PHYSICAL_MISSING,
    DIFF_ADDED,
    DIFF_REMOVED,
    DIFF_CHANGED,
    DIFF_UNCHANGED
} DiffStatus;

extern const char *const diff_status_names[];

typedef struct {
    const char *name;
    DiffStatus status;
    const char *physical[SIDES];     /* NULL where a side has none */
    const Relation *relation[SIDES]; /* NULL also where that is gone */
    int64_t rows[SIDES];             /* merged; -1 if unknown */
    DataDiff *data;                  /* if asked for, and the sides are two relations */
} RelationDiff;

typedef struct {
    const char *endpoints[SIDES]; /* a deployment's id, or "active" */
    LIST(RelationDiff) relations; /* by name */
} DeploymentDiff;

/* `range` is ID or FROM:TO, or NULL for the deployment built last. Reports and returns NULL on
 * failure. */
DeploymentDiff *diff_deployments(Client *client, Diags *diags, const Inventory *inventory,
                                 const char *range, bool with_data);

/* A line for each column that was added ('+'), removed ('-') or changed ('~'). */
Strings diff_column_changes(Arena *arena, const RelationDiff *diff);
