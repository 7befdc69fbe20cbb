#include "project/variables.h"

#include "base/text.h"
#include "project/codes.h"
#include "project/formats.h"

#include <stdlib.h>
#include <string.h>

/* An environment variable that was wanted and is not set. */
typedef struct {
    const char *name;
    Span span;
} Unset;

typedef struct {
    const Value *written;
    const Value *resolved; /* NULL until then */
    bool is_resolving;
    Unset unset;
} Variable;

struct Variables {
    Map by_name;
    Value *all;
    /* getenv. Called through here, so that the linker can show that only loading reaches it. */
    char *(*environment)(const char *name);
    size_t produced; /* the weight of all that tokens were replaced with so far */
};

typedef struct {
    Variables *variables;
    Diags *diags;
    Unset *unset; /* where to note one while a variable is resolved; NULL makes it an error */
    int depth;
} Scope;

static const Value *expand(Scope scope, const Value *value);

static const Value *invalid(Scope scope, Span span)
{
    return value_new(scope.diags->arena, VALUE_INVALID, span, NULL);
}

static const Value *resolve(Scope scope, Variable *variable)
{
    if (!variable->resolved) {
        variable->is_resolving = true;
        scope.unset = &variable->unset;
        variable->resolved = expand(scope, variable->written);
        variable->is_resolving = false;
    }
    return variable->resolved;
}

/* False if that is an error here. */
static bool tolerate_unset(Scope scope, Unset unset, Span use)
{
    if (scope.unset) {
        *scope.unset = unset;
        return true;
    }
    Diag *diag = diag_error(scope.diags, CODE_INTERPOLATION, use,
                            "the environment variable %s is not set", unset.name);
    if (unset.span.document != use.document || unset.span.start != use.start)
        diag_note(diag, unset.span, "a variable reads it%s",
                  unset.span.document ? " here" : " in --vars");
    return false;
}

static const Value *read_environment(Scope scope, const char *name, Span span)
{
    Arena *arena = scope.diags->arena;
    const char *text = scope.variables->environment(name);
    if (!text && !tolerate_unset(scope, (Unset){name, span}, span))
        return NULL;
    return value_new(arena, VALUE_STRING, span,
                     text ? text : text_format(arena, "${ENV:%s}", name));
}

static void report_unknown(Scope scope, const char *name, Span span)
{
    if (strchr(name, ':')) {
        Diag *diag = diag_error(scope.diags, CODE_INTERPOLATION, span,
                                "'%.*s:' is not a prefix that a token can have",
                                (int)strcspn(name, ":"), name);
        diag_hint(diag, "write ${name} or ${ENV:NAME}; there is no syntax for a fallback");
        return;
    }
    Diag *diag =
        diag_error(scope.diags, CODE_INTERPOLATION, span, "there is no variable '%s'", name);
    if (!diag_suggest_key(scope.diags, diag, name, &scope.variables->by_name))
        diag_hint(diag, "define it under [vars], or write ${ENV:%s} to read the environment", name);
}

/* What the token ${name} stands for, or NULL after a mistake. */
static const Value *look_up(Scope scope, const char *name, Span span)
{
    if (text_starts_with(name, "ENV:"))
        return read_environment(scope, name + strlen("ENV:"), span);
    Variable *variable = map_get(&scope.variables->by_name, name);
    if (!variable) {
        report_unknown(scope, name, span);
        return NULL;
    }
    if (variable->is_resolving) {
        diag_error(scope.diags, CODE_INTERPOLATION, span, "the variable '%s' depends on itself",
                   name);
        return NULL;
    }
    const Value *value = resolve(scope, variable);
    if (variable->unset.name && !tolerate_unset(scope, variable->unset, span))
        return NULL;
    return value_is_valid(value) ? value : NULL;
}

/* Variables that each use the one before twice double in size at every step. */
static bool can_afford(Scope scope, const Value *value, Span span)
{
    bool was_within = scope.variables->produced <= VALUE_WEIGHT_LIMIT;
    scope.variables->produced += value->weight;
    if (was_within && scope.variables->produced > VALUE_WEIGHT_LIMIT)
        diag_error(scope.diags, CODE_INPUT_LIMIT, span,
                   "the variables expand to more than the limit of %d MiB",
                   VALUE_WEIGHT_LIMIT >> 20);
    return scope.variables->produced <= VALUE_WEIGHT_LIMIT;
}

