/* counterparts.h: the hand-made objects that stand for a model, and whether they mean what it says.
 */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

typedef enum {
    ADOPTION_HAND_MADE,
    ADOPTION_OWNED,  /* this project has built or adopted it */
    ADOPTION_ABSENT, /* a build has to create it */
} AdoptionState;

typedef struct {
    const Model *model;
    AdoptionState state;
    const Relation *relation; /* its table, view or dictionary; an inner table, and not its view */
    const Relation *view;     /* the materialized view that fills that for this model, or NULL */
    Strings differences;      /* for a person; none if it is as the model says */
} Counterpart;

/* By Model.index. */
Counterpart *counterparts_find(const Catalog *catalog, const Manifest *manifest);
