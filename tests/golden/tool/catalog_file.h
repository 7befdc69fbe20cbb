/* catalog_file.h: a catalog as a JSON document, which ../README.md describes. */
#pragma once

#include "catalog/catalog.h"
#include "project/config.h"

#include <jansson.h>

/* What inspecting the servers that the document describes would give. It borrows the document's
 * strings. */
Catalog *catalog_file_read(Arena *arena, const json_t *document, const Config *config,
                           const Cluster *cluster);

/* The document for one node, and the keys that the catalog of all nodes adds to the first one's. */
json_t *catalog_file_of_node(const Catalog *node);
void catalog_file_add_shared(json_t *document, const Catalog *whole);
