#include "plan/plan.h"

#include "base/text.h"
#include "plan/codes.h"
#include "plan/rewire/codes.h"
#include "resource/source_kind.h"
#include "workflow/summary.h"

#include <string.h>

const char *const reason_names[] = {
    [REASON_ALL_MODELS] = "all_models",
    [REASON_SELECTED] = "selected",
    [REASON_CHANGED] = "changed",
    [REASON_SOURCE_DRIFT] = "source_drift",
    [REASON_REPEATS] = "repeated_rows",
    [REASON_MISSING_UPSTREAM] = "missing_upstream",
    [REASON_DOWNSTREAM] = "downstream_of_selected",
    [REASON_SAME_TABLE] = "same_table",
    [REASON_STORES_NOTHING] = "stores_nothing",
};

static const struct {
    const char *code, *name;
} warning_names[] = {
    {CODE_MUTABLE_REFERENCE, "mutable_ref_replay_not_guaranteed"},
    {CODE_HISTORY_EXPIRED, "history_expired"},
    {CODE_LANDING_TTL_DIFFERS, "landing_ttl_differs"},
    {CODE_GROUP_DIFFERS, "consumer_group_differs"},
    {CODE_CONSUMER_STUCK, "consumer_stuck"},
    {CODE_CONSUMER_OUTDATED, "consumer_outdated"},
    {CODE_HOLDS_REPEATS, "repeated_rows"},
    {CODE_MERGED_ANCHOR, "merged_replay_source"},
    {CODE_SOURCE_PAUSED, "source_paused"},
    {CODE_NOT_ANALYSED, "not_analysed"},
    {CODE_LEFTOVERS, "leftover_relations"},
    {CODE_FOREIGN_VIEW, "foreign_view"},
    {CODE_UNFINISHED_MODELS, "unfinished_models"},
    {CODE_AT_LEAST_ONCE, "at_least_once"},
    {CODE_UNSEEN_WRITER, "rows_in_flight_may_be_missed"},
    {CODE_TARGET_LOCKED, "target_locked"},
    {CODE_BOTH_PREFIXES, "both_prefixes"},
    {CODE_BASELINE_UNAVAILABLE, "baseline_unavailable"},
    {CODE_VIRTUAL_LEFT_OUT, "virtual_pipelines_left_out"},
    {CODE_EMPTY_ANCHOR, "empty_replay_source"},
    {CODE_REPLACING_REFRESH, "replacing_refresh_feeds_nothing"},
    {CODE_DEPENDANT_DISTURBED, "dependant_disturbed"},
    {CODE_ANSWERS_MAY_BE_CUT, "answers_may_be_cut"},
    {CODE_PROFILE_CHANGES_MEANING, "profile_changes_meaning"},
    {CODE_NODES_DISAGREE, "nodes_disagree"},
    {CODE_LANDING_RESTORED, "landing_table_restored"},
    {CODE_UNFINISHED_MUTATION, "unfinished_mutation"},
    {CODE_DEDUPLICATION_DIFFERS, "deduplication_differs"},
    {CODE_ALTERED_BY_HAND, "altered_by_hand"},
    {CODE_DROPS_FIRST, "drops_first"},
    {CODE_RETENTION_SHORTENED, "retention_shortened"},
    {CODE_REFRESH_FAILS, "refresh_fails"},
    {CODE_REGISTRY_DIFFERS, "registry_differs"},
    {CODE_REGISTRY_SILENT, "registry_silent"},
    {CODE_LANDING_STORAGE_DIFFERS, "landing_storage_differs"},
    {CODE_LOOKS_RENAMED, "looks_renamed"},
};

static const char *warning_name(const char *code)
{
    for (size_t i = 0; i < COUNT(warning_names); i++) {
        if (text_equal(warning_names[i].code, code))
            return warning_names[i].name;
    }
    bug("the warning %s has no name", code);
}

bool plan_allows(const Plan *plan, const Model *model, const char *code)
{
    return manifest_allows(plan->manifest, model, code) ||
           manifest_allows(plan->manifest, model, warning_name(code));
}

bool plan_warning_is_of_loss(const Plan *plan, const PlanWarning *warning)
{
    return text_equal(warning->code, CODE_RETENTION_SHORTENED) ||
           (text_equal(warning->code, CODE_HISTORY_EXPIRED) && !plan->staging);
}

PlanWarning *plan_warn(Plan *plan, const Model *model, const char *code, const char *relation,
                       const char *form, ...)
{
    const char *name = warning_name(code);
    if (plan_allows(plan, model, code))
        return NEW(plan->arena, PlanWarning);
    Buf message = {.arena = plan->arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&message, form, args);
    va_end(args);
    PUSH(plan->arena, plan->warnings,
         (PlanWarning){code, name, buf_text(&message), .relation = relation});
    return &plan->warnings.items[plan->warnings.count - 1];
}

