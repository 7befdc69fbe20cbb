#include "quality/audit_run.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "compile/statements.h"
#include "quality/audit_record.h"
#include "resource/all_table.h"
#include "resource/render.h"
#include "sql/quote.h"
#include "state/last_results.h"
#include "state/readiness.h"

#define SAMPLE_ROWS "5"

typedef struct {
    AuditRun *run;
    Arena *arena;
    Readiness readiness;
    Map probes; /* the Reply that tells whether a model has rows, by its name */
} Auditor;

static const char *other_relation(const AuditRun *run, const Model *model)
{
    return run->relation_of ? run->relation_of(model, run->context) : NULL;
}

/* What reads all rows of `relation`, which holds `model`. */
static Sql qualified(const Auditor *auditor, const Model *model, const char *relation)
{
    const Config *config = auditor->run->manifest->config;
    if (config->cluster && (model->kind->has_table || model->into))
        relation = shards_all_name(auditor->arena, relation);
    return SQL_FORMAT(auditor->arena, "?.?", NAME(config->database), NAME(relation));
}

static Sql stand_in(const Input *input, void *context)
{
    const Auditor *auditor = context;
    const char *relation = other_relation(auditor->run, input->model);
    return relation ? qualified(auditor, input->model, relation) : NULL;
}

static Reply ask(const Auditor *auditor, Sql sql, const char *format)
{
    const AuditRun *run = auditor->run;
    Request request = {sql, .on_wait = run->on_wait, .context = run->context};
    PUSH(auditor->arena, request.settings, (Setting){"default_format", format});
    /* A project that sets this itself has written its audits for merged rows. */
    const char *final = settings_find(&client_connection(run->client)->settings, "final");
    if (final)
        PUSH(auditor->arena, request.settings, (Setting){"final", final});
    return client_read_patiently(run->client, auditor->arena, request);
}

static bool is_deferred(const Auditor *auditor, AuditResult *result)
{
    const Readiness *readiness = &auditor->readiness;
    const Audit *audit = result->audit;
    if (auditor->run->deferral == DEFER_NEVER)
        return false;
    EACH(i, audit->models) {
        const Model *model = audit->models.items[i];
        const char *other = other_relation(auditor->run, model);
        if (other ? !map_get(&readiness->relations, other) : !readiness_is_built(readiness, model))
            PUSH(auditor->arena, result->unbuilt, model->name);
    }
    int64_t warm_at = readiness_warm_at(readiness, audit);
    if (warm_at && result->unbuilt.count == 0 && auditor->run->deferral == DEFER_WHEN_NOT_READY)
        result->deferred_until = utc_text(auditor->arena, warm_at);
    return result->unbuilt.count > 0 || result->deferred_until;
}

/* An audit of an empty table passes whatever it says, which its reader should know. */
static void find_empty_models(Auditor *auditor, AuditResult *result)
{
    EACH(i, result->audit->models) {
        const Model *model = result->audit->models.items[i];
        Reply *probe = map_get(&auditor->probes, model->name);
        if (!probe) {
            const char *other = other_relation(auditor->run, model);
            map_put(&auditor->probes, model->name, probe = NEW(auditor->arena, Reply));
            *probe = ask(auditor,
                         SQL_FORMAT(auditor->arena, "SELECT 1 FROM ? LIMIT 1",
                                    qualified(auditor, model, other ? other : model->relation)),
                         "TabSeparated");
        }
        if (!probe->failure && probe->length == 0)
            PUSH(auditor->arena, result->empty, model->name);
    }
}

/* The count alone decides the verdict, so a sample that cannot be had is left out. */
static void read_sample(const Auditor *auditor, AuditResult *result, Sql query)
{
    Reply reply =
        ask(auditor, SQL_FORMAT(auditor->arena, "SELECT * FROM (\n?\n) LIMIT " SAMPLE_ROWS, query),
            "TabSeparatedWithNamesAndTypes");
    Rows rows = reply_rows(auditor->arena, &reply);
    if (reply.failure || rows.count < 2)
        return;
    result->sample_columns = rows.items[0];
    result->sample_types = rows.items[1];
    /* Totals and extremes follow an empty line. */
    for (size_t i = 2;
         i < rows.count && (int64_t)result->sample_rows.count < result->failing_rows &&
         rows.items[i].count == result->sample_columns.count;
         i++)
        PUSH(auditor->arena, result->sample_rows, rows.items[i]);
}

