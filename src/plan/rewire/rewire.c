#include "plan/rewire/rewire.h"

#include "base/text.h"
#include "catalog/ownership.h"
#include "plan/rewire/codes.h"
#include "plan/rewire/relink.h"
#include "plan/rewire/rewire_check.h"
#include "plan/steps/common.h"
#include "plan/steps/consumer.h"
#include "plan/steps/placement.h"
#include "plan/steps/recorded_swap.h"
#include "resource/source_kind.h"

/* Once it exists, the old views are gone and the tables have been moved. */
#define HALFWAY_MARK WORK_PREFIX "rewired"

typedef struct {
    SourcePlan source_plan;
    const Condition *is_stopped;
} Pause;

typedef LIST(Pause) Pauses;

Rewiring *rewiring_begin(Plan *plan, const char *subject)
{
    Rewiring *rewiring = NEW(plan->arena, Rewiring);
    rewiring->plan = plan;
    rewiring->resumed = condition_new(&plan->workflow, "rewiring_resumed", subject);
    rewiring->spoiled = condition_new(&plan->workflow, "rewiring_spoiled", subject);
    return rewiring;
}

void rewiring_replace(Rewiring *rewiring, const Relation *view, Statement successor)
{
    PUSH(rewiring->plan->arena, rewiring->views, (ViewChange){view, .successor = successor});
}

void rewiring_drop(Rewiring *rewiring, const Relation *view)
{
    rewiring_replace(rewiring, view, (Statement){0});
}

void rewiring_move(Rewiring *rewiring, TableMove move)
{
    PUSH(rewiring->plan->arena, rewiring->moves, move);
}

/* Parking is exact by itself. A pause only spares each wait the length of a batch, so it is not
 * worth the session timeout that a detached consumer costs. */
static Pauses choose_pauses(Rewiring *rewiring, const Parking *parking, Strings *consumers)
{
    Plan *plan = rewiring->plan;
    Pauses pauses = {0};
    for (size_t i = 0; plan->catalog->stops_consumers && i < plan->project->sources.count; i++) {
        const Source *source = plan->project->sources.items[i];
        const Relation *table =
            source_is_managed(source) ? catalog_relation(plan->catalog, source->kafka.table) : NULL;
        const char *name =
            table ? text_format(plan->arena, "%s.%s", table->database, table->name) : NULL;
        if (!table || relation_is_paused(table) || !strings_contain(&parking->consumers, name))
            continue;
        PUSH(plan->arena, pauses,
             (Pause){
                 .source_plan = {source, table,
                                 .stuck = condition_new(&plan->workflow, "stuck", source->name)}});
        PUSH(plan->arena, rewiring->paused, source->name);
        PUSH(plan->arena, *consumers, name);
    }
    return pauses;
}

static void add_block(Plan *plan, const Steps *steps)
{
    *workflow_add_if(&plan->workflow, IF_TRUE, NULL) = *steps;
}

static Statement *add_view_step(Plan *plan, const char *verb, const Relation *view, Sql sql)
{
    return workflow_add(&plan->workflow,
                        plan_statement(plan, PHASE_TEARDOWN, verb, view->name, sql));
}

static const char *dead_end_name(const Rewiring *rewiring, const ViewChange *change)
{
    return text_format(rewiring->plan->arena, WORK_PREFIX "dead_end_%td",
                       change - rewiring->views.items + 1);
}

static bool needs_dead_end(const Relation *view)
{
    return view_has_inner_table(view) && !view->is_refreshable;
}

/* SYSTEM START VIEW changes nothing here, and shows in time whether the user may stop the view. */
static void add_inner_view_preparations(const Rewiring *rewiring)
{
    Plan *plan = rewiring->plan;
    EACH(i, rewiring->views) {
        const Relation *view = rewiring->views.items[i].view;
        const char *name = dead_end_name(rewiring, &rewiring->views.items[i]);
        if (needs_dead_end(view))
            workflow_add(
                &plan->workflow,
                creation_statement(plan, PHASE_PREPARATION, "prepare", name,
                                   SQL_FORMAT(plan->arena, "CREATE TABLE ? AS ? ENGINE = Null",
                                              plan_table(plan, name),
                                              plan_table(plan, view->target->name))));
        else if (view_has_inner_table(view))
            workflow_add(&plan->workflow,
                         plan_statement(plan, PHASE_PREFLIGHT, "control", view->name,
                                        SQL_FORMAT(plan->arena, "SYSTEM START VIEW ?",
                                                   plan_table(plan, view->name))));
    }
}

