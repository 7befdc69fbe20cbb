/* Checks a model's table by creating it as a temporary table, which ends with its HTTP request. */
#include "base/text.h"
#include "clickhouse/analyzer/check.h"
#include "clickhouse/codes.h"
#include "sql/canonical.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <string.h>

/* In the order in which they are tried one by one: a setting may be what allows a key. */
typedef enum {
    TRIED_SETTINGS,
    TRIED_ORDER_BY,
    TRIED_ENGINE,
    TRIED_PARTITION_BY,
    TRIED_TTL,
    TRIED_COUNT
} TrialPart;

static const char *const header_keys[TRIED_COUNT] = {"settings", "order_by", "engine",
                                                     "partition_by", "ttl"};

typedef struct {
    Sql columns;
    Sql parts[TRIED_COUNT]; /* NULL for one that is left out */
} TrialTable;

static AnalyzerError create(const AnalyzerCheck *check, const TrialTable *table)
{
    const Sql *parts = table->parts;
    SqlBuf sql = {.arena = check->arena};
    SQL(&sql, "CREATE TEMPORARY TABLE _stb_check (?) ENGINE = ? ORDER BY (?)", table->columns,
        parts[TRIED_ENGINE] ? parts[TRIED_ENGINE] : LITERAL("MergeTree"),
        parts[TRIED_ORDER_BY] ? parts[TRIED_ORDER_BY] : LITERAL(""));
    if (parts[TRIED_PARTITION_BY])
        SQL(&sql, " PARTITION BY ?", parts[TRIED_PARTITION_BY]);
    if (parts[TRIED_TTL])
        SQL(&sql, " TTL ?", parts[TRIED_TTL]);
    if (parts[TRIED_SETTINGS])
        SQL(&sql, " SETTINGS ?", parts[TRIED_SETTINGS]);
    return check_send(check, sql_built(&sql));
}

/* Where the author wrote a part, or the word MODEL for a default. */
static Span span_of(const AnalyzerCheck *check, TrialPart part)
{
    const Model *model = check->model;
    const Value *value = value_at(model->header, header_keys[part]);
    if (value)
        return value->span;
    return part == TRIED_TTL && span_authored(model->written.ttl).document ? model->written.ttl
                                                                           : model->span;
}

static void skip_part(const AnalyzerCheck *check, TrialPart part, const char *need)
{
    check_skip(check, span_of(check, part), true, "its %s %s", header_keys[part], need);
}

/* What `tree` needs from outside, or NULL. */
static const char *need_of(const AnalyzerCheck *check, const SqlNode *tree)
{
    SQL_WALK(node, tree) {
        const char *need = check_outside_need(check, node);
        if (need)
            return need;
        if (check->analysis->is_offline && node->kind == AST_PHRASE && node->text &&
            text_starts_with(node->text, "TO "))
            return "names a disk or volume of your server";
    }
    return NULL;
}

/* Those items of a parsed list that can be checked, or NULL if none can. */
static Sql checkable_items(const AnalyzerCheck *check, TrialPart part, const char *text)
{
    if (!text)
        return NULL;
    Diags ignored = {.arena = check->arena};
    Span span = span_of_text(check->arena, text);
    const SqlNode *list = (part == TRIED_TTL ? sql_parse_ttl : sql_parse_key)(&ignored, span);
    if (!list) {
        skip_part(check, part, "is not a plain list of expressions");
        return NULL;
    }
    SqlList kept = {0};
    bool is_whole = true;
    SQL_CHILDREN(item, list) {
        const char *need = need_of(check, item);
        if (!need)
            PUSH(check->arena, kept, sql_parsed(span_text(check->arena, item->span)));
        else if (is_whole)
            skip_part(check, part, need);
        is_whole &= !need;
    }
    return is_whole         ? sql_parsed(text)
           : kept.count > 0 ? sql_join(check->arena, &kept, LITERAL(", "))
                            : NULL;
}

static Sql checkable_settings(const AnalyzerCheck *check)
{
    SqlList kept = {0};
    EACH(i, check->model->settings) {
        Setting setting = check->model->settings.items[i];
        bool names_storage =
            text_equal(setting.name, "storage_policy") || text_equal(setting.name, "disk");
        if (names_storage && check->analysis->is_offline)
            skip_part(check, TRIED_SETTINGS, "name storage of your server");
        else
            PUSH(check->arena, kept,
                 SQL_FORMAT(check->arena, "? = ?", NAME(setting.name), sql_parsed(setting.value)));
    }
    return kept.count > 0 ? sql_join(check->arena, &kept, LITERAL(", ")) : NULL;
}

