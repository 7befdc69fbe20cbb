#include "catalog/inventory.h"

#include "base/text.h"
#include "catalog/codes.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"

#include <stdlib.h>
#include <string.h>

const char *const deployment_state_names[] = {"active",     "metadata_missing", "incomplete",
                                              "superseded", "physical_missing", "staged"};

static Deployment *deployment_named(Inventory *inventory, const char *id)
{
    Deployment *deployment = map_get(&inventory->by_id, id);
    if (!deployment) {
        deployment = NEW(inventory->arena, Deployment);
        deployment->id = id;
        map_put(&inventory->by_id, id, deployment);
    }
    return deployment;
}

/* `id` may be NULL. */
static bool is_foreign(const Inventory *inventory, const char *id)
{
    return id && map_get(&inventory->foreign, id);
}

static void find_foreign(Inventory *inventory)
{
    const Catalog *catalog = inventory->catalog;
    Map ids = {.arena = inventory->arena};
    EACH(i, catalog->ledger->deployments.entries)
        map_put(&ids, catalog->ledger->deployments.entries.items[i].key, NULL);
    EACH(i, catalog->relations.entries) {
        const char *id = deployment_of(catalog->relations.entries.items[i].key);
        if (id)
            map_put(&ids, id, NULL);
    }
    EACH(i, ids.entries) {
        Owner owner = owner_of_deployment(catalog, ids.entries.items[i].key);
        if (owner.kind == OWNER_OTHER_PROJECT)
            map_put(&inventory->foreign, ids.entries.items[i].key, owner.project);
    }
}

/* Earlier releases recorded other projects' views in a publication too. */
static Publication own_part(const Inventory *inventory, Publication publication)
{
    Bindings all = publication.bindings;
    publication.bindings = (Bindings){0};
    EACH(i, all) {
        if (!is_foreign(inventory, deployment_of(all.items[i].physical)))
            PUSH(inventory->arena, publication.bindings, all.items[i]);
    }
    return publication;
}

static const Ledger *own_ledger(const Inventory *inventory)
{
    const Ledger *whole = inventory->catalog->ledger;
    Ledger *own = NEW(inventory->arena, Ledger);
    *own = (Ledger){.deployments.arena = inventory->arena, .objects = whole->objects};
    EACH(i, whole->deployments.entries) {
        const DeploymentRecord *record = whole->deployments.entries.items[i].value;
        if (!is_foreign(inventory, record->id))
            map_put(&own->deployments, record->id, record);
    }
    EACH(i, whole->publications) {
        if (!is_foreign(inventory, whole->publications.items[i].deployment_id))
            PUSH(inventory->arena, own->publications,
                 own_part(inventory, whole->publications.items[i]));
    }
    EACH(i, whole->rollbacks) {
        if (!is_foreign(inventory, whole->rollbacks.items[i].deployment_id))
            PUSH(inventory->arena, own->rollbacks, whole->rollbacks.items[i]);
    }
    return own;
}

static void read_catalog(Inventory *inventory)
{
    Arena *arena = inventory->arena;
    Strings names = map_sorted_keys(arena, &inventory->catalog->relations);
    EACH(i, names) {
        const Relation *relation = catalog_relation(inventory->catalog, names.items[i]);
        const Relation *target = stable_view_target(relation);
        if (is_foreign(inventory, deployment_of(target ? target->name : names.items[i])))
            continue;
        if (target) {
            Deployment *deployment = deployment_named(inventory, deployment_of(target->name));
            PUSH(arena, deployment->bindings, relation->name);
            map_put(&inventory->live, relation->name, target->name);
        } else if (relation && deployment_of(relation->name)) {
            Deployment *deployment = deployment_named(inventory, deployment_of(relation->name));
            PUSH(arena, deployment->relations, relation->name);
        }
    }
}

static int compare_members(const void *a, const void *b)
{
    const Member *left = a, *right = b;
    return left->is_view != right->is_view ? left->is_view - right->is_view
                                           : strcmp(left->name, right->name);
}

