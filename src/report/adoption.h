/* adoption.h: what `stb adopt` will do, and has done. */
#pragma once

#include "plan/adopt/adopt.h"

#include <jansson.h>

const char *adoption_text(const Adoption *adoption);

/* The line after it has succeeded. */
const char *adoption_result_text(const Adoption *adoption);

json_t *adoption_json(const Adoption *adoption);
