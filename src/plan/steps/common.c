#include "plan/steps/common.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/dependants.h"
#include "resource/all_table.h"
#include "sql/quote.h"
#include "workflow/drain_sql.h"
#include "workflow/swap_record.h"

Statement *add_drop(Workflow *workflow, const Catalog *catalog, Phase phase, const char *name)
{
    Statement drop =
        statement_new(workflow, phase, "drop", name,
                      drop_sql(workflow->arena, target_table(catalog, name),
                               relation_is(catalog_relation(catalog, name), "Dictionary")));
    /* A consumer goes before its view, which names it. drops_check looks for any other view. */
    if (catalog->dependants->checks_naming && relation_is(catalog_relation(catalog, name), "Kafka"))
        PUSH(workflow->arena, drop.settings,
             (Setting){"check_referential_table_dependencies", "0"});
    return &workflow_add_drop(workflow, drop, name)->statement;
}

void add_all_table_drop(Workflow *workflow, const Catalog *catalog, Phase phase, const char *name)
{
    const Relation *all = agreement_all_table(catalog, name);
    if (all)
        add_drop(workflow, catalog, phase, all->name);
}

/* Those that `*` leaves out, each after a comma. */
static Sql hidden_columns(Arena *arena, const Relation *table)
{
    SqlBuf names = {.arena = arena};
    for (size_t i = 0; table && i < table->columns.count; i++) {
        if (table->columns.items[i].kind != COLUMN_STORED)
            SQL(&names, ", ?", NAME(table->columns.items[i].name));
    }
    return sql_built(&names);
}

/* The Distributed table names the version itself, so no query mixes two while the nodes switch. */
Statement *add_binding_like(Workflow *workflow, const Catalog *catalog, const char *name,
                            const char *physical, const Relation *like)
{
    Arena *arena = workflow->arena;
    const char *cluster = topology_cluster(&catalog->topology);
    Sql sql = SQL_FORMAT(arena, "CREATE OR REPLACE VIEW ? AS SELECT *? FROM ?",
                         target_table(catalog, name), hidden_columns(arena, like),
                         target_table(catalog, physical));
    Statement *view =
        workflow_add(workflow, statement_new(workflow, PHASE_REALIZATION, "publish", name, sql));
    if (relation_is_query(like))
        add_all_table_drop(workflow, catalog, PHASE_TEARDOWN, name);
    else if (cluster)
        workflow_add(
            workflow,
            statement_new(workflow, PHASE_REALIZATION, "publish", shards_all_name(arena, name),
                          all_table_sql(arena, cluster, catalog->database, name, physical)));
    return view;
}

void add_binding(Workflow *workflow, const Catalog *catalog, const char *name, const char *physical)
{
    add_binding_like(workflow, catalog, name, physical, catalog_relation(catalog, physical));
}

void add_drain(Workflow *workflow, const Catalog *catalog, Strings consumers)
{
    if (!catalog->sees_inserts)
        return;
    if (!catalog->sees_consumers)
        consumers = (Strings){0};
    Statement drain =
        statement_new(workflow, PHASE_STABILIZATION, "drain", NULL,
                      drain_sql(workflow->arena, &consumers, catalog->topology.unlisted));
    drain.nodes = NODES_EVERY;
    drain.step.doing = "wait for the running inserts";
    workflow_add_drain(workflow, drain, consumers);
}

void add_swap_barrier(Workflow *workflow, const Catalog *catalog, int number)
{
    if (catalog->topology.cluster)
        workflow_add(workflow, statement_new(workflow, PHASE_STABILIZATION, SWAP_BARRIER,
                                             text_format(workflow->arena, "%d", number),
                                             LITERAL("SELECT 1")));
}

void consumers_above(Arena *arena, Strings *consumers, const Relation *table)
{
    Relations upstream = table ? relation_upstream(arena, table) : (Relations){0};
    EACH(i, upstream) {
        const Relation *relation = upstream.items[i];
        if (relation_is(relation, "Kafka"))
            strings_add_once(arena, consumers,
                             text_format(arena, "%s.%s", relation->database, relation->name));
    }
}

Statement bookkeeping_statement(Workflow *workflow, Phase phase, const char *verb,
                                const char *subject, Sql sql)
{
    Statement statement = statement_new(workflow, phase, verb, subject, sql);
    statement.nodes = NODES_HOME;
    statement.is_bookkeeping = true;
    return statement;
}

Sql lock_condition(const Catalog *catalog)
{
    return SQL_FORMAT(catalog->arena,
                      "(SELECT count() FROM\nsystem.tables WHERE database = ? AND name = ?\n"
                      "  AND position(comment, {" PARAMETER_RUN_ID ":String}) > 0) > 0",
                      TEXT(catalog->database), TEXT(catalog_metadata_name(catalog, LOCK_TABLE)));
}

void add_metadata_table(Workflow *workflow, const Catalog *catalog, Phase phase,
                        MetadataTable table)
{
    const char *name = catalog_metadata_name(catalog, table);
    Arena *arena = workflow->arena;
    if (!catalog_relation(catalog, name) && !strings_contain(&workflow->metadata_tables, name)) {
        PUSH(arena, workflow->metadata_tables, name);
        Statement creation =
            bookkeeping_statement(workflow, phase, "prepare", metadata_stem(table),
                                  metadata_create_sql(arena, &catalog->topology, catalog->database,
                                                      catalog->prefixes, table));
        creation.step.doing = text_format(arena, "create '%s'", name);
        workflow_add(workflow, creation);
    }
}

Statement *add_required_record(Workflow *workflow, const Catalog *catalog, Phase phase,
                               const char *verb, MetadataTable table, Sql rest)
{
    const char *name = catalog_metadata_name(catalog, table);
    Arena *arena = workflow->arena;
    add_metadata_table(workflow, catalog, phase, table);
    Statement insert = bookkeeping_statement(
        workflow, phase, verb, NULL,
        SQL_FORMAT(arena, "INSERT INTO ? ?", target_table(catalog, name), rest));
    insert.step.doing = text_format(arena, "write to '%s'", name);
    insert.parameter = &run_id_parameter;
    return workflow_add(workflow, insert);
}

void add_deployment_mark(Workflow *workflow, const Catalog *catalog, Phase phase,
                         const char *deployment_id, const char *mark)
{
    add_required_record(workflow, catalog, phase, text_format(workflow->arena, "mark_%s", mark),
                        DEPLOYMENT_MARKS_TABLE,
                        SQL_FORMAT(workflow->arena,
                                   "(deployment_id, mark, invocation_id, marked_at)\n"
                                   "SELECT ?, ?, {" PARAMETER_RUN_ID ":String}, now64(6)\nWHERE ?",
                                   TEXT(deployment_id), TEXT(mark), lock_condition(catalog)));
}
