#include "operation/build.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "clickhouse/analyzer/analysis.h"
#include "clickhouse/codes.h"
#include "compile/statements.h"
#include "execute/bad_row.h"
#include "execute/grants.h"
#include "execute/settings_check.h"
#include "kafka/broker.h"
#include "operation/send_probes.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/cutover/staging.h"
#include "plan/planner.h"
#include "report/build_result.h"
#include "report/run_files.h"
#include "state/lock.h"
#include "state/read_catalog.h"
#include "workflow/summary.h"

static bool stays_as_it_is(const Input *input, void *context)
{
    const Plan *plan = context;
    const Relation *relation = catalog_relation(plan->catalog, input_relation(input));
    return !plan_entry(plan, input) && relation && relation->absent_on.count == 0;
}

/* A preview trusts what the server is running already. A build does not, since a function or a
 * dictionary may have gone meanwhile. */
static bool analyse(Client *client, Diags *diags, Plan *plan)
{
    Models models = {0};
    EACH(i, plan->entries) {
        if (plan->request.is_build || !plan_model_is_as_built(plan, plan->entries.items[i]))
            PUSH(plan->arena, models, plan->entries.items[i]->model);
    }
    Analysis analysis = {client,          plan->manifest,
                         diags,           .exists = stays_as_it_is,
                         .context = plan, .database = plan->catalog->database};
    bool is_sound = analysis_check_models(&analysis, &models);
    EACH(i, analysis.skipped) {
        const Skip *skip = &analysis.skipped.items[i];
        const Model *model = manifest_model(plan->manifest, skip->subject.name);
        plan_warn(plan, model, CODE_NOT_ANALYSED, model->relation,
                  "'%s' was not fully checked, so a mistake may show only %s: %s", model->name,
                  plan->cutover->words.mistakes_show, skip->reason);
    }
    return is_sound;
}

static void answer_probes(void *client, Arena *arena, const Probes *probes)
{
    enum { PATIENCE_MS = 10 * 1000 };
    probes_run(client, arena, probes, PATIENCE_MS);
}

/* A broker that cannot be asked has no backlog that the build could wait for. */
static bool has_backlog(void *client, Arena *arena, const SourcePlan *source_plan)
{
    (void)client;
    Broker *broker;
    GroupOffsets offsets = {0};
    bool is_known = !broker_open(arena, &source_plan->subscription, &broker) &&
                    !broker_offsets(broker, &offsets);
    broker_close(broker);
    for (size_t i = 0; is_known && i < offsets.count; i++) {
        const PartitionOffsets *partition = &offsets.items[i];
        if ((source_plan->landing_table ? partition_next_offset(partition) : partition->low) <
            partition->high)
            return true;
    }
    return false;
}

/* The time, and six random hex digits. */
static const char *deployment_id_new(Arena *arena, int64_t time_ms)
{
    return text_format(arena, "%s_%s", utc_stamp(arena, time_ms), random_hex(arena, 3));
}

Plan *build_prepare(Client *client, Diags *diags, const Manifest *manifest,
                    const PlanRequest *request, const Catalog **read)
{
    Strings secrets = render_secret_values(diags->arena, manifest);
    client_add_secrets(client, &secrets);
    const Catalog *catalog = catalog_read(client, diags, manifest->config, request->mode);
    if (read)
        *read = catalog;
    PlanRequest named = *request;
    if (catalog && named.mode == MODE_VIRTUAL && !named.deployment_id)
        named.deployment_id = deployment_id_new(diags->arena, catalog->now);
    DataReader data = {answer_probes, has_backlog, client};
    Plan *plan = catalog ? plan_with_data(&data, diags, manifest, catalog, named) : NULL;
    if (!plan)
        settings_warn_of_risk(client, diags);
    if (!plan || !settings_review_plan(client, diags, plan) || !analyse(client, diags, plan))
        return NULL;
    return plan;
}

