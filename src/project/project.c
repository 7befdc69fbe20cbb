#include "project/project.h"

#include "base/file.h"
#include "project/codes.h"
#include "project/files.h"

/* Settings and files that are accepted, so that a project which has them compiles, but that
 * nothing acts on. */
static void warn_of_idle_features(Diags *diags, const Config *config)
{
    static const struct {
        const char *setting, *path, *message;
    } features[] = {
        {"rules", NULL, "[rules] has no effect: this version of stb has no SQL style rules"},
        {NULL, "access.yml",
         "the file has no effect: this version of stb has no accounts or roles"},
    };
    for (size_t i = 0; i < COUNT(features); i++) {
        const char *path = features[i].path;
        const Value *value = path ? NULL : config_setting(config, features[i].setting);
        bool is_used = path ? path_exists(path_join(diags->arena, config->root, path))
                            : value && (value->integer || value->entries.count);
        if (is_used)
            diag_about(path, diag_warning(diags, CODE_NOT_IN_EFFECT, value ? value->span : NOWHERE,
                                          "%s", features[i].message));
    }
}

/* Only a command that connects reports what the connection lacks. */
static Settings connection_settings(Arena *arena, const Config *config)
{
    Connection connection = {0};
    if (config_setting(config, "connection.settings"))
        config_connection(config, &(Diags){.arena = arena}, &connection);
    return connection.settings;
}

const Project *project_load(const Config *config, const Expander *expander)
{
    Diags *diags = expander->diags;
    Project *project = NEW(diags->arena, Project);
    project->config = config;
    project->macros = macros_defined(expander->macros);
    project->connection_settings = connection_settings(diags->arena, config);
    project->sources = sources_load(diags, config, expander->macros);
    project_load_pipelines(project, expander);
    project_load_seeds(project, diags);
    project_load_blocks(project, expander);
    warn_of_idle_features(diags, config);
    return project;
}
