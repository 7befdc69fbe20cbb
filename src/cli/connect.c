#include "cli/connect.h"

#include "clickhouse/target.h"
#include "engine/engine.h"

#include <stdio.h>

static bool use_embedded(Invocation *call, const Config *config, Connection *connection)
{
    Engine engine = engine_of_project(call->arena, config->root);
    bool was_running = engine.pid != 0;
    if (!engine_start(&engine, call->diags))
        return false;
    if (!was_running)
        fprintf(stderr, "Started the embedded ClickHouse. It runs until 'stb engine stop'.\n");
    engine.connection.settings = connection->settings;
    *connection = engine.connection;
    return true;
}

Client *connect_to_target(Invocation *call, const Config *config)
{
    Connection connection;
    if (!target_connection(config, call->diags, &connection) ||
        (connection.embedded && !use_embedded(call, config, &connection)))
        return NULL;
    return client_open(call->arena, &connection);
}
