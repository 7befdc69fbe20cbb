/* worker.h: a thread that does the same round of work again and again, with rests in between. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* Does one round, and returns how many milliseconds to rest. */
    int64_t (*round)(void *context);
    void *context;

    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t bell;
    bool is_woken, is_stopping;
} Worker;

/* From here on it may be woken, even before it is started. */
void worker_prepare(Worker *worker, int64_t (*round)(void *), void *context);
void worker_start(Worker *worker);

/* Cuts the rest short, or skips the next one if a round is under way. */
void worker_wake(Worker *worker);

/* Whether it has been woken, or asked to stop, since the round under way began. */
bool worker_is_awaited(Worker *worker);

/* Waits for the round that is under way. Waking it afterwards does no harm. */
void worker_stop(Worker *worker);
