/* Every object is made again from its live definition, so that an edit which is waiting, an older
 * deployment and a leftover all stay what they are. */
#include "plan/rename/rename.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"
#include "plan/cutover.h"
#include "plan/rename/rename_records.h"
#include "plan/rewire/codes.h"
#include "plan/rewire/rewire_check.h"
#include "plan/rewire/rewire_records.h"
#include "plan/scope.h"
#include "plan/steps/common.h"
#include "plan/steps/consumer.h"
#include "plan/steps/model_objects.h"
#include "plan/steps/optional_records.h"
#include "resource/all_table.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"

typedef struct {
    Plan *plan;
    Diags *diags;
    const Manifest *before;
    Rewiring *rewiring;
    NewNames ordinary, names; /* the second has only live relations, those of deployments too */
    Map models;               /* of `before`, by the name of each of their objects */
    Strings relinked;
} Renaming;

static void add_name(Renaming *renaming, const char *from, const char *to)
{
    if (!text_equal(from, to))
        map_put(&renaming->ordinary.relations, from, to);
}

/* Whatever kind of model it was or is, it may have these. */
static void add_names(Renaming *renaming, const Rename *rename)
{
    Arena *arena = renaming->plan->arena;
    if (!text_equal(rename->from, rename->to))
        map_put(&renaming->ordinary.owners, rename->from, rename->to);
    add_name(renaming, rename->from_relation, rename->to_relation);
    if (rename->from_relation && renaming->plan->catalog->topology.cluster)
        add_name(renaming, shards_all_name(arena, rename->from_relation),
                 shards_all_name(arena, rename->to_relation));
    static const char *const suffixes[] = {"", DEAD_LETTERS_SUFFIX};
    for (size_t i = 0; i < COUNT(suffixes); i++)
        add_name(renaming, text_format(arena, "mv__%s%s", rename->from, suffixes[i]),
                 text_format(arena, "mv__%s%s", rename->to, suffixes[i]));
    if (rename->pipeline)
        return;
    const Source *old = manifest_source(renaming->before, rename->from),
                 *new = manifest_source(renaming->plan->manifest, rename->to);
    add_name(renaming, old->kafka.table, new->kafka.table);
    for (InboxPart part = 0; part < INBOX_PARTS; part++)
        add_name(renaming, inbox_name(arena, old, part), inbox_name(arena, new, part));
}

static bool is_ours(const Renaming *renaming, const Relation *relation)
{
    const Model *model =
        map_get(&renaming->models, ordinary_name(renaming->plan->arena, relation->name));
    return relation->engine &&
           owner_of(renaming->plan->catalog, relation, model).kind == OWNER_THIS_PROJECT;
}

static void find_live_names(Renaming *renaming)
{
    const Catalog *catalog = renaming->plan->catalog;
    Arena *arena = catalog->arena;
    renaming->names.owners = renaming->ordinary.owners;
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        const char *to =
            map_get(&renaming->ordinary.relations, ordinary_name(arena, relation->name));
        if (!to || !is_ours(renaming, relation))
            continue;
        if (deployment_of(relation->name))
            to = physical_name(arena, to, deployment_of(relation->name));
        map_put(&renaming->names.relations, relation->name, to);
        if (catalog_relation(catalog, to))
            diag_error(renaming->diags, CODE_CANNOT_RENAME, NOWHERE,
                       "'%s' cannot become '%s': that name is taken", relation->name, to);
    }
}

static const Model *direct_dictionary(const Renaming *renaming, const Relation *relation)
{
    const Model *model = map_get(&renaming->models, relation->name);
    return model && model->kind->is_looked_up && relation_is(relation, "Dictionary") ? model : NULL;
}

/* An adopted dictionary may name its input in ways of its own. Its model means the same. */
static bool reads_renamed_by_hand(const Renaming *renaming, const Relation *relation)
{
    const Model *model = direct_dictionary(renaming, relation);
    if (!model ||
        !baseline_in_place(renaming->plan->arena, renaming->before, renaming->plan->catalog, model)
             .is_adopted)
        return false;
    bool is_affected = map_get(&renaming->names.relations, relation->name);
    EACH(i, model->inputs) {
        const char *input = input_relation(&model->inputs.items[i]);
        is_affected |= input && map_get(&renaming->names.relations, input);
    }
    return is_affected;
}

