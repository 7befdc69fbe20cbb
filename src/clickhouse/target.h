/* target.h: where a command that reads or changes tables has to connect. */
#pragma once

#include "project/config.h"

/* As config_connection, but a target without a database is an error too. */
bool target_connection(const Config *config, Diags *diags, Connection *connection);
