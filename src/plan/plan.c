#include "plan/plan.h"

#include "base/text.h"
#include "catalog/lock_owner.h"
#include "catalog/metadata.h"
#include "plan/assemble.h"
#include "plan/codes.h"
#include "plan/drop_checks.h"
#include "plan/planner.h"
#include "plan/repeats.h"
#include "workflow/summary.h"

const char *const reason_names[] = {
    [REASON_ALL_MODELS] = "all_models",
    [REASON_SELECTED] = "selected",
    [REASON_CHANGED] = "changed",
    [REASON_SOURCE_DRIFT] = "source_drift",
    [REASON_REPEATS] = "repeated_rows",
    [REASON_MISSING_UPSTREAM] = "missing_upstream",
    [REASON_DOWNSTREAM] = "downstream_of_selected",
};

static const Setting warning_names[] = {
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
};

static const char *warning_name(const char *code)
{
    for (size_t i = 0; i < COUNT(warning_names); i++) {
        if (text_equal(warning_names[i].name, code))
            return warning_names[i].value;
    }
    bug("the warning %s has no name", code);
}

PlanWarning *plan_warn(Plan *plan, const Model *model, const char *code, const char *relation,
                       const char *form, ...)
{
    const char *name = warning_name(code);
    if (manifest_allows(plan->manifest, model, code) ||
        manifest_allows(plan->manifest, model, name))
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

void plan_warn_unchecked(Plan *plan, const Model *model, const char *reason)
{
    plan_warn(plan, model, CODE_NOT_ANALYSED, model->relation,
              "'%s' was not fully checked, so a mistake may show only %s: %s", model->name,
              plan->staging ? "during the build" : "after the drop", reason);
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

const Handover *plan_first_handover(const Plan *plan, const PlanEntry *entry)
{
    while (plan_entry(plan, entry->root->model->driving))
        entry = plan_entry(plan, entry->root->model->driving);
    return entry->root->handover;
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

static void warn_of_mutable_references(Plan *plan)
{
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        EACH(j, model->inputs) {
            const Input *input = &model->inputs.items[j];
            if (input->kind == EDGE_MUTABLE)
                plan_warn(plan, model, CODE_MUTABLE_REFERENCE, model->relation,
                          "the replay of '%s' joins '%s' as it is now, so old rows may get other "
                          "values than they had",
                          model->name, input->name)
                    ->other = input_relation(input);
        }
    }
}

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

static void warn_of_paused_sources(Plan *plan)
{
    EACH(i, plan->manifest->sources) {
        const Source *source = plan->manifest->sources.items[i];
        const Relation *table = catalog_relation(plan->catalog, source->kafka.table);
        if (table && (table->is_detached || table->is_stopped))
            plan_warn(plan, NULL, CODE_SOURCE_PAUSED, table->name,
                      "source '%s' is paused: '%s' is %s, so no messages land", source->name,
                      table->name, table->is_detached ? "detached" : "stopped")
                ->hint = "a build of its models resumes it, and so does 'stb unlock' if a lost run "
                         "paused it";
    }
}

static void warn_of_lock(Plan *plan)
{
    const Relation *lock = catalog_lock(plan->catalog);
    if (!lock)
        return;
    LockOwner owner = lock_owner_from_json(plan->arena, lock->comment ? lock->comment : "");
    const char *holder = owner.run_id ? text_format(plan->arena, "'stb %s' of %s@%s", owner.command,
                                                    owner.user, owner.host)
                                      : "another tool";
    plan_warn(plan, NULL, CODE_TARGET_LOCKED, lock->name, "the database is locked by %s", holder)
        ->hint = "this plan may be out of date when that run ends; if it is lost, run 'stb unlock'";
}

static void warn_of_both_prefixes(Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    if (!catalog->prefixes.has_own || !catalog->prefixes.has_sqltide)
        return;
    plan_warn(plan, NULL, CODE_BOTH_PREFIXES, catalog_metadata_name(catalog, VERSIONS_TABLE),
              "database '%s' has both " OWN_PREFIX " and " SQLTIDE_PREFIX
              " tables; stb uses the " OWN_PREFIX
              " ones and heeds both locks, but does not know what SQLTide has built",
              catalog->database)
        ->hint = "once SQLTide no longer builds here, build every model with stb and then drop "
                 "the " SQLTIDE_PREFIX " tables";
}

Plan *plan_begin(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                 const PlanRequest *request)
{
    Plan *plan = NEW(diags->arena, Plan);
    *plan = (Plan){.arena = diags->arena,
                   .project = manifest,
                   .manifest = manifest,
                   .catalog = catalog,
                   .request = *request,
                   .entry_of = NEW_ARRAY(diags->arena, PlanEntry *, manifest->models.count),
                   .workflow.arena = diags->arena};
    if (!request->planned_at)
        plan->request.planned_at = catalog->now;
    warn_of_lock(plan);
    warn_of_both_prefixes(plan);
    warn_of_paused_sources(plan);
    return plan;
}

bool plan_complete(Plan *plan, Diags *diags, size_t errors)
{
    if (!ownership_check(plan, diags))
        return false;
    source_plans_find(plan, diags);
    preconditions_check(plan, diags);
    deployed_views_check(plan, diags);
    cluster_check(plan, diags);
    if (diags->errors > errors)
        return false;
    deduplication_check(plan);
    source_plans_choose_landing_first(plan);
    waves_assign(plan);
    handovers_choose(plan, diags);
    if (diags->errors > errors)
        return false;

    warn_of_mutable_references(plan);
    repeats_warn(plan);
    plan_assemble(plan);
    drops_warn(plan);
    return drops_check(&plan->workflow, plan->catalog, diags);
}

Plan *plan_direct(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                  const PlanRequest *request)
{
    size_t errors = diags->errors;
    Plan *plan = plan_begin(diags, manifest, catalog, request);
    warn_of_unfinished_models(plan);
    scope_choose(plan, diags);
    return plan_complete(plan, diags, errors) ? plan : NULL;
}

const char *plan_table(const Plan *plan, const char *name)
{
    return target_table(plan->catalog, name);
}

Statement plan_statement(Plan *plan, Phase phase, const char *verb, const char *subject,
                         const char *sql)
{
    return statement_new(&plan->workflow, phase, verb, subject, sql);
}
