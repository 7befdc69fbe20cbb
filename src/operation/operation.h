/* operation.h: a command that changes deployments, from reading the database to its row in the
 * history. Its workflow runs as a build's does: under the lock, with a guardian. */
#pragma once

#include "catalog/inventory.h"
#include "execute/executor.h"

typedef struct {
    /* Set by the caller. */
    Client *client;
    Diags *diags;
    const Config *config;
    const Manifest *manifest; /* only for a command that needs the models */
    Observer observer;

    /* Set by the functions below. */
    const Inventory *inventory;
    RunLog run_log;
    Execution execution;
} Operation;

/* Reports and returns NULL if the database cannot be read. */
const Inventory *inventory_read(Client *client, Diags *diags, const Config *config);

/* The same as if there were no records, so it works whatever state those are in. */
const Inventory *inventory_of_catalog(Client *client, Diags *diags, const Config *config);

/* Waits for the lock to be free and reads the inventory. Reports and returns false if it cannot.
 * Either way it must be followed by operation_end. */
bool operation_begin(Operation *operation, const char *command);

/* Runs a workflow that was planned on the inventory, unless that is out of date by the time that
 * the lock is held. Reports and returns false if it did not succeed. */
bool operation_execute(Operation *operation, const Workflow *workflow);

/* Records the run and returns the exit code. `summary`, which is borrowed, is NULL unless the
 * command succeeded. */
int operation_end(Operation *operation, json_t *summary);
