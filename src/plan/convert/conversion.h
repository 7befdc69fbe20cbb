/* conversion.h: what `stb convert` will do. convert.h makes one.
 *
 * It works on what is live, and not on what the project says now: each table gets another name, and
 * each view and dictionary is made again from its live definition with the new names in it. So an
 * edit that has not been built is neither applied nor forgotten. */
#pragma once

#include "catalog/inventory.h"
#include "plan/plan.h"

/* A model that is live in the other mode than its pipeline's. */
typedef struct {
    const Model *model;
    Change change;       /* from what is live to the project */
    Relations relations; /* its own table, view or dictionary, if any, and its materialized views */
    const Relation *dead_letter_view; /* the last of those, or NULL */
    bool is_pending;                  /* a build still has to apply an edit */
} ConvertedModel;

/* A live relation, and what it or its successor will be called. */
typedef struct {
    const Relation *live;
    const char *name;
    const ConvertedModel *owner;
} NameChange;

typedef struct {
    Plan *plan; /* for its catalog and workflow; it has no scope */
    const Inventory *inventory;
    const char *deployment_id;     /* that the models become; NULL if all become direct */
    LIST(ConvertedModel *) models; /* in the manifest's order */
    Map names;                     /* NameChange, by the live name; `_all` tables are among them */

    /* Of the other deployments of the models that become direct. */
    Relations retired;   /* their views and dictionaries, which go */
    Relations left_over; /* their tables, which stay for the janitor */

    Strings paused; /* sources */
} Conversion;

/* Whether the model becomes virtual; otherwise it becomes direct. */
bool converted_to_virtual(const ConvertedModel *converted);

/* NULL if the relation, which may be of any database, keeps its name. */
const NameChange *conversion_name_change(const Conversion *conversion, const Relation *relation);

/* The relation's comment without its stamp; NULL if nothing is left. */
const char *relation_description(const Catalog *catalog, const Relation *relation);
