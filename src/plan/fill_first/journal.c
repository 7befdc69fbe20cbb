/* Work tables, which each node has for itself, since its views see only its own inserts:
 *   journal  the rows that have arrived since the split or the last catch-up. Under an adopted
 *            table, each has the id of its insert and one of its own
 *   batch    the journal's parts, while they are being replayed
 *   taken    for a landing table: (position, message) of what earlier batches held
 *   skip     for an adopted table: the ids of the rows that the snapshot has too; see split.c */
#include "plan/fill_first/journal.h"

#include "base/text.h"
#include "plan/fill_first/shadows.h"
#include "plan/replay/deliveries.h"
#include "plan/replay/fill.h"
#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "resource/all_table.h"
#include "resource/source_kind.h"
#include "workflow/chunks.h"
#include "workflow/recorders.h"

/* What is left after the last round is replayed while readers wait for new rows. */
enum { LITTLE_LEFT = 10 * 1000, MOST_ROUNDS = 10 };

/* An insert into the journal is part of somebody's own, so it must never be refused or slowed. */
#define JOURNAL_SETTINGS                                                                           \
    "non_replicated_deduplication_window = 0, parts_to_delay_insert = 1000000,\n"                  \
    "  parts_to_throw_insert = 1000000, max_parts_in_total = 1000000"

static bool is_adopted(const Handover *handover)
{
    return source_is_adopted(handover->source_plan->source);
}

bool handover_has_journal(const Handover *handover)
{
    return handover_has_history(handover) && handover->method != HANDOVER_STILL;
}

Handovers journals_among(const Plan *plan, const Handovers *handovers, bool are_adopted)
{
    Handovers found = {0};
    EACH(i, *handovers) {
        if (handover_has_journal(handovers->items[i]) &&
            is_adopted(handovers->items[i]) == are_adopted)
            PUSH(plan->arena, found, handovers->items[i]);
    }
    return found;
}

Strings journal_consumers(const Plan *plan, const Handovers *handovers)
{
    Strings consumers = {0};
    EACH(i, *handovers)
        consumers_above(
            plan->arena, &consumers,
            catalog_relation(plan->catalog, handovers->items[i]->source_plan->source->relation));
    return consumers;
}

static Sql journalled_rows(const Plan *plan, const Handover *handover)
{
    return SQL_FORMAT(
        plan->arena, "SELECT ?? FROM ?", anchor_column_list(plan->arena, &handover->anchor),
        is_adopted(handover)
            ? SQL_FORMAT(plan->arena, ", ? AS _stb_query, generateUUIDv4() AS _stb_row",
                         handover_query_id(handover))
            : LITERAL(""),
        plan_table(plan, handover->anchor.name));
}

static void add_empty_table(Plan *plan, const Handover *handover, const char *purpose, Sql storage,
                            Sql query)
{
    Sql sql = SQL_FORMAT(plan->arena, "CREATE TABLE ? ENGINE = MergeTree ?\nEMPTY AS ?",
                         work_table(plan, handover, purpose), storage, query);
    workflow_add(&plan->workflow,
                 work_statement(plan, PHASE_PREPARATION, handover, "create", purpose, sql));
}

static Sql messages_in(const Plan *plan, Sql table)
{
    return SQL_FORMAT(plan->arena, "SELECT " POSITION ", " MESSAGE_HASH " AS message FROM ?",
                      table);
}

void add_journal_tables(Plan *plan, const Handover *handover)
{
    Sql rows = journalled_rows(plan, handover);
    add_empty_table(plan, handover, JOURNAL_PURPOSE,
                    LITERAL("ORDER BY tuple()\nSETTINGS " JOURNAL_SETTINGS), rows);
    add_empty_table(plan, handover, "batch",
                    LITERAL("ORDER BY tuple()\nSETTINGS " JOURNAL_SETTINGS
                            ", max_bytes_to_merge_at_max_space_in_pool = 0"),
                    rows);
    if (handover->anchor.is_landing)
        add_empty_table(plan, handover, "taken", LITERAL("ORDER BY (" POSITION ")"),
                        messages_in(plan, work_table(plan, handover, "batch")));
}

