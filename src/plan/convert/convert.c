/* Every name that a reader can hold answers at each moment. A table that moves leaves a copy under
 * its old name, and the old views and dictionaries stay until their successors are there. Only then
 * do the old names become stable views, or go. */
#include "plan/convert/convert.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "plan/convert/codes.h"
#include "plan/convert/conversion_records.h"
#include "plan/convert/conversion_scope.h"
#include "plan/convert/neighbours.h"
#include "plan/cutover.h"
#include "plan/rewire/query_wait.h"
#include "plan/rewire/relink.h"
#include "plan/rewire/rewire_records.h"
#include "plan/scope.h"
#include "plan/steps/common.h"
#include "plan/steps/placement.h"
#include "resource/render.h"

typedef struct {
    Conversion *conversion;
    Plan *plan;
    Diags *diags;
    Relations ordered; /* the converted and the retired ones, each after those that it reads */
    Map seen;
    NewNames new_names;
    const Condition *resumed; /* the rewiring's */
    Settings despite_all;     /* neither a size nor a dependant keeps a name from being replaced */
} Converter;

static bool is_retired(const Conversion *conversion, const Relation *relation)
{
    EACH(i, conversion->retired) {
        if (conversion->retired.items[i] == relation)
            return true;
    }
    return false;
}

/* By the live definitions, since an edit that is pending may have changed the project's order. */
static void put_in_order(Converter *converter, const Relation *relation)
{
    const Catalog *catalog = converter->plan->catalog;
    if (!relation || map_get(&converter->seen, relation->name) ||
        !(conversion_name_change(converter->conversion, relation) ||
          is_retired(converter->conversion, relation)))
        return;
    map_put(&converter->seen, relation->name, relation);
    if (relation->spread.table) {
        put_in_order(converter, catalog_relation(catalog, relation->spread.table));
        return;
    }
    EACH(i, relation->reads)
        put_in_order(converter, relation->reads.items[i]);
    EACH(i, relation->writers)
        put_in_order(converter, relation->writers.items[i]);
    EACH(i, relation->awaited)
        put_in_order(converter, catalog_relation(catalog, relation->awaited.items[i]));
    PUSH(converter->plan->arena, converter->ordered, (Relation *)relation);
}

static bool is_table(const Relation *relation)
{
    return text_equal(relation_kind(relation), "table") && !relation_is_query(relation);
}

static Statement *add_step(const Converter *converter, Phase phase, const char *verb,
                           const char *name, Sql sql)
{
    Statement statement = plan_statement(converter->plan, phase, verb, name, sql);
    statement.settings = converter->despite_all;
    return workflow_add(&converter->plan->workflow, statement);
}

static const char *work_name(const Converter *converter, const NameChange *change)
{
    return text_format(converter->plan->arena, WORK_PREFIX "dictionary_%zu",
                       change->owner->model->index + 1);
}

/* The dictionary under a work object's name, which is returned. `others`, which may be NULL, has
 * the names that it is to read. */
static const char *add_work_dictionary(const Converter *converter, const NameChange *change,
                                       const Map *others)
{
    Plan *plan = converter->plan;
    const char *name = work_name(converter, change);
    NewNames names = {.relations.arena = plan->arena};
    EACH(i, change->live->reads) {
        const char *read = change->live->reads.items[i]->name;
        map_put(&names.relations, read, others ? map_get(others, read) : NULL);
    }
    map_put(&names.relations, change->live->name, name);
    workflow_add(&plan->workflow, relinked_creation(plan, change->live, &names));
    return name;
}

/* A dictionary that cannot load would fail every insert that looks a key up. */
static void add_dictionary_trial(const Converter *converter, const NameChange *change)
{
    Plan *plan = converter->plan;
    const char *model = change->owner->model->name;
    Sql trial = plan_table(plan, add_work_dictionary(converter, change, NULL));
    Statement *load = add_step(converter, PHASE_PREPARATION, "load", model,
                               SQL_FORMAT(plan->arena, "SELECT count() FROM ?", trial));
    load->step.doing = text_format(plan->arena, "load dictionary '%s'", model);
    load->nodes = NODES_EVERY;
    load->is_long = true;
    add_step(converter, PHASE_PREPARATION, "drop_trial_of", model,
             drop_sql(plan->arena, trial, true))
        ->grants = (Grants){MAY_DROP_DICTIONARY, .relation = change->name};
}

static void add_work_successor(const Converter *converter, const NameChange *change, Sql work)
{
    Plan *plan = converter->plan;
    if (converted_to_virtual(change->owner)) {
        add_step(converter, PHASE_REALIZATION, "publish", change->live->name,
                 SQL_FORMAT(plan->arena, "CREATE OR REPLACE VIEW ? AS SELECT * FROM ?", work,
                            plan_table(plan, change->name)));
        return;
    }
    add_work_dictionary(converter, change, &converter->new_names.relations);
    add_step(converter, PHASE_REALIZATION, "stamp", change->name,
             SQL_FORMAT(plan->arena, "ALTER TABLE ? MODIFY COMMENT ?", work,
                        TEXT(comment_after_rename(plan->catalog, change->live, change->name))));
}

