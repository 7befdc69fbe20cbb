#include "base/term.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "operation/rename_project.h"
#include "project/name_edit.h"

#include <stdio.h>
#include <stdlib.h>

static void put_edit(Buf *out, const NameEdit *edit)
{
    buf_printf(out, "\nIn %s\n  ~ name = %s\n", edit->path, edit->name_literal);
    if (edit->added_line)
        buf_printf(out, "  + %s\n", edit->added_line);
}

static void put_records(Buf *out, const ProjectRename *rename, bool is_done)
{
    const ManifestCounts *counts = &rename->manifests;
    buf_add(out, "\nRecords\n");
    if (counts->only_old > 0)
        buf_printf(out, "  %s %s to the new name\n",
                   text_counted(out->arena, (uint64_t)counts->only_old, "manifest"),
                   is_done ? "copied" : "to copy");
    else
        buf_printf(out, "  %s\n",
                   counts->shared ? "every manifest is under the new name already"
                                  : "the database has no manifest to copy");
}

static Strings other_targets(Arena *arena, const Config *config)
{
    Strings names = value_keys(arena, value_at(config->layers[LAYER_PROJECT], "targets"));
    Strings local = value_keys(arena, value_at(config->layers[LAYER_LOCAL], "targets"));
    EACH(i, local)
        strings_add_once(arena, &names, local.items[i]);
    strings_remove(&names, config->target);
    return names;
}

/* As a shell reads it back. */
static const char *shell_word(Arena *arena, const char *text)
{
    return text_is_identifier(text_replace(arena, text, "-", "_"))
               ? text
               : text_format(arena, "'%s'", text_replace(arena, text, "'", "'\\''"));
}

static void put_further_targets(Buf *out, const Config *config, const RenameRequest *request)
{
    Arena *arena = out->arena;
    Strings targets = other_targets(arena, config);
    if (targets.count > 0)
        buf_add(out, "\nAfterwards, for each other target that has been built\n");
    EACH(i, targets)
        buf_printf(out, "  stb rename-project %s --from %s --target %s --apply\n",
                   shell_word(arena, request->new_name), shell_word(arena, request->old_name),
                   shell_word(arena, targets.items[i]));
}

/* `edit` is NULL under --from. */
static void print(Invocation *call, const Renaming *renaming, const NameEdit *edit)
{
    const ProjectRename *rename = renaming->rename;
    const Config *config = renaming->manifest->config;
    bool is_done = call->options.apply;
    Buf out = {.arena = call->arena};
    buf_printf(&out, "Renaming of project '%s' to '%s' for target '%s' in database '%s'\n",
               rename->request.old_name, rename->request.new_name, config->target,
               config->database);
    if (edit)
        put_edit(&out, edit);
    buf_add(&out, rename->groups.count ? "\nConsumer groups, which stay as they are\n" : "");
    EACH(i, rename->groups)
        buf_printf(&out, "  %s: %s\n", rename->groups.items[i].source,
                   rename->groups.items[i].group);
    put_records(&out, rename, is_done);
    if (edit)
        put_further_targets(&out, config, &rename->request);
    buf_printf(&out, "\n%s\n",
               !is_done ? "Nothing was changed. Add --apply to do this."
               : edit   ? "Renamed. Restart any running 'stb dev'."
                        : "Renamed.");
    diags_flush(call->diags);
    fputs(term_printable(call->arena, buf_text(&out)), stdout);
}

/* The file is edited last, so that a rerun finds the old name until all is done. */
static int rename_in_order(Invocation *call, Renaming *renaming, const NameEdit *edit)
{
    if (!call->options.apply)
        return renaming_preview(renaming) ? EXIT_SUCCESS : EXIT_FAILURE;
    int code = renaming_run(renaming);
    if (code != EXIT_SUCCESS || !edit)
        return code;
    return name_edit_apply(call->diags, renaming->manifest->config, edit) ? code : EXIT_FAILURE;
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    if (!manifest)
        return EXIT_FAILURE;
    const Config *config = manifest->config;
    const char *from = call->options.from;
    RenameRequest request = {from ? from : config->name, call->options.arguments.items[0],
                             .is_further_target = from != NULL};
    const NameEdit *edit = NULL;
    if (!project_rename_check(call->diags, config, &request) ||
        (!from && !(edit = name_edit_prepare(call->diags, config, request.new_name))))
        return EXIT_FAILURE;
    Renaming renaming = {
        {connect_to_target(call, config), .diags = call->diags}, manifest, .request = request};
    int code = renaming.operation.client ? rename_in_order(call, &renaming, edit) : EXIT_FAILURE;
    if (code == EXIT_SUCCESS)
        print(call, &renaming, edit);
    client_close(renaming.operation.client);
    return code;
}

static const Option rename_options[] = {
    {"--apply", OPTION_SWITCH, FIELD(apply), .help = "do it, without asking"},
    {"--from", OPTION_TEXT, FIELD(from), "OLD",
     .help = "for a further target: move its records from this earlier name"},
    {0},
};

const Command rename_project_command = {
    .name = "rename-project",
    .summary = "Give the project another name, and keep its tables and consumer groups",
    .details = "Without --apply it only shows what it would do.",
    .argument_names = "NEW",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = {rename_options, project_options, connection_options},
    .run = run,
};
