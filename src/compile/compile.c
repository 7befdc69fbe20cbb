#include "compile/compile.h"

#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "compile/quarantine.h"
#include "compile/renames.h"
#include "compile/warnings/lint.h"
#include "compile/warnings/lint_shards.h"
#include "project/query_settings.h"
#include "sql/parser.h"

/* The nearest of a model's header, its pipeline's file and the project's defaults. */
static const Value *inherited(const Compiler *compiler, const Model *model, const char *key,
                              const char *pipeline_path, const char *project_path)
{
    const Value *value = value_at(model->header, key);
    if (!value)
        value = value_at(model->pipeline->folder->settings, pipeline_path);
    return value ? value : config_setting(compiler->config, project_path);
}

static ReplayRule change_rule(const Value *policy, const char *key)
{
    return (ReplayRule){value_at(policy, key) != NULL, value_integer(policy, key, 0)};
}

/* A model that cannot have what it only inherits stays as it is, with a warning. */
static void resolve_quarantine(Compiler *compiler, Model *model, const SqlNode *tree)
{
    const char *path = "defaults.models.on_row_error";
    const Value *policy = inherited(compiler, model, "on_row_error", path, path);
    if (value_integer(policy, "", ROW_ERROR_FAIL) != ROW_ERROR_QUARANTINE)
        return;
    QuarantineRefusal refusal;
    model->quarantine = quarantine_prepare(compiler->arena, model, tree, &refusal);
    if (model->quarantine) {
        names_add_dead_letter_view(compiler, model);
    } else if (policy == value_at(model->header, "on_row_error")) {
        diag_hint(diag_error(compiler->diags, CODE_CANNOT_QUARANTINE, refusal.span,
                             "model '%s' cannot quarantine: %s", model->name, refusal.reason),
                  "%s", refusal.remedy);
    } else {
        Diag *diag =
            diag_warning(compiler->diags, CODE_NOT_QUARANTINED, refusal.span,
                         "model '%s' does not quarantine, although that is the default: %s",
                         model->name, refusal.reason);
        diag_hint(diag, "if that is fine, add 'on_row_error fail' to its header");
    }
}

static void resolve_replay_settings(const Compiler *compiler, Model *model)
{
    Settings merged = settings_merge(
        compiler->arena, value_at(model->pipeline->folder->settings, "execution.replay.settings"),
        value_at(model->header, "execution_settings.replay"));
    model->replay_settings = settings_without_harm(compiler->arena, &merged);
}

static void resolve_policies(const Compiler *compiler, Model *model)
{
    model->can_be_replayed_whole =
        !model->is_aggregate && !model->stores_nothing && !model->mixes_streams &&
        !text_equal(value_text(model->header, "replay_anchor", NULL), "never");
    EACH(i, model->inputs)
        model->can_be_replayed_whole &= model->inputs.items[i].kind != EDGE_MUTABLE;
    model->is_anchor = model->keeps_lineage && model->can_be_replayed_whole;
    if (model->pipeline->mode != MODE_VIRTUAL)
        return;

    const Value *on_change = inherited(compiler, model, "replay_on_change", "replay_on_change",
                                       "defaults.replay_on_change");
    const Value *fallback =
        inherited(compiler, model, "bounded_replay_fallback", "bounded_replay_fallback",
                  "defaults.bounded_replay_fallback");
    model->on_breaking_change = change_rule(on_change, "breaking");
    model->on_non_breaking_change = change_rule(on_change, "non_breaking");
    model->replay_fallback = (ReplayFallback)value_integer(fallback, "", FALLBACK_FULL);
}

static void resolve_descriptions(Compiler *compiler, Model *model)
{
    const Value *described = value_at(model->header, "columns");
    model->description = value_text(model->header, "description", NULL);
    for (size_t i = 0; described && model->kind->has_table && i < model->table_columns.count; i++) {
        Column *column = &model->table_columns.items[i];
        const Entry *entry = value_entry(described, column->name);
        const char *text = entry ? value_text(entry->value, "description", NULL) : NULL;
        column->comment = text ? sql_text(SQL_FORMAT(compiler->arena, "?", TEXT(text))) : NULL;
    }
}

/* The graph is complete by now, and so are the models above this one. Only one model's tree exists
 * at a time, so whatever needs the tree belongs in here. */
static void compile_model(Compiler *compiler, Model *model, Span body)
{
    const SqlNode *tree =
        body.document ? query_parse(compiler->diags, &compiler->scratch, sql_parse_statement, body)
                      : NULL;
    bool is_sound = tree && contract_check(compiler, model, tree);
    if (!is_sound)
        map_put(&compiler->unsound, model->name, model);
    model->table_columns = model->columns;
    model->table_columns.capacity = model->columns.count;
    if (model->header && model->kind->has_table)
        storage_resolve(compiler, model);
    else if (model->kind->is_looked_up)
        dictionary_resolve(compiler, model);
    else if (model->into)
        feeder_resolve(compiler, model);
    resolve_descriptions(compiler, model);
    inputs_check(compiler, model, &model->query);
    if (model->header && model->kind->is_triggered) {
        resolve_replay_settings(compiler, model);
        resolve_policies(compiler, model);
        if (is_sound)
            resolve_quarantine(compiler, model, tree);
    }
    if (compiler->diags->errors == 0)
        lint_model(compiler->diags, model, tree);
    arena_clear(&compiler->scratch);
}

const Manifest *compile_project(Diags *diags, const Project *project)
{
    Arena *arena = diags->arena;
    Manifest *manifest = NEW(arena, Manifest);
    *manifest = (Manifest){.config = project->config,
                           .macros = project->macros,
                           .project = project,
                           .sources_by_name.arena = arena,
                           .pipelines_by_name.arena = arena,
                           .models_by_name.arena = arena};
    Compiler compiler = {arena, diags, project, project->config, manifest, .unsound.arena = arena};
    names_declare(&compiler);
    renames_check(diags, manifest);
    graph_build(&compiler);
    EACH(i, compiler.models) {
        Model *model = compiler.models.items[i];
        /* The parser has to see the ';' and whatever follows it too. */
        Span body = model->query.text;
        body.end = body.document ? (uint32_t)body.document->length : 0;
        compile_model(&compiler, model, body);
    }
    tests_compile(&compiler);
    audits_compile(&compiler);
    if (diags->errors == 0) {
        shards_lint(diags, manifest);
        lint_settings(diags, manifest, &project->connection_settings);
    }
    arena_free(&compiler.scratch);
    return manifest;
}
