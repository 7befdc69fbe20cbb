#include "plan/deployments/rebinding.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/codes.h"
#include "catalog/deployment_names.h"
#include "catalog/metadata.h"
#include "catalog/ownership.h"
#include "plan/codes.h"
#include "plan/preconditions/drops.h"
#include "plan/steps/common.h"
#include "resource/all_table.h"
#include "sql/quote.h"

static const Publication *last_publication(const Ledger *ledger)
{
    size_t count = ledger->publications.count;
    return count ? &ledger->publications.items[count - 1] : NULL;
}

Rebinding *rebinding_new(const Inventory *inventory, const char *deployment_id)
{
    const Publication *last = last_publication(inventory->ledger);
    Rebinding *rebinding = NEW(inventory->arena, Rebinding);
    *rebinding = (Rebinding){deployment_id, last ? last->deployment_id : NULL,
                             .workflow.arena = inventory->arena};
    return rebinding;
}

/* Returns false if it has reported the holder of the name. */
static bool check_holder(const Inventory *inventory, Diags *diags, const Relation *holder,
                         const char *verb)
{
    Owner owner = owner_of(inventory->catalog, holder, NULL);
    if (owner.kind == OWNER_THIS_PROJECT)
        return true;
    owner_refuse(diags, NOWHERE, inventory->catalog, holder, owner,
                 text_format(inventory->arena, "this would %s it", verb), NULL);
    return false;
}

static void check_stable_name(const Inventory *inventory, Diags *diags, const char *name)
{
    const Relation *holder = catalog_relation(inventory->catalog, name);
    if (!holder)
        return;
    Owner owner = owner_of(inventory->catalog, holder, NULL);
    if (!relation_is(holder, "View") && owner.kind != OWNER_OTHER_PROJECT) {
        Diag *diag =
            diag_error(diags, CODE_WRONG_LAYOUT, NOWHERE,
                       "'%s' is a table, and a stable view would replace it with its rows", name);
        owner_note(diag, owner);
        diag_hint(diag, owner.kind == OWNER_THIS_PROJECT
                            ? "its model is direct now; to make it virtual again, change its "
                              "pipeline's mode and run 'stb convert'"
                            : "give it another name first");
    } else if (check_holder(inventory, diags, holder, "replace") && !stable_view_target(holder)) {
        diag_note(diag_warning(diags, CODE_REPLACES_VIEW, NOWHERE,
                               "'%s' is not a stable view now, and its definition is replaced",
                               name),
                  NOWHERE, "it was: %s", holder->definition);
    }
}

void rebinding_add_switches(Rebinding *rebinding, const Inventory *inventory, Diags *diags)
{
    const Catalog *catalog = inventory->catalog;
    EACH(i, rebinding->views) {
        const Binding *view = &rebinding->views.items[i];
        check_stable_name(inventory, diags, view->name);
        check_holder(inventory, diags, agreement_all_table(catalog, view->name), "replace");
        const Relation *all =
            catalog_relation(catalog, shards_all_name(inventory->arena, view->name));
        if (catalog->topology.cluster && all && !relation_is(all, "Distributed") &&
            !relation_is_query(catalog_relation(catalog, view->physical)))
            diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, NOWHERE,
                                 "'%s' exists, and the Distributed table over '%s' needs its name",
                                 all->name, view->name),
                      "give it another name first");
        add_binding(&rebinding->workflow, catalog, view->name, view->physical);
    }
    EACH(i, rebinding->removed) {
        const char *name = rebinding->removed.items[i];
        check_holder(inventory, diags, agreement_all_table(catalog, name), "drop");
        add_all_table_drop(&rebinding->workflow, catalog, PHASE_TEARDOWN, name);
        add_drop(&rebinding->workflow, catalog, PHASE_TEARDOWN, name);
    }
    drops_check(&rebinding->workflow, catalog, diags);
}

/* Publications are ordered by time, so this one is later than the last even if the clock is not. */
Statement *add_publication_record(Workflow *workflow, const Inventory *inventory, const char *id,
                                  const char *operation, const Bindings *rows)
{
    Arena *arena = inventory->arena;
    SqlList tuples = {0};
    EACH(i, *rows)
        PUSH(arena, tuples,
             SQL_FORMAT(arena, "(?, ?)", TEXT(rows->items[i].name), TEXT(rows->items[i].physical)));
    const Publication *last = last_publication(inventory->ledger);
    SqlArg database = TEXT(inventory->catalog->database);
    const char *previous = last ? last->deployment_id : NULL;
    return add_required_record(
        workflow, inventory->catalog, PHASE_FINALIZATION, "record_publication", PUBLICATIONS_TABLE,
        SQL_FORMAT(arena,
                   "(publication_id, deployment_id, operation, previous_deployment_id,\n"
                   "  logical_database_name, physical_database_name, published_at,\n"
                   "  logical_view_name, physical_relation_name)\n"
                   "SELECT {" PARAMETER_RUN_ID ":String}, ?, ?, ?, ?, ?,\n"
                   "  greatest(now64(3), fromUnixTimestamp64Milli(toInt64(?))), "
                   "untuple(arrayJoin([\n  ?]))",
                   TEXT(id ? id : previous), TEXT(operation), TEXT(previous), database, database,
                   NUMBER(last ? last->published_at + 1 : 0),
                   sql_join(arena, &tuples, LITERAL(",\n  "))));
}

void rebinding_add_record(Rebinding *rebinding, const Inventory *inventory, const Bindings *rows)
{
    add_publication_record(&rebinding->workflow, inventory, rebinding->deployment_id,
                           rebinding->is_rollback ? "rollback" : "promote", rows);
}

Rebinding *plan_repair(const Inventory *inventory, Diags *diags, const char *name, const char *id)
{
    const char *physical = physical_name(inventory->arena, name, id);
    const Relation *target = catalog_relation(inventory->catalog, physical);
    if (!target || !deployment_id_is_valid(id) || relation_is(target, "MaterializedView")) {
        diag_hint(diag_error(diags, CODE_UNKNOWN_DEPLOYMENT, NOWHERE,
                             "database '%s' has no table or view '%s'",
                             inventory->catalog->database, physical),
                  "'stb doctor' lists each name with the deployments that have it");
        return NULL;
    }
    if (!inventory_check_own(inventory, diags, id))
        return NULL;
    size_t errors = diags->errors;
    Rebinding *rebinding = rebinding_new(inventory, id);
    PUSH(inventory->arena, rebinding->views, (Binding){name, physical});
    rebinding_add_switches(rebinding, inventory, diags);
    return diags->errors == errors ? rebinding : NULL;
}
