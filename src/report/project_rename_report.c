#include "report/project_rename_report.h"

#include "base/term.h"
#include "base/text.h"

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

const char *project_rename_text(Arena *arena, const ProjectRename *rename, const Config *config,
                                const NameEdit *edit, bool is_done)
{
    Buf out = {.arena = arena};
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
    return term_printable(arena, buf_text(&out));
}
