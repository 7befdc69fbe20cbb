#include "plan/rename/project_rename.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/ownership.h"
#include "plan/removal/codes.h"
#include "plan/steps/common.h"
#include "resource/source_kind.h"

#include <string.h>

/* Completes "it ...", or NULL. */
static const char *find_name_flaw(Arena *arena, const char *name)
{
    if (!*name)
        return "is empty";
    if (!text_equal(name, text_trim(arena, name)))
        return "has a blank at an end";
    if (strstr(name, "${"))
        return "contains '${', and a name is not interpolated";
    for (const char *p = name; *p; p++) {
        if ((unsigned char)*p < ' ' || *p == '\x7f')
            return "contains a control character";
    }
    return text_equal(name, utf8_repair(arena, name)) ? NULL : "is not valid UTF-8";
}

bool project_rename_check(Diags *diags, const Config *config, const RenameRequest *request)
{
    const char *name = request->new_name, *flaw = find_name_flaw(diags->arena, name);
    size_t errors = diags->errors;
    if (flaw)
        diag_error(diags, CODE_BAD_PROJECT_NAME, NOWHERE, "the new name '%s' %s", name, flaw);
    else if (text_equal(name, request->old_name) && request->is_further_target)
        diag_error(diags, CODE_BAD_PROJECT_NAME, NOWHERE, "the old and the new name are both '%s'",
                   name);
    else if (text_equal(name, request->old_name))
        diag_hint(diag_error(diags, CODE_BAD_PROJECT_NAME, NOWHERE,
                             "the project is called '%s' already", name),
                  "for a target that still has its records under an earlier name, add --from OLD");
    else if (request->is_further_target && !text_equal(name, config->name))
        diag_hint(diag_error(diags, CODE_BAD_PROJECT_NAME, NOWHERE,
                             "--from is for a project that is called '%s' already, and this one is "
                             "called '%s'",
                             name, config->name),
                  "rename it on one target first, without --from");
    return diags->errors == errors;
}

/* A Kafka table knows its group. Without one, the offsets are wherever the old name left them. */
static void check_group(ProjectRename *rename, Diags *diags, const Catalog *catalog,
                        const Source *source)
{
    const Claims *claims = catalog->claims;
    const Relation *consumer = catalog_relation(catalog, source->kafka.table);
    const char *live = consumer ? settings_find(&consumer->settings, "kafka_group_name") : NULL;
    Owner owner = owner_of_source_object(catalog, consumer, source);
    if (owner.kind == OWNER_OTHER_PROJECT && !text_equal(owner.project, rename->request.old_name))
        return;
    bool follows_name = rename->request.is_further_target &&
                        text_equal(claims->identity, claims->name) &&
                        !value_at(source->definition, "consumer_group");
    Diag *diag = NULL;
    if (live && !text_equal(live, source->kafka.group))
        diag =
            diag_error(diags, CODE_GROUP_WOULD_CHANGE, source->span,
                       "source '%s' reads with the consumer group '%s', and the project says '%s'",
                       source->name, live, source->kafka.group);
    else if (!live && follows_name && catalog_relation(catalog, source->relation))
        diag = diag_error(diags, CODE_GROUP_WOULD_CHANGE, source->span,
                          "the consumer group of source '%s' would change to '%s'", source->name,
                          source->kafka.group);
    if (diag && follows_name)
        diag_hint(diag, "set consumer_group_identity = \"%s\" in the project file",
                  rename->request.old_name);
    else if (diag && consumer_group_key(catalog->arena, live, catalog->database))
        diag_hint(diag, "to keep it, set 'consumer_group: %s' in the source",
                  consumer_group_key(catalog->arena, live, catalog->database));
    else if (diag)
        diag_hint(diag, "set consumer_group (or consumer_group_identity) so that the two agree");
    PUSH(catalog->arena, rename->groups, (SourceGroup){source->name, source->kafka.group});
}

/* One that the project would take for its own once it had that name, or NULL. */
static const Relation *find_namesake(const Catalog *catalog, const char *name)
{
    for (size_t i = 0;
         !claims_name_this(catalog->claims, name) && i < catalog->relations.entries.count; i++) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        if (text_equal(stamp_project(catalog, relation), name))
            return relation;
    }
    return NULL;
}

static void check_records(const ProjectRename *rename, Diags *diags, const Catalog *catalog)
{
    const RenameRequest *request = &rename->request;
    const ManifestCounts *counts = &rename->manifests;
    if (request->is_further_target) {
        if (counts->only_old + counts->shared == 0)
            diag_hint(diag_error(diags, CODE_RECORDS_DO_NOT_FIT, NOWHERE,
                                 "database '%s' has no records of a project '%s'",
                                 catalog->database, request->old_name),
                      "a target that was never built under that name needs no renaming");
        return;
    }
    /* Those of an earlier name of this project are related, whoever has added to them since. */
    if ((counts->only_new > 0 && counts->shared == 0) || find_namesake(catalog, request->new_name))
        diag_hint(diag_error(diags, CODE_RECORDS_DO_NOT_FIT, NOWHERE,
                             "database '%s' has records of another project '%s'", catalog->database,
                             request->new_name),
                  "choose another name, or the two would take each other's tables for their own");
}

static void add_copy(ProjectRename *rename, const Catalog *catalog)
{
    Sql table = metadata_table(catalog, MANIFESTS_TABLE);
    SqlArg new_name = TEXT(rename->request.new_name);
    Statement *copy = add_required_record(
        &rename->workflow, catalog, PHASE_FINALIZATION, "copy_manifests", MANIFESTS_TABLE,
        SQL_FORMAT(catalog->arena,
                   "SELECT * REPLACE (? AS project_identity) FROM (\n"
                   "  SELECT * FROM ? WHERE project_identity = ? AND (" MANIFEST_KEY ") NOT IN\n"
                   "    (SELECT " MANIFEST_KEY " FROM ? WHERE project_identity = ?))\nWHERE ?",
                   new_name, table, TEXT(rename->request.old_name), table, new_name,
                   lock_condition(catalog)));
    copy->grants = (Grants){MAY_SELECT | MAY_INSERT,
                            .relation = catalog_metadata_name(catalog, MANIFESTS_TABLE)};
}

ProjectRename *plan_project_rename(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                                   RenameRequest request, ManifestCounts manifests)
{
    size_t errors = diags->errors;
    ProjectRename *rename = NEW(catalog->arena, ProjectRename);
    *rename = (ProjectRename){request, manifests, .workflow.arena = catalog->arena};
    EACH(i, manifest->sources) {
        if (source_is_managed(manifest->sources.items[i]))
            check_group(rename, diags, catalog, manifest->sources.items[i]);
    }
    check_records(rename, diags, catalog);
    if (manifests.only_old > 0)
        add_copy(rename, catalog);
    rename->workflow.aftermath = "the project file and all relations are unchanged";
    return diags->errors == errors ? rename : NULL;
}
