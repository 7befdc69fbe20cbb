#include "schema/table_alter.h"

#include "base/text.h"
#include "sql/parser.h"

/* The server refuses to change most of these. The last two would leave the parts where they are. */
static bool is_fixed_setting(const char *name)
{
    static const char *const beginnings[] = {GRANULARITY_SETTING,
                                             "enable_mixed_granularity_parts",
                                             "add_minmax_index_for_",
                                             "share_nested_offsets",
                                             "allow_tuple_element_aggregation",
                                             "table_disk",
                                             "storage_policy",
                                             "disk"};
    for (size_t i = 0; i < COUNT(beginnings); i++) {
        if (text_starts_with(name, beginnings[i]))
            return true;
    }
    return false;
}

/* Old rows would keep the values that an earlier expression stored. */
bool table_difference_is_alterable(const TableDifference *difference)
{
    switch (difference->part) {
    case PART_DERIVED_COLUMN:
        return !(difference->before && difference->after);
    case PART_SETTING:
        return !is_fixed_setting(difference->name);
    case PART_ALIAS_COLUMN:
    case PART_COLUMN_CODEC:
    case PART_COLUMN_TTL:
    case PART_COLUMN_COMMENT:
    case PART_SAMPLE_BY:
    case PART_TTL:
    case PART_INDEX:
    case PART_PROJECTION:
    case PART_COMMENT:
        return true;
    default:
        return false;
    }
}

static bool is_of_element(const TableDifference *difference)
{
    return difference->part == PART_INDEX || difference->part == PART_PROJECTION;
}

bool table_difference_keeps_parts(const TableDifference *difference)
{
    if (difference->part == PART_DERIVED_COLUMN)
        return false;
    return is_of_element(difference) ? !difference->before
                                     : table_difference_is_alterable(difference);
}

const TableDifference *table_diff_first_unalterable(const TableDiff *diff)
{
    EACH(i, *diff) {
        if (!table_difference_is_alterable(&diff->items[i]))
            return &diff->items[i];
    }
    return NULL;
}

static Sql element_word(const TableDifference *difference)
{
    return difference->part == PART_INDEX ? LITERAL("INDEX") : LITERAL("PROJECTION");
}

static Sql element_command(Arena *arena, const TableDifference *difference)
{
    SqlList commands = {0};
    TableElement element = {difference->part, difference->name, difference->after};
    if (difference->before)
        PUSH(arena, commands,
             SQL_FORMAT(arena, "DROP ? ?", element_word(difference), NAME(element.name)));
    if (difference->after) {
        PUSH(arena, commands, SQL_FORMAT(arena, "ADD ?", element_sql(arena, &element)));
        PUSH(arena, commands, table_materialize_command(arena, difference));
    }
    return sql_join(arena, &commands, LITERAL(", "));
}

Sql table_alter_command(Arena *arena, const TableDifference *difference)
{
    Sql value = sql_parsed(difference->after);
    SqlArg name = NAME(difference->name);
    switch (difference->part) {
    case PART_TTL:
        return value ? SQL_FORMAT(arena, "MODIFY TTL ?", value) : LITERAL("REMOVE TTL");
    case PART_SAMPLE_BY:
        return value ? SQL_FORMAT(arena, "MODIFY SAMPLE BY ?", value) : LITERAL("REMOVE SAMPLE BY");
    case PART_SETTING:
        return value ? SQL_FORMAT(arena, "MODIFY SETTING ? = ?", name, value)
                     : SQL_FORMAT(arena, "RESET SETTING ?", name);
    case PART_COLUMN_CODEC:
        return SQL_FORMAT(arena, "MODIFY COLUMN ? ?", name,
                          value ? value : LITERAL("REMOVE CODEC"));
    case PART_COLUMN_TTL:
        return SQL_FORMAT(arena, "MODIFY COLUMN ? REMOVE TTL", name);
    case PART_COLUMN_COMMENT:
        return SQL_FORMAT(arena, "COMMENT COLUMN ? ?", name, value ? value : LITERAL("''"));
    default:
        return element_command(arena, difference);
    }
}

SqlList table_column_commands(Arena *arena, const TableDiff *derived, const TableSpec *after)
{
    SqlList commands = {0};
    EACH(i, *derived) {
        const Column *column = columns_find(&after->columns, derived->items[i].name);
        if (column)
            PUSH(arena, commands,
                 SQL_FORMAT(arena, "? COLUMN ?",
                            derived->items[i].before ? LITERAL("MODIFY") : LITERAL("ADD"),
                            column_sql(arena, column)));
    }
    return commands;
}

static bool is_made_from(Arena *arena, const Column *column, const char *name)
{
    const SqlNode *tree = sql_try_parse(arena, sql_parse_expression, column->default_sql);
    SQL_WALK(node, tree) {
        if (node->kind == AST_NAME && text_equal(sql_name_last(node), name))
            return true;
    }
    return false;
}

/* ClickHouse drops no column that another is made from, so those go first. */
static void push_drop(Arena *arena, Columns *left, size_t index, SqlList *commands)
{
    const char *name = left->items[index].name;
    if (!name)
        return;
    left->items[index].name = NULL;
    EACH(i, *left) {
        if (is_made_from(arena, &left->items[i], name))
            push_drop(arena, left, i, commands);
    }
    PUSH(arena, *commands, SQL_FORMAT(arena, "DROP COLUMN ?", NAME(name)));
}

