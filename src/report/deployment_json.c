#include "report/deployment_json.h"

#include "base/dates.h"
#include "base/json.h"
#include "catalog/deployment_names.h"

static json_t *item_json(Arena *arena, const Deployment *deployment)
{
    Strings roots = {0};
    EACH(i, deployment->members) {
        if (deployment->members.items[i].is_root)
            PUSH(arena, roots, deployment->members.items[i].name);
    }
    const Publication *publication = deployment->publication;
    return JSON_OBJECT(
        {"deployment_id", json_text(deployment->id)},
        {"state", json_text(deployment_state_names[deployment->state])},
        {"created_at", json_text(utc_text(arena, deployment_id_time(deployment->id)))},
        {"persisted_status", json_text(deployment_status(deployment))},
        {"root_names", json_strings(&roots)},
        {"physical_relation_names", json_strings(&deployment->relations)},
        {"missing_physical_relation_names", json_strings(&deployment->missing)},
        {"active_binding_names", json_strings(&deployment->bindings)},
        {"latest_published_at",
         json_text(publication ? utc_text(arena, publication->published_at) : NULL)});
}

json_t *inventory_json(const Inventory *inventory)
{
    json_t *items = json_array();
    EACH(i, inventory->deployments)
        json_array_append_new(items, item_json(inventory->arena, inventory->deployments.items[i]));
    return JSON_OBJECT({"database", json_text(inventory->catalog->database)},
                       {"deployments", items});
}

json_t *deployment_json(const Inventory *inventory, const Deployment *deployment)
{
    json_t *item = item_json(inventory->arena, deployment);
    json_object_set_new(item, "database", json_text(inventory->catalog->database));
    return item;
}

json_t *inventory_doctor_json(const Inventory *inventory)
{
    static const Strings none;
    Map versions = catalog_versions(inventory->catalog);
    EACH(i, inventory->live.entries) {
        if (!map_get(&versions, inventory->live.entries.items[i].key))
            map_put(&versions, inventory->live.entries.items[i].key, &none);
    }
    json_t *views = json_array();
    Strings names = map_sorted_keys(inventory->arena, &versions);
    EACH(i, names) {
        const char *name = names.items[i];
        const Relation *published = catalog_published(inventory->catalog, name);
        json_array_append_new(
            views,
            JSON_OBJECT(
                {"table_name", json_text(name)},
                {"state_kind",
                 json_text(name_state_names[name_state(inventory->catalog, &versions, name)])},
                {"active_deployment_id",
                 json_text(published ? deployment_of(published->name) : NULL)},
                {"candidate_deployment_ids", json_strings(map_get(&versions, name))}));
    }
    return JSON_OBJECT({"active_views", views});
}

json_t *rebinding_json(const Inventory *inventory, const Rebinding *rebinding)
{
    json_t *views = json_array();
    EACH(i, rebinding->views)
        json_array_append_new(
            views,
            JSON_OBJECT({"view_name", json_text(rebinding->views.items[i].name)},
                        {"target_table_name", json_text(rebinding->views.items[i].physical)}));
    json_t *document = JSON_OBJECT(
        {"deployment_id", json_text(rebinding->deployment_id)},
        {"atomicity", JSON_OBJECT({"per_relation_atomic_replace", json_boolean(true)},
                                  {"graph_atomic_publish", json_boolean(false)})},
        {"published_views", views}, {"removed_view_names", json_strings(&rebinding->removed)});
    if (rebinding->is_rollback)
        JSON_SET(document, {"operation", json_text("rollback")},
                 {"database", json_text(inventory->catalog->database)},
                 {"previous_deployment_id", json_text(rebinding->previous_id)});
    return document;
}

static json_t *retention_json(Arena *arena, const Retention *retention)
{
    const Deployment *deployment = retention->deployment;
    Strings names = {0};
    EACH(i, deployment->members)
        PUSH(arena, names, deployment->members.items[i].name);
    return JSON_OBJECT(
        {"deployment_id", json_text(deployment->id)},
        {"created_at", json_text(utc_text(arena, deployment_id_time(deployment->id)))},
        {"status", json_text(deployment_status(deployment))},
        {"logical_view_names", json_strings(&names)},
        {"physical_object_names", json_strings(&deployment->relations)},
        {"deletable", json_boolean(!retention->is_kept)}, {"reason", json_text(retention->reason)});
}

json_t *janitor_json(const Inventory *inventory, const JanitorPlan *janitor_plan, bool is_applied)
{
    json_t *document = JSON_OBJECT(
        {"database", json_text(inventory->catalog->database)},
        {"retention_days", json_integer((json_int_t)janitor_plan->limits.retention_days)},
        {"minimum_rollback_deployments",
         json_integer((json_int_t)janitor_plan->limits.rollback_deployments)});
    json_t *list = json_array();
    EACH(i, janitor_plan->retentions) {
        const Retention *retention = &janitor_plan->retentions.items[i];
        if (!is_applied)
            json_array_append_new(list, retention_json(inventory->arena, retention));
        else if (!retention->is_kept)
            json_array_append_new(list, json_text(retention->deployment->id));
    }
    json_object_set_new(document, is_applied ? "deleted_deployment_ids" : "candidates", list);
    if (is_applied)
        json_object_set_new(document, "deleted_object_names", json_strings(&janitor_plan->dropped));
    json_object_set_new(document, "leftover_views", json_strings(&janitor_plan->leftover_views));
    json_object_set_new(document, "expired_kept_tables",
                        json_strings(&janitor_plan->expired_tables));
    return document;
}

json_t *reconciliation_json(const Reconciliation *reconciliation, const char *database,
                            bool is_applied)
{
    json_t *eligible = json_array(), *rejected = json_array();
    EACH(i, reconciliation->models) {
        const Reconciled *item = &reconciliation->models.items[i];
        json_t *name = json_text(item->model->relation);
        if (item->reasons.count == 0)
            json_array_append_new(eligible, name);
        else
            json_array_append_new(rejected, JSON_OBJECT({"target_name", name},
                                                        {"reasons", json_strings(&item->reasons)}));
    }
    return JSON_OBJECT({"database", json_text(database)},
                       {"reconcile_id", json_text(reconciliation->id)},
                       {is_applied ? "reconciled_target_names" : "eligible_target_names", eligible},
                       {"rejected_targets", rejected});
}

json_t *repair_json(const Rebinding *rebinding)
{
    const Binding *view = &rebinding->views.items[0];
    return JSON_OBJECT({"table_name", json_text(view->name)},
                       {"target_table_name", json_text(view->physical)});
}

json_t *discard_json(const JanitorPlan *janitor_plan)
{
    return JSON_OBJECT({"deployment_id", json_text(janitor_plan->discarded->id)},
                       {"deleted_object_names", json_strings(&janitor_plan->dropped)});
}
