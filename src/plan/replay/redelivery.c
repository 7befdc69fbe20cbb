/* Work tables:
 *   aside      (position, message, landed_at, is_kept) for each message at a position that needs a
 *              closer look; `landed_at` is its first delivery
 *   elsewhere  (position, message) for those that an earlier shard has too */
#include "plan/replay/redelivery.h"

#include "base/text.h"
#include "plan/replay/deliveries.h"
#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/consumer.h"
#include "plan/steps/notes.h"
#include "plan/steps/placement.h"
#include "resource/all_table.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

#include <string.h>

static void add_offset_reading(Plan *plan, const SourcePlan *source_plan, Phase phase,
                               BrokerTask task)
{
    add_broker_step(plan, source_plan, "read_offsets", "read the committed offsets of source",
                    (BrokerStep){.step.phase = phase,
                                 .task = task,
                                 .keeps = source_plan->uncommitted,
                                 .failed = source_plan->offsets_unknown});
}

/* A condition on landed rows: they are of a topic that the source reads from now on. */
static Sql is_of_source(Arena *arena, const Source *source)
{
    Strings topics = text_split(arena, source->kafka.topic, ", ");
    return strchr(source->kafka.topic, '^')
               ? LITERAL(IS_DELIVERED)
               : SQL_FORMAT(arena, "kafka_topic IN (?)", sql_texts(arena, &topics));
}

/* A consumer forgets its errors when it is attached anew. Until it has committed again, the sign
 * that it was stuck is that the last message to land in a partition has landed before. A source
 * that goes back to an earlier topic may have left that one stuck, without any sign. */
static Sql stuck_query(const Plan *plan, const SourcePlan *source_plan)
{
    Arena *arena = plan->arena;
    Sql has_error = LITERAL("0"), is_new = LITERAL("1");
    if (plan->catalog->sees_consumers) {
        Sql consumers =
            SQL_FORMAT(arena, "system.kafka_consumers WHERE database = ? AND table = ?",
                       TEXT(plan->catalog->database), TEXT(source_plan->source->kafka.table));
        has_error = SQL_FORMAT(arena, "(SELECT countIf(? != '')\n  FROM ?)",
                               LITERAL(CONSUMER_ERROR_SQL), consumers);
        is_new = SQL_FORMAT(arena, "(SELECT sum(num_commits) = 0 FROM ?)", consumers);
    }
    Sql rows = SQL_FORMAT(arena, "? WHERE ?", plan_table(plan, source_plan->source->relation),
                          is_of_source(arena, source_plan->source));
    if (strings_contain(&source_plan->drifted_settings, "kafka_topic_list") ||
        strings_contain(&source_plan->drifted_settings, "kafka_broker_list"))
        return SQL_FORMAT(arena, "SELECT ? OR count() > 0 FROM (SELECT 1 FROM ? LIMIT 1)",
                          has_error, rows);
    return SQL_FORMAT(
        arena,
        "WITH ? AS has_error,\n  ? AS is_new\n"
        "SELECT has_error OR uniqExact(kafka_topic, " POSITION ", " SENT_AT ",\n"
        "  _replay_landed_at) > uniqExact(kafka_topic, " POSITION ", " SENT_AT ")\n"
        "FROM ? AND is_new AND (" POSITION ") IN\n"
        "  (SELECT _replay_partition, argMax(_replay_offset, (_replay_landed_at, _replay_offset))\n"
        "  FROM ? AND is_new GROUP BY kafka_topic, _replay_partition)",
        has_error, is_new, rows, rows);
}

void add_stuck_test(Plan *plan, const SourcePlan *source_plan)
{
    add_recent_failure_test(plan, source_plan);
    /* With peers the offsets decide, in the pause. That should not wait for a silent broker. */
    if (topology_has_peers(&plan->catalog->topology)) {
        add_offset_reading(plan, source_plan, PHASE_PREFLIGHT, BROKER_READ_UNCOMMITTED);
        return;
    }
    Statement test = plan_statement(plan, PHASE_PREFLIGHT, "check_consumer",
                                    source_plan->source->name, stuck_query(plan, source_plan));
    test.is_long = true;
    workflow_add_test(&plan->workflow, test, source_plan->stuck);
}

/* Sets `stuck` if, among the landed offsets around a partition's committed one, the one that the
 * aggregate `offset` picks is not below it. */
