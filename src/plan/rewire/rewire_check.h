/* rewire_check.h: what keeps views from being replaced exactly. */
#pragma once

#include "plan/rewire/parking.h"

/* Each reports and returns false if there is any. The second looks for sources that are stuck. */
bool rewire_check(const Parking *parking, const ViewChanges *changes, Diags *diags);
bool rewire_check_consumers(const ViewChanges *changes, Diags *diags);

/* For one that shows only once the twins exist. `paused` has Kafka tables as 'database.table'. */
void add_rewire_assertion(const Parking *parking, const Strings *paused);

/* Reports whatever else on the server names `relation`, whose name is about to go. `relinked` has
 * the objects of this database that the caller replaces. The catalog must have all its dependants.
 */
void rewire_check_name_is_unused(const Catalog *catalog, Diags *diags, const Relation *relation,
                                 const Strings *relinked, const char *hint);

/* For a caller that stamps tables within the swap, where a refusal would come too late. */
void rewire_check_alter_grants(const Catalog *catalog, Diags *diags);
