#include "base/lanes.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    atomic_size_t next;
    size_t count;
    void (*work)(size_t item, void *context);
    void *context;
} SharedItems;

static void *take_items(void *context)
{
    SharedItems *items = context;
    for (size_t item; (item = atomic_fetch_add(&items->next, 1)) < items->count;)
        items->work(item, items->context);
    return NULL;
}

/* This thread is one of them, so all gets done even if no other starts. */
void lanes_share(size_t count, size_t threads, void (*work)(size_t item, void *context),
                 void *context)
{
    enum { MOST_THREADS = 32 };
    SharedItems items = {0, count, work, context};
    pthread_t others[MOST_THREADS - 1];
    size_t started = 0;
    while (started + 1 < threads && started + 1 < count && started + 1 < MOST_THREADS &&
           pthread_create(&others[started], NULL, take_items, &items) == 0)
        started++;
    take_items(&items);
    while (started > 0)
        pthread_join(others[--started], NULL);
}
