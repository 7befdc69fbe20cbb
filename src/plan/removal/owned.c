#include "plan/removal/owned.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"
#include "project/landing.h"
#include "resource/all_table.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"

OwnedSet owned_set(const Manifest *manifest, const Catalog *catalog)
{
    return (OwnedSet){manifest, catalog, .by_name.arena = catalog->arena};
}

bool origin_is_source(const DeclaredRelation *origin)
{
    return text_equal(origin->owner_type, "source");
}

/* As much of a managed source as its name tells. */
static Source former_source(Arena *arena, const char *name)
{
    return (Source){.name = name,
                    .relation = text_format(arena, "raw__%s", name),
                    .kafka.table = text_format(arena, "kafka__%s", name),
                    .kafka.view = text_format(arena, "mv__%s", name)};
}

/* These two are true of a table that is absent. */
static bool has_form_of_landing(const Catalog *catalog, const Source *source)
{
    const Relation *table = catalog_relation(catalog, source->relation);
    if (!table || stamp_project(catalog, table))
        return true;
    for (const LandingColumn *column = landing_columns; column->name; column++) {
        if (!relation_column(table, column->name))
            return false;
    }
    return true;
}

static bool has_form_of_consumer(const Catalog *catalog, const Source *source)
{
    const Relation *table = catalog_relation(catalog, source->kafka.table);
    const char *group = table ? settings_find(&table->settings, "kafka_group_name") : NULL;
    const char *database = text_replace(catalog->arena, catalog->database, "-", "_");
    return !table || (relation_is(table, "Kafka") && group &&
                      text_ends_with(group, text_format(catalog->arena, "_%s", database)));
}

static bool is_own_source_object(const OwnedSet *set, const Relation *relation, const char *name)
{
    const Catalog *catalog = set->catalog;
    const Source *declared = manifest_source(set->manifest, name);
    const Source source =
        source_is_managed(declared) ? *declared : former_source(catalog->arena, name);
    bool is_consumer = text_equal(relation->name, source.kafka.table);
    bool is_view = text_equal(relation->name, source.kafka.view);
    return (is_consumer || has_form_of_landing(catalog, &source)) &&
           (!(is_consumer || is_view) || has_form_of_consumer(catalog, &source)) &&
           owner_of_source_object(catalog, relation, &source).kind == OWNER_THIS_PROJECT;
}

/* A promotion replaces any view under a name that was published. To drop one takes more. */
static bool is_own_model_object(const OwnedSet *set, const Relation *relation, const char *name)
{
    Catalog catalog = *set->catalog;
    if (!stable_view_target(relation) && !deployment_of(relation->name))
        catalog.ledger = NULL;
    const Model *model = name ? manifest_model(set->manifest, name) : NULL;
    return owner_of(&catalog, relation, model).kind == OWNER_THIS_PROJECT;
}

static bool is_adopted(const Manifest *manifest, const Relation *relation)
{
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        if (source_is_adopted(source) && text_equal(source->relation, relation->name))
            return true;
    }
    return false;
}

static bool add_if_own(OwnedSet *set, const Relation *relation, DeclaredRelation origin)
{
    if (!relation || map_get(&set->by_name, relation->name) ||
        is_adopted(set->manifest, relation) ||
        !(origin_is_source(&origin) ? is_own_source_object(set, relation, origin.owner)
                                    : is_own_model_object(set, relation, origin.owner)))
        return false;
    OwnedRelation *owned = NEW(set->catalog->arena, OwnedRelation);
    *owned = (OwnedRelation){relation, .origin = origin};
    owned->origin.relation = relation->name;
    map_put(&set->by_name, relation->name, owned);
    PUSH(set->catalog->arena, set->list, owned);
    return true;
}

void owned_add(OwnedSet *set, DeclaredRelation origin)
{
    const Relation *relation = catalog_relation(set->catalog, origin.relation);
    if (!relation || add_if_own(set, relation, origin))
        add_if_own(set, agreement_all_table(set->catalog, origin.relation), origin);
}

Relations owned_relations(const OwnedSet *set)
{
    Relations relations = {0};
    EACH(i, set->list)
        PUSH(set->catalog->arena, relations, (Relation *)set->list.items[i]->relation);
    return relations;
}

/* A model that has no view of either kind may have had one before. */
Strings model_object_names(Arena *arena, const Model *model)
{
    Strings names = {0};
    if (!model->into)
        PUSH(arena, names, model->relation);
    PUSH(arena, names, text_format(arena, "mv__%s", model->name));
    PUSH(arena, names, text_format(arena, "mv__%s" DEAD_LETTERS_SUFFIX, model->name));
    Objects objects = model_objects(arena, model, false);
    EACH(i, objects)
        strings_add_once(arena, &names, objects.items[i].name);
    return names;
}

Strings source_object_names(Arena *arena, const Source *source)
{
    Strings names = {0};
    Objects objects = source_objects(arena, source, false);
    EACH(i, objects)
        PUSH(arena, names, objects.items[i].name);
    for (InboxPart part = 0; source_is_managed(source) && part < INBOX_PARTS; part++)
        strings_add_once(arena, &names, inbox_name(arena, source, part));
    if (source->relation)
        strings_add_once(arena, &names, source->relation);
    return names;
}

static void declare(Map *declared, Strings names, DeclaredRelation origin, bool is_sharded)
{
    for (size_t i = names.count; is_sharded && i-- > 0;) {
        const char *all = shards_all_name(declared->arena, names.items[i]);
        PUSH(declared->arena, names, all);
    }
    EACH(i, names) {
        DeclaredRelation *entry = NEW(declared->arena, DeclaredRelation);
        *entry = origin;
        entry->relation = names.items[i];
        map_put(declared, names.items[i], entry);
    }
}

Map declared_relations(const Manifest *manifest, const Catalog *catalog)
{
    Arena *arena = catalog->arena;
    Map declared =
        manifest->renamed ? declared_relations(manifest->renamed, catalog) : (Map){.arena = arena};
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        declare(&declared, model_object_names(arena, model),
                (DeclaredRelation){NULL, "model", model->name, model->pipeline->name},
                catalog->topology.cluster);
    }
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        declare(&declared, source_object_names(arena, source),
                (DeclaredRelation){NULL, "source", .owner = source->name},
                catalog->topology.cluster);
    }
    return declared;
}