static Sql checkable_engine(const AnalyzerCheck *check)
{
    const SqlNode *engine = sql_local_engine(check->arena, check->model->engine);
    const char *need = need_of(check, engine);
    if (check->analysis->is_offline && text_equal(engine->text, "GraphiteMergeTree"))
        need = "needs your server's configuration";
    if (need)
        skip_part(check, TRIED_ENGINE, need);
    return need ? NULL : sql_parsed(sql_canonical(check->arena, engine));
}

static TrialTable define(const AnalyzerCheck *check)
{
    const Model *model = check->model;
    SqlBuf columns = {.arena = check->arena};
    EACH(i, model->columns)
        SQL(&columns, "?? ?", LITERAL_IF(i, ", "), NAME(model->columns.items[i].name),
            sql_parsed(model->columns.items[i].type));
    TrialTable table = {.columns = sql_built(&columns)};
    table.parts[TRIED_SETTINGS] = checkable_settings(check);
    table.parts[TRIED_ORDER_BY] =
        checkable_items(check, TRIED_ORDER_BY, strings_join(check->arena, &model->order_by, ", "));
    table.parts[TRIED_ENGINE] = checkable_engine(check);
    table.parts[TRIED_PARTITION_BY] =
        checkable_items(check, TRIED_PARTITION_BY, model->partition_by);
    table.parts[TRIED_TTL] = checkable_items(check, TRIED_TTL, model->ttl);
    return table;
}

/* Why the server will not make even the simplest temporary table, or NULL if it will. */
static const char *tables_problem(const AnalyzerCheck *check)
{
    AnalyzerError error = create(check, &(TrialTable){.columns = LITERAL("x UInt8")});
    if (error.code)
        check->analysis->tables_problem = text_copy(check->analysis->diags->arena, error.text);
    return check->analysis->tables_problem;
}

static void report_columns(const AnalyzerCheck *check, const AnalyzerError *error)
{
    const SqlNode *item = sql_child(sql_first_select(check->query), AST_COLUMNS)->first;
    bool is_placed = false;
    EACH(i, check->model->columns) {
        AnalyzerError own = check_type(check, check->model->columns.items[i].type);
        if (own.code)
            check_report(check, CODE_TABLE_REFUSED, sql_unaliased(item)->last->span, &own);
        is_placed |= own.code != 0;
        item = item->next;
    }
    if (!is_placed)
        check_report(check, CODE_TABLE_REFUSED, check->query->span, error);
}

static void report_part(const AnalyzerCheck *check, TrialPart part, const AnalyzerError *error)
{
    const Value *settings = value_at(check->model->header, "settings");
    const Entry *entry =
        part == TRIED_SETTINGS && error->name ? value_entry(settings, error->name) : NULL;
    Diag *diag = check_report(check, CODE_TABLE_REFUSED,
                              entry ? entry->key_span : span_of(check, part), error);
    if (!value_at(check->model->header, header_keys[part]) && part != TRIED_ENGINE)
        diag_note(diag, NOWHERE, "this is about the %s that the model gets by default",
                  header_keys[part]);
    if (strstr(error->text, "allow_nullable_key"))
        diag_hint(diag, "cast the key's columns to types without Nullable, or add settings "
                        "(allow_nullable_key 1)");
}

/* Adds the parts one at a time, to learn which are at fault. */
static void find_mistakes(const AnalyzerCheck *check, const TrialTable *whole,
                          bool are_types_reported)
{
    TrialTable table = {.columns = whole->columns};
    AnalyzerError error = create(check, &table);
    if (error.code) {
        if (!are_types_reported && !check_is_inconclusive(check, &error))
            report_columns(check, &error);
        return;
    }
    for (TrialPart part = 0; part < TRIED_COUNT; part++) {
        if (!(table.parts[part] = whole->parts[part]) || !(error = create(check, &table)).code)
            continue;
        if (check_is_inconclusive(check, &error))
            skip_part(check, part,
                      text_format(check->arena, "could not be analysed here: %s", error.text));
        else
            report_part(check, part, &error);
        table.parts[part] = part == TRIED_SETTINGS ? LITERAL("allow_nullable_key = 1") : NULL;
    }
}

void check_table(const AnalyzerCheck *check, bool are_types_reported)
{
    if (!check->analysis->tables_problem) {
        TrialTable table = define(check);
        if (!create(check, &table).code)
            return;
        if (!tables_problem(check)) {
            find_mistakes(check, &table, are_types_reported);
            return;
        }
    }
    check_skip(check, check->model->span, true, "its table could not be tried: %s",
               check->analysis->tables_problem);
}
