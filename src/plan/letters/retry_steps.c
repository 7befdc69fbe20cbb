#include "plan/letters/retry_steps.h"

#include "base/text.h"
#include "plan/letters/facts.h"
#include "plan/letters/purge.h"
#include "plan/letters/verdicts.h"
#include "plan/steps/common.h"
#include "plan/steps/recorded_swap.h"
#include "resource/all_table.h"
#include "resource/quarantine_query.h"

#define UNSORTED "ENGINE = MergeTree ORDER BY tuple()"
#define LETTER_KEY "model_name, toUnixTimestamp64Milli(quarantined_at), sipHash64(payload)"

FlowCopies row_retry_copies(const RowRetry *retry)
{
    return (FlowCopies){retry->catalog, &retry->flow, "letters", retry->until_ms};
}

static Sql work_table(const RowRetry *retry, const char *purpose)
{
    return target_table(retry->catalog, flow_work_name(row_retry_copies(retry), purpose));
}

/* Each shard judges the facts of all, so that they come to the same verdicts. */
static Sql on_all_shards(const RowRetry *retry, const char *purpose)
{
    const Catalog *catalog = retry->catalog;
    const char *cluster = topology_cluster(&catalog->topology);
    return cluster ? shards_table_function(catalog->arena, cluster, catalog->database,
                                           flow_work_name(row_retry_copies(retry), purpose))
                   : work_table(retry, purpose);
}

Sql row_retry_verdicts(const RowRetry *retry)
{
    return work_table(retry, "verdicts");
}

static const char *rows_name(FactScope scope)
{
    return flow_numbered_name(row_retry_copies(scope.retry), scope.version->number, "rows");
}

static Sql rows_table(FactScope scope)
{
    return target_table(scope.retry->catalog, rows_name(scope));
}

typedef LIST(FactScope) FactScopes;

/* A model's places are stored under the number of its first version. */
static FactScopes scopes_of(const RowRetry *retry)
{
    Arena *arena = retry->catalog->arena;
    FactScopes scopes = {0};
    EACH(i, retry->active) {
        const ModelRetry *model = retry->active.items[i];
        Sql places =
            SQL_FORMAT(arena, "SELECT p, o FROM ? WHERE version = ?",
                       on_all_shards(retry, "places"), NUMBER(model->versions.items[0].number));
        EACH(j, model->versions)
            PUSH(arena, scopes,
                 (FactScope){retry, model, &model->versions.items[j], .places = places});
    }
    return scopes;
}

static WorkObjects work_objects(const RowRetry *retry)
{
    static const struct {
        const char *purpose;
        Sql columns;
    } tables[] = {{"places", LITERAL("version UInt64, p Int64, o Int64")},
                  {"facts", LITERAL("version UInt64, " FACT_COLUMNS)},
                  {"verdicts", LITERAL(VERDICT_COLUMNS)},
                  {"replaced", LITERAL("model String, at Int64, hash UInt64")}};
    Arena *arena = retry->catalog->arena;
    FlowCopies copies = row_retry_copies(retry);
    WorkObjects list = {0};
    for (size_t i = 0; i < COUNT(tables); i++)
        PUSH(arena, list,
             (WorkObject){flow_work_name(copies, tables[i].purpose), tables[i].purpose,
                          SQL_FORMAT(arena, "(?)\n" UNSORTED, tables[i].columns),
                          LITERAL("MergeTree")});
    FactScopes scopes = scopes_of(retry);
    EACH(i, scopes) {
        const FedVersion *version = scopes.items[i].version;
        PUSH(arena, list,
             (WorkObject){rows_name(scopes.items[i]), version->view->name,
                          SQL_FORMAT(arena,
                                     UNSORTED "\nEMPTY AS SELECT generateUUIDv4() AS _stb_id, ? "
                                              "FROM ?",
                                     sql_names(arena, &version->columns),
                                     target_table(retry->catalog, version->table->name)),
                          LITERAL("MergeTree")});
    }
    flow_copy_tables(copies, &list);
    flow_copy_views(copies, &list);
    return list;
}

