#include "operation/backfill_reads.h"

#include "base/text.h"
#include "plan/backfill/copies.h"
#include "plan/backfill/review.h"

typedef enum { ASK_HOME, ASK_EACH_SHARD } Asked;

typedef struct {
    Client *client;
    Diags *diags;
    const Topology *topology;
    const char *doing;
    bool has_failed;
} Inquiry;

/* The rows of all that are asked. There are none for a NULL query, or once one has failed. */
static Rows ask(Inquiry *inquiry, Asked asked, Sql sql, size_t width)
{
    Arena *arena = inquiry->diags->arena;
    Request request = {sql, .must_be_whole = true};
    if (inquiry->topology->kind == DATABASE_CLOUD)
        PUSH(arena, request.settings, (Setting){"select_sequential_consistency", "1"});
    size_t count = asked == ASK_HOME ? 1 : client_node_count(inquiry->client);
    Rows all = {0};
    for (size_t i = 0; sql && !inquiry->has_failed && i < count; i++) {
        if (!client_leads_shard(inquiry->client, i))
            continue;
        Client *node = client_node(inquiry->client, i);
        Reply reply = client_read_patiently(node, arena, request);
        Rows rows = reply_checked_rows(arena, &reply, width);
        EACH(j, rows)
            PUSH(arena, all, rows.items[j]);
        if (reply.failure)
            client_report(node, inquiry->diags, &reply, client_doing(node, arena, inquiry->doing));
        inquiry->has_failed = reply.failure;
    }
    return all;
}

static int64_t ask_for_number(Inquiry *inquiry, Sql sql)
{
    Rows rows = ask(inquiry, ASK_HOME, sql, 1);
    return rows.count > 0 ? text_integer(rows.items[0].items[0]) : 0;
}

static Inquiry inquiry_for(Client *client, Diags *diags, const BackfillPlan *plan,
                           const char *doing)
{
    return (Inquiry){client, diags, &plan->catalog->topology, .doing = doing};
}

bool backfill_read_flow(Client *client, Diags *diags, BackfillPlan *plan)
{
    Inquiry inquiry = inquiry_for(client, diags, plan, "find the views of the source");
    Rows rows = ask(&inquiry, ASK_HOME, flow_triggers_sql(plan->catalog), 3);
    Triggers triggers = {0};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(diags->arena, triggers, (Trigger){cells[0], cells[1], cells[2]});
    }
    plan->flow = flow_below(
        plan->catalog, catalog_relation(plan->catalog, plan->request->source->relation), &triggers);
    return !inquiry.has_failed;
}

bool backfill_read_records(Client *client, Diags *diags, BackfillPlan *plan)
{
    Inquiry inquiry = inquiry_for(client, diags, plan, "find out which files have been loaded");
    const Relation *landing = plan->flow.tables.items[0];
    LoadRecords *records = &plan->records;
    Rows rows = ask(&inquiry, ASK_EACH_SHARD, records_uuid_sql(plan->catalog, landing), 1);
    EACH(i, rows)
        PUSH(diags->arena, records->landing_uuids, rows.items[i].items[0]);
    rows = ask(&inquiry, ASK_HOME, records_list_sql(plan->catalog, records), 5);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(diags->arena, records->list,
             (LoadRecord){text_integer(cells[0]), cells[1], cells[2], cells[3], cells[4]});
    }
    records->highest_landed = ask_for_number(&inquiry, records_landed_sql(diags->arena, landing));
    return !inquiry.has_failed;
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
    Inquiry inquiry = inquiry_for(client, diags, plan, "count the rows of the files");
    Rows rows = ask(&inquiry, ASK_EACH_SHARD, copies_files_sql(plan), 11);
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
    return !inquiry.has_failed;
}

bool backfill_read_tables(Client *client, Diags *diags, BackfillPlan *plan)
{
    Inquiry inquiry = inquiry_for(client, diags, plan, "look at the loaded rows");
    plan->tables = NEW_ARRAY(diags->arena, TableTally, plan->flow.tables.count);
    Rows rows = ask(&inquiry, ASK_EACH_SHARD, copies_expired_sql(plan), 2);
    EACH(i, rows) {
        size_t place = (size_t)text_integer(rows.items[i].items[0]);
        if (place < plan->flow.tables.count)
            plan->tables[place].expired += text_integer(rows.items[i].items[1]);
    }
    EACH(place, plan->flow.tables) {
        rows = ask(&inquiry, ASK_EACH_SHARD, copies_partitions_sql(plan, place), 1);
        EACH(i, rows)
            strings_add_once(diags->arena, &plan->tables[place].partitions, rows.items[i].items[0]);
    }
    return !inquiry.has_failed;
}

bool backfill_read_overlap(Client *client, Diags *diags, const BackfillPlan *plan,
                           int64_t *messages)
{
    Inquiry inquiry = inquiry_for(client, diags, plan, "compare the files with Kafka's messages");
    *messages = ask_for_number(&inquiry, review_overlap_sql(plan));
    return !inquiry.has_failed;
}
