/* A thread for each request. Each has its node's client and an arena to itself. */
#include "clickhouse/fanout.h"

#include "base/text.h"
#include "clickhouse/drain.h"

#include <pthread.h>
#include <time.h>

enum { WAIT_SLICE_NS = 100 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000 };

typedef struct Fanout Fanout;

typedef struct {
    Fanout *fanout;
    NodeRequest *sent;
    Client *client;
    Arena arena;
    pthread_t thread;
    const char *own_blocker;

    /* Under the fan-out's mutex. */
    const char *blocker;
    bool is_done;
} NodeThread;

struct Fanout {
    NodeRequests *requests;
    NodeThread *workers;
    pthread_mutex_t mutex;
    pthread_cond_t progress;
    size_t running;
    const NodeRequest *failed;
};

static void note_failure(Fanout *fanout, const NodeRequest *sent)
{
    Failure failure = sent->reply.failure;
    bool outranks = fanout->failed && fanout->failed->reply.failure == FAILURE_SERVER &&
                    failure != FAILURE_SERVER;
    if (failure && (!fanout->failed || outranks))
        fanout->failed = sent;
}

static void share_blocker(void *context)
{
    NodeThread *worker = context;
    pthread_mutex_lock(&worker->fanout->mutex);
    worker->blocker = worker->own_blocker;
    pthread_mutex_unlock(&worker->fanout->mutex);
}

static void *work(void *context)
{
    NodeThread *worker = context;
    Fanout *fanout = worker->fanout;
    Request request = worker->sent->request;
    request.on_wait = share_blocker;
    request.context = worker;
    worker->sent->reply =
        fanout->requests->are_drains
            ? drain_run(worker->client, &worker->arena, &request, &worker->own_blocker)
            : client_send(worker->client, &worker->arena, &request);

    pthread_mutex_lock(&fanout->mutex);
    worker->blocker = worker->own_blocker;
    worker->is_done = true;
    note_failure(fanout, worker->sent);
    fanout->running--;
    pthread_cond_signal(&fanout->progress);
    pthread_mutex_unlock(&fanout->mutex);
    return NULL;
}

/* Waits for a slice of time at most. Returns whether any is still running. */
static bool await(Fanout *fanout, Arena *arena, bool *has_failure)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + WAIT_SLICE_NS) / SECOND_NS;
    deadline.tv_nsec = (deadline.tv_nsec + WAIT_SLICE_NS) % SECOND_NS;
    pthread_mutex_lock(&fanout->mutex);
    while (fanout->running > 0 &&
           !pthread_cond_timedwait(&fanout->progress, &fanout->mutex, &deadline))
        continue;
    const char *blocker = NULL;
    for (size_t i = 0; !blocker && i < fanout->requests->list.count; i++)
        blocker = fanout->workers[i].blocker;
    if (!text_equal(blocker, fanout->requests->blocker))
        fanout->requests->blocker = text_copy(arena, blocker);
    bool is_running = fanout->running > 0;
    *has_failure = fanout->failed != NULL;
    pthread_mutex_unlock(&fanout->mutex);
    return is_running;
}

static void kill_the_rest(Fanout *fanout, Arena *arena)
{
    EACH(i, fanout->requests->list) {
        const NodeThread *worker = &fanout->workers[i];
        pthread_mutex_lock(&fanout->mutex);
        bool is_done = worker->is_done;
        pthread_mutex_unlock(&fanout->mutex);
        if (is_done)
            continue;
        Client *beside = client_open_beside(worker->client);
        client_kill(beside, arena, worker->sent->request.query_id);
        client_close(beside);
    }
}

static void dismiss(NodeThread *worker, Arena *arena)
{
    pthread_join(worker->thread, NULL);
    Reply *reply = &worker->sent->reply;
    reply->message = text_copy(arena, reply->message);
    reply->query_id = text_copy(arena, reply->query_id);
    reply->server_name = text_copy(arena, reply->server_name);
    reply->body = text_copy_bytes(arena, reply->body, reply->length);
    arena_free(&worker->arena);
}

static const NodeRequest *run_alone(Client *client, Arena *arena, NodeRequests *requests)
{
    NodeRequest *sent = &requests->list.items[0];
    Request request = sent->request;
    request.on_wait = requests->on_wait;
    request.context = requests->context;
    client = client_node(client, sent->node);
    sent->reply = requests->are_drains ? drain_run(client, arena, &request, &requests->blocker)
                                       : client_send(client, arena, &request);
    return sent->reply.failure ? sent : NULL;
}

const NodeRequest *fanout_run(Client *client, Arena *arena, NodeRequests *requests)
{
    size_t count = requests->list.count;
    if (count == 1)
        return run_alone(client, arena, requests);
    Fanout fanout = {requests, NEW_ARRAY(arena, NodeThread, count), PTHREAD_MUTEX_INITIALIZER,
                     PTHREAD_COND_INITIALIZER, .running = count};
    EACH(i, requests->list) {
        NodeRequest *sent = &requests->list.items[i];
        fanout.workers[i] = (NodeThread){&fanout, sent, .client = client_node(client, sent->node)};
        if (pthread_create(&fanout.workers[i].thread, NULL, work, &fanout.workers[i]))
            bug("a thread did not start");
    }
    bool may_kill = requests->fail_together;
    for (bool has_failure; await(&fanout, arena, &has_failure);) {
        if (has_failure && may_kill)
            kill_the_rest(&fanout, arena);
        may_kill &= !has_failure;
        if (requests->on_wait)
            requests->on_wait(requests->context);
    }
    EACH(i, requests->list)
        dismiss(&fanout.workers[i], arena);
    return fanout.failed;
}

Reply fanout_drain(Client *client, Arena *arena, const Request *request, const char **blocker)
{
    NodeRequests requests = {.are_drains = true};
    for (size_t i = 0; i < client_node_count(client); i++)
        PUSH(arena, requests.list, (NodeRequest){i, .request = *request});
    const NodeRequest *failed = fanout_run(client, arena, &requests);
    *blocker = requests.blocker;
    return (failed ? failed : requests.list.items)->reply;
}
