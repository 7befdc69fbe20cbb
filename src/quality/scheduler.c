#include "quality/scheduler.h"

#include "base/text.h"
#include "catalog/metadata.h"
#include "quality/check_run.h"
#include "sql/quote.h"
#include "state/last_results.h"
#include "state/readiness.h"

#include <stdlib.h>

typedef struct {
    Client *client;
    Arena *arena;
    const Manifest *manifest;
    const Map *tried;
    Readiness readiness;
    Map past;
    Reply failure; /* of the first question that got no answer */
} Surveyor;

static const char *name_of(const Surveyor *surveyor, MetadataTable table)
{
    return metadata_name(surveyor->readiness.prefixes, table);
}

/* The first cell of the answer. NULL if there is none, or the history has no such table yet. */
static const char *ask(Surveyor *surveyor, MetadataTable table, const char *sql)
{
    if (surveyor->failure.failure ||
        !map_get(&surveyor->readiness.relations, name_of(surveyor, table)))
        return NULL;
    Reply reply = client_read(surveyor->client, surveyor->arena, sql);
    if (!reply.failure)
        return reply_value(surveyor->arena, &reply);
    surveyor->failure = reply;
    return NULL;
}

/* A run is under way until its last event, or until its heartbeats have been missing for 45 s. */
static const char *running_mode(Surveyor *surveyor)
{
    Arena *arena = surveyor->arena;
    const char *events = SQL_FORMAT(arena, "?.?", NAME(surveyor->manifest->config->database),
                                    NAME(name_of(surveyor, EVENTS_TABLE)));
    const char *sql = SQL_FORMAT(
        arena,
        "SELECT JSONExtractString(anyIf(payload_json, event_kind = 'run_started'), 'mode')"
        " AS mode\nFROM ? WHERE invocation_id IN (\n"
        "  SELECT invocation_id FROM ? WHERE emitted_at > now64(3) - INTERVAL 45 SECOND)\n"
        "GROUP BY invocation_id\n"
        "HAVING countIf(event_kind = 'run_completed') = 0 AND mode IN ('direct', 'scheduled')",
        RAW(events), RAW(events));
    return ask(surveyor, EVENTS_TABLE, sql);
}

/* Builds that touched no model, and audits that failed after a build, do not count. */
static bool last_build_failed(Surveyor *surveyor)
{
    const char *sql = SQL_FORMAT(surveyor->arena,
                                 "SELECT argMax(materialized_outcome, completed_at) FROM ?.?\n"
                                 "WHERE command = 'build' AND mode = 'direct'",
                                 NAME(surveyor->manifest->config->database),
                                 NAME(name_of(surveyor, INVOCATIONS_TABLE)));
    return text_equal(ask(surveyor, INVOCATIONS_TABLE, sql), "failed");
}

static Hold find_hold(Surveyor *surveyor)
{
    const char *mode = running_mode(surveyor);
    if (mode)
        return text_equal(mode, "direct") ? HOLD_BUILD_RUNNING : HOLD_OTHER_RUN;
    return last_build_failed(surveyor) ? HOLD_BUILD_FAILED : HOLD_NONE;
}

/* A result of what the audit used to be says nothing about it, so a changed one is due at once. */
static int64_t last_stored_ms(const Surveyor *surveyor, const Audit *audit, const Identity *now)
{
    const LastResult *past = map_get(&surveyor->past, audit->name);
    if (!past || identity_drift(surveyor->arena, &past->identity, now).count > 0)
        return 0;
    return past->slot_ms ? past->slot_ms : past->completed_ms;
}

static Appointment appoint(const Surveyor *surveyor, const Audit *audit, Hold hold)
{
    const Readiness *readiness = &surveyor->readiness;
    Identity now = identity_of_audit(surveyor->arena, surveyor->manifest, audit);
    const char *key = text_format(surveyor->arena, "%s%s", now.binding, now.execution);
    Standing standing = {audit->every_seconds * 1000, true, readiness_warm_at(readiness, audit),
                         last_stored_ms(surveyor, audit, &now)};
    EACH(i, audit->models)
        standing.is_built &= readiness_is_built(readiness, audit->models.items[i]);
    const int64_t *tried_ms = map_get(surveyor->tried, key);
    if (tried_ms && *tried_ms > standing.last_ms)
        standing.last_ms = *tried_ms;
    return (Appointment){audit, schedule_turn(&standing, hold, readiness->now_ms), key};
}

bool scheduler_survey(Client *client, Diags *diags, const Manifest *manifest, const Map *tried,
                      Survey *survey)
{
    Arena *arena = diags->arena;
    const char *database = manifest->config->database;
    Surveyor surveyor = {client, arena, manifest, tried, .past.arena = arena};
    *survey = (Survey){0};
    if (!readiness_read(client, diags, database, &surveyor.readiness))
        return false;
    /* In this order, a run that ends meanwhile is seen either as a hold or by its results. */
    Hold hold = find_hold(&surveyor);
    if (!surveyor.failure.failure)
        surveyor.failure = last_results_read(client, database, "audit", &surveyor.past);
    if (surveyor.failure.failure)
        return !client_report(client, diags, &surveyor.failure, "read the history of runs");

    *survey = (Survey){surveyor.readiness.now_ms, .hold = hold};
    EACH(i, manifest->audits) {
        if (manifest->audits.items[i]->every_seconds == 0)
            continue;
        Appointment appointment = appoint(&surveyor, manifest->audits.items[i], hold);
        survey->due_count += appointment.turn.state == SCHEDULE_DUE;
        PUSH(arena, survey->appointments, appointment);
    }
    return true;
}

static void remember(Map *tried, const Appointment *appointment)
{
    int64_t *slot_ms = map_get(tried, appointment->key);
    if (!slot_ms) {
        slot_ms = NEW(tried->arena, int64_t);
        map_put(tried, text_copy(tried->arena, appointment->key), slot_ms);
    }
    *slot_ms = appointment->turn.at_ms;
}

int scheduler_run_due(const Survey *survey, Map *tried, AuditRun *run)
{
    if (survey->due_count == 0)
        return EXIT_SUCCESS;
    Arena *arena = run->diags->arena;
    int64_t *slots_ms = NEW_ARRAY(arena, int64_t, survey->due_count);
    Appointment *due = NEW_ARRAY(arena, Appointment, survey->due_count);
    EACH(i, survey->appointments) {
        const Appointment *appointment = &survey->appointments.items[i];
        if (appointment->turn.state != SCHEDULE_DUE)
            continue;
        due[run->audits.count] = *appointment;
        slots_ms[run->audits.count] = appointment->turn.at_ms;
        PUSH(arena, run->audits, appointment->audit);
    }
    run->slots_ms = slots_ms;
    int code = check_run_audits(run);
    EACH(i, run->results) {
        if (run->results.items[i].verdict != VERDICT_DEFERRED)
            remember(tried, &due[i]);
    }
    return code;
}
