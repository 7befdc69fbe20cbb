#include "project/policy.h"

#include "base/text.h"
#include "project/codes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const pipeline_mode_names[] = {"direct", "virtual", NULL};
const char *const row_error_names[] = {"fail", "quarantine", NULL};
const char *const replay_fallback_names[] = {"full", "bounded_without_history", NULL};
const char *const audit_severity_names[] = {"error", "warning", NULL};

static const char *const broker[] = {"broker", NULL}, *const landed[] = {"landed", NULL};
static const char *const when_missing[] = {"error", "skip", NULL};

const Key landing_retention_keys[] = {
    {"duration", KEY_DURATION, .required = true},
    {"timestamp", KEY_CHOICE, .choices = broker},
    {"fallback", KEY_CHOICE, .choices = landed},
    {"cap_at", KEY_CHOICE, .choices = landed},
    {0},
};

const Key model_retention_keys[] = {
    {"duration", KEY_DURATION, .required = true},
    {"timestamp_column", KEY_NAME, .required = true},
    {"cap_at_column", .kind = KEY_NAME},
    {"when_missing", KEY_CHOICE, .choices = when_missing},
    {0},
};

const Key model_default_keys[] = {
    {"retention", KEY_TABLE, .interpolated = true, .allows_false = true,
     .keys = model_retention_keys},
    {"on_row_error", KEY_CHOICE, .choices = row_error_names},
    {0},
};

const Key freshness_keys[] = {
    {"warn_after", KEY_DURATION, .allows_zero = true},
    {"error_after", KEY_DURATION, .allows_zero = true},
    {0},
};

const Key audit_default_keys[] = {
    {"severity", KEY_CHOICE, .choices = audit_severity_names},
    {"every", .kind = KEY_DURATION},
    {"warmup", KEY_DURATION, .allows_zero = true},
    {0},
};

static const char *check_change_rule(Value *rule)
{
    rule->integer = 0;
    bool is_bounded = text_starts_with(rule->text, "bounded-") &&
                      duration_parse(rule->text + strlen("bounded-"), &rule->integer) &&
                      rule->integer > 0;
    return is_bounded || text_equal(rule->text, "full")
               ? NULL
               : "full, or bounded- and a duration, such as bounded-3d";
}

const Key replay_on_change_keys[] = {
    {"breaking", KEY_TEXT, .check = check_change_rule},
    {"non_breaking", KEY_TEXT, .check = check_change_rule},
    {0},
};

/* Codes are not looked up, so that a project can name one that only a newer stb has. */
static const char *check_warning_code(Value *code)
{
    const char *text = code->text, *dash = strrchr(text, '-');
    bool is_numbered =
        text_starts_with(text, "STB-") && strlen(dash) == 4 && strspn(dash + 1, "0123456789") == 3;
    return is_numbered || (text_is_identifier(text) && strchr(text, '_'))
               ? NULL
               : "a warning's code as it is printed, such as STB-COMPILE-101";
}

const Key setting_value_key = {.kind = KEY_SCALAR};
const Key text_item_key = {.kind = KEY_TEXT};
const Key warning_code_key = {.kind = KEY_TEXT, .check = check_warning_code};

static void add_settings(Arena *arena, Settings *settings, const Value *map, const Value *hidden)
{
    const Entries *entries = value_entries(map, "");
    EACH(i, *entries) {
        const Entry *entry = &entries->items[i];
        if (!value_is_scalar(entry->value) || value_entry(hidden, entry->key))
            continue;
        const char *bit = entry->value->integer ? "1" : "0";
        PUSH(arena, *settings,
             (Setting){entry->key, entry->value->kind == VALUE_BOOL ? bit : entry->value->text});
    }
}

static int compare_settings(const void *a, const void *b)
{
    return strcmp(((const Setting *)a)->name, ((const Setting *)b)->name);
}

Settings settings_merge(Arena *arena, const Value *map, const Value *stronger)
{
    Settings settings = {0};
    add_settings(arena, &settings, map, stronger);
    add_settings(arena, &settings, stronger, NULL);
    if (settings.count > 1)
        qsort(settings.items, settings.count, sizeof *settings.items, compare_settings);
    return settings;
}

Freshness freshness_read(Diags *diags, const Value *map)
{
    Freshness freshness = {value_integer(map, "warn_after", -1),
                           value_integer(map, "error_after", -1)};
    if (value_is(map, VALUE_MAP) && map->entries.count == 0)
        diag_error(diags, CODE_MISSING_KEY, map->span,
                   "'freshness' needs 'warn_after', 'error_after' or both");
    if (freshness.error_after >= 0 && freshness.warn_after > freshness.error_after)
        diag_error(diags, CODE_KEY_CONFLICT, value_at(map, "warn_after")->span,
                   "'warn_after' is longer than 'error_after'");
    return freshness;
}

const Value *expiry_read(Diags *diags, const Value *map)
{
    const Value *ttl = value_at(map, "ttl"), *retention = value_at(map, "retention");
    if (!value_is_valid(ttl) || !value_is_valid(retention))
        return ttl ? ttl : retention;
    Diag *diag = diag_error(diags, CODE_KEY_CONFLICT, value_entry(map, "retention")->key_span,
                            "'retention' and 'ttl' are both given");
    diag_hint(diag, "keep one; either replaces what would be inherited");
    return value_new(diags->arena, VALUE_INVALID, ttl->span, NULL);
}

void refuse_change_policies(Diags *diags, const Value *map, const char *reason)
{
    static const char *const keys[] = {"replay_on_change", "bounded_replay_fallback"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        const Entry *entry = value_entry(map, keys[i]);
        if (entry && value_is_valid(entry->value))
            diag_error(diags, CODE_KEY_CONFLICT, entry->key_span,
                       "'%s' is for virtual pipelines, but %s", keys[i], reason);
    }
}

bool is_confirmation_word(const char *word)
{
    for (const char *p = word; *p; p++) {
        if (!isalnum((unsigned char)*p) && (p == word || !strchr("._:-", *p)))
            return false;
    }
    return *word;
}
