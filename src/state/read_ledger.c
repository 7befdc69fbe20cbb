#include "state/read_ledger.h"

#include "base/text.h"
#include "catalog/ledger.h"
#include "catalog/metadata.h"
#include "sql/quote.h"
#include "state/other_tools.h"
#include "state/read_renames.h"
#include "state/records.h"

typedef struct {
    Client *client;
    Arena *arena;
    const Catalog *catalog;
    Ledger *ledger;
    RenameNotes renames;
    Reply reply; /* the last one */
} LedgerReading;

/* No rows once something has failed. */
static Rows select_from(LedgerReading *reading, MetadataTable table, size_t width, Sql columns,
                        Sql rest)
{
    if (reading->reply.failure)
        return (Rows){0};
    return records_select(reading->client, reading->catalog, table, width, columns, rest,
                          &reading->reply);
}

static DeploymentRecord *record_of(LedgerReading *reading, const char *id, int64_t seen_at)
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

static void read_deployments(LedgerReading *reading)
{
    Rows rows = select_from(reading, DEPLOYMENTS_TABLE, 3,
                            LITERAL("deployment_id, argMax(workflow_fingerprint, boundary_time),"
                                    " argMax(replay_lineage_mode, boundary_time)"),
                            LITERAL("GROUP BY deployment_id"));
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        DeploymentRecord *record = record_of(reading, cells[0], 0);
        record->plan_fingerprint = cells[1];
        record->lineage_mode = cells[2];
    }
}

static void read_objects(LedgerReading *reading)
{
    Sql columns = SQL_FORMAT(
        reading->arena,
        "logical_object_type, logical_object_name, ifNull(physical_relation_name, '') AS physical,"
        " ifNull(logical_model_name, ''), toUInt8(is_selected_root), object_fingerprint,"
        " if(? OR physical IN (SELECT name FROM system.tables WHERE database = ?),"
        " ifNull(canonical_query, ''), ''), state_kind, state_id,"
        " toUnixTimestamp64Milli(observed_at)",
        NUMBER(reading->renames.count > 0), TEXT(reading->catalog->database));
    Rows rows = select_from(reading, OBJECTS_TABLE, 10, columns,
                            LITERAL("WHERE physical != '' ORDER BY observed_at DESC, physical"
                                    " LIMIT 1 BY state_kind, state_id, physical"));
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        ObjectRecord *object = NEW(reading->arena, ObjectRecord);
        *object = (ObjectRecord){cells[0], cells[1], cells[2], cells[3], text_integer(cells[4]),
                                 cells[5], cells[6]};
        object_record_rename(reading->arena, &reading->renames, object, text_integer(cells[9]));
        if (!map_get(&reading->ledger->objects, object->physical))
            map_put(&reading->ledger->objects, object->physical, object);
        if (text_equal(cells[7], "deployment")) {
            DeploymentRecord *record = record_of(reading, cells[8], text_integer(cells[9]));
            PUSH(reading->arena, record->objects, object);
        }
    }
}

static void read_publications(LedgerReading *reading)
{
    Ledger *ledger = reading->ledger;
    Rows rows = select_from(reading, PUBLICATIONS_TABLE, 6,
                            LITERAL("publication_id, deployment_id, operation,"
                                    " toUnixTimestamp64Milli(published_at), logical_view_name,"
                                    " physical_relation_name"),
                            LITERAL("ORDER BY published_at, publication_id, logical_view_name"));
    Publication *last = NULL;
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        if (!last || !text_equal(last->id, cells[0])) {
            PUSH(reading->arena, ledger->publications,
                 (Publication){cells[0], cells[1],
                               text_equal(cells[2], "rollback") && !inherited_id(cells[0]),
                               .published_at = text_integer(cells[3]),
                               .is_conversion = text_equal(cells[2], OPERATION_CONVERT)});
            last = &ledger->publications.items[ledger->publications.count - 1];
        }
        Binding binding = {cells[4], cells[5]};
        binding_rename(reading->arena, &reading->renames, &binding, text_integer(cells[3]));
        PUSH(reading->arena, last->bindings, binding);
    }
}

static void read_marks(LedgerReading *reading)
{
    Ledger *ledger = reading->ledger;
    Rows rows = select_from(
        reading, DEPLOYMENT_MARKS_TABLE, 4,
        LITERAL("deployment_id, mark, invocation_id, toUnixTimestamp64Milli(marked_at)"),
        LITERAL("ORDER BY marked_at"));
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        int64_t marked_at = text_integer(cells[3]);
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
static void judge_unmarked(LedgerReading *reading)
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
        inherited_finished_deployments(reading->client, reading->catalog, &reading->reply);
    EACH(i, ids) {
        DeploymentRecord *record = map_get(&unmarked, ids.items[i]);
        if (record)
            record->is_finished = true;
    }
}

Reply ledger_read(Client *client, Catalog *catalog)
{
    Arena *arena = catalog->arena;
    Ledger *ledger = NEW(arena, Ledger);
    *ledger = (Ledger){.deployments.arena = arena, .objects.arena = arena};
    catalog->ledger = ledger;
    LedgerReading reading = {client, arena, catalog, .ledger = ledger};
    reading.renames = rename_notes_read(client, catalog, &reading.reply);
    read_deployments(&reading);
    read_objects(&reading);
    read_publications(&reading);
    read_marks(&reading);
    judge_unmarked(&reading);
    return reading.reply;
}
