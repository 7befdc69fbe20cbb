#include "cli/building.h"

#include "base/json.h"
#include "base/term.h"
#include "cli/build_view.h"
#include "cli/gates.h"
#include "operation/build_request.h"
#include "operation/mixed.h"
#include "operation/prune.h"
#include "operation/renames.h"
#include "report/plan_json.h"
#include "report/plan_text.h"
#include "report/removal_report.h"
#include "report/renames.h"

#include <stdio.h>
#include <stdlib.h>

const Option plan_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...",
     "these models or pipelines, and all that depends on them", "-s"},
    {"--changed", OPTION_SWITCH, FIELD(changed),
     .help = "the direct models that differ from their last build"},
    {"--include-missing-upstream", OPTION_SWITCH, FIELD(include_missing_upstream),
     .help = "also the unbuilt models that the selection reads"},
    {"--prune", OPTION_SWITCH, FIELD(prune),
     .help =
         "drop what the project no longer declares; without a selection, build only what changed"},
    {"--start-time", OPTION_TEXT, FIELD(start_time), "TIME",
     .help = "replay only from this UTC time on, as 2031-03-09T14:05:00"},
    {"--no-replay", OPTION_SWITCH, FIELD(no_replay),
     .help = "apply changed queries from now on, and leave the old rows as they are"},
    {"--rebuild", OPTION_TEXT, FIELD(rebuild), "HOW",
     .help = "swap (fill new tables first), drop (drop the live ones first) or auto"},
    {"--keep-before", OPTION_TEXT, FIELD(keep_before), "TIME",
     .help = "models with keep_history copy their rows from before this UTC time"},
    {"--allow-history-loss", OPTION_SWITCH, FIELD(allow_history_loss),
     .help = "build even if that loses history"},
    {"--full-refresh", OPTION_SWITCH, FIELD(full_refresh),
     .help = "rebuild the selected virtual models from all history, even if unchanged"},
    {"--deployment-id", OPTION_TEXT, FIELD(deployment_id), "ID",
     .help = "the id of the staged deployment, as 20310309T140500Z_fix1"},
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print one JSON document"},
    {"--verbose", OPTION_SWITCH, FIELD(verbose), .help = "show whole diffs", "-v"},
    {0},
};

bool building_request(Invocation *call, const Manifest *manifest, PlanRequest *request)
{
    const Options *options = &call->options;
    *request = (PlanRequest){options->select,
                             options->changed,
                             options->include_missing_upstream,
                             options->start_time,
                             .full_refresh = options->full_refresh,
                             .deployment_id = options->deployment_id,
                             .rebuild = options->rebuild,
                             .keep_before = options->keep_before,
                             .no_replay = options->no_replay,
                             .prunes = options->prune,
                             .allows_history_loss = options->allow_history_loss};
    return build_settle_request(call->diags, manifest, request);
}

typedef struct {
    Invocation *call;
    BuildView views[2]; /* by PipelineMode */
    Prune prune;
    bool has_pruned, has_renamed;
} Display;

static bool is_quiet(const Invocation *call)
{
    return call->options.json || call->options.events;
}

static void show_plans(Invocation *call, const Plan *virtual, const Plan *direct,
                       const Removal *prune)
{
    if (is_quiet(call) && virtual)
        plan_warnings_to_diags(virtual, call->diags);
    if (is_quiet(call) && direct)
        plan_warnings_to_diags(direct, call->diags);
    diags_flush(call->diags);
    if (is_quiet(call))
        return;
    if (virtual && direct)
        plan_print_mixed(virtual, direct, call->options.verbose);
    else
        plan_print(direct ? direct : virtual, call->options.verbose);
    if (prune)
        fputs(prune_text(prune), stdout);
}

/* Either plan may be NULL. */
static bool show_and_ask(void *context, const Plan *virtual, const Plan *direct)
{
    Invocation *call = ((Display *)context)->call;
    Prune *prune = &((Display *)context)->prune;
    const Plan *last = direct ? direct : virtual;
    if (last->request.prunes && !prune_prepare(prune, last))
        return false;
    show_plans(call, virtual, direct, prune->approved);
    if (!gates_pass(call, virtual, direct, prune->approved))
        return false;
    if (!is_quiet(call) && gates_have_question(virtual, direct, prune->approved))
        printf("\n");
    return true;
}

static bool show_one_and_ask(void *context, const Plan *plan)
{
    return show_and_ask(context, plan->staging ? plan : NULL, plan->staging ? NULL : plan);
}

static void watch(Display *display, Build *build, PipelineMode mode)
{
    display->views[mode] = (BuildView){build, .is_quiet = is_quiet(display->call)};
    build->operation.observer = build_view_observer(&display->views[mode], display->call->arena);
}

