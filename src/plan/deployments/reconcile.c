#include "plan/deployments/reconcile.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/live_table.h"
#include "catalog/metadata.h"
#include "catalog/ownership.h"
#include "plan/cutover.h"
#include "plan/cutover/direct_scope.h"
#include "plan/cutover/staging.h"
#include "plan/scope.h"
#include "plan/selection.h"
#include "plan/steps/common.h"
#include "plan/steps/deployment_records.h"
#include "plan/steps/model_records.h"

static Strings find_reasons(Arena *arena, const Model *model, const Relation *table,
                            const Relation *view)
{
    Strings reasons = {0};
    if (!model->kind->is_streamed) {
        PUSH(arena, reasons,
             model->kind->is_loaded
                 ? text_format(arena, "it is a %s, which a build only has to load",
                               model->kind->noun)
                 : "it is a terminal view, which holds no rows and costs nothing to build");
        return reasons;
    }
    if (!table || text_ends_with(table->engine, "View"))
        PUSH(arena, reasons,
             model->pipeline->mode == MODE_VIRTUAL ? "no table is published for it"
                                                   : "its table is absent");
    else if (!model->into) {
        TableDiff shape = live_table_shape_diff(arena, table, model);
        reasons = table_diff_lines(arena, &shape);
    }
    if (!view)
        PUSH(arena, reasons, "its materialized view is absent");
    return reasons;
}

static void add_foreign(const Plan *plan, Strings *reasons, const Model *model,
                        const Relation *relation)
{
    Owner owner = owner_of(plan->catalog, relation, model);
    if (owner.kind != OWNER_THIS_PROJECT)
        PUSH(plan->arena, *reasons,
             text_format(plan->arena, "'%s' %s", relation->name, owner_clause(plan->arena, owner)));
}

static Strings reconcile_virtual(Plan *plan, const Model *model, SqlList *rows)
{
    Candidate candidate = {.model = model};
    candidate_compare(plan->arena, plan->catalog, &candidate);
    Strings reasons = find_reasons(plan->arena, model, candidate.change.baseline.relation,
                                   candidate.change.baseline.view);
    add_foreign(plan, &reasons, model, candidate.change.baseline.relation);
    if (reasons.count == 0)
        object_rows_add(plan->arena, rows, &candidate,
                        deployment_of(candidate.change.baseline.relation->name), false);
    return reasons;
}

static Strings reconcile_direct(Plan *plan, const Model *model)
{
    PlanEntry *entry = scope_add(plan, model, REASON_SELECTED, direct_change_of(plan, model));
    Strings reasons =
        find_reasons(plan->arena, model, entry->change.baseline.relation, entry->live_view);
    if (entry->change.baseline.is_unfinished)
        PUSH(plan->arena, reasons, "a build left it unfinished");
    add_foreign(plan, &reasons, model, entry->live);
    add_foreign(plan, &reasons, model, entry->live_view);
    if (reasons.count > 0)
        return reasons;
    entry->is_kept = true;
    PUSH(plan->arena, plan->entries, entry);
    return reasons;
}

Reconciliation *plan_reconcile(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                               const Strings *select)
{
    Arena *arena = diags->arena;
    Plan *plan =
        plan_new(arena, &in_place_cutover, manifest, catalog, &(PlanRequest){.select = *select});
    Reconciliation *result = NEW(arena, Reconciliation);
    result->id = text_format(arena, "reconcile_%s", utc_stamp(arena, catalog->now));
    const bool *chosen = selection_resolve(diags, manifest, select);
    SqlList rows = {0};
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (select->count > 0 && !chosen[i])
            continue;
        Strings reasons = model->pipeline->mode == MODE_VIRTUAL
                              ? reconcile_virtual(plan, model, &rows)
                              : reconcile_direct(plan, model);
        PUSH(arena, result->models, (Reconciled){model, reasons});
        result->eligible_count += reasons.count == 0;
    }
    if (rows.count > 0)
        object_rows_record(&plan->workflow, catalog, result->id, &rows);
    if (plan->entries.count > 0)
        add_required_record(&plan->workflow, catalog, PHASE_FINALIZATION, "record_fingerprints",
                            FINGERPRINTS_TABLE, fingerprint_rows(plan, &plan->entries, true));
    add_marker_drops(plan, PHASE_FINALIZATION, &plan->entries);
    result->workflow = plan->workflow;
    return result;
}