/* The prompt may have been open for hours, and another build may have run meanwhile. */
static bool is_plan_still_valid(void *context)
{
    Build *build = context;
    const Catalog *catalog =
        catalog_read(build->client, build->diags, build->manifest->config, build->request.mode);
    if (!catalog)
        return false;
    const Plan *fresh = plan_make(build->diags, build->manifest, catalog, build->plan->request);
    if (fresh && workflow_same_work(&fresh->workflow, &build->plan->workflow))
        return true;
    Diag *diag = diag_error(build->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "database '%s' has changed since the plan was made, perhaps by another "
                            "run that held the lock",
                            catalog->database);
    diag_note(diag, NOWHERE, "no model was changed");
    diag_hint(diag, "run 'stb build' again for a new plan");
    return false;
}

static void announce(Build *build, int64_t planning_ms)
{
    static const Plan refused;
    const Plan *plan = build->plan ? build->plan : &refused;
    Arena *arena = build->diags->arena;
    Strings executed = {0}, read = {0};
    EACH(i, plan->entries)
        PUSH(arena, executed, text_format(arena, "model:%s", plan->entries.items[i]->model->name));
    EACH(i, plan->prerequisites) {
        const Input *input = plan->prerequisites.items[i].input;
        PUSH(arena, read,
             text_format(arena, "%s:%s", input->model ? "model" : "source", input->name));
    }
    /* History is written later and in batches, so none of the start-up goes to it. */
    json_t *timings = json_pack("{s:I, s:i, s:I, s:I}", "compileMs", (json_int_t)build->compile_ms,
                                "observabilityMs", 0, "planningMs", (json_int_t)planning_ms,
                                "totalMs", (json_int_t)build->compile_ms + planning_ms);
    const Config *config = build->manifest->config;
    run_log_event(
        &build->run_log, "run_started", NULL,
        json_pack(
            "{s:s, s:o, s:s, s:s*, s:s, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "command",
            "build", "displayCommand", json_text(build_command_text(arena, &build->request)),
            "mode", run_mode_names[build->request.mode], "deploymentId",
            build->run_log.deployment_id, "toolVersion", STB_VERSION, "totalStatements",
            (json_int_t)workflow_statement_count(&plan->workflow), "selectedNodeCount",
            (json_int_t)plan->entries.count, "database", json_text(config->database),
            "projectIdentity", json_text(config->name), "selectors",
            json_strings(&build->request.select), "startTime", json_text(build->request.start_time),
            "executedLogicalIds", json_strings(&executed), "contextLogicalIds", json_strings(&read),
            "startupTimings", timings));
}

static void warn_of_lost_exactness(Build *build)
{
    EACH(i, build->plan->handovers) {
        const Handover *handover = build->plan->handovers.items[i];
        const char *reason = result_inexact(&build->execution, handover);
        if (reason && !handover->inexact)
            diag_warning(build->diags, CODE_NOT_EXACT, NOWHERE,
                         "rows that reached '%s' around the build may have arrived twice: %s",
                         handover->anchor.name, reason);
    }
}

static AuditRun audits_in_scope(Build *build)
{
    const Plan *plan = build->plan;
    bool *in_scope = NEW_ARRAY(plan->arena, bool, plan->manifest->models.count);
    for (size_t i = 0; !plan->staging && i < plan->entries.count; i++)
        in_scope[plan->entries.items[i]->model->index] = true;
    return (AuditRun){build->client,
                      build->diags,
                      build->manifest,
                      audits_reading_only(plan->arena, build->manifest, in_scope),
                      .run_log = &build->run_log,
                      .trigger = "build"};
}

static void report_failed_audits(const Build *build)
{
    const AuditRun *run = &build->audits;
    Strings names = {0};
    EACH(i, run->results) {
        const AuditResult *result = &run->results.items[i];
        if (result->failing_rows > 0 && result->audit->severity == SEVERITY_ERROR)
            PUSH(build->diags->arena, names, result->audit->name);
    }
    if (names.count == 0)
        return;
    Diag *diag = diag_error(build->diags, CODE_AUDIT_FAILED, NOWHERE, "%s %s failed",
                            names.count == 1 ? "audit" : "audits",
                            text_name_list(build->diags->arena, &names));
    diag_note(diag, NOWHERE, "the build itself is complete, and the new tables are live");
}

