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
    TRIED_PRIMARY_KEY,
    TRIED_SAMPLE_BY,
    TRIED_TTL,
    TRIED_COUNT
} TrialPart;

static const char *const header_keys[TRIED_COUNT] = {
    "settings", "order_by", "engine", "partition_by", "primary_key", "sample_by", "ttl"};

typedef struct {
    TableSpec entries;      /* only its columns and elements count */
    Sql parts[TRIED_COUNT]; /* NULL for one that is left out */
} TrialTable;

static Sql create_sql(const AnalyzerCheck *check, const TrialTable *table)
{
    const Sql *parts = table->parts;
    SqlBuf sql = {.arena = check->arena};
    SQL(&sql, "CREATE TEMPORARY TABLE _stb_check (?) ENGINE = ? ORDER BY (?)",
        table_entries_sql(check->arena, &table->entries),
        parts[TRIED_ENGINE] ? parts[TRIED_ENGINE] : LITERAL("MergeTree"),
        parts[TRIED_ORDER_BY] ? parts[TRIED_ORDER_BY] : LITERAL(""));
    if (parts[TRIED_PARTITION_BY])
        SQL(&sql, " PARTITION BY ?", parts[TRIED_PARTITION_BY]);
    if (parts[TRIED_PRIMARY_KEY])
        SQL(&sql, " PRIMARY KEY (?)", parts[TRIED_PRIMARY_KEY]);
    if (parts[TRIED_SAMPLE_BY])
        SQL(&sql, " SAMPLE BY ?", parts[TRIED_SAMPLE_BY]);
    if (parts[TRIED_TTL])
        SQL(&sql, " TTL ?", parts[TRIED_TTL]);
    if (parts[TRIED_SETTINGS])
        SQL(&sql, " SETTINGS ?", parts[TRIED_SETTINGS]);
    return sql_built(&sql);
}

static AnalyzerError create(const AnalyzerCheck *check, const TrialTable *table)
{
    return check_send(check, create_sql(check, table));
}

