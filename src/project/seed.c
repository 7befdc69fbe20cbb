#include "project/seed.h"

#include "base/text.h"
#include "sql/parser.h"

#include <string.h>

/* A cell as ClickHouse finds it: spaces around it do not count, and only a quote at its start opens
 * a quoted text. */
typedef struct {
    Span span;     /* with its quotes */
    uint32_t next; /* where its delimiter or the end of its line is */
    const char *problem;
} Cell;

static uint32_t skip_spaces(const char *text, uint32_t at, char delimiter)
{
    return at + (uint32_t)strspn(text + at, delimiter == '\t' ? " " : " \t");
}

static Cell scan_quoted(const Document *file, uint32_t start, const char *enders)
{
    const char *quote = file->text + start;
    while ((quote = strchr(quote + 1, '"')) && quote[1] == '"')
        quote++;
    if (!quote)
        return (Cell){
            {file, start, start + 1}, (uint32_t)file->length, "this quote is never closed"};
    uint32_t end = (uint32_t)(quote + 1 - file->text),
             next = skip_spaces(file->text, end, enders[1]);
    return (Cell){{file, start, end},
                  next,
                  strchr(enders, file->text[next]) ? NULL
                                                   : "this cell goes on after its closing quote"};
}

/* `enders` is a line feed, and then the delimiter or those that it may be. */
static Cell scan_cell(const Document *file, uint32_t at, const char *enders)
{
    const char *text = file->text;
    uint32_t start = skip_spaces(text, at, enders[1]);
    if (text[start] == '"')
        return scan_quoted(file, start, enders);
    uint32_t next = start + (uint32_t)strcspn(text + start, enders), end = next;
    while (end > start && strchr(" \t", text[end - 1]))
        end--;
    return (Cell){{file, start, end}, next, NULL};
}

typedef struct {
    Diags *diags;
    const Document *file;
    uint32_t at;
    char delimiter;
    Span row;
    Spans cells; /* of that row */
} RowReader;

static bool is_blank(Span cell)
{
    return cell.end == cell.start ||
           (cell.end - cell.start == 2 && cell.document->text[cell.start] == '"');
}

/* Moves to the next row that has a value. False at the end, and after a mistake in the quotes. */
static bool next_row(RowReader *reader)
{
    const char enders[] = {'\n', reader->delimiter, '\0'};
    bool has_value = false;
    while (!has_value && reader->at < reader->file->length) {
        Cell cell;
        reader->row = (Span){reader->file, reader->at, reader->at};
        reader->cells.count = 0;
        do {
            cell = scan_cell(reader->file, reader->at, enders);
            if (cell.problem) {
                diag_hint(diag_error(reader->diags, CODE_BAD_SEED, cell.span, "%s", cell.problem),
                          "inside a quoted cell, write a quote twice");
                return false;
            }
            PUSH(reader->diags->arena, reader->cells, cell.span);
            has_value |= !is_blank(cell.span);
            reader->at = cell.next + 1;
        } while (reader->file->text[cell.next] == reader->delimiter);
        reader->row.end = cell.next;
    }
    return has_value;
}

/* The one that ends the first name. Excel may say so itself, in a first line such as "sep=;". */
static void find_delimiter(RowReader *reader)
{
    const char *text = reader->file->text;
    if (text_starts_with(text, "sep=") && text[4] && strchr(",;\t|", text[4]) && text[5] == '\n') {
        reader->delimiter = text[4];
        reader->at = 6;
        return;
    }
    char next = text[scan_cell(reader->file, (uint32_t)strspn(text, " \n"), "\n\t,;").next];
    reader->delimiter = (char)(next == ';' || next == '\t' ? next : ',');
}

static const char *cell_text(Arena *arena, Span cell)
{
    bool is_quoted = cell.end > cell.start && cell.document->text[cell.start] == '"';
    return is_quoted ? text_trim(arena,
                                 text_replace(arena,
                                              span_text(arena, (Span){cell.document, cell.start + 1,
                                                                      cell.end - 1}),
                                              "\"\"", "\""))
                     : span_text(arena, cell);
}

