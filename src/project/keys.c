#include "project/keys.h"

#include "base/text.h"
#include "project/codes.h"

#include <ctype.h>
#include <string.h>

/* The keys that lead to a value, innermost first. They are joined only for a message. */
typedef struct Path {
    const struct Path *outer;
    const char *name; /* NULL for an item of a list */
    Span span;        /* of the key */
} Path;

static const char *path_text(Arena *arena, const Path *path)
{
    if (!path->outer)
        return path->name;
    if (!path->name)
        return path_text(arena, path->outer);
    return text_format(arena, "%s.%s", path_text(arena, path->outer), path->name);
}

bool duration_parse(const char *text, int64_t *seconds)
{
    static const char units[] = "smhd";
    static const int64_t factors[] = {1, 60, 3600, 86400};
    int64_t count = 0;
    const char *p = text;
    for (; isdigit((unsigned char)*p) && count < INT32_MAX; p++)
        count = count * 10 + (*p - '0');
    const char *unit = *p ? strchr(units, *p) : NULL;
    if (p == text || !unit || p[1])
        return false;
    *seconds = count * factors[unit - units];
    return true;
}

static Strings choices_of(Arena *arena, const Key *key)
{
    Strings choices = {0};
    for (const char *const *choice = key->choices; choice && *choice; choice++)
        PUSH(arena, choices, *choice);
    return choices;
}

/* What a value of this key must be. */
static const char *expectation(Arena *arena, const Key *key)
{
    static const char *const plain[] = {
        [KEY_ANY] = "a value",
        [KEY_STRING] = "text",
        [KEY_TEXT] = "text that is not blank",
        [KEY_NAME] = "a name of letters, digits and '_' that does not start with a digit",
        [KEY_DURATION] = "a duration above zero, such as 90s, 15m, 12h or 7d",
        [KEY_BOOL] = "true or false",
        [KEY_INTEGER] = "a whole number above zero",
        [KEY_PORT] = "a port number from 1 to 65535",
        [KEY_SCALAR] = "text, a number or a boolean",
        [KEY_LIST] = "a list",
        [KEY_TABLE] = "a mapping",
        [KEY_MAP] = "a mapping",
    };
    if (key->kind == KEY_CHOICE) {
        Strings choices = choices_of(arena, key);
        const char *last = choices.count ? choices.items[--choices.count] : "";
        return text_format(arena, "%s%s%s", strings_join(arena, &choices, ", "),
                           choices.count ? " or " : "", last);
    }
    if (key->allows_zero)
        return key->kind == KEY_INTEGER ? "a whole number, zero or more"
                                        : "a duration such as 0s, 15m, 12h or 7d";
    return key->allows_false ? "a mapping or false" : plain[key->kind];
}

static bool is_textual(const Key *key)
{
    return key->kind >= KEY_STRING && key->kind <= KEY_DURATION;
}

static bool has_right_type(const Key *key, const Value *value)
{
    if (is_textual(key))
        return value->kind == VALUE_STRING;
    switch (key->kind) {
    case KEY_BOOL:
        return value->kind == VALUE_BOOL;
    case KEY_INTEGER:
        return value->kind == VALUE_INTEGER;
    case KEY_PORT:
        return value->kind == VALUE_INTEGER || value->kind == VALUE_STRING;
    case KEY_SCALAR:
        return value_is_scalar(value) && value->kind != VALUE_NULL;
    case KEY_LIST:
        return value->kind == VALUE_LIST;
    case KEY_TABLE:
    case KEY_MAP:
        return value->kind == VALUE_MAP ||
               (key->allows_false && value->kind == VALUE_BOOL && !value->integer);
    default:
        return true;
    }
}

/* Checks the content of a scalar of the right type, and fills in its `integer`. */
static bool read_content(const Key *key, Value *value)
{
    switch (key->kind) {
    case KEY_TEXT:
        return *value->text;
    case KEY_NAME:
        return text_is_identifier(value->text);
    case KEY_CHOICE:
        for (value->integer = 0; key->choices[value->integer]; value->integer++) {
            if (text_equal(key->choices[value->integer], value->text))
                return true;
        }
        return false;
    case KEY_DURATION:
        return duration_parse(value->text, &value->integer) && value->integer >= !key->allows_zero;
    case KEY_INTEGER:
        return value->integer >= !key->allows_zero;
    case KEY_PORT:
        return text_to_integer(value->text, &value->integer) && value->integer >= 1 &&
               value->integer <= UINT16_MAX;
    default:
        return true;
    }
}

