#include "clickhouse/version.h"

#include "base/address.h"
#include "clickhouse/codes.h"

#include <stdlib.h>

enum { OLDEST_YEAR = 25, OLDEST_MONTH = 8 };

int version_release(const char *version)
{
    if (!version)
        return 0;
    char *rest;
    long year = strtol(version, &rest, 10);
    if (rest == version || *rest != '.')
        return 0;
    return (int)(year % 10000 * 100 + strtol(rest + 1, NULL, 10) % 100);
}

bool version_is_supported(const char *version)
{
    int release = version_release(version);
    return release == 0 || release >= OLDEST_YEAR * 100 + OLDEST_MONTH;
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
