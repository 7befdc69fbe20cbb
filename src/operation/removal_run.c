#include "operation/removal_run.h"

#include "base/json.h"
#include "base/text.h"
#include "workflow/summary.h"

/* Name, UUID and parts of each relation on one node, even after Ctrl-C. The query can trip over a
 * table that is being dropped. */
static Rows read_tables(Client *node, const Catalog *catalog, Reply *reply)
{
    enum { ATTEMPTS = 5 };
    Sql sql = SQL_FORMAT(catalog->arena,
                         "SELECT name, toString(uuid), ifNull(active_parts, 0) FROM system.tables"
                         " WHERE database = ?",
                         TEXT(catalog->database));
    int attempts = 0;
    do
        *reply = client_read(node, catalog->arena, sql);
    while (reply->failure == FAILURE_SERVER && ++attempts < ATTEMPTS);
    return reply_checked_rows(catalog->arena, reply, 3);
}

bool removal_inspect(Client *client, Diags *diags, const Removal *removal)
{
    const Catalog *catalog = removal->inventory->catalog;
    const Cluster *cluster = catalog->topology.cluster;
    for (size_t node = 0; removal->doomed.list.count > 0 && node < client_node_count(client);
         node++) {
        Reply reply;
        Rows rows = read_tables(client_node(client, node), catalog, &reply);
        if (reply.failure)
            return !client_report(client_node(client, node), diags, &reply, "count the parts");
        EACH(i, rows) {
            const char **cells = rows.items[i].items;
            OwnedRelation *owned = map_get(&removal->doomed.by_name, cells[0]);
            if (!owned)
                continue;
            owned->uuids =
                text_format(catalog->arena, "%s%s", owned->uuids ? owned->uuids : "", cells[1]);
            if (!cluster || cluster_leads_shard(cluster, node))
                owned->parts += text_integer(cells[2]);
        }
    }
    return true;
}

bool removals_agree(const Removal *a, const Removal *b)
{
    return workflow_same_work(&a->workflow, &b->workflow) &&
           text_equal(removal_fingerprint(a), removal_fingerprint(b));
}

typedef struct {
    Strings finished, pending; /* ids of steps */
    Strings remaining;         /* relations that some node still has */
    bool is_remaining_known;
} RemovalProgress;

static bool read_remaining(Client *client, const Removal *removal, Strings *remaining)
{
    const Catalog *catalog = removal->inventory->catalog;
    Map found = {.arena = catalog->arena};
    for (size_t node = 0; node < client_node_count(client); node++) {
        Reply reply;
        Rows rows = read_tables(client_node(client, node), catalog, &reply);
        if (reply.failure)
            return false;
        EACH(i, rows) {
            if (map_get(&removal->doomed.by_name, rows.items[i].items[0]))
                map_put(&found, rows.items[i].items[0], removal);
        }
    }
    *remaining = map_sorted_keys(catalog->arena, &found);
    return true;
}

static RemovalProgress progress_of(const Operation *operation, const Removal *removal)
{
    Arena *arena = operation->diags->arena;
    const Execution *execution = &operation->execution;
    Map finished = {.arena = arena};
    EACH(i, execution->results) {
        if (!execution->results.items[i].error)
            map_put(&finished, execution->results.items[i].step->id, execution);
    }
    RemovalProgress progress = {0};
    Statements statements = workflow_statements(&removal->workflow);
    EACH(i, statements) {
        const char *id = statements.items[i]->step.id;
        Strings *list = map_get(&finished, id) ? &progress.finished : &progress.pending;
        PUSH(arena, *list, id);
    }
    progress.is_remaining_known = read_remaining(operation->client, removal, &progress.remaining);
    return progress;
}

enum { NAMES_AN_EVENT = 20 };

static json_t *part_of(const Strings *names, size_t first)
{
    json_t *part = json_array();
    for (size_t i = first; i < names->count && i < first + NAMES_AN_EVENT; i++)
        json_array_append_new(part, json_text(names->items[i]));
    return part;
}

/* History keeps only the size of a large event, so long lists take several. */
static void record_progress(RunLog *run_log, const RemovalProgress *progress)
{
    size_t steps = progress->finished.count > progress->pending.count ? progress->finished.count
                                                                      : progress->pending.count;
    for (size_t first = 0; first < steps || first < progress->remaining.count;
         first += NAMES_AN_EVENT)
        run_log_event(run_log, "removal_stopped", NULL,
                      JSON_OBJECT({"finishedSteps", part_of(&progress->finished, first)},
                                  {"pendingSteps", part_of(&progress->pending, first)},
                                  {"remainingRelations", progress->is_remaining_known
                                                             ? part_of(&progress->remaining, first)
                                                             : json_null()}));
}

Outcome removal_conclude(Operation *operation, const Removal *removal)
{
    const Execution *execution = &operation->execution;
    if (execution->outcome == OUTCOME_SUCCEEDED || execution->results.count == 0)
        return execution->outcome;
    RemovalProgress progress = progress_of(operation, removal);
    record_progress(&operation->run_log, &progress);
    Arena *arena = operation->diags->arena;
    if (execution->failure)
        diag_note(execution->failure, NOWHERE, "%zu of %s finished; %s%s", progress.finished.count,
                  text_counted(arena, progress.finished.count + progress.pending.count, "step"),
                  !progress.is_remaining_known ? "which relations remain is not known"
                  : progress.remaining.count   ? "still there: "
                                               : "no relation remains",
                  progress.remaining.count ? text_name_list(arena, &progress.remaining) : "");
    return execution->outcome;
}
