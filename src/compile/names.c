/* The two namespaces: logical names, and the relations in the database. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "project/codes.h"
#include "project/files.h"
#include "resource/model_kinds.h"
#include "resource/prefixes.h"
#include "resource/source_kind.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What holds a name. */
typedef struct {
    const char *noun, *name;
    Span span;
    const char *path;
    const Source *adopter; /* the source, if the name is that of a table that it adopts */
} NameHolder;

typedef struct {
    Compiler *compiler;
    Map logical, physical; /* name to NameHolder */
} Names;

static void report_clash(Diag *diag, const NameHolder *owner, const NameHolder *earlier)
{
    diag_about(owner->path, diag);
    if (earlier->span.document)
        diag_note(diag, earlier->span, "%s '%s' is here", earlier->noun, earlier->name);
    else
        diag_note(diag, NOWHERE, "%s '%s' is %s", earlier->noun, earlier->name, earlier->path);
}

/* The owner, or NULL if the name is taken. */
static NameHolder *claim_name(Names *names, NameHolder owner)
{
    const NameHolder *earlier = map_get(&names->logical, owner.name);
    if (earlier) {
        Diag *diag =
            diag_error(names->compiler->diags, CODE_DUPLICATE_NAME, owner.span,
                       "%s '%s' has the same name as %s %s", owner.noun, owner.name,
                       text_equal(owner.noun, earlier->noun) ? "another" : "a", earlier->noun);
        report_clash(diag, &owner, earlier);
        diag_hint(diag, "rename one: pipelines, sources and models share one set of names");
        return NULL;
    }
    NameHolder *kept = NEW(names->compiler->arena, NameHolder);
    *kept = owner;
    map_put(&names->logical, owner.name, kept);
    return kept;
}

static bool adopt_alike(const Source *a, const Source *b)
{
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (!text_equal(a->roles[role], b->roles[role]))
            return false;
    }
    return a->mode == b->mode;
}

static void claim_relation(Names *names, const char *relation, const NameHolder *owner)
{
    const NameHolder *earlier = relation ? map_get(&names->physical, relation) : NULL;
    bool both_adopt = earlier && earlier->adopter && owner->adopter;
    if (!earlier && relation)
        map_put(&names->physical, relation, owner);
    if (!earlier || (both_adopt && adopt_alike(earlier->adopter, owner->adopter)))
        return;
    Diag *diag = diag_error(names->compiler->diags, CODE_RELATION_CLASH, owner->span,
                            "%s '%s' and %s '%s' both use the relation '%s'", earlier->noun,
                            earlier->name, owner->noun, owner->name, relation);
    report_clash(diag, owner, earlier);
    if (both_adopt)
        diag_hint(diag, "two sources can adopt one table only with the same mode and columns");
}

static void claim_objects(Names *names, Objects objects, const NameHolder *owner)
{
    EACH(i, objects)
        claim_relation(names, objects.items[i].name, owner);
}

static int compare_sources(const void *a, const void *b)
{
    return strcmp((*(const Source *const *)a)->name, (*(const Source *const *)b)->name);
}

static void declare_sources(Names *names)
{
    Compiler *compiler = names->compiler;
    Manifest *manifest = compiler->manifest;
    EACH(i, compiler->project->sources.list) {
        const Source *source = compiler->project->sources.list.items[i];
        NameHolder *owner =
            claim_name(names, (NameHolder){"source", source->name, .span = source->span});
        if (!owner)
            continue;
        owner->adopter = source_is_adopted(source) ? source : NULL;
        if (owner->adopter)
            claim_relation(names, source->relation, owner);
        else if (source->relation)
            claim_objects(names,
                          source_objects(&compiler->scratch, source, compiler->config->cluster),
                          owner);
        map_put(&manifest->sources_by_name, source->name, source);
        PUSH(compiler->arena, manifest->sources, source);
    }
    if (manifest->sources.count > 1)
        qsort(manifest->sources.items, manifest->sources.count, sizeof *manifest->sources.items,
              compare_sources);
}

