/* Previewing a build, and starting and stopping it. */
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "operation/build_preview.h"
#include "operation/build_request.h"
#include "operation/mixed.h"
#include "operation/renames.h"
#include "report/impact.h"
#include "report/plan_json.h"
#include "server/api.h"
#include "server/state.h"

/* The build compiles the files again, so an older revision would preview something else. */
static bool is_compiled(Call *call)
{
    if (call->server->is_broken)
        call_refuse(call, HTTP_CONFLICT, "the project has errors; correct them first");
    return !call->server->is_broken;
}

static bool read_request(Call *call, PlanRequest *request)
{
    const json_t *body = call->body;
    *request = (PlanRequest){call_texts(call, body, "select"),
                             call_switch(call, body, "changed"),
                             call_switch(call, body, "include_missing_upstream"),
                             call_text(call, body, "start_time"),
                             .full_refresh = call_switch(call, body, "full_refresh"),
                             .deployment_id = call_text(call, body, "deployment_id"),
                             .rebuild = call_text(call, body, "rebuild"),
                             .keep_before = call_text(call, body, "keep_before"),
                             .no_replay = call_switch(call, body, "no_replay"),
                             .allows_history_loss = call_switch(call, body, "allow_history_loss"),
                             .is_embedded = client_connection(call->queries.client)->embedded};
    EACH(i, request->select) {
        if (text_starts_with(request->select.items[i], "-"))
            call_refuse(call, HTTP_BAD_REQUEST, "'%s' is not a model or a pipeline",
                        request->select.items[i]);
    }
    return !call->diags->errors && is_compiled(call) &&
           build_settle_request(call->diags, call->manifest, request);
}

static json_t *entry_json(Arena *arena, const PlanEntry *entry)
{
    Strings query = change_query_lines(arena, &entry->change),
            table = change_table_lines(arena, &entry->change);
    bool exists = entry->change.baseline.relation;
    Strings costs = entry->is_kept ? alteration_costs(arena, entry) : (Strings){0};
    return JSON_OBJECT({"name", json_text(entry->model->name)},
                       {"action", json_text(entry->is_kept ? "alter" : "rebuild")},
                       {"costs", json_strings(&costs)},
                       {"reason", json_text(reason_names[entry->reason])},
                       {"exists", json_boolean(exists)}, {"sql_diff", json_strings(&query)},
                       {"schema_diff", json_strings(&table)});
}

static const char *window_text(const Plan *plan, const PlanEntry *root)
{
    if (!root->handover->start)
        return "all history";
    Window window = root->window;
    const char *span = window.start_time
                           ? text_format(plan->arena, "from %s UTC", window.start_time)
                           : text_format(plan->arena, "the last %s",
                                         period_text(plan->arena, window.lookback_seconds));
    return text_format(plan->arena, "%s; older rows are %s", span,
                       root->handover->copied ? "copied" : "left out");
}

static json_t *replay_json(const Plan *plan, const PlanEntry *root)
{
    const Handover *handover = root->handover;
    const Relation *input = catalog_relation(plan->catalog, handover->anchor.name);
    bool is_counted = input && text_ends_with(input->engine, "MergeTree");
    return JSON_OBJECT(
        {"model", json_text(root->model->name)}, {"input", json_text(handover->anchor.name)},
        {"input_rows", json_count(is_counted ? input->rows : -1)},
        {"window", json_text(window_text(plan, root))}, {"inexact", json_text(handover->inexact)});
}

static json_t *protections_json(const Plan *plan)
{
    json_t *protections = json_array();
    Map pipelines = {.arena = plan->arena};
    EACH(i, plan->pipelines)
        map_put(&pipelines, plan->pipelines.items[i]->name, plan->pipelines.items[i]);
    EACH(i, plan->project->renames) {
        const Pipeline *pipeline = plan->project->renames.items[i].pipeline;
        if (pipeline)
            map_put(&pipelines, pipeline->name, pipeline);
    }
    EACH(i, pipelines.entries) {
        const Pipeline *pipeline = pipelines.entries.items[i].value;
        if (pipeline->protection_confirmation)
            json_array_append_new(
                protections,
                JSON_OBJECT({"pipeline", json_text(pipeline->name)},
                            {"confirmation", json_text(pipeline->protection_confirmation)},
                            {"warning", json_text(pipeline->protection_warning)}));
    }
    return protections;
}

