/* naming.h: what the models, sources and pipelines of an import are called. */
#pragma once

#include "import/importer.h"

/* Names each draft, each source and each pull, and puts each draft in a pipeline. */
void naming_choose(Importer *importer);

/* The pull that `call` reads, for a draft of which built_is_pull says so. */
Pull *naming_pull(Importer *importer, const ModelDraft *draft, const SqlNode *call);

/* What the draft's relation is called unless it has a relation_name. */
const char *naming_default_relation(const Importer *importer, const ModelDraft *draft);
