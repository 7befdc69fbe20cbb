/* relink.h: makes a live view, dictionary or Distributed table again, as it is but for some names.
 */
#pragma once

#include "plan/plan.h"

typedef struct {
    Map relations; /* of the target's database: from a name to its new one */
    Map owners;    /* the same for models and sources, whose names the dead letters bear */
} NewNames;

/* `name` itself if it stays. */
const char *new_name_of(const NewNames *names, const char *name);

/* Whether its definition has one of the names that change. Its own counts. */
bool relation_needs_relinking(const Plan *plan, const Relation *relation, const NewNames *names);

/* Any but a materialized view takes the place of whatever has its name. A refreshable view waits
 * for its schedule. The statement has no SQL if the definition hides a secret that the project
 * lacks. */
Statement relinked_creation(Plan *plan, const Relation *relation, const NewNames *names);

/* The relation's comment, with this project's stamp for `name`. */
const char *comment_after_rename(const Catalog *catalog, const Relation *relation,
                                 const char *name);
