#include "project/landing.h"

#include "base/text.h"
#include "project/codes.h"
#include "project/policy.h"
#include "sql/parser.h"

#define PLAIN "CODEC(ZSTD(1))"
#define RISING "CODEC(Delta(8), ZSTD(1))"
/* For one step or one length over and over, level 3 is faster than level 1 and far smaller. */
#define REPEATED "CODEC(ZSTD(3))"
#define COUNTING "CODEC(Delta(8), ZSTD(3))"

const LandingColumn landing_columns[] = {
    {"kafka_key", LITERAL("String"), PLAIN, LITERAL("_key")},
    {"kafka_value", LITERAL("String"), PLAIN, NULL},
    {"kafka_topic", LITERAL("String"), REPEATED, LITERAL("_topic")},
    {"kafka_partition", LITERAL("Int32"), PLAIN, LITERAL("_partition")},
    {"kafka_offset", LITERAL("Int64"), COUNTING, LITERAL("_offset")},
    {"kafka_timestamp", LITERAL("Nullable(DateTime64(3))"), RISING, LITERAL("_timestamp_ms")},
    {"_replay_partition", LITERAL("Int32"), PLAIN, LITERAL("_partition")},
    {"_replay_offset", LITERAL("Int64"), COUNTING, LITERAL("_offset")},
    {"_replay_timestamp", LITERAL("Nullable(DateTime64(3))"), RISING, LITERAL("_timestamp_ms")},
    {"kafka_header_keys", LITERAL("Array(String)"), PLAIN, LITERAL("_headers.name")},
    {"kafka_header_values", LITERAL("Array(String)"), PLAIN, LITERAL("_headers.value")},
    {"kafka_landed_at", LITERAL("DateTime64(3)"), RISING, LITERAL("now64(3)")},
    {"_replay_landed_at", LITERAL("DateTime64(3)"), RISING, LITERAL("now64(3)")},
    {0},
};

const Key landing_storage_keys[] = {
    {"partition_by", .kind = KEY_TEXT},
    {"settings", KEY_MAP, .named = true, .each = &setting_value_key},
    {0},
};

static void check_columns(Diags *diags, const SqlNode *key)
{
    Strings known = {0};
    for (const LandingColumn *column = landing_columns; column->name; column++)
        PUSH(diags->arena, known, column->name);
    SqlNodes names = sql_column_names(diags->arena, key);
    EACH(i, names) {
        const SqlNode *name = names.items[i];
        if (!strings_contain(&known, name->text))
            diag_suggest(diag_error(diags, CODE_BAD_VALUE, name->span,
                                    "a landing table has no column '%s'", name->text),
                         name->text, &known);
    }
}

void landing_check_ttl(Diags *diags, const Value *expiry)
{
    if (!value_is(expiry, VALUE_STRING))
        return;
    const SqlNode *ttl = sql_parse_ttl(diags, value_source(diags->arena, expiry));
    if (ttl)
        check_columns(diags, ttl);
}

/* By when rows landed, not by the broker's time: a batch of old messages could span more partitions
 * than an insert may write, and would stop the source. */
const char *landing_partition_key(Diags *diags, const Value *storage, const Value *expiry)
{
    enum { MOST_DAYS = 90, DAY = 86400 };
    const Value *given = value_at(storage, "partition_by");
    if (value_is_valid(given)) {
        const SqlNode *key = sql_parse_expression(diags, value_source(diags->arena, given));
        if (key)
            check_columns(diags, key);
        return key ? span_text(diags->arena, key->span) : NULL;
    }
    if (!value_is(expiry, VALUE_MAP))
        return NULL;
    return value_integer(expiry, "duration", 0) / DAY <= MOST_DAYS
               ? "toYYYYMMDD(_replay_landed_at, 'UTC')"
               : "toYYYYMM(_replay_landed_at, 'UTC')";
}

Settings landing_settings(Arena *arena, const Value *storage, const Value *expiry)
{
    static const Setting whole_parts = {"ttl_only_drop_parts", "1"};
    const Value *given = value_at(storage, "settings");
    Settings settings = settings_merge(arena, given, NULL);
    EACH(i, settings) {
        Setting *setting = &settings.items[i];
        if (value_entry(given, setting->name)->value->kind == VALUE_STRING)
            setting->value = sql_text(SQL_FORMAT(arena, "?", TEXT(setting->value)));
    }
    if (value_is(expiry, VALUE_MAP) && !value_at(storage, "partition_by") &&
        !settings_find(&settings, whole_parts.name))
        PUSH(arena, settings, whole_parts);
    return settings;
}
