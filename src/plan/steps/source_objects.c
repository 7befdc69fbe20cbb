#include "plan/steps/source_objects.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "catalog/live_table.h"
#include "plan/changes/source_state.h"
#include "plan/steps/common.h"
#include "plan/steps/consumer.h"
#include "plan/steps/placement.h"
#include "resource/inbox.h"
#include "resource/kafka_ddl.h"
#include "resource/render.h"
#include "sql/quote.h"

#include <string.h>

#define TRIAL_CONSUMER WORK_PREFIX "consumer"

static Statement object_statement(Plan *plan, Phase phase, const Source *source, const char *verb,
                                  const char *name, Sql (*render)(const Render *, const Source *))
{
    Render how = plan_render(plan);
    how.engine = placement_engine(plan, "MergeTree()");
    how.comment = stamp_with_ttl(plan->arena, plan->catalog->claims, name, source->kafka.ttl);
    Statement creation = creation_statement(plan, phase, verb, name, render(&how, source));
    how.secrets = SECRETS_REVEALED;
    creation.secret_sql = render(&how, source);
    return creation;
}

static Statement inbox_statement(Plan *plan, Phase phase, const Source *source, InboxPart part,
                                 Sql engine)
{
    Render how = plan_render(plan);
    how.engine = engine;
    return creation_statement(plan, phase, "prepare_source", inbox_name(plan->arena, source, part),
                              render_inbox_part(&how, source, part));
}

/* Creates whichever of its parts are absent. Nothing may be flowing into it. Every builder may make
 * a Memory table, since the lock is one. */
static void add_inbox(Plan *plan, Phase phase, const Source *source)
{
    Workflow *workflow = &plan->workflow;
    const Condition *refused = condition_new(workflow, "null_refused", source->name);
    workflow_add_attempt(
        workflow, inbox_statement(plan, phase, source, INBOX_TABLE, LITERAL("Null")), refused)
        ->warning = "a Memory table takes its place, and holds on to the last batch";
    WHEN(workflow, refused)
        workflow_add(workflow, inbox_statement(plan, phase, source, INBOX_TABLE,
                                               LITERAL("Memory SETTINGS max_rows_to_keep = 1")));
    workflow_add(workflow, inbox_statement(plan, phase, source, INBOX_LANDING_VIEW, NULL));
    workflow_add(workflow, inbox_statement(plan, phase, source, INBOX_UNREADABLE_VIEW, NULL));
}

static Statement *add_consumer(Plan *plan, const SourcePlan *source_plan)
{
    return workflow_add(
        &plan->workflow,
        object_statement(plan, PHASE_PREPARATION, source_plan->source, "prepare_source",
                         source_plan->source->kafka.table,
                         source_plan->has_inbox ? render_inbox_consumer : render_kafka_table));
}

/* Before the landing table exists, so that a run which dies in between rewinds again. */
static void add_rewind(Plan *plan, SourcePlan *source_plan)
{
    /* One that is recreated may be missing on a node, and then cannot be attached there. */
    if (source_plan->is_recreated)
        add_consumer_drop(plan, PHASE_PREPARATION, source_plan);
    else if (source_plan->kafka_table)
        add_detachment(plan, source_plan); /* a group's offsets move only while it has no member */
    const char *brokers = source_plan->subscription.broker_list;
    const char *doing = text_format(plan->arena, "ask Kafka at %s about source",
                                    strchr(brokers, '@') ? MASK : brokers);
    const char *warning =
        "the build goes on; ClickHouse reads the topic as soon as it can, from the group's "
        "committed offsets if there are any";
    add_broker_step(plan, source_plan, "rewind", doing,
                    (BrokerStep){.step.phase = PHASE_PREPARATION,
                                 .task = BROKER_REWIND,
                                 .failed = source_plan->broker_silent,
                                 .warning = warning});
    if (source_plan->kafka_table && !source_plan->is_recreated)
        add_attachment(plan, source_plan);
}

static void add_mending(Plan *plan, const SourcePlan *source_plan)
{
    const Relation *landing = source_plan->landing_table;
    Render how = plan_render(plan);
    how.engine = sql_parsed(landing->engine_sql);
    how.comment = landing->comment;
    /* A replica must be stored as the others are, whatever a new table would get. */
    TableSpec spec = landing_table_spec(plan->arena, source_plan->source);
    TableSpec live = live_table_spec(plan->arena, landing, &spec);
    spec.columns = live.columns;
    spec.partition_by = live.partition_by;
    spec.settings = live.settings;
    add_missing_copies(plan, landing, render_table(&how, landing->name, spec));
    if (agreement_all_flaw(plan->catalog, landing->name, landing->name))
        add_all_table(plan, PHASE_PREPARATION, landing->name);
}

