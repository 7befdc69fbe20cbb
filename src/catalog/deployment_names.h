/* deployment_names.h: how virtual deployments look in a database. A deployment's relations are
 * called
 * `<name>__<id>`, and `<name>` itself is a stable view that selects from the published one. */
#pragma once

#include "catalog/catalog.h"

/* Whether `text` has the form 20310309T140500Z_<letters and digits>, with a time that exists. */
bool deployment_id_is_valid(const char *text);

/* The time in a valid id, as milliseconds since 1970. */
int64_t deployment_id_time(const char *id);

/* The id at the end of a relation's name, or NULL. */
const char *deployment_of(const char *relation);

const char *physical_name(Arena *arena, const char *name, const char *id);

/* `relation` without the id, if it has one. */
const char *ordinary_name(Arena *arena, const char *relation);

/* What `view` selects from if it is a stable view, else NULL. That relation may be gone. */
const Relation *stable_view_target(const Relation *view);

/* The relation that is published under `name`, or NULL. */
const Relation *catalog_published(const Catalog *catalog, const char *name);

/* The materialized view of the same deployment that fills `table`, or NULL. */
const Relation *physical_writer(const Relation *table);

typedef enum {
    NAME_PUBLISHED,
    NAME_INVALID,     /* a view holds it that is no stable view, or whose relation is gone */
    NAME_UNPUBLISHED, /* there are physical relations, but no view */
    NAME_UNUSED,
} NameState;

extern const char *const name_state_names[]; /* "active_view_present", ... */

/* From each ordinary name to the ids, as sorted Strings, that have a table or view of that name. */
Map catalog_versions(const Catalog *catalog);

NameState name_state(const Catalog *catalog, const Map *versions, const char *name);
