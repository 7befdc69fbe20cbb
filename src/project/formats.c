/* What the TOML and YAML readers share: positions, and keeping secrets out of excerpts. */
#include "project/formats.h"

#include "base/text.h"
#include "project/codes.h"

#include <ctype.h>
#include <string.h>

bool name_is_secret(const char *name)
{
    static const char *const words[] = {"credential", "key_pem", "password", "private_key",
                                        "sasl",       "secret",  "token"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasestr(name, words[i]))
            return true;
    }
    return false;
}

static bool is_key_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}

/* A misspelt key is the very line that a finding shows, so near misses count too. */
static bool key_hides_value(const char *bytes, size_t length)
{
    char key[128] = "";
    memcpy(key, bytes, length < sizeof key ? length : sizeof key - 1);
    static const char *names[] = {"password", "pass", "pwd"};
    const Strings near = {names, 1, 1};
    const char *last_word = strrchr(key, '_') ? strrchr(key, '_') + 1 : key;
    if (text_equal(key, "password_env"))
        return false;
    return name_is_secret(key) || text_closest(last_word, &near) ||
           text_equal_any_case(last_word, names[1]) || text_equal_any_case(last_word, names[2]);
}

/* The end of the value that starts at `value`, erring on the long side: the end of its line, or of
 * a TOML multi-line string, or of the more deeply indented YAML lines that continue it. */
static char *value_end(char *value, size_t indent, bool is_yaml)
{
    if (text_starts_with(value, "\"\"\"") || text_starts_with(value, "'''")) {
        char *close = strstr(value + 3, *value == '"' ? "\"\"\"" : "'''");
        return close ? close : value + strlen(value);
    }
    char *end = value + strcspn(value, "\n");
    while (is_yaml && *end && strspn(end + 1, " ") > indent)
        end += 1 + strcspn(end + 1, "\n");
    return end;
}

/* True for a value that is one ${...} token and nothing more: the secret is elsewhere. */
static bool is_lone_token(const char *value)
{
    value += *value == '"' || *value == '\'';
    if (!text_starts_with(value, "${"))
        return false;
    value += strcspn(value, "}\n");
    return *value == '}' && strchr("\"'\n", value[1]);
}

static void star_out(char *start, const char *end)
{
    for (char *p = start; p < end; p++) {
        if (!strchr("\n\"'", *p))
            *p = '*';
    }
}

/* The user:password in user:password@host. */
static void hide_logins(char *text)
{
    for (char *at = text; (at = strchr(at, '@')); at++) {
        char *start = at;
        while (start > text && !strchr(" \t\n\"'@", start[-1]))
            start--;
        if (!memchr(start, '{', (size_t)(at - start)))
            star_out(start, at);
    }
}

/* Works on the text alone, because a file that does not parse needs it most. */
static const Document *hide_secrets(Arena *arena, const Document *document)
{
    char *text = text_copy(arena, document->text), *line = text;
    char *line_content = text + strspn(text, " \t");
    for (char *p = text; *p;) {
        char *key = p;
        while (is_key_byte(*p))
            p++;
        if (p == key) {
            if (*p++ == '\n') {
                line = p;
                line_content = p + strspn(p, " \t");
            }
            continue;
        }
        char *sign = p + strspn(p, "\"' \t");
        bool has_sign = *sign == '=' || *sign == ':';
        if (!(has_sign || key == line_content) || !key_hides_value(key, (size_t)(p - key)))
            continue;
        char *value = has_sign ? sign + 1 + strspn(sign + 1, " \t") : p;
        if (is_lone_token(value))
            continue;
        p = value_end(value, (size_t)(key - line), *sign == ':');
        star_out(value, p);
    }
    hide_logins(text);
    return document_new(arena, document->path, text);
}

Locator locator_make(Arena *arena, const Document *document)
{
    Locator locator = {.shown = hide_secrets(arena, document)};
    locator.offsets.items = NEW_ARRAY(arena, uint32_t, document->length + 1);
    PUSH(arena, locator.line_firsts, 0);
    for (uint32_t at = 0; at <= document->length; at++) {
        if (((unsigned char)document->text[at] & 0xc0) != 0x80)
            locator.offsets.items[locator.offsets.count++] = at;
        if (document->text[at] == '\n')
            PUSH(arena, locator.line_firsts, (uint32_t)locator.offsets.count);
    }
    return locator;
}

Span locator_span(const Locator *locator, size_t start, size_t end)
{
    size_t last = locator->offsets.count - 1;
    start = start < last ? start : last;
    end = end < start ? start : end < last ? end : last;
    return (Span){locator->shown, locator->offsets.items[start], locator->offsets.items[end]};
}

size_t locator_index(const Locator *locator, size_t line, size_t column)
{
    if (line == 0 || column == 0)
        return 0;
    if (line > locator->line_firsts.count)
        return locator->offsets.count;
    return locator->line_firsts.items[line - 1] + column - 1;
}

void report_too_deep(Diags *diags, Span span)
{
    diag_error(diags, CODE_INPUT_LIMIT, span, "values are nested more than %d deep",
               VALUE_DEPTH_LIMIT);
}
