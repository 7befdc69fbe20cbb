#include "plan/changes/baseline.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ledger.h"
#include "plan/changes/fingerprint.h"
#include "plan/changes/flaws.h"
#include "plan/changes/inherited_record.h"

/* ClickHouse would wait for it for ever. */
static const char *awaited_in_vain(Arena *arena, const Catalog *catalog, const Model *model)
{
    const Relation *view = catalog_relation(catalog, model->view);
    Models earlier = model_refreshed_inputs(arena, model);
    for (size_t i = 0; view && model_is_scheduled(model) && i < view->awaited.count; i++) {
        bool is_refreshed = false;
        EACH(j, earlier)
            is_refreshed |= text_equal(earlier.items[j]->view, view->awaited.items[i]);
        if (!is_refreshed)
            return view->awaited.items[i];
    }
    return NULL;
}

static const char *fault_in_place(Arena *arena, const Catalog *catalog, const Model *model)
{
    const char *awaited = awaited_in_vain(arena, catalog, model);
    if (awaited)
        return text_format(arena, "it waits for '%s', which no longer refreshes before it",
                           awaited);
    if (!model->dead_letter_view)
        return dead_letters_view_of(arena, catalog, model, NULL)
                   ? "it still has a view of dead letters"
                   : NULL;
    if (!catalog_relation(catalog, model->dead_letter_view))
        return "its view of dead letters is missing";
    return catalog_metadata(catalog, DEAD_LETTERS_TABLE)
               ? NULL
               : "the table of its dead letters is missing";
}

static void add_fingerprint(Arena *arena, Baseline *baseline, const Model *model,
                            const Fingerprint *fingerprint)
{
    RecordedModel *recorded = NEW(arena, RecordedModel);
    *recorded = fingerprint_read(arena, fingerprint->metadata);
    baseline->sql = fingerprint->sql;
    baseline->hash = fingerprint->hash;
    baseline->metadata = fingerprint->metadata;
    baseline->declared = &recorded->storage;
    baseline->details = recorded->details;
    baseline->compares_comments &= recorded->has_comments;
    baseline->refresh = recorded->refresh;
    baseline->quarantines = recorded->quarantines;
    baseline->is_adopted = recorded->is_adopted;
    baseline->query_since = recorded->query_since;
    /* Fingerprints go by the model's name, which another project may use for another relation. */
    if (recorded->relation &&
        !text_equal(recorded->relation, model->into ? model->view : model->relation)) {
        baseline->fault = "its last build was of another relation";
        baseline->declared = NULL;
        baseline->details = (TableSpec){0};
    }
}

/* A fingerprint proves nothing about what exists, so the catalog has a say too. */
Baseline baseline_in_place(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                           const Model *model)
{
    const Fingerprint *latest = map_get(&catalog->fingerprints, model->name);
    if (latest && latest->is_inherited)
        latest = inherited_fingerprint(arena, manifest, catalog, model, latest);
    const Relation *relation = catalog_relation(catalog, model->relation);
    const Relation *view = catalog_relation(catalog, model->view);
    Baseline baseline = {relation,
                         view,
                         .is_missing = !relation || (model->view && !view),
                         .is_unfinished = latest && latest->is_unfinished,
                         .flaw = cluster_model_flaw(catalog, relation),
                         .fault = fault_in_place(arena, catalog, model),
                         .is_unreadable = catalog->fingerprints_error != NULL,
                         .table = model->into ? NULL : relation,
                         .compares_comments = latest && latest->hash && catalog->alters_storage,
                         .refresh = sql_text(model_refresh(arena, model)),
                         .quarantines = model->dead_letter_view != NULL};
    if (!baseline.flaw)
        baseline.flaw =
            dead_letters_flaw(catalog, catalog_relation(catalog, model->dead_letter_view));
    if (latest && latest->hash)
        add_fingerprint(arena, &baseline, model, latest);
    return baseline;
}

