/* Steps for managed sources: creating them, and keeping out of history what Kafka repeats. */
#include "plan/steps.h"

#include "base/text.h"
#include "compile/relation.h"
#include "compile/render.h"
#include "compile/shards.h"
#include "sql/quote.h"
#include "warehouse/agreement.h"
#include "warehouse/claims.h"
#include "warehouse/inspect.h"

#include <string.h>

static Step *add_object(Plan *plan, const Feed *feed, const char *verb, const char *name,
                        char *(*render)(const Render *, const Source *))
{
    Render how = plan_render(plan);
    how.engine = placement_engine(plan, "MergeTree()");
    how.comment = stamp_text(plan->arena, plan->snapshot->claims, name);
    Step *step = add_step(plan, PHASE_PREPARATION, verb, name, render(&how, feed->source));
    how.secrets = SECRETS_REVEALED;
    step->secret_sql = render(&how, feed->source);
    step->doing = text_format(plan->arena, "create '%s'", name);
    return step;
}

/* Once a broker has been silent, the run does not wait for it again. */
static Step *add_broker_step(Plan *plan, const Feed *feed, StepKind kind, const char *verb,
                             const char *doing)
{
    Step *step = add_step(plan, PHASE_PREPARATION, verb, feed->source->name, NULL);
    step->kind = kind;
    step->doing = text_format(plan->arena, "%s '%s'", doing, feed->source->name);
    step->subject = feed->source->name;
    step->subscription = &feed->subscription;
    step->unless = step->raises = source_flag(plan, feed, "broker_silent");
    return step;
}

/* A table that is detached can be neither dropped nor created. */
static void add_attachment_where_present(Plan *plan, const Feed *feed)
{
    const Cluster *cluster = plan->snapshot->topology.cluster;
    const Relation *table = feed->kafka_table;
    Step *step = add_step(plan, PHASE_PREPARATION, "attach", table->name,
                          SQL_FORMAT(plan->arena, "ATTACH TABLE IF NOT EXISTS ?",
                                     RAW(plan_table(plan, table->name))));
    for (size_t i = 0; table->absent_on.count > 0 && i < cluster->nodes.count; i++) {
        if (!strings_contain(&table->absent_on, cluster->nodes.items[i].address))
            PUSH(plan->arena, step->only_on, cluster->nodes.items[i].address);
    }
}

/* Dropping a Kafka table ends its cycle as cleanly as a pause does. */
static void add_consumer_drop(Plan *plan, const Feed *feed)
{
    if (feed->kafka_table->is_detached)
        add_attachment_where_present(plan, feed);
    add_drop(plan, PHASE_PREPARATION, feed->source->kafka.table);
}

/* Before the landing table exists, so that a run which dies in between rewinds again. */
static void add_rewind(Plan *plan, Feed *feed)
{
    /* One that is recreated may be missing on a node, and then cannot be attached there. */
    if (feed->is_recreated)
        add_consumer_drop(plan, feed);
    else if (feed->kafka_table)
        add_detachment(plan, feed); /* a group's offsets move only while it has no member */
    const char *brokers = feed->subscription.broker_list;
    const char *doing = text_format(plan->arena, "ask Kafka at %s about source",
                                    strchr(brokers, '@') ? MASK : brokers);
    add_broker_step(plan, feed, STEP_REWIND, "rewind", doing)->warning =
        "the build goes on; ClickHouse reads the topic as soon as it can, from the group's "
        "committed offsets if there are any";
    if (feed->kafka_table && !feed->is_recreated)
        add_attachment(plan, feed);
}

static void add_mending(Plan *plan, const Feed *feed)
{
    const Relation *landing = feed->landing_table;
    Render how = plan_render(plan);
    how.engine = landing->engine_sql;
    how.comment = landing->comment;
    add_missing_copies(plan, landing, render_landing_table(&how, feed->source));
    if (agreement_all_flaw(plan->snapshot, landing->name, landing->name))
        add_all_table(plan, PHASE_PREPARATION, landing->name);
}

