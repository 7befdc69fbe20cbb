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
} ScheduleReading;

static const char *name_of(const ScheduleReading *reading, MetadataTable table)
{
    return metadata_name(reading->readiness.prefixes, table);
}

/* The first cell of the answer. NULL if there is none, or the history has no such table yet. */
static const char *ask(ScheduleReading *reading, MetadataTable table, Sql sql)
{
    if (reading->failure.failure ||
        !map_get(&reading->readiness.relations, name_of(reading, table)))
        return NULL;
    Reply reply = client_read(reading->client, reading->arena, sql);
    if (!reply.failure)
        return reply_value(reading->arena, &reply);
    reading->failure = reply;
    return NULL;
}

/* A run is under way until its last event, or until its heartbeats have been missing for 45 s. */
static const char *running_mode(ScheduleReading *reading)
{
    Arena *arena = reading->arena;
    Sql events = SQL_FORMAT(arena, "?.?", NAME(reading->manifest->config->database),
                            NAME(name_of(reading, EVENTS_TABLE)));
    Sql sql = SQL_FORMAT(
        arena,
        "SELECT JSONExtractString(anyIf(payload_json, event_kind = 'run_started'), 'mode')"
        " AS mode\nFROM ? WHERE invocation_id IN (\n"
        "  SELECT invocation_id FROM ? WHERE emitted_at > now64(3) - INTERVAL 45 SECOND)\n"
        "GROUP BY invocation_id\n"
        "HAVING countIf(event_kind = 'run_completed') = 0 AND mode IN ('direct', 'scheduled')",
        events, events);
    return ask(reading, EVENTS_TABLE, sql);
}

/* Builds that touched no model, and audits that failed after a build, do not count. */
static bool last_build_failed(ScheduleReading *reading)
{
    Sql sql = SQL_FORMAT(reading->arena,
                         "SELECT argMax(materialized_outcome, completed_at) FROM ?.?\n"
                         "WHERE command = 'build' AND mode = 'direct'",
                         NAME(reading->manifest->config->database),
                         NAME(name_of(reading, INVOCATIONS_TABLE)));
    return text_equal(ask(reading, INVOCATIONS_TABLE, sql), "failed");
}

static ScheduleBlocker find_hold(ScheduleReading *reading)
{
    const char *mode = running_mode(reading);
    if (mode)
        return text_equal(mode, "direct") ? BLOCKER_BUILD_RUNNING : BLOCKER_OTHER_RUN;
    return last_build_failed(reading) ? BLOCKER_BUILD_FAILED : BLOCKER_NONE;
}

/* A result of what the audit used to be says nothing about it, so a changed one is due at once. */
static int64_t last_stored_ms(const ScheduleReading *reading, const Audit *audit,
                              const Identity *now)
{
    const LastResult *past = map_get(&reading->past, audit->name);
    if (!past || identity_drift(reading->arena, &past->identity, now).count > 0)
        return 0;
    return past->slot_ms ? past->slot_ms : past->completed_ms;
}

static ScheduledAudit find_due_time(const ScheduleReading *reading, const Audit *audit,
                                    ScheduleBlocker hold)
{
    const Readiness *readiness = &reading->readiness;
    Identity now = identity_of_audit(reading->arena, reading->manifest, audit);
    const char *key = text_format(reading->arena, "%s%s", now.binding, now.execution);
    AuditTiming timing = {audit->every_seconds * 1000, true, readiness_warm_at(readiness, audit),
                          last_stored_ms(reading, audit, &now)};
    EACH(i, audit->models)
        timing.is_built &= readiness_is_built(readiness, audit->models.items[i]);
    const int64_t *tried_ms = map_get(reading->tried, key);
    if (tried_ms && *tried_ms > timing.last_ms)
        timing.last_ms = *tried_ms;
    return (ScheduledAudit){audit, schedule_next_run(&timing, hold, readiness->now_ms), key};
}

bool scheduler_read_status(Client *client, Diags *diags, const Manifest *manifest, const Map *tried,
                           ScheduleStatus *status)
{
    Arena *arena = diags->arena;
    const char *database = manifest->config->database;
    ScheduleReading reading = {client, arena, manifest, tried, .past.arena = arena};
    *status = (ScheduleStatus){0};
    if (!readiness_read(client, diags, database, &reading.readiness))
        return false;
    /* In this order, a run that ends meanwhile is seen either as a hold or by its results. */
    ScheduleBlocker hold = find_hold(&reading);
    if (!reading.failure.failure)
        reading.failure = last_results_read(client, database, "audit", &reading.past);
    if (reading.failure.failure)
        return !client_report(client, diags, &reading.failure, "read the history of runs");

    *status = (ScheduleStatus){reading.readiness.now_ms, .hold = hold};
    EACH(i, manifest->audits) {
        if (manifest->audits.items[i]->every_seconds == 0)
            continue;
        ScheduledAudit scheduled = find_due_time(&reading, manifest->audits.items[i], hold);
        status->due_count += scheduled.turn.state == SCHEDULE_DUE;
        PUSH(arena, status->scheduled, scheduled);
    }
    return true;
}

static void remember(Map *tried, const ScheduledAudit *scheduled)
{
    int64_t *slot_ms = map_get(tried, scheduled->key);
    if (!slot_ms) {
        slot_ms = NEW(tried->arena, int64_t);
        map_put(tried, text_copy(tried->arena, scheduled->key), slot_ms);
    }
    *slot_ms = scheduled->turn.at_ms;
}

int scheduler_run_due(const ScheduleStatus *status, Map *tried, AuditRun *run)
{
    if (status->due_count == 0)
        return EXIT_SUCCESS;
    Arena *arena = run->diags->arena;
    int64_t *slots_ms = NEW_ARRAY(arena, int64_t, status->due_count);
    ScheduledAudit *due = NEW_ARRAY(arena, ScheduledAudit, status->due_count);
    EACH(i, status->scheduled) {
        const ScheduledAudit *scheduled = &status->scheduled.items[i];
        if (scheduled->turn.state != SCHEDULE_DUE)
            continue;
        due[run->audits.count] = *scheduled;
        slots_ms[run->audits.count] = scheduled->turn.at_ms;
        PUSH(arena, run->audits, scheduled->audit);
    }
    run->slots_ms = slots_ms;
    int code = check_run_audits(run);
    EACH(i, run->results) {
        if (run->results.items[i].verdict != VERDICT_DEFERRED)
            remember(tried, &due[i]);
    }
    return code;
}
