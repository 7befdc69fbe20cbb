/* Compiles the project again when one of its files changes. They are polled, since notifications
 * do not cross network mounts or the walls of containers. */
#include "base/clock.h"
#include "base/dates.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "project/files.h"
#include "server/documents.h"
#include "server/state.h"

#include "base/platform.h"

#include <string.h>
#include <sys/stat.h>

enum { SHORTEST_REST_MS = 250, REST_PER_WORK = 20, MOST_FINDINGS = 100 };

/* FNV-1a. */
static void mix(uint64_t *hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        *hash = (*hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
}

static void mix_file(uint64_t *hash, Arena *arena, const char *root, const char *path)
{
    struct stat status;
    if (strstr(path, "__pycache__") || stat(path_join(arena, root, path), &status) != 0)
        return;
    int64_t facts[] = {status.st_size, (int64_t)status.st_ino, platform_changed_ns(&status)};
    mix(hash, path, strlen(path) + 1);
    mix(hash, facts, sizeof facts);
}

static uint64_t files_signature(const char *root)
{
    static const char *const folders[] = {"pipelines", "sources",   "macros",   "tests",
                                          "audits",    "constants", "enums",    "seeds",
                                          "protos",    "sensors",   "providers"};
    Arena scratch = {0};
    Diags ignored = {.arena = &scratch};
    uint64_t hash = 0xcbf29ce484222325;
    Strings names = {0};
    folder_list(&scratch, root, &names);
    EACH(i, names) {
        if (text_ends_with(names.items[i], ".toml"))
            mix_file(&hash, &scratch, root, names.items[i]);
    }
    for (size_t i = 0; i < COUNT(folders); i++) {
        Strings paths = files_below(&ignored, root, folders[i]);
        EACH(j, paths)
            mix_file(&hash, &scratch, root, paths.items[j]);
    }
    arena_free(&scratch);
    return hash;
}

/* Errors come first, so that they are among those that are kept. The number makes each outcome
 * differ from the last, so that pages notice an edit that changes nothing else in it. */
static json_t *compile_json(Revision *revision, int64_t elapsed_ms)
{
    Arena scratch = {0};
    Diags *findings = &revision->findings, shown = {.arena = &scratch};
    diags_sort(findings);
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_WARNING; severity++) {
        EACH(i, findings->list) {
            if (findings->list.items[i]->severity == severity && shown.list.count < MOST_FINDINGS)
                PUSH(&scratch, shown.list, findings->list.items[i]);
        }
    }
    json_t *document = JSON_OBJECT(
        {"number", json_integer(revision->number)},
        {"ok", json_boolean(revision->manifest != NULL)},
        {"elapsed_ms", json_integer((json_int_t)elapsed_ms)},
        {"error_count", json_integer((json_int_t)findings->errors)},
        {"warning_count", json_integer((json_int_t)(findings->list.count - findings->errors))},
        {"findings", findings_json(&shown)});
    arena_free(&scratch);
    return document;
}

static void adopt(Server *server, Revision *revision)
{
    pthread_mutex_lock(&server->mutex);
    Revision *old = server->revision;
    server->revision = revision_hold(revision);
    server->is_broken = false;
    pthread_mutex_unlock(&server->mutex);
    revision_release(old);
    document_cache_put(&server->cache, CACHED_PROJECT, project_json(revision));
    worker_wake(&server->workers[WORKER_WAREHOUSE]);
    worker_wake(&server->workers[WORKER_BROKERS]);
    worker_wake(&server->workers[WORKER_SCHEDULER]);
    worker_wake(&server->workers[WORKER_SENSORS]);
}

static void compile(Server *server)
{
    Arena scratch = {0};
    int64_t started_ms = clock_ms();
    Revision *revision = revision_compile(&server->options.overrides);
    int64_t elapsed_ms = clock_ms() - started_ms;
    revision->number = ++server->compile_count;
    json_t *outcome = compile_json(revision, elapsed_ms);
    if (revision->manifest) {
        adopt(server, revision);
        server_log(server, "Compiled %s in %s",
                   text_counted(&scratch, revision->manifest->models.count, "model"),
                   duration_text(&scratch, elapsed_ms));
    } else {
        server->is_broken = true;
        server_log(server, "The project has %s; the first: %s",
                   text_counted(&scratch, revision->findings.errors, "error"),
                   diags_first_error(&revision->findings)->message);
    }
    document_cache_put(&server->cache, CACHED_COMPILE, outcome);
    worker_wake(&server->workers[WORKER_TYPES]);
    revision_release(revision);
    arena_free(&scratch);
}

int64_t watch_files(void *context)
{
    Server *server = context;
    int64_t started_ms = clock_ms();
    uint64_t signature = files_signature(server->options.overrides.project_dir);
    int64_t rest_ms = (clock_ms() - started_ms) * REST_PER_WORK;
    if (atomic_exchange(&server->wants_compile, false) || signature != server->files_signature)
        compile(server);
    server->files_signature = signature;
    return rest_ms > SHORTEST_REST_MS ? rest_ms : SHORTEST_REST_MS;
}
