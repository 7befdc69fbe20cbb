/* catalog_change.h: the operation of a command whose steps follow from the catalog alone. Under
 * the lock it is planned once more, and stops if that gives other steps. */
#pragma once

#include "compile/manifest.h"
#include "operation/operation.h"

typedef struct CatalogChange CatalogChange;

/* A command's own struct begins with this one. */
struct CatalogChange {
    Operation operation;
    const char *command;
    const Manifest *manifest; /* NULL if the command needs only the configuration */
    /* Reports and returns NULL to refuse. The catalog has a ledger, and all dependants. */
    const Workflow *(*plan)(CatalogChange *change, Diags *diags, const Catalog *catalog);
    /* Called only if there is something to do. Reports and returns false to stop. */
    bool (*approve)(CatalogChange *change);
    json_t *(*summary)(const CatalogChange *change);

    const Workflow *workflow; /* set by catalog_change_run: the one that was approved */
};

/* Returns the exit code. */
int catalog_change_run(CatalogChange *change);
