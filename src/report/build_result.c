#include "report/build_result.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "execute/capture.h"
#include "plan/cutover/staging.h"
#include "plan/history/kept_history.h"
#include "report/audit_report.h"
#include "report/impact.h"
#include "report/plan_json.h"
#include "resource/source_kind.h"

const char *result_inexact(const Execution *execution, const Handover *handover)
{
    for (size_t i = 0; !handover->inexact && i < handover->risks.count; i++) {
        if (control_holds(&execution->control, handover->risks.items[i].condition))
            return handover->risks.items[i].reason;
    }
    return handover->inexact;
}

Outcome result_outcome(const Execution *execution, const AuditRun *audits)
{
    bool has_failed_audit = audits_failures(audits, SEVERITY_ERROR) > 0;
    return execution->outcome == OUTCOME_SUCCEEDED && has_failed_audit ? OUTCOME_FAILED
                                                                       : execution->outcome;
}

/* NULL unless the result is that of a capture. */
static const CaptureStep *read_capture(Arena *arena, const StepResult *result, Capture *capture)
{
    const CaptureStep *step = step_as(result->step, STEP_CAPTURE);
    return step && result->body && capture_read(arena, result->body, capture) ? step : NULL;
}

static void add_boundaries(json_t *boundaries, Arena *arena, const CaptureStep *step,
                           const char *model, const Capture *capture)
{
    const char *mode = step->boundary_mode;
    EACH(i, capture->ranges) {
        const char **range = capture->ranges.items[i].items;
        const char *key = range[RANGE_PARTITION]
                              ? text_format(arena, "_replay_partition=%s", range[RANGE_PARTITION])
                              : text_format(arena, "_replay_%s", mode);
        json_array_append_new(boundaries,
                              JSON_OBJECT({"model", json_text(model)},
                                          {"driving_input_relation", json_text(step->table)},
                                          {"replay_boundary_mode", json_text(mode)},
                                          {"boundary_key", json_text(key)},
                                          {"cutoff_value", json_text(range[RANGE_HIGHEST])},
                                          {"cutoff_inclusive", json_boolean(true)}));
    }
}

static json_t *replays_json(const Plan *plan, const Execution *execution)
{
    int64_t *written = NEW_ARRAY(plan->arena, int64_t, plan->manifest->models.count);
    EACH(i, execution->results) {
        const StepResult *result = &execution->results.items[i];
        const FillStep *fill = step_as(result->step, STEP_FILL);
        if (fill && fill->rows == ROWS_REPLAYED)
            written[plan_entry_named(plan, fill->model)->model->index] = result->written_rows;
    }
    json_t *replays = json_array();
    EACH(i, plan->entries) {
        const PlanEntry *root = plan->entries.items[i];
        if (!root->handover)
            continue;
        const char *inexact = result_inexact(execution, root->handover);
        json_array_append_new(
            replays,
            JSON_OBJECT({"model", json_text(root->model->name)},
                        {"root", root->candidate ? json_text(root->model->alias) : NULL},
                        {"warehouse_written_rows", json_count(written[root->model->index])},
                        {"delivery", json_text(delivery_name(inexact))},
                        {"delivery_reason", json_text(inexact)}));
    }
    return replays;
}

const char *result_split_time(const Plan *plan, const Execution *execution, const PlanEntry *entry)
{
    for (size_t i = 0; entry->history && i < execution->results.count; i++) {
        const StepResult *result = &execution->results.items[i];
        if (result->step == entry->history->finding && result->body)
            return split_time_text(plan->arena, text_integer(text_trim(plan->arena, result->body)));
    }
    return NULL;
}

static json_t *history_json(const Plan *plan, const Execution *execution)
{
    json_t *history = json_array();
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->history || entry->kept_as)
            json_array_append_new(
                history,
                JSON_OBJECT({"model", json_text(entry->model->name)},
                            {"keep_before", json_text(result_split_time(plan, execution, entry))},
                            {"kept_table", json_text(entry->kept_as)}));
    }
    return history;
}

