/* dependants.h: what, anywhere on the server, relies on a relation of the target database. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const char *database, *name;
    const char *engine; /* NULL if it is not known */
    /* It cannot be loaded without the relation, as a dictionary cannot without its source. Else it
     * only names it, as a view does. */
    bool needs_it_to_load;
} Dependant;

typedef LIST(Dependant) DependantList;

struct Dependants {
    Map of; /* DependantList, by the name of the relation */
    /* Which of the two kinds make the server refuse a drop: check_table_dependencies and
     * check_referential_table_dependencies. */
    bool checks_loading, checks_naming;
    bool has_naming; /* those of the second kind were read */
};

/* "the dictionary 'crm.names'" */
const char *dependant_text(Arena *arena, const Dependant *dependant);
