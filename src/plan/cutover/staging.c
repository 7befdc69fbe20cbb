#include "plan/cutover/staging.h"

static SchemaChange worst_change_of_columns(const TableDiff *edits)
{
    SchemaChange worst = SCHEMA_SAME;
    EACH(i, *edits) {
        const TableDifference *edit = &edits->items[i];
        SchemaChange own = edit->part != PART_COLUMN && !table_difference_is_of_derived(edit)
                               ? SCHEMA_SAME
                           : !edit->before ? SCHEMA_ADDED
                           : !edit->after  ? SCHEMA_REMOVED
                                           : SCHEMA_RETYPED;
        worst = own > worst ? own : worst;
    }
    return worst;
}

void candidate_compare(Arena *arena, const Catalog *catalog, Candidate *candidate)
{
    Baseline baseline = baseline_published(arena, catalog, candidate->model);
    candidate->change = change_of(arena, candidate->model, baseline);
    candidate->schema = worst_change_of_columns(&candidate->change.edits);
    if (baseline.is_missing) {
        candidate->type = STAGE_NEW;
    } else if (change_is_edit(&candidate->change)) {
        candidate->type = STAGE_REPLACEMENT;
    } else {
        candidate->fault = baseline.flaw ? baseline.flaw : baseline.fault;
        candidate->type = candidate->fault ? STAGE_REPLACEMENT : STAGE_NOTHING;
    }
}

ReplayRule candidate_rule(const Candidate *candidate)
{
    if (candidate->schema == SCHEMA_SAME)
        return (ReplayRule){0};
    return candidate->schema == SCHEMA_ADDED ? candidate->model->on_non_breaking_change
                                             : candidate->model->on_breaking_change;
}

bool candidate_is_root(const Staging *staging, const Candidate *candidate)
{
    for (size_t i = 0; candidate->is_staged && i < candidate->model->inputs.count; i++) {
        const Model *upstream = candidate->model->inputs.items[i].model;
        if (upstream && staging->candidates[upstream->index].is_staged)
            return false;
    }
    return candidate->is_staged;
}

const char *lineage_mode_with(const char *mode, const Source *source)
{
    const char *own = boundary_mode_names[source->mode];
    return !own ? mode : !mode || mode == own ? own : "mixed";
}

const char *staging_lineage_mode(const Plan *plan)
{
    const char *mode = NULL;
    EACH(i, plan->handovers)
        mode = lineage_mode_with(mode, plan->handovers.items[i]->source_plan->source);
    return mode ? mode : boundary_mode_names[BOUNDARY_OFFSETS];
}
