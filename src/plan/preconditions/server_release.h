/* server_release.h: what a source needs of a later ClickHouse than the oldest that we support. */
#pragma once

#include "plan/plan.h"

/* Reports each reason why this server could not run a new consumer of the source. */
void server_release_check_consumer(const Catalog *catalog, Diags *diags, const Source *source);
