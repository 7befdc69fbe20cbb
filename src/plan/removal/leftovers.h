/* leftovers.h: what earlier builds made, and the project no longer declares. */
#pragma once

#include "plan/removal/owned.h"

/* Sorted by name. The old name of a virtual model that is still declared is none, since readers
 * need it until a promotion removes it. */
OwnedSet leftovers_find(const Manifest *manifest, const Catalog *catalog);