void add_source_preparation(Plan *plan, Feed *feed)
{
    const Source *source = feed->source;
    if (feed->landing_table)
        add_mending(plan, feed);
    if (feed->kafka_table && feed->landing_table)
        return;
    if (feed->landing_view)
        add_drop(plan, PHASE_PREPARATION, source->kafka.view);
    if (!feed->landing_table)
        add_rewind(plan, feed);
    if (!feed->kafka_table)
        add_object(plan, feed, "prepare_source", source->kafka.table, render_kafka_table);
    if (!feed->landing_table) {
        add_object(plan, feed, "prepare_source", source->relation, render_landing_table);
        add_all_table(plan, PHASE_PREPARATION, source->relation);
    }
}

void add_source_recreation(Plan *plan, const Feed *feed)
{
    const Source *source = feed->source;
    if (feed->landing_table)
        add_consumer_drop(plan, feed); /* else the rewind has done that */
    add_drop(plan, PHASE_PREPARATION, source->kafka.view);
    add_object(plan, feed, "prepare_source", source->kafka.table, render_kafka_table);
}

/* In partition -1, where they cannot be mistaken for messages of the topic. */
static void add_samples(Plan *plan, const Source *source)
{
    add_step(
        plan, PHASE_REALIZATION, "load_samples_of", source->name,
        SQL_FORMAT(plan->arena,
                   "INSERT INTO ? (kafka_value, kafka_partition, _replay_partition, kafka_offset,\n"
                   "  _replay_offset, kafka_timestamp, _replay_timestamp, kafka_landed_at, "
                   "_replay_landed_at)\n"
                   "WITH [?] AS messages, now64(3) AS t\n"
                   "SELECT message, -1, -1, n - 1, n - 1, t, t, t, t\n"
                   "FROM system.one ARRAY JOIN messages AS message, arrayEnumerate(messages) AS n",
                   RAW(plan_table(plan, source->relation)),
                   RAW(sql_list(plan->arena, SQL_TEXT, &source->kafka.samples))));
}

void add_source_start(Plan *plan, const Feed *feed)
{
    if (feed->loads_samples)
        add_samples(plan, feed->source);
    add_object(plan, feed, "activate_source", feed->source->kafka.view, render_landing_view)
        ->phase = PHASE_REALIZATION;
}

void add_backlog_wait(Plan *plan, const Feed *feed)
{
    Step *step = add_broker_step(plan, feed, STEP_AWAIT_BACKLOG, "await_backlog",
                                 "wait for the backlog of source");
    step->phase = PHASE_STABILIZATION;
    step->warning = "models that join it may miss matches; rebuild them once it has caught up";
    add_catching_up(plan, PHASE_REPLAY, feed->source->relation);
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->feed == feed)
            add_catching_up(plan, PHASE_REPLAY, plan->entries.items[i]->model->relation);
    }
}

static const char *uncommitted_parameter(const Plan *plan, const Feed *feed)
{
    return source_flag(plan, feed, "uncommitted");
}

static Step *add_offset_reading(Plan *plan, const Feed *feed, Phase phase)
{
    Step *step = add_broker_step(plan, feed, STEP_READ_UNCOMMITTED, "read_offsets",
                                 "read the committed offsets of source");
    step->phase = phase;
    step->raises = step->unless = source_flag(plan, feed, "offsets_unknown");
    step->parameter = uncommitted_parameter(plan, feed);
    return step;
}

/* A consumer forgets its errors when it is attached anew. Until it has committed again, the sign
 * that it was stuck is a newest message that has landed more than once. */
void add_stuck_test(Plan *plan, const Feed *feed)
{
    Arena *arena = plan->arena;
    /* With peers the offsets decide, in the pause. That should not wait for a silent broker. */
    if (topology_has_peers(&plan->snapshot->topology)) {
        add_offset_reading(plan, feed, PHASE_PREFLIGHT);
        return;
    }
    const char *has_error = "0", *is_new = "1";
    if (plan->snapshot->sees_consumers) {
        const char *consumers =
            SQL_FORMAT(arena, "system.kafka_consumers WHERE database = ? AND table = ?",
                       TEXT(plan->snapshot->database), TEXT(feed->source->kafka.table));
        has_error = SQL_FORMAT(arena, "(SELECT countIf(? != '')\n  FROM ?)",
                               RAW(CONSUMER_ERROR_SQL), RAW(consumers));
        is_new = SQL_FORMAT(arena, "(SELECT sum(num_commits) = 0 FROM ?)", RAW(consumers));
    }
    const char *landing = plan_table(plan, feed->source->relation);
    Step *step =
        add_step(plan, PHASE_PREFLIGHT, "check_consumer", feed->source->name,
                 SQL_FORMAT(arena,
                            "WITH ? AS has_error,\n  ? AS is_new\n"
                            "SELECT has_error OR count() > uniqExact((_replay_partition, "
                            "_replay_timestamp, kafka_topic))\n"
                            "FROM ? WHERE is_new AND (_replay_partition, _replay_offset) IN\n"
                            "  (SELECT _replay_partition, max(_replay_offset) FROM ? WHERE is_new "
                            "GROUP BY _replay_partition)",
                            RAW(has_error), RAW(is_new), RAW(landing), RAW(landing)));
    step->kind = STEP_TEST;
    step->is_long = true;
    step->raises = source_flag(plan, feed, "stuck");
}

