#include "state/readiness.h"

#include "base/text.h"
#include "catalog/markers.h"
#include "catalog/metadata.h"
#include "sql/quote.h"

/* `sql` gives a name and a time in each row. */
static void read_times(Client *client, Map *times, Sql sql)
{
    Reply reply = client_read(client, times->arena, sql);
    Rows rows = reply.failure ? (Rows){0} : reply_rows(times->arena, &reply);
    EACH(i, rows) {
        int64_t *time = NEW(times->arena, int64_t);
        *time = text_integer(rows.items[i].items[1]);
        map_put(times, rows.items[i].items[0], time);
    }
}

static void read_builds(Client *client, const char *database, Readiness *readiness)
{
    Arena *arena = readiness->relations.arena;
    const char *prefix = text_format(arena, "%s.", database);
    const char *fingerprints = metadata_name(readiness->prefixes, FINGERPRINTS_TABLE);
    const char *publications = metadata_name(readiness->prefixes, PUBLICATIONS_TABLE);
    if (map_get(&readiness->relations, fingerprints))
        read_times(
            client, &readiness->built_ms,
            SQL_FORMAT(arena,
                       "SELECT substring(logical_model_identity, length(?) + 1),\n"
                       "  if(argMax(definition_hash, (applied_at, definition_hash = '')) = '', 0,"
                       " toUnixTimestamp64Milli(max(applied_at)))\n"
                       "FROM ?.? WHERE startsWith(logical_model_identity, ?)\n"
                       "GROUP BY logical_model_identity",
                       TEXT(prefix), NAME(database), NAME(fingerprints), TEXT(prefix)));
    if (map_get(&readiness->relations, publications))
        read_times(client, &readiness->published_ms,
                   SQL_FORMAT(arena,
                              "SELECT logical_view_name, toUnixTimestamp64Milli(max(published_at))"
                              " FROM ?.? GROUP BY logical_view_name",
                              NAME(database), NAME(publications)));
}

bool readiness_read(Client *client, Diags *diags, const char *database, Readiness *readiness)
{
    Arena *arena = diags->arena;
    *readiness =
        (Readiness){.relations.arena = arena, .built_ms.arena = arena, .published_ms.arena = arena};
    Reply reply = client_read(client, arena,
                              SQL_FORMAT(arena,
                                         "SELECT toUnixTimestamp64Milli(now64(3)),"
                                         " arrayJoin(arrayPushBack(groupArray(name), ''))\n"
                                         "FROM system.tables WHERE database = ?",
                                         TEXT(database)));
    if (reply.failure)
        return !client_report(client, diags, &reply,
                              text_format(arena, "read database '%s'", database));
    Rows rows = reply_rows(arena, &reply);
    EACH(i, rows) {
        readiness->now_ms = text_integer(rows.items[i].items[0]);
        map_put(&readiness->relations, rows.items[i].items[1], readiness);
        prefixes_note(&readiness->prefixes, rows.items[i].items[1]);
    }
    read_builds(client, database, readiness);
    return true;
}

/* When the model's rows last changed wholesale, or NULL if there is no record of that. */
static const int64_t *renewed_ms(const Readiness *readiness, const Model *model)
{
    return model->pipeline->mode == MODE_VIRTUAL
               ? map_get(&readiness->published_ms, model->relation)
               : map_get(&readiness->built_ms, model->name);
}

static bool has_marker(const Readiness *readiness, Marker marker, const Model *model)
{
    const Map *relations = &readiness->relations;
    return model->pipeline->mode == MODE_DIRECT &&
           map_get(relations,
                   marker_name(relations->arena, readiness->prefixes, marker, model->name));
}

bool readiness_is_built(const Readiness *readiness, const Model *model)
{
    const int64_t *renewed = renewed_ms(readiness, model);
    if (!map_get(&readiness->relations, model->relation) ||
        has_marker(readiness, MARKER_UNFINISHED, model))
        return false;
    return !renewed || *renewed != 0 || has_marker(readiness, MARKER_UNRECORDED, model);
}

int64_t readiness_warm_at(const Readiness *readiness, const Audit *audit)
{
    int64_t latest = 0;
    EACH(i, audit->models) {
        const int64_t *renewed = renewed_ms(readiness, audit->models.items[i]);
        latest = renewed && *renewed > latest ? *renewed : latest;
    }
    if (latest == 0 || audit->warmup_seconds == 0)
        return 0;
    int64_t end = latest + audit->warmup_seconds * 1000;
    return end > readiness->now_ms ? end : 0;
}
