#include "clickhouse/request_body.h"

#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_SIZE = 512 * 1024 };

static size_t give_piece(char *piece, size_t size, size_t count, void *context)
{
    RequestBody *body = context;
    size_t room = size * count, length = strnlen(body->statement, room);
    if (length > 0) {
        memcpy(piece, body->statement, length);
        body->statement += length;
        return length;
    }
    size_t left = (size_t)(body->request->upload->size - body->sent);
    ssize_t got = pread(body->descriptor, piece, left < room ? left : room, body->sent);
    if (got <= 0)
        return left == 0 ? 0 : CURL_READFUNC_ABORT;
    body->sent += got;
    if (body->request->uploaded)
        *body->request->uploaded = body->sent;
    return (size_t)got;
}

void request_body_open(RequestBody *body, Arena *arena, const Request *request, CURL *handle,
                       const struct curl_slist *headers)
{
    const Upload *upload = request->upload;
    *body = (RequestBody){
        request, upload->encoding ? "" : text_format(arena, "%s\n", sql_text(request->sql)),
        .descriptor = open(upload->path, O_RDONLY | O_CLOEXEC)};
    for (; headers; headers = headers->next)
        body->headers = curl_slist_append(body->headers, headers->data);
    if (upload->encoding)
        body->headers = curl_slist_append(
            body->headers, text_format(arena, "Content-Encoding: %s", upload->encoding));
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, body->headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, NULL);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     (curl_off_t)strlen(body->statement) + (curl_off_t)upload->size);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)PIECE_SIZE);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, give_piece);
    curl_easy_setopt(handle, CURLOPT_READDATA, body);
}

void request_body_close(RequestBody *body)
{
    if (body->descriptor >= 0)
        close(body->descriptor);
    curl_slist_free_all(body->headers);
}
