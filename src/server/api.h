/* api.h: one request to the JSON API, and the functions that answer them. */
#pragma once

#include "catalog/metadata.h"
#include "clickhouse/json_queries.h"
#include "server/child.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_UNAVAILABLE = 503,
};

typedef struct {
    Server *server;
    Arena *arena;
    Diags *diags;
    const char *name;   /* what stands at the route's '*', or NULL */
    const json_t *body; /* an object, which is empty for a GET */
    unsigned status;    /* of a failure; 409 unless it is set */

    /* As far as the route asks for them. */
    const Revision *revision;
    const Manifest *manifest;
    const char *database;
    JsonQueries queries;
    Prefixes prefixes; /* once a handler has asked for them */
} Call;

typedef struct {
    unsigned status;
    const char *json;
} Response;

/* Answers a request for a path under /api/. It has passed the guards of http.c. */
Response api_answer(Server *server, Arena *arena, bool is_post, const char *path, const Buf *body);

/* {"findings": [...]} with the one message. */
Response api_refusal(Arena *arena, unsigned status, const char *message);

/* Each reports, and returns NULL for the handler to return. */
json_t *call_refuse(Call *call, unsigned status, const char *form, ...) PRINTF_LIKE(3, 4);
json_t *call_failed_to(Call *call, const char *doing); /* after a failed query */

/* Members of an object in the body. One of the wrong type is reported, and counts as absent. */
const char *call_text(Call *call, const json_t *object, const char *key);
int64_t call_integer(Call *call, const json_t *object, const char *key, int64_t fallback);
bool call_switch(Call *call, const json_t *object, const char *key);
const json_t *call_list(Call *call, const json_t *object, const char *key);
Strings call_texts(Call *call, const json_t *object, const char *key);

/* What follows FROM to read one of the project's own tables: on a cluster, its `_all` table. */
Sql call_whole_table(Call *call, const char *table);

/* Starts the server's child, unless another run holds the lock, and answers with its number. The
 * child is held to the body's `approved`, if there is one. */
json_t *call_launch(Call *call, const Strings *words, Strings unshown);

/* A handler returns its document, or reports and returns NULL. */
typedef json_t *Handler(Call *call);

typedef enum { NEEDS_NOTHING, NEEDS_PROJECT, NEEDS_WAREHOUSE } RouteNeeds;

typedef struct {
    const char *path; /* after /api/ */
    Handler *handler;
    RouteNeeds needs;
    /* NULL for a GET. For a POST, the keys that its body may have, with spaces between. */
    const char *keys;
} Route;

/* Each is at the end of its api_*.c file, and ends with a zeroed row. */
extern const Route project_routes[], plan_routes[], run_routes[], message_routes[],
    deployment_routes[], check_routes[], sensor_routes[];
