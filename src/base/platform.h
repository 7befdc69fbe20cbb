/* platform.h: all that stb asks of Linux beyond what other Unix systems have. A port to another
 * system replaces platform.c. A function that fails leaves the reason in errno. */
#pragma once

#include "base/arena.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

/* The system and processor that this program was built for, such as "linux-x64". */
const char *platform_name(void);

/* The path under which this very program can be started again. */
const char *platform_own_path(Arena *arena);

/* A text that two processes share only if a process id means the same to both. */
const char *platform_machine_id(Arena *arena);

/* False for a process that has ended, even if its parent has not yet waited for it. */
bool platform_process_is_running(Arena *arena, int64_t pid);

/* Has this process killed when its parent ends. */
void platform_end_with_parent(void);

/* A pipe, and a stream socket or -1, that no child inherits, whichever thread starts one. */
bool platform_pipe(int ends[2]);
int platform_socket(int family);

/* The time since some fixed moment, including the time for which the machine slept. */
struct timespec platform_uptime(void);

/* Prepares a condition variable whose deadlines are read on CLOCK_MONOTONIC. */
void platform_condition_init(pthread_cond_t *condition);

/* When a file's content was last modified, and when anything about it last changed. */
int64_t platform_modified_ns(const struct stat *status);
int64_t platform_changed_ns(const struct stat *status);

/* Has all threads allocate from one heap. */
void platform_share_heap(void);

/* Gives the system back the memory that has been freed, which the heap would otherwise keep. */
void platform_trim_heap(void);
