#include "test.h"

#include "catalog/definition.h"
#include "catalog/live_table.h"
#include "schema/table_alter.h"
#include "schema/table_diff.h"
#include "sql/type_facts.h"

static const char *lines_between(Test *t, TableSpec before, TableSpec after)
{
    TableDiff diff = table_diff(t->arena, &before, &after);
    Strings lines = table_diff_lines(t->arena, &diff);
    return strings_join(t->arena, &lines, "\n");
}

TEST(a_settings_spelling_is_no_difference)
{
    static const struct {
        const char *live, *declared, *lines;
    } cases[] = {
        {"1", "true", ""},
        {"'1'", "1", ""},
        {"1000.", "1e3", ""},
        {"16", "0x10", ""},
        {"1000", "1_000", ""},
        {NULL, "default", ""},
        {NULL, "DEFAULT", ""},
        {"'default'", "'default'", ""},
        {"'hot'", "default", "~ s: 'hot' -> none"},
        {NULL, "'default'", "~ s: none -> 'default'"},
        {"18446744073709551614", "18446744073709551615",
         "~ s: 18446744073709551614 -> 18446744073709551615"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        TableSpec live = {.settings = {&(Setting){"s", cases[i].live}, cases[i].live != NULL, 1}};
        TableSpec declared = {.settings = {&(Setting){"s", cases[i].declared}, 1, 1}};
        EXPECT_TEXT(lines_between(t, live, declared), cases[i].lines);
    }
}

TEST(what_only_a_tables_statement_shows_is_read_from_it)
{
    Relation *table = catalog_add(
        catalog_new(t->arena, "db"), "db", "t", "MergeTree",
        "MergeTree PRIMARY KEY id ORDER BY (id, v) SAMPLE BY id SETTINGS index_granularity = 8192");
    PUSH(t->arena, table->columns, (Column){"id", .type = "UInt64"});
    PUSH(t->arena, table->columns,
         (Column){"INDEX", .type = "Array(UInt8)", .default_sql = "[1, 2]"});
    PUSH(t->arena, table->columns, (Column){"v", .type = "Enum8('TTL' = 1, ')' = 2)"});
    table->create_sql =
        "CREATE TABLE db.t (`id` UInt64 COMMENT 'a, b' CODEC(Delta(8), ZSTD(1)), "
        "`INDEX` Array(UInt8) DEFAULT [1, 2] TTL toDate(id) + toIntervalDay(1), "
        "`v` Enum8('TTL' = 1, ')' = 2), INDEX `by v` (id, v) TYPE minmax GRANULARITY 1, "
        "CONSTRAINT positive CHECK id > 0, PROJECTION p (SELECT v, count() GROUP BY v)) "
        "ENGINE = MergeTree ORDER BY (id, v) TTL toDate(id) COMMENT 'x'";
    TableSpec live = live_table_spec(t->arena, table, &(TableSpec){0});
    EXPECT_TEXT(lines_between(t, table_with_details(t->arena, &live, &(TableSpec){0}), live),
                "~ codec of id: none -> CODEC(Delta(8), ZSTD(1))\n"
                "~ comment of id: none -> 'a, b'\n"
                "~ ttl of INDEX: none -> toDate(id) + toIntervalDay(1)\n"
                "~ primary key: none -> id\n"
                "~ sampling key: none -> id\n"
                "+ index by v (id, v) TYPE minmax GRANULARITY 1\n"
                "+ constraint positive CHECK id > 0\n"
                "+ projection p (SELECT v, count() GROUP BY v)");
    assert_int_equal(live.settings.count, 0);
}

TEST(a_type_is_known_by_its_tree_and_not_by_its_letters)
{
    static const struct {
        const char *type;
        TypeFamily family;
        bool holds_states, holds_json;
    } cases[] = {
        {"LowCardinality(Nullable(UInt8))", TYPE_INTEGER, false, false},
        {"bigint", TYPE_INTEGER, false, false},
        {"IntervalDay", TYPE_OTHER, false, false},
        {"Array(Int32)", TYPE_OTHER, false, false},
        {"Point", TYPE_OTHER, false, false},
        {"Enum8('JSON' = 1, 'AggregateFunction(' = 2, 'DateTime' = 3)", TYPE_ENUM, false, false},
        {"Tuple(JSON UInt8)", TYPE_OTHER, false, false},
        {"Map(String, JSON)", TYPE_OTHER, false, true},
        {"SimpleAggregateFunction(max, DateTime64(3))", TYPE_DATETIME, false, false},
        {"AggregateFunction(1, sum, Float64)", TYPE_FLOAT, true, false},
        {"Array(AggregateFunction(count))", TYPE_OTHER, true, false},
        {"not a type(", TYPE_OTHER, false, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        TypeFacts facts = sql_type_facts(t->arena, cases[i].type);
        if (facts.family != cases[i].family || facts.holds_states != cases[i].holds_states ||
            facts.holds_json != cases[i].holds_json)
            fail_msg("wrong facts for %s", cases[i].type);
    }
    assert_int_equal(sql_type_facts(t->arena, "Nullable(DateTime64(6, 'UTC'))").precision, 6);
    assert_int_equal(sql_type_facts(t->arena, "DateTime64").precision, 3);
    assert_false(sql_type_is(t->arena, "AggregateFunction(max, DateTime)", TYPE_DATETIME));
}

TEST(a_ttl_counts_as_shorter_unless_it_is_known_not_to_be)
{
    static const struct {
        const char *before, *after;
        bool may_shorten;
    } cases[] = {
        {NULL, "at + INTERVAL 1 DAY", true},
        {"at + INTERVAL 1 DAY", NULL, false},
        {"at + toIntervalDay(7)", "at + INTERVAL 1 WEEK", false},
        {"at + toIntervalDay(7)", "at + INTERVAL 6 DAY", true},
        {"at + toIntervalMonth(1)", "at + INTERVAL 30 DAY", true},
        {"at + toIntervalMonth(1)", "at + INTERVAL 31 DAY", false},
        {"at + toIntervalMonth(12)", "at + INTERVAL 1 YEAR", false},
        {"at - toIntervalDay(1)", "at - INTERVAL 2 DAY", true},
        {"at + toIntervalDay(1)", "other + INTERVAL 2 DAY", true},
        {"at + toIntervalDay(1) WHERE v = 0", "at + INTERVAL 2 DAY", true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (ttl_may_shorten(t->arena, cases[i].before, cases[i].after) != cases[i].may_shorten)
            fail_msg("wrong from %s to %s", test_shown(cases[i].before),
                     test_shown(cases[i].after));
    }
}
