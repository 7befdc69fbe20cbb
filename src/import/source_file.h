/* source_file.h: the file of a source, of any kind. */
#pragma once

#include "import/importer.h"

/* Each adds it to the result. A pull is no relation, and so gets its line here too. */
void source_file_write(Importer *importer, ImportEntry *source);
void source_file_write_pull(Importer *importer, const Pull *pull);
