#include "engine/serve.h"

#include "base/file.h"
#include "base/platform.h"
#include "base/text.h"
#include "project/python.h"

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

/* The descriptor stays open on purpose: the lock lasts as long as the process, even if that
 * becomes a Python interpreter. */
static bool claim_folder(const char *folder)
{
    struct flock lock = whole_file();
    int descriptor = chdir(folder) ? -1 : open(RUNNING_LOCK, O_RDWR | O_CREAT, 0600);
    return descriptor >= 0 && fcntl(descriptor, F_SETLK, &lock) == 0;
}

static int fail(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    return EXIT_FAILURE;
}

/* The Python module takes no options, and reads its settings from config.xml and config.d. */
static int run_module(const char *python, const char *library)
{
    static const char script[] = "import os, sys\n"
                                 "sys.path.insert(0, os.path.dirname(sys.argv[1]))\n"
                                 "import _chdb\n"
                                 "result = _chdb.query(sys.argv[2], path='data')\n"
                                 "print(result.error_message(), file=sys.stderr, flush=True)\n"
                                 "os._exit(result.has_error())";
    if ((symlink("server.xml", "config.xml") != 0 && errno != EEXIST) ||
        (symlink("server.d", "config.d") != 0 && errno != EEXIST))
        return fail(strerror(errno));
    execlp(python, python, "-I", "-c", script, library, START_UP_QUERY, (char *)NULL);
    fprintf(stderr, "could not run %s, which this copy needs: %s\n", python, strerror(errno));
    return fail(PYTHON_INSTALL_HINT);
}

static int run_libchdb(const char *library)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(dlerror());
    void *(*run)(int, const char **) =
        (void *(*)(int, const char **))dlsym(handle, "chdb_query_cmdline");
    const char *(*error_of)(void *) = (const char *(*)(void *))dlsym(handle, "chdb_result_error");
    if (!run || !error_of)
        return fail("the library is not libchdb");

    const char *query_option = "--query=" START_UP_QUERY;
    const char *argv[] = {"clickhouse", "--path=data", "--config-file=server.xml", query_option};
    void *result = run(COUNT(argv), argv);
    const char *error = result ? error_of(result) : NULL;
    /* ClickHouse has shut down by now; its static destructors have nothing to add. */
    _exit(error ? fail(error) : EXIT_SUCCESS);
}

static int run_clickhouse(const char *const *arguments)
{
    if (!claim_folder(arguments[SERVE_FOLDER]))
        return fail(strerror(errno));
    const char *python = arguments[SERVE_PYTHON], *library = arguments[SERVE_LIBRARY];
    return *python ? run_module(python, library) : run_libchdb(library);
}

static int run_until_hang_up(const char *const *arguments)
{
    /* The child holds the writing end, so the reading end tells us when it is gone. */
    int life[2];
    pid_t child = pipe(life) == 0 ? fork() : -1;
    if (child < 0)
        return fail(strerror(errno));
    if (child == 0) {
        platform_end_with_parent();
        close(life[0]);
        _exit(run_clickhouse(arguments));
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
    return path_remove(arguments[SERVE_FOLDER]) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int serve(const char *const arguments[SERVE_ARGUMENTS])
{
    bool is_throwaway = text_equal(arguments[SERVE_LIFETIME], "throwaway");
    return is_throwaway ? run_until_hang_up(arguments) : run_clickhouse(arguments);
}