/* A dictionary and its stable view take each other's place. CREATE OR REPLACE cannot do that in
 * both directions, but EXCHANGE can. */
static void add_dictionary_exchange(const Converter *converter, const NameChange *change)
{
    Plan *plan = converter->plan;
    Workflow *workflow = &plan->workflow;
    bool to_virtual = converted_to_virtual(change->owner);
    const char *name = change->owner->model->relation;
    const Condition *is_done = condition_new(workflow, "exchanged", name);
    Sql work = plan_table(plan, work_name(converter, change));
    Sql test = SQL_FORMAT(plan->arena, "SELECT count() FROM system.tables WHERE ? AND engine = ?",
                          target_table_filter(plan->catalog, LITERAL("name"), name),
                          TEXT(to_virtual ? "View" : "Dictionary"));
    WHEN(workflow, converter->resumed)
        workflow_add_test(workflow, plan_statement(plan, PHASE_BOUNDARY, "look_for", name, test),
                          is_done);
    UNLESS(workflow, is_done) {
        add_work_successor(converter, change, work);
        add_step(converter, PHASE_REALIZATION, "swap_in", name,
                 SQL_FORMAT(plan->arena, "EXCHANGE TABLES ? AND ?", work, plan_table(plan, name)))
            ->grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE, .relation = name};
    }
    add_step(converter, PHASE_REALIZATION, "drop_former", name,
             SQL_FORMAT(plan->arena, "DROP ? IF EXISTS ?",
                        to_virtual ? LITERAL("DICTIONARY") : LITERAL("VIEW"), work));
}

static void add_table(const Converter *converter, Rewiring *rewiring, const NameChange *change)
{
    Plan *plan = converter->plan;
    rewiring_move(rewiring,
                  (TableMove){change->live, change->name, !converted_to_virtual(change->owner)});
    add_stamp(rewiring, change->name,
              comment_after_rename(plan->catalog, change->live, change->name), true);
    INSIDE(&plan->workflow, &rewiring->while_still) {
        Statement *all = add_all_table(plan, PHASE_REALIZATION, change->name);
        if (all) {
            all->grants = (Grants){MAY_USE_TABLE, all->step.subject, LITERAL("Distributed")};
            all->settings = converter->despite_all;
        }
    }
}

static void refuse_for_secret(const Converter *converter, const NameChange *change)
{
    const Model *model = change->owner->model;
    if (render_check_secrets(converter->diags, model))
        diag_hint(diag_error(converter->diags, CODE_CANNOT_CONVERT, model->span,
                             "model '%s' cannot be converted: the server hides a secret in '%s', "
                             "and no source has it",
                             model->name, change->live->name),
                  "restore the address and user of the source that it was built from");
}

static void add_successor(const Converter *converter, Rewiring *rewiring, const NameChange *change)
{
    Workflow *workflow = &converter->plan->workflow;
    Statement creation = relinked_creation(converter->plan, change->live, &converter->new_names);
    bool is_dictionary = relation_is(change->live, "Dictionary");
    creation.settings = converter->despite_all;
    if (!creation.sql) {
        refuse_for_secret(converter, change);
        return;
    }
    if (relation_is(change->live, "MaterializedView")) {
        rewiring_replace(rewiring, change->live, creation);
        return;
    }
    if (is_dictionary)
        add_dictionary_trial(converter, change);
    INSIDE(workflow, &rewiring->while_still) {
        if (is_dictionary && !converted_to_virtual(change->owner))
            add_dictionary_exchange(converter, change);
        else
            workflow_add(workflow, creation);
    }
}

/* Whether something that a running query may still look up by name is about to go: a version, or a
 * dictionary that becomes a view. */
static bool removes_a_name(const Conversion *conversion)
{
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        if (!converted_to_virtual(converted) || converted->model->kind->is_looked_up)
            return true;
    }
    return false;
}

/* Sources are paused meanwhile, so an endless query of somebody's must not hold it up. The
 * one that keeps the embedded engine alive has no user. */
static void add_wait_for_old_readers(Plan *plan)
{
    enum { PATIENCE_SECONDS = 10 };
    add_wait_for_queries(plan, "await_old_readers", LITERAL("user != ''"), PATIENCE_SECONDS);
}

static void add_stable_view(const Converter *converter, const NameChange *change)
{
    Plan *plan = converter->plan;
    if (relation_is(change->live, "Dictionary")) {
        add_dictionary_exchange(converter, change);
        return;
    }
    Statement *binding = add_binding_like(&plan->workflow, plan->catalog, change->live->name,
                                          change->name, change->live);
    binding->settings = converter->despite_all;
    binding->grants =
        (Grants){MAY_CREATE_VIEW | MAY_DROP_VIEW | MAY_DROP_TABLE, .relation = change->live->name};
}

