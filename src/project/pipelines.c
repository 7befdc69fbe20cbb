/* The folders in pipelines/: pipeline.toml, and the header of each model. */
#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/formats.h"
#include "project/header.h"
#include "project/model_keys.h"
#include "project/project.h"

#include <string.h>

static const Key naming_keys[] = {
    {"table_prefix", .kind = KEY_STRING},
    {"view_prefix", .kind = KEY_STRING},
    {"dictionary_prefix", .kind = KEY_STRING},
    {0},
};

static const char *check_confirmation(Value *word)
{
    return is_confirmation_word(word->text)
               ? NULL
               : "one word of letters, digits and . _ : - that starts with a letter or digit";
}

static const Key protection_keys[] = {
    {"warning", .kind = KEY_TEXT},
    {"confirmation", KEY_TEXT, .check = check_confirmation},
    {0},
};

static const Key replay_keys[] = {
    {"settings", KEY_MAP, .not_empty = true, .named = true, .each = &setting_value_key},
    {0},
};

static const Key execution_keys[] = {{"replay", KEY_TABLE, .keys = replay_keys}, {0}};
static const Key default_keys[] = {{"models", KEY_TABLE, .keys = model_default_keys}, {0}};

static const Key pipeline_keys[] = {
    {"mode", KEY_CHOICE, .choices = pipeline_mode_names},
    {"replay_on_change", KEY_TABLE, .keys = replay_on_change_keys},
    {"bounded_replay_fallback", KEY_CHOICE, .choices = replay_fallback_names},
    {"naming", KEY_TABLE, .keys = naming_keys},
    {"protection", KEY_TABLE, .keys = protection_keys},
    {"audit_defaults", KEY_TABLE, .keys = audit_default_keys},
    {"execution", KEY_TABLE, .keys = execution_keys},
    {"defaults", KEY_TABLE, .keys = default_keys},
    {0},
};

static void refuse_if_direct(Diags *diags, const PipelineFolder *pipeline, const Value *map)
{
    bool has_policy = value_at(map, "replay_on_change") || value_at(map, "bounded_replay_fallback");
    if (has_policy && pipeline->mode == MODE_DIRECT && !pipeline->is_mode_unknown)
        refuse_change_policies(diags, map,
                               text_format(diags->arena, "'%s' is direct", pipeline->name));
}

static ModelFile read_model(const Project *project, const Expander *expander,
                            const PipelineFolder *pipeline, const char *path)
{
    Diags *diags = expander->diags;
    ModelFile model = {.name = path_stem(diags->arena, path), .path = path};
    const Document *document = files_read(diags, project->config->root, path);
    Header header;
    if (!document || !header_parse(diags, span_whole(document), "MODEL", &header))
        return model;

    ModelKindId id;
    const Value *checked = model_header_read(diags, header.entries, &id);
    refuse_if_direct(diags, pipeline, checked);
    Span body = expand_text(expander, header.rest, pipeline->mode == MODE_VIRTUAL).text;
    if (!value_is(value_at(checked, "kind"), VALUE_INVALID)) {
        model.kind = id;
        model.header = checked;
        model.body = body;
    }
    return model;
}

static void read_settings(Diags *diags, const Config *config, PipelineFolder *pipeline)
{
    const char *path = path_join(diags->arena, pipeline->path, "pipeline.toml");
    if (path_exists(path_join(diags->arena, config->root, path))) {
        const Document *document = files_read(diags, config->root, path);
        const Value *tree = document ? toml_parse(diags, document) : NULL;
        Reader reader = {.diags = diags, .subject = "pipeline.toml"};
        pipeline->settings = tree ? keys_read(&reader, tree, pipeline_keys)
                                  : value_new(diags->arena, VALUE_INVALID, NOWHERE, NULL);
    }
    const Value *mode = value_at(pipeline->settings, "mode");
    pipeline->mode = (PipelineMode)value_integer(mode, "", config->default_mode);
    pipeline->is_mode_unknown = mode ? !value_is_valid(mode) : config->is_mode_unknown;
    refuse_if_direct(diags, pipeline, pipeline->settings);

    const Entry *protection = value_entry(pipeline->settings, "protection");
    if (protection && pipeline->mode == MODE_VIRTUAL && !pipeline->is_mode_unknown)
        diag_error(diags, CODE_KEY_CONFLICT, protection->key_span,
                   "'protection' is for direct pipelines, but '%s' is virtual", pipeline->name);
}

