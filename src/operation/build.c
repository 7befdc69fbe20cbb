#include "operation/build.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/bad_row.h"
#include "execute/settings_check.h"
#include "operation/build_request.h"
#include "operation/preview.h"
#include "plan/cutover.h"
#include "plan/cutover/staging.h"
#include "plan/digest.h"
#include "plan/fill_first/shadows.h"
#include "plan/planner.h"
#include "report/build_result.h"
#include "report/run_files.h"
#include "state/read_catalog.h"
#include "workflow/summary.h"

static const Workflow *plan_build(Operation *operation)
{
    Build *build = (Build *)operation;
    build->plan = preview_plan(operation->client, operation->diags, build->manifest,
                               &build->request, &operation->run_log.catalog);
    if (!build->plan)
        return NULL;
    build->latest = build->plan->catalog;
    operation->model_count = build->plan->entries.count + build->plan->altered.count;
    operation->run_log.deployment_id = build->plan->staging ? build->plan->staging->id : NULL;
    return &build->plan->workflow;
}

static bool is_current(Operation *operation)
{
    Build *build = (Build *)operation;
    const Catalog *catalog =
        catalog_read_for(operation->client, operation->diags, build->manifest, build->request.mode);
    if (!catalog)
        return false;
    build->latest = catalog;
    const Plan *fresh = plan_make(operation->diags, build->manifest, catalog, build->plan->request);
    if (fresh && workflow_same_work(&fresh->workflow, &build->plan->workflow))
        return true;
    Diag *diag = diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "database '%s' has changed since the plan was made, perhaps by another "
                            "run that held the lock",
                            catalog->database);
    diag_note(diag, NOWHERE, "no model was changed");
    diag_hint(diag, "run 'stb build' again for a new plan");
    return false;
}

static const char *digest(const Operation *operation)
{
    const Build *build = (const Build *)operation;
    return build->follows_staging
               ? digest_of_models(build->plan)
               : digest_of_build(build->plan, build->latest, build->request.deployment_id);
}

static void describe(const Operation *operation, json_t *started)
{
    const Build *build = (const Build *)operation;
    int64_t planning_ms = operation->planning_ms;
    static const Plan refused;
    const Plan *plan = build->plan ? build->plan : &refused;
    Arena *arena = operation->diags->arena;
    Strings executed = {0}, read = {0};
    EACH(i, plan->entries)
        PUSH(arena, executed, text_format(arena, "model:%s", plan->entries.items[i]->model->name));
    EACH(i, plan->altered)
        PUSH(arena, executed, text_format(arena, "model:%s", plan->altered.items[i]->model->name));
    EACH(i, plan->prerequisites) {
        const Input *input = plan->prerequisites.items[i].input;
        PUSH(arena, read,
             text_format(arena, "%s:%s", input->model ? "model" : "source", input->name));
    }
    /* History is written later and in batches, so none of the start-up goes to it. */
    json_t *timings = JSON_OBJECT(
        {"compileMs", json_integer((json_int_t)build->compile_ms)},
        {"observabilityMs", json_integer(0)}, {"planningMs", json_integer((json_int_t)planning_ms)},
        {"totalMs", json_integer((json_int_t)build->compile_ms + planning_ms)});
    JSON_SET(started, {"displayCommand", json_text(build_command_text(arena, &build->request))},
             {"selectedNodeCount", json_integer((json_int_t)executed.count)},
             {"selectors", json_strings(&build->request.select)},
             {"startTime", json_text(build->request.start_time)},
             {"executedLogicalIds", json_strings(&executed)},
             {"contextLogicalIds", json_strings(&read)}, {"startupTimings", timings});
}

static bool check(Operation *operation)
{
    return settings_check_limits(operation->client, operation->diags, ((Build *)operation)->plan);
}

/* A staged build's files are complete before it starts, and a direct one's say what it sent. */
static bool approve(Operation *operation)
{
    Build *build = (Build *)operation;
    if (!build->approve(build->context, build->plan))
        return false;
    build->approved_ms = clock_ms();
    return !build->plan->staging || run_files_write_staging(operation->diags, build->plan);
}

static void warn_of_lost_exactness(Build *build)
{
    EACH(i, build->plan->handovers) {
        const Handover *handover = build->plan->handovers.items[i];
        const char *reason = result_inexact(&build->operation.execution, handover);
        if (reason && !handover->inexact)
            diag_warning(build->operation.diags, CODE_NOT_EXACT, NOWHERE,
                         "rows that reached '%s' around the build may have arrived twice: %s",
                         handover->anchor.name, reason);
    }
}

