#include "plan/rename/pending.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"
#include "catalog/renamed_records.h"
#include "plan/changes/fingerprint.h"
#include "plan/rewire/codes.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/canonical.h"

#include <string.h>

static bool is_ours(const Catalog *catalog, const char *name)
{
    const Relation *relation = name ? catalog_relation(catalog, name) : NULL;
    return relation && owner_of(catalog, relation, NULL).kind == OWNER_THIS_PROJECT;
}

/* The relation, or for a feeder the view, that the last direct build of that name made, if it is
 * still there. */
static const char *built_directly(const Catalog *catalog, const char *model)
{
    const Fingerprint *record = map_get(&catalog->fingerprints, model);
    const char *relation = record && record->metadata
                               ? fingerprint_read(catalog->arena, record->metadata).relation
                               : NULL;
    return is_ours(catalog, relation) ? relation : NULL;
}

/* The same for its deployments: what is published, or else what is staged. */
static const ObjectRecord *deployed(const Catalog *catalog, const char *model, bool is_view)
{
    const ObjectRecord *found = NULL;
    EACH(i, catalog->ledger->objects.entries) {
        const ObjectRecord *object = catalog->ledger->objects.entries.items[i].value;
        if (text_equal(object->model, model) &&
            text_equal(object->type, "materialized_view") == is_view &&
            is_ours(catalog, object->physical) &&
            (!found || catalog_relation(catalog, object->name)))
            found = object;
    }
    return found;
}

static const char *built_as(const Catalog *catalog, const Model *model, const char *name)
{
    if (model->pipeline->mode == MODE_DIRECT)
        return built_directly(catalog, name);
    const ObjectRecord *object = deployed(catalog, name, model->into != NULL);
    return object ? object->name : NULL;
}

static bool is_built_since(const Catalog *catalog, const Model *model, const char *former)
{
    if (!built_as(catalog, model, model->name))
        return false;
    const Fingerprint *own = map_get(&catalog->fingerprints, model->name),
                      *old = map_get(&catalog->fingerprints, former);
    return model->pipeline->mode == MODE_VIRTUAL || own->applied_at >= old->applied_at;
}

static void find_model(const Catalog *catalog, const Model *model, bool with_relations,
                       Renames *renames)
{
    const char *former = value_text(model->header, "renamed_from", NULL);
    const char *relation = former ? built_as(catalog, model, former) : NULL;
    if (!relation || is_built_since(catalog, model, former)) {
        bool may_have_moved = with_relations && model->pipeline->mode == MODE_DIRECT &&
                              !model->into && !catalog_relation(catalog, model->relation);
        former = model->name;
        relation = may_have_moved ? built_directly(catalog, former) : NULL;
        if (relation && !relation_suits_model(catalog_relation(catalog, relation), model))
            return;
    }
    /* The record of a feeder names its view. */
    if (!relation || text_starts_with(relation, "mv__") != (model->into != NULL))
        return;
    PUSH(catalog->arena, *renames,
         (Rename){former, model->name, model->into ? NULL : relation,
                  model->into ? NULL : model->relation, model->pipeline});
}

static bool is_our_source(const Catalog *catalog, const Source *source)
{
    const Relation *landing = catalog_relation(catalog, source->relation);
    return landing && owner_of_source_object(catalog, landing, source).kind == OWNER_THIS_PROJECT;
}

Renames renames_pending(const Manifest *manifest, const Catalog *catalog, bool with_relations)
{
    Renames renames = {0};
    EACH(i, manifest->sources) {
        const Source *source = manifest->sources.items[i];
        const char *former =
            source_is_managed(source) ? value_text(source->definition, "renamed_from", NULL) : NULL;
        const Source *old = former ? source_under_name(catalog->arena, source, former) : NULL;
        if (old && is_our_source(catalog, old))
            PUSH(catalog->arena, renames,
                 (Rename){former, source->name, old->relation, .to_relation = source->relation});
    }
    EACH(i, manifest->models)
        find_model(catalog, manifest->models.items[i], with_relations, &renames);
    return renames;
}

