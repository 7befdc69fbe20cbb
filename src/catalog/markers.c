#include "catalog/markers.h"

#include "base/text.h"

#include <string.h>

const char *marker_name(Arena *arena, Prefixes prefixes, Marker marker, const char *model)
{
    return text_format(arena, "%s%s_%s", metadata_prefix(prefixes),
                       marker == MARKER_UNFINISHED ? "unfinished" : "unrecorded", model);
}

const Relation *marker_find(const Catalog *catalog, Marker marker, const char *model)
{
    return catalog_relation(catalog, marker_name(catalog->arena, catalog->prefixes, marker, model));
}

static void apply(Catalog *catalog, Marker marker)
{
    const char *start = marker_name(catalog->arena, catalog->prefixes, marker, "");
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        if (!relation->engine || !text_starts_with(relation->name, start))
            continue;
        const char *model = relation->name + strlen(start);
        Fingerprint *fingerprint = map_get(&catalog->fingerprints, model);
        if (!fingerprint)
            map_put(&catalog->fingerprints, model, fingerprint = NEW(catalog->arena, Fingerprint));
        if (marker == MARKER_UNRECORDED)
            *fingerprint = (Fingerprint){.applied_at = fingerprint->applied_at};
        else
            fingerprint->is_unfinished = true;
    }
}

void markers_apply(Catalog *catalog)
{
    apply(catalog, MARKER_UNRECORDED);
    apply(catalog, MARKER_UNFINISHED);
}