static json_t *altered_names(const Plan *plan)
{
    json_t *names = json_array();
    EACH(i, plan->altered)
        json_array_append_new(names, json_text(plan->altered.items[i]->model->relation));
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->ttl_change)
            json_array_append_new(names, json_text(plan->sources.items[i]->source->relation));
    }
    return names;
}

static json_t *relation_names(const ObjectActions *actions)
{
    json_t *names = json_array();
    EACH(i, *actions)
        json_array_append_new(names, json_text(actions->items[i].relation));
    return names;
}

static json_t *source_object_names(const Plan *plan, bool created)
{
    json_t *names = json_array();
    EACH(i, plan->sources) {
        const SourcePlan *source_plan = plan->sources.items[i];
        const Source *source = source_plan->source;
        const char *objects[] = {source->kafka.table, source->relation, source->kafka.view};
        for (size_t j = 0; source_is_managed(source) && j < COUNT(objects); j++) {
            if (strings_contain(&source_plan->created, objects[j]) == created)
                json_array_append_new(names, json_text(objects[j]));
        }
    }
    return names;
}

static json_t *root_reports_json(const Plan *plan)
{
    static const char *const strategies[] = {[NAME_PUBLISHED] = "bounded_replay",
                                             [NAME_INVALID] = "full_rebuild_required",
                                             [NAME_UNPUBLISHED] = "full_rebuild_required",
                                             [NAME_UNUSED] = "create_from_scratch"};
    Map versions = catalog_versions(plan->catalog);
    json_t *reports = json_array();
    EACH(i, plan->entries) {
        const Candidate *candidate = plan->entries.items[i]->candidate;
        if (!candidate_is_root(plan->staging, candidate))
            continue;
        const char *name = candidate->model->relation;
        NameState state = name_state(plan->catalog, &versions, name);
        json_array_append_new(
            reports,
            JSON_OBJECT({"name", json_text(name)},
                        {"state_kind", json_text(name_state_names[state])},
                        {"replay_strategy", json_text(strategies[state])},
                        {"active_deployment_id",
                         json_text(candidate->change.baseline.relation
                                       ? deployment_of(candidate->change.baseline.relation->name)
                                       : NULL)}));
    }
    return reports;
}

static json_t *staging_result_json(const Plan *plan, const Execution *execution)
{
    const char *boundary_time = NULL;
    EACH(i, execution->results) {
        const StepResult *result = &execution->results.items[i];
        if (result->step->kind == STEP_QUERY && result->body)
            boundary_time = text_trim(plan->arena, result->body);
    }
    return JSON_OBJECT({"deployment_id", json_text(plan->staging->id)},
                       {"boundary_time", json_text(boundary_time)},
                       {"replays", replays_json(plan, execution)}, {"altered", altered_names(plan)},
                       {"history", history_json(plan, execution)},
                       {"root_reports", root_reports_json(plan)});
}

/* Unlike `stb audit --json`, this names even an audit that only has its file's name. */
static json_t *audits_json(const AuditRun *run)
{
    json_t *audits = audit_results_json(run);
    EACH(i, run->results)
        json_object_set_new(json_array_get(audits, i), "name",
                            json_text(run->results.items[i].audit->name));
    return audits;
}

json_t *result_json(const Plan *plan, const Execution *execution, const AuditRun *audits)
{
    if (plan->staging)
        return staging_result_json(plan, execution);
    json_t *boundaries = json_array();
    Capture capture = {0};
    EACH(i, execution->results) {
        const CaptureStep *step = read_capture(plan->arena, &execution->results.items[i], &capture);
        for (size_t j = 0; step && j < step->models.count; j++)
            add_boundaries(boundaries, plan->arena, step, step->models.items[j], &capture);
    }
    return JSON_OBJECT({"mode", json_text("direct")}, {"adapter", json_text("clickhouse")},
                       {"database", json_text(plan->catalog->database)},
                       {"start_time", json_text(plan->request.start_time)},
                       {"preserved_sources", source_object_names(plan, false)},
                       {"created_sources", source_object_names(plan, true)},
                       {"dropped", relation_names(&plan->teardown)},
                       {"created", relation_names(&plan->creation)},
                       {"altered", altered_names(plan)}, {"history", history_json(plan, execution)},
                       {"boundary_time", json_text(capture.time)}, {"boundaries", boundaries},
                       {"replays", replays_json(plan, execution)}, {"audits", audits_json(audits)});
}

