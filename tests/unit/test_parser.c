#include "test.h"

#include "base/text.h"
#include "sql/canonical.h"
#include "sql/functions.h"
#include "sql/parser.h"

static Span text_of(Test *t, const char *text)
{
    return span_whole(document_new(t->arena, "q.sql", text));
}

static const SqlNode *statement(Test *t, const char *sql)
{
    const SqlNode *tree = sql_parse_statement(t->diags, text_of(t, sql));
    EXPECT_TEXT(test_findings(t), "");
    return tree;
}

static const char *repeated(Test *t, const char *head, const char *part, size_t times,
                            const char *tail)
{
    Buf sql = {.arena = t->arena};
    buf_add(&sql, head);
    buf_repeat(&sql, part, times);
    buf_add(&sql, tail);
    return buf_text(&sql);
}

TEST(operators_bind_as_in_clickhouse)
{
    static const char *const cases[][2] = {
        {"a + b * c - d", "a + (b * c) - d"},
        {"a - (b - c)", "a - (b - c)"},
        {"not a = b and c or d", "((NOT (a = b)) AND c) OR d"},
        {"a between 1 and 2 and b", "(a BETWEEN 1 AND 2) AND b"},
        {"a = b is null", "(a = b) IS NULL"},
        {"a + b::Int64", "a + CAST(b AS Int64)"},
        {"-a[1]", "- a[1]"},
        {"a || b + c", "a || (b + c)"},
        {"a ? b : c", "if(a, b, c)"},
        {"0.10::Decimal(9,2)", "0.10::Decimal(9, 2)"},
        {"arrayMap(x, y -> x + y, a, b)", "arrayMap((x, y) -> x + y, a, b)"},
        {"interval - 1", "`interval` - 1"},
        {"interval - 1 day", "toIntervalDay(-1)"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const SqlNode *tree = sql_parse_expression(t->diags, text_of(t, cases[i][0]));
        assert_non_null(tree);
        EXPECT_TEXT(sql_canonical(t->arena, tree), cases[i][1]);
    }
}

TEST(reformatting_leaves_the_canonical_form_alone)
{
    const char *plain = "SELECT a AS b FROM t JOIN u USING (k) WHERE a != 1 ORDER BY a";
    const char *dressed = "/* hi */ (select ((`a`)) b\r\nfrom \"t\" inner join u using k -- why\n"
                          "where (a <> (1)) order by a asc);";
    EXPECT_TEXT(sql_canonical(t->arena, statement(t, dressed)), plain);
}

TEST(spans_are_the_authors_bytes)
{
    const SqlNode *query = statement(t, "-- lead\nSELECT (a + b)::Map(String,  UInt8) c; -- tail");
    const SqlNode *column = sql_child(sql_first_select(query), AST_COLUMNS)->first;
    const SqlNode *cast = sql_unaliased(column);
    EXPECT_TEXT(span_text(t->arena, query->span), "SELECT (a + b)::Map(String,  UInt8) c");
    EXPECT_TEXT(span_text(t->arena, cast->span), "(a + b)::Map(String,  UInt8)");
    EXPECT_TEXT(span_text(t->arena, cast->first->span), "a + b");
    EXPECT_TEXT(span_text(t->arena, sql_cast_type(t->diags, cast)->span), "Map(String,  UInt8)");
}

TEST(a_cast_may_name_its_type_in_a_string)
{
    const SqlNode *cast =
        sql_parse_expression(t->diags, text_of(t, "cast(a, 'DateTime(''UTC'')')"));
    EXPECT_TEXT(span_text(t->arena, sql_cast_type(t->diags, cast)->span), "DateTime('UTC')");
}

TEST(a_syntax_error_says_where_and_what)
{
    static const char *const cases[][2] = {
        {"SELECT a b c", "1:12: error: syntax error: expected ',' or FROM, found 'c'"},
        {"SELECT f(a\nFROM t", "2:1: error: syntax error: expected ',' or ')', found 'FROM'"},
        {"SELECT a +\n-- more\n",
         "1:11: error: syntax error: expected an expression, found the end"},
        {"SELECT 'a",
         "1:8: error: syntax error: expected an expression, found a string that is never"},
        {"SELECT 1 FROM a JOIN b", "expected ON or USING"},
        {"SELECT a:: AS b", "1:12: error: syntax error: expected a type, found 'AS'"},
        {"SELECT FROM t", "1:8: error: syntax error: expected a column"},
        {"SELECT INTERVAL 1 FORTNIGHT", "1:19: error: syntax error: expected a unit of time"},
        {"SELECT 1; SELECT 2", "1:11: error: syntax error: expected exactly one statement"},
        {"DROP TABLE t", "expected SELECT, found 'DROP'"},
        {"SELECT TRY_CAST(a AS Int8)", "hint: use accurateCastOrNull"},
        {"SELECT caf\u00E9", "needs backticks"},
        {"", "expected SELECT, found the end"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Diags diags = {.arena = t->arena};
        assert_null(sql_parse_statement(&diags, text_of(t, cases[i][0])));
        assert_int_equal(diags.errors, 1);
        EXPECT_CONTAINS(test_findings(&(Test){t->arena, &diags}), cases[i][1]);
    }
}

TEST(nesting_has_a_limit)
{
    static const char *const openers[] = {
        "(",
        "[",
        "f(",
        "NOT ",
        "- ",
        "(SELECT ",
        "x -> ",
        "CASE ",
        "INTERVAL ",
        "1 FROM (SELECT ",
        "* APPLY x -> ",
        "(EXPLAIN SELECT ",
        "f() OVER (ORDER BY ",
        "1 FROM view(SELECT ",
        "a.- ",
    };
    for (size_t i = 0; i < COUNT(openers); i++) {
        Diags diags = {.arena = t->arena};
        assert_null(
            sql_parse_statement(&diags, text_of(t, repeated(t, "SELECT ", openers[i], 5000, "1"))));
    }
    assert_null(sql_parse_type(t->diags, text_of(t, repeated(t, "", "Array(", 5000, ""))));
    EXPECT_CONTAINS(test_findings(t), "nested more than 256 deep");
}

TEST(long_chains_are_not_nesting)
{
    static const char *const links[] = {" + a", " OR a",   " UNION ALL SELECT a", "::Int8", "[1]",
                                        ", a",  " ? a : a"};
    for (size_t i = 0; i < COUNT(links); i++) {
        const char *sql = repeated(t, "SELECT a", links[i], 10000, "");
        const SqlNode *tree = statement(t, sql);
        size_t count = 0;
        SQL_WALK(node, tree)
            count++;
        assert_true(count > 10000);
        assert_true(sql_statements_equal(sql, text_format(t->arena, "%s;", sql)));
    }
}

TEST(keywords_used_as_names_cost_no_exponential_time)
{
    statement(t, repeated(t, "SELECT 1", " - interval", 25, ""));
    assert_null(
        sql_parse_statement(t->diags, text_of(t, repeated(t, "SELECT 1", " - interval", 120, ""))));
    EXPECT_CONTAINS(test_findings(t), "too many keywords are used as names");
}

TEST(a_cte_is_visible_only_inside_its_query)
{
    static const char *const cases[][2] = {
        {"WITH a AS (SELECT 1) SELECT 1 FROM a UNION ALL SELECT 1 FROM a, b", "yyn"},
        {"SELECT 1 FROM (WITH a AS (SELECT 1) SELECT 1 FROM a), a", "yn"},
        {"WITH a AS (SELECT 1 FROM a) SELECT (SELECT 1 FROM a) FROM db.a", "nyn"},
        {"WITH RECURSIVE a AS (SELECT 1 UNION ALL SELECT 1 FROM a) SELECT 1", "y"},
        {"WITH 1 AS a SELECT 1 FROM a", "n"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Buf found = {.arena = t->arena};
        const SqlNode *tree = statement(t, cases[i][0]);
        SQL_WALK(node, tree) {
            if (node->kind == AST_TABLE && node->first->kind == AST_NAME)
                buf_byte(&found, sql_find_cte(node->first) ? 'y' : 'n');
        }
        EXPECT_TEXT(buf_text(&found), cases[i][1]);
    }
}

TEST(only_columns_count_as_column_names)
{
    const char *ttl =
        "arraySum(x -> x + a, x) + dateDiff(day, b, c::Tuple(f Int8)) + INTERVAL d DAY "
        "RECOMPRESS CODEC(LZ4), e WHERE g IN (SELECT h)";
    SqlNodes names = sql_column_names(t->arena, sql_parse_ttl(t->diags, text_of(t, ttl)));
    Buf found = {.arena = t->arena};
    EACH(i, names)
        buf_add(&found, names.items[i]->text);
    EXPECT_TEXT(buf_text(&found), "axbcdeg");
}

TEST(combinators_keep_a_function_an_aggregate)
{
    EXPECT_TEXT(sql_aggregate_base("SUMIfState"), "sum");
    EXPECT_TEXT(sql_aggregate_base("groupArrayIf"), "groupArray");
    EXPECT_TEXT(sql_aggregate_base("uniqMergeState"), "uniq");
    EXPECT_TEXT(sql_aggregate_base("anySimpleState"), "any");
    EXPECT_TEXT(sql_aggregate_base("row_number"), "row_number");
    static const char *const others[] = {"arrayMap", "multiIf", "If", "", "summary", "su"};
    for (size_t i = 0; i < COUNT(others); i++)
        assert_false(sql_is_aggregate_function(others[i]));
}

TEST(comparisons_ignore_spelling_and_nothing_else)
{
    static const struct {
        bool (*compare)(const char *, const char *);
        const char *a, *b;
        bool are_equal;
    } cases[] = {
        {sql_types_equal, "nullable( STRING )", "Nullable(String)", true},
        {sql_types_equal, "Decimal64(2)", "Decimal(18, 2)", true},
        {sql_types_equal, "Tuple(a Int8)", "Tuple(A Int8)", false},
        {sql_types_equal, "Enum8('a' = 1)", "Enum8('A' = 1)", false},
        {sql_types_equal, "Enum8('a' = 1, 'b' = 2)", "Enum8('a' = 2, 'b' = 1)", false},
        {sql_types_equal, "AggregateFunction(uniq, Int8)", "AggregateFunction(UNIQ, Int8)", false},
        {sql_types_equal, "DateTime('UTC')", "DateTime", false},
        {sql_types_equal, "Array(", "Array( ", false},
        {sql_keys_equal, "(a, b)", "tuple(`a`,b ASC)", true},
        {sql_keys_equal, "tuple()", NULL, true},
        {sql_keys_equal, "(a,)", "a", true},
        {sql_keys_equal, "(a) + (b)", "plus(a, b)", true},
        {sql_keys_equal, "((a, b))", "a, b", true},
        {sql_keys_equal, "(tuple())", NULL, true},
        {sql_keys_equal, "((a, b), c)", "a, b, c", false},
        {sql_keys_equal, "((a) + (b))", "a + b", true},
        {sql_keys_equal, "SUBSTR(a, 1)", "substring(a, 1)", true},
        {sql_keys_equal, "a, b", "b, a", false},
        {sql_types_equal, "JSON(max_dynamic_paths=1024, max_dynamic_types=32)", "JSON", true},
        {sql_types_equal, "Dynamic(max_types=32)", "Dynamic", true},
        {sql_types_equal, "Dynamic(max_types=8)", "Dynamic", false},
        {sql_keys_equal, "a DESC", "a", false},
        {sql_ttls_equal, "t + INTERVAL 30 DAY DELETE", "t + toIntervalDay(30)", true},
        {sql_ttls_equal, "t + INTERVAL 30 DAY", "t + toIntervalDay(31)", false},
        {sql_ttls_equal, "t TO DISK 'a'", "t TO DISK 'A'", false},
        {sql_ttls_equal, "t WHERE a BETWEEN 1 AND 2", "t WHERE a >= 1 AND b <= 2", false},
        {sql_ttls_equal, "t", NULL, false},
        {sql_engines_equal, "MergeTree()", "MergeTree", true},
        {sql_engines_equal, "ReplacingMergeTree(v)", "ReplacingMergeTree", false},
        {sql_statements_equal, "select a::INT b", "SELECT CAST(a, 'Int32') AS b", true},
        {sql_statements_equal, "SELECT 1", "SELECT 1.0", false},
        {sql_statements_equal, "SELECT SUM(a)", "SELECT sum(a)", true},
        {sql_statements_equal, "SELECT Norm(a)", "SELECT norm(a)", false},
        {sql_statements_equal, "SELECT [1,2]::Array(UInt8)", "SELECT [1,\n 2]::Array(UInt8)", true},
        {sql_statements_equal, "SELECT [1,2]::String", "SELECT [1, 2]::String", false},
        {sql_statements_equal, "SELECT ['a b']::Array(String)", "SELECT ['a  b']::Array(String)",
         false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (cases[i].compare(cases[i].a, cases[i].b) != cases[i].are_equal)
            fail_msg("%s against %s", cases[i].a, test_shown(cases[i].b));
    }
}
