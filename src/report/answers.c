#include "report/answers.h"

#include "base/grid.h"
#include "base/map.h"
#include "base/term.h"
#include "base/text.h"
#include "catalog/deployment_names.h"

#include <ctype.h>
#include <string.h>

#define BETWEEN "  │  "

enum { BETWEEN_WIDTH = 5, WIDEST_CELL = 60 };

/* Cells keep the format's escapes, so that any bytes compare and print. */
typedef struct {
    const char *title;
    Strings columns;
    Grid rows;
    bool is_cut;
    bool *is_unmatched; /* by row */
    size_t unmatched;
} Side;

static Strings split_cells(Arena *arena, const char **line)
{
    Strings cells = {0};
    for (bool is_last = false; !is_last;) {
        size_t length = strcspn(*line, "\t\n");
        PUSH(arena, cells, text_copy_bytes(arena, *line, length));
        is_last = (*line)[length] != '\t';
        *line += length + ((*line)[length] != '\0');
    }
    return cells;
}

/* A column without an alias is named after its expression, which may name a deployment's table. */
static const char *without_deployment_ids(Arena *arena, const char *column)
{
    Buf out = {.arena = arena};
    while (*column) {
        size_t length = 0;
        while (text_is_name_byte(column[length]))
            length++;
        length += length == 0;
        buf_add(&out, ordinary_name(arena, text_copy_bytes(arena, column, length)));
        column += length;
    }
    return buf_text(&out);
}

static Side read_side(Arena *arena, const QueryAnswer *answer)
{
    const char *line = answer->body;
    Side side = {answer->title, .columns = split_cells(arena, &line)};
    EACH(i, side.columns)
        side.columns.items[i] = without_deployment_ids(arena, side.columns.items[i]);
    while (*line && side.rows.count < ANSWER_ROW_LIMIT) {
        Strings cells = split_cells(arena, &line);
        if (cells.count == side.columns.count) /* an empty line comes before totals */
            PUSH(arena, side.rows, cells);
    }
    side.is_cut = *line != '\0';
    side.is_unmatched = NEW_ARRAY(arena, bool, side.rows.count);
    return side;
}

static Strings columns_in(Arena *arena, const Side *side, const Side *other, bool is_shared)
{
    Strings names = {0};
    EACH(i, side->columns) {
        if (strings_contain(&other->columns, side->columns.items[i]) == is_shared)
            PUSH(arena, names, side->columns.items[i]);
    }
    return names;
}

/* For each row, its values in those columns. */
static Strings row_keys(Arena *arena, const Side *side, const Strings *columns)
{
    LIST(size_t) positions = {0};
    EACH(i, *columns) {
        EACH(j, side->columns) {
            if (text_equal(side->columns.items[j], columns->items[i]))
                PUSH(arena, positions, j);
        }
    }
    Strings keys = {0};
    EACH(i, side->rows) {
        Buf key = {.arena = arena};
        EACH(j, positions)
            buf_printf(&key, "%s\t", side->rows.items[i].items[positions.items[j]]);
        PUSH(arena, keys, buf_text(&key));
    }
    return keys;
}

/* A row that is there twice needs two matches. */
static void mark_unmatched(Arena *arena, Side *side, const Strings *keys, const Strings *others)
{
    Map counts = {.arena = arena};
    EACH(i, *others) {
        size_t *count = map_get(&counts, others->items[i]);
        if (!count)
            map_put(&counts, others->items[i], count = NEW(arena, size_t));
        ++*count;
    }
    EACH(i, *keys) {
        size_t *count = map_get(&counts, keys->items[i]);
        side->is_unmatched[i] = !count || *count == 0;
        if (side->is_unmatched[i])
            side->unmatched++;
        else
            --*count;
    }
}

