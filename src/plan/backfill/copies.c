#include "plan/backfill/copies.h"

#include "base/text.h"
#include "catalog/backfills.h"
#include "plan/backfill/messages.h"
#include "plan/steps/common.h"
#include "plan/view_query.h"
#include "sql/parser.h"
#include "sql/table_engine.h"
#include "workflow/swap_record.h"

#include <inttypes.h>

#define COPY_PREFIX WORK_PREFIX "backfill_"
#define LOAD_VERB "load"

/* A row is about a file's messages, or about the expired rows of the table at `place`. */
#define TALLY_COLUMNS                                                                              \
    "file_number Int64, row_count UInt64, oldest Int64, newest Int64, digest UInt64,\n"            \
    "  flawed UInt64, first_flawed Tuple(Int64, UInt8, String), repaired UInt64,\n"                \
    "  first_row Tuple(Int64, UInt64), place UInt64, expired UInt64"

static const char *work_name(const BackfillPlan *plan, const char *purpose)
{
    return text_format(plan->catalog->arena, COPY_PREFIX "%" PRId64 "_%s", plan->stamp, purpose);
}

static const char *numbered_name(const BackfillPlan *plan, size_t place, const char *purpose)
{
    return work_name(plan, text_format(plan->catalog->arena, "%zu_%s", place, purpose));
}

const char *copy_table_name(const BackfillPlan *plan, size_t place)
{
    return numbered_name(plan, place, "table");
}

const char *copy_view_name(const BackfillPlan *plan, size_t place)
{
    return numbered_name(plan, place, "view");
}

static Sql work_table(const BackfillPlan *plan, const char *purpose)
{
    return target_table(plan->catalog, work_name(plan, purpose));
}

static Sql copy_table(const BackfillPlan *plan, size_t place)
{
    return target_table(plan->catalog, copy_table_name(plan, place));
}

Sql copies_tally_table(const BackfillPlan *plan)
{
    return work_table(plan, "tally");
}

typedef struct {
    const char *name;
    const char *subject; /* what it is for, as a step's id has it */
    Sql definition;      /* what follows its name in CREATE */
    Sql engine;          /* NULL for a view */
} WorkObject;

typedef LIST(WorkObject) WorkObjects;

/* A replicated copy needs a Keeper path of its own, unless the database hands those out. */
static Sql replicated_engine(const BackfillPlan *plan, const Relation *table)
{
    Arena *arena = plan->catalog->arena;
    const SqlNode *whole = sql_try_parse(arena, sql_parse_engine, table->engine_sql);
    const SqlNode *path = whole->first;
    SqlList arguments = {0};
    if (plan->catalog->topology.kind == DATABASE_LOCAL && path && path->next) {
        int length = (int)path->length - text_ends_with(path->text, "/");
        PUSH(arena, arguments,
             SQL_FORMAT(arena, "?",
                        TEXT(text_format(arena, "%.*s_backfill_%" PRId64, length, path->text,
                                         plan->stamp))));
        PUSH(arena, arguments, sql_parsed(span_text(arena, path->next->span)));
    }
    SQL_CHILDREN(argument, sql_local_engine(arena, table->engine_sql))
        PUSH(arena, arguments, sql_parsed(span_text(arena, argument->span)));
    return SQL_FORMAT(arena, "?(?)", sql_parsed(whole->text),
                      sql_join(arena, &arguments, LITERAL(", ")));
}

/* Parts move only between tables that agree in all of this. With an engine of its own, a copy
 * inherits just the columns, indexes and projections. */
static Sql copy_definition(const BackfillPlan *plan, const Relation *table)
{
    SqlBuf out = {.arena = plan->catalog->arena};
    SQL(&out, "AS ?", target_table(plan->catalog, table->name));
    if (!engine_is_replicated(table->engine))
        return sql_built(&out);
    SQL(&out, "\nENGINE = ?", replicated_engine(plan, table));
    const struct {
        Sql keyword;
        const char *text;
    } clauses[] = {{LITERAL("PARTITION BY"), table->partition_by},
                   {LITERAL("PRIMARY KEY"), table->primary_key},
                   {LITERAL("ORDER BY"), table->order_by},
                   {LITERAL("SAMPLE BY"), table->sample_by},
                   {LITERAL("TTL"), table->ttl},
                   {LITERAL("SETTINGS"), table->settings_sql}};
    for (size_t i = 0; i < COUNT(clauses); i++) {
        if (clauses[i].text)
            SQL(&out, "\n? ?", clauses[i].keyword, sql_parsed(clauses[i].text));
    }
    return sql_built(&out);
}

