/* source_file.h: the file of a source, of any kind. */
#pragma once

#include "import/survey.h"

/* Each adds it to the result. A pull is no relation, and so gets its line here too. */
void source_file_write(Survey *survey, Holding *source);
void source_file_write_pull(Survey *survey, const Pull *pull);
