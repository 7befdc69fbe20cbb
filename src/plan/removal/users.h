/* users.h: what, anywhere on the server, would break if some relations went. */
#pragma once

#include "catalog/dependants.h"
#include "plan/removal/owned.h"

typedef struct {
    const OwnedRelation *used;
    Dependant user;
} DependantUse;

typedef LIST(DependantUse) DependantUses;

/* Each use of one of `doomed` by something that is not. The catalog's dependants must include those
 * that only name a relation. */
DependantUses users_find(const OwnedSet *doomed);

/* The id of the project's deployment that the user is a part of, or NULL. */
const char *user_deployment(const Catalog *catalog, const Dependant *user);

/* Reports each user once, but for the relations named in `replaced`. */
void users_refuse(const OwnedSet *doomed, const Strings *replaced, const char *hint_of_leftover,
                  Diags *diags);
