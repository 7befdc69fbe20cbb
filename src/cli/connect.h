/* connect.h: the warehouse that a command's options and project point at. */
#pragma once

#include "cli/options.h"
#include "clickhouse/client.h"

/* Starts the embedded engine if that is the target and it is not running. Reports and returns NULL
 * if the connection is incomplete or the target has no database. Close the result. */
Client *connect_to_target(Invocation *call, const Config *config);
