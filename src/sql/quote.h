/* quote.h: the one way in which names and values enter a statement. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <jansson.h>

/* A statement, or a part of one, made only of literals, quoted values and what `sql_parsed` let in.
 * It points at its characters and may be NULL, but it and a string do not convert to each other. */
typedef const struct SqlText *Sql;

typedef LIST(Sql) SqlList;

/* Only a string literal compiles as `text`. */
#define LITERAL(text) ((Sql)("" text))
#define LITERAL_IF(condition, text) ((condition) ? LITERAL(text) : LITERAL(""))

/* The characters, to send, show or compare. NULL for NULL. */
const char *sql_text(Sql sql);

/* The one way past quoting. `text` must be SQL already: our parser or lexer has accepted it, the
 * server printed it, another stb process handed it over, or the user asked to run it as SQL.
 * Never a name or a value, nor text that was formatted to look like SQL. NULL for NULL. */
Sql sql_parsed(const char *text);

typedef enum { SQL_END, SQL_NAME, SQL_TEXT, SQL_NUMBER, SQL_PART } SqlArgKind;

typedef struct {
    SqlArgKind kind;
    union {
        const char *value;
        int64_t number;
    };
} SqlArg;

#define NAME(s) ((SqlArg){SQL_NAME, .value = (s)})      /* one identifier; a dot is not special */
#define TEXT(s) ((SqlArg){SQL_TEXT, .value = (s)})      /* one string literal, or NULL for NULL */
#define NUMBER(n) ((SqlArg){SQL_NUMBER, .number = (n)}) /* a whole number */

/* SQL_FORMAT(arena, form, ...) is `form` with the next argument at each '?'. An argument is a NAME,
 * a TEXT, a NUMBER or an Sql, and `form` is a literal. Nothing else compiles, so input cannot
 * become syntax. Cannot fail; a wrong number of arguments is our bug and aborts. */
#define SQL_FORMAT(arena, ...) sql_format(arena, SQL_FORM_AND_ARGS(__VA_ARGS__))

/* The values, each quoted, separated by commas. */
Sql sql_names(Arena *arena, const Strings *names);
Sql sql_texts(Arena *arena, const Strings *texts);

Sql sql_join(Arena *arena, const SqlList *parts, Sql separator);

/* A number that need not be whole, to so many significant digits. */
Sql sql_real(Arena *arena, double number, int digits);

/* A statement that grows. Start one with `SqlBuf out = {.arena = arena};`. */
typedef struct {
    Arena *arena;
    Buf text; /* only quote.c touches it */
} SqlBuf;

/* SQL(out, form, ...) appends what SQL_FORMAT would return. */
#define SQL(out, ...) sql_fill(out, SQL_FORM_AND_ARGS(__VA_ARGS__))

void sql_add(SqlBuf *out, Sql part);

/* Appends `row` as a line of the data that follows FORMAT JSONEachRow. */
void sql_add_row(SqlBuf *out, json_t *row);

/* The content, never NULL. Later appends may extend it. */
Sql sql_built(SqlBuf *out) __attribute__((returns_nonnull));

/* NAME and TEXT for text that is still to be parsed, or is only compared. */
void sql_quote_name(Buf *out, const char *name);
void sql_quote_text(Buf *out, const char *text);

/* The rest is how SQL and SQL_FORMAT check their arguments, of which there may be 16. */
void sql_fill(SqlBuf *out, const char *form, const SqlArg *args);
Sql sql_format(Arena *arena, const char *form, const SqlArg *args);
SqlArg sql_arg_of_part(Sql part);
SqlArg sql_arg_as_is(SqlArg arg);

#define SQL_ARG(x) _Generic((x), Sql : sql_arg_of_part, SqlArg : sql_arg_as_is)(x)
#define SQL_FORM_AND_ARGS(...)                                                                     \
    SQL_FORM_WITH(SQL_PICK(__VA_ARGS__, SQL_16, SQL_15, SQL_14, SQL_13, SQL_12, SQL_11, SQL_10,    \
                           SQL_9, SQL_8, SQL_7, SQL_6, SQL_5, SQL_4, SQL_3, SQL_2, SQL_1,          \
                           SQL_0, ),                                                               \
                  __VA_ARGS__, {0})
#define SQL_FORM_WITH(map, form, ...) "" form, ((SqlArg[]){map(__VA_ARGS__)})
#define SQL_PICK(form, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, map, ...) map
#define SQL_0(end) end
#define SQL_1(x, ...) SQL_ARG(x), SQL_0(__VA_ARGS__)
#define SQL_2(x, ...) SQL_ARG(x), SQL_1(__VA_ARGS__)
#define SQL_3(x, ...) SQL_ARG(x), SQL_2(__VA_ARGS__)
#define SQL_4(x, ...) SQL_ARG(x), SQL_3(__VA_ARGS__)
#define SQL_5(x, ...) SQL_ARG(x), SQL_4(__VA_ARGS__)
#define SQL_6(x, ...) SQL_ARG(x), SQL_5(__VA_ARGS__)
#define SQL_7(x, ...) SQL_ARG(x), SQL_6(__VA_ARGS__)
#define SQL_8(x, ...) SQL_ARG(x), SQL_7(__VA_ARGS__)
#define SQL_9(x, ...) SQL_ARG(x), SQL_8(__VA_ARGS__)
#define SQL_10(x, ...) SQL_ARG(x), SQL_9(__VA_ARGS__)
#define SQL_11(x, ...) SQL_ARG(x), SQL_10(__VA_ARGS__)
#define SQL_12(x, ...) SQL_ARG(x), SQL_11(__VA_ARGS__)
#define SQL_13(x, ...) SQL_ARG(x), SQL_12(__VA_ARGS__)
#define SQL_14(x, ...) SQL_ARG(x), SQL_13(__VA_ARGS__)
#define SQL_15(x, ...) SQL_ARG(x), SQL_14(__VA_ARGS__)
#define SQL_16(x, ...) SQL_ARG(x), SQL_15(__VA_ARGS__)
