#include "sql/lexer.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Each `$tag$` without a partner costs a search to the end of the text, so their number is bound.
 */
enum { MAX_UNCLOSED_HEREDOCS = 100 };

#define OPEN_SINGLE "\xE2\x80\x98"
#define CLOSE_SINGLE "\xE2\x80\x99"
#define OPEN_DOUBLE "\xE2\x80\x9C"
#define CLOSE_DOUBLE "\xE2\x80\x9D"
#define MINUS_SIGN "\xE2\x88\x92"

/* The byte `ahead` places on, or 0 past the end. */
static unsigned char peek(const SqlLexer *lexer, uint32_t ahead)
{
    return lexer->end - lexer->at > ahead ? (unsigned char)lexer->document->text[lexer->at + ahead]
                                          : 0;
}

static bool take(SqlLexer *lexer, const char *text)
{
    uint32_t length = 0;
    for (; text[length]; length++) {
        if (peek(lexer, length) != (unsigned char)text[length])
            return false;
    }
    lexer->at += length;
    return true;
}

/* Moves past the next `length` bytes that equal `bytes`. False, and no move, if there are none. */
static bool take_through(SqlLexer *lexer, const char *bytes, size_t length)
{
    const char *text = lexer->document->text;
    const char *found = memmem(text + lexer->at, lexer->end - lexer->at, bytes, length);
    if (found)
        lexer->at = (uint32_t)((size_t)(found - text) + length);
    return found;
}

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_binary_digit(int c)
{
    return c == '0' || c == '1';
}