/* A condition: one of the TTL's rules would delete the row now. NULL if none deletes. */
static Sql is_expired(Arena *arena, const Relation *table)
{
    const SqlNode *ttl = table->ttl ? sql_try_parse(arena, sql_parse_ttl, table->ttl) : NULL;
    SqlList rules = {0};
    for (const SqlNode *rule = ttl ? ttl->first : NULL; rule; rule = rule->next) {
        Sql test =
            SQL_FORMAT(arena, "(?) <= now()", sql_parsed(span_text(arena, rule->first->span)));
        for (const SqlNode *phrase = rule->first->next; test && phrase; phrase = phrase->next) {
            if (text_equal(phrase->text, "WHERE"))
                test = SQL_FORMAT(arena, "? AND (?)", test,
                                  sql_parsed(span_text(arena, phrase->first->span)));
            else if (!text_equal(phrase->text, "DELETE"))
                test = NULL;
        }
        if (test)
            PUSH(arena, rules, test);
    }
    return rules.count > 0 ? sql_join(arena, &rules, LITERAL(" OR ")) : NULL;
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

static WorkObject work_view(Arena *arena, const char *name, const char *subject, Sql target,
                            Sql query)
{
    return (WorkObject){name, subject,
                        .definition = SQL_FORMAT(arena, "TO ? AS\n?", target, query)};
}

/* In the order of their creation. */
static WorkObjects work_objects(const BackfillPlan *plan)
{
    const Catalog *catalog = plan->catalog;
    Arena *arena = catalog->arena;
    const Flow *flow = &plan->flow;
    Sql tally = copies_tally_table(plan);
    WorkObjects list = {0};
    PUSH(arena, list,
         (WorkObject){work_name(plan, "messages"), "messages",
                      LITERAL("(" MESSAGE_COLUMNS ")\nENGINE = Null"), LITERAL("Null")});
    PUSH(arena, list,
         (WorkObject){work_name(plan, "tally"), "tally",
                      LITERAL("(" TALLY_COLUMNS ")\nENGINE = MergeTree ORDER BY tuple()"),
                      LITERAL("MergeTree")});
    EACH(i, flow->tables) {
        const Relation *table = flow->tables.items[i];
        PUSH(arena, list,
             (WorkObject){copy_table_name(plan, i), table->name, copy_definition(plan, table),
                          sql_parsed(table->engine)});
    }
    PUSH(arena, list,
         work_view(arena, work_name(plan, "counting"), "counting", tally, tally_query(plan)));
    PUSH(arena, list,
         work_view(arena, work_name(plan, "landing"), "landing", copy_table(plan, 0),
                   landing_query(plan)));
    EACH(i, flow->feeds) {
        Feed feed = flow->feeds.items[i];
        PUSH(arena, list,
             work_view(arena, copy_view_name(plan, i), feed.view->name,
                       copy_table(plan, flow_place(flow, feed.view->target)),
                       view_query_over(catalog, feed.view, feed.input,
                                       copy_table_name(plan, flow_place(flow, feed.input)))));
    }
    EACH(i, flow->tables) {
        Sql test = is_expired(arena, flow->tables.items[i]);
        if (test)
            PUSH(arena, list,
                 work_view(arena, numbered_name(plan, i, "expiry"), "expiry", tally,
                           SQL_FORMAT(arena,
                                      "SELECT toUInt64(?) AS place, count() AS expired\n"
                                      "FROM (SELECT 1 FROM ? WHERE ?)",
                                      NUMBER(i), copy_table(plan, i), test)));
    }
    return list;
}

static void add_creation(Workflow *workflow, const Catalog *catalog, const WorkObject *object)
{
    /* A copy has its table's columns, whatever it took to create those. */
    static Setting any_type[] = {{"allow_suspicious_low_cardinality_types", "1"},
                                 {"allow_suspicious_fixed_string_types", "1"}};
    Arena *arena = workflow->arena;
    Statement creation =
        statement_new(workflow, PHASE_PREPARATION, "prepare", object->subject,
                      SQL_FORMAT(arena, "CREATE ? ? ?",
                                 object->engine ? LITERAL("TABLE") : LITERAL("MATERIALIZED VIEW"),
                                 target_table(catalog, object->name), object->definition));
    creation.step.doing = text_format(arena, "create the work object for '%s'", object->subject);
    creation.settings = (Settings){any_type, COUNT(any_type), COUNT(any_type)};
    creation.grants =
        (Grants){object->engine ? MAY_USE_TABLE | MAY_DROP_TABLE : MAY_CREATE_VIEW | MAY_DROP_VIEW,
                 object->name, object->engine};
    workflow_add(workflow, creation);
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
    EACH(i, objects)
        add_creation(workflow, plan->catalog, &objects.items[i]);
}

void add_loads(Workflow *workflow, const BackfillPlan *plan)
{
    EACH(i, plan->files) {
        if (plan->files.items[i]->state == FILE_NEW)
            add_load(workflow, plan, plan->files.items[i]);
    }
}

static void add_work_drop(Workflow *workflow, const Catalog *catalog, const char *name,
                          const char *subject)
{
    Statement drop = statement_new(workflow, PHASE_FINALIZATION, "drop_work_for", subject,
                                   drop_sql(workflow->arena, target_table(catalog, name), false));
    drop.settings = work_drop_settings;
    drop.is_bookkeeping = true;
    workflow_add(workflow, drop);
}

void add_copy_drops(Workflow *workflow, const BackfillPlan *plan)
{
    WorkObjects objects = work_objects(plan);
    for (size_t i = objects.count; i-- > 0;)
        add_work_drop(workflow, plan->catalog, objects.items[i].name, objects.items[i].subject);
}

void add_leftover_drops(Workflow *workflow, const Catalog *catalog)
{
    for (int are_views = 1; are_views >= 0; are_views--) {
        EACH(i, catalog->relations.entries) {
            const Relation *relation = catalog->relations.entries.items[i].value;
            if (relation->engine && (relation->query != NULL) == are_views &&
                (text_starts_with(relation->name, COPY_PREFIX) ||
                 text_equal(relation->name, SWAP_RECORD)))
                add_work_drop(workflow, catalog, relation->name, "leftover");
        }
    }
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

Sql copies_partitions_sql(const BackfillPlan *plan, size_t place)
{
    return relation_is(plan->flow.tables.items[place], "Null")
               ? NULL
               : SQL_FORMAT(
                     plan->catalog->arena,
                     "SELECT _partition_id FROM ? GROUP BY _partition_id ORDER BY _partition_id",
                     copy_table(plan, place));
}
