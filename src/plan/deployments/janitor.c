#include "plan/deployments/janitor.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/dependants.h"
#include "catalog/deployment_names.h"
#include "catalog/kept_tables.h"
#include "catalog/lock_owner.h"
#include "catalog/metadata.h"
#include "catalog/ownership.h"
#include "plan/codes.h"
#include "plan/preconditions/drops.h"
#include "plan/removal/drop_order.h"
#include "plan/steps/common.h"
#include "workflow/summary.h"

typedef struct {
    const Inventory *inventory;
    Arena *arena;
    JanitorPlan *janitor_plan;
    Map reasons;  /* by id: why it is kept */
    Strings kept; /* their ids, in the order found */
} Janitor;

static void keep(Janitor *janitor, const char *id, const char *reason)
{
    if (!id || map_get(&janitor->reasons, id))
        return;
    map_put(&janitor->reasons, id, reason);
    PUSH(janitor->arena, janitor->kept, id);
}

static bool is_recent(const Janitor *janitor, int64_t time)
{
    enum { DAY_MS = 24 * 60 * 60 * 1000 };
    int64_t days = janitor->janitor_plan->limits.retention_days;
    return days > 0 && (janitor->inventory->catalog->now - time) / DAY_MS < days;
}

/* Whether the relation is one of those that the janitor itself keeps or drops. */
static bool is_in_our_hands(const Janitor *janitor, const char *database, const char *name)
{
    const char *id = deployment_of(name);
    return text_equal(database, janitor->inventory->catalog->database) &&
           ((id && map_get(&janitor->inventory->by_id, id)) ||
            text_starts_with(name, WORK_PREFIX) ||
            strings_contain(&janitor->janitor_plan->leftover_views, name));
}

/* Whether it is the Distributed table that stb keeps over `name`, and drops with it. */
static bool is_all_table(const Catalog *catalog, const Dependant *dependant, const char *name)
{
    const Relation *all = agreement_all_table(catalog, name);
    return all && text_equal(dependant->database, all->database) &&
           text_equal(dependant->name, all->name) &&
           owner_of(catalog, all, NULL).kind == OWNER_THIS_PROJECT;
}

/* Something that would break if `name` or its Distributed table went, or NULL. */
static const Dependant *find_dependant(const Janitor *janitor, const char *name)
{
    const Catalog *catalog = janitor->inventory->catalog;
    const Relation *all = agreement_all_table(catalog, name);
    const char *names[] = {name, all ? all->name : NULL};
    for (size_t i = 0; i < COUNT(names) && names[i]; i++) {
        const DependantList *list = map_get(&catalog->dependants->of, names[i]);
        for (size_t j = 0; list && j < list->count; j++) {
            const Dependant *dependant = &list->items[j];
            if (!is_in_our_hands(janitor, dependant->database, dependant->name) &&
                !is_all_table(catalog, dependant, name) &&
                !is_all_table(catalog, dependant, ordinary_name(janitor->arena, name)))
                return dependant;
        }
    }
    return NULL;
}

/* When the stable view `name` got its target through a promotion of that target, or 0. */
static int64_t promoted_at(const Janitor *janitor, const Map *recorded, const char *name,
                           const char *physical)
{
    const Publication *publication =
        ledger_publication(janitor->inventory->ledger, deployment_of(physical));
    return publication && text_equal(map_get(recorded, name), physical) ? publication->published_at
                                                                        : 0;
}

/* One model has two stable views where a promotion renamed it and left the old name. A name that a
 * promotion removed and `repair` made again has been asked for, and stays. */
static bool was_ever_removed(const Ledger *ledger, const char *name)
{
    EACH(i, ledger->publications) {
        const Bindings *bindings = &ledger->publications.items[i].bindings;
        EACH(j, *bindings) {
            if (!*bindings->items[j].physical && text_equal(bindings->items[j].name, name))
                return true;
        }
    }
    return false;
}

