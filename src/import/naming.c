#include "import/naming.h"

#include "base/text.h"
#include "catalog/driver.h"
#include "import/built.h"
#include "resource/model_kinds.h"
#include "sql/canonical.h"

#include <ctype.h>
#include <string.h>

const char *import_name(Arena *arena, const char *text, const char *otherwise)
{
    enum { LONGEST = 100 };
    if (text_is_identifier(text) && strlen(text) <= LONGEST)
        return text;
    char *name = text_format(arena, "%.*s", LONGEST, text);
    for (char *p = name; *p; p++)
        *p = (char)(text_is_name_byte(*p) ? *p : '_');
    Strings words = text_split(arena, name, "_");
    name = strings_join(arena, &words, "_");
    return !*name                          ? otherwise
           : isdigit((unsigned char)*name) ? text_format(arena, "%s_%s", otherwise, name)
                                           : name;
}

static const char *setting_or(const Importer *importer, const char *key, const char *otherwise)
{
    const Manifest *existing = importer->request->existing;
    return existing ? value_text(config_setting(existing->config, key), "", otherwise) : otherwise;
}

static const char *prefix_of(const Importer *importer, const ModelDraft *draft)
{
    const Relation *relation = draft->built ? draft->built->physical : draft->entry->relation;
    const ModelKind *kind = model_kind_of(relation_is(relation, "Dictionary") ? MODEL_DICTIONARY
                                          : relation_is(relation, "View")     ? MODEL_VIEW
                                                                              : MODEL_TABLE);
    return setting_or(importer, kind->prefix_key, kind->default_prefix);
}

const char *naming_default_relation(const Importer *importer, const ModelDraft *draft)
{
    return text_format(importer->arena, "%s%s", prefix_of(importer, draft), draft->name);
}

/* Some file systems take two names that differ only in case for one. */
static void reserve(Importer *importer, const char *name)
{
    map_put(&importer->names, text_lower(importer->arena, name), name);
}

/* `view` is the one that may have the name of the model's view already, or NULL. */
static bool is_free(const Importer *importer, const char *name, const Relation *view)
{
    const Relation *holder =
        catalog_relation(importer->catalog, text_format(importer->arena, "mv__%s", name));
    return !map_get(&importer->names, text_lower(importer->arena, name)) &&
           (!holder || holder == view);
}

/* The first of the two that is free, or else the second with a number. */
static const char *claim(Importer *importer, const char *best, const char *plain,
                         const Relation *view)
{
    const char *name = is_free(importer, best, view) ? best : plain;
    for (int number = 2; !is_free(importer, name, view); number++)
        name = text_format(importer->arena, "%s_%d", plain, number);
    reserve(importer, name);
    return name;
}

static const char *without_prefix(const char *name, const char *prefix)
{
    const char *rest = text_starts_with(name, prefix) ? name + strlen(prefix) : name;
    return text_is_identifier(rest) ? rest : name;
}

/* "daily" for a view that is called daily_mv or mv_daily. */
static const char *without_view_marks(Arena *arena, const char *name)
{
    name = without_prefix(without_prefix(name, "mv__"), "mv_");
    return text_ends_with(name, "_mv") && strlen(name) > strlen("_mv")
               ? text_copy_bytes(arena, name, strlen(name) - strlen("_mv"))
               : name;
}

static void name_draft(Importer *importer, ModelDraft *draft)
{
    const Relation *relation = draft->entry->relation;
    bool is_owner = draft == draft->entry->drafts.items[0];
    const char *plain = import_name(
        importer->arena, is_owner ? relation_public_name(relation) : draft->view->name, "model");
    const char *best = is_owner && !relation->holder
                           ? without_prefix(plain, prefix_of(importer, draft))
                           : without_view_marks(importer->arena, plain);
    draft->name = claim(importer, best, plain, draft->view);
}

static void name_source(Importer *importer, ImportEntry *entry)
{
    const Relation *relation = entry->relation;
    const char *plain = import_name(importer->arena, relation_public_name(relation), "source");
    const char *whole = import_name(importer->arena, importer_label(importer, relation), "source");
    entry->name = claim(importer, plain, whole, NULL);
}

Pull *naming_pull(Importer *importer, const ModelDraft *draft, const SqlNode *call)
{
    const SqlNode *driver = draft->built->is_pulled ? query_driver(draft->tree) : NULL;
    const char *text = sql_canonical(importer->arena, call);
    bool drives = driver && text_equal(sql_canonical(importer->arena, driver->first), text);
    const char *refresh = drives ? draft->built->refresh : NULL;
    EACH(i, importer->pulls) {
        Pull *pull = importer->pulls.items[i];
        if (text_equal(sql_canonical(importer->arena, pull->call), text) &&
            (!refresh || !pull->refresh || text_equal(refresh, pull->refresh))) {
            pull->refresh = pull->refresh ? pull->refresh : refresh;
            return pull;
        }
    }
    const char *table = import_name(importer->arena, call->first->next->next->text, "source");
    Pull *pull = NEW(importer->arena, Pull);
    *pull =
        (Pull){call, refresh,
               claim(importer, table, text_format(importer->arena, "postgres_%s", table), NULL)};
    PUSH(importer->arena, importer->pulls, pull);
    return pull;
}

