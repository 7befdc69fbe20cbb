/* hand_made.h: which of the relations that nobody has claimed can be models, and why the others
 * cannot. */
#pragma once

#include "import/survey.h"

/* Gives each such holding its fate, and each that becomes a model its drafts. */
void hand_made_survey(Survey *survey);