void add_journal_view(Plan *plan, const Handover *handover)
{
    const Source *source = handover->source_plan->source;
    Sql sql = SQL_FORMAT(
        plan->arena, "CREATE MATERIALIZED VIEW ? TO ? AS\n?", work_table(plan, handover, "copier"),
        work_table(plan, handover, JOURNAL_PURPOSE), journalled_rows(plan, handover));
    Statement creation =
        work_statement(plan, PHASE_BOUNDARY, handover, "attach", JOURNAL_PURPOSE, sql);
    if (source_is_managed(source))
        creation.cleanup =
            (Cleanup){CLEANUP_DRAIN, text_format(plan->arena, "%s.%s", plan->catalog->database,
                                                 source->kafka.table)};
    workflow_add(&plan->workflow, creation);
}

/* With SYNC, it would wait for the running inserts. */
void add_journal_view_drop(Plan *plan, const Handover *handover)
{
    Sql sql =
        SQL_FORMAT(plan->arena, "DROP TABLE IF EXISTS ?", work_table(plan, handover, "copier"));
    workflow_add(&plan->workflow, work_statement(plan, PHASE_FINALIZATION, handover, "detach",
                                                 JOURNAL_PURPOSE, sql));
}

void add_journal_drops(Plan *plan, const Handover *handover)
{
    add_work_drop(plan, handover, JOURNAL_PURPOSE);
    add_work_drop(plan, handover, "batch");
    if (handover->anchor.is_landing)
        add_work_drop(plan, handover, "taken");
}

typedef struct {
    const Plan *plan;
    PlanEntries *joined; /* by the Model.index of a root: the roots of what its tree joins */
    bool *is_visited;
    PlanEntries order;
} JoinOrder;

static void visit(JoinOrder *search, PlanEntry *root)
{
    if (search->is_visited[root->model->index])
        return;
    search->is_visited[root->model->index] = true;
    EACH(i, search->joined[root->model->index])
        visit(search, search->joined[root->model->index].items[i]);
    PUSH(search->plan->arena, search->order, root);
}

PlanEntries roots_in_join_order(const Plan *plan)
{
    size_t count = plan->manifest->models.count;
    JoinOrder search = {plan, NEW_ARRAY(plan->arena, PlanEntries, count),
                        .is_visited = NEW_ARRAY(plan->arena, bool, count)};
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        for (size_t j = 0; entry->root && j < entry->model->inputs.count; j++) {
            const Input *input = &entry->model->inputs.items[j];
            const PlanEntry *side = plan_entry(plan, input);
            if (input->kind == EDGE_DRIVING || !side || !side->root)
                continue;
            PlanEntries *joined = &search.joined[plan_first_root(plan, entry)->model->index];
            PlanEntries roots = plan_first_roots(plan, side);
            EACH(k, roots)
                PUSH(plan->arena, *joined, roots.items[k]);
        }
    }
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->root)
            visit(&search, plan_first_root(plan, plan->entries.items[i]));
    }
    return search.order;
}

static Sql on_all_nodes(const Plan *plan, const Handover *handover, const char *purpose)
{
    const Topology *topology = &plan->catalog->topology;
    if (!topology_has_peers(topology))
        return work_table(plan, handover, purpose);
    return SQL_FORMAT(plan->arena, "clusterAllReplicas(?, ?, ?)", TEXT(topology_cluster(topology)),
                      TEXT(plan->catalog->database), TEXT(work_name(plan, handover, purpose)));
}

/* Kafka may deliver a message again, to any node. A delivery counts if it is the first in the
 * batches, and neither the snapshot nor an earlier batch had the message. */
static Sql is_first_delivery(const Plan *plan, const Handover *handover)
{
    Sql is_near = SQL_FORMAT(
        plan->arena, "(" POSITION ") GLOBAL IN (SELECT " POSITION " FROM ? WHERE " IN_CHUNK ")",
        work_table(plan, handover, "batch"));
    return SQL_FORMAT(
        plan->arena,
        "(NOT " IS_DELIVERED " OR (" MESSAGE_HASH ", _replay_landed_at) IN (\n"
        "    SELECT message, min(landed_at) FROM (\n"
        "      SELECT " MESSAGE_HASH " AS message, _replay_landed_at AS landed_at FROM ?\n"
        "      WHERE ?\n"
        "      UNION ALL SELECT " MESSAGE_HASH ", toDateTime64(0, 3) FROM ?\n      WHERE ?\n"
        "      UNION ALL SELECT message, toDateTime64(0, 3) FROM ?\n      WHERE ?)\n"
        "    GROUP BY message))",
        on_all_nodes(plan, handover, "batch"), is_near, on_all_nodes(plan, handover, "snapshot"),
        is_near, on_all_nodes(plan, handover, "taken"), is_near);
}

