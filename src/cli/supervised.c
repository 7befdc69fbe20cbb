#include "cli/supervised.h"

const Option supervised_options[] = {
    {"--approved", OPTION_TEXT, FIELD(approved), "DIGEST",
     .help = "refuse unless it would do what the web API's preview with this digest showed"},
    {"--events", OPTION_SWITCH, FIELD(events), .help = "print progress as one JSON object a line"},
    {0},
};
