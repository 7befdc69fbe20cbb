/* The sources behind the scope, and how the managed ones differ from the project. */
#include "plan/planner.h"

#include "base/text.h"
#include "compile/render.h"
#include "plan/inboxes.h"
#include "plan/staging.h"
#include "sql/canonical.h"
#include "warehouse/agreement.h"

#include <string.h>

Feed *feed_of(const Plan *plan, const Source *source)
{
    EACH(i, plan->feeds) {
        if (plan->feeds.items[i]->source == source)
            return plan->feeds.items[i];
    }
    return NULL;
}

Feed *feed_leader(Feed *feed)
{
    while (feed->leader)
        feed = feed->leader;
    return feed;
}

void feed_join(Feed *a, Feed *b)
{
    if (a && b && feed_leader(a) != feed_leader(b))
        feed_leader(b)->leader = feed_leader(a);
}

bool feed_has_history(const Feed *feed)
{
    return feed->landing_table || feed->lands_first;
}

bool feed_is_flowing(const Feed *feed, size_t wave)
{
    return feed->source->kind == SOURCE_KAFKA &&
           (feed->created.count == 0 || feed->lands_first || wave > feed->start_wave);
}

/* The server hides secrets, so a hidden value has to count as equal. */
static bool setting_differs(const Relation *table, const char *name, const char *declared)
{
    const char *live = settings_find(&table->settings, name);
    return !live || !(setting_values_equal(live, declared) || strstr(live, "[HIDDEN]"));
}

Strings feed_drifted_settings(const Plan *plan, const Source *source)
{
    Strings drifted = {0};
    const Relation *table = snapshot_relation(plan->snapshot, source->kafka.table);
    if (source->kind != SOURCE_KAFKA || !relation_is(table, "Kafka"))
        return drifted;
    const Setting fixed[] = {{"kafka_broker_list", source->kafka.broker_list},
                             {"kafka_topic_list", source->kafka.topic},
                             {"kafka_format", source->kafka.format}};
    for (size_t i = 0; i < COUNT(fixed) + source->kafka.settings.count; i++) {
        Setting setting =
            i < COUNT(fixed) ? fixed[i] : source->kafka.settings.items[i - COUNT(fixed)];
        if (setting_differs(table, setting.name, setting.value))
            PUSH(plan->arena, drifted, setting.name);
    }
    return drifted;
}

bool feed_lacks_objects(const Plan *plan, const Source *source)
{
    return source->kind == SOURCE_KAFKA &&
           !(snapshot_relation(plan->snapshot, source->kafka.table) &&
             snapshot_relation(plan->snapshot, source->relation) &&
             snapshot_relation(plan->snapshot, source->kafka.view));
}

bool feed_starts_over(const Plan *plan, const Model *model)
{
    const Source *source = model->driving ? model->driving->source : NULL;
    return source && source->kind == SOURCE_KAFKA &&
           !snapshot_relation(plan->snapshot, source->relation);
}

/* The first way in which the live landing table is not what we would create, or NULL. */
static const char *find_column_difference(Arena *arena, const Source *source, const Relation *live)
{
    EACH(i, source->columns) {
        const Column *wanted = &source->columns.items[i];
        if (i >= live->columns.count)
            return text_format(arena, "it lacks the column '%s'", wanted->name);
        const LiveColumn *found = &live->columns.items[i];
        if (!text_equal(found->name, wanted->name) || !sql_types_equal(found->type, wanted->type))
            return text_format(arena, "its column %zu is '%s %s', not '%s %s'", i + 1, found->name,
                               found->type, wanted->name, wanted->type);
    }
    if (live->columns.count > source->columns.count)
        return text_format(arena, "it has an extra column '%s'",
                           live->columns.items[source->columns.count].name);
    return NULL;
}

static void refuse_object(Diags *diags, const Source *source, const char *name, const char *problem)
{
    Diag *diag = diag_error(diags, CODE_SOURCE_DRIFT, source->span,
                            "'%s' is not what source '%s' needs: %s", name, source->name, problem);
    diag_hint(diag,
              "a build never replaces it; correct it or drop it yourself, or rename the source");
}

