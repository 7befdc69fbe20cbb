#include "plan/backfill/location.h"

#include "base/text.h"
#include "plan/backfill/codes.h"
#include "resource/message_sql.h"
#include "resource/render.h"

#include <stdlib.h>
#include <string.h>

#define WILDCARDS "*?{}"

static const char *encoded_path(Arena *arena, const char *path)
{
    return text_replace(arena, message_url_part(arena, path), "%2F", "/");
}

/* ClickHouse decodes a URL before it looks for wildcards, but takes a plain '?' for a query. */
static const char *encoded_glob(Arena *arena, const char *glob)
{
    static const char *const plain[][2] = {{"%2A", "*"}, {"%7B", "{"}, {"%7D", "}"}, {"%2C", ","}};
    const char *text = encoded_path(arena, glob);
    for (size_t i = 0; i < COUNT(plain); i++)
        text = text_replace(arena, text, plain[i][0], plain[i][1]);
    return text;
}

static const char *decoded(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    for (; *text; text++) {
        bool is_escape = *text == '%' && strspn(text + 1, "0123456789abcdefABCDEF") >= 2;
        buf_byte(&out,
                 (char)(is_escape ? strtol(text_copy_bytes(arena, text + 1, 2), NULL, 16) : *text));
        text += is_escape ? 2 : 0;
    }
    return buf_text(&out);
}

static void add_secret(Arena *arena, Location *location, const char *secret)
{
    if (!secret || !*secret)
        return;
    strings_add_once(arena, &location->secrets, secret);
    strings_add_once(arena, &location->secrets, decoded(arena, secret));
    strings_add_once(arena, &location->secrets, message_url_part(arena, decoded(arena, secret)));
}

/* A server may quote single values of a query. Stars for the short ones would garble any text. */
static void add_query_secrets(Arena *arena, Location *location)
{
    enum { SHORTEST = 8 };
    if (strlen(location->query) >= SHORTEST)
        add_secret(arena, location, location->query + 1);
    Strings pairs = text_split(arena, location->query, "?&");
    EACH(i, pairs) {
        const char *value = strchr(pairs.items[i], '=');
        if (value && strlen(value + 1) >= SHORTEST)
            add_secret(arena, location, value + 1);
    }
}

static const char *after_scheme(const char *url)
{
    return strstr(url, "://") + 3;
}

/* What stands before the '@' in an origin, or NULL. */
static const char *login_of(Arena *arena, const char *origin)
{
    const char *host = after_scheme(origin), *at = strrchr(host, '@');
    return at ? text_copy_bytes(arena, host, (size_t)(at - host)) : NULL;
}

static const char *masked_url(Arena *arena, const Location *location, const char *path)
{
    const char *origin = location->origin, *host = after_scheme(origin), *at = strrchr(host, '@');
    return text_format(arena, "%.*s%s%s%s%s", (int)(host - origin), origin, at ? MASK : "",
                       at ? at : host, path, *location->query ? "?" MASK : "");
}

static void split_url(Arena *arena, const char *url, Location *location)
{
    const char *path = after_scheme(url) + strcspn(after_scheme(url), "/?#");
    const char *query = path + strcspn(path, "?#");
    location->origin = text_copy_bytes(arena, url, (size_t)(path - url));
    location->path = text_copy_bytes(arena, path, (size_t)(query - path));
    location->query = text_copy_bytes(arena, query, strcspn(query, "#"));
}

static bool is_web_url(const char *text)
{
    return text_starts_with(text, "https://") || text_starts_with(text, "http://");
}

static bool refuse(Diags *diags, const char *fact, const char *hint)
{
    diag_error(diags, CODE_BAD_LOCATION, NOWHERE, "%s", fact)->hint = hint;
    return false;
}

