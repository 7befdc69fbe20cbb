#include "cli/supervised.h"

#include "plan/codes.h"

const Option supervised_options[] = {
    {"--approved", OPTION_TEXT, FIELD(approved), "DIGEST",
     .help = "refuse unless it would do what the web API's preview with this digest showed"},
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
