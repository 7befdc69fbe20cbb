#include "import/sql_term.h"

#include "base/buf.h"
#include "base/text.h"
#include "sql/parser.h"
#include "sql/types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CAST_LABEL "cast to "

Term *term_make(Terms *terms, const char *label, TermList parts)
{
    Buf key = {.arena = terms->arena};
    EACH(i, parts)
        buf_printf(&key, "%p ", (void *)parts.items[i]);
    buf_printf(&key, ":%s", label);
    Term *term = map_get(terms, key.data);
    if (term)
        return term;
    term = NEW(terms->arena, Term);
    *term = (Term){label, .parts = parts};
    EACH(i, parts)
        term->shapes_rows |= parts.items[i]->shapes_rows;
    map_put(terms, key.data, term);
    return term;
}

Term *term_of_parts(Terms *terms, const char *label, Term *const *parts)
{
    TermList list = {0};
    for (; *parts; parts++)
        PUSH(terms->arena, list, *parts);
    return term_make(terms, label, list);
}

static int compare_terms(const void *a, const void *b)
{
    const Term *left = *(Term *const *)a, *right = *(Term *const *)b;
    return (uintptr_t)left < (uintptr_t)right ? -1 : left != right;
}

Term *term_of_set(Terms *terms, const char *label, TermList parts)
{
    if (parts.count > 1)
        qsort(parts.items, parts.count, sizeof *parts.items, compare_terms);
    return term_make(terms, label, parts);
}

/* What follows `opening` in `text`, if it starts with that; else NULL. */
static const char *after(const char *text, const char *opening)
{
    return text_starts_with(text, opening) ? text + strlen(opening) : NULL;
}

static const char *without_wrappers(Arena *arena, const char *type)
{
    const char *rest = after(type, "lowcardinality(");
    if (!rest && (rest = after(type, "simpleaggregatefunction(")))
        rest = strstr(rest, ", ") ? strstr(rest, ", ") + strlen(", ") : NULL;
    return rest ? without_wrappers(arena, text_copy_bytes(arena, rest, strlen(rest) - 1)) : type;
}

const char *term_type(Arena *arena, const char *type)
{
    const SqlNode *tree = sql_try_parse(arena, sql_parse_type, type);
    return tree ? without_wrappers(arena, sql_type_normal(arena, tree)) : NULL;
}

/* Of an integer, or 0. */
static int64_t bits_of(const char *type)
{
    return text_integer(after(type + (*type == 'u'), "int"));
}

/* `5::UInt8` casts the text '5', which comes to the same. */
static Term *as_number(Terms *terms, Term *value, const char *type)
{
    int64_t number = 0;
    const char *text = after(value->label, "string ");
    bool is_whole = text && text_to_integer(text, &number) && (number >= 0 || *type != 'u');
    return is_whole && (bits_of(type) > 0 || text_equal(type, "float64"))
               ? TERM(terms, text_format(terms->arena, "number %" PRId64, number))
               : value;
}

Term *term_cast(Terms *terms, Term *value, const char *type)
{
    type = without_wrappers(terms->arena, type);
    value = as_number(terms, value, type);
    if (text_equal(value->type, type))
        return value;
    Term *cast = TERM(terms, text_format(terms->arena, CAST_LABEL "%s", type), value);
    cast->type = type;
    return cast;
}

static bool is_widening(const char *from, const char *to)
{
    const char *nullable = after(to, "nullable(");
    if (nullable)
        return text_equal(after(nullable, from), ")");
    if (text_equal(from, "float32"))
        return text_equal(to, "float64");
    return bits_of(from) > 0 && bits_of(to) > bits_of(from) && (*from == 'u' || *to != 'u');
}

Term *term_as_key(Term *value)
{
    Term *plain = text_starts_with(value->label, CAST_LABEL) ? value->parts.items[0] : NULL;
    return plain && plain->type && is_widening(plain->type, value->type) ? plain : value;
}
