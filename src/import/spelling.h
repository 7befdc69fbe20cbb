/* spelling.h: text as a value in each kind of file. */
#pragma once

#include "base/list.h"

/* In double quotes, as YAML and TOML both read them. */
const char *spell_quoted(Arena *arena, const char *text);

/* Bare where YAML would read that as the same text. */
const char *spell_yaml(Arena *arena, const char *text);

/* For a model's header: a word or a string; and a list of those. */
const char *spell_header(Arena *arena, const char *text);
const char *spell_header_list(Arena *arena, const Strings *texts);

/* Whether it can be a key there, which has no quotes. */
bool is_header_key(const char *text);

/* The expressions of a sorting or primary key; "tuple()" alone for an empty one. */
Strings key_expressions(Arena *arena, const char *key);
