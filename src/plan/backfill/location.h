/* location.h: what `--from` names, and the SQL with which ClickHouse reads it if it is a URL. */
#pragma once

#include "base/diag.h"
#include "resource/render.h"

/* What the AWS_* variables say. Each may be NULL. */
typedef struct {
    const char *key_id, *secret_key, *session_token;
    const char *endpoint, *region;
} StorageAccess;

typedef enum { LOCATION_LOCAL, LOCATION_S3, LOCATION_WEB } LocationKind;

typedef struct {
    LocationKind kind;
    const char *shown; /* without secrets */

    /* Of a URL, as ClickHouse gets it. */
    const char *origin;   /* up to the path, with any login */
    const char *path;     /* from its '/' on; may be a glob */
    const char *query;    /* from its '?' on, or "" */
    StorageAccess access; /* zeroed if requests are not signed */
    Strings secrets;      /* in every spelling that a message may have */
} Location;

/* Reports and returns false if `text` is a URL that cannot be read. */
bool location_parse(Diags *diags, const char *text, StorageAccess access, Location *location);

/* A query for the files at a URL. Its rows are: path, size and version. The last two are NULL if
 * the server does not say. */
Sql location_listing_sql(Arena *arena, const Location *location);

/* Each takes a path of that listing. The file's name for people, and its whole URL. */
const char *location_file_name(Arena *arena, const Location *location, const char *listed);
const char *location_file_url(Arena *arena, const Location *location, const char *listed);

/* What follows FROM to read it. `arguments` are the format, and optionally the columns and the
 * compression. */
Sql location_file_sql(Arena *arena, const Location *location, const char *listed, Sql arguments,
                      Secrets secrets);

/* A condition that a query of that needs, since a name with wildcards in it can only be globbed. */
Sql location_file_condition(Arena *arena, const Location *location, const char *listed);
