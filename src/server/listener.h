/* listener.h: what the two HTTP servers of `stb dev` share. Private to this folder. */
#pragma once

#include "server/server.h"

#include <microhttpd.h>

#define JSON_TYPE "application/json"

typedef struct {
    const char *host, *port; /* both numeric; port 0 is any that is free */
    MHD_AccessHandlerCallback on_request;
    MHD_RequestCompletedCallback on_completed; /* optional */
    Server *server;
} ListenerSpec;

bool listener_is_port(const char *text);

/* Sets `*url`; or returns NULL, with the reason in errno. Each connection gets a thread. */
struct MHD_Daemon *listener_start(Arena *arena, const ListenerSpec *spec, const char **url);

enum MHD_Result http_send(struct MHD_Connection *connection, unsigned status, const char *type,
                          const char *text);

/* http_metrics.c: /metrics and /healthz. */
bool http_is_for_monitors(const char *path);
enum MHD_Result http_answer_monitor(Server *server, struct MHD_Connection *connection,
                                    const char *path);
