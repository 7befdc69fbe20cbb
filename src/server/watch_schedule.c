/* Hosts the audit scheduler. Unlike the other watchers, it works with no page open. */
#include "base/interrupt.h"
#include "quality/scheduler.h"
#include "report/audit_report.h"
#include "report/scheduler_json.h"
#include "server/state.h"

static void post(Server *server, bool is_enabled, const ScheduleStatus *status)
{
    document_cache_put(&server->cache, CACHED_SCHEDULER,
                       scheduler_json(&server->schedule.health, is_enabled, status));
}

static void run_due(Server *server, AuditRun *run, ScheduleStatus *status)
{
    server->schedule.health.running = status->due_count;
    post(server, true, status);
    scheduler_run_due(status, &server->schedule.tried, run);
    server_log(server, "Scheduled: %s", audit_run_summary(run->diags->arena, run));
    worker_wake(&server->workers[WORKER_WAREHOUSE]);
    scheduler_read_status(run->client, run->diags, run->manifest, &server->schedule.tried, status);
}

static void tick(Server *server, const Revision *revision)
{
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    ScheduleStatus status = {0};
    /* Only the first tick starts the embedded engine, so that 'stb engine stop' lasts. */
    bool is_first = !server->schedule.health.last_good_ms && !server->schedule.health.failures;
    AuditRun run = {revision_connect(revision, &diags, is_first), &diags,
                    .manifest = revision->manifest};
    if (run.client &&
        scheduler_read_status(run.client, &diags, run.manifest, &server->schedule.tried, &status) &&
        status.due_count > 0)
        run_due(server, &run, &status);
    const Diag *error = diags_first_error(&diags);
    schedule_end_tick(&server->schedule.health, error ? error->message : NULL, status.now_ms);
    if (error && server->schedule.health.failures == 1 && !interrupt_requested())
        server_log(server, "The audit scheduler is backing off: %s", error->message);
    post(server, true, &status);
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
        post(server, false, &(ScheduleStatus){0});
    revision_release(revision);
    return schedule_wait_ms(&server->schedule.health);
}
