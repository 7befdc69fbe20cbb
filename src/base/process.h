/* process.h: child processes. Arguments are passed as they are; no shell is involved. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

typedef enum {
    STREAM_INHERIT,
    STREAM_NULL,
    STREAM_PIPE,
    STREAM_LOG, /* appended to `log_path` */
} StreamUse;

typedef struct {
    const char *const *argv; /* ends in NULL; argv[0] is looked up on the PATH */
    const char *folder;      /* where it starts; NULL for our own */
    StreamUse input, output, errors;
    const char *log_path;
    bool own_session;     /* out of reach of Ctrl-C and of signals sent to our process group */
    const char *variable; /* NAME=value, which it gets on top of our environment; or NULL */
} ProcessSpec;

/* The descriptors are our ends of the pipes, or -1. */
typedef struct {
    pid_t pid;
    int input, output, errors;
} Process;

/* False, with the reason in errno, if the program could not be started. */
bool process_start(Process *process, const ProcessSpec *spec);

/* Closes our ends of the pipes and waits. Returns the exit code, or 128 plus the signal. */
int process_finish(Process *process);
