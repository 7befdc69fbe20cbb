/* /metrics and /healthz, and the listener that serves nothing else. Anyone may reach that one, so
 * these two hold names and numbers, and never a row or an error's text. */
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "monitor/status.h"
#include "server/listener.h"
#include "server/state.h"

#include <errno.h>
#include <string.h>

#define TEXT_TYPE "text/plain; charset=utf-8"

bool http_is_for_monitors(const char *path)
{
    return text_equal(path, "/metrics") || text_equal(path, "/healthz");
}

enum MHD_Result http_answer_monitor(Server *server, struct MHD_Connection *connection,
                                    const char *path)
{
    Arena arena = {0};
    json_t *status = latest_status_get(server);
    enum MHD_Result result =
        text_equal(path, "/metrics")
            ? http_send(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                        status_metrics(&arena, status))
            : http_send(connection,
                        row_flag(status, "healthy") ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
                        JSON_TYPE, json_to_document(&arena, status_summary_json(status)));
    json_decref(status);
    arena_free(&arena);
    return result;
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_length, void **state)
{
    (void)version, (void)piece, (void)state;
    *piece_length = 0;
    if (!http_is_for_monitors(path))
        return http_send(connection, MHD_HTTP_NOT_FOUND, TEXT_TYPE,
                         "Only /metrics and /healthz are served here.\n");
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return http_send(connection, MHD_HTTP_METHOD_NOT_ALLOWED, TEXT_TYPE, "Use GET.\n");
    return http_answer_monitor(server, connection, path);
}

/* The host in front of the port's colon, as a number. */
static const char *numeric_host(Arena *arena, const char *address, const char *colon)
{
    size_t brackets = address[0] == '[' && colon[-1] == ']';
    const char *host =
        text_copy_bytes(arena, address + brackets, (size_t)(colon - address) - 2 * brackets);
    return text_equal_any_case(host, "localhost") ? "127.0.0.1" : host;
}

bool http_metrics_start(Server *server, Diags *diags)
{
    const char *address = server->options.metrics_address;
    if (!address)
        return true;
    const char *colon = strrchr(address, ':');
    errno = EINVAL;
    if (colon && listener_is_port(colon + 1))
        server->metrics_daemon =
            listener_start(diags->arena,
                           &(ListenerSpec){numeric_host(diags->arena, address, colon), colon + 1,
                                           on_request, .server = server},
                           &server->metrics_url);
    if (server->metrics_daemon)
        return true;
    if (errno == EINVAL)
        diag_hint(diag_error(diags, NULL, NOWHERE,
                             "--metrics-listen takes an IP address and a port, not '%s'", address),
                  "0.0.0.0:9464 is port 9464 on all of this machine's addresses");
    else
        diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE, "could not listen for metrics on %s: %s",
                   address, strerror(errno));
    return false;
}

void http_metrics_stop(Server *server)
{
    if (server->metrics_daemon)
        MHD_stop_daemon(server->metrics_daemon);
}
