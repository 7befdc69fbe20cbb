#include "base/json.h"
#include "base/text.h"
#include "server/api.h"
#include "server/documents.h"
#include "server/state.h"

#include <string.h>

typedef enum { NEEDS_NOTHING, NEEDS_PROJECT, NEEDS_WAREHOUSE } Needs;

typedef struct {
    const char *path; /* after /api/ */
    Handler *handler;
    Needs needs;
    /* NULL for a GET. For a POST, the keys that its body may have, with spaces between. */
    const char *keys;
} Route;

#define PLAN_KEYS                                                                                  \
    "select changed include_missing_upstream full_refresh start_time deployment_id "               \
    "rebuild keep_before no_replay allow_history_loss"
#define MESSAGE_KEYS "partitions clock from to first_offset last_offset filters"

static const Route routes[] = {
    {"pulse", api_pulse, NEEDS_NOTHING, NULL},
    {"reload", api_reload, NEEDS_NOTHING, ""},
    {"refresh", api_refresh, NEEDS_NOTHING, ""},
    {"settings", api_settings, NEEDS_PROJECT, NULL},
    {"models/*", api_model, NEEDS_PROJECT, NULL},
    {"models/*/rows", api_model_rows, NEEDS_WAREHOUSE, NULL},
    {"models/*/dead-letters", api_dead_letters, NEEDS_WAREHOUSE, NULL},
    {"trace", api_trace, NEEDS_PROJECT, "owner column"},
    {"plan", api_plan, NEEDS_WAREHOUSE, PLAN_KEYS},
    {"build", api_build, NEEDS_WAREHOUSE, PLAN_KEYS " confirm"},
    {"child/cancel", api_cancel, NEEDS_NOTHING, ""},
    {"child/kill", api_kill, NEEDS_NOTHING, ""},
    {"runs", api_runs, NEEDS_WAREHOUSE, NULL},
    {"runs/*", api_run, NEEDS_WAREHOUSE, "after"},
    {"runs/*/statement", api_statement, NEEDS_WAREHOUSE, "sequence"},
    {"sources/*/messages", api_messages, NEEDS_WAREHOUSE, MESSAGE_KEYS " columns limit cursor"},
    {"sources/*/values", api_message_values, NEEDS_WAREHOUSE, MESSAGE_KEYS " path"},
    {"sources/*/message", api_message, NEEDS_WAREHOUSE, "partition offset record"},
    {"deployments/*", api_deployment, NEEDS_WAREHOUSE, NULL},
    {"deployments/*/diff", api_deployment_diff, NEEDS_WAREHOUSE, "data"},
    {"deployments/*/promote", api_promote, NEEDS_WAREHOUSE, ""},
    {"rollback", api_rollback, NEEDS_WAREHOUSE, "deployment_id apply"},
    {"janitor", api_janitor, NEEDS_WAREHOUSE, "retention_days rollback_deployments apply"},
    {"check", api_check, NEEDS_PROJECT, "kind name"},
    {"check/run", api_run_check, NEEDS_WAREHOUSE, "kind name"},
};

static bool matches(Call *call, const char *pattern, const char *path)
{
    size_t before = strcspn(pattern, "*");
    if (!pattern[before])
        return text_equal(pattern, path);
    if (strncmp(pattern, path, before) != 0)
        return false;
    size_t length = strcspn(path + before, "/");
    call->name = text_copy_bytes(call->arena, path + before, length);
    return length > 0 && text_equal(pattern + before + 1, path + before + length);
}

static json_t *read_body(Call *call, const Route *route, const Buf *bytes)
{
    json_t *body = bytes->length ? json_loadb(bytes->data, bytes->length, 0, NULL) : json_object();
    if (!json_is_object(body))
        call_refuse(call, HTTP_BAD_REQUEST, "the body must be a JSON object");
    Strings known = text_split(call->arena, route->keys ? route->keys : "", " ");
    for (void *at = json_object_iter(body); at; at = json_object_iter_next(body, at)) {
        if (!strings_contain(&known, json_object_iter_key(at)))
            call_refuse(call, HTTP_BAD_REQUEST, "'%s' cannot be set here",
                        json_object_iter_key(at));
    }
    return body;
}

static json_t *provide_and_handle(Call *call, const Route *route)
{
    if (route->needs == NEEDS_NOTHING)
        return route->handler(call);
    if (!call->revision)
        return call_refuse(call, HTTP_UNAVAILABLE, "the project has not compiled yet");
    call->manifest = call->revision->manifest;
    call->database = call->manifest->config->database;
    if (route->needs == NEEDS_PROJECT)
        return route->handler(call);
    if (call->server->is_warehouse_down)
        return call_refuse(call, HTTP_UNAVAILABLE, "the warehouse cannot be reached");
    call->queries.client = revision_connect(call->revision, call->diags, false);
    if (call->queries.client)
        return route->handler(call);
    call->status = HTTP_UNAVAILABLE;
    return NULL;
}

static Response failure(Call *call)
{
    return (Response){
        call->status,
        json_to_line(call->arena, JSON_OBJECT({"findings", findings_json(call->diags)}))};
}

static Response follow_route(Call *call, const Route *route, const Buf *bytes)
{
    Revision *revision = server_revision(call->server);
    json_t *body = read_body(call, route, bytes);
    call->revision = revision;
    call->body = body;
    json_t *document = call->diags->errors ? NULL : provide_and_handle(call, route);
    Response response =
        document ? (Response){HTTP_OK, json_to_line(call->arena, document)} : failure(call);
    page_queries_close(&call->queries);
    json_decref(body);
    revision_release(revision);
    return response;
}

Response api_refusal(Arena *arena, unsigned status, const char *message)
{
    Diags diags = {.arena = arena};
    Call call = {.arena = arena, .diags = &diags};
    call_refuse(&call, status, "%s", message);
    return failure(&call);
}

Response api_answer(Server *server, Arena *arena, bool is_post, const char *path, const Buf *body)
{
    for (CachedDocument kind = 0; !is_post && kind < CACHED_KINDS; kind++) {
        if (text_equal(path, cached_document_names[kind]))
            return (Response){HTTP_OK, document_cache_read(&server->cache, kind, arena)};
    }
    Diags diags = {.arena = arena};
    Call call = {server, arena, &diags, .status = HTTP_CONFLICT, .queries.diags = &diags};
    for (const Route *route = routes; route < routes + COUNT(routes); route++) {
        if (!matches(&call, route->path, path))
            continue;
        if (is_post == (route->keys != NULL))
            return follow_route(&call, route, body);
        return api_refusal(arena, HTTP_WRONG_METHOD, is_post ? "use GET here" : "use POST here");
    }
    return api_refusal(arena, HTTP_NOT_FOUND, "there is no such route");
}