SqlList table_column_drops(Arena *arena, const TableDiff *derived, const TableSpec *before)
{
    Columns left = {0};
    EACH(i, *derived) {
        if (!derived->items[i].after)
            PUSH(arena, left, *columns_find(&before->columns, derived->items[i].name));
    }
    SqlList commands = {0};
    EACH(i, left)
        push_drop(arena, &left, i, &commands);
    return commands;
}

Sql table_materialize_command(Arena *arena, const TableDifference *difference)
{
    if (difference->after && is_of_element(difference))
        return SQL_FORMAT(arena, "MATERIALIZE ? ?", element_word(difference),
                          NAME(difference->name));
    bool is_ttl = difference->part == PART_TTL || difference->part == PART_COLUMN_TTL;
    return difference->after && is_ttl ? LITERAL("MATERIALIZE TTL") : NULL;
}

/* A setting may be what allows a projection, and a server that refuses anything should leave the
 * rows alone. */
int table_alter_round(const TableDifference *difference)
{
    if (difference->part == PART_SETTING)
        return difference->after ? 0 : 2;
    return difference->part == PART_TTL || difference->part == PART_COLUMN_TTL ? 2 : 1;
}

/* The length of an interval that is added to a time. Months and years vary, so there are two. */
typedef struct {
    double least_seconds, most_seconds;
    int64_t months; /* 0 for the units below a month */
} IntervalLength;

static bool read_interval(const SqlNode *node, IntervalLength *length)
{
    static const struct {
        const char *function;
        int seconds, months;
    } units[] = {{"toIntervalSecond", 1, 0},    {"toIntervalMinute", 60, 0},
                 {"toIntervalHour", 3600, 0},   {"toIntervalDay", 86400, 0},
                 {"toIntervalWeek", 604800, 0}, {"toIntervalMonth", 0, 1},
                 {"toIntervalQuarter", 0, 3},   {"toIntervalYear", 0, 12}};
    const double day = 86400;
    int64_t count;
    if (node->kind != AST_CALL || !node->first || node->first->kind != AST_NUMBER ||
        !text_to_integer(node->first->text, &count) || count < 0 || count > INT32_MAX ||
        !text_equal(node->parent->text, "+"))
        return false;
    for (size_t i = 0; i < COUNT(units); i++) {
        if (!text_equal(node->text, units[i].function))
            continue;
        int64_t months = count * units[i].months, years = months / 12;
        double fixed = (double)(count * units[i].seconds);
        *length = (IntervalLength){fixed + (double)(years * 365 + months % 12 * 28) * day,
                                   fixed + (double)(years * 366 + months % 12 * 31) * day, months};
        return true;
    }
    return false;
}

static bool is_no_shorter(IntervalLength before, IntervalLength after)
{
    return before.months && after.months ? after.months >= before.months
                                         : after.least_seconds >= before.most_seconds;
}

/* The two must be the same but for their intervals. */
bool ttl_may_shorten(Arena *arena, const char *before, const char *after)
{
    if (!before || !after)
        return after != NULL;
    const SqlNode *old_rules = sql_try_parse(arena, sql_parse_ttl, before), *old = old_rules;
    const SqlNode *new_rules = sql_try_parse(arena, sql_parse_ttl, after), *new = new_rules;
    while (old && new) {
        IntervalLength was, is;
        bool are_intervals = read_interval(old, &was) && read_interval(new, &is);
        if (are_intervals ? !is_no_shorter(was, is) || sql_ancestor(old, AST_CALL)
                          : old->kind != new->kind || !text_equal(old->text, new->text))
            return true;
        old = are_intervals ? sql_skip(old, old_rules) : sql_next(old, old_rules);
        new = are_intervals ? sql_skip(new, new_rules) : sql_next(new, new_rules);
    }
    return old || new || !old_rules;
}

static const char *column_cost(Arena *arena, const TableDifference *difference)
{
    if (!difference->after)
        return text_format(arena, "the values of '%s' are deleted", difference->name);
    return text_format(arena, "in the old rows, '%s' %s", difference->name,
                       difference->part == PART_DERIVED_COLUMN
                           ? "is worked out when it is read, until they merge"
                           : "holds its type's default");
}

const char *table_alter_cost(Arena *arena, const TableDifference *difference)
{
    const char *name = difference->name;
    switch (difference->part) {
    case PART_COLUMN:
    case PART_DERIVED_COLUMN:
        return column_cost(arena, difference);
    case PART_COLUMN_CODEC:
        return text_format(arena, "old parts keep the old codec of '%s' until they merge", name);
    case PART_COLUMN_TTL:
        return ttl_may_shorten(arena, difference->before, difference->after)
                   ? text_format(arena,
                                 "the values of '%s' that are past its new TTL are cleared, in the "
                                 "background",
                                 name)
                   : text_format(arena, "no value of '%s' that has expired comes back", name);
    case PART_TTL:
        return ttl_may_shorten(arena, difference->before, difference->after)
                   ? "the rows that are past the new TTL are deleted, in the background"
                   : "rows are kept for longer, but none that has expired comes back";
    case PART_INDEX:
    case PART_PROJECTION:
        return difference->after ? text_format(arena,
                                               "'%s' covers the old parts once a mutation has read "
                                               "them, in the background",
                                               name)
                                 : NULL;
    default:
        return NULL;
    }
}
