#include "plan/backfill/flow.h"

#include "base/text.h"

Sql flow_triggers_sql(const Catalog *catalog)
{
    return SQL_FORMAT(catalog->arena,
                      "SELECT name, view_database, view_name FROM system.tables\n"
                      "ARRAY JOIN dependencies_database AS view_database, dependencies_table AS "
                      "view_name\nWHERE database = ? ORDER BY name, view_database, view_name",
                      TEXT(catalog->database));
}

size_t flow_place(const Flow *flow, const Relation *table)
{
    size_t place = 0;
    while (place < flow->tables.count && flow->tables.items[place] != table)
        place++;
    return place;
}

static const Relation *view_of(const Catalog *catalog, const Relation *table,
                               const Trigger *trigger)
{
    EACH(i, table->readers) {
        const Relation *view = table->readers.items[i];
        if (text_equal(view->name, trigger->view) &&
            text_equal(view->database, trigger->view_database))
            return view;
    }
    Relation *unseen = NEW(catalog->arena, Relation);
    *unseen = (Relation){trigger->view_database, .name = trigger->view};
    return unseen;
}

static const char *why_unfed(const Catalog *catalog, const Relation *view)
{
    const Relation *target = view->target;
    if (!view->query)
        return "its definition cannot be read";
    if (!target)
        return "it has an inner table";
    if (!text_equal(target->database, catalog->database))
        return "its table is in another database";
    if (!target->engine)
        return "its table is missing";
    if (!text_ends_with(target->engine, "MergeTree") && !relation_is(target, "Null"))
        return text_format(catalog->arena, "it writes to a %s table", target->engine);
    return NULL;
}

Flow flow_below(const Catalog *catalog, const Relation *landing, const Triggers *triggers)
{
    Arena *arena = catalog->arena;
    Flow flow = {0};
    PUSH(arena, flow.tables, landing);
    EACH(i, flow.tables) {
        const Relation *table = flow.tables.items[i];
        EACH(j, *triggers) {
            if (!text_equal(triggers->items[j].table, table->name))
                continue;
            const Relation *view = view_of(catalog, table, &triggers->items[j]);
            if (view->is_refreshable || text_starts_with(view->name, WORK_PREFIX))
                continue;
            const char *reason = why_unfed(catalog, view);
            if (reason) {
                PUSH(arena, flow.unfed, (UnfedView){view, reason});
                continue;
            }
            PUSH(arena, flow.feeds, (Feed){view, table});
            if (flow_place(&flow, view->target) == flow.tables.count)
                PUSH(arena, flow.tables, view->target);
        }
    }
    return flow;
}
