#include "demo/dashboard.h"

#include "base/text.h"
#include "clickhouse/client.h"

#include <time.h>

static void read_once(Dashboard *dashboard, Client *client)
{
    Arena scratch = {0};
    Reply reply =
        client_read(client, &scratch, LITERAL("SELECT count() FROM shop.tbl__order_lines"));
    if (reply.failure) {
        dashboard->failures++;
    } else {
        int64_t count = text_integer(reply_value(&scratch, &reply));
        dashboard->dips += count < dashboard->last_count;
        dashboard->first_count = dashboard->reads == 0 ? count : dashboard->first_count;
        dashboard->last_count = count;
    }
    dashboard->reads++;
    arena_free(&scratch);
}

static void *keep_reading(void *context)
{
    const struct timespec between_reads = {.tv_nsec = 10L * 1000 * 1000};
    Dashboard *dashboard = context;
    Arena arena = {0};
    Client *client = client_open(&arena, dashboard->connection);
    for (; dashboard->is_reading; nanosleep(&between_reads, NULL))
        read_once(dashboard, client);
    read_once(dashboard, client);
    client_close(client);
    arena_free(&arena);
    return NULL;
}

void dashboard_start(Dashboard *dashboard, const Connection *connection)
{
    *dashboard = (Dashboard){.connection = connection, .is_reading = true};
    if (pthread_create(&dashboard->thread, NULL, keep_reading, dashboard) != 0)
        bug("a thread did not start");
}

void dashboard_stop(Dashboard *dashboard)
{
    dashboard->is_reading = false;
    pthread_join(dashboard->thread, NULL);
}
