/* Warnings about query settings. Those of the connection and of replays are sent with stb's own
 * statements, whereas live rows pass through the views under the settings of whoever inserts them.
 */
#include "base/text.h"
#include "compile/warnings/lint.h"
#include "project/query_settings.h"
#include "resource/source_kind.h"

static void warn_of_meaning(Diags *diags, Span span, const Setting *setting)
{
    Diag *diag = diag_warning(diags, CODE_SETTING_MISSES_LIVE_ROWS, span,
                              "%s reaches replays but not live rows, so one message can give two "
                              "different rows",
                              setting->name);
    diag->hint = setting_advice(diags->arena, setting->name, setting->value);
}

static void warn_of_harm(Diags *diags, Span span, const Setting *setting, const Safeguard *guard,
                         const char *who)
{
    bool has_limit = guard->harm == HARM_CUTS_ROWS && guard->triggers[0];
    Diag *diag =
        diag_warning(diags, CODE_SETTING_SPOILS_RESULTS, span,
                     "%s = '%s' can spoil a result without an error, so %s without it%s",
                     setting->name, setting->value, who, has_limit ? " and its limit" : "");
    if (guard->harm == HARM_ALTERS_ROWS || setting_changes_meaning(setting->name, setting->value))
        diag->hint = setting_advice(diags->arena, setting->name, setting->value);
    else
        diag_hint(diag, "remove it%s", has_limit ? "; the limit alone makes a statement fail" : "");
}

static bool is_inherited(const Manifest *manifest, const char *name)
{
    EACH(i, manifest->models) {
        if (model_inherits_setting(manifest->models.items[i], name))
            return true;
    }
    return false;
}

static void check_connection(Diags *diags, const Manifest *manifest, const Settings *settings)
{
    const Value *written = config_setting(manifest->config, "connection.settings");

    EACH(i, *settings) {
        const Setting *setting = &settings->items[i];
        const Entry *entry = value_entry(written, setting->name);
        const Safeguard *guard = safeguard_against(setting->name, setting->value);
        if (entry && guard && guard->harm != HARM_TO_ANSWERS)
            warn_of_harm(diags, entry->key_span, setting, guard, "plans and builds run");
        else if (entry && setting_changes_meaning(setting->name, setting->value) &&
                 is_inherited(manifest, setting->name))
            warn_of_meaning(diags, entry->key_span, setting);
    }
}

static void check_replay_settings(Diags *diags, const Value *written)
{
    Settings settings = settings_merge(diags->arena, written, NULL);
    EACH(i, settings) {
        const Setting *setting = &settings.items[i];
        Span span = value_entry(written, setting->name)->key_span;
        const Safeguard *guard = safeguard_against(setting->name, setting->value);
        if (guard)
            warn_of_harm(diags, span, setting, guard, "replays run");
        else if (setting_changes_meaning(setting->name, setting->value) ||
                 setting_is_fixed_at_creation(setting->name))
            warn_of_meaning(diags, span, setting);
    }
}

static void check_own_settings(Diags *diags, const Model *model)
{
    bool is_refreshed = model->driving && source_is_pulled(model->driving->source);
    EACH(i, model->query_settings) {
        const QuerySetting *setting = &model->query_settings.items[i];
        const Safeguard *guard = safeguard_against(setting->name, setting->value);
        if (guard && guard->harm == HARM_CUTS_ROWS)
            diag_hint(diag_warning(diags, CODE_SETTING_SPOILS_RESULTS, setting->span,
                                   "%s can leave rows of model '%s' out without an error, so a "
                                   "build refuses it",
                                   setting->name, model->name),
                      "remove that setting; to choose rows, use WHERE");
        else if (!is_refreshed && text_equal(setting->name, TIME_ZONE_SETTING))
            diag_warning(diags, CODE_SETTING_MISSES_LIVE_ROWS, setting->span,
                         "%s has no effect in model '%s', since a materialized view ignores it",
                         setting->name, model->name)
                ->hint = setting_advice(diags->arena, setting->name, setting->value);
    }
}

void lint_settings(Diags *diags, const Manifest *manifest, const Settings *connection)
{
    check_connection(diags, manifest, connection);
    EACH(i, manifest->pipelines)
        check_replay_settings(diags, value_at(manifest->pipelines.items[i]->folder->settings,
                                              "execution.replay.settings"));
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (!model->kind->is_streamed)
            continue;
        check_replay_settings(diags, value_at(model->header, "execution_settings.replay"));
        check_own_settings(diags, model);
    }
}
