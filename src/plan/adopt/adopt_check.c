#include "plan/adopt/adopt_check.h"

#include "base/text.h"
#include "catalog/dependants.h"
#include "catalog/driver.h"
#include "catalog/ownership.h"
#include "import/live_view.h"
#include "plan/rewire/codes.h"
#include "plan/rewire/rewire_check.h"
#include "resource/all_table.h"

/* The name of its view, or that of its inner table; NULL if all its names stay. */
static const Relation *losing_name(const Counterpart *counterpart)
{
    const Relation *view = counterpart->view;
    if (view && view_has_inner_table(view))
        return counterpart->relation;
    return view && !text_equal(view->name, counterpart->model->view) ? view : NULL;
}

bool adoption_relinks(const Adoption *adoption, const Counterpart *counterpart)
{
    const Catalog *catalog = adoption->plan->catalog;
    if (!relation_is_query(counterpart->relation) || counterpart->differences.count > 0)
        return false;
    EACH(i, adoption->adopted) {
        const Relation *going = losing_name(adoption->adopted.items[i]);
        const DependantList *users = going ? map_get(&catalog->dependants->of, going->name) : NULL;
        for (size_t j = 0; users && j < users->count; j++) {
            if (text_equal(users->items[j].name, counterpart->relation->name))
                return true;
        }
    }
    return false;
}

static Diag *refuse(Diags *diags, const Model *model, const char *reason)
{
    return diag_error(diags, CODE_CANNOT_ADOPT, model->span, "model '%s' cannot adopt '%s': %s",
                      model->name, model->relation, reason);
}

static void report_differences(Diags *diags, const Counterpart *counterpart)
{
    Diag *diag = refuse(diags, counterpart->model, "it is not what the model says");
    EACH(i, counterpart->differences)
        diag_note(diag, NOWHERE, "%s", counterpart->differences.items[i]);
    diag_hint(diag, "make the model say what is there, as 'stb import' does; or add --force, and "
                    "the next build replaces it");
}

static bool is_replaced(const Adoption *adoption, const Relation *view)
{
    EACH(i, adoption->adopted) {
        if (adoption->adopted.items[i]->view == view)
            return true;
    }
    return false;
}

static void check_new_names(const Adoption *adoption, Diags *diags, const Model *model)
{
    const Catalog *catalog = adoption->plan->catalog;
    const Relation *holder = catalog_relation(catalog, model->view);
    if (holder && !is_replaced(adoption, holder))
        refuse(diags, model,
               text_format(diags->arena, "its view would be called '%s', and that name is taken",
                           holder->name))
            ->hint = "rename the model's file, and keep its relation_name";
    const char *cluster = topology_cluster(&catalog->topology);
    const Relation *all =
        cluster && model->kind->has_table
            ? catalog_relation(catalog, shards_all_name(diags->arena, model->relation))
            : NULL;
    if (all && !text_equal(all->engine_sql,
                           sql_text(all_table_engine(diags->arena, cluster, catalog->database,
                                                     model->relation))))
        refuse(diags, model,
               text_format(diags->arena,
                           "it needs the name '%s' for a Distributed table without a sharding key",
                           all->name));
}

/* Its name is about to be a table's, which runs views and takes rows where the view's did not. */
static void check_inner_view(Diags *diags, const Counterpart *counterpart)
{
    const Relation *view = counterpart->view;
    if (view->writers.count > 0)
        refuse(diags, counterpart->model,
               text_format(diags->arena, "'%s' writes to it through the view's name",
                           view->writers.items[0]->name));
    EACH(i, view->readers) {
        if (view_driver(diags->arena, view->readers.items[i]) == view)
            refuse(diags, counterpart->model,
                   text_format(diags->arena,
                               "the view '%s' reads it by the view's name, so it has never run, "
                               "and would begin to",
                               view->readers.items[i]->name));
    }
}

