#include "plan/convert/conversion_records.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/driver.h"
#include "catalog/live_table.h"
#include "plan/changes/fingerprint.h"
#include "plan/cutover/staging.h"
#include "plan/deployments/rebinding.h"
#include "plan/rewire/rewire_records.h"
#include "plan/steps/common.h"
#include "plan/steps/deployment_records.h"
#include "plan/steps/model_records.h"

#include <string.h>

/* No model's query equals it, so the next build replaces the model. */
#define NO_QUERY "SELECT 'rows may be missing'"

static Strings key_of(Arena *arena, const char *key)
{
    Strings parts = {0};
    if (key)
        PUSH(arena, parts, key);
    return parts;
}

static Columns columns_as_built(Arena *arena, const Columns *live, const Columns *details)
{
    Columns columns = {0};
    EACH(i, *live) {
        const Column *detailed = columns_find(details, live->items[i].name);
        Column column = detailed ? *detailed : (Column){.name = live->items[i].name};
        column.type = column.type ? column.type : live->items[i].type;
        PUSH(arena, columns, column);
    }
    return columns;
}

static void take_storage(Arena *arena, Model *built, const Baseline *baseline,
                         const TableSpec *live)
{
    const TableSpec *storage = baseline->declared ? baseline->declared : live;
    built->engine = storage->engine;
    built->stores_nothing = relation_is(baseline->relation, "Null");
    built->order_by = key_of(arena, storage->order_by);
    built->partition_by = storage->partition_by;
    built->ttl = storage->ttl;
    built->settings = storage->settings;
    built->table_columns = columns_as_built(arena, &live->columns, &baseline->details.columns);
    built->primary_key = key_of(arena, baseline->details.primary_key);
    built->sample_by = baseline->details.sample_by;
    built->elements = baseline->details.elements;
    built->options = baseline->details.options;
}

/* A virtual build records only a hash of the schedule, so the live view has to say which it was. */
static const char *refresh_as_built(const Catalog *catalog, const Change *change)
{
    const Relation *view = change->baseline.view;
    const ObjectRecord *record = view ? map_get(&catalog->ledger->objects, view->name) : NULL;
    if (!record || text_equal(record->fingerprint, view_fingerprint(catalog->arena, change->model)))
        return change->baseline.refresh;
    return view->is_refreshable ? text_format(catalog->arena, "%s%s", view->schedule,
                                              view->replaces_target ? "" : " APPEND")
                                : NULL;
}

/* A driving input for which model_refresh gives `refresh`. */
static const Input *input_with_refresh(Arena *arena, const char *refresh)
{
    if (!refresh || !text_starts_with(refresh, "EVERY "))
        return NULL;
    Source *source = NEW(arena, Source);
    *source = (Source){.kind = SOURCE_SCHEDULE, .schedule.interval = refresh + strlen("EVERY ")};
    Input *input = NEW(arena, Input);
    input->source = source;
    return input;
}

/* Only its fingerprint says that a published dictionary had another key, layout or lifetime. */
static bool is_edited_dictionary(const Catalog *catalog, const Change *change)
{
    const ObjectRecord *record =
        map_get(&catalog->ledger->objects, change->baseline.relation->name);
    return change->model->kind->is_looked_up && record &&
           !text_equal(record->fingerprint, relation_fingerprint(catalog->arena, change->model));
}

/* The model as far as its records go, but without the edits that no build has applied. */
static const Model *model_as_built(const Catalog *catalog, const ConvertedModel *converted)
{
    Arena *arena = catalog->arena;
    const Change *change = &converted->change;
    const Relation *relation = change->baseline.relation;
    Model *built = NEW(arena, Model);
    *built = *converted->model;
    built->query = (Query){
        .text = span_of_text(arena, change->baseline.sql ? change->baseline.sql : NO_QUERY)};
    built->driving = input_with_refresh(arena, refresh_as_built(catalog, change));
    built->dead_letter_view = converted->dead_letter_view
                                  ? text_format(arena, "mv__%s" DEAD_LETTERS_SUFFIX, built->name)
                                  : NULL;
    if (built->into)
        return built;
    TableSpec declared = model_table_spec(arena, built);
    TableSpec live = live_table_spec(arena, relation, &declared);
    if (change->edits.count > 0 || is_edited_dictionary(catalog, change))
        take_storage(arena, built, &change->baseline, &live);
    built->description = relation_description(catalog, relation);
    if (relation->create_sql)
        built->table_columns =
            table_with_comments(arena, &(TableSpec){.columns = built->table_columns}, &live)
                .columns;
    return built;
}

/* The search for lost history compares the ages of a view and its input, and the view is about to
 * be new. */