static Diag *report_value(const Reader *reader, const Path *path, const Value *value,
                          const char *expected, const char *found)
{
    return diag_error(reader->diags, CODE_BAD_VALUE, value->span, "%s'%s' must be %s%s%s",
                      path->name ? "" : "each item of ", path_text(reader->diags->arena, path),
                      expected, found ? ", not " : "", found ? found : "");
}

/* A table's first key is the one that matters most. */
static void hint_at_table(Diag *diag, const Key *key)
{
    const Key *first = key->keys;
    diag_hint(diag, "it is a mapping with the key '%s'%s%s", first->name,
              first->choices ? ", which is " : "",
              first->choices ? expectation(diag->arena, first) : "");
}

static void report_type(const Reader *reader, const Path *path, const Key *key, const Value *value)
{
    Arena *arena = reader->diags->arena;
    bool is_call = value->kind == VALUE_MAP && value->is_bare;
    bool wants_text = key->kind == KEY_STRING || key->kind == KEY_TEXT;
    Diag *diag = report_value(reader, path, value, wants_text ? "text" : expectation(arena, key),
                              is_call                     ? "a word with brackets"
                              : value->kind == VALUE_BOOL ? value->text
                                                          : value_kind_name(value));
    if (wants_text && is_call)
        diag_hint(diag, "put it in quotes: \"%s\"", span_text(arena, value->span));
    else if (wants_text && value_is_scalar(value))
        diag_hint(diag, "put it in quotes");
    else if (wants_text && !path->name && value->kind == VALUE_MAP)
        diag_hint(diag, "if it is meant as text, such as JSON, put it in 'single quotes'");
    else if (key->kind == KEY_TABLE && key->keys->required)
        hint_at_table(diag, key);
    else if (key->kind == KEY_LIST && value_is_scalar(value))
        diag_hint(diag, "a list of one item needs its [brackets] too");
}

static const Value *read_scalar(const Reader *reader, const Path *path, const Key *key,
                                const Value *value)
{
    Arena *arena = reader->diags->arena;
    Value *copy = NEW(arena, Value);
    *copy = *value;
    if (is_textual(key) && key->kind != KEY_STRING)
        copy->text = text_trim(arena, value->text);
    const char *expected = !read_content(key, copy) ? expectation(arena, key)
                           : key->check             ? key->check(copy)
                                                    : NULL;
    if (!expected)
        return copy;
    /* Only kinds that never hold a secret repeat the value. */
    bool shows_value = key->kind >= KEY_NAME && key->kind <= KEY_DURATION;
    Diag *diag = report_value(reader, path, value, expected,
                              shows_value ? text_format(arena, "'%.80s'", copy->text) : NULL);
    Strings choices = choices_of(arena, key);
    if (choices.count)
        diag_suggest(diag, copy->text, &choices);
    return NULL;
}

static const Value *read_value(const Reader *reader, const Path *path, const Key *key,
                               const Value *value);

static const Value *read_collection(const Reader *reader, const Path *path, const Key *key,
                                    const Value *value)
{
    Arena *arena = reader->diags->arena;
    if (key->not_empty && value->entries.count == 0) {
        diag_error(reader->diags, CODE_BAD_VALUE, value->span, "'%s' cannot be empty",
                   path_text(arena, path));
        return NULL;
    }
    if (!key->each)
        return value;
    Value *copy = value_new(arena, value->kind, value->span, NULL);
    EACH(i, value->entries) {
        Entry entry = value->entries.items[i];
        if (key->named && !text_is_identifier(entry.key)) {
            diag_error(reader->diags, CODE_BAD_NAME, entry.key_span,
                       "'%s' in '%s' is not a name of letters, digits and '_'", entry.key,
                       path_text(arena, path));
            continue;
        }
        Path inner = {path, entry.key, entry.key ? entry.key_span : entry.value->span};
        entry.value = read_value(reader, &inner, key->each, entry.value);
        value_add(arena, copy, entry);
    }
    return copy;
}

static bool applies(const Reader *reader, const Key *key)
{
    return !key->only || key->only & reader->variant;
}

static const Key *find_key(const Key *keys, const char *name)
{
    while (keys->name && !text_equal(keys->name, name))
        keys++;
    return keys->name ? keys : NULL;
}