static void read_names(RowReader *reader, Seed *seed, Map *by_name)
{
    Diags *diags = reader->diags;
    EACH(i, reader->cells) {
        Span cell = reader->cells.items[i];
        SeedColumn column = {cell_text(diags->arena, cell), cell, "String", cell};
        if (!*column.name)
            diag_hint(diag_error(diags, CODE_BAD_SEED, cell,
                                 "column %zu has no name in the first row", i + 1),
                      "name it, or delete the column");
        else if (map_get(by_name, column.name))
            diag_error(diags, CODE_BAD_SEED, cell, "the first row has two columns '%s'",
                       column.name);
        map_put(by_name, column.name, seed);
        PUSH(diags->arena, seed->columns, column);
    }
    EACH(i, seed->columns)
        map_put(by_name, seed->columns.items[i].name, &seed->columns.items[i]);
}

static void read_types(Diags *diags, const Document *file, const Map *columns, const Value *schema)
{
    EACH(i, *value_entries(schema, "")) {
        const Entry *entry = &schema->entries.items[i];
        SeedColumn *column = map_get(columns, entry->key);
        const SqlNode *type = value_is_valid(entry->value)
                                  ? sql_parse_type(diags, value_source(diags->arena, entry->value))
                                  : NULL;
        if (!column)
            diag_suggest_key(diags,
                             diag_error(diags, CODE_BAD_SEED, entry->key_span,
                                        "%s has no column '%s'", file->path, entry->key),
                             entry->key, columns);
        if (column && type) {
            column->type = span_text(diags->arena, type->span);
            column->type_span = entry->value->span;
        }
    }
}

static void read_rows(RowReader *reader, Seed *seed)
{
    enum { MOST_FINDINGS = 5 };
    Diags *diags = reader->diags;
    for (size_t limit = diags->errors + MOST_FINDINGS; diags->errors < limit && next_row(reader);) {
        size_t count = reader->cells.count, wanted = seed->columns.count;
        PUSH(diags->arena, seed->rows, reader->row);
        if (count == wanted)
            continue;
        Diag *diag = diag_error(diags, CODE_BAD_SEED,
                                reader->cells.items[count > wanted ? wanted : count - 1],
                                "this row has %s, and the first row names %s",
                                text_counted(diags->arena, count, "cell"),
                                text_counted(diags->arena, wanted, "column"));
        if (count > wanted && reader->delimiter != '\t')
            diag_hint(diag, "put double quotes around a value that has '%c' in it",
                      reader->delimiter);
    }
}

const Seed *seed_read(Diags *diags, const Document *file, const Value *schema)
{
    size_t errors = diags->errors;
    RowReader reader = {diags, .file = file};
    Seed *seed = NEW(diags->arena, Seed);
    Map columns = {.arena = diags->arena};
    find_delimiter(&reader);
    seed->delimiter = reader.delimiter;
    if (!next_row(&reader)) {
        if (diags->errors == errors)
            diag_error(diags, CODE_BAD_SEED, (Span){file, 0, 0},
                       "the file is empty; its first row must name the columns");
        return NULL;
    }
    read_names(&reader, seed, &columns);
    read_types(diags, file, &columns, schema);
    read_rows(&reader, seed);
    return diags->errors == errors ? seed : NULL;
}

Spans seed_cells(Arena *arena, const Seed *seed, size_t row)
{
    const char enders[] = {'\n', seed->delimiter, '\0'};
    Span whole = seed->rows.items[row];
    Spans cells = {0};
    for (uint32_t at = whole.start; cells.count < seed->columns.count;) {
        Cell cell = scan_cell(whole.document, at, enders);
        PUSH(arena, cells, cell.span);
        at = cell.next + 1;
    }
    return cells;
}

SeedPart seed_whole(const Seed *seed)
{
    return (SeedPart){.end_column = seed->columns.count, .end_row = seed->rows.count};
}
