#include "warehouse/markers.h"

#include "base/text.h"

#include <string.h>

const char *marker_name(Arena *arena, Prefixes prefixes, Marker marker, const char *model)
{
    return text_format(arena, "%s%s_%s", metadata_prefix(prefixes),
                       marker == MARKER_UNFINISHED ? "unfinished" : "unrecorded", model);
}

const Relation *marker_find(const Snapshot *snapshot, Marker marker, const char *model)
{
    return snapshot_relation(snapshot,
                             marker_name(snapshot->arena, snapshot->prefixes, marker, model));
}

static void apply(Snapshot *snapshot, Marker marker)
{
    const char *start = marker_name(snapshot->arena, snapshot->prefixes, marker, "");
    EACH(i, snapshot->relations.entries) {
        const Relation *relation = snapshot->relations.entries.items[i].value;
        if (!relation->engine || !text_starts_with(relation->name, start))
            continue;
        const char *model = relation->name + strlen(start);
        Fingerprint *fingerprint = map_get(&snapshot->fingerprints, model);
        if (!fingerprint)
            map_put(&snapshot->fingerprints, model,
                    fingerprint = NEW(snapshot->arena, Fingerprint));
        if (marker == MARKER_UNRECORDED)
            *fingerprint = (Fingerprint){.applied_at = fingerprint->applied_at};
        else
            fingerprint->is_unfinished = true;
    }
}

void markers_apply(Snapshot *snapshot)
{
    apply(snapshot, MARKER_UNRECORDED);
    apply(snapshot, MARKER_UNFINISHED);
}