/* Returns the key that was probably meant, or NULL. */
static const char *report_unknown(const Reader *reader, const Path *path, const Key *keys,
                                  const Entry *entry)
{
    Arena *arena = reader->diags->arena;
    Strings known = {0};
    for (const Key *key = keys; key->name; key++) {
        if (applies(reader, key))
            PUSH(arena, known, key->name);
    }
    Diag *diag = diag_error(
        reader->diags, CODE_UNKNOWN_KEY, entry->key_span, "%s has no key '%s'",
        path ? text_format(arena, "'%s'", path_text(arena, path)) : reader->subject, entry->key);
    if (!diag_suggest(diag, entry->key, &known) && known.count)
        diag_hint(diag, "its keys are: %s", strings_join(arena, &known, ", "));
    return text_closest(entry->key, &known);
}

static void check_required(const Reader *reader, const Path *path, const Key *keys, Value *map)
{
    Arena *arena = reader->diags->arena;
    Span span = path && path->span.document ? path->span : map->span;
    for (const Key *key = keys; key->name; key++) {
        if (!key->required || key->optional & reader->variant || !applies(reader, key) ||
            value_entry(map, key->name))
            continue;
        Diag *diag = diag_error(
            reader->diags, CODE_MISSING_KEY, span, "%s needs '%s'",
            path ? text_format(arena, "'%s'", path_text(arena, path)) : reader->subject, key->name);
        if (key->kind == KEY_CHOICE)
            diag_hint(diag, "it is %s", expectation(arena, key));
        else if (key->kind == KEY_TABLE)
            hint_at_table(diag, key);
        value_add(arena, map,
                  (Entry){key->name, span, value_new(arena, VALUE_INVALID, span, NULL)});
    }
}

static const Value *read_table(const Reader *reader, const Path *path, const Key *keys,
                               const Value *map)
{
    Arena *arena = reader->diags->arena;
    Value *copy = value_new(arena, VALUE_MAP, map->span, NULL);
    EACH(i, map->entries) {
        Entry entry = map->entries.items[i];
        const Key *key = find_key(keys, entry.key);
        Path inner = {path, entry.key, entry.key_span};
        if (!key) {
            /* The key that was meant counts as given, so that its absence is not a second error. */
            entry.key = report_unknown(reader, path, keys, &entry);
            entry.value = value_new(arena, VALUE_INVALID, entry.key_span, NULL);
            if (entry.key && !value_entry(map, entry.key))
                value_add(arena, copy, entry);
        } else if (entry.value->kind == VALUE_NULL || key->ignored & reader->variant) {
            continue;
        } else if (!applies(reader, key)) {
            diag_error(reader->diags, CODE_UNKNOWN_KEY, entry.key_span, "%s cannot have '%s'",
                       reader->subject, path_text(arena, &inner));
        } else {
            entry.value = read_value(reader, &inner, key, entry.value);
            value_add(arena, copy, entry);
        }
    }
    check_required(reader, path, keys, copy);
    return copy;
}

static const Value *read_value(const Reader *reader, const Path *path, const Key *key,
                               const Value *value)
{
    if (key->interpolated && reader->variables)
        value = variables_interpolate(reader->variables, reader->diags, value);
    const Value *result = NULL;
    if (value->kind == VALUE_INVALID || (key->kind == KEY_ANY && !key->check))
        result = value;
    else if (!has_right_type(key, value))
        report_type(reader, path, key, value);
    else if (key->kind < KEY_LIST || value->kind == VALUE_BOOL)
        result = read_scalar(reader, path, key, value);
    else if (key->kind == KEY_TABLE)
        result = read_table(reader, path, key->keys, value);
    else
        result = read_collection(reader, path, key, value);
    return result ? result : value_new(reader->diags->arena, VALUE_INVALID, value->span, NULL);
}

const Value *keys_read(const Reader *reader, const Value *map, const Key *keys)
{
    if (map->kind == VALUE_MAP || map->kind == VALUE_NULL)
        return read_table(reader, NULL, keys, map);
    diag_error(reader->diags, CODE_BAD_VALUE, map->span, "%s must be a mapping, not %s",
               reader->subject, value_kind_name(map));
    return value_new(reader->diags->arena, VALUE_INVALID, map->span, NULL);
}

const Value *key_read(const Reader *reader, const Value *value, const Key *key)
{
    return value ? read_value(reader, &(Path){.name = key->name}, key, value) : NULL;
}