static void add_redelivery_test(Plan *plan, const SourcePlan *source_plan, const char *verb,
                                Sql offset)
{
    Arena *arena = plan->arena;
    const char *landing = source_plan->source->relation;
    Statement test = plan_statement(
        plan, PHASE_BOUNDARY, verb, source_plan->source->name,
        SQL_FORMAT(
            arena,
            "WITH {?:" UNCOMMITTED_TYPE "} AS due\n"
            "SELECT count() FROM (SELECT _replay_partition FROM ?\n"
            "  WHERE (kafka_topic, " POSITION ") IN (SELECT r.1, r.2, r.3 + step\n"
            "    FROM system.one ARRAY JOIN due AS r ARRAY JOIN range(-1000, 1000) AS step)\n"
            "  GROUP BY kafka_topic, _replay_partition\n"
            "  HAVING ?\n"
            "    >= arrayFirst(x -> x.1 = kafka_topic AND x.2 = _replay_partition, due).3)",
            NAME(source_plan->uncommitted->name),
            plan_table(plan,
                       plan->catalog->topology.cluster ? shards_all_name(arena, landing) : landing),
            offset));
    test.nodes = NODES_HOME;
    test.parameter = source_plan->uncommitted;
    UNLESS(&plan->workflow, source_plan->offsets_unknown)
        workflow_add_test(&plan->workflow, test, source_plan->stuck);
}

void add_uncommitted_look_up(Plan *plan, const SourcePlan *source_plan, size_t wave)
{
    bool is_replayed = false, sets_aside = topology_has_peers(&plan->catalog->topology);
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (handover->source_plan != source_plan || handover->wave != wave)
            continue;
        is_replayed |= !handover->anchor.is_rebuilt;
        sets_aside |= history_sets_aside(handover);
    }
    if (!is_replayed || !source_plan_has_history(source_plan))
        return;
    add_commit_test(plan, source_plan);
    if (sets_aside) {
        WHEN(&plan->workflow, source_plan->stuck)
            add_offset_reading(plan, source_plan, PHASE_BOUNDARY, BROKER_READ_REDELIVERIES);
    }
}

/* A WITH clause that defines `is_due` for the rows of `landing`: Kafka will deliver it again.
 * Offsets alone cannot say so, since the topic may have been replaced. So the broker's own next
 * messages are looked for among the rows, and only what has landed since one of them counts. A row
 * is such a message if it has its timestamp, or else its bytes and did not land before it was sent.
 */
static Sql due_clause(const Plan *plan, const SourcePlan *source_plan, Sql landing)
{
    return SQL_FORMAT(
        plan->arena,
        "WITH next_messages AS (\n"
        "  SELECT r.1 AS kafka_topic, r.2 AS _replay_partition, m.1 AS _replay_offset,\n"
        "    m.2 AS sent_at, m.3 AS digest\n"
        "  FROM system.one ARRAY JOIN {?:" UNCOMMITTED_TYPE "} AS r ARRAY JOIN r.5 AS m),\n"
        "(SELECT groupArray((kafka_topic, _replay_partition, first, since)) FROM (\n"
        "  SELECT kafka_topic, _replay_partition, min(_replay_offset) AS first,\n"
        "    min(_replay_landed_at) AS since\n"
        "  FROM (SELECT * FROM ? WHERE (" POSITION ") IN (SELECT " POSITION
        " FROM next_messages))\n"
        "    AS landed ALL INNER JOIN next_messages USING (kafka_topic, " POSITION ")\n"
        "  WHERE " SENT_AT " = sent_at\n"
        "    OR (lower(left(hex(SHA256(kafka_value)), " STAMP_DIGITS ")) = digest\n"
        "      AND toUnixTimestamp64Milli(_replay_landed_at) >= sent_at)\n"
        "  GROUP BY kafka_topic, _replay_partition)) AS due,\n"
        "arrayExists(d -> kafka_topic = d.1 AND _replay_partition = d.2 AND _replay_offset >= d.3\n"
        "  AND _replay_landed_at >= d.4, due) AS is_due\n",
        NAME(source_plan->uncommitted->name), landing);
}

/* The rows of "aside" for the messages of `rows` at `positions`, a query. */
static Sql messages_query(Arena *arena, Sql rows, Sql positions, Sql is_kept)
{
    return SQL_FORMAT(arena,
                      "SELECT " POSITION ", " MESSAGE_HASH " AS message,\n"
                      "  min(_replay_landed_at) AS landed_at, toUInt8(?) AS is_kept\n"
                      "FROM ? WHERE (" POSITION ") IN (\n?)\nGROUP BY " POSITION ", message",
                      is_kept, rows, positions);
}