/* With SYNC, it would wait for the longest query that still reads it. */
static void add_removal(const Converter *converter, const Relation *relation)
{
    Plan *plan = converter->plan;
    bool is_dictionary = relation_is(relation, "Dictionary");
    Privilege privilege = is_dictionary                   ? MAY_DROP_DICTIONARY
                          : relation_is(relation, "View") ? MAY_DROP_VIEW
                                                          : MAY_DROP_TABLE;
    add_step(converter, PHASE_FINALIZATION, "drop", relation->name,
             SQL_FORMAT(plan->arena, "DROP ? IF EXISTS ?",
                        is_dictionary ? LITERAL("DICTIONARY") : LITERAL("TABLE"),
                        plan_table(plan, relation->name)))
        ->grants = (Grants){privilege, .relation = relation->name};
}

static bool stays_as_view(const Converter *converter, const Relation *relation)
{
    const NameChange *change = conversion_name_change(converter->conversion, relation);
    return change && converted_to_virtual(change->owner);
}

/* Readers before what they read. A dictionary comes after the wait, like all that goes. */
static void add_end_of_old_names(const Converter *converter, bool is_after_wait)
{
    for (size_t i = converter->ordered.count; i-- > 0;) {
        const Relation *relation = converter->ordered.items[i];
        bool stays = stays_as_view(converter, relation);
        if (relation_is(relation, "MaterializedView") ||
            is_after_wait != (!stays || relation_is(relation, "Dictionary")))
            continue;
        if (stays) {
            add_stable_view(converter, conversion_name_change(converter->conversion, relation));
            continue;
        }
        const Relation *all = agreement_all_table(converter->plan->catalog, relation->name);
        if (all)
            add_removal(converter, all);
        add_removal(converter, relation);
    }
}

static bool add_steps(Converter *converter)
{
    Conversion *conversion = converter->conversion;
    Plan *plan = converter->plan;
    size_t errors = converter->diags->errors;
    Rewiring *rewiring = rewiring_begin(plan, NULL);
    converter->resumed = rewiring->resumed;
    EACH(i, conversion->models)
        PUSH(plan->arena, rewiring->models, conversion->models.items[i]->model->name);
    EACH(i, converter->ordered) {
        const Relation *relation = converter->ordered.items[i];
        const NameChange *change = conversion_name_change(conversion, relation);
        if (change && is_table(relation))
            add_table(converter, rewiring, change);
        else if (change)
            add_successor(converter, rewiring, change);
        else if (relation_is(relation, "MaterializedView"))
            rewiring_drop(rewiring, relation);
    }
    if (converter->diags->errors > errors)
        return false;
    add_conversion_records(conversion);
    /* A view may read other shards: none is to use a new name, or lose an old one, too early. */
    INSIDE(&plan->workflow, &rewiring->while_still)
        add_swap_barrier(&plan->workflow, plan->catalog, 1);
    INSIDE(&plan->workflow, &rewiring->afterwards) {
        add_end_of_old_names(converter, false);
        add_swap_barrier(&plan->workflow, plan->catalog, 2);
        if (removes_a_name(conversion))
            add_wait_for_old_readers(plan);
        add_end_of_old_names(converter, true);
        add_conversion_publication(conversion, rewiring->spoiled);
    }
    bool is_possible = rewiring_add(rewiring, converter->diags);
    conversion->paused = rewiring->paused;
    return is_possible;
}

static bool check_stamping(const Plan *plan, Diags *diags)
{
    if (!plan->catalog->alters_storage)
        diag_hint(diag_error(diags, CODE_CANNOT_CONVERT, NOWHERE,
                             "a conversion stamps each table with its new name, and this user may "
                             "not alter tables"),
                  "%s",
                  sql_text(SQL_FORMAT(plan->arena, "GRANT ALTER TABLE ON ?.*",
                                      NAME(plan->catalog->database))));
    return plan->catalog->alters_storage;
}

static Settings settings_despite_all(Arena *arena)
{
    Settings settings = work_drop_settings;
    PUSH(arena, settings, despite_dictionaries);
    PUSH(arena, settings, (Setting){"check_referential_table_dependencies", "0"});
    return settings;
}

Conversion *plan_conversion(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                            const Strings *select, const char *id)
{
    Arena *arena = diags->arena;
    size_t errors = diags->errors;
    Plan *plan = plan_new(arena, &in_place_cutover, manifest, catalog, &(PlanRequest){0});
    Conversion *conversion = NEW(arena, Conversion);
    *conversion = (Conversion){plan, inventory_take(catalog), .names.arena = arena};
    conversion_choose(conversion, diags, select, id);
    if (diags->errors > errors || conversion->models.count == 0)
        return diags->errors > errors ? NULL : conversion;
    if (check_stamping(plan, diags))
        conversion_find_neighbours(conversion, diags);
    if (diags->errors > errors)
        return NULL;

    Converter converter = {conversion,
                           plan,
                           diags,
                           .seen.arena = arena,
                           .new_names.relations.arena = arena,
                           .despite_all = settings_despite_all(arena)};
    EACH(i, conversion->names.entries) {
        const NameChange *change = conversion->names.entries.items[i].value;
        map_put(&converter.new_names.relations, change->live->name, change->name);
        put_in_order(&converter, change->live);
    }
    EACH(i, conversion->retired)
        put_in_order(&converter, conversion->retired.items[i]);
    return add_steps(&converter) ? conversion : NULL;
}
