#include "server/listener.h"

#include "base/platform.h"
#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 128, IDLE_SECONDS = 60 };

enum MHD_Result http_send(struct MHD_Connection *connection, unsigned status, const char *type,
                          const char *text)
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
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", type);
    for (size_t i = 0; i < COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

bool listener_is_port(const char *text)
{
    int64_t number;
    return text_to_integer(text, &number) && number >= 0 && number <= UINT16_MAX;
}

/* Returns the socket and sets `*port` to the one that it got; or -1, with the reason in errno. */
static int listen_on(const char *host, const char **port, Arena *arena)
{
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    errno = EINVAL;
    if (getaddrinfo(host, *port, &hints, &found) != 0)
        return -1;
    int listener = platform_socket(found->ai_family), yes = 1;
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

struct MHD_Daemon *listener_start(Arena *arena, const ListenerSpec *spec, const char **url)
{
    const char *host = spec->host, *port = spec->port;
    int listener = listen_on(host, &port, arena);
    if (listener < 0)
        return NULL;
    *url = strchr(host, ':') ? text_format(arena, "http://[%s]:%s", host, port)
                             : text_format(arena, "http://%s:%s", host, port);
    return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                                MHD_USE_ITC,
                            0, NULL, NULL, spec->on_request, spec->server, MHD_OPTION_LISTEN_SOCKET,
                            listener, MHD_OPTION_NOTIFY_COMPLETED, spec->on_completed, spec->server,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
}