/* A model's table cannot tell the messages at a position apart. So a position is kept if the
 * landing table has another message there that would be taken for the one that is due. */
static Sql positions_query(Arena *arena, const Anchor *anchor, Sql landing)
{
    Sql is_earlier =
        anchor_locates_rows(arena, anchor, ROLE_LANDED_AT)
            ? history_landed_before(arena, LITERAL("arrayMin(arrayMap(d -> d.4, due))"))
            : LITERAL("0");
    return SQL_FORMAT(arena,
                      "SELECT " POSITION ", '', minIf(_replay_landed_at, is_due),\n"
                      "  max(NOT is_due AND NOT ?)\n"
                      "FROM ? WHERE (" POSITION ") IN (SELECT " POSITION " FROM ? WHERE is_due)\n"
                      "GROUP BY " POSITION,
                      is_earlier, landing, landing);
}

static Statement shard_statement(Plan *plan, const Handover *handover, const char *verb, Sql sql)
{
    Statement statement = plan_statement(plan, PHASE_BOUNDARY, verb, handover->anchor.name, sql);
    statement.nodes = NODES_ONE_PER_SHARD;
    return statement;
}

static void add_ambiguity_test(Plan *plan, Handover *handover)
{
    const Condition *shared = handover_condition(plan, handover, "positions_shared");
    Sql sql = SQL_FORMAT(plan->arena, "SELECT countIf(is_kept) FROM ?",
                         work_table(plan, handover, "aside"));
    workflow_add_test(&plan->workflow, shard_statement(plan, handover, "check_positions_of", sql),
                      shared);
    handover_add_risk(
        plan, handover, shared,
        text_format(plan->arena,
                    "'%s' cannot tell what Kafka will deliver again from other messages at "
                    "the same offsets",
                    handover->anchor.name));
}

/* The model took every try of the batch. If that does not come again, as when the topic has been
 * replaced, nothing leaves its repeats out. */
static void add_leftover_test(Plan *plan, Handover *handover, Sql landing)
{
    Sql rows = history_unbounded(plan, handover, handover->roots.items[0]->model, false);
    const Condition *repeats_left = handover_condition(plan, handover, "repeats_left");
    Statement test = shard_statement(plan, handover, "find_repeats_in",
                                     deliveries_held_twice(plan->arena, rows, landing));
    test.is_long = true;
    workflow_add_test(&plan->workflow, test, repeats_left);
    handover_add_risk(plan, handover, repeats_left,
                      text_format(plan->arena, "'%s' may hold repeated rows, which were copied",
                                  handover->anchor.name));
}

/* The tables of later waves are filled from these, and so lack the same messages. */
void add_redelivery_note(Plan *plan, const Handover *handover)
{
    TableNotes tables = {0};
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->root && plan_first_handover(plan, entry) == handover)
            PUSH(plan->arena, tables, (TableNote){entry->model->relation, ""});
    }
    add_notes(plan, NOTE_AWAITS_REDELIVERY, &tables, handover->source_plan->offsets_unknown);
}

static void add_uncommitted(Plan *plan, Handover *handover)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor;
    Sql landing = anchor->is_landing ? work_table(plan, handover, "snapshot")
                                     : plan_table(plan, handover->source_plan->source->relation);
    Sql positions = SQL_FORMAT(arena, "  SELECT " POSITION " FROM ? WHERE is_due", landing);
    Statement insert =
        shard_statement(plan, handover, "set_aside_uncommitted",
                        SQL_FORMAT(arena, "INSERT INTO ?\n??", work_table(plan, handover, "aside"),
                                   due_clause(plan, handover->source_plan, landing),
                                   anchor->is_landing ? messages_query(arena, landing, positions,
                                                                       LITERAL("NOT max(is_due)"))
                                                      : positions_query(arena, anchor, landing)));
    insert.parameter = handover->source_plan->uncommitted;
    insert.is_long = true;
    workflow_add(&plan->workflow, insert);
    if (!anchor->is_landing) {
        add_ambiguity_test(plan, handover);
        add_leftover_test(plan, handover, landing);
    }
}

