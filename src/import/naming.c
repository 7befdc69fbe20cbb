#include "import/naming.h"

#include "base/text.h"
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

static const char *setting_or(const Survey *survey, const char *key, const char *otherwise)
{
    const Manifest *existing = survey->request->existing;
    return existing ? value_text(config_setting(existing->config, key), "", otherwise) : otherwise;
}

static const char *prefix_of(const Survey *survey, const Draft *draft)
{
    const Relation *relation = draft->built ? draft->built->physical : draft->holding->relation;
    const ModelKind *kind = model_kind_of(relation_is(relation, "Dictionary") ? MODEL_DICTIONARY
                                          : relation_is(relation, "View")     ? MODEL_VIEW
                                                                              : MODEL_TABLE);
    return setting_or(survey, kind->prefix_key, kind->default_prefix);
}

const char *naming_default_relation(const Survey *survey, const Draft *draft)
{
    return text_format(survey->arena, "%s%s", prefix_of(survey, draft), draft->name);
}

/* Some file systems take two names that differ only in case for one. */
static void reserve(Survey *survey, const char *name)
{
    map_put(&survey->names, text_lower(survey->arena, name), name);
}

/* `view` is the one that may have the name of the model's view already, or NULL. */
static bool is_free(const Survey *survey, const char *name, const Relation *view)
{
    const Relation *holder =
        catalog_relation(survey->catalog, text_format(survey->arena, "mv__%s", name));
    return !map_get(&survey->names, text_lower(survey->arena, name)) && (!holder || holder == view);
}

