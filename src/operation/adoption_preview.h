/* adoption_preview.h: what planning an adoption needs of the server. It changes nothing. */
#pragma once

#include "clickhouse/client.h"
#include "plan/adopt/adopt.h"

/* Adds the queries of the live views to the catalog, and plans. Reports and returns NULL if the
 * adoption is refused. */
const Adoption *adoption_preview(Client *client, Diags *diags, const Manifest *manifest,
                                 const Catalog *catalog, const AdoptRequest *request);

/* Has the server analyse the adopted models, since a view that it refused would leave its table
 * without one. Reports and returns false if it finds a mistake. */
bool adoption_analyse(Client *client, Diags *diags, const Adoption *adoption);