static bool run_audits(void *context, void (*tick)(void *runner), void *runner)
{
    AuditRun *audits = &((Build *)context)->audits;
    audits->on_wait = tick;
    audits->context = runner;
    return audits_run(audits);
}

static void execute(Build *build)
{
    build->execution = (Execution){build->client,   &build->run_log,     &build->plan->workflow,
                                   build->observer, is_plan_still_valid, .context = build};
    build->audits = audits_in_scope(build);
    build->execution.audit = build->audits.audits.count > 0 ? run_audits : NULL;
    int64_t started_ms = clock_ms();
    execution_run(&build->execution);
    if (build->execution.outcome == OUTCOME_SUCCEEDED) {
        warn_of_lost_exactness(build);
        report_failed_audits(build);
        build->letters = letter_counts_read(build->client, build->plan, clock_ms() - started_ms);
    }
    bad_row_explain(build->plan, &build->execution);
    const Diag *error = diags_first_error(build->diags);
    /* A build that was locked out leaves the files of the one that ran. */
    if (!build->plan->staging && (build->execution.results.count > 1 || !error))
        run_files_write_build(build->diags, build->plan, &build->execution, &build->audits,
                              error ? error->message : NULL);
}

static bool can_record(const Build *build, const Diag *error)
{
    const Catalog *catalog = build->run_log.catalog;
    const Execution *execution = &build->execution;
    bool was_created = execution->results.count > 0 && !execution->results.items[0].error;
    bool is_locked = error && text_equal(error->code, CODE_LOCKED);
    return (catalog && catalog->database_exists) || was_created || is_locked;
}

static int finish(Build *build, Outcome outcome, bool was_executed)
{
    const Diag *error = diags_first_error(build->diags);
    bool succeeded = was_executed && build->execution.outcome == OUTCOME_SUCCEEDED;
    Ending ending = {
        .outcome = outcome,
        .exit_code = outcome_exit_code(outcome),
        .error = error ? error->message : NULL,
        .mode = build->plan ? run_mode_names[build->request.mode] : NULL,
        .materialized = !was_executed || !build->execution.has_changed_models ? NULL
                        : build->execution.has_run_all_steps                  ? "applied"
                                                                              : "failed",
        .model_count = build->plan ? build->plan->entries.count : 0,
        .summary = succeeded ? build_result_json(build) : NULL,
    };
    run_log_close(&build->run_log, can_record(build, error) ? build->client : NULL, &ending);
    return ending.exit_code;
}

int build_run(Build *build)
{
    const Config *config = build->manifest->config;
    RunLog *run_log = &build->run_log;
    *run_log = run_log_open(build->diags, config, "build");
    run_log->on_event = build->on_event;
    build->request.is_build = true;
    build->request.is_embedded = client_connection(build->client)->embedded;
    interrupt_catch();

    if (lock_wait_until_free(build->client, build->diags, config->database))
        build->plan = build_prepare(build->client, build->diags, build->manifest, &build->request,
                                    &run_log->catalog);
    if (build->plan && build->plan->staging)
        run_log->deployment_id = build->plan->staging->id;
    int64_t planning_ms = clock_ms() - run_log->started_ms;
    announce(build, planning_ms);
    if (!build->plan || !settings_check_build(build->client, build->diags, build->plan) ||
        !grants_check(build->client, build->diags, &build->plan->workflow, config->database))
        return finish(build, outcome_of_stop(build->diags), false);
    if (!build->approve(build->context, build->plan))
        return finish(build, outcome_of_stop(build->diags), false);
    if (build->plan->staging && !run_files_write_staging(build->diags, build->plan))
        return finish(build, OUTCOME_FAILED, false);

    int64_t approved_ms = clock_ms();
    execute(build);
    int code = finish(build, result_outcome(&build->execution, &build->audits), true);
    build->elapsed_ms = build->compile_ms + planning_ms + clock_ms() - approved_ms;
    return code;
}

json_t *build_result_json(const Build *build)
{
    json_t *result = result_json(build->plan, &build->execution, &build->audits);
    json_object_set_new(result, "dead_letters", letter_counts_json(&build->letters));
    return result;
}