/* Such a view stays for its readers until its table has been moved. Until then it is only stopped,
 * or made to read a table that nobody writes to. */
static void add_inner_view_stop(const Rewiring *rewiring, const ViewChange *change)
{
    Plan *plan = rewiring->plan;
    Workflow *workflow = &plan->workflow;
    const Relation *view = change->view;
    Sql name = plan_table(plan, view->name);
    const Condition *is_gone = condition_new(workflow, "displaced", view->name);
    Sql test = SQL_FORMAT(
        plan->arena, "SELECT countIf(engine = 'MaterializedView') = 0 FROM system.tables WHERE ?",
        target_table_filter(plan->catalog, LITERAL("name"), view->name));
    WHEN(workflow, rewiring->resumed)
        workflow_add_test(
            workflow, plan_statement(plan, PHASE_BOUNDARY, "look_for", view->name, test), is_gone);
    UNLESS(workflow, is_gone) {
        if (needs_dead_end(view)) {
            add_view_step(plan, "disconnect", view,
                          SQL_FORMAT(plan->arena, "ALTER TABLE ? MODIFY QUERY SELECT * FROM ?",
                                     name, plan_table(plan, dead_end_name(rewiring, change))));
            continue;
        }
        add_view_step(plan, "stop", view, SQL_FORMAT(plan->arena, "SYSTEM STOP VIEW ?", name));
        Statement wait = plan_statement(
            plan, PHASE_STABILIZATION, "await_stop_of", view->name,
            SQL_FORMAT(plan->arena,
                       "SELECT 0, min(concat('the refresh of ', view)) FROM system.view_refreshes\n"
                       "WHERE ? AND status = 'Running'",
                       target_table_filter(plan->catalog, LITERAL("view"), view->name)));
        workflow_add_drain(workflow, wait, (Strings){0});
    }
}

static void add_view_stop(const Rewiring *rewiring, const ViewChange *change)
{
    Plan *plan = rewiring->plan;
    const Relation *view = change->view;
    if (view_has_inner_table(view)) {
        add_inner_view_stop(rewiring, change);
        return;
    }
    /* With SYNC, the drop would wait for the running inserts. */
    Statement *drop = add_view_step(plan, "drop", view,
                                    SQL_FORMAT(plan->arena, "DROP VIEW IF EXISTS ??",
                                               plan_table(plan, view->name),
                                               LITERAL_IF(view->is_refreshable, " SYNC")));
    drop->grants = (Grants){MAY_DROP_VIEW, .relation = view->name};
    PUSH(plan->arena, drop->settings, despite_dictionaries);
}

/* A refreshable view goes with the first round. One whose input is still goes after the last. */
static size_t round_in(const Parking *parking, const ViewChange *change)
{
    return change->is_parked || change->view->is_refreshable ? change->round : parking->round_count;
}

static bool needs_stillness(const Rewiring *rewiring)
{
    return rewiring->moves.count + rewiring->while_still.count > 0;
}

static void add_way_out(const Rewiring *rewiring, const Parking *parking)
{
    Plan *plan = rewiring->plan;
    add_block(plan, &rewiring->first);
    for (size_t round = 0; round <= parking->round_count; round++) {
        if (round < parking->round_count || needs_stillness(rewiring))
            add_drain(&plan->workflow, plan->catalog, parking->consumers);
        for (size_t i = rewiring->views.count; i-- > 0;) {
            if (round_in(parking, &rewiring->views.items[i]) == round)
                add_view_stop(rewiring, &rewiring->views.items[i]);
        }
    }
    add_table_moves(plan, &rewiring->moves, rewiring->resumed);
    add_parking_new_receipts(parking);
    add_block(plan, &rewiring->while_still);
    workflow_add(
        &plan->workflow,
        creation_statement(plan, PHASE_REALIZATION, "mark", HALFWAY_MARK,
                           SQL_FORMAT(plan->arena, "CREATE VIEW IF NOT EXISTS ? AS SELECT 1",
                                      plan_table(plan, HALFWAY_MARK))));
}

static void add_way_back(const Rewiring *rewiring, const Parking *parking)
{
    Plan *plan = rewiring->plan;
    for (size_t round = parking->round_count + 1; round-- > 0;) {
        if (round + 1 < parking->round_count)
            add_drain(&plan->workflow, plan->catalog, parking->consumers);
        EACH(i, rewiring->views) {
            const ViewChange *change = &rewiring->views.items[i];
            if (change->successor.sql && round_in(parking, change) == round)
                workflow_add(&plan->workflow, change->successor);
        }
    }
    add_parking_delivery(parking);
    add_block(plan, &rewiring->afterwards);
}