static void add_missing_ends(Plan *plan, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (source_plan->landing_view)
        add_drop(&plan->workflow, plan->catalog, PHASE_PREPARATION, source->kafka.view);
    if (!source_plan->landing_table)
        add_rewind(plan, source_plan);
    if (!source_plan->kafka_table)
        add_consumer(plan, source_plan);
    if (!source_plan->landing_table) {
        workflow_add(&plan->workflow,
                     object_statement(plan, PHASE_PREPARATION, source, "prepare_source",
                                      source->relation, render_landing_table));
        add_all_table(plan, PHASE_PREPARATION, source->relation);
    }
}

/* Whether rows may reach its inbox until its consumer is recreated. */
static bool keeps_feeding_inbox(const Plan *plan, const SourcePlan *source_plan)
{
    return source_plan->kafka_table && source_plan->landing_table &&
           inbox_is_fed(plan->catalog, source_plan->source);
}

/* A Kafka table without a view reads nothing, so one can be tried beside the live one. */
static Statement consumer_trial(Plan *plan, Phase phase, Source source)
{
    const char *live = source.kafka.table;
    source.kafka.table = TRIAL_CONSUMER;
    Statement trial =
        object_statement(plan, phase, &source, "try", source.kafka.table, render_inbox_consumer);
    trial.step.doing = text_format(plan->arena, "replace '%s'", live);
    return trial;
}

static void add_consumer_trial(Plan *plan, const Source *source)
{
    workflow_add(&plan->workflow, consumer_trial(plan, PHASE_PREPARATION, *source));
    add_drop(&plan->workflow, plan->catalog, PHASE_PREPARATION, TRIAL_CONSUMER);
}

void add_source_preparation(Plan *plan, SourcePlan *source_plan)
{
    /* The server may refuse a field's type, and should do so before the live consumer is gone. */
    if (source_plan->is_recreated && source_plan->source->kafka.decoding.fields.count > 0)
        add_consumer_trial(plan, source_plan->source);
    if (source_plan->landing_table)
        add_mending(plan, source_plan);
    if (!source_plan->kafka_table || !source_plan->landing_table)
        add_missing_ends(plan, source_plan);
    if (source_plan->has_inbox && source_plan->created.count > 0 &&
        !keeps_feeding_inbox(plan, source_plan))
        add_inbox(plan, PHASE_PREPARATION, source_plan->source);
}

static void add_recreation(Plan *plan, const SourcePlan *source_plan, Cleanup cleanup)
{
    const Source *source = source_plan->source;
    if (source_plan->landing_table)
        add_consumer_drop(plan, PHASE_PREPARATION, source_plan); /* else the rewind has done that */
    add_drop(&plan->workflow, plan->catalog, PHASE_PREPARATION, source->kafka.view)->cleanup =
        cleanup;
    add_consumer(plan, source_plan)->cleanup = cleanup;
    if (!source_plan->has_inbox || !keeps_feeding_inbox(plan, source_plan))
        return;
    /* An earlier release's view leaves headers and binary keys out of the dead letters. */
    const char *name = inbox_name(plan->arena, source, INBOX_UNREADABLE_VIEW);
    const Relation *view = catalog_relation(plan->catalog, name);
    if (source->kafka.decoding.fields.count > 0 && view &&
        !strstr(view->definition, "kafka_key_hex"))
        add_drop(&plan->workflow, plan->catalog, PHASE_PREPARATION, name);
    add_inbox(plan, PHASE_PREPARATION, source);
}

void add_source_recreation(Plan *plan, const SourcePlan *source_plan)
{
    add_recreation(plan, source_plan, (Cleanup){0});
}

/* In partition -1, where they cannot be mistaken for messages of the topic. */
static void add_samples(Plan *plan, const Source *source)
{
    static Setting any_partitions = {"max_partitions_per_insert_block", "0"};
    Statement insert = plan_statement(
        plan, PHASE_REALIZATION, "load_samples_of", source->name,
        SQL_FORMAT(plan->arena,
                   "INSERT INTO ? (kafka_value, kafka_partition, _replay_partition, kafka_offset,\n"
                   "  _replay_offset, kafka_timestamp, _replay_timestamp, kafka_landed_at, "
                   "_replay_landed_at)\n"
                   "WITH [?] AS messages, now64(3) AS t\n"
                   "SELECT message, -1, -1, n - 1, n - 1, t, t, t, t\n"
                   "FROM system.one ARRAY JOIN messages AS message, arrayEnumerate(messages) AS n",
                   plan_table(plan, source->relation),
                   sql_texts(plan->arena, &source->kafka.samples)));
    insert.settings = (Settings){&any_partitions, 1, 1};
    workflow_add(&plan->workflow, insert);
}

