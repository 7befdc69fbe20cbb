#include "clickhouse/target.h"

#include "clickhouse/codes.h"

bool target_connection(const Config *config, Diags *diags, Connection *connection)
{
    bool is_complete = config_connection(config, diags, connection);
    if (!config->has_database) {
        Diag *diag = diag_error(diags, CODE_NO_DATABASE, NOWHERE, "target '%s' has no database",
                                config->target);
        diag_hint(diag, "set database under [targets.%s], or pass --database", config->target);
    }
    return is_complete && config->has_database;
}