/* Files that look as if they were meant to be read. */
static void warn_if_misplaced(Diags *diags, const PipelineFolder *pipeline, const char *path)
{
    const char *name = path_name(path), *reason = NULL;
    if (text_equal(name, "schema.yml") || text_equal(name, "schema.yaml"))
        reason = "descriptions and audits belong in each model's header";
    else if (text_equal(name, "pipeline.yml") || text_equal(name, "pipeline.yaml"))
        reason = "a pipeline's settings belong in pipeline.toml";
    else if (text_equal(name, "pipeline.toml") && name != path + strlen(pipeline->path) + 1)
        reason = "pipeline.toml is read only directly inside the pipeline's folder";
    if (reason)
        diag_about(path, diag_warning(diags, CODE_IGNORED_FILE, NOWHERE, "the file is ignored: %s",
                                      reason));
}

static PipelineFolder read_pipeline(const Project *project, const Expander *expander,
                                    const char *name)
{
    Diags *diags = expander->diags;
    const Config *config = project->config;
    PipelineFolder pipeline = {.name = name, .path = path_join(diags->arena, "pipelines", name)};
    const Value *setting = config_setting(config, "naming.pipeline_prefix");
    const char *prefix = setting ? value_text(setting, "", "") : "pl__";
    if (!text_starts_with(name, prefix)) {
        Diag *diag = diag_error(diags, CODE_BAD_NAME, NOWHERE,
                                "the name of pipeline '%s' does not start with '%s'", name, prefix);
        diag_hint(diag_about(pipeline.path, diag),
                  "rename the folder to '%s%s', or set 'pipeline_prefix' under [naming]", prefix,
                  name);
    }
    read_settings(diags, config, &pipeline);

    size_t errors = diags->errors;
    Strings paths = files_below(diags, config->root, pipeline.path);
    EACH(i, paths) {
        if (files_match(diags, paths.items[i], ".sql")) {
            ModelFile model = read_model(project, expander, &pipeline, paths.items[i]);
            PUSH(diags->arena, pipeline.models, model);
        } else {
            warn_if_misplaced(diags, &pipeline, paths.items[i]);
        }
    }
    if (pipeline.models.count == 0 && diags->errors == errors) {
        Diag *diag = diag_error(diags, CODE_LAYOUT, NOWHERE, "pipeline '%s' has no models", name);
        diag_hint(diag_about(pipeline.path, diag), "add a .sql file to it, or remove the folder");
    }
    return pipeline;
}

static void warn_of_loose_models(Diags *diags, const char *folder)
{
    Strings names = {0};
    folder_list(diags->arena, folder, &names);
    EACH(i, names) {
        if (names.items[i][0] != '.' && text_ends_with(names.items[i], ".sql"))
            diag_about(path_join(diags->arena, "pipelines", names.items[i]),
                       diag_warning(diags, CODE_IGNORED_FILE, NOWHERE,
                                    "the file is ignored: a model belongs in a pipeline's folder, "
                                    "one level down"));
    }
}

void project_load_pipelines(Project *project, const Expander *expander)
{
    Diags *diags = expander->diags;
    const Config *config = project->config;
    const char *folder = path_join(diags->arena, config->root, "pipelines");
    Strings readable = {0};
    if (!folder_list(diags->arena, folder, &readable)) {
        diag_hint(diag_error(diags, CODE_LAYOUT, NOWHERE,
                             "the project has no folder 'pipelines' that can be read"),
                  "a model is a file such as pipelines/pl__shop/orders.sql");
        return;
    }
    warn_of_loose_models(diags, folder);

    bool may_be_virtual = false;
    Strings names = files_subfolders(diags->arena, config->root, "pipelines");
    EACH(i, names) {
        PipelineFolder pipeline = read_pipeline(project, expander, names.items[i]);
        may_be_virtual |= pipeline.mode == MODE_VIRTUAL || pipeline.is_mode_unknown;
        PUSH(diags->arena, project->pipelines, pipeline);
    }
    if (!may_be_virtual && names.count > 0)
        refuse_change_policies(diags, value_at(config->layers[LAYER_PROJECT], "defaults"),
                               "every pipeline is direct");
}
