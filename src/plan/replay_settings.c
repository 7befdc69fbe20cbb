/* The settings of an insert that fills a model. */
#include "plan/steps.h"
#include "project/query_settings.h"
#include "sql/quote.h"

static bool bears_on_rows(const QuerySetting *setting)
{
    return safeguard_against(setting->name, setting->value) || setting_is_meaningful(setting->name);
}

const char *replay_confine_settings(Arena *arena, const Model *model, const char *query)
{
    bool must_confine = false;
    Strings shared = {0};
    EACH(i, model->query_settings) {
        const QuerySetting *setting = &model->query_settings.items[i];
        /* A subquery may not have another analyzer than its statement. */
        if (bears_on_rows(setting) && !setting_chooses_analyzer(setting->name))
            must_confine |= setting->is_outermost;
        else if (setting->is_outermost)
            PUSH(arena, shared, span_text(arena, setting->span));
    }
    if (!must_confine)
        return query;
    return SQL_FORMAT(arena, "SELECT * FROM (\n?\n)??", RAW(query),
                      RAW(shared.count ? " SETTINGS " : ""),
                      RAW(strings_join(arena, &shared, ", ")));
}

Settings replay_settings(Arena *arena, const Model *model)
{
    static const Setting ours[] = {{"async_insert", "0"}, {"max_partitions_per_insert_block", "0"}};
    Settings settings = {0};
    for (size_t i = 0; i < COUNT(ours); i++) {
        if (!settings_find(&model->replay_settings, ours[i].name))
            PUSH(arena, settings, ours[i]);
    }
    EACH(i, model->replay_settings)
        PUSH(arena, settings, model->replay_settings.items[i]);
    return settings;
}
