/* Hosts the audit scheduler. Unlike the other watchers, it works with no page open. */
#include "base/interrupt.h"
#include "quality/scheduler.h"
#include "report/audit_report.h"
#include "report/scheduler_json.h"
#include "server/state.h"

static void post(Server *server, bool is_enabled, const Survey *survey)
{
    board_post(&server->board, POST_SCHEDULER,
               scheduler_json(&server->schedule.health, is_enabled, survey));
}

static void run_due(Server *server, AuditRun *run, Survey *survey)
{
    server->schedule.health.running = survey->due_count;
    post(server, true, survey);
    scheduler_run_due(survey, &server->schedule.tried, run);
    server_log(server, "Scheduled: %s", audit_run_summary(run->diags->arena, run));
    worker_wake(&server->workers[WORKER_WAREHOUSE]);
    scheduler_survey(run->client, run->diags, run->manifest, &server->schedule.tried, survey);
}

static void tick(Server *server, const Revision *revision)
{
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    Survey survey = {0};
    /* Only the first tick starts the embedded engine, so that 'stb engine stop' lasts. */
    bool is_first = !server->schedule.health.last_good_ms && !server->schedule.health.failures;
    AuditRun run = {revision_connect(revision, &diags, is_first), &diags,
                    .manifest = revision->manifest};
    if (run.client &&
        scheduler_survey(run.client, &diags, run.manifest, &server->schedule.tried, &survey) &&
        survey.due_count > 0)
        run_due(server, &run, &survey);
    const Diag *error = diags_first_error(&diags);
    schedule_end_tick(&server->schedule.health, error ? error->message : NULL, survey.now_ms);
    if (error && server->schedule.health.failures == 1 && !interrupt_requested())
        server_log(server, "The audit scheduler is backing off: %s", error->message);
    post(server, true, &survey);
    client_close(run.client);
    arena_free(&arena);
}

int64_t watch_schedule(void *context)
{
    Server *server = context;
    Revision *revision = server_revision(server);
    if (revision &&
        value_integer(config_setting(revision->manifest->config, "audit_scheduler.enabled"), "", 0))
        tick(server, revision);
    else
        post(server, false, &(Survey){0});
    revision_release(revision);
    return schedule_wait_ms(&server->schedule.health);
}
