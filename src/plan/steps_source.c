/* Steps for managed sources: creating them and starting them. */
#include "plan/steps.h"

#include "base/text.h"
#include "compile/inbox.h"
#include "compile/relation.h"
#include "plan/inboxes.h"
#include "sql/quote.h"
#include "warehouse/agreement.h"
#include "warehouse/claims.h"

#include <string.h>

Step *add_source_object(Plan *plan, const Source *source, const char *verb, const char *name,
                        char *(*render)(const Render *, const Source *))
{
    Render how = plan_render(plan);
    how.engine = placement_engine(plan, "MergeTree()");
    how.comment = stamp_text(plan->arena, plan->snapshot->claims, name);
    Step *step = add_step(plan, PHASE_PREPARATION, verb, name, render(&how, source));
    how.secrets = SECRETS_REVEALED;
    step->secret_sql = render(&how, source);
    step->doing = text_format(plan->arena, "create '%s'", name);
    return step;
}

static void add_consumer(Plan *plan, const Feed *feed)
{
    add_source_object(plan, feed->source, "prepare_source", feed->source->kafka.table,
                      feed->has_inbox ? render_inbox_consumer : render_kafka_table);
}

/* Once a broker has been silent, the run does not wait for it again. */
Step *add_broker_step(Plan *plan, const Feed *feed, StepKind kind, const char *verb,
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
void add_consumer_drop(Plan *plan, const Feed *feed)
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

static void add_missing_ends(Plan *plan, Feed *feed)
{
    const Source *source = feed->source;
    if (feed->landing_view)
        add_drop(plan, PHASE_PREPARATION, source->kafka.view);
    if (!feed->landing_table)
        add_rewind(plan, feed);
    if (!feed->kafka_table)
        add_consumer(plan, feed);
    if (!feed->landing_table) {
        add_source_object(plan, source, "prepare_source", source->relation, render_landing_table);
        add_all_table(plan, PHASE_PREPARATION, source->relation);
    }
}

/* Whether rows may reach its inbox until its consumer is recreated. */
static bool keeps_feeding_inbox(const Plan *plan, const Feed *feed)
{
    return feed->kafka_table && feed->landing_table && inbox_is_fed(plan->snapshot, feed->source);
}

void add_source_preparation(Plan *plan, Feed *feed)
{
    if (feed->landing_table)
        add_mending(plan, feed);
    if (!feed->kafka_table || !feed->landing_table)
        add_missing_ends(plan, feed);
    if (feed->has_inbox && feed->created.count > 0 && !keeps_feeding_inbox(plan, feed))
        add_inbox(plan, feed);
}

void add_source_recreation(Plan *plan, const Feed *feed)
{
    const Source *source = feed->source;
    if (feed->landing_table)
        add_consumer_drop(plan, feed); /* else the rewind has done that */
    add_drop(plan, PHASE_PREPARATION, source->kafka.view);
    add_consumer(plan, feed);
    if (feed->has_inbox && keeps_feeding_inbox(plan, feed))
        add_inbox(plan, feed);
}

/* In partition -1, where they cannot be mistaken for messages of the topic. */
static void add_samples(Plan *plan, const Source *source)
{
    static Setting any_partitions = {"max_partitions_per_insert_block", "0"};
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
                   RAW(sql_list(plan->arena, SQL_TEXT, &source->kafka.samples))))
        ->settings = (Settings){&any_partitions, 1, 1};
}

void add_source_start(Plan *plan, const Feed *feed)
{
    if (feed->loads_samples)
        add_samples(plan, feed->source);
    add_source_object(plan, feed->source, "activate_source", feed->source->kafka.view,
                      feed->has_inbox ? render_inbox_view : render_landing_view)
        ->phase = PHASE_REALIZATION;
}

static void add_wait(Plan *plan, const Feed *feed, const char *warning)
{
    Step *step = add_broker_step(plan, feed, STEP_AWAIT_BACKLOG, "await_backlog",
                                 "wait for the backlog of source");
    step->phase = PHASE_STABILIZATION;
    step->warning = warning;
}

void add_first_landing(Plan *plan, const Feed *feed)
{
    if (feed->created.count > 0)
        add_source_start(plan, feed);
    add_wait(plan, feed,
             "the rest passes through the live views, which stop if one batch spans too many "
             "partitions; 'stb plan' would show that");
}

void add_backlog_wait(Plan *plan, const Feed *feed)
{
    add_wait(plan, feed,
             "models that join it may miss matches; rebuild them once it has caught up");
    add_catching_up(plan, PHASE_REPLAY, feed->source->relation);
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->feed == feed)
            add_catching_up(plan, PHASE_REPLAY, plan->entries.items[i]->model->relation);
    }
}
