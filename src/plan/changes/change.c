#include "plan/changes/change.h"

#include "base/diff.h"
#include "base/hash.h"
#include "base/text.h"
#include "catalog/live_table.h"
#include "resource/render.h"
#include "schema/table_alter.h"
#include "sql/canonical.h"
#include "sql/parser.h"

static QueryStatus compare_queries(const Change *change)
{
    const Baseline *baseline = &change->baseline;
    if (baseline->is_unreadable)
        return QUERY_RECORD_UNREADABLE;
    if (!baseline->sql)
        return QUERY_UNRECORDED;
    return text_equal(baseline->hash, change->hash) ||
                   sql_statements_equal(baseline->sql, sql_text(change->sql))
               ? QUERY_UNCHANGED
               : QUERY_CHANGED;
}

/* The columns that a model's query gave its table; `otherwise` if it is no such query. */
static Columns columns_of_query(Arena *arena, const char *sql, Columns otherwise)
{
    const SqlNode *tree = sql_try_parse(arena, sql_parse_statement, sql);
    if (!tree)
        return otherwise;
    Columns columns = {0};
    SQL_CHILDREN(output, sql_child(sql_first_select(tree), AST_COLUMNS)) {
        const SqlNode *type = output->kind == AST_ALIAS
                                  ? sql_cast_type(&(Diags){.arena = arena}, output->first)
                                  : NULL;
        if (!type)
            return otherwise;
        PUSH(arena, columns, (Column){output->text, .type = span_text(arena, type->span)});
    }
    return columns;
}

static Settings settings_among(Arena *arena, const Settings *settings, const Settings *names)
{
    Settings kept = {0};
    EACH(i, *settings) {
        if (settings_find(names, settings->items[i].name))
            PUSH(arena, kept, settings->items[i]);
    }
    return kept;
}

static Columns with_derived(Arena *arena, Columns selected, const Columns *details)
{
    selected.capacity = selected.count;
    EACH(i, *details) {
        if (details->items[i].default_sql && !columns_find(&selected, details->items[i].name))
            PUSH(arena, selected, details->items[i]);
    }
    return selected;
}

/* The table as its build left it, as far as that can be told, and without its details. */
static TableSpec as_built(Arena *arena, const Change *change, TableSpec live)
{
    const Baseline *baseline = &change->baseline;
    const Model *model = change->model;
    if (!baseline->declared) {
        if (baseline->is_unedited)
            live.settings = settings_among(arena, &live.settings, &model->settings);
        return live;
    }
    TableSpec built = *baseline->declared;
    Columns selected = change->status == QUERY_UNCHANGED
                           ? model->columns
                           : columns_of_query(arena, baseline->sql, live.columns);
    built.columns = with_derived(arena, selected, &baseline->details.columns);
    return built;
}

/* A comment that the project has or had is its own affair, even where it was never written. */
static bool is_by_hand(const TableDifference *difference, const TableDifference *from_declared)
{
    if (!from_declared || difference->part == PART_OPTION)
        return false;
    if (table_difference_is_of_comment(difference))
        return !difference->before && !from_declared->before;
    return !(difference->part == PART_SETTING && text_equal(difference->name, GRANULARITY_SETTING));
}

/* What the model now declares too is not lost in a rebuild, and so is left out. */
static TableDiff find_alterations(Arena *arena, const Change *change, TableSpec live,
                                  const TableSpec *built, const TableSpec *declared)
{
    const Relation *table = change->baseline.table;
    TableDiff found = {0};
    /* An unfinished build may have made the table from a definition that it never recorded. */
    if (!built->engine || !text_ends_with(table->engine, "MergeTree") ||
        change->baseline.is_unfinished)
        return found;
    live = live_table_spec_for(arena, table, live, built);
    TableDiff altered = table_diff(arena, built, &live);
    TableDiff undeclared = altered.count > 0 ? table_diff(arena, declared, &live) : altered;
    EACH(i, altered) {
        const TableDifference *difference = &altered.items[i];
        if (is_by_hand(difference, table_diff_find(&undeclared, difference)))
            PUSH(arena, found, *difference);
    }
    return found;
}

/* Only the differences are kept, since a plan compares every table of the project. */
static void compare_tables(Arena *arena, Change *change)
{
    Arena scratch = {0};
    TableSpec declared = model_table_spec(&scratch, change->model);
    const Baseline *baseline = &change->baseline;
    TableSpec live = live_table_spec(&scratch, baseline->table, &declared);
    TableSpec plain = as_built(&scratch, change, live);
    TableSpec built = table_with_details(&scratch, &plain, &baseline->details);
    /* The server gives a dictionary's columns types of its own choice. */
    if (change->model->kind->is_looked_up)
        live.columns = built.columns;
    TableDiff by_hand = find_alterations(&scratch, change, live, &built, &declared);
    /* A new query replaces the columns that are there, whoever made them. */
    if (change->status != QUERY_UNCHANGED) {
        plain.columns = live.columns;
        built = table_with_details(&scratch, &plain, &baseline->details);
    }
    if (!baseline->compares_comments)
        built = table_with_comments(&scratch, &built, &declared);
    TableDiff edits = table_diff(&scratch, &built, &declared);
    change->by_hand = table_diff_copy(arena, &by_hand);
    change->edits = table_diff_copy(arena, &edits);
    arena_free(&scratch);
}

