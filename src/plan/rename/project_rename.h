/* project_rename.h: moving a project's records to a new name. The manifests are copied with their
 * ids, which is how claims.h later knows the two names for one project. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"
#include "workflow/workflow.h"

typedef struct {
    const char *old_name, *new_name;
    bool is_further_target; /* the project file has the new name already */
} RenameRequest;

/* How many manifests the target has under each name alone, and under both. */
typedef struct {
    int64_t only_old, only_new, shared;
} ManifestCounts;

/* What a Kafka source reads with, before and after. */
typedef struct {
    const char *source, *group;
} SourceGroup;

typedef struct {
    RenameRequest request;
    ManifestCounts manifests;
    LIST(SourceGroup) groups;
    Workflow workflow;
} ProjectRename;

/* What can be checked without a warehouse. Reports and returns false. */
bool project_rename_check(Diags *diags, const Config *config, const RenameRequest *request);

/* Reports every reason to refuse and returns NULL. */
ProjectRename *plan_project_rename(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                                   RenameRequest request, ManifestCounts manifests);