static void find_leftover_views(Janitor *janitor)
{
    const Inventory *inventory = janitor->inventory;
    Map recorded = inventory_recorded(inventory, NULL);
    EACH(i, inventory->deployments) {
        const Deployment *newer = inventory->deployments.items[i];
        bool is_published = newer->publication && newer->members.count == newer->bindings.count;
        Strings renamed = is_published ? inventory_renamed(inventory, newer) : (Strings){0};
        EACH(j, renamed) {
            const char *name = renamed.items[j];
            int64_t then = promoted_at(janitor, &recorded, name, map_get(&inventory->live, name));
            if (then > 0 && then < newer->publication->published_at &&
                !was_ever_removed(inventory->ledger, name) && !find_dependant(janitor, name))
                strings_add_once(janitor->arena, &janitor->janitor_plan->leftover_views, name);
        }
    }
}

static void keep_mismatched(Janitor *janitor, const Deployment *deployment)
{
    for (size_t i = 0; deployment->record && i < deployment->record->objects.count; i++) {
        if (!text_equal(deployment_of(deployment->record->objects.items[i]->physical),
                        deployment->id))
            keep(janitor, deployment->id, "its records name relations that do not match its id");
    }
    if (!deployment->record)
        keep(janitor, deployment->id, "it has no records");
}

static void keep_versions(Janitor *janitor, const char *name)
{
    Map versions = catalog_versions(janitor->inventory->catalog);
    const Strings *ids = map_get(&versions, name);
    for (size_t i = 0; ids && i < ids->count; i++)
        keep(janitor, ids->items[i],
             text_format(janitor->arena, "the nodes disagree on what '%s' points at", name));
}

static void keep_what_is_depended_on(Janitor *janitor, const Deployment *deployment)
{
    EACH(i, deployment->relations) {
        const Dependant *dependant = find_dependant(janitor, deployment->relations.items[i]);
        if (dependant)
            keep(janitor, deployment->id,
                 text_format(janitor->arena, "%s depends on it",
                             dependant_text(janitor->arena, dependant)));
    }
}

/* Stable views, and any view of somebody else's that names a deployment's relation itself. */
static void keep_what_views_read(Janitor *janitor, const Map *relations)
{
    const Catalog *catalog = janitor->inventory->catalog;
    EACH(i, relations->entries) {
        const Relation *view = relations->entries.items[i].value;
        bool is_local = text_equal(view->database, catalog->database);
        if (is_in_our_hands(janitor, view->database, view->name))
            continue;
        /* Another node's view may point at any of them. */
        if (is_local && stable_view_target(view) && view->differs_on.count > 0)
            keep_versions(janitor, view->name);
        EACH(j, view->reads) {
            const Relation *read = view->reads.items[j];
            if (text_equal(read->database, catalog->database))
                keep(janitor, deployment_of(read->name),
                     stable_view_target(view)
                         ? "it is active"
                         : text_format(janitor->arena, "the view '%s' reads it", view->name));
        }
    }
}

typedef LIST(const Publication *) Publications;

/* Returns the publications that a rollback must still be able to restore. */
static Publications keep_rollback_points(Janitor *janitor)
{
    const Inventory *inventory = janitor->inventory;
    Publications points = {0};
    int64_t wanted = janitor->janitor_plan->limits.rollback_deployments;
    for (size_t i = inventory->ledger->publications.count; i-- > 0;) {
        const Publication *publication = &inventory->ledger->publications.items[i];
        const Deployment *deployment = map_get(&inventory->by_id, publication->deployment_id);
        if (!deployment || deployment->publication != publication)
            continue;
        bool is_whole = deployment->missing.count == 0;
        bool is_spare = wanted > 0 && is_whole && deployment->state == STATE_SUPERSEDED;
        if (!is_spare && !is_recent(janitor, publication->published_at))
            continue;
        wanted -= is_spare;
        keep(janitor, deployment->id,
             is_spare ? "it is a recent rollback point"
                      : "it was published within the retention period");
        if (is_whole)
            PUSH(janitor->arena, points, publication);
    }
    return points;
}