static void add_body(const Rewiring *rewiring, const Parking *parking)
{
    Plan *plan = rewiring->plan;
    const Condition *is_halfway = condition_new(&plan->workflow, "rewired", NULL);
    Sql test = SQL_FORMAT(plan->arena, "EXISTS TABLE ?", plan_table(plan, HALFWAY_MARK));
    WHEN(&plan->workflow, rewiring->resumed)
        workflow_add_test(&plan->workflow,
                          plan_statement(plan, PHASE_BOUNDARY, "look_for", HALFWAY_MARK, test),
                          is_halfway);
    UNLESS(&plan->workflow, is_halfway)
        add_way_out(rewiring, parking);
    add_way_back(rewiring, parking);
}

/* For a work object that holds no rows, and so meets no limit on the size of a drop. */
static void add_empty_object_drop(Plan *plan, const char *name)
{
    workflow_add(&plan->workflow,
                 plan_statement(plan, PHASE_FINALIZATION, "drop", name,
                                drop_sql(plan->arena, plan_table(plan, name), false)));
}

/* The project's own views on those ways are replaced by themselves, which holds their rows back. */
static void close_converging_ways(Rewiring *rewiring, Diags *diags)
{
    Plan *plan = rewiring->plan;
    const NewNames same = {{.arena = plan->arena}, {.arena = plan->arena}};
    EACH(i, rewiring->views) {
        const Relation *view = rewiring->views.items[i].view, *foreign = NULL;
        Relations ways =
            view_needs_parking(plan->arena, &rewiring->views.items[i], &rewiring->moves)
                ? converging_views(plan->arena, view)
                : (Relations){0};
        EACH(j, ways) {
            const Relation *way = ways.items[j];
            if (change_of_view(&rewiring->views, way))
                continue;
            bool is_ours = catalog_relation(plan->catalog, way->name) == way &&
                           owner_of(plan->catalog, way, NULL).kind == OWNER_THIS_PROJECT;
            Statement again = is_ours ? relinked_creation(plan, way, &same) : (Statement){0};
            if (again.sql)
                rewiring_replace(rewiring, way, again);
            else
                foreign = way;
        }
        rewiring->views.items[i].has_several_ways = ways.count > 0;
        rewiring->views.items[i].may_double = foreign != NULL;
        if (foreign)
            diag_warning(diags, CODE_MAY_DOUBLE, NOWHERE,
                         "an insert that begins just as '%s' is replaced may pass it twice, since "
                         "other people's views bring one insert to '%s' on several ways",
                         view->name, foreign->target->name);
    }
}

bool rewiring_add(Rewiring *rewiring, Diags *diags)
{
    Plan *plan = rewiring->plan;
    close_converging_ways(rewiring, diags);
    Parking parking = parking_plan(plan, &rewiring->views, &rewiring->moves);
    if (!rewire_check(&parking, &rewiring->views, diags) ||
        !(rewiring->overlooks_stuck_sources || rewire_check_consumers(&rewiring->views, diags)))
        return false;
    Strings paused = {0};
    Pauses pauses = choose_pauses(rewiring, &parking, &paused);
    plan->workflow.works_aside = true;

    add_table_move_trials(plan, &rewiring->moves);
    add_inner_view_preparations(rewiring);
    EACH(i, pauses)
        pauses.items[i].is_stopped = add_pause(plan, &pauses.items[i].source_plan, 0);
    add_parking_start(&parking);
    add_rewire_assertion(&parking, &paused);
    add_block(plan, &rewiring->last_preparations);

    SwapStep *swap = workflow_add_swap(&plan->workflow, rewiring->models, NULL);
    swap->resumed = rewiring->resumed;
    swap->spoiled = rewiring->spoiled;
    INSIDE(&plan->workflow, &swap->body)
        add_body(rewiring, &parking);
    swap_seal(&plan->workflow, plan->catalog, swap);

    add_parking_end(&parking);
    EACH(i, pauses)
        add_resume(plan, &pauses.items[i].source_plan, pauses.items[i].is_stopped);
    EACH(i, rewiring->views) {
        if (needs_dead_end(rewiring->views.items[i].view))
            add_empty_object_drop(plan, dead_end_name(rewiring, &rewiring->views.items[i]));
    }
    add_empty_object_drop(plan, HALFWAY_MARK);
    return true;
}