static void check_objects(Plan *plan, Diags *diags, const Feed *feed)
{
    const Source *source = feed->source;
    if (feed->kafka_table && !relation_is(feed->kafka_table, "Kafka"))
        refuse_object(diags, source, source->kafka.table, "it is not a Kafka table");
    if (feed->landing_view && !inbox_is_fed(plan->snapshot, source) &&
        (!feed->landing_view->target ||
         feed->landing_view->target != snapshot_mentioned(plan->snapshot, source->relation)))
        refuse_object(diags, source, source->kafka.view,
                      text_format(plan->arena, "it does not write to '%s'", source->relation));
    if (!feed->landing_table)
        return;
    const char *difference = find_column_difference(plan->arena, source, feed->landing_table);
    if (difference)
        refuse_object(diags, source, source->relation, difference);

    const char *live_ttl = feed->landing_table->ttl, *ttl = source->kafka.ttl;
    if (!sql_ttls_equal(live_ttl, ttl))
        plan_warn(plan, NULL, CODE_LANDING_TTL_DIFFERS, source->relation,
                  "the TTL of '%s' is %s, and the project says %s; a build leaves it as it is",
                  source->relation, live_ttl ? live_ttl : "none", ttl ? ttl : "none")
            ->hint = text_format(plan->arena, "to change it: ALTER TABLE %s %s%s", source->relation,
                                 ttl ? "MODIFY TTL " : "REMOVE TTL", ttl ? ttl : "");
}

static void check_group(Plan *plan, Diags *diags, const Feed *feed)
{
    const Source *source = feed->source;
    const char *live = settings_find(&feed->kafka_table->settings, "kafka_group_name");
    if (!live || text_equal(live, source->kafka.group))
        return;
    const char *fact =
        text_format(plan->arena,
                    "source '%s' reads with the consumer group '%s', and the project "
                    "says '%s'",
                    source->name, live, source->kafka.group);
    const char *hint = "set consumer_group (or consumer_group_identity) so that the two agree";
    if (feed->is_recreated) {
        Diag *diag = diag_error(diags, CODE_SOURCE_DRIFT, source->span, "%s", fact);
        diag_note(diag, NOWHERE,
                  "recreating it would land the whole topic again, since the new "
                  "group has no offsets");
        diag_hint(diag, "%s", hint);
    } else {
        plan_warn(plan, NULL, CODE_GROUP_DIFFERS, source->kafka.table,
                  "%s; a build leaves it as it is", fact)
            ->hint = hint;
    }
}

static void check_settings(Plan *plan, Diags *diags, Feed *feed)
{
    const Source *source = feed->source;
    feed->drifted_settings = feed_drifted_settings(plan, source);
    if (feed->drifted_settings.count == 0)
        return;
    if (plan->request.changed && !plan->request.start_time) {
        feed->is_recreated = true;
        return;
    }
    Diag *diag =
        diag_error(diags, CODE_SOURCE_DRIFT, source->span,
                   "source '%s' differs from the live table '%s' in %s", source->name,
                   source->kafka.table, text_name_list(plan->arena, &feed->drifted_settings));
    const char *remedy = plan->staging ? text_format(plan->arena, "after DROP TABLE %s, a build",
                                                     source->kafka.table)
                         : plan->request.start_time ? "'stb build --changed', without --start-time,"
                                                    : "'stb build --changed'";
    diag_hint(diag, "%s recreates that table, and keeps the landed rows and the committed offsets",
              remedy);
}

static void look_at_managed(Plan *plan, Diags *diags, Feed *feed)
{
    const Source *source = feed->source;
    feed->kafka_table = snapshot_relation(plan->snapshot, source->kafka.table);
    feed->landing_table = snapshot_relation(plan->snapshot, source->relation);
    feed->landing_view = snapshot_relation(plan->snapshot, source->kafka.view);
    feed->flaw = cluster_source_flaw(plan->snapshot, source);
    if (!feed->flaw)
        feed->flaw = inbox_flaw(plan->snapshot, source);
    /* Without a landing table too, a consumer that only some nodes have is made anew. */
    feed->is_recreated =
        feed->kafka_table && (feed->flaw || agreement_flaw(plan->arena, feed->kafka_table));
    feed->subscription =
        (Subscription){source->kafka.broker_list, source->kafka.topic, source->kafka.group,
                       source->kafka.settings, source->kafka.lookup_settings};
    check_objects(plan, diags, feed);
    if (feed->kafka_table) {
        check_settings(plan, diags, feed);
        check_group(plan, diags, feed);
        const char *group = settings_find(&feed->kafka_table->settings, "kafka_group_name");
        feed->subscription.group = group ? group : source->kafka.group;
    }
    feed->loads_samples =
        !feed->landing_table && plan->request.is_embedded && source->kafka.samples.count > 0;
    if (!feed->kafka_table || feed->is_recreated)
        PUSH(plan->arena, feed->created, source->kafka.table);
    if (!feed->landing_table || feed->landing_table->absent_on.count > 0)
        PUSH(plan->arena, feed->created, source->relation);
    /* Creating the view is what starts a source, so it is made anew whenever either end is. */
    if (!feed->landing_view || feed->created.count > 0)
        PUSH(plan->arena, feed->created, source->kafka.view);
    inbox_choose(plan, feed);
}

