/* A direct build replaces the views that it finds on a source. Those of earlier deployments stay
 * attached whatever is built, so some states of a source need the user to detach one first. */
#include "plan/preconditions/deployed_views.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/upkeep/detach.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"

#include <string.h>

/* Whether the view is this project's, and no build in the plan's mode could replace it. */
static bool is_out_of_reach(const Plan *plan, const Relation *view)
{
    if (!text_equal(view->database, plan->catalog->database))
        return false;
    for (size_t i = 0; !plan->cutover->replaces_in_place && i < plan->project->models.count; i++) {
        const Model *model = plan->project->models.items[i];
        if (text_equal(model->view, view->name) || text_equal(model->dead_letter_view, view->name))
            return true;
    }
    return deployment_of(view->name) != NULL;
}

/* Only the first to throw is known, and any of the others could be the next. */
static const char *partitioned_models(const Plan *plan, const Source *source)
{
    Strings names = {0};
    EACH(i, plan->project->models) {
        const Model *model = plan->project->models.items[i];
        if (model->source == source && model->partition_by && model->pipeline->mode == MODE_DIRECT)
            PUSH(plan->arena, names, model->name);
    }
    return names.count > 0 ? strings_join(plan->arena, &names, " ") : NULL;
}

/* A consumer takes that limit from the server's own profile, never from a view or a connection. */
static const char *partition_limit_hint(const Plan *plan, const Source *source,
                                        const Relation *view)
{
    const char *lasting = "choose a coarser partition_by, or raise max_partitions_per_insert_block "
                          "in the server's default profile and restart it";
    const char *models = partitioned_models(plan, source), *first;
    if (deployment_of(view->name))
        first = text_format(plan->arena,
                            "run '%s', which leaves its table readable; once the source has caught "
                            "up, build and promote, since a replay has no such limit",
                            detachment_command(plan->arena, view));
    else if (models && text_starts_with(view->name, "mv__"))
        first = text_format(plan->arena,
                            "'stb build --select %s' lets the waiting messages land and then "
                            "replays them, which has no such limit",
                            models);
    else
        return lasting;
    return text_format(plan->arena, "%s; if new messages span that many too, %s", first, lasting);
}

bool consumer_cannot_commit(const Relation *table)
{
    return !table->failing_view && table->consumer_error &&
           strstr(table->consumer_error, "All commit attempts failed");
}

const char *source_plan_stuck_hint(const Plan *plan, const SourcePlan *source_plan)
{
    const Relation *view = source_plan->kafka_table->failing_view;
    if (source_plan->kafka_table->cannot_parse)
        return source_plan->is_upgraded || source_plan->has_inbox
                   ? "this build frees it, and such a message becomes a dead letter"
               : source_wants_inbox(source_plan->source)
                   ? "a build of one of its models frees it, and such a message becomes a dead "
                     "letter"
                   : "remove " ERROR_MODE_SETTING " from the source's settings and build, so that "
                     "such a message becomes a dead letter";
    if (consumer_cannot_commit(source_plan->kafka_table))
        return "no model is at fault; check the brokers. It goes on by itself once they take its "
               "commits, and its last batch may then land again";
    if (inbox_is_urgent(plan->catalog, source_plan->source))
        return "a build of one of its models restores what it has lost";
    if (view && source_plan_meets_partition_limit(source_plan))
        return partition_limit_hint(plan, source_plan->source, view);
    if (view && deployment_of(view->name))
        return text_format(plan->arena,
                           "run '%s', which leaves its table readable; then build the corrected "
                           "model and promote it",
                           detachment_command(plan->arena, view));
    if (plan->cutover->replaces_in_place)
        return text_format(plan->arena,
                           "correct the model that fails%s, and run 'stb build --changed'; "
                           "the waiting messages then arrive once",
                           view ? text_format(plan->arena, " (in '%s')", view->name) : "");
    return view && is_out_of_reach(plan, view)
               ? "correct that direct model and rebuild it first: stb build --changed"
               : NULL;
}

const char *source_stuck_hint(const Manifest *manifest, const Catalog *catalog,
                              const Source *source)
{
    Plan empty = {.arena = catalog->arena,
                  .cutover = &in_place_cutover,
                  .project = manifest,
                  .catalog = catalog};
    return source_plan_stuck_hint(&empty, &(SourcePlan){source, .kafka_table = catalog_relation(
                                                                    catalog, source->kafka.table)});
}

const Model *model_of_view(Arena *arena, const Manifest *manifest, const Relation *view)
{
    const char *name = ordinary_name(arena, view->name);
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (text_equal(model->view, name) || text_equal(model->dead_letter_view, name))
            return model;
    }
    return NULL;
}

static bool fills_from(const Plan *plan, const SourcePlan *source_plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->source_plan == source_plan)
            return true;
    }
    return false;
}

static void check_failing_view(const Plan *plan, Diags *diags, const SourcePlan *source_plan)
{
    const Relation *view = source_plan->kafka_table ? source_plan->kafka_table->failing_view : NULL;
    if (!view || !is_out_of_reach(plan, view) || !fills_from(plan, source_plan))
        return;
    Diag *diag = diag_error(diags, CODE_LIVE_VIEW_IN_THE_WAY, NOWHERE,
                            "source '%s' is stuck on '%s', which this build would not replace, so "
                            "the new tables would get the same messages again and again",
                            source_plan->source->name, view->name);
    diag_note(diag, NOWHERE, "%s", source_plan->kafka_table->consumer_error);
    diag_hint(diag, "%s", source_plan_stuck_hint(plan, source_plan));
}

/* A landing table that was lost fills from the start of the topic, and so would its readers. */
static void check_lost_landing(const Plan *plan, Diags *diags, const SourcePlan *source_plan)
{
    const Relation *landing = catalog_mentioned(plan->catalog, source_plan->source->relation);
    Strings commands = {0};
    bool feeds_direct = false;
    for (size_t i = 0; landing && !source_plan->landing_table && i < landing->readers.count; i++) {
        const Relation *view = landing->readers.items[i];
        if (is_out_of_reach(plan, view) && deployment_of(view->name))
            strings_add_once(plan->arena, &commands, detachment_command(plan->arena, view));
        feeds_direct |= is_out_of_reach(plan, view) && !deployment_of(view->name);
    }
    strings_sort(&commands);
    if (feeds_direct)
        PUSH(plan->arena, commands, "stb build --changed");
    if (!landing || commands.count == 0)
        return;
    Diag *diag = diag_error(diags, CODE_LIVE_VIEW_IN_THE_WAY, NOWHERE,
                            "'%s' is missing, and filling it again would double the rows of the "
                            "tables that it fed",
                            landing->name);
    diag_hint(diag, "first run this, which leaves them readable: %s",
              strings_join(plan->arena, &commands, "; "));
}

void deployed_views_check(const Plan *plan, Diags *diags)
{
    EACH(i, plan->sources) {
        if (!source_is_managed(plan->sources.items[i]->source))
            continue;
        check_failing_view(plan, diags, plan->sources.items[i]);
        check_lost_landing(plan, diags, plan->sources.items[i]);
    }
}
