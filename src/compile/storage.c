/* How a table model is stored: engine, keys, TTL and settings. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "project/query_settings.h"
#include "project/retention.h"
#include "resource/source_kind.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/quote.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Compiler *compiler;
    Model *model;
    Map columns;      /* name to Column */
    bool has_columns; /* false after a mistake in the query */
} Table;

/* SQL that the author did not write as such; findings in it point at `origin`. */
static Span implied(Arena *arena, Span origin, const char *sql)
{
    Splice splice = {.text.arena = arena};
    splice_replace(&splice, origin, sql);
    return span_whole(splice_finish(&splice));
}

static Diag *report_no_column(Table *table, Span span, const char *name, const char *user)
{
    Compiler *compiler = table->compiler;
    Diag *diag =
        diag_error(compiler->diags, CODE_NOT_AN_OUTPUT, span,
                   "model '%s' has no column '%s', which %s uses", table->model->name, name, user);
    diag_suggest_key(compiler->diags, diag, name, &table->columns);
    return diag;
}

/* A finding about an inherited value belongs to the model, which may have many siblings. */
static void blame_model(const Table *table, Diag *diag, const char *way_out)
{
    if (diag->span.document == table->model->span.document)
        return;
    diag_note(diag, diag->span, "it is inherited from here");
    diag->span = table->model->span;
    diag_hint(diag, "%s", way_out);
}

/* `a.b` is a field of the column a, or a column with a dot in its name. */
static bool is_output(Table *table, const SqlNode *name)
{
    Buf dotted = {.arena = &table->compiler->scratch};
    buf_add(&dotted, name->text);
    SQL_CHILDREN(part, name)
        buf_printf(&dotted, ".%s", part->text);
    return map_get(&table->columns, name->text) || map_get(&table->columns, buf_text(&dotted));
}

/* Parses a storage expression and checks its columns. Returns it without comments around it. */
static Span read_expression(Table *table, SqlNode *(*parse)(Diags *, Span), Span text,
                            const char *user)
{
    Compiler *compiler = table->compiler;
    const SqlNode *tree = query_parse(compiler->diags, &compiler->scratch, parse, text);
    SqlNodes names =
        tree && table->has_columns ? sql_column_names(&compiler->scratch, tree) : (SqlNodes){0};
    EACH(i, names) {
        if (!is_output(table, names.items[i]))
            blame_model(table,
                        report_no_column(table, names.items[i]->span,
                                         span_text(compiler->arena, names.items[i]->span), user),
                        "give the model its own 'ttl', or 'retention false' to keep its rows");
    }
    return query_trim(text);
}

static const char *text_of(Arena *arena, Span span)
{
    return span.document ? span_text(arena, span) : NULL;
}

static void read_engine(Table *table)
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
    if (strings_contain(&engines, base))
        return;
    Diag *diag = diag_error(compiler->diags, CODE_BAD_ENGINE, call->span,
                            "'%s' is not an engine of the MergeTree family", call->text);
    const char *closest = text_closest(base, &engines);
    if (closest)
        diag_hint(diag, "did you mean '%s%s'?", prefix, closest);
    else
        diag_hint(diag, "the family is: %s", strings_join(compiler->arena, &engines, ", "));
}

static void add_sort_key(Table *table, Span text)
{
    Arena *arena = table->compiler->arena;
    Span key = read_expression(table, sql_parse_sort_key, text, "'order_by'");
    PUSH(arena, table->model->written.order_by, key);
    PUSH(arena, table->model->order_by, span_text(arena, key));
}

/* One item of the list may hold several keys, with commas between them. */
static void add_sort_keys(Table *table, Span text)
{
    SqlLexer lexer = sql_lexer(text);
    int depth = 0;
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        depth += sql_token_is(token, "(") || sql_token_is(token, "[");
        depth -= sql_token_is(token, ")") || sql_token_is(token, "]");
        if (depth == 0 && sql_token_is(token, ",")) {
            add_sort_key(table, (Span){text.document, text.start, token.span.start});
            text.start = token.span.end;
        }
    }
    add_sort_key(table, text);
}

