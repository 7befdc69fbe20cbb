/* Sending one step to its nodes, and making one reply of theirs. */
#include "base/address.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "clickhouse/fanout.h"
#include "execute/capture.h"
#include "execute/runner.h"

#include <string.h>

static size_t shard_of(const Runner *runner, size_t node)
{
    const Cluster *cluster = runner->topology->cluster;
    return cluster ? cluster->nodes.items[node].shard : 0;
}

const char *runner_value_name(const Runner *runner, const Parameter *parameter, size_t node)
{
    return parameter->is_per_node ? text_format(runner->arena, "%s@%zu", parameter->name, node)
                                  : parameter->name;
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

static NodeRequest make_node_request(const Runner *runner, const Statement *statement,
                                     const Request *request, size_t node)
{
    NodeRequest sent = {node, .request = *request};
    sent.request.settings = (Settings){0};
    EACH(i, request->settings)
        PUSH(runner->arena, sent.request.settings, request->settings.items[i]);
    add_topology_settings(runner->arena, runner->topology, &sent.request.settings);
    if (runner->topology->cluster)
        PUSH(runner->arena, sent.request.settings,
             (Setting){"param_" PARAMETER_SHARD,
                       text_format(runner->arena, "%zu", shard_of(runner, node) + 1)});
    const Parameter *parameter = statement->parameter;
    if (parameter)
        PUSH(runner->arena, sent.request.settings,
             (Setting){text_format(runner->arena, "param_%s", parameter->name),
                       map_get(&runner->parameters, runner_value_name(runner, parameter, node))});
    if (runner->round)
        chunk_add_parameters(runner->arena, &runner->round->chunks[node], runner->round->number,
                             &sent.request.settings);
    return sent;
}

/* A snapshot is on the server that took it, and looks empty from another. Only Cloud's are shared.
 */
static const NodeRequest *find_stray(Runner *runner, NodeRequests *requests)
{
    const Topology *topology = runner->topology;
    for (size_t i = 0; topology_has_peers(topology) && topology->kind != DATABASE_CLOUD &&
                       i < requests->list.count;
         i++) {
        NodeRequest *sent = &requests->list.items[i];
        const char **known = &runner->server_names[sent->node], *name = sent->reply.server_name;
        if (*known && name && !text_equal(*known, name)) {
            const Connection *connection =
                client_connection(client_node(runner->execution->client, sent->node));
            runner->failure = diag_error(
                runner->diags, CODE_SERVER_CHANGED, NOWHERE,
                "could not %s: %s led to the server '%s' at first, and now to '%s'",
                runner->step->doing,
                address_text(runner->arena, connection->host, connection->port), *known, name);
            diag_hint(runner->failure, "connect to the server itself, not through a load "
                                       "balancer, then run the command again");
            sent->reply.failure = FAILURE_FOREIGN;
            sent->reply.message = runner->failure->message;
            return sent;
        }
        *known = name ? name : *known;
    }
    return NULL;
}

/* Keeps what one node has answered to a query, and returns whether its first cell is not 0. */
static bool note_answer(Runner *runner, const Step *step, const NodeRequest *sent)
{
    const TestStep *test = step_as(step, STEP_TEST);
    const CaptureStep *capture = step_as(step, STEP_CAPTURE);
    Rows rows = reply_rows(runner->arena, &sent->reply);
    const Strings *cells = rows.count > 0 ? &rows.items[0] : NULL;
    bool holds = cells && text_integer(cells->items[0]) != 0;
    if (test || capture)
        control_set_on_node(&runner->execution->control, test ? test->holds : capture->has_history,
                            sent->node, holds);
    if (test && test->keeps) {
        const char *value = cells ? cells->items[cells->count - 1] : NULL;
        map_put(&runner->parameters, runner_value_name(runner, test->keeps, sent->node),
                value ? value : "0");
    }
    return holds;
}

/* Rows written add up, and a test holds if it does anywhere. */
static Reply combine(Runner *runner, const Statement *statement, const NodeRequests *requests)
{
    const Step *step = &statement->step;
    Arena *arena = runner->arena;
    Reply whole = requests->list.items[0].reply;
    Strings bodies = {0};
    EACH(i, requests->list) {
        const NodeRequest *sent = &requests->list.items[i];

        PUSH(arena, bodies, sent->reply.body);
        if (i > 0 && whole.written_rows >= 0)
            whole.written_rows =
                sent->reply.written_rows < 0 ? -1 : whole.written_rows + sent->reply.written_rows;
        if (!statement_is_query(statement) || !note_answer(runner, step, sent))
            continue;
        whole.body = sent->reply.body;
        whole.length = sent->reply.length;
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
    runner->progress.blocker = runner->requests->blocker;
    runner_tick(runner);
}

bool runner_includes_node(const Runner *runner, const Statement *statement, size_t node)
{
    const ChunkRound *round = runner->round;
    return statement_runs_on(statement, runner->topology, node) &&
           control_includes_node(&runner->execution->control, node) &&
           (!round || round->number < round->chunks[node].count);
}

Reply runner_dispatch(Runner *runner, const Statement *statement, const Request *request)
{
    Client *client = runner->execution->client;
    NodeRequests requests = {.are_drains = statement->step.kind == STEP_DRAIN,
                             .fail_together = statement->is_long,
                             .on_wait = keep_ticking,
                             .context = runner};
    for (size_t i = 0; i < client_node_count(client); i++) {
        if (runner_includes_node(runner, statement, i))
            PUSH(runner->arena, requests.list, make_node_request(runner, statement, request, i));
    }
    if (requests.list.count == 0)
        bug("step %s has no node", statement->step.id);
    runner->requests = &requests;
    const NodeRequest *failed = fanout_run(client, runner->arena, &requests);
    runner->requests = NULL;
    runner->progress.blocker = requests.blocker;
    failed = failed ? failed : find_stray(runner, &requests);
    runner->failed_node = failed ? failed->node : 0;
    return failed ? failed->reply : combine(runner, statement, &requests);
}