static Sql batch_chunk(const Plan *plan, const Handover *handover)
{
    Arena *arena = plan->arena;
    SqlBuf rows = {.arena = arena};
    SQL(&rows, "(SELECT ? FROM ?\n  WHERE " IN_CHUNK, anchor_column_list(arena, &handover->anchor),
        work_table(plan, handover, "batch"));
    if (handover->anchor.is_landing)
        SQL(&rows, "\n  AND ?", is_first_delivery(plan, handover));
    if (handover->method == HANDOVER_WITNESS)
        SQL(&rows, "\n  AND _stb_row NOT IN (SELECT _stb_row FROM ?)",
            work_table(plan, handover, "skip"));
    SQL(&rows, ")");
    return sql_built(&rows);
}

static Statement *add_batch_step(Plan *plan, const Handover *handover, const char *verb, Sql sql)
{
    Statement *step = workflow_add(
        &plan->workflow, work_statement(plan, PHASE_REPLAY, handover, verb, "batch", sql));
    step->nodes = NODES_EVERY;
    return step;
}

static const Parameter *add_batch(Plan *plan, const Handover *handover)
{
    add_batch_step(plan, handover, "take",
                   SQL_FORMAT(plan->arena, "ALTER TABLE ? MOVE PARTITION tuple() TO TABLE ?",
                              work_table(plan, handover, JOURNAL_PURPOSE),
                              work_table(plan, handover, "batch")));
    return add_part_listing(plan, work_name(plan, handover, "batch"), handover->anchor.name,
                            NODES_EVERY);
}

static void add_batch_end(Plan *plan, const Handover *handover, const Condition *much_left)
{
    Sql batch = work_table(plan, handover, "batch");
    if (handover->anchor.is_landing)
        add_batch_step(plan, handover, "note",
                       SQL_FORMAT(plan->arena, "INSERT INTO ?\n?",
                                  work_table(plan, handover, "taken"), messages_in(plan, batch)))
            ->is_long = true;
    add_batch_step(plan, handover, "empty", SQL_FORMAT(plan->arena, "TRUNCATE TABLE ?", batch))
        ->settings = work_drop_settings;
    add_shard_test(plan, handover, "measure_journal_of", much_left,
                   SQL_FORMAT(plan->arena, "SELECT count() > ? FROM ?", NUMBER(LITTLE_LEFT),
                              work_table(plan, handover, JOURNAL_PURPOSE)))
        ->statement.nodes = NODES_EVERY;
}

/* A joined table's batch is taken later than its reader's and replayed earlier, so that a row finds
 * every match that it would have found live. */
static void add_round(Plan *plan, const PlanEntries *roots, const Handovers *handovers,
                      const Condition *much_left)
{
    const Parameter **listings = NEW_ARRAY(plan->arena, const Parameter *, plan->snapshot_count);
    bool *is_wanted = NEW_ARRAY(plan->arena, bool, plan->snapshot_count);
    Handovers order = {0};
    EACH(i, *handovers)
        is_wanted[handovers->items[i]->index] = true;
    EACH(i, *roots) {
        Handover *handover = roots->items[i]->handover;
        if (!handover || !is_wanted[handover->index])
            continue;
        is_wanted[handover->index] = false;
        PUSH(plan->arena, order, handover);
    }
    for (size_t i = order.count; i-- > 0;)
        listings[order.items[i]->index] = add_batch(plan, order.items[i]);

    EACH(i, *roots) {
        const Handover *handover = roots->items[i]->handover;
        const Parameter *listing = handover ? listings[handover->index] : NULL;
        if (listing)
            add_replay(plan, (Replay){shadow_of(plan, roots->items[i]), ROWS_CAUGHT_UP,
                                      handover->anchor.name, batch_chunk(plan, handover), listing,
                                      NODES_EVERY, .letters_to = SHADOW_LETTERS});
    }
    for (size_t i = 0; much_left && i < order.count; i++)
        add_batch_end(plan, order.items[i], much_left);
}

void add_catch_up(Plan *plan, const PlanEntries *roots, const Handovers *handovers, bool is_last)
{
    if (handovers->count == 0)
        return;
    if (is_last) {
        add_round(plan, roots, handovers, NULL);
        return;
    }
    const Condition *much_left = condition_new(&plan->workflow, "much_left", NULL);
    RetryStep *rounds = workflow_add_retry(&plan->workflow, much_left, MOST_ROUNDS,
                                           condition_new(&plan->workflow, "never_caught_up", NULL));
    INSIDE(&plan->workflow, &rounds->body)
        add_round(plan, roots, handovers, much_left);
}
