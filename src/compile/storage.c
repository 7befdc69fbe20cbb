/* How a table model is stored: engine, keys, TTL and settings. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/table_draft.h"
#include "project/retention.h"
#include "resource/source_kind.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/quote.h"

#include <stdlib.h>
#include <string.h>

/* SQL that the author did not write as such; findings in it point at `origin`. */
static Span implied(Arena *arena, Span origin, const char *sql)
{
    Splice splice = {.text.arena = arena};
    splice_replace(&splice, origin, sql);
    return span_whole(splice_finish(&splice));
}

static const char *text_of(Arena *arena, Span span)
{
    return span.document ? span_text(arena, span) : NULL;
}

static void read_engine(TableDraft *table)
{
    static const char *family[] = {
        "MergeTree",           "ReplacingMergeTree",
        "SummingMergeTree",    "AggregatingMergeTree",
        "CollapsingMergeTree", "VersionedCollapsingMergeTree",
        "GraphiteMergeTree",   "CoalescingMergeTree",
    };
    const Strings engines = {family, COUNT(family), COUNT(family)};
    Compiler *compiler = table->compiler;
    Model *model = table->model;
    const Value *given = value_at(model->header, "engine");
    Span text = value_is_valid(given) ? value_source(compiler->arena, given)
                                      : implied(compiler->arena, model->span, "MergeTree()");
    model->written.engine = query_trim(text);
    model->engine = text_of(compiler->arena, model->written.engine);
    const SqlNode *call = query_parse(compiler->diags, &compiler->scratch, sql_parse_engine, text);
    if (!call)
        return;
    const char *prefix = text_starts_with(call->text, "Replicated") ? "Replicated"
                         : text_starts_with(call->text, "Shared")   ? "Shared"
                                                                    : "";
    const char *base = call->text + strlen(prefix);
    model->is_aggregate |=
        text_equal(base, "SummingMergeTree") || text_equal(base, "AggregatingMergeTree");
    model->stores_nothing = text_equal(call->text, "Null") && model->kind->is_triggered;
    if (strings_contain(&engines, base) || model->stores_nothing)
        return;
    Diag *diag = diag_error(compiler->diags, CODE_BAD_ENGINE, call->span,
                            "'%s' is not an engine of the MergeTree family", call->text);
    const char *closest = text_closest(base, &engines);
    if (closest)
        diag_hint(diag, "did you mean '%s%s'?", prefix, closest);
    else
        diag_hint(diag, "the family is: %s", strings_join(compiler->arena, &engines, ", "));
}

static void read_keys(TableDraft *table)
{
    Arena *arena = table->compiler->arena;
    Model *model = table->model;
    const Value *order_by = value_at(model->header, "order_by");
    const char *fallback = model->kind->is_loaded ? "tuple()" : role_columns[ROLE_TIMESTAMP];
    if (!order_by && !model->kind->is_loaded && table->has_columns &&
        !map_get(&table->columns, fallback)) {
        Diag *diag = diag_error(table->compiler->diags, CODE_NOT_AN_OUTPUT, model->span,
                                "model '%s' has no 'order_by', and no column '%s' to be sorted by",
                                model->name, fallback);
        diag_hint(diag, "add order_by [%s] to the header, with the columns that queries filter on",
                  model->columns.items[0].name);
    } else if (!order_by) {
        PUSH(arena, model->written.order_by, implied(arena, model->span, fallback));
    } else {
        model->written.order_by = table_read_keys(table, order_by, "'order_by'");
    }
    EACH(i, model->written.order_by)
        PUSH(arena, model->order_by, span_text(arena, model->written.order_by.items[i]));

    const Value *partition_by = value_at(model->header, "partition_by");
    if (value_is_valid(partition_by))
        model->written.partition_by = table_read_expression(
            table, sql_parse_expression, value_source(arena, partition_by), "'partition_by'");
    model->partition_by = text_of(arena, model->written.partition_by);
}

