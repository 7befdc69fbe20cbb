/* Steps for managed sources: creating them and starting them. */
#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "plan/history.h"
#include "plan/inboxes.h"
#include "plan/placement.h"
#include "plan/steps.h"
#include "resource/inbox.h"
#include "resource/kafka_ddl.h"
#include "resource/render.h"
#include "sql/quote.h"

#include <string.h>

Step *add_source_object(Plan *plan, const Source *source, const char *verb, const char *name,
                        char *(*render)(const Render *, const Source *))
{
    Render how = plan_render(plan);
    how.engine = placement_engine(plan, "MergeTree()");
    how.comment = stamp_text(plan->arena, plan->catalog->claims, name);
    Step *step = add_step(plan, PHASE_PREPARATION, verb, name, render(&how, source));
    how.secrets = SECRETS_REVEALED;
    step->secret_sql = render(&how, source);
    step->doing = text_format(plan->arena, "create '%s'", name);
    return step;
}

static void add_consumer(Plan *plan, const SourcePlan *source_plan)
{
    add_source_object(plan, source_plan->source, "prepare_source", source_plan->source->kafka.table,
                      source_plan->has_inbox ? render_inbox_consumer : render_kafka_table);
}

/* Once a broker has been silent, the run does not wait for it again. */
Step *add_broker_step(Plan *plan, const SourcePlan *source_plan, StepKind kind, const char *verb,
                      const char *doing)
{
    Step *step = add_step(plan, PHASE_PREPARATION, verb, source_plan->source->name, NULL);
    step->kind = kind;
    step->doing = text_format(plan->arena, "%s '%s'", doing, source_plan->source->name);
    step->subject = source_plan->source->name;
    step->subscription = &source_plan->subscription;
    step->unless = step->raises = source_flag(plan, source_plan, "broker_silent");
    return step;
}

/* A table that is detached can be neither dropped nor created. */
static void add_attachment_where_present(Plan *plan, const SourcePlan *source_plan)
{
    const Cluster *cluster = plan->catalog->topology.cluster;
    const Relation *table = source_plan->kafka_table;
    Step *step = add_step(plan, PHASE_PREPARATION, "attach", table->name,
                          SQL_FORMAT(plan->arena, "ATTACH TABLE IF NOT EXISTS ?",
                                     RAW(plan_table(plan, table->name))));
    for (size_t i = 0; table->absent_on.count > 0 && i < cluster->nodes.count; i++) {
        if (!strings_contain(&table->absent_on, cluster->nodes.items[i].address))
            PUSH(plan->arena, step->only_on, cluster->nodes.items[i].address);
    }
}

/* Dropping a Kafka table ends its cycle as cleanly as a pause does. */
void add_consumer_drop(Plan *plan, const SourcePlan *source_plan)
{
    if (source_plan->kafka_table->is_detached)
        add_attachment_where_present(plan, source_plan);
    add_drop(plan, PHASE_PREPARATION, source_plan->source->kafka.table);
}

/* Before the landing table exists, so that a run which dies in between rewinds again. */
static void add_rewind(Plan *plan, SourcePlan *source_plan)
{
    /* One that is recreated may be missing on a node, and then cannot be attached there. */
    if (source_plan->is_recreated)
        add_consumer_drop(plan, source_plan);
    else if (source_plan->kafka_table)
        add_detachment(plan, source_plan); /* a group's offsets move only while it has no member */
    const char *brokers = source_plan->subscription.broker_list;
    const char *doing = text_format(plan->arena, "ask Kafka at %s about source",
                                    strchr(brokers, '@') ? MASK : brokers);
    add_broker_step(plan, source_plan, STEP_REWIND, "rewind", doing)->warning =
        "the build goes on; ClickHouse reads the topic as soon as it can, from the group's "
        "committed offsets if there are any";
    if (source_plan->kafka_table && !source_plan->is_recreated)
        add_attachment(plan, source_plan);
}

static void add_mending(Plan *plan, const SourcePlan *source_plan)
{
    const Relation *landing = source_plan->landing_table;
    Render how = plan_render(plan);
    how.engine = landing->engine_sql;
    how.comment = landing->comment;
    add_missing_copies(plan, landing, render_landing_table(&how, source_plan->source));
    if (agreement_all_flaw(plan->catalog, landing->name, landing->name))
        add_all_table(plan, PHASE_PREPARATION, landing->name);
}

static void add_missing_ends(Plan *plan, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (source_plan->landing_view)
        add_drop(plan, PHASE_PREPARATION, source->kafka.view);
    if (!source_plan->landing_table)
        add_rewind(plan, source_plan);
    if (!source_plan->kafka_table)
        add_consumer(plan, source_plan);
    if (!source_plan->landing_table) {
        add_source_object(plan, source, "prepare_source", source->relation, render_landing_table);
        add_all_table(plan, PHASE_PREPARATION, source->relation);
    }
}

/* Whether rows may reach its inbox until its consumer is recreated. */
static bool keeps_feeding_inbox(const Plan *plan, const SourcePlan *source_plan)
{
    return source_plan->kafka_table && source_plan->landing_table &&
           inbox_is_fed(plan->catalog, source_plan->source);
}

void add_source_preparation(Plan *plan, SourcePlan *source_plan)
{
    if (source_plan->landing_table)
        add_mending(plan, source_plan);
    if (!source_plan->kafka_table || !source_plan->landing_table)
        add_missing_ends(plan, source_plan);
    if (source_plan->has_inbox && source_plan->created.count > 0 &&
        !keeps_feeding_inbox(plan, source_plan))
        add_inbox(plan, source_plan);
}

void add_source_recreation(Plan *plan, const SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (source_plan->landing_table)
        add_consumer_drop(plan, source_plan); /* else the rewind has done that */
    add_drop(plan, PHASE_PREPARATION, source->kafka.view);
    add_consumer(plan, source_plan);
    if (source_plan->has_inbox && keeps_feeding_inbox(plan, source_plan))
        add_inbox(plan, source_plan);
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

void add_source_start(Plan *plan, const SourcePlan *source_plan)
{
    if (source_plan->loads_samples)
        add_samples(plan, source_plan->source);
    add_source_object(plan, source_plan->source, "activate_source", source_plan->source->kafka.view,
                      source_plan->has_inbox ? render_inbox_view : render_landing_view)
        ->phase = PHASE_REALIZATION;
}

static void add_wait(Plan *plan, const SourcePlan *source_plan, const char *warning)
{
    Step *step = add_broker_step(plan, source_plan, STEP_AWAIT_BACKLOG, "await_backlog",
                                 "wait for the backlog of source");
    step->phase = PHASE_STABILIZATION;
    step->warning = warning;
}

void add_first_landing(Plan *plan, const SourcePlan *source_plan)
{
    if (source_plan->created.count > 0)
        add_source_start(plan, source_plan);
    add_wait(plan, source_plan,
             "the rest passes through the live views, which stop if one batch spans too many "
             "partitions; 'stb plan' would show that");
}

void add_backlog_wait(Plan *plan, const SourcePlan *source_plan)
{
    add_wait(plan, source_plan,
             "models that join it may miss matches; rebuild them once it has caught up");
    add_catching_up(plan, PHASE_REPLAY, source_plan->source->relation);
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->source_plan == source_plan)
            add_catching_up(plan, PHASE_REPLAY, plan->entries.items[i]->model->relation);
    }
}