static void find_members(const Inventory *inventory, Deployment *deployment)
{
    Arena *arena = inventory->arena;
    const DeploymentRecord *record = deployment->record;
    bool is_recorded = record && record->objects.count > 0;
    for (size_t i = 0; is_recorded && i < record->objects.count; i++) {
        const ObjectRecord *object = record->objects.items[i];
        const Relation *relation = catalog_relation(inventory->catalog, object->physical);
        if (!relation || relation->absent_on.count > 0)
            PUSH(arena, deployment->missing, object->physical);
        if (!text_equal(object->type, "materialized_view"))
            PUSH(arena, deployment->members,
                 (Member){object->name, object->physical, object->model,
                          !text_equal(object->type, "table"), object->is_root});
    }
    for (size_t i = 0; !is_recorded && i < deployment->relations.count; i++) {
        const Relation *relation =
            catalog_relation(inventory->catalog, deployment->relations.items[i]);
        if (!relation_is(relation, "MaterializedView"))
            PUSH(arena, deployment->members,
                 (Member){ordinary_name(arena, relation->name), relation->name, NULL,
                          relation_is_query(relation), true});
    }
    strings_sort(&deployment->missing);
    if (deployment->members.count > 1)
        qsort(deployment->members.items, deployment->members.count, sizeof(Member),
              compare_members);
}

static DeploymentState state_of(const Deployment *deployment)
{
    if (deployment->bindings.count > 0)
        return STATE_ACTIVE;
    if (!deployment->record && deployment->relations.count > 0)
        return STATE_METADATA_MISSING;
    if (!deployment->is_complete)
        return STATE_INCOMPLETE;
    if (deployment->publication)
        return STATE_SUPERSEDED;
    bool records_none = !deployment->record || deployment->record->objects.count == 0;
    return records_none || deployment->missing.count > 0 ? STATE_PHYSICAL_MISSING : STATE_STAGED;
}

static void describe(const Inventory *inventory, Deployment *deployment)
{
    const DeploymentRecord *record = map_get(&inventory->ledger->deployments, deployment->id);
    deployment->publication = ledger_publication(inventory->ledger, deployment->id);
    deployment->is_complete = !record || record->is_finished || deployment->publication;
    bool is_only_marked = record && record->objects.count == 0 && !record->plan_fingerprint;
    deployment->record = is_only_marked && record->is_finished ? NULL : record;
    find_members(inventory, deployment);
    deployment->state = state_of(deployment);
}

Inventory *inventory_take(const Catalog *catalog)
{
    Arena *arena = catalog->arena;
    Inventory *inventory = NEW(arena, Inventory);
    *inventory = (Inventory){arena, catalog, .by_id.arena = arena, .foreign.arena = arena,
                             .live.arena = arena};
    find_foreign(inventory);
    inventory->ledger = own_ledger(inventory);
    read_catalog(inventory);
    EACH(i, inventory->ledger->deployments.entries) {
        const char *id = inventory->ledger->deployments.entries.items[i].key;
        if (deployment_id_is_valid(id))
            deployment_named(inventory, id);
    }
    Strings ids = map_sorted_keys(arena, &inventory->by_id);
    for (size_t i = ids.count; i-- > 0;) {
        Deployment *deployment = map_get(&inventory->by_id, ids.items[i]);
        describe(inventory, deployment);
        PUSH(arena, inventory->deployments, deployment);
    }
    return inventory;
}

static int64_t built_at(const Deployment *deployment)
{
    return deployment->record ? deployment->record->built_at : deployment_id_time(deployment->id);
}

static const Deployment *find_latest(const Inventory *inventory)
{
    const Deployment *latest = NULL;
    EACH(i, inventory->deployments) {
        if (!latest || built_at(inventory->deployments.items[i]) > built_at(latest))
            latest = inventory->deployments.items[i];
    }
    return latest;
}

bool inventory_check_own(const Inventory *inventory, Diags *diags, const char *id)
{
    Owner owner = {OWNER_OTHER_PROJECT, map_get(&inventory->foreign, id)};
    if (owner.project)
        diag_hint(diag_error(diags, CODE_NOT_OWNED, NOWHERE, "deployment '%s' %s", id,
                             owner_clause(diags->arena, owner)),
                  "run the command in that project; %s", owner_renaming_hint(diags->arena, owner));
    return !owner.project;
}

