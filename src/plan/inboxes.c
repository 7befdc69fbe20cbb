#include "plan/inboxes.h"

#include "base/text.h"
#include "compile/inbox.h"
#include "plan/codes.h"
#include "plan/ownership.h"
#include "plan/steps.h"
#include "sql/quote.h"
#include "warehouse/agreement.h"

#include <string.h>

bool inbox_is_fed(const Snapshot *snapshot, const Source *source)
{
    const Relation *view = snapshot_relation(snapshot, source->kafka.view);
    return view && view->target &&
           view->target ==
               snapshot_mentioned(snapshot, inbox_name(snapshot->arena, source, INBOX_TABLE));
}

const char *inbox_flaw(const Snapshot *snapshot, const Source *source)
{
    for (InboxPart part = 0; inbox_is_fed(snapshot, source) && part < INBOX_PARTS; part++) {
        const char *name = inbox_name(snapshot->arena, source, part);
        const Relation *live = snapshot_relation(snapshot, name);
        if (!live)
            return text_format(snapshot->arena, "'%s' is missing", name);
        if (live->absent_on.count > 0)
            return agreement_flaw(snapshot->arena, live);
    }
    return NULL;
}

bool inbox_is_urgent(const Snapshot *snapshot, const Source *source)
{
    const Relation *consumer = snapshot_relation(snapshot, source->kafka.table);
    if (!consumer)
        return false;
    if (inbox_is_fed(snapshot, source))
        return inbox_flaw(snapshot, source) || !snapshot_metadata(snapshot, DEAD_LETTERS_TABLE);
    return source_wants_inbox(source) && consumer->cannot_parse;
}

/* Why the live consumer cannot be replaced by an equal one, or NULL. */
static const char *why_irreplaceable(Arena *arena, const Feed *feed)
{
    EACH(i, feed->kafka_table->settings) {
        const Setting *live = &feed->kafka_table->settings.items[i];
        if (text_equal(live->name, "kafka_keeper_path"))
            return "it keeps its offsets in Keeper";
        if (strstr(live->value, "[HIDDEN]") && !text_equal(live->name, "kafka_broker_list") &&
            !settings_find(&feed->source->kafka.settings, live->name))
            return text_format(arena, "its %s is hidden, and the project does not give it",
                               live->name);
    }
    return NULL;
}

static bool feeds_scope(const Plan *plan, const Source *source)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->model->source == source)
            return true;
    }
    return false;
}

void inbox_choose(Plan *plan, Feed *feed)
{
    const Source *source = feed->source;
    if (!source_wants_inbox(source))
        return;
    bool is_new = !feed->kafka_table || feed->is_recreated;
    const char *mode =
        is_new ? ERROR_MODE : settings_find(&feed->kafka_table->settings, ERROR_MODE_SETTING);
    feed->has_inbox = feed->created.count > 0 ? text_equal_any_case(mode, ERROR_MODE)
                                              : inbox_is_fed(plan->snapshot, source);
    /* A working consumer is left alone by a build that has no other business with it. */
    if (feed->has_inbox || (!feeds_scope(plan, source) && !inbox_is_urgent(plan->snapshot, source)))
        return;
    if (owner_of_source_object(plan->snapshot, feed->kafka_table, source).kind !=
        OWNER_THIS_PROJECT)
        return;
    const char *reason = why_irreplaceable(plan->arena, feed);
    feed->is_upgraded = !reason;
    if (reason)
        plan_warn(plan, NULL, CODE_CONSUMER_OUTDATED, source->kafka.table,
                  "a message that is not JSON would stop source '%s', and '%s' cannot be replaced "
                  "by a consumer that sets it aside: %s",
                  source->name, source->kafka.table, reason)
            ->hint = "drop that table and build, which makes it as the project declares it";
}

static Step *add_creation(Plan *plan, const char *name, const char *sql)
{
    Step *step = add_step(plan, PHASE_PREPARATION, "prepare_source", name, sql);
    step->doing = text_format(plan->arena, "create '%s'", name);
    return step;
}

