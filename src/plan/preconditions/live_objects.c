#include "plan/preconditions/live_objects.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/metadata.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/removal/early_drops.h"
#include "plan/removal/leftovers.h"
#include "plan/scope.h"
#include "resource/source_kind.h"
#include "sql/table_engine.h"

typedef struct {
    Plan *plan;
    Diags *diags;
    Map model_of_view; /* by the name of its materialized view */
    OwnedSet leftovers;
} LiveCheck;

static void find_model_views(LiveCheck *check)
{
    Plan *plan = check->plan;
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        map_put(&check->model_of_view,
                model->view ? model->view : text_format(plan->arena, "mv__%s", model->name), model);
        const Relation *dead_letter_view = dead_letters_live_view(plan, model);
        if (dead_letter_view)
            map_put(&check->model_of_view, dead_letter_view->name, model);
    }
}

static void note_leftovers(LiveCheck *check)
{
    Plan *plan = check->plan;
    plan->leftovers = map_sorted_keys(plan->arena, &check->leftovers.by_name);
    if (plan->request.prunes && plan->cutover->replaces_in_place)
        early_drops_find(plan, &check->leftovers);
    if (plan->leftovers.count > 0 && !plan->request.prunes)
        plan_warn(plan, NULL, CODE_LEFTOVERS, plan->leftovers.items[0],
                  "the project no longer declares %s",
                  text_name_list(plan->arena, &plan->leftovers))
            ->hint = "leftovers stay until a build with --prune, which lists them and asks";
}

static bool takes_column_away(const Change *change)
{
    EACH(i, change->edits) {
        if (table_difference_is_of_columns(&change->edits.items[i]) &&
            change->edits.items[i].before)
            return true;
    }
    return false;
}

/* Across a swap, a view follows the table's name. NULL if it gets each new row once. */
static const char *harm_to_foreign_view(const Plan *plan, const PlanEntry *entry,
                                        const Relation *view)
{
    if (!plan->fills_first || !entry->live)
        return "the rebuild may make it fail for a moment, lose what it wrote, or pass it old rows "
               "again";
    if (view->target == entry->live)
        return "the new table lacks what it wrote before the swap";
    if (takes_column_away(&entry->change))
        return "if it uses a column that changes, it fails every insert from the swap on";
    return source_is_managed(entry->model->source) || !entry->model->kind->is_streamed ||
                   view->is_refreshable
               ? NULL
               : "it may miss the rows that arrive during the swap";
}

/* For the live view of a model outside the scope. */
static bool may_stay(const Plan *plan, const PlanEntry *entry, const Relation *view)
{
    bool is_swapped_under_it =
        entry->spares_readers || (plan->request.no_replay && plan->fills_first);
    return view->target != entry->live && (is_swapped_under_it || view->is_refreshable);
}

/* A materialized view that reads or writes the table of `entry`, and stays while that is rebuilt,
 * would fail its inserts while the table is gone, and would take the replayed rows a second time.
 */
static void check_live_view(LiveCheck *check, const PlanEntry *entry, const Relation *view,
                            const char *verb)
{
    Plan *plan = check->plan;
    const Model *model = entry->model;
    bool is_local = text_equal(view->database, plan->catalog->database);
    const Model *owner = is_local ? map_get(&check->model_of_view, view->name) : NULL;
    const OwnedRelation *leftover =
        is_local ? map_get(&check->leftovers.by_name, view->name) : NULL;
    PlanEntry *rebuilt = owner ? plan->entry_of[owner->index] : NULL;
    if (rebuilt) {
        source_plan_join(entry->source_plan, rebuilt->source_plan);
    } else if (owner) {
        if (may_stay(plan, entry, view))
            return;
        /* One finding is enough for a model's two views. */
        if (view == dead_letters_live_view(plan, owner) &&
            catalog_relation(plan->catalog, owner->view))
            return;
        /* A view that joins an absent table is broken already, and only gains from it. */
        if (!entry->live && !(owner->driving && owner->driving->model == model))
            return;
        Diag *diag =
            diag_error(check->diags, CODE_LIVE_VIEW_IN_THE_WAY, NOWHERE,
                       "'%s' cannot be rebuilt: the live view of model '%s' %s it, and that "
                       "model is outside the scope",
                       model->name, owner->name, verb);
        diag_hint(diag, "select '%s' too", owner->name);
    } else if (leftover) {
        if (plan->request.prunes)
            return;
        Diag *diag = diag_error(
            check->diags, CODE_LIVE_VIEW_IN_THE_WAY, NOWHERE,
            "'%s' cannot be rebuilt: '%s', left over from the %s '%s', still %s it", model->name,
            view->name, leftover->origin.owner_type, leftover->origin.owner, verb);
        bool may_be_renamed = view->target == entry->live && !entry->live_view;
        diag_hint(
            diag, "%srestore its file, or pass --prune, which drops what is left of it",
            may_be_renamed
                ? text_format(
                      plan->arena,
                      "if it was renamed, add 'renamed_from \"%s\"' to the header of '%s'; else ",
                      leftover->origin.owner, model->name)
                : "");
    } else if (!text_starts_with(view->name, WORK_PREFIX)) {
        const char *harm = harm_to_foreign_view(plan, entry, view);
        if (harm)
            plan_warn(plan, model, CODE_FOREIGN_VIEW, model->relation,
                      "'%s.%s' is not part of this project but %s '%s'; %s", view->database,
                      view->name, verb, model->relation, harm)
                ->hint = "drop it for the build, or make it a model";
    }
}

