/* dashboard.h: a dashboard that keeps counting the order lines while the demo builds. */
#pragma once

#include "project/config.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const Connection *connection;
    pthread_t thread;
    atomic_bool is_reading;
    /* To be read only after dashboard_stop. A dip is a count below the one before it. */
    int64_t reads, failures, dips;
    int64_t first_count, last_count;
} Dashboard;

void dashboard_start(Dashboard *dashboard, const Connection *connection);

/* Returns after one more read. */
void dashboard_stop(Dashboard *dashboard);
