/* clone.h: a table of hard links to another's parts, which never merges or expires them. */
#pragma once

#include "plan/plan.h"

/* CREATE TABLE for an empty one. */
Sql clone_table_sql(const Plan *plan, const char *name, const Anchor *original);
Sql clone_with_engine_sql(const Plan *plan, const char *name, const Anchor *original, Sql engine);

/* An empty one for a model's live table; `comment` may be NULL. A refusal ends the run. */
void add_clone_table(Plan *plan, const char *name, const Relation *live, const char *comment);

/* Links the parts of `original` into `name`. `live` is the first in the catalog, or NULL. */
void add_clone_links(Plan *plan, const char *name, const char *original, const Relation *live);
