#include "plan/deployments/rollback.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/codes.h"
#include "catalog/deployment_names.h"
#include "plan/changes/fingerprint.h"
#include "plan/codes.h"
#include "plan/deployments/rebinding.h"
#include "plan/steps/common.h"

static const Publication *find_previous(const Inventory *inventory, Diags *diags,
                                        const Map *recorded)
{
    for (size_t i = inventory->ledger->publications.count; i-- > 0;) {
        const Publication *earlier = &inventory->ledger->publications.items[i];
        Map then = inventory_recorded(inventory, earlier);
        if (bindings_difference(inventory->arena, &then, recorded).count > 0)
            return earlier;
    }
    diag_error(diags, CODE_NO_ROLLBACK, NOWHERE, "there is no earlier publication to roll back to");
    return NULL;
}

static const Publication *find_target(const Inventory *inventory, Diags *diags, const char *id,
                                      const Map *recorded)
{
    if (id && !inventory_check_own(inventory, diags, id))
        return NULL;
    if (inventory->ledger->publications.count == 0) {
        diag_error(diags, CODE_NO_ROLLBACK, NOWHERE,
                   "nothing has been published in database '%s'%s", inventory->catalog->database,
                   inventory->catalog->ledger->publications.count ? " by this project" : "");
        return NULL;
    }
    if (!id)
        return find_previous(inventory, diags, recorded);
    const Deployment *deployment = inventory_find(inventory, diags, id);
    if (deployment && !deployment->publication)
        diag_hint(
            diag_error(diags, CODE_NO_ROLLBACK, NOWHERE, "deployment '%s' was never published", id),
            "to publish it: stb deployment promote %s", id);
    return deployment ? deployment->publication : NULL;
}

/* A view that somebody has pointed elsewhere is not ours to overwrite. The exception is the work of
 * this same rollback, if it was interrupted. */
static void check_live_views(const Inventory *inventory, Diags *diags, const Publication *target,
                             const Map *recorded, const Map *wanted)
{
    bool is_resumed = text_equal(ledger_rolling_back_to(inventory->ledger), target->deployment_id);
    Strings differing = bindings_difference(inventory->arena, &inventory->live, recorded),
            moved = {0};
    EACH(i, differing) {
        const char *name = differing.items[i];
        if (!is_resumed || !text_equal(map_get(&inventory->live, name), map_get(wanted, name)))
            PUSH(inventory->arena, moved, name);
    }
    const Publication *last =
        &inventory->ledger->publications.items[inventory->ledger->publications.count - 1];
    if (moved.count > 0)
        diag_hint(diag_error(diags, CODE_NO_ROLLBACK, NOWHERE,
                             "%s %s from what the last publication left",
                             text_name_list(inventory->arena, &moved),
                             moved.count == 1 ? "differs" : "differ"),
                  "'stb doctor' shows the views; to put the record right, promote the deployment "
                  "that should be live, as in: stb deployment promote %s",
                  last->deployment_id);
    else if (bindings_difference(inventory->arena, recorded, wanted).count == 0)
        diag_error(diags, CODE_NO_ROLLBACK, NOWHERE,
                   "the views are already as deployment '%s' left them", target->deployment_id);
}

static bool needs_writer(const Inventory *inventory, const Relation *relation)
{
    const ObjectRecord *record = map_get(&inventory->ledger->objects, relation->name);
    return text_equal(relation_kind(relation), "table") &&
           !(record && relation_details_query(inventory->arena, record->query));
}

/* Why a reader of `physical` would meet an error or stale rows, or NULL. */
static const char *find_damage(const Inventory *inventory, const char *physical)
{
    const Relation *relation = catalog_relation(inventory->catalog, physical);
    if (!relation)
        return text_format(inventory->arena, "'%s' is gone", physical);
    Relations upstream = relation_upstream(inventory->arena, relation);
    EACH(i, upstream) {
        const Relation *link = upstream.items[i];
        if (!deployment_of(link->name))
            continue;
        if (!link->engine)
            return text_format(inventory->arena, "'%s' needs '%s', which is gone", physical,
                               link->name);
        if (link->absent_on.count > 0)
            return agreement_flaw(inventory->arena, link);
        if (needs_writer(inventory, link) && !physical_writer(link))
            return text_format(inventory->arena, "'%s' has lost its materialized view", link->name);
    }
    return NULL;
}

static void check_target(const Inventory *inventory, Diags *diags, const Publication *target,
                         const Map *wanted)
{
    const Deployment *deployment = map_get(&inventory->by_id, target->deployment_id);
    const char *damage = deployment && deployment->record ? NULL : "its records are lost";
    for (size_t i = 0; !damage && i < wanted->entries.count; i++) {
        const MapEntry *binding = &wanted->entries.items[i];
        if (binding->value && !text_equal(binding->value, map_get(&inventory->live, binding->key)))
            damage = find_damage(inventory, binding->value);
    }
    if (damage)
        diag_hint(diag_error(diags, CODE_DEPLOYMENT_NOT_WHOLE, NOWHERE,
                             "cannot roll back to deployment '%s': %s", target->deployment_id,
                             damage),
                  "restore the models' files as they were, then build and promote");
}

static void list_views(const Inventory *inventory, Rebinding *rebinding, const Map *wanted)
{
    Strings names = map_sorted_keys(inventory->arena, wanted);
    for (int views = 0; views <= 1; views++) {
        EACH(i, names) {
            const char *physical = map_get(wanted, names.items[i]);
            if (physical &&
                relation_is(catalog_relation(inventory->catalog, physical), "View") == views)
                PUSH(inventory->arena, rebinding->views, (Binding){names.items[i], physical});
        }
    }
    EACH(i, inventory->live.entries) {
        if (!map_get(wanted, inventory->live.entries.items[i].key))
            PUSH(inventory->arena, rebinding->removed, inventory->live.entries.items[i].key);
    }
}

Rebinding *plan_rollback(const Inventory *inventory, Diags *diags, const char *id)
{
    size_t errors = diags->errors;
    Map recorded = inventory_recorded(inventory, NULL);
    const Publication *target = find_target(inventory, diags, id, &recorded);
    if (!target)
        return NULL;
    Map wanted = inventory_recorded(inventory, target);
    check_live_views(inventory, diags, target, &recorded, &wanted);
    check_target(inventory, diags, target, &wanted);

    Rebinding *rebinding = rebinding_new(inventory, target->deployment_id);
    rebinding->is_rollback = true;
    list_views(inventory, rebinding, &wanted);
    add_deployment_mark(&rebinding->workflow, inventory->catalog, PHASE_PREPARATION,
                        target->deployment_id, MARK_ROLLING_BACK);
    rebinding_add_switches(rebinding, inventory, diags);
    rebinding_add_record(rebinding, inventory, &rebinding->views);
    rebinding->workflow.aftermath = "every stable view is readable, but only some may be switched; "
                                    "the same rollback completes it";
    return diags->errors == errors ? rebinding : NULL;
}
