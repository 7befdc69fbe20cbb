#include "cli/build_view.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/term.h"
#include "base/text.h"
#include "plan/cutover/staging.h"
#include "report/audit_report.h"
#include "report/build_result.h"

#include <string.h>

enum { BAR_WIDTH = 24, EXPLAIN_AFTER_MS = 5000 };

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
    }
    arena_free(&scratch);
}

static const char *describe_replay(Arena *arena, const Plan *plan, const StepResult *result)
{
    const FillStep *fill = step_as(result->step, STEP_FILL);
    const PlanEntry *root = plan_entry_named(plan, fill->model);
    Buf line = {.arena = arena};
    bool is_copy = fill->rows == ROWS_COPIED;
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
    if (pause) {
        int64_t *since = NEW(view->paused_ms.arena, int64_t);
        *since = clock_ms() - result->elapsed_ms;
        map_put(&view->paused_ms, pause->source, since);
    }
    if (resume) {
        const int64_t *since = map_get(&view->paused_ms, resume->source);
        return text_format(arena, "Paused source %s for %s", resume->source,
                           duration_text(arena, clock_ms() - *since));
    }
    if (broker && broker->task == BROKER_AWAIT_BACKLOG)
        return text_format(arena, "Source %s caught up in %s", broker->source, took);
    if (pull)
        return text_format(arena, "Pulled %s from Postgres in %s", pull->model, took);
    return fill && fill->rows != ROWS_REJECTED ? describe_replay(arena, view->build->plan, result)
                                               : NULL;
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

void build_view_print_summary(const BuildView *view)
{
    const Build *build = view->build;
    const Plan *plan = build->plan;
    if (plan->entries.count == 0)
        return;
    size_t replayed = 0, inexact = 0;
    EACH(i, plan->handovers) {
        replayed += plan->handovers.items[i]->method != HANDOVER_NONE;
        inexact += result_inexact(&build->operation.execution, plan->handovers.items[i]) != NULL;
    }
    Buf line = {.arena = plan->arena};
    term_paint(
        &line, term_has_colour(stdout), inexact ? STYLE_YELLOW : STYLE_GREEN,
        text_format(plan->arena, "%s %s in %s.", plan->staging ? "Staged" : "Built",
                    text_counted(plan->arena, plan->entries.count, "model"),
                    duration_text(plan->arena, build->compile_ms + build->operation.elapsed_ms)));
    printf("%s%s\n", buf_text(&line),
           inexact    ? " Delivery: at least once."
           : replayed ? " Delivery: exact."
                      : "");
    EACH(i, build->letters)
        puts(term_printable(plan->arena, letter_count_text(plan->arena, &build->letters.items[i])));
    if (build->audits.results.count > 0)
        print_audits(plan->arena, &build->audits);
    if (plan->staging)
        print_next_steps(plan);
}
