#include "base/map.h"

#include <string.h>

/* FNV-1a. */
static size_t hash_key(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *p = key; *p; p++)
        hash = (hash ^ (unsigned char)*p) * 0x100000001b3;
    return (size_t)(hash ^ hash >> 32);
}

/* The slot that holds `key`, or the free one where it belongs. */
static uint32_t *find_slot(const Map *map, const char *key)
{
    size_t mask = map->slot_count - 1;
    size_t i = hash_key(key) & mask;
    while (map->slots[i] && strcmp(map->entries.items[map->slots[i] - 1].key, key) != 0)
        i = (i + 1) & mask;
    return &map->slots[i];
}

static void grow(Map *map)
{
    map->slot_count = map->slot_count ? map->slot_count * 2 : 64;
    map->slots = NEW_ARRAY(map->arena, uint32_t, map->slot_count);
    EACH(i, map->entries)
        *find_slot(map, map->entries.items[i].key) = (uint32_t)i + 1;
}

void *map_get(const Map *map, const char *key)
{
    uint32_t position = map->slots ? *find_slot(map, key) : 0;
    return position ? map->entries.items[position - 1].value : NULL;
}

void map_put(Map *map, const char *key, const void *value)
{
    if (map->entries.count * 2 >= map->slot_count)
        grow(map);
    uint32_t *slot = find_slot(map, key);
    if (!*slot) {
        PUSH(map->arena, map->entries, (MapEntry){.key = key});
        *slot = (uint32_t)map->entries.count;
    }
    map->entries.items[*slot - 1].value = (void *)value;
}

Strings map_sorted_keys(Arena *arena, const Map *map)
{
    Strings keys = {0};
    EACH(i, map->entries)
        PUSH(arena, keys, map->entries.items[i].key);
    strings_sort(&keys);
    return keys;
}
