#include "report/conversion_report.h"

#include "base/grid.h"
#include "base/json.h"
#include "base/text.h"

static const NameChange *first_name_change(const Conversion *conversion,
                                           const ConvertedModel *converted)
{
    return conversion_name_change(conversion, converted->relations.items[0]);
}

static const char *size_text(Arena *arena, const Relation *table)
{
    return text_format(arena, "%s, %s", text_counted(arena, (uint64_t)table->rows, "row"),
                       text_size(arena, table->bytes));
}

static const char *remark(Arena *arena, const ConvertedModel *converted)
{
    const Relation *live = converted->relations.items[0];
    Strings parts = {0};
    if (text_ends_with(live->engine, "MergeTree"))
        PUSH(arena, parts, size_text(arena, live));
    if (converted->is_pending)
        PUSH(arena, parts, "still needs a build afterwards");
    else if (converted->change.by_hand.count > 0 && converted_to_virtual(converted))
        PUSH(arena, parts, "altered by hand, so the next build may stage it");
    return parts.count ? text_format(arena, "(%s)", strings_join(arena, &parts, "; ")) : "";
}

/* The last cell may be empty, and no line is to end in blanks. */
static void put_grid(Buf *out, const Grid *grid)
{
    Buf padded = {.arena = out->arena};
    grid_put(&padded, grid, "", 0);
    Strings lines = text_split(out->arena, buf_text(&padded), "\n");
    EACH(i, lines)
        buf_printf(out, "  %s\n", text_trim(out->arena, lines.items[i]));
}

static void put_models(Buf *out, const Conversion *conversion, bool to_virtual)
{
    Grid grid = {0};
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        const NameChange *change = first_name_change(conversion, converted);
        if (converted_to_virtual(converted) == to_virtual)
            GRID_ROW(out->arena, grid, converted->model->name,
                     text_format(out->arena, "%s -> %s", change->live->name, change->name),
                     remark(out->arena, converted));
    }
    if (grid.count == 0)
        return;
    if (to_virtual)
        buf_printf(out, "\nTo virtual, published as deployment %s\n", conversion->deployment_id);
    else
        buf_add(out, "\nTo direct\n");
    put_grid(out, &grid);
}

static void put_other_versions(Buf *out, const Conversion *conversion)
{
    Grid grid = {0};
    EACH(i, conversion->left_over)
        GRID_ROW(
            out->arena, grid, "keep", conversion->left_over.items[i]->name,
            text_format(out->arena, "(%s)", size_text(out->arena, conversion->left_over.items[i])));
    EACH(i, conversion->retired)
        GRID_ROW(out->arena, grid, "drop", conversion->retired.items[i]->name, "");
    if (grid.count == 0)
        return;
    buf_add(out,
            "\nOther versions of these models\n"
            "  They can no longer be promoted or rolled back to. Their tables get no more rows,\n"
            "  and stay until 'stb janitor' drops them.\n");
    put_grid(out, &grid);
}

const char *conversion_preview(const Conversion *conversion)
{
    const Plan *plan = conversion->plan;
    Buf out = {.arena = plan->arena};
    buf_printf(&out, "Conversion of target '%s' in database '%s'\n", plan->project->config->target,
               plan->catalog->database);
    put_models(&out, conversion, true);
    put_models(&out, conversion, false);
    put_other_versions(&out, conversion);
    buf_add(&out, "\nImpact\n  Readers  keep their names, and see new rows a moment late\n"
                  "  Replay   none; the tables are renamed\n");
    if (conversion->paused.count > 0)
        buf_printf(&out, "  Pause    %s, for a moment; Kafka keeps what arrives\n",
                   strings_join(plan->arena, &conversion->paused, ", "));
    return buf_text(&out);
}

static Strings models_where(const Conversion *conversion, bool (*holds)(const ConvertedModel *))
{
    Strings names = {0};
    EACH(i, conversion->models) {
        if (holds(conversion->models.items[i]))
            PUSH(conversion->plan->arena, names, conversion->models.items[i]->model->name);
    }
    return names;
}

static bool is_pending(const ConvertedModel *converted)
{
    return converted->is_pending;
}

const char *conversion_result(const Conversion *conversion)
{
    Arena *arena = conversion->plan->arena;
    if (conversion->models.count == 0)
        return "Nothing to convert: what is built is in its pipeline's mode.\n";
    size_t virtual = models_where(conversion, converted_to_virtual).count;
    Strings pending = models_where(conversion, is_pending);
    Buf out = {.arena = arena};
    if (virtual > 0)
        buf_printf(&out, "Converted %s to virtual, published as deployment %s.\n",
                   text_counted(arena, virtual, "model"), conversion->deployment_id);
    if (virtual < conversion->models.count)
        buf_printf(&out, "Converted %s to direct.\n",
                   text_counted(arena, conversion->models.count - virtual, "model"));
    if (pending.count > 0)
        buf_printf(&out, "Still to be built: %s.\n", text_name_list(arena, &pending));
    return buf_text(&out);
}

static json_t *names_json(const Relations *relations)
{
    json_t *names = json_array();
    EACH(i, *relations)
        json_array_append_new(names, json_text(relations->items[i]->name));
    return names;
}

json_t *conversion_json(const Conversion *conversion)
{
    json_t *models = json_array();
    EACH(i, conversion->models) {
        const ConvertedModel *converted = conversion->models.items[i];
        const NameChange *change = first_name_change(conversion, converted);
        json_array_append_new(
            models,
            JSON_OBJECT({"model", json_text(converted->model->name)},
                        {"mode", json_text(pipeline_mode_names[converted->model->pipeline->mode])},
                        {"from", json_text(change->live->name)}, {"to", json_text(change->name)},
                        {"needs_build", json_boolean(converted->is_pending)}));
    }
    return JSON_OBJECT({"deployment_id", json_text(conversion->deployment_id)}, {"models", models},
                       {"dropped", names_json(&conversion->retired)},
                       {"unfed_tables", names_json(&conversion->left_over)},
                       {"paused_sources", json_strings(&conversion->paused)});
}
