/* list.h: growable arrays in an arena. A zeroed list is empty. */
#pragma once

#include "base/arena.h"

#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Appends a value. Growing moves the items, so pointers into the list do not survive a PUSH,
 * and the value's expression must not itself read or change the list. */
#define PUSH(arena, list, ...)                                                                     \
    ((list).items = list_make_room(arena, (list).items, (list).count, &(list).capacity,            \
                                   sizeof *(list).items),                                          \
     (void)((list).items[(list).count++] = (__VA_ARGS__)))

/* Loops over the positions of a list: EACH(i, model->columns) use(model->columns.items[i]); */
#define EACH(index, list) for (size_t index = 0; index < (list).count; index++)

/* For PUSH: returns `items`, or a larger copy if there is no room for one more. */
void *list_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

typedef LIST(const char *) Strings;

bool strings_contain(const Strings *strings, const char *text);

/* Appends `text` unless it is there already. Linear; use a Map for large sets. */
void strings_add_once(Arena *arena, Strings *strings, const char *text);

/* Removes every item that equals `text`, and keeps the order of the rest. */
void strings_remove(Strings *strings, const char *text);

/* Sorts by bytes, whatever the locale. */
void strings_sort(Strings *strings);

char *strings_join(Arena *arena, const Strings *strings, const char *separator);
