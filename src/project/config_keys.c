#include "project/config_keys.h"

#include "base/file.h"
#include "base/text.h"
#include "project/cluster.h"
#include "project/config.h"
#include "project/policy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *check_literal(Value *value)
{
    return strstr(value->text, "${") ? "plain text, without a ${...} token" : NULL;
}

/* `integer` becomes the bytes. */
static const char *check_size(Value *size)
{
    static const char prefixes[] = "kmgtpe";
    const char *expected = "a size above zero, such as \"500MB\" or \"1.5GiB\"";
    char *unit;
    double bytes = strtod(size->text, &unit);
    if ((size_t)(unit - size->text) > strspn(size->text, "0123456789."))
        return expected;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    bool is_binary = prefix && text_equal_any_case(unit + 1, "ib");
    if (!is_binary && *unit && !text_equal_any_case(unit + (prefix != NULL), "b"))
        return expected;
    for (const char *p = prefixes; prefix && p <= prefix; p++)
        bytes *= is_binary ? 1024 : 1000;
    size->integer = bytes < (double)INT64_MAX ? (int64_t)bytes : INT64_MAX;
    return size->integer > 0 ? NULL : expected;
}

static const char *check_ratio(Value *ratio)
{
    bool is_number = ratio->kind == VALUE_INTEGER || ratio->kind == VALUE_FLOAT;
    double number = is_number ? strtod(ratio->text, NULL) : -1;
    return number >= 0 && number <= 1 ? NULL : "a number from 0 to 1";
}

static const char *check_run_timeout(Value *duration)
{
    return duration->integer > 45 ? NULL : "longer than 45s";
}

/* On a machine without the zone database, any name passes. */
static const char *check_time_zone(Value *zone)
{
    static const char zones[] = "/usr/share/zoneinfo";
    Arena scratch = {0};
    const char *path = text_format(&scratch, "%s/%s", zones, zone->text);
    bool is_known = !strchr(zone->text, '.') && path_exists(path) && !path_is_folder(path);
    arena_free(&scratch);
    return is_known || text_equal(zone->text, "UTC") || !path_is_folder(zones)
               ? NULL
               : "the name of a time zone, such as \"Europe/Lisbon\"";
}

static const Key scheduler_keys[] = {{"enabled", .kind = KEY_BOOL}, {0}};
const char *const rebuild_mode_names[] = {"auto", "swap", "drop", NULL};
static const char *const history_loss_names[] = {"warn", "refuse", NULL};

static const Key build_keys[] = {
    {"max_pipelines", .kind = KEY_INTEGER},
    {"rebuild", KEY_CHOICE, .choices = rebuild_mode_names},
    {"audit_before_swap", .kind = KEY_BOOL},
    {"history_loss", KEY_CHOICE, .choices = history_loss_names},
    {"chunk_rows", .kind = KEY_INTEGER},
    {0},
};

static const Key ui_keys[] = {{"timezone", KEY_TEXT, .check = check_time_zone}, {0}};
static const Key settings_keys[] = {{"sql_analysis", .kind = KEY_BOOL}, {0}};
static const Key warnings_keys[] = {{"allow", KEY_LIST, .each = &warning_code_key}, {0}};

static const Key sensor_keys[] = {
    {"enabled", .kind = KEY_BOOL},
    {"tick_retention_days", KEY_INTEGER, .allows_zero = true},
    {"maximum_event_age", .kind = KEY_DURATION},
    {0},
};

static const Key destruction_keys[] = {
    {"max_table_size_to_drop", KEY_TEXT, .check = check_size},
    {0},
};

/* `database` is interpolated only for the chosen target, `connection` only on connecting. */
static const Key target_keys[] = {
    {"database", .kind = KEY_TEXT},
    {"connection", .kind = KEY_MAP},
    {"vars", .kind = KEY_MAP},
    {"audit_scheduler", KEY_TABLE, .keys = scheduler_keys},
    {"sensors", KEY_TABLE, .keys = sensor_keys},
    {"build", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = build_keys},
    {"production", KEY_BOOL, .only = IN_PROJECT_FILE},
    {"destruction", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = destruction_keys},
    {"cluster", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = cluster_keys},
    {0},
};

