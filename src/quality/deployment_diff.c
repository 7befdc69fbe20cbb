#include "quality/deployment_diff.h"

#include "base/text.h"
#include "catalog/codes.h"
#include "plan/codes.h"
#include "schema/table_diff.h"

#include <string.h>

#define ACTIVE "active"

const char *const diff_status_names[] = {"physical_missing", "added", "removed", "changed",
                                         "unchanged"};

static void put_all(Map *to, const Map *from)
{
    EACH(i, from->entries)
        map_put(to, from->entries.items[i].key, from->entries.items[i].value);
}

/* A deployment stands for all that is published with it: as it was then, or would be now. */
static bool resolve(const Inventory *inventory, Diags *diags, const char *endpoint, Map *bindings)
{
    *bindings = (Map){.arena = inventory->arena};
    if (text_equal(endpoint, ACTIVE)) {
        put_all(bindings, &inventory->live);
        if (bindings->entries.count == 0)
            diag_hint(
                diag_error(
                    diags, CODE_UNKNOWN_DEPLOYMENT, NOWHERE,
                    "nothing is published in database '%s', so there is nothing to compare with",
                    inventory->catalog->database),
                "two staged deployments can be compared as FROM:TO");
        return bindings->entries.count > 0;
    }
    const Deployment *deployment = inventory_find(inventory, diags, endpoint);
    if (!deployment || !deployment_check_complete(diags, deployment, "compared"))
        return false;
    if (deployment->publication) {
        *bindings = inventory_recorded(inventory, deployment->publication);
    } else {
        put_all(bindings, &inventory->live);
        Strings renamed = inventory_renamed(inventory, deployment);
        EACH(i, renamed)
            map_put(bindings, renamed.items[i], NULL);
    }
    EACH(i, deployment->members)
        map_put(bindings, deployment->members.items[i].name, deployment->members.items[i].physical);
    return true;
}

static bool read_range(const Inventory *inventory, Diags *diags, const char *range,
                       DeploymentDiff *diff)
{
    if (!range) {
        const Deployment *latest = inventory_find(inventory, diags, NULL);
        if (!latest)
            return false;
        range = latest->id;
    }
    const char *colon = strchr(range, ':');
    const char *from =
        colon ? text_copy_bytes(inventory->arena, range, (size_t)(colon - range)) : ACTIVE;
    const char *to = colon ? colon + 1 : range;
    diff->endpoints[SIDE_FROM] = from;
    diff->endpoints[SIDE_TO] = to;
    if (*from && *to && !text_equal(from, to))
        return true;
    diag_hint(diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                         "'%s' does not name two different things to compare", range),
              "write ID or FROM:TO; each is a deployment's id, or 'active'");
    return false;
}

Strings diff_column_changes(Arena *arena, const RelationDiff *diff)
{
    const Relation *from = diff->relation[SIDE_FROM], *to = diff->relation[SIDE_TO];
    Strings lines = {0};
    if (!from || !to)
        return lines;
    TableDiff columns = table_diff(arena, &(TableSpec){.columns = from->columns},
                                   &(TableSpec){.columns = to->columns});
    EACH(i, columns) {
        const char *name = columns.items[i].name, *before = columns.items[i].before,
                   *after = columns.items[i].after;
        PUSH(arena, lines,
             !name ? "~ the order of the columns"
             : before && after
                 ? text_format(arena, "~ %s: %s -> %s", name, before, after)
                 : text_format(arena, "%c %s %s", after ? '+' : '-', name, after ? after : before));
    }
    return lines;
}

static DiffStatus status_of(Arena *arena, const RelationDiff *diff)
{
    for (Side side = 0; side < SIDES; side++) {
        if (diff->physical[side] && !diff->relation[side])
            return DIFF_PHYSICAL_MISSING;
    }
    if (!diff->physical[SIDE_FROM] || !diff->physical[SIDE_TO])
        return diff->physical[SIDE_TO] ? DIFF_ADDED : DIFF_REMOVED;
    bool differs =
        diff->rows[SIDE_FROM] != diff->rows[SIDE_TO] || diff_column_changes(arena, diff).count > 0;
    return differs ? DIFF_CHANGED : DIFF_UNCHANGED;
}

/* A view whose table is gone cannot be counted, which is no reason to show nothing. */
static RelationDiff compare(QuerySeries *measuring, const Catalog *catalog, const char *name,
                            const Map *bindings)
{
    RelationDiff diff = {.name = name};
    for (Side side = 0; side < SIDES; side++) {
        diff.physical[side] = map_get(&bindings[side], name);
        diff.relation[side] = catalog_relation(catalog, diff.physical[side]);
        bool is_same = side == SIDE_TO && diff.relation[side] == diff.relation[SIDE_FROM];
        diff.rows[side] =
            is_same ? diff.rows[SIDE_FROM] : measure_count(measuring, diff.relation[side]);
        measure_forgive(measuring);
    }
    diff.status = status_of(measuring->arena, &diff);
    return diff;
}

/* Counts taken one after the other differ under live traffic, so the data has the last word. */
static void compare_data(QuerySeries *measuring, const Catalog *catalog, DeploymentDiff *diff)
{
    DataDiffs all = {0};
    EACH(i, diff->relations) {
        RelationDiff *pair = &diff->relations.items[i];
        if (!pair->relation[SIDE_FROM] || !pair->relation[SIDE_TO] ||
            pair->relation[SIDE_FROM] == pair->relation[SIDE_TO])
            continue;
        pair->data = NEW(measuring->arena, DataDiff);
        memcpy(pair->data->relation, pair->relation, sizeof pair->relation);
        PUSH(measuring->arena, all, pair->data);
    }
    data_diff_run(measuring, catalog, &all);
    EACH(i, diff->relations) {
        RelationDiff *pair = &diff->relations.items[i];
        if (!pair->data || pair->data->error)
            continue;
        memcpy(pair->rows, pair->data->rows, sizeof pair->rows);
        pair->status =
            data_diff_size(pair->data) > 0 ? DIFF_CHANGED : status_of(measuring->arena, pair);
    }
}

DeploymentDiff *diff_deployments(Client *client, Diags *diags, const Inventory *inventory,
                                 const char *range, bool with_data)
{
    Arena *arena = inventory->arena;
    DeploymentDiff *diff = NEW(arena, DeploymentDiff);
    Map bindings[SIDES], all = {.arena = arena};
    if (!read_range(inventory, diags, range, diff) ||
        !resolve(inventory, diags, diff->endpoints[SIDE_TO], &bindings[SIDE_TO]) ||
        !resolve(inventory, diags, diff->endpoints[SIDE_FROM], &bindings[SIDE_FROM]))
        return NULL;
    put_all(&all, &bindings[SIDE_FROM]);
    put_all(&all, &bindings[SIDE_TO]);

    QuerySeries measuring = {client, .arena = arena};
    Strings names = map_sorted_keys(arena, &all);
    EACH(i, names) {
        RelationDiff pair = compare(&measuring, inventory->catalog, names.items[i], bindings);
        if (pair.physical[SIDE_FROM] || pair.physical[SIDE_TO])
            PUSH(arena, diff->relations, pair);
    }
    if (with_data)
        compare_data(&measuring, inventory->catalog, diff);
    if (measuring.failure.failure)
        client_report(client, diags, &measuring.failure, "compare the deployments");
    return measuring.failure.failure ? NULL : diff;
}
