#include "base/text.h"
#include "resource/render.h"
#include "sql/parser.h"

/* A dictionary over a query, which the server runs on itself. */
static Sql attribute_type(Arena *arena, const char *type)
{
    const SqlNode *node = sql_try_parse(arena, sql_parse_type, type);
    bool is_wrapped = node->first && text_equal_any_case(node->text, "LowCardinality");
    return sql_parsed(is_wrapped ? span_text(arena, node->first->span) : type);
}

/* ClickHouse 25.8 takes the query's columns by position: the keys, and then the others. */
static Sql keys_first(const Render *render, const Model *model)
{
    Strings names = {0};
    EACH(i, model->primary_key)
        PUSH(render->arena, names, model->primary_key.items[i]);
    bool is_in_order = true;
    EACH(i, model->columns) {
        strings_add_once(render->arena, &names, model->columns.items[i].name);
        is_in_order &= text_equal(names.items[i], model->columns.items[i].name);
    }
    Sql query = render_standing_query(render, model);
    return is_in_order ? query
                       : SQL_FORMAT(render->arena, "SELECT ? FROM (\n?\n)",
                                    sql_names(render->arena, &names), query);
}

/* Without a user, the server would run the query as `default`. */
static Sql source_sql(const Render *render, const Model *model)
{
    SqlBuf out = {.arena = render->arena};
    SQL(&out, "QUERY ?", TEXT(sql_text(keys_first(render, model))));
    if (render->login)
        SQL(&out, "\n  USER ? PASSWORD ?", TEXT(render->login->user),
            TEXT(render->secrets == SECRETS_MASKED ? MASK : render->login->password));
    return sql_built(&out);
}

static Sql create_dictionary(const Render *render, const Object *object)
{
    Arena *arena = render->arena;
    const Model *model = object->model;
    SqlBuf out = {.arena = arena};
    SQL(&out, "CREATE ?DICTIONARY ? (", LITERAL_IF(render->replaces, "OR REPLACE "),
        render_name(render, object->name));
    EACH(i, model->columns)
        SQL(&out, "?\n  ? ?", LITERAL_IF(i, ","), NAME(model->columns.items[i].name),
            attribute_type(arena, model->columns.items[i].type));
    SQL(&out, "\n)\nPRIMARY KEY ?\nSOURCE(CLICKHOUSE(?))\nLAYOUT(?)\nLIFETIME(MIN ? MAX ?)",
        sql_names(arena, &model->primary_key), source_sql(render, model), sql_parsed(model->layout),
        NUMBER(model->lifetime_seconds), NUMBER(model->lifetime_seconds));
    if (render->comment)
        SQL(&out, "\nCOMMENT ?", TEXT(render->comment));
    return sql_built(&out);
}

static Objects objects(Arena *arena, const Model *model, bool is_sharded)
{
    (void)is_sharded;
    Objects list = {0};
    PUSH(arena, list,
         (Object){model->relation, OBJECT_DICTIONARY, "relation", "dictionary", create_dictionary,
                  .model = model});
    return list;
}

const ModelKind dictionary_model_kind = {
    .name = "dictionary",
    .noun = "dictionary",
    .prefix_key = "naming.dictionary_prefix",
    .default_prefix = "dict__",
    .is_loaded = true,
    .is_looked_up = true,
    .objects = objects,
};
