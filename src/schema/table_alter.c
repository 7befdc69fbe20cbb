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

bool table_difference_is_alterable(const TableDifference *difference)
{
    return difference->part == PART_TTL ||
           (difference->part == PART_SETTING && !is_fixed_setting(difference->name));
}

const TableDifference *table_diff_first_unalterable(const TableDiff *diff)
{
    EACH(i, *diff) {
        if (!table_difference_is_alterable(&diff->items[i]))
            return &diff->items[i];
    }
    return NULL;
}

Sql table_alter_command(Arena *arena, const TableDifference *difference)
{
    Sql value = sql_parsed(difference->after);
    if (difference->part == PART_TTL)
        return value ? SQL_FORMAT(arena, "MODIFY TTL ?", value) : LITERAL("REMOVE TTL");
    return value ? SQL_FORMAT(arena, "MODIFY SETTING ? = ?", NAME(difference->name), value)
                 : SQL_FORMAT(arena, "RESET SETTING ?", NAME(difference->name));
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

const char *table_alter_cost(Arena *arena, const TableDifference *difference)
{
    if (difference->part != PART_TTL)
        return NULL;
    return ttl_may_shorten(arena, difference->before, difference->after)
               ? "the rows that are past the new TTL are deleted, in the background"
               : "rows are kept for longer, but none that has expired comes back";
}
