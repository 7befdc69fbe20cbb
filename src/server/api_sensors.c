#include "server/api.h"

const Route sensor_routes[] = {
    {0},
};
