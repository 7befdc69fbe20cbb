#include "resource/render.h"
#include "sql/quote.h"

/* A terminal view: a query that runs when it is read, and that no model reads. */
static Sql create_view(const Render *render, const Object *object)
{
    const Model *model = object->model;
    Sql query = render_query(render, model);
    if (render_joins_across_shards(render, model))
        query =
            SQL_FORMAT(render->arena, "SELECT * FROM (\n?\n) SETTINGS " JOIN_ACROSS_SHARDS, query);
    /* Without the parentheses, ClickHouse 25.8 takes the word COMMENT for an alias. */
    if (render->comment)
        query = SQL_FORMAT(render->arena, "(\n?\n)\nCOMMENT ?", query, TEXT(render->comment));
    return SQL_FORMAT(render->arena, "CREATE ?VIEW ? AS\n?",
                      LITERAL_IF(render->replaces, "OR REPLACE "),
                      render_name(render, model->relation), query);
}

static Objects objects(Arena *arena, const Model *model, bool is_sharded)
{
    (void)is_sharded;
    Objects list = {0};
    PUSH(arena, list,
         (Object){model->relation, OBJECT_VIEW, "relation", "view", create_view, .model = model});
    return list;
}

const ModelKind view_model_kind = {
    .name = "view",
    .prefix_key = "naming.view_prefix",
    .default_prefix = "view__",
    .is_terminal = true,
    .objects = objects,
};
