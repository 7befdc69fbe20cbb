#include "plan/removal/removal_records.h"

#include "base/text.h"
#include "catalog/markers.h"
#include "catalog/removed_versions.h"
#include "plan/changes/fingerprint.h"
#include "plan/deployments/rebinding.h"
#include "plan/steps/common.h"

void add_unpublishing(Workflow *workflow, const Inventory *inventory, const Strings *names)
{
    if (names->count == 0)
        return;
    Bindings rows = {0};
    EACH(i, *names)
        PUSH(workflow->arena, rows, (Binding){names->items[i], ""});
    Rebinding *rebinding = rebinding_new(inventory, NULL);
    rebinding->deployment_id = rebinding->previous_id;
    rebinding->workflow = *workflow;
    rebinding_add_record(rebinding, inventory, &rows);
    *workflow = rebinding->workflow;
}

/* Now, or just after `latest` if that came from a clock that was ahead. */
static Sql time_after(Arena *arena, int64_t latest)
{
    return SQL_FORMAT(arena, "greatest(now64(3), fromUnixTimestamp64Milli(toInt64(?)))",
                      NUMBER(latest + 1));
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void add_removed_versions(Workflow *workflow, const Inventory *inventory, const Strings *physicals)
{
    if (physicals->count == 0)
        return;
    const Ledger *ledger = inventory->ledger;
    int64_t latest = 0;
    EACH(i, ledger->publications)
        latest = later(latest, ledger->publications.items[i].published_at);
    EACH(i, ledger->deployments.entries)
        latest =
            later(latest,
                  ((const DeploymentRecord *)ledger->deployments.entries.items[i].value)->built_at);
    Arena *arena = workflow->arena;
    add_required_record(
        workflow, inventory->catalog, PHASE_FINALIZATION, "record_removed_versions", OBJECTS_TABLE,
        SQL_FORMAT(arena,
                   "(state_id, observation_id, state_kind, physical_database_name, observed_at,\n"
                   "  physical_relation_name)\n"
                   "SELECT {" PARAMETER_RUN_ID ":String} AS run, run, ?, ?, ?, arrayJoin([?])\n"
                   "WHERE ?",
                   TEXT(STATE_KIND_REMOVED), TEXT(inventory->catalog->database),
                   time_after(arena, latest), sql_texts(arena, physicals),
                   lock_condition(inventory->catalog)));
}

/* Fingerprints go by the model's name, which another project may use for a table that stays. */
static const Fingerprint *void_fingerprint(const OwnedSet *doomed, const char *model)
{
    const Catalog *catalog = doomed->catalog;
    const Fingerprint *fingerprint = map_get(&catalog->fingerprints, model);
    const char *relation = fingerprint && fingerprint->metadata
                               ? fingerprint_read(catalog->arena, fingerprint->metadata).relation
                               : NULL;
    return catalog_relation(catalog, relation) && !map_get(&doomed->by_name, relation)
               ? NULL
               : fingerprint;
}

static void add_marker_drops(Workflow *workflow, const Catalog *catalog, const char *model)
{
    for (Marker marker = 0; marker < MARKER_COUNT; marker++) {
        const Relation *view = marker_find(catalog, marker, model);
        if (view)
            workflow_add(workflow,
                         bookkeeping_statement(
                             workflow, PHASE_FINALIZATION, "drop", view->name,
                             drop_sql(workflow->arena, target_table(catalog, view->name), false)));
    }
}

void add_removed_builds(Workflow *workflow, const OwnedSet *doomed, const Strings *models)
{
    const Catalog *catalog = doomed->catalog;
    Arena *arena = workflow->arena;
    Strings identities = {0};
    int64_t latest = 0;
    EACH(i, *models) {
        const Fingerprint *fingerprint = void_fingerprint(doomed, models->items[i]);
        if (!fingerprint)
            continue;
        add_marker_drops(workflow, catalog, models->items[i]);
        PUSH(arena, identities, text_format(arena, "%s.%s", catalog->database, models->items[i]));
        latest = later(latest, fingerprint->applied_at);
    }
    if (identities.count == 0 || !catalog_metadata(catalog, FINGERPRINTS_TABLE))
        return;
    Statement insert = bookkeeping_statement(
        workflow, PHASE_FINALIZATION, "record_removed_builds", NULL,
        SQL_FORMAT(arena,
                   "INSERT INTO ? (fingerprint_id, workflow_id, tool_version, applied_at,\n"
                   "  definition_hash, identity_metadata, logical_model_identity)\n"
                   "SELECT generateUUIDv4(), {" PARAMETER_RUN_ID
                   ":String}, ?, ?, ?, '{}', arrayJoin([?])\nWHERE ?",
                   metadata_table(catalog, FINGERPRINTS_TABLE), TEXT(STB_VERSION),
                   time_after(arena, latest), TEXT(HASH_OF_REMOVED), sql_texts(arena, &identities),
                   lock_condition(catalog)));
    insert.parameter = &run_id_parameter;
    insert.step.doing =
        text_format(arena, "write to '%s'", catalog_metadata_name(catalog, FINGERPRINTS_TABLE));
    workflow_add_attempt(workflow, insert, condition_new(workflow, "fingerprints_refused", NULL))
        ->warning = "a later plan may compare those models with their last build";
}
