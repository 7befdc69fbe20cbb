/* seed_files.h: the files of a seed, from the query that its build recorded. */
#pragma once

#include "import/importer.h"

void seed_files_write(Importer *importer, const ModelDraft *draft);
