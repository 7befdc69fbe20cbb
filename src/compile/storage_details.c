/* A table's details: derived columns, codecs and column TTLs, the primary and sampling keys,
 * indexes and projections. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/table_draft.h"
#include "project/codes.h"
#include "sql/canonical.h"
#include "sql/parser.h"

/* The one of 'default', 'materialized' and 'alias' that a column's entry has, or NULL. */
static const Entry *find_derivation(Diags *diags, const Entry *column, ColumnKind *kind)
{
    const Entry *found = NULL;
    for (ColumnKind each = COLUMN_STORED; each <= COLUMN_ALIAS; each++) {
        const Entry *entry = value_entry(column->value, column_kind_keys[each]);
        if (entry && found)
            diag_error(diags, CODE_KEY_CONFLICT, entry->key_span,
                       "column '%s' cannot have both '%s' and '%s'", column->key, found->key,
                       entry->key);
        if (entry && !found) {
            found = entry;
            *kind = each;
        }
    }
    return found;
}

static void add_derived_column(TableDraft *table, const Entry *entry)
{
    Compiler *compiler = table->compiler;
    Model *model = table->model;
    Column column = {.name = entry->key};
    const Entry *derivation = find_derivation(compiler->diags, entry, &column.kind);
    const Entry *type = value_entry(entry->value, "type");
    if (!derivation && !type)
        return;
    if (columns_find(&model->columns, entry->key)) {
        const Entry *wrong = derivation ? derivation : type;
        diag_hint(diag_error(compiler->diags, CODE_BAD_DERIVED_COLUMN, wrong->key_span,
                             "the query of model '%s' selects '%s', so that cannot have '%s'",
                             model->name, entry->key, wrong->key),
                  "remove the column from the query, or '%s' from the header", wrong->key);
        return;
    }
    if (!derivation || !type)
        diag_error(compiler->diags, CODE_BAD_DERIVED_COLUMN, entry->key_span,
                   "column '%s' is not in the query of model '%s', so it needs %s", entry->key,
                   model->name, type ? "'alias', 'materialized' or 'default'" : "a 'type'");
    const SqlNode *parsed =
        type && value_is_valid(type->value)
            ? sql_parse_type(compiler->diags, value_source(compiler->arena, type->value))
            : NULL;
    column.type = parsed ? span_text(compiler->arena, parsed->span) : "String";
    if (derivation && value_is_valid(derivation->value))
        column.default_sql = span_text(
            compiler->arena, query_trim(value_source(compiler->arena, derivation->value)));
    PUSH(compiler->arena, model->table_columns, column);
}

static const char *user_named(const TableDraft *table, const char *what, const char *name)
{
    return text_format(&table->compiler->scratch, "%s '%s'", what, name);
}

static const Value *column_key(const Model *model, const Column *column, const char *key)
{
    const Entry *entry = value_entry(value_at(model->header, "columns"), column->name);
    return entry ? value_at(entry->value, key) : NULL;
}

void table_add_derived_columns(TableDraft *table)
{
    Model *model = table->model;
    const Entries *entries = value_entries(model->header, "columns");
    EACH(i, *entries)
        add_derived_column(table, &entries->items[i]);
    EACH(i, model->table_columns)
        map_put(&table->columns, model->table_columns.items[i].name,
                &model->table_columns.items[i]);
    EACH(i, model->table_columns) {
        const Column *column = &model->table_columns.items[i];
        if (column->default_sql)
            table_read_expression(
                table, sql_parse_expression,
                value_source(table->compiler->arena,
                             column_key(model, column, column_kind_keys[column->kind])),
                user_named(table, "column", column->name));
    }
}

static const char *read_codec(Compiler *compiler, const Value *value)
{
    const SqlNode *codecs = query_parse(compiler->diags, &compiler->scratch, sql_parse_codecs,
                                        value_source(compiler->arena, value));
    return codecs ? text_format(compiler->arena, "CODEC(%s)",
                                span_text(compiler->arena,
                                          span_cover(codecs->first->span, codecs->last->span)))
                  : NULL;
}

static void read_column_storage(TableDraft *table, const Entry *entry)
{
    Compiler *compiler = table->compiler;
    const Value *codec = value_at(entry->value, "codec"), *ttl = value_at(entry->value, "ttl");
    Column *column = map_get(&table->columns, entry->key);
    if (!column && (codec || ttl) && table->has_columns)
        table_report_no_column(table, entry->key_span, entry->key, "'columns'");
    if (!column || !(codec || ttl))
        return;
    if (column->kind == COLUMN_ALIAS)
        diag_error(compiler->diags, CODE_BAD_DERIVED_COLUMN, (codec ? codec : ttl)->span,
                   "column '%s' is an alias and stores nothing, so it cannot have '%s'",
                   column->name, codec ? "codec" : "ttl");
    if (value_is_valid(codec))
        column->codec = read_codec(compiler, codec);
    if (value_is_valid(ttl))
        column->ttl = span_text(
            compiler->arena,
            table_read_expression(table, sql_parse_expression, value_source(compiler->arena, ttl),
                                  user_named(table, "the TTL of", column->name)));
}

