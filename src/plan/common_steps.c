#include "plan/common_steps.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/dependants.h"
#include "catalog/metadata.h"
#include "resource/all_table.h"
#include "resource/render.h"
#include "sql/quote.h"
#include "workflow/drain_sql.h"

const char *target_table(const Catalog *catalog, const char *name)
{
    return SQL_FORMAT(catalog->arena, "?.?", NAME(catalog->database), NAME(name));
}

const char *metadata_table(const Catalog *catalog, MetadataTable table)
{
    return target_table(catalog, catalog_metadata_name(catalog, table));
}

Step *workflow_add_drop(Workflow *workflow, const Catalog *catalog, Phase phase, const char *name)
{
    PUSH(workflow->arena, workflow->dropped, name);
    Step *step = workflow_add(workflow, phase, "drop", name,
                              SQL_FORMAT(workflow->arena, "DROP TABLE IF EXISTS ? SYNC",
                                         RAW(target_table(catalog, name))));
    /* A consumer goes before its view, which names it. drops_check looks for any other view. */
    if (catalog->dependants->checks_naming && relation_is(catalog_relation(catalog, name), "Kafka"))
        PUSH(workflow->arena, step->settings,
             (Setting){"check_referential_table_dependencies", "0"});
    return step;
}

const Relation *workflow_add_all_drop(Workflow *workflow, const Catalog *catalog, Phase phase,
                                      const char *name)
{
    const Relation *all = agreement_all_table(catalog, name);
    if (all)
        workflow_add_drop(workflow, catalog, phase, all->name);
    return all;
}

/* The Distributed table names the version itself, so no query mixes two while the nodes switch. */
void workflow_add_binding(Workflow *workflow, const Catalog *catalog, const char *name,
                          const char *physical)
{
    Render how = {workflow->arena, catalog->database,
                  .cluster = topology_cluster(&catalog->topology)};
    workflow_add(workflow, PHASE_REALIZATION, "publish", name,
                 SQL_FORMAT(workflow->arena, "CREATE OR REPLACE VIEW ? AS SELECT * FROM ?",
                            RAW(target_table(catalog, name)),
                            RAW(target_table(catalog, physical))));
    if (relation_is(catalog_relation(catalog, physical), "View"))
        workflow_add_all_drop(workflow, catalog, PHASE_TEARDOWN, name);
    else if (how.cluster)
        workflow_add(workflow, PHASE_REALIZATION, "publish", shards_all_name(how.arena, name),
                     all_table_sql(how.arena, how.cluster, how.database, name, physical));
}

Step *workflow_add_drain(Workflow *workflow, const Catalog *catalog, const Strings *consumers)
{
    static const Strings none;
    consumers = catalog->sees_consumers ? consumers : &none;
    EACH(i, *consumers)
        strings_add_once(workflow->arena, &workflow->consumers, consumers->items[i]);
    if (!catalog->sees_inserts)
        return NEW(workflow->arena, Step);
    Step *step = workflow_add(workflow, PHASE_STABILIZATION, "drain", NULL,
                              drain_sql(workflow->arena, consumers, catalog->topology.unlisted));
    step->kind = STEP_DRAIN;
    step->nodes = NODES_EVERY;
    step->doing = "wait for the running inserts";
    return step;
}

const char *lock_condition(const Catalog *catalog)
{
    return SQL_FORMAT(catalog->arena,
                      "(SELECT count() FROM\nsystem.tables WHERE database = ? AND name = ?\n"
                      "  AND position(comment, {" PARAMETER_RUN_ID ":String}) > 0) > 0",
                      TEXT(catalog->database), TEXT(catalog_metadata_name(catalog, LOCK_TABLE)));
}

static Step *add_bookkeeping(Workflow *workflow, Phase phase, const char *verb, const char *subject,
                             const char *sql)
{
    Step *step = workflow_add(workflow, phase, verb, subject, sql);
    step->nodes = NODES_HOME;
    step->is_bookkeeping = true;
    return step;
}

Step *workflow_add_record(Workflow *workflow, const Catalog *catalog, Phase phase, const char *verb,
                          MetadataTable table, const char *rest)
{
    const char *name = catalog_metadata_name(catalog, table);
    Arena *arena = workflow->arena;
    if (!catalog_relation(catalog, name) && !strings_contain(&workflow->metadata_tables, name)) {
        PUSH(arena, workflow->metadata_tables, name);
        add_bookkeeping(workflow, phase, "prepare", metadata_stem(table),
                        metadata_create_sql(arena, &catalog->topology, catalog->database,
                                            catalog->prefixes, table))
            ->doing = text_format(arena, "create '%s'", name);
    }
    Step *step = add_bookkeeping(
        workflow, phase, verb, NULL,
        SQL_FORMAT(arena, "INSERT INTO ? ?", RAW(target_table(catalog, name)), RAW(rest)));
    step->doing = text_format(arena, "write to '%s'", name);
    step->parameter = PARAMETER_RUN_ID;
    return step;
}

Step *workflow_add_mark(Workflow *workflow, const Catalog *catalog, Phase phase,
                        const char *deployment_id, const char *mark)
{
    return workflow_add_record(
        workflow, catalog, phase, text_format(workflow->arena, "mark_%s", mark),
        DEPLOYMENT_MARKS_TABLE,
        SQL_FORMAT(workflow->arena,
                   "(deployment_id, mark, invocation_id, marked_at)\n"
                   "SELECT ?, ?, {" PARAMETER_RUN_ID ":String}, now64(6)\nWHERE ?",
                   TEXT(deployment_id), TEXT(mark), RAW(lock_condition(catalog))));
}
