#include "state/read_claims.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "catalog/metadata.h"
#include "sql/quote.h"
#include "state/other_tools.h"
#include "state/records.h"

typedef struct {
    Client *client;
    Arena *arena;
    const Catalog *catalog;
    Claims *claims;
    Reply failure;

    /* For a database that other projects have used. */
    Rows manifests; /* run, project and time; oldest first */
    Map project_of_run;
} ClaimsReading;

/* No rows once something has failed. */
static Rows select_from(ClaimsReading *reading, MetadataTable table, size_t width, Sql columns,
                        Sql rest)
{
    if (reading->failure.failure)
        return (Rows){0};
    return records_select_if_allowed(reading->client, reading->catalog, table, width, columns, rest,
                                     &reading->failure);
}

static void read_other_names(ClaimsReading *reading)
{
    Rows rows = select_from(
        reading, MANIFESTS_TABLE, 1, LITERAL("DISTINCT project_identity"),
        SQL_FORMAT(reading->arena,
                   "WHERE (" MANIFEST_KEY ") IN (SELECT " MANIFEST_KEY
                   " FROM ? WHERE project_identity = ?) ORDER BY project_identity",
                   metadata_table(reading->catalog, MANIFESTS_TABLE), TEXT(reading->claims->name)));
    EACH(i, rows)
        PUSH(reading->arena, reading->claims->other_names, rows.items[i].items[0]);
}

static bool has_stranger(const Claims *claims, const Rows *declarers)
{
    EACH(i, *declarers) {
        if (!claims_name_this(claims, declarers->items[i].items[1]))
            return true;
    }
    return false;
}

static void read_declarers(ClaimsReading *reading)
{
    Claims *claims = reading->claims;
    Rows rows =
        select_from(reading, MANIFESTS_TABLE, 2,
                    LITERAL("arrayJoin(resources).resource_name AS relation, project_identity"),
                    LITERAL("GROUP BY relation, project_identity"
                            " ORDER BY min(published_at), project_identity, relation"));
    if (has_stranger(claims, &rows))
        read_other_names(reading);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        Strings *projects = map_get(&claims->declarers, cells[0]);
        if (!projects)
            map_put(&claims->declarers, cells[0], projects = NEW(reading->arena, Strings));
        PUSH(reading->arena, *projects, cells[1]);
        bool is_this = claims_name_this(claims, cells[1]);
        claims->has_manifest |= is_this;
        claims->is_shared |= !is_this;
    }
}

/* The Python StreamBuild's runs bear the name of a folder, so there only its manifests count. */
static void read_runs(ClaimsReading *reading)
{
    Map projects = {.arena = reading->arena};
    reading->manifests = select_from(
        reading, MANIFESTS_TABLE, 3,
        LITERAL("invocation_id, project_identity, toUnixTimestamp64Milli(published_at)"),
        LITERAL("ORDER BY published_at"));
    EACH(i, reading->manifests) {
        const char **cells = reading->manifests.items[i].items;
        map_put(&reading->project_of_run, cells[0], cells[1]);
        map_put(&projects, cells[1], cells[1]);
    }
    Rows runs = select_from(reading, INVOCATIONS_TABLE, 3,
                            LITERAL("invocation_id, project_identity, ifNull(deployment_id, '')"),
                            LITERAL("WHERE command = 'build' ORDER BY started_at"));
    EACH(i, runs) {
        const char **cells = runs.items[i].items;
        const char *project = map_get(&reading->project_of_run, cells[0]);
        project = project ? project : map_get(&projects, cells[1]);
        map_put(&reading->project_of_run, cells[0], project);
        if (*cells[2] && !map_get(&reading->claims->deployments, cells[2]))
            map_put(&reading->claims->deployments, cells[2], project);
    }
}

/* The Python StreamBuild ends each build with a manifest. */
static const char *project_of_next_manifest(const ClaimsReading *reading, int64_t time)
{
    EACH(i, reading->manifests) {
        const char **cells = reading->manifests.items[i].items;
        if (text_integer(cells[2]) >= time)
            return cells[1];
    }
    return NULL;
}

static void read_builds(ClaimsReading *reading)
{
    Sql columns = SQL_FORMAT(
        reading->arena,
        "coalesce(nullIf(JSONExtractString(identity_metadata, 'relation_name'), ''),"
        " JSONExtractString(identity_metadata, 'relations', 1)) AS relation,"
        " substring(logical_model_identity, length(?) + 2),"
        " JSONExtractString(identity_metadata, 'stamped_for'), workflow_id, fingerprint_id,"
        " toUnixTimestamp64Milli(applied_at)",
        TEXT(reading->catalog->database));
    Rows rows =
        select_from(reading, FINGERPRINTS_TABLE, 6, columns,
                    LITERAL("WHERE relation != '' ORDER BY applied_at DESC LIMIT 1 BY relation"));
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        BuildClaim *build = NEW(reading->arena, BuildClaim);
        *build = (BuildClaim){cells[1], .is_stamped = *cells[2] != '\0',
                              .built_at = text_integer(cells[5])};
        build->project = build->is_stamped ? cells[2]
                         : inherited_id(cells[4])
                             ? project_of_next_manifest(reading, build->built_at)
                             : map_get(&reading->project_of_run, cells[3]);
        map_put(&reading->claims->builds, cells[0], build);
    }
}

static void read_deployment_stamps(const Catalog *catalog, Claims *claims)
{
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        const char *id = deployment_of(relation->name);
        if (id && !map_get(&claims->deployments, id))
            map_put(&claims->deployments, id, stamp_project(catalog, relation));
    }
}

Reply claims_read(Client *client, Catalog *catalog, const Config *config)
{
    Arena *arena = catalog->arena;
    Claims *claims = NEW(arena, Claims);
    *claims =
        (Claims){config->name,
                 value_text(config->layers[LAYER_PROJECT], "consumer_group_identity", config->name),
                 config->target,
                 .declarers.arena = arena,
                 .builds.arena = arena,
                 .deployments.arena = arena};
    catalog->claims = claims;
    ClaimsReading reading = {client, arena, catalog, claims, .project_of_run.arena = arena};
    read_declarers(&reading);
    read_deployment_stamps(catalog, claims);
    if (claims->is_shared)
        read_runs(&reading);
    read_builds(&reading);
    return reading.failure;
}
