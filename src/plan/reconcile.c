#include "plan/reconcile.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "catalog/metadata.h"
#include "catalog/ownership.h"
#include "plan/planner.h"
#include "plan/published.h"
#include "plan/selection.h"
#include "plan/staging.h"
#include "plan/steps/common.h"
#include "plan/steps/deployment_records.h"
#include "plan/steps/model_records.h"

static Strings find_reasons(Arena *arena, const Model *model, const Relation *table,
                            const Relation *view)
{
    Strings reasons = {0};
    if (!model->kind->has_table) {
        PUSH(arena, reasons,
             "it is a terminal view, which holds no rows and costs nothing to build");
        return reasons;
    }
    if (!table || text_ends_with(table->engine, "View"))
        PUSH(arena, reasons,
             model->pipeline->mode == MODE_VIRTUAL ? "no table is published for it"
                                                   : "its table is absent");
    else
        reasons = table_shape_diff(arena, model, table);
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

static Strings reconcile_virtual(Plan *plan, const Model *model, Strings *rows)
{
    Candidate candidate = {.model = model};
    candidate_compare(plan->arena, plan->catalog, &candidate);
    Strings reasons =
        find_reasons(plan->arena, model, candidate.published, candidate.published_view);
    add_foreign(plan, &reasons, model, candidate.published);
    if (reasons.count == 0)
        object_rows_add(plan->arena, rows, &candidate, deployment_of(candidate.published->name),
                        false);
    return reasons;
}

static Strings reconcile_direct(Plan *plan, const Model *model)
{
    PlanEntry *entry = scope_add(plan, model, REASON_SELECTED, NULL);
    Strings reasons = find_reasons(plan->arena, model, entry->live, entry->live_view);
    if (entry->change.is_unfinished)
        PUSH(plan->arena, reasons, "a build left it unfinished");
    add_foreign(plan, &reasons, model, entry->live);
    add_foreign(plan, &reasons, model, entry->live_view);
    if (reasons.count > 0)
        return reasons;
    entry->change.metadata =
        change_metadata(plan->arena, model, stamp_project(plan->catalog, entry->live));
    PUSH(plan->arena, plan->entries, entry);
    return reasons;
}

Reconciliation *plan_reconcile(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                               const Strings *select)
{
    Arena *arena = diags->arena;
    Plan *plan = plan_begin(diags, manifest, catalog, &(PlanRequest){.select = *select});
    Reconciliation *result = NEW(arena, Reconciliation);
    result->id = text_format(arena, "reconcile_%s", utc_stamp(arena, catalog->now));
    const bool *chosen = selection_resolve(diags, manifest, select);
    Strings rows = {0};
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