static void check_live_views(LiveCheck *check, const PlanEntry *entry)
{
    const Relation *table = catalog_mentioned(check->plan->catalog, entry->model->relation);
    if (!table || entry->model->into)
        return;
    EACH(i, table->readers)
        check_live_view(check, entry, table->readers.items[i], "reads");
    EACH(i, table->writers)
        check_live_view(check, entry, table->writers.items[i], "writes to");
}

static void check_droppable(const LiveCheck *check, const PlanEntry *entry)
{
    const Relation *live = entry->live;
    Arena *arena = check->plan->arena;
    if (stable_view_target(live)) {
        Diag *diag =
            diag_error(check->diags, CODE_WRONG_LAYOUT, NOWHERE,
                       "'%s' is the stable view of a virtual deployment, and '%s' is direct",
                       live->name, entry->model->name);
        diag_hint(diag, HINT_OTHER_MODE);
    }
    int64_t limit = check->plan->catalog->drop_limit;
    if (live && limit > 0 && live->node_bytes > limit) {
        Diag *diag = diag_error(check->diags, CODE_TOO_LARGE_TO_DROP, NOWHERE,
                                "'%s' holds %s bytes, and the server drops no table above %s",
                                live->name, text_grouped(arena, (uint64_t)live->node_bytes),
                                text_grouped(arena, (uint64_t)limit));
        diag_hint(diag, "raise max_table_size_to_drop in the connection's settings");
    }
}

/* The embedded engine creates such a table, but inserts into it never end. */
static void check_engine(const LiveCheck *check, const Model *model)
{
    if (!check->plan->request.is_embedded || !model->kind->has_table ||
        !(text_starts_with(model->engine, "Replicated") ||
          text_starts_with(model->engine, "Shared")))
        return;
    Diag *diag =
        diag_error(check->diags, CODE_NEEDS_A_SERVER, model->written.engine,
                   "the embedded ClickHouse cannot run the replicated engine of '%s'", model->name);
    diag_hint(diag, "build it on a server, or use %s here",
              engine_family(check->plan->arena, model->engine));
}

/* Pausing the model's source stops its live view only if that still hangs where the project says.
 * The first table that a view names is its trigger, unless a WITH clause names another before. */
static bool has_moved(const Plan *plan, const PlanEntry *entry)
{
    const Input *driving = entry->model->driving;
    const Relations *reads = &entry->live_view->reads;
    if (!driving || entry->live_view->is_refreshable)
        return !driving;
    const Relation *driver = catalog_mentioned(plan->catalog, input_relation(driving));
    return !relation_reads(entry->live_view, driver) ||
           (reads->items[0] != driver && entry->change.status != QUERY_UNCHANGED);
}

/* A landing table that was lost fills from the start of the topic, and so would its readers. */
static void check_readers_of_new_landing(const LiveCheck *check)
{
    const Plan *plan = check->plan;
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        if (plan->entry_of[i] || !source_starts_over(plan->catalog, model) ||
            !source_plan_of(plan, model->source) || model->pipeline->mode != MODE_DIRECT ||
            !catalog_relation(plan->catalog, model->view))
            continue;
        Diag *diag = diag_error(check->diags, CODE_LIVE_VIEW_IN_THE_WAY, NOWHERE,
                                "'%s' is missing, and filling it again would double the rows of "
                                "model '%s', which is outside the scope",
                                model->source->relation, model->name);
        diag_hint(diag, "select '%s' too, or use --changed", model->name);
    }
}

void live_objects_check(Plan *plan, Diags *diags)
{
    LiveCheck check = {plan, diags, .model_of_view.arena = plan->arena,
                       .leftovers = leftovers_find(plan->project, plan->catalog)};
    find_model_views(&check);
    note_leftovers(&check);
    if (plan->cutover->replaces_in_place)
        check_readers_of_new_landing(&check);
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        check_droppable(&check, entry);
        check_engine(&check, entry->model);
        check_live_views(&check, entry);
        const Source *source = entry->model->source;
        bool is_adopted = source_is_adopted(source);
        entry->needs_drain = (is_adopted && (entry->live || entry->live_view)) ||
                             (entry->live_view && has_moved(plan, entry));
    }
}
