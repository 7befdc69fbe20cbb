#include "test.h"

#include "base/json.h"
#include "project/formats.h"
#include "project/header.h"

static const Document *document(Test *t, const char *text)
{
    return document_new(t->arena, "file", text);
}

static const char *as_json(Test *t, const Value *value)
{
    return value ? json_to_line(t->arena, value_to_json(value)) : test_findings(t);
}

static const char *header_json(Test *t, const char *text)
{
    Header header = {0};
    header_parse(t->diags, span_whole(document(t, text)), "MODEL", &header);
    return as_json(t, header.entries);
}

TEST(a_header_is_a_tree_of_values)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"MODEL();", "{}"},
        {"MODEL (,, a 1 b 2,, c [,x y,],) ;", "{\"a\":1,\"b\":2,\"c\":[\"x\",\"y\"]}"},
        {"MODEL (a [true false null True]);", "{\"a\":[true,false,null,\"True\"]}"},
        {"MODEL (a [+1 -2 1.5 .5 5.]);", "{\"a\":[1,-2,1.5,0.5,5.0]}"},
        {"MODEL (a [15m 1e3 . - b--c]);", "{\"a\":[\"15m\",\"1e3\",\".\",\"-\",\"b--c\"]}"},
        {"MODEL (a ['x\\n\\'' \"y);\nz\"]);", "{\"a\":[\"xn'\",\"y);\\nz\"]}"},
        {"MODEL (a ['it''s']);", "{\"a\":[\"it\",\"s\"]}"},
        {"MODEL (a [b(c 1) d (e 2) f]);", "{\"a\":[{\"b\":{\"c\":1}},{\"d\":{\"e\":2}},\"f\"]}"},
        {"MODEL (a 1, a 2);", "{\"a\":2}"},
        {"-- x\n/* y /* z */ */ MODEL /**/ (a -- );\n 1) -- w\n;", "{\"a\":1}"},
        {"MODEL\u00a0(a\u00a01);", "{\"a\":1}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        EXPECT_TEXT(header_json(t, cases[i].text), cases[i].want);
}

TEST(a_mistake_in_a_header_is_named_where_it_is)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"", "1:1: error: the file ends before"},
        {"MODEL", "1:6: error: expected '('"},
        {"MODEL (a: 1);", "1:9: error: expected a value, not ':'"},
        {"MODEL (a = 1);", "1:10: error: a header has no '='"},
        {"MODEL (a {b 1});", "1:10: error: expected a value, not '{'"},
        {"MODEL (a);", "1:8: error: 'a' has no value"},
        {"MODEL (a", "1:8: error: 'a' has no value"},
        {"MODEL ('a' 1);", "1:8: error: expected a key, not a string"},
        {"MODEL (a b'c');", "1:11: error: a quote in the middle"},
        {"MODEL (a 'b\\", "1:10: error: this string is never closed"},
        {"MODEL (a \u201cb\u201d);", "1:10: error: a typographic quote"},
        {"MODEL (a [b);", "1:10: error: this '[' is never closed"},
        {"MODEL (a (b 1);\nSELECT 1::Int8", "1:7: error: this '(' is never closed"},
        {"MODEL (a /* 1);", "1:10: error: this comment is never closed"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        t->diags->list.count = 0;
        EXPECT_CONTAINS(header_json(t, cases[i].text), cases[i].want);
    }
}

TEST(yaml_scalars_and_merges_follow_version_1_1)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"[yes, No, ON, off, yEs, y, 'yes']", "[true,false,true,false,\"yEs\",\"y\",\"yes\"]"},
        {"[~, Null, '', !!str 1]", "[null,null,\"\",\"1\"]"},
        {"[1_000, 0x1F, 010, -1.5, 1e3, 10.0.0.1, 09]",
         "[1000,31,8,-1.5,\"1e3\",\"10.0.0.1\",\"09\"]"},
        {"{on: 1, 2: 3}", "{\"2\":3,\"on\":1}"},
        {"[&a {x: 1}, &b {x: 2, y: 2, z: 2}, {z: 3, <<: [*a, *b]}]",
         "[{\"x\":1},{\"x\":2,\"y\":2,\"z\":2},{\"x\":1,\"y\":2,\"z\":3}]"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        EXPECT_TEXT(as_json(t, yaml_parse(t->diags, document(t, cases[i].text))), cases[i].want);
}

static uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 16;
}

/* The libraries see what users type half-way through an edit. */
TEST(any_toml_or_yaml_gives_a_value_or_an_error)
{
    static const char *const pieces[] = {
        "a",      "b.c",        " ",         "\n",   "\n  ", "=",        " = ", ": ",
        "- ",     "[",          "]",         "[[",   "]]",   "{",        "}",   ",",
        "\"",     "'",          "\\",        "#",    "1",    "-",        "0x",  "1e",
        ".",      "_",          "&a",        "*a",   "<<: ", "|",        "---", "?",
        "!",      "é",          "\"\"\"",    "'''",  "\\u0", "\x01",     "\t",  "\u2028",
        "\u3000", "2031-03-09", "T14:05:00", "true", "inf",  "password", "@",   "${",
    };
    uint32_t state = 1;
    for (int round = 0; round < 20000; round++) {
        Arena arena = {0};
        Buf text = {.arena = &arena};
        buf_add(&text, round % 4 < 2 ? "" : round % 2 ? "k = " : "k: ");
        for (uint32_t count = next_random(&state) % 12; count > 0; count--)
            buf_add(&text, pieces[next_random(&state) % COUNT(pieces)]);
        Diags diags = {.arena = &arena};
        const Document *input = document_new(&arena, "file", buf_text(&text));
        const Value *value = (round % 2 ? toml_parse : yaml_parse)(&diags, input);
        assert_int_equal(diags.errors, value == NULL);
        EACH(i, diags.list)
            diag_render(&(Buf){.arena = &arena}, diags.list.items[i], false);
        arena_free(&arena);
    }
}