/* Whether `text` ends in `pattern`, in which '9' is any digit and 'f' any hexadecimal one. */
static bool ends_like(const char *text, const char *pattern)
{
    if (strlen(text) < strlen(pattern))
        return false;
    for (text += strlen(text) - strlen(pattern); *pattern; text++, pattern++) {
        const char *allowed = *pattern == '9'   ? "0123456789"
                              : *pattern == 'f' ? "0123456789abcdef"
                                                : NULL;
        if (allowed ? !strchr(allowed, *text) : *text != *pattern)
            return false;
    }
    return true;
}

/* What is wrong with the name of a model's relation, or NULL. File names have accents, and a table
 * that is adopted may have been called anything. A dot would make it a table of another database.
 */
static const char *relation_problem(const char *relation, bool is_exact)
{
    for (const unsigned char *p = (const unsigned char *)relation; *p; p++) {
        if (is_exact && (*p == '.' || iscntrl(*p)))
            return "has a dot or a control character in it";
        if (!is_exact && !isalnum(*p) && *p != '_' && *p < 0x80)
            return "has something other than letters, digits and '_' in it";
    }
    if (!is_exact && isdigit((unsigned char)*relation))
        return "starts with a digit";
    if (text_starts_with(relation, "kafka__") || text_starts_with(relation, "raw__") ||
        text_starts_with(relation, "mv__") || text_starts_with(relation, OWN_PREFIX))
        return "starts like the objects that stb generates (kafka__, raw__, mv__, _streambuild_)";
    if (text_starts_with(relation, SQLTIDE_PREFIX))
        return "starts like the tables in which SQLTide keeps its records (_sqltide_)";
    if (ends_like(relation, "__99999999T999999Z_ffffff") ||
        ends_like(relation, "__reconcile_99999999T999999Z"))
        return "ends like the name of a deployment's table";
    return NULL;
}

static void name_relations(Names *names, Model *model, const ModelFile *file, NameHolder *owner)
{
    Compiler *compiler = names->compiler;
    const ModelKind *kind = model->kind;
    model->view = kind->has_view ? text_format(compiler->arena, "mv__%s", model->name) : NULL;
    if (!kind->prefix_key) {
        model->relation = model->view; /* until graph_build has found the table that it fills */
        claim_relation(names, model->view, owner);
        return;
    }
    const char *prefix =
        value_text(config_setting(compiler->config, kind->prefix_key), "", kind->default_prefix);
    prefix = value_text(model->pipeline->folder->settings, kind->prefix_key, prefix);
    const Value *exact = value_at(model->header, "relation_name");
    model->relation =
        value_text(exact, "", text_format(compiler->arena, "%s%s", prefix, model->name));
    if (file->relation)
        model->relation = file->relation;
    if (!model->header || value_is(exact, VALUE_INVALID))
        return;

    owner->span = exact ? exact->span : model->span;
    const char *problem = relation_problem(model->relation, exact != NULL);
    if (problem) {
        Diag *diag = diag_error(compiler->diags, CODE_BAD_RELATION, owner->span,
                                "the relation of model '%s' would be '%s', which %s", model->name,
                                model->relation, problem);
        if (!exact)
            diag_hint(diag, "rename the file, change the prefix, or set 'relation_name'");
        return;
    }
    claim_objects(names, model_objects(&compiler->scratch, model, compiler->config->cluster),
                  owner);
}

void names_add_dead_letter_view(Compiler *compiler, Model *model)
{
    const char *twin = text_format(compiler->arena, "%s" DEAD_LETTERS_SUFFIX, model->name);
    model->dead_letter_view = text_format(compiler->arena, "%s" DEAD_LETTERS_SUFFIX, model->view);
    Input other = manifest_input(compiler->manifest, twin);
    if (other.model || (other.source && other.source->kafka.view))
        diag_hint(diag_error(compiler->diags, CODE_RELATION_CLASH, model->span,
                             "model '%s' quarantines through '%s', and that is the view of '%s'",
                             model->name, model->dead_letter_view, twin),
                  "rename '%s'", twin);
}

