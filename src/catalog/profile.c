#include "catalog/profile.h"

#include "base/text.h"
#include "sql/quote.h"

#include <jansson.h>
#include <stdlib.h>

#define STALE_REPLICAS "fallback_to_stale_replicas_for_distributed_queries"

typedef struct {
    const char *value, *min, *max; /* a bound is empty if there is none */
    bool is_fixed;
    Strings disallowed;
} ServerSetting;

/* stb sends these for convenience. A statement is as right without them, though it may fail. */
static const char *const dispensable[] = {
    "allow_suspicious_fixed_string_types",
    "allow_suspicious_low_cardinality_types",
    "async_insert",
    "max_execution_time",
    "max_partitions_per_insert_block",
    "max_table_size_to_drop",
    "output_format_json_quote_64bit_integers",
    "receive_timeout",
};

Settings profile_query_aids(size_t try)
{
    static Setting aids[] = {{"offset", "0"},
                             {"additional_result_filter", ""},
                             {"additional_table_filters", "{}"},
                             {"use_query_cache", "0"},
                             {"max_execution_time", "0"}};
    static const size_t counts[PROFILE_TRIES] = {0, COUNT(aids) - 1, COUNT(aids)};
    return (Settings){aids, counts[try], counts[try]};
}

/* One row, with no set and no GROUP BY, so that no limit can leave a part of it. */
Sql profile_query(Arena *arena)
{
    Strings names = {0};
    PUSH(arena, names, "readonly");
    PUSH(arena, names, STALE_REPLICAS);
    for (size_t i = 0; i < COUNT(dispensable); i++)
        PUSH(arena, names, dispensable[i]);
    for (const Safeguard *guard = safeguards; guard->name; guard++) {
        for (size_t i = 0; i < MOST_TRIGGERS && guard->triggers[i]; i++)
            strings_add_once(arena, &names, guard->triggers[i]);
    }
    return SQL_FORMAT(
        arena,
        "SELECT groupArray(arrayConcat([name, toValidUTF8(value), toString(changed),"
        " toString(readonly), ifNull(min, ''), ifNull(max, '')], disallowed_values))\n"
        "FROM system.settings WHERE changed OR indexOf([?], name) > 0\n"
        "FORMAT JSONCompactEachRow",
        sql_texts(arena, &names));
}

static void add_setting(Profile *profile, const json_t *row)
{
    enum { AT_NAME, AT_VALUE, AT_CHANGED, AT_FIXED, AT_MIN, AT_MAX, AT_DISALLOWED };
    Arena *arena = profile->arena;
    Strings cells = {0};
    for (size_t i = 0; json_is_string(json_array_get(row, i)); i++)
        PUSH(arena, cells, text_copy(arena, json_string_value(json_array_get(row, i))));
    if (cells.count < AT_DISALLOWED)
        return;
    const char **cell = cells.items;
    if (text_equal(cell[AT_NAME], "limit"))
        cell[AT_VALUE] = "above 0";
    ServerSetting *setting = NEW(arena, ServerSetting);
    *setting = (ServerSetting){cell[AT_VALUE],
                               cell[AT_MIN],
                               cell[AT_MAX],
                               text_equal(cell[AT_FIXED], "1"),
                               {cell + AT_DISALLOWED, .count = cells.count - AT_DISALLOWED}};
    map_put(&profile->settings, cell[AT_NAME], setting);
    if (text_equal(cell[AT_CHANGED], "1"))
        PUSH(arena, profile->changed, (Setting){cell[AT_NAME], cell[AT_VALUE]});
}

const char *profile_value(const Profile *profile, const char *name)
{
    const ServerSetting *setting = map_get(&profile->settings, name);
    return setting ? setting->value : NULL;
}

bool profile_allows(const Profile *profile, const char *name, const char *value)
{
    const ServerSetting *setting = map_get(&profile->settings, name);
    if (!setting || setting_values_equal(setting->value, value))
        return true;
    double number = strtod(value, NULL);
    return !setting->is_fixed && !strings_contain(&setting->disallowed, value) &&
           !(*setting->min && number < strtod(setting->min, NULL)) &&
           !(*setting->max && number > strtod(setting->max, NULL));
}

/* Reads get those for writes too, since a plan tries the definitions of tables. */
static bool override(Profile *profile, Harm harm, const char *name, const char *value)
{
    if (!profile_allows(profile, name, value))
        return false;
    PUSH(profile->arena, profile->for_reads, (Setting){name, value});
    if (harm != HARM_TO_ANSWERS)
        PUSH(profile->arena, profile->for_writes, (Setting){name, value});
    return true;
}

