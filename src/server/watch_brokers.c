/* Keeps what the server knows of the brokers current. */
#include "server/state.h"

enum { RENEW_EVERY_MS = 10 * 1000 };

int64_t watch_brokers(void *context)
{
    Server *server = context;
    if (!server_is_watched(server))
        return RENEW_EVERY_MS;
    Revision *revision = server_revision(server);
    Arena arena = {0};
    if (revision || server->is_broken)
        latest_status_put_brokers(server,
                                  revision ? brokers_read(&arena, revision->manifest, NULL) : NULL);
    arena_free(&arena);
    revision_release(revision);
    return RENEW_EVERY_MS;
}
