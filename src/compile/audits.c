/* AUDIT blocks, the generic audits that models attach, and the policy of each. */
#include "base/text.h"
#include "compile/artifact_paths.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "compile/templates.h"
#include "sql/parser.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Compiler *compiler;
    Map templates;
    CheckNames names;
} Audits;

/* False if the models that it reads are not all known. */
static bool read_query(Compiler *compiler, Audit *audit, Span text)
{
    Diags *diags = compiler->diags;
    size_t errors = diags->errors;
    const SqlNode *tree = query_parse(diags, &compiler->scratch, sql_parse_statement, text);
    if (!tree)
        return false;
    audit->query = query_scan(diags, text);
    query_place_refs(diags, &audit->query, tree);
    inputs_check(compiler, NULL, &audit->query);
    if (sql_child(tree, AST_FORMAT))
        diag_error(diags, CODE_AUDIT_SHAPE, sql_child(tree, AST_FORMAT)->span,
                   "an audit cannot have FORMAT or INTO OUTFILE");
    if (audit->query.refs.count == 0 && !audit->query.has_bad_refs)
        diag_hint(diag_error(diags, CODE_AUDIT_SHAPE, audit->span, "audit '%s' reads no model",
                             audit->name),
                  "select the bad rows FROM __ref(\"name\")");

    Map seen = {.arena = &compiler->scratch};
    EACH(i, audit->query.refs) {
        const Ref *ref = &audit->query.refs.items[i];
        Input input = ref->is_source_call ? (Input){0} : names_resolve(compiler, ref);
        if (ref->is_source_call || input.source)
            diag_error(diags, CODE_AUDIT_SHAPE, ref->span,
                       "an audit reads only models, each with __ref, and no sources");
        else if (input.model && !map_get(&seen, ref->name))
            PUSH(compiler->arena, audit->models, input.model);
        map_put(&seen, ref->name, ref);
    }
    models_sort(&audit->models);
    return diags->errors == errors;
}

/* What a model passes on to its audits under `key`, or NULL. */
static const Value *model_default(const Compiler *compiler, const Model *model, const char *key)
{
    const Value *own = value_at(value_at(model->pipeline->folder->settings, "audit_defaults"), key);
    return own ? own : value_at(config_setting(compiler->config, "defaults.audits"), key);
}

/* The one cadence that the models pass on, or NULL; an invalid value if they differ. */
static const Value *inherited_cadence(Compiler *compiler, const Audit *audit)
{
    const Value *found = NULL;
    EACH(i, audit->models) {
        const Value *every = model_default(compiler, audit->models.items[i], "every");
        if (value_is(every, VALUE_INVALID))
            return every;
        if (every && found && every->integer != found->integer) {
            Diag *diag = diag_error(compiler->diags, CODE_AUDIT_SCHEDULE, audit->span,
                                    "audit '%s' inherits two cadences, %s and %s", audit->name,
                                    found->text, every->text);
            diag_hint(diag, "give it its own 'every'");
            return value_new(compiler->arena, VALUE_INVALID, audit->span, NULL);
        }
        found = every ? every : found;
    }
    return found;
}

static void resolve_schedule(Compiler *compiler, Audit *audit, const Value *own)
{
    Diags *diags = compiler->diags;
    const Value *scheduled = value_at(own, "scheduled"), *own_every = value_at(own, "every");
    const Value *every = own_every ? own_every : inherited_cadence(compiler, audit);
    bool is_off = !value_integer(scheduled, "", true);
    audit->every_seconds = is_off ? 0 : value_integer(every, "", 0);
    if (is_off && own_every)
        diag_error(diags, CODE_AUDIT_SCHEDULE, scheduled->span,
                   "audit '%s' has both 'scheduled false' and 'every'", audit->name);
    else if (!is_off && value_is_valid(scheduled) && !every)
        diag_hint(diag_error(diags, CODE_AUDIT_SCHEDULE, scheduled->span,
                             "audit '%s' is scheduled, but has no cadence", audit->name),
                  "add one, such as 'every 10m'");
    else if (audit->every_seconds && !audit->is_named)
        diag_hint(diag_error(diags, CODE_AUDIT_SCHEDULE, audit->span,
                             "this audit runs every %s, so it needs a 'name'", every->text),
                  "its history is kept under that name; or say 'scheduled false'");
}

static void resolve_policy(Compiler *compiler, Audit *audit, const Value *own)
{
    Severity severity = SEVERITY_WARNING;
    int64_t warmup = 0;
    EACH(i, audit->models) {
        const Model *model = audit->models.items[i];
        int64_t wait = value_integer(model_default(compiler, model, "warmup"), "", 0);
        warmup = wait > warmup ? wait : warmup;
        if (value_integer(model_default(compiler, model, "severity"), "", SEVERITY_ERROR) ==
            SEVERITY_ERROR)
            severity = SEVERITY_ERROR;
    }
    audit->severity = (Severity)value_integer(own, "severity", severity);
    audit->warmup_seconds = value_integer(own, "warmup", warmup);
    resolve_schedule(compiler, audit, own);
}

