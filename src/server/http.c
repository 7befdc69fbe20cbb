/* The HTTP side: the guards and the pages' files. There is no sign-in, so the guards
 * are about keeping out other machines, and other sites that the user's browser has open. */
#include "base/address.h"
#include "base/assets.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "server/api.h"
#include "server/listener.h"
#include "server/state.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <string.h>

enum { LARGEST_BODY = 64 * 1024 };

typedef struct {
    Arena arena;
    Buf body;
} Exchange;

static const struct {
    const char *path, *asset, *type;
} files[] = {
    {"/app.js", "ui/app.js", "text/javascript; charset=utf-8"},
    {"/app.css", "ui/app.css", "text/css; charset=utf-8"},
    {"/icon.svg", "ui/icon.svg", "image/svg+xml"},
    {NULL, "ui/index.html", "text/html; charset=utf-8"}, /* the pages know their own routes */
};

static enum MHD_Result send_json(struct MHD_Connection *connection, Response response)
{
    return http_send(connection, response.status, JSON_TYPE, response.json);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Another name that resolves to this machine is how a foreign site would get in. Any port is fine,
 * since a tunnel may have its own. */
static bool is_own_host(Arena *arena, const char *host)
{
    return address_is_loopback(address_host(arena, host));
}

static bool has_token(const Server *server, const char *given)
{
    size_t length = strlen(server->token);
    return given && strlen(given) == length && CRYPTO_memcmp(given, server->token, length) == 0;
}

/* Why the request is refused, or a zeroed response. */
static Response guard(const Server *server, Arena *arena, struct MHD_Connection *connection,
                      const char *path, const char *method)
{
    const char *host = header(connection, "Host"), *origin = header(connection, "Origin");
    const char *site = header(connection, "Sec-Fetch-Site");
    const char *length = header(connection, "Content-Length");
    bool is_api = text_starts_with(path, "/api/"), is_post = text_equal(method, "POST");
    int64_t bytes = 0;
    if (!host || !is_own_host(arena, host))
        return api_refusal(arena, HTTP_FORBIDDEN, "stb dev answers only as localhost");
    if ((origin && !text_equal(origin, text_format(arena, "http://%s", host))) ||
        (is_api && site && !text_equal(site, "same-origin") && !text_equal(site, "none")))
        return api_refusal(arena, HTTP_FORBIDDEN, "requests from other sites are refused");
    if (is_post ? !is_api : !text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return api_refusal(arena, HTTP_WRONG_METHOD, "that method is not supported here");
    if (is_post && !has_token(server, header(connection, "X-Stb-Token")))
        return api_refusal(arena, HTTP_FORBIDDEN,
                           "a POST needs the token of /api/pulse, in the header X-Stb-Token");
    if (length && (!text_to_integer(length, &bytes) || bytes > LARGEST_BODY))
        return api_refusal(arena, HTTP_TOO_LARGE, "a request may hold 64 KiB at most");
    return (Response){0};
}

static enum MHD_Result answer(Server *server, Exchange *exchange, struct MHD_Connection *connection,
                              const char *path, const char *method)
{
    if (text_starts_with(path, "/api/"))
        return send_json(connection,
                         api_answer(server, &exchange->arena, text_equal(method, "POST"),
                                    path + strlen("/api/"), &exchange->body));
    if (http_is_for_monitors(path))
        return http_answer_monitor(server, connection, path);
    size_t i = 0;
    while (files[i].path && !text_equal(files[i].path, path))
        i++;
    return http_send(connection, HTTP_OK, files[i].type, asset_text(files[i].asset));
}

/* Called for the headers, then for each piece of the body, and then once more. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_length, void **state)
{
    (void)version;
    Exchange *exchange = *state;
    if (!exchange) {
        Arena arena = {0};
        *state = exchange = NEW(&arena, Exchange);
        *exchange = (Exchange){arena, {.arena = &exchange->arena}};
        Response refusal = guard(server, &exchange->arena, connection, path, method);
        return refusal.status ? send_json(connection, refusal) : MHD_YES;
    }
    if (*piece_length == 0)
        return answer(server, exchange, connection, path, method);
    if (exchange->body.length + *piece_length > LARGEST_BODY)
        return MHD_NO;
    buf_bytes(&exchange->body, piece, *piece_length);
    *piece_length = 0;
    return MHD_YES;
}

static void on_completed(void *server, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why)
{
    (void)server, (void)connection, (void)why;
    Arena arena = *state ? ((Exchange *)*state)->arena : (Arena){0};
    arena_free(&arena);
    *state = NULL;
}

static bool check_address(Diags *diags, const char *host, const char *port)
{
    if (!listener_is_port(port)) {
        diag_error(diags, NULL, NOWHERE, "--ui-port takes a number from 0 to 65535");
        return false;
    }
    if (address_is_loopback(host))
        return true;
    Diag *diag =
        diag_error(diags, CODE_NOT_LOOPBACK, NOWHERE, "stb dev will not listen on '%s'", host);
    diag_note(diag, NOWHERE, "it has no sign-in, so anyone who reached it could drop your tables");
    diag_hint(diag, "from another machine, use a tunnel: ssh -L %s:127.0.0.1:%s THIS_HOST", port,
              port);
    return false;
}

bool http_start(Server *server, Diags *diags)
{
    const char *host = server->options.host, *port = server->options.port;
    host = !host || text_equal_any_case(host, "localhost") ? "127.0.0.1" : host;
    port = port ? port : "8000";
    if (!check_address(diags, host, port))
        return false;
    server->daemon = listener_start(
        diags->arena, &(ListenerSpec){host, port, on_request, on_completed, server}, &server->url);
    if (!server->daemon) {
        diag_hint(diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE,
                             "could not listen on port %s of %s: %s", port, host, strerror(errno)),
                  "choose another with --ui-port; 0 takes any that is free");
        return false;
    }
    return true;
}

void http_stop(Server *server)
{
    MHD_stop_daemon(server->daemon);
}
