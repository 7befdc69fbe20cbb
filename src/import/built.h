/* built.h: the relations that are this project's already. */
#pragma once

#include "import/importer.h"

/* Gives their outcomes to stb's own tables, to all that the existing project declares, and to the
 * managed sources and the models that builds have left. */
void built_classify(Importer *importer);

/* In a recorded query: if `node` is the subquery in which stb reads an adopted table with its
 * replay columns, the AST_TABLE inside that; else NULL. */
const SqlNode *built_table_with_roles(const SqlNode *node);

/* Whether `node` is the call by which stb reads a PostgreSQL source. */
bool built_is_pull(const SqlNode *node);
