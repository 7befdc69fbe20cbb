/* versions.h: the live tables and views of a model that has dead letters. */
#pragma once

#include "compile/manifest.h"
#include "plan/letters/row_retry.h"

/* Fills in the versions and the role of each of the retry's models, or else its obstacle. */
void versions_find(RowRetry *retry, const Manifest *manifest, const Triggers *triggers);

/* The column of the version's input that plays a role, or NULL. */
const Column *version_input_column(const FedVersion *version, Role role);
