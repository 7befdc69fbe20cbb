/* Sending one step to its nodes, and making one reply of theirs. */
#include "run/runner.h"

#include "base/text.h"
#include "run/capture.h"
#include "warehouse/codes.h"
#include "warehouse/errands.h"

#include <string.h>

static size_t shard_of(const Runner *runner, size_t node)
{
    const Cluster *cluster = runner->topology->cluster;
    return cluster ? cluster->nodes.items[node].shard : 0;
}

/* The name under which one node's value of a flag or parameter is kept. */
static const char *on_node(const Runner *runner, const char *name, size_t node)
{
    return text_format(runner->arena, "%s@%zu", name, node);
}

static bool is_sent_to(const Runner *runner, const Step *step, size_t node)
{
    return step_runs_on(step, runner->topology, node) &&
           (!step->only_if || !step->asks_own_node ||
            execution_flag(runner->execution, on_node(runner, step->only_if, node)));
}

/* A statement must have reached every replica before the next is sent. */
void add_topology_settings(Arena *arena, const Topology *topology, Settings *settings)
{
    if (topology->kind == DATABASE_REPLICATED)
        PUSH(arena, *settings, (Setting){"distributed_ddl_output_mode", "throw"});
    if (topology->kind == DATABASE_CLOUD) {
        PUSH(arena, *settings, (Setting){"distributed_ddl_output_mode", "throw_only_active"});
        PUSH(arena, *settings, (Setting){"select_sequential_consistency", "1"});
    }
}

static Errand make_errand(const Runner *runner, const Step *step, const Request *request,
                          size_t node)
{
    Errand errand = {node, .request = *request};
    errand.request.settings = (Settings){0};
    EACH(i, request->settings)
        PUSH(runner->arena, errand.request.settings, request->settings.items[i]);
    add_topology_settings(runner->arena, runner->topology, &errand.request.settings);
    if (runner->topology->cluster)
        PUSH(runner->arena, errand.request.settings,
             (Setting){"param_" PARAMETER_SHARD,
                       text_format(runner->arena, "%zu", shard_of(runner, node) + 1)});
    if (step->takes_on_node)
        PUSH(runner->arena, errand.request.settings,
             (Setting){text_format(runner->arena, "param_%s", step->takes_on_node),
                       map_get(&runner->parameters, on_node(runner, step->takes_on_node, node))});
    return errand;
}

/* A snapshot is on the server that took it, and looks empty from another. Only Cloud's are shared.
 */
static const Errand *find_stray(Runner *runner, Errands *errands)
{
    const Topology *topology = runner->topology;
    for (size_t i = 0; topology_has_peers(topology) && topology->kind != DATABASE_CLOUD &&
                       i < errands->list.count;
         i++) {
        Errand *errand = &errands->list.items[i];
        const char **known = &runner->server_names[errand->node], *name = errand->reply.server_name;
        if (*known && name && !text_equal(*known, name)) {
            const Connection *connection =
                client_connection(client_node(runner->execution->client, errand->node));
            runner->failure = diag_error(
                runner->diags, CODE_SERVER_CHANGED, NOWHERE,
                "could not %s: %s led to the server '%s' at first, and now to '%s'",
                runner->step->doing,
                text_address(runner->arena, connection->host, connection->port), *known, name);
            diag_hint(runner->failure, "connect to the server itself, not through a load "
                                       "balancer, then run the command again");
            errand->reply.failure = FAILURE_FOREIGN;
            errand->reply.message = runner->failure->message;
            return errand;
        }
        *known = name ? name : *known;
    }
    return NULL;
}

/* Keeps what one node has answered to a test, and returns whether the test holds there. */
static bool note_answer(Runner *runner, const Step *step, const Errand *errand)
{
    Rows rows = reply_rows(runner->arena, &errand->reply);
    const Strings *cells = rows.count > 0 ? &rows.items[0] : NULL;
    bool holds = cells && cell_integer(cells->items[0]) != 0;
    if (step->raises)
        map_put(&runner->execution->flags, on_node(runner, step->raises, errand->node),
                holds ? step : NULL);
    if (step->sets_on_node) {
        const char *value = cells ? cells->items[cells->count - 1] : NULL;
        map_put(&runner->parameters, on_node(runner, step->sets_on_node, errand->node),
                value ? value : "0");
    }
    return holds;
}

/* Rows written add up, and a test holds if it does anywhere. */
static Reply combine(Runner *runner, const Step *step, const Errands *errands)
{
    Arena *arena = runner->arena;
    Reply whole = errands->list.items[0].reply;
    Strings bodies = {0};
    EACH(i, errands->list) {
        const Errand *errand = &errands->list.items[i];
        bool has_answer = step->kind == STEP_TEST || step->kind == STEP_CAPTURE;
        PUSH(arena, bodies, errand->reply.body);
        if (i > 0 && whole.written_rows >= 0)
            whole.written_rows = errand->reply.written_rows < 0
                                     ? -1
                                     : whole.written_rows + errand->reply.written_rows;
        if (!has_answer || !note_answer(runner, step, errand))
            continue;
        whole.body = errand->reply.body;
        whole.length = errand->reply.length;
    }
    if (step->kind == STEP_CAPTURE && bodies.count > 1) {
        whole.body = capture_merge(arena, &bodies);
        whole.length = strlen(whole.body);
    }
    return whole;
}

static void keep_ticking(void *context)
{
    Runner *runner = context;
    runner->progress.blocker = runner->errands->blocker;
    runner_tick(runner);
}

Reply runner_dispatch(Runner *runner, const Step *step, const Request *request)
{
    Client *client = runner->execution->client;
    Errands errands = {.are_drains = step->kind == STEP_DRAIN,
                       .fail_together = step->is_long,
                       .on_wait = keep_ticking,
                       .context = runner};
    for (size_t i = 0; i < client_node_count(client); i++) {
        if (is_sent_to(runner, step, i))
            PUSH(runner->arena, errands.list, make_errand(runner, step, request, i));
    }
    if (errands.list.count == 0)
        bug("step %s has no node", step->id);
    runner->errands = &errands;
    const Errand *failed = errands_run(client, runner->arena, &errands);
    runner->errands = NULL;
    runner->progress.blocker = errands.blocker;
    failed = failed ? failed : find_stray(runner, &errands);
    runner->failed_node = failed ? failed->node : 0;
    return failed ? failed->reply : combine(runner, step, &errands);
}
