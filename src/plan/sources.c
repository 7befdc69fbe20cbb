#include "plan/sources.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "plan/alter/landing_ttl.h"
#include "plan/changes/flaws.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/inbox_choice.h"
#include "plan/preconditions/adopted_table.h"
#include "plan/preconditions/deployed_views.h"
#include "plan/preconditions/server_release.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/canonical.h"

#include <string.h>

/* The first way in which the live landing table is not what we would create, or NULL. */
static const char *find_column_difference(Arena *arena, const Source *source, const Relation *live)
{
    EACH(i, source->columns) {
        const Column *wanted = &source->columns.items[i];
        if (i >= live->columns.count)
            return text_format(arena, "it lacks the column '%s'", wanted->name);
        const Column *found = &live->columns.items[i];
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
    diag_hint(diag, "a build never replaces it; give the source another name");
}

Strings source_landing_drift(Arena *arena, const Source *source, const Relation *live)
{
    Strings names = {0};
    Settings wanted = settings_merge(arena, value_at(source->definition, "storage.settings"), NULL);
    EACH(i, wanted) {
        const char *found = settings_find(&live->settings, wanted.items[i].name);
        if (!found || !setting_values_equal(found, wanted.items[i].value))
            PUSH(arena, names, wanted.items[i].name);
    }
    return names;
}

/* Only what the author asked for is compared: a table from before a default is no mistake. */
static void warn_of_other_storage(Plan *plan, const Source *source, const Relation *live)
{
    Arena *arena = plan->arena;
    Strings parts = {0}, settings = source_landing_drift(arena, source, live);
    if (value_at(source->definition, "storage.partition_by") &&
        !sql_keys_equal(live->partition_by, source->kafka.partition_by))
        PUSH(arena, parts, "partition_by");
    EACH(i, settings)
        PUSH(arena, parts, settings.items[i]);
    if (parts.count > 0)
        plan_warn(
            plan, NULL, CODE_LANDING_STORAGE_DIFFERS, live->name,
            "'%s' differs from the 'storage' of source '%s' in %s; a build leaves it as it is",
            live->name, source->name, text_name_list(arena, &parts))
            ->hint = text_format(arena,
                                 "'stb source apply %s' alters its settings; only a new landing "
                                 "table takes partition_by and " GRANULARITY_SETTING,
                                 source->name);
}

static void check_objects(Plan *plan, Diags *diags, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    if (source_plan->kafka_table && !relation_is(source_plan->kafka_table, "Kafka"))
        refuse_object(diags, source, source->kafka.table, "it is not a Kafka table");
    if (source_plan->landing_view && !inbox_is_fed(plan->catalog, source) &&
        (!source_plan->landing_view->target ||
         source_plan->landing_view->target != catalog_mentioned(plan->catalog, source->relation)))
        refuse_object(diags, source, source->kafka.view,
                      text_format(plan->arena, "it does not write to '%s'", source->relation));
    if (!source_plan->landing_table)
        return;
    const char *difference =
        find_column_difference(plan->arena, source, source_plan->landing_table);
    if (difference)
        refuse_object(diags, source, source->relation, difference);

    landing_ttl_choose(plan, source_plan);
}

static void check_group(Plan *plan, Diags *diags, const SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    const char *live = settings_find(&source_plan->kafka_table->settings, "kafka_group_name");
    if (!live || text_equal(live, source->kafka.group))
        return;
    const char *fact =
        text_format(plan->arena,
                    "source '%s' reads with the consumer group '%s', and the project "
                    "says '%s'",
                    source->name, live, source->kafka.group);
    const char *hint = "set consumer_group (or consumer_group_identity) so that the two agree";
    if (source_plan->is_recreated) {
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

static void check_settings(Plan *plan, Diags *diags, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    source_plan->drifted_settings = source_drifted_settings(plan->catalog, source);
    if (source_plan->drifted_settings.count == 0)
        return;
    if ((plan->request.changed || source_only_gains_fields(plan->catalog, source)) &&
        !plan->request.start_time) {
        source_plan->is_recreated = true;
        return;
    }
    Diag *diag = diag_error(diags, CODE_SOURCE_DRIFT, source->span,
                            "source '%s' differs from the live table '%s' in %s", source->name,
                            source->kafka.table,
                            text_name_list(plan->arena, &source_plan->drifted_settings));
    const char *remedy = !plan->cutover->replaces_in_place
                             ? text_format(plan->arena, "'stb source apply %s'", source->name)
                         : plan->request.start_time ? "'stb build --changed', without --start-time,"
                                                    : "'stb build --changed'";
    diag_hint(diag, "%s recreates that table, and keeps the landed rows and the committed offsets",
              remedy);
}

static void look_at_managed(Plan *plan, Diags *diags, SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    source_plan->kafka_table = catalog_relation(plan->catalog, source->kafka.table);
    source_plan->landing_table = catalog_relation(plan->catalog, source->relation);
    source_plan->landing_view = catalog_relation(plan->catalog, source->kafka.view);
    source_plan->flaw = cluster_source_flaw(plan->catalog, source);
    if (!source_plan->flaw)
        source_plan->flaw = inbox_flaw(plan->catalog, source);
    /* Without a landing table too, a consumer that only some nodes have is made anew. */
    source_plan->is_recreated =
        source_plan->kafka_table && (source_plan->is_recreated || source_plan->flaw ||
                                     agreement_flaw(plan->arena, source_plan->kafka_table));
    source_plan->subscription = source_subscription(source);
    check_objects(plan, diags, source_plan);
    if (source_plan->kafka_table) {
        check_settings(plan, diags, source_plan);
        check_group(plan, diags, source_plan);
        const char *group = settings_find(&source_plan->kafka_table->settings, "kafka_group_name");
        source_plan->subscription.group = group ? group : source->kafka.group;
    }
    source_plan->loads_samples =
        !source_plan->landing_table && plan->request.is_embedded && source->kafka.samples.count > 0;
    if (!source_plan->kafka_table || source_plan->is_recreated) {
        server_release_check_consumer(plan->catalog, diags, source);
        PUSH(plan->arena, source_plan->created, source->kafka.table);
    }
    if (!source_plan->landing_table || source_plan->landing_table->absent_on.count > 0)
        PUSH(plan->arena, source_plan->created, source->relation);
    /* Creating the view is what starts a source, so it is made anew whenever either end is. */
    if (!source_plan->landing_view || source_plan->created.count > 0)
        PUSH(plan->arena, source_plan->created, source->kafka.view);
    inbox_choose(plan, source_plan);
}

static SourcePlan *new_source_plan(Plan *plan, const Source *source)
{
    SourcePlan *source_plan = NEW(plan->arena, SourcePlan);
    *source_plan = (SourcePlan){
        source,
        .stuck = condition_new(&plan->workflow, "stuck", source->name),
        .offsets_unknown = condition_new(&plan->workflow, "offsets_unknown", source->name),
        .broker_silent = condition_new(&plan->workflow, "broker_silent", source->name),
        .failed_lately = condition_new(&plan->workflow, "failed_lately", source->name),
        .uncommitted = parameter_new(&plan->workflow, "uncommitted", source->name)};
    PUSH(plan->arena, plan->sources, source_plan);
    return source_plan;
}

static SourcePlan *add_source_plan(Plan *plan, Diags *diags, const Source *source)
{
    SourcePlan *source_plan = source ? source_plan_of(plan, source) : NULL;
    if (source_plan || !source)
        return source_plan;
    source_plan = new_source_plan(plan, source);
    if (source_is_managed(source))
        look_at_managed(plan, diags, source_plan);
    else if (source_is_adopted(source))
        adopted_check(plan, diags, source);
    return source_plan;
}

SourcePlan *source_plan_for_renewal(Plan *plan, Diags *diags, const Source *source)
{
    SourcePlan *source_plan = new_source_plan(plan, source);
    source_plan->is_recreated = true;
    look_at_managed(plan, diags, source_plan);
    return source_plan;
}

/* Those outside the scope too, since "No changes" would be a poor account of a stopped topic. */
static void warn_of_stuck_consumers(Plan *plan)
{
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        const Relation *table = catalog_relation(plan->catalog, source->kafka.table);
        if (!table || !table->consumer_error)
            continue;
        const SourcePlan outside = {source, .kafka_table = table},
                         *source_plan = source_plan_of(plan, source);
        const Model *model = table->failing_view
                                 ? model_of_view(plan->arena, plan->project, table->failing_view)
                                 : NULL;
        plan_warn(
            plan, NULL, CODE_CONSUMER_STUCK, table->name, "source '%s' is stuck%s%s: %s",
            source->name, model ? text_format(plan->arena, " on model '%s'", model->name) : "",
            table->cannot_parse   ? " on a message that it cannot read"
            : table->failing_view ? ", and lands the same messages again and again"
                                  : "",
            source_plan_meets_partition_limit(&outside)
                ? "one batch spans more partitions than max_partitions_per_insert_block allows"
                : table->consumer_error)
            ->hint = source_plan_stuck_hint(plan, source_plan ? source_plan : &outside);
    }
}

void source_plans_find(Plan *plan, Diags *diags)
{
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        render_check_secrets(diags, entry->model);
        entry->source_plan = add_source_plan(plan, diags, entry->model->source);
        EACH(j, entry->model->inputs) {
            const Input *input = &entry->model->inputs.items[j];
            const PlanEntry *upstream = plan_entry(plan, input);
            add_source_plan(plan, diags, input->source);
            if (upstream)
                source_plan_join(entry->source_plan, upstream->source_plan);
        }
    }
    EACH(i, plan->altered) {
        PlanEntry *entry = plan->altered.items[i];
        if (entry->change.status == QUERY_CHANGED && render_check_secrets(diags, entry->model))
            entry->source_plan = add_source_plan(plan, diags, entry->model->source);
    }
    EACH(i, plan->watched)
        add_source_plan(plan, diags, plan->watched.items[i]);
    warn_of_stuck_consumers(plan);
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        if (source_is_managed(source) && catalog_relation(plan->catalog, source->relation))
            warn_of_other_storage(plan, source, catalog_relation(plan->catalog, source->relation));
    }
}

/* The models' old views go before that, with a drain in the place of a pause. */
void source_plans_choose_landing_first(Plan *plan)
{
    EACH(i, plan->sources) {
        SourcePlan *source_plan = plan->sources.items[i];
        source_plan->lands_first =
            strings_contain(&plan->request.findings.backlogged, source_plan->source->name);
    }
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->source_plan && source_plan_meets_partition_limit(entry->source_plan) &&
            entry->live_view && entry->live_view == entry->source_plan->kafka_table->failing_view)
            entry->source_plan->lands_first = true;
    }
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        entry->needs_drain |=
            entry->source_plan && entry->source_plan->lands_first && entry->live_view;
    }
}
