#include "report/upkeep_report.h"

#include "base/json.h"
#include "base/text.h"

static void put_names(Buf *out, const char *start, const Strings *names)
{
    EACH(i, *names)
        buf_printf(out, "%s%s\n", start, names->items[i]);
}

const char *detachment_preview(Arena *arena, const Detachment *detachment)
{
    Buf out = {.arena = arena};
    buf_printf(&out, "Detach from deployment %s\n", detachment->deployment_id);
    put_names(&out, "  - ", &detachment->views);
    buf_add(&out,
            "\nStill readable, but no longer fed, and not to be promoted or rolled back to\n");
    put_names(&out, "  ", &detachment->tables);
    if (detachment->published.count > 0)
        buf_printf(&out, "\nReaders of %s get no new rows until you build and promote.\n",
                   text_name_list(arena, &detachment->published));
    return buf_text(&out);
}

const char *detachment_result(Arena *arena, const Detachment *detachment)
{
    if (detachment->views.count == 0)
        return "Nothing to detach.\n";
    return text_format(arena, "Detached %s of deployment %s.\n",
                       text_counted(arena, detachment->views.count, "materialized view"),
                       detachment->deployment_id);
}

json_t *detachment_json(const Detachment *detachment)
{
    return JSON_OBJECT({"deployment_id", json_text(detachment->deployment_id)},
                       {"dropped", json_strings(&detachment->views)},
                       {"unfed_tables", json_strings(&detachment->tables)},
                       {"unfed_stable_views", json_strings(&detachment->published)});
}

const char *source_update_preview(Arena *arena, const SourceUpdate *update)
{
    Buf out = {.arena = arena};
    buf_printf(&out, "Source %s\n  -/+ %s, with the secrets that the project gives now\n",
               update->source->name, update->source->kafka.table);
    put_names(&out, "      ~ ", &update->changed);
    put_names(&out, "      - ", &update->removed);
    if (update->landing_settings.count > 0)
        buf_printf(&out, "  ~ %s\n", update->source->relation);
    put_names(&out, "      ~ ", &update->landing_settings);
    buf_add(&out, "\nThe landed rows and the committed offsets stay. No model is rebuilt, so the "
                  "live ones\nget the new consumer's messages at once.\n");
    return buf_text(&out);
}

const char *source_update_result(Arena *arena, const SourceUpdate *update)
{
    return text_format(arena, "Recreated the consumer of source %s%s.\n", update->source->name,
                       update->landing_settings.count > 0 ? ", and altered its landing table" : "");
}

json_t *source_update_json(const SourceUpdate *update)
{
    return JSON_OBJECT({"source", json_text(update->source->name)},
                       {"changed_settings", json_strings(&update->changed)},
                       {"removed_settings", json_strings(&update->removed)},
                       {"landing_settings", json_strings(&update->landing_settings)});
}
