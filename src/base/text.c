#include "base/text.h"

#include "base/buf.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *text_copy_bytes(Arena *arena, const char *bytes, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    if (length > 0)
        memcpy(copy, bytes, length);
    return copy;
}

char *text_copy(Arena *arena, const char *text)
{
    return text ? text_copy_bytes(arena, text, strlen(text)) : NULL;
}

char *text_format(Arena *arena, const char *form, ...)
{
    Buf out = {.arena = arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&out, form, args);
    va_end(args);
    return buf_text(&out);
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? *a == *b && strcmp(a, b) == 0 : a == b;
}

bool text_equal_any_case(const char *a, const char *b)
{
    return a && b ? (*a | 0x20) == (*b | 0x20) && strcasecmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

bool text_is_identifier(const char *text)
{
    const char *p = text;
    while (text_is_name_byte(*p))
        p++;
    return p > text && !*p && !isdigit((unsigned char)*text);
}

char *text_trim(Arena *arena, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return text_copy_bytes(arena, text, length);
}

char *text_lower(Arena *arena, const char *text)
{
    char *lower = text_copy(arena, text);
    for (char *p = lower; *p; p++)
        *p = (char)tolower((unsigned char)*p);
    return lower;
}

char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement)
{
    Buf out = {.arena = arena};
    for (const char *found; *old && (found = strstr(text, old)); text = found + strlen(old)) {
        buf_bytes(&out, text, (size_t)(found - text));
        buf_add(&out, replacement);
    }
    buf_add(&out, text);
    return buf_text(&out);
}

Strings text_split(Arena *arena, const char *text, const char *separators)
{
    Strings parts = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        PUSH(arena, parts, text_copy_bytes(arena, text, length));
        text += length;
    }
    return parts;
}

bool text_to_integer(const char *text, int64_t *value)
{
    if (!isdigit((unsigned char)text[*text == '-']))
        return false;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || *end)
        return false;
    *value = number;
    return true;
}

char *text_grouped(Arena *arena, uint64_t number)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    Buf out = {.arena = arena};
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            buf_byte(&out, ',');
        buf_byte(&out, digits[i]);
    }
    return buf_text(&out);
}

char *text_counted(Arena *arena, uint64_t count, const char *noun)
{
    return text_format(arena, "%s %s%s", text_grouped(arena, count), noun, count == 1 ? "" : "s");
}

char *text_name_list(Arena *arena, const Strings *names)
{
    enum { MOST = 20 };
    size_t shown = names->count > MOST ? MOST : names->count;
    Buf out = {.arena = arena};
    for (size_t i = 0; i < shown; i++) {
        const char *separator = i == 0 ? "" : i + 1 == names->count ? " and " : ", ";
        buf_printf(&out, "%s'%s'", separator, names->items[i]);
    }
    if (shown < names->count)
        buf_printf(&out, " and %zu more", names->count - shown);
    return buf_text(&out);
}

enum { LONGEST_SUGGESTION = 80 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from one word to the other; swapping two neighbours is one edit, and case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_SUGGESTION + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replace = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = smaller(replace, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *text_closest(const char *word, const Strings *candidates)
{
    size_t length = strlen(word);
    if (length > LONGEST_SUGGESTION)
        return NULL;
    const char *best = NULL;
    size_t limit = smaller((length + 2) / 3, 4) + 1;
    EACH(i, *candidates) {
        const char *candidate = candidates->items[i];
        size_t other = strlen(candidate);
        if (other > LONGEST_SUGGESTION || other >= length + limit || length >= other + limit)
            continue;
        size_t distance = edit_distance(word, length, candidate, other);
        if (distance < limit && distance < length && strcmp(word, candidate) != 0) {
            best = candidate;
            limit = distance;
        }
    }
    return best;
}

size_t utf8_length(const char *bytes, size_t available)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (available == 0)
        return 0;
    unsigned char first = (unsigned char)bytes[0];
    if (first < 0x80)
        return 1;
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc0 || first > 0xf4 || length > available)
        return 0;
    uint32_t code = first & (0xffu >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | ((unsigned char)bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

size_t utf8_count(const char *bytes, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += ((unsigned char)bytes[i] & 0xc0) != 0x80;
    return count;
}

char *utf8_repair(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = utf8_length(text, (size_t)(end - text));
        if (length)
            buf_bytes(&out, text, length);
        else
            buf_add(&out, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    return buf_text(&out);
}

int64_t text_integer(const char *text)
{
    int64_t value = 0;
    return text && text_to_integer(text, &value) ? value : 0;
}

char *text_hex(Arena *arena, const unsigned char *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = arena_alloc(arena, length * 2 + 1);
    for (size_t i = 0; i < length; i++) {
        hex[i * 2] = digits[bytes[i] >> 4];
        hex[i * 2 + 1] = digits[bytes[i] & 15];
    }
    return hex;
}

char *text_size(Arena *arena, int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    return text_format(arena, "%.*f %s", unit > 0, size, units[unit]);
}
