#include "engine/library.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "clickhouse/codes.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARCHIVE_MEMBER "package/libchdb.so"
#define LIBRARY_FILE "libchdb-" LIBRARY_VERSION ".so"

static const char *cache_folder(Arena *arena)
{
    if (environment_value("XDG_CACHE_HOME"))
        return environment_value("XDG_CACHE_HOME");
    if (environment_value("HOME"))
        return path_join(arena, environment_value("HOME"), ".cache");
    const struct passwd *user = getpwuid(getuid());
    return path_join(arena, user ? user->pw_dir : ".", ".cache");
}

const char *library_path(Arena *arena)
{
    if (environment_value("STB_LIBCHDB"))
        return environment_value("STB_LIBCHDB");
    const char *prefix = path_parent(arena, path_parent(arena, platform_own_path(arena)));
    const char *packaged = path_join(arena, prefix, "lib/streambuild-c/" LIBRARY_FILE);
    return path_exists(packaged) ? packaged
                                 : path_join(arena, cache_folder(arena), "stb/" LIBRARY_FILE);
}

const char *library_require(Diags *diags)
{
    const char *path = library_path(diags->arena), *resolved = path_resolve(diags->arena, path);
    if (resolved)
        return resolved;
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE,
                            "the embedded ClickHouse is not installed: there is no %s", path);
    diag_hint(diag, environment_value("STB_LIBCHDB")
                        ? "correct STB_LIBCHDB, or unset it and run 'stb engine install'"
                        : "run 'stb engine install' (a 178 MB download, once)");
    return NULL;
}

static bool run_tool(Diags *diags, const char *folder, const char *const *argv)
{
    Process tool;
    ProcessSpec spec = {argv, folder, STREAM_NULL, STREAM_NULL, .errors = STREAM_PIPE};
    if (!process_start(&tool, &spec)) {
        Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE, "could not run %s: %s",
                                argv[0], strerror(errno));
        diag_hint(
            diag,
            "install %s, or install the wheel streambuild-c-engine beside stb's own wheel, or set "
            "STB_LIBCHDB to a libchdb.so that you have",
            argv[0]);
        return false;
    }
    Buf errors = {.arena = diags->arena};
    descriptor_read(&errors, tool.errors);
    if (process_finish(&tool) == 0)
        return true;
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE, "'%s %s' %s", argv[0], argv[1],
                            interrupt_requested() ? "was interrupted" : "failed");
    if (errors.length > 0)
        diag_note(diag, NOWHERE, "%.1000s", text_trim(diags->arena, buf_text(&errors)));
    return false;
}

static bool verify(Diags *diags, const char *archive, const char *package, const Pin *pin)
{
    const char *checksum = hash_file(diags->arena, archive);
    if (text_equal(checksum, pin->archive_sha256))
        return true;
    Diag *diag = diag_error(diags, CODE_ENGINE_MISSING, NOWHERE,
                            "the download of %s has the wrong checksum and was discarded", package);
    diag_note(diag, NOWHERE, "expected SHA-256 %s, got %s", pin->archive_sha256,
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

static bool fetch(Diags *diags, const Pin *pin, const char *folder, const char *destination)
{
    const char *package = text_format(diags->arena, "@chdb/%s@" LIBRARY_VERSION, pin->npm_name);
    const char *archive =
        text_format(diags->arena, "chdb-%s-" LIBRARY_VERSION ".tgz", pin->npm_name);
    /* npm gets a cache of its own, so that no second copy stays on the disk. */
    const char *const download[] = {"npm",     "pack",      package, "--loglevel=error",
                                    "--cache", "npm-cache", NULL};
    const char *const unpack[] = {"tar", "-xzf", archive, "--no-same-owner", ARCHIVE_MEMBER, NULL};
    if (!run_tool(diags, folder, download) ||
        !verify(diags, path_join(diags->arena, folder, archive), package, pin) ||
        !run_tool(diags, folder, unpack))
        return false;
    return rename(path_join(diags->arena, folder, ARCHIVE_MEMBER), destination) == 0 ||
           report_unwritable(diags, destination);
}

bool library_install(Diags *diags)
{
    if (environment_value("STB_LIBCHDB"))
        return library_require(diags) != NULL;
    const Pin *pin = pin_of_platform(platform_name());
    if (!pin) {
        Diag *diag =
            diag_error(diags, CODE_ENGINE_MISSING, NOWHERE,
                       "the embedded ClickHouse is pinned only for Linux on x86-64, and this is %s",
                       platform_name());
        diag_hint(diag, "set STB_LIBCHDB to a libchdb " LIBRARY_VERSION " for this machine");
        return false;
    }
    const char *destination = library_path(diags->arena);
    const char *parent = path_parent(diags->arena, destination);
    const char *folder =
        folder_make_unique(diags->arena, path_join(diags->arena, parent, "download-"));
    if (!folder)
        return report_unwritable(diags, parent);
    bool ok = fetch(diags, pin, folder, destination);
    path_remove(folder);
    return ok;
}
