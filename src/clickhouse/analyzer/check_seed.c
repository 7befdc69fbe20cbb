/* The server says what is wrong with a value, but not where it stands. Bisection finds that. */
#include "base/text.h"
#include "clickhouse/analyzer/check.h"
#include "sql/type_facts.h"

static AnalyzerError try_part(const AnalyzerCheck *check, SeedPart part)
{
    Arena scratch = {0};
    const char *query = span_text(&scratch, seed_query(&scratch, check->model->seed, part));
    AnalyzerError error = check_send(
        check, SQL_FORMAT(&scratch, "SELECT sum(ignore(*)) FROM (?)", sql_parsed(query)));
    arena_free(&scratch);
    return error;
}

static const char *advice_for(Arena *arena, const char *type, bool is_empty)
{
    TypeFamily family = sql_type_facts(arena, type).family;
    if (is_empty && text_starts_with(type, "Array"))
        return "write an empty array as []";
    if (is_empty)
        return text_format(arena, "fill it in, or make the column Nullable(%s)", type);
    if (family == TYPE_DATE || family == TYPE_DATETIME)
        return text_format(arena,
                           "write it as 2024-12-31%s, within the years%s that the type covers",
                           family == TYPE_DATE ? "" : " 23:59:00",
                           family == TYPE_DATE ? "" : " and the precision");
    if (family == TYPE_INTEGER || family == TYPE_FLOAT || family == TYPE_DECIMAL)
        return "write a number with a point for its fraction and nothing between its thousands, "
               "and choose a type that holds all its digits";
    return NULL;
}

static void report_cell(const AnalyzerCheck *check, SeedPart part, const AnalyzerError *error)
{
    const Seed *seed = check->model->seed;
    const SeedColumn *column = &seed->columns.items[part.first_column];
    Span cell = seed_cells(check->arena, seed, part.first_row).items[part.first_column];
    bool is_empty = cell.start == cell.end;
    Diag *diag = diag_error(check->analysis->diags, CODE_BAD_SEED, cell,
                            "%s of column '%s' is not a value of the type %s",
                            is_empty ? "this empty cell" : "this cell", column->name, column->type);
    const char *advice = advice_for(check->arena, column->type, is_empty);
    if (advice)
        diag_hint(diag, "%s", advice);
    else
        diag_note(diag, NOWHERE, "%s", error->text);
}

/* Returns whether the column has a bad cell. */
static bool check_column(const AnalyzerCheck *check, size_t column)
{
    SeedPart part = {column, column + 1, .end_row = check->model->seed->rows.count};
    if (!try_part(check, part).code)
        return false;
    AnalyzerError of_type = try_part(check, (SeedPart){column, .end_column = column + 1});
    if (of_type.code) {
        check_report(check, CODE_BAD_SEED, check->model->seed->columns.items[column].type_span,
                     &of_type);
        return true;
    }
    while (part.end_row - part.first_row > 1) {
        SeedPart half = part;
        half.end_row = part.first_row + (part.end_row - part.first_row) / 2;
        *(try_part(check, half).code ? &part.end_row : &part.first_row) = half.end_row;
    }
    AnalyzerError error = try_part(check, part);
    if (error.code)
        report_cell(check, part, &error);
    return error.code != 0;
}

void check_seed_rows(const AnalyzerCheck *check)
{
    const Seed *seed = check->model->seed;
    AnalyzerError error = try_part(check, seed_whole(seed));
    if (error.code && check_is_inconclusive(check, &error)) {
        check_skip(check, check->subject.span, true, "its rows could not be read here: %s",
                   error.text);
        return;
    }
    bool is_placed = false;
    for (size_t i = 0; error.code && i < seed->columns.count; i++)
        is_placed |= check_column(check, i);
    if (error.code && !is_placed)
        check_report(check, CODE_BAD_SEED, check->subject.span, &error);
}