static void read_keys(Table *table)
{
    Arena *arena = table->compiler->arena;
    Model *model = table->model;
    const Value *order_by = value_at(model->header, "order_by");
    const char *fallback = role_columns[ROLE_TIMESTAMP];
    if (!order_by && table->has_columns && !map_get(&table->columns, fallback)) {
        Diag *diag = diag_error(table->compiler->diags, CODE_NOT_AN_OUTPUT, model->span,
                                "model '%s' has no 'order_by', and no column '%s' to be sorted by",
                                model->name, fallback);
        diag_hint(diag, "add order_by [%s] to the header, with the columns that queries filter on",
                  model->columns.items[0].name);
    } else if (!order_by) {
        add_sort_key(table, implied(arena, model->span, fallback));
    }
    for (size_t i = 0; order_by && i < order_by->entries.count; i++) {
        if (value_is_valid(order_by->entries.items[i].value))
            add_sort_keys(table, value_source(arena, order_by->entries.items[i].value));
    }

    const Value *partition_by = value_at(model->header, "partition_by");
    if (value_is_valid(partition_by))
        model->written.partition_by = read_expression(
            table, sql_parse_expression, value_source(arena, partition_by), "'partition_by'");
    model->partition_by = text_of(arena, model->written.partition_by);
}

static bool is_time_type(Table *table, const char *type)
{
    TypeFacts facts = sql_type_facts(&table->compiler->scratch, type);
    return (facts.family == TYPE_DATE || facts.family == TYPE_DATETIME) && !facts.is_nullable &&
           !facts.function;
}

/* Whether the column that a typed policy names under `key`, if it names one, can be a clock. */
static bool check_clock(Table *table, const Value *policy, const char *key)
{
    const Value *name = value_at(policy, key);
    if (!value_is_valid(name))
        return !name;
    const Column *column = map_get(&table->columns, name->text);
    bool skips = !text_equal(value_text(policy, "when_missing", "skip"), "error") &&
                 value_at(policy, "when_missing");
    if (!column && !skips)
        blame_model(table, report_no_column(table, name->span, name->text, "its retention"),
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
    blame_model(table, diag, hint);
    return false;
}

static void read_ttl(Table *table)
{
    Compiler *compiler = table->compiler;
    Model *model = table->model;
    const Value *expiry = expiry_read(compiler->diags, model->header);
    if (!expiry)
        expiry = value_at(model->pipeline->folder->settings, "defaults.models.retention");
    if (!expiry)
        expiry = compiler->config->model_expiry;

    if (value_is(expiry, VALUE_STRING)) {
        model->written.ttl =
            read_expression(table, sql_parse_ttl, value_source(compiler->arena, expiry), "its TTL");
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
    Settings for_replays = settings_merge(
        compiler->arena, value_at(model->pipeline->folder->settings, "execution.replay.settings"),
        value_at(model->header, "execution_settings.replay"));
    model->replay_settings = settings_without_harm(compiler->arena, &for_replays);
}

static void read_history_column(Table *table)
{
    Diags *diags = table->compiler->diags;
    Model *model = table->model;
    const Value *name = value_at(model->header, "keep_history.time_column");
    if (!value_is_valid(name) || !table->has_columns)
        return;
    const Column *column = map_get(&table->columns, name->text);
    if (!column)
        report_no_column(table, name->span, name->text, "'keep_history'");
    else if (!is_time_type(table, column->type))
        diag_hint(diag_error(diags, CODE_BAD_HISTORY_COLUMN, name->span,
                             "model '%s' keeps its history by '%s', which is %s and not a Date, "
                             "Date32, DateTime or DateTime64",
                             model->name, column->name, column->type),
                  "cast the column to one of those, without Nullable around it");
    else if (source_is_pulled(model->source))
        diag_hint(diag_error(diags, CODE_BAD_HISTORY_COLUMN, name->span,
                             "model '%s' cannot keep its history, since PostgreSQL feeds it",
                             model->name),
                  "a rebuild pulls all rows again; remove 'keep_history'");
    else
        model->history_column = column->name;
}

static bool keeps_lineage(const Table *table)
{
    const Source *source = table->model->source;
    for (Role role = 0; source && role < ROLE_COUNT; role++) {
        if (boundary_uses_role(source->mode, role) && !map_get(&table->columns, role_columns[role]))
            return false;
    }
    return source != NULL;
}

void storage_resolve(Compiler *compiler, Model *model)
{
    Table table = {
        compiler, model, {.arena = &compiler->scratch}, !map_get(&compiler->unsound, model->name)};
    EACH(i, model->columns)
        map_put(&table.columns, model->columns.items[i].name, &model->columns.items[i]);
    read_engine(&table);
    read_keys(&table);
    read_ttl(&table);
    read_settings(compiler, model);
    read_history_column(&table);
    model->keeps_lineage = keeps_lineage(&table);
}
