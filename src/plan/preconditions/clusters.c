#include "plan/preconditions/clusters.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "plan/changes/flaws.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/steps/placement.h"
#include "resource/all_table.h"
#include "resource/source_kind.h"

/* One warning, since a new node lacks everything. */
static void warn_of_flaws(Plan *plan)
{
    enum { SHOWN = 3 };
    Strings flaws = {0};
    const char *first = NULL;
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        const char *flaw = cluster_source_flaw(plan->catalog, source);
        if (flaw)
            PUSH(plan->arena, flaws, flaw);
        first = flaw && !first ? source->relation : first;
    }
    EACH(i, plan->project->models) {
        const Model *model = plan->project->models.items[i];
        const char *flaw = model->pipeline->mode == plan->request.mode
                               ? plan->cutover->flaw_of(plan, model)
                               : NULL;
        if (flaw)
            PUSH(plan->arena, flaws, flaw);
        first = flaw && !first ? model->relation : first;
    }
    if (!first)
        return;
    const char *more =
        flaws.count > SHOWN ? text_format(plan->arena, "; and %zu more", flaws.count - SHOWN) : "";
    flaws.count = flaws.count > SHOWN ? SHOWN : flaws.count;
    plan_warn(plan, NULL, CODE_NODES_DISAGREE, first,
              "the nodes are not all as a build leaves them: %s%s",
              strings_join(plan->arena, &flaws, "; "), more)
        ->hint = plan->cutover->words.mend_nodes;
}

/* Each shard replays its own rows of the table, and each replica's views see only its inserts. */
static void check_adopted(const Plan *plan, Diags *diags, const Source *source,
                          const Relation *table)
{
    const char *problem = agreement_replication_flaw(plan->catalog, table);
    const char *hint = "every node needs that table, with the same columns, and replicated among "
                       "the replicas of a shard";
    if (relation_is(table, "Distributed")) {
        problem = "it is a Distributed table, so each shard would replay the rows of all";
        hint = "adopt the table that it writes to on each shard";
    } else if (table->absent_on.count > 0 || table->columns_differ) {
        problem = agreement_flaw(plan->arena, table);
    }
    if (problem)
        diag_hint(diag_error(diags, CODE_BAD_ADOPTED_TABLE, source->span,
                             "source '%s' cannot adopt '%s': %s", source->name, table->name,
                             problem),
                  "%s", hint);
}

/* These hold rows that nothing can replay, so no build replaces them. */
static void check_kept_table(const Plan *plan, Diags *diags, const Relation *table, Span span)
{
    if (!table)
        return;
    if (table->columns_differ)
        diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, span, "%s",
                             agreement_flaw(plan->arena, table)),
                  "a build never replaces it; correct it or drop it there yourself");
    else if (agreement_replication_flaw(plan->catalog, table))
        diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, span,
                             "'%s' is not replicated, so each replica would hold other rows",
                             table->name),
                  "a build never replaces it; convert it with DETACH TABLE, ATTACH TABLE ... AS "
                  "REPLICATED and SYSTEM RESTORE REPLICA");
}

static void check_all_name(const Plan *plan, Diags *diags, const char *table, Span span)
{
    const char *name = shards_all_name(plan->arena, table);
    const Relation *holder = catalog_relation(plan->catalog, name);
    if (plan->catalog->topology.cluster && holder && !relation_is(holder, "Distributed"))
        diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, span,
                             "'%s' exists, and the Distributed table over '%s' needs its name",
                             name, table),
                  "rename or drop it yourself first");
}

/* A refreshable view pulls all rows, so it must run in one place. */
static void check_pulled(const Plan *plan, Diags *diags, const Source *source)
{
    const Topology *topology = &plan->catalog->topology;
    const char *noun = source_kind(source)->pull.noun;
    if (topology->kind != DATABASE_LOCAL && topology_shard_count(topology) > 1)
        diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, source->span,
                             "every shard of a Replicated database would pull all of %s '%s'", noun,
                             source->name),
                  "use an Atomic database, where only the first node pulls");
    else if (topology->kind == DATABASE_LOCAL && topology->has_replicas &&
             !source->schedule.appends)
        diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, source->span,
                             "%s '%s' %s, and ClickHouse refreshes a replicated "
                             "table in that way only in a Replicated database",
                             noun, source->name, source_kind(source)->pull.not_appending),
                  "let it append, or use a Replicated database");
}

static void check_source(Plan *plan, Diags *diags, const SourcePlan *source_plan)
{
    const Source *source = source_plan->source;
    const Relation *table = catalog_relation(plan->catalog, source->relation);
    if (source_is_adopted(source) && table)
        check_adopted(plan, diags, source, table);
    if (!source_is_managed(source))
        return;
    check_kept_table(plan, diags, table, source->span);
    check_all_name(plan, diags, source->relation, source->span);
    if (table && table->absent_on.count > 0)
        plan_warn(plan, NULL, CODE_LANDING_RESTORED, table->name,
                  "'%s' is created anew on %s, and no message that was read before is read again",
                  table->name, strings_join(plan->arena, &table->absent_on, ", "))
            ->hint = "that is right for a new shard, and a replica fetches its shard's rows; but "
                     "what a shard has lost stays lost";
}

void cluster_check(Plan *plan, Diags *diags)
{
    const Topology *topology = &plan->catalog->topology;
    if (!topology->cluster && !topology->has_replicas)
        return;
    warn_of_flaws(plan);
    EACH(i, plan->sources)
        check_source(plan, diags, plan->sources.items[i]);
    check_kept_table(plan, diags, catalog_metadata(plan->catalog, DEAD_LETTERS_TABLE), NOWHERE);
    bool needs_macros = placement_needs_macros(plan, "MergeTree");
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        if (!model->kind->has_table)
            continue;
        check_all_name(plan, diags, model_ordinary_name(model), model->span);
        needs_macros |= placement_needs_macros(plan, model->engine);
        if (model_is_pulled(model))
            check_pulled(plan, diags, model->source);
    }
    if (needs_macros && topology->macro_flaw)
        diag_hint(diag_error(diags, CODE_UNFIT_FOR_CLUSTER, NOWHERE,
                             "replicated tables cannot be given their Keeper paths: %s",
                             topology->macro_flaw),
                  "in each server's <macros>, give {shard} one value a shard, and {replica} one a "
                  "replica");
}
