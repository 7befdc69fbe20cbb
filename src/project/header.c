#include "project/header.h"

#include "base/text.h"
#include "project/codes.h"
#include "project/formats.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Diags *diags;
    Span rest; /* what has not been read yet */
    bool allows_sets;
    int open_calls; /* how many "word (" are around what comes next */
} HeaderParser;

static const char *next_bytes(Span text)
{
    return text.document->text + text.start;
}

static bool starts_with(Span text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.end - text.start >= length && memcmp(next_bytes(text), prefix, length) == 0;
}

/* The length of the white space character that `text` starts with, or 0. Text pasted from a web
 * page brings Unicode's spaces along. */
static uint32_t space_length(Span text)
{
    static const char *const spaces[] = {
        "\u00a0", "\u2002", "\u2003", "\u2007", "\u2009", "\u200a",
        "\u200b", "\u2028", "\u202f", "\u2060", "\u3000", "\ufeff",
    };
    unsigned char first = text.start < text.end ? (unsigned char)*next_bytes(text) : 0;
    for (size_t i = 0; first >= 0x80 && i < COUNT(spaces); i++) {
        if (starts_with(text, spaces[i]))
            return (uint32_t)strlen(spaces[i]);
    }
    return isspace(first) ? 1 : 0;
}

/* The length of the comment that `text` starts with; 0 if there is none or it is not closed. */
static uint32_t comment_length(Span text)
{
    Span rest = text;
    if (starts_with(text, "--") || starts_with(text, "# ")) {
        const char *newline = memchr(next_bytes(text), '\n', text.end - text.start);
        return newline ? (uint32_t)(newline - next_bytes(text)) : text.end - text.start;
    }
    for (size_t depth = 0; rest.start < rest.end && (depth > 0 || starts_with(rest, "/*"));) {
        int change = starts_with(rest, "/*") - starts_with(rest, "*/");
        rest.start += change ? 2 : 1;
        depth += (size_t)change;
        if (depth == 0)
            return rest.start - text.start;
    }
    return 0;
}

Span header_skip_blank(Span text)
{
    for (uint32_t length; (length = space_length(text)) || (length = comment_length(text));)
        text.start += length;
    return text;
}

/* The next byte that matters, or NUL at the end. */
static char peek(HeaderParser *parser)
{
    parser->rest = header_skip_blank(parser->rest);
    return (char)(parser->rest.start < parser->rest.end ? *next_bytes(parser->rest) : '\0');
}

static Span take(HeaderParser *parser, uint32_t length)
{
    Span taken = {parser->rest.document, parser->rest.start, parser->rest.start + length};
    parser->rest.start += length;
    return taken;
}

static Value *refuse(HeaderParser *parser, Span span, const char *problem, const char *hint)
{
    diag_error(parser->diags, CODE_HEADER_SYNTAX, span, "%s", problem)->hint = hint;
    return NULL;
}

static bool is_delimiter(char byte)
{
    return strchr("()[]{},:", byte) != NULL;
}

/* Reports the delimiter that comes next. */
static Value *refuse_delimiter(HeaderParser *parser, const char *expected)
{
    char found = peek(parser);
    const char *hint = found == ':'   ? "write 'key value' without a colon; quote text that has one"
                       : found == '{' ? "write a mapping as (key value, ...) and a list as [a, b]"
                                      : NULL;
    return refuse(parser, take(parser, found ? 1 : 0),
                  found
                      ? text_format(parser->diags->arena, "expected %s, not '%c'", expected, found)
                      : text_format(parser->diags->arena, "expected %s", expected),
                  hint);
}

/* Reports and returns false if the word has a quote in it. */
static bool read_word(HeaderParser *parser, Span *word)
{
    *word = take(parser, 0);
    if (starts_with(parser->rest, "/*"))
        return refuse(parser, take(parser, 2), "this comment is never closed", NULL);
    for (; parser->rest.start < parser->rest.end; word->end = ++parser->rest.start) {
        char byte = *next_bytes(parser->rest);
        if (is_delimiter(byte) || space_length(parser->rest))
            break;
        if (byte == '"' || byte == '\'')
            return refuse(parser, take(parser, 1), "a quote in the middle of a word",
                          "put a space before a string, and quotes around all of it");
        if (starts_with(parser->rest, "\u201c") || starts_with(parser->rest, "\u2018"))
            return refuse(parser, take(parser, 3), "a typographic quote cannot open a string",
                          "use the straight quote \"");
    }
    return true;
}

