/* supervised.h: the options by which another program, such as `stb dev`, runs a command. */
#pragma once

#include "cli/options.h"

/* --approved and --events. */
extern const Option supervised_options[];

/* The row of --events, for a command that takes no --approved. */
#define EVENTS_OPTION                                                                              \
    {                                                                                              \
        "--events", OPTION_SWITCH, FIELD(events),                                                  \
            .help = "print progress as one JSON object a line"                                     \
    }

/* Reports and returns false if both --json and --events are given. */
bool supervised_check_output(Invocation *call);
