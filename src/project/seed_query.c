/* A seed's rows are read as texts and then converted, since ClickHouse's CSV reader wraps a number
 * that is too large and takes an empty cell for zero. */
#include "base/text.h"
#include "project/seed.h"
#include "sql/quote.h"
#include "sql/type_facts.h"

#include <string.h>

static Sql cell_name(Arena *arena, size_t column)
{
    return SQL_FORMAT(arena, "__stb_cell_?", NUMBER(column + 1));
}

/* An empty cell is NULL where the type allows that. */
static Sql converted(Arena *arena, Sql cell, const char *type)
{
    SqlArg plain = TEXT(span_text(arena, sql_type_unwrapped(arena, type)->span));
    if (!sql_type_facts(arena, type).is_nullable)
        return text_equal(plain.value, "String")
                   ? cell
                   : SQL_FORMAT(arena, "accurateCast(?, ?)", cell, plain);
    return SQL_FORMAT(
        arena,
        "if(? = '', NULL, accurateCast(if(? = '', toString(defaultValueOfTypeName(?)), ?), ?))",
        cell, cell, plain, cell, plain);
}

/* The numbers in a text, whatever zeros pad them. */
static Sql numbers_in(Arena *arena, Sql text)
{
    return SQL_FORMAT(arena,
                      "arrayFilter(n -> n != 0, arrayMap(n -> toInt256OrZero(n), "
                      "extractAll(replaceRegexpAll(?, ?, ?), ?)))",
                      text, TEXT("(\\.[0-9]*?)0+\\b"), TEXT("\\1"), TEXT("-?[0-9]+"));
}

static Sql numbers_differ(Arena *arena, Sql a, Sql b)
{
    return SQL_FORMAT(arena, "? != ?", numbers_in(arena, a), numbers_in(arena, b));
}

/* A time with an offset is moved to the column's zone, so only its day and fraction can be held
 * against the cell. */
static Sql is_time_distorted(Arena *arena, Sql cell, Sql value, Sql shown)
{
    SqlArg fraction = TEXT("\\.([0-9]*[1-9])");
    return SQL_FORMAT(
        arena,
        "(toString(toDate32OrZero(left(?, 10))) != left(?, 10)"
        " OR abs(dateDiff('day', toDate32OrZero(left(?, 10)), toDate32(?))) > 1"
        " OR if(match(substring(?, 11), '[-+Z]'), extract(?, ?) != extract(?, ?), ?))",
        cell, cell, cell, value, cell, cell, fraction, shown, fraction,
        numbers_differ(arena, cell, shown));
}

/* True where the conversion has changed the value in silence; NULL if it never does. */
static Sql is_distorted(Arena *arena, Sql cell, const char *type)
{
    Sql value = converted(arena, cell, type);
    Sql shown = SQL_FORMAT(arena, "ifNull(toString(?), '')", value);
    TypeFacts facts = sql_type_facts(arena, type);
    switch (facts.family) {
    case TYPE_DATE:
        return SQL_FORMAT(arena, "? != ?", shown, cell);
    case TYPE_DATETIME:
        return is_time_distorted(arena, cell, value, shown);
    case TYPE_OTHER:
        return facts.holds_numbers || facts.holds_times || facts.element == TYPE_DATE
                   ? numbers_differ(arena, cell, shown)
                   : NULL;
    case TYPE_DECIMAL:
        return SQL_FORMAT(arena, "toDecimal256(?, 30) != toDecimal256OrNull(?, 30)", value, cell);
    default:
        return NULL;
    }
}

static void put(Splice *splice, Span origin, Sql sql)
{
    splice_replace(splice, origin, sql_text(sql));
}

static void put_outputs(Splice *splice, const Seed *seed, SeedPart part)
{
    Arena *arena = splice->text.arena;
    for (size_t i = part.first_column; i < part.end_column; i++) {
        const SeedColumn *column = &seed->columns.items[i];
        put(splice, column->name_span,
            SQL_FORMAT(arena, "?\n  CAST(? AS ",
                       i > part.first_column ? LITERAL(",") : LITERAL("SELECT"),
                       converted(arena, cell_name(arena, i), column->type)));
        put(splice, column->type_span, sql_parsed(column->type));
        put(splice, column->name_span, SQL_FORMAT(arena, ") AS ?", NAME(column->name)));
    }
}

/* As plain CSV, since ClickHouse 25.8 reads with no settings but those of the outermost query. */
static void put_row(Buf *rows, const Seed *seed, size_t row)
{
    Arena scratch = {0};
    Spans cells = seed_cells(&scratch, seed, row);
    EACH(i, cells) {
        const char *text = span_text(&scratch, cells.items[i]);
        if (*text != '"' && strpbrk(text, ",\"'\\\r"))
            text = text_format(&scratch, "\"%s\"", text_replace(&scratch, text, "\"", "\"\""));
        buf_add(rows, text);
        buf_byte(rows, i + 1 < cells.count ? ',' : '\n');
    }
    arena_free(&scratch);
}

/* The function `format` refuses a text without rows. */
static Sql cells_query(Arena *arena, const Seed *seed, SeedPart part)
{
    SqlBuf structure = {.arena = arena};
    EACH(i, seed->columns)
        SQL(&structure, "?? String", LITERAL_IF(i, ", "), cell_name(arena, i));
    SqlArg columns = TEXT(sql_text(sql_built(&structure)));
    if (part.first_row == part.end_row)
        return SQL_FORMAT(arena, "SELECT * FROM null(?)", columns);
    Buf rows = {.arena = arena};
    for (size_t i = part.first_row; i < part.end_row; i++)
        put_row(&rows, seed, i);
    return SQL_FORMAT(arena,
                      "SELECT * FROM format(CSV, ?, \n?)\n"
                      "SETTINGS format_csv_delimiter = ',', input_format_csv_detect_header = 0",
                      columns, TEXT(buf_text(&rows)));
}

Span seed_query(Arena *arena, const Seed *seed, SeedPart part)
{
    Splice splice = {.text.arena = arena};
    Span origin = seed->columns.items[0].name_span;
    put_outputs(&splice, seed, part);
    put(&splice, origin, SQL_FORMAT(arena, "\nFROM (?)", cells_query(arena, seed, part)));
    SqlList tests = {0};
    for (size_t i = part.first_column; i < part.end_column; i++) {
        Sql cell = cell_name(arena, i),
            test = is_distorted(arena, cell, seed->columns.items[i].type);
        if (test)
            PUSH(arena, tests, SQL_FORMAT(arena, "(? != '' AND ?)", cell, test));
    }
    if (tests.count > 0)
        put(&splice, origin,
            SQL_FORMAT(arena, "\nWHERE NOT throwIf(ifNull(?, 0), 'a value does not fit its type')",
                       sql_join(arena, &tests, LITERAL("\n  OR "))));
    return span_whole(splice_finish(&splice));
}
