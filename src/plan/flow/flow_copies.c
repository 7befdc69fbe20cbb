#include "plan/flow/flow_copies.h"

#include "base/text.h"
#include "plan/view_query.h"
#include "sql/parser.h"
#include "sql/table_engine.h"
#include "workflow/swap_record.h"

#include <inttypes.h>
#include <string.h>

const char *flow_work_name(FlowCopies copies, const char *purpose)
{
    return text_format(copies.catalog->arena, WORK_PREFIX "%s_%" PRId64 "_%s", copies.purpose,
                       copies.stamp, purpose);
}

const char *flow_numbered_name(FlowCopies copies, size_t number, const char *purpose)
{
    return flow_work_name(copies, text_format(copies.catalog->arena, "%zu_%s", number, purpose));
}

static const char *copy_table_name(FlowCopies copies, size_t place)
{
    return flow_numbered_name(copies, place, "table");
}

static const char *copy_view_name(FlowCopies copies, size_t place)
{
    return flow_numbered_name(copies, place, "view");
}

Sql flow_copy(FlowCopies copies, size_t place)
{
    return target_table(copies.catalog, copy_table_name(copies, place));
}

/* A replicated copy needs a Keeper path of its own, unless the database hands those out. */
static Sql replicated_engine(FlowCopies copies, const Relation *table)
{
    Arena *arena = copies.catalog->arena;
    const SqlNode *whole = sql_try_parse(arena, sql_parse_engine, table->engine_sql);
    const SqlNode *path = whole->first;
    SqlList arguments = {0};
    if (copies.catalog->topology.kind == DATABASE_LOCAL && path && path->next) {
        int length = (int)path->length - text_ends_with(path->text, "/");
        PUSH(arena, arguments,
             SQL_FORMAT(arena, "?",
                        TEXT(text_format(arena, "%.*s_%s_%" PRId64, length, path->text,
                                         copies.purpose, copies.stamp))));
        PUSH(arena, arguments, sql_parsed(span_text(arena, path->next->span)));
    }
    SQL_CHILDREN(argument, sql_local_engine(arena, table->engine_sql))
        PUSH(arena, arguments, sql_parsed(span_text(arena, argument->span)));
    return SQL_FORMAT(arena, "?(?)", sql_parsed(whole->text),
                      sql_join(arena, &arguments, LITERAL(", ")));
}

/* Parts move only between tables that agree in all of this. With an engine of its own, a copy
 * inherits just the columns, indexes and projections. */
static Sql copy_definition(FlowCopies copies, const Relation *table)
{
    SqlBuf out = {.arena = copies.catalog->arena};
    SQL(&out, "AS ?", target_table(copies.catalog, table->name));
    if (!engine_is_replicated(table->engine))
        return sql_built(&out);
    SQL(&out, "\nENGINE = ?", replicated_engine(copies, table));
    const struct {
        Sql keyword;
        const char *text;
    } clauses[] = {{LITERAL("PARTITION BY"), table->partition_by},
                   {LITERAL("PRIMARY KEY"), table->primary_key},
                   {LITERAL("ORDER BY"), table->order_by},
                   {LITERAL("SAMPLE BY"), table->sample_by},
                   {LITERAL("TTL"), table->ttl},
                   {LITERAL("SETTINGS"), table->settings_sql}};
    for (size_t i = 0; i < COUNT(clauses); i++) {
        if (clauses[i].text)
            SQL(&out, "\n? ?", clauses[i].keyword, sql_parsed(clauses[i].text));
    }
    return sql_built(&out);
}

WorkObject work_view(Arena *arena, const char *name, const char *subject, Sql target, Sql query)
{
    return (WorkObject){name, subject,
                        .definition = SQL_FORMAT(arena, "TO ? AS\n?", target, query)};
}

void flow_copy_tables(FlowCopies copies, WorkObjects *list)
{
    Arena *arena = copies.catalog->arena;
    const Flow *flow = copies.flow;
    EACH(i, flow->tables) {
        const Relation *table = flow->tables.items[i];
        PUSH(arena, *list,
             (WorkObject){copy_table_name(copies, i), table->name, copy_definition(copies, table),
                          sql_parsed(table->engine)});
    }
}

void flow_copy_views(FlowCopies copies, WorkObjects *list)
{
    const Catalog *catalog = copies.catalog;
    Arena *arena = catalog->arena;
    const Flow *flow = copies.flow;
    EACH(i, flow->feeds) {
        FlowView feed = flow->feeds.items[i];
        PUSH(arena, *list,
             work_view(arena, copy_view_name(copies, i), feed.view->name,
                       flow_copy(copies, flow_place(flow, feed.view->target)),
                       view_query_over(catalog, feed.view, feed.input,
                                       copy_table_name(copies, flow_place(flow, feed.input)))));
    }
}