/* The source from which its rows come, or else from which those of its first input do; or NULL. */
static const char *root_of(Importer *importer, const ModelDraft *draft)
{
    for (size_t steps = 0; draft->view && steps < importer->entries.count; steps++) {
        const SqlNode *driver = query_driver(draft->tree);
        if (draft->built && driver && built_is_pull(driver->first))
            return naming_pull(importer, draft, driver->first)->name;
        RelationUses uses = draft_uses(importer, draft);
        const ImportEntry *input = NULL;
        for (size_t i = uses.count; i-- > 0;) {
            if (use_is_ref(&uses.items[i]) &&
                (!input || (driver && uses.items[i].node == driver->first)))
                input = uses.items[i].input;
        }
        if (!input || input->model)
            return input && input->model->pipeline->source ? input->model->pipeline->source->name
                                                           : NULL;
        if (input->drafts.count == 0)
            return input->name;
        draft = input->drafts.items[0];
    }
    return NULL;
}

static bool is_virtual(const ModelDraft *draft)
{
    return draft->built && draft->built->physical != draft->built->relation;
}

/* A pipeline of the project's, or one that the records name, that suits a model from this root. */
static const char *known_pipeline(Importer *importer, const char *root, bool wants_virtual)
{
    const Manifest *existing = importer->request->existing;
    for (size_t i = 0; root && existing && i < existing->pipelines.count; i++) {
        const Pipeline *pipeline = existing->pipelines.items[i];
        if (pipeline->source && text_equal(pipeline->source->name, root) &&
            (pipeline->mode == MODE_VIRTUAL) == wants_virtual)
            return pipeline->name;
    }
    return NULL;
}

static void choose_pipeline(Importer *importer, ModelDraft *draft, Map *chosen)
{
    const char *root = root_of(importer, draft);
    const char *key = text_format(importer->arena, "%d %s", is_virtual(draft), root ? root : "");
    draft->pipeline = map_get(chosen, key);
    draft->pipeline =
        draft->pipeline ? draft->pipeline : known_pipeline(importer, root, is_virtual(draft));
    if (!draft->pipeline) {
        const char *name = text_format(importer->arena, "%s%s",
                                       setting_or(importer, "naming.pipeline_prefix", "pl__"),
                                       root ? root : "views");
        draft->pipeline = claim(importer, name, name, NULL);
    }
    map_put(chosen, key, draft->pipeline);
}

static void reserve_known_names(Importer *importer, const ModelDrafts *drafts)
{
    const Manifest *existing = importer->request->existing;
    const Map *declared[] = {existing ? &existing->sources_by_name : NULL,
                             existing ? &existing->models_by_name : NULL,
                             existing ? &existing->pipelines_by_name : NULL};
    for (size_t i = 0; existing && i < COUNT(declared); i++) {
        EACH(j, declared[i]->entries)
            reserve(importer, declared[i]->entries.items[j].key);
    }
    EACH(i, importer->entries) {
        if (importer->entries.items[i]->name)
            reserve(importer, importer->entries.items[i]->name);
    }
    EACH(i, *drafts) {
        if (drafts->items[i]->name)
            reserve(importer, drafts->items[i]->name);
        if (drafts->items[i]->pipeline)
            reserve(importer, drafts->items[i]->pipeline);
    }
}

/* Those that are named after a table choose before those that are named after a view. */
void naming_choose(Importer *importer)
{
    ModelDrafts drafts = {0};
    EACH(i, importer->entries) {
        EACH(j, importer->entries.items[i]->drafts)
            PUSH(importer->arena, drafts, importer->entries.items[i]->drafts.items[j]);
    }
    reserve_known_names(importer, &drafts);
    EACH(i, importer->entries) {
        ImportEntry *entry = importer->entries.items[i];
        ModelDraft *owner = entry->drafts.count ? entry->drafts.items[0] : NULL;
        if (owner && !owner->name && !entry->relation->holder)
            name_draft(importer, owner);
        else if (entry->outcome == IMPORT_SOURCE && !entry->name)
            name_source(importer, entry);
    }
    EACH(i, drafts) {
        ModelDraft *draft = drafts.items[i];
        if (!draft->name)
            name_draft(importer, draft);
        if (!draft->entry->name)
            draft->entry->name = draft->name;
    }
    Map chosen = {.arena = importer->arena};
    EACH(i, drafts) {
        if (!drafts.items[i]->pipeline && drafts.items[i]->view)
            choose_pipeline(importer, drafts.items[i], &chosen);
    }
}