/* `own` is a map checked against audit_keys; `text` is nowhere after an earlier mistake. */
static void add_audit(Audits *audits, Audit draft, const Value *own, Span text)
{
    Compiler *compiler = audits->compiler;
    Audit *audit = NEW(compiler->arena, Audit);
    *audit = draft;
    audit->description = value_text(own, "description", NULL);
    audit->is_analysed = value_integer(own, "sql_analysis", true);
    audit->artifact = artifact_path_of_audit(compiler->arena, audit);
    if (text.document && read_query(compiler, audit, text))
        resolve_policy(compiler, audit, own);
    arena_clear(&compiler->scratch);
    names_claim_check(compiler, &audits->names, audit->name, audit->artifact, &audit->span);
    PUSH(compiler->arena, compiler->manifest->audits, audit);
}

static bool configures_audit(const char *key)
{
    for (const Key *known = audit_keys; known->name; known++) {
        if (text_equal(known->name, key))
            return true;
    }
    return false;
}

static void supply(Compiler *compiler, Attachment *attachment, const char *key, const char *text,
                   Span span)
{
    const Value *given = value_at(attachment->arguments, key);
    if (given && !text_equal(given->text, text))
        diag_error(compiler->diags, CODE_AUDIT_ARGUMENT, given->span,
                   "'%s' is '%s' here, and cannot be given another value", key, text);
    value_add(compiler->arena, attachment->arguments,
              (Entry){key, span, value_new(compiler->arena, VALUE_STRING, span, text)});
}

/* item = template | template "(" arguments and settings ")". Fills `settings` with the latter. */
static bool read_attachment(Compiler *compiler, const Value *item, Attachment *attachment,
                            Value *settings)
{
    const Entry *call =
        item->kind == VALUE_MAP && item->entries.count == 1 ? item->entries.items : NULL;
    if (call ? call->value->kind != VALUE_MAP : item->kind != VALUE_STRING) {
        diag_error(compiler->diags, CODE_AUDIT_ARGUMENT, item->span,
                   "an item of 'audits' is an audit's name, or name (argument value, ...)");
        return false;
    }
    attachment->template = call ? call->key : item->text;
    attachment->span = call ? call->key_span : item->span;
    attachment->arguments = value_new(compiler->arena, VALUE_MAP, attachment->span, NULL);
    for (size_t i = 0; call && i < call->value->entries.count; i++) {
        Entry entry = call->value->entries.items[i];
        value_add(compiler->arena, configures_audit(entry.key) ? settings : attachment->arguments,
                  entry);
    }
    return true;
}

static Span fill_template(Audits *audits, const Attachment *attachment)
{
    Diags *diags = audits->compiler->diags;
    const CheckBlock *template = map_get(&audits->templates, attachment->template);
    if (template)
        return template->body.text.document ? templates_fill(diags, template, attachment) : NOWHERE;
    Diag *diag = diag_error(diags, CODE_UNKNOWN_NAME, attachment->span,
                            "there is no generic audit '%s'", attachment->template);
    if (!diag_suggest_key(diags, diag, attachment->template, &audits->templates))
        diag_hint(diag,
                  "write audits/generic/%s.sql, or use not_null, unique, accepted_values or "
                  "expression_is_true",
                  attachment->template);
    return NOWHERE;
}

/* `column` is the entry under `columns`, or NULL for the model's own list. */
static void attach_audits(Audits *audits, const Model *model, const Entry *column)
{
    Compiler *compiler = audits->compiler;
    Arena *arena = compiler->arena;
    const Entries *items = value_entries(column ? column->value : model->header, "audits");
    EACH(i, *items) {
        Attachment attachment = {.has_column = column != NULL};
        Value *settings = value_new(arena, VALUE_MAP, items->items[i].value->span, NULL);
        if (!read_attachment(compiler, items->items[i].value, &attachment, settings))
            continue;
        supply(compiler, &attachment, "model", model->name, attachment.span);
        if (column)
            supply(compiler, &attachment, "column", column->key, column->key_span);
        Reader reader = {.diags = compiler->diags, .subject = "an audit"};
        const Value *own = keys_read(&reader, settings, audit_keys);
        const char *name = text_format(arena, "%s%s%s.%s.%zu", model->name, column ? "." : "",
                                       column ? column->key : "", attachment.template, i + 1);
        Audit draft = {.name = value_text(own, "name", name),
                       .path = model->path,
                       .span = attachment.span,
                       .is_named = true,
                       .attached_to = model,
                       .column = column ? column->key : NULL};
        add_audit(audits, draft, own, fill_template(audits, &attachment));
    }
}

static int compare_audits(const void *a, const void *b)
{
    return strcmp((*(const Audit *const *)a)->name, (*(const Audit *const *)b)->name);
}

void audits_compile(Compiler *compiler)
{
    Manifest *manifest = compiler->manifest;
    Audits audits = {compiler,
                     templates_collect(compiler->diags, compiler->project),
                     {"audit", {.arena = compiler->arena}, {.arena = compiler->arena}}};
    EACH(i, compiler->project->audits) {
        const CheckBlock *block = &compiler->project->audits.items[i];
        Audit draft = {.name = block->name,
                       .path = block->path,
                       .span = block->header->span,
                       .is_named = value_at(block->header, "name") != NULL};
        add_audit(&audits, draft, block->header, block->body.text);
    }
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        const Entries *columns = value_entries(model->header, "columns");
        attach_audits(&audits, model, NULL);
        EACH(j, *columns)
            attach_audits(&audits, model, &columns->items[j]);
    }
    if (manifest->audits.count > 1)
        qsort(manifest->audits.items, manifest->audits.count, sizeof *manifest->audits.items,
              compare_audits);
}
