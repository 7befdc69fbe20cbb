#include "base/list.h"

#include "base/buf.h"

#include <stdlib.h>
#include <string.h>

void *list_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count < 2 ? 2 : count * 2;
    return arena_grow(arena, items, count * item_size, *capacity * item_size);
}

bool strings_contain(const Strings *strings, const char *text)
{
    EACH(i, *strings) {
        if (strcmp(strings->items[i], text) == 0)
            return true;
    }
    return false;
}

void strings_add_once(Arena *arena, Strings *strings, const char *text)
{
    if (!strings_contain(strings, text))
        PUSH(arena, *strings, text);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(Strings *strings)
{
    if (strings->count > 1)
        qsort(strings->items, strings->count, sizeof *strings->items, compare_strings);
}

char *strings_join(Arena *arena, const Strings *strings, const char *separator)
{
    Buf out = {.arena = arena};
    EACH(i, *strings) {
        if (i > 0)
            buf_add(&out, separator);
        buf_add(&out, strings->items[i]);
    }
    return buf_text(&out);
}

void strings_remove(Strings *strings, const char *text)
{
    size_t kept = 0;
    EACH(i, *strings) {
        if (strcmp(strings->items[i], text) != 0)
            strings->items[kept++] = strings->items[i];
    }
    strings->count = kept;
}
