#include "base/process.h"

#include "base/file.h"
#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Arranges the child's descriptor `number`. For a pipe, fills in our end and the child's. */
static int plan_stream(posix_spawn_file_actions_t *actions, int number, StreamUse use,
                       const char *log_path, int *ours, int *theirs)
{
    if (use == STREAM_INHERIT)
        return 0;
    if (use == STREAM_NULL)
        return posix_spawn_file_actions_addopen(actions, number, "/dev/null", O_RDWR, 0);
    if (use == STREAM_LOG)
        return posix_spawn_file_actions_addopen(actions, number, log_path,
                                                O_WRONLY | O_CREAT | O_APPEND, 0600);
    int ends[2];
    if (!platform_pipe(ends))
        return errno;
    *ours = ends[number == STDIN_FILENO];
    *theirs = ends[number != STDIN_FILENO];
    return posix_spawn_file_actions_adddup2(actions, *theirs, number);
}

static const char **environment_with(Arena *arena, const char *variable)
{
    Strings all = {0};
    size_t length = variable ? strcspn(variable, "=") + 1 : 0;
    for (char **ours = environ; *ours; ours++) {
        if (!variable || strncmp(*ours, variable, length) != 0)
            PUSH(arena, all, *ours);
    }
    PUSH(arena, all, variable);
    PUSH(arena, all, NULL);
    return all.items;
}

static int spawn(pid_t *pid, const ProcessSpec *spec, const posix_spawn_file_actions_t *actions)
{
    /* An ignored or blocked signal would stay so in the child. */
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                                  (spec->own_session ? POSIX_SPAWN_SETSID : 0)));
    Arena scratch = {0};
    int failure = posix_spawnp(pid, spec->argv[0], actions, &attributes, (char *const *)spec->argv,
                               (char *const *)environment_with(&scratch, spec->variable));
    arena_free(&scratch);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool process_start(Process *process, const ProcessSpec *spec)
{
    *process = (Process){.input = -1, .output = -1, .errors = -1};
    const StreamUse uses[] = {spec->input, spec->output, spec->errors};
    int *ours[] = {&process->input, &process->output, &process->errors};
    int theirs[] = {-1, -1, -1};

    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3 && !failure; i++)
        failure = plan_stream(&actions, i, uses[i], spec->log_path, ours[i], &theirs[i]);
    if (!failure && spec->folder)
        failure = posix_spawn_file_actions_addchdir_np(&actions, spec->folder);
    if (!failure)
        failure = spawn(&process->pid, spec, &actions);
    posix_spawn_file_actions_destroy(&actions);

    for (int i = 0; i < 3; i++) {
        close_if_open(&theirs[i]);
        if (failure)
            close_if_open(ours[i]);
    }
    errno = failure;
    return !failure;
}

int process_finish(Process *process)
{
    close_if_open(&process->input);
    close_if_open(&process->output);
    close_if_open(&process->errors);
    int status = 0;
    while (waitpid(process->pid, &status, 0) < 0) {
        if (errno != EINTR)
            return -1;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
