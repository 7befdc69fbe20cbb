#include "plan/convert/neighbours.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/dependants.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"
#include "plan/convert/codes.h"
#include "sql/table_engine.h"

typedef struct {
    Conversion *conversion;
    const Catalog *catalog;
    Diags *diags;
    Map direct_names; /* the ordinary names and the models that become direct */
    Map gone;         /* the relations of deployments that will not be there afterwards */
} Search;

static bool is_published(const Search *search, const Relation *relation)
{
    const Relation *shown = relation->target ? relation->target : relation;
    const char *name = ordinary_name(search->catalog->arena, shown->name);
    return text_equal(map_get(&search->conversion->inventory->live, name), shown->name);
}

static bool is_other_version(const Search *search, const Relation *relation)
{
    const ObjectRecord *record = map_get(&search->catalog->ledger->objects, relation->name);
    return map_get(&search->direct_names, ordinary_name(search->catalog->arena, relation->name)) ||
           (record && map_get(&search->direct_names, record->model));
}

static bool reads_what_goes(const Search *search, const Relation *relation)
{
    EACH(i, relation->reads) {
        if (map_get(&search->gone, relation->reads.items[i]->name) == relation->reads.items[i])
            return true;
    }
    return false;
}

/* Returns whether it has retired the relation. */
static bool retire_if_obsolete(Search *search, const Relation *relation)
{
    if (map_get(&search->gone, relation->name) || text_equal(relation_kind(relation), "table") ||
        is_published(search, relation) ||
        !(is_other_version(search, relation) || reads_what_goes(search, relation)))
        return false;
    map_put(&search->gone, relation->name, relation);
    PUSH(search->catalog->arena, search->conversion->retired, (Relation *)relation);
    return true;
}

static Relations deployed_relations(const Search *search)
{
    const Inventory *inventory = search->conversion->inventory;
    Relations relations = {0};
    EACH(i, inventory->deployments) {
        const Strings *names = &inventory->deployments.items[i]->relations;
        EACH(j, *names)
            PUSH(inventory->arena, relations,
                 (Relation *)catalog_relation(search->catalog, names->items[j]));
    }
    return relations;
}

static void find_other_versions(Search *search)
{
    Conversion *conversion = search->conversion;
    EACH(i, conversion->names.entries) {
        const NameChange *change = conversion->names.entries.items[i].value;
        if (converted_to_virtual(change->owner))
            continue;
        map_put(&search->gone, change->live->name, change->live);
        map_put(&search->direct_names, change->name, change);
        map_put(&search->direct_names, change->owner->model->name, change);
    }
    Relations deployed = deployed_relations(search);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        EACH(i, deployed)
            has_grown |= retire_if_obsolete(search, deployed.items[i]);
    }
    EACH(i, deployed) {
        if (!map_get(&search->gone, deployed.items[i]->name) &&
            is_other_version(search, deployed.items[i]))
            PUSH(search->catalog->arena, conversion->left_over, deployed.items[i]);
    }
}

/* Whether the conversion itself replaces or drops it. */
static bool is_handled(const Search *search, const char *database, const char *name)
{
    if (!text_equal(database, search->catalog->database))
        return false;
    const Relation *relation = catalog_relation(search->catalog, name);
    const Relation *shown = stable_view_target(relation);
    const char *behind = shown ? shown->name : relation ? relation->spread.table : NULL;
    bool is_binding = behind && map_get(&search->gone, behind) &&
                      owner_of(search->catalog, relation, NULL).kind == OWNER_THIS_PROJECT;
    return is_binding || map_get(&search->conversion->names, name) || map_get(&search->gone, name);
}

static bool is_own(const Search *search, const char *database, const char *name)
{
    const Relation *relation = catalog_relation(search->catalog, name);
    return text_equal(database, search->catalog->database) && relation &&
           owner_of(search->catalog, relation, NULL).kind == OWNER_THIS_PROJECT;
}

static void refuse(const Search *search, Dependant dependant, const char *fact, const char *remedy)
{
    Diag *diag = diag_error(search->diags, CODE_IN_THE_WAY_OF_CONVERSION, NOWHERE, "%s %s",
                            dependant_text(search->diags->arena, &dependant), fact);
    diag->hint = is_own(search, dependant.database, dependant.name)
                     ? "it is this project's, as it was last built; set the mode back and build, "
                       "with --prune if its model is gone, and then change the mode again"
                     : remedy;
}