bool plan_has_work(const Plan *plan)
{
    return plan && !workflow_is_empty(&plan->workflow);
}

PlanEntry *plan_entry(const Plan *plan, const Input *input)
{
    return input->model ? plan->entry_of[input->model->index] : NULL;
}

PlanEntry *plan_entry_named(const Plan *plan, const char *model)
{
    return plan->entry_of[manifest_model(plan->manifest, model)->index];
}

PlanEntry *plan_altered(const Plan *plan, const Model *model)
{
    EACH(i, plan->altered) {
        if (plan->altered.items[i]->model == model)
            return plan->altered.items[i];
    }
    return NULL;
}

PlanEntry *plan_first_root(const Plan *plan, const PlanEntry *entry)
{
    while (plan_entry(plan, entry->root->model->driving))
        entry = plan_entry(plan, entry->root->model->driving);
    return entry->root;
}

PlanEntries plan_first_roots(const Plan *plan, const PlanEntry *entry)
{
    PlanEntry *first = plan_first_root(plan, entry);
    PlanEntries roots = {0};
    if (!entry->model->mixes_streams) {
        PUSH(plan->arena, roots, first);
        return roots;
    }
    Models streams = model_streams(plan->arena, entry->model);
    EACH(i, streams) {
        PlanEntry *stream = plan->entry_of[streams.items[i]->index];
        const PlanEntry *parent = plan_entry(plan, stream->model->driving);
        PlanEntries above = parent ? plan_first_roots(plan, parent) : (PlanEntries){&stream, 1, 1};
        EACH(j, above)
            PUSH(plan->arena, roots, above.items[j]);
    }
    return roots;
}

const PlanEntry *plan_table_owner(const Plan *plan, const PlanEntry *entry)
{
    return entry->model->into ? plan->entry_of[entry->model->into->index] : entry;
}

bool plan_has_dictionaries(const Plan *plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->model->kind->is_looked_up)
            return true;
    }
    return false;
}

const Handover *plan_first_handover(const Plan *plan, const PlanEntry *entry)
{
    return plan_first_root(plan, entry)->handover;
}

bool handover_has_history(const Handover *handover)
{
    return handover->method != HANDOVER_NONE;
}

bool handover_is_still(const Handover *handover)
{
    return handover->method == HANDOVER_PAUSE || handover->method == HANDOVER_STILL;
}

Strings plan_delayed_pipelines(const Plan *plan, const Source *source)
{
    Strings names = {0};
    EACH(i, plan->manifest->pipelines) {
        const Pipeline *pipeline = plan->manifest->pipelines.items[i];
        bool has_bystander = false;
        for (size_t j = 0; pipeline->source == source && j < pipeline->models.count; j++) {
            const Model *model = pipeline->models.items[j];
            has_bystander |= model->kind->is_streamed && !plan->entry_of[model->index];
        }
        if (has_bystander)
            PUSH(plan->arena, names, pipeline->name);
    }
    return names;
}

Sql plan_table(const Plan *plan, const char *name)
{
    return target_table(plan->catalog, name);
}

Statement plan_statement(Plan *plan, Phase phase, const char *verb, const char *subject, Sql sql)
{
    return statement_new(&plan->workflow, phase, verb, subject, sql);
}

SourcePlan *source_plan_of(const Plan *plan, const Source *source)
{
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->source == source)
            return plan->sources.items[i];
    }
    return NULL;
}

SourcePlan *source_plan_leader(SourcePlan *source_plan)
{
    while (source_plan->leader)
        source_plan = source_plan->leader;
    return source_plan;
}

void source_plan_join(SourcePlan *a, SourcePlan *b)
{
    if (a && b && source_plan_leader(a) != source_plan_leader(b))
        source_plan_leader(b)->leader = source_plan_leader(a);
}

bool source_plan_has_history(const SourcePlan *source_plan)
{
    return source_plan->landing_table || source_plan->lands_first;
}

bool source_plan_is_flowing(const SourcePlan *source_plan, size_t wave)
{
    return source_is_managed(source_plan->source) &&
           (source_plan->created.count == 0 || source_plan->lands_first ||
            wave > source_plan->start_wave);
}

bool source_plan_meets_partition_limit(const SourcePlan *source_plan)
{
    return source_plan->kafka_table && source_plan->kafka_table->consumer_error &&
           strstr(source_plan->kafka_table->consumer_error, "Too many partitions");
}

bool source_plan_starts_partitioned(const Plan *plan, const SourcePlan *source_plan)
{
    for (size_t i = 0; source_plan->created.count > 0 && i < plan->entries.count; i++) {
        if (plan->entries.items[i]->source_plan == source_plan &&
            plan->entries.items[i]->model->partition_by)
            return true;
    }
    return false;
}