static void add_creation(Workflow *workflow, const Catalog *catalog, const WorkObject *object)
{
    /* A copy has its table's columns, whatever it took to create those. */
    static Setting any_type[] = {{"allow_suspicious_low_cardinality_types", "1"},
                                 {"allow_suspicious_fixed_string_types", "1"}};
    Arena *arena = workflow->arena;
    Statement creation =
        statement_new(workflow, PHASE_PREPARATION, "prepare", object->subject,
                      SQL_FORMAT(arena, "CREATE ? ? ?",
                                 object->engine ? LITERAL("TABLE") : LITERAL("MATERIALIZED VIEW"),
                                 target_table(catalog, object->name), object->definition));
    creation.step.doing = text_format(arena, "create the work object for '%s'", object->subject);
    creation.settings = (Settings){any_type, COUNT(any_type), COUNT(any_type)};
    creation.grants =
        (Grants){object->engine ? MAY_USE_TABLE | MAY_DROP_TABLE : MAY_CREATE_VIEW | MAY_DROP_VIEW,
                 object->name, object->engine};
    workflow_add(workflow, creation);
}

void add_work_objects(Workflow *workflow, const Catalog *catalog, const WorkObjects *objects)
{
    EACH(i, *objects)
        add_creation(workflow, catalog, &objects->items[i]);
}

static void add_object_drop(Workflow *workflow, const Catalog *catalog, const char *name,
                            const char *subject)
{
    Statement drop = statement_new(workflow, PHASE_FINALIZATION, "drop_work_for", subject,
                                   drop_sql(workflow->arena, target_table(catalog, name), false));
    drop.settings = work_drop_settings;
    drop.is_bookkeeping = true;
    workflow_add(workflow, drop);
}

void add_work_object_drops(Workflow *workflow, const Catalog *catalog, const WorkObjects *objects)
{
    for (size_t i = objects->count; i-- > 0;)
        add_object_drop(workflow, catalog, objects->items[i].name, objects->items[i].subject);
}

void add_leftover_drops(Workflow *workflow, FlowCopies copies)
{
    const Catalog *catalog = copies.catalog;
    const char *prefix = text_format(catalog->arena, WORK_PREFIX "%s_", copies.purpose);
    for (int are_views = 1; are_views >= 0; are_views--) {
        EACH(i, catalog->relations.entries) {
            const Relation *relation = catalog->relations.entries.items[i].value;
            if (relation->engine && (relation->query != NULL) == are_views &&
                (text_starts_with(relation->name, prefix) ||
                 text_equal(relation->name, SWAP_RECORD)))
                add_object_drop(workflow, catalog, relation->name, "leftover");
        }
    }
}

Sql flow_copy_partitions_sql(FlowCopies copies, size_t place)
{
    return relation_is(copies.flow->tables.items[place], "Null")
               ? NULL
               : SQL_FORMAT(
                     copies.catalog->arena,
                     "SELECT _partition_id FROM ? GROUP BY _partition_id ORDER BY _partition_id",
                     flow_copy(copies, place));
}

enum { PARTITIONS_A_STATEMENT = 200 };

static void add_move(Workflow *workflow, FlowCopies copies, Phase phase, const char *verb,
                     size_t place, Strings partitions)
{
    static Setting any_number = {"max_parts_to_move", "1000000"};
    Arena *arena = workflow->arena;
    const char *live = copies.flow->tables.items[place]->name;
    SqlList commands = {0};
    EACH(i, partitions)
        PUSH(arena, commands,
             SQL_FORMAT(arena, "MOVE PARTITION ID ? TO TABLE ?", TEXT(partitions.items[i]),
                        target_table(copies.catalog, live)));
    Statement move = statement_new(workflow, phase, verb, live,
                                   SQL_FORMAT(arena, "ALTER TABLE ?\n  ?", flow_copy(copies, place),
                                              sql_join(arena, &commands, LITERAL(",\n  "))));
    move.step.doing = text_format(arena, "move rows to '%s'", live);
    move.settings = (Settings){&any_number, 1, 1};
    move.grants = (Grants){MAY_INSERT, .relation = live};
    move.nodes = NODES_ONE_PER_SHARD;
    workflow_add(workflow, move);
}

void add_move_trials(Workflow *workflow, FlowCopies copies)
{
    const char *none = "all";
    EACH(i, copies.flow->tables) {
        if (!relation_is(copies.flow->tables.items[i], "Null"))
            add_move(workflow, copies, PHASE_PREPARATION, "try_landing_in", i,
                     (Strings){&none, .count = 1});
    }
}

void add_copy_moves(Workflow *workflow, FlowCopies copies, size_t place, const Strings *partitions)
{
    for (size_t done = 0; done < partitions->count; done += PARTITIONS_A_STATEMENT) {
        size_t left = partitions->count - done;
        add_move(workflow, copies, PHASE_REALIZATION, "land_in", place,
                 (Strings){partitions->items + done,
                           .count = left < PARTITIONS_A_STATEMENT ? left : PARTITIONS_A_STATEMENT});
    }
}

/* The message names each view that the insert went through, the innermost first. */
const Relation *flow_copies_refusing_table(FlowCopies copies, const char *message)
{
    const Relation *table = NULL;
    const char *first = NULL;
    EACH(i, copies.flow->feeds) {
        const char *found = strstr(message, copy_view_name(copies, i));
        if (found && (!first || found < first)) {
            first = found;
            table = copies.flow->feeds.items[i].view->target;
        }
    }
    return table;
}
