#include "plan/letters/source_retry.h"

#include "base/text.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "plan/steps/common.h"
#include "plan/view_query.h"

enum { BATCHES_PER_REMOVAL = 200 };

bool retry_check_source(Diags *diags, const Catalog *catalog, const Source *source)
{
    const Relation *landing = catalog_relation(catalog, source->relation);
    if (landing && landing->absent_on.count == 0 &&
        source_drifted_settings(catalog, source).count == 0)
        return true;
    diag_hint(diag_error(diags, CODE_SOURCE_NOT_READY, source->span,
                         "source '%s' is not built as the project now declares it", source->name),
              "build it first, so that retried messages land as new ones do");
    return false;
}

static Statement statement_for(Workflow *workflow, LetterSet set, Phase phase, const char *verb,
                               const char *doing, Sql sql)
{
    const Cluster *cluster = set.catalog->topology.cluster;
    Statement statement = statement_new(workflow, phase, verb, set.source->name, sql);
    statement.step.doing =
        text_format(workflow->arena, "%s of source '%s'", doing, set.source->name);
    if (cluster)
        PUSH(workflow->arena, statement.only_on, cluster->nodes.items[set.node].address);
    return statement;
}

static void add_work_table(Workflow *workflow, LetterSet set)
{
    Statement creation = statement_new(
        workflow, PHASE_PREPARATION, "prepare_retry_of", set.source->name,
        SQL_FORMAT(
            workflow->arena,
            "CREATE TABLE ? ENGINE = MergeTree ORDER BY (_replay_partition, _replay_offset)\n"
            "EMPTY AS SELECT * FROM ?",
            target_table(set.catalog, RETRY_TABLE),
            target_table(set.catalog, set.source->relation)));
    creation.grants = (Grants){MAY_USE_TABLE | MAY_DROP_TABLE, RETRY_TABLE, LITERAL("MergeTree")};
    workflow_add(workflow, creation);
}

static void add_work_table_drop(Workflow *workflow, const Catalog *catalog, Phase phase)
{
    add_drop(workflow, catalog, phase, RETRY_TABLE)->settings = work_drop_settings;
}

/* Only letters that have been decoded may be deleted. */
static void add_decoding(Workflow *workflow, const SortedLetters *sorted)
{
    LetterSet set = sorted->set;
    EACH(i, sorted->decodable) {
        const LetterBatch *batch = &sorted->decodable.items[i];
        Statement insert =
            statement_for(workflow, set, PHASE_PREPARATION, "decode", "decode the dead letters",
                          letters_decoding_sql(set, batch, SECRETS_MASKED));
        insert.secret_sql = letters_decoding_sql(set, batch, SECRETS_REVEALED);
        insert.is_long = true;
        workflow_add(workflow, insert);
    }
    Sql count =
        SQL_FORMAT(workflow->arena, "SELECT count() != ? FROM ?",
                   NUMBER(sorted->decodable_messages), target_table(set.catalog, RETRY_TABLE));
    workflow_add_assertion(workflow,
                           statement_for(workflow, set, PHASE_PREPARATION, "count_decoded",
                                         "retry the dead letters", count),
                           "they have changed since they were counted", "run the command again");
}

/* A view that throws fails the insert after the landing table has taken the rows, and nothing would
 * deliver them again. */
static void add_view_trials(Workflow *workflow, LetterSet set)
{
    const Relation *landing = catalog_relation(set.catalog, set.source->relation);
    EACH(i, landing->readers) {
        const Relation *view = landing->readers.items[i];
        if (!view->query || view->is_refreshable)
            continue;
        Statement trial =
            statement_for(workflow, set, PHASE_PREPARATION, "try_views_of",
                          text_format(workflow->arena, "have '%s' take the messages", view->name),
                          SQL_FORMAT(workflow->arena, "SELECT * FROM (?) FORMAT Null",
                                     view_query_over(set.catalog, view, landing, RETRY_TABLE)));
        trial.is_long = true;
        workflow_add_query(workflow, trial);
    }
}

/* A replica must have what the others have landed before it can tell what is missing. */
static void add_catching_up(Workflow *workflow, LetterSet set)
{
    if (!set.catalog->topology.has_replicas)
        return;
    Statement sync = statement_new(workflow, PHASE_PREPARATION, "sync", set.source->relation,
                                   SQL_FORMAT(workflow->arena, "SYSTEM SYNC REPLICA ? LIGHTWEIGHT",
                                              target_table(set.catalog, set.source->relation)));
    sync.nodes = NODES_EVERY;
    sync.is_long = true;
    workflow_add(workflow, sync);
}

static void add_landing(Workflow *workflow, const SortedLetters *sorted)
{
    static Setting settings[] = {{"max_partitions_per_insert_block", "0"}, {"async_insert", "0"}};
    LetterSet set = sorted->set;
    EACH(i, sorted->decodable) {
        Statement insert = statement_for(workflow, set, PHASE_REPLAY, "land", "land the messages",
                                         letters_landing_sql(set, &sorted->decodable.items[i]));
        insert.settings = (Settings){settings, COUNT(settings), COUNT(settings)};
        insert.grants = (Grants){MAY_INSERT, .relation = set.source->relation};
        insert.must_finish = true;
        workflow_add(workflow, insert);
    }
}

static void add_removal(Workflow *workflow, const SortedLetters *sorted)
{
    static Setting awaited = {"mutations_sync", "1"};
    const LetterBatches *batches = &sorted->decodable;
    for (size_t done = 0; done < batches->count; done += BATCHES_PER_REMOVAL) {
        size_t left = batches->count - done;
        Statement removal = statement_for(
            workflow, sorted->set, PHASE_FINALIZATION, "remove_letters_of",
            "delete the dead letters",
            letters_removal_sql(sorted->set, batches->items + done,
                                left < BATCHES_PER_REMOVAL ? left : BATCHES_PER_REMOVAL));
        removal.settings = (Settings){&awaited, 1, 1};
        removal.is_long = true;
        workflow_add(workflow, removal);
    }
}

/* One shard after the other, since two may have a letter of the same message. */
void add_source_retries(Workflow *workflow, const Catalog *catalog, const SortedLetterSets *sets)
{
    bool has_leftover = catalog_relation(catalog, RETRY_TABLE) != NULL;
    EACH(i, *sets) {
        const SortedLetters *sorted = &sets->items[i];
        if (sorted->decodable.count == 0)
            continue;
        /* Somebody may have dropped the lock of a retry that is still inserting. */
        if (has_leftover) {
            add_drain(workflow, catalog, (Strings){0});
            add_work_table_drop(workflow, catalog, PHASE_PREPARATION);
            has_leftover = false;
        }
        add_work_table(workflow, sorted->set);
        add_decoding(workflow, sorted);
        add_view_trials(workflow, sorted->set);
        add_catching_up(workflow, sorted->set);
        add_landing(workflow, sorted);
        add_removal(workflow, sorted);
        add_work_table_drop(workflow, catalog, PHASE_FINALIZATION);
    }
}
