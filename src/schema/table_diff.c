#include "schema/table_diff.h"

#include "base/map.h"
#include "base/text.h"
#include "sql/canonical.h"
#include "sql/lexer.h"
#include "sql/quote.h"

#include <stdlib.h>

typedef struct {
    Arena *arena;
    TableDiff diff;
} Comparing;

static void compare(Comparing *work, TableDifference difference,
                    bool (*are_equal)(const char *, const char *))
{
    if (!are_equal(difference.before, difference.after))
        PUSH(work->arena, work->diff, difference);
}

static const char *column_definition(Arena *arena, const Column *column)
{
    if (!column || !column->default_sql)
        return column ? column->type : NULL;
    return text_format(arena, "%s %s %s", column->type, column_kind_words[column->kind],
                       column->default_sql);
}

static Map columns_by_name(Arena *arena, const Columns *columns)
{
    Map map = {.arena = arena};
    EACH(i, *columns)
        map_put(&map, columns->items[i].name, &columns->items[i]);
    return map;
}

static bool is_same_column(const Column *a, const Column *b)
{
    return a && b && a->kind == b->kind && sql_expressions_equal(a->default_sql, b->default_sql) &&
           sql_types_equal(a->type, b->type);
}

static void compare_definitions(Comparing *work, const char *name, const Column *before,
                                const Column *after)
{
    if ((!before && !after) || is_same_column(before, after))
        return;
    const Column *a = before ? before : after, *b = after ? after : before;
    TablePart part = a->kind == COLUMN_ALIAS && b->kind == COLUMN_ALIAS ? PART_ALIAS_COLUMN
                     : a->default_sql && b->default_sql                 ? PART_DERIVED_COLUMN
                                                                        : PART_COLUMN;
    PUSH(work->arena, work->diff,
         (TableDifference){part, name, column_definition(work->arena, before),
                           column_definition(work->arena, after)});
}

/* Where a derived column stands is no difference, since ALTER adds it at the end. */
static bool are_in_one_order(const Columns *before, const Map *new)
{
    const Column *last = NULL;
    EACH(i, *before) {
        const Column *column = map_get(new, before->items[i].name);
        if (!column || column->default_sql)
            continue;
        if (last && column < last)
            return false;
        last = column;
    }
    return true;
}

static void compare_columns(Comparing *work, const Columns *before, const Columns *after)
{
    Map old = columns_by_name(work->arena, before), new = columns_by_name(work->arena, after);
    EACH(i, *after) {
        const Column *column = &after->items[i];
        compare_definitions(work, column->name, map_get(&old, column->name), column);
    }
    EACH(i, *before) {
        if (!map_get(&new, before->items[i].name))
            compare_definitions(work, before->items[i].name, &before->items[i], NULL);
    }
    bool are_the_same = true;
    EACH(i, work->diff)
        are_the_same &= work->diff.items[i].part != PART_COLUMN;
    if (are_the_same && !are_in_one_order(before, &new))
        PUSH(work->arena, work->diff, (TableDifference){.part = PART_COLUMN_ORDER});

    EACH(i, *after) {
        const Column *b = &after->items[i], *a = map_get(&old, b->name);
        if (!a)
            continue;
        compare(work, (TableDifference){PART_COLUMN_CODEC, b->name, a->codec, b->codec},
                sql_codecs_equal);
        compare(work, (TableDifference){PART_COLUMN_TTL, b->name, a->ttl, b->ttl}, sql_ttls_equal);
        compare(work, (TableDifference){PART_COLUMN_COMMENT, b->name, a->comment, b->comment},
                sql_expressions_equal);
    }
}

/* ClickHouse takes DEFAULT to mean that the setting is left out, and so does not store it. */
static const char *setting_value(const Settings *settings, const char *name)
{
    const char *value = settings_find(settings, name);
    return text_equal_any_case(value, "default") ? NULL : value;
}

