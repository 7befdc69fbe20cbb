#include "operation/import_facts.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "catalog/driver.h"
#include "catalog/ledger.h"
#include "clickhouse/read_views.h"
#include "import/built.h"
#include "import/codes.h"
#include "import/live_view.h"
#include "plan/changes/fingerprint.h"
#include "sql/parser.h"
#include "state/read_catalog.h"

enum { LOGGED_DAYS = 7 };

static const char *main_builder(const Catalog *catalog)
{
    Map stamped = {.arena = catalog->arena};
    const char *best = NULL;
    size_t most = 0;
    EACH(i, catalog->relations.entries) {
        const char *project = stamp_project(catalog, catalog->relations.entries.items[i].value);
        if (!project)
            continue;
        size_t *count = map_get(&stamped, project);
        count = count ? count : NEW(catalog->arena, size_t);
        map_put(&stamped, project, count);
        best = ++*count > most ? project : best;
        most = *count > most ? *count : most;
    }
    return best;
}

/* The tables in other databases are read as those that a project adopts would be. */
static Catalog *read_with_inputs(Client *client, Diags *diags, const Config *config,
                                 const Catalog *first, const Manifest *existing)
{
    Manifest adopting = {.config = config};
    Strings tables = import_tables_elsewhere(first);
    EACH(i, tables) {
        Source *source = NEW(diags->arena, Source);
        source->relation = source->elsewhere.database = tables.items[i];
        PUSH(diags->arena, adopting.sources, source);
    }
    for (size_t i = 0; existing && i < existing->sources.count; i++)
        PUSH(diags->arena, adopting.sources, existing->sources.items[i]);
    return catalog_read_for(client, diags, &adopting, MODE_VIRTUAL);
}

static bool is_ours(const ImportRequest *request, const Relation *relation)
{
    const char *project = relation ? stamp_project(request->catalog, relation) : NULL;
    return relation && (!project || claims_name_this(request->catalog->claims, project));
}

static const char *recorded_pipeline(const Catalog *catalog, const char *model)
{
    for (size_t i = catalog->recorded.count; i-- > 0;) {
        const DeclaredRelation *declared = &catalog->recorded.items[i];
        if (text_equal(declared->owner, model) && declared->pipeline && *declared->pipeline)
            return declared->pipeline;
    }
    return NULL;
}

static void add_direct_model(ImportRequest *request, const char *name,
                             const Fingerprint *fingerprint)
{
    const Catalog *catalog = request->catalog;
    Arena *arena = catalog->arena;
    RecordedModel recorded = fingerprint_read(arena, fingerprint->metadata);
    json_t *metadata = json_loads(fingerprint->metadata, 0, NULL);
    const char *kind = json_get_text(arena, metadata, "kind");
    BuiltModel model = {name,
                        json_get_text(arena, metadata, "pipeline"),
                        fingerprint->sql,
                        .refresh = recorded.refresh,
                        .is_feeder = text_equal(kind, "feeder"),
                        .is_seed = text_equal(kind, "seed"),
                        .quarantines = recorded.quarantines,
                        .is_pulled = recorded.refresh && text_equal(kind, "table")};
    json_decref(metadata);
    model.relation = catalog_relation(catalog, recorded.relation);
    if (model.relation && !relation_is_query(model.relation) && !model.is_seed) {
        model.view = catalog_relation(catalog, text_format(arena, "mv__%s", name));
        model.relation = model.view ? model.view->target : NULL;
    }
    if (!model.relation || !is_ours(request, model.relation) || !model.relation->engine ||
        stable_view_target(model.relation))
        return;
    TableSpec *declared = NEW(arena, TableSpec);
    recorded.storage.columns = recorded.details.columns;
    *declared = table_with_details(arena, &recorded.storage, &recorded.details);
    model.declared = declared->engine || relation_is_query(model.relation) ? declared : NULL;
    model.physical = model.relation;
    PUSH(arena, request->built, model);
}

