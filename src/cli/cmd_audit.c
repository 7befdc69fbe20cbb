#include "base/interrupt.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "clickhouse/codes.h"
#include "plan/codes.h"
#include "plan/selection.h"
#include "quality/check_run.h"
#include "quality/scheduler.h"
#include "report/audit_report.h"

#include <stdlib.h>

static void choose(Invocation *call, AuditRun *run)
{
    const Strings *selectors = &call->options.select;
    const Manifest *manifest = run->manifest;
    bool *chosen = selection_resolve_graph(call->diags, manifest, selectors, false);
    EACH(i, manifest->models)
        chosen[i] |= selectors->count == 0;
    run->audits = audits_reading_any(call->arena, manifest, chosen);
    if (selectors->count > 0 && run->audits.count == 0 && !call->diags->errors)
        diag_error(call->diags, CODE_NOTHING_SELECTED, NOWHERE, "no audit reads %s",
                   text_name_list(call->arena, selectors));
}

static int run_due(AuditRun *run, ScheduleStatus *status)
{
    Map tried = {.arena = run->diags->arena};
    if (!scheduler_read_status(run->client, run->diags, run->manifest, &tried, status))
        return outcome_exit_code(outcome_of_stop(run->diags));
    return scheduler_run_due(status, &tried, run);
}

static void print_results(Invocation *call, const AuditRun *run, const ScheduleStatus *status)
{
    Buf out = {.arena = call->arena};
    audit_results_put(&out, run, "", term_has_colour(stdout));
    if (call->diags->errors)
        fputs(buf_text(&out), stdout);
    else if (run->results.count > 0)
        printf("%s\n%s\n", buf_text(&out), audit_run_summary(call->arena, run));
    else if (status->hold)
        printf("No audit was started: %s.\n", schedule_blocker_reasons[status->hold]);
    else if (status->scheduled.count > 0)
        puts("No audit is due.");
    else if (run->manifest->audits.count > 0)
        puts("No audit is due: none has an 'every'.");
    else
        puts("The project has no audits. They are .sql files in audits/, and 'audits' in a "
             "model's header.");
    fflush(stdout);
}

static int run(Invocation *call)
{
    const Options *options = &call->options;
    if (options->due && (options->force || options->select.count > 0)) {
        diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE, "--due and %s exclude each other",
                   options->force ? "--force" : "--select");
        return EXIT_FAILURE;
    }
    AuditRun audits = {.diags = call->diags,
                       .manifest = load_manifest(call),
                       .deferral = options->force ? DEFER_NEVER : DEFER_WHEN_NOT_READY};
    if (audits.manifest && !options->due)
        choose(call, &audits);
    diags_flush(call->diags);
    if (!audits.manifest || call->diags->errors)
        return EXIT_FAILURE;

    ScheduleStatus status = {0};
    int code = EXIT_SUCCESS;
    if (audits.manifest->audits.count > 0) {
        if (!(audits.client = connect_to_target(call, audits.manifest->config)))
            return EXIT_FAILURE;
        interrupt_catch();
        code = options->due ? run_due(&audits, &status) : check_run_audits(&audits);
        client_close(audits.client);
    }
    if (!options->json) {
        print_results(call, &audits, &status);
    } else if (!call->diags->errors) {
        json_t *document = audit_run_json(&audits);
        if (options->due)
            json_object_set_new(document, "held_because",
                                json_text(schedule_blocker_reasons[status.hold]));
        fputs(json_to_document(call->arena, document), stdout);
    }
    return code;
}

static const Option audit_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...",
     "the audits that read these models or pipelines; +NAME adds those above", "-s"},
    {"--force", OPTION_SWITCH, FIELD(force),
     .help = "run audits even during their warm-up, or if a model is not built"},
    {"--due", OPTION_SWITCH, FIELD(due),
     .help = "run only the scheduled audits that are due, as from cron"},
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print one JSON document"},
    {0},
};

const Command audit_command = {
    .name = "audit",
    .summary = "Look for bad rows in the live tables",
    .details = "It exits with 1 if an audit of severity error finds rows or cannot run.",
    .options = {audit_options, project_options, connection_options},
    .run = run,
};
