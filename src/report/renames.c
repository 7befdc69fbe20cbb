#include "report/renames.h"

#include "base/grid.h"
#include "base/json.h"
#include "base/text.h"

static const char *kind_of(const Rename *rename)
{
    return rename->pipeline ? "model" : "source";
}

json_t *renames_json(const Renames *renames)
{
    json_t *list = json_array();
    EACH(i, *renames) {
        const Rename *rename = &renames->items[i];
        json_array_append_new(list, JSON_OBJECT({"kind", json_text(kind_of(rename))},
                                                {"from", json_text(rename->from)},
                                                {"to", json_text(rename->to)},
                                                {"from_relation", json_text(rename->from_relation)},
                                                {"to_relation", json_text(rename->to_relation)}));
    }
    return list;
}

static const char *change_text(Arena *arena, const char *from, const char *to)
{
    return !from ? "" : text_equal(from, to) ? from : text_format(arena, "%s -> %s", from, to);
}

const char *renames_plan_text(Arena *arena, const Renames *renames)
{
    Grid grid = {0};
    bool drops_names = false;
    EACH(i, *renames) {
        const Rename *rename = &renames->items[i];
        GRID_ROW(arena, grid, kind_of(rename), change_text(arena, rename->from, rename->to),
                 change_text(arena, rename->from_relation, rename->to_relation));
        drops_names |= !text_equal(rename->from_relation, rename->to_relation);
    }
    if (grid.count == 0)
        return "";
    Buf out = {.arena = arena};
    buf_add(&out, "\nRename, as the last step\n");
    grid_put(&out, &grid, "  ", 0);
    buf_printf(&out, "      nothing is replayed for this%s\n",
               drops_names ? "; queries that use an old name fail from then on" : "");
    return buf_text(&out);
}

const char *renames_result_text(Arena *arena, const Manifest *before)
{
    Buf out = {.arena = arena};
    EACH(i, before->renames) {
        const Rename *rename = &before->renames.items[i];
        bool keeps_name = text_equal(rename->from, rename->to);
        buf_printf(&out, "Renamed %s %s to %s.\n", keeps_name ? "relation" : kind_of(rename),
                   keeps_name ? rename->from_relation : rename->from,
                   keeps_name ? rename->to_relation : rename->to);
        const Source *source = rename->pipeline ? NULL : manifest_source(before, rename->from);
        if (source && !value_at(source->definition, "consumer_group"))
            buf_printf(&out,
                       "  Its consumer group keeps the old name. Before you remove 'renamed_from', "
                       "set 'consumer_group: %s'.\n",
                       consumer_group_key(arena, source->kafka.group, before->config->database));
    }
    return buf_text(&out);
}