static json_t *captured_root(const CaptureStep *step, const char *model, const Capture *capture)
{
    json_t *ranges = json_array();
    EACH(i, capture->ranges) {
        const char **range = capture->ranges.items[i].items;
        json_array_append_new(ranges, JSON_OBJECT({"partition", json_text(range[RANGE_PARTITION])},
                                                  {"lower", json_text(range[RANGE_LOWEST])},
                                                  {"upper", json_text(range[RANGE_HIGHEST])},
                                                  {"cutoff", json_text(range[RANGE_HIGHEST])},
                                                  {"cutoff_inclusive", json_boolean(true)}));
    }
    return JSON_OBJECT({"capture_id", json_text(step->statement.step.id)},
                       {"model", json_text(model)}, {"driving_input", json_text(step->table)},
                       {"boundary_mode", json_text(step->boundary_mode)},
                       {"captured_at", json_text(capture->time)}, {"ranges", ranges});
}

json_t *result_execution_json(const Plan *plan, const Execution *execution, const AuditRun *audits,
                              const char *error)
{
    json_t *roots = json_array(), *completed = json_array(), *outcomes = json_array();
    EACH(i, execution->results) {
        const StepResult *result = &execution->results.items[i];
        const Step *step = result->step;
        Capture capture;
        const CaptureStep *reading = read_capture(plan->arena, result, &capture);
        for (size_t j = 0; reading && j < reading->models.count; j++)
            json_array_append_new(roots,
                                  captured_root(reading, reading->models.items[j], &capture));
        if (!result->error)
            json_array_append_new(completed, json_text(step->id));
        json_array_append_new(outcomes,
                              JSON_OBJECT({"step_id", json_text(step->id)},
                                          {"error_message", json_text(result->error)},
                                          {"written_rows", json_count(result->written_rows)},
                                          {"returned_rows", json_count(result->returned_rows)}));
    }
    return JSON_OBJECT(
        {"status", json_text(outcome_names[result_outcome(execution, audits)])},
        {"workflow_id", json_text(execution->run_log->id)},
        {"database", json_text(plan->catalog->database)}, {"captured_roots", roots},
        {"completed_steps", completed},
        {"failed_step", json_text(execution->failed_step ? execution->failed_step->id : NULL)},
        {"error_message", json_text(error)},
        {"audit_error_failure_count",
         json_integer((json_int_t)audits_failures(audits, SEVERITY_ERROR))},
        {"audit_warning_failure_count",
         json_integer((json_int_t)audits_failures(audits, SEVERITY_WARNING))},
        {"statement_outcomes", outcomes}, {"swapped_models", json_strings(&execution->swapped)},
        {"unfinished_models", json_strings(&execution->unfinished)});
}

json_t *letter_counts_json(const LetterCounts *counts)
{
    json_t *list = json_array();
    EACH(i, *counts) {
        const LetterCount *count = &counts->items[i];
        json_array_append_new(list,
                              JSON_OBJECT({"model", json_text(count->model)},
                                          {"rows", json_integer((json_int_t)count->rows)},
                                          {"new_rows", json_integer((json_int_t)count->new_rows)}));
    }
    return list;
}

const char *letter_count_text(Arena *arena, const LetterCount *count)
{
    const char *news = count->new_rows == count->rows ? "from this build"
                       : count->new_rows == 0
                           ? "from before this build"
                           : text_format(arena, "%s of them from this build",
                                         text_grouped(arena, (uint64_t)count->new_rows));
    return text_format(
        arena, "Quarantined: %s of %s, %s. See the table %s. 'stb dead-letters list' says why.",
        text_counted(arena, (uint64_t)count->rows, "row"), count->model, news, count->table);
}
