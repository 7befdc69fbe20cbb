#include "base/platform.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

const char *platform_name(void)
{
#if defined(__x86_64__)
    return "linux-x64";
#elif defined(__aarch64__)
    return "linux-arm64";
#else
    return "linux";
#endif
}

const char *platform_own_path(Arena *arena)
{
    /* The link itself still works after the file was replaced by an upgrade. */
    const char *link = "/proc/self/exe", *resolved = path_resolve(arena, link);
    return resolved ? resolved : link;
}

static const char *read_proc(Arena *arena, const char *path)
{
    Buf text = {.arena = arena};
    return file_read(&text, path, 4096) ? text_trim(arena, buf_text(&text)) : "";
}

const char *platform_machine_id(Arena *arena)
{
    struct stat pid_space = {0};
    stat("/proc/self/ns/pid", &pid_space);
    return text_format(arena, "%s/%ju", read_proc(arena, "/proc/sys/kernel/random/boot_id"),
                       (uintmax_t)pid_space.st_ino);
}

/* The state follows the program's name in parentheses; Z is a process that has ended. */
bool platform_process_is_running(Arena *arena, int64_t pid)
{
    const char *status = read_proc(arena, text_format(arena, "/proc/%" PRId64 "/stat", pid));
    const char *name_end = strrchr(status, ')');
    return name_end && !text_starts_with(name_end, ") Z");
}

void platform_end_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool platform_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC) == 0;
}

int platform_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

struct timespec platform_uptime(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now;
}

void platform_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static int64_t nanoseconds(struct timespec moment)
{
    return (int64_t)moment.tv_sec * 1000000000 + moment.tv_nsec;
}

int64_t platform_modified_ns(const struct stat *status)
{
    return nanoseconds(status->st_mtim);
}

int64_t platform_changed_ns(const struct stat *status)
{
    return nanoseconds(status->st_ctim);
}

void platform_trim_heap(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void platform_share_heap(void)
{
#ifdef M_ARENA_MAX /* only glibc has a heap for each thread */
    mallopt(M_ARENA_MAX, 1);
#endif
}
