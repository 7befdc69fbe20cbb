/* inventory.h: the project's deployments, from a database's catalog and its ledger together. Those
 * of other projects are left out, with their stable views and publications. Pure. */
#pragma once

#include "base/diag.h"
#include "catalog/catalog.h"
#include "catalog/ledger.h"

typedef enum {
    STATE_ACTIVE,
    STATE_METADATA_MISSING,
    STATE_INCOMPLETE,
    STATE_SUPERSEDED,
    STATE_PHYSICAL_MISSING,
    STATE_STAGED,
} DeploymentState;

extern const char *const deployment_state_names[];

/* A table or view model of a deployment: what a stable view can select from. */
typedef struct {
    const char *name, *physical;
    const char *model; /* NULL if the records are lost */
    bool is_view, is_root;
} Member;

typedef struct {
    const char *id;
    DeploymentState state;
    const DeploymentRecord *record; /* NULL if there are no records of its objects or its build */
    const Publication *publication; /* its newest, or NULL */
    bool is_complete;               /* nothing says that its build did not finish */
    LIST(Member) members;           /* tables, then views; each by name */
    Strings relations, missing;     /* all that exist, and the recorded ones that do not; sorted */
    Strings bindings;               /* the stable views that point into it */
} Deployment;

typedef struct {
    Arena *arena;
    const Catalog *catalog;
    const Ledger *ledger;           /* the project's part of the catalog's */
    LIST(Deployment *) deployments; /* in descending order of id */
    Map by_id;
    Map foreign; /* from the id of each deployment that is left out to its project */
    Map live;    /* from each stable view's name to the name of what it selects from */
} Inventory;

/* The catalog must have a ledger. */
Inventory *inventory_take(const Catalog *catalog);

/* Reports and returns false if the deployment is another project's. */
bool inventory_check_own(const Inventory *inventory, Diags *diags, const char *id);

/* The deployment `id`, or for NULL the one built last. Reports and returns NULL if there is none.
 */
const Deployment *inventory_find(const Inventory *inventory, Diags *diags, const char *id);

/* The bindings that the records say held right after `publication`, as a map like Inventory.live,
 * in which a removed name has NULL. For a NULL `publication`, those that hold after the last.
 * No rollback undoes a conversion, so the later ones count as if they had come before. */
Map inventory_recorded(const Inventory *inventory, const Publication *publication);

/* The names that two such maps bind differently, sorted. */
Strings bindings_difference(Arena *arena, const Map *a, const Map *b);

/* The stable views that publishing `deployment` makes obsolete, since it has the same models under
 * other names. */
Strings inventory_renamed(const Inventory *inventory, const Deployment *deployment);

/* "incomplete", "staged" or "published"; NULL without records. */
const char *deployment_status(const Deployment *deployment);

/* Reports and returns false if its build did not finish or it has no members. `verb` completes
 * "cannot be ...". */
bool deployment_check_complete(Diags *diags, const Deployment *deployment, const char *verb);
