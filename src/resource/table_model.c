#include "resource/all_table.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "sql/quote.h"

/* The usual model is a table, and a materialized view that fills it from its driving input. A
 * refreshable model's view runs on a schedule, a feeder has only the view, and a seed only the
 * table.
 */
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

static Sql schedule_sql(const Render *render, const Model *model)
{
    Arena *arena = render->arena;
    SqlList earlier = {0};
    Models inputs = model_refreshed_inputs(arena, model);
    EACH(i, inputs)
        PUSH(arena, earlier, render_name(render, inputs.items[i]->view));
    if (earlier.count == 0)
        return model_refresh(arena, model);
    return SQL_FORMAT(arena, "EVERY ? DEPENDS ON ??", sql_parsed(model->source->schedule.interval),
                      sql_join(arena, &earlier, LITERAL(", ")),
                      LITERAL_IF(!model_is_replaced_whole(model), " APPEND"));
}

static Sql create_view(const Render *render, const Object *object)
{
    const Model *model = object->model;
    Sql refresh = schedule_sql(render, model);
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
    if (model->kind->has_table)
        PUSH(arena, list, table);
    if (model->kind->has_view)
        PUSH(arena, list,
             (Object){model->view, OBJECT_MATERIALIZED_VIEW, "materialized_view", "mv", create_view,
                      .model = model});
    if (model->kind->has_table && is_sharded)
        PUSH(arena, list, all_table_object(arena, &table));
    if (model->dead_letter_view)
        PUSH(arena, list,
             (Object){model->dead_letter_view, OBJECT_MATERIALIZED_VIEW, "dead_letter_view",
                      "dead_letters.mv", create_dead_letter_view, .model = model});
    return list;
}

#define WITH_TABLE .prefix_key = "naming.table_prefix", .default_prefix = "tbl__", .has_table = true

const ModelKind table_model_kind = {
    .name = "table",
    .noun = "table",
    WITH_TABLE,
    .has_view = true,
    .is_streamed = true,
    .is_triggered = true,
    .objects = objects,
};

const ModelKind refreshable_model_kind = {
    .name = "refreshable",
    .noun = "refreshable model",
    WITH_TABLE,
    .has_view = true,
    .is_streamed = true,
    .objects = objects,
};

const ModelKind feeder_model_kind = {
    .name = "feeder",
    .noun = "model with 'into'",
    .has_view = true,
    .is_streamed = true,
    .is_triggered = true,
    .objects = objects,
};

const ModelKind seed_model_kind = {
    .name = "seed",
    .noun = "seed",
    WITH_TABLE,
    .is_loaded = true,
    .objects = objects,
};