/* Kafka may deliver a message again to another shard. The first shard that has it replays it. */
static Sql elsewhere_query(const Plan *plan, const Handover *handover)
{
    Sql snapshots =
        shards_table_function(plan->arena, topology_cluster(&plan->catalog->topology),
                              plan->catalog->database, work_name(plan, handover, "snapshot"));
    return SQL_FORMAT(plan->arena,
                      "SELECT DISTINCT " POSITION ", " MESSAGE_HASH " AS message FROM ?\n"
                      "WHERE _shard_num < {" PARAMETER_SHARD ":UInt32} AND " IS_DELIVERED "\n"
                      "  AND (_replay_partition, intDiv(_replay_offset, 64)) GLOBAL IN (\n?)",
                      snapshots, deliveries_shared_runs(plan->arena, snapshots));
}

static void add_risks(Plan *plan, Handover *handover)
{
    const SourcePlan *source_plan = handover->source_plan;
    bool has_peers = topology_has_peers(&plan->catalog->topology);
    handover_add_risk(
        plan, handover, source_plan->offsets_unknown,
        text_format(plan->arena,
                    has_peers
                        ? "the committed offsets of source '%s' could not be read, so what a "
                          "node had landed and not committed is unknown"
                        : "source '%s' was stuck, and its committed offsets could not be read",
                    source_plan->source->name));
    /* Whatever was copied from the published table is not left out. */
    if (handover->copied && has_peers)
        handover_add_risk(plan, handover, source_plan->stuck,
                          text_format(plan->arena,
                                      "'%s' may hold rows that Kafka will deliver again",
                                      handover->copied->anchor.name));
    if (!history_sets_aside(handover))
        handover_add_risk(plan, handover, source_plan->stuck,
                          history_stuck_without_offsets(plan->arena, handover));
}

void add_setting_aside(Plan *plan, Handover *handover)
{
    Arena *arena = plan->arena;
    if (!source_is_managed(handover->source_plan->source) || handover->anchor.is_rebuilt)
        return;
    add_risks(plan, handover);
    if (!history_sets_aside(handover))
        return;

    Sql snapshot = work_table(plan, handover, "snapshot");
    add_work_table(
        plan, handover, "aside",
        handover->anchor.is_landing
            ? messages_query(arena, snapshot, deliveries_repeated_positions(arena, snapshot),
                             LITERAL("1"))
            : LITERAL("SELECT toInt64(0) AS _replay_partition, toInt64(0) AS _replay_offset, '' AS "
                      "message,\n"
                      "  now64(3) AS landed_at, toUInt8(0) AS is_kept LIMIT 0"));
    if (history_spans_shards(plan, handover))
        add_work_table(plan, handover, "elsewhere", elsewhere_query(plan, handover));
    if (!source_plan_has_history(handover->source_plan))
        return;
    WHEN(&plan->workflow, handover->source_plan->stuck) {
        UNLESS(&plan->workflow, handover->source_plan->offsets_unknown)
            add_uncommitted(plan, handover);
        if (!plan->fills_first)
            add_redelivery_note(plan, handover);
    }
}

void add_setting_aside_drops(Plan *plan, const Handover *handover)
{
    if (history_sets_aside(handover))
        add_work_drop(plan, handover, "aside");
    if (history_spans_shards(plan, handover))
        add_work_drop(plan, handover, "elsewhere");
}

/* A node that was killed, or whose commit met a rebalance, has landed messages that will come
 * again, and no error shows it. The sign is that the last message to land is not committed; one
 * that is only left from before offsets restarted landed earlier.
 *
 * After a batch has thrown, the next may be a part of it that passes. Its commit hides the error
 * while the rest has yet to come again, and that rest was not the last to land. */
void add_commit_test(Plan *plan, const SourcePlan *source_plan)
{
    bool has_peers = topology_has_peers(&plan->catalog->topology);
    if (has_peers) {
        add_offset_reading(plan, source_plan, PHASE_BOUNDARY, BROKER_READ_UNCOMMITTED);
        add_catching_up(plan, PHASE_BOUNDARY, source_plan->source->relation);
        add_redelivery_test(plan, source_plan, "check_commits_of",
                            LITERAL("argMax(_replay_offset, (_replay_landed_at, _replay_offset))"));
    }
    if (!plan->catalog->sees_consumers)
        return;
    WHEN(&plan->workflow, source_plan->failed_lately) {
        if (!has_peers)
            add_offset_reading(plan, source_plan, PHASE_BOUNDARY, BROKER_READ_UNCOMMITTED);
        add_redelivery_test(plan, source_plan, "check_failed_batch_of",
                            LITERAL("max(_replay_offset)"));
    }
}
