#include "kafka/registry.h"

#include "base/address.h"
#include "base/certificates.h"
#include "base/json.h"
#include "base/text.h"

#include <curl/curl.h>
#include <string.h>

enum { CONNECT_MS = 2000, PATIENCE_MS = 5000, SIZE_LIMIT = 8 << 20, NO_SUCH_SUBJECT = 40401 };

typedef struct {
    CURLcode result;
    long status;
    Buf body;
} Response;

static size_t take_body(char *bytes, size_t size, size_t count, void *body)
{
    buf_bytes(body, bytes, size * count);
    return ((Buf *)body)->length <= SIZE_LIMIT ? size * count : 0;
}

/* No redirect is followed, since the login is for this address alone. */
static Response get_newest(Arena *arena, const SchemaRegistry *registry, const char *subject)
{
    Response response = {.body.arena = arena};
    CURL *handle = curl_easy_init();
    char *escaped = curl_easy_escape(handle, subject, 0);
    const char *address = strstr(registry->url, "//") + 2;
    curl_easy_setopt(handle, CURLOPT_URL,
                     text_format(arena, "%s/subjects/%s/versions/latest", registry->url, escaped));
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "stb/" STB_VERSION);
    curl_easy_setopt(handle, CURLOPT_USERNAME, registry->username);
    curl_easy_setopt(handle, CURLOPT_PASSWORD, registry->password);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)PATIENCE_MS);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &response.body);
    certificates_trust_system(handle);
    if (address_is_loopback(
            address_host(arena, text_copy_bytes(arena, address, strcspn(address, "/")))))
        curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
    response.result = curl_easy_perform(handle);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
    curl_free(escaped);
    curl_easy_cleanup(handle);
    return response;
}

static const char *read_version(Arena *arena, const json_t *version, AvroFields *fields)
{
    const char *schema = json_get_text(arena, version, "schema");
    const char *type = json_get_text(arena, version, "schemaType");
    if (!schema)
        return "the answer is not that of a schema registry";
    if (type && !text_equal(type, "AVRO"))
        return text_equal(type, "PROTOBUF") ? "its schema is Protobuf, not Avro"
                                            : "its schema is not Avro";
    if (json_array_size(json_object_get(version, "references")) > 0)
        return "its schema refers to other subjects, which ClickHouse does not follow";
    return avro_schema_read(arena, schema, fields);
}

/* Returns what went wrong, in our own words: the registry's might repeat the login. */
static const char *read_response(Arena *arena, const Response *response, const json_t *body,
                                 RegistryAnswer *answer)
{
    if (response->result == CURLE_WRITE_ERROR)
        return "the answer is too large";
    if (response->result != CURLE_OK)
        return curl_easy_strerror(response->result);
    if (json_integer_value(json_object_get(body, "error_code")) == NO_SUCH_SUBJECT) {
        answer->hint = "if its schemas have another subject, give that as the registry's 'subject'";
        return "there is no such subject";
    }
    const char *problem = response->status == 200
                              ? read_version(arena, body, &answer->fields)
                              : text_format(arena, "HTTP status %ld", response->status);
    answer->is_wrong =
        problem && (response->status == 200 || response->status == 401 || response->status == 404);
    if (response->status != 401)
        return problem;
    answer->hint = "check 'username' and 'password' in the source's 'schema_registry'";
    return "the login was refused";
}

RegistryAnswer registry_ask(Arena *arena, const SchemaRegistry *registry)
{
    RegistryAnswer answer = {0};
    for (size_t i = 0; i < registry->subjects.count && !answer.failure; i++) {
        const char *subject = registry->subjects.items[i];
        Response response = get_newest(arena, registry, subject);
        json_t *body = json_loadb(buf_text(&response.body), response.body.length, 0, NULL);
        const char *problem = read_response(arena, &response, body, &answer);
        json_decref(body);
        if (problem)
            answer.failure = text_format(arena, "could not read subject '%s' from %s: %s", subject,
                                         registry->url, problem);
    }
    return answer;
}
