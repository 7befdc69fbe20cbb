#include "execute/capture.h"

#include "base/json.h"
#include "base/text.h"
#include "clickhouse/client.h"

#include <stdlib.h>
#include <string.h>

bool capture_read(Arena *arena, const char *body, Capture *capture)
{
    Rows rows = reply_rows(arena, &(Reply){.body = body, .length = strlen(body)});
    if (rows.count != 1 || rows.items[0].count != 3)
        return false;
    const char **cells = rows.items[0].items;
    *capture = (Capture){text_integer(cells[0]), .time = cells[1]};
    json_t *ranges = json_loads(cells[2], 0, NULL);
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        Strings range = {0};
        for (size_t j = 0; j < RANGE_PARTS; j++) {
            const char *part = json_string_value(json_array_get(json_array_get(ranges, i), j));
            PUSH(arena, range, part && *part ? text_copy(arena, part) : NULL);
        }
        if (range.items[RANGE_HIGHEST])
            PUSH(arena, capture->ranges, range);
    }
    json_decref(ranges);
    return true;
}

/* Whole numbers of any size, or times, which are all of one length. */
static int compare_positions(const char *a, const char *b)
{
    a = a ? a : "";
    b = b ? b : "";
    if ((*a == '-') != (*b == '-'))
        return *a == '-' ? -1 : 1;
    int order = strlen(a) != strlen(b) ? (strlen(a) > strlen(b) ? 1 : -1) : strcmp(a, b);
    return *a == '-' ? -order : order;
}

static int compare_partitions(const void *a, const void *b)
{
    return compare_positions(((const Strings *)a)->items[RANGE_PARTITION],
                             ((const Strings *)b)->items[RANGE_PARTITION]);
}

static void widen(Arena *arena, Capture *whole, Strings range)
{
    EACH(i, whole->ranges) {
        const char **known = whole->ranges.items[i].items;
        if (compare_partitions(&whole->ranges.items[i], &range) != 0)
            continue;
        if (compare_positions(range.items[RANGE_LOWEST], known[RANGE_LOWEST]) < 0)
            known[RANGE_LOWEST] = range.items[RANGE_LOWEST];
        if (compare_positions(range.items[RANGE_HIGHEST], known[RANGE_HIGHEST]) > 0)
            known[RANGE_HIGHEST] = range.items[RANGE_HIGHEST];
        return;
    }
    PUSH(arena, whole->ranges, range);
}

const char *capture_merge(Arena *arena, const Strings *bodies)
{
    Capture whole = {.time = ""}, own;
    EACH(i, *bodies) {
        if (!capture_read(arena, bodies->items[i], &own))
            continue;
        whole.has_history |= own.has_history;
        whole.time = strcmp(own.time, whole.time) > 0 ? own.time : whole.time;
        EACH(j, own.ranges)
            widen(arena, &whole, own.ranges.items[j]);
    }
    if (whole.ranges.count > 1)
        qsort(whole.ranges.items, whole.ranges.count, sizeof(Strings), compare_partitions);
    json_t *ranges = json_array();
    EACH(i, whole.ranges) {
        json_t *range = json_array();
        EACH(j, whole.ranges.items[i]) {
            const char *part = whole.ranges.items[i].items[j];
            json_array_append_new(range, json_text(part ? part : ""));
        }
        json_array_append_new(ranges, range);
    }
    return text_format(arena, "%d\t%s\t%s\n", whole.has_history, whole.time,
                       json_to_line(arena, ranges));
}