static void add_stream(ImportRequest *request, BuiltModel model, const Relation *view)
{
    const Catalog *catalog = request->catalog;
    Arena *arena = catalog->arena;
    const ObjectRecord *record = map_get(&catalog->ledger->objects, view->name);
    const SqlNode *tree = record ? sql_try_parse(arena, sql_parse_statement, record->query) : NULL;
    if (!tree)
        return;
    const SqlNode *driver = query_driver(tree);
    model.is_feeder = !text_equal(record->model, model.name);
    model.name = record->model;
    model.pipeline = recorded_pipeline(catalog, model.name);
    model.sql = record->query;
    model.view = view;
    model.is_pulled = view->is_refreshable && driver && built_is_pull(driver->first);
    const char *period = model.is_pulled ? schedule_as_period(arena, view->schedule) : NULL;
    if (period)
        model.refresh =
            text_format(arena, "EVERY %s%s", period, view->replaces_target ? "" : " APPEND");
    const char *twin = text_format(arena, "%s" DEAD_LETTERS_SUFFIX, record->name);
    model.quarantines =
        catalog_relation(catalog, physical_name(arena, twin, deployment_of(view->name))) != NULL;
    PUSH(arena, request->built, model);
}

static void add_published_model(ImportRequest *request, const Relation *stable)
{
    const Catalog *catalog = request->catalog;
    const Relation *physical = catalog_published(catalog, stable->name);
    const ObjectRecord *record =
        is_ours(request, physical) ? map_get(&catalog->ledger->objects, physical->name) : NULL;
    if (!record)
        return;
    const char *seed =
        relation_is_query(physical) ? NULL : relation_details_query(catalog->arena, record->query);
    BuiltModel model = {record->model,
                        recorded_pipeline(catalog, record->model),
                        seed ? seed : record->query,
                        stable,
                        physical,
                        .is_seed = seed != NULL};
    if (seed || relation_is_query(physical))
        PUSH(catalog->arena, request->built, model);
    EACH(i, physical->writers)
        add_stream(request, model, physical->writers.items[i]);
}

static void find_built_models(ImportRequest *request)
{
    const Catalog *catalog = request->catalog;
    Strings models = map_sorted_keys(catalog->arena, &catalog->fingerprints);
    EACH(i, models) {
        const Fingerprint *fingerprint = map_get(&catalog->fingerprints, models.items[i]);
        if (fingerprint->sql && !fingerprint->is_inherited)
            add_direct_model(request, models.items[i], fingerprint);
    }
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        if (relation_is(relation, "View"))
            add_published_model(request, relation);
    }
}

/* The table of INSERT INTO [TABLE] [database.]table, if it is in `database`; else NULL. */
static const char *inserted_table(Arena *arena, const char *query, const char *current,
                                  const char *database)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, query));
    SqlToken token = sql_scan_significant(&lexer);
    while (token.kind != TOKEN_END && !sql_token_is(token, "INTO"))
        token = sql_scan_significant(&lexer);
    token = sql_scan_significant(&lexer);
    token = sql_token_is(token, "TABLE") ? sql_scan_significant(&lexer) : token;
    const char *name = sql_token_value(arena, token, NULL);
    if (!sql_token_is(sql_scan_significant(&lexer), "."))
        return text_equal(current, database) ? name : NULL;
    return text_equal(name, database) ? sql_token_value(arena, sql_scan_significant(&lexer), NULL)
                                      : NULL;
}

/* What follows FROM to read the recent queries of one kind that have touched the database. */
static Sql logged_queries(const Catalog *catalog, const char *kind)
{
    return SQL_FORMAT(
        catalog->arena,
        "? WHERE event_date >= today() - ? AND type = 'QueryFinish' AND query_kind = ? AND "
        "has(databases, ?)",
        topology_system_table(catalog->arena, catalog->topology.unlisted, LITERAL("query_log")),
        NUMBER(LOGGED_DAYS), TEXT(kind), TEXT(catalog->database));
}

static Reply read_readers(ImportFacts *facts, Client *client)
{
    const Catalog *catalog = facts->request.catalog;
    Sql sql = SQL_FORMAT(catalog->arena,
                         "SELECT trim(BOTH '`' FROM splitByChar('.', arrayJoin(tables))[-1]) AS "
                         "view_name, any(user) FROM ?"
                         " AND position(query, view_name) AND view_name IN (SELECT name FROM "
                         "system.tables WHERE database = ?"
                         " AND engine = 'MaterializedView') GROUP BY view_name",
                         logged_queries(catalog, "Select"), TEXT(catalog->database));
    Reply reply;
    Rows rows = client_read_rows(client, catalog->arena, sql, 2, &reply);
    EACH(i, rows)
        map_put(&facts->request.readers, rows.items[i].items[0], rows.items[i].items[1]);
    return reply;
}