static Feed *add_feed(Plan *plan, Diags *diags, const Source *source)
{
    Feed *feed = source ? feed_of(plan, source) : NULL;
    if (feed || !source)
        return feed;
    feed = NEW(plan->arena, Feed);
    feed->source = source;
    PUSH(plan->arena, plan->feeds, feed);
    if (source->kind == SOURCE_KAFKA)
        look_at_managed(plan, diags, feed);
    else if (source->kind == SOURCE_STREAM_TABLE)
        adopted_check(plan, diags, source);
    return feed;
}

/* Those outside the scope too, since "No changes" would be a poor account of a stopped topic. */
static void warn_of_stuck_consumers(Plan *plan)
{
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        const Relation *table = snapshot_relation(plan->snapshot, source->kafka.table);
        if (!table || !table->consumer_error)
            continue;
        const Feed outside = {source, .kafka_table = table}, *feed = feed_of(plan, source);
        plan_warn(
            plan, NULL, CODE_CONSUMER_STUCK, table->name, "source '%s' is stuck%s: %s",
            source->name,
            table->cannot_parse   ? " on a message that it cannot read"
            : table->failing_view ? ", and lands the same messages again and again"
                                  : "",
            feed_meets_partition_limit(&outside)
                ? "one batch spans more partitions than max_partitions_per_insert_block allows"
                : table->consumer_error)
            ->hint = feed_stuck_hint(plan, feed ? feed : &outside);
    }
}

void feeds_find(Plan *plan, Diags *diags)
{
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        render_check_secrets(diags, entry->model);
        entry->feed = add_feed(plan, diags, entry->model->source);
        EACH(j, entry->model->inputs) {
            const Input *input = &entry->model->inputs.items[j];
            const PlanEntry *upstream = plan_entry(plan, input);
            add_feed(plan, diags, input->source);
            if (upstream)
                feed_join(entry->feed, upstream->feed);
        }
    }
    for (size_t i = 0; plan->request.changed && i < plan->project->pipelines.count; i++) {
        const Pipeline *pipeline = plan->project->pipelines.items[i];
        if (pipeline->mode == MODE_DIRECT && pipeline->source &&
            inbox_is_urgent(plan->snapshot, pipeline->source))
            add_feed(plan, diags, pipeline->source);
    }
    /* A virtual build stages only what changed, but looks after every source that it compares. */
    for (size_t i = 0; plan->staging && i < plan->project->models.count; i++) {
        const Candidate *candidate = &plan->staging->candidates[i];
        for (size_t j = 0; candidate->is_considered && j < candidate->model->inputs.count; j++)
            add_feed(plan, diags, candidate->model->inputs.items[j].source);
    }
    warn_of_stuck_consumers(plan);
}

bool feed_meets_partition_limit(const Feed *feed)
{
    return feed->kafka_table && feed->kafka_table->consumer_error &&
           strstr(feed->kafka_table->consumer_error, "Too many partitions");
}

bool feed_starts_partitioned(const Plan *plan, const Feed *feed)
{
    for (size_t i = 0; feed->created.count > 0 && i < plan->entries.count; i++) {
        if (plan->entries.items[i]->feed == feed && plan->entries.items[i]->model->partition_by)
            return true;
    }
    return false;
}

/* The models' old views go before that, with a drain in the place of a pause. */
void feeds_choose_landing_first(Plan *plan)
{
    EACH(i, plan->feeds) {
        Feed *feed = plan->feeds.items[i];
        feed->lands_first = strings_contain(&plan->request.findings.backlogged, feed->source->name);
    }
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->feed && feed_meets_partition_limit(entry->feed) && entry->live_view &&
            entry->live_view == entry->feed->kafka_table->failing_view)
            entry->feed->lands_first = true;
    }
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        entry->needs_drain |= entry->feed && entry->feed->lands_first && entry->live_view;
    }
}