static Statement successor_of(Renaming *renaming, const Relation *relation)
{
    Plan *plan = renaming->plan;
    if (reads_renamed_by_hand(renaming, relation)) {
        const char *old = direct_dictionary(renaming, relation)->name,
                   *name = map_get(&renaming->names.owners, old);
        const Model *model = manifest_model(plan->manifest, name ? name : old);
        return object_creation(plan, model_object_named(plan->arena, model, model->relation));
    }
    Statement creation = relinked_creation(plan, relation, &renaming->names);
    if (!creation.sql)
        diag_error(
            renaming->diags, CODE_CANNOT_RENAME, NOWHERE,
            "'%s' would have to be made again, and has a secret that the project does not give",
            relation->name);
    return creation;
}

static bool needs_successor(const Renaming *renaming, const Relation *relation)
{
    return relation->engine && text_equal(relation->database, renaming->plan->catalog->database) &&
           (relation_is_query(relation) || relation_is(relation, "MaterializedView") ||
            relation_is(relation, "Distributed")) &&
           !strings_contain(&renaming->relinked, relation->name) &&
           (relation_needs_relinking(renaming->plan, relation, &renaming->names) ||
            reads_renamed_by_hand(renaming, relation)) &&
           is_ours(renaming, relation);
}

/* After what it reads. Whatever has the old name is dropped before that. */
static void add_successor(Renaming *renaming, const Relation *relation, Relations *displaced)
{
    Plan *plan = renaming->plan;
    if (!needs_successor(renaming, relation))
        return;
    PUSH(plan->arena, renaming->relinked, relation->name);
    EACH(i, relation->reads)
        add_successor(renaming, relation->reads.items[i], displaced);
    Statement successor = successor_of(renaming, relation);
    if (relation_is(relation, "MaterializedView")) {
        rewiring_replace(renaming->rewiring, relation, successor);
        return;
    }
    INSIDE(&plan->workflow, &renaming->rewiring->while_still)
        workflow_add(&plan->workflow, successor);
    if (map_get(&renaming->names.relations, relation->name))
        PUSH(plan->arena, *displaced, (Relation *)relation);
}

static void add_relations(Renaming *renaming)
{
    Plan *plan = renaming->plan;
    const Catalog *catalog = plan->catalog;
    Relations displaced = {0};
    EACH(i, catalog->relations.entries)
        add_successor(renaming, catalog->relations.entries.items[i].value, &displaced);
    for (size_t i = displaced.count; i-- > 0;) {
        INSIDE(&plan->workflow, &renaming->rewiring->afterwards) {
            Statement *drop =
                add_drop(&plan->workflow, catalog, PHASE_TEARDOWN, displaced.items[i]->name);
            PUSH(plan->arena, drop->settings, despite_dictionaries);
        }
    }
    EACH(i, renaming->names.relations.entries) {
        const Relation *old =
            catalog_relation(catalog, renaming->names.relations.entries.items[i].key);
        const char *name = renaming->names.relations.entries.items[i].value;
        bool is_table =
            !strings_contain(&renaming->relinked, old->name) && !relation_is(old, "Kafka");
        if (is_table) {
            rewiring_move(renaming->rewiring, (TableMove){old, name, .is_old_name_dropped = true});
            add_copy_removal(renaming->rewiring, old->name);
        }
        if ((is_table && !inbox_source_of(name)) ||
            (relation_is_query(old) && !stable_view_target(old)))
            add_stamp(renaming->rewiring, name, comment_after_rename(catalog, old, name), true);
    }
}

/* A Kafka table without a view reads nothing, so it is paused only while its view is dropped. It
 * keeps its settings and its group, and where it can be stopped, its partitions too. */
