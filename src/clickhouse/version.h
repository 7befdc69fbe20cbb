/* version.h: the oldest ClickHouse that takes every statement and setting that we send. */
#pragma once

#include "base/diag.h"
#include "project/config.h"

/* `version` is as the server's version() gives it. One that is NULL or unreadable passes. */
bool version_is_supported(const char *version);

/* The same, but reports a server that is too old. */
bool version_check(Diags *diags, const Connection *connection, const char *version);
