/* version_query.h: a person's SELECT, made to read one version of the virtual models. Refs and the
 * names of stable views become the tables behind them. */
#pragma once

#include "catalog/inventory.h"
#include "compile/manifest.h"

typedef struct {
    const char *title; /* "deployment 20310309T140500Z_3fa9c1" */
    Map bindings;      /* as Inventory.live; NULL for a name that the version lacks */
} Version;

Version version_published(const Inventory *inventory);

/* What readers would get after a promotion of that deployment or, if it has been published, after a
 * rollback to it. `id` is NULL for the latest. Reports and returns false if it cannot be read. */
bool version_of_deployment(const Inventory *inventory, Diags *diags, const char *id,
                           Version *version);

typedef struct {
    Diags *diags;
    const Config *config;
    const Manifest *manifest; /* may be NULL if the query has no refs */
    const Inventory *inventory;
    const SqlNode *tree;
} VersionQuery;

/* Sets `tree`, and needs no inventory yet. Reports and returns false unless `text` is one SELECT.
 */
bool version_query_parse(VersionQuery *query, Span text, bool may_have_format);

/* Without a final ';'. Reports and returns NULL if it names something that the version lacks. */
Sql version_query_sql(const VersionQuery *query, const Version *version);
