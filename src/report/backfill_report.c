#include "report/backfill_report.h"

#include "base/dates.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"

enum { MOST_LISTED = 20 };

static const char *describe_new(Arena *arena, const HistoryFile *file)
{
    Buf out = {.arena = arena};
    buf_add(&out, file_format_names[file->format]);
    if (file->upload.encoding)
        buf_printf(&out, " in %s", file->upload.encoding);
    if (file->upload.size >= 0)
        buf_printf(&out, ", %s", text_size(arena, file->upload.size));
    return buf_text(&out);
}

static const char *describe(Arena *arena, const HistoryFile *file)
{
    if (file->state == FILE_NEW)
        return describe_new(arena, file);
    if (file->state == FILE_HAS_NONE)
        return "left out, since it has no rows";
    return text_equal(file->same_as, file->name)
               ? "loaded already"
               : text_format(arena, "left out, since it is the same as %s", file->same_as);
}

static void put_files(Buf *out, const HistoryFiles *files, FileState state)
{
    HistoryFiles some = history_files_in(out->arena, files, state);
    for (size_t i = 0; i < some.count && i < MOST_LISTED; i++)
        buf_printf(out, "  %s: %s\n", some.items[i]->name, describe(out->arena, some.items[i]));
    if (some.count > MOST_LISTED)
        buf_printf(out, "  and %s like these\n",
                   text_counted(out->arena, some.count - MOST_LISTED, "more file"));
}

static Strings fed_tables(const BackfillPlan *plan)
{
    Strings names = {0};
    EACH(i, plan->flow.tables)
        PUSH(plan->catalog->arena, names, plan->flow.tables.items[i]->name);
    return names;
}

const char *backfill_preview_text(const BackfillPlan *plan)
{
    Arena *arena = plan->catalog->arena;
    const BackfillRequest *request = plan->request;
    const Relation *landing = plan->flow.tables.items[0];
    HistoryFiles fresh = history_files_in(arena, &plan->files, FILE_NEW);
    Strings tables = fed_tables(plan), columns = columns_names(arena, &fresh.items[0]->columns);
    Buf out = {.arena = arena};
    buf_printf(&out, "Load %s into source %s, in database %s:\n",
               text_counted(arena, fresh.count, "file"), request->source->name,
               plan->catalog->database);
    for (FileState state = FILE_NEW; state <= FILE_HAS_NONE; state++)
        put_files(&out, &plan->files, state);
    buf_byte(&out, '\n');
    if (columns.count > 0)
        buf_printf(&out, "Columns      %s\n", strings_join(arena, &columns, ", "));
    buf_printf(&out, "Broker time  %s\n",
               request->timestamp_column
                   ? text_format(arena, "the column %s", request->timestamp_column)
                   : "that of the load, since there is no --timestamp-column");
    if (landing->ttl)
        buf_printf(&out, "Retention    %s\n", landing->ttl);
    buf_printf(&out, "Tables       %s\n", strings_join(arena, &tables, ", "));
    return term_printable(arena, buf_text(&out));
}

const char *backfill_result_text(const BackfillPlan *plan, int64_t elapsed_ms)
{
    Arena *arena = plan->catalog->arena;
    size_t count = history_files_in(arena, &plan->files, FILE_NEW).count;
    FileTally all = history_files_sum(&plan->files, FILE_NEW);
    Buf out = {.arena = arena};
    if (count == 0)
        buf_add(&out, "There is nothing new to load.\n");
    else
        buf_printf(&out, "Loaded %s from %s into %s and %s below it in %s.\n",
                   text_counted(arena, (uint64_t)all.rows, "row"),
                   text_counted(arena, count, "file"), plan->request->source->relation,
                   text_counted(arena, plan->flow.tables.count - 1, "table"),
                   duration_text(arena, elapsed_ms));
    if (count > 0 && plan->request->timestamp_column)
        buf_printf(&out, "They are from %s to %s UTC.\n", utc_text(arena, all.oldest),
                   utc_text(arena, all.newest));
    put_files(&out, &plan->files, FILE_KNOWN);
    put_files(&out, &plan->files, FILE_HAS_NONE);
    return term_printable(arena, buf_text(&out));
}

static json_t *file_json(const HistoryFile *file)
{
    static const char *const states[] = {"loaded", "already_loaded", "empty"};
    return JSON_OBJECT({"name", json_text(file->name)}, {"state", json_text(states[file->state])},
                       {"format", json_text(file_format_names[file->format])},
                       {"bytes", json_count(file->upload.size)},
                       {"rows", json_integer(file->state == FILE_NEW ? file->tally.rows : 0)},
                       {"same_as", json_text(file->same_as)});
}

json_t *backfill_json(const BackfillPlan *plan)
{
    Arena *arena = plan->catalog->arena;
    FileTally all = history_files_sum(&plan->files, FILE_NEW);
    json_t *files = json_array(), *tables = json_array(), *unfed = json_array();
    EACH(i, plan->files)
        json_array_append_new(files, file_json(plan->files.items[i]));
    for (size_t i = 0; plan->tables && i < plan->flow.tables.count; i++)
        json_array_append_new(tables,
                              JSON_OBJECT({"name", json_text(plan->flow.tables.items[i]->name)},
                                          {"expired_rows", json_integer(plan->tables[i].expired)}));
    EACH(i, plan->flow.unfed) {
        const Relation *view = plan->flow.unfed.items[i].view;
        json_array_append_new(unfed,
                              json_text(text_format(arena, "%s.%s", view->database, view->name)));
    }
    return JSON_OBJECT({"source", json_text(plan->request->source->name)},
                       {"database", json_text(plan->catalog->database)},
                       {"rows", json_integer(all.rows)},
                       {"oldest", json_text(all.rows ? utc_text(arena, all.oldest) : NULL)},
                       {"newest", json_text(all.rows ? utc_text(arena, all.newest) : NULL)},
                       {"files", files}, {"tables", tables}, {"views_not_fed", unfed});
}
