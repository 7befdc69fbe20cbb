#include "clickhouse/version.h"

#include "base/address.h"
#include "clickhouse/codes.h"

#include <stdlib.h>

enum { OLDEST_YEAR = 25, OLDEST_MONTH = 8 };

bool version_is_supported(const char *version)
{
    if (!version)
        return true;
    char *rest;
    long year = strtol(version, &rest, 10);
    if (rest == version || *rest != '.')
        return true;
    return year == OLDEST_YEAR ? strtol(rest + 1, NULL, 10) >= OLDEST_MONTH : year > OLDEST_YEAR;
}

bool version_check(Diags *diags, const Connection *connection, const char *version)
{
    if (version_is_supported(version))
        return true;
    Diag *diag = diag_error(diags, CODE_SERVER_TOO_OLD, NOWHERE,
                            "ClickHouse at %s is version %s, and stb needs %d.%d or later",
                            address_text(diags->arena, connection->host, connection->port), version,
                            OLDEST_YEAR, OLDEST_MONTH);
    diag_hint(diag, "upgrade the server; nothing was changed");
    return false;
}
