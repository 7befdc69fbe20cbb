#include "resource/all_table.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "sql/quote.h"

/* The usual model: a table, and a materialized view that fills it from its driving input. */
static Sql create_table(const Render *render, const Object *object)
{
    return render_table(render, object->name, model_table_spec(render->arena, object->model));
}

static void put_view_settings(SqlBuf *out, const Render *render, const Model *model,
                              bool is_refreshed)
{
    SqlList settings = {0};
    if (is_refreshed)
        PUSH(render->arena, settings,
             LITERAL("allow_experimental_refreshable_materialized_view = 1"));
    if (render_joins_across_shards(render, model))
        PUSH(render->arena, settings, LITERAL(JOIN_ACROSS_SHARDS));
    bool has_clause = !render->filter && (model->quarantine ? model->quarantine->settings != NULL
                                                            : model->ends_in_settings);
    if (settings.count > 0)
        SQL(out, "? ?", has_clause ? LITERAL(",") : LITERAL("\nSETTINGS"),
            sql_join(render->arena, &settings, LITERAL(", ")));
}

Sql render_view_query(const Render *render, const Model *model, bool is_of_bad_rows)
{
    SqlBuf out = {.arena = render->arena};
    sql_add(&out,
            is_of_bad_rows ? render_dead_letters(render, model) : render_kept_rows(render, model));
    put_view_settings(&out, render, model, !is_of_bad_rows && model_is_pulled(model));
    return sql_built(&out);
}

static Sql create_view(const Render *render, const Object *object)
{
    const Model *model = object->model;
    Sql refresh = model_refresh(render->arena, model);
    SqlBuf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ?", render_name(render, object->name));
    if (refresh)
        SQL(&out, "\nREFRESH ?\n", refresh);
    SQL(&out, "?TO ? ?AS\n?", refresh ? LITERAL("") : LITERAL(" "),
        render_name(render, model->relation), LITERAL_IF(refresh && render->is_filled, "EMPTY "),
        render_view_query(render, model, false));
    return sql_built(&out);
}

static Sql create_dead_letter_view(const Render *render, const Object *object)
{
    SqlBuf out = {.arena = render->arena};
    SQL(&out, "CREATE MATERIALIZED VIEW ? TO ? AS\n?", render_name(render, object->name),
        render->letters_to ? render_name(render, render->letters_to)
                           : render_dead_letter_target(render),
        render_view_query(render, object->model, true));
    return sql_built(&out);
}

/* The view of the bad rows is last, and so is created first: no insert feeds the table and misses
 * those. */
static Objects objects(Arena *arena, const Model *model, bool is_sharded)
{
    Objects list = {0};
    Object table = {model->relation, OBJECT_TABLE, "relation",
                    "table",         create_table, .model = model};
    PUSH(arena, list, table);
    PUSH(arena, list,
         (Object){model->view, OBJECT_MATERIALIZED_VIEW, "materialized_view", "mv", create_view,
                  .model = model});
    if (is_sharded)
        PUSH(arena, list, all_table_object(arena, &table));
    if (model->dead_letter_view)
        PUSH(arena, list,
             (Object){model->dead_letter_view, OBJECT_MATERIALIZED_VIEW, "dead_letter_view",
                      "dead_letters.mv", create_dead_letter_view, .model = model});
    return list;
}

const ModelKind table_model_kind = {
    .name = "table",
    .prefix_key = "naming.table_prefix",
    .default_prefix = "tbl__",
    .has_table = true,
    .has_view = true,
    .is_streamed = true,
    .objects = objects,
};
