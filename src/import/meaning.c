#include "import/meaning.h"

#include "base/text.h"
#include "catalog/driver.h"
#include "catalog/live_table.h"
#include "import/live_view.h"
#include "import/named_tables.h"
#include "import/same_rows.h"
#include "resource/all_table.h"
#include "resource/render.h"
#include "sql/canonical.h"
#include "sql/parser.h"

#include <inttypes.h>

typedef struct {
    Render render;
    bool has_roles; /* a source is read through the subquery that adds its replay columns */
} LiveNaming;

/* A table that has yet to be adopted has no `_all` table. */
static Replacement name_ref(const Ref *ref, const Input *input, const void *context)
{
    const LiveNaming *naming = context;
    const Render *render = &naming->render;
    bool is_driving = input->kind == EDGE_DRIVING;
    if (input->model && input->model->kind->has_table && render->cluster && !is_driving) {
        Sql all = shards_table_function(render->arena, render->cluster, render->database,
                                        input->model->relation);
        return (Replacement){render_aliased(render->arena, all, ref, input), .is_table = true};
    }
    if (!input->source || naming->has_roles)
        return render_ref(render, ref, input, is_driving);
    Source plain = *input->source;
    for (Role role = 0; role < ROLE_COUNT; role++)
        plain.roles[role] = NULL;
    return render_ref(render, ref, &(Input){input->name, &plain, .kind = input->kind}, is_driving);
}

static const char *query_of(const Catalog *catalog, const Model *model, bool has_roles)
{
    LiveNaming naming = {
        {catalog->arena, catalog->database, .cluster = topology_cluster(&catalog->topology)},
        has_roles};
    Splice splice = {.text.arena = catalog->arena};
    Map inputs = render_inputs_of(catalog->arena, model);
    render_splice(&splice, &model->query, &inputs, name_ref, &naming);
    return splice_finish(&splice)->text;
}

/* A CTE may read such a source, too. */
static bool may_have_replay_columns(const SqlNode *select)
{
    SQL_WALK(node, select) {
        if ((node->kind == AST_ALIAS && text_starts_with(node->text, "_replay_")) ||
            sql_find_cte(node))
            return true;
    }
    return false;
}

/* The replay columns are copies, and change no row unless something takes all columns as one. */
static bool counts_columns(Arena *arena, const char *query)
{
    const SqlNode *tree = sql_try_parse(arena, sql_parse_statement, query);
    SQL_WALK(node, tree) {
        if (node->kind != AST_STAR || text_equal_any_case(node->parent->text, "count") ||
            !may_have_replay_columns(sql_ancestor(node, AST_SELECT)))
            continue;
        if (node->parent->kind != AST_COLUMNS)
            return true;
        const SqlNode *around = sql_ancestor(node, AST_QUERY);
        const SqlNode *user = around->parent;
        if (sql_child(around, AST_SET_OPERATOR) ||
            (user && user->kind != AST_TABLE && user->kind != AST_CTE))
            return true;
    }
    return false;
}

static const char *schedule_difference(Arena *arena, const Model *model, const Relation *live)
{
    if (live->is_refreshable != model_is_pulled(model))
        return live->is_refreshable ? "only the live view refreshes on a schedule"
                                    : "only the model refreshes on a schedule";
    if (!live->is_refreshable)
        return NULL;
    const char *own = text_format(arena, "EVERY %s", model->driving->source->schedule.interval);
    if (!text_equal(schedule_as_period(arena, own), schedule_as_period(arena, live->schedule)))
        return text_format(arena, "the live view refreshes %s, and the model %s", live->schedule,
                           own);
    if (live->replaces_target != model_is_replaced_whole(model))
        return live->replaces_target ? "only the model appends its rows"
                                     : "only the live view appends its rows";
    return NULL;
}

static const char *kind_difference(Arena *arena, const Model *model, const Relation *live)
{
    const char *engine = model->kind->has_view       ? "MaterializedView"
                         : model->kind->is_looked_up ? "Dictionary"
                                                     : "View";
    if (!relation_is(live, engine))
        return text_format(arena, "the model is a %s, and '%s' is a %s", model->kind->noun,
                           live->name, text_replace(arena, relation_kind(live), "_", " "));
    return model->quarantine ? "only the model quarantines bad rows"
                             : schedule_difference(arena, model, live);
}

static const char *plain_layout(Arena *arena, const char *layout)
{
    return text_replace(arena, text_lower(arena, layout), "complex_key_", "");
}