static const char *find_token(const char *text)
{
    const char *token = strstr(text, "${");
    return token && strchr(token, '}') ? token : NULL;
}

static const Value *expand_string(Scope scope, const Value *string)
{
    Arena *arena = scope.diags->arena;
    const char *text = string->text, *rest = text;
    Span source = value_source(arena, string);
    Buf out = {.arena = arena};
    for (const char *token; (token = find_token(rest));) {
        const char *close = strchr(token, '}');
        const char *name = text_copy_bytes(arena, token + 2, (size_t)(close - token - 2));
        Span span = {source.document, (uint32_t)(token - text), (uint32_t)(close + 1 - text)};
        const Value *value = look_up(scope, name, span_authored(span));
        if (!value || !can_afford(scope, value, span))
            return invalid(scope, string->span);
        if (token == text && !close[1]) {
            Value *whole = NEW(arena, Value);
            *whole = *value;
            whole->span = string->span;
            return whole;
        }
        if (!value_is_scalar(value)) {
            diag_error(scope.diags, CODE_INTERPOLATION, span,
                       "the variable '%s' is %s, which cannot be part of a longer text", name,
                       value_kind_name(value));
            return invalid(scope, string->span);
        }
        buf_bytes(&out, rest, (size_t)(token - rest));
        buf_add(&out, value->text);
        rest = close + 1;
    }
    buf_add(&out, rest);
    return value_new(arena, VALUE_STRING, string->span, buf_text(&out));
}

static void check_key(Scope scope, const Entry *entry)
{
    if (entry->key && find_token(entry->key))
        diag_error(scope.diags, CODE_INTERPOLATION, entry->key_span,
                   "the key '%s' holds a token, which works only in values", entry->key);
}

static const Value *expand(Scope scope, const Value *value)
{
    if (value->kind == VALUE_STRING ? !find_token(value->text) : value->entries.count == 0)
        return value;
    if (++scope.depth > 4 * VALUE_DEPTH_LIMIT) {
        diag_error(scope.diags, CODE_INPUT_LIMIT, value->span,
                   "variables refer to each other more than %d deep", 4 * VALUE_DEPTH_LIMIT);
        return invalid(scope, value->span);
    }
    if (value->kind == VALUE_STRING)
        return expand_string(scope, value);

    Value *copy = value_new(scope.diags->arena, value->kind, value->span, NULL);
    EACH(i, value->entries) {
        Entry entry = value->entries.items[i];
        check_key(scope, &entry);
        entry.value = expand(scope, entry.value);
        if (!value_is_valid(entry.value))
            return invalid(scope, value->span);
        value_add(scope.diags->arena, copy, entry);
    }
    if (copy->depth <= VALUE_DEPTH_LIMIT)
        return copy;
    report_too_deep(scope.diags, value->span);
    return invalid(scope, value->span);
}

Variables *variables_merge(Diags *diags, const Value *const *layers, size_t count)
{
    Arena *arena = diags->arena;
    Variables *variables = NEW(arena, Variables);
    variables->by_name.arena = arena;
    variables->environment = getenv;
    variables->all = value_new(arena, VALUE_MAP, NOWHERE, NULL);
    Scope scope = {.variables = variables, .diags = diags};
    for (size_t layer = count; layer-- > 0;) {
        const Entries *entries = value_entries(layers[layer], "");
        EACH(i, *entries) {
            Variable *variable = NEW(arena, Variable);
            variable->written = entries->items[i].value;
            check_key(scope, &entries->items[i]);
            map_put(&variables->by_name, entries->items[i].key, variable);
        }
    }
    EACH(i, variables->by_name.entries) {
        const MapEntry *entry = &variables->by_name.entries.items[i];
        value_add(arena, variables->all,
                  (Entry){.key = entry->key, .value = resolve(scope, entry->value)});
    }
    return variables;
}

const Value *variables_interpolate(Variables *variables, Diags *diags, const Value *value)
{
    return expand((Scope){.variables = variables, .diags = diags}, value);
}

const Value *variables_all(const Variables *variables)
{
    return variables->all;
}
