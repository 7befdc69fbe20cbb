#include "compile/column_lineage.h"

#include "base/text.h"
#include "compile/query_outputs.h"
#include "sql/parser.h"

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    Map reached; /* by owner: a Map of its columns */
    ColumnLinks links;
    ColumnGaps gaps;
} Trace;

static void reach(Trace *trace, ColumnKey column)
{
    Map *columns = map_get(&trace->reached, column.owner);
    if (!columns) {
        columns = NEW(trace->arena, Map);
        columns->arena = trace->arena;
        map_put(&trace->reached, column.owner, columns);
    }
    map_put(columns, column.name, column.name);
}

static bool is_reached(const Trace *trace, ColumnKey column)
{
    const Map *columns = map_get(&trace->reached, column.owner);
    return columns && map_get(columns, column.name);
}

static bool is_same_column(ColumnKey a, ColumnKey b)
{
    return text_equal(a.owner, b.owner) && text_equal(a.name, b.name);
}

static bool is_taken(const Trace *trace, ColumnLink link)
{
    EACH(i, trace->links) {
        if (is_same_column(trace->links.items[i].from, link.from) &&
            is_same_column(trace->links.items[i].to, link.to))
            return true;
    }
    return false;
}

/* The link is taken if it touches what has been reached, and then reaches its other end. */
static void offer(Trace *trace, ColumnLink link, bool is_upstream)
{
    if (!is_reached(trace, is_upstream ? link.to : link.from))
        return;
    link.from.name = text_copy(trace->arena, link.from.name);
    PUSH(trace->arena, trace->links, link);
    reach(trace, is_upstream ? link.from : link.to);
}

static void add_gap(Trace *trace, ColumnKey column, const char *reason)
{
    PUSH(trace->arena, trace->gaps, (ColumnGap){column, text_copy(trace->arena, reason)});
}

static void offer_selected(Trace *trace, const Model *model, bool is_upstream)
{
    if (model->seed)
        return;
    Arena scratch = {0};
    OriginFinder *finder = column_origins_open(&scratch, trace->manifest, model);
    EACH(i, model->columns) {
        ColumnKey column = {model->name, model->columns.items[i].name};
        if (is_upstream && !is_reached(trace, column))
            continue;
        ColumnOrigins origins = column_origins_find(finder, column.name);
        EACH(j, origins.columns)
            offer(trace, (ColumnLink){origins.columns.items[j], column}, is_upstream);
        /* On the way down, a doubt matters only if it may hide a use of what is traced. */
        const char *doubt = origins.doubt ? origins.doubt : is_upstream ? origins.outside : NULL;
        if (doubt && (is_upstream || !is_reached(trace, column)))
            add_gap(trace, column, doubt);
    }
    arena_free(&scratch);
}

/* From a feeder to its table, and within a table to its derived columns. */
static ColumnLinks links_after_query(Arena *arena, const Model *model)
{
    ColumnLinks links = {0};
    const Model *owner = model->into ? model->into : model;
    for (size_t i = 0; model->into && i < model->columns.count; i++) {
        const char *name = model->columns.items[i].name;
        PUSH(arena, links, (ColumnLink){{model->name, name}, {owner->name, name}});
    }
    for (size_t i = owner->columns.count; i < owner->table_columns.count; i++) {
        const Column *column = &owner->table_columns.items[i];
        SqlNodes names = sql_column_names(
            arena, sql_try_parse(arena, sql_parse_expression, column->default_sql));
        EACH(j, names)
            PUSH(arena, links,
                 (ColumnLink){{owner->name, names.items[j]->text}, {owner->name, column->name}});
    }
    return links;
}

/* Derived columns may use each other in any order, so the offer is repeated while any is taken. */
static void offer_after_query(Trace *trace, const Model *model, bool is_upstream)
{
    ColumnLinks links = links_after_query(trace->arena, model);
    for (size_t count = SIZE_MAX; count != trace->links.count;) {
        count = trace->links.count;
        EACH(i, links) {
            if (!is_taken(trace, links.items[i]))
                offer(trace, links.items[i], is_upstream);
        }
    }
}

static bool reads_reached(const Trace *trace, const Model *model)
{
    EACH(i, model->inputs) {
        if (map_get(&trace->reached, model->inputs.items[i].name))
            return true;
    }
    return false;
}

/* Any name may be a column of a source that declares none. */
static bool may_exist(const Manifest *manifest, ColumnKey column)
{
    Input owner = manifest_input(manifest, column.owner);
    if (!owner.model && !owner.source)
        return false;
    const Columns *columns = query_input_columns(&owner);
    return columns->count == 0 || columns_find(columns, column.name) ||
           (owner.model && columns_find(&owner.model->columns, column.name));
}

ColumnLineage column_lineage_trace(Arena *arena, const Manifest *manifest, ColumnKey column)
{
    Trace trace = {arena, manifest, .reached.arena = arena};
    if (!may_exist(manifest, column))
        add_gap(&trace, column, "the project has no such column");
    reach(&trace, column);
    for (size_t i = manifest->models.count; i-- > 0;) {
        const Model *model = manifest->models.items[i];
        offer_after_query(&trace, model, true);
        if (map_get(&trace.reached, model->name))
            offer_selected(&trace, model, true);
    }
    trace.reached = (Map){.arena = arena};
    reach(&trace, column);
    EACH(i, manifest->models) {
        if (reads_reached(&trace, manifest->models.items[i]))
            offer_selected(&trace, manifest->models.items[i], false);
        offer_after_query(&trace, manifest->models.items[i], false);
    }
    return (ColumnLineage){trace.links, trace.gaps};
}