static Value *read_string(HeaderParser *parser)
{
    Span open = take(parser, 1);
    const char *text = open.document->text;
    uint32_t close = open.end;
    while (close < parser->rest.end && text[close] != text[open.start])
        close += text[close] == '\\' ? 2 : 1;
    if (close >= parser->rest.end)
        return refuse(parser, open, "this string is never closed", NULL);

    char *content = arena_alloc(parser->diags->arena, close - open.start), *out = content;
    for (uint32_t at = open.end; at < close; at++) {
        at += text[at] == '\\';
        *out++ = text[at];
    }
    parser->rest.start = close + 1;
    return value_new(parser->diags->arena, VALUE_STRING,
                     (Span){open.document, open.start, close + 1}, content);
}

static Value *word_value(Arena *arena, Span span)
{
    static const char digits[] = "0123456789";
    const char *text = span_text(arena, span), *number = text + (*text == '+' || *text == '-');
    size_t whole = strspn(number, digits);
    size_t fraction = number[whole] == '.' ? strspn(number + whole + 1, digits) : 0;
    bool is_number = whole + fraction > 0 && !number[whole + (number[whole] == '.') + fraction];

    Value *value = value_new(arena, is_number ? VALUE_FLOAT : VALUE_STRING, span, text);
    value->is_bare = true;
    if (is_number && text_to_integer(text + (*text == '+'), &value->integer)) {
        value->kind = VALUE_INTEGER;
    } else if (text_equal(text, "true") || text_equal(text, "false")) {
        value->kind = VALUE_BOOL;
        value->integer = *text == 't';
    } else if (text_equal(text, "null")) {
        value->kind = VALUE_NULL;
    }
    return value;
}

static Value *read_value(HeaderParser *parser, int depth);

static Value *refuse_unclosed(HeaderParser *parser, Span open)
{
    Arena *arena = parser->diags->arena;
    return refuse(parser, open, text_format(arena, "this '%c' is never closed", *next_bytes(open)),
                  NULL);
}

/* Without this, a forgotten bracket would be reported somewhere in the query. */
static bool header_seems_over(HeaderParser *parser)
{
    const char *text = parser->rest.document->text;
    char next = peek(parser);
    uint32_t before = parser->rest.start;
    while (before > 0 && isspace((unsigned char)text[before - 1]))
        before--;
    bool query_starts = starts_with(parser->rest, "SELECT") || starts_with(parser->rest, "WITH");
    return !next || next == ';' || (query_starts && before > 0 && text[before - 1] == ';');
}

static bool read_entry(HeaderParser *parser, Value *map, int depth)
{
    Arena *arena = parser->diags->arena;
    char first = peek(parser);
    Span key;
    if (first == '"' || first == '\'')
        return refuse(parser, take(parser, 1), "expected a key, not a string",
                      "keys have no quotes; several values go in a list, [a, b]");
    if (is_delimiter(first))
        return refuse_delimiter(parser, "a key");
    if (!read_word(parser, &key))
        return false;
    const char *name = span_text(arena, key);
    if (peek(parser) == '=' || strchr(name, '='))
        return refuse(parser, peek(parser) == '=' ? take(parser, 1) : key,
                      "a header has no '=' between a key and its value", "write 'key value'");
    if (strchr(",)]", peek(parser)))
        return refuse(parser, key, text_format(arena, "'%s' has no value", name),
                      map->entries.count ? "a value with spaces needs \"quotes\""
                      : depth > 0 && !parser->open_calls
                          ? "parentheses hold keys and values; a list is [a, b]"
                          : NULL);
    const Value *value = read_value(parser, depth + 1);
    if (value)
        value_add_written(parser->diags, map, (Entry){name, key, value});
    return value != NULL;
}

static bool read_item(HeaderParser *parser, Value *list, int depth)
{
    const Value *item = read_value(parser, depth + 1);
    if (item)
        value_add(parser->diags->arena, list, (Entry){.value = item});
    return item != NULL;
}

