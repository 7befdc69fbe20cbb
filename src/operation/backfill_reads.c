#include "operation/backfill_reads.h"

#include "base/text.h"
#include "operation/row_queries.h"
#include "plan/backfill/backfill_check.h"
#include "plan/backfill/copies.h"

static int64_t ask_for_number(RowQueries *queries, Sql sql)
{
    Rows rows = row_queries_send(queries, QUERY_HOME, sql, 1);
    return rows.count > 0 ? text_integer(rows.items[0].items[0]) : 0;
}

static RowQueries queries_for(Client *client, Diags *diags, const BackfillPlan *plan,
                              const char *doing)
{
    return (RowQueries){client, diags, &plan->catalog->topology, .doing = doing};
}

bool backfill_read_flow(Client *client, Diags *diags, BackfillPlan *plan)
{
    RowQueries queries = queries_for(client, diags, plan, "find the views of the source");
    Triggers triggers = row_queries_triggers(&queries, plan->catalog);
    flow_extend(&plan->flow, plan->catalog,
                catalog_relation(plan->catalog, plan->request->source->relation), &triggers);
    return !queries.has_failed;
}

bool backfill_read_records(Client *client, Diags *diags, BackfillPlan *plan)
{
    RowQueries queries = queries_for(client, diags, plan, "find out which files have been loaded");
    const Relation *landing = plan->flow.tables.items[0];
    LoadRecords *records = &plan->records;
    Rows rows =
        row_queries_send(&queries, QUERY_EACH_SHARD, records_uuid_sql(plan->catalog, landing), 1);
    EACH(i, rows)
        PUSH(diags->arena, records->landing_uuids, rows.items[i].items[0]);
    rows = row_queries_send(&queries, QUERY_HOME, records_list_sql(plan->catalog, records), 5);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(diags->arena, records->list,
             (LoadRecord){text_integer(cells[0]), cells[1], cells[2], cells[3], cells[4]});
    }
    records->highest_landed = ask_for_number(&queries, records_landed_sql(diags->arena, landing));
    return !queries.has_failed;
}

static FileTally tally_of(const char **cells)
{
    return (FileTally){text_integer(cells[1]),      text_integer(cells[2]),
                       text_integer(cells[3]),      cells[4],
                       text_integer(cells[5]),      text_integer(cells[6]),
                       (int)text_integer(cells[7]), cells[8],
                       text_integer(cells[9]),      cells[10]};
}

bool backfill_read_tally(Client *client, Diags *diags, BackfillPlan *plan)
{
    RowQueries queries = queries_for(client, diags, plan, "count the rows of the files");
    Rows rows = row_queries_send(&queries, QUERY_EACH_SHARD, copies_files_sql(plan), 11);
    Map by_number = {.arena = diags->arena};
    EACH(i, rows)
        map_put(&by_number, rows.items[i].items[0], rows.items[i].items);
    HistoryFiles read = history_files_in(diags->arena, &plan->files, FILE_NEW);
    EACH(i, read) {
        HistoryFile *file = read.items[i];
        const char **cells =
            map_get(&by_number, text_format(diags->arena, "%lld", (long long)file->number));
        file->tally = cells ? tally_of(cells) : (FileTally){0};
        file->state = cells ? FILE_NEW : FILE_HAS_NONE;
    }
    return !queries.has_failed;
}

bool backfill_read_tables(Client *client, Diags *diags, BackfillPlan *plan)
{
    RowQueries queries = queries_for(client, diags, plan, "look at the loaded rows");
    plan->tables = NEW_ARRAY(diags->arena, TableTally, plan->flow.tables.count);
    Rows rows = row_queries_send(&queries, QUERY_EACH_SHARD, copies_expired_sql(plan), 2);
    EACH(i, rows) {
        size_t place = (size_t)text_integer(rows.items[i].items[0]);
        if (place < plan->flow.tables.count)
            plan->tables[place].expired += text_integer(rows.items[i].items[1]);
    }
    EACH(place, plan->flow.tables)
        plan->tables[place].partitions =
            row_queries_partitions(&queries, backfill_copies(plan), place);
    return !queries.has_failed;
}

bool backfill_read_overlap(Client *client, Diags *diags, const BackfillPlan *plan,
                           int64_t *messages)
{
    RowQueries queries =
        queries_for(client, diags, plan, "compare the files with Kafka's messages");
    *messages = ask_for_number(&queries, review_overlap_sql(plan));
    return !queries.has_failed;
}