/* The same for `true` and `1`, `'1'` and `1`, `1e3` and `1000`. */
static const char *plain_value(Arena *arena, const char *sql)
{
    Buf value = {.arena = arena};
    SqlLexer lexer = sql_lexer(span_of_text(arena, sql));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;)
        buf_add(&value, sql_token_value(arena, token, NULL));
    char *text = buf_text(&value), *end;
    long double number = strtold(text_replace(arena, text, "_", ""), &end);
    return *text && !*end ? text_format(arena, "%.21Lg", number) : text;
}

static void compare_setting(Comparing *work, const char *name, const Settings *before,
                            const Settings *after)
{
    const char *old = setting_value(before, name), *new = setting_value(after, name);
    if (old && new
            ? !setting_values_equal(plain_value(work->arena, old), plain_value(work->arena, new))
            : old != new)
        PUSH(work->arena, work->diff, (TableDifference){PART_SETTING, name, old, new});
}

static void compare_settings(Comparing *work, const Settings *before, const Settings *after)
{
    EACH(i, *after)
        compare_setting(work, after->items[i].name, before, after);
    EACH(i, *before) {
        if (!settings_find(after, before->items[i].name))
            compare_setting(work, before->items[i].name, before, after);
    }
}

static const char *definition_in(const TableElements *elements, const TableElement *like)
{
    EACH(i, *elements) {
        const TableElement *element = &elements->items[i];
        if (element->part == like->part && text_equal(element->name, like->name))
            return element->definition;
    }
    return NULL;
}

static void compare_elements(Comparing *work, const TableElements *before,
                             const TableElements *after)
{
    EACH(i, *after) {
        const TableElement *new = &after->items[i];
        compare(work,
                (TableDifference){
                    .part = new->part, new->name, definition_in(before, new), new->definition},
                new->part == PART_INDEX ? sql_indexes_equal : sql_projections_equal);
    }
    EACH(i, *before) {
        const TableElement *old = &before->items[i];
        if (!definition_in(after, old))
            PUSH(work->arena, work->diff,
                 (TableDifference){old->part, old->name, old->definition, NULL});
    }
}

static void compare_options(Comparing *work, const Settings *before, const Settings *after)
{
    EACH(i, *after) {
        const Setting *new = &after->items[i];
        compare(work,
                (TableDifference){
                    .part = PART_OPTION, new->name, settings_find(before, new->name), new->value},
                text_equal);
    }
    EACH(i, *before) {
        const Setting *old = &before->items[i];
        if (!settings_find(after, old->name))
            PUSH(work->arena, work->diff,
                 (TableDifference){PART_OPTION, old->name, old->value, NULL});
    }
}

static const char *quoted(Arena *arena, const char *text)
{
    return text ? sql_text(SQL_FORMAT(arena, "?", TEXT(text))) : NULL;
}

TableDiff table_diff(Arena *arena, const TableSpec *before, const TableSpec *after)
{
    Comparing work = {.arena = arena};
    compare_columns(&work, &before->columns, &after->columns);
    compare(&work, (TableDifference){PART_ENGINE, NULL, before->engine, after->engine},
            sql_engines_equal);
    compare(&work, (TableDifference){PART_ORDER_BY, NULL, before->order_by, after->order_by},
            sql_keys_equal);
    compare(&work,
            (TableDifference){
                .part = PART_PARTITION_BY, NULL, before->partition_by, after->partition_by},
            sql_keys_equal);
    compare(&work,
            (TableDifference){PART_PRIMARY_KEY, NULL, before->primary_key, after->primary_key},
            sql_keys_equal);
    compare(&work, (TableDifference){PART_SAMPLE_BY, NULL, before->sample_by, after->sample_by},
            sql_keys_equal);
    compare(&work, (TableDifference){PART_TTL, NULL, before->ttl, after->ttl}, sql_ttls_equal);
    compare_settings(&work, &before->settings, &after->settings);
    compare_elements(&work, &before->elements, &after->elements);
    compare_options(&work, &before->options, &after->options);
    compare(&work,
            (TableDifference){PART_COMMENT, NULL, quoted(arena, before->comment),
                              quoted(arena, after->comment)},
            text_equal);
    return work.diff;
}

