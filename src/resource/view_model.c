#include "resource/render.h"
#include "sql/quote.h"

/* A view: a query that runs when it is read. */
static Sql create_view(const Render *render, const Object *object)
{
    const Model *model = object->model;
    Sql query = render_standing_query(render, model);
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
    .noun = "view",
    .prefix_key = "naming.view_prefix",
    .default_prefix = "view__",
    .objects = objects,
};
