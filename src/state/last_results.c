#include "state/last_results.h"

#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/metadata.h"
#include "sql/quote.h"
#include "state/records.h"

/* The newest rows are found first, so that only their payloads are read. */
static Sql latest_sql(Arena *arena, const char *database, Prefixes prefixes, const char *kind)
{
    Sql counted =
        SQL_FORMAT(arena,
                   "FROM ?.?\n"
                   "WHERE node_kind = ? AND status != 'deferred' AND trigger != 'deployment'",
                   NAME(database), NAME(metadata_name(prefixes, RESULTS_TABLE)), TEXT(kind));
    return SQL_FORMAT(
        arena,
        "SELECT node_name, binding_key, definition_fingerprint, execution_fingerprint,\n"
        "  cadence_seconds, warmup_seconds, toUnixTimestamp64Milli(scheduled_for),\n"
        "  toUnixTimestamp64Milli(completed_at), failure_count, status, trigger, payload_json,\n"
        "  error_message\n"
        "? AND (node_name, completed_at) IN (\n"
        "  SELECT node_name, max(completed_at) ? GROUP BY node_name)",
        counted, counted);
}

static Reply read_kind(Client *client, const char *database, Prefixes prefixes, const char *kind,
                       Map *results)
{
    Arena *arena = results->arena;
    Reply reply;
    Rows rows =
        client_read_rows(client, arena, latest_sql(arena, database, prefixes, kind), 13, &reply);
    if (reply.code == SERVER_UNKNOWN_TABLE || reply.code == SERVER_UNKNOWN_DATABASE)
        return (Reply){.body = ""};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        LastResult *past = NEW(arena, LastResult);
        *past = (LastResult){.identity = {cells[1], cells[2], cells[3]},
                             .every_seconds = text_integer(cells[4]),
                             .warmup_seconds = text_integer(cells[5]),
                             .slot_ms = text_integer(cells[6]),
                             .completed_ms = text_integer(cells[7]),
                             .failures = text_integer(cells[8]),
                             .status = cells[9],
                             .trigger = cells[10],
                             .payload = cells[11],
                             .error = cells[12]};
        map_put(results, cells[0], past);
    }
    return reply;
}

Reply last_results_read(Client *client, const char *database, const char *kind, Map *results)
{
    Prefixes prefixes;
    Reply reply = prefixes_read(client, results->arena, database, &prefixes);
    return reply.failure ? reply : read_kind(client, database, prefixes, kind, results);
}

Strings last_result_drift(Arena *arena, const LastResult *past, const Identity *now,
                          const Audit *audit)
{
    if (!past)
        return (Strings){0};
    Strings kinds = identity_drift(arena, &past->identity, now);
    if (audit && (past->every_seconds != audit->every_seconds ||
                  past->warmup_seconds != audit->warmup_seconds))
        PUSH(arena, kinds, "schedule");
    return kinds;
}

static json_t *last_json(Arena *arena, const LastResult *past)
{
    if (!past)
        return json_null();
    return JSON_OBJECT({"status", json_text(past->status)}, {"trigger", json_text(past->trigger)},
                       {"completed_at", json_text(utc_text(arena, past->completed_ms))},
                       {"failure_count", json_integer((json_int_t)past->failures)},
                       {"error_message", json_text(past->error)},
                       {"result", json_or_null(json_loads(past->payload, 0, NULL))});
}

static json_t *check_json(const Map *results, const char *name, Identity now, const Audit *audit)
{
    const LastResult *past = map_get(results, name);
    Strings drift = last_result_drift(results->arena, past, &now, audit);
    return JSON_OBJECT({"name", json_text(name)}, {"last", last_json(results->arena, past)},
                       {"drift", json_strings(&drift)});
}

json_t *last_results_json(Client *client, Diags *diags, const Manifest *manifest, Prefixes prefixes)
{
    Arena *arena = diags->arena;
    Map of_tests = {.arena = arena}, of_audits = {.arena = arena};
    Reply reply = read_kind(client, manifest->config->database, prefixes, "test", &of_tests);
    if (!reply.failure)
        reply = read_kind(client, manifest->config->database, prefixes, "audit", &of_audits);
    if (reply.failure) {
        client_report(client, diags, &reply, "read the results of earlier tests and audits");
        return NULL;
    }
    json_t *tests = json_array(), *audits = json_array();
    EACH(i, manifest->tests) {
        const SqlTest *test = manifest->tests.items[i];
        Identity now = identity_of_test(arena, manifest, test);
        json_array_append_new(tests, check_json(&of_tests, test->name, now, NULL));
    }
    EACH(i, manifest->audits) {
        const Audit *audit = manifest->audits.items[i];
        Identity now = identity_of_audit(arena, manifest, audit);
        json_array_append_new(audits, check_json(&of_audits, audit->name, now, audit));
    }
    return JSON_OBJECT({"tests", tests}, {"audits", audits});
}