static Strings side_lines(Arena *arena, const Side *side, const char *mark)
{
    Grid grid = {0};
    for (size_t i = 0; i <= side->rows.count; i++) {
        const Strings *cells = i == 0 ? &side->columns : &side->rows.items[i - 1];
        Strings row = {0};
        PUSH(arena, row, i > 0 && side->is_unmatched[i - 1] ? mark : " ");
        EACH(j, *cells) {
            const char *cell = cells->items[j];
            PUSH(arena, row,
                 text_equal(cell, "\\N") ? "NULL" : text_replace(arena, cell, "\\'", "'"));
        }
        PUSH(arena, grid, row);
    }
    Buf text = {.arena = arena};
    buf_printf(&text, "%c%s: %s%s\n", toupper((unsigned char)*side->title), side->title + 1,
               side->is_cut ? "the first " : "", text_counted(arena, side->rows.count, "row"));
    grid_put(&text, &grid, "", WIDEST_CELL);
    return text_split(arena, buf_text(&text), "\n");
}

static size_t line_width(const char *line)
{
    return utf8_count(line, strlen(line));
}

static size_t widest_line(const Strings *lines)
{
    size_t widest = 0;
    EACH(i, *lines)
        widest = line_width(lines->items[i]) > widest ? line_width(lines->items[i]) : widest;
    return widest;
}

static void put_beside(Buf *out, const Strings *left, const Strings *right, size_t width)
{
    size_t left_width = widest_line(left);
    if (left_width + BETWEEN_WIDTH + widest_line(right) > width) {
        buf_printf(out, "%s\n\n%s\n", strings_join(out->arena, left, "\n"),
                   strings_join(out->arena, right, "\n"));
        return;
    }
    for (size_t i = 0; i < left->count || i < right->count; i++) {
        const char *first = i < left->count ? left->items[i] : "";
        buf_add(out, first);
        buf_repeat(out, " ", left_width - line_width(first));
        buf_printf(out, BETWEEN "%s\n", i < right->count ? right->items[i] : "");
    }
}

/* Returns whether there are any. */
static bool put_own_columns(Buf *out, const Side *side, const Side *other)
{
    Strings own = columns_in(out->arena, side, other, false);
    if (own.count > 0)
        buf_printf(out, "Only %s has the column%s %s.\n", side->title, own.count == 1 ? "" : "s",
                   term_printable(out->arena, text_name_list(out->arena, &own)));
    return own.count > 0;
}

static void put_verdict(Buf *out, const Side *before, const Side *after, bool shares_columns)
{
    buf_byte(out, '\n');
    bool columns_differ = put_own_columns(out, before, after);
    columns_differ |= put_own_columns(out, after, before);
    if (!shares_columns)
        return;
    const char *scope = before->is_cut || after->is_cut ? " among those shown"
                        : columns_differ                ? " in the other columns"
                                                        : "";
    if (before->unmatched + after->unmatched == 0)
        buf_printf(out, "No row differs%s.\n", scope);
    else
        buf_printf(out, "Rows differ%s: %s only in %s (-), %s only in %s (+).\n", scope,
                   text_grouped(out->arena, before->unmatched), before->title,
                   text_grouped(out->arena, after->unmatched), after->title);
}

const char *answers_text(Arena *arena, const QueryAnswer *before, const QueryAnswer *after,
                         size_t width)
{
    if (!before->body && !after->body)
        return "";
    if (!before->body || !after->body) {
        Side only = read_side(arena, before->body ? before : after);
        Strings lines = side_lines(arena, &only, " ");
        return text_format(arena, "%s\n", strings_join(arena, &lines, "\n"));
    }
    Side left = read_side(arena, before), right = read_side(arena, after);
    Strings shared = columns_in(arena, &left, &right, true);
    if (shared.count > 0) {
        Strings left_keys = row_keys(arena, &left, &shared),
                right_keys = row_keys(arena, &right, &shared);
        mark_unmatched(arena, &left, &left_keys, &right_keys);
        mark_unmatched(arena, &right, &right_keys, &left_keys);
    }
    Strings left_lines = side_lines(arena, &left, "-"),
            right_lines = side_lines(arena, &right, "+");
    Buf out = {.arena = arena};
    put_beside(&out, &left_lines, &right_lines, width);
    put_verdict(&out, &left, &right, shared.count > 0);
    return buf_text(&out);
}
