#include "server/state.h"

int64_t watch_sensors(void *context)
{
    (void)context;
    return 60 * 1000;
}

void watch_sensors_open(Server *server)
{
    (void)server;
}

void watch_sensors_close(Server *server)
{
    (void)server;
}
