#include "engine/serve.h"

#include "base/file.h"
#include "base/platform.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNNING_LOCK "running.lock"

/* The library serves only as long as a query runs, so the second one never ends. */
#define START_UP_QUERY                                                                             \
    "SYSTEM START LISTEN HTTP; "                                                                   \
    "SELECT sleepEachRow(0.1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null"

static struct flock whole_file(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

pid_t serve_find_process(const char *folder)
{
    Arena scratch = {0};
    int descriptor = open(path_join(&scratch, folder, RUNNING_LOCK), O_RDONLY | O_CLOEXEC);
    arena_free(&scratch);
    if (descriptor < 0)
        return 0;
    struct flock lock = whole_file();
    bool is_held = fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return is_held ? lock.l_pid : 0;
}

/* The descriptor stays open on purpose: the lock lasts as long as the process. */
static bool claim_folder(const char *folder)
{
    struct flock lock = whole_file();
    int descriptor = chdir(folder) ? -1 : open(RUNNING_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return descriptor >= 0 && fcntl(descriptor, F_SETLK, &lock) == 0;
}

static int fail(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    return EXIT_FAILURE;
}

static int run_clickhouse(const char *folder, const char *library, const char *port)
{
    if (!claim_folder(folder))
        return fail(strerror(errno));
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(dlerror());
    void *(*run)(int, const char **) =
        (void *(*)(int, const char **))dlsym(handle, "chdb_query_cmdline");
    const char *(*error_of)(void *) = (const char *(*)(void *))dlsym(handle, "chdb_result_error");
    if (!run || !error_of)
        return fail("the library is not libchdb");

    char port_option[32];
    snprintf(port_option, sizeof port_option, "--http_port=%s", port);
    const char *query_option = "--query=" START_UP_QUERY;
    const char *argv[] = {"clickhouse",          "--path=data", "--config-file=server.xml",
                          "--log-level=warning", port_option,   "--listen_host=127.0.0.1",
                          query_option};
    void *result = run(COUNT(argv), argv);
    const char *error = result ? error_of(result) : NULL;
    /* ClickHouse has shut down by now; its static destructors have nothing to add. */
    _exit(error ? fail(error) : EXIT_SUCCESS);
}

static int run_until_hang_up(const char *folder, const char *library, const char *port)
{
    /* The child holds the writing end, so the reading end tells us when it is gone. */
    int life[2];
    pid_t child = pipe(life) == 0 ? fork() : -1;
    if (child < 0)
        return fail(strerror(errno));
    if (child == 0) {
        platform_end_with_parent();
        close(life[0]);
        _exit(run_clickhouse(folder, library, port));
    }
    close(life[1]);
    signal(SIGTERM, SIG_IGN);

    struct pollfd watched[] = {{.fd = STDIN_FILENO}, {.fd = life[0]}};
    while (poll(watched, COUNT(watched), -1) < 0 && errno == EINTR)
        continue;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);

    /* If it ended by itself, our parent may want to read why before the folder goes. */
    close(STDOUT_FILENO);
    while (poll(watched, 1, -1) < 0 && errno == EINTR)
        continue;
    return path_remove(folder) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int serve(const char *const arguments[SERVE_ARGUMENTS])
{
    bool is_throwaway = text_equal(arguments[SERVE_LIFETIME], "throwaway");
    return (is_throwaway ? run_until_hang_up : run_clickhouse)(
        arguments[SERVE_FOLDER], arguments[SERVE_LIBRARY], arguments[SERVE_PORT]);
}
