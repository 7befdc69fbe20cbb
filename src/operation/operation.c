#include "operation/operation.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/grants.h"
#include "execute/settings_check.h"
#include "state/lock.h"
#include "workflow/summary.h"

bool operation_succeeded(const Operation *operation)
{
    return operation->execution.workflow && operation->execution.outcome == OUTCOME_SUCCEEDED;
}

static void announce(Operation *operation, const Workflow *workflow)
{
    const OperationKind *kind = operation->kind;
    json_t *started =
        JSON_OBJECT({"command", json_text(kind->command)},
                    {"displayCommand",
                     json_text(text_format(operation->diags->arena, "stb %s", kind->command))},
                    {"mode", json_text(run_mode_names[operation->mode])},
                    {"deploymentId", json_text_if_any(operation->run_log.deployment_id)},
                    {"toolVersion", json_text(STB_VERSION)},
                    {"totalStatements",
                     json_integer((json_int_t)(workflow ? workflow_statement_count(workflow) : 0))},
                    {"database", json_text(operation->config->database)},
                    {"projectIdentity", json_text(operation->config->name)});
    if (kind->describe)
        kind->describe(operation, started);
    run_log_event(&operation->run_log, "run_started", NULL, started);
}

static bool passes_preflight(Operation *operation, const Workflow *workflow)
{
    const Catalog *catalog = operation->run_log.catalog;
    return settings_check_workflow(operation->client, operation->diags, workflow,
                                   &catalog->topology) &&
           (!operation->kind->check || operation->kind->check(operation)) &&
           grants_check(operation->client, operation->diags, workflow, catalog->database);
}

bool operation_check_digest(const Operation *operation, const char *approved, const char *digest)
{
    if (text_equal(approved, digest))
        return true;
    diag_hint(diag_error(operation->diags, CODE_NOT_AS_APPROVED, NOWHERE,
                         "'stb %s' would no longer do what was approved, so it was not started",
                         operation->kind->command),
              "the project or the database has changed since the preview; look at a new one");
    return false;
}

/* What counts is the answer under the lock. It is asked before that too, since a run without steps
 * takes no lock, and a refused one should not even create its database. */
static bool is_as_approved(const Operation *operation)
{
    return !operation->approved || operation_check_digest(operation, operation->approved,
                                                          operation->kind->digest(operation));
}

static bool is_current(void *context)
{
    Operation *operation = context;
    return operation->kind->is_current(operation) && is_as_approved(operation);
}

static bool audit(void *context, void (*tick)(void *runner), void *runner)
{
    Operation *operation = context;
    return !operation->kind->audit || operation->kind->audit(operation, tick, runner);
}

static bool audit_ahead(void *context, void (*tick)(void *runner), void *runner)
{
    Operation *operation = context;
    return operation->kind->audit_ahead(operation, tick, runner);
}

static bool plan_next(void *context, const Workflow **next)
{
    Operation *operation = context;
    return !operation->kind->plan_next || operation->kind->plan_next(operation, next);
}

static Outcome execute(Operation *operation, const Workflow *workflow)
{
    operation->execution = (Execution){operation->client,
                                       &operation->run_log,
                                       workflow,
                                       operation->observer,
                                       is_current,
                                       operation,
                                       .audit = audit,
                                       .audit_ahead = audit_ahead,
                                       .plan_next = plan_next};
    execution_run(&operation->execution);
    return operation->kind->conclude ? operation->kind->conclude(operation)
                                     : operation->execution.outcome;
}

static bool can_record(const Operation *operation, const Diag *error)
{
    const Catalog *catalog = operation->run_log.catalog;
    const Execution *execution = &operation->execution;
    bool was_created = execution->results.count > 0 && !execution->results.items[0].error;
    bool is_locked = error && text_equal(error->code, CODE_LOCKED);
    return (catalog && catalog->database_exists) || was_created || is_locked;
}

static int record(Operation *operation, const Workflow *workflow, Outcome outcome)
{
    const Execution *execution = &operation->execution;
    const Diag *error = diags_first_error(operation->diags);
    bool has_changed = operation->kind->records_are_changes ? execution->results.count > 0
                                                            : execution->has_changed_models;
    RunEnd ending = {
        .outcome = outcome,
        .exit_code = outcome_exit_code(outcome),
        .error = error ? error->message : NULL,
        .mode = workflow ? run_mode_names[operation->mode] : NULL,
        .materialized = !has_changed                   ? NULL
                        : execution->has_run_all_steps ? "applied"
                                                       : "failed",
        .model_count = operation->model_count,
        .summary = operation_succeeded(operation) ? operation->kind->summary(operation) : NULL,
    };
    run_log_close(&operation->run_log, can_record(operation, error) ? operation->client : NULL,
                  &ending);
    return ending.exit_code;
}

int operation_run(Operation *operation, const OperationKind *kind)
{
    operation->kind = kind;
    operation->run_log = run_log_open(operation->diags, operation->config, kind->command);
    operation->run_log.on_event = operation->on_event;
    interrupt_catch();

    bool is_free =
        lock_wait_until_free(operation->client, operation->diags, operation->config->database);
    const Workflow *workflow = is_free ? kind->plan(operation) : NULL;
    operation->planning_ms = clock_ms() - operation->run_log.started_ms;
    announce(operation, workflow);
    if (!workflow || !is_as_approved(operation) || !passes_preflight(operation, workflow) ||
        !kind->approve(operation))
        return record(operation, workflow, outcome_of_stop(operation->diags));

    int64_t approved_ms = clock_ms();
    int code = record(operation, workflow, execute(operation, workflow));
    operation->elapsed_ms = operation->planning_ms + clock_ms() - approved_ms;
    return code;
}
