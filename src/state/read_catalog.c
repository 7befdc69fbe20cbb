#include "state/read_catalog.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/deployment_names.h"
#include "catalog/markers.h"
#include "catalog/removed_versions.h"
#include "clickhouse/inspect.h"
#include "clickhouse/read_dependants.h"
#include "sql/quote.h"
#include "state/other_tools.h"
#include "state/read_claims.h"
#include "state/read_ledger.h"
#include "state/records.h"

#include <string.h>

/* The user may not be allowed to read a table: a refusal is fine, a lost server is not. */
static Reply unless_refused(Reply reply)
{
    return reply.failure == FAILURE_SERVER ? (Reply){0} : reply;
}

static Reply read_fingerprints(Client *client, Catalog *catalog)
{
    if (!catalog_metadata(catalog, FINGERPRINTS_TABLE))
        return (Reply){0};
    const char *prefix = text_format(catalog->arena, "%s.", catalog->database);
    Reply reply;
    Sql sql = SQL_FORMAT(
        catalog->arena,
        "SELECT logical_model_identity, argMaxIf(definition_sql, applied_at, definition_hash != "
        "''),"
        " argMaxIf(definition_hash, applied_at, definition_hash != ''),"
        " argMaxIf(identity_metadata, applied_at, definition_hash != ''),"
        " argMax(definition_hash, (applied_at, definition_hash = '')) = '',"
        " argMaxIf(fingerprint_id, applied_at, definition_hash != ''),"
        " toUnixTimestamp64Milli(max(applied_at))"
        " FROM ?.? WHERE startsWith(logical_model_identity, ?) GROUP BY logical_model_identity",
        NAME(catalog->database), NAME(catalog_metadata_name(catalog, FINGERPRINTS_TABLE)),
        TEXT(prefix));
    Rows rows = client_read_rows(client, catalog->arena, sql, 7, &reply);
    if (reply.failure)
        catalog->fingerprints_error = reply.message;
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        bool is_removed = text_equal(cells[2], HASH_OF_REMOVED);
        if (is_removed && !text_integer(cells[4]))
            continue;
        Fingerprint *fingerprint = NEW(catalog->arena, Fingerprint);
        if (*cells[2] && !is_removed)
            *fingerprint = (Fingerprint){cells[1], cells[2], .metadata = cells[3]};
        fingerprint->is_unfinished = text_integer(cells[4]);
        fingerprint->is_inherited = inherited_id(cells[5]);
        fingerprint->applied_at = text_integer(cells[6]);
        map_put(&catalog->fingerprints, cells[0] + strlen(prefix), fingerprint);
    }
    return unless_refused(reply.failure ? reply : inherited_find_unfinished(client, catalog));
}

static Reply read_manifests(Client *client, Catalog *catalog, const Config *config)
{
    if (!catalog_metadata(catalog, MANIFESTS_TABLE))
        return (Reply){0};
    Reply reply;
    Sql sql = SQL_FORMAT(
        catalog->arena,
        "SELECT resource.resource_name AS relation, argMax(resource.logical_type, published_at),"
        " argMax(resource.logical_name, published_at), argMax(manifest_fingerprint, published_at),"
        " argMax(resource.pipeline_name, published_at)"
        " FROM ?.? ARRAY JOIN resources AS resource WHERE project_identity = ?"
        " GROUP BY relation ORDER BY max(published_at), relation",
        NAME(catalog->database), NAME(catalog_metadata_name(catalog, MANIFESTS_TABLE)),
        TEXT(config->name));
    Rows rows = client_read_rows(client, catalog->arena, sql, 5, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(catalog->arena, catalog->recorded,
             (DeclaredRelation){cells[0], cells[1], cells[2], cells[4]});
        catalog->last_manifest = cells[3];
    }
    return unless_refused(reply);
}

/* Another model of the same deployment may have been renamed to that name since. */
static bool is_taken_over(const Catalog *catalog, const char *physical, int64_t removed_at)
{
    const char *id = deployment_of(physical);
    const DeploymentRecord *record = id ? map_get(&catalog->ledger->deployments, id) : NULL;
    return catalog_relation(catalog, physical) && record && record->built_at <= removed_at;
}

static Reply read_deployments(Client *client, Catalog *catalog)
{
    Arena *arena = catalog->arena;
    Reply reply = ledger_read(client, catalog);
    if (reply.failure)
        return reply;
    Rows rows = records_select(
        client, catalog, OBJECTS_TABLE, 2,
        LITERAL("ifNull(physical_relation_name, ''), toUnixTimestamp64Milli(max(observed_at))"),
        LITERAL("WHERE state_kind = '" STATE_KIND_REMOVED "' GROUP BY physical_relation_name"),
        &reply);
    Map removed_at = {.arena = arena};
    EACH(i, rows) {
        int64_t *time = NEW(arena, int64_t);
        *time = text_integer(rows.items[i].items[1]);
        if (!is_taken_over(catalog, rows.items[i].items[0], *time))
            map_put(&removed_at, rows.items[i].items[0], time);
    }
    if (rows.count > 0)
        catalog->ledger = ledger_without_removed(arena, catalog->ledger, &removed_at);
    return reply;
}

static Reply read_records(Client *client, Catalog *catalog, const Config *config, void *mode)
{
    Reply reply = read_fingerprints(client, catalog);
    if (reply.failure)
        return reply;
    markers_apply(catalog);
    if (*(const PipelineMode *)mode == MODE_VIRTUAL)
        reply = read_deployments(client, catalog);
    return reply.failure ? reply : read_manifests(client, catalog, config);
}

static Catalog **read_nodes(Client *client, Diags *diags, const Config *config,
                            const Strings *adopted, PipelineMode mode)
{
    return inspect_nodes(client, diags, config, adopted,
                         &(RecordReader){read_records, inherited_check_layout, &mode});
}

Catalog **catalog_read_nodes(Client *client, Diags *diags, const Config *config, PipelineMode mode)
{
    return read_nodes(client, diags, config, &(Strings){0}, mode);
}

static bool read_claims_and_dependants(Client *client, Diags *diags, const Config *config,
                                       Catalog *catalog)
{
    Reply reply = claims_read(client_node(client, 0), catalog, config);
    if (!reply.failure)
        reply = dependants_read(client, catalog);
    if (reply.failure)
        client_report(client, diags, &reply,
                      text_format(diags->arena, "read database '%s'", config->database));
    return !reply.failure;
}

static Catalog *read_whole(Client *client, Diags *diags, const Config *config,
                           const Strings *adopted, PipelineMode mode)
{
    Catalog **catalogs = read_nodes(client, diags, config, adopted, mode);
    if (!catalogs)
        return NULL;
    Catalog *catalog = catalogs[0]->topology.cluster ? agreement_merge(catalogs) : catalogs[0];
    return read_claims_and_dependants(client, diags, config, catalog) ? catalog : NULL;
}

Catalog *catalog_read(Client *client, Diags *diags, const Config *config, PipelineMode mode)
{
    return read_whole(client, diags, config, &(Strings){0}, mode);
}

Catalog *catalog_read_for(Client *client, Diags *diags, const Manifest *manifest, PipelineMode mode)
{
    Strings adopted = {0};
    EACH(i, manifest->sources) {
        if (manifest->sources.items[i]->elsewhere.database)
            strings_add_once(diags->arena, &adopted, manifest->sources.items[i]->relation);
    }
    return read_whole(client, diags, manifest->config, &adopted, mode);
}
