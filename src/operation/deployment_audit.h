/* deployment_audit.h: `stb deployment audit`. It changes no table, so it takes no lock, but it is
 * recorded as a run. */
#pragma once

#include "quality/assessment.h"

/* `id` is NULL for the latest. Returns the exit code, and sets `*assessment` unless it failed. */
int deployment_audit_run(Client *client, Diags *diags, const Manifest *manifest, const char *id,
                         const Assessment **assessment);
