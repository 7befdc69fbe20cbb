#include "plan/letters/letter_selection.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "plan/selection.h"
#include "resource/source_kind.h"

/* The selectors that are left for models and pipelines. */
static Strings choose_by_name(Arena *arena, const Manifest *manifest, const Strings *selectors,
                              const Strings *owners, LetterChoice *choice)
{
    Strings rest = {0};
    EACH(i, *selectors)
        PUSH(arena, rest, selectors->items[i]);
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (source_is_managed(source) &&
            (!choice->is_selected || strings_contain(selectors, source->name))) {
            PUSH(arena, choice->sources, source);
            PUSH(arena, choice->names, source->name);
        }
    }
    EACH(i, *owners) {
        const char *name = owners->items[i];
        if (!manifest_model(manifest, name) &&
            (!choice->is_selected || strings_contain(selectors, name)))
            strings_add_once(arena, &choice->names, name);
    }
    EACH(i, choice->names)
        strings_remove(&rest, choice->names.items[i]);
    return rest;
}

static void suggest_source(Diags *diags, const Manifest *manifest, const char *selector)
{
    Strings names = {0};
    EACH(i, manifest->sources)
        PUSH(diags->arena, names, manifest->sources.items[i]->name);
    Diag *diag = diags->list.items[diags->list.count - 1];
    diag->message = text_replace(diags->arena, diag->message, "no model or pipeline",
                                 "no Kafka source, model or pipeline");
    if (!diag->hint)
        diag_suggest(diag, selector, &names);
}

bool letters_choose(Diags *diags, const Manifest *manifest, const Strings *selectors,
                    const Strings *owners, LetterChoice *choice)
{
    Arena *arena = diags->arena;
    size_t before = diags->errors;
    *choice = (LetterChoice){.is_selected = selectors->count > 0};
    Strings rest = choose_by_name(arena, manifest, selectors, owners, choice);
    bool *is_chosen = NEW_ARRAY(arena, bool, manifest->models.count);
    EACH(i, rest) {
        size_t errors = diags->errors;
        const bool *named =
            selection_resolve_graph(diags, manifest, &(Strings){&rest.items[i], .count = 1}, true);
        if (diags->errors > errors)
            suggest_source(diags, manifest, rest.items[i]);
        EACH(j, manifest->models)
            is_chosen[j] |= named[j];
    }
    EACH(i, manifest->models) {
        if (choice->is_selected && !is_chosen[i])
            continue;
        PUSH(arena, choice->models, manifest->models.items[i]);
        PUSH(arena, choice->names, manifest->models.items[i]->name);
    }
    return diags->errors == before;
}

bool letters_are_own(const Catalog *catalog, const char *owner)
{
    EACH(i, catalog->recorded) {
        if (text_equal(catalog->recorded.items[i].owner, owner))
            return true;
    }
    return !catalog->claims->is_shared;
}

Sql letters_of(Arena *arena, const Strings *owners)
{
    return owners->count > 0 ? SQL_FORMAT(arena, "model_name IN (?)", sql_texts(arena, owners))
                             : LITERAL("0");
}
