#include "operation/row_retry_reads.h"

#include "base/text.h"
#include "plan/letters/retry_check.h"
#include "plan/letters/retry_steps.h"
#include "plan/letters/verdicts.h"
#include "plan/letters/versions.h"
#include "state/letter_listing.h"

/* Only a build with --no-replay is sure not to have filled the table anew. A first build had no
 * earlier views beside it, so the letters from its time are its own. */
static Sql replay_time_sql(const Catalog *catalog, const Model *model)
{
    Arena *arena = catalog->arena;
    Sql records = SQL_FORMAT(
        arena,
        "? WHERE logical_model_identity = ? AND NOT JSONHas(identity_metadata, 'query_since')",
        metadata_table(catalog, FINGERPRINTS_TABLE),
        TEXT(text_format(arena, "%s.%s", catalog->database, model->name)));
    Sql duration = catalog_metadata(catalog, INVOCATIONS_TABLE)
                       ? SQL_FORMAT(arena,
                                    "(SELECT max(duration_ms) FROM ? WHERE command = 'build'\n"
                                    "  AND invocation_id IN (SELECT workflow_id FROM ?))",
                                    metadata_table(catalog, INVOCATIONS_TABLE), records)
                       : LITERAL("0");
    return SQL_FORMAT(arena,
                      "SELECT toUnixTimestamp64Milli(max(applied_at))\n"
                      "  - if(uniqExact(workflow_id) = 1, ?, 0)\nFROM ? HAVING count() > 0",
                      duration, records);
}

/* In virtual mode any version may have written a letter, so none counts as its own. */
static int64_t read_replay_time(RowQueries *queries, const Catalog *catalog,
                                const ModelRetry *model)
{
    if (model->versions.count != 1 || model->versions.items[0].state ||
        !map_get(&catalog->fingerprints, model->model->name))
        return INT64_MAX;
    Rows rows = row_queries_send(queries, QUERY_HOME, replay_time_sql(catalog, model->model), 1);
    return rows.count > 0 ? text_integer(rows.items[0].items[0]) : INT64_MAX;
}

static Triggers inspect(RowQueries *queries, RowRetry *retry, const Manifest *manifest)
{
    if (retry->models.count == 0)
        return (Triggers){0};
    Triggers triggers = row_queries_triggers(queries, retry->catalog);
    versions_find(retry, manifest, &triggers);
    EACH(i, retry->models)
        retry->models.items[i]->replayed_at =
            read_replay_time(queries, retry->catalog, retry->models.items[i]);
    return triggers;
}

static void add_model(RowRetry *retry, const Model *model, int64_t letters)
{
    ModelRetry *added = NEW(retry->catalog->arena, ModelRetry);
    *added = (ModelRetry){model, .tally.letters = letters};
    PUSH(retry->catalog->arena, retry->models, added);
}

static void set_tally(Arena *arena, ModelRetry *model, const Rows *rows)
{
    model->tally = (RetryTally){0};
    EACH(i, model->versions)
        model->versions.items[i].owed = model->versions.items[i].failing = 0;
    EACH(i, *rows)
        verdicts_add_to_tally(arena, model, rows->items[i].items);
}

/* A query that throws on the rows keeps no other model from being retried. */
static void forecast(RowQueries *queries, const RowRetry *retry, ModelRetry *model)
{
    Arena *arena = retry->catalog->arena;
    Request request = {verdicts_tally_sql(arena, model, verdicts_ahead_sql(retry, model)),
                       .must_be_whole = true};
    Reply reply = client_read_patiently(queries->client, arena, request);
    Rows rows = reply_checked_rows(arena, &reply, TALLY_WIDTH);
    if (!reply.failure) {
        set_tally(arena, model, &rows);
    } else if (reply.failure == FAILURE_SERVER && reply.code != SERVER_ACCESS_DENIED) {
        model->obstacle = text_format(arena, "trying its live query on them failed: %s",
                                      server_bare_reason(arena, reply.message));
        model->remedy = "correct the cause; an edit of the model has to be built first";
    } else {
        client_report(queries->client, queries->diags, &reply, queries->doing);
        queries->has_failed = true;
    }
}

void row_retry_foresee(RowQueries *queries, RowRetry *retry, const Manifest *manifest,
                       const Models *models)
{
    Rows counts = row_queries_send(queries, QUERY_HOME, letter_owners_sql(retry->catalog), 2);
    EACH(i, *models) {
        EACH(j, counts) {
            const char **cells = counts.items[j].items;
            if (text_equal(cells[0], models->items[i]->name) &&
                letters_are_own(retry->catalog, cells[0]))
                add_model(retry, models->items[i], text_integer(cells[1]));
        }
    }
    Triggers triggers = inspect(queries, retry, manifest);
    for (size_t i = 0; i < retry->models.count && !queries->has_failed; i++) {
        ModelRetry *model = retry->models.items[i];
        if (!model->obstacle)
            forecast(queries, retry, model);
        if (model->tally.has_work)
            PUSH(retry->catalog->arena, retry->active, model);
    }
    row_retry_trace(retry, &triggers);
}

void row_retry_inspect_again(RowQueries *queries, RowRetry *retry, const Manifest *manifest,
                             const RowRetry *approved)
{
    if (approved->active.count == 0 || !catalog_metadata(retry->catalog, DEAD_LETTERS_TABLE))
        return;
    EACH(i, approved->models)
        add_model(retry, approved->models.items[i]->model, 0);
    Triggers triggers = inspect(queries, retry, manifest);
    EACH(i, retry->models) {
        if (approved->models.items[i]->tally.has_work && !retry->models.items[i]->obstacle)
            PUSH(retry->catalog->arena, retry->active, retry->models.items[i]);
    }
    row_retry_trace(retry, &triggers);
}

const Strings *row_retry_read_outcome(RowQueries *queries, RowRetry *retry)
{
    Arena *arena = retry->catalog->arena;
    EACH(i, retry->active) {
        ModelRetry *model = retry->active.items[i];
        Rows rows = row_queries_send(queries, QUERY_HOME,
                                     verdicts_tally_sql(arena, model, row_retry_verdicts(retry)),
                                     TALLY_WIDTH);
        set_tally(arena, model, &rows);
    }
    Strings *partitions = NEW_ARRAY(arena, Strings, retry->flow.tables.count);
    EACH(i, retry->flow.tables)
        partitions[i] = row_queries_partitions(queries, row_retry_copies(retry), i);
    return partitions;
}
