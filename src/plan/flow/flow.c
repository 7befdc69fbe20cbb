#include "plan/flow/flow.h"

#include "base/text.h"
#include "sql/parser.h"
#include "sql/table_engine.h"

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

void flow_extend(Flow *flow, const Catalog *catalog, const Relation *root, const Triggers *triggers)
{
    Arena *arena = catalog->arena;
    if (flow_place(flow, root) < flow->tables.count)
        return;
    PUSH(arena, flow->tables, root);
    for (size_t i = flow->tables.count - 1; i < flow->tables.count; i++) {
        const Relation *table = flow->tables.items[i];
        EACH(j, *triggers) {
            if (!text_equal(triggers->items[j].table, table->name))
                continue;
            const Relation *view = view_of(catalog, table, &triggers->items[j]);
            if (view->is_refreshable || text_starts_with(view->name, WORK_PREFIX))
                continue;
            const char *reason = why_unfed(catalog, view);
            if (reason) {
                PUSH(arena, flow->unfed, (UnfedView){view, reason});
                continue;
            }
            PUSH(arena, flow->feeds, (FlowView){view, table});
            if (flow_place(flow, view->target) == flow->tables.count)
                PUSH(arena, flow->tables, view->target);
        }
    }
}

/* The table of the flow that `read` is, or shows. */
static const Relation *table_behind(const Catalog *catalog, const Flow *flow, const Relation *read,
                                    Map *seen)
{
    if (flow_place(flow, read) < flow->tables.count)
        return metadata_is(read->name, DEAD_LETTERS_TABLE) ? NULL : read;
    if (!text_equal(read->database, catalog->database) || map_get(seen, read->name))
        return NULL;
    map_put(seen, read->name, read);
    const Relation *local = catalog_relation(catalog, read->spread.table);
    const Relation *found = local ? table_behind(catalog, flow, local, seen) : NULL;
    for (size_t i = 0; !found && i < read->reads.count; i++)
        found = table_behind(catalog, flow, read->reads.items[i], seen);
    return found;
}

const Relation *flow_joined_table(const Catalog *catalog, const Flow *flow, FlowView feed)
{
    Map seen = {.arena = catalog->arena};
    const Relation *joined = NULL;
    for (size_t i = 0; !joined && i < feed.view->reads.count; i++) {
        if (feed.view->reads.items[i] != feed.input)
            joined = table_behind(catalog, flow, feed.view->reads.items[i], &seen);
    }
    return metadata_is(feed.view->target->name, DEAD_LETTERS_TABLE) ? NULL : joined;
}

static bool check_agreement(Diags *diags, const char *code, const Relation *relation)
{
    const Strings *nodes = relation->absent_on.count ? &relation->absent_on : &relation->differs_on;
    if (nodes->count > 0)
        diag_hint(diag_error(diags, code, NOWHERE, "'%s' is missing or different on %s",
                             relation->name, text_name_list(diags->arena, nodes)),
                  "'stb plan' says how to make the nodes agree");
    return nodes->count == 0;
}

bool flow_check_agreement(Diags *diags, const char *code, const Flow *flow)
{
    bool agrees = true;
    EACH(i, flow->tables)
        agrees &= check_agreement(diags, code, flow->tables.items[i]);
    EACH(i, flow->feeds)
        agrees &= check_agreement(diags, code, flow->feeds.items[i].view);
    return agrees;
}

bool flow_prefers_latest(Arena *arena, const Relation *table, bool has_new_positions)
{
    const char *family = engine_family(arena, table->engine);
    if (!text_equal(family, "ReplacingMergeTree") && !text_equal(family, "CollapsingMergeTree") &&
        !text_equal(family, "CoalescingMergeTree"))
        return false;
    const SqlNode *key =
        table->order_by ? sql_try_parse(arena, sql_parse_key, table->order_by) : NULL;
    if (key && sql_mentions(key, role_columns[ROLE_OFFSET]))
        return false;
    const SqlNode *version = sql_local_engine(arena, table->engine_sql)->first;
    return !text_equal(family, "ReplacingMergeTree") || !version ||
           (has_new_positions && (text_ends_with(version->text, "_offset") ||
                                  text_ends_with(version->text, "landed_at")));
}
