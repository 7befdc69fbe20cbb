#include "operation/workspace.h"

#include "base/json.h"
#include "base/text.h"
#include "compile/compile.h"
#include "project/codes.h"
#include "project/files.h"

static json_t *naming_context(Arena *arena, const Pipeline *pipeline)
{
    Strings models = {0};
    EACH(i, pipeline->models)
        PUSH(arena, models, pipeline->models.items[i]->name);
    strings_sort(&models);
    return JSON_OBJECT({"name", json_text(pipeline->name)},
                       {"source_name", json_text(pipeline->source ? pipeline->source->name : NULL)},
                       {"model_names", json_strings(&models)},
                       {"relative_directory", json_text(pipeline->folder->path)},
                       {"mode", json_text(pipeline_mode_names[pipeline->mode])});
}

/* This macro runs last, because it is told each pipeline's source; and only if all else is right,
 * because a wrong source would make a right name look wrong. */
static void check_pipeline_names(Diags *diags, Macros *macros, const Manifest *manifest)
{
    const Value *setting = config_setting(manifest->config, "naming.pipeline_naming_macro");
    const Macro *macro = value_is_valid(setting) ? macros_find(macros, diags, setting) : NULL;
    if (!macro || diags->errors > 0)
        return;
    EACH(i, manifest->pipelines) {
        const Pipeline *pipeline = manifest->pipelines.items[i];
        const char *wanted =
            macros_name_pipeline(macros, diags, macro, naming_context(diags->arena, pipeline));
        if (!wanted || text_equal(wanted, pipeline->name))
            continue;
        Diag *diag = diag_error(diags, CODE_BAD_NAME, NOWHERE,
                                "pipeline '%s' must be called '%s', according to macro '%s'",
                                pipeline->name, wanted, macro->name);
        diag_hint(diag_about(pipeline->folder->path, diag), "rename the folder");
    }
}

/* A mistake in something shared, such as a template or a default, is met once for each user. */
static void drop_repeats(Diags *diags)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    size_t kept = 0;
    EACH(i, diags->list) {
        Diag *diag = diags->list.items[i];
        const char *path = diag->span.document ? diag->span.document->path : diag->path;
        const char *key =
            text_format(&scratch, "%s:%u:%s", path ? path : "", diag->span.start, diag->message);
        if (!map_get(&seen, key))
            diags->list.items[kept++] = diag;
        else if (diag->severity == SEVERITY_ERROR)
            diags->errors--;
        map_put(&seen, key, diag);
    }
    diags->list.count = kept;
    arena_free(&scratch);
}

const Manifest *workspace_compile(Diags *diags, const Overrides *overrides)
{
    size_t errors = diags->errors;
    const Config *config = config_load(diags, overrides);
    if (!config)
        return NULL;
    const Declarations *declarations = declarations_load(diags, config->root);
    Expander expander = {diags, declarations, macros_start(diags, config, declarations)};
    const Manifest *manifest = compile_project(diags, project_load(config, &expander));
    check_pipeline_names(diags, expander.macros, manifest);
    macros_stop(expander.macros);

    drop_repeats(diags);
    manifest_silence_warnings(manifest, diags);
    return diags->errors == errors ? manifest : NULL;
}

const Config *workspace_config(Diags *diags, const Overrides *overrides)
{
    size_t errors = diags->errors;
    const Config *config = config_load(diags, overrides);
    if (config)
        manifest_silence_warnings(&(Manifest){.config = config}, diags);
    return diags->errors == errors ? config : NULL;
}
