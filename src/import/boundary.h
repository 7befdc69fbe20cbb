/* boundary.h: the columns by which a replay can locate the rows of an adopted table. */
#pragma once

#include "import/importer.h"

/* Completes the roles of a source. BOUNDARY_NONE if no mode fits. */
BoundaryMode boundary_choose(Importer *importer, ImportEntry *source);
