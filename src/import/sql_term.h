/* sql_term.h: what a piece of SQL computes, whatever its spelling. Equal terms are one pointer. */
#pragma once

#include "base/map.h"

typedef struct Term Term;
typedef LIST(Term *) TermList;

struct Term {
    const char *label; /* a function's name in "call plus", a literal, a keyword ... */
    TermList parts;
    const char *type; /* as term_type gives it; NULL if it is not known */
    bool shapes_rows; /* it aggregates or multiplies them, and so matters even where it is unused */
};

/* The terms that have been made. Start one with `Terms terms = {.arena = arena};`. */
typedef Map Terms;

Term *term_make(Terms *terms, const char *label, TermList parts);

/* TERM(terms, "label", a, b) has the parts a and b, up to the first that is NULL. */
#define TERM(terms, ...) TERM_OF_PARTS(terms, __VA_ARGS__, NULL)
#define TERM_OF_PARTS(terms, label, ...) term_of_parts(terms, label, (Term *[]){__VA_ARGS__})
Term *term_of_parts(Terms *terms, const char *label, Term *const *parts);

/* The same for any order of the parts. */
Term *term_of_set(Terms *terms, const char *label, TermList parts);

/* One text for all the types that hold the same values: `String` and `LowCardinality(String)`.
 * NULL if `type` does not parse. */
const char *term_type(Arena *arena, const char *type);

/* `value` as that type, which is from term_type or sql_type_normal. That is `value` itself if it is
 * known to have the type. */
Term *term_cast(Terms *terms, Term *value, const char *type);

/* Without a cast that keeps all values apart and in order, as a key may be. */
Term *term_as_key(Term *value);
