#include "base/json.h"
#include "base/text.h"
#include "server/api.h"
#include "server/documents.h"
#include "server/state.h"

#include <string.h>

static const Route *const tables[] = {project_routes,    plan_routes,  run_routes,   message_routes,
                                      deployment_routes, check_routes, sensor_routes};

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
    json_queries_close(&call->queries);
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

static const Route *find_route(Call *call, const char *path)
{
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const Route *route = tables[i]; route->path; route++) {
            if (matches(call, route->path, path))
                return route;
        }
    }
    return NULL;
}

Response api_answer(Server *server, Arena *arena, bool is_post, const char *path, const Buf *body)
{
    for (CachedDocument kind = 0; !is_post && kind < CACHED_KINDS; kind++) {
        if (text_equal(path, cached_document_names[kind]))
            return (Response){HTTP_OK, document_cache_read(&server->cache, kind, arena)};
    }
    Diags diags = {.arena = arena};
    Call call = {server, arena, &diags, .status = HTTP_CONFLICT, .queries.diags = &diags};
    const Route *route = find_route(&call, path);
    if (!route)
        return api_refusal(arena, HTTP_NOT_FOUND, "there is no such route");
    if (is_post != (route->keys != NULL))
        return api_refusal(arena, HTTP_WRONG_METHOD, is_post ? "use GET here" : "use POST here");
    return follow_route(&call, route, body);
}
