/* ownership.h: whose a relation is. A stamp (claims.h) settles it. A relation without one
 * may be from an earlier release or from the Python StreamBuild, and is judged by the records and
 * by its form. A materialized, stable or Distributed view of a table goes with that table. */
#pragma once

#include "base/diag.h"
#include "catalog/catalog.h"
#include "resource/object.h"

typedef enum { OWNER_THIS_PROJECT, OWNER_OTHER_PROJECT, OWNER_UNKNOWN } OwnerKind;

typedef struct {
    OwnerKind kind;
    const char *project; /* the other one */
} Owner;

/* `model` is the one that wants the relation's name, under its ordinary names, or NULL. A NULL
 * `relation` is this project's for the taking. */
Owner owner_of(const Catalog *catalog, const Relation *relation, const Model *model);

/* For one of the objects of a managed source. */
Owner owner_of_source_object(const Catalog *catalog, const Relation *relation,
                             const Source *source);

/* Never OWNER_UNKNOWN: a deployment that nothing ties to another project is this one's. */
Owner owner_of_deployment(const Catalog *catalog, const char *id);

/* "belongs to project 'shop'" or "was not built by this project". */
const char *owner_clause(Arena *arena, Owner owner);

/* Adds that clause to a finding about a relation, unless the relation is this project's. */
void owner_note(Diag *diag, Owner owner);

/* Reports "'<relation>' <clause>, and <conflict>". `remedy` is what can be changed in the project
 * instead, or NULL. */
void owner_refuse(Diags *diags, Span span, const Catalog *catalog, const Relation *relation,
                  Owner owner, const char *conflict, const char *remedy);

/* How a project that was renamed gets back what it built. */
const char *owner_renaming_hint(Arena *arena, Owner owner);