static bool is_time_type(TableDraft *table, const char *type)
{
    TypeFacts facts = sql_type_facts(&table->compiler->scratch, type);
    return (facts.family == TYPE_DATE || facts.family == TYPE_DATETIME) && !facts.is_nullable &&
           !facts.function;
}

/* Whether the column that a typed policy names under `key`, if it names one, can be a clock. */
static bool check_clock(TableDraft *table, const Value *policy, const char *key)
{
    const Value *name = value_at(policy, key);
    if (!value_is_valid(name))
        return !name;
    const Column *column = map_get(&table->columns, name->text);
    bool skips = !text_equal(value_text(policy, "when_missing", "skip"), "error") &&
                 value_at(policy, "when_missing");
    if (!column && !skips)
        table_blame_model(table,
                          table_report_no_column(table, name->span, name->text, "its retention"),
                          "select that column, say 'retention false' in the header, or set "
                          "when_missing = \"skip\" in the policy");
    if (!column || is_time_type(table, column->type))
        return column != NULL;
    Diag *diag = diag_error(table->compiler->diags, CODE_RETENTION_TYPE, name->span,
                            "the retention of model '%s' goes by '%s', which is %s and not a Date, "
                            "Date32, DateTime or DateTime64",
                            table->model->name, column->name, column->type);
    const char *hint = "cast the column to one of those, without Nullable around it";
    diag_hint(diag, "%s", hint);
    table_blame_model(table, diag, hint);
    return false;
}

static void read_ttl(TableDraft *table)
{
    Compiler *compiler = table->compiler;
    Model *model = table->model;
    const Value *expiry = expiry_read(compiler->diags, model->header);
    if (!expiry)
        expiry = value_at(model->pipeline->folder->settings, "defaults.models.retention");
    if (!expiry)
        expiry = compiler->config->model_expiry;

    if (value_is(expiry, VALUE_STRING)) {
        model->written.ttl = table_read_expression(
            table, sql_parse_ttl, value_source(compiler->arena, expiry), "its TTL");
    } else if (value_is(expiry, VALUE_MAP) && table->has_columns) {
        bool has_clock = check_clock(table, expiry, "timestamp_column");
        if (check_clock(table, expiry, "cap_at_column") && has_clock)
            model->written.ttl = implied(compiler->arena, expiry->span,
                                         retention_model_ttl(compiler->arena, expiry));
    }
    model->ttl = text_of(compiler->arena, model->written.ttl);
}

/* A setting's text as exactly one SQL value, or NULL. */
static const char *setting_sql(Arena *arena, const Value *value)
{
    static const char *const bare[] = {"true", "false", "default", "inf", "infinity", "nan"};
    SqlLexer lexer = sql_lexer(value_source(arena, value));
    SqlToken first = sql_scan_significant(&lexer), token = first;
    bool is_signed = sql_token_is(first, "-") || sql_token_is(first, "+");
    if (is_signed)
        token = sql_scan_significant(&lexer);
    if (sql_scan_significant(&lexer).kind != TOKEN_END)
        return NULL;
    bool stays = token.kind == TOKEN_NUMBER || (token.kind == TOKEN_STRING && !is_signed);
    for (size_t i = 0; i < COUNT(bare); i++)
        stays |= sql_token_is(token, bare[i]);
    if (stays)
        return span_text(arena, span_cover(first.span, token.span));
    bool is_word = !is_signed && (token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED);
    return is_word ? sql_text(SQL_FORMAT(arena, "?", TEXT(sql_token_value(arena, token, NULL))))
                   : NULL;
}

