#include "plan/preconditions/user_settings.h"

#include "base/text.h"
#include "plan/codes.h"

#define PARTITION_LIMIT "max_partitions_per_insert_block"

bool profile_check_models(const Plan *plan, Diags *diags)
{
    size_t errors = diags->errors;
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        for (size_t j = 0; model->kind->is_streamed && j < model->query_settings.count; j++) {
            const QuerySetting *setting = &model->query_settings.items[j];
            const Safeguard *guard = safeguard_against(setting->name, setting->value);
            if (!guard || guard->harm != HARM_CUTS_ROWS)
                continue;
            diag_hint(diag_error(diags, CODE_MODEL_CUTS_ROWS, setting->span,
                                 "model '%s' cannot be built: %s can leave rows out without an "
                                 "error, and other ones in a replay than live",
                                 model->name, setting->name),
                      "remove that setting; to choose rows, use WHERE");
        }
    }
    return diags->errors == errors;
}

typedef struct {
    const Plan *plan;
    Diags *diags;
    const Profile *profile;
    const char *user;
} LimitCheck;

static bool refuse(Diag *diag, const char *hint)
{
    diag_note(diag, NOWHERE, "nothing was changed");
    diag->hint = hint;
    return false;
}

/* The limit was meant to cut statements short, so a replay may well reach it. The size of a result
 * does not bear on an INSERT. */
static bool check_stuck_limits(const LimitCheck *review)
{
    EACH(i, review->profile->unsafe) {
        const UnsafeSetting *unsafe = &review->profile->unsafe.items[i];
        if (!unsafe->trigger || unsafe->guard->harm != HARM_CUTS_ROWS ||
            text_starts_with(unsafe->trigger, "max_result_"))
            continue;
        return refuse(
            diag_error(review->diags, CODE_LIMIT_TOO_LOW, NOWHERE,
                       "user '%s' has %s = '%s' and may not lift %s = %s, so a replay that "
                       "reaches it would be cut short or fail",
                       review->user, unsafe->guard->name, unsafe->value, unsafe->trigger,
                       profile_value(review->profile, unsafe->trigger)),
            text_format(review->plan->arena,
                        "an administrator can lift that limit; if the replays stay below it, put "
                        "%s = \"throw\" in the connection's settings",
                        unsafe->guard->name));
    }
    return true;
}

static bool refuse_silent_limit(const LimitCheck *review, const Model *model, const char *name,
                                const char *value, Span span)
{
    if (text_equal(value, "0") || !profile_cuts_at(review->profile, name))
        return true;
    return refuse(diag_error(review->diags, CODE_LIMIT_TOO_LOW, span,
                             "%s would cut the replay of model '%s' short without an error, since "
                             "user '%s' may not change %s",
                             name, model->name, review->user, safeguard_triggered_by(name)->name),
                  "remove that setting");
}

static bool check_own_limits(const LimitCheck *review, const Model *model)
{
    bool ok = true;
    EACH(i, model->query_settings) {
        const QuerySetting *setting = &model->query_settings.items[i];
        ok &= refuse_silent_limit(review, model, setting->name, setting->value, setting->span);
    }
    EACH(i, model->replay_settings) {
        const Setting *setting = &model->replay_settings.items[i];
        ok &= refuse_silent_limit(review, model, setting->name, setting->value, model->span);
    }
    return ok;
}

static bool check_partition_limit(const LimitCheck *review, const Model *model, const Model *root)
{
    const char *chosen = settings_find(&root->replay_settings, PARTITION_LIMIT);
    if (!model->partition_by ||
        profile_allows(review->profile, PARTITION_LIMIT, chosen ? chosen : "0"))
        return true;
    const char *limit = profile_value(review->profile, PARTITION_LIMIT);
    return refuse(
        diag_error(review->diags, CODE_LIMIT_TOO_LOW, model->written.partition_by,
                   "user '%s' may not lift " PARTITION_LIMIT " = %s, so the replay of "
                   "model '%s' would fail if its history has more partitions",
                   review->user, limit, model->name),
        text_format(
            review->plan->arena,
            "an administrator can let it be changed; if there are no more, put " PARTITION_LIMIT
            " = %s in the replay settings of model '%s'",
            limit, root->name));
}

static const char *limit_of_replay(const LimitCheck *review, const Model *root, const char *name)
{
    const char *limit = settings_find(&root->replay_settings, name);
    EACH(i, root->query_settings) {
        if (text_equal(root->query_settings.items[i].name, name))
            limit = root->query_settings.items[i].value;
    }
    limit = limit ? limit : settings_find(&review->profile->for_writes, name);
    return limit ? limit : profile_value(review->profile, name);
}

/* The boundaries are read from all of the snapshot, under the profile's limit alone. */
static bool check_row_limit(const LimitCheck *review, const Handover *handover,
                            const Relation *anchor)
{
    static const Model no_model;
    const Cluster *cluster = review->plan->catalog->topology.cluster;
    int64_t shards = cluster ? (int64_t)cluster->shard_count : 1;
    const Model *root = handover->roots.items[0]->model;
    int64_t limit = text_integer(limit_of_replay(review, &no_model, "max_rows_to_read"));
    int64_t own = text_integer(limit_of_replay(review, root, "max_rows_to_read"));
    limit = own > 0 && !handover->start && (limit == 0 || own < limit) ? own : limit;
    if (limit == 0 || anchor->rows / shards <= limit)
        return true;
    Arena *arena = review->plan->arena;
    return refuse(diag_error(review->diags, CODE_LIMIT_TOO_LOW, NOWHERE,
                             "model '%s' replays the %s rows of '%s', but max_rows_to_read is %s",
                             root->name, text_grouped(arena, (uint64_t)anchor->rows), anchor->name,
                             text_grouped(arena, (uint64_t)limit)),
                  "put max_rows_to_read = 0 in the connection's settings and none in the "
                  "model's, or have an administrator raise it");
}

