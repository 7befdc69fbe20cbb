#include "report/audit_report.h"

#include "base/grid.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "quality/audit_record.h"
#include "quality/verdict.h"

#include <stdlib.h>

enum { WIDEST_CELL = 60 };

json_t *audit_results_json(const AuditRun *run)
{
    json_t *results = json_array();
    EACH(i, run->results)
        json_array_append_new(results, audit_result_json(&run->results.items[i]));
    return results;
}

json_t *audit_run_json(const AuditRun *run)
{
    return JSON_OBJECT(
        {"database", json_text(run->manifest->config->database)},
        {"error_failure_count", json_integer((json_int_t)audits_failures(run, SEVERITY_ERROR))},
        {"warning_failure_count", json_integer((json_int_t)audits_failures(run, SEVERITY_WARNING))},
        {"audit_results", audit_results_json(run)});
}

static const char *value_shown(Arena *arena, const char *value, const char *type)
{
    return !value ? "NULL" : verdict_is_text_type(arena, type) ? grid_quoted(arena, value) : value;
}

static void put_sample(Buf *out, const AuditResult *result, const char *indent)
{
    Arena *arena = out->arena;
    Grid grid = {0};
    PUSH(arena, grid, result->sample_columns);
    EACH(i, result->sample_rows) {
        Strings row = {0};
        EACH(j, result->sample_types)
            PUSH(arena, row,
                 value_shown(arena, result->sample_rows.items[i].items[j],
                             result->sample_types.items[j]));
        PUSH(arena, grid, row);
    }
    grid_put(out, &grid, indent, WIDEST_CELL);
    int64_t unseen = result->failing_rows - (int64_t)result->sample_rows.count;
    if (unseen > 0)
        buf_printf(out, "%s... and %s more\n", indent, text_grouped(arena, (uint64_t)unseen));
}

static bool reads_virtual(const Audit *audit)
{
    EACH(i, audit->models) {
        if (audit->models.items[i]->pipeline->mode == MODE_VIRTUAL)
            return true;
    }
    return false;
}

/* What follows the audit's name on its line. */
static const char *remark(Arena *arena, const AuditResult *result)
{
    const Strings *empty = &result->empty, *unbuilt = &result->unbuilt;
    if (result->verdict == VERDICT_ERROR)
        return text_format(arena, " (%s)", result->audit->path);
    if (result->failing_rows > 0)
        return text_format(arena, ": %s (%s)",
                           text_counted(arena, (uint64_t)result->failing_rows, "row"),
                           result->audit->path);
    if (unbuilt->count > 0)
        return text_format(arena, ": %s %s not %s", text_name_list(arena, unbuilt),
                           unbuilt->count == 1 ? "is" : "are",
                           reads_virtual(result->audit) ? "published" : "built");
    if (result->deferred_until)
        return text_format(arena, ": warming up until %.19s UTC", result->deferred_until);
    if (empty->count > 0)
        return text_format(arena, ", but %s %s empty", text_name_list(arena, empty),
                           empty->count == 1 ? "is" : "are");
    return "";
}

void audit_results_put(Buf *out, const AuditRun *run, const char *indent, bool colour)
{
    Arena *arena = out->arena;
    const char *deeper = text_format(arena, "%s       ", indent);
    EACH(i, run->results) {
        const AuditResult *result = &run->results.items[i];
        buf_add(out, indent);
        verdict_paint(out, colour, result->verdict);
        buf_printf(out, "  %s%s\n", term_printable(arena, result->audit->name),
                   term_printable(arena, remark(arena, result)));
        const char *said = result->error ? result->error : result->audit->description;
        if (said && result->failing_rows > 0)
            buf_printf(out, "%s%s\n", deeper, term_printable(arena, said));
        if (result->sample_rows.count > 0)
            put_sample(out, result, deeper);
    }
}

const char *audit_run_summary(Arena *arena, const AuditRun *run)
{
    size_t counts[VERDICT_KINDS] = {0}, on_empty = 0;
    EACH(i, run->results) {
        counts[run->results.items[i].verdict]++;
        on_empty += run->results.items[i].empty.count > 0;
    }
    return text_format(arena, "%s: %s.%s", text_counted(arena, run->results.count, "audit"),
                       verdict_tally(arena, counts),
                       on_empty ? text_format(arena, " %zu passed on an empty table.", on_empty)
                                : "");
}
