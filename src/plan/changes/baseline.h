/* baseline.h: what stands for a model now, and what was recorded when that was built. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

typedef struct {
    const Relation *relation, *view; /* what readers get, and what fills it; each may be NULL */
    const char *flaw;                /* how a cluster's nodes disagree about it, or NULL */
    const char *fault;               /* anything else that only a rebuild puts right, or NULL */
    bool is_missing;                 /* a relation or view that the model needs is NULL */
    bool is_unfinished;              /* a build has dropped it and not refilled it */

    bool is_unreadable;      /* the records are */
    const char *sql, *hash;  /* of its query; NULL without a record */
    const char *metadata;    /* of a direct build; see fingerprint_metadata */
    const char *refresh;     /* as model_refresh gives it */
    const char *query_since; /* see RecordedModel */
    bool is_adopted;

    /* The relation whose columns and storage are compared with the model's, or NULL. */
    const Relation *table;
    /* That one's storage as it was declared, or NULL if the records do not hold it. It is then
     * taken to be as it was built, but for settings that an unedited model lacks. */
    const TableSpec *declared;
    TableSpec details; /* as they were declared; see table_with_details */
    bool is_unedited;
    bool compares_comments; /* they are on record, and ALTER can change them */
    bool quarantines;
} Baseline;

/* Whether all of it is there, whole and on every node. */
bool baseline_is_sound(const Baseline *baseline);

/* Whether it is a table, a view or a dictionary, as the model is. */
bool relation_suits_model(const Relation *relation, const Model *model);

/* Under the model's own names. */
Baseline baseline_in_place(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                           const Model *model);

/* Behind its stable view. The catalog must have a ledger. */
Baseline baseline_published(Arena *arena, const Catalog *catalog, const Model *model);

/* The relation that a model's input stands for in the published graph, or NULL. */
const Relation *published_input(const Catalog *catalog, const Input *input);
