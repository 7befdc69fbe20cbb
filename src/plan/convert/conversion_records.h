/* conversion_records.h: what a conversion writes for the new mode: what the old one knew of
 * each model. */
#pragma once

#include "plan/convert/conversion.h"

/* The deployment's records and the fingerprints. Neither counts until the tables have moved. */
void add_conversion_records(const Conversion *conversion);

/* For the end of the swap: the publication and, if `spoiled`, records that call for a rebuild. */
void add_conversion_publication(const Conversion *conversion, const Condition *spoiled);