static void keep_unpublished(Janitor *janitor, const Deployment *deployment)
{
    const Relation *lock = catalog_lock(janitor->inventory->catalog);
    const char *holder =
        lock && lock->comment ? lock_owner_from_json(janitor->arena, lock->comment).run_id : NULL;
    if (holder && deployment->record && text_equal(holder, deployment->record->run_id))
        keep(janitor, deployment->id, "it is still being built");
    if (!deployment->publication && is_recent(janitor, deployment_id_time(deployment->id)))
        keep(janitor, deployment->id, "it was created within the retention period");
}

static void keep_what_points_bind(Janitor *janitor, const Publications *points)
{
    EACH(i, *points) {
        Map bindings = inventory_recorded(janitor->inventory, points->items[i]);
        const char *reason = text_format(janitor->arena, "a rollback to %s needs it",
                                         points->items[i]->deployment_id);
        EACH(j, bindings.entries) {
            if (bindings.entries.items[j].value)
                keep(janitor, deployment_of(bindings.entries.items[j].value), reason);
        }
    }
}

/* The list grows while it is walked, which follows chains to their end. */
static void keep_what_is_read(Janitor *janitor)
{
    EACH(i, janitor->kept) {
        const Deployment *reader = map_get(&janitor->inventory->by_id, janitor->kept.items[i]);
        for (size_t j = 0; reader && j < reader->relations.count; j++) {
            const Relation *view =
                catalog_relation(janitor->inventory->catalog, reader->relations.items[j]);
            EACH(k, view->reads)
                keep(janitor, deployment_of(view->reads.items[k]->name),
                     text_format(janitor->arena, "%s is kept and reads its tables", reader->id));
        }
    }
}

static void judge(Janitor *janitor)
{
    const Inventory *inventory = janitor->inventory;
    EACH(i, inventory->deployments)
        keep_mismatched(janitor, inventory->deployments.items[i]);
    keep_what_views_read(janitor, &inventory->catalog->relations);
    keep_what_views_read(janitor, &inventory->catalog->elsewhere);
    EACH(i, inventory->deployments)
        keep_what_is_depended_on(janitor, inventory->deployments.items[i]);
    Publications points = keep_rollback_points(janitor);
    EACH(i, inventory->deployments)
        keep_unpublished(janitor, inventory->deployments.items[i]);
    keep_what_points_bind(janitor, &points);
    keep_what_is_read(janitor);

    EACH(i, inventory->deployments) {
        const Deployment *deployment = inventory->deployments.items[i];
        const char *reason = map_get(&janitor->reasons, deployment->id);
        const char *unneeded = deployment->publication
                                   ? "it is superseded, and past the retention period"
                                   : "it was never published, and is past the retention period";
        if (deployment->record && deployment->relations.count > 0)
            PUSH(janitor->arena, janitor->janitor_plan->retentions,
                 (Retention){deployment, reason != NULL, reason ? reason : unneeded});
    }
}

static void add_doomed(const Janitor *janitor, Relations *doomed, const Relation *relation)
{
    const Catalog *catalog = janitor->inventory->catalog;
    const Relation *all = agreement_all_table(catalog, relation->name);
    if (all && owner_of(catalog, all, NULL).kind == OWNER_THIS_PROJECT)
        PUSH(janitor->arena, *doomed, (Relation *)all);
    PUSH(janitor->arena, *doomed, (Relation *)relation);
}

/* The recorded relations of this kind in the deployments that go. */
static void add_doomed_of_kind(const Janitor *janitor, const char *kind)
{
    EACH(i, janitor->janitor_plan->retentions) {
        const Retention *retention = &janitor->janitor_plan->retentions.items[i];
        const DeploymentRecord *record = retention->deployment->record;
        for (size_t j = 0; !retention->is_kept && j < record->objects.count; j++) {
            const Relation *relation =
                catalog_relation(janitor->inventory->catalog, record->objects.items[j]->physical);
            if (relation && text_equal(relation_kind(relation), kind))
                add_doomed(janitor, &janitor->janitor_plan->doomed, relation);
        }
    }
}