static void read_settings(Compiler *compiler, Model *model)
{
    const Value *given = value_at(model->header, "settings");
    model->settings = settings_merge(compiler->arena, given, NULL);
    EACH(i, model->settings) {
        Setting *setting = &model->settings.items[i];
        const Value *value = value_entry(given, setting->name)->value;
        setting->value = setting_sql(compiler->arena, value);
        if (!setting->value)
            diag_hint(
                diag_error(compiler->diags, CODE_BAD_SETTING, value->span,
                           "the setting '%s' must be one SQL value", setting->name),
                "for text that is not one word, put a SQL string inside the quotes: \"'a b'\"");
    }
}

static void read_history_column(TableDraft *table)
{
    Diags *diags = table->compiler->diags;
    Model *model = table->model;
    const Value *name = value_at(model->header, "keep_history.time_column");
    if (!value_is_valid(name) || !table->has_columns)
        return;
    const Column *column = map_get(&table->columns, name->text);
    if (!column)
        table_report_no_column(table, name->span, name->text, "'keep_history'");
    else if (!is_time_type(table, column->type))
        diag_hint(diag_error(diags, CODE_BAD_HISTORY_COLUMN, name->span,
                             "model '%s' keeps its history by '%s', which is %s and not a Date, "
                             "Date32, DateTime or DateTime64",
                             model->name, column->name, column->type),
                  "cast the column to one of those, without Nullable around it");
    else if (!columns_find(&model->columns, column->name))
        diag_hint(
            diag_error(diags, CODE_BAD_HISTORY_COLUMN, name->span,
                       "model '%s' keeps its history by '%s', which its query does not select",
                       model->name, column->name),
            "move the column from the header into the query");
    else if (source_is_pulled(model->source))
        diag_hint(
            diag_error(diags, CODE_BAD_HISTORY_COLUMN, name->span,
                       "model '%s' cannot keep its history, since it gets its rows on a schedule",
                       model->name),
            "a rebuild pulls all rows again; remove 'keep_history'");
    else
        model->history_column = column->name;
}

static bool keeps_lineage(const TableDraft *table)
{
    const Source *source = table->model->source;
    for (Role role = 0; source && role < ROLE_COUNT; role++) {
        if (boundary_uses_role(source->mode, role) && !map_get(&table->columns, role_columns[role]))
            return false;
    }
    return source && source->mode != BOUNDARY_NONE;
}

static void refuse_storage_keys(const TableDraft *table, const Value *map)
{
    static const char *const keys[] = {"order_by", "partition_by", "primary_key", "sample_by",
                                       "indexes",  "projections",  "settings",    "keep_history",
                                       "ttl",      "retention",    "codec",       "audits"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        const Entry *entry = value_entry(map, keys[i]);
        if (entry && !value_is(entry->value, VALUE_BOOL))
            diag_hint(diag_error(table->compiler->diags, CODE_STORES_NOTHING, entry->key_span,
                                 "model '%s' stores nothing, so it cannot have '%s'",
                                 table->model->name, entry->key),
                      "remove the key, or the Null engine");
    }
}

static void read_storage(TableDraft *table)
{
    const Value *header = table->model->header;
    if (table->model->stores_nothing) {
        refuse_storage_keys(table, header);
        EACH(i, *value_entries(header, "columns"))
            refuse_storage_keys(table, value_entries(header, "columns")->items[i].value);
        return;
    }
    read_keys(table);
    if (table->model->kind->is_streamed)
        read_ttl(table);
    read_history_column(table);
    table_read_details(table);
}

void storage_resolve(Compiler *compiler, Model *model)
{
    TableDraft table = {
        compiler, model, {.arena = &compiler->scratch}, !map_get(&compiler->unsound, model->name)};
    read_engine(&table);
    table_add_derived_columns(&table);
    read_storage(&table);
    read_settings(compiler, model);
    model->keeps_lineage = keeps_lineage(&table);
    Strings feeders = models_names(&compiler->scratch, &model->feeders);
    if (feeders.count > 0)
        PUSH(compiler->arena, model->options,
             (Setting){FEEDERS_OPTION, strings_join(compiler->arena, &feeders, ", ")});
}
