/* ci_options.h: the options with which `compile`, `check` and `plan` serve a pull request. */
#pragma once

#include "cli/options.h"

extern const Option fail_on_warning_option[];

/* Under --fail-on-warning, reports an error and returns false if the findings hold a warning, or
 * there are `others` that are shown elsewhere. */
bool ci_check_warnings(Invocation *call, size_t others);

/* Reports and returns false unless --format is absent, or is `text` or `other` without --json. */
bool ci_check_format(Invocation *call, const char *other);
