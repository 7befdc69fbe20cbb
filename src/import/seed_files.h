/* seed_files.h: the files of a seed, from the query that its build recorded. */
#pragma once

#include "import/survey.h"

void seed_files_write(Survey *survey, const Draft *draft);
