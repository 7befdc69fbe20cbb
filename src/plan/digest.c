#include "plan/digest.h"

#include "base/hash.h"
#include "base/text.h"
#include "plan/planner.h"
#include "workflow/summary.h"

#include <string.h>

/* With its length, so that no two series of texts give the same bytes. */
static void add(Buf *facts, const char *text)
{
    buf_printf(facts, "%zu:%s\n", text ? strlen(text) : 0, text ? text : "");
}

static const char *finish(Buf *facts)
{
    return text_copy_bytes(facts->arena, hash_text(facts->arena, buf_text(facts)), DIGEST_LENGTH);
}

static void add_work(Buf *facts, const Workflow *workflow)
{
    LeafSteps leaves = workflow_leaves(workflow);
    EACH(i, leaves) {
        const Statement *statement = step_statement(leaves.items[i].step);
        if (statement && statement->is_bookkeeping)
            continue;
        add(facts, statement ? sql_text(statement->sql) : leaves.items[i].step->id);
        for (size_t j = 0; statement && j < statement->settings.count; j++) {
            add(facts, statement->settings.items[j].name);
            add(facts, statement->settings.items[j].value);
        }
    }
}

/* The words for a loss have figures in them, which grow with the table. */
static void add_entries(Buf *facts, const PlanEntries *entries)
{
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        Strings edits = change_table_lines(facts->arena, &entry->change);
        add(facts, entry->model->name);
        add(facts, entry->change.hash);
        add(facts, entry->change.baseline.hash);
        add(facts, strings_join(facts->arena, &edits, "\n"));
        add(facts, entry->is_kept ? "altered" : entry->loss ? "loses history" : "rebuilt");
    }
}

const char *digest_of_models(const Plan *plan)
{
    Buf facts = {.arena = plan->arena};
    add_entries(&facts, &plan->entries);
    add_entries(&facts, &plan->altered);
    add(&facts, !plan->fills_first && plan->teardown.count > 0 ? "drops first" : NULL);
    return finish(&facts);
}

/* The same plan without what differs from one moment to the next: its time, the id that is made of
 * that, and whether messages are waiting. */
static const Plan *timeless(const Plan *plan, const Catalog *catalog)
{
    PlanRequest request = plan->request;
    request.planned_at = 1;
    request.deployment_id = plan->staging ? "20000101T000000Z_digest" : NULL;
    request.findings.backlogged = (Strings){0};
    request.is_build = false;
    const Plan *again = plan_make(&(Diags){.arena = plan->arena}, plan->project, catalog, request);
    return again ? again : plan;
}

const char *digest_of_build(const Plan *plan, const Catalog *catalog, const char *asked_id)
{
    Buf facts = {.arena = plan->arena};
    add(&facts, plan->staging ? asked_id : NULL);
    add(&facts, digest_of_models(plan));
    add_work(&facts, &timeless(plan, catalog)->workflow);
    EACH(i, plan->warnings) {
        if (plan_warning_is_of_loss(plan, &plan->warnings.items[i]))
            add(&facts, plan->warnings.items[i].relation);
    }
    EACH(i, plan->project->renames) {
        const Rename *rename = &plan->project->renames.items[i];
        add(&facts, rename->from);
        add(&facts, rename->to);
        add(&facts, rename->from_relation);
        add(&facts, rename->to_relation);
    }
    return finish(&facts);
}

const char *digest_of_maintenance(const Inventory *inventory, const Workflow *workflow,
                                  const Rebinding *rebinding)
{
    Buf facts = {.arena = inventory->arena};
    add_work(&facts, workflow);
    if (!rebinding)
        return finish(&facts);
    add(&facts, rebinding->deployment_id);
    EACH(i, rebinding->views)
        add(&facts, map_get(&inventory->live, rebinding->views.items[i].name));
    EACH(i, rebinding->removed)
        add(&facts, map_get(&inventory->live, rebinding->removed.items[i]));
    return finish(&facts);
}