static bool measure(Auditor *auditor, AuditResult *result)
{
    const AuditRun *run = auditor->run;
    Arena *arena = auditor->arena;
    Render render = {arena, run->manifest->config->database, .stand_in = stand_in,
                     .context = auditor, .cluster = run->manifest->config->cluster};
    Sql query = sql_parsed(render_document(&render, run->manifest, &result->audit->query)->text);
    Reply reply =
        ask(auditor, SQL_FORMAT(arena, "SELECT count() FROM (\n?\n)", query), "TabSeparated");
    if (reply.failure == FAILURE_SERVER) {
        result->verdict = VERDICT_ERROR;
        result->failing_rows = 1;
        result->error = message_without_echo(arena, reply.message);
        return true;
    }
    if (reply.failure)
        return !client_report(run->client, run->diags, &reply,
                              text_format(arena, "run audit '%s'", result->audit->name));
    result->failing_rows = text_integer(reply_value(arena, &reply));
    if (result->failing_rows == 0) {
        find_empty_models(auditor, result);
        return true;
    }
    result->verdict = result->audit->severity == SEVERITY_ERROR ? VERDICT_FAILED : VERDICT_WARNING;
    read_sample(auditor, result, query);
    return true;
}

static void record(const AuditRun *run, AuditResult *result, const Step *step, int64_t slot_ms)
{
    const Audit *audit = result->audit;
    run_log_event(run->run_log, "audit_completed", step,
                  JSON_OBJECT({"name", json_text(audit->name)},
                              {"status", json_text(verdict_names[result->verdict])},
                              {"failureCount", json_integer((json_int_t)result->failing_rows)},
                              {"errorMessage", json_text(result->error)}));
    Arena *arena = run->diags->arena;
    Identity identity = identity_of_audit(arena, run->manifest, audit);
    result->drift = last_result_drift(arena, map_get(&run->past, audit->name), &identity, audit);
    run_log_result(run->run_log,
                   &(CheckResult){"audit", audit->name, identity, run->trigger, slot_ms,
                                  audit->every_seconds, audit->warmup_seconds, result->verdict,
                                  audit_severity_names[audit->severity], result->failing_rows,
                                  audit_result_json(result), result->error});
}

static bool run_one(Auditor *auditor, size_t position)
{
    AuditRun *run = auditor->run;
    AuditResult result = {.audit = run->audits.items[position]};
    Step step = {.id = text_format(auditor->arena, "audit_%zu", position + 1),
                 .phase = PHASE_AUDIT};
    if (run->run_log)
        run_log_event(run->run_log, "audit_started", &step,
                      JSON_OBJECT({"name", json_text(result.audit->name)}));
    int64_t started_ms = clock_ms();
    if (is_deferred(auditor, &result))
        result.verdict = VERDICT_DEFERRED;
    else if (!measure(auditor, &result))
        return false;
    result.elapsed_ms = clock_ms() - started_ms;
    if (run->run_log)
        record(run, &result, &step, run->slots_ms ? run->slots_ms[position] : 0);
    PUSH(auditor->arena, run->results, result);
    return true;
}

bool audits_run(AuditRun *run)
{
    Auditor auditor = {run, run->diags->arena, .probes.arena = run->diags->arena};
    if (run->audits.count > 0 && run->deferral != DEFER_NEVER &&
        !readiness_read(run->client, run->diags, run->manifest->config->database,
                        &auditor.readiness))
        return false;
    EACH(i, run->audits) {
        if (!run_one(&auditor, i))
            return false;
    }
    return true;
}

size_t audits_failures(const AuditRun *run, Severity severity)
{
    size_t count = 0;
    EACH(i, run->results) {
        const AuditResult *result = &run->results.items[i];
        count += result->failing_rows > 0 && result->audit->severity == severity;
    }
    return count;
}

static AuditList choose(Arena *arena, const Manifest *manifest, const bool *chosen, bool needs_all)
{
    AuditList list = {0};
    EACH(i, manifest->audits) {
        const Audit *audit = manifest->audits.items[i];
        size_t count = 0;
        EACH(j, audit->models)
            count += chosen[audit->models.items[j]->index];
        if (needs_all ? count == audit->models.count : count > 0)
            PUSH(arena, list, audit);
    }
    return list;
}

AuditList audits_reading_any(Arena *arena, const Manifest *manifest, const bool *chosen)
{
    return choose(arena, manifest, chosen, false);
}

AuditList audits_reading_only(Arena *arena, const Manifest *manifest, const bool *chosen)
{
    return choose(arena, manifest, chosen, true);
}
