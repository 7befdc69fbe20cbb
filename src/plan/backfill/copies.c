#include "plan/backfill/copies.h"

#include "base/text.h"
#include "catalog/backfills.h"
#include "plan/backfill/messages.h"
#include "plan/flow/expiry.h"

#include <inttypes.h>

#define LOAD_VERB "load"

/* A row is about a file's messages, or about the expired rows of the table at `place`. */
#define TALLY_COLUMNS                                                                              \
    "file_number Int64, row_count UInt64, oldest Int64, newest Int64, digest UInt64,\n"            \
    "  flawed UInt64, first_flawed Tuple(Int64, UInt8, String), repaired UInt64,\n"                \
    "  first_row Tuple(Int64, UInt64), place UInt64, expired UInt64"

FlowCopies backfill_copies(const BackfillPlan *plan)
{
    return (FlowCopies){plan->catalog, &plan->flow, "backfill", plan->stamp};
}

static Sql work_table(const BackfillPlan *plan, const char *purpose)
{
    return target_table(plan->catalog, flow_work_name(backfill_copies(plan), purpose));
}

Sql copies_tally_table(const BackfillPlan *plan)
{
    return work_table(plan, "tally");
}

static Sql tally_query(const BackfillPlan *plan)
{
    return SQL_FORMAT(
        plan->catalog->arena,
        "WITH ? AS hash, flaw != 0 AS is_flawed,\n"
        "  argMinIf(flaw, position, is_flawed) AS first_flaw\n"
        "SELECT intDiv(min(position), ?) AS file_number, count() AS row_count,\n"
        "  ifNull(toUnixTimestamp64Milli(min(sent_at)), 0) AS oldest,\n"
        "  ifNull(toUnixTimestamp64Milli(max(sent_at)), 0) AS newest,\n"
        "  sum(hash) AS digest, (min(position), argMin(hash, position)) AS first_row,\n"
        "  countIf(is_flawed) AS flawed,\n"
        "  (minIf(position, is_flawed), first_flaw, left(if(first_flaw = ?,\n"
        "    argMinIf(time_text, position, is_flawed),\n"
        "    argMinIf(value, position, is_flawed)), 200)) AS first_flawed,\n"
        "  countIf(value LIKE '%\\xEF\\xBF\\xBD%') AS repaired\n"
        "FROM ?",
        messages_hash_sql(plan->request), NUMBER(FILE_OFFSETS), NUMBER(ROW_WITHOUT_TIME),
        work_table(plan, "messages"));
}

/* A flawed row is kept from the models, whose errors would hide the reason. */
static Sql landing_query(const BackfillPlan *plan)
{
    return SQL_FORMAT(plan->catalog->arena,
                      "SELECT key AS kafka_key, value AS kafka_value, ? AS kafka_topic,\n"
                      "  toInt32(" BACKFILL_PARTITION
                      ") AS kafka_partition, position AS kafka_offset,\n"
                      "  sent_at AS kafka_timestamp, kafka_partition AS _replay_partition,\n"
                      "  position AS _replay_offset, sent_at AS _replay_timestamp,\n"
                      "  landed_at AS kafka_landed_at, landed_at AS _replay_landed_at\n"
                      "FROM ? WHERE flaw = 0",
                      TEXT(plan->request->topic), work_table(plan, "messages"));
}

static WorkObjects work_objects(const BackfillPlan *plan)
{
    FlowCopies copies = backfill_copies(plan);
    Arena *arena = plan->catalog->arena;
    const Flow *flow = &plan->flow;
    Sql tally = copies_tally_table(plan);
    WorkObjects list = {0};
    PUSH(arena, list,
         (WorkObject){flow_work_name(copies, "messages"), "messages",
                      LITERAL("(" MESSAGE_COLUMNS ")\nENGINE = Null"), LITERAL("Null")});
    PUSH(arena, list,
         (WorkObject){flow_work_name(copies, "tally"), "tally",
                      LITERAL("(" TALLY_COLUMNS ")\nENGINE = MergeTree ORDER BY tuple()"),
                      LITERAL("MergeTree")});
    flow_copy_tables(copies, &list);
    PUSH(
        arena, list,
        work_view(arena, flow_work_name(copies, "counting"), "counting", tally, tally_query(plan)));
    PUSH(arena, list,
         work_view(arena, flow_work_name(copies, "landing"), "landing", flow_copy(copies, 0),
                   landing_query(plan)));
    flow_copy_views(copies, &list);
    EACH(i, flow->tables) {
        Sql test = expiry_test(arena, flow->tables.items[i]);
        if (test)
            PUSH(arena, list,
                 work_view(arena, flow_numbered_name(copies, i, "expiry"), "expiry", tally,
                           SQL_FORMAT(arena,
                                      "SELECT toUInt64(?) AS place, count() AS expired\n"
                                      "FROM (SELECT 1 FROM ? WHERE ?)",
                                      NUMBER(i), flow_copy(copies, i), test)));
    }
    return list;
}

