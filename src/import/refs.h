/* refs.h: a draft's query with refs in place of the names of its inputs. */
#pragma once

#include "import/importer.h"

const char *query_with_refs(Importer *importer, const ModelDraft *draft);

/* Whether the query puts the name of the use's table before a column. */
bool use_is_qualifier(const ModelDraft *draft, const RelationUse *use);
