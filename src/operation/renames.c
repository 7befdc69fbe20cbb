#include "operation/renames.h"

#include "base/json.h"
#include "base/text.h"
#include "clickhouse/read_dependants.h"
#include "compile/renames.h"
#include "operation/catalog_change.h"
#include "plan/rename/pending.h"
#include "plan/rename/rename.h"
#include "plan/rewire/codes.h"
#include "report/renames.h"
#include "state/read_catalog.h"

static bool has_renamed_from(const Manifest *manifest)
{
    bool has_any = false;
    EACH(i, manifest->sources)
        has_any |= value_at(manifest->sources.items[i]->definition, "renamed_from") != NULL;
    EACH(i, manifest->models)
        has_any |= value_at(manifest->models.items[i]->header, "renamed_from") != NULL;
    return has_any;
}

/* A quick look, which spares most plans a second reading of the catalog. What the server refuses is
 * for the plan itself to report. */
static bool has_moved_relation(Client *client, Diags *diags, const Manifest *manifest)
{
    Arena *arena = diags->arena;
    const char *database = manifest->config->database;
    Reply reply;
    Rows tables = client_read_rows(
        client, arena,
        SQL_FORMAT(arena, "SELECT name FROM system.tables WHERE database = ?", TEXT(database)), 1,
        &reply);
    if (reply.failure && reply.failure != FAILURE_SERVER && reply.failure != FAILURE_UNSAFE)
        return !client_report(client, diags, &reply,
                              text_format(arena, "read database '%s'", database));
    Map names = {.arena = arena};
    Prefixes prefixes = {0};
    EACH(i, tables) {
        map_put(&names, tables.items[i].items[0], &tables.items[i]);
        prefixes_note(&prefixes, tables.items[i].items[0]);
    }
    Strings lacking = {0};
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (model->pipeline->mode == MODE_DIRECT && !map_get(&names, model->relation))
            PUSH(arena, lacking, text_format(arena, "%s.%s", database, model->name));
    }
    const char *records = metadata_name(prefixes, FINGERPRINTS_TABLE);
    if (lacking.count == 0 || !map_get(&names, records))
        return false;
    Sql sql = SQL_FORMAT(
        arena,
        "SELECT 1 FROM ?.? WHERE logical_model_identity IN (?) AND definition_hash != '' LIMIT 1",
        NAME(database), NAME(records), sql_texts(arena, &lacking));
    return client_read_rows(client, arena, sql, 1, &reply).count > 0;
}

static const Manifest *try_renames(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                                   Renames renames)
{
    if (renames.count == 0)
        return manifest;
    const Manifest *before = manifest_before_renames(diags, manifest, renames);
    return before && plan_renames(diags, before, catalog, true) ? before : NULL;
}

/* A relation that cannot be renamed can still be built anew, and nobody has asked for more. */
const Manifest *renames_prepare(Client *client, Diags *diags, const Manifest *manifest)
{
    size_t errors = diags->errors;
    if (!has_renamed_from(manifest) && !has_moved_relation(client, diags, manifest))
        return diags->errors == errors ? manifest : NULL;
    const Catalog *catalog = catalog_read_for(client, diags, manifest, MODE_VIRTUAL);
    if (!catalog)
        return NULL;
    Renames all = renames_pending(manifest, catalog, true),
            asked = renames_pending(manifest, catalog, false);
    if (all.count > 0 && !catalog_read_all_dependants(client, diags, catalog))
        return NULL;
    Diags refusals = {.arena = diags->arena};
    const Manifest *before =
        all.count > asked.count ? try_renames(&refusals, manifest, catalog, all) : NULL;
    if (!before)
        before = try_renames(diags, manifest, catalog, asked);
    if (before && refusals.errors > 0)
        diag_warning(
            diags, CODE_CANNOT_RENAME, NOWHERE,
            "a model whose relation has a new name is built anew, and the old one is left: %s",
            diags_first_error(&refusals)->message);
    return before;
}

typedef struct {
    CatalogChange change;
    const Manifest *before;
} RenameRun;

static const Workflow *plan(CatalogChange *change, Diags *diags, const Catalog *catalog)
{
    const Plan *renaming = plan_renames(diags, ((RenameRun *)change)->before, catalog, false);
    return renaming ? &renaming->workflow : NULL;
}

static bool approve(CatalogChange *change)
{
    (void)change;
    return true;
}

static json_t *summary(const CatalogChange *change)
{
    return JSON_OBJECT({"renames", renames_json(&((const RenameRun *)change)->before->renames)});
}

int renames_run(const Operation *operation, const Manifest *before)
{
    RenameRun run = {{{operation->client, operation->diags, before->config, operation->observer,
                       operation->on_event, .model_count = before->renames.count},
                      "build",
                      before->renamed,
                      plan,
                      approve,
                      .summary = summary},
                     before};
    return catalog_change_run(&run.change);
}
