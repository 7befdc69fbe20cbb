#include "project/model_keys.h"

#include "base/text.h"
#include "project/codes.h"
#include "project/schedule.h"

enum {
    TABLE = 1 << MODEL_TABLE,
    VIEW = 1 << MODEL_VIEW,
    DICTIONARY = 1 << MODEL_DICTIONARY,
    REFRESHABLE = 1 << MODEL_REFRESHABLE,
    FEEDER = 1 << MODEL_FEEDER,
    SEED = 1 << MODEL_SEED,
    QUERIED = TABLE | REFRESHABLE, /* a query fills its table */
    STORED = QUERIED | SEED,
    NAMED = STORED | VIEW | DICTIONARY, /* it has a relation of its own */
    WRITTEN = QUERIED | FEEDER | VIEW | DICTIONARY,
};

/* In the order of ModelKindId. */
static const char *const model_kinds[] = {"table", "view", "dictionary", NULL};
static const char *const anchor_choices[] = {"auto", "never", NULL};

static const Key column_keys[] = {
    {"description", .kind = KEY_TEXT},
    {"audits", .kind = KEY_LIST},
    {"codec", KEY_TEXT, .only = STORED},
    {"ttl", KEY_TEXT, .only = QUERIED},
    {"type", KEY_TEXT, .only = STORED},
    {"default", KEY_SCALAR, .only = STORED},
    {"materialized", KEY_SCALAR, .only = STORED},
    {"alias", KEY_SCALAR, .only = STORED},
    {0},
};

static const Key column_key = {.kind = KEY_TABLE, .keys = column_keys};

static const Key execution_setting_keys[] = {
    {"replay", KEY_MAP, .required = true, .not_empty = true, .named = true,
     .each = &setting_value_key},
    {0},
};

static const Key keep_history_keys[] = {{"time_column", KEY_TEXT, .required = true}, {0}};

static const Key model_keys[] = {
    {"kind", KEY_CHOICE, .only = WRITTEN, .choices = model_kinds},
    {"relation_name", KEY_TEXT, .only = NAMED},
    {"renamed_from", .kind = KEY_TEXT},
    {"description", .kind = KEY_TEXT},
    {"columns", KEY_MAP, .only = NAMED, .each = &column_key},
    {"audits", KEY_LIST, .only = NAMED},
    {"allow", KEY_LIST, .each = &warning_code_key},
    {"sql_analysis", KEY_BOOL, .only = WRITTEN},
    {"engine", KEY_TEXT, .only = STORED},
    {"order_by", KEY_LIST, .not_empty = true, .only = STORED, .each = &text_item_key},
    {"partition_by", KEY_TEXT, .only = STORED},
    {"primary_key", KEY_LIST, .required = true, .optional = STORED, .not_empty = true,
     .only = STORED | DICTIONARY, .each = &text_item_key},
    {"sample_by", KEY_TEXT, .only = STORED},
    {"indexes", KEY_MAP, .named = true, .only = STORED, .each = &text_item_key},
    {"projections", KEY_MAP, .named = true, .only = STORED, .each = &text_item_key},
    {"ttl", KEY_TEXT, .only = QUERIED},
    {"retention", KEY_TABLE, .allows_false = true, .only = QUERIED, .keys = model_retention_keys},
    {"settings", KEY_MAP, .named = true, .only = STORED, .each = &setting_value_key},
    {"execution_settings", KEY_TABLE, .only = TABLE | FEEDER, .keys = execution_setting_keys},
    {"replay_anchor", KEY_CHOICE, .only = TABLE, .choices = anchor_choices},
    {"replay_on_change", KEY_TABLE, .only = TABLE, .keys = replay_on_change_keys},
    {"bounded_replay_fallback", KEY_CHOICE, .only = TABLE, .choices = replay_fallback_names},
    {"keep_history", KEY_TABLE, .only = TABLE, .keys = keep_history_keys},
    {"on_row_error", KEY_CHOICE, .only = TABLE | FEEDER, .choices = row_error_names},
    {"into", KEY_TEXT, .only = TABLE | FEEDER},
    {"refresh", KEY_TEXT, .only = QUERIED, .check = schedule_check_of_model},
    {"append", KEY_BOOL, .only = REFRESHABLE},
    {"layout", KEY_TEXT, .only = DICTIONARY},
    {"lifetime", KEY_INTEGER, .allows_zero = true, .only = DICTIONARY},
    {"schema", KEY_MAP, .only = SEED, .each = &text_item_key},
    {"pipeline", KEY_TEXT, .only = SEED},
    {0},
};

static const Value *read_as(Diags *diags, const Value *entries, ModelKindId kind)
{
    static const char *const subjects[] = {
        [MODEL_TABLE] = "a model's header",     [MODEL_VIEW] = "a view",
        [MODEL_DICTIONARY] = "a dictionary",    [MODEL_REFRESHABLE] = "a model with 'refresh'",
        [MODEL_FEEDER] = "a model with 'into'", [MODEL_SEED] = "a seed",
    };
    return keys_read(&(Reader){diags, .variant = 1U << kind, .subject = subjects[kind]}, entries,
                     model_keys);
}

const Value *model_header_read(Diags *diags, const Value *entries, ModelKindId *kind)
{
    Reader quiet = {.diags = &(Diags){.arena = diags->arena}};
    const Value *named = key_read(&quiet, value_at(entries, "kind"), &model_keys[0]);
    *kind = (ModelKindId)value_integer(named, "", MODEL_TABLE);
    if (*kind == MODEL_TABLE && value_at(entries, "into"))
        *kind = MODEL_FEEDER;
    else if (*kind == MODEL_TABLE && value_at(entries, "refresh"))
        *kind = MODEL_REFRESHABLE;
    const Entry *append = value_entry(entries, "append");
    if (*kind != MODEL_TABLE || !append)
        return read_as(diags, entries, *kind);
    diag_error(diags, CODE_KEY_CONFLICT, append->key_span, "'append' needs 'refresh'");
    return read_as(diags, entries, *kind = MODEL_REFRESHABLE);
}

const Value *seed_header_read(Diags *diags, const Value *entries)
{
    return read_as(diags, entries, MODEL_SEED);
}
