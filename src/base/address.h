/* address.h: host names and ports. */
#pragma once

#include "base/arena.h"

/* "host:port", with an IPv6 address in brackets. */
char *address_text(Arena *arena, const char *host, int port);

/* Whether the host, without a port, is this machine. An IPv6 address may be in brackets. */
bool address_is_loopback(const char *host);

/* The host in "host", "host:port" or "[::1]:port". */
const char *address_host(Arena *arena, const char *address);
