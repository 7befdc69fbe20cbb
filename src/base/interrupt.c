#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool requested;

static void note_request(int number)
{
    (void)number;
    requested = true;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_request, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    /* Under nohup, a hang-up is no reason to stop. */
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

bool interrupt_requested(void)
{
    return requested;
}
