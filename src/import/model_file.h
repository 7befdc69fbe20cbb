/* model_file.h: the file of a draft. */
#pragma once

#include "import/importer.h"

/* Adds it to the result, with any other file that it needs, and notes what it leaves out. */
void model_file_write(Importer *importer, ModelDraft *draft);

const char *model_file_path(Arena *arena, const ModelDraft *draft);
