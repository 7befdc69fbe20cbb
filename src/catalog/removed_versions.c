#include "catalog/removed_versions.h"

static bool went_after(const Map *removed_at, const char *physical, int64_t time)
{
    const int64_t *removed = map_get(removed_at, physical);
    return removed && *removed >= time;
}

/* `bound` has the names that the earlier publications still bind. */
static Publication remaining_part(Arena *arena, Publication publication, const Map *removed_at,
                                  Map *bound)
{
    Bindings all = publication.bindings;
    publication.bindings = (Bindings){0};
    EACH(i, all) {
        const Binding *binding = &all.items[i];
        if (*binding->physical ? went_after(removed_at, binding->physical, publication.published_at)
                               : !map_get(bound, binding->name))
            continue;
        map_put(bound, binding->name, binding);
        PUSH(arena, publication.bindings, *binding);
    }
    return publication;
}

/* A rollback that now lists nothing has still removed whatever was bound before it. */
static void keep_publications(Arena *arena, Ledger *rest, const Ledger *ledger,
                              const Map *removed_at)
{
    Map bound = {.arena = arena};
    rest->publications.items = NULL;
    rest->publications.count = rest->publications.capacity = 0;
    EACH(i, ledger->publications) {
        Publication part = remaining_part(arena, ledger->publications.items[i], removed_at, &bound);
        if (part.bindings.count > 0 || (part.lists_all && bound.entries.count > 0))
            PUSH(arena, rest->publications, part);
    }
}

static void keep_deployment(Arena *arena, Ledger *rest, const DeploymentRecord *record,
                            const Map *removed_at)
{
    DeploymentRecord *part = NEW(arena, DeploymentRecord);
    *part = *record;
    part->objects.items = NULL;
    part->objects.count = part->objects.capacity = 0;
    EACH(i, record->objects) {
        if (!went_after(removed_at, record->objects.items[i]->physical, record->built_at))
            PUSH(arena, part->objects, record->objects.items[i]);
    }
    if (part->objects.count > 0 || record->objects.count == 0 ||
        ledger_publication(rest, record->id))
        map_put(&rest->deployments, record->id, part);
}

const Ledger *ledger_without_removed(Arena *arena, const Ledger *ledger, const Map *removed_at)
{
    Ledger *rest = NEW(arena, Ledger);
    *rest = *ledger;
    keep_publications(arena, rest, ledger, removed_at);
    rest->deployments = (Map){.arena = arena};
    EACH(i, ledger->deployments.entries)
        keep_deployment(arena, rest, ledger->deployments.entries.items[i].value, removed_at);
    /* One that has ended would otherwise seem to be under way, now that its publication is gone. */
    if (!ledger_rolling_back_to(ledger))
        rest->rollbacks.count = 0;
    return rest;
}
