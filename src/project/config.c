#include "project/config.h"

#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/config_keys.h"
#include "project/files.h"
#include "project/formats.h"
#include "project/landing.h"

#include <string.h>

static const char *const tools[] = {"streambuild", "sqltide"};

static bool has_project_file(Arena *arena, const char *folder)
{
    static const char *const names[] = {"streambuild_project.toml", "sqltide_project.toml",
                                        "streambuild_project.yml"};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (path_exists(path_join(arena, folder, names[i])))
            return true;
    }
    return false;
}

const char *config_find_root(Diags *diags, const char *project_dir)
{
    Arena *arena = diags->arena;
    const char *start = path_resolve(arena, project_dir ? project_dir : ".");
    if (!start || !path_is_folder(start)) {
        diag_error(diags, CODE_PROJECT_FILE, NOWHERE, "there is no folder '%s'",
                   project_dir ? project_dir : ".");
        return NULL;
    }
    for (const char *folder = start;; folder = path_parent(arena, folder)) {
        if (has_project_file(arena, folder))
            return folder;
        if (project_dir || text_equal(folder, "/"))
            break;
    }
    Diag *diag = diag_error(diags, CODE_PROJECT_FILE, NOWHERE,
                            "there is no streambuild_project.toml in %s%s", start,
                            project_dir ? "" : " or any folder above it");
    diag_hint(diag, "start a project with 'stb init', or name its folder with --project-dir");
    return NULL;
}

/* Reads the project file or the local file, by its `role`, under either of its names. Leaves
 * `*tree` NULL if there is none; false if there is one that cannot be used. */
static bool read_file(Diags *diags, Config *config, const char *role, const Value **tree)
{
    Arena *arena = diags->arena;
    const char *path = NULL, *old = text_format(arena, "streambuild_%s.yml", role);
    if (path_exists(path_join(arena, config->root, old))) {
        Diag *diag =
            diag_error(diags, CODE_PROJECT_FILE, NOWHERE, "the %s file must be TOML", role);
        diag_hint(diag_about(old, diag), "move its settings to streambuild_%s.toml and delete it",
                  role);
        return false;
    }
    for (size_t i = 0; i < COUNT(tools); i++) {
        const char *name = text_format(arena, "%s_%s.toml", tools[i], role);
        if (!path_exists(path_join(arena, config->root, name)))
            continue;
        if (path) {
            Diag *diag = diag_error(diags, CODE_PROJECT_FILE, NOWHERE,
                                    "there are two %s files: this one and %s", role, path);
            diag_hint(diag_about(name, diag), "keep one of them");
            return false;
        }
        path = name;
        config->tool = config->tool ? config->tool : tools[i];
    }
    const Document *document = path ? files_read(diags, config->root, path) : NULL;
    *tree = document ? toml_parse(diags, document) : NULL;
    return !path || *tree;
}

static const Value *target_in(const Value *file, const char *target)
{
    const Entry *entry = value_entry(value_at(file, "targets"), target);
    return entry ? entry->value : NULL;
}

/* Points the two target layers into the two files. */
static void select_target(Config *config)
{
    config->layers[LAYER_LOCAL_TARGET] = target_in(config->layers[LAYER_LOCAL], config->target);
    config->layers[LAYER_TARGET] = target_in(config->layers[LAYER_PROJECT], config->target);
}

static void report_unknown_target(Diags *diags, const Config *config, Span span)
{
    Arena *arena = diags->arena;
    Strings known = value_keys(arena, value_at(config->layers[LAYER_PROJECT], "targets"));
    const Entries *local = value_entries(config->layers[LAYER_LOCAL], "targets");
    EACH(i, *local) {
        if (local->items[i].key && !target_in(config->layers[LAYER_PROJECT], local->items[i].key))
            PUSH(arena, known, local->items[i].key);
    }
    Diag *diag =
        diag_error(diags, CODE_UNKNOWN_TARGET, span, "there is no target '%s'", config->target);
    if (known.count == 0)
        diag_hint(diag, "add a table [targets.%s] with its database", config->target);
    else if (!diag_suggest(diag, config->target, &known))
        diag_hint(diag, "the targets are: %s", strings_join(arena, &known, ", "));
}

/* False if there is no such target. A missing or malformed name is left to the check of keys. */
static bool choose_target(Diags *diags, Config *config)
{
    const Value *chosen = value_at(config->layers[LAYER_LOCAL], "target");
    if (!chosen)
        chosen = value_at(config->layers[LAYER_PROJECT], "default_target");
    if (config->overrides.target)
        chosen = value_new(diags->arena, VALUE_STRING, NOWHERE, config->overrides.target);
    config->target = value_is(chosen, VALUE_STRING) ? text_trim(diags->arena, chosen->text) : "";
    select_target(config);
    if (config->layers[LAYER_LOCAL_TARGET] || config->layers[LAYER_TARGET])
        return true;
    if (*config->target || config->overrides.target)
        report_unknown_target(diags, config, chosen->span);
    return false;
}

static bool merge_variables(Diags *diags, Config *config)
{
    const Value *layers[LAYER_COUNT + 1] = {0};
    json_t *json = config->overrides.vars ? json_loads(config->overrides.vars, 0, NULL) : NULL;
    layers[0] = json ? value_from_json(diags->arena, json) : NULL;
    json_decref(json);
    if (layers[0] && layers[0]->depth > VALUE_DEPTH_LIMIT) {
        report_too_deep(diags, NOWHERE);
        return false;
    }
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        const Value *vars = value_at(config->layers[i], "vars");
        layers[i + 1] = value_is(vars, VALUE_MAP) ? vars : NULL;
    }
    config->variables = variables_merge(diags, layers, COUNT(layers));
    return true;
}

