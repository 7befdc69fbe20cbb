/* import_facts.h: all that an import has to know about a database. */
#pragma once

#include "clickhouse/client.h"
#include "import/import.h"

typedef struct {
    ImportRequest request;
    bool sees_inserts; /* the query log could be read */
} ImportFacts;

/* Changes nothing. Without an `existing` project, `config` gets the name of the project that has
 * built most of the database, if any has. Reports and returns false if the database cannot be read.
 */
bool import_facts_read(ImportFacts *facts, Client *client, Diags *diags, Config *config,
                       const Manifest *existing);