Statement *add_source_start(Plan *plan, const SourcePlan *source_plan)
{
    if (source_plan->loads_samples)
        add_samples(plan, source_plan->source);
    return workflow_add(
        &plan->workflow,
        object_statement(plan, PHASE_REALIZATION, source_plan->source, "activate_source",
                         source_plan->source->kafka.view,
                         source_plan->has_inbox ? render_inbox_view : render_landing_view));
}

/* Two tables cannot share a path in Keeper, so such a consumer has no trial. */
void add_consumer_renewal(Plan *plan, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (source_plan->is_recreated && source->kafka.decoding.fields.count == 0 &&
        !settings_find(&source->kafka.settings, "kafka_keeper_path"))
        add_consumer_trial(plan, source);
    add_source_preparation(plan, source_plan);
    if (source_plan->is_recreated)
        add_recreation(plan, source_plan, (Cleanup){CLEANUP_SEND, source->kafka.table});
    add_source_start(plan, source_plan)->cleanup = (Cleanup){CLEANUP_SEND, source->kafka.view};
}

static void add_wait(Plan *plan, const SourcePlan *source_plan, const char *warning)
{
    add_broker_step(plan, source_plan, "await_backlog", "wait for the backlog of source",
                    (BrokerStep){.step.phase = PHASE_STABILIZATION,
                                 .task = BROKER_AWAIT_BACKLOG,
                                 .failed = source_plan->broker_silent,
                                 .warning = warning});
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

/* The project's source with the live consumer's group, and any settings that only that one has. */
static Source as_it_is_live(Arena *arena, const SourcePlan *source_plan)
{
    static const char *const fixed[] = {"kafka_broker_list", "kafka_topic_list", "kafka_group_name",
                                        "kafka_format", ERROR_MODE_SETTING};
    const Strings left_out = {(const char **)fixed, .count = COUNT(fixed)};
    Source source = *source_plan->source;
    const Settings of_format = consumer_format_settings(arena, &source, NULL);
    source.kafka.group = source_plan->subscription.group;
    source.kafka.settings = (Settings){0};
    EACH(i, source_plan->source->kafka.settings)
        PUSH(arena, source.kafka.settings, source_plan->source->kafka.settings.items[i]);
    EACH(i, source_plan->kafka_table->settings) {
        Setting live = source_plan->kafka_table->settings.items[i];
        if (!strings_contain(&left_out, live.name) && !settings_find(&of_format, live.name) &&
            !settings_find(&source_plan->source->kafka.settings, live.name))
            PUSH(arena, source.kafka.settings, live);
    }
    return source;
}

/* Nobody asked for the upgrade, so a run that ends in the middle must not leave the source down. */
static void add_consumer_replacement(Plan *plan, const SourcePlan *source_plan,
                                     const Source *source)
{
    Workflow *workflow = &plan->workflow;
    const char *consumer = source->kafka.table, *view = source->kafka.view;
    add_consumer_drop(plan, PHASE_FINALIZATION, source_plan);
    add_drop(workflow, plan->catalog, PHASE_FINALIZATION, view)->cleanup =
        (Cleanup){CLEANUP_SEND, consumer};
    workflow_add(workflow, object_statement(plan, PHASE_FINALIZATION, source, "prepare_source",
                                            consumer, render_inbox_consumer))
        ->cleanup = (Cleanup){CLEANUP_SEND, consumer};
    workflow_add(workflow, object_statement(plan, PHASE_FINALIZATION, source, "activate_source",
                                            view, render_inbox_view))
        ->cleanup = (Cleanup){CLEANUP_SEND, view};
}

void add_consumer_upgrade(Plan *plan, const SourcePlan *source_plan)
{
    Workflow *workflow = &plan->workflow;
    const Source source = as_it_is_live(plan->arena, source_plan);
    const Condition *refused = condition_new(workflow, "upgrade_refused", source.name);
    workflow_add_attempt(workflow, consumer_trial(plan, PHASE_FINALIZATION, source), refused)
        ->warning = "it stays as it is, so a message that is not JSON would stop the source";
    UNLESS(workflow, refused) {
        add_drop(workflow, plan->catalog, PHASE_FINALIZATION, TRIAL_CONSUMER);
        add_inbox(plan, PHASE_FINALIZATION, &source);
        add_consumer_replacement(plan, source_plan, &source);
    }
}