static void refuse_dependants(const Search *search, const Relation *relation, const char *why,
                              const char *remedy)
{
    const DependantList *list = map_get(&search->catalog->dependants->of, relation->name);
    for (size_t i = 0; list && i < list->count; i++) {
        if (!is_handled(search, list->items[i].database, list->items[i].name))
            refuse(search, list->items[i],
                   text_format(search->diags->arena, "depends on '%s', %s", relation->name, why),
                   remedy);
    }
}

/* The first table that a view names is the one whose inserts run it, unless a WITH names another.
 */
static void check_fired_views(const Search *search, const Relation *holder, bool to_virtual)
{
    Arena *arena = search->diags->arena;
    EACH(i, holder->readers) {
        const Relation *view = holder->readers.items[i];
        Dependant dependant = {view->database, view->name, view->engine, false};
        if (is_handled(search, view->database, view->name) || view->is_refreshable)
            continue;
        if (is_own(search, view->database, view->name)) {
            refuse(
                search, dependant,
                text_format(arena, "reads '%s', and would not be converted with it", holder->name),
                NULL);
            continue;
        }
        Diag *diag = diag_warning(search->diags, CODE_CONVERSION_AFFECTS_VIEW, NOWHERE,
                                  "%s reads '%s', which becomes %s",
                                  dependant_text(arena, &dependant), holder->name,
                                  to_virtual ? "a stable view; no insert there fires it any more"
                                             : "a table; from then on, inserts there fire it");
        if (to_virtual)
            diag_hint(diag, "to keep it fed, first make it a model, and take it over with 'stb "
                            "adopt' while the pipeline is direct");
    }
}

static void check_own_writers(const Search *search, const Relation *table)
{
    EACH(i, table->writers) {
        const Relation *view = table->writers.items[i];
        if (!is_handled(search, view->database, view->name) &&
            is_own(search, view->database, view->name))
            refuse(search, (Dependant){view->database, view->name, view->engine, false},
                   text_format(search->diags->arena,
                               "writes to '%s', and would not be converted with it", table->name),
                   NULL);
    }
}

static void check_model(const Search *search, const ConvertedModel *converted)
{
    const Relation *live = converted->change.baseline.relation;
    bool to_virtual = converted_to_virtual(converted);
    if (converted->model->into)
        return;
    if (converted->model->kind->has_table)
        check_fired_views(search, catalog_relation(search->catalog, converted->model->relation),
                          to_virtual);
    if (to_virtual)
        check_own_writers(search, live);
    if (to_virtual && relation_is(live, "Dictionary"))
        refuse_dependants(search, live, "which becomes a stable view that dictGet cannot use",
                          "make it a model, or keep that pipeline direct");
}

static void warn_readers(const Search *search)
{
    Arena *arena = search->diags->arena;
    Strings merging = {0}, dictionaries = {0};
    EACH(i, search->conversion->models) {
        const ConvertedModel *converted = search->conversion->models.items[i];
        const Relation *live = converted->change.baseline.relation;
        if (!converted_to_virtual(converted) || converted->model->into)
            continue;
        if (relation_is(live, "Dictionary"))
            PUSH(arena, dictionaries, live->name);
        else if (text_ends_with(live->engine, "MergeTree") &&
                 !text_equal(engine_family(arena, live->engine_sql), "MergeTree"))
            PUSH(arena, merging, live->name);
    }
    if (merging.count > 0)
        diag_hint(diag_warning(search->diags, CODE_READERS_MUST_ADAPT, NOWHERE,
                               "ClickHouse ignores FINAL on a stable view, and so on %s",
                               text_name_list(arena, &merging)),
                  "have their readers write SETTINGS final = 1 instead, which works in both modes");
    if (dictionaries.count > 0)
        diag_hint(diag_warning(search->diags, CODE_READERS_MUST_ADAPT, NOWHERE,
                               "other programs can select from a stable view, but no longer pass "
                               "%s to dictGet",
                               text_name_list(arena, &dictionaries)),
                  "models, audits and 'stb query' go on resolving the ref");
}

void conversion_find_neighbours(Conversion *conversion, Diags *diags)
{
    Arena *arena = conversion->plan->arena;
    Search search = {conversion, conversion->plan->catalog, diags, .direct_names.arena = arena,
                     .gone.arena = arena};
    size_t errors = diags->errors;
    find_other_versions(&search);
    EACH(i, search.gone.entries)
        refuse_dependants(&search, search.gone.entries.items[i].value,
                          "a name that the conversion removes",
                          "point it at the model's own name first");
    EACH(i, conversion->models)
        check_model(&search, conversion->models.items[i]);
    if (diags->errors == errors)
        warn_readers(&search);
}
