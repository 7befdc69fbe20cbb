#include "plan/removal/destruction.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "catalog/kept_tables.h"
#include "plan/codes.h"
#include "plan/removal/codes.h"
#include "resource/source_kind.h"

#include <inttypes.h>
#include <string.h>

#define SELECTOR_PREFIX "pipeline:"

typedef struct {
    Destruction *destruction;
    const Manifest *manifest;
    const Catalog *catalog;
    Arena *arena;
    Map names;  /* DeclaredRelation, by each ordinary name that is in scope */
    Map models; /* the same, by the name of each model that is */
} Search;

static int64_t drop_limit_of(const Config *config)
{
    return value_integer(config->layers[LAYER_TARGET], "destruction.max_table_size_to_drop", 0);
}

static bool was_recorded(const Catalog *catalog, const char *pipeline)
{
    EACH(i, catalog->recorded) {
        if (*pipeline && text_equal(catalog->recorded.items[i].pipeline, pipeline))
            return true;
    }
    return false;
}

static void refuse_unknown(const Search *search, Diags *diags, const char *name)
{
    Diag *diag =
        diag_error(diags, CODE_BAD_SELECTOR, NOWHERE, "the project has no pipeline '%s'", name);
    const char *prefixed = text_format(search->arena, "pl__%s", name);
    if (was_recorded(search->catalog, name))
        diag_hint(diag, "it had one, and --include-orphans destroys what is left of that");
    else if (manifest_pipeline(search->manifest, prefixed))
        diag_hint(diag, "did you mean '%s'?", prefixed);
    else
        diag_suggest_key(diags, diag, name, &search->manifest->pipelines_by_name);
}

static void select_pipeline(Search *search, Diags *diags, const char *selector)
{
    if (!text_starts_with(selector, SELECTOR_PREFIX)) {
        diag_hint(diag_error(diags, CODE_BAD_SELECTOR, NOWHERE,
                             "destroy takes whole pipelines, and not the selector '%s'", selector),
                  "write " SELECTOR_PREFIX "%s",
                  manifest_pipeline(search->manifest, selector) ? selector : "NAME");
        return;
    }
    const char *name = selector + strlen(SELECTOR_PREFIX);
    if (manifest_pipeline(search->manifest, name) ||
        (search->destruction->request.includes_orphans && was_recorded(search->catalog, name)))
        strings_add_once(search->arena, &search->destruction->pipelines, name);
    else
        refuse_unknown(search, diags, name);
}

static bool depends_on_any(const Model *model, const Strings *pipelines)
{
    EACH(i, model->inputs) {
        const Model *input = model->inputs.items[i].model;
        if (input && strings_contain(pipelines, input->pipeline->name))
            return true;
    }
    return model->into && strings_contain(pipelines, model->into->pipeline->name);
}

static void check_dependent_pipelines(const Search *search, Diags *diags)
{
    const Strings *selected = &search->destruction->pipelines;
    Strings needed = {0}, missing = {0};
    EACH(i, *selected)
        PUSH(search->arena, needed, selected->items[i]);
    for (size_t known = 0; known < needed.count;) {
        known = needed.count;
        EACH(i, search->manifest->models) {
            const Model *model = search->manifest->models.items[i];
            const char *pipeline = model->pipeline->name;
            if (strings_contain(&needed, pipeline) || !depends_on_any(model, &needed))
                continue;
            PUSH(search->arena, needed, pipeline);
            PUSH(search->arena, missing, pipeline);
        }
    }
    if (missing.count == 0)
        return;
    strings_sort(&needed);
    strings_sort(&missing);
    bool is_one = missing.count == 1;
    diag_hint(diag_error(diags, CODE_DEPENDENT_PIPELINES, NOWHERE,
                         "%s %s %s on what would be destroyed, and %s not selected",
                         is_one ? "pipeline" : "pipelines", text_name_list(search->arena, &missing),
                         is_one ? "depends" : "depend", is_one ? "is" : "are"),
              "to destroy them all: --select " SELECTOR_PREFIX "%s",
              strings_join(search->arena, &needed, " " SELECTOR_PREFIX));
}

static bool is_selected(const Search *search, const DeclaredRelation *origin)
{
    const Destruction *destruction = search->destruction;
    return destruction->request.resets_target ||
           (!origin_is_source(origin) && origin->pipeline &&
            strings_contain(&destruction->pipelines, origin->pipeline));
}

static void take_name(Search *search, const DeclaredRelation *origin)
{
    map_put(&search->names, origin->relation, origin);
    if (!origin_is_source(origin) && !map_get(&search->models, origin->owner))
        map_put(&search->models, origin->owner, origin);
    owned_add(&search->destruction->removal->doomed, *origin);
}

