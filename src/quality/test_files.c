/* The files around a run of tests: those that it is asked for, and those that it leaves. */
#include "base/file.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "plan/selection.h"
#include "quality/test_run.h"

#include <errno.h>
#include <string.h>

/* Whether the test's file is `path`, or is below it. Both are absolute and without links. */
static bool is_within(const char *file, const char *path)
{
    size_t length = strlen(path);
    return file && text_starts_with(file, path) &&
           (file[length] == '\0' || file[length] == '/' || text_equal(path, "/"));
}

/* A path counts from the project's root, and failing that from the working folder. */
static void choose_path(Diags *diags, const Manifest *manifest, const char *path, bool *chosen)
{
    Arena *arena = diags->arena;
    const char *root = manifest->config->root;
    const char *found = path_resolve(arena, path_join(arena, root, path));
    if (!found)
        found = path_resolve(arena, path);
    Strings files = {0};
    bool has_match = false;
    EACH(i, manifest->tests) {
        const char *file = manifest->tests.items[i]->path;
        bool is_match =
            found && is_within(path_resolve(arena, path_join(arena, root, file)), found);
        chosen[i] |= is_match;
        has_match |= is_match;
        strings_add_once(arena, &files, file);
    }
    if (has_match)
        return;
    Diag *diag =
        diag_error(diags, CODE_NOTHING_SELECTED, NOWHERE,
                   found ? "there is no test in '%s'" : "there is no file or folder '%s'", path);
    if (manifest_model(manifest, path) || manifest_pipeline(manifest, path))
        diag_hint(diag, "for the tests of a model or a pipeline, write --select %s", path);
    else if (!diag_suggest(diag, path, &files))
        diag_hint(diag, "name a file or a folder under tests/");
}

static void choose_selected(Diags *diags, const Manifest *manifest, const Strings *selectors,
                            bool *chosen)
{
    const bool *models = selection_resolve_graph(diags, manifest, selectors, true);
    EACH(i, manifest->tests) {
        const Models *targets = &manifest->tests.items[i]->targets;
        EACH(j, *targets)
            chosen[i] |= models[targets->items[j]->index];
    }
}

TestList tests_choose(Diags *diags, const Manifest *manifest, const Strings *paths,
                      const Strings *selectors)
{
    size_t errors = diags->errors;
    bool is_all = paths->count == 0 && selectors->count == 0;
    bool *chosen = NEW_ARRAY(diags->arena, bool, manifest->tests.count);
    EACH(i, *paths)
        choose_path(diags, manifest, paths->items[i], chosen);
    choose_selected(diags, manifest, selectors, chosen);
    TestList tests = {0};
    EACH(i, manifest->tests) {
        if (is_all || chosen[i])
            PUSH(diags->arena, tests, manifest->tests.items[i]);
    }
    if (!is_all && tests.count == 0 && diags->errors == errors)
        diag_hint(diag_error(diags, CODE_NOTHING_SELECTED, NOWHERE, "no test checks %s",
                             text_name_list(diags->arena, selectors)),
                  "a test checks the models that it expects or asserts on; a '+' after a name adds "
                  "the models below it");
    return tests;
}

void tests_save_sql(const TestRun *run, const char *target_dir)
{
    Arena *arena = run->diags->arena;
    const char *folder = path_join(
        arena, target_dir ? target_dir : path_join(arena, run->manifest->config->root, "target"),
        "run");
    /* A folder that the user names may hold their own files. */
    if (!target_dir)
        path_remove(path_join(arena, folder, "tests"));
    EACH(i, run->results) {
        const TestResult *result = &run->results.items[i];
        const char *path = path_join(arena, folder, result->test->artifact + strlen("compiled/"));
        if (!file_replace(path, text_format(arena, "%s\n", sql_text(result->sql)), 0666)) {
            diag_warning(run->diags, CODE_NOT_RECORDED, NOWHERE, "could not write %s: %s", path,
                         strerror(errno));
            return;
        }
    }
}
