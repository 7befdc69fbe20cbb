/* supervised.h: the options by which another program, such as `stb dev`, runs a command. */
#pragma once

#include "cli/options.h"

/* --approved and --events. */
extern const Option supervised_options[];
