/* claims.h: what a database says about which project built what. ownership.h weighs it. */
#pragma once

#include "catalog/catalog.h"

/* The last finished direct build of a table or view model. */
typedef struct {
    const char *model;
    const char *project; /* NULL if that cannot be told */
    bool is_stamped;     /* the build gave the relation a stamp */
    int64_t built_at;
} BuildClaim;

/* The columns that tell a manifest, under whichever names it is recorded. */
#define MANIFEST_KEY "manifest_id, invocation_id"

struct Claims {
    const char *name, *identity; /* this project's; the second is its consumer_group_identity */
    const char *target;
    bool has_manifest; /* of this project */
    bool is_shared;    /* another project has one too */
    Map declarers;     /* by relation: Strings, the projects that have declared it, oldest first */
    Map builds;        /* BuildClaim, by relation */
    Map deployments;   /* by id: the project that built it, where that can be told */
    Strings other_names; /* under which its manifests are recorded too, by a renaming */
};

/* Whether `project` is this one, under its name or one that it had. */
bool claims_name_this(const Claims *claims, const char *project);

/* The stamp is the comment with which a table or view model is created. It names the project,
 * and also the relation, since a copy of a table inherits its comment. */
const char *stamp_text(Arena *arena, const Claims *claims, const char *relation);

/* A model's whole comment: its description, if it has one, and the stamp on a line of its own. */
const char *stamp_described(Arena *arena, const Claims *claims, const char *relation,
                            const char *description);

/* The project that the relation's stamp names, or NULL if it has none. */
const char *stamp_project(const Catalog *catalog, const Relation *relation);

/* A landing table's also says which TTL the project declared, which may be NULL. */
const char *stamp_with_ttl(Arena *arena, const Claims *claims, const char *relation,
                           const char *ttl);

/* That TTL, "" for none, or NULL if the relation's stamp does not say. */
const char *stamp_ttl(Arena *arena, const Relation *relation);