/* Why a published model that is as the project says still has to be replaced, or NULL. */
static const char *published_fault(Arena *arena, const Catalog *catalog, const Model *model,
                                   const Relation *reader)
{
    if (!reader)
        return "its materialized view is missing";
    if (model->dead_letter_view && !catalog_metadata(catalog, DEAD_LETTERS_TABLE))
        return "the table of its dead letters is missing";
    EACH(i, reader->reads) {
        const Relation *read = reader->reads.items[i];
        if (deployment_of(read->name) &&
            catalog_published(catalog, ordinary_name(arena, read->name)) != read)
            return text_format(arena, "it reads %s, which is no longer published", read->name);
    }
    const ObjectRecord *record = map_get(&catalog->ledger->objects, reader->name);
    if (model->kind->is_looked_up && record &&
        !text_equal(record->fingerprint, relation_fingerprint(arena, model)))
        return "its key, layout or lifetime changed";
    if (reader->is_refreshable != model_is_pulled(model) ||
        (reader->is_refreshable && record &&
         !text_equal(record->fingerprint, view_fingerprint(arena, model))))
        return "its refresh schedule changed";
    return NULL;
}

bool relation_suits_model(const Relation *relation, const Model *model)
{
    if (model->kind->has_table || model->into)
        return text_ends_with(relation->engine, "MergeTree") || relation_is(relation, "Null");
    return relation_is(relation, model->kind->is_looked_up ? "Dictionary" : "View");
}

/* A model that was renamed, and kept its relation_name, has a view of another name. */
static const Relation *published_view(const Catalog *catalog, const Relation *published,
                                      const Model *model)
{
    if (!model->view)
        return NULL;
    const Relation *named = catalog_relation(
        catalog, physical_name(catalog->arena, model->view, deployment_of(published->name)));
    if (named && named->target == published)
        return named;
    return model->mixes_streams ? NULL : physical_writer(published);
}

/* A seed has no view whose record could hold its query, so that of its table does. */
static void take_seed_record(Arena *arena, Baseline *baseline, const ObjectRecord *table)
{
    baseline->sql = table ? relation_details_query(arena, table->query) : NULL;
    baseline->hash = baseline->sql ? hash_text(arena, baseline->sql) : NULL;
    if (!baseline->sql)
        baseline->fault = "it was not built from a seed";
}

Baseline baseline_published(Arena *arena, const Catalog *catalog, const Model *model)
{
    const Relation *published = catalog_published(catalog, model->relation);
    if (!published || !relation_suits_model(published, model))
        return (Baseline){.is_missing = true};

    const Map *records = &catalog->ledger->objects;
    const Relation *view = published_view(catalog, published, model);
    const Relation *reader = model->kind->has_view ? view : published;
    const Relation *dead_letter_view =
        dead_letters_view_of(arena, catalog, model, deployment_of(published->name));
    const ObjectRecord *table = map_get(records, published->name);
    const ObjectRecord *query = reader ? map_get(records, reader->name) : NULL;
    bool has_query = query && *query->query && !model->seed;
    Baseline baseline = {
        published,
        view,
        .is_missing = !model->kind->has_table && !has_query,
        .flaw = cluster_model_flaw(catalog, published),
        .fault = published_fault(arena, catalog, model, reader),
        .sql = has_query ? query->query : NULL,
        .hash = has_query ? hash_text(arena, query->query) : NULL,
        .is_adopted = table && record_is_adopted(table->query),
        .table = model->kind->has_table ? published : NULL,
        .is_unedited = table && text_equal(table->fingerprint, relation_fingerprint(arena, model)),
        .details = relation_details_read(arena, table ? table->query : ""),
        .refresh = sql_text(model_refresh(arena, model)),
        .quarantines = dead_letter_view != NULL};
    if (model->seed)
        take_seed_record(arena, &baseline, table);
    if (!baseline.flaw)
        baseline.flaw = dead_letters_flaw(catalog, dead_letter_view);
    return baseline;
}

const Relation *published_input(const Catalog *catalog, const Input *input)
{
    return input->model ? catalog_published(catalog, input->model->relation)
                        : catalog_relation(catalog, input->source->relation);
}

bool baseline_is_sound(const Baseline *baseline)
{
    return !baseline->is_missing && !baseline->is_unfinished && !baseline->flaw && !baseline->fault;
}