/* A node that was killed, or whose commit met a rebalance, has landed messages that will come
 * again, and no error shows it. The sign is that the last message to land around a partition's
 * committed offset is not below it; one that is only left from before offsets restarted landed
 * earlier. */
static void add_redelivery_test(Plan *plan, const Feed *feed)
{
    Arena *arena = plan->arena;
    const char *landing = feed->source->relation, *parameter = uncommitted_parameter(plan, feed);
    add_catching_up(plan, PHASE_BOUNDARY, landing);
    Step *step = add_step(
        plan, PHASE_BOUNDARY, "check_commits_of", feed->source->name,
        SQL_FORMAT(
            arena,
            "WITH {?:Array(Tuple(Int64, Int64, Int64))} AS due\n"
            "SELECT count() FROM (SELECT _replay_partition FROM ?\n"
            "  WHERE (toInt64(_replay_partition), _replay_offset) IN (SELECT r.1, r.2 + step\n"
            "    FROM system.one ARRAY JOIN arrayFilter(x -> x.2 < x.3, due) AS r\n"
            "    ARRAY JOIN range(-1000, 1000) AS step)\n"
            "  GROUP BY _replay_partition\n"
            "  HAVING argMax(_replay_offset, (_replay_landed_at, _replay_offset))\n"
            "    >= arrayFirst(x -> x.1 = _replay_partition, due).2)",
            RAW(parameter),
            RAW(plan_table(plan, plan->snapshot->topology.cluster ? shards_all_name(arena, landing)
                                                                  : landing))));
    step->kind = STEP_TEST;
    step->nodes = NODES_HOME;
    step->parameter = parameter;
    step->unless = source_flag(plan, feed, "offsets_unknown");
    step->raises = source_flag(plan, feed, "stuck");
}

void add_uncommitted_look_up(Plan *plan, const Feed *feed, size_t wave)
{
    bool has_peers = topology_has_peers(&plan->snapshot->topology), is_needed = false;
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        is_needed |= handover->feed == feed && handover->wave == wave &&
                     (has_peers ? !handover->anchor.is_rebuilt : history_sets_aside(handover));
    }
    if (!is_needed || !feed->landing_table)
        return;
    Step *step = add_offset_reading(plan, feed, PHASE_BOUNDARY);
    if (has_peers)
        add_redelivery_test(plan, feed);
    else
        step->only_if = source_flag(plan, feed, "stuck");
}

/* Grouping by single positions is slow, so a first pass gives each run of 64 offsets one bit mask,
 * in key order and constant memory, and only runs with more rows than bits get a closer look. */
static const char *crowded_runs_query(const Plan *plan, const Handover *handover, const char *rows)
{
    bool has_several_topics = strchr(handover->feed->source->kafka.topic, ',');
    return SQL_FORMAT(
        plan->arena,
        "  SELECT _replay_partition, intDiv(_replay_offset, 64) AS run FROM ?\n"
        "  GROUP BY _replay_partition, run?\n"
        "  HAVING count() > bitCount(groupBitOr(bitShiftLeft(toUInt64(1), bitAnd(_replay_offset, "
        "63))))\n"
        "  SETTINGS optimize_aggregation_in_order = 1",
        RAW(rows), RAW(has_several_topics ? ", kafka_topic" : ""));
}

