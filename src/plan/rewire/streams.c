#include "plan/rewire/streams.h"

#include "base/text.h"
#include "catalog/definition.h"
#include "catalog/driver.h"

bool relations_contain(const Relations *relations, const Relation *relation)
{
    EACH(i, *relations) {
        if (relations->items[i] == relation)
            return true;
    }
    return false;
}

Relations stream_above(Arena *arena, const Relation *relation)
{
    Relations way = {0};
    PUSH(arena, way, (Relation *)relation);
    EACH(i, way) {
        const Relation *next = way.items[i], *driver = relation_is(next, "MaterializedView")
                                                           ? view_driver(arena, next)
                                                           : NULL;
        if (driver && !relations_contain(&way, driver))
            PUSH(arena, way, (Relation *)driver);
        EACH(j, next->writers) {
            if (!relations_contain(&way, next->writers.items[j]))
                PUSH(arena, way, next->writers.items[j]);
        }
    }
    return way;
}

bool share_inserts(Arena *arena, const Relation *a, const Relation *b)
{
    Relations above_a = stream_above(arena, a), above_b = stream_above(arena, b);
    EACH(i, above_a) {
        if (relations_contain(&above_b, above_a.items[i]))
            return true;
    }
    return false;
}

static bool has_fellow(Arena *arena, const Relation *view)
{
    EACH(i, view->target->writers) {
        const Relation *other = view->target->writers.items[i];
        if (other != view && share_inserts(arena, view, other))
            return true;
    }
    return false;
}

Relations converging_views(Arena *arena, const Relation *view)
{
    Relations above = stream_above(arena, view), found = {0};
    for (size_t i = 1; i < above.count; i++) {
        if (relation_is(above.items[i], "MaterializedView") && above.items[i]->target &&
            has_fellow(arena, above.items[i]))
            PUSH(arena, found, above.items[i]);
    }
    return found;
}

bool is_fed_by_queue(Arena *arena, const Relation *relation, const Strings *paused)
{
    Relations above = stream_above(arena, relation);
    EACH(i, above) {
        const Relation *table = above.items[i];
        if ((relation_is_queue(table) || relation_is(table, "Buffer")) &&
            !strings_contain(paused, text_format(arena, "%s.%s", table->database, table->name)))
            return true;
    }
    return false;
}