static void check_keys(Diags *diags, Config *config)
{
    Reader project = {diags, config->variables, IN_PROJECT_FILE, "the project file"};
    Reader local = {diags, config->variables, IN_LOCAL_FILE, "the local file"};
    config->layers[LAYER_PROJECT] = keys_read(&project, config->layers[LAYER_PROJECT], config_keys);
    if (config->layers[LAYER_LOCAL])
        config->layers[LAYER_LOCAL] = keys_read(&local, config->layers[LAYER_LOCAL], config_keys);
    select_target(config);
}

const Value *config_setting(const Config *config, const char *path)
{
    const Value *value = NULL;
    for (size_t i = 0; i < LAYER_COUNT && !value; i++)
        value = value_at(config->layers[i], path);
    return value;
}

static void read_database(Diags *diags, Config *config)
{
    static const Key key = {"database", KEY_TEXT, .interpolated = true};
    const char *flag = config->overrides.database;
    if (flag && !*text_trim(diags->arena, flag))
        diag_error(diags, CODE_BAD_VALUE, NOWHERE, "--database cannot be blank");

    /* With the flag, the target's own database need not resolve. */
    Diags unheard = {.arena = diags->arena};
    Reader reader = {.diags = flag ? &unheard : diags, .variables = config->variables};
    const Value *own = key_read(&reader, config_setting(config, "database"), &key);
    config->target_database = value_text(own, "", "default");
    config->database = flag ? flag : config->target_database;
    config->has_database = flag || own;
}

static void read_cluster(Diags *diags, Config *config)
{
    static const Key key = {"name", KEY_TEXT, .interpolated = true};
    Reader reader = {.diags = diags, .variables = config->variables};
    const Value *cluster = config_setting(config, "cluster");
    config->cluster = value_text(key_read(&reader, value_at(cluster, "name"), &key), "", NULL);
    config->shard_count = value_entries(cluster, "shards")->count;
}

static const Value *default_expiry(Diags *diags, const Value *file, const char *raw_path,
                                   const char *typed_path)
{
    const Value *raw = value_at(file, raw_path), *typed = value_at(file, typed_path);
    if (value_is_valid(raw) && value_is_valid(typed))
        diag_warning(diags, CODE_TWO_RETENTION_DEFAULTS, raw->span,
                     "'%s' has no effect, because '%s' is given too", raw_path, typed_path);
    return typed ? typed : raw;
}

static void check_build_limits(Diags *diags, const Value *file)
{
    const Entries *targets = value_entries(file, "targets");
    for (size_t i = 0; i < targets->count && !value_at(file, "build.max_pipelines"); i++) {
        const Value *limit = value_at(targets->items[i].value, "build.max_pipelines");
        if (value_is_valid(limit))
            diag_error(diags, CODE_KEY_CONFLICT, limit->span,
                       "a target can set 'max_pipelines' only if the top-level [build] does too");
    }
}

static void read_settings(Diags *diags, Config *config)
{
    static const char *const adapters[] = {"clickhouse", NULL};
    static const Key adapter = {"adapter", KEY_CHOICE, .interpolated = true, .choices = adapters};
    const Value *file = config->layers[LAYER_PROJECT];
    Reader reader = {.diags = diags, .variables = config->variables};
    key_read(&reader, config_setting(config, "adapter"), &adapter);
    read_database(diags, config);
    read_cluster(diags, config);
    check_build_limits(diags, file);

    const Value *mode = config_setting(config, "defaults.pipeline_mode");
    config->default_mode = (PipelineMode)value_integer(mode, "", MODE_DIRECT);
    config->is_mode_unknown = value_is(mode, VALUE_INVALID);
    config->name = value_text(file, "name", "");
    config->max_pipelines = value_integer(config_setting(config, "build.max_pipelines"), "", 0);
    config->rebuild = (RebuildMode)value_integer(config_setting(config, "build.rebuild"), "", 0);
    config->audits_before_swap =
        value_integer(config_setting(config, "build.audit_before_swap"), "", 0);
    config->refuses_history_loss =
        text_equal(value_text(config_setting(config, "build.history_loss"), "", NULL), "refuse");
    config->chunk_rows = value_integer(config_setting(config, "build.chunk_rows"), "", 0);
    config->is_production = value_integer(config->layers[LAYER_TARGET], "production", false) ||
                            text_equal(config->target, "prod") ||
                            text_equal(config->target, "production");
    config->allowed_warnings = value_texts(diags->arena, value_at(file, "warnings.allow"));
    config->freshness = freshness_read(diags, value_at(file, "defaults.freshness"));
    config->landing_expiry = default_expiry(diags, file, "defaults.managed_source_ttl",
                                            "defaults.sources.kafka.retention");
    landing_check_ttl(diags, config->landing_expiry);
    config->model_expiry =
        default_expiry(diags, file, "defaults.model_ttl", "defaults.models.retention");
}

const Config *config_load(Diags *diags, const Overrides *overrides)
{
    Config *config = NEW(diags->arena, Config);
    config->overrides = *overrides;
    config->root = config_find_root(diags, overrides->project_dir);
    if (!config->root)
        return NULL;
    bool has_project = read_file(diags, config, "project", &config->layers[LAYER_PROJECT]);
    bool has_local = read_file(diags, config, "local", &config->layers[LAYER_LOCAL]);
    if (!has_project || !has_local || !config->layers[LAYER_PROJECT])
        return NULL;

    if (!choose_target(diags, config) || !merge_variables(diags, config)) {
        /* The keys can still be checked, but not the values that depend on the target. */
        config->variables = NULL;
        check_keys(diags, config);
        return NULL;
    }
    check_keys(diags, config);
    read_settings(diags, config);
    return config;
}