/* Returns the finding, or NULL if none has failed. */
static Diag *report_failed_audits(const Build *build)
{
    const AuditRun *run = &build->audits;
    Diags *diags = build->operation.diags;
    Strings names = {0};
    EACH(i, run->results) {
        const AuditResult *result = &run->results.items[i];
        if (result->failing_rows > 0 && result->audit->severity == SEVERITY_ERROR)
            PUSH(diags->arena, names, result->audit->name);
    }
    return names.count == 0 ? NULL
                            : diag_error(diags, CODE_AUDIT_FAILED, NOWHERE, "%s %s failed",
                                         names.count == 1 ? "audit" : "audits",
                                         text_name_list(diags->arena, &names));
}

/* A staged deployment has its audits run later, by `stb deployment audit`. */
static AuditList audits_of(const Plan *plan, bool with_altered)
{
    bool *is_built = NEW_ARRAY(plan->arena, bool, plan->manifest->models.count);
    EACH(i, plan->entries)
        is_built[plan->entries.items[i]->model->index] = plan->cutover->replaces_in_place;
    EACH(i, plan->altered)
        is_built[plan->altered.items[i]->model->index] = with_altered;
    return audits_reading_only(plan->arena, plan->project, is_built);
}

static bool audit(Operation *operation, void (*tick)(void *runner), void *runner)
{
    Build *build = (Build *)operation;
    build->audits = (AuditRun){operation->client,
                               operation->diags,
                               build->manifest,
                               audits_of(build->plan, build->request.no_replay),
                               .run_log = &operation->run_log,
                               .trigger = "build",
                               .on_wait = tick,
                               .context = runner};
    return build->audits.audits.count == 0 || audits_run(&build->audits);
}

typedef struct {
    const Plan *plan;
    void (*tick)(void *runner);
    void *runner;
} ShadowAudit;

static const char *shadow_name(const Model *model, void *context)
{
    const Plan *plan = ((const ShadowAudit *)context)->plan;
    return shadow_of(plan, plan->entry_of[model->index])->relation;
}

static void tick_for_shadows(void *context)
{
    const ShadowAudit *shadows = context;
    shadows->tick(shadows->runner);
}

/* Only those that could stop the swap. An audit with a warm-up says that it is not to be believed
 * so early. The results are not recorded, since they are of no live table. */
static bool audit_ahead(Operation *operation, void (*tick)(void *runner), void *runner)
{
    Build *build = (Build *)operation;
    ShadowAudit shadows = {build->plan, tick, runner};
    AuditList all = audits_of(build->plan, false), deciding = {0};
    EACH(i, all) {
        if (all.items[i]->severity == SEVERITY_ERROR && all.items[i]->warmup_seconds == 0)
            PUSH(build->plan->arena, deciding, all.items[i]);
    }
    build->audits = (AuditRun){operation->client,
                               operation->diags,
                               build->manifest,
                               deciding,
                               DEFER_NEVER,
                               .relation_of = shadow_name,
                               .on_wait = tick_for_shadows,
                               .context = &shadows};
    bool has_run = audits_run(&build->audits);
    build->audits.context = NULL;
    Diag *failure = has_run ? report_failed_audits(build) : NULL;
    if (failure)
        diag_note(failure, NOWHERE, "that is on the new tables, so they were not swapped in");
    build->has_failed_ahead = failure != NULL;
    return has_run && !failure;
}

static Outcome conclude(Operation *operation)
{
    Build *build = (Build *)operation;
    if (operation->execution.outcome == OUTCOME_SUCCEEDED) {
        warn_of_lost_exactness(build);
        Diag *failure = report_failed_audits(build);
        if (failure)
            diag_note(failure, NOWHERE,
                      "the build itself is complete, and the new tables are live");
        build->letters =
            letter_counts_read(operation->client, build->plan, clock_ms() - build->approved_ms);
    }
    bad_row_explain(build->plan, &operation->execution);
    const Diag *error = diags_first_error(operation->diags);
    /* A build that was locked out leaves the files of the one that ran. */
    if (!build->plan->staging && (operation->execution.results.count > 1 || !error))
        run_files_write_build(operation->diags, build->plan, &operation->execution, &build->audits,
                              error ? error->message : NULL);
    return result_outcome(&operation->execution, &build->audits);
}

static json_t *summary(const Operation *operation)
{
    return build_result_json((const Build *)operation);
}

int build_run(Build *build)
{
    static const OperationKind kind = {"build",
                                       plan_build,
                                       describe,
                                       check,
                                       approve,
                                       is_current,
                                       audit,
                                       conclude,
                                       summary,
                                       .records_are_changes = false,
                                       .audit_ahead = audit_ahead,
                                       .digest = digest};
    build->operation.config = build->manifest->config;
    build->operation.mode = build->request.mode;
    build->request.is_build = true;
    build->request.is_embedded = client_connection(build->operation.client)->embedded;
    return operation_run(&build->operation, &kind);
}

json_t *build_result_json(const Build *build)
{
    json_t *result = result_json(build->plan, &build->operation.execution, &build->audits);
    json_object_set_new(result, "dead_letters", letter_counts_json(&build->letters));
    return result;
}
