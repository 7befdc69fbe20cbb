/* maintenance.h: the operations that change deployments and records, and no model's rows. */
#pragma once

#include "operation/operation.h"
#include "plan/deployments/janitor.h"
#include "plan/deployments/rebinding.h"
#include "plan/deployments/reconcile.h"
#include "plan/upkeep/old_records.h"

typedef struct Maintenance Maintenance;

struct Maintenance {
    /* Set by the caller, as far as its command takes them. */
    Operation operation;
    const Manifest *manifest;
    const char *deployment_id; /* NULL for the latest, or the previous */
    const char *stable_view;   /* that a repair points elsewhere */
    JanitorLimits limits;
    RecordAges ages;
    Strings select;
    /* Optional. Reports and returns false to stop before any change. */
    bool (*approve)(void *context, const Maintenance *maintenance);
    void *context;

    /* Set by maintenance_run: the inventory, and the command's own plan. */
    const Inventory *inventory;
    const Inventory *latest; /* as it was read again under the lock, or NULL */
    const Rebinding *rebinding;
    const JanitorPlan *janitor_plan;
    Strings pruned; /* the tables whose old rows the janitor deletes */
    const Reconciliation *reconciliation;
};

/* Each one's summary is what its command prints under --json. */
extern const OperationKind promotion_operation, rollback_operation, repair_operation;
extern const OperationKind janitor_operation, discard_operation, reconcile_operation;

/* Only plans one of those, and returns its digest; or reports and returns NULL. It reads the
 * database unless the caller has set `inventory`. */
const char *maintenance_preview(Maintenance *maintenance, const OperationKind *kind);

/* Runs one of those, and returns the exit code. */
int maintenance_run(Maintenance *maintenance, const OperationKind *kind);
