#include "cli/ci_workflow.h"

#include "base/assets.h"
#include "base/file.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "clickhouse/codes.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define WORKFLOWS ".github/workflows/"

static const char *workflow_name(Arena *arena, const char *inside)
{
    char *name = text_format(arena, "stb/%s", inside);
    for (char *p = name; *p; p++) {
        if (!text_is_name_byte(*p) && (unsigned char)*p < 0x80)
            *p = '-';
    }
    Strings words = text_split(arena, name, "-");
    return strings_join(arena, &words, "-");
}

/* GitHub evaluates "${{" even inside quotes. */
static bool check_fits(Diags *diags, const char *what, const char *name)
{
    bool fits = !strstr(name, "${{") && !strpbrk(name, "\r\n");
    if (!fits)
        diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE,
                   "a workflow cannot name the %s '%s'; nothing was written", what, name);
    return fits;
}

static bool report_failure(Diags *diags, const char *verb, const char *path)
{
    diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE, "could not %s %s: %s", verb, path,
               strerror(errno));
    return false;
}

bool ci_workflow_place(CiWorkflow *workflow, Diags *diags, const char *folder)
{
    Arena *arena = diags->arena;
    const char *project = path_resolve(arena, folder);
    if (!project)
        return report_failure(diags, "read", folder);
    *workflow = (CiWorkflow){project, .place = repository_place(arena, project)};
    workflow->name = workflow_name(arena, workflow->place.inside);
    workflow->path = path_join(arena, workflow->place.root,
                               text_format(arena, WORKFLOWS "%s.yml", workflow->name));
    struct stat status;
    if (lstat(workflow->path, &status) != 0)
        return check_fits(diags, "folder", workflow->place.inside);
    diag_hint(diag_error(diags, CODE_LOCAL_FAILURE, NOWHERE,
                         "%s already exists; nothing was written", workflow->path),
              "rename or remove it to get a new one");
    return false;
}

/* A JSON string is a YAML string too. */
static const char *quoted(Arena *arena, const char *text)
{
    json_t *list = json_pack("[o]", json_text(text));
    const char *line = text_trim(arena, json_to_line(arena, list));
    return text_copy_bytes(arena, line + 1, strlen(line) - 2);
}

/* In a larger repository, other pull requests get no comment. */
static const char *paths_filter(Arena *arena, const CiWorkflow *workflow)
{
    if (!*workflow->place.inside)
        return "";
    Buf pattern = {.arena = arena};
    for (const char *p = workflow->place.inside; *p; p++)
        buf_printf(&pattern, "%s%c", strchr("*?+[!\\", *p) ? "\\" : "", *p);
    buf_add(&pattern, "/**");
    return text_format(arena, "\n    paths:\n      - %s\n      - " WORKFLOWS "%s.yml",
                       quoted(arena, buf_text(&pattern)), workflow->name);
}

/* The others are the runner's to set, or cannot be the name of a secret. */
static Strings secret_names(Arena *arena, const CiWorkflow *workflow)
{
    Strings names = {0};
    EACH(i, workflow->needs.environment) {
        const char *name = workflow->needs.environment.items[i];
        if (text_is_identifier(name) && !text_starts_with(name, "GITHUB_") &&
            !text_starts_with(name, "RUNNER_") && !text_equal(name, "HOME") &&
            !text_equal(name, "PATH") && !text_equal(name, "CI") && !text_equal(name, "STB_TARGET"))
            PUSH(arena, names, name);
    }
    return names;
}

static const char *secrets_text(Arena *arena, const CiWorkflow *workflow)
{
    Strings names = secret_names(arena, workflow);
    Buf out = {.arena = arena};
    EACH(i, names)
        buf_printf(&out, "\n      %s: ${{ secrets.%s }}", names.items[i], names.items[i]);
    return buf_text(&out);
}

/* The template has <<name>> in the place of each value. */
static const char *workflow_text(Arena *arena, const CiWorkflow *workflow)
{
    Map values = {.arena = arena};
    map_put(&values, "name", workflow->name);
    map_put(&values, "paths", paths_filter(arena, workflow));
    map_put(&values, "folder",
            quoted(arena, *workflow->place.inside ? workflow->place.inside : "."));
    map_put(&values, "target", quoted(arena, workflow->needs.target));
    map_put(&values, "secrets", secrets_text(arena, workflow));
    map_put(&values, "mark", quoted(arena, text_format(arena, "<!-- %s -->", workflow->name)));

    Buf out = {.arena = arena};
    const char *rest = asset_text("src/cli/workflows/github.yml");
    for (const char *opening; (opening = strstr(rest, "<<"));) {
        size_t length = strcspn(opening + 2, ">");
        buf_bytes(&out, rest, (size_t)(opening - rest));
        buf_add(&out, map_get(&values, text_copy_bytes(arena, opening + 2, length)));
        rest = opening + length + strlen("<<>>");
    }
    buf_add(&out, rest);
    return buf_text(&out);
}

bool ci_workflow_write(CiWorkflow *workflow, Diags *diags, const char *target)
{
    if (!outside_needs_read(diags, workflow->project, target, &workflow->needs) ||
        !check_fits(diags, "target", workflow->needs.target))
        return false;
    const char *text = workflow_text(diags->arena, workflow);
    return file_write(workflow->path, text, strlen(text)) ||
           report_failure(diags, "write", workflow->path);
}

void ci_workflow_print(const CiWorkflow *workflow, Arena *arena)
{
    Buf out = {.arena = arena};
    buf_printf(&out, "A workflow that plans each pull request against target '%s':\n  %s\n",
               workflow->needs.target, workflow->path);
    if (workflow->needs.is_embedded)
        buf_add(&out, "That target is embedded, so every plan there is that of a first build.\n");
    buf_add(&out, "\nOn GitHub, under Settings > Secrets and variables > Actions, add:\n"
                  "  variable  STB_PACKAGE, the URL of stb's .deb or its path in the repository\n");
    Strings names = secret_names(arena, workflow);
    EACH(i, names)
        buf_printf(&out, "  secret    %s\n", names.items[i]);
    fputs(term_printable(arena, buf_text(&out)), stdout);
}