/* `tables` also lists those that an insert reached through views, so only its text tells. */
static Reply read_inserts(ImportFacts *facts, Client *client)
{
    const Catalog *catalog = facts->request.catalog;
    Arena *arena = catalog->arena;
    Sql sql = SQL_FORMAT(
        arena,
        "SELECT leftUTF8(normalizeQuery(leftUTF8(query, 2000)), 400) AS shape, any(leftUTF8(query, "
        "400)),"
        " current_database, argMax(user, event_time), uniqExact(event_date),"
        " max(NOT match(query, ?) OR match(query, ?))"
        " FROM ? GROUP BY shape, current_database, tables ORDER BY max(event_time) LIMIT 100000",
        TEXT("(?i)\\bSELECT\\b"), TEXT("(?i)\\binput\\s*\\("), logged_queries(catalog, "Insert"));
    Reply reply;
    Rows rows = client_read_rows(client, arena, sql, 6, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        const char *table = inserted_table(arena, cells[1], cells[2], catalog->database);
        if (!table)
            continue;
        SeenInserts *seen = map_get(&facts->request.inserts, table);
        seen = seen ? seen : NEW(arena, SeenInserts);
        int64_t days = text_integer(cells[4]);
        *seen = (SeenInserts){cells[3], days > seen->days ? days : seen->days,
                              seen->brings_rows || text_integer(cells[5])};
        map_put(&facts->request.inserts, table, seen);
    }
    return reply;
}

/* A user may be refused any of these tables. */
static Reply read_habits(ImportFacts *facts, Client *client)
{
    Arena *arena = facts->request.catalog->arena;
    facts->sees_inserts = true;
    for (size_t i = 0; i < client_node_count(client); i++) {
        Reply reply = read_inserts(facts, client_node(client, i));
        facts->sees_inserts &= !reply.failure;
        reply = reply.failure ? reply : read_readers(facts, client_node(client, i));
        if (reply.failure && reply.failure != FAILURE_SERVER && reply.failure != FAILURE_TIMEOUT)
            return reply;
    }
    Reply reply;
    Rows rows = client_read_rows(
        client, arena, LITERAL("SELECT name FROM system.functions WHERE origin != 'System'"), 1,
        &reply);
    EACH(i, rows)
        PUSH(arena, facts->request.functions, rows.items[i].items[0]);
    return reply.failure == FAILURE_SERVER ? (Reply){0} : reply;
}

static void report_no_database(Client *client, Diags *diags, const char *database)
{
    Reply reply;
    Rows rows =
        client_read_rows(client, diags->arena,
                         LITERAL("SELECT name FROM system.databases WHERE lower(name) NOT IN"
                                 " ('system', 'information_schema') ORDER BY name"),
                         1, &reply);
    Strings names = {0};
    EACH(i, rows)
        PUSH(diags->arena, names, rows.items[i].items[0]);
    Diag *diag =
        diag_error(diags, CODE_NOTHING_TO_IMPORT, NOWHERE,
                   "the server has no database '%s', or none that this user may see", database);
    if (!diag_suggest(diag, database, &names) && names.count > 0)
        diag_hint(diag, "it has %s", text_name_list(diags->arena, &names));
}

bool import_facts_read(ImportFacts *facts, Client *client, Diags *diags, Config *config,
                       const Manifest *existing)
{
    Arena *arena = diags->arena;
    Catalog *catalog = catalog_read(client, diags, config, MODE_DIRECT);
    if (catalog && !catalog->database_exists)
        report_no_database(client, diags, config->database);
    if (!catalog || !catalog->database_exists)
        return false;
    const char *builder = existing ? NULL : main_builder(catalog);
    config->name = builder ? builder : config->name;
    catalog = read_with_inputs(client, diags, config, catalog, existing);
    if (!catalog || !catalog_read_views(client, diags, catalog))
        return false;
    facts->request = (ImportRequest){catalog,
                                     config->name,
                                     existing,
                                     .inserts.arena = arena,
                                     .readers.arena = arena,
                                     .wrapped.arena = arena,
                                     .refused.arena = arena};
    find_built_models(&facts->request);
    Reply reply = read_habits(facts, client);
    if (reply.failure)
        client_report(client, diags, &reply,
                      text_format(arena, "read database '%s'", config->database));
    return !reply.failure;
}
