/* start_time.h: the value of --start-time or --keep-before. */
#pragma once

#include "base/diag.h"

/* Takes a date, or a date and time with an optional fraction and an optional 'Z' or numeric
 * offset. Returns the instant in UTC as "2031-03-09 14:05:00.000", or reports and returns NULL. */
const char *start_time_parse(Diags *diags, const char *option, const char *text);