static void add_consumer(Renaming *renaming, const Source *source)
{
    Plan *plan = renaming->plan;
    Workflow *workflow = &plan->workflow;
    Rewiring *rewiring = renaming->rewiring;
    const Relation *consumer = catalog_relation(plan->catalog, source->kafka.table);
    const Relation *view = catalog_relation(plan->catalog, source->kafka.view);
    if (view) {
        PUSH(plan->arena, renaming->relinked, view->name);
        rewiring_drop(rewiring, view);
        INSIDE(workflow, &rewiring->first)
            add_drop(workflow, plan->catalog, PHASE_TEARDOWN, view->name);
        INSIDE(workflow, &rewiring->afterwards)
            workflow_add(workflow, successor_of(renaming, view));
    }
    if (!consumer)
        return;
    SourcePlan source_plan = {source, consumer,
                              .stuck = condition_new(workflow, "stuck", source->name)};
    const Condition *is_renamed = condition_new(workflow, "renamed", source->name);
    Sql table = plan_table(plan, new_name_of(&renaming->names, consumer->name));
    INSIDE(workflow, &rewiring->last_preparations)
        add_pause(plan, &source_plan, 0);
    INSIDE(workflow, &rewiring->while_still) {
        WHEN(workflow, rewiring->resumed)
            workflow_add_test(workflow,
                              plan_statement(plan, PHASE_BOUNDARY, "look_for", consumer->name,
                                             SQL_FORMAT(plan->arena, "EXISTS TABLE ?", table)),
                              is_renamed);
        UNLESS(workflow, is_renamed) {
            add_release(plan, &source_plan);
            workflow_add(workflow,
                         plan_statement(plan, PHASE_REALIZATION, "rename", consumer->name,
                                        SQL_FORMAT(plan->arena, "RENAME TABLE ? TO ?",
                                                   plan_table(plan, consumer->name), table)))
                ->grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE, .relation = consumer->name};
        }
    }
}

/* A view may read other shards, so none is to use a new name, or lose an old one, before the rest.
 */
static void add_barriers(const Renaming *renaming)
{
    Plan *plan = renaming->plan;
    INSIDE(&plan->workflow, &renaming->rewiring->while_still)
        add_swap_barrier(&plan->workflow, plan->catalog, 1);
    INSIDE(&plan->workflow, &renaming->rewiring->afterwards)
        add_swap_barrier(&plan->workflow, plan->catalog, 2);
}

static void check_old_names(const Renaming *renaming)
{
    const Catalog *catalog = renaming->plan->catalog;
    EACH(i, renaming->names.relations.entries) {
        const Relation *old =
            catalog_relation(catalog, renaming->names.relations.entries.items[i].key);
        bool is_of_model =
            map_get(&renaming->models, old->name) && !relation_is(old, "MaterializedView");
        rewire_check_name_is_unused(
            catalog, renaming->diags, old, &renaming->relinked,
            is_of_model ? text_format(catalog->arena,
                                      "keep that name with 'relation_name \"%s\"' in the model's "
                                      "header, or make its user a model",
                                      old->name)
                        : "make its user a model");
    }
    rewire_check_alter_grants(catalog, renaming->diags);
}

static void check_finished(const Renaming *renaming, const Rename *rename)
{
    const Fingerprint *record = map_get(&renaming->plan->catalog->fingerprints, rename->from);
    if (rename->pipeline && record && record->is_unfinished)
        diag_error(renaming->diags, CODE_CANNOT_RENAME, NOWHERE,
                   "model '%s' cannot be renamed while it is unfinished", rename->from)
            ->hint = "'stb build --changed' finishes it, and then renames it";
}

Plan *plan_renames(Diags *diags, const Manifest *before, const Catalog *catalog, bool is_trial)
{
    Arena *arena = diags->arena;
    size_t errors = diags->errors;
    Plan *plan = plan_new(arena, &in_place_cutover, before->renamed, catalog, &(PlanRequest){0});
    plan->fills_first = true;
    Renaming renaming = {plan,
                         diags,
                         before,
                         rewiring_begin(plan, NULL),
                         {{.arena = arena}, {.arena = arena}},
                         .names.relations.arena = arena,
                         .models.arena = arena};
    renaming.rewiring->overlooks_stuck_sources = is_trial;
    EACH(i, before->models) {
        Objects objects = model_objects(arena, before->models.items[i], catalog->topology.cluster);
        EACH(j, objects)
            map_put(&renaming.models, objects.items[j].name, before->models.items[i]);
    }
    EACH(i, before->renames) {
        add_names(&renaming, &before->renames.items[i]);
        if (!is_trial)
            check_finished(&renaming, &before->renames.items[i]);
    }
    find_live_names(&renaming);
    add_barriers(&renaming);
    EACH(i, before->renames) {
        if (!before->renames.items[i].pipeline)
            add_consumer(&renaming, manifest_source(before, before->renames.items[i].from));
    }
    add_relations(&renaming);
    check_old_names(&renaming);
    if (diags->errors > errors)
        return NULL;
    add_table_if_absent(plan, FINGERPRINTS_TABLE);
    add_rename_records(renaming.rewiring, before, &renaming.ordinary);
    plan->workflow.aftermath = "nothing was renamed";
    return rewiring_add(renaming.rewiring, diags) ? plan : NULL;
}
