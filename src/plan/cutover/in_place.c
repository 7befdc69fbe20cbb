#include "base/text.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/cutover/direct_scope.h"
#include "plan/steps/model_records.h"
#include "plan/steps/optional_records.h"
#include "resource/source_kind.h"

/* A direct build: the new tables take the names of the old ones. */
static void warn_of_unfinished_models(Plan *plan)
{
    Strings names = {0};
    const Model *first = NULL;
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        const Fingerprint *fingerprint = map_get(&plan->catalog->fingerprints, model->name);
        if (fingerprint && fingerprint->is_unfinished) {
            PUSH(plan->arena, names, model->name);
            first = first ? first : model;
        }
    }
    if (first)
        plan_warn(plan, NULL, CODE_UNFINISHED_MODELS, first->relation,
                  "an earlier build left %s unfinished, so rows may be missing there",
                  text_name_list(plan->arena, &names))
            ->hint = "any build that includes them refills them, as 'stb build --changed' does";
}

static void choose_scope(Plan *plan, Diags *diags)
{
    warn_of_unfinished_models(plan);
    direct_scope_choose(plan, diags);
}

static const char *flaw_of(const Plan *plan, const Model *model)
{
    return baseline_in_place(plan->arena, plan->manifest, plan->catalog, model).flaw;
}

static void add_record_tables(Plan *plan)
{
    add_table_if_absent(plan, FINGERPRINTS_TABLE);
}

static const char *keeping_hint(const Plan *plan, const PlanEntry *entry)
{
    const char *copying = "'keep_history (time_column ...)' in its header copies the older rows";
    if (!plan->fills_first)
        return "to keep it, copy the table first";
    if (!entry->model->kind->is_streamed || source_is_pulled(entry->model->source))
        return NULL;
    return copying;
}

const Cutover in_place_cutover = {
    .choose_scope = choose_scope,
    .replaces_in_place = true,
    .flaw_of = flaw_of,
    .add_record_tables = add_record_tables,
    .add_before_replacing = add_unfinished_marks,
    .add_after_filling = add_fingerprints,
    .keeping_hint = keeping_hint,
    .words =
        {
            .mend_nodes =
                "a build that includes them puts that right, as 'stb build --changed' does",
            .repeats_go = "this build refills them without the repeats",
            .repeats_would_go =
                "'stb build --changed' refills them, unless that would lose history",
            .force_rebuild = "",
            .alterations_go = "this build undoes that",
            .alterations_stay = "--changed leaves it so, but its next rebuild undoes that",
        },
};
