/* A virtual plan as a document. */
#include "base/dates.h"
#include "base/json.h"
#include "catalog/deployment_names.h"
#include "plan/cutover/staging.h"
#include "report/plan_json.h"
#include "workflow/summary.h"

static Object main_object(Arena *arena, const Model *model)
{
    return model_objects(arena, model, false).items[0];
}

static json_t *key_json(const Plan *plan, Object object)
{
    if (!object.name)
        return json_null();
    return JSON_OBJECT({"database", json_text(plan->catalog->database)},
                       {"object_type", json_text(object_type_name(object.type))},
                       {"name", json_text(object.name)});
}

static void add_changes(json_t *changes, const Plan *plan, const Candidate *candidate)
{
    static const char *const types[] = {"no_op", "create", "rebuild"};
    static const char *const kinds[] = {NULL, "non_breaking", "breaking", "breaking"};
    static const char *const seeds[] = {NULL, "seedable", "seedable", "non_seedable"};
    Objects objects = model_objects(plan->arena, candidate->model, false);
    EACH(i, objects) {
        SchemaChange schema = i == 0 ? candidate->schema : SCHEMA_SAME;
        json_array_append_new(
            changes,
            JSON_OBJECT({"key", key_json(plan, objects.items[i])},
                        {"change_type", json_text(types[candidate->type])},
                        {"force_full_refresh",
                         json_boolean(candidate->is_forced && plan->request.full_refresh)},
                        {"forced_start_time",
                         json_text(candidate->is_forced ? plan->request.start_time : NULL)},
                        {"schema_change_kind", json_text(kinds[schema])},
                        {"seed_compatibility", json_text(seeds[schema])}));
    }
}

static void add_diff(json_t *diffs, const Plan *plan, Object object, Strings lines)
{
    if (lines.count > 0)
        json_array_append_new(diffs,
                              JSON_OBJECT({"key", key_json(plan, object)},
                                          {"object_type", json_text(object_type_name(object.type))},
                                          {"name", json_text(object.name)},
                                          {"diff_lines", json_strings(&lines)}));
}

/* The root and everything staged below it. */
static PlanEntries subtree_of(const Plan *plan, size_t root)
{
    bool *is_inside = NEW_ARRAY(plan->arena, bool, plan->manifest->models.count);
    PlanEntries entries = {0};
    for (size_t i = root; i < plan->entries.count; i++) {
        const Model *model = plan->entries.items[i]->model;
        is_inside[model->index] = i == root;
        EACH(j, model->inputs) {
            const Model *input = model->inputs.items[j].model;
            is_inside[model->index] |= input && is_inside[input->index];
        }
        if (is_inside[model->index])
            PUSH(plan->arena, entries, plan->entries.items[i]);
    }
    return entries;
}

static json_t *subtree_json(const Plan *plan, const PlanEntries *entries)
{
    static const char *const modes[] = {"full_rebuild", "seeded_bounded_rebuild",
                                        "unseeded_bounded_rebuild"};
    const Handover *handover = entries->items[0]->handover;
    const Candidate *root = entries->items[0]->candidate;
    const Model *model = root->model;
    json_t *affected = json_array();
    EACH(i, *entries) {
        Objects objects = model_objects(plan->arena, entries->items[i]->candidate->model, false);
        EACH(j, objects)
            json_array_append_new(affected, key_json(plan, objects.items[j]));
    }
    ReplayRule rule = candidate_rule(root);
    bool is_bounded = root->fill != FILL_FULL;
    int64_t lookback = is_bounded ? root->window.lookback_seconds : 0;
    Object anchor = {.name = model->driving ? input_relation(model->driving) : NULL};
    return JSON_OBJECT(
        {"root_key", key_json(plan, main_object(plan->arena, model))},
        {"upstream_boundary_key", key_json(plan, anchor)}, {"affected_keys", affected},
        {"strategy", json_text("shadow_rebuild")},
        {"replay_required", json_boolean(handover != NULL)},
        {"execution_mode", json_text(modes[root->fill])},
        {"forced_full_refresh", json_boolean(plan->request.full_refresh && root->is_forced)},
        {"forced_start_time", json_text(is_bounded ? root->window.start_time : NULL)},
        {"requested_start_time", json_text(root->window.start_time)},
        {"configured_backfill_mode", json_text(rule.lookback_seconds || lookback ? "bounded"
                                               : rule.is_set                     ? "full"
                                                                                 : NULL)},
        {"execution_lookback_seconds", json_count(lookback ? lookback : -1)},
        {"history_preserving_bounded_supported", json_boolean(root->can_copy_history)},
        {"resolved_bounded_replay_fallback",
         json_text(replay_fallback_names[model->replay_fallback])},
        {"delivery", json_text(handover ? delivery_name(handover->inexact) : NULL)},
        {"delivery_reason", json_text(handover ? handover->inexact : NULL)});
}