/* A limit that was meant to cut statements short is lifted too, or it would now fail them. */
static void apply_safeguard(Profile *profile, const Safeguard *guard, const char *value)
{
    bool is_overridden = override(profile, guard->harm, guard->name, guard->safe_value);
    const char *stuck = NULL;
    for (size_t i = 0; i < MOST_TRIGGERS && guard->triggers[i]; i++) {
        const char *trigger = guard->triggers[i], *limit = profile_value(profile, trigger);
        if (limit && !text_equal(limit, "0") && !override(profile, guard->harm, trigger, "0"))
            stuck = trigger;
    }
    if (guard->triggers[0] ? stuck != NULL : !is_overridden)
        PUSH(profile->arena, profile->unsafe, (UnsafeSetting){guard, value, stuck, !is_overridden});
}

bool profile_read(Profile *profile, const char *answer, size_t try)
{
    profile->settings.arena = profile->arena;
    json_t *row = json_loads(answer, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
    const json_t *settings = json_array_get(row, 0);
    for (size_t i = 0; i < json_array_size(settings); i++)
        add_setting(profile, json_array_get(settings, i));
    json_decref(row);
    if (!profile_value(profile, "readonly"))
        return false;

    Settings aids = profile_query_aids(try);
    EACH(i, aids)
        override(profile, HARM_CUTS_ROWS, aids.items[i].name, aids.items[i].value);
    for (const Safeguard *guard = safeguards; guard->name; guard++) {
        const char *value = profile_value(profile, guard->name);
        if (value && safeguard_against(guard->name, value))
            apply_safeguard(profile, guard, value);
    }
    return true;
}

void profile_clear_limit(Profile *profile)
{
    size_t kept = 0;
    EACH(i, profile->unsafe) {
        if (!text_equal(profile->unsafe.items[i].guard->name, "limit"))
            profile->unsafe.items[kept++] = profile->unsafe.items[i];
    }
    profile->unsafe.count = kept;
}

void profile_shun_stale_replicas(Profile *profile)
{
    if (text_equal(profile_value(profile, STALE_REPLICAS), "1"))
        override(profile, HARM_CUTS_ROWS, STALE_REPLICAS, "0");
}

bool profile_cuts_at(const Profile *profile, const char *name)
{
    const Safeguard *guard = safeguard_triggered_by(name);
    return guard && guard->harm == HARM_CUTS_ROWS &&
           !profile_allows(profile, guard->name, guard->safe_value);
}

bool profile_spares(const Profile *profile, const Setting *setting)
{
    for (size_t i = 0; i < COUNT(dispensable); i++) {
        if (text_equal(dispensable[i], setting->name))
            return !profile_allows(profile, setting->name, setting->value) ||
                   profile_cuts_at(profile, setting->name);
    }
    return false;
}

static ProfileRisk describe_hazard(const Profile *profile, Arena *arena, const char *user,
                                   const UnsafeSetting *unsafe)
{
    static const char *const effects[] = {
        [HARM_CUTS_ROWS] = "leave rows out",
        [HARM_ALTERS_ROWS] = "alter a result",
        [HARM_TO_WRITES] = "alter or lose a write",
        [HARM_TO_ANSWERS] = "garble an answer",
    };
    const Safeguard *guard = unsafe->guard;
    const char *trigger = unsafe->trigger ? text_format(arena, " with %s = %s", unsafe->trigger,
                                                        profile_value(profile, unsafe->trigger))
                                          : "";
    return (ProfileRisk){
        text_format(arena, "user '%s' may not change %s = '%s'%s, which can %s without an error",
                    user, guard->name, unsafe->value, trigger, effects[guard->harm]),
        text_format(arena, "an administrator can set %s = '%s' for that user, or let it be changed",
                    guard->name, guard->safe_value)};
}

ProfileRisk profile_risk(const Profile *profile, Arena *arena, const char *user, bool is_write)
{
    if (profile->why_unknown)
        return (ProfileRisk){
            text_format(arena, "the settings of user '%s' cannot be read or made safe: %s", user,
                        profile->why_unknown),
            "the user must get a whole answer to: SELECT * FROM system.settings"};
    /* A run reads as well as writes. */
    EACH(i, profile->unsafe) {
        const UnsafeSetting *unsafe = &profile->unsafe.items[i];
        if (unsafe->is_silent && (is_write || unsafe->guard->harm != HARM_TO_WRITES))
            return describe_hazard(profile, arena, user, unsafe);
    }
    return (ProfileRisk){0};
}
