/* expand.h: @macro(...), @const("name") and @enum("name").MEMBER in SQL. */
#pragma once

#include "project/macros.h"
#include "sql/lexer.h"

typedef struct {
    Span name; /* nowhere for a token that is not a call */
    Span span; /* from the '@' to the ')' */
    bool is_closed;
} MacroCall;

/* Like sql_scan, but a whole call, whose arguments are Python and not SQL, is one token. */
SqlToken expand_scan(SqlLexer *lexer, MacroCall *call);

/* The most that one query may grow to. */
enum { EXPANSION_LIMIT = 16 << 20 };

typedef struct {
    Span text;     /* nowhere if a call failed */
    Spans outputs; /* what macros, as opposed to constants and enums, put in `text` */
} Expansion;

typedef struct {
    Diags *diags;
    const Declarations *declarations;
    Macros *macros;
} Expander;

/* `text` with every call replaced, as a derived document if there were any. */
Expansion expand_text(const Expander *expander, Span text, bool is_virtual);
