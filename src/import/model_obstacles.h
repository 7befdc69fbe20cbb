/* model_obstacles.h: why a hand-made relation cannot be a model. Each function returns a clause
 * about the relation, or NULL. */
#pragma once

#include "import/importer.h"

/* What is wrong with a view or a dictionary itself; and with a table that views fill. */
const char *obstacle_in_view(Importer *importer, const Relation *view);
const char *obstacle_in_table(Importer *importer, const Relation *table);

/* What a draft cannot read, and who needs its view to stay, given the present outcomes of the rest.
 */
const char *obstacle_around(Importer *importer, const ModelDraft *draft);

/* Why no source can stand for it. */
const char *obstacle_to_source(const Relation *relation);

/* The inserts into a table, under any of its names; NULL if the log has none. */
const SeenInserts *inserts_into(Importer *importer, const Relation *table);
