#include "test.h"

#include "sql/lexer.h"

static SqlLexer lexer_of(Test *t, const char *text)
{
    return sql_lexer(span_whole(document_new(t->arena, "q.sql", text)));
}

/* Each token but spaces, as the first letter of its kind and its text in brackets. */
static const char *tokens_of(Test *t, const char *text)
{
    Buf out = {.arena = t->arena};
    SqlLexer lexer = lexer_of(t, text);
    for (SqlToken token; (token = sql_scan(&lexer)).kind != TOKEN_END;) {
        if (token.kind != TOKEN_SPACE)
            buf_printf(&out, "%c[%s]", "..cwqsnpE"[token.kind], span_text(t->arena, token.span));
    }
    return buf_text(&out);
}

TEST(text_splits_into_tokens_as_in_clickhouse)
{
    static const char *const cases[][2] = {
        {"a -- b\nc", "w[a]c[-- b]w[c]"},
        {"/* a /* b */ c */d", "c[/* a /* b */ c */]w[d]"},
        {"# a\n#!b\n// c\n#d", "c[# a]c[#!b]c[// c]E[#]w[d]"},
        {"'it''s \\' --'x", "s['it''s \\' --']w[x]"},
        {"`a``b` \"c\\\"\"", "q[`a``b`]q[\"c\\\"\"]"},
        {"$$a'b$$ $t$ $$ $t$", "s[$$a'b$$]s[$t$ $$ $t$]"},
        {"$a$ b$c $", "w[$a$]w[b$c]p[$]"},
        {"x'4f' B'01' x'4g'", "s[x'4f']s[B'01']E[x'4g']"},
        {"1_000 0x1Fp-2,.5 5. 1e-3", "n[1_000]n[0x1Fp-2]p[,]n[.5]n[5.]n[1e-3]"},
        {"t.1.2 1st 1.5x", "w[t]p[.]n[1]p[.]n[2]w[1st]E[1.5x]"},
        {"a<=>b::c->d||e", "w[a]p[<=>]w[b]p[::]w[c]p[->]w[d]p[||]w[e]"},
        {"@m(@@v)", "p[@]w[m]p[(]p[@@]w[v]p[)]"},
        {"\uFEFFa\xC2\xA0"
         "b\u2003c",
         "w[a]w[b]w[c]"},
        {"\u2018a'b\u2019 \u201Cc\u201D \u2212", "s[\u2018a'b\u2019]q[\u201Cc\u201D]p[\u2212]"},
        {"caf\u00E9 \xFF!", "w[caf]E[\u00E9]E[\xFF]E[!]"},
        {"a 'b\\", "w[a]E['b\\]"},
        {"a /* b /* c */", "w[a]E[/* b /* c */]"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        EXPECT_TEXT(tokens_of(t, cases[i][0]), cases[i][1]);
}

TEST(a_token_ends_with_the_span_that_is_scanned)
{
    Span text = {document_new(t->arena, "q.sql", "'abc'"), 0, 3};
    SqlLexer lexer = sql_lexer(text);
    SqlToken token = sql_scan(&lexer);
    assert_int_equal(token.kind, TOKEN_ERROR);
    assert_int_equal(token.span.end, 3);
}

TEST(strings_and_names_are_decoded)
{
    static const char *const cases[][2] = {
        {"'a''b\\'c'", "a'b'c"}, {"'\\x41\\n\\\\'", "A\n\\"}, {"'\\d\\%'", "\\d\\%"},
        {"'a\\Nb'", "ab"},       {"`a``b`", "a`b"},           {"$x$\\n$x$", "\\n"},
        {"x'141'", "\x01\x41"},  {"b'1000001'", "A"},         {"\u2018\\n\u2019", "\\n"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        SqlLexer lexer = lexer_of(t, cases[i][0]);
        EXPECT_TEXT(sql_token_value(t->arena, sql_scan(&lexer), NULL), cases[i][1]);
    }
}
