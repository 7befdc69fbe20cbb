#include "cli/build_view.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/term.h"
#include "base/text.h"
#include "catalog/kept_tables.h"
#include "plan/alter/alter_steps.h"
#include "plan/cutover/staging.h"
#include "report/audit_report.h"
#include "report/build_result.h"

#include <string.h>

enum { BAR_WIDTH = 24, EXPLAIN_AFTER_MS = 5000, LOG_EVERY_MS = 10 * 1000 };

void build_view_clear_bar(BuildView *view)
{
    if (view->has_bar)
        fputs("\r\x1b[K", stderr);
    view->has_bar = false;
}

static const char *describe_progress(Arena *arena, const Step *step, const Progress *progress)
{
    Buf line = {.arena = arena};
    buf_printf(&line, "  %s ", step->doing);
    if (progress->total_rows > 0) {
        int64_t done =
            progress->read_rows < progress->total_rows ? progress->read_rows : progress->total_rows;
        double share = (double)done / (double)progress->total_rows;
        size_t filled = (size_t)(share * BAR_WIDTH);
        buf_byte(&line, '[');
        buf_repeat(&line, "#", filled);
        buf_repeat(&line, "-", BAR_WIDTH - filled);
        buf_printf(&line, "] %3d%% ", (int)(share * 100));
    }
    buf_printf(&line, "%s", duration_text(arena, progress->elapsed_ms));
    if (progress->eta_ms >= 1000)
        buf_printf(&line, ", about %s to go", duration_text(arena, progress->eta_ms));
    if (progress->blocker)
        buf_printf(&line, ": %s", progress->blocker);
    return term_printable(arena, text_replace(arena, buf_text(&line), "\n", " "));
}

static void show_waiting(void *context, const Step *step, const Progress *progress)
{
    BuildView *view = context;
    Arena scratch = {0};
    if (term_is_interactive(stderr)) {
        /* A line that wraps could not be erased. Bytes are never fewer than characters. */
        const char *line = describe_progress(&scratch, step, progress);
        size_t length = strlen(line), room = term_width(stderr) - 1;
        fprintf(
            stderr, "\r%s\x1b[K",
            utf8_repair(&scratch, text_copy_bytes(&scratch, line, length < room ? length : room)));
        view->has_bar = true;
    } else if (progress->blocker && progress->elapsed_ms > EXPLAIN_AFTER_MS &&
               view->explained != step) {
        fprintf(stderr, "Waiting for %s to end.\n", term_printable(&scratch, progress->blocker));
        view->explained = step;
    } else if (!view->is_quiet && progress->eta_ms > 0 && progress->elapsed_ms > LOG_EVERY_MS &&
               clock_ms() - view->logged_ms > LOG_EVERY_MS) {
        fprintf(stderr, "%s\n", describe_progress(&scratch, step, progress));
        view->logged_ms = clock_ms();
    }
    arena_free(&scratch);
}

static const char *describe_replay(Arena *arena, const Plan *plan, const StepResult *result)
{
    const FillStep *fill = step_as(result->step, STEP_FILL);
    const PlanEntry *root = plan_entry_named(plan, fill->model);
    Buf line = {.arena = arena};
    bool is_copy = fill->rows == ROWS_COPIED;
    if (fill->rows == ROWS_LINKED)
        return text_format(arena, "Linked the parts of %s from %s", fill->model, fill->from);
    if (fill->rows == ROWS_LOADED)
        return text_format(
            arena, "%s %s in %s: %s written", root->model->seed ? "Loaded" : "Refreshed",
            fill->model, duration_text(arena, result->elapsed_ms),
            text_counted(arena, (uint64_t)(result->written_rows > 0 ? result->written_rows : 0),
                         "row"));
    if ((fill->rows != ROWS_REPLAYED && !is_copy) || (is_copy && result->written_rows == 0))
        return NULL;
    buf_printf(&line, "%s %s from %s in %s", is_copy ? "Copied older rows of" : "Replayed",
               fill->model, fill->from, duration_text(arena, result->elapsed_ms));
    if (result->written_rows >= 0)
        buf_printf(&line, ": %s written",
                   text_counted(arena, (uint64_t)result->written_rows, "row"));
    if (result->written_rows >= 0 && root->propagated.count > 0)
        buf_printf(&line, " to it and %s below",
                   text_counted(arena, root->propagated.count, "model"));
    return buf_text(&line);
}

