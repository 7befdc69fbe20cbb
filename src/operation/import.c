#include "operation/import.h"

#include "base/assets.h"
#include "base/file.h"
#include "base/text.h"
#include "import/codes.h"
#include "import/meaning.h"
#include "operation/import_facts.h"
#include "operation/workspace.h"
#include "project/files.h"
#include "resource/render.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PROJECT_FILE "streambuild_project.toml"
#define IGNORE_FILE ".gitignore"

typedef struct {
    const ImportRun *run;
    Arena *arena;
    ImportFacts facts;
    Import import;
    Strings made; /* the files and folders of this attempt, each after the folder that holds it */
    bool has_learnt;
} Attempt;

static void note_new_folders(Attempt *attempt, const char *folder)
{
    if (path_exists(folder))
        return;
    note_new_folders(attempt, path_parent(attempt->arena, folder));
    PUSH(attempt->arena, attempt->made, folder);
}

static bool write_file(Attempt *attempt, const char *relative, const char *text)
{
    const char *path = path_join(attempt->arena, attempt->run->folder, relative);
    if (path_exists(path)) {
        diag_hint(diag_error(attempt->run->diags, CODE_IMPORT_FOLDER, NOWHERE,
                             "%s already exists; nothing was written", path),
                  "move it away, or name a new folder, as in 'stb import my_project'");
        return false;
    }
    note_new_folders(attempt, path_parent(attempt->arena, path));
    PUSH(attempt->arena, attempt->made, path);
    if (file_write(path, text, strlen(text)))
        return true;
    diag_error(attempt->run->diags, CODE_IMPORT_FOLDER, NOWHERE, "could not write %s: %s", path,
               strerror(errno));
    return false;
}

static void take_back(Attempt *attempt)
{
    while (attempt->made.count > 0)
        remove(attempt->made.items[--attempt->made.count]);
}

static bool write_frame(Attempt *attempt)
{
    const ImportRun *run = attempt->run;
    if (!write_file(
            attempt, PROJECT_FILE,
            import_project_file(attempt->arena, run->config, client_connection(run->client))))
        return false;
    const char *pipelines = path_join(attempt->arena, run->folder, "pipelines");
    note_new_folders(attempt, pipelines);
    folder_make(pipelines);
    return path_exists(path_join(attempt->arena, run->folder, IGNORE_FILE)) ||
           write_file(attempt, IGNORE_FILE, asset_text("examples/starter/" IGNORE_FILE));
}

static bool write_all(Attempt *attempt)
{
    bool is_written = attempt->run->existing || write_frame(attempt);
    for (size_t i = 0; is_written && i < attempt->import.files.count; i++)
        is_written = write_file(attempt, attempt->import.files.items[i].path,
                                attempt->import.files.items[i].text);
    return is_written;
}

static void refuse(Attempt *attempt, const Relation *view, const char *problem)
{
    Map *refused = &attempt->facts.request.refused;
    if (!map_get(refused, view->name))
        map_put(refused, view->name, problem);
    attempt->has_learnt = true;
}

static const ImportFile *file_at(const Attempt *attempt, const char *path)
{
    EACH(i, attempt->import.files) {
        if (text_equal(attempt->import.files.items[i].path, path))
            return &attempt->import.files.items[i];
    }
    return NULL;
}

static void learn_from_errors(Attempt *attempt, const Diags *found)
{
    EACH(i, found->list) {
        const Diag *diag = found->list.items[i];
        const char *path =
            diag->span.document ? span_authored(diag->span).document->path : diag->path;
        const ImportFile *file = diag->severity == SEVERITY_ERROR ? file_at(attempt, path) : NULL;
        if (file && file->view)
            refuse(attempt, file->view,
                   text_format(attempt->arena, "its model would not compile: %s", diag->message));
    }
}

