/* dependants.h: what, anywhere on the server, relies on a relation of the target database. */
#pragma once

#include "warehouse/client.h"
#include "warehouse/snapshot.h"

typedef struct {
    const char *database, *name;
    const char *engine; /* NULL if it is not known */
    /* It cannot be loaded without the relation, as a dictionary cannot without its source. Else it
     * only names it, as a view does. */
    bool needs_it_to_load;
} Dependant;

typedef LIST(Dependant) DependantList;

struct Dependants {
    Map of;          /* DependantList, by the name of the relation */
    Map modified_at; /* by name: when its definition last changed, in seconds, as text */
    /* Which of the two kinds make the server refuse a drop: check_table_dependencies and
     * check_referential_table_dependencies. */
    bool checks_loading, checks_naming;
    bool has_naming; /* those of the second kind were read */
};

/* Sets `snapshot->dependants` from every node. Those that only name a relation take long to find,
 * so they are left out unless they would stop a drop. Returns the first failure. */
Reply dependants_read(Client *client, Snapshot *snapshot);

/* Adds those that were left out. */
Reply dependants_read_naming(Client *client, const Snapshot *snapshot);

/* When the relation's definition last changed, in milliseconds but to the second; 0 if unknown. */
int64_t relation_modified_at(const Snapshot *snapshot, const Relation *relation);
