/* interrupt.h: Ctrl-C as a request to wind down, for commands that have something to undo. */
#pragma once

#include <stdbool.h>

/* From now on the first SIGINT, SIGTERM or SIGHUP only sets a flag. A second of its kind ends the
 * process as usual. Blocking reads return with EINTR. */
void interrupt_catch(void);

bool interrupt_requested(void);

enum { EXIT_INTERRUPTED = 130 };
