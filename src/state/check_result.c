#include "state/check_result.h"

const char *const verdict_names[VERDICT_KINDS] = {"passed", "warning", "failed", "error",
                                                  "deferred"};