const Deployment *inventory_find(const Inventory *inventory, Diags *diags, const char *id)
{
    const Deployment *deployment = id ? map_get(&inventory->by_id, id) : find_latest(inventory);
    if (deployment)
        return deployment;
    if (id && !inventory_check_own(inventory, diags, id))
        return NULL;
    const char *database = inventory->catalog->database;
    Diag *diag =
        !inventory->catalog->database_exists
            ? diag_error(diags, CODE_UNKNOWN_DEPLOYMENT, NOWHERE,
                         "database '%s' does not exist, so it has no deployments", database)
        : id ? diag_error(diags, CODE_UNKNOWN_DEPLOYMENT, NOWHERE,
                          "database '%s' has no deployment '%s'", database, id)
             : diag_error(diags, CODE_UNKNOWN_DEPLOYMENT, NOWHERE,
                          "database '%s' has no deployments%s", database,
                          inventory->foreign.entries.count ? " of this project" : "");
    if (inventory->deployments.count == 0)
        diag_hint(diag, "'stb build' stages one");
    else if (text_equal(id, "latest") || text_equal(id, "previous"))
        diag_hint(diag, "did you mean --%s?", id);
    else if (!diag_suggest_key(diags, diag, id, &inventory->by_id))
        diag_hint(diag, "'stb deployment list' shows those that it has");
    return NULL;
}

Map inventory_recorded(const Inventory *inventory, const Publication *publication)
{
    Map state = {.arena = inventory->arena};
    bool is_past = false;
    EACH(i, inventory->ledger->publications) {
        const Publication *next = &inventory->ledger->publications.items[i];
        if (is_past && !next->is_conversion)
            continue;
        if (next->lists_all)
            state = (Map){.arena = inventory->arena};
        EACH(j, next->bindings) {
            const Binding *binding = &next->bindings.items[j];
            map_put(&state, binding->name, *binding->physical ? binding->physical : NULL);
        }
        is_past |= next == publication;
    }
    return state;
}

Strings bindings_difference(Arena *arena, const Map *a, const Map *b)
{
    Strings names = {0};
    EACH(i, a->entries) {
        const MapEntry *entry = &a->entries.items[i];
        if (entry->value && !text_equal(entry->value, map_get(b, entry->key)))
            PUSH(arena, names, entry->key);
    }
    EACH(i, b->entries) {
        const MapEntry *entry = &b->entries.items[i];
        if (entry->value && !map_get(a, entry->key))
            PUSH(arena, names, entry->key);
    }
    strings_sort(&names);
    return names;
}

/* The model that a physical relation was built for, or NULL if that is not on record. */
static const char *model_of(const Inventory *inventory, const char *physical)
{
    const ObjectRecord *object = map_get(&inventory->ledger->objects, physical);
    return object && *object->model ? object->model : NULL;
}

Strings inventory_renamed(const Inventory *inventory, const Deployment *deployment)
{
    Map models = {.arena = inventory->arena}, names = {.arena = inventory->arena};
    EACH(i, deployment->members) {
        const Member *member = &deployment->members.items[i];
        map_put(&names, member->name, member);
        if (member->model)
            map_put(&models, member->model, member);
    }
    Strings renamed = {0};
    EACH(i, inventory->live.entries) {
        const MapEntry *binding = &inventory->live.entries.items[i];
        const char *model = model_of(inventory, binding->value);
        if (model && map_get(&models, model) && !map_get(&names, binding->key))
            PUSH(inventory->arena, renamed, binding->key);
    }
    return renamed;
}

const char *deployment_status(const Deployment *deployment)
{
    if (!deployment->record)
        return NULL;
    return deployment->publication   ? "published"
           : deployment->is_complete ? "staged"
                                     : "incomplete";
}

bool deployment_check_complete(Diags *diags, const Deployment *deployment, const char *verb)
{
    if (deployment->is_complete && deployment->members.count > 0)
        return true;
    Diag *diag = diag_error(diags, CODE_DEPLOYMENT_NOT_WHOLE, NOWHERE,
                            "deployment '%s' cannot be %s: %s", deployment->id, verb,
                            deployment->is_complete
                                ? "it has no tables or views"
                                : "it is incomplete, since its build failed or is still running");
    diag_hint(diag, "'stb build' stages a new one");
    return false;
}
