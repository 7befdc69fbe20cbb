/* version.h: the oldest ClickHouse that takes every statement and setting that we send. */
#pragma once

#include "base/diag.h"
#include "project/config.h"

/* `version` is as the server's version() gives it. Returns 2508 for "25.8.2.1", and 0 for one that
 * is NULL or unreadable. */
int version_release(const char *version);

/* A version that is NULL or unreadable passes. */
bool version_is_supported(const char *version);

/* The same, but reports a server that is too old. */
bool version_check(Diags *diags, const Connection *connection, const char *version);
