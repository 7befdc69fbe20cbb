#include "operation/import.h"

#include "base/assets.h"
#include "base/file.h"
#include "base/text.h"
#include "import/codes.h"
#include "import/meaning.h"
#include "operation/import_facts.h"
#include "operation/import_folder.h"
#include "operation/workspace.h"
#include "project/files.h"
#include "resource/render.h"

#define PROJECT_FILE "streambuild_project.toml"
#define IGNORE_FILE ".gitignore"

typedef struct {
    const ImportRun *run;
    Arena *arena;
    ImportFacts facts;
    Import import;
    bool has_learnt;
} Attempt;

/* The project file is last, so that a folder with one has all the others too. */
static void add_frame(Attempt *attempt)
{
    const ImportRun *run = attempt->run;
    if (!path_exists(path_join(attempt->arena, run->folder, IGNORE_FILE)))
        PUSH(attempt->arena, attempt->import.files,
             (ImportFile){IGNORE_FILE, .text = asset_text("examples/starter/" IGNORE_FILE)});
    const char *text =
        import_project_file(attempt->arena, run->config, client_connection(run->client));
    PUSH(attempt->arena, attempt->import.files, (ImportFile){PROJECT_FILE, .text = text});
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

/* In a folder of its own, so that the user's never has a file that does not stay. `found` gets what
 * compiling the project reports. */
static bool try_files(Attempt *attempt, Diags *found)
{
    const ImportRun *run = attempt->run;
    Overrides overrides = run->existing ? run->config->overrides : (Overrides){0};
    overrides.project_dir =
        import_folder_stage(run->diags, run->existing ? run->config->root : NULL, &attempt->import);
    if (!overrides.project_dir)
        return false;
    const Manifest *manifest = workspace_compile(found, &overrides);
    path_remove(overrides.project_dir);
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
    if (run->existing)
        attempt.facts.request.taken_paths = files_below(run->diags, run->config->root, "sources");
    Diags found;
    do {
        found = (Diags){.arena = arena};
        attempt.has_learnt = false;
        attempt.import = import_project(&attempt.facts.request);
        if (!run->existing)
            add_frame(&attempt);
        if (!has_anything(&attempt) || !try_files(&attempt, &found))
            return false;
    } while (attempt.has_learnt);
    if (!import_folder_write(run->diags, run->folder, &attempt.import, !run->existing))
        return false;

    const Diag *mistake = diags_first_error(&found);
    *report = (ImportReport){attempt.import,
                             attempt.facts.request.catalog,
                             run->config,
                             .is_new = !run->existing,
                             .sees_inserts = attempt.facts.sees_inserts,
                             .mistake = mistake ? mistake->message : NULL};
    return true;
}
