#include "report/import_report.h"

#include "base/grid.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"

static size_t count_lines(const ImportReport *report, ImportOutcome outcome)
{
    size_t count = 0;
    EACH(i, report->import.lines)
        count += report->import.lines.items[i].outcome == outcome;
    return count;
}

static const Relation *find_distributed(const Catalog *catalog)
{
    EACH(i, catalog->relations.entries) {
        if (relation_is(catalog->relations.entries.items[i].value, "Distributed"))
            return catalog->relations.entries.items[i].value;
    }
    return NULL;
}

/* Sentences about the import as a whole. */
static Strings general_notes(Arena *arena, const ImportReport *report)
{
    Strings notes = {0};
    const Relation *spread = report->config->cluster ? NULL : find_distributed(report->catalog);
    if (!report->sees_inserts && report->import.adoptable > 0)
        PUSH(arena, notes,
             "There is no system.query_log to read, so nothing shows who else inserts into the "
             "models' tables. "
             "A rebuild would lose such rows: make that table a source.");
    if (spread)
        PUSH(
            arena, notes,
            text_format(
                arena,
                "'%s' reads the cluster '%s', and only this server was read. If that has more "
                "nodes, list "
                "them under [targets.%s.cluster], empty pipelines/ and sources/, and import again.",
                spread->name, spread->spread.cluster, report->config->target));
    if (count_lines(report, IMPORT_RECORDS) > 0 && report->is_new)
        PUSH(arena, notes,
             "A database keeps no tests, audits, macros, keep_history or replay rules, so the "
             "models that stb had "
             "built come without them.");
    if (report->mistake)
        PUSH(arena, notes,
             text_format(arena, "The project does not compile yet: %s.", report->mistake));
    return notes;
}

static const char *what_it_is(Arena *arena, const ImportLine *line)
{
    if (line->outcome == IMPORT_PART)
        return text_format(arena, "part of '%s'", line->name);
    return line->path ? line->path : line->reason;
}

static void put_section(Buf *out, const ImportReport *report, const char *title,
                        ImportOutcome outcome)
{
    Arena *arena = out->arena;
    Grid grid = {0};
    EACH(i, report->import.lines) {
        const ImportLine *line = &report->import.lines.items[i];
        if (line->outcome == outcome)
            GRID_ROW(arena, grid, line->relation, line->engine, what_it_is(arena, line));
    }
    if (grid.count == 0)
        return;
    buf_printf(out, "\n%s\n", title);
    grid_put(out, &grid, "  ", 0);
}

static void put_names(Buf *out, const ImportReport *report, const char *title,
                      ImportOutcome outcome)
{
    Strings names = {0};
    EACH(i, report->import.lines) {
        if (report->import.lines.items[i].outcome == outcome)
            PUSH(out->arena, names, report->import.lines.items[i].relation);
    }
    if (names.count > 0)
        buf_printf(out, "\n%s: %s.\n", title, text_name_list(out->arena, &names));
}

static void put_notes(Buf *out, const ImportReport *report)
{
    Strings notes = {0}, general = general_notes(out->arena, report);
    EACH(i, report->import.lines) {
        const ImportLine *line = &report->import.lines.items[i];
        if (line->outcome == IMPORT_SOURCE && line->reason)
            PUSH(out->arena, notes,
                 text_format(out->arena, "%s is a source, and no model: %s.", line->relation,
                             line->reason));
        EACH(j, line->notes)
            PUSH(out->arena, notes,
                 text_format(out->arena, "%s: %s.", line->relation, line->notes.items[j]));
    }
    EACH(i, general)
        PUSH(out->arena, notes, general.items[i]);
    if (notes.count > 0)
        buf_printf(out, "\nNotes\n  %s\n", strings_join(out->arena, &notes, "\n  "));
}

const char *import_report_text(Arena *arena, const ImportReport *report, const char *folder)
{
    Buf out = {.arena = arena};
    const char *place = text_equal(folder, ".") ? "this folder" : folder;
    if (report->import.files.count == 0 && !report->is_new)
        buf_printf(&out, "Database '%s' has nothing to add to the project.\n",
                   report->catalog->database);
    else
        buf_printf(&out, "Wrote %s and %s for database '%s' into %s. The server is as it was.\n",
                   text_counted(arena, count_lines(report, IMPORT_MODEL), "model"),
                   text_counted(arena, count_lines(report, IMPORT_SOURCE), "source"),
                   report->catalog->database, place);
    put_section(&out, report, "Sources", IMPORT_SOURCE);
    put_section(&out, report, "Models", IMPORT_MODEL);
    put_section(&out, report, "Covered by those", IMPORT_PART);
    put_section(&out, report, "Not imported", IMPORT_LEFT);
    put_names(&out, report, "In the project already", IMPORT_DECLARED);
    put_names(&out, report, "stb's own tables", IMPORT_RECORDS);
    put_notes(&out, report);
    return term_printable(arena, buf_text(&out));
}

json_t *import_report_json(Arena *arena, const ImportReport *report, const char *folder)
{
    json_t *relations = json_array(), *files = json_array();
    EACH(i, report->import.lines) {
        const ImportLine *line = &report->import.lines.items[i];
        json_array_append_new(
            relations, JSON_OBJECT({"relation", json_text(line->relation)},
                                   {"engine", json_text(line->engine)},
                                   {"outcome", json_text(import_outcome_names[line->outcome])},
                                   {"name", json_text(line->name)}, {"file", json_text(line->path)},
                                   {"reason", json_text(line->reason)},
                                   {"notes", json_strings(&line->notes)}));
    }
    EACH(i, report->import.files)
        json_array_append_new(files, json_text(report->import.files.items[i].path));
    Strings notes = general_notes(arena, report);
    return JSON_OBJECT({"database", json_text(report->catalog->database)},
                       {"project", json_text(report->config->name)}, {"folder", json_text(folder)},
                       {"files", files}, {"relations", relations},
                       {"variables", json_strings(&report->import.variables)},
                       {"to_adopt", json_integer((json_int_t)report->import.adoptable)},
                       {"notes", json_strings(&notes)});
}
