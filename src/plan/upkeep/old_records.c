#include "plan/upkeep/old_records.h"

#include "base/text.h"
#include "catalog/claims.h"

typedef struct {
    Workflow *workflow;
    const Catalog *catalog;
    Strings tables;
} Deletions;

static Sql cutoff(const Catalog *catalog, int64_t days)
{
    enum { DAY_MS = 24 * 60 * 60 * 1000 };
    int64_t time = days < catalog->now / DAY_MS ? catalog->now - days * DAY_MS : 0;
    return SQL_FORMAT(catalog->arena, "fromUnixTimestamp64Milli(toInt64(?))", NUMBER(time));
}

static void add_deletion(Deletions *deletions, MetadataTable table, Nodes nodes, Sql condition)
{
    static Setting settings[] = {{"mutations_sync", "1"},
                                 {"allow_nondeterministic_mutations", "1"}};
    const Relation *live = catalog_metadata(deletions->catalog, table);
    Workflow *workflow = deletions->workflow;
    if (!live)
        return;
    Statement deletion =
        statement_new(workflow, PHASE_FINALIZATION, "prune", metadata_stem(table),
                      SQL_FORMAT(workflow->arena, "ALTER TABLE ? DELETE WHERE ?",
                                 metadata_table(deletions->catalog, table), condition));
    deletion.step.doing = text_format(workflow->arena, "delete the old rows of '%s'", live->name);
    deletion.nodes = nodes;
    deletion.is_long = true;
    deletion.settings = (Settings){settings, COUNT(settings), COUNT(settings)};
    workflow_add(workflow, deletion);
    PUSH(workflow->arena, deletions->tables, live->name);
}

/* A run that was killed has events and no invocation, so the runs of others are what is listed. */
static Sql of_own_runs(const Catalog *catalog)
{
    if (!catalog->claims->is_shared || !catalog_metadata(catalog, INVOCATIONS_TABLE))
        return LITERAL("");
    return SQL_FORMAT(
        catalog->arena,
        "\n  AND invocation_id NOT IN (SELECT invocation_id FROM ? WHERE project_identity NOT IN "
        "(?, ?))",
        metadata_table(catalog, INVOCATIONS_TABLE), TEXT(catalog->claims->name),
        TEXT(catalog->claims->identity));
}

/* The Python StreamBuild has no other record of a model that it dropped and did not refill. */
static bool needs_drop_events(const Catalog *catalog)
{
    EACH(i, catalog->fingerprints.entries) {
        if (((const Fingerprint *)catalog->fingerprints.entries.items[i].value)->is_inherited)
            return true;
    }
    return false;
}

/* The schedule goes by each audit's newest result, and ownership by the invocations of builds. */
static void add_history_deletions(Deletions *deletions, Sql before)
{
    const Catalog *catalog = deletions->catalog;
    Arena *arena = catalog->arena;
    Sql own = of_own_runs(catalog);
    add_deletion(deletions, STATEMENTS_TABLE, NODES_HOME,
                 SQL_FORMAT(arena, "recorded_at < ??", before, own));
    add_deletion(deletions, EVENTS_TABLE, NODES_HOME,
                 SQL_FORMAT(arena, "emitted_at < ???", before, own,
                            LITERAL_IF(needs_drop_events(catalog),
                                       " AND NOT startsWith(ifNull(step_id, ''), 'drop_')")));
    add_deletion(
        deletions, RESULTS_TABLE, NODES_HOME,
        SQL_FORMAT(arena,
                   "completed_at < ??\n"
                   "  AND result_id NOT IN (SELECT argMax(result_id, completed_at) FROM ?\n"
                   "    GROUP BY node_kind, node_name, target_identity, trigger)",
                   before, own, metadata_table(catalog, RESULTS_TABLE)));
    add_deletion(deletions, INVOCATIONS_TABLE, NODES_HOME,
                 SQL_FORMAT(arena, "completed_at < ? AND command != 'build'?", before, own));
}

static Sql of_own_models(const Catalog *catalog)
{
    Strings names = {0};
    if (!catalog->claims->is_shared)
        return LITERAL("");
    EACH(i, catalog->recorded)
        strings_add_once(catalog->arena, &names, catalog->recorded.items[i].owner);
    return SQL_FORMAT(catalog->arena, " AND has([?], model_name)",
                      sql_texts(catalog->arena, &names));
}

Strings add_old_record_deletions(Workflow *workflow, const Catalog *catalog, RecordAges ages)
{
    Deletions deletions = {workflow, .catalog = catalog};
    if (ages.limits_history)
        add_history_deletions(&deletions, cutoff(catalog, ages.history_days));
    if (ages.limits_dead_letters)
        add_deletion(&deletions, DEAD_LETTERS_TABLE, NODES_ONE_PER_SHARD,
                     SQL_FORMAT(catalog->arena, "quarantined_at < ??",
                                cutoff(catalog, ages.dead_letter_days), of_own_models(catalog)));
    return deletions.tables;
}
