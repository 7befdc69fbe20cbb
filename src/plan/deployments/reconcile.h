/* reconcile.h: declaring that live tables already hold what the project's SQL says, so that the
 * next plan leaves them alone. It writes records only, and takes the queries on trust. Pure. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"
#include "workflow/workflow.h"

typedef struct {
    const Model *model;
    Strings reasons; /* why it is rejected; none if it is eligible */
} Reconciled;

typedef struct {
    const char *id;
    LIST(Reconciled) models;
    size_t eligible_count;
    Workflow workflow;
} Reconciliation;

/* The catalog must have a ledger, and `select` have passed plan_check_request. */
Reconciliation *plan_reconcile(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                               const Strings *select);
