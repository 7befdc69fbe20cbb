/* server.h: `stb dev`: the pages and their JSON API, for one project and one target. */
#pragma once

#include "project/config.h"

typedef struct Server Server;

typedef struct {
    Overrides overrides;
    const char *host, *port; /* NULL for 127.0.0.1 and 8000; port 0 is any that is free */
    /* Gets a line for each thing that is done. Called from any thread. */
    void (*log)(const char *line);
    const char *metrics_address; /* optional: "HOST:PORT", which need not be loopback */
} ServerOptions;

/* Returns once it accepts requests. A project with mistakes or a warehouse that is down does not
 * stop it; otherwise it reports and returns NULL. It lives in the arena of `diags`. */
Server *server_start(Diags *diags, const ServerOptions *options);

/* "http://127.0.0.1:8000" */
const char *server_url(const Server *server);

/* The same for `metrics_address`, or NULL. */
const char *server_metrics_url(const Server *server);

/* Cancels the command that it runs, if any, and waits for that. Call it after an interrupt, which
 * is what makes queries that are under way give up. */
void server_stop(Server *server);
