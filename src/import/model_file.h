/* model_file.h: the file of a draft. */
#pragma once

#include "import/survey.h"

/* Adds it to the result, with any other file that it needs, and notes what it leaves out. */
void model_file_write(Survey *survey, Draft *draft);

const char *model_file_path(Arena *arena, const Draft *draft);