static void check_one(const Adoption *adoption, Diags *diags, const Counterpart *counterpart,
                      bool force)
{
    const Catalog *catalog = adoption->plan->catalog;
    const Model *model = counterpart->model;
    Owner owner = owner_of(catalog, catalog_relation(catalog, model->relation), model);
    if (owner.kind == OWNER_OTHER_PROJECT)
        refuse(diags, model, text_format(diags->arena, "it %s", owner_clause(diags->arena, owner)))
            ->hint = owner_renaming_hint(diags->arena, owner);
    else if (model->pipeline->mode == MODE_VIRTUAL)
        refuse(diags, model, "its pipeline is virtual")->hint =
            "adopt it in direct mode, then change the mode and run 'stb convert'";
    else if (counterpart->relation->absent_on.count + counterpart->relation->differs_on.count > 0)
        refuse(diags, model, "it is not the same on every node");
    else if (counterpart->differences.count > 0 && !force)
        report_differences(diags, counterpart);
    else if (counterpart->differences.count > 0 && counterpart->view &&
             (counterpart->view->is_refreshable ||
              live_hides_secret(diags->arena, counterpart->view)))
        refuse(diags, model,
               text_format(diags->arena,
                           "'%s' differs from the model, and has a schedule or a secret that "
                           "cannot be carried over",
                           counterpart->view->name));
    else
        check_new_names(adoption, diags, model);
    if (counterpart->view && view_has_inner_table(counterpart->view))
        check_inner_view(diags, counterpart);
}

static void check_names_that_go(const Adoption *adoption, Diags *diags)
{
    Strings relinked = {0};
    EACH(i, adoption->adopted) {
        const Counterpart *counterpart = adoption->adopted.items[i];
        if (counterpart->view && counterpart->differences.count == 0)
            PUSH(diags->arena, relinked, counterpart->view->name);
        if (adoption_relinks(adoption, counterpart))
            PUSH(diags->arena, relinked, counterpart->relation->name);
    }
    EACH(i, adoption->adopted) {
        const Counterpart *counterpart = adoption->adopted.items[i];
        if (losing_name(counterpart))
            rewire_check_name_is_unused(
                adoption->plan->catalog, diags, losing_name(counterpart), &relinked,
                text_format(diags->arena, "have it read '%s', or adopt it too as a model",
                            counterpart->model->relation));
    }
}

static void warn(const Adoption *adoption, Diags *diags, const Counterpart *counterpart)
{
    const Model *model = counterpart->model;
    const Relation *view = counterpart->view;
    if (view && !view->is_refreshable && live_security(diags->arena, view))
        diag_warning(diags, CODE_ADOPTION_CHANGES, model->span,
                     "'%s' has SQL SECURITY, and '%s' will have the server's default", view->name,
                     model->view)
            ->hint =
            "whoever inserts into its input may then need SELECT on the tables that it reads";
    for (size_t i = 0; model->kind->has_table && i < counterpart->relation->writers.count; i++) {
        const Relation *writer = counterpart->relation->writers.items[i];
        if (!is_replaced(adoption, writer))
            diag_warning(
                diags, CODE_ADOPTION_CHANGES, model->span,
                "'%s.%s' also writes to '%s', and is no model, so a rebuild would lose its rows",
                writer->database, writer->name, model->relation)
                ->hint = "give it a model with 'into'";
    }
}

bool adoption_check(const Adoption *adoption, Diags *diags, bool force)
{
    const Catalog *catalog = adoption->plan->catalog;
    size_t errors = diags->errors;
    EACH(i, adoption->adopted)
        check_one(adoption, diags, adoption->adopted.items[i], force);
    if (diags->errors > errors || adoption->adopted.count == 0)
        return diags->errors == errors;
    check_names_that_go(adoption, diags);
    rewire_check_alter_grants(catalog, diags);
    EACH(i, adoption->adopted)
        warn(adoption, diags, adoption->adopted.items[i]);
    return diags->errors == errors;
}
