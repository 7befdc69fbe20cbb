/* hand_made.h: which of the relations that nobody has claimed can be models, and why the others
 * cannot. */
#pragma once

#include "import/importer.h"

/* Gives each such entry its outcome, and each that becomes a model its drafts. */
void hand_made_classify(Importer *importer);