/* ClickHouse may refuse a cast that changes nothing, as on a key that another column repeats. */
static Reply try_on_server(Attempt *attempt, const Model *model, const Relation *view)
{
    const Catalog *catalog = attempt->facts.request.catalog;
    Sql query = render_query(&(Render){attempt->arena, .database = catalog->database}, model);
    Reply reply = client_read(attempt->run->client, attempt->arena,
                              SQL_FORMAT(attempt->arena, "DESCRIBE (?)", query));
    Map *wrapped = &attempt->facts.request.wrapped;
    if (reply.failure != FAILURE_SERVER)
        return reply;
    if (map_get(wrapped, view->name))
        refuse(attempt, view,
               text_format(attempt->arena, "ClickHouse refuses its model: %s",
                           message_without_echo(attempt->arena, reply.message)));
    map_put(wrapped, view->name, view);
    attempt->has_learnt = true;
    return (Reply){0};
}

static void compare_with_live(Attempt *attempt, const Model *model, const ImportFile *file)
{
    const Catalog *catalog = attempt->facts.request.catalog;
    const char *difference = meaning_query_difference(catalog, model, file->view, file->table);
    TableDiff all = file->table ? meaning_table_differences(catalog, model, file->table)
                                : (TableDiff){0},
              diff = {0};
    EACH(i, all) {
        if (!table_difference_is_of_comment(&all.items[i]))
            PUSH(attempt->arena, diff, all.items[i]);
    }
    if (!difference && diff.count > 0)
        difference = table_diff_lines(attempt->arena, &diff).items[0];
    if (difference)
        refuse(attempt, file->view,
               text_format(attempt->arena, "a model would differ from it: %s", difference));
}

static bool try_models(Attempt *attempt, const Manifest *manifest)
{
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        const ImportFile *file = file_at(attempt, model->path);
        if (!file || !file->view)
            continue;
        compare_with_live(attempt, model, file);
        Reply reply = try_on_server(attempt, model, file->view);
        if (reply.failure) {
            client_report(attempt->run->client, attempt->run->diags, &reply,
                          text_format(attempt->arena, "try the model '%s'", model->name));
            return false;
        }
    }
    return true;
}

/* `found` gets what compiling the project reports. */
static bool try_files(Attempt *attempt, Diags *found)
{
    const ImportRun *run = attempt->run;
    Overrides overrides = run->existing ? run->config->overrides : (Overrides){0};
    overrides.project_dir = run->folder;
    const Manifest *manifest = workspace_compile(found, &overrides);
    learn_from_errors(attempt, found);
    return !manifest || try_models(attempt, manifest);
}

static bool has_anything(const Attempt *attempt)
{
    const ImportRun *run = attempt->run;
    if (attempt->import.lines.count == 0)
        diag_hint(diag_error(run->diags, CODE_NOTHING_TO_IMPORT, NOWHERE,
                             "database '%s' has no tables, or none that this user may see",
                             run->config->database),
                  "name another with --database, or start a new project with 'stb init'");
    return attempt->import.lines.count > 0;
}

bool import_run(const ImportRun *run, ImportReport *report)
{
    Arena *arena = run->diags->arena;
    Attempt attempt = {run, .arena = arena};
    if (!import_facts_read(&attempt.facts, run->client, run->diags, run->config, run->existing))
        return false;
    attempt.facts.request.taken_paths = files_below(run->diags, run->folder, "sources");
    Diags found;
    do {
        take_back(&attempt);
        found = (Diags){.arena = arena};
        attempt.has_learnt = false;
        attempt.import = import_project(&attempt.facts.request);
        if (!has_anything(&attempt) || !write_all(&attempt) || !try_files(&attempt, &found)) {
            take_back(&attempt);
            return false;
        }
    } while (attempt.has_learnt);

    const Diag *mistake = diags_first_error(&found);
    *report = (ImportReport){attempt.import,
                             attempt.facts.request.catalog,
                             run->config,
                             .is_new = !run->existing,
                             .sees_inserts = attempt.facts.sees_inserts,
                             .mistake = mistake ? mistake->message : NULL};
    return true;
}
