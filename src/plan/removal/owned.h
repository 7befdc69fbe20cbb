/* owned.h: the live relations that are the project's to drop, and what each was built for. A name
 * that the project declares or once declared says only where to look: what holds it now must bear
 * the project's stamp, or have the form of what a build makes. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

typedef struct {
    const Relation *relation;
    DeclaredRelation origin;

    /* For the operation to fill in, from all nodes. */
    int64_t parts;
    const char *uuids;
} OwnedRelation;

/* Start with `OwnedSet set = owned_set(manifest, catalog);`. */
typedef struct {
    const Manifest *manifest;
    const Catalog *catalog;
    LIST(OwnedRelation *) list;
    Map by_name;
} OwnedSet;

OwnedSet owned_set(const Manifest *manifest, const Catalog *catalog);

/* Adds what holds the name `origin.relation`, and its Distributed table, as far as they are the
 * project's. A table that a source adopts never is. */
void owned_add(OwnedSet *set, DeclaredRelation origin);

Relations owned_relations(const OwnedSet *set);

/* Every name that a build may give to, or take from, one of the model's or the source's objects. */
Strings model_object_names(Arena *arena, const Model *model);
Strings source_object_names(Arena *arena, const Source *source);

/* From those names of all models and sources, and their Distributed tables', to a DeclaredRelation.
 * While renames are pending, the old names and the new both count. */
Map declared_relations(const Manifest *manifest, const Catalog *catalog);

bool origin_is_source(const DeclaredRelation *origin);