TableDiff table_diff_copy(Arena *arena, const TableDiff *diff)
{
    TableDiff copy = {0};
    EACH(i, *diff) {
        const TableDifference *difference = &diff->items[i];
        PUSH(arena, copy,
             (TableDifference){difference->part, text_copy(arena, difference->name),
                               text_copy(arena, difference->before),
                               text_copy(arena, difference->after)});
    }
    return copy;
}

bool table_difference_is_of_columns(const TableDifference *difference)
{
    return difference->part <= PART_COLUMN_ORDER;
}

bool table_difference_is_of_derived(const TableDifference *difference)
{
    return difference->part == PART_DERIVED_COLUMN || difference->part == PART_ALIAS_COLUMN;
}

bool table_difference_is_of_comment(const TableDifference *difference)
{
    return difference->part == PART_COMMENT || difference->part == PART_COLUMN_COMMENT;
}

TableDiff table_diff_of_shape(Arena *arena, const TableDiff *diff)
{
    TableDiff shape = {0};
    EACH(i, *diff) {
        TablePart part = diff->items[i].part;
        if (table_difference_is_of_columns(&diff->items[i]) || part == PART_ENGINE ||
            part == PART_ORDER_BY || part == PART_PARTITION_BY ||
            (part == PART_PRIMARY_KEY && diff->items[i].after))
            PUSH(arena, shape, diff->items[i]);
    }
    return shape;
}

const TableDifference *table_diff_find(const TableDiff *diff, const TableDifference *like)
{
    EACH(i, *diff) {
        if (diff->items[i].part == like->part && text_equal(diff->items[i].name, like->name))
            return &diff->items[i];
    }
    return NULL;
}

static const char *line_of(Arena *arena, const TableDifference *difference)
{
    /* A part that is listed is added and removed; any other is always there, if only as "none". */
    static const struct {
        const char *label;
        bool is_listed;
    } parts[] = {
        [PART_COLUMN] = {"column ", true},
        [PART_DERIVED_COLUMN] = {"column ", true},
        [PART_ALIAS_COLUMN] = {"column ", true},
        [PART_COLUMN_CODEC] = {"codec of ", false},
        [PART_COLUMN_TTL] = {"ttl of ", false},
        [PART_COLUMN_COMMENT] = {"comment of ", false},
        [PART_ENGINE] = {"engine", false},
        [PART_ORDER_BY] = {"order_by", false},
        [PART_PARTITION_BY] = {"partition_by", false},
        [PART_PRIMARY_KEY] = {"primary key", false},
        [PART_SAMPLE_BY] = {"sampling key", false},
        [PART_TTL] = {"ttl", false},
        [PART_SETTING] = {"", false},
        [PART_INDEX] = {"index ", true},
        [PART_PROJECTION] = {"projection ", true},
        [PART_CONSTRAINT] = {"constraint ", true},
        [PART_OPTION] = {"", false},
        [PART_COMMENT] = {"comment", false},
    };
    if (difference->part == PART_COLUMN_ORDER)
        return "~ the order of the columns";
    const char *before = difference->before, *after = difference->after;
    const char *what = text_format(arena, "%s%s", parts[difference->part].label,
                                   difference->name ? difference->name : "");
    if (parts[difference->part].is_listed && !(before && after))
        return text_format(arena, "%c %s %s", after ? '+' : '-', what, after ? after : before);
    return text_format(arena, "~ %s: %s -> %s", what, before ? before : "none",
                       after ? after : "none");
}

Strings table_diff_lines(Arena *arena, const TableDiff *diff)
{
    Strings lines = {0};
    EACH(i, *diff)
        PUSH(arena, lines, line_of(arena, &diff->items[i]));
    return lines;
}