void add_row_retry_preparation(Workflow *workflow, const RowRetry *retry)
{
    WorkObjects objects = work_objects(retry);
    add_leftover_drops(workflow, row_retry_copies(retry));
    add_work_objects(workflow, retry->catalog, &objects);
    add_move_trials(workflow, row_retry_copies(retry));
    add_letter_deletion(workflow, retry->catalog, PHASE_PREPARATION, "try_deleting", LITERAL("0"));
}

/* `target` may have a list of columns. */
static void add_insert(Workflow *workflow, FactScope scope, const char *verb, Sql target, Sql rows)
{
    static Setting settings[] = {{"max_partitions_per_insert_block", "0"}, {"async_insert", "0"}};
    Arena *arena = workflow->arena;
    const char *name = scope.model->model->name;
    Statement insert = statement_new(workflow, PHASE_REPLAY, verb, name,
                                     SQL_FORMAT(arena, "INSERT INTO ?\n?", target, rows));
    insert.step.doing = text_format(arena, "retry the dead letters of model '%s'", name);
    insert.settings = (Settings){settings, COUNT(settings), COUNT(settings)};
    insert.nodes = NODES_ONE_PER_SHARD;
    insert.is_long = true;
    workflow_add(workflow, insert);
}

static void add_numbered(Workflow *workflow, FactScope scope, const char *verb, const char *table,
                         Sql rows)
{
    add_insert(workflow, scope, verb, work_table(scope.retry, table),
               SQL_FORMAT(workflow->arena, "SELECT ?, * FROM (\n?\n)",
                          NUMBER(scope.version->number), rows));
}

static bool is_first(FactScope scope)
{
    return scope.version == scope.model->versions.items;
}

static void add_wait_for_inserts(Workflow *workflow, const FactScopes *scopes)
{
    Strings consumers = {0};
    EACH(i, *scopes)
        consumers_above(workflow->arena, &consumers, scopes->items[i].version->input);
    add_drain(workflow, scopes->items[0].retry->catalog, consumers);
}

/* An insert shows its rows in the input and in the table at different moments. After the first wait
 * the table has all that it will get of the rows that were read. After the second, the input has
 * all that the table's rows came from, so a place that has got more shows in the recount. */
static void add_facts(Workflow *workflow, const FactScopes *scopes)
{
    EACH(i, *scopes) {
        FactScope scope = scopes->items[i];
        if (is_first(scope))
            add_numbered(workflow, scope, "find_places_of", "places", facts_places(scope));
        add_numbered(workflow, scope, "count_input_of", "facts", facts_of_input(scope, "input"));
        add_numbered(workflow, scope, "check_rows_of", "facts", facts_of_outcomes(scope));
        add_insert(workflow, scope, "make_rows_of", rows_table(scope), facts_passing_rows(scope));
        add_numbered(workflow, scope, "note_rows_of", "facts",
                     facts_of_rows(scope, rows_table(scope)));
    }
    add_wait_for_inserts(workflow, scopes);
    EACH(i, *scopes) {
        FactScope scope = scopes->items[i];
        add_numbered(workflow, scope, "read_table_of", "facts", facts_of_table(scope));
        add_numbered(workflow, scope, "read_letters_of", "facts", facts_of_letters(scope));
    }
    add_wait_for_inserts(workflow, scopes);
    EACH(i, *scopes)
        add_numbered(workflow, scopes->items[i], "recount_input_of", "facts",
                     facts_of_input(scopes->items[i], "recount"));
}

static void add_verdicts(Workflow *workflow, FactScope scope)
{
    Arena *arena = workflow->arena;
    SqlList facts = {0};
    EACH(i, scope.model->versions)
        PUSH(arena, facts,
             SQL_FORMAT(arena, "SELECT * FROM ? WHERE version = ?",
                        on_all_shards(scope.retry, "facts"),
                        NUMBER(scope.model->versions.items[i].number)));
    add_insert(workflow, scope, "judge_letters_of", row_retry_verdicts(scope.retry),
               verdicts_sql(arena, scope.model, &facts, true));
}

