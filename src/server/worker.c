#include "server/worker.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/platform.h"

#include <time.h>

/* False if it is to stop. */
static bool rest(Worker *worker, int64_t milliseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t nanoseconds = until.tv_nsec + milliseconds * 1000000;
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;

    pthread_mutex_lock(&worker->mutex);
    while (!worker->is_woken && !worker->is_stopping &&
           pthread_cond_timedwait(&worker->bell, &worker->mutex, &until) == 0)
        continue;
    worker->is_woken = false;
    bool goes_on = !worker->is_stopping;
    pthread_mutex_unlock(&worker->mutex);
    return goes_on;
}

/* A long round, such as the reading of a large catalog, frees far more memory than it keeps. */
static void *work(void *context)
{
    enum { LONG_ROUND_MS = 50 };
    Worker *worker = context;
    for (int64_t pause = 0; rest(worker, pause);) {
        int64_t started_ms = clock_ms();
        pause = worker->round(worker->context);
        if (clock_ms() - started_ms >= LONG_ROUND_MS)
            platform_trim_heap();
    }
    return NULL;
}

void worker_prepare(Worker *worker, int64_t (*round)(void *), void *context)
{
    *worker = (Worker){round, .context = context};
    platform_condition_init(&worker->bell);
    pthread_mutex_init(&worker->mutex, NULL);
}

void worker_start(Worker *worker)
{
    if (pthread_create(&worker->thread, NULL, work, worker) != 0)
        bug("could not start a thread");
}

static void ring(Worker *worker, bool *reason)
{
    pthread_mutex_lock(&worker->mutex);
    *reason = true;
    pthread_cond_signal(&worker->bell);
    pthread_mutex_unlock(&worker->mutex);
}

void worker_wake(Worker *worker)
{
    ring(worker, &worker->is_woken);
}

bool worker_is_awaited(Worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    bool is_awaited = worker->is_woken || worker->is_stopping;
    pthread_mutex_unlock(&worker->mutex);
    return is_awaited;
}

void worker_stop(Worker *worker)
{
    ring(worker, &worker->is_stopping);
    pthread_join(worker->thread, NULL);
}
