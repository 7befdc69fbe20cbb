/* The comparison of two deployments, as a person reads it. */
#include "base/grid.h"
#include "base/term.h"
#include "base/text.h"
#include "report/deployment_text.h"

enum { WIDEST_CELL = 32 };

/* Quotes only what would otherwise look like something else. */
static const char *cell_text(Arena *arena, const char *value)
{
    if (!value)
        return "NULL";
    bool is_unclear = !*value || text_equal(value, "NULL") || text_starts_with(value, " ") ||
                      text_ends_with(value, " ");
    return is_unclear ? grid_quoted(arena, value) : value;
}

/* Equal counts say nothing of the values, so "unchanged" is kept for what is known to be so. */
static const char *status_text(const RelationDiff *pair)
{
    if (pair->status != DIFF_UNCHANGED)
        return diff_status_names[pair->status];
    if (pair->relation[SIDE_FROM] == pair->relation[SIDE_TO])
        return "the same version";
    return pair->data && !pair->data->error ? "unchanged" : "same columns and count";
}

static void put_summary(Buf *out, const DeploymentDiff *diff)
{
    Arena *arena = out->arena;
    Grid grid = {0};
    GRID_ROW(arena, grid, "NAME", "STATUS", "ROWS BEFORE", "ROWS AFTER");
    EACH(i, diff->relations) {
        const RelationDiff *pair = &diff->relations.items[i];
        GRID_ROW(arena, grid, pair->name, status_text(pair),
                 count_text(arena, pair->rows[SIDE_FROM]), count_text(arena, pair->rows[SIDE_TO]));
    }
    grid_put(out, &grid, "  ", 0);
}

static void put_changed_samples(Buf *out, const DataDiff *data)
{
    Arena *arena = out->arena;
    Grid grid = {0};
    GRID_ROW(arena, grid, "key", "column", "before", "after");
    EACH(i, data->samples) {
        const Sample *sample = &data->samples.items[i];
        const Strings *from = &sample->values[SIDE_FROM], *to = &sample->values[SIDE_TO];
        for (size_t j = 0; j < from->count && j < to->count; j++) {
            if (data->differing[j] > 0 && !text_equal(from->items[j], to->items[j]))
                GRID_ROW(arena, grid, sample->key, data->columns.items[j],
                         cell_text(arena, from->items[j]), cell_text(arena, to->items[j]));
        }
    }
    if (grid.count > 1)
        grid_put(out, &grid, "      ", WIDEST_CELL + WIDEST_CELL);
}

static void put_one_sided(Buf *out, const DataDiff *data, Side side)
{
    Arena *arena = out->arena;
    if (data->only[side] == 0)
        return;
    buf_printf(out, "  %s only %s\n", text_counted(arena, (uint64_t)data->only[side], "row"),
               side == SIDE_FROM ? "before" : "after");
    Grid grid = {0};
    PUSH(arena, grid, data->columns);
    EACH(i, data->samples) {
        const Sample *sample = &data->samples.items[i];
        if (sample->values[side == SIDE_FROM ? SIDE_TO : SIDE_FROM].count > 0)
            continue;
        Strings row = {0};
        EACH(j, sample->values[side])
            PUSH(arena, row, cell_text(arena, sample->values[side].items[j]));
        PUSH(arena, grid, row);
    }
    if (grid.count > 1)
        grid_put(out, &grid, "      ", WIDEST_CELL);
}

static void put_column_counts(Buf *out, const DataDiff *data)
{
    Arena *arena = out->arena;
    Strings parts = {0};
    EACH(i, data->columns) {
        if (data->differing[i] > 0)
            PUSH(arena, parts,
                 text_format(arena, "%s (%s)", data->columns.items[i],
                             count_text(arena, data->differing[i])));
    }
    if (parts.count == 0)
        return;
    const char *list = term_printable(arena, strings_join(arena, &parts, ", "));
    if (data->key)
        buf_printf(out, "  %s changed, in %s\n",
                   text_counted(arena, (uint64_t)data->changed_rows, "row"), list);
    else
        buf_printf(out, "  values were replaced, at least in %s\n", list);
}

static void put_data(Buf *out, const DataDiff *data)
{
    Arena *arena = out->arena;
    if (data->error) {
        buf_printf(out, "  the rows could not be compared: %s\n",
                   term_printable(arena, data->error));
        return;
    }
    if (data_diff_size(data) == 0)
        buf_add(out, "  the same rows, in the columns that both have\n");
    put_column_counts(out, data);
    put_changed_samples(out, data);
    put_one_sided(out, data, SIDE_FROM);
    put_one_sided(out, data, SIDE_TO);
    const char *matching = data->key ? text_format(arena, "matched by (%s)", sql_text(data->key))
                                     : "compared as whole rows, for want of a unique key";
    const char *cutoff = data->cutoff_name
                             ? text_format(arena, "up to a common %s", data->cutoff_name)
                             : "as they are now";
    term_paint(out, term_has_colour(stdout), STYLE_DIM,
               term_printable(arena, text_format(arena, "  %s, %s", matching, cutoff)));
    buf_byte(out, '\n');
}

const char *diff_text(Arena *arena, const DeploymentDiff *diff, bool with_data)
{
    Buf out = {.arena = arena};
    buf_printf(&out, "Before: %s\nAfter:  %s\n\n", diff->endpoints[SIDE_FROM],
               diff->endpoints[SIDE_TO]);
    put_summary(&out, diff);
    EACH(i, diff->relations) {
        const RelationDiff *pair = &diff->relations.items[i];
        Strings columns = diff_column_changes(arena, pair);
        if (columns.count == 0 && !pair->data)
            continue;
        buf_byte(&out, '\n');
        term_paint(&out, term_has_colour(stdout), STYLE_BOLD, term_printable(arena, pair->name));
        buf_byte(&out, '\n');
        EACH(j, columns)
            buf_printf(&out, "  %s\n", term_printable(arena, columns.items[j]));
        if (pair->data)
            put_data(&out, pair->data);
    }
    if (!with_data)
        buf_add(&out, "\nThis compares columns and row counts. --data compares the values too.\n");
    return buf_text(&out);
}
