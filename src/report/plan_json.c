#include "report/plan_json.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "report/impact.h"
#include "report/renames.h"
#include "resource/source_kind.h"

const char *delivery_name(const char *why_inexact)
{
    return why_inexact ? "at_least_once" : "exact";
}

static json_t *node(const char *type, const char *name)
{
    return JSON_OBJECT({"resource_type", json_text(type)}, {"name", json_text(name)});
}

static json_t *model_node(const Model *model)
{
    return node("model", model->name);
}

static json_t *input_node(const Input *input)
{
    return input ? node(input->model ? "model" : "source", input->name) : json_null();
}

static json_t *scope_json(const Plan *plan, bool (*belongs)(Reason))
{
    json_t *nodes = json_array();
    EACH(i, plan->entries) {
        if (!belongs || belongs(plan->entries.items[i]->reason))
            json_array_append_new(nodes, model_node(plan->entries.items[i]->model));
    }
    EACH(i, plan->altered) {
        if (!belongs || belongs(plan->altered.items[i]->reason))
            json_array_append_new(nodes, model_node(plan->altered.items[i]->model));
    }
    return nodes;
}

static bool is_missing_upstream(Reason reason)
{
    return reason == REASON_MISSING_UPSTREAM;
}

static bool is_picked(Reason reason)
{
    return reason != REASON_DOWNSTREAM && !is_missing_upstream(reason);
}

static json_t *prerequisite_json(const Prerequisite *prerequisite)
{
    const Source *source = prerequisite->input->source;
    return JSON_OBJECT(
        {"key", input_node(prerequisite->input)},
        {"relation_names",
         json_pack("[o*]", prerequisite->relation ? json_text(prerequisite->relation) : NULL)},
        {"present", json_boolean(prerequisite->is_present)},
        {"framework_managed", json_boolean(source_is_managed(source))});
}

static json_t *change_json(const Plan *plan, const Change *change)
{
    static const char *const statuses[] = {[QUERY_UNRECORDED] = "first_baseline",
                                           [QUERY_UNCHANGED] = "no_query_change",
                                           [QUERY_CHANGED] = "query_changed",
                                           [QUERY_RECORD_UNREADABLE] = "baseline_unavailable"};
    Strings lines = change_query_lines(plan->arena, change);
    const char *diff = change->status != QUERY_CHANGED
                           ? NULL
                           : text_format(plan->arena, "--- previous\n+++ current\n%s\n",
                                         strings_join(plan->arena, &lines, "\n"));

    return JSON_OBJECT({"status", json_text(statuses[change->status])},
                       {"current_sql", json_text(sql_text(change->sql))},
                       {"current_hash", json_text(change->hash)},
                       {"previous_sql", json_text(change->baseline.sql)},
                       {"previous_hash", json_text(change->baseline.hash)},
                       {"unified_diff", json_text(diff)},
                       {"warning", json_text(plan->catalog->fingerprints_error)});
}

static json_t *entry_json(const Plan *plan, const PlanEntry *entry)
{
    const Model *model = entry->model;
    Objects objects = model_objects(plan->arena, model, false);
    Strings lines = change_table_lines(plan->arena, &entry->change);
    json_t *names = json_array(), *kinds = json_array();
    EACH(i, objects) {
        json_array_append_new(names, json_text(objects.items[i].name));
        json_array_append_new(kinds, json_text(object_type_name(objects.items[i].type)));
    }
    return JSON_OBJECT(
        {"model_key", model_node(model)}, {"reason", json_text(reason_names[entry->reason])},
        {"action", json_text(entry->is_kept ? "alter" : "rebuild")}, {"relation_names", names},
        {"resource_kinds", kinds},
        {"driving_input_key", input_node(model_is_scheduled(model) ? NULL : model->driving)},
        {"is_replay_root", json_boolean(entry->handover != NULL)},
        {"sql_change", change_json(plan, &entry->change)}, {"schema_changes", json_strings(&lines)},
        {"unfinished", json_boolean(entry->change.baseline.is_unfinished)});
}

