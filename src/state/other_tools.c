#include "state/other_tools.h"

#include "base/text.h"
#include "catalog/metadata.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"
#include "state/records.h"

#include <inttypes.h>
#include <string.h>

/* The release that we are tested with, and the version of the layout that it writes. */
#define RELEASE "0.41.10"
enum { LAYOUT = 7 };

/* Ours are UUIDs, and its own are or end in a SHA-256. */
bool inherited_id(const char *id)
{
    enum { SHA256_DIGITS = 64 };
    return strlen(id) >= SHA256_DIGITS;
}

bool inherited_check_layout(Client *client, Diags *diags, const Catalog *catalog)
{
    Reply reply;
    Rows rows = records_select_if_allowed(client, catalog, VERSIONS_TABLE, 1,
                                          LITERAL("max(version)"), LITERAL(""), &reply);
    if (reply.failure)
        return !client_report(client, diags, &reply,
                              text_format(diags->arena, "read database '%s'", catalog->database));
    int64_t version = rows.count ? text_integer(rows.items[0].items[0]) : 0;
    if (version <= text_integer(METADATA_VERSION) || version == LAYOUT)
        return true;
    bool is_sqltide =
        text_starts_with(catalog_metadata_name(catalog, VERSIONS_TABLE), SQLTIDE_PREFIX);
    Diag *diag =
        diag_error(diags, CODE_UNKNOWN_LAYOUT, NOWHERE,
                   "the records in database '%s' have layout %" PRId64 ", from %s %s (layout %d)",
                   catalog->database, version, version < LAYOUT ? "an older" : "a newer",
                   is_sqltide ? "SQLTide than 0.42" : "StreamBuild than " RELEASE, LAYOUT);
    diag_note(diag, NOWHERE, "nothing was changed");
    if (version > LAYOUT)
        diag_hint(diag, "use a newer stb, or give the target another 'database'");
    else
        diag_hint(diag, "build once with %s, which upgrades them",
                  is_sqltide ? "SQLTide" : "the Python StreamBuild " RELEASE);
    return false;
}

/* Older releases list the relations, and newer ones name the first. */
static const char *relation_of(Arena *arena, const Fingerprint *fingerprint)
{
    json_t *metadata = json_loads(fingerprint->metadata, 0, NULL);
    const char *name = json_string_value(json_object_get(metadata, "relation_name"));
    if (!name)
        name = json_string_value(json_array_get(json_object_get(metadata, "relations"), 0));
    name = name ? text_copy(arena, name) : "";
    json_decref(metadata);
    return name;
}

static bool has_inherited_fingerprint(const Catalog *catalog)
{
    EACH(i, catalog->fingerprints.entries) {
        if (((const Fingerprint *)catalog->fingerprints.entries.items[i].value)->is_inherited)
            return true;
    }
    return false;
}

Reply inherited_find_unfinished(Client *client, Catalog *catalog)
{
    Arena *arena = catalog->arena;
    Reply reply = {0};
    if (!has_inherited_fingerprint(catalog))
        return reply;
    Rows rows = records_select_if_allowed(
        client, catalog, EVENTS_TABLE, 2,
        LITERAL("substring(step_id, 6), toUnixTimestamp64Milli(max(emitted_at))"),
        LITERAL("WHERE startsWith(step_id, 'drop_') GROUP BY step_id"), &reply);
    Map dropped_at = {.arena = arena};
    EACH(i, rows)
        map_put(&dropped_at, rows.items[i].items[0], rows.items[i].items[1]);
    EACH(i, catalog->fingerprints.entries) {
        const MapEntry *entry = &catalog->fingerprints.entries.items[i];
        Fingerprint *fingerprint = (Fingerprint *)entry->value;
        if (!fingerprint->is_inherited)
            continue;
        const char *names[] = {relation_of(arena, fingerprint),
                               text_format(arena, "mv__%s", entry->key)};
        for (size_t j = 0; j < COUNT(names); j++)
            fingerprint->is_unfinished |=
                text_integer(map_get(&dropped_at, names[j])) > fingerprint->applied_at;
    }
    return reply;
}

Strings inherited_finished_deployments(Client *client, const Catalog *catalog, Reply *reply)
{
    Rows rows =
        records_select_if_allowed(client, catalog, INVOCATIONS_TABLE, 1, LITERAL("deployment_id"),
                                  LITERAL("WHERE command = 'build' AND deployment_id IS NOT NULL"
                                          " GROUP BY deployment_id"
                                          " HAVING argMax(outcome, completed_at) = 'succeeded'"),
                                  reply);
    Strings ids = {0};
    EACH(i, rows)
        PUSH(catalog->arena, ids, rows.items[i].items[0]);
    return ids;
}

const char *inherited_lock_tool(const char *table, const char *comment)
{
    if (text_starts_with(table, SQLTIDE_PREFIX))
        return "SQLTide";
    return text_starts_with(comment, "streambuild-target-lock-") ? "the Python StreamBuild" : NULL;
}

bool inherited_run_is_alive(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                            const char *since)
{
    Sql is_new = SQL_FORMAT(arena, "SELECT toDateTime(?, 'UTC') > now() - 45", TEXT(since));
    Sql beats = SQL_FORMAT(arena,
                           "SELECT 1 FROM ?.? WHERE emitted_at > now() - 45 GROUP BY invocation_id"
                           " HAVING countIf(event_kind = 'run_completed') = 0",
                           NAME(database), NAME(metadata_name(prefixes, EVENTS_TABLE)));
    Reply reply = client_read(client, arena, is_new);
    if (!text_equal(reply_value(arena, &reply), "1"))
        reply = client_read(client, arena, beats);
    return text_equal(reply_value(arena, &reply), "1");
}
