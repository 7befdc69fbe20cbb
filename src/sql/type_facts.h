/* type_facts.h: what a type is, asked of its parse tree. */
#pragma once

#include "base/arena.h"
#include "sql/tree.h"

typedef enum {
    TYPE_OTHER, /* also one that does not parse */
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_DATETIME,
    TYPE_STRING, /* String or FixedString */
    TYPE_ENUM,
} TypeFamily;

/* Nullable and LowCardinality are seen through. So is an aggregate function, to its first argument.
 */
typedef struct {
    TypeFamily family;
    TypeFamily element; /* of an array */
    int bits;           /* of an integer or a float */
    int precision;      /* of a DateTime: how many digits of a second it keeps */
    bool is_unsigned, is_nullable;
    const char *function; /* of an AggregateFunction or SimpleAggregateFunction, else NULL */
    bool is_state;        /* it is an AggregateFunction, whose values are no plain ones */
    bool holds_states, holds_json, holds_numbers, holds_times; /* at any depth */
} TypeFacts;

/* `type` may be in any spelling that ClickHouse takes. */
TypeFacts sql_type_facts(Arena *arena, const char *type);

/* Whether a SELECT of such a column gives plain values of the family. */
bool sql_type_is(Arena *arena, const char *type, TypeFamily family);

/* The same for an integer, a float or a decimal. */
bool sql_type_is_number(Arena *arena, const char *type);

/* `type` without Nullable and LowCardinality around it. The second parses it first. */
const SqlNode *sql_type_plain(const SqlNode *type);
const SqlNode *sql_type_unwrapped(Arena *arena, const char *type);
