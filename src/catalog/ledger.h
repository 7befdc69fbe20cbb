/* ledger.h: what the metadata tables say about virtual deployments. It is their history; what is
 * published now is for the stable views to say. Times are milliseconds of the warehouse's clock. */
#pragma once

#include "base/map.h"
#include "catalog/catalog.h"

/* The values of DEPLOYMENT_MARKS_TABLE's column `mark`. */
#define MARK_BUILDING "building"
#define MARK_FINISHED "finished"
#define MARK_ROLLING_BACK "rolling_back"

/* In PUBLICATIONS_TABLE's column `operation`. */
#define OPERATION_CONVERT "convert"

typedef struct {
    const char *type; /* as relation_kind says */
    const char *name, *physical;
    const char *model;
    bool is_root;
    const char *fingerprint;
    const char *query; /* with ordinary names; a table's details; empty if the relation is gone */
} ObjectRecord;

typedef struct {
    const char *id;
    const char *plan_fingerprint, *lineage_mode; /* NULL if its build did not get that far */
    int64_t built_at;                            /* when its last build began */
    bool is_finished;
    const char *run_id; /* of that build, or NULL */
    LIST(const ObjectRecord *) objects;
} DeploymentRecord;

/* A stable view and what it selects from; that is "" where a publication removed the view. */
typedef struct {
    const char *name, *physical;
} Binding;

typedef LIST(Binding) Bindings;

/* A promotion lists the bindings that it set, or found different from the record; a rollback lists
 * all that hold after it, unless it was the Python StreamBuild's. */
typedef struct {
    const char *id, *deployment_id;
    bool lists_all;
    int64_t published_at;
    Bindings bindings;
    bool is_conversion; /* it lists the models that became virtual, and as removed those that became
                           direct */
} Publication;

/* The start of one; its end is a publication. */
typedef struct {
    const char *deployment_id;
    int64_t began_at;
} Rollback;

struct Ledger {
    Map deployments; /* DeploymentRecord, by id */
    Map objects;     /* ObjectRecord, by physical name: its deployment's, or a newer reconcile's */
    LIST(Publication) publications; /* oldest first */
    LIST(Rollback) rollbacks;       /* oldest first */
};

/* The deployment of a rollback that has not ended, or NULL. */
const char *ledger_rolling_back_to(const Ledger *ledger);

/* The deployment that the stable view `name` was last recorded to point into; NULL if it never was,
 * or has been removed since. */
const char *ledger_last_bound(const Ledger *ledger, const char *name);

/* The newest publication of a deployment, or NULL. */
const Publication *ledger_publication(const Ledger *ledger, const char *id);
