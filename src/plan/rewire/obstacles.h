/* obstacles.h: what keeps views from being replaced exactly. */
#pragma once

#include "plan/rewire/parking.h"

/* Reports and returns false if there is any. */
bool rewire_check(const Parking *parking, const ViewChanges *changes, Diags *diags);

/* For one that shows only once the twins exist. `paused` has Kafka tables as 'database.table'. */
void add_rewire_assertion(const Parking *parking, const Strings *paused);