static json_t *root_json(const PlanEntry *root)
{
    static const char *const role_keys[] = {"partition", "offset", "timestamp", "landed_at",
                                            "cursor"};
    static const char *const methods[] = {[HANDOVER_NONE] = "no_history",
                                          [HANDOVER_STILL] = "not_started",
                                          [HANDOVER_PAUSE] = "pause",
                                          [HANDOVER_WITNESS] = "witness",
                                          [HANDOVER_CUTOFF] = "cutoff"};
    const Handover *handover = root->handover;
    const Model *model = root->model;
    json_t *roles = json_object(), *settings = json_object();
    json_t *propagated = json_pack("[o]", model_node(model));
    for (Role role = 0; role < ROLE_COUNT; role++)
        json_object_set_new(roles, role_keys[role], json_text(handover->anchor.roles[role]));
    EACH(i, model->replay_settings)
        json_object_set_new(settings, model->replay_settings.items[i].name,
                            json_text(model->replay_settings.items[i].value));
    EACH(i, root->propagated)
        json_array_append_new(propagated, model_node(root->propagated.items[i]->model));
    return JSON_OBJECT(
        {"model_key", model_node(model)}, {"driving_input_key", input_node(model->driving)},
        {"driving_input_relation_name", json_text(handover->anchor.name)},
        {"driving_input_replay_columns", roles},
        {"replay_boundary_mode", json_text(boundary_mode_names[model->source->mode])},
        {"propagated_model_keys", propagated},
        {"has_aggregate_semantics", json_boolean(model->is_aggregate)}, {"settings", settings},
        {"delivery", json_text(delivery_name(handover->inexact))},
        {"delivery_reason", json_text(handover->inexact)},
        {"handover", json_text(methods[handover->method])},
        {"wave", json_integer((json_int_t)root->wave + 1)});
}

static json_t *actions_json(const ObjectActions *actions, const char *verb)
{
    json_t *array = json_array();
    EACH(i, *actions) {
        const ObjectAction *action = &actions->items[i];
        json_array_append_new(array, JSON_OBJECT({"relation_name", json_text(action->relation)},
                                                 {"action", json_text(verb)},
                                                 {"model_key", model_node(action->model)},
                                                 {"resource_kind", json_text(action->kind)}));
    }
    return array;
}

static json_t *drift_selection_json(const Plan *plan, const DriftSelection *selection)
{
    json_t *models = json_array();
    EACH(i, selection->pipeline->models)
        json_array_append_new(models, model_node(selection->pipeline->models.items[i]));
    const char *message =
        text_format(plan->arena, "pipeline '%s' is rebuilt so that source '%s' is recreated",
                    selection->pipeline->name, selection->source->name);
    return JSON_OBJECT({"source_name", json_text(selection->source->name)},
                       {"pipeline_name", json_text(selection->pipeline->name)},
                       {"reader_pipeline_names", json_strings(&selection->readers)},
                       {"drifted_settings", json_strings(&selection->settings)},
                       {"model_keys", models}, {"message", json_text(message)});
}

static json_t *recreation_json(const Plan *plan, const SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    const char *message =
        text_format(plan->arena, "'%s' is recreated; '%s' and the committed offsets are kept",
                    source->kafka.table, source->relation);
    return JSON_OBJECT({"relation_name", json_text(source->kafka.table)},
                       {"landing_view_name", json_text(source->kafka.view)},
                       {"landing_relation_name", json_text(source->relation)},
                       {"consumer_group", json_text(source_plan->subscription.group)},
                       {"drifted_settings", json_strings(&source_plan->drifted_settings)},
                       {"message", json_text(message)});
}

static json_t *managed_source_json(const Plan *plan, const SourcePlan *source_plan)
{
    Strings delayed =
        source_plan->is_paused ? plan_delayed_pipelines(plan, source_plan->source) : (Strings){0};
    return JSON_OBJECT({"source_name", json_text(source_plan->source->name)},
                       {"upgrades_consumer", json_boolean(source_plan->is_upgraded)},
                       {"created_relation_names", json_strings(&source_plan->created)},
                       {"rewinds_offsets", json_boolean(!source_plan->landing_table)},
                       {"alters_ttl", json_boolean(source_plan->ttl_change != NULL)},
                       {"paused", json_boolean(source_plan->is_paused)},
                       {"delayed_pipeline_names", json_strings(&delayed)});
}

