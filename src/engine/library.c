#include "engine/library.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "project/python.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARCHIVE_MEMBER "package/libchdb.so"
#define MODULE_FILE "_chdb.abi3.so"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *cache_folder(Arena *arena)
{
    if (variable("XDG_CACHE_HOME"))
        return variable("XDG_CACHE_HOME");
    if (variable("HOME"))
        return path_join(arena, variable("HOME"), ".cache");
    const struct passwd *user = getpwuid(getuid());
    return path_join(arena, user ? user->pw_dir : ".", ".cache");
}

static const char *libchdb_path(Arena *arena)
{
    return path_join(arena, cache_folder(arena), "stb/libchdb-" LIBRARY_VERSION ".so");
}

static const char *module_folder(Arena *arena)
{
    return path_join(arena, cache_folder(arena), "stb/chdb-core-" MODULE_VERSION);
}

const char *library_path(Arena *arena)
{
    if (variable("STB_LIBCHDB"))
        return variable("STB_LIBCHDB");
    const char *libchdb = libchdb_path(arena);
    const char *module = path_join(arena, module_folder(arena), "chdb/" MODULE_FILE);
    return !path_exists(libchdb) && path_exists(module) ? module : libchdb;
}

const char *library_require(Diags *diags)
{
    const char *path = library_path(diags->arena), *resolved = path_resolve(diags->arena, path);
    if (resolved)
        return resolved;
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE,
                            "the embedded ClickHouse is not installed: there is no %s", path);
    diag_hint(diag, variable("STB_LIBCHDB")
                        ? "correct STB_LIBCHDB, or unset it and run 'stb engine install'"
                        : "run 'stb engine install' (a 178 MB download, once)");
    return NULL;
}

const char *library_interpreter(Arena *arena, const char *library)
{
    if (!text_equal(path_name(library), MODULE_FILE))
        return NULL;
    /* The engine starts in a folder of its own. */
    const char *python = python_program(), *here = path_resolve(arena, ".");
    return here && strchr(python, '/') ? path_join(arena, here, python) : python;
}

static bool is_on_path(Arena *arena, const char *program)
{
    Strings folders = text_split(arena, variable("PATH") ? variable("PATH") : "", ":");
    EACH(i, folders) {
        if (access(path_join(arena, folders.items[i], program), X_OK) == 0)
            return true;
    }
    return false;
}

const char *library_installer(Arena *arena)
{
    const Pin *pin = pin_of_platform(platform_name());
    if (pin && pin->npm_name && is_on_path(arena, "npm"))
        return "npm";
    /* The environments that uv makes have no pip. */
    return is_on_path(arena, "uv") ? "uv" : "pip";
}

static bool run_tool(Diags *diags, const char *name, ProcessSpec spec)
{
    Process tool;
    spec.input = spec.output = STREAM_NULL;
    spec.errors = STREAM_PIPE;
    if (!process_start(&tool, &spec)) {
        Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE, "could not run %s: %s",
                                spec.argv[0], strerror(errno));
        diag_hint(diag, "install pip, uv, or npm and tar, or set STB_LIBCHDB to a libchdb.so that "
                        "you have");
        return false;
    }
    Buf errors = {.arena = diags->arena};
    descriptor_read(&errors, tool.errors);
    if (process_finish(&tool) == 0)
        return true;
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE, "'%s' %s", name,
                            interrupt_requested() ? "was interrupted" : "failed");
    if (errors.length > 0)
        diag_note(diag, NOWHERE, "%.1000s", text_trim(diags->arena, buf_text(&errors)));
    return false;
}

static bool verify(Diags *diags, const char *archive, const char *package, const Pin *pin)
{
    const char *checksum = hash_file(diags->arena, archive);
    if (text_equal(checksum, pin->npm_sha256))
        return true;
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE,
                            "the download of %s has the wrong checksum and was discarded", package);
    diag_note(diag, NOWHERE, "expected SHA-256 %s, got %s", pin->npm_sha256,
              checksum ? checksum : "no file");
    diag_hint(diag, "check which registry npm is set to use, then try again");
    return false;
}