static const Key target_key = {.kind = KEY_TABLE, .keys = target_keys};

static const Key kafka_default_keys[] = {
    {"retention", KEY_TABLE, .interpolated = true, .allows_false = true,
     .keys = landing_retention_keys},
    {"naming_macro", KEY_NAME, .interpolated = true},
    {0},
};

static const Key source_default_keys[] = {{"kafka", KEY_TABLE, .keys = kafka_default_keys}, {0}};

static const Key readiness_keys[] = {
    {"maximum_lag", KEY_DURATION, .allows_zero = true},
    {"minimum_staged_row_ratio", KEY_ANY, .check = check_ratio},
    {0},
};

static const Key default_keys[] = {
    {"pipeline_mode", KEY_CHOICE, .choices = pipeline_mode_names},
    {"kafka_broker_list", KEY_TEXT, .interpolated = true, .only = IN_PROJECT_FILE},
    {"managed_source_ttl", KEY_TEXT, .interpolated = true, .only = IN_PROJECT_FILE},
    {"model_ttl", KEY_TEXT, .interpolated = true, .only = IN_PROJECT_FILE},
    {"sources", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = source_default_keys},
    {"models", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = model_default_keys},
    {"replay_on_change", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = replay_on_change_keys},
    {"bounded_replay_fallback", KEY_CHOICE, .only = IN_PROJECT_FILE,
     .choices = replay_fallback_names},
    {"freshness", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = freshness_keys},
    {"audits", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = audit_default_keys},
    {"deployment_readiness", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = readiness_keys},
    {"run_presumed_failed_after", KEY_DURATION, .only = IN_PROJECT_FILE,
     .check = check_run_timeout},
    {0},
};

static const Key naming_keys[] = {
    {"pipeline_prefix", KEY_STRING, .interpolated = true},
    {"table_prefix", KEY_STRING, .interpolated = true},
    {"view_prefix", KEY_STRING, .interpolated = true},
    {"dictionary_prefix", KEY_STRING, .interpolated = true},
    {"pipeline_naming_macro", KEY_NAME, .interpolated = true},
    {0},
};

static const Key grant_keys[] = {
    {"upstream_pipeline", KEY_TEXT, .required = true},
    {"downstream_pipeline", KEY_TEXT, .required = true},
    {0},
};

static const Key grant_key = {.kind = KEY_TABLE, .keys = grant_keys};
static const char *const scopes[] = {"project", "pipeline", NULL};

static const Key dependency_keys[] = {
    {"model_reference_scope", KEY_CHOICE, .choices = scopes},
    {"allowed_cross_pipeline_references", KEY_LIST, .each = &grant_key},
    {0},
};

static const Key rule_keys[] = {
    {"select", KEY_LIST, .each = &text_item_key},
    {"ignore", KEY_LIST, .each = &text_item_key},
    {"thresholds", .kind = KEY_MAP},
    {"rule_exceptions", .kind = KEY_LIST},
    {"rule_ignores", .kind = KEY_LIST},
    {0},
};

const Key config_keys[] = {
    {"name", KEY_TEXT, .required = true, .only = IN_PROJECT_FILE, .check = check_literal},
    {"default_target", KEY_TEXT, .required = true, .only = IN_PROJECT_FILE},
    {"target", KEY_TEXT, .only = IN_LOCAL_FILE},
    {"adapter", .kind = KEY_TEXT},
    {"consumer_group_identity", KEY_TEXT, .only = IN_PROJECT_FILE, .check = check_literal},
    {"connection", .kind = KEY_MAP},
    {"vars", .kind = KEY_MAP},
    {"targets", KEY_MAP, .each = &target_key},
    {"defaults", KEY_TABLE, .keys = default_keys},
    {"naming", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = naming_keys},
    {"dependencies", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = dependency_keys},
    {"build", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = build_keys},
    {"audit_scheduler", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = scheduler_keys},
    {"sensors", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = sensor_keys},
    {"warnings", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = warnings_keys},
    {"ui", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = ui_keys},
    {"settings", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = settings_keys},
    {"rules", KEY_TABLE, .only = IN_PROJECT_FILE, .keys = rule_keys},
    {0},
};