/* The model that says it was called `name`, or NULL. */
static const Model *successor_of(const Manifest *manifest, const char *name)
{
    EACH(i, manifest->models) {
        if (text_equal(value_text(manifest->models.items[i]->header, "renamed_from", NULL), name))
            return manifest->models.items[i];
    }
    return NULL;
}

/* For a name that is no longer declared. A model that has moved to another pipeline has taken its
 * earlier relations along, and one that awaits its renaming still lives in them. */
static bool is_taken_from_history(const Search *search, const DeclaredRelation *recorded)
{
    const DestructionRequest *request = &search->destruction->request;
    if (request->resets_target || origin_is_source(recorded))
        return request->resets_target;
    if (manifest_model(search->manifest, recorded->owner))
        return request->includes_orphans && map_get(&search->models, recorded->owner);
    const Model *successor = successor_of(search->manifest, recorded->owner);
    return successor ? map_get(&search->models, successor->name) != NULL
                     : request->includes_orphans && is_selected(search, recorded);
}

static void take_names(Search *search)
{
    Map declared = declared_relations(search->manifest, search->catalog);
    EACH(i, declared.entries) {
        const DeclaredRelation *origin = declared.entries.items[i].value;
        if (is_selected(search, origin))
            take_name(search, origin);
    }
    EACH(i, search->catalog->recorded) {
        const DeclaredRelation *recorded = &search->catalog->recorded.items[i];
        if (!map_get(&declared, recorded->relation) && is_taken_from_history(search, recorded))
            take_name(search, recorded);
    }
}

/* What a deployment's relation was built for, if that is in scope; else its `relation` is NULL. */
static DeclaredRelation origin_of_version(const Search *search, const char *physical)
{
    const Inventory *inventory = search->destruction->removal->inventory;
    const char *id = deployment_of(physical);
    if (!id || map_get(&inventory->foreign, id))
        return (DeclaredRelation){0};
    const ObjectRecord *record = map_get(&inventory->ledger->objects, physical);
    const char *model = record && *record->model ? record->model : NULL;
    const DeclaredRelation *known = model ? map_get(&search->models, model) : NULL;
    if (!known && !(model && manifest_model(search->manifest, model)))
        known = map_get(&search->names, ordinary_name(search->arena, physical));
    if (known)
        return (DeclaredRelation){physical, "model", known->owner, known->pipeline};
    bool is_taken = model && search->destruction->request.resets_target;
    return (DeclaredRelation){is_taken ? physical : NULL, "model", .owner = model};
}

/* A kept table, or for a reset one whose stamp is all that is known of it. */
static DeclaredRelation origin_of_stamped(const Search *search, const Relation *relation)
{
    const char *kept = kept_table_origin(relation->name);
    const DeclaredRelation *known = kept ? map_get(&search->names, kept) : NULL;
    bool is_taken =
        claims_name_this(search->catalog->claims, stamp_project(search->catalog, relation)) &&
        !text_starts_with(relation->name, WORK_PREFIX) &&
        (known || search->destruction->request.resets_target);
    DeclaredRelation origin = known ? *known : (DeclaredRelation){.owner_type = "model"};
    origin.relation = is_taken ? relation->name : NULL;
    return origin;
}

/* Those whose names no manifest has. */
static void take_other_relations(Search *search)
{
    Strings names = map_sorted_keys(search->arena, &search->catalog->relations);
    EACH(i, names) {
        const Relation *relation = catalog_relation(search->catalog, names.items[i]);
        if (!relation)
            continue;
        const Relation *published = stable_view_target(relation);
        DeclaredRelation origin =
            origin_of_version(search, published ? published->name : relation->name);
        if (!origin.relation)
            origin = origin_of_stamped(search, relation);
        if (!origin.relation)
            continue;
        origin.relation = relation->name;
        owned_add(&search->destruction->removal->doomed, origin);
    }
}

static void note_version(const Search *search, Map *versions, const char *physical)
{
    const Removal *removal = search->destruction->removal;
    if (origin_of_version(search, physical).relation &&
        (map_get(&removal->doomed.by_name, physical) ||
         !catalog_relation(search->catalog, physical)))
        map_put(versions, physical, physical);
}