/* What a step is about, by ordinary names. */
typedef struct {
    Object root, target;
    const char *physical;
} StepTarget;

static void add_target(const Plan *plan, Map *targets, const char *subject, Object root,
                       Object target)
{
    StepTarget *found = NEW(plan->arena, StepTarget);
    *found = (StepTarget){root, target, physical_name(plan->arena, target.name, plan->staging->id)};
    if (!map_get(targets, subject))
        map_put(targets, subject, found);
}

/* A step names its subject as the model, or as one of the model's objects. */
static void add_targets(const Plan *plan, Map *targets, const PlanEntries *subtree)
{
    Object root = main_object(plan->arena, subtree->items[0]->candidate->model);
    EACH(i, *subtree) {
        const Model *model = subtree->items[i]->candidate->model;
        Objects objects = model_objects(plan->arena, model, false);
        add_target(plan, targets, model->name, root, objects.items[0]);
        add_target(plan, targets, model->relation, root, objects.items[0]);
        EACH(j, objects)
            add_target(plan, targets,
                       physical_name(plan->arena, objects.items[j].name, plan->staging->id), root,
                       objects.items[j]);
    }
}

static json_t *steps_json(const Plan *plan, const Map *targets)
{
    static const StepTarget none;
    LeafSteps leaves = workflow_leaves(&plan->workflow);
    json_t *steps = json_array();
    EACH(i, leaves) {
        const Step *step = leaves.items[i].step;
        const StepTarget *about = step->subject ? map_get(targets, step->subject) : NULL;
        about = about ? about : &none;
        json_array_append_new(
            steps,
            JSON_OBJECT({"step_id", json_text(step->id)},
                        {"phase", json_text(phase_names[step->phase])},
                        {"action", json_text(step->verb)}, {"description", json_text(step->doing)},
                        {"only_if_needed", json_boolean(leaves.items[i].is_exceptional)},
                        {"root_key", key_json(plan, about->root)},
                        {"target_key", key_json(plan, about->target)},
                        {"physical_name", json_text(about->physical)}));
    }
    return steps;
}

static void add_prepared(json_t *prepared, const Plan *plan, const Model *model)
{
    Objects objects = model_objects(plan->arena, model, false);
    EACH(i, objects)
        json_array_append_new(
            prepared, JSON_OBJECT({"logical_key", key_json(plan, objects.items[i])},
                                  {"physical_name",
                                   json_text(physical_name(plan->arena, objects.items[i].name,
                                                           plan->staging->id))},
                                  {"logical_model_name", json_text(model->name)}));
}

json_t *staging_json(const Plan *plan)
{
    const Staging *staging = plan->staging;
    json_t *changes = json_array(), *subtrees = json_array();
    Map targets = {.arena = plan->arena};
    json_t *prepared = json_array(), *diffs = json_array();
    EACH(i, plan->project->models) {
        if (staging->candidates[i].is_considered)
            add_changes(changes, plan, &staging->candidates[i]);
    }
    EACH(i, plan->entries) {
        const Candidate *candidate = plan->entries.items[i]->candidate;
        const Model *model = candidate->model;
        add_prepared(prepared, plan, model);
        add_diff(diffs, plan, main_object(plan->arena, model),
                 change_table_lines(plan->arena, &candidate->change));
        add_diff(diffs, plan,
                 model->view ? (Object){model->view, .type = OBJECT_MATERIALIZED_VIEW}
                             : main_object(plan->arena, model),
                 change_query_lines(plan->arena, &candidate->change));
        if (candidate_is_root(staging, candidate)) {
            PlanEntries subtree = subtree_of(plan, i);
            json_array_append_new(subtrees, subtree_json(plan, &subtree));
            add_targets(plan, &targets, &subtree);
        }
    }
    const char *created =
        staging->id ? utc_text(plan->arena, deployment_id_time(staging->id)) : NULL;
    return JSON_OBJECT(
        {"mode", json_text("virtual environments")}, {"adapter", json_text("clickhouse")},
        {"database", json_text(plan->catalog->database)}, {"deployment_id", json_text(staging->id)},
        {"deployment_created_at", json_text(created)}, {"object_changes", changes},
        {"rebuild_subtrees", subtrees}, {"steps", steps_json(plan, &targets)},
        {"prepared_shadow_objects", prepared}, {"sql_diffs", diffs});
}
