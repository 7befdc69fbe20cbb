#include "catalog/deployment_names.h"

#include "base/text.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { STAMP_LENGTH = sizeof "20310309T140500Z_" - 1 };

static int number_at(const char *text, size_t start, size_t length)
{
    int value = 0;
    for (size_t i = start; i < start + length; i++)
        value = value * 10 + (text[i] - '0');
    return value;
}

static struct tm read_stamp(const char *id)
{
    return (struct tm){.tm_year = number_at(id, 0, 4) - 1900,
                       .tm_mon = number_at(id, 4, 2) - 1,
                       .tm_mday = number_at(id, 6, 2),
                       .tm_hour = number_at(id, 9, 2),
                       .tm_min = number_at(id, 11, 2),
                       .tm_sec = number_at(id, 13, 2)};
}

bool deployment_id_is_valid(const char *text)
{
    if (strspn(text, DIGITS) != 8 || text[8] != 'T' || strspn(text + 9, DIGITS) != 6 ||
        !text_starts_with(text + 15, "Z_"))
        return false;
    const char *suffix = text + STAMP_LENGTH;
    if (!*suffix || suffix[strspn(suffix, DIGITS LETTERS)])
        return false;
    /* timegm carries a 30th of February or a 61st minute over, which gives it away. */
    struct tm given = read_stamp(text), normal = given;
    timegm(&normal);
    bool fits = given.tm_year >= 0 && given.tm_year < 400; /* the range of DateTime64 */
    return fits && normal.tm_mon == given.tm_mon && normal.tm_mday == given.tm_mday &&
           normal.tm_hour == given.tm_hour && normal.tm_min == given.tm_min;
}

int64_t deployment_id_time(const char *id)
{
    struct tm stamp = read_stamp(id);
    return (int64_t)timegm(&stamp) * 1000;
}

const char *deployment_of(const char *relation)
{
    const char *last = strrchr(relation, '_');
    if (!last || last - relation < STAMP_LENGTH + 2)
        return NULL;
    const char *id = last + 1 - STAMP_LENGTH;
    return id[-1] == '_' && id[-2] == '_' && deployment_id_is_valid(id) ? id : NULL;
}

const char *physical_name(Arena *arena, const char *name, const char *id)
{
    return text_format(arena, "%s__%s", name, id);
}

const char *ordinary_name(Arena *arena, const char *relation)
{
    const char *id = deployment_of(relation);
    return id ? text_copy_bytes(arena, relation, (size_t)(id - relation) - 2) : relation;
}

const Relation *stable_view_target(const Relation *view)
{
    if (!relation_is(view, "View") || view->reads.count != 1)
        return NULL;
    const Relation *target = view->reads.items[0];
    const char *id = deployment_of(target->name);
    bool is_version = id && id == target->name + strlen(view->name) + 2 &&
                      text_starts_with(target->name, view->name);
    return is_version && text_equal(target->database, view->database) ? target : NULL;
}

const Relation *catalog_published(const Catalog *catalog, const char *name)
{
    const Relation *target = stable_view_target(catalog_relation(catalog, name));
    return target && target->engine ? target : NULL;
}

const Relation *physical_writer(const Relation *table)
{
    EACH(i, table->writers) {
        const Relation *writer = table->writers.items[i];
        if (text_equal(deployment_of(writer->name), deployment_of(table->name)))
            return writer;
    }
    return NULL;
}

const char *const name_state_names[] = {"active_view_present", "invalid_active_view",
                                        "logical_view_missing", "greenfield"};

Map catalog_versions(const Catalog *catalog)
{
    Arena *arena = catalog->arena;
    Map versions = {.arena = arena};
    Strings names = map_sorted_keys(arena, &catalog->relations);
    EACH(i, names) {
        const Relation *relation = catalog_relation(catalog, names.items[i]);
        const char *id = deployment_of(names.items[i]);
        if (!relation || !id || relation_is(relation, "MaterializedView"))
            continue;
        const char *name = ordinary_name(arena, relation->name);
        Strings *ids = map_get(&versions, name);
        if (!ids)
            map_put(&versions, name, ids = NEW(arena, Strings));
        PUSH(arena, *ids, id);
    }
    return versions;
}

NameState name_state(const Catalog *catalog, const Map *versions, const char *name)
{
    if (catalog_published(catalog, name))
        return NAME_PUBLISHED;
    if (catalog_relation(catalog, name))
        return NAME_INVALID;
    return map_get(versions, name) ? NAME_UNPUBLISHED : NAME_UNUSED;
}
