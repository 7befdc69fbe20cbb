#include "project/python.h"

#include "base/assets.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/platform.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_OLD_PYTHON = 39 };

/* `python -c` puts the working folder on the import path, where a project's json.py would be taken
 * for the library's. The arguments are the name and the source of each module. */
static const char bootstrap[] = "import sys\n"
                                "if sys.version_info < (3, 9): sys.exit(39)\n"
                                "sys.path = [folder for folder in sys.path if folder]\n"
                                "given, sys.argv = sys.argv[1:], sys.argv[:1]\n"
                                "for name, source in zip(given[::2], given[1::2]):\n"
                                "    module = sys.modules.setdefault(name, type(sys)(name))\n"
                                "    exec(compile(source, '<stb>', 'exec'), vars(module))";

static Arena lasting;
static const char *default_program = "python3";

/* A wheel puts stb into the bin/ of a virtual environment, which need not be on the PATH. */
static void find_own_environment(void)
{
    const char *bin = path_parent(&lasting, platform_own_path(&lasting));
    const char *python = path_join(&lasting, bin, "python3");
    if (path_exists(path_join(&lasting, bin, "../pyvenv.cfg")) && path_exists(python))
        default_program = python;
}

const char *python_program(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_own_environment);
    const char *chosen = environment_value("STB_PYTHON");
    return chosen ? chosen : default_program;
}

static void add_module(Arena *arena, Strings *argv, const char *asset, bool is_main)
{
    PUSH(arena, *argv, is_main ? "__main__" : path_stem(arena, asset));
    PUSH(arena, *argv, asset_text(asset));
}

bool python_start(Process *process, ProcessSpec spec, const char *const *modules)
{
    Arena scratch = {0};
    Strings argv = {0};
    PUSH(&scratch, argv, python_program());
    PUSH(&scratch, argv, "-c");
    PUSH(&scratch, argv, bootstrap);
    add_module(&scratch, &argv, "src/project/stb_shim.py", false);
    for (; *modules; modules++)
        add_module(&scratch, &argv, *modules, !modules[1]);
    PUSH(&scratch, argv, NULL);
    spec.argv = argv.items;
    bool has_started = process_start(process, &spec);
    int reason = errno;
    arena_free(&scratch);
    errno = reason;
    return has_started;
}

bool python_is_too_old(int status)
{
    return status == EXIT_OLD_PYTHON;
}

const char *python_ending(Arena *arena, int status)
{
    return python_is_too_old(status) ? "is older than Python 3.9"
                                     : text_format(arena, "ended with status %d", status);
}

Span python_line_span(const Document *document, int64_t line)
{
    if (!document)
        return (Span){0};
    const char *start = document->text;
    for (; line > 1 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;
    start += strspn(start, " \t");
    uint32_t offset = (uint32_t)(start - document->text);
    return (Span){document, offset, offset + (uint32_t)strcspn(start, "\n")};
}
