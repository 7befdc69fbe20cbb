#include "plan/removal/users.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ownership.h"
#include "plan/removal/codes.h"
#include "plan/removal/leftovers.h"

/* NULL unless it is in the catalog's own database. */
static const Relation *relation_of(const Catalog *catalog, const Dependant *user)
{
    return text_equal(user->database, catalog->database) ? catalog_relation(catalog, user->name)
                                                         : NULL;
}

static void add_use(DependantUses *uses, const OwnedSet *doomed, const OwnedRelation *used,
                    Dependant user)
{
    const Relation *local = relation_of(doomed->catalog, &user);
    if (local)
        user.engine = local->engine;
    if (used && !(local && map_get(&doomed->by_name, user.name)))
        PUSH(doomed->catalog->arena, *uses, (DependantUse){used, user});
}

/* The server does not list a dictionary as a dependant of the tables in its query. */
static void add_reads(DependantUses *uses, const OwnedSet *doomed, const Map *relations)
{
    EACH(i, relations->entries) {
        const Relation *reader = relations->entries.items[i].value;
        EACH(j, reader->reads) {
            const Relation *read = reader->reads.items[j];
            if (text_equal(read->database, doomed->catalog->database))
                add_use(uses, doomed, map_get(&doomed->by_name, read->name),
                        (Dependant){reader->database, reader->name, .engine = reader->engine});
        }
    }
}

DependantUses users_find(const OwnedSet *doomed)
{
    const Catalog *catalog = doomed->catalog;
    DependantUses uses = {0};
    add_reads(&uses, doomed, &catalog->relations);
    add_reads(&uses, doomed, &catalog->elsewhere);
    EACH(i, doomed->list) {
        const OwnedRelation *owned = doomed->list.items[i];
        const DependantList *list = map_get(&catalog->dependants->of, owned->relation->name);
        for (size_t j = 0; list && j < list->count; j++)
            add_use(&uses, doomed, owned, list->items[j]);
    }
    return uses;
}

const char *user_deployment(const Catalog *catalog, const Dependant *user)
{
    const char *id = relation_of(catalog, user) ? deployment_of(user->name) : NULL;
    return id && owner_of_deployment(catalog, id).kind == OWNER_THIS_PROJECT ? id : NULL;
}

typedef struct {
    const Catalog *catalog;
    Map declared;
    OwnedSet leftovers;
    const char *hint_of_leftover;
} Advice;

static void advise(const Advice *advice, Diag *diag, const Dependant *user)
{
    const Catalog *catalog = advice->catalog;
    const Relation *local = relation_of(catalog, user);
    const DeclaredRelation *declared = local ? map_get(&advice->declared, user->name) : NULL;
    Owner owner = local ? owner_of(catalog, local, NULL) : (Owner){OWNER_UNKNOWN, NULL};
    if (user_deployment(catalog, user)) {
        diag_hint(diag, "'stb janitor' drops deployment %s once nothing needs it",
                  user_deployment(catalog, user));
    } else if (local && map_get(&advice->leftovers.by_name, user->name)) {
        diag_note(diag, NOWHERE, "the project no longer declares it");
        diag->hint = advice->hint_of_leftover;
    } else if (declared && !origin_is_source(declared) && owner.kind == OWNER_THIS_PROJECT) {
        diag_note(diag, NOWHERE, "that is model '%s' as it was last built", declared->owner);
        diag_hint(diag, "build that model as it is written now, as 'stb build --changed' does");
    } else {
        owner_note(diag, owner);
        diag_hint(diag, "its owner has to remove it, or point it elsewhere, first");
    }
}

void users_refuse(const OwnedSet *doomed, const Strings *replaced, const char *hint_of_leftover,
                  Diags *diags)
{
    const Catalog *catalog = doomed->catalog;
    DependantUses uses = users_find(doomed);
    if (uses.count == 0)
        return;
    Advice advice = {catalog, declared_relations(doomed->manifest, catalog),
                     leftovers_find(doomed->manifest, catalog), hint_of_leftover};
    Map reported = {.arena = diags->arena};
    EACH(i, uses) {
        const DependantUse *use = &uses.items[i];
        const Relation *local = relation_of(catalog, &use->user);
        const char *user = dependant_text(diags->arena, &use->user);
        if (map_get(&reported, user) || (local && strings_contain(replaced, local->name)))
            continue;
        map_put(&reported, user, use);
        advise(&advice,
               diag_error(diags, CODE_STILL_IN_USE, NOWHERE,
                          "'%s' cannot be dropped, since %s still uses it",
                          use->used->relation->name, user),
               &use->user);
    }
}
