/* import.h: writing a project for a live database. Nothing changes on the server. */
#pragma once

#include "clickhouse/client.h"
#include "report/import_report.h"

typedef struct {
    Client *client;
    Diags *diags;
    Config *config;
    const Manifest *existing; /* the project in `folder`, or NULL for a new one */
    const char *folder;
} ImportRun;

/* A model is kept only once it has compiled, the server has accepted its query, and it has been
 * shown to mean what the live view does. Reports and returns false, with no file written, if it
 * fails.
 */
bool import_run(const ImportRun *run, ImportReport *report);
