/* text.h: NUL-terminated UTF-8 text. Nothing here depends on the locale. */
#pragma once

#include "base/list.h"

char *text_copy(Arena *arena, const char *text); /* NULL for NULL */
char *text_copy_bytes(Arena *arena, const char *bytes, size_t length);
char *text_format(Arena *arena, const char *form, ...) PRINTF_LIKE(2, 3);

/* These two accept NULL, which equals only NULL. Case is that of ASCII letters. */
bool text_equal(const char *a, const char *b);
bool text_equal_any_case(const char *a, const char *b);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* [A-Za-z_][A-Za-z0-9_]* */
bool text_is_identifier(const char *text);

/* [A-Za-z0-9_] */
bool text_is_name_byte(char byte);

char *text_trim(Arena *arena, const char *text);
char *text_lower(Arena *arena, const char *text);
char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement);

/* The non-empty runs of `text` between any of the bytes in `separators`. */
Strings text_split(Arena *arena, const char *text, const char *separators);

/* Reads an optional '-' and decimal digits, and nothing else. False if that overflows. */
bool text_to_integer(const char *text, int64_t *value);

/* "1 model", "1,204 models". The plural is the noun plus 's'. */
char *text_counted(Arena *arena, uint64_t count, const char *noun);

/* "'a'", "'a' and 'b'", "'a', 'b', ... and 12 more". */
char *text_name_list(Arena *arena, const Strings *names);

/* "1,204". */
char *text_grouped(Arena *arena, uint64_t number);

/* "512 B", "1.5 GiB". */
char *text_size(Arena *arena, int64_t bytes);

/* Two lower-case digits for each byte. */
char *text_hex(Arena *arena, const unsigned char *bytes, size_t length);

/* The candidate that `word` is probably a misspelling of, or NULL. */
const char *text_closest(const char *word, const Strings *candidates);

/* The length of the valid UTF-8 character that starts the `available` bytes, or 0. */
size_t utf8_length(const char *bytes, size_t available);

/* The number of characters in `length` bytes. */
size_t utf8_count(const char *bytes, size_t length);

/* `text` with each invalid byte replaced by U+FFFD. */
char *utf8_repair(Arena *arena, const char *text);

/* The text as a number; 0 if it is NULL or something else. */
int64_t text_integer(const char *text);
