#include "server/state.h"

int64_t watch_types(void *context)
{
    (void)context;
    return 60 * 1000;
}
