#include "cli/supervised.h"

#include "plan/codes.h"

const Option supervised_options[] = {
    {"--approved", OPTION_TEXT, FIELD(approved), "DIGEST",
     .help = "run only if the plan still matches this preview from the web API"},
    EVENTS_OPTION,
    {0},
};

bool supervised_check_output(Invocation *call)
{
    bool has_both = call->options.json && call->options.events;
    if (has_both)
        diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE,
                   "--json and --events exclude each other");
    return !has_both;
}