static bool is_hex_digit(int c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static bool is_word_byte(int c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The length of the space character that comes next, or 0. */
static uint32_t space_length(const SqlLexer *lexer)
{
    int first = peek(lexer, 0);
    if (first < 0x80)
        return first == ' ' || (first >= '\t' && first <= '\r');
    int second = peek(lexer, 1), third = peek(lexer, 2);
    if (first == 0xC2)
        return second == 0x85 || second == 0xA0 ? 2 : 0;
    if ((first & 0xF0) != 0xE0 || (second & 0xC0) != 0x80 || (third & 0xC0) != 0x80)
        return 0;
    int c = (first & 0x0F) << 12 | (second & 0x3F) << 6 | (third & 0x3F);
    bool is_space = c == 0x180E || (c >= 0x2000 && c <= 0x200D) || c == 0x2028 || c == 0x2029 ||
                    c == 0x202F || c == 0x205F || c == 0x2060 || c == 0x3000 || c == 0xFEFF;
    return is_space ? 3 : 0;
}

static bool take_spaces(SqlLexer *lexer)
{
    uint32_t start = lexer->at;
    for (uint32_t length; (length = space_length(lexer));)
        lexer->at += length;
    return lexer->at > start;
}

static SqlTokenKind unclosed(SqlLexer *lexer)
{
    lexer->at = lexer->end;
    return TOKEN_ERROR;
}

static SqlTokenKind scan_quoted(SqlLexer *lexer, SqlTokenKind kind)
{
    int quote = peek(lexer, 0);
    for (lexer->at++; lexer->at < lexer->end; lexer->at++) {
        int c = peek(lexer, 0);
        if (c == '\\' || (c == quote && peek(lexer, 1) == quote)) {
            lexer->at++;
        } else if (c == quote) {
            lexer->at++;
            return kind;
        }
    }
    return unclosed(lexer);
}

static SqlTokenKind scan_line_comment(SqlLexer *lexer)
{
    if (take_through(lexer, "\n", 1))
        lexer->at--;
    else
        lexer->at = lexer->end;
    return TOKEN_COMMENT;
}

static SqlTokenKind scan_block_comment(SqlLexer *lexer)
{
    for (size_t depth = 1; lexer->at < lexer->end;) {
        if (take(lexer, "/*"))
            depth++;
        else if (!take(lexer, "*/"))
            lexer->at++;
        else if (--depth == 0)
            return TOKEN_COMMENT;
    }
    return TOKEN_ERROR;
}

/* Digits, with single underscores between them. */
static void take_digits(SqlLexer *lexer, bool (*is_valid)(int))
{
    while (is_valid(peek(lexer, 0))) {
        lexer->at++;
        if (peek(lexer, 0) == '_' && is_valid(peek(lexer, 1)))
            lexer->at++;
    }
}

static void take_exponent(SqlLexer *lexer, int letter)
{
    if ((peek(lexer, 0) | 0x20) != letter || !peek(lexer, 1))
        return;
    lexer->at++;
    if ((peek(lexer, 0) == '-' || peek(lexer, 0) == '+') && peek(lexer, 1))
        lexer->at++;
    take_digits(lexer, is_digit);
}

static SqlTokenKind scan_number(SqlLexer *lexer)
{
    uint32_t start = lexer->at;
    if (lexer->after_dot) {
        /* `t.1.2` is two tuple indexes. */
        take_digits(lexer, is_digit);
    } else {
        int base = peek(lexer, 0) == '0' ? peek(lexer, 1) | 0x20 : 0;
        bool is_hex = base == 'x' && is_hex_digit(peek(lexer, 2));
        if (is_hex || (base == 'b' && is_binary_digit(peek(lexer, 2))))
            lexer->at += 2;
        take_digits(lexer, is_hex ? is_hex_digit : is_digit);
        if (take(lexer, "."))
            take_digits(lexer, is_hex ? is_hex_digit : is_digit);
        take_exponent(lexer, is_hex ? 'p' : 'e');
    }
    if (!is_word_byte(peek(lexer, 0)))
        return TOKEN_NUMBER;

    /* A name may start with digits, as `1st` does; `1.5x` is neither number nor name. */
    while (is_word_byte(peek(lexer, 0)))
        lexer->at++;
    for (uint32_t i = start; i < lexer->at; i++) {
        if (!is_word_byte(lexer->document->text[i]))
            return TOKEN_ERROR;
    }
    return TOKEN_WORD;
}

static SqlTokenKind scan_dot(SqlLexer *lexer)
{
    lexer->at++;
    if (lexer->after_operand || !is_digit(peek(lexer, 0)))
        return TOKEN_SYMBOL;
    take_digits(lexer, is_digit);
    take_exponent(lexer, 'e');
    return TOKEN_NUMBER;
}

static SqlTokenKind scan_word(SqlLexer *lexer)
{
    int letter = peek(lexer, 0) | 0x20;
    if ((letter == 'x' || letter == 'b') && peek(lexer, 1) == '\'' && peek(lexer, 2)) {
        lexer->at += 2;
        while (letter == 'x' ? is_hex_digit(peek(lexer, 0)) : is_binary_digit(peek(lexer, 0)))
            lexer->at++;
        return take(lexer, "'") ? TOKEN_STRING : unclosed(lexer);
    }
    const char *text = lexer->document->text;
    uint32_t at = lexer->at;
    while (at < lexer->end && (is_word_byte(text[at]) || text[at] == '$'))
        at++;
    lexer->at = at;
    return TOKEN_WORD;
}

/* A heredoc if the `$tag$` comes again, otherwise a name. */
static SqlTokenKind scan_dollar(SqlLexer *lexer)
{
    uint32_t start = lexer->at, length = 1;
    while (is_word_byte(peek(lexer, length)))
        length++;
    if (peek(lexer, length) == '$') {
        lexer->at += length + 1;
        if (take_through(lexer, lexer->document->text + start, length + 1))
            return TOKEN_STRING;
        if (++lexer->unclosed_heredocs > MAX_UNCLOSED_HEREDOCS)
            return unclosed(lexer);
        lexer->at = start;
    }
    if (length > 1)
        return scan_word(lexer);
    lexer->at++;
    return TOKEN_SYMBOL;
}

static SqlTokenKind scan_other(SqlLexer *lexer)
{
    static const char *const long_symbols[] = {
        "->", "<=>", "<=", "<>", ">=", "!=", "==", "||", "@@", "\\G", MINUS_SIGN,
    };
    if (take(lexer, "--") || take(lexer, "//") || take(lexer, "# ") || take(lexer, "#!"))
        return scan_line_comment(lexer);
    if (take_spaces(lexer))
        return TOKEN_SPACE;
    if (take(lexer, "/*"))
        return scan_block_comment(lexer);
    if (take(lexer, OPEN_SINGLE))
        return take_through(lexer, CLOSE_SINGLE, 3) ? TOKEN_STRING : unclosed(lexer);
    if (take(lexer, OPEN_DOUBLE))
        return take_through(lexer, CLOSE_DOUBLE, 3) ? TOKEN_QUOTED : unclosed(lexer);
    for (size_t i = 0; i < COUNT(long_symbols); i++) {
        if (take(lexer, long_symbols[i]))
            return TOKEN_SYMBOL;
    }
    int c = peek(lexer, 0);
    size_t length = utf8_length(lexer->document->text + lexer->at, lexer->end - lexer->at);
    lexer->at += length ? (uint32_t)length : 1;
    return c && strchr("[]{};+-*/%=<>?^|@", c) ? TOKEN_SYMBOL : TOKEN_ERROR;
}

static SqlTokenKind scan(SqlLexer *lexer)
{
    if (lexer->at >= lexer->end)
        return TOKEN_END;
    int c = peek(lexer, 0);
    if (is_word_byte(c))
        return is_digit(c) ? scan_number(lexer) : scan_word(lexer);
    switch (c) {
    case '(':
    case ')':
    case ',':
        lexer->at++;
        return TOKEN_SYMBOL;
    case ':':
        lexer->at += peek(lexer, 1) == ':' ? 2 : 1;
        return TOKEN_SYMBOL;
    case '\'':
        return scan_quoted(lexer, TOKEN_STRING);
    case '"':
    case '`':
        return scan_quoted(lexer, TOKEN_QUOTED);
    case '.':
        return scan_dot(lexer);
    case '$':
        return scan_dollar(lexer);
    default:
        return scan_other(lexer);
    }
}

SqlLexer sql_lexer(Span text)
{
    return (SqlLexer){.document = text.document, .at = text.start, .end = text.end};
}

/* The token that was just scanned from `start`, which decides how the next one is read. */
static SqlToken significant_token(SqlLexer *lexer, SqlTokenKind kind, uint32_t start)
{
    int symbol = kind == TOKEN_SYMBOL ? lexer->document->text[start] : 0;
    lexer->after_dot = symbol == '.';
    lexer->after_operand = symbol == ')' || symbol == ']' || kind == TOKEN_WORD ||
                           kind == TOKEN_QUOTED || kind == TOKEN_NUMBER;
    return (SqlToken){kind, {lexer->document, start, lexer->at}};
}

SqlToken sql_scan(SqlLexer *lexer)
{
    uint32_t start = lexer->at;
    SqlTokenKind kind = scan(lexer);
    if (kind == TOKEN_SPACE || kind == TOKEN_COMMENT)
        return (SqlToken){kind, {lexer->document, start, lexer->at}};
    return significant_token(lexer, kind, start);
}

SqlToken sql_scan_significant(SqlLexer *lexer)
{
    uint32_t start;
    SqlTokenKind kind;
    do {
        while (peek(lexer, 0) == ' ' || peek(lexer, 0) == '\n')
            lexer->at++;
        start = lexer->at;
        kind = scan(lexer);
    } while (kind == TOKEN_SPACE || kind == TOKEN_COMMENT);
    return significant_token(lexer, kind, start);
}

bool sql_token_is(SqlToken token, const char *text)
{
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL)
        return false;
    const char *bytes = token.span.document->text + token.span.start;
    size_t length = token.span.end - token.span.start;
    if (bytes[0] == MINUS_SIGN[0])
        return strcmp(text, "-") == 0;
    return (bytes[0] | 0x20) == (text[0] | 0x20) && strncasecmp(bytes, text, length) == 0 &&
           text[length] == '\0';
}

static int digit_value(int c)
{
    return is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10;
}

/* Digits of `bits` bits each. If they do not fill their bytes, the first byte is the short one. */
static size_t decode_digits(char *out, const char *at, const char *end, int bits)
{
    size_t length = 0;
    for (int byte = 0; at < end; at++) {
        byte = byte << bits | digit_value(*at);
        if ((end - at - 1) % (8 / bits) == 0) {
            out[length++] = (char)byte;
            byte = 0;
        }
    }
    return length;
}

static size_t decode_escapes(char *out, const char *at, const char *end, char quote)
{
    static const char letters[] = "abefnrtv0", bytes[] = "\a\b\033\f\n\r\t\v";
    size_t length = 0;
    while (at < end) {
        char c = *at++;
        if (c == quote) {
            at++;
        } else if (c == '\\') {
            c = *at++;
            const char *letter = c ? strchr(letters, c) : NULL;
            if (c == 'N')
                continue;
            if (letter) {
                c = bytes[letter - letters];
            } else if (c == 'x' && end - at >= 2 && is_hex_digit(at[0]) && is_hex_digit(at[1])) {
                c = (char)(digit_value(at[0]) << 4 | digit_value(at[1]));
                at += 2;
            } else if ((unsigned char)c >= ' ' && !strchr("\\'\"`/=", c)) {
                /* An unknown escape keeps its backslash, for the sake of LIKE and regexps. */
                out[length++] = '\\';
            }
        }
        out[length++] = c;
    }
    return length;
}

char *sql_token_value(Arena *arena, SqlToken token, size_t *length)
{
    const char *at = token.span.document->text + token.span.start;
    size_t size = token.span.end - token.span.start;
    char *value = arena_alloc(arena, size + 1);
    if (token.kind != TOKEN_STRING && token.kind != TOKEN_QUOTED) {
        memcpy(value, at, size);
    } else if (is_word_byte(*at)) {
        size = decode_digits(value, at + 2, at + size - 1, (*at | 0x20) == 'x' ? 4 : 1);
    } else if (*at == '$' || *at == OPEN_SINGLE[0]) {
        size_t quote = *at == '$' ? strcspn(at + 1, "$") + 2 : 3;
        size -= 2 * quote;
        memcpy(value, at + quote, size);
    } else {
        size = decode_escapes(value, at + 1, at + size - 1, *at);
    }
    if (length)
        *length = size;
    return value;
}

const char *sql_token_problem(Arena *arena, SqlToken token)
{
    const char *text = span_text(arena, token.span);
    if (text[0] == '\'' || text[0] == '$' || text_starts_with(text, OPEN_SINGLE))
        return "a string that is never closed";
    if (text[0] == '"' || text[0] == '`' || text_starts_with(text, OPEN_DOUBLE))
        return "a quoted name that is never closed";
    if (text[0] == '/')
        return "a comment that is never closed";
    if (is_digit(text[0]))
        return "a malformed number";
    if (is_word_byte(text[0]))
        return "a malformed hexadecimal or binary string";
    if ((unsigned char)text[0] < ' ' || text[0] == 0x7F || !utf8_length(text, strlen(text)))
        return text_format(arena, "the stray byte 0x%02X", (unsigned char)text[0]);
    return text_format(arena, "the stray character '%s'", text);
}