static Janitor janitor_begin(const Inventory *inventory, JanitorLimits limits)
{
    Arena *arena = inventory->arena;
    JanitorPlan *janitor_plan = NEW(arena, JanitorPlan);
    *janitor_plan = (JanitorPlan){limits, .workflow.arena = arena};
    return (Janitor){inventory, arena, janitor_plan, .reasons.arena = arena};
}

static JanitorPlan *add_steps(Janitor *janitor)
{
    static const char *const kinds[] = {"materialized_view", "view", "dictionary", "table"};
    JanitorPlan *janitor_plan = janitor->janitor_plan;
    const Catalog *catalog = janitor->inventory->catalog;
    Relations old_names = {0};
    EACH(i, janitor_plan->leftover_views)
        add_doomed(janitor, &old_names,
                   catalog_relation(catalog, janitor_plan->leftover_views.items[i]));
    for (size_t i = 0; i < COUNT(kinds); i++)
        add_doomed_of_kind(janitor, kinds[i]);
    add_ordered_drops(&janitor_plan->workflow, catalog, &old_names, (Settings){0});
    add_ordered_drops(&janitor_plan->workflow, catalog, &janitor_plan->doomed, (Settings){0});
    janitor_plan->dropped = workflow_dropped(&janitor_plan->workflow);
    janitor_plan->workflow.aftermath = "what is published is unchanged";
    return janitor_plan;
}

JanitorPlan *plan_janitor(const Inventory *inventory, JanitorLimits limits)
{
    Janitor janitor = janitor_begin(inventory, limits);
    find_leftover_views(&janitor);
    judge(&janitor);
    JanitorPlan *janitor_plan = add_steps(&janitor);
    janitor_plan->expired_tables = kept_tables_expired(inventory->catalog);
    EACH(i, janitor_plan->expired_tables) {
        const char *name = janitor_plan->expired_tables.items[i];
        add_drop(&janitor_plan->workflow, inventory->catalog, PHASE_TEARDOWN, name)->settings =
            work_drop_settings;
        PUSH(janitor.arena, janitor_plan->dropped, name);
    }
    return janitor_plan;
}

JanitorPlan *plan_discard(const Inventory *inventory, Diags *diags, const char *id)
{
    const Deployment *unwanted = inventory_find(inventory, diags, id);
    if (!unwanted)
        return NULL;
    Janitor janitor = janitor_begin(inventory, (JanitorLimits){0});
    EACH(i, inventory->deployments) {
        const Deployment *deployment = inventory->deployments.items[i];
        if (deployment != unwanted || deployment->publication)
            keep(&janitor, deployment->id, "it has been published");
    }
    judge(&janitor);
    const char *reason = unwanted->relations.count == 0 ? "none of its relations is left"
                                                        : map_get(&janitor.reasons, unwanted->id);
    if (!reason) {
        janitor.janitor_plan->discarded = unwanted;
        return add_steps(&janitor);
    }
    Diag *diag = diag_error(diags, CODE_CANNOT_DISCARD, NOWHERE,
                            "deployment '%s' cannot be discarded: %s", unwanted->id, reason);
    if (unwanted->publication && unwanted->relations.count > 0)
        diag_hint(diag, "'stb janitor' drops it once no stable view or rollback needs it");
    else if (unwanted->relations.count > 0 && unwanted->record)
        diag_hint(diag, "discard it once nothing else uses it");
    return NULL;
}

bool janitor_plan_is_safe(const Inventory *inventory, const JanitorPlan *janitor_plan, Diags *diags)
{
    const Catalog *catalog = inventory->catalog;
    return drops_check(&janitor_plan->workflow, catalog, diags) &&
           ordered_drops_check(catalog, &janitor_plan->doomed, diags);
}