static Sql copy_of(const RowRetry *retry, const Relation *table)
{
    return flow_copy(row_retry_copies(retry), flow_place(&retry->flow, table));
}

static void add_owed_rows(Workflow *workflow, FactScope scope)
{
    Arena *arena = workflow->arena;
    Sql columns = sql_names(arena, &scope.version->columns);
    add_insert(workflow, scope, "retry",
               SQL_FORMAT(arena, "? (?)", copy_of(scope.retry, scope.version->table), columns),
               SQL_FORMAT(arena,
                          "SELECT ? FROM ?\nWHERE _stb_id IN (SELECT arrayJoin(owed) FROM ?)\n"
                          "ORDER BY ?",
                          columns, rows_table(scope), row_retry_verdicts(scope.retry),
                          NAME(role_columns[scope.model->role])));
}

/* A new letter is a moment older than those that it replaces. It then expires when they would have,
 * and is not deleted with them, however often that is sent. */
static void add_new_letters(Workflow *workflow, FactScope scope)
{
    Arena *arena = workflow->arena;
    const RowRetry *retry = scope.retry;
    const ModelRetry *model = scope.model;
    Sql rewritten = SQL_FORMAT(
        arena,
        "(SELECT ? AS model_name, * FROM ? WHERE version BETWEEN ? AND ?) AS facts\n"
        "ALL INNER JOIN (SELECT version, p, o, set_aside_at FROM ? WHERE rewrites) AS verdicts\n"
        "USING (version, p, o)",
        TEXT(model->model->name), work_table(retry, "facts"), NUMBER(scope.version->number),
        NUMBER(scope.version->number + model->versions.count - 1), row_retry_verdicts(retry));
    Sql letters = copy_of(retry, catalog_metadata(retry->catalog, DEAD_LETTERS_TABLE));
    add_insert(workflow, scope, "renew_letters_of",
               SQL_FORMAT(arena, "? (" LETTER_COLUMNS ")", letters),
               SQL_FORMAT(arena,
                          "SELECT model_name, failed_columns, payload, kafka_partition, "
                          "kafka_offset,\n  set_aside_at - toIntervalMillisecond(1)\n"
                          "FROM ?\nWHERE kind = 'fails'",
                          rewritten));
    add_insert(
        workflow, scope, "list_letters_of", work_table(retry, "replaced"),
        SQL_FORMAT(arena, "SELECT " LETTER_KEY "\nFROM ?\nWHERE kind = 'letter'", rewritten));
}

void add_row_retry_filling(Workflow *workflow, const RowRetry *retry)
{
    FactScopes scopes = scopes_of(retry);
    add_facts(workflow, &scopes);
    EACH(i, scopes) {
        if (is_first(scopes.items[i])) {
            add_verdicts(workflow, scopes.items[i]);
            add_new_letters(workflow, scopes.items[i]);
        }
        add_owed_rows(workflow, scopes.items[i]);
    }
}

/* The letters go last, so that no row is ever missing without one. */
Workflow row_retry_landing(const RowRetry *retry, const Strings *partitions)
{
    const Catalog *catalog = retry->catalog;
    Workflow workflow = {catalog->arena,
                         .aftermath = "the rows land whole or not at all; another run tells which"};
    Strings tables = {0};
    EACH(i, retry->active)
        PUSH(catalog->arena, tables, retry->active.items[i]->versions.items[0].table->name);
    SwapStep *swap = workflow_add_swap(&workflow, tables, "letters");
    INSIDE(&workflow, &swap->body) {
        EACH(i, retry->flow.tables)
            add_copy_moves(&workflow, row_retry_copies(retry), i, &partitions[i]);
        add_letter_deletion(&workflow, catalog, PHASE_REALIZATION, "delete",
                            SQL_FORMAT(catalog->arena, "(" LETTER_KEY ") IN (SELECT * FROM ?)",
                                       work_table(retry, "replaced")));
    }
    swap_seal(&workflow, catalog, swap);
    WorkObjects objects = work_objects(retry);
    add_work_object_drops(&workflow, catalog, &objects);
    return workflow;
}
