#include "catalog/claims.h"

#include "base/json.h"
#include "base/text.h"

#include <string.h>

bool claims_name_this(const Claims *claims, const char *project)
{
    return text_equal(project, claims->name) || text_equal(project, claims->identity) ||
           (project && strings_contain(&claims->other_names, project));
}

static json_t *stamp_json(const Claims *claims, const char *relation)
{
    json_t *stamp = JSON_OBJECT({"stb_project", json_text(claims->name)},
                                {"stb_relation", json_text(relation)});
    if (!text_equal(claims->identity, claims->name))
        json_object_set_new(stamp, "stb_identity", json_text(claims->identity));
    return stamp;
}

const char *stamp_text(Arena *arena, const Claims *claims, const char *relation)
{
    return json_to_line(arena, stamp_json(claims, relation));
}

const char *stamp_described(Arena *arena, const Claims *claims, const char *relation,
                            const char *description)
{
    const char *stamp = stamp_text(arena, claims, relation);
    return description ? text_format(arena, "%s\n%s", description, stamp) : stamp;
}

/* A new reference, or NULL. */
static json_t *stamp_read(const Relation *relation)
{
    const char *line_end = relation->comment ? strrchr(relation->comment, '\n') : NULL;
    return relation->comment ? json_loads(line_end ? line_end : relation->comment, 0, NULL) : NULL;
}

const char *stamp_with_ttl(Arena *arena, const Claims *claims, const char *relation,
                           const char *ttl)
{
    return json_to_line(
        arena, JSON_SET(stamp_json(claims, relation), {"stb_ttl", json_text(ttl ? ttl : "")}));
}

const char *stamp_ttl(Arena *arena, const Relation *relation)
{
    json_t *stamp = stamp_read(relation);
    const char *ttl = json_get_text(arena, stamp, "stb_ttl");
    json_decref(stamp);
    return ttl;
}

const char *stamp_project(const Catalog *catalog, const Relation *relation)
{
    Arena *arena = catalog->arena;
    json_t *stamp = stamp_read(relation);
    const char *project = json_get_text(arena, stamp, "stb_project");
    const char *identity = json_get_text(arena, stamp, "stb_identity");
    bool is_its_own = text_equal(json_get_text(arena, stamp, "stb_relation"), relation->name);
    json_decref(stamp);
    if (!is_its_own)
        return NULL;
    return claims_name_this(catalog->claims, identity) ? identity : project;
}