/* A model that filters or enriches another often has a table of the same definition. */
static bool is_accepted(const AnalyzerCheck *check, const TrialTable *table)
{
    AcceptedTables *accepted = check->analysis->accepted_tables;
    Sql sql = create_sql(check, table);
    if (!accepted)
        return !check_send(check, sql).code;
    pthread_mutex_lock(&accepted->mutex);
    bool is_known = map_get(&accepted->statements, sql_text(sql));
    pthread_mutex_unlock(&accepted->mutex);
    if (is_known)
        return true;
    if (check_send(check, sql).code)
        return false;
    pthread_mutex_lock(&accepted->mutex);
    if (!check->analysis->is_cut_off)
        map_put(&accepted->statements, text_copy(accepted->statements.arena, sql_text(sql)), "");
    pthread_mutex_unlock(&accepted->mutex);
    return true;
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

static const Value *header_entry(const AnalyzerCheck *check, const char *mapping, const char *name)
{
    return value_entry(value_at(check->model->header, mapping), name)->value;
}

static Span span_of_column_key(const AnalyzerCheck *check, const Column *column, const char *key)
{
    return value_at(header_entry(check, "columns", column->name), key)->span;
}

static Span span_of_element(const AnalyzerCheck *check, const TableElement *element)
{
    return header_entry(check, element->part == PART_INDEX ? "indexes" : "projections",
                        element->name)
        ->span;
}

/* `sql`, unless it needs something from outside. */
static const char *checkable_detail(const AnalyzerCheck *check, SqlNode *(*parse)(Diags *, Span),
                                    const char *sql, const char *name)
{
    const char *need = sql ? need_of(check, sql_try_parse(check->arena, parse, sql)) : NULL;
    if (need)
        check_skip(check, check->model->span, true, "the definition of '%s' %s", name, need);
    return need ? NULL : sql;
}

static TableSpec checkable_entries(const AnalyzerCheck *check)
{
    TableSpec entries = {0};
    EACH(i, check->model->table_columns) {
        Column column = check->model->table_columns.items[i];
        column.default_sql =
            checkable_detail(check, sql_parse_expression, column.default_sql, column.name);
        column.ttl = checkable_detail(check, sql_parse_expression, column.ttl, column.name);
        PUSH(check->arena, entries.columns, column);
    }
    EACH(i, check->model->elements) {
        TableElement element = check->model->elements.items[i];
        if (checkable_detail(check,
                             element.part == PART_INDEX ? sql_parse_index : sql_parse_statement,
                             element.definition, element.name))
            PUSH(check->arena, entries.elements, element);
    }
    return entries;
}

static TrialTable define(const AnalyzerCheck *check)
{
    const Model *model = check->model;
    TrialTable table = {checkable_entries(check), {0}};
    if (model->stores_nothing)
        return table;
    table.parts[TRIED_SETTINGS] = checkable_settings(check);
    table.parts[TRIED_ORDER_BY] =
        checkable_items(check, TRIED_ORDER_BY, strings_join(check->arena, &model->order_by, ", "));
    table.parts[TRIED_ENGINE] = checkable_engine(check);
    table.parts[TRIED_PARTITION_BY] =
        checkable_items(check, TRIED_PARTITION_BY, model->partition_by);
    if (model->primary_key.count > 0)
        table.parts[TRIED_PRIMARY_KEY] = checkable_items(
            check, TRIED_PRIMARY_KEY, strings_join(check->arena, &model->primary_key, ", "));
    table.parts[TRIED_SAMPLE_BY] = checkable_items(check, TRIED_SAMPLE_BY, model->sample_by);
    table.parts[TRIED_TTL] = checkable_items(check, TRIED_TTL, model->ttl);
    return table;
}

/* Why the server will not make even the simplest temporary table, or NULL if it will. */
static const char *tables_problem(const AnalyzerCheck *check)
{
    Column column = {"x", .type = "UInt8"};
    AnalyzerError error = create(check, &(TrialTable){.entries.columns = {&column, 1, 1}});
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

/* Whether the server takes the table as it now is. If not, that is reported at `span`. */
static bool try_detail(const AnalyzerCheck *check, const TrialTable *table, Span span)
{
    AnalyzerError error = create(check, table);
    if (error.code && check_is_inconclusive(check, &error)) {
        check_skip(check, span, true, "a part of its table could not be analysed here: %s",
                   error.text);
    } else if (error.code) {
        Diag *diag = check_report(check, CODE_TABLE_REFUSED, span, &error);
        if (strstr(error.text, "deduplicate_merge_projection_mode"))
            diag_hint(diag, "add settings (deduplicate_merge_projection_mode rebuild)");
    }
    return !error.code;
}

/* Gives `*field` its value, and takes that back if the server refuses it. */
static void try_column_key(const AnalyzerCheck *check, TrialTable *table, const Column *column,
                           const char *key, const char **field, const char *value)
{
    *field = value;
    if (value && !try_detail(check, table, span_of_column_key(check, column, key)))
        *field = NULL;
}

/* All come with their types first, since one may use another that is declared later. */
static void try_derived_columns(const AnalyzerCheck *check, TrialTable *table, const Columns *whole)
{
    Columns *columns = &table->entries.columns;
    size_t first = columns->count;
    for (size_t i = first; i < whole->count; i++) {
        const Column *column = &whole->items[i];
        PUSH(check->arena, *columns, (Column){column->name, column->type, .kind = column->kind});
        if (!try_detail(check, table, span_of_column_key(check, column, "type")))
            columns->items[i].type = "String";
    }
    for (size_t i = first; i < whole->count; i++)
        try_column_key(check, table, &whole->items[i], column_kind_keys[whole->items[i].kind],
                       &columns->items[i].default_sql, whole->items[i].default_sql);
}

static void try_storage_details(const AnalyzerCheck *check, TrialTable *table,
                                const TableSpec *whole)
{
    EACH(i, whole->columns) {
        const Column *column = &whole->columns.items[i];
        Column *tried = &table->entries.columns.items[i];
        try_column_key(check, table, column, "codec", &tried->codec, column->codec);
        try_column_key(check, table, column, "ttl", &tried->ttl, column->ttl);
    }
    EACH(i, whole->elements) {
        PUSH(check->arena, table->entries.elements, whole->elements.items[i]);
        if (!try_detail(check, table, span_of_element(check, &whole->elements.items[i])))
            table->entries.elements.count--;
    }
}

/* Adds the parts one at a time, to learn which are at fault. */
static void find_mistakes(const AnalyzerCheck *check, const TrialTable *whole,
                          bool are_types_reported)
{
    TrialTable table = {0};
    EACH(i, check->model->columns) {
        const Column *column = &check->model->columns.items[i];
        PUSH(check->arena, table.entries.columns, (Column){column->name, .type = column->type});
    }
    AnalyzerError error = create(check, &table);
    if (error.code) {
        if (!are_types_reported && !check_is_inconclusive(check, &error))
            report_columns(check, &error);
        return;
    }
    try_derived_columns(check, &table, &whole->entries.columns);
    for (TrialPart part = 0; part < TRIED_COUNT; part++) {
        if (part >= TRIED_PRIMARY_KEY && part <= TRIED_SAMPLE_BY && !table.parts[TRIED_ORDER_BY])
            continue;
        if (!(table.parts[part] = whole->parts[part]) || !(error = create(check, &table)).code)
            continue;
        if (check_is_inconclusive(check, &error))
            skip_part(check, part,
                      text_format(check->arena, "could not be analysed here: %s", error.text));
        else
            report_part(check, part, &error);
        table.parts[part] = part == TRIED_SETTINGS ? LITERAL("allow_nullable_key = 1") : NULL;
    }
    try_storage_details(check, &table, &whole->entries);
}

void check_table(const AnalyzerCheck *check, bool are_types_reported)
{
    if (!check->analysis->tables_problem) {
        TrialTable table = define(check);
        if (is_accepted(check, &table))
            return;
        if (!tables_problem(check)) {
            find_mistakes(check, &table, are_types_reported);
            return;
        }
    }
    check_skip(check, check->model->span, true, "its table could not be tried: %s",
               check->analysis->tables_problem);
}
