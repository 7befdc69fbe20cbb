#include "compile/manifest.h"

#include "base/file.h"
#include "base/text.h"
#include "compile/codes.h"

#include <stdlib.h>
#include <string.h>

static const char *unaliased(const Manifest *manifest, const char *name)
{
    const Map *aliases = manifest->project ? manifest->project->aliases : NULL;
    const char *other = aliases ? map_get(aliases, name) : NULL;
    return other ? other : name;
}

const Source *manifest_source(const Manifest *manifest, const char *name)
{
    return map_get(&manifest->sources_by_name, unaliased(manifest, name));
}

const Pipeline *manifest_pipeline(const Manifest *manifest, const char *name)
{
    return map_get(&manifest->pipelines_by_name, name);
}

const Model *manifest_model(const Manifest *manifest, const char *name)
{
    return map_get(&manifest->models_by_name, unaliased(manifest, name));
}

Input manifest_input(const Manifest *manifest, const char *name)
{
    const Source *source = manifest_source(manifest, name);
    return (Input){.name = name,
                   .source = source,
                   .model = source ? NULL : manifest_model(manifest, name),
                   .kind = EDGE_REFERENCE};
}

static const char *successor_of(const Manifest *manifest, const char *name)
{
    EACH(i, manifest->sources) {
        if (text_equal(value_text(manifest->sources.items[i]->definition, "renamed_from", NULL),
                       name))
            return manifest->sources.items[i]->name;
    }
    EACH(i, manifest->models_by_name.entries) {
        const Model *model = manifest->models_by_name.entries.items[i].value;
        if (text_equal(value_text(model->header, "renamed_from", NULL), name))
            return model->name;
    }
    return NULL;
}

void manifest_report_unknown(const Manifest *manifest, Diags *diags, const Ref *ref)
{
    const Map *sources = &manifest->sources_by_name, *models = &manifest->models_by_name;
    Diag *diag = diag_error(diags, CODE_UNKNOWN_NAME, ref->name_span, "there is no %s '%s'",
                            ref->is_source_call ? "source" : "model", ref->name);
    const char *successor = successor_of(manifest, ref->name);
    if (successor) {
        diag_hint(diag, "it has been renamed to '%s'", successor);
        return;
    }
    const char *bare = strstr(ref->name, "__") ? strstr(ref->name, "__") + 2 : "";
    if (manifest_model(manifest, bare) || manifest_source(manifest, bare))
        diag_hint(diag, "did you mean '%s'? A ref takes the name without its prefix", bare);
    else if (!diag_suggest_key(diags, diag, ref->name, ref->is_source_call ? sources : models) &&
             !diag_suggest_key(diags, diag, ref->name, ref->is_source_call ? models : sources))
        diag_hint(diag, "%s",
                  ref->is_source_call ? "sources are declared in sources/*.yml"
                                      : "a model's name is that of its file, without .sql");
}

bool manifest_allows(const Manifest *manifest, const Model *model, const char *code)
{
    const Entries *allowed = value_entries(model ? model->header : NULL, "allow");
    EACH(i, *allowed) {
        if (text_equal(allowed->items[i].value->text, code))
            return true;
    }
    return strings_contain(&manifest->config->allowed_warnings, code);
}

static bool is_silenced(const Manifest *manifest, const Diag *diag)
{
    if (diag->severity != SEVERITY_WARNING || !diag->code)
        return false;
    const char *path = diag->span.document ? diag->span.document->path : diag->path;
    const Model *model = path ? manifest_model(manifest, path_stem(diag->arena, path)) : NULL;
    return manifest_allows(manifest, model && text_equal(model->path, path) ? model : NULL,
                           diag->code);
}

void manifest_silence_warnings(const Manifest *manifest, Diags *diags)
{
    size_t kept = 0;
    EACH(i, diags->list) {
        if (!is_silenced(manifest, diags->list.items[i]))
            diags->list.items[kept++] = diags->list.items[i];
    }
    diags->list.count = kept;
}