/* The first of the two that is free, or else the second with a number. */
static const char *claim(Survey *survey, const char *best, const char *plain, const Relation *view)
{
    const char *name = is_free(survey, best, view) ? best : plain;
    for (int number = 2; !is_free(survey, name, view); number++)
        name = text_format(survey->arena, "%s_%d", plain, number);
    reserve(survey, name);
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

static void name_draft(Survey *survey, Draft *draft)
{
    const Relation *relation = draft->holding->relation;
    bool is_owner = draft == draft->holding->drafts.items[0];
    const char *plain = import_name(
        survey->arena, is_owner ? relation_public_name(relation) : draft->view->name, "model");
    const char *best = is_owner && !relation->holder
                           ? without_prefix(plain, prefix_of(survey, draft))
                           : without_view_marks(survey->arena, plain);
    draft->name = claim(survey, best, plain, draft->view);
}

static void name_source(Survey *survey, Holding *holding)
{
    const Relation *relation = holding->relation;
    const char *plain = import_name(survey->arena, relation_public_name(relation), "source");
    const char *whole = import_name(survey->arena, survey_label(survey, relation), "source");
    holding->name = claim(survey, plain, whole, NULL);
}

Pull *naming_pull(Survey *survey, const Draft *draft, const SqlNode *call)
{
    const SqlNode *driver = draft->built->is_pulled ? query_driver(draft->tree) : NULL;
    const char *text = sql_canonical(survey->arena, call);
    bool drives = driver && text_equal(sql_canonical(survey->arena, driver->first), text);
    const char *refresh = drives ? draft->built->refresh : NULL;
    EACH(i, survey->pulls) {
        Pull *pull = survey->pulls.items[i];
        if (text_equal(sql_canonical(survey->arena, pull->call), text) &&
            (!refresh || !pull->refresh || text_equal(refresh, pull->refresh))) {
            pull->refresh = pull->refresh ? pull->refresh : refresh;
            return pull;
        }
    }
    const char *table = import_name(survey->arena, call->first->next->next->text, "source");
    Pull *pull = NEW(survey->arena, Pull);
    *pull = (Pull){call, refresh,
                   claim(survey, table, text_format(survey->arena, "postgres_%s", table), NULL)};
    PUSH(survey->arena, survey->pulls, pull);
    return pull;
}

/* The source from which its rows come, or else from which those of its first input do; or NULL. */
static const char *root_of(Survey *survey, const Draft *draft)
{
    for (size_t steps = 0; draft->view && steps < survey->holdings.count; steps++) {
        const SqlNode *driver = query_driver(draft->tree);
        if (draft->built && driver && built_is_pull(driver->first))
            return naming_pull(survey, draft, driver->first)->name;
        Uses uses = draft_uses(survey, draft);
        const Holding *input = NULL;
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

static bool is_virtual(const Draft *draft)
{
    return draft->built && draft->built->physical != draft->built->relation;
}

/* A pipeline of the project's, or one that the records name, that suits a model from this root. */
static const char *known_pipeline(Survey *survey, const char *root, bool wants_virtual)
{
    const Manifest *existing = survey->request->existing;
    for (size_t i = 0; root && existing && i < existing->pipelines.count; i++) {
        const Pipeline *pipeline = existing->pipelines.items[i];
        if (pipeline->source && text_equal(pipeline->source->name, root) &&
            (pipeline->mode == MODE_VIRTUAL) == wants_virtual)
            return pipeline->name;
    }
    return NULL;
}

static void choose_pipeline(Survey *survey, Draft *draft, Map *chosen)
{
    const char *root = root_of(survey, draft);
    const char *key = text_format(survey->arena, "%d %s", is_virtual(draft), root ? root : "");
    draft->pipeline = map_get(chosen, key);
    draft->pipeline =
        draft->pipeline ? draft->pipeline : known_pipeline(survey, root, is_virtual(draft));
    if (!draft->pipeline) {
        const char *name =
            text_format(survey->arena, "%s%s", setting_or(survey, "naming.pipeline_prefix", "pl__"),
                        root ? root : "views");
        draft->pipeline = claim(survey, name, name, NULL);
    }
    map_put(chosen, key, draft->pipeline);
}

static void reserve_known_names(Survey *survey, const Drafts *drafts)
{
    const Manifest *existing = survey->request->existing;
    const Map *declared[] = {existing ? &existing->sources_by_name : NULL,
                             existing ? &existing->models_by_name : NULL,
                             existing ? &existing->pipelines_by_name : NULL};
    for (size_t i = 0; existing && i < COUNT(declared); i++) {
        EACH(j, declared[i]->entries)
            reserve(survey, declared[i]->entries.items[j].key);
    }
    EACH(i, survey->holdings) {
        if (survey->holdings.items[i]->name)
            reserve(survey, survey->holdings.items[i]->name);
    }
    EACH(i, *drafts) {
        if (drafts->items[i]->name)
            reserve(survey, drafts->items[i]->name);
        if (drafts->items[i]->pipeline)
            reserve(survey, drafts->items[i]->pipeline);
    }
}

/* Those that are named after a table choose before those that are named after a view. */
void naming_choose(Survey *survey)
{
    Drafts drafts = {0};
    EACH(i, survey->holdings) {
        EACH(j, survey->holdings.items[i]->drafts)
            PUSH(survey->arena, drafts, survey->holdings.items[i]->drafts.items[j]);
    }
    reserve_known_names(survey, &drafts);
    EACH(i, survey->holdings) {
        Holding *holding = survey->holdings.items[i];
        Draft *owner = holding->drafts.count ? holding->drafts.items[0] : NULL;
        if (owner && !owner->name && !holding->relation->holder)
            name_draft(survey, owner);
        else if (holding->fate == FATE_SOURCE && !holding->name)
            name_source(survey, holding);
    }
    EACH(i, drafts) {
        Draft *draft = drafts.items[i];
        if (!draft->name)
            name_draft(survey, draft);
        if (!draft->holding->name)
            draft->holding->name = draft->name;
    }
    Map chosen = {.arena = survey->arena};
    EACH(i, drafts) {
        if (!drafts.items[i]->pipeline && drafts.items[i]->view)
            choose_pipeline(survey, drafts.items[i], &chosen);
    }
}
