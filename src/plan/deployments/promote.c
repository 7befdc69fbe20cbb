#include "plan/deployments/promote.h"

#include "base/text.h"
#include "catalog/codes.h"
#include "catalog/deployment_names.h"
#include "plan/codes.h"
#include "plan/deployments/rebinding.h"

static void check_latest(const Inventory *inventory, Diags *diags, const Deployment *latest)
{
    Strings staged = {0};
    EACH(i, inventory->deployments) {
        const Deployment *deployment = inventory->deployments.items[i];
        if (deployment == latest || deployment->state == STATE_STAGED)
            PUSH(inventory->arena, staged, deployment->id);
    }
    if (latest->publication)
        diag_hint(diag_error(diags, CODE_LATEST_IS_AMBIGUOUS, NOWHERE,
                             "the latest deployment, '%s', has been published already", latest->id),
                  "to publish it again, name it: stb deployment promote %s", latest->id);
    else if (staged.count > 1)
        diag_hint(
            diag_error(
                diags, CODE_LATEST_IS_AMBIGUOUS, NOWHERE,
                "--latest would pass over other work, since several deployments are staged: %s",
                text_name_list(inventory->arena, &staged)),
            "name the one to publish (the latest is %s), or drop the others with 'stb deployment "
            "discard ID'",
            latest->id);
}

static void check_whole(Diags *diags, const Deployment *deployment)
{
    if (deployment->missing.count > 0)
        diag_hint(diag_error(diags, CODE_DEPLOYMENT_NOT_WHOLE, NOWHERE,
                             "deployment '%s' cannot be promoted: it has lost %s", deployment->id,
                             text_name_list(diags->arena, &deployment->missing)),
                  "'stb build' stages a new one");
}

/* A deployment's table that `relation` reads and that `bindings` do not publish, or NULL. */
static const char *find_stale_input(Arena *arena, const Relation *relation, const Map *bindings)
{
    for (size_t i = 0; relation && i < relation->reads.count; i++) {
        const char *read = relation->reads.items[i]->name;
        if (deployment_of(read) &&
            (!relation->reads.items[i]->engine ||
             !text_equal(read, map_get(bindings, ordinary_name(arena, read)))))
            return read;
    }
    return NULL;
}

/* The same for whatever gives `physical` its rows: itself, or its deployment's views. */
static const char *find_stale_behind(const Inventory *inventory, const char *physical,
                                     const Map *bindings)
{
    const Relation *relation = catalog_relation(inventory->catalog, physical);
    const char *stale = find_stale_input(inventory->arena, relation, bindings);
    for (size_t i = 0; relation && !stale && i < relation->writers.count; i++) {
        if (text_equal(deployment_of(relation->writers.items[i]->name), deployment_of(physical)))
            stale = find_stale_input(inventory->arena, relation->writers.items[i], bindings);
    }
    return stale;
}

static void check_inputs(const Inventory *inventory, Diags *diags, const Deployment *deployment,
                         const Map *after)
{
    EACH(i, deployment->members) {
        const Member *member = &deployment->members.items[i];
        const char *stale = find_stale_behind(inventory, member->physical, after);
        if (!stale)
            continue;
        const char *current = map_get(after, ordinary_name(inventory->arena, stale));
        const char *now = !catalog_relation(inventory->catalog, stale) ? "that is gone"
                          : current
                              ? text_format(inventory->arena, "'%s' is published now", current)
                              : "that is no longer published";
        Diag *diag = diag_error(diags, CODE_STALE_UPSTREAM, NOWHERE, "'%s' reads '%s', but %s",
                                member->physical, stale, now);
        diag_hint(diag, "stage it again on what is published: stb build --select %s",
                  member->model ? member->model : member->name);
    }
}

/* Those were published after this deployment was staged, so it could not include them. */
static void warn_of_readers_left_behind(const Inventory *inventory, Diags *diags, const Map *after)
{
    Strings readers = {0};
    EACH(i, after->entries) {
        const MapEntry *binding = &after->entries.items[i];
        if (binding->value && find_stale_behind(inventory, binding->value, after))
            PUSH(inventory->arena, readers, binding->key);
    }
    if (readers.count > 0)
        diag_hint(diag_warning(diags, CODE_READS_SUPERSEDED, NOWHERE,
                               "%s will go on reading a table that is no longer published",
                               text_name_list(inventory->arena, &readers)),
                  "new rows still arrive there; the next 'stb build' stages such a model again, "
                  "unless it has left the project, in which case 'stb build --prune' removes it");
}

static Map bindings_after(const Inventory *inventory, const Rebinding *rebinding)
{
    Map after = {.arena = inventory->arena};
    EACH(i, inventory->live.entries)
        map_put(&after, inventory->live.entries.items[i].key,
                inventory->live.entries.items[i].value);
    EACH(i, rebinding->views)
        map_put(&after, rebinding->views.items[i].name, rebinding->views.items[i].physical);
    EACH(i, rebinding->removed)
        map_put(&after, rebinding->removed.items[i], NULL);
    return after;
}

/* Its own views, and whatever else the records have wrong, so that they are right afterwards. */
static Bindings rows_to_record(const Inventory *inventory, const Rebinding *rebinding,
                               const Map *after)
{
    Map recorded = inventory_recorded(inventory, NULL);
    Bindings rows = {0};
    EACH(i, rebinding->views) {
        PUSH(inventory->arena, rows, rebinding->views.items[i]);
        map_put(&recorded, rebinding->views.items[i].name, rebinding->views.items[i].physical);
    }
    Strings others = bindings_difference(inventory->arena, &recorded, after);
    EACH(i, others) {
        const char *physical = map_get(after, others.items[i]);
        PUSH(inventory->arena, rows, (Binding){others.items[i], physical ? physical : ""});
    }
    return rows;
}

Rebinding *plan_promotion(const Inventory *inventory, Diags *diags, const char *id)
{
    size_t errors = diags->errors;
    const Deployment *deployment = inventory_find(inventory, diags, id);
    if (!deployment || !deployment_check_complete(diags, deployment, "promoted"))
        return NULL;
    if (!id)
        check_latest(inventory, diags, deployment);
    check_whole(diags, deployment);
    if (diags->errors > errors)
        return NULL;

    Rebinding *rebinding = rebinding_new(inventory, deployment->id);
    EACH(i, deployment->members)
        PUSH(inventory->arena, rebinding->views,
             (Binding){deployment->members.items[i].name, deployment->members.items[i].physical});
    rebinding->removed = inventory_renamed(inventory, deployment);
    Map after = bindings_after(inventory, rebinding);
    check_inputs(inventory, diags, deployment, &after);
    rebinding_add_switches(rebinding, inventory, diags);
    if (diags->errors > errors)
        return NULL;

    warn_of_readers_left_behind(inventory, diags, &after);
    Bindings rows = rows_to_record(inventory, rebinding, &after);
    rebinding_add_record(rebinding, inventory, &rows);
    rebinding->workflow.aftermath = "every stable view is readable, but only some may be switched; "
                                    "promoting again completes it";
    return rebinding;
}