/* A model that was built, and that the project no longer has. */
typedef struct {
    const char *name, *relation, *query;
} RemovedModel;

typedef LIST(RemovedModel) RemovedModels;

static RemovedModels vanished_models(const Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    RemovedModels found = {0};
    for (size_t i = 0; !plan->staging && i < catalog->fingerprints.entries.count; i++) {
        const char *name = catalog->fingerprints.entries.items[i].key;
        const Fingerprint *record = catalog->fingerprints.entries.items[i].value;
        const char *relation =
            manifest_model(plan->project, name) ? NULL : built_directly(catalog, name);
        if (relation)
            PUSH(plan->arena, found, (RemovedModel){name, relation, record->sql});
    }
    for (size_t i = 0; plan->staging && i < catalog->ledger->objects.entries.count; i++) {
        const ObjectRecord *object = catalog->ledger->objects.entries.items[i].value;
        const ObjectRecord *table = *object->query && !manifest_model(plan->project, object->model)
                                        ? deployed(catalog, object->model, false)
                                        : NULL;
        if (table && catalog_published(catalog, table->name))
            PUSH(plan->arena, found, (RemovedModel){object->model, table->name, object->query});
    }
    return found;
}

/* So that the models below a renamed one are recognised too. */
static void follow(Arena *arena, RemovedModels *vanished, const char *from, const char *to)
{
    EACH(i, *vanished)
        vanished->items[i].query =
            recorded_query_renamed(arena, vanished->items[i].query, from, to);
}

static void suggest_source(Plan *plan, RemovedModels *vanished, const Source *source)
{
    const Catalog *catalog = plan->catalog;
    EACH(i, catalog->relations.entries) {
        const Relation *consumer = catalog->relations.entries.items[i].value;
        if (!relation_is(consumer, "Kafka") || !text_starts_with(consumer->name, "kafka__") ||
            !text_equal(settings_find(&consumer->settings, "kafka_topic_list"),
                        source->kafka.topic))
            continue;
        const Source *old =
            source_under_name(plan->arena, source, consumer->name + strlen("kafka__"));
        if (manifest_source(plan->project, old->name) || !is_our_source(catalog, old))
            continue;
        plan_warn(
            plan, NULL, CODE_LOOKS_RENAMED, source->relation,
            "source '%s' is new, and reads the topic of '%s', which the project no longer has",
            source->name, old->name)
            ->hint = text_format(
            plan->arena, "if it was renamed, add 'renamed_from: %s' to keep its rows and offsets",
            old->name);
        follow(plan->arena, vanished, old->relation, source->relation);
    }
}

static void suggest_model(Plan *plan, RemovedModels *vanished, const PlanEntry *entry)
{
    const Model *model = entry->change.model;
    EACH(i, *vanished) {
        RemovedModel old = vanished->items[i];
        if (!old.name || !sql_statements_equal(old.query, sql_text(entry->change.sql)))
            continue;
        plan_warn(plan, model, CODE_LOOKS_RENAMED, model_ordinary_name(model),
                  "model '%s' is new, and has the query of '%s', which the project no longer has",
                  model->name, old.name)
            ->hint = text_format(
            plan->arena,
            "if it was renamed, add 'renamed_from \"%s\"' to its header to keep its rows",
            old.name);
        vanished->items[i].name = NULL;
        follow(plan->arena, vanished, old.relation, model_ordinary_name(model));
        return;
    }
}

void renames_suggest(Plan *plan)
{
    RemovedModels vanished = vanished_models(plan);
    EACH(i, plan->sources) {
        const SourcePlan *source_plan = plan->sources.items[i];
        if (source_is_managed(source_plan->source) && !source_plan->landing_table)
            suggest_source(plan, &vanished, source_plan->source);
    }
    EACH(i, plan->entries) {
        if (!plan->entries.items[i]->change.baseline.sql)
            suggest_model(plan, &vanished, plan->entries.items[i]);
    }
}
