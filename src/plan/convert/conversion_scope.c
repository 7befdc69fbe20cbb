#include "plan/convert/conversion_scope.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"
#include "plan/changes/flaws.h"
#include "plan/convert/codes.h"
#include "plan/selection.h"
#include "resource/all_table.h"

static bool take_pipeline(bool *chosen, const Pipeline *pipeline)
{
    bool has_grown = false;
    EACH(i, pipeline->models) {
        has_grown |= !chosen[pipeline->models.items[i]->index];
        chosen[pipeline->models.items[i]->index] = true;
    }
    return has_grown;
}

/* `other` may be NULL. */
static bool link(bool *chosen, const Model *model, const Model *other)
{
    if (!other || chosen[model->index] == chosen[other->index])
        return false;
    return take_pipeline(chosen, chosen[model->index] ? other->pipeline : model->pipeline);
}

/* No model can read one of the other mode, so whole pipelines go, with all that they are tied to.
 */
static const bool *choose_pipelines(Diags *diags, const Manifest *manifest, const Strings *select)
{
    bool *chosen = selection_resolve(diags, manifest, select);
    EACH(i, manifest->models) {
        if (chosen[i] || select->count == 0)
            take_pipeline(chosen, manifest->models.items[i]->pipeline);
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        EACH(i, manifest->models) {
            const Model *model = manifest->models.items[i];
            has_grown |= link(chosen, model, model->into);
            EACH(j, model->inputs)
                has_grown |= link(chosen, model, model->inputs.items[j].model);
        }
    }
    return chosen;
}

/* A stable view that somebody has edited is for `repair`. */
static bool is_live_in_other_mode(const Catalog *catalog, const Model *model)
{
    const Relation *holder = catalog_relation(catalog, model->relation);
    if (model->pipeline->mode == MODE_DIRECT)
        return stable_view_target(holder);
    if (relation_is(holder, "View"))
        return !stable_view_target(holder) && !ledger_last_bound(catalog->ledger, holder->name);
    return holder || catalog_relation(catalog, model->view);
}

static bool has_kind_of(const Relation *relation, const Model *model)
{
    if (model->kind->has_table || model->into)
        return text_ends_with(relation->engine, "MergeTree") || relation_is(relation, "Null");
    return relation_is(relation, model->kind->is_looked_up ? "Dictionary" : "View");
}

/* A version that is not the published one would change under its reader. */
static const char *find_stale_read(const Catalog *catalog, const Relation *reader)
{
    for (size_t i = 0; reader && i < reader->reads.count; i++) {
        const Relation *read = reader->reads.items[i];
        if (deployment_of(read->name) &&
            catalog_published(catalog, ordinary_name(catalog->arena, read->name)) != read)
            return text_format(catalog->arena, "it reads '%s', which is no longer published",
                               read->name);
    }
    return NULL;
}

/* What the other mode's records could not carry over, or NULL. */
static const char *find_obstacle(const Catalog *catalog, const Change *change)
{
    const Baseline *baseline = &change->baseline;
    const Model *model = change->model;
    if (!baseline->relation || !has_kind_of(baseline->relation, model) ||
        (baseline->view && baseline->view->target != baseline->relation))
        return "its kind or its relation has changed since it was built";
    if (baseline->flaw)
        return baseline->flaw;
    if (baseline->is_unfinished)
        return "a build left it unfinished";
    if (baseline->is_unreadable)
        return "the records of its last build cannot be read";
    bool has_lost_view = model->kind->has_view && !baseline->view;
    if (!baseline->sql && !has_lost_view)
        return "there is no record of its last build";
    return find_stale_read(catalog, model->kind->has_view ? baseline->view : baseline->relation);
}

