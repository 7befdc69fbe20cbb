#include "plan/steps/placement.h"

#include "base/text.h"
#include "resource/all_table.h"
#include "resource/render.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <inttypes.h>
#include <string.h>

Render plan_render(const Plan *plan)
{
    return (Render){plan->arena, plan->catalog->database,
                    .cluster = topology_cluster(&plan->catalog->topology),
                    .login = plan->catalog->login.user ? &plan->catalog->login : NULL,
                    .dead_letters = catalog_metadata_name(plan->catalog, DEAD_LETTERS_TABLE)};
}

/* A dropped table's path stays taken until its last replica is gone, so a name is not enough. The
 * server refuses {uuid} in a statement that is sent to each node. */
static Sql keeper_path(const Plan *plan, const SqlNode *written, const char *table)
{
    Arena *arena = plan->arena;
    const char *stamp = text_format(arena, "%" PRId64, plan->request.planned_at);
    const char *leaf = text_format(arena, "/%s_%s", table, stamp);
    if (written && written->kind != AST_STRING)
        return SQL_FORMAT(arena, "concat(?, ?)", sql_parsed(span_text(arena, written->span)),
                          TEXT(leaf));
    const char *folder = written ? text_replace(arena, written->text, "{uuid}", "{database}")
                                 : "/clickhouse/tables/{shard}/{database}";
    bool lacks_shard =
        topology_shard_count(&plan->catalog->topology) > 1 && !strstr(folder, "{shard}");
    int length = (int)strlen(folder) - text_ends_with(folder, "/");
    return SQL_FORMAT(
        arena, "?",
        TEXT(text_format(arena, "%.*s%s%s", length, folder, lacks_shard ? "/{shard}" : "", leaf)));
}

bool placement_needs_macros(const Plan *plan, const char *declared)
{
    const Topology *topology = &plan->catalog->topology;
    return topology->cluster && topology->kind == DATABASE_LOCAL &&
           !engine_stores_nothing(plan->arena, declared) &&
           (topology->has_replicas || engine_is_replicated(declared));
}

Sql placement_engine_for(const Plan *plan, const char *declared, const char *table)
{
    Arena *arena = plan->arena;
    const Topology *topology = &plan->catalog->topology;
    const SqlNode *plain = sql_local_engine(arena, declared);
    const SqlNode *whole = sql_try_parse(arena, sql_parse_engine, declared);
    bool has_path =
        whole->first && (!plain->first || plain->first->span.start != whole->first->span.start);
    bool names_path = topology->kind == DATABASE_LOCAL &&
                      (placement_needs_macros(plan, declared) ||
                       (has_path && text_starts_with(declared, "Replicated")));
    bool is_automatic = topology->kind != DATABASE_LOCAL &&
                        (topology->has_replicas || engine_is_replicated(declared));
    if ((!names_path && !is_automatic) || engine_stores_nothing(arena, declared))
        return sql_parsed(declared);

    SqlList arguments = {0};
    if (names_path) {
        PUSH(arena, arguments, keeper_path(plan, has_path ? whole->first : NULL, table));
        PUSH(arena, arguments,
             has_path ? sql_parsed(span_text(arena, whole->first->next->span))
                      : LITERAL("'{replica}'"));
    }
    SQL_CHILDREN(argument, plain)
        PUSH(arena, arguments, sql_parsed(span_text(arena, argument->span)));
    /* Cloud makes a Shared table of a plain one. */
    Sql name = SQL_FORMAT(arena, "??", LITERAL_IF(topology->kind != DATABASE_CLOUD, "Replicated"),
                          sql_parsed(plain->text));
    return SQL_FORMAT(arena, "?(?)", name, sql_join(arena, &arguments, LITERAL(", ")));
}

Sql placement_engine(const Plan *plan, const char *declared)
{
    return placement_engine_for(plan, declared, "{table}");
}

Statement creation_statement(Plan *plan, Phase phase, const char *verb, const char *name, Sql sql)
{
    Statement creation = plan_statement(plan, phase, verb, name, sql);
    creation.step.doing = text_format(plan->arena, "create '%s'", name);
    return creation;
}

void add_missing_copies(Plan *plan, const Relation *live, Sql sql)
{
    if (live->absent_on.count > 0)
        workflow_add(&plan->workflow,
                     creation_statement(plan, PHASE_PREPARATION, "restore", live->name, sql))
            ->only_on = live->absent_on;
}

Statement *add_all_table(Plan *plan, Phase phase, const char *table)
{
    const char *cluster = topology_cluster(&plan->catalog->topology);
    if (!cluster)
        return NULL;
    Sql sql = all_table_sql(plan->arena, cluster, plan->catalog->database, table, table);
    return workflow_add(
        &plan->workflow,
        creation_statement(plan, phase, "realize", shards_all_name(plan->arena, table), sql));
}

static bool is_null_step(const Plan *plan, const char *table)
{
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        if (model->stores_nothing &&
            (text_equal(model->relation, table) ||
             (plan->shadows && text_equal(plan->shadows->models.items[i]->relation, table))))
            return true;
    }
    return false;
}

/* LIGHTWEIGHT waits for rows, and not for merges. */
void add_catching_up(Plan *plan, Phase phase, const char *table)
{
    static Setting patience = {"receive_timeout", "86400"};
    if (!plan->catalog->topology.has_replicas || is_null_step(plan, table))
        return;
    Statement sync = plan_statement(
        plan, phase, "sync", table,
        SQL_FORMAT(plan->arena, "SYSTEM SYNC REPLICA ? LIGHTWEIGHT", plan_table(plan, table)));
    sync.step.doing = text_format(plan->arena, "let the replicas of '%s' catch up", table);
    sync.nodes = NODES_EVERY;
    sync.is_long = sync.is_bookkeeping = true;
    sync.grants = (Grants){MAY_SYNC_REPLICA, .relation = table};
    /* Only a replay leaves much to fetch; elsewhere a source may be paused meanwhile. */
    if (phase == PHASE_REPLAY)
        sync.settings = (Settings){&patience, 1, 1};
    workflow_add(&plan->workflow, sync);
}

Nodes placement_of_copies(const Plan *plan)
{
    return plan->catalog->topology.kind == DATABASE_CLOUD ? NODES_ONE_PER_SHARD : NODES_EVERY;
}

Strings nodes_that_have(const Plan *plan, const Relation *live)
{
    const Cluster *cluster = plan->catalog->topology.cluster;
    Strings addresses = {0};
    for (size_t i = 0; live && live->absent_on.count > 0 && i < cluster->nodes.count; i++) {
        if (!strings_contain(&live->absent_on, cluster->nodes.items[i].address))
            PUSH(plan->arena, addresses, cluster->nodes.items[i].address);
    }
    return addresses;
}
