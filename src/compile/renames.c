#include "compile/renames.h"

#include "base/text.h"
#include "compile/compile.h"
#include "project/codes.h"

static void check_one(Diags *diags, const Manifest *manifest, Map *claimed, const char *name,
                      const Value *keys)
{
    const Value *former = value_at(keys, "renamed_from");
    if (!value_is_valid(former))
        return;
    const char *rival = map_get(claimed, former->text);
    Input holder = manifest_input(manifest, former->text);
    map_put(claimed, former->text, name);
    if (rival)
        diag_error(diags, CODE_DUPLICATE_NAME, former->span,
                   "both '%s' and '%s' are renamed from '%s'", rival, name, former->text);
    else if (text_equal(former->text, name))
        diag_error(diags, CODE_DUPLICATE_NAME, former->span, "'%s' is renamed from its own name",
                   name)
            ->hint = "'renamed_from' takes the name that it had before";
    else if (holder.model || holder.source)
        diag_error(diags, CODE_DUPLICATE_NAME, former->span,
                   "'%s' is renamed from '%s', but the project still has a %s of that name", name,
                   former->text, holder.model ? "model" : "source")
            ->hint =
            "to use the old name again, build the rename first, and then remove 'renamed_from'";
}

void renames_check(Diags *diags, const Manifest *manifest)
{
    Map claimed = {.arena = diags->arena};
    for (size_t i = 0; !manifest->project->aliases && i < manifest->sources.count; i++)
        check_one(diags, manifest, &claimed, manifest->sources.items[i]->name,
                  manifest->sources.items[i]->definition);
    for (size_t i = 0; !manifest->project->aliases && i < manifest->models_by_name.entries.count;
         i++) {
        const Model *model = manifest->models_by_name.entries.items[i].value;
        check_one(diags, manifest, &claimed, model->name, model->header);
    }
}

static const Rename *rename_to(const Renames *renames, const char *name)
{
    EACH(i, *renames) {
        if (text_equal(renames->items[i].to, name))
            return &renames->items[i];
    }
    return NULL;
}

static PipelineFolder folder_before(Arena *arena, const PipelineFolder *folder,
                                    const Renames *renames)
{
    PipelineFolder copy = *folder;
    copy.models.items = NEW_ARRAY(arena, ModelFile, folder->models.count);
    EACH(i, folder->models) {
        ModelFile *file = &copy.models.items[i];
        *file = folder->models.items[i];
        const Rename *rename = rename_to(renames, file->name);
        if (rename) {
            file->name = rename->from;
            file->relation = rename->from_relation;
        }
    }
    return copy;
}

const Manifest *manifest_before_renames(Diags *diags, const Manifest *manifest, Renames renames)
{
    Arena *arena = diags->arena;
    const Project *written = manifest->project;
    Project *project = NEW(arena, Project);
    Map *aliases = NEW(arena, Map);
    *aliases = (Map){.arena = arena};
    EACH(i, renames)
        map_put(aliases, renames.items[i].to, renames.items[i].from);
    *project = (Project){written->config,
                         written->macros,
                         written->connection_settings,
                         .audits = written->audits,
                         .templates = written->templates,
                         .aliases = aliases};
    EACH(i, written->sources.list) {
        Source *source = written->sources.list.items[i];
        const Rename *rename = rename_to(&renames, source->name);
        PUSH(arena, project->sources.list,
             rename ? source_under_name(arena, source, rename->from) : source);
    }
    EACH(i, written->pipelines)
        PUSH(arena, project->pipelines,
             folder_before(arena, &written->pipelines.items[i], &renames));

    /* Its warnings have been given once. */
    Diags findings = {.arena = arena};
    Manifest *before = NEW(arena, Manifest);
    *before = *compile_project(&findings, project);
    before->renames = renames;
    before->renamed = manifest;
    const Diag *clash = diags_first_error(&findings);
    if (clash)
        diag_error(diags, clash->code, clash->span, "until the renaming is done, %s",
                   clash->message)
            ->hint = "build the rename first, and use the old name afterwards";
    return clash ? NULL : before;
}
