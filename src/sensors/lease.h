/* lease.h: which `stb dev` runs a project's sensors on a database. It is a best effort: a holder
 * that is cut off from the warehouse may still be in a handler when another takes over. */
#pragma once

#include "sensors/store.h"

/* Takes or renews the lease for a minute. False if another holds it, or the store has failed.
 * `holder` is a random word that stands for this process. */
bool sensor_lease_keep(SensorStore *store, const char *holder);

/* The statement that gives it up, so that the next need not wait. */
Sql sensor_lease_release_sql(const SensorStore *store, const char *holder);