static bool parse_s3(Diags *diags, const char *text, StorageAccess access, Location *location)
{
    Arena *arena = diags->arena;
    const char *bucket = after_scheme(text), *key = bucket + strcspn(bucket, "/");
    if (strcspn(bucket, "@:" WILDCARDS) < (size_t)(key - bucket) || key == bucket ||
        strstr(key, "X-Amz-"))
        return refuse(diags, "an s3:// URL is a bucket and a key, and nothing else",
                      "give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a "
                      "server in AWS_ENDPOINT_URL; a presigned URL starts with https://");
    if (!*key || text_ends_with(key, "/"))
        return refuse(diags, text_format(arena, "'%s' names no file", text),
                      "end it in a file's name, or in a glob such as *.parquet");
    if (access.endpoint && (!is_web_url(access.endpoint) || strpbrk(access.endpoint, "?#")))
        return refuse(diags, "the endpoint for S3 is not the URL of a server",
                      "set AWS_ENDPOINT_URL to one such as https://storage.example.org:9000");
    const char *server = access.endpoint ? access.endpoint
                         : access.region ? text_format(arena, "https://s3.%s.amazonaws.com",
                                                       message_url_part(arena, access.region))
                                         : NULL;
    split_url(arena,
              server ? text_format(arena, "%s%s%s", server, text_ends_with(server, "/") ? "" : "/",
                                   encoded_glob(arena, bucket))
                     : text_format(arena, "s3://%s", encoded_glob(arena, bucket)),
              location);
    location->kind = LOCATION_S3;
    location->access = access;
    return true;
}

/* Credentials go to no other host than the one that they are for. */
static bool is_own_storage(Arena *arena, const Location *location, StorageAccess access)
{
    if (!access.endpoint)
        return text_starts_with(location->origin, "https://") &&
               text_ends_with(location->origin, ".amazonaws.com");
    Location endpoint = {0};
    if (is_web_url(access.endpoint))
        split_url(arena, access.endpoint, &endpoint);
    return text_equal(endpoint.origin, location->origin);
}

/* Only an S3 server can say which files a '*' stands for. */
static bool parse_web(Diags *diags, const char *text, StorageAccess access, Location *location)
{
    Arena *arena = diags->arena;
    split_url(arena, text, location);
    location->kind = strchr(location->path, '*') ? LOCATION_S3 : LOCATION_WEB;
    location->shown = masked_url(arena, location, location->path);
    if (strpbrk(location->origin, "{}|") || strpbrk(location->query, "{}|") ||
        strchr(location->path, '|'))
        return refuse(diags, "a URL can have a glob only in its path, and no '|'",
                      "write such a character as %7B, %7D or %7C if it is meant as it is");
    if (location->kind == LOCATION_S3 && *location->query)
        return refuse(diags, "a URL with a query cannot have a '*'",
                      "a presigned URL is for one file; for a glob, use s3:// and credentials");
    if (location->kind == LOCATION_S3 && is_own_storage(arena, location, access))
        location->access = access;
    return true;
}

bool location_parse(Diags *diags, const char *text, StorageAccess access, Location *location)
{
    Arena *arena = diags->arena;
    *location = (Location){LOCATION_LOCAL, .shown = text};
    size_t scheme = strcspn(text, ":/");
    if (!text_starts_with(text + scheme, "://"))
        return true;
    bool is_s3 = text_starts_with(text, "s3://");
    if (!is_s3 && !is_web_url(text))
        return refuse(diags, text_format(arena, "stb cannot read %.*s:// URLs", (int)scheme, text),
                      "--from takes a local file, or a URL that starts with s3:// or https://");
    if (!(is_s3 ? parse_s3 : parse_web)(diags, text, access, location))
        return false;
    if (!location->access.key_id != !location->access.secret_key)
        return refuse(diags, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set",
                      "set both, or neither for a public bucket");
    const char *login = login_of(arena, location->origin);
    add_secret(arena, location, login);
    add_secret(arena, location, login && strchr(login, ':') ? strchr(login, ':') + 1 : NULL);
    add_query_secrets(arena, location);
    add_secret(arena, location, location->access.session_token);
    add_secret(arena, location, location->access.secret_key);
    add_secret(arena, location, location->access.key_id);
    return true;
}

