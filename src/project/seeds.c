/* The folder seeds/: each CSV file is a model, which a YAML file of the same name may describe. */
#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/formats.h"
#include "project/model_keys.h"
#include "project/project.h"

#include <string.h>

#define FOLDER "seeds"

static const char *with_extension(Arena *arena, const char *path, const char *extension)
{
    return text_format(arena, "%.*s%s", (int)(strrchr(path, '.') - path), path, extension);
}

/* NULL if it cannot be read. A seed without a description has an empty one, at its first line. */
static const Value *read_description(Diags *diags, const Config *config, const Strings *paths,
                                     const Document *file)
{
    const char *path = with_extension(diags->arena, file->path, ".yml");
    if (!strings_contain(paths, path))
        path = with_extension(diags->arena, file->path, ".yaml");
    if (!strings_contain(paths, path))
        return value_new(diags->arena, VALUE_MAP,
                         (Span){file, 0, (uint32_t)strcspn(file->text, "\n")}, NULL);
    const Document *document = files_read(diags, config->root, path);
    const Value *tree = document ? yaml_parse(diags, document) : NULL;
    const Value *checked = tree ? seed_header_read(diags, tree) : NULL;
    return value_is_valid(checked) ? checked : NULL;
}

static ModelFile read_seed(Diags *diags, const Config *config, const Strings *paths,
                           const char *path)
{
    ModelFile model = {path_stem(diags->arena, path), path, .kind = MODEL_SEED};
    const Document *file = files_read(diags, config->root, path);
    model.header = file ? read_description(diags, config, paths, file) : NULL;
    model.seed = model.header ? seed_read(diags, file, value_at(model.header, "schema")) : NULL;
    if (model.seed)
        model.body = seed_query(diags->arena, model.seed, seed_whole(model.seed));
    return model;
}

/* The pipeline that the seed's description names, or NULL. */
static PipelineFolder *chosen_pipeline(Project *project, Diags *diags, const ModelFile *seed)
{
    const Value *name = value_at(seed->header, "pipeline");
    if (!value_is_valid(name))
        return NULL;
    Strings names = {0};
    EACH(i, project->pipelines) {
        if (text_equal(project->pipelines.items[i].name, name->text))
            return &project->pipelines.items[i];
        PUSH(diags->arena, names, project->pipelines.items[i].name);
    }
    diag_suggest(
        diag_error(diags, CODE_BAD_VALUE, name->span, "there is no pipeline '%s'", name->text),
        name->text, &names);
    return NULL;
}

static void warn_if_unread(Diags *diags, const Strings *paths, const char *path)
{
    const char *reason = NULL;
    if (text_ends_with(path, ".yml") || text_ends_with(path, ".yaml"))
        reason = strings_contain(paths, with_extension(diags->arena, path, ".csv"))
                     ? NULL
                     : "no CSV file has its name";
    else if (text_ends_with(path, ".xlsx") || text_ends_with(path, ".tsv") ||
             text_ends_with(path, ".ods"))
        reason = "a seed is a .csv file";
    if (reason)
        diag_about(path, diag_warning(diags, CODE_IGNORED_FILE, NOWHERE, "the file is ignored: %s",
                                      reason));
}

static void insert_by_name(Project *project, Arena *arena, PipelineFolder folder)
{
    PUSH(arena, project->pipelines, folder);
    PipelineFolder *all = project->pipelines.items;
    for (size_t i = project->pipelines.count - 1; i > 0 && strcmp(all[i - 1].name, folder.name) > 0;
         i--) {
        all[i] = all[i - 1];
        all[i - 1] = folder;
    }
}

void project_load_seeds(Project *project, Diags *diags)
{
    const Config *config = project->config;
    PipelineFolder own = {FOLDER, FOLDER, .mode = config->default_mode,
                          .is_mode_unknown = config->is_mode_unknown, .is_of_seeds = true};
    Strings paths = files_below(diags, config->root, FOLDER);
    EACH(i, paths) {
        if (!files_match(diags, paths.items[i], ".csv")) {
            warn_if_unread(diags, &paths, paths.items[i]);
            continue;
        }
        ModelFile seed = read_seed(diags, config, &paths, paths.items[i]);
        PipelineFolder *chosen = chosen_pipeline(project, diags, &seed),
                       *pipeline = chosen ? chosen : &own;
        PUSH(diags->arena, pipeline->models, seed);
    }
    if (own.models.count > 0)
        insert_by_name(project, diags->arena, own);
}
