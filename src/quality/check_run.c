#include "quality/check_run.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/metadata.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"
#include "state/last_results.h"

enum { HEARTBEAT_MS = 10 * 1000 };

static bool has_database(Client *client, Arena *arena, const Config *config)
{
    if (!client || !config->has_database)
        return false;
    Reply reply =
        client_read(client, arena, SQL_FORMAT(arena, "EXISTS DATABASE ?", NAME(config->database)));
    return !reply.failure && text_integer(reply_value(arena, &reply));
}

CheckRun check_run_open(Client *client, Diags *diags, const Config *config, const char *command,
                        const char *mode, size_t check_count, const char *first_name)
{
    CheckRun run = {run_log_open(diags, config, command),
                    has_database(client, diags->arena, config) ? client : NULL, .mode = mode,
                    .check_count = check_count, .beat_ms = clock_ms()};
    run_log_event(
        &run.run_log, "run_started", NULL,
        JSON_OBJECT({"command", json_text(command)},
                    {"displayCommand", json_text(text_format(diags->arena, "stb %s", command))},
                    {"mode", json_text(mode)}, {"toolVersion", json_text(STB_VERSION)},
                    {"checkName", check_count == 1 ? json_text(first_name) : NULL},
                    {"selectedNodeCount", json_integer((json_int_t)check_count)},
                    {"database", json_text(config->database)},
                    {"projectIdentity", json_text(config->name)}));
    if (run.client)
        run_log_flush_if_due(&run.run_log, run.client);
    return run;
}

void check_run_tick(void *context)
{
    CheckRun *run = context;
    if (!run->client || clock_ms() - run->beat_ms < HEARTBEAT_MS)
        return;
    run->beat_ms = clock_ms();
    if (!run->beside)
        run->beside = client_open_beside(run->client);
    run_log_event(&run->run_log, "run_heartbeat", NULL, json_object());
    run_log_flush_if_due(&run->run_log, run->beside);
}

int check_run_close(CheckRun *run, bool is_complete, size_t failures, json_t *summary)
{
    Diags *diags = run->run_log.diags;
    Outcome outcome = !is_complete ? outcome_of_stop(diags)
                      : failures   ? OUTCOME_FAILED
                                   : OUTCOME_SUCCEEDED;
    const Diag *error = diags_first_error(diags);
    RunEnd ending = {outcome,   outcome_exit_code(outcome),      error ? error->message : NULL,
                     run->mode, .model_count = run->check_count, .summary = summary};
    run_log_close(&run->run_log, run->client, &ending);
    client_close(run->beside);
    return ending.exit_code;
}

int check_run_audits(AuditRun *audits)
{
    Diags *diags = audits->diags;
    const char *mode = audits->slots_ms ? "scheduled" : NULL;
    CheckRun run = check_run_open(audits->client, diags, audits->manifest->config, "audit", mode,
                                  audits->audits.count,
                                  audits->audits.count > 0 ? audits->audits.items[0]->name : NULL);
    audits->past = (Map){.arena = diags->arena};
    if (run.client)
        last_results_read(run.client, audits->manifest->config->database, "audit", &audits->past);
    audits->trigger = mode ? mode : "manual";
    audits->run_log = &run.run_log;
    audits->on_wait = check_run_tick;
    audits->context = &run;
    bool is_complete = audits_run(audits);
    audits->run_log = NULL;
    audits->context = NULL;

    size_t failures = audits_failures(audits, SEVERITY_ERROR);
    int code = check_run_close(
        &run, is_complete, failures,
        JSON_OBJECT({"error_failure_count", json_integer((json_int_t)failures)},
                    {"warning_failure_count",
                     json_integer((json_int_t)audits_failures(audits, SEVERITY_WARNING))}));
    if (!mode || !strings_contain(&run.run_log.failed, metadata_stem(RESULTS_TABLE)))
        return code;
    diag_error(diags, CODE_NOT_RECORDED, NOWHERE,
               "the results could not be stored, so the schedule cannot be kept");
    return outcome_exit_code(OUTCOME_FAILED);
}
