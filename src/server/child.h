/* child.h: the one `stb` command that the server runs at a time. Whatever changes the warehouse
 * runs as a process of its own, with its lock and guardian, so the server's end cannot harm it. Its
 * progress is kept in state.h. */
#pragma once

#include "base/buf.h"
#include "base/list.h"
#include "base/process.h"
#include "operation/revision.h"

#include <pthread.h>

typedef struct Server Server;

typedef struct {
    Server *server;
    pthread_mutex_t mutex; /* for all below */
    pthread_t thread;
    int64_t number; /* of commands started so far */
    bool is_running;
    json_t *earlier; /* how the last few ended, for a page that has not seen that yet */

    Arena arena;
    Process process;
    const char *command; /* as a person would type it */
    Strings run_ids;     /* from its events; a mixed build has two */
    Buf output, errors;
    bool is_outdated; /* it was refused at its start, since its preview no longer held */
    int exit_code;
    int64_t cancelled_ms; /* or 0 */
    int last_signal;
} Child;

void child_open(Child *child, Server *server);

/* Cancels the command, if there is one, and waits for it. */
void child_close(Child *child);

/* Runs `stb WORDS...` in the server's project and target. `unshown` are more words, which the
 * displayed command leaves out. Returns its number; or reports and returns 0. */
int64_t child_start(Child *child, Diags *diags, const Revision *revision, const Strings *words,
                    const Strings *unshown);

/* In place of a number: whichever command is running. */
#define ANY_CHILD INT64_MIN

/* Sends SIGINT, and SIGTERM 15 s later. False unless the command with that number is running. */
bool child_cancel(Child *child, int64_t number);

/* Sends SIGKILL. False unless both of those were sent and 3 s more have passed. */
bool child_kill(Child *child, int64_t number);
