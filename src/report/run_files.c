#include "report/run_files.h"

#include "base/file.h"
#include "base/json.h"
#include "base/lanes.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "report/build_result.h"
#include "report/plan_json.h"
#include "workflow/summary.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *path, *text;
    bool is_there; /* an earlier plan's file of that name */
    int failure;   /* errno */
} RunFile;

typedef struct {
    Arena *arena;
    const char *destination;
    const char *holder, *draft; /* the draft is inside the holder, beside the destination */
    LIST(RunFile) files;
    Buf workflow;
    size_t steps;
    Map reused;  /* the files that reuse_steps took over, by name; NULL once they are wanted */
    int failure; /* the first errno */
} Folder;

static Folder folder_begin(Arena *arena, const Plan *plan, const char *name)
{
    const char *parent = path_join(arena, plan->manifest->config->root, "target/run");
    Folder folder = {arena, path_join(arena, parent, name), .workflow.arena = arena,
                     .reused.arena = arena};
    folder.holder = folder_make_unique(arena, path_join(arena, parent, ".draft-"));
    folder.draft = folder.holder ? path_join(arena, folder.holder, "new") : NULL;
    folder.failure = folder.holder ? 0 : errno;
    return folder;
}

/* A large plan has thousands of step files, and most are as in the last one. To create and delete
 * them all would take longer than to plan. No link is followed. */
static void reuse_steps(Folder *folder)
{
    Arena *arena = folder->arena;
    const char *old = path_join(arena, folder->destination, "steps");
    Strings names = {0};
    if (folder->failure || !text_equal(path_resolve(arena, old), old) ||
        !folder_make(folder->draft) || rename(old, path_join(arena, folder->draft, "steps")) != 0)
        return;
    if (!folder_list(arena, path_join(arena, folder->draft, "steps"), &names))
        folder->failure = errno;
    EACH(i, names) {
        const char *name = path_join(arena, "steps", names.items[i]);
        map_put(&folder->reused, name, name);
    }
}

static void remove_unwanted(Folder *folder)
{
    EACH(i, folder->reused.entries) {
        const char *name = folder->reused.entries.items[i].value;
        if (name && !path_remove(path_join(folder->arena, folder->draft, name)))
            folder->failure = errno;
    }
}

static void add_file(Folder *folder, const char *name, const char *text)
{
    if (folder->failure)
        return;
    RunFile file = {path_join(folder->arena, folder->draft, name), text,
                    .is_there = map_get(&folder->reused, name) != NULL};
    PUSH(folder->arena, folder->files, file);
    if (file.is_there)
        map_put(&folder->reused, name, NULL);
}

static void write_file(size_t item, void *files)
{
    RunFile *file = (RunFile *)files + item;
    if (file->is_there && file_holds(file->path, file->text))
        return;
    if ((file->is_there && !path_remove(file->path)) ||
        !file_write(file->path, file->text, strlen(file->text)))
        file->failure = errno;
}

static void write_files(Folder *folder)
{
    lanes_share(folder->files.count, LANES, write_file, folder->files.items);
    for (size_t i = 0; !folder->failure && i < folder->files.count; i++)
        folder->failure = folder->files.items[i].failure;
    remove_unwanted(folder);
}

static void add_step_file(Folder *folder, const Statement *statement, const char *extension)
{
    const char *text = statement_text(folder->arena, statement);
    add_file(folder,
             text_format(folder->arena, "steps/%04zu_%s%s", ++folder->steps, statement->step.id,
                         extension),
             text);
    if (folder->steps > 1)
        buf_byte(&folder->workflow, '\n');
    buf_add(&folder->workflow, text);
}

/* Returns whether it is in place. */
static bool folder_finish(Folder *folder, Diags *diags, Severity severity)
{
    write_files(folder);
    if (!folder->failure) {
        const char *old = path_join(folder->arena, folder->holder, "old");
        if ((rename(folder->destination, old) != 0 && errno != ENOENT) ||
            rename(folder->draft, folder->destination) != 0)
            folder->failure = errno;
    }
    if (folder->holder)
        path_remove(folder->holder);
    if (folder->failure)
        (severity == SEVERITY_ERROR ? diag_error : diag_warning)(
            diags, CODE_NOT_RECORDED, NOWHERE, "could not write %s: %s", folder->destination,
            strerror(folder->failure));
    return !folder->failure;
}

static bool write_planned(Diags *diags, const Plan *plan, const char *document, const char *name,
                          Severity severity)
{
    Arena scratch = {0};
    Folder folder = folder_begin(&scratch, plan, name);
    reuse_steps(&folder);
    add_file(&folder, "plan.json", document);
    Statements statements = workflow_statements(&plan->workflow);
    EACH(i, statements)
        add_step_file(&folder, statements.items[i], plan->staging ? ".sql" : ".sql.template");
    add_file(&folder, plan->staging ? "workflow.sql" : "workflow.template.sql",
             buf_text(&folder.workflow));
    bool is_written = folder_finish(&folder, diags, severity);
    arena_free(&scratch);
    return is_written;
}

void run_files_write_plan(Diags *diags, const Plan *plan, const char *plan_document)
{
    write_planned(diags, plan, plan_document, "plan", SEVERITY_WARNING);
}

bool run_files_write_staging(Diags *diags, const Plan *plan)
{
    return write_planned(diags, plan, json_to_document(plan->arena, plan_json(plan)), "build",
                         SEVERITY_ERROR);
}

void run_files_write_build(Diags *diags, const Plan *plan, const Execution *execution,
                           const AuditRun *audits, const char *error)
{
    Arena scratch = {0};
    Folder folder = folder_begin(&scratch, plan, "build");
    add_file(&folder, "plan.json", json_to_document(&scratch, plan_json(plan)));
    EACH(i, execution->results)
        add_step_file(&folder, step_statement(execution->results.items[i].step), ".sql");
    add_file(&folder, "workflow.sql", buf_text(&folder.workflow));
    add_file(&folder, "execution.json",
             json_to_document(&scratch, result_execution_json(plan, execution, audits, error)));
    folder_finish(&folder, diags, SEVERITY_WARNING);
    arena_free(&scratch);
}