static Step *add_part(Plan *plan, const Feed *feed, InboxPart part, const char *engine)
{
    Render how = plan_render(plan);
    how.engine = engine;
    return add_creation(plan, inbox_name(plan->arena, feed->source, part),
                        render_inbox_part(&how, feed->source, part));
}

/* Every builder may make a Memory table, since the lock is one. */
void add_inbox(Plan *plan, const Feed *feed)
{
    Step *first = add_part(plan, feed, INBOX_TABLE, "Null");
    first->kind = STEP_ATTEMPT;
    first->raises = source_flag(plan, feed, "null_refused");
    first->warning = "a Memory table takes its place, and holds on to the last batch";
    add_part(plan, feed, INBOX_TABLE, "Memory SETTINGS max_rows_to_keep = 1")->only_if =
        first->raises;
    add_part(plan, feed, INBOX_LANDING_VIEW, NULL);
    add_part(plan, feed, INBOX_UNREADABLE_VIEW, NULL);
}

/* The project's source with the live consumer's group, and any settings that only that one has. */
static Source as_it_is_live(Arena *arena, const Feed *feed)
{
    static const char *const fixed[] = {"kafka_broker_list", "kafka_topic_list", "kafka_group_name",
                                        "kafka_format", ERROR_MODE_SETTING};
    const Strings left_out = {(const char **)fixed, .count = COUNT(fixed)};
    Source source = *feed->source;
    source.kafka.group = feed->subscription.group;
    source.kafka.settings = (Settings){0};
    EACH(i, feed->source->kafka.settings)
        PUSH(arena, source.kafka.settings, feed->source->kafka.settings.items[i]);
    EACH(i, feed->kafka_table->settings) {
        Setting live = feed->kafka_table->settings.items[i];
        if (!strings_contain(&left_out, live.name) &&
            !settings_find(&feed->source->kafka.settings, live.name))
            PUSH(arena, source.kafka.settings, live);
    }
    return source;
}

/* A Kafka table without a view reads nothing, so one can be tried beside the live one. */
static void add_consumer_trial(Plan *plan, Source source, const char *refused)
{
    const char *live = source.kafka.table;
    source.kafka.table = WORK_PREFIX "consumer";
    Step *trial =
        add_source_object(plan, &source, "try", source.kafka.table, render_inbox_consumer);
    trial->kind = STEP_ATTEMPT;
    trial->doing = text_format(plan->arena, "replace '%s'", live);
    trial->raises = refused;
    trial->warning = "it stays as it is, so a message that is not JSON would stop the source";
}

/* Nobody asked for the upgrade, so a run that ends in the middle must not leave the source down. */
static void add_completion(Plan *plan, const char *absent, const Step *step)
{
    PUSH(plan->arena, plan->workflow.completions,
         (Setting){absent, step->secret_sql ? step->secret_sql : step->sql});
}

void add_consumer_upgrade(Plan *plan, const Feed *feed)
{
    const Source source = as_it_is_live(plan->arena, feed);
    const char *refused = source_flag(plan, feed, "upgrade_refused");
    size_t first = plan->workflow.steps.count;
    add_consumer_trial(plan, source, refused);
    add_drop(plan, PHASE_FINALIZATION, WORK_PREFIX "consumer");
    add_inbox(plan, feed);
    add_consumer_drop(plan, feed);
    const char *consumer = source.kafka.table, *view = source.kafka.view;
    add_completion(plan, consumer, add_drop(plan, PHASE_FINALIZATION, view));
    add_completion(
        plan, consumer,
        add_source_object(plan, &source, "prepare_source", consumer, render_inbox_consumer));
    add_completion(plan, view,
                   add_source_object(plan, &source, "activate_source", view, render_inbox_view));
    for (size_t i = first; i < plan->workflow.steps.count; i++) {
        plan->workflow.steps.items[i]->phase = PHASE_FINALIZATION;
        plan->workflow.steps.items[i]->unless = refused;
    }
}
