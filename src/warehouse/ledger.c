#include "warehouse/ledger.h"

#include "base/text.h"
#include "sql/quote.h"
#include "warehouse/inherited.h"
#include "warehouse/layout.h"
#include "warehouse/metadata.h"
#include "warehouse/records.h"

typedef struct {
    Client *client;
    Arena *arena;
    const Snapshot *snapshot;
    Ledger *ledger;
    Reply reply; /* the last one */
} Reading;

/* No rows once something has failed. */
static Rows select_from(Reading *reading, MetadataTable table, size_t width, const char *columns,
                        const char *rest)
{
    if (reading->reply.failure)
        return (Rows){0};
    return records_select(reading->client, reading->snapshot, table, width, columns, rest,
                          &reading->reply);
}

static DeploymentRecord *record_of(Reading *reading, const char *id, int64_t seen_at)
{
    DeploymentRecord *record = map_get(&reading->ledger->deployments, id);
    if (!record) {
        record = NEW(reading->arena, DeploymentRecord);
        record->id = id;
        map_put(&reading->ledger->deployments, id, record);
    }
    record->built_at = seen_at > record->built_at ? seen_at : record->built_at;
    return record;
}

static void read_deployments(Reading *reading)
{
    Rows rows = select_from(reading, DEPLOYMENTS_TABLE, 3,
                            "deployment_id, argMax(workflow_fingerprint, boundary_time),"
                            " argMax(replay_lineage_mode, boundary_time)",
                            "GROUP BY deployment_id");
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        DeploymentRecord *record = record_of(reading, cells[0], 0);
        record->plan_fingerprint = cells[1];
        record->lineage_mode = cells[2];
    }
}

static void read_objects(Reading *reading)
{
    const char *columns = SQL_FORMAT(
        reading->arena,
        "logical_object_type, logical_object_name, ifNull(physical_relation_name, '') AS physical,"
        " ifNull(logical_model_name, ''), toUInt8(is_selected_root), object_fingerprint,"
        " if(physical IN (SELECT name FROM system.tables WHERE database = ?),"
        " ifNull(canonical_query, ''), ''), state_kind, state_id,"
        " toUnixTimestamp64Milli(observed_at)",
        TEXT(reading->snapshot->database));
    Rows rows = select_from(reading, OBJECTS_TABLE, 10, columns,
                            "WHERE physical != '' ORDER BY observed_at DESC, physical"
                            " LIMIT 1 BY state_kind, state_id, physical");
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        ObjectRecord *object = NEW(reading->arena, ObjectRecord);
        *object = (ObjectRecord){cells[0], cells[1], cells[2], cells[3], cell_integer(cells[4]),
                                 cells[5], cells[6]};
        if (!map_get(&reading->ledger->objects, object->physical))
            map_put(&reading->ledger->objects, object->physical, object);
        if (text_equal(cells[7], "deployment")) {
            DeploymentRecord *record = record_of(reading, cells[8], cell_integer(cells[9]));
            PUSH(reading->arena, record->objects, object);
        }
    }
}

static void read_publications(Reading *reading)
{
    Ledger *ledger = reading->ledger;
    Rows rows = select_from(reading, PUBLICATIONS_TABLE, 6,
                            "publication_id, deployment_id, operation,"
                            " toUnixTimestamp64Milli(published_at), logical_view_name,"
                            " physical_relation_name",
                            "ORDER BY published_at, publication_id, logical_view_name");
    Publication *last = NULL;
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        if (!last || !text_equal(last->id, cells[0])) {
            PUSH(reading->arena, ledger->publications,
                 (Publication){cells[0], cells[1],
                               text_equal(cells[2], "rollback") && !inherited_id(cells[0]),
                               .published_at = cell_integer(cells[3])});
            last = &ledger->publications.items[ledger->publications.count - 1];
        }
        PUSH(reading->arena, last->bindings, (Binding){cells[4], cells[5]});
    }
}

static void read_marks(Reading *reading)
{
    Ledger *ledger = reading->ledger;
    Rows rows = select_from(reading, DEPLOYMENT_MARKS_TABLE, 4,
                            "deployment_id, mark, invocation_id, toUnixTimestamp64Milli(marked_at)",
                            "ORDER BY marked_at");
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        int64_t marked_at = cell_integer(cells[3]);
        if (text_equal(cells[1], MARK_ROLLING_BACK)) {
            PUSH(reading->arena, ledger->rollbacks, (Rollback){cells[0], marked_at});
            continue;
        }
        bool is_finished = text_equal(cells[1], MARK_FINISHED);
        DeploymentRecord *record = record_of(reading, cells[0], is_finished ? 0 : marked_at);
        record->is_finished = is_finished;
        record->run_id = cells[2];
    }
}

/* Each of our builds leaves a mark first, so a deployment without any is the Python
 * StreamBuild's. */
static void judge_unmarked(Reading *reading)
{
    Map unmarked = {.arena = reading->arena};
    EACH(i, reading->ledger->deployments.entries) {
        const DeploymentRecord *record = reading->ledger->deployments.entries.items[i].value;
        if (!record->run_id && record->plan_fingerprint)
            map_put(&unmarked, record->id, record);
    }
    if (reading->reply.failure || unmarked.entries.count == 0)
        return;
    Strings ids =
        inherited_finished_deployments(reading->client, reading->snapshot, &reading->reply);
    EACH(i, ids) {
        DeploymentRecord *record = map_get(&unmarked, ids.items[i]);
        if (record)
            record->is_finished = true;
    }
}

Reply ledger_read(Client *client, Snapshot *snapshot)
{
    Arena *arena = snapshot->arena;
    Ledger *ledger = NEW(arena, Ledger);
    *ledger = (Ledger){.deployments.arena = arena, .objects.arena = arena};
    snapshot->ledger = ledger;
    Reading reading = {client, arena, snapshot, .ledger = ledger};
    read_deployments(&reading);
    read_objects(&reading);
    read_publications(&reading);
    read_marks(&reading);
    judge_unmarked(&reading);
    return reading.reply;
}

const char *ledger_rolling_back_to(const Ledger *ledger)
{
    size_t count = ledger->publications.count;
    if (ledger->rollbacks.count == 0)
        return NULL;
    const Rollback *last = &ledger->rollbacks.items[ledger->rollbacks.count - 1];
    bool has_ended = count && ledger->publications.items[count - 1].published_at >= last->began_at;
    return has_ended ? NULL : last->deployment_id;
}

const char *ledger_last_bound(const Ledger *ledger, const char *name)
{
    for (size_t i = ledger->publications.count; i-- > 0;) {
        const Publication *publication = &ledger->publications.items[i];
        EACH(j, publication->bindings) {
            if (text_equal(publication->bindings.items[j].name, name))
                return deployment_of(publication->bindings.items[j].physical);
        }
        if (publication->lists_all)
            break;
    }
    return NULL;
}

const Publication *ledger_publication(const Ledger *ledger, const char *id)
{
    for (size_t i = ledger->publications.count; i-- > 0;) {
        if (text_equal(ledger->publications.items[i].deployment_id, id))
            return &ledger->publications.items[i];
    }
    return NULL;
}
