/* request_body.h: the body of a request that has an Upload. Private to this folder.
 *
 * The statement comes first, and then the file. An encoding holds for the whole body, so with a
 * compressed file the statement goes into the URL instead. */
#pragma once

#include "clickhouse/client.h"

#include <curl/curl.h>

typedef struct {
    const Request *request;
    const char *statement; /* what is left of it to send */
    int descriptor;
    int64_t sent; /* of the file */
    struct curl_slist *headers;
} RequestBody;

/* Sets `handle` up to send the body, with `headers` and those that it needs itself. If the file
 * cannot be read to its end, the request is broken off. */
void request_body_open(RequestBody *body, Arena *arena, const Request *request, CURL *handle,
                       const struct curl_slist *headers);

void request_body_close(RequestBody *body);