static const char *repeats_query(const Plan *plan, const Handover *handover)
{
    const char *snapshot = work_table(plan, handover, "snapshot");
    return SQL_FORMAT(
        plan->arena,
        "SELECT DISTINCT _replay_partition, _replay_offset, toUInt8(1) AS is_kept FROM ?\n"
        "WHERE (_replay_partition, intDiv(_replay_offset, 64)) IN (\n?)\n"
        "GROUP BY _replay_partition, _replay_offset, _replay_timestamp, kafka_topic HAVING count() "
        "> 1",
        RAW(snapshot), RAW(crowded_runs_query(plan, handover, snapshot)));
}

/* Kafka may deliver a message again to another shard. The first shard that has it replays it. */
static const char *elsewhere_query(const Plan *plan, const Handover *handover)
{
    const char *snapshots =
        shards_table_function(plan->arena, topology_cluster(&plan->snapshot->topology),
                              plan->snapshot->database, work_name(plan, handover, "snapshot"));
    return SQL_FORMAT(plan->arena,
                      "SELECT DISTINCT " MESSAGE_KEY " AS sent_at FROM ?\n"
                      "WHERE _shard_num < {" PARAMETER_SHARD ":UInt32}\n"
                      "  AND (_replay_partition, intDiv(_replay_offset, 64)) GLOBAL IN (\n?)",
                      RAW(snapshots), RAW(crowded_runs_query(plan, handover, snapshots)));
}

static void add_unknown_offsets_doubt(Plan *plan, Handover *handover)
{
    const Feed *feed = handover->feed;
    add_doubt(
        plan, handover, source_flag(plan, feed, "offsets_unknown"),
        text_format(plan->arena,
                    topology_has_peers(&plan->snapshot->topology)
                        ? "the committed offsets of source '%s' could not be read, so what a "
                          "node had landed and not committed is unknown"
                        : "source '%s' was stuck, and its committed offsets could not be read",
                    feed->source->name));
}

void add_setting_aside(Plan *plan, Handover *handover)
{
    Arena *arena = plan->arena;
    const Anchor *anchor = &handover->anchor;
    const Feed *feed = handover->feed;
    if (feed->source->kind != SOURCE_KAFKA || anchor->is_rebuilt)
        return;
    if (history_sets_aside(handover) || topology_has_peers(&plan->snapshot->topology))
        add_unknown_offsets_doubt(plan, handover);
    /* Whatever was copied from the published table is not left out. */
    if (handover->seed && topology_has_peers(&plan->snapshot->topology))
        add_doubt(plan, handover, source_flag(plan, feed, "stuck"),
                  text_format(arena, "'%s' may hold rows that Kafka will deliver again",
                              handover->seed->anchor.name));
    if (!history_sets_aside(handover)) {
        add_doubt(plan, handover, source_flag(plan, feed, "stuck"),
                  history_stuck_without_offsets(arena, handover));
        return;
    }
    SqlArg partition = NAME(anchor->roles[ROLE_PARTITION]),
           offset = NAME(anchor->roles[ROLE_OFFSET]);
    const char *positions =
        SQL_FORMAT(arena, "SELECT DISTINCT ?, ?, toUInt8(0) AS is_kept FROM ?", partition, offset,
                   RAW(work_table(plan, handover, "snapshot")));
    add_work_table(plan, handover, "aside",
                   anchor->is_landing ? repeats_query(plan, handover)
                                      : SQL_FORMAT(arena, "? LIMIT 0", RAW(positions)));
    if (history_spans_shards(plan, handover))
        add_work_table(plan, handover, "elsewhere", elsewhere_query(plan, handover));
    if (!feed->landing_table)
        return;

    const char *parameter = uncommitted_parameter(plan, feed);
    Step *step = add_step(plan, PHASE_BOUNDARY, "set_aside_uncommitted", anchor->name,
                          SQL_FORMAT(arena,
                                     "INSERT INTO ?\n?\nWHERE arrayExists(r -> toInt64(?) = r.1 "
                                     "AND toInt64(?) >= r.2 AND toInt64(?) < r.3,\n"
                                     "  {?:Array(Tuple(Int64, Int64, Int64))})",
                                     RAW(work_table(plan, handover, "aside")), RAW(positions),
                                     partition, offset, offset, RAW(parameter)));
    step->parameter = parameter;
    step->nodes = NODES_ONE_PER_SHARD;
    step->only_if = source_flag(plan, feed, "stuck");
    step->unless = source_flag(plan, feed, "offsets_unknown");
}
