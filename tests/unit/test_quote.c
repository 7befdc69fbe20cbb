#include "test.h"

#include "sql/quote.h"

TEST(a_name_cannot_close_its_own_quotes)
{
    static const struct {
        const char *name, *want;
    } cases[] = {
        {"orders", "orders"},       {"a.b?", "`a.b?`"}, {"x`; --", "`x\\`; --`"},
        {"end\\", "`end\\\\`"},     {"Null", "`Null`"}, {"1st", "`1st`"},
        {"rides-eu", "`rides-eu`"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        EXPECT_TEXT(sql_text(SQL_FORMAT(t->arena, "?", NAME(cases[i].name))), cases[i].want);
}

TEST(a_value_stays_one_literal)
{
    EXPECT_TEXT(sql_text(SQL_FORMAT(t->arena, "f(?, ?)", TEXT("it's ?\\"), TEXT(NULL))),
                "f('it\\'s ?\\\\', NULL)");
}

TEST(a_part_goes_in_as_it_is_and_takes_no_arguments)
{
    Sql part = SQL_FORMAT(t->arena, "? = ?", NAME("a b"), TEXT("?"));
    EXPECT_TEXT(sql_text(SQL_FORMAT(t->arena, "? OR ?", part, LITERAL("x ? 1 : 0"))),
                "`a b` = '?' OR x ? 1 : 0");
}

TEST(a_number_keeps_its_digits)
{
    Sql numbers =
        SQL_FORMAT(t->arena, "? ? ?", NUMBER(INT64_MIN), NUMBER(0), sql_real(t->arena, 0.1, 17));
    EXPECT_TEXT(sql_text(numbers), "-9223372036854775808 0 0.10000000000000001");
}

TEST(a_list_quotes_each_of_its_values)
{
    Strings values = {0};
    EXPECT_TEXT(sql_text(sql_names(t->arena, &values)), "");
    PUSH(t->arena, values, "a");
    PUSH(t->arena, values, "it's");
    SqlList lists = {0};
    PUSH(t->arena, lists, sql_names(t->arena, &values));
    PUSH(t->arena, lists, sql_texts(t->arena, &values));
    EXPECT_TEXT(sql_text(sql_join(t->arena, &lists, LITERAL("; "))), "a, `it's`; 'a', 'it\\'s'");
}

TEST(a_statement_grows_by_forms_parts_and_rows)
{
    SqlBuf out = {.arena = t->arena};
    EXPECT_TEXT(sql_text(sql_built(&out)), "");
    SQL(&out, "INSERT INTO ??", NAME("table"), LITERAL_IF(false, " (a)"));
    SQL(&out, " FORMAT ");
    sql_add(&out, LITERAL("JSONEachRow\n"));
    json_t *row = json_pack("{ss}", "a", "two\nlines");
    sql_add_row(&out, row);
    json_decref(row);
    EXPECT_TEXT(sql_text(sql_built(&out)),
                "INSERT INTO `table` FORMAT JSONEachRow\n{\"a\":\"two\\nlines\"}\n");
}