static const char *dictionary_difference(Arena *arena, const Model *model,
                                         const LiveDictionary *live)
{
    const char *key = strings_join(arena, &live->keys, ", ");
    if (live->oddity)
        return text_format(arena, "the live dictionary is unlike any model: %s", live->oddity);
    if (!text_equal(key, strings_join(arena, &model->primary_key, ", ")))
        return text_format(arena, "the key of the live dictionary is (%s)", key);
    if (!text_equal(plain_layout(arena, live->layout), plain_layout(arena, model->layout)))
        return text_format(arena, "the layout of the live dictionary is %s", live->layout);
    if (model->lifetime_seconds < live->shortest || model->lifetime_seconds > live->longest ||
        (model->lifetime_seconds == 0 && live->longest > 0))
        return text_format(arena, "the lifetime of the live dictionary is %" PRId64, live->longest);
    return NULL;
}

/* A dictionary drops LowCardinality. */
static bool shows_as(Arena *arena, const Model *model, const char *own, const char *live)
{
    const SqlNode *type = sql_try_parse(arena, sql_parse_type, own);
    bool is_wrapped = type->first && text_equal_any_case(type->text, "LowCardinality");
    return sql_types_equal(own, live) ||
           (model->kind->is_looked_up && is_wrapped &&
            sql_types_equal(span_text(arena, type->first->span), live));
}

/* Readers see the columns of a view or a dictionary as they are. */
static const char *shown_difference(Arena *arena, const Model *model, const Columns *live)
{
    EACH(i, model->columns) {
        const Column *ours = &model->columns.items[i], *theirs = columns_find(live, ours->name);
        if (!theirs)
            return text_format(arena, "only the model selects '%s'", ours->name);
        if (!shows_as(arena, model, ours->type, theirs->type))
            return text_format(arena, "'%s' is %s, but %s in the model", ours->name, theirs->type,
                               ours->type);
        if (!model->kind->is_looked_up && live->count == model->columns.count &&
            theirs != &live->items[i])
            return "their columns are in another order";
    }
    return NULL;
}

/* ClickHouse runs a view for the inserts into a table, and not for those that another view makes on
 * its way there. */
static const char *dead_end(const Catalog *catalog, const Relation *live)
{
    Arena *arena = catalog->arena;
    const SqlNode *tree = sql_try_parse(arena, sql_parse_statement, live_query(arena, live));
    const SqlNode *driver = tree ? query_driver(tree) : NULL;
    const Relation *input = driver ? table_named_by(catalog, driver->first).relation : NULL;
    return input && relation_is(input, "MaterializedView")
               ? text_format(arena, "the live view gets no rows, since it reads the view '%s'",
                             input->name)
               : NULL;
}

const char *meaning_query_difference(const Catalog *catalog, const Model *model,
                                     const Relation *live, const Relation *table)
{
    Arena *arena = catalog->arena;
    const char *difference = kind_difference(arena, model, live);
    if (difference)
        return difference;
    Columns columns = !model->kind->has_view ? live->columns
                      : table                ? table->columns
                                             : model->columns;
    if (model->kind->is_looked_up) {
        LiveDictionary dictionary = live_dictionary(arena, live);
        columns = dictionary.attributes;
        difference = dictionary_difference(arena, model, &dictionary);
    }
    if (!difference && !model->kind->has_view)
        difference = shown_difference(arena, model, &columns);
    if (!difference && model->kind->is_triggered)
        difference = dead_end(catalog, live);
    if (difference)
        return difference;

    const char *whole = query_of(catalog, model, true), *plain = query_of(catalog, model, false);
    difference = rows_difference(catalog, whole, live, &columns);
    return !difference || text_equal(whole, plain) || counts_columns(arena, whole)
               ? difference
               : rows_difference(catalog, plain, live, &columns);
}

TableDiff meaning_table_differences(const Catalog *catalog, const Model *model,
                                    const Relation *table)
{
    Arena *arena = catalog->arena;
    TableDiff differences = {0};
    if (!model->kind->has_table)
        return differences;
    TableSpec declared = model_table_spec(arena, model);
    TableSpec live = live_table_spec(arena, table, &declared);
    live.options = declared.options;
    live.comment = live_description(arena, table);
    declared.comment = live.comment ? declared.comment : NULL;
    EACH(i, live.columns) {
        Column *column = &live.columns.items[i];
        if (column->kind == COLUMN_STORED && columns_find(&model->columns, column->name))
            column->default_sql = NULL;
    }
    TableDiff all = table_diff(arena, &live, &declared);
    EACH(i, all) {
        if (all.items[i].part != PART_CONSTRAINT)
            PUSH(arena, differences, all.items[i]);
    }
    return differences;
}
