#include "catalog/kept_tables.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/claims.h"

#include <string.h>

const char *kept_table_name(Arena *arena, const char *relation, int64_t displaced_ms)
{
    return text_format(arena, KEPT_PREFIX "%s_%s", utc_stamp(arena, displaced_ms), relation);
}

const char *kept_table_origin(const char *name)
{
    const char *end =
        text_starts_with(name, KEPT_PREFIX) ? strchr(name + strlen(KEPT_PREFIX), '_') : NULL;
    return end ? end + 1 : NULL;
}

/* Such names sort by their time. */
Strings kept_tables_expired(const Catalog *catalog)
{
    const int64_t day_ms = (int64_t)24 * 60 * 60 * 1000;
    const char *limit = kept_table_name(catalog->arena, "", catalog->now - KEPT_DAYS * day_ms);
    Strings names = {0};
    EACH(i, catalog->relations.entries) {
        const Relation *table = catalog->relations.entries.items[i].value;
        if (table->engine && text_starts_with(table->name, KEPT_PREFIX) &&
            strcmp(table->name, limit) < 0 &&
            claims_name_this(catalog->claims, stamp_project(catalog, table)))
            PUSH(catalog->arena, names, table->name);
    }
    strings_sort(&names);
    return names;
}
