/* What `stb deployment audit --json` prints. */
#include "report/assessment_json.h"

#include "base/json.h"
#include "report/audit_report.h"

static json_t *offsets_json(const CatchUp *catch_up)
{
    if (catch_up->kind != LAG_BY_OFFSETS)
        return json_null();
    return JSON_OBJECT(
        {"active_partition_count", json_integer((json_int_t)catch_up->offsets.published)},
        {"staged_partition_count", json_integer((json_int_t)catch_up->offsets.staged)},
        {"partitions_compared", json_integer((json_int_t)catch_up->offsets.compared)},
        {"missing_staged_partition_count", json_integer((json_int_t)catch_up->offsets.missing)},
        {"missing_freshness_partition_count", json_integer((json_int_t)catch_up->offsets.untimed)},
        {"lagging_partition_count", json_integer((json_int_t)catch_up->offsets.lagging)},
        {"max_offset_gap", json_integer((json_int_t)catch_up->offsets.widest_gap)},
        {"average_offset_gap", json_real(catch_up->offsets.average_gap)},
        {"lag_boundary_column", json_text(catch_up->time_column)},
        {"max_lag_seconds", json_real(catch_up->lag_seconds)},
        {"average_lag_seconds", json_real(catch_up->offsets.average_lag_seconds)});
}

static json_t *times_json(const CatchUp *catch_up)
{
    if (catch_up->kind != LAG_BY_TIME)
        return json_null();
    return JSON_OBJECT({"active_min_value", json_text(catch_up->published_range[0])},
                       {"active_max_value", json_text(catch_up->published_range[1])},
                       {"staged_min_value", json_text(catch_up->staged_range[0])},
                       {"staged_max_value", json_text(catch_up->staged_range[1])},
                       {"lag_seconds", json_real(catch_up->lag_seconds)});
}

static json_t *root_json(const RootAssessment *root)
{
    const CatchUp *catch_up = &root->catch_up;
    const Source *source = root->model ? root->model->source : NULL;
    bool has_both = root->staged_rows >= 0 && root->published_rows >= 0;
    return JSON_OBJECT(
        {"name", json_text(root->member->name)},
        {"state", json_text(name_state_names[root->state])},
        {"replay_source_name", json_text(catch_up->input ? catch_up->input->name : NULL)},
        {"replay_source_row_count", json_count(root->input_rows)},
        {"staged_exists", json_boolean(catch_up->staged != NULL)},
        {"active_exists", json_boolean(catch_up->published != NULL)},
        {"active_row_count", json_count(root->published_rows)},
        {"staged_row_count", json_count(root->staged_rows)},
        {"row_delta",
         has_both ? json_integer(root->staged_rows - root->published_rows) : json_null()},
        {"row_ratio", has_both && root->published_rows > 0
                          ? json_real((double)root->staged_rows / (double)root->published_rows)
                          : json_null()},
        {"assessment", json_text(grade_names[root->finding.grade])},
        {"reason", json_text(root->finding.reason)},
        {"replay_lineage_mode", json_text(source ? boundary_mode_names[source->mode] : NULL)},
        {"warnings",
         json_pack("[o*]", root->finding.code ? json_text(root->finding.reason) : NULL)},
        {"offset_catchup_summary", offsets_json(catch_up)},
        {"scalar_catchup_summary", times_json(catch_up)});
}

json_t *assessment_json(const Assessment *assessment)
{
    Arena scratch = {0};
    const Deployment *deployment = assessment->deployment;
    Strings codes = {0};
    if (assessment->flaw)
        PUSH(&scratch, codes, deployment->is_complete ? "physical_missing" : "incomplete");
    json_t *losses = json_array();
    EACH(i, assessment->losses) {
        strings_add_once(&scratch, &codes, "history_lost");
        json_array_append_new(losses, json_text(assessment->losses.items[i].value));
    }
    json_t *roots = json_array();
    EACH(i, assessment->roots) {
        const RootAssessment *root = &assessment->roots.items[i];
        json_array_append_new(roots, root_json(root));
        if (root->finding.code)
            strings_add_once(&scratch, &codes, root->finding.code);
    }
    json_t *document = JSON_OBJECT(
        {"deployment_id", json_text(deployment->id)},
        {"deployment_status", json_text(deployment_status(deployment))},
        {"assessment", json_text(grade_names[assessment->grade])},
        {"replay_lineage_mode",
         json_text(deployment->record ? deployment->record->lineage_mode : NULL)},
        {"warning_codes", json_strings(&codes)},
        {"thresholds",
         JSON_OBJECT(
             {"maximum_lag_seconds", json_integer((json_int_t)assessment->maximum_lag_seconds)},
             {"minimum_staged_row_ratio", json_real(assessment->minimum_row_ratio)})},
        {"root_results", roots},
        {"quality_check_results", audit_results_json(&assessment->audits)});
    json_object_set_new(document, "history_losses", losses);
    arena_free(&scratch);
    return document;
}
