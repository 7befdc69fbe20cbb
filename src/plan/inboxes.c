#include "plan/inboxes.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/ownership.h"
#include "plan/codes.h"
#include "plan/placement.h"
#include "plan/planner.h"
#include "plan/steps.h"
#include "resource/inbox.h"
#include "resource/render.h"

#include <string.h>

bool inbox_is_fed(const Catalog *catalog, const Source *source)
{
    const Relation *view = catalog_relation(catalog, source->kafka.view);
    return view && view->target &&
           view->target ==
               catalog_mentioned(catalog, inbox_name(catalog->arena, source, INBOX_TABLE));
}

const char *inbox_flaw(const Catalog *catalog, const Source *source)
{
    for (InboxPart part = 0; inbox_is_fed(catalog, source) && part < INBOX_PARTS; part++) {
        const char *name = inbox_name(catalog->arena, source, part);
        const Relation *live = catalog_relation(catalog, name);
        if (!live)
            return text_format(catalog->arena, "'%s' is missing", name);
        if (live->absent_on.count > 0)
            return agreement_flaw(catalog->arena, live);
    }
    return NULL;
}

bool inbox_is_urgent(const Catalog *catalog, const Source *source)
{
    const Relation *consumer = catalog_relation(catalog, source->kafka.table);
    if (!consumer)
        return false;
    if (inbox_is_fed(catalog, source))
        return inbox_flaw(catalog, source) || !catalog_metadata(catalog, DEAD_LETTERS_TABLE);
    return source_wants_inbox(source) && consumer->cannot_parse;
}

/* Why the live consumer cannot be replaced by an equal one, or NULL. */
static const char *why_irreplaceable(Arena *arena, const SourcePlan *source_plan)
{
    EACH(i, source_plan->kafka_table->settings) {
        const Setting *live = &source_plan->kafka_table->settings.items[i];
        if (text_equal(live->name, "kafka_keeper_path"))
            return "it keeps its offsets in Keeper";
        if (strstr(live->value, "[HIDDEN]") && !text_equal(live->name, "kafka_broker_list") &&
            !settings_find(&source_plan->source->kafka.settings, live->name))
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

void inbox_choose(Plan *plan, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (!source_wants_inbox(source))
        return;
    bool is_new = !source_plan->kafka_table || source_plan->is_recreated;
    const char *mode = is_new
                           ? ERROR_MODE
                           : settings_find(&source_plan->kafka_table->settings, ERROR_MODE_SETTING);
    source_plan->has_inbox = source_plan->created.count > 0 ? text_equal_any_case(mode, ERROR_MODE)
                                                            : inbox_is_fed(plan->catalog, source);
    /* A working consumer is left alone by a build that has no other business with it. */
    if (source_plan->has_inbox ||
        (!feeds_scope(plan, source) && !inbox_is_urgent(plan->catalog, source)))
        return;
    if (owner_of_source_object(plan->catalog, source_plan->kafka_table, source).kind !=
        OWNER_THIS_PROJECT)
        return;
    const char *reason = why_irreplaceable(plan->arena, source_plan);
    source_plan->is_upgraded = !reason;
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

static Step *add_part(Plan *plan, const SourcePlan *source_plan, InboxPart part, const char *engine)
{
    Render how = plan_render(plan);
    how.engine = engine;
    return add_creation(plan, inbox_name(plan->arena, source_plan->source, part),
                        render_inbox_part(&how, source_plan->source, part));
}

/* Every builder may make a Memory table, since the lock is one. */
void add_inbox(Plan *plan, const SourcePlan *source_plan)
{
    Step *first = add_part(plan, source_plan, INBOX_TABLE, "Null");
    first->kind = STEP_ATTEMPT;
    first->raises = source_flag(plan, source_plan, "null_refused");
    first->warning = "a Memory table takes its place, and holds on to the last batch";
    add_part(plan, source_plan, INBOX_TABLE, "Memory SETTINGS max_rows_to_keep = 1")->only_if =
        first->raises;
    add_part(plan, source_plan, INBOX_LANDING_VIEW, NULL);
    add_part(plan, source_plan, INBOX_UNREADABLE_VIEW, NULL);
}

/* The project's source with the live consumer's group, and any settings that only that one has. */
static Source as_it_is_live(Arena *arena, const SourcePlan *source_plan)
{
    static const char *const fixed[] = {"kafka_broker_list", "kafka_topic_list", "kafka_group_name",
                                        "kafka_format", ERROR_MODE_SETTING};
    const Strings left_out = {(const char **)fixed, .count = COUNT(fixed)};
    Source source = *source_plan->source;
    source.kafka.group = source_plan->subscription.group;
    source.kafka.settings = (Settings){0};
    EACH(i, source_plan->source->kafka.settings)
        PUSH(arena, source.kafka.settings, source_plan->source->kafka.settings.items[i]);
    EACH(i, source_plan->kafka_table->settings) {
        Setting live = source_plan->kafka_table->settings.items[i];
        if (!strings_contain(&left_out, live.name) &&
            !settings_find(&source_plan->source->kafka.settings, live.name))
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

void add_consumer_upgrade(Plan *plan, const SourcePlan *source_plan)
{
    const Source source = as_it_is_live(plan->arena, source_plan);
    const char *refused = source_flag(plan, source_plan, "upgrade_refused");
    size_t first = plan->workflow.steps.count;
    add_consumer_trial(plan, source, refused);
    add_drop(plan, PHASE_FINALIZATION, WORK_PREFIX "consumer");
    add_inbox(plan, source_plan);
    add_consumer_drop(plan, source_plan);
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