/* The parts of a key, through any parentheses around them. */
static Strings key_parts(Arena *arena, const Strings *key)
{
    const SqlNode *list = sql_try_parse(arena, sql_parse_key, strings_join(arena, key, ", "));
    Strings parts = {0};
    for (const SqlNode *part = list ? list->first : NULL; part; part = part->next)
        PUSH(arena, parts, span_text(arena, part->first->span));
    return parts;
}

static void read_primary_key(TableDraft *table)
{
    Compiler *compiler = table->compiler;
    Model *model = table->model;
    size_t errors = compiler->diags->errors;
    Spans written = table_read_keys(table, value_at(model->header, "primary_key"), "'primary_key'");
    EACH(i, written)
        PUSH(compiler->arena, model->primary_key, span_text(compiler->arena, written.items[i]));
    Strings primary = key_parts(&compiler->scratch, &model->primary_key);
    Strings sorting = key_parts(&compiler->scratch, &model->order_by);
    for (size_t i = 0; compiler->diags->errors == errors && i < primary.count; i++) {
        if (i >= sorting.count || !sql_expressions_equal(primary.items[i], sorting.items[i]))
            diag_hint(diag_error(compiler->diags, CODE_BAD_KEY,
                                 written.items[i < written.count ? i : 0],
                                 "the primary key of model '%s' is not the start of its 'order_by'",
                                 model->name),
                      "begin 'order_by' with %s", strings_join(compiler->arena, &primary, ", "));
    }
}

static void read_sampling_key(TableDraft *table)
{
    Compiler *compiler = table->compiler;
    Model *model = table->model;
    const Value *value = value_at(model->header, "sample_by");
    if (!value_is_valid(value))
        return;
    size_t errors = compiler->diags->errors;
    Span written = table_read_expression(table, sql_parse_expression,
                                         value_source(compiler->arena, value), "'sample_by'");
    model->sample_by = span_text(compiler->arena, written);
    bool has_own = model->primary_key.count > 0, is_in_key = false;
    Strings key = key_parts(&compiler->scratch, has_own ? &model->primary_key : &model->order_by);
    EACH(i, key)
        is_in_key |= sql_expressions_equal(key.items[i], model->sample_by);
    if (!is_in_key && compiler->diags->errors == errors)
        diag_hint(diag_error(compiler->diags, CODE_BAD_KEY, written,
                             "the sampling key of model '%s' is not in its primary key",
                             model->name),
                  "add \"%s\" to %s", model->sample_by,
                  has_own ? "'primary_key' and 'order_by'" : "'order_by'");
}

static const char *read_index(TableDraft *table, const char *name, Span text)
{
    Compiler *compiler = table->compiler;
    const SqlNode *index = query_parse(compiler->diags, &compiler->scratch, sql_parse_index, text);
    table_check_names(table, index ? index->first : NULL, user_named(table, "index", name));
    return span_text(compiler->arena, query_trim(text));
}

/* Its columns are left to `stb check`, since it may have aliases of its own. */
static const char *read_projection(TableDraft *table, const char *name, Span text)
{
    Compiler *compiler = table->compiler;
    const SqlNode *query =
        query_parse(compiler->diags, &compiler->scratch, sql_parse_statement, text);
    const SqlNode *select = query ? sql_first_select(query) : NULL;
    if (select && (sql_child(select, AST_FROM) || query->first->next))
        diag_hint(diag_error(compiler->diags, CODE_QUERY_SHAPE, query->span,
                             "projection '%s' must be one SELECT without FROM", name),
                  "it reads the model's own table, as in \"SELECT * ORDER BY visitor\"");
    return select ? text_format(compiler->arena, "(%s)", span_text(compiler->arena, select->span))
                  : NULL;
}

static void read_elements(TableDraft *table, TablePart part, const char *key,
                          const char *(*read)(TableDraft *, const char *, Span))
{
    Arena *arena = table->compiler->arena;
    const Entries *entries = value_entries(table->model->header, key);
    EACH(i, *entries) {
        const Entry *entry = &entries->items[i];
        if (value_is_valid(entry->value))
            PUSH(arena, table->model->elements,
                 (TableElement){part, entry->key,
                                read(table, entry->key, value_source(arena, entry->value))});
    }
}

void table_read_details(TableDraft *table)
{
    const Entries *columns = value_entries(table->model->header, "columns");
    EACH(i, *columns)
        read_column_storage(table, &columns->items[i]);
    read_primary_key(table);
    read_sampling_key(table);
    read_elements(table, PART_INDEX, "indexes", read_index);
    read_elements(table, PART_PROJECTION, "projections", read_projection);
}
