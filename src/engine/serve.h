/* serve.h: the inside of the engine's process, which is this program started again. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define SERVE_COMMAND "_engine"

enum { SERVE_FOLDER, SERVE_LIBRARY, SERVE_PORT, SERVE_LIFETIME, SERVE_ARGUMENTS };

/* Runs ClickHouse in the folder, where its configuration is, and returns an exit code.
 * With the lifetime "throwaway" it ends, and the folder is removed, when our stdin closes;
 * otherwise it runs until it is told to stop. */
int serve(const char *const arguments[SERVE_ARGUMENTS]);

/* The process that is serving `folder`, or 0. The kernel keeps this right through any crash. */
pid_t serve_find_process(const char *folder);
