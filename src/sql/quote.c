#include "sql/quote.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int compare_to_keyword(const void *name, const void *keyword)
{
    return strcasecmp(name, *(const char *const *)keyword);
}

/* Words that ClickHouse would take for syntax or a literal in some place where a name can stand.
 * They are sorted, and none has an underscore. */
static bool is_keyword(const char *name)
{
    static const char *const keywords[] = {
        "all",        "and",        "anti",      "any",      "array",     "as",       "asc",
        "asof",       "between",    "by",        "case",     "cast",      "check",    "collate",
        "columns",    "constraint", "cross",     "cube",     "database",  "desc",     "distinct",
        "div",        "else",       "end",       "except",   "exists",    "false",    "fetch",
        "final",      "for",        "foreign",   "format",   "from",      "full",     "function",
        "global",     "group",      "grouping",  "having",   "if",        "ilike",    "in",
        "index",      "inf",        "infinity",  "inner",    "intersect", "interval", "into",
        "is",         "join",       "left",      "like",     "limit",     "local",    "mod",
        "nan",        "natural",    "not",       "null",     "offset",    "on",       "only",
        "or",         "order",      "outer",     "parallel", "paste",     "prewhere", "primary",
        "projection", "qualify",    "recursive", "regexp",   "right",     "rollup",   "sample",
        "select",     "semi",       "settings",  "some",     "stream",    "table",    "temporary",
        "then",       "to",         "top",       "true",     "union",     "using",    "values",
        "when",       "where",      "window",    "with",
    };
    return !strchr(name, '_') &&
           bsearch(name, keywords, COUNT(keywords), sizeof *keywords, compare_to_keyword);
}

static void put_quoted(Buf *out, char quote, const char *value)
{
    /* ClickHouse reads backslash escapes inside backticks too. */
    const char special[] = {quote, '\\', '\0'};
    buf_byte(out, quote);
    while (*value) {
        size_t plain = strcspn(value, special);
        buf_bytes(out, value, plain);
        value += plain;
        if (*value) {
            buf_byte(out, '\\');
            buf_byte(out, *value++);
        }
    }
    buf_byte(out, quote);
}

void sql_quote_name(Buf *out, const char *name)
{
    if (text_is_identifier(name) && !is_keyword(name))
        buf_add(out, name);
    else
        put_quoted(out, '`', name);
}

void sql_quote_text(Buf *out, const char *text)
{
    if (text)
        put_quoted(out, '\'', text);
    else
        buf_add(out, "NULL");
}

const char *sql_text(Sql sql)
{
    return (const char *)sql;
}

Sql sql_parsed(const char *text)
{
    return (Sql)text;
}

SqlArg sql_arg_of_part(Sql part)
{
    return (SqlArg){SQL_PART, .value = sql_text(part)};
}

SqlArg sql_arg_as_is(SqlArg arg)
{
    return arg;
}

static Buf *text_of(SqlBuf *out)
{
    out->text.arena = out->arena;
    return &out->text;
}

static void put_arg(SqlBuf *out, SqlArg arg)
{
    if (arg.kind == SQL_NUMBER)
        buf_printf(text_of(out), "%" PRId64, arg.number);
    else if (arg.kind == SQL_TEXT)
        sql_quote_text(text_of(out), arg.value);
    else if (!arg.value)
        bug("a statement lacks a name or a part");
    else if (arg.kind == SQL_NAME)
        sql_quote_name(text_of(out), arg.value);
    else
        buf_add(text_of(out), arg.value);
}

void sql_fill(SqlBuf *out, const char *form, const SqlArg *args)
{
    const char *rest = form;
    for (const char *mark; (mark = strchr(rest, '?')); rest = mark + 1) {
        if (args->kind == SQL_END)
            bug("too few arguments for: %s", form);
        buf_bytes(text_of(out), rest, (size_t)(mark - rest));
        put_arg(out, *args++);
    }
    if (args->kind != SQL_END)
        bug("too many arguments for: %s", form);
    buf_add(text_of(out), rest);
}

void sql_add(SqlBuf *out, Sql part)
{
    put_arg(out, sql_arg_of_part(part));
}

void sql_add_row(SqlBuf *out, json_t *row)
{
    buf_printf(text_of(out), "%s\n", json_to_line(out->arena, json_incref(row)));
}

Sql sql_built(SqlBuf *out)
{
    return (Sql)buf_text(text_of(out));
}

/* Statements are built of parts that are built of parts, and a buffer that has to double leaves
 * more behind in the arena than it holds. */
static size_t likely_length(const char *form, const SqlArg *args)
{
    enum { QUOTES_OR_DIGITS = 4 };
    size_t length = strlen(form);
    for (; args->kind != SQL_END; args++)
        length +=
            QUOTES_OR_DIGITS + (args->kind != SQL_NUMBER && args->value ? strlen(args->value) : 0);
    return length;
}

Sql sql_format(Arena *arena, const char *form, const SqlArg *args)
{
    SqlBuf out = {.arena = arena};
    buf_reserve(text_of(&out), likely_length(form, args));
    sql_fill(&out, form, args);
    return sql_built(&out);
}

Sql sql_real(Arena *arena, double number, int digits)
{
    return (Sql)text_format(arena, "%.*g", digits, number);
}

static Sql quoted_list(Arena *arena, SqlArgKind kind, const Strings *values)
{
    SqlBuf out = {.arena = arena};
    EACH(i, *values)
        SQL(&out, "??", LITERAL_IF(i > 0, ", "), ((SqlArg){kind, .value = values->items[i]}));
    return sql_built(&out);
}

Sql sql_names(Arena *arena, const Strings *names)
{
    return quoted_list(arena, SQL_NAME, names);
}

Sql sql_texts(Arena *arena, const Strings *texts)
{
    return quoted_list(arena, SQL_TEXT, texts);
}

Sql sql_join(Arena *arena, const SqlList *parts, Sql separator)
{
    SqlBuf out = {.arena = arena};
    EACH(i, *parts) {
        if (i > 0)
            sql_add(&out, separator);
        sql_add(&out, parts->items[i]);
    }
    return sql_built(&out);
}