static bool check_model(const Catalog *catalog, Diags *diags, const Change *change)
{
    const Model *model = change->model;
    const Relation *holders[] = {catalog_relation(catalog, model->relation), change->baseline.view};
    for (size_t i = 0; i < COUNT(holders); i++) {
        Owner owner = owner_of(catalog, holders[i], model);
        if (owner.kind == OWNER_THIS_PROJECT)
            continue;
        owner_refuse(diags, model->span, catalog, holders[i], owner,
                     text_format(diags->arena, "model '%s' needs its name", model->name), NULL);
        return false;
    }
    const char *obstacle = find_obstacle(catalog, change);
    if (obstacle)
        diag_hint(diag_error(diags, CODE_CANNOT_CONVERT, model->span,
                             "model '%s' cannot be converted: %s", model->name, obstacle),
                  "set the mode back, %s, and then change the mode again",
                  model->pipeline->mode == MODE_VIRTUAL
                      ? "run 'stb build --changed'"
                      : "build it with --select and --full-refresh, promote that");
    return !obstacle;
}

static void put_name(Conversion *conversion, NameChange change)
{
    NameChange *kept = NEW(conversion->plan->arena, NameChange);
    *kept = change;
    map_put(&conversion->names, change.live->name, kept);
}

/* `live` may be NULL. */
static void add_relation(Conversion *conversion, ConvertedModel *converted, const Relation *live,
                         const char *ordinary)
{
    Arena *arena = conversion->plan->arena;
    if (!live)
        return;
    const char *name = converted_to_virtual(converted)
                           ? physical_name(arena, ordinary, conversion->deployment_id)
                           : ordinary;
    PUSH(arena, converted->relations, (Relation *)live);
    put_name(conversion, (NameChange){live, name, converted});
    const Relation *all = agreement_all_table(conversion->plan->catalog, live->name);
    if (all)
        put_name(conversion, (NameChange){all, shards_all_name(arena, name), converted});
}

static void add_model(Conversion *conversion, const Change *change)
{
    Arena *arena = conversion->plan->arena;
    const Model *model = change->model;
    const Baseline *baseline = &change->baseline;
    ConvertedModel *converted = NEW(arena, ConvertedModel);
    *converted = (ConvertedModel){
        model, *change,
        .dead_letter_view = dead_letters_view_of(arena, conversion->plan->catalog, model,
                                                 deployment_of(baseline->relation->name)),
        .is_pending = change_is_edit(change) || !baseline_is_sound(baseline)};
    add_relation(conversion, converted, model->into ? NULL : baseline->relation, model->relation);
    add_relation(conversion, converted, baseline->view, model->view);
    add_relation(conversion, converted, converted->dead_letter_view,
                 text_format(arena, "mv__%s" DEAD_LETTERS_SUFFIX, model->name));
    PUSH(arena, conversion->models, converted);
}

/* The materialized views are created where nothing is; the rest take a stable view's place. */
static void check_new_names(const Conversion *conversion, Diags *diags)
{
    const Catalog *catalog = conversion->plan->catalog;
    EACH(i, conversion->names.entries) {
        const NameChange *change = conversion->names.entries.items[i].value;
        const Relation *holder = catalog_relation(catalog, change->name);
        if (holder && relation_is(change->live, "MaterializedView"))
            diag_hint(diag_error(diags, CODE_IN_THE_WAY_OF_CONVERSION, change->owner->model->span,
                                 "'%s' exists, and model '%s' needs its name", holder->name,
                                 change->owner->model->name),
                      "give it another name first");
    }
}

void conversion_choose(Conversion *conversion, Diags *diags, const Strings *select, const char *id)
{
    const Plan *plan = conversion->plan;
    const bool *chosen = choose_pipelines(diags, plan->project, select);
    EACH(i, plan->project->models) {
        const Model *model = plan->project->models.items[i];
        if (!chosen[i] || !is_live_in_other_mode(plan->catalog, model))
            continue;
        bool to_virtual = model->pipeline->mode == MODE_VIRTUAL;
        Change change = change_of(
            plan->arena, model,
            to_virtual ? baseline_in_place(plan->arena, plan->project, plan->catalog, model)
                       : baseline_published(plan->arena, plan->catalog, model));
        /* A feeder that has not been built has nothing of its own. */
        if ((model->into && !change.baseline.view) || !check_model(plan->catalog, diags, &change))
            continue;
        if (to_virtual)
            conversion->deployment_id = id;
        add_model(conversion, &change);
    }
    check_new_names(conversion, diags);
}
