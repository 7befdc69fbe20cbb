/* The HTTP side: the socket, the guards and the pages' files. There is no sign-in, so the guards
 * are about keeping out other machines, and other sites that the user's browser has open. */
#include "base/address.h"
#include "base/assets.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "server/api.h"
#include "server/state.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_BODY = 64 * 1024, MOST_CONNECTIONS = 128, IDLE_SECONDS = 60 };

#define JSON_TYPE "application/json"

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

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status,
                                 const char *type, const char *text)
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy",
         "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(response, "Content-Type", type);
    for (size_t i = 0; i < COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_json(struct MHD_Connection *connection, Response response)
{
    return send_text(connection, response.status, JSON_TYPE, response.json);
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
    size_t i = 0;
    while (files[i].path && !text_equal(files[i].path, path))
        i++;
    return send_text(connection, HTTP_OK, files[i].type, asset_text(files[i].asset));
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

/* The response is sent from the exchange's arena, so that lasts until here. */
static void on_completed(void *server, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why)
{
    (void)server, (void)connection, (void)why;
    Arena arena = *state ? ((Exchange *)*state)->arena : (Arena){0};
    arena_free(&arena);
    *state = NULL;
}

/* Returns the socket and sets `*port` to the one that it got; or -1, with the reason in errno. */
static int listen_on(const char *host, const char **port, Arena *arena)
{
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    errno = EINVAL;
    if (getaddrinfo(host, *port, &hints, &found) != 0)
        return -1;
    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), yes = 1;
    char *bound = arena_alloc(arena, NI_MAXSERV);
    bool is_ready =
        listener >= 0 && !setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) &&
        !bind(listener, found->ai_addr, found->ai_addrlen) && !listen(listener, SOMAXCONN) &&
        !getsockname(listener, found->ai_addr, &found->ai_addrlen) &&
        !getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, bound, NI_MAXSERV, NI_NUMERICSERV);
    int reason = errno;
    freeaddrinfo(found);
    if (is_ready)
        *port = bound;
    else if (listener >= 0)
        close(listener);
    errno = reason;
    return is_ready ? listener : -1;
}

static bool check_address(Diags *diags, const char *host, const char *port)
{
    int64_t number;
    if (!text_to_integer(port, &number) || number < 0 || number > UINT16_MAX) {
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
    int listener = listen_on(host, &port, diags->arena);
    if (listener >= 0)
        server->daemon = MHD_start_daemon(
            MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
            NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
            MHD_OPTION_NOTIFY_COMPLETED, on_completed, server, MHD_OPTION_CONNECTION_LIMIT,
            (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
            MHD_OPTION_END);
    if (!server->daemon) {
        diag_hint(diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE,
                             "could not listen on port %s of %s: %s", port, host, strerror(errno)),
                  "choose another with --ui-port; 0 takes any that is free");
        return false;
    }
    server->url = strchr(host, ':') ? text_format(diags->arena, "http://[%s]:%s", host, port)
                                    : text_format(diags->arena, "http://%s:%s", host, port);
    return true;
}

void http_stop(Server *server)
{
    MHD_stop_daemon(server->daemon);
}