/* `plan` is what `stb plan --json` prints; the rest has one shape in both modes. */
static json_t *phase_json(const Plan *plan)
{
    json_t *models = json_array(), *replays = json_array();
    EACH(i, plan->entries) {
        json_array_append_new(models, entry_json(plan->arena, plan->entries.items[i]));
        if (plan->entries.items[i]->handover && !plan->entries.items[i]->is_linked)
            json_array_append_new(replays, replay_json(plan, plan->entries.items[i]));
    }
    EACH(i, plan->altered)
        json_array_append_new(models, entry_json(plan->arena, plan->altered.items[i]));
    return JSON_OBJECT(
        {"mode", json_text(pipeline_mode_names[plan->request.mode])},
        {"has_work", json_boolean(plan_has_work(plan) || plan->project->renames.count > 0)},
        {"models", models}, {"replays", replays}, {"protections", protections_json(plan)},
        {"plan", plan_json(plan)});
}

static json_t *api_plan(Call *call)
{
    PlanRequest request;
    if (!read_request(call, &request))
        return NULL;
    Client *client = call->queries.client;
    const char *command = build_command_text(call->arena, &request);
    const Manifest *manifest = renames_prepare(client, call->diags, call->manifest);
    BuildPreview preview =
        manifest ? build_preview(client, call->diags, manifest, request) : (BuildPreview){0};
    const Plan *first = preview.first, *second = preview.second;
    if (!first || call->diags->errors)
        return NULL;
    return JSON_OBJECT(
        {"command", json_text(command)},
        {"digest", json_text(mixed_digest(first, second, request.deployment_id))},
        {"phases", json_pack("[o, o*]", phase_json(first), second ? phase_json(second) : NULL)});
}

static json_t *api_build(Call *call)
{
    PlanRequest request;
    Strings confirmations = call_texts(call, call->body, "confirm"), unshown = {0};
    if (!read_request(call, &request))
        return NULL;
    PUSH(call->arena, unshown, "--auto-approve");
    EACH(i, confirmations)
        PUSH(call->arena, unshown,
             text_format(call->arena, "--confirm=%s", confirmations.items[i]));
    Strings words = build_command_words(call->arena, &request);
    return call_launch(call, &words, unshown);
}

static json_t *stop_child(Call *call, bool (*stop)(Child *child, int64_t number),
                          const char *refusal)
{
    int64_t number = call_integer(call, call->body, "number", ANY_CHILD);
    if (call->diags->errors)
        return NULL;
    return stop(&call->server->child, number) ? json_object()
                                              : call_refuse(call, HTTP_CONFLICT, "%s", refusal);
}

static json_t *api_cancel(Call *call)
{
    return stop_child(call, child_cancel,
                      json_object_get(call->body, "number") ? "that run has already ended"
                                                            : "this server is running nothing");
}

static json_t *api_kill(Call *call)
{
    return stop_child(call, child_kill, "only a run that ignores a cancel can be killed");
}

#define PLAN_KEYS                                                                                  \
    "select changed include_missing_upstream full_refresh start_time deployment_id "               \
    "rebuild keep_before no_replay allow_history_loss"

const Route plan_routes[] = {
    {"plan", api_plan, NEEDS_WAREHOUSE, PLAN_KEYS},
    {"build", api_build, NEEDS_WAREHOUSE, PLAN_KEYS " confirm approved"},
    {"child/cancel", api_cancel, NEEDS_NOTHING, "number"},
    {"child/kill", api_kill, NEEDS_NOTHING, "number"},
    {0},
};