/* The shards take the files in turn, by their numbers, so that single files spread too. */
static Strings node_for(const Catalog *catalog, const HistoryFile *file)
{
    const Cluster *cluster = catalog->topology.cluster;
    Strings addresses = {0};
    for (size_t i = 0; cluster && i < cluster->nodes.count; i++) {
        const Node *node = &cluster->nodes.items[i];
        if (cluster_leads_shard(cluster, i) &&
            node->shard == (size_t)(file->number - 1) % cluster->shard_count)
            PUSH(catalog->arena, addresses, node->address);
    }
    return addresses;
}

static void add_load(Workflow *workflow, const BackfillPlan *plan, const HistoryFile *file)
{
    Arena *arena = workflow->arena;
    const BackfillRequest *request = plan->request;
    Sql table = work_table(plan, "messages");
    Statement insert = statement_new(
        workflow, PHASE_REPLAY, LOAD_VERB, text_format(arena, "%" PRId64, file->number),
        messages_insert_sql(arena, request, file, table, SECRETS_MASKED));
    if (file->listed)
        insert.secret_sql = messages_insert_sql(arena, request, file, table, SECRETS_REVEALED);
    insert.step.doing = text_format(arena, "load '%s'", file->name);
    insert.settings = messages_settings(arena, request, file);
    PUSH(arena, insert.settings, (Setting){"max_partitions_per_insert_block", "0"});
    PUSH(arena, insert.settings, (Setting){"async_insert", "0"});
    insert.only_on = node_for(plan->catalog, file);
    insert.is_long = true;
    workflow_add_fill(workflow, (FillStep){insert, ROWS_LOADED, request->source->name, file->name,
                                           .upload = file->listed ? NULL : &file->upload});
}

void add_copies(Workflow *workflow, const BackfillPlan *plan)
{
    WorkObjects objects = work_objects(plan);
    add_work_objects(workflow, plan->catalog, &objects);
}

void add_loads(Workflow *workflow, const BackfillPlan *plan)
{
    EACH(i, plan->files) {
        if (plan->files.items[i]->state == FILE_NEW)
            add_load(workflow, plan, plan->files.items[i]);
    }
}

void add_copy_drops(Workflow *workflow, const BackfillPlan *plan)
{
    WorkObjects objects = work_objects(plan);
    add_work_object_drops(workflow, plan->catalog, &objects);
}

const HistoryFile *copies_file_of(const BackfillPlan *plan, const Step *step)
{
    for (size_t i = 0; step && text_equal(step->verb, LOAD_VERB) && i < plan->files.count; i++) {
        const HistoryFile *file = plan->files.items[i];
        if (file->state == FILE_NEW && file->number == text_integer(step->subject))
            return file;
    }
    return NULL;
}

Sql copies_files_sql(const BackfillPlan *plan)
{
    return SQL_FORMAT(
        plan->catalog->arena,
        "WITH minIf(first_flawed, flawed > 0) AS first\n"
        "SELECT file_number, sum(row_count), min(oldest), max(newest),\n"
        "  concat(toString(sum(row_count)), '-', lower(hex(sum(digest)))), sum(flawed),\n"
        "  first.1 % ? + 1, first.2, toValidUTF8(first.3), sum(repaired),\n"
        "  lower(hex(min(first_row).2))\n"
        "FROM ? WHERE row_count > 0 GROUP BY file_number",
        NUMBER(FILE_OFFSETS), copies_tally_table(plan));
}

Sql copies_expired_sql(const BackfillPlan *plan)
{
    return SQL_FORMAT(plan->catalog->arena, "SELECT place, sum(expired) FROM ? GROUP BY place",
                      copies_tally_table(plan));
}