static bool report_unwritable(Diags *diags, const char *path)
{
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE, "could not write %s: %s", path,
                            strerror(errno));
    diag_hint(diag, "XDG_CACHE_HOME chooses another place");
    return false;
}

static bool fetch_libchdb(Diags *diags, const Pin *pin, const char *folder)
{
    Arena *arena = diags->arena;
    const char *package = text_format(arena, "@chdb/%s@" LIBRARY_VERSION, pin->npm_name);
    const char *archive = text_format(arena, "chdb-%s-" LIBRARY_VERSION ".tgz", pin->npm_name);
    /* npm gets a cache of its own, so that no second copy stays on the disk. */
    const char *const download[] = {"npm",     "pack",      package, "--loglevel=error",
                                    "--cache", "npm-cache", NULL};
    const char *const unpack[] = {"tar", "-xzf", archive, "--no-same-owner", ARCHIVE_MEMBER, NULL};
    if (!run_tool(diags, "npm pack", (ProcessSpec){download, .folder = folder}) ||
        !verify(diags, path_join(arena, folder, archive), package, pin) ||
        !run_tool(diags, "tar -xzf", (ProcessSpec){unpack, .folder = folder}))
        return false;
    return rename(path_join(arena, folder, ARCHIVE_MEMBER), libchdb_path(arena)) == 0 ||
           report_unwritable(diags, libchdb_path(arena));
}

/* The installer checks the wheel against the pin. No Python environment is changed. */
static bool fetch_module(Diags *diags, const Pin *pin, const char *folder, bool with_uv)
{
    Arena *arena = diags->arena;
    const char *wanted = path_join(arena, folder, "requirements.txt");
    const char *target = path_join(arena, folder, "target");
    const char *line =
        text_format(arena, "chdb-core==" MODULE_VERSION " --hash=sha256:%s\n", pin->wheel_sha256);
    if (!file_write(wanted, line, strlen(line)))
        return report_unwritable(diags, wanted);
#define OPTIONS                                                                                    \
    "--quiet", "--no-cache-dir", "--no-deps", "--only-binary=:all:", "--require-hashes",           \
        "--target", target, "-r", wanted, NULL
    const char *const uv[] = {"uv", "pip", "install", "--python", python_program(), OPTIONS};
    const char *const pip[] = {python_program(), "-m",           "pip",  "install",
                               "--no-user",      "--no-compile", OPTIONS};
#undef OPTIONS
    /* The system's temporary folder may be too small for it. */
    ProcessSpec spec = {with_uv ? uv : pip, .variable = text_format(arena, "TMPDIR=%s", folder)};
    if (!run_tool(diags, with_uv ? "uv pip install" : "pip install", spec))
        return false;
    return rename(target, module_folder(arena)) == 0 || path_exists(library_path(arena)) ||
           report_unwritable(diags, module_folder(arena));
}

bool library_install(Diags *diags)
{
    if (variable("STB_LIBCHDB"))
        return library_require(diags) != NULL;
    Arena *arena = diags->arena;
    const Pin *pin = pin_of_platform(platform_name());
    if (!pin) {
        Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE,
                                "the embedded ClickHouse is pinned only for x86-64 and ARM64");
        diag_hint(diag, "set STB_LIBCHDB to a libchdb " LIBRARY_VERSION " for this machine");
        return false;
    }
    const char *parent = path_parent(arena, libchdb_path(arena));
    const char *folder = folder_make_unique(arena, path_join(arena, parent, "download-"));
    if (!folder)
        return report_unwritable(diags, parent);
    const char *installer = library_installer(arena);
    bool ok = text_equal(installer, "npm")
                  ? fetch_libchdb(diags, pin, folder)
                  : fetch_module(diags, pin, folder, text_equal(installer, "uv"));
    path_remove(folder);
    return ok;
}