static void declare_model(Names *names, const Pipeline *pipeline, const ModelFile *file)
{
    Compiler *compiler = names->compiler;
    Span span = file->header ? file->header->span : NOWHERE;
    NameHolder *owner =
        claim_name(names, (NameHolder){"model", file->name, span, .path = file->path});
    if (!owner)
        return;
    Model *model = NEW(compiler->arena, Model);
    *model = (Model){.name = file->name,
                     .path = file->path,
                     .pipeline = pipeline,
                     .kind = model_kind_of(file->kind),
                     .span = span,
                     .header = file->header,
                     .seed = file->seed};
    if (file->body.document)
        model->query = query_scan(compiler->diags, file->body);
    name_relations(names, model, file, owner);
    map_put(&compiler->manifest->models_by_name, model->name, model);
    PUSH(compiler->arena, compiler->models, model);
}

static const char *default_confirmation(Arena *arena, const char *name)
{
    if (is_confirmation_word(name))
        return name;
    Buf word = {.arena = arena};
    buf_add(&word, "CONFIRM_");
    for (const unsigned char *p = (const unsigned char *)name; *p; p++) {
        if ((*p & 0xc0) != 0x80)
            buf_byte(&word, (char)(isalnum(*p) || strchr("._:-", *p) ? *p : '_'));
    }
    return buf_text(&word);
}

static void declare_pipeline(Names *names, const PipelineFolder *folder)
{
    Compiler *compiler = names->compiler;
    Pipeline *pipeline = NEW(compiler->arena, Pipeline);
    *pipeline = (Pipeline){.name = folder->name, .mode = folder->mode, .folder = folder};
    const Value *protection = value_at(folder->settings, "protection");
    if (protection) {
        pipeline->protection_warning = value_text(protection, "warning", NULL);
        pipeline->protection_confirmation = value_text(
            protection, "confirmation", default_confirmation(compiler->arena, folder->name));
    }
    claim_name(names, (NameHolder){"pipeline", folder->name, .path = folder->path});
    map_put(&compiler->manifest->pipelines_by_name, pipeline->name, pipeline);
    PUSH(compiler->arena, compiler->manifest->pipelines, pipeline);
}

void names_declare(Compiler *compiler)
{
    Names names = {compiler, {.arena = compiler->arena}, {.arena = compiler->arena}};
    declare_sources(&names);
    EACH(i, compiler->project->pipelines)
        declare_pipeline(&names, &compiler->project->pipelines.items[i]);
    EACH(i, compiler->manifest->pipelines) {
        const Pipeline *pipeline = compiler->manifest->pipelines.items[i];
        EACH(j, pipeline->folder->models)
            declare_model(&names, pipeline, &pipeline->folder->models.items[j]);
    }
}

Input names_resolve(Compiler *compiler, const Ref *ref)
{
    Input input = manifest_input(compiler->manifest, ref->name);
    input.kind = ref->kind;
    input.span = ref->span;
    bool may_be_unread =
        compiler->project->sources.is_partial && (ref->is_source_call || ref->kind != EDGE_DRIVING);
    if (!input.source && !input.model && !may_be_unread)
        manifest_report_unknown(compiler->manifest, compiler->diags, ref);
    return input;
}

void names_claim_check(Compiler *compiler, CheckNames *taken, const char *name, const char *path,
                       const Span *span)
{
    const Span *same_name = map_get(&taken->names, name);
    const Span *same_path = path ? map_get(&taken->paths, path) : NULL;
    if (same_name || same_path) {
        Diag *diag = same_name ? diag_error(compiler->diags, CODE_DUPLICATE_NAME, *span,
                                            "there are two %ss '%s'", taken->noun, name)
                               : diag_error(compiler->diags, CODE_ARTIFACT_CLASH, *span,
                                            "two %ss would be written to %s", taken->noun, path);
        diag_note(diag, same_name ? *same_name : *same_path, "the other one is here");
        diag_hint(diag, "give one of them another 'name'");
        return;
    }
    map_put(&taken->names, name, span);
    if (path)
        map_put(&taken->paths, path, span);
}