/* NULL for a step that is not worth a line. */
static const char *describe_result(BuildView *view, Arena *arena, const StepResult *result)
{
    const PauseStep *pause = step_as(result->step, STEP_PAUSE);
    const PauseStep *resume = step_as(result->step, STEP_RESUME);
    const BrokerStep *broker = step_as(result->step, STEP_BROKER);
    const PullStep *pull = step_as(result->step, STEP_PULL);
    const FillStep *fill = step_as(result->step, STEP_FILL);
    const char *took = duration_text(arena, result->elapsed_ms);
    /* A source that is stuck is paused once, and resumed in both ways. */
    if (pause && !map_get(&view->paused_ms, pause->source)) {
        int64_t *since = NEW(view->paused_ms.arena, int64_t);
        *since = clock_ms() - result->elapsed_ms;
        map_put(&view->paused_ms, pause->source, since);
    }
    if (resume && map_get(&view->paused_ms, resume->source)) {
        const int64_t *since = map_get(&view->paused_ms, resume->source);
        map_put(&view->paused_ms, resume->source, NULL);
        return text_format(arena, "Paused source %s for %s", resume->source,
                           duration_text(arena, clock_ms() - *since));
    }
    if (broker && broker->task == BROKER_AWAIT_BACKLOG)
        return text_format(arena, "Source %s caught up in %s", broker->source, took);
    if (pull && model_is_scheduled(plan_entry_named(view->build->plan, pull->model)->model))
        return text_format(arena, "Refreshed %s in %s", pull->model, took);
    if (pull)
        return text_format(arena, "Pulled %s from Postgres in %s", pull->model, took);
    if (result->step->kind == STEP_AUDIT && view->build->audits.results.count > 0)
        return text_format(arena, "Passed %s on the new tables in %s",
                           text_counted(arena, view->build->audits.results.count, "audit"), took);
    return fill ? describe_replay(arena, view->build->plan, result) : NULL;
}

static void show_finished(void *context, const StepResult *result)
{
    BuildView *view = context;
    build_view_clear_bar(view);
    Arena scratch = {0};
    const char *line =
        view->is_quiet || result->error ? NULL : describe_result(view, &scratch, result);
    if (line) {
        printf("  %s\n", term_printable(&scratch, line));
        fflush(stdout);
    }
    arena_free(&scratch);
}

Observer build_view_observer(BuildView *view, Arena *arena)
{
    view->paused_ms.arena = arena;
    return (Observer){show_waiting, show_finished, view,
                      .wants_row_counts = term_is_interactive(stderr)};
}

/* Those that passed are only counted. */
static void print_audits(Arena *arena, const AuditRun *run)
{
    AuditRun notable = {0};
    EACH(i, run->results) {
        if (run->results.items[i].verdict != VERDICT_PASSED)
            PUSH(arena, notable.results, run->results.items[i]);
    }
    Buf out = {.arena = arena};
    audit_results_put(&out, &notable, "  ", term_has_colour(stdout));
    printf("%s\n%s", audit_run_summary(arena, run), buf_text(&out));
}

static void print_next_steps(const Plan *plan)
{
    const char *id = plan->staging->id;
    bool replaces_any = false;
    EACH(i, plan->entries)
        replaces_any |= plan->entries.items[i]->candidate->change.baseline.relation != NULL;
    printf("\nDeployment %s is not published yet. Next:\n", id);
    if (replaces_any)
        printf("  stb deployment diff %s --data\n", id);
    printf("  stb deployment audit %s\n  stb deployment promote %s\n", id, id);
}

static void print_history(const Build *build)
{
    const Plan *plan = build->plan;
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        const char *time = result_split_time(plan, &build->operation.execution, entry);
        if (time)
            puts(term_printable(
                plan->arena,
                text_format(plan->arena, "Kept the rows of %s with '%s' before %s UTC.",
                            entry->model->name, entry->model->history_column, time)));
        if (entry->kept_as)
            puts(term_printable(plan->arena,
                                text_format(plan->arena,
                                            "The old table of %s is kept for %d days as %s.",
                                            entry->model->name, KEPT_DAYS, entry->kept_as)));
    }
}

static const char *describe_work(const Plan *plan)
{
    Arena *arena = plan->arena;
    size_t altered = altered_table_count(plan);
    if (plan->entries.count == 0)
        return altered ? text_format(arena, "Altered %s", text_counted(arena, altered, "table"))
                       : NULL;
    return text_format(arena, "%s %s%s%s", plan->staging ? "Staged" : "Built",
                       text_counted(arena, plan->entries.count, "model"),
                       altered ? " and altered " : "",
                       altered ? text_counted(arena, altered, "table") : "");
}

void build_view_print_audits(const BuildView *view)
{
    if (view->build->audits.results.count > 0)
        print_audits(view->build->plan->arena, &view->build->audits);
}

void build_view_print_summary(const BuildView *view)
{
    const Build *build = view->build;
    const Plan *plan = build->plan;
    if (!describe_work(plan))
        return;
    size_t replayed = 0, inexact = 0;
    EACH(i, plan->handovers) {
        replayed += plan->handovers.items[i]->method != HANDOVER_NONE;
        inexact += result_inexact(&build->operation.execution, plan->handovers.items[i]) != NULL;
    }
    Buf line = {.arena = plan->arena};
    term_paint(
        &line, term_has_colour(stdout), inexact ? STYLE_YELLOW : STYLE_GREEN,
        text_format(plan->arena, "%s in %s.", describe_work(plan),
                    duration_text(plan->arena, build->compile_ms + build->operation.elapsed_ms)));
    printf("%s%s\n", buf_text(&line),
           inexact    ? " Delivery: at least once."
           : replayed ? " Delivery: exact."
                      : "");
    EACH(i, build->letters)
        puts(term_printable(plan->arena, letter_count_text(plan->arena, &build->letters.items[i])));
    print_history(build);
    build_view_print_audits(view);
    if (plan->staging && plan->staging->id)
        print_next_steps(plan);
}

void build_view_print_event(const char *line)
{
    puts(line);
    fflush(stdout);
}