Change change_of(Arena *arena, const Model *model, Baseline baseline)
{
    Change change = {model, baseline, .sql = render_query(&(Render){.arena = arena}, model)};
    change.hash = hash_text(arena, sql_text(change.sql));
    change.status = compare_queries(&change);
    if (!baseline.table && !(model->into && baseline.view))
        return change;
    if (baseline.table)
        compare_tables(arena, &change);
    change.changes_refresh = !text_equal(baseline.refresh, sql_text(model_refresh(arena, model)));
    change.changes_row_policy = baseline.quarantines != (model->dead_letter_view != NULL);
    return change;
}

bool change_is_of_table(const Change *change)
{
    return change->edits.count > 0 || change->changes_refresh || change->changes_row_policy;
}

bool change_is_edit(const Change *change)
{
    return change->status == QUERY_CHANGED || change_is_of_table(change);
}

static bool mentions(Arena *arena, SqlNode *(*parse)(Diags *, Span), const char *sql,
                     const char *name)
{
    return sql && sql_mentions(sql_try_parse(arena, parse, sql), name);
}

static bool table_builds_on(Arena *arena, const Model *model, const char *name)
{
    bool is_used = mentions(arena, sql_parse_ttl, model->ttl, name);
    EACH(i, model->table_columns) {
        const Column *column = &model->table_columns.items[i];
        is_used |= mentions(arena, sql_parse_expression, column->default_sql, name) ||
                   mentions(arena, sql_parse_expression, column->ttl, name);
    }
    EACH(i, model->elements) {
        const TableElement *element = &model->elements.items[i];
        is_used |=
            mentions(arena, element->part == PART_INDEX ? sql_parse_index : sql_parse_statement,
                     element->definition, name);
    }
    return is_used;
}

const char *change_column_in_use(const Change *change)
{
    const Relations *readers = &change->baseline.relation->readers;
    Arena scratch = {0};
    const char *found = NULL;
    EACH(i, change->edits) {
        const TableDifference *edit = &change->edits.items[i];
        if (!table_difference_is_of_derived(edit))
            continue;
        if (edit->before && edit->after && table_builds_on(&scratch, change->model, edit->name))
            found = edit->name;
        EACH(j, *readers) {
            if (mentions(&scratch, sql_parse_statement, readers->items[j]->query, edit->name))
                found = edit->name;
        }
    }
    arena_free(&scratch);
    return found;
}

bool change_is_alterable(const Change *change)
{
    return change->status == QUERY_UNCHANGED && baseline_is_sound(&change->baseline) &&
           !change->changes_refresh && !change->changes_row_policy &&
           !table_diff_first_unalterable(&change->edits) && !change_column_in_use(change);
}

Strings change_table_lines(Arena *arena, const Change *change)
{
    const Baseline *baseline = &change->baseline;
    const char *refresh = sql_text(model_refresh(arena, change->model));
    Strings lines = table_diff_lines(arena, &change->edits);
    if (change->changes_refresh)
        PUSH(arena, lines,
             text_format(arena, "~ refresh: %s -> %s",
                         baseline->refresh ? baseline->refresh : "none",
                         refresh ? refresh : "none"));
    if (change->changes_row_policy)
        PUSH(arena, lines,
             text_format(arena, "~ on_row_error: %s -> %s", row_error_names[baseline->quarantines],
                         row_error_names[!baseline->quarantines]));
    return lines;
}

Strings change_query_lines(Arena *arena, const Change *change)
{
    enum { CONTEXT_LINES = 3 };
    return change->status == QUERY_CHANGED
               ? diff_lines(arena, change->baseline.sql, sql_text(change->sql), CONTEXT_LINES)
               : (Strings){0};
}

const char *new_column_in_ttl(Arena *arena, const Model *model, const Relation *table)
{
    const SqlNode *ttl = model->ttl ? sql_try_parse(arena, sql_parse_ttl, model->ttl) : NULL;
    SqlNodes names = ttl ? sql_column_names(arena, ttl) : (SqlNodes){0};
    EACH(i, names) {
        const Column *column = columns_find(&model->table_columns, names.items[i]->text);
        if (!relation_column(table, names.items[i]->text) && !(column && column->default_sql))
            return names.items[i]->text;
    }
    return NULL;
}