/* Also those that are gone already, or a rollback would still ask for them. */
static Strings recorded_versions(const Search *search)
{
    const Ledger *ledger = search->destruction->removal->inventory->ledger;
    Map versions = {.arena = search->arena};
    EACH(i, ledger->deployments.entries) {
        const DeploymentRecord *record = ledger->deployments.entries.items[i].value;
        EACH(j, record->objects)
            note_version(search, &versions, record->objects.items[j]->physical);
    }
    EACH(i, ledger->publications) {
        EACH(j, ledger->publications.items[i].bindings)
            note_version(search, &versions,
                         ledger->publications.items[i].bindings.items[j].physical);
    }
    return map_sorted_keys(search->arena, &versions);
}

static void list_owners(const Search *search)
{
    Destruction *destruction = search->destruction;
    Map models = {.arena = search->arena};
    EACH(i, destruction->removal->doomed.list) {
        const DeclaredRelation *origin = &destruction->removal->doomed.list.items[i]->origin;
        if (origin_is_source(origin))
            strings_add_once(search->arena, &destruction->sources, origin->owner);
        else if (origin->owner)
            map_put(&models, origin->owner, origin);
        if (origin->pipeline && *origin->pipeline && destruction->request.resets_target)
            strings_add_once(search->arena, &destruction->pipelines, origin->pipeline);
    }
    destruction->models = map_sorted_keys(search->arena, &models);
    strings_sort(&destruction->sources);
    strings_sort(&destruction->pipelines);
}

static void choose_challenges(const Search *search)
{
    enum { MOST_NAMES = 3 };
    const Config *config = search->manifest->config;
    const Strings *names = &search->destruction->pipelines;
    Strings *challenges = &search->destruction->challenges;
    EACH(i, *names) {
        if (names->count <= MOST_NAMES || i == 0 || i == names->count / 2 || i + 1 == names->count)
            PUSH(search->arena, *challenges, names->items[i]);
    }
    if (names->count == 0)
        PUSH(search->arena, *challenges, config->target);
    if (search->destruction->request.resets_target && config->is_production)
        PUSH(search->arena, *challenges, "PRODUCTION");
}

static bool choose_pipelines(Search *search, Diags *diags)
{
    Destruction *destruction = search->destruction;
    size_t errors = diags->errors;
    EACH(i, destruction->request.select)
        select_pipeline(search, diags, destruction->request.select.items[i]);
    for (size_t i = 0; destruction->request.resets_target && i < search->manifest->pipelines.count;
         i++)
        PUSH(search->arena, destruction->pipelines, search->manifest->pipelines.items[i]->name);
    if (diags->errors == errors)
        check_dependent_pipelines(search, diags);
    return diags->errors == errors;
}

Destruction *plan_destruction(Diags *diags, const Manifest *manifest, const Inventory *inventory,
                              DestructionRequest request)
{
    Arena *arena = inventory->arena;
    Removal *removal = removal_new(manifest, inventory);
    Destruction *destruction = NEW(arena, Destruction);
    *destruction = (Destruction){request, .removal = removal};
    Search search = {destruction,          manifest,
                     inventory->catalog,   arena,
                     .names.arena = arena, .models.arena = arena};
    if (!choose_pipelines(&search, diags))
        return NULL;
    take_names(&search);
    take_other_relations(&search);
    list_owners(&search);
    choose_challenges(&search);

    removal->versions = recorded_versions(&search);
    removal->models = map_sorted_keys(arena, &search.models);
    removal->drop_limit = drop_limit_of(manifest->config);
    removal->hint_of_leftover =
        "'stb build --prune' drops it, and so does --include-orphans with its pipeline selected";
    removal->hint_of_size = text_format(
        arena, "%s max_table_size_to_drop under [targets.%s.destruction] in the project file",
        removal->drop_limit ? "raise" : "set", manifest->config->target);
    removal->workflow.aftermath = "what has been dropped stays so, and a new plan has the rest";
    return removal_plan(removal, diags) ? destruction : NULL;
}

/* The files as they are written, since a macro need not give the same text twice. */
const char *destruction_project_fingerprint(Arena *arena, const Manifest *manifest)
{
    const Config *config = manifest->config;
    Buf state = {.arena = arena};
    buf_printf(&state, "%s\n%s\n%s\n%s\n%d %" PRId64 "\n", config->name, config->target,
               config->database, config->cluster ? config->cluster : "", config->is_production,
               drop_limit_of(config));
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        buf_printf(&state, "%s %s %s %s\n", source->name, source_kind(source)->name,
                   source->relation ? source->relation : "",
                   source_is_managed(source) ? source->kafka.topic : "");
    }
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        const Document *file = model->span.document ? span_authored(model->span).document : NULL;
        buf_printf(&state, "%s %d %s %s\n%s\n", model->pipeline->name, (int)model->pipeline->mode,
                   model->name, model->relation, file ? file->text : "");
    }
    return hash_text(arena, buf_text(&state));
}