/* Without NOSIGN, ClickHouse would look for credentials of its own, and read with its rights. */
static Sql credentials(Arena *arena, StorageAccess access, Secrets secrets)
{
    if (!access.key_id)
        return LITERAL("NOSIGN");
    if (secrets == SECRETS_MASKED)
        return LITERAL("'" MASK "', '" MASK "'");
    Sql keys = SQL_FORMAT(arena, "?, ?", TEXT(access.key_id), TEXT(access.secret_key));
    return access.session_token ? SQL_FORMAT(arena, "?, ?", keys, TEXT(access.session_token))
                                : keys;
}

static const char *whole_url(Arena *arena, const Location *location, const char *path)
{
    return text_format(arena, "%s%s%s", location->origin, path, location->query);
}

static Sql table_function(Arena *arena, const Location *location, const char *path, Sql arguments,
                          Secrets secrets)
{
    SqlArg url = TEXT(secrets == SECRETS_MASKED ? masked_url(arena, location, path)
                                                : whole_url(arena, location, path));
    return location->kind == LOCATION_WEB
               ? SQL_FORMAT(arena, "url(?, ?)", url, arguments)
               : SQL_FORMAT(arena, "s3(?, ?, ?)", url,
                            credentials(arena, location->access, secrets), arguments);
}

Sql location_listing_sql(Arena *arena, const Location *location)
{
    return SQL_FORMAT(
        arena, "SELECT DISTINCT _path, _size, ? FROM ? ORDER BY _path",
        location->kind == LOCATION_S3
            ? LITERAL("concat(nullIf(_etag, ''), toString(toUnixTimestamp(_time)))")
            : LITERAL("nullIf(toUnixTimestamp(_time), 0)"),
        table_function(arena, location, location->path, LITERAL("'One'"), SECRETS_REVEALED));
}

/* S3 lists `bucket/key`, and the bucket is in the URL's path unless it is in its host. */
static const char *plain_path(Arena *arena, const Location *location, const char *listed)
{
    if (location->kind == LOCATION_WEB)
        return listed;
    const char *glob = decoded(arena, location->path), *key = listed + strcspn(listed, "/");
    size_t fixed = strcspn(glob, WILDCARDS), bucket = (size_t)(key - listed);
    bool is_in_host = strncmp(after_scheme(location->origin), listed, bucket) == 0 &&
                      strncmp(glob, key, fixed) == 0;
    return is_in_host ? key : text_format(arena, "/%s", listed);
}

/* A web server's files are listed as they were spelt, which a signature depends on. */
static const char *file_path(Arena *arena, const Location *location, const char *listed)
{
    if (location->kind == LOCATION_WEB)
        return strchr(location->path, '{') ? listed : location->path;
    char *path = text_copy(arena, plain_path(arena, location, listed));
    for (char *wildcard = path; (wildcard = strpbrk(wildcard, WILDCARDS)); wildcard++)
        *wildcard = '?';
    return encoded_path(arena, path);
}

const char *location_file_name(Arena *arena, const Location *location, const char *listed)
{
    return location->kind == LOCATION_S3
               ? text_format(arena, "s3://%s", listed)
               : masked_url(arena, location, file_path(arena, location, listed));
}

const char *location_file_url(Arena *arena, const Location *location, const char *listed)
{
    return whole_url(arena, location, file_path(arena, location, listed));
}

Sql location_file_sql(Arena *arena, const Location *location, const char *listed, Sql arguments,
                      Secrets secrets)
{
    return table_function(arena, location, file_path(arena, location, listed), arguments, secrets);
}

Sql location_file_condition(Arena *arena, const Location *location, const char *listed)
{
    return location->kind == LOCATION_S3 && strpbrk(listed, WILDCARDS)
               ? SQL_FORMAT(arena, "_path = ?", TEXT(listed))
               : LITERAL("1");
}