static bool may_predate_input(Arena *arena, const Baseline *baseline)
{
    const Relation *view = baseline->view, *input = view ? view_driver(arena, view) : NULL;
    return baseline->is_adopted || (input && input->modified_at > view->modified_at);
}

static Change change_as_built(const Catalog *catalog, const ConvertedModel *converted)
{
    const Model *built = model_as_built(catalog, converted);
    const char *sql = span_text(catalog->arena, built->query.text);
    return (Change){built,
                    {.is_adopted = may_predate_input(catalog->arena, &converted->change.baseline)},
                    .sql = sql_parsed(sql),
                    .hash = hash_text(catalog->arena, sql)};
}

/* What a deployment records of the table, if it has to say that too; else NULL. */
static const char *details_if_adopted(Arena *arena, const Change *change)
{
    return change->baseline.is_adopted
               ? record_as_adopted(arena, relation_details(arena, change->model))
               : NULL;
}

static bool reads_model(const Model *model)
{
    EACH(i, model->inputs) {
        if (model->inputs.items[i].model)
            return true;
    }
    return false;
}

static void add_object_rows(const Conversion *conversion, bool is_spoiled)
{
    Plan *plan = conversion->plan;
    SqlList rows = {0};
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        if (!converted_to_virtual(converted))
            continue;
        Change change = change_as_built(plan->catalog, converted);
        change.sql = is_spoiled ? LITERAL(NO_QUERY) : change.sql;
        change.record = details_if_adopted(plan->arena, &change);
        object_rows_add(plan->arena, &rows, &(Candidate){change.model, .change = change},
                        conversion->deployment_id, !reads_model(converted->model));
    }
    if (rows.count > 0)
        object_rows_record(&plan->workflow, plan->catalog, conversion->deployment_id, &rows);
}

static void add_fingerprint_rows(const Conversion *conversion, bool is_finished)
{
    Plan *plan = conversion->plan;
    PlanEntries entries = {0};
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        if (converted_to_virtual(converted))
            continue;
        Change change = change_as_built(plan->catalog, converted);
        PlanEntry *entry = stamped_entry(plan, &change);
        /* A view is made again as it was, and so gets no stamp if it had none. */
        if (relation_is(converted->change.baseline.relation, "View"))
            entry->live = converted->change.baseline.relation;
        PUSH(plan->arena, entries, entry);
    }
    if (entries.count > 0)
        add_required_record(&plan->workflow, plan->catalog, PHASE_PREPARATION,
                            is_finished ? "record_fingerprints" : "mark_unfinished",
                            FINGERPRINTS_TABLE, fingerprint_rows(plan, &entries, is_finished));
}

static const char *lineage_mode(const Conversion *conversion)
{
    const char *mode = NULL;
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        if (converted_to_virtual(converted) && converted->model->source)
            mode = lineage_mode_with(mode, converted->model->source);
    }
    return mode ? mode : boundary_mode_names[BOUNDARY_OFFSETS];
}

/* There is no mark of its beginning, since recovery drops the views of a deployment that has only
 * that one. */
void add_conversion_records(const Conversion *conversion)
{
    Plan *plan = conversion->plan;
    const char *id = conversion->deployment_id;
    add_fingerprint_rows(conversion, true);
    if (!id)
        return;
    add_metadata_table(&plan->workflow, plan->catalog, PHASE_PREPARATION, PUBLICATIONS_TABLE);
    add_object_rows(conversion, false);
    add_deployment_record(&plan->workflow, plan->catalog, id, hash_text(plan->arena, id),
                          lineage_mode(conversion));
    add_deployment_mark(&plan->workflow, plan->catalog, PHASE_PREPARATION, id, MARK_FINISHED);
}

/* Without a deployment of its own, it goes by that of the last publication, whose place it takes.
 */
void add_conversion_publication(const Conversion *conversion, const Condition *spoiled)
{
    Plan *plan = conversion->plan;
    WHEN(&plan->workflow, spoiled) {
        add_object_rows(conversion, true);
        add_fingerprint_rows(conversion, false);
    }
    Bindings rows = {0};
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        const NameChange *change =
            conversion_name_change(conversion, converted->change.baseline.relation);
        if (!converted->model->into)
            PUSH(plan->arena, rows,
                 (Binding){converted->model->relation,
                           converted_to_virtual(converted) ? change->name : ""});
    }
    if (rows.count > 0 &&
        (conversion->deployment_id || conversion->inventory->ledger->publications.count > 0))
        add_publication_record(&plan->workflow, conversion->inventory, conversion->deployment_id,
                               OPERATION_CONVERT, &rows)
            ->grants = (Grants){
            MAY_INSERT, .relation = catalog_metadata_name(plan->catalog, PUBLICATIONS_TABLE)};
}