static void end_phase(Display *display, PipelineMode mode, bool has_result)
{
    build_view_clear_bar(&display->views[mode]);
    if (has_result && !is_quiet(display->call))
        build_view_print_summary(&display->views[mode]);
    else if (display->views[mode].build->has_failed_ahead && !is_quiet(display->call))
        build_view_print_audits(&display->views[mode]);
    fflush(stdout);
    diags_flush(display->call->diags);
}

static void end_virtual_phase(void *context)
{
    Display *display = context;
    end_phase(display, MODE_VIRTUAL, true);
    if (!is_quiet(display->call) && plan_has_work(display->views[MODE_VIRTUAL].build->plan))
        printf("\n");
}

static json_t *result_or_null(const Build *build)
{
    return operation_succeeded(&build->operation) ? build_result_json(build) : json_null();
}

static int drop_leftovers(Display *display, BuildView *view)
{
    Prune *prune = &display->prune;
    prune->operation.observer = build_view_observer(view, display->call->arena);
    int code = prune_run(prune);
    build_view_clear_bar(view);
    display->has_pruned = code == EXIT_SUCCESS;
    if (display->has_pruned && !is_quiet(display->call))
        fputs(prune_result_text(prune->approved), stdout);
    return code;
}

static int rename_all(Display *display, BuildView *view, const Build *last)
{
    Arena *arena = display->call->arena;
    Operation operation = last->operation;
    operation.observer = build_view_observer(view, arena);
    int code = renames_run(&operation, last->manifest);
    build_view_clear_bar(view);
    display->has_renamed = code == EXIT_SUCCESS;
    if (display->has_renamed && !is_quiet(display->call))
        fputs(term_printable(arena, renames_result_text(arena, last->manifest)), stdout);
    return code;
}

/* The phases after the models, whose last build ended with `code`. A failed audit stops the prune,
 * which cannot be undone, and not the renames. Returns the exit code of the whole. */
static int run_closing_phases(Display *display, const Build *last, int code)
{
    BuildView view = {.is_quiet = true};
    bool may_rename = operation_succeeded(&last->operation);
    if (code == EXIT_SUCCESS && display->prune.approved) {
        code = drop_leftovers(display, &view);
        may_rename = display->has_pruned;
    }
    if (!may_rename || last->manifest->renames.count == 0)
        return code;
    int last_code = rename_all(display, &view, last);
    return last_code == EXIT_SUCCESS ? code : last_code;
}

/* Takes over the reference. A phase that did not succeed is null. */
static void print_result(const Display *display, json_t *result)
{
    const Removal *pruned = display->prune.approved;
    const Renames *renames = &display->prune.manifest->renames;
    if (pruned)
        JSON_SET(result, {"prune", display->has_pruned ? removal_json(pruned) : json_null()});
    JSON_SET(result, {"renames", display->has_renamed || renames->count == 0 ? renames_json(renames)
                                                                             : json_null()});
    fputs(json_to_document(display->call->arena, result), stdout);
}

static int run_single(Display *display, Build *build)
{
    Invocation *call = display->call;
    build->approve = show_one_and_ask;
    build->context = display;
    watch(display, build, build->request.mode);
    int code = build_run(build);
    end_phase(display, build->request.mode, operation_succeeded(&build->operation));
    code = run_closing_phases(display, build, code);
    if (operation_succeeded(&build->operation) && call->options.json)
        print_result(display, result_or_null(build));
    return code;
}

static int run_mixed(Display *display, const Build *build)
{
    Invocation *call = display->call;
    MixedBuild mixed = {*build, *build, show_and_ask, end_virtual_phase, .context = display};
    watch(display, &mixed.virtual, MODE_VIRTUAL);
    watch(display, &mixed.direct, MODE_DIRECT);
    int code = mixed_run(&mixed);
    end_phase(display, mixed.is_staged ? MODE_DIRECT : MODE_VIRTUAL,
              operation_succeeded(&mixed.direct.operation));
    code = run_closing_phases(display, &mixed.direct, code);
    if (mixed.is_staged && call->options.json)
        print_result(display,
                     mixed_json(result_or_null(&mixed.virtual), result_or_null(&mixed.direct)));
    return code;
}

int building_run(Invocation *call, const Manifest *manifest, Client *client,
                 const PlanRequest *request, int64_t compile_ms)
{
    Build build = {{client, call->diags,
                    .on_event = call->options.events ? build_view_print_event : NULL,
                    .approved = call->options.approved},
                   manifest,
                   *request,
                   .compile_ms = compile_ms};
    Display display = {call, .prune = {build.operation, .manifest = manifest}};
    return build_is_mixed(call->arena, manifest, request) ? run_mixed(&display, &build)
                                                          : run_single(&display, &build);
}