static Value *read_brackets(HeaderParser *parser, ValueKind kind, char close, int depth)
{
    Span open = take(parser, 1);
    if (depth >= VALUE_DEPTH_LIMIT) {
        report_too_deep(parser->diags, open);
        return NULL;
    }
    Value *value = value_new(parser->diags->arena, kind, open, NULL);
    for (char next; (next = peek(parser)) != close;) {
        if (next == ',')
            take(parser, 1);
        else if (header_seems_over(parser) || (kind != VALUE_MAP && next == ')'))
            return refuse_unclosed(parser, open);
        else if (!(kind == VALUE_MAP ? read_entry : read_item)(parser, value, depth))
            return NULL;
    }
    value->span.end = take(parser, 1).end;
    return value;
}

/* WORD "(" entries ")" */
static Value *read_call(HeaderParser *parser, Span word, int depth)
{
    Arena *arena = parser->diags->arena;
    parser->open_calls++;
    const Value *arguments = read_brackets(parser, VALUE_MAP, ')', depth + 1);
    parser->open_calls--;
    if (!arguments) {
        Diag *diag = parser->diags->list.items[parser->diags->list.count - 1];
        if (text_equal(diag->code, CODE_HEADER_SYNTAX) && !diag->hint)
            diag_hint(diag, "if this is SQL, put it in quotes: \"%s(...)\"",
                      span_text(arena, word));
        return NULL;
    }
    Value *call = value_new(arena, VALUE_MAP, span_cover(word, arguments->span), NULL);
    call->is_bare = true;
    value_add(arena, call, (Entry){span_text(arena, word), word, arguments});
    return call;
}

static Value *read_value(HeaderParser *parser, int depth)
{
    char first = peek(parser);
    if (first == '"' || first == '\'')
        return read_string(parser);
    if (first == '(')
        return read_brackets(parser, VALUE_MAP, ')', depth);
    if (first == '[')
        return read_brackets(parser, VALUE_LIST, ']', depth);
    if (first == '{' && parser->allows_sets)
        return read_brackets(parser, VALUE_SET, '}', depth);
    if (is_delimiter(first))
        return refuse_delimiter(parser, "a value");
    Span word;
    if (!read_word(parser, &word))
        return NULL;
    return peek(parser) == '(' ? read_call(parser, word, depth)
                               : word_value(parser->diags->arena, word);
}

static const char *hint_for_missing_header(const char *word, const char *keyword)
{
    if (text_equal_any_case(word, keyword))
        return "the keyword is upper case";
    if (text_equal(keyword, "AUDIT"))
        return "put AUDIT (severity error); or AUDIT (severity warning); before the query";
    return text_equal(keyword, "MODEL")
               ? "put MODEL (order_by [column]); before a table's query, or MODEL (kind view); "
                 "before a view's"
               : NULL;
}

static bool read_keyword(HeaderParser *parser, const char *keyword, Span *span)
{
    Arena *arena = parser->diags->arena;
    if (!peek(parser))
        return refuse(parser, take(parser, 0),
                      text_format(arena, "the file ends before any header '%s (...);'", keyword),
                      "delete the file if it is not needed");
    if (starts_with(parser->rest, "/*"))
        return refuse(parser, take(parser, 2), "this comment is never closed", NULL);
    uint32_t length = 0;
    while (length < parser->rest.end - parser->rest.start &&
           isalnum((unsigned char)next_bytes(parser->rest)[length]))
        length++;
    *span = take(parser, length);
    const char *word = span_text(arena, *span);
    if (text_equal(word, keyword))
        return peek(parser) == '(' || refuse_delimiter(parser, "'('");
    return refuse(parser, *span,
                  text_format(arena, "expected the header '%s (...);' here", keyword),
                  hint_for_missing_header(word, keyword));
}

bool header_parse(Diags *diags, Span text, const char *keyword, Header *header)
{
    bool is_declaration = text_equal(keyword, "CONSTANT") || text_equal(keyword, "ENUM");
    HeaderParser parser = {diags, text, .allows_sets = is_declaration};
    Span span;
    Value *entries =
        read_keyword(&parser, keyword, &span) ? read_brackets(&parser, VALUE_MAP, ')', 0) : NULL;
    if (!entries)
        return false;
    Span close = {text.document, entries->span.end - 1, entries->span.end};
    if (peek(&parser) != ';')
        return refuse(&parser, close, "the header ends here, but no ';' follows", NULL);
    take(&parser, 1);
    entries->span = span;
    *header = (Header){entries, parser.rest};
    return true;
}