/* A snapshot counts as being as large as its table. */
static bool check_drop_limit(const LimitCheck *review, const Relation *anchor)
{
    int64_t limit = review->plan->catalog->drop_limit;
    if (!anchor || limit == 0 || anchor->node_bytes <= limit ||
        profile_allows(review->profile, "max_table_size_to_drop", "0"))
        return true;
    Arena *arena = review->plan->arena;
    return refuse(diag_error(review->diags, CODE_LIMIT_TOO_LOW, NOWHERE,
                             "the snapshot of '%s' (%s bytes) could not be dropped again, since "
                             "user '%s' may not lift max_table_size_to_drop = %s",
                             anchor->name, text_grouped(arena, (uint64_t)anchor->node_bytes),
                             review->user, text_grouped(arena, (uint64_t)limit)),
                  "an administrator can let that setting be changed; stb lifts it only for its "
                  "own work tables");
}

static bool check_handover(const LimitCheck *review, const Handover *handover)
{
    const Catalog *catalog = review->plan->catalog;
    const Relation *anchor = catalog_relation(catalog, handover->anchor.name);
    const Relation *copied =
        handover->copied ? catalog_relation(catalog, handover->copied->anchor.name) : NULL;
    bool ok = check_stuck_limits(review) &&
              (!anchor || check_row_limit(review, handover, anchor)) &&
              check_drop_limit(review, anchor) && check_drop_limit(review, copied);
    for (size_t i = 0; ok && i < handover->roots.count; i++) {
        const PlanEntry *root = handover->roots.items[i];
        ok = check_own_limits(review, root->model) &&
             check_partition_limit(review, root->model, root->model);
        for (size_t j = 0; ok && j < root->propagated.count; j++) {
            const Model *below = root->propagated.items[j]->model;
            ok = check_own_limits(review, below) &&
                 check_partition_limit(review, below, root->model);
        }
    }
    return ok;
}

bool profile_check_limits(const Plan *plan, Diags *diags, const Profile *profile, const char *user)
{
    LimitCheck review = {plan, diags, profile, user};
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (handover->method != HANDOVER_NONE && !check_handover(&review, handover))
            return false;
    }
    return true;
}

/* The nodes of a cluster mostly have the same to say. */
static void warn_once(Plan *plan, const char *code, const char *message, const char *hint)
{
    EACH(i, plan->warnings) {
        if (text_equal(plan->warnings.items[i].message, message))
            return;
    }
    plan_warn(plan, NULL, code, plan->catalog->database, "%s", message)->hint = hint;
}

void profile_warn_of_risk(Plan *plan, const Profile *profile, const char *user)
{
    ProfileRisk risk = profile_risk(profile, plan->arena, user, false);
    if (risk.fact)
        warn_once(plan, CODE_ANSWERS_MAY_BE_CUT,
                  text_format(plan->arena, "this plan may be incomplete: %s", risk.fact),
                  risk.hint);
}

static bool bears_on_plan(const Plan *plan, const char *name)
{
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->root && entry->root->handover && model_inherits_setting(entry->model, name))
            return true;
    }
    return false;
}

static bool is_overridden(const char *name, const char *value)
{
    const Safeguard *guard = safeguard_against(name, value);
    return guard && guard->harm == HARM_ALTERS_ROWS && !guard->triggers[0];
}

Settings profile_meaningful_settings(const Plan *plan, const Profile *profile,
                                     const Settings *connection)
{
    /* `compatibility` changes many others, and one warning does for them all. */
    bool is_compatible = settings_find(&profile->changed, "compatibility");
    Settings found = {0};
    EACH(i, profile->changed) {
        const Setting *setting = &profile->changed.items[i];
        if (is_compatible && setting_follows_compatibility(setting->name))
            continue;
        if ((setting_changes_meaning(setting->name, setting->value) ||
             is_overridden(setting->name, setting->value)) &&
            !settings_find(connection, setting->name) && bears_on_plan(plan, setting->name))
            PUSH(plan->arena, found, *setting);
    }
    return found;
}

static bool is_live(const LiveSettings *live, const Setting *setting)
{
    const char *value = settings_find(&live->settings, setting->name);
    if (!value && text_equal(setting->name, TIME_ZONE_SETTING))
        value = live->time_zone;
    return value && setting_values_equal(value, setting->value);
}

/* Cloud keeps each service at the defaults that it began with, for all its users. */
static bool is_preset(const Plan *plan, const LiveSettings *live, const char *name)
{
    return !live->is_known && plan->catalog->topology.kind == DATABASE_CLOUD &&
           (text_equal(name, "compatibility") || setting_follows_compatibility(name));
}

void profile_warn_of_meaning(Plan *plan, const Settings *settings, const LiveSettings *live,
                             const char *user)
{
    Arena *arena = plan->arena;
    EACH(i, *settings) {
        const char *name = settings->items[i].name, *value = settings->items[i].value;
        bool reaches_replays = !is_overridden(name, value);
        if (is_live(live, &settings->items[i]) == reaches_replays || is_preset(plan, live, name))
            continue;
        const char *message =
            reaches_replays
                ? text_format(arena,
                              "the profile of user '%s' has %s = '%s', which reaches replays but "
                              "not live rows%s, so one message can give two different rows",
                              user, name, value,
                              live->is_known ? "" : " (unless the default profile has it too)")
                : text_format(arena,
                              "the default profile has %s = '%s', which reaches live rows but not "
                              "replays, so one message can give two different rows",
                              name, value);
        warn_once(plan, CODE_PROFILE_CHANGES_MEANING, message, setting_advice(arena, name, value));
    }
}
