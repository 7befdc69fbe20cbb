/* The server itself, the project's definitions, and a look into one model's rows. */
#include "base/json.h"
#include "base/text.h"
#include "compile/column_lineage.h"
#include "server/api.h"
#include "server/documents.h"
#include "server/state.h"
#include "sql/quote.h"
#include "sql/type_facts.h"
#include "state/dead_letters.h"
#include "state/records.h"

enum { MOST_DEAD_LETTERS = 100 };

#define SAMPLE_ROWS "50"
#define WIDEST_CELL "300"

/* A page asks this all the time, and fetches the documents whose versions have changed. */
static json_t *api_pulse(Call *call)
{
    Server *server = call->server;
    server_note_watcher(server);
    return JSON_OBJECT({"token", json_text(server->token)},
                       {"tool_version", json_text(STB_VERSION)},
                       {"documents", document_cache_versions(&server->cache)});
}

static json_t *api_reload(Call *call)
{
    call->server->wants_compile = true;
    worker_wake(&call->server->workers[WORKER_FILES]);
    return json_object();
}

static json_t *api_refresh(Call *call)
{
    server_note_watcher(call->server);
    call->server->wants_engine = true;
    worker_wake(&call->server->workers[WORKER_WAREHOUSE]);
    worker_wake(&call->server->workers[WORKER_BROKERS]);
    worker_wake(&call->server->workers[WORKER_SENSORS]);
    return json_object();
}

static json_t *api_settings(Call *call)
{
    return settings_json(call->arena, call->revision);
}

static const Model *named_model(Call *call)
{
    const Model *model = manifest_model(call->manifest, call->name);
    if (!model)
        call_refuse(call, HTTP_NOT_FOUND, "there is no model '%s'", call->name);
    return model;
}

static json_t *api_model(Call *call)
{
    const Model *model = named_model(call);
    return model ? model_json(call->arena, call->manifest, model) : NULL;
}

static Sql sample_sql(Arena *arena, Sql table, const json_t *columns)
{
    SqlList cells = {0};
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        Sql value = SQL_FORMAT(arena, "?", NAME(row_text(column, "name")));
        if (sql_type_facts(arena, row_text(column, "type")).is_state)
            value = SQL_FORMAT(arena, "finalizeAggregation(?)", value);
        PUSH(arena, cells,
             SQL_FORMAT(arena, "leftUTF8(toValidUTF8(toString(?)), " WIDEST_CELL ")", value));
    }
    return SQL_FORMAT(arena, "SELECT [?] AS _stb_cells FROM ? LIMIT " SAMPLE_ROWS,
                      sql_join(arena, &cells, LITERAL(", ")), table);
}

/* The live table's own columns, which may not be the project's any more. */
static json_t *api_model_rows(Call *call)
{
    const Model *model = named_model(call);
    if (!model)
        return NULL;
    json_t *columns = json_queries_rows(
        &call->queries, SQL_FORMAT(call->arena,
                                   "SELECT name, type FROM system.columns"
                                   " WHERE database = ? AND table = ? ORDER BY position",
                                   TEXT(call->database), TEXT(model->relation)));
    if (columns && json_array_size(columns) == 0)
        return call_refuse(call, HTTP_NOT_FOUND, "'%s' has not been built", model->name);
    Sql table = model->kind->has_table || model->into
                    ? call_whole_table(call, model->relation)
                    : SQL_FORMAT(call->arena, "?.?", NAME(call->database), NAME(model->relation));
    json_t *found =
        columns ? json_queries_rows(&call->queries, sample_sql(call->arena, table, columns)) : NULL;
    if (!found)
        return call_failed_to(call, text_format(call->arena, "read '%s'", model->relation));
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(found); i++)
        json_array_append(rows, json_object_get(json_array_get(found, i), "_stb_cells"));
    return JSON_OBJECT({"columns", json_incref(columns)}, {"rows", rows});
}

static json_t *api_dead_letters(Call *call)
{
    Client *client = call->queries.client;
    Prefixes prefixes;
    Reply reply = prefixes_read(client, call->arena, call->database, &prefixes);
    if (reply.failure) {
        client_report(client, call->diags, &reply, "read the dead letters");
        return NULL;
    }
    return dead_letters_json(client, call->diags, call->database, prefixes, call->name,
                             MOST_DEAD_LETTERS);
}

static json_t *key_json(ColumnKey key)
{
    return JSON_OBJECT({"owner", json_text(key.owner)}, {"column", json_text(key.name)});
}

static json_t *api_trace(Call *call)
{
    ColumnKey column = {call_text(call, call->body, "owner"),
                        call_text(call, call->body, "column")};
    if (!column.owner || !column.name)
        return call_refuse(call, HTTP_BAD_REQUEST, "give an 'owner' and a 'column'");
    ColumnLineage found = column_lineage_trace(call->arena, call->manifest, column);
    json_t *links = json_array(), *unknown = json_array();
    EACH(i, found.links)
        json_array_append_new(links, JSON_OBJECT({"from", key_json(found.links.items[i].from)},
                                                 {"to", key_json(found.links.items[i].to)}));
    EACH(i, found.gaps)
        json_array_append_new(unknown, JSON_SET(key_json(found.gaps.items[i].column),
                                                {"reason", json_text(found.gaps.items[i].reason)}));
    return JSON_OBJECT({"links", links}, {"unknown", unknown});
}

const Route project_routes[] = {
    {"pulse", api_pulse, NEEDS_NOTHING, NULL},
    {"reload", api_reload, NEEDS_NOTHING, ""},
    {"refresh", api_refresh, NEEDS_NOTHING, ""},
    {"settings", api_settings, NEEDS_PROJECT, NULL},
    {"models/*", api_model, NEEDS_PROJECT, NULL},
    {"models/*/rows", api_model_rows, NEEDS_WAREHOUSE, NULL},
    {"models/*/dead-letters", api_dead_letters, NEEDS_WAREHOUSE, NULL},
    {"trace", api_trace, NEEDS_PROJECT, "owner column"},
    {0},
};