static json_t *object_json(const Plan *plan, const char *name)
{
    if (!name)
        return json_null();
    name = ordinary_name(plan->arena, name);
    const Relation *published = catalog_published(plan->catalog, name);
    const Relation *live = published ? published : catalog_relation(plan->catalog, name);
    return JSON_OBJECT({"database", json_text(plan->catalog->database)},
                       {"object_type", json_text(relation_is(live, "Kafka") ? "kafka_table"
                                                                            : relation_kind(live))},
                       {"name", json_text(name)});
}

static json_t *warning_json(const Plan *plan, const PlanWarning *warning)
{
    return JSON_OBJECT({"warning_code", json_text(warning->name)},
                       {"code", json_text(warning->code)}, {"message", json_text(warning->message)},
                       {"hint", json_text(warning->hint)},
                       {"root_key", object_json(plan, warning->relation)},
                       {"target_key", object_json(plan, warning->other)});
}

static json_t *new_list(json_t *document, const char *key)
{
    json_t *array = json_array();
    json_object_set_new(document, key, array);
    return array;
}

static void add_models(json_t *document, const Plan *plan)
{
    json_t *entries = new_list(document, "entries"), *roots = new_list(document, "replay_roots");
    EACH(i, plan->entries) {
        json_array_append_new(entries, entry_json(plan, plan->entries.items[i]));
        if (plan->entries.items[i]->handover)
            json_array_append_new(roots, root_json(plan->entries.items[i]));
    }
    EACH(i, plan->altered)
        json_array_append_new(entries, entry_json(plan, plan->altered.items[i]));
    json_t *prerequisites = new_list(document, "prerequisite_scope");
    EACH(i, plan->prerequisites)
        json_array_append_new(prerequisites, prerequisite_json(&plan->prerequisites.items[i]));
}

static void add_sources(json_t *document, const Plan *plan)
{
    json_t *selections = new_list(document, "source_drift_selections");
    EACH(i, plan->drift_selections)
        json_array_append_new(selections,
                              drift_selection_json(plan, &plan->drift_selections.items[i]));
    json_t *recreations = new_list(document, "source_recreations");
    json_t *managed = new_list(document, "managed_sources");
    EACH(i, plan->sources) {
        const SourcePlan *source_plan = plan->sources.items[i];
        if (source_plan->is_recreated)
            json_array_append_new(recreations, recreation_json(plan, source_plan));
        if (source_is_managed(source_plan->source))
            json_array_append_new(managed, managed_source_json(plan, source_plan));
    }
}

static json_t *direct_json(const Plan *plan)
{
    const PlanRequest *request = &plan->request;
    json_t *document = JSON_OBJECT(
        {"mode", json_text("direct")}, {"adapter", json_text("clickhouse")},
        {"database", json_text(plan->catalog->database)},
        {"start_time", json_text(request->start_time)},
        {"selection_mode", json_text(request->changed        ? "changed"
                                     : request->select.count ? "explicit"
                                                             : "all_models")},
        {"user_scope", scope_json(plan, is_picked)}, {"execution_scope", scope_json(plan, NULL)},
        {"prerequisite_execution_scope", scope_json(plan, is_missing_upstream)},
        {"teardown", actions_json(&plan->teardown, "drop")},
        {"creation", actions_json(&plan->creation, "create")},
        {"leftover_relation_names", json_strings(&plan->leftovers)});
    add_models(document, plan);
    return document;
}

json_t *plan_json(const Plan *plan)
{
    json_t *document = plan->staging ? staging_json(plan) : direct_json(plan);
    add_sources(document, plan);
    JSON_SET(document, {"impact", impact_json(plan)},
             {"renames", renames_json(&plan->project->renames)},
             {"expired_kept_tables", json_strings(&plan->expired)});
    json_t *warnings = new_list(document, "warnings");
    EACH(i, plan->warnings)
        json_array_append_new(warnings, warning_json(plan, &plan->warnings.items[i]));
    return document;
}

json_t *mixed_json(json_t *virtual, json_t *direct)
{
    return JSON_OBJECT({"mode", json_text("mixed")},
                       {"execution_order", json_pack("[s, s]", "virtual", "direct")},
                       {"virtual", virtual}, {"direct", direct});
}
