#include "plan/preconditions/server_release.h"

#include "plan/codes.h"
#include "project/proto_schema.h"

enum { SKIPS_PREFIXES = 2511, KEEPS_SCHEMAS_APART = 2605 };

/* NULL, and no error, if the server has that release or a later one. */
static Diag *require(const Catalog *catalog, Diags *diags, const Source *source, int release,
                     const char *use)
{
    if (catalog->release == 0 || catalog->release >= release)
        return NULL;
    return diag_error(diags, CODE_NEEDS_LATER_SERVER, source->span,
                      "source '%s' %s, which needs ClickHouse %d.%d or later; the server is %d.%d",
                      source->name, use, release / 100, release % 100, catalog->release / 100,
                      catalog->release % 100);
}

static void check_framing(const Catalog *catalog, Diags *diags, const Source *source)
{
    Diag *diag = require(catalog, diags, source, SKIPS_PREFIXES, "has 'confluent_framing'");
    if (diag)
        diag_hint(diag, "upgrade the server, or have the producer write plain Protobuf");
}

/* The server accepts the table, and fails only when the first message comes. */
static void check_wrappers(const Catalog *catalog, Diags *diags, const Source *source)
{
    Diag *diag = require(catalog, diags, source, KEEPS_SCHEMAS_APART,
                         "reads a Protobuf wrapper as a Nullable");
    if (!diag)
        return;
    diag_note(diag, NOWHERE,
              "an older server can load only one such schema until it is restarted, so a new field "
              "or a second source would block the consumer");
    diag_hint(diag, "in 'schema', declare each wrapper as a tuple, such as Tuple(value Int64) for "
                    "an Int64Value");
}

void server_release_check_consumer(const Catalog *catalog, Diags *diags, const Source *source)
{
    const Decoding *decoding = &source->kafka.decoding;
    if (decoding->prefix_size > 0)
        check_framing(catalog, diags, source);
    if (decoding->proto_text && proto_text_has_wrappers(decoding->proto_text))
        check_wrappers(catalog, diags, source);
}
