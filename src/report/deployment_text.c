#include "report/deployment_text.h"

#include "base/dates.h"
#include "base/grid.h"
#include "base/term.h"
#include "base/text.h"
#include "report/audit_report.h"

const char *count_text(Arena *arena, int64_t count)
{
    return count < 0 ? "-" : text_grouped(arena, (uint64_t)count);
}

static const char *time_text(Arena *arena, int64_t milliseconds)
{
    return text_format(arena, "%.19s", utc_text(arena, milliseconds));
}

static const char *state_text(Arena *arena, const Deployment *deployment)
{
    bool is_gone = deployment->relations.count == 0 && deployment->missing.count > 0;
    return text_format(arena, "%s%s", deployment_state_names[deployment->state],
                       is_gone ? " (dropped)" : "");
}

static const char *roots_text(Arena *arena, const Deployment *deployment)
{
    enum { SHOWN = 3 };
    Strings roots = {0};
    EACH(i, deployment->members) {
        if (deployment->members.items[i].is_root)
            PUSH(arena, roots, deployment->members.items[i].name);
    }
    size_t count = roots.count;
    roots.count = count > SHOWN ? SHOWN : count;
    const char *names = count ? strings_join(arena, &roots, ", ") : "-";
    return count > SHOWN ? text_format(arena, "%s and %zu more", names, count - SHOWN) : names;
}

const char *inventory_text(const Inventory *inventory)
{
    Arena *arena = inventory->arena;
    if (inventory->deployments.count == 0)
        return term_printable(
            arena, text_format(arena, "Database '%s' has no deployments. 'stb build' stages one.\n",
                               inventory->catalog->database));
    Grid grid = {0};
    GRID_ROW(arena, grid, "DEPLOYMENT", "STATE", "LIVE VIEWS", "LAST PUBLISHED (UTC)", "ROOTS");
    EACH(i, inventory->deployments) {
        const Deployment *deployment = inventory->deployments.items[i];
        GRID_ROW(
            arena, grid, deployment->id, state_text(arena, deployment),
            text_format(arena, "%zu of %zu", deployment->bindings.count, deployment->members.count),
            deployment->publication ? time_text(arena, deployment->publication->published_at) : "-",
            roots_text(arena, deployment));
    }
    Buf out = {.arena = arena};
    grid_put(&out, &grid, "", 0);
    return buf_text(&out);
}

static const char *describe_member(const Inventory *inventory, const Member *member)
{
    if (!catalog_relation(inventory->catalog, member->physical))
        return "missing";
    const char *live = map_get(&inventory->live, member->name);
    if (text_equal(live, member->physical))
        return "published";
    return live ? text_format(inventory->arena, "readers see %s", deployment_of(live))
                : "not published";
}

const char *deployment_text(const Inventory *inventory, const Deployment *deployment)
{
    Arena *arena = inventory->arena;
    Buf out = {.arena = arena};
    buf_printf(&out, "Deployment %s is %s.\nCreated %s UTC", deployment->id,
               deployment_state_names[deployment->state],
               time_text(arena, deployment_id_time(deployment->id)));
    if (deployment->publication)
        buf_printf(&out, ", last published %s UTC",
                   time_text(arena, deployment->publication->published_at));
    buf_add(&out, ".\n\n");
    Grid grid = {0};
    GRID_ROW(arena, grid, "NAME", "KIND", "STORED ROWS", "STATE");
    EACH(i, deployment->members) {
        const Member *member = &deployment->members.items[i];
        const Relation *relation = catalog_relation(inventory->catalog, member->physical);
        GRID_ROW(arena, grid, member->name,
                 text_format(arena, "%s%s", member->is_view ? "view" : "table",
                             member->is_root ? ", root" : ""),
                 count_text(arena, relation && !member->is_view ? relation->rows : -1),
                 describe_member(inventory, member));
    }
    grid_put(&out, &grid, "  ", 0);
    if (deployment->missing.count > 0)
        buf_printf(&out, "\nMissing: %s.\n",
                   term_printable(arena, text_name_list(arena, &deployment->missing)));
    return buf_text(&out);
}

const char *rebinding_text(const Inventory *inventory, const Rebinding *rebinding)
{
    Arena *arena = inventory->arena;
    Grid grid = {0};
    GRID_ROW(arena, grid, "VIEW", "FROM", "TO");
    EACH(i, rebinding->views) {
        const Binding *view = &rebinding->views.items[i];
        const char *live = map_get(&inventory->live, view->name);
        const char *id = deployment_of(view->physical);
        GRID_ROW(arena, grid, view->name, live ? deployment_of(live) : "-",
                 text_equal(live, view->physical) ? "the same"
                 : id                             ? id
                                                  : view->physical);
    }
    EACH(i, rebinding->removed) {
        const char *name = rebinding->removed.items[i];
        GRID_ROW(arena, grid, name, deployment_of(map_get(&inventory->live, name)), "removed");
    }
    Buf out = {.arena = arena};
    grid_put(&out, &grid, "  ", 0);
    return buf_text(&out);
}

const char *janitor_text(Arena *arena, const JanitorPlan *janitor_plan, bool is_applied)
{
    const char *drop = is_applied ? "dropped" : "drop";
    size_t doomed = 0;
    Grid grid = {0};
    GRID_ROW(arena, grid, "DEPLOYMENT", "ACTION", "REASON");
    EACH(i, janitor_plan->retentions) {
        const Retention *retention = &janitor_plan->retentions.items[i];
        doomed += !retention->is_kept;
        GRID_ROW(arena, grid, retention->deployment->id,
                 !retention->is_kept ? drop
                 : is_applied        ? "kept"
                                     : "keep",
                 retention->reason);
    }
    EACH(i, janitor_plan->leftover_views)
        GRID_ROW(arena, grid, janitor_plan->leftover_views.items[i], drop,
                 "it is the old name of a renamed model");
    EACH(i, janitor_plan->expired_tables)
        GRID_ROW(arena, grid, janitor_plan->expired_tables.items[i], drop,
                 "it is a displaced table, and has been kept for seven days");
    Buf out = {.arena = arena};
    if (grid.count > 1) {
        grid_put(&out, &grid, "", 0);
        buf_byte(&out, '\n');
    }
    if (janitor_plan->dropped.count == 0)
        buf_add(&out, "Nothing to drop.\n");
    else
        buf_printf(&out, "%s %s (%s).\n", is_applied ? "Dropped" : "With --apply, this drops",
                   text_counted(arena, doomed, "deployment"),
                   text_counted(arena, janitor_plan->dropped.count, "relation"));
    return buf_text(&out);
}

static const char *grade_text(Grade grade)
{
    return grade == GRADE_NOT_READY ? "not ready" : grade_names[grade];
}

const char *assessment_text(Arena *arena, const Assessment *assessment)
{
    static const Style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    bool colour = term_has_colour(stdout);
    Buf out = {.arena = arena};
    Grid grid = {0};
    GRID_ROW(arena, grid, "ROOT", "STAGED", "PUBLISHED", "ASSESSMENT");
    EACH(i, assessment->roots) {
        const RootAssessment *root = &assessment->roots.items[i];
        GRID_ROW(
            arena, grid, root->member->name, count_text(arena, root->staged_rows),
            count_text(arena, root->published_rows),
            text_format(arena, "%s: %s", grade_text(root->finding.grade), root->finding.reason));
    }
    if (assessment->roots.count > 0) {
        grid_put(&out, &grid, "", 0);
        buf_byte(&out, '\n');
    }
    if (assessment->audits.results.count > 0) {
        audit_results_put(&out, &assessment->audits, "", colour);
        buf_printf(&out, "%s\n\n", audit_run_summary(arena, &assessment->audits));
    }
    EACH(i, assessment->losses)
        buf_printf(&out, "History: %s.\n",
                   term_printable(arena, assessment->losses.items[i].value));
    if (assessment->flaw)
        buf_printf(&out, "It cannot be promoted: %s.\n", term_printable(arena, assessment->flaw));
    term_paint(&out, colour, styles[assessment->grade],
               text_format(arena, "Deployment %s: %s.", assessment->deployment->id,
                           grade_text(assessment->grade)));
    buf_byte(&out, '\n');
    return buf_text(&out);
}

const char *reconciliation_text(Arena *arena, const Reconciliation *reconciliation)
{
    Buf out = {.arena = arena};
    EACH(i, reconciliation->models) {
        const Reconciled *item = &reconciliation->models.items[i];
        buf_printf(&out, "%s  %s\n", item->reasons.count ? "rejected" : "eligible",
                   item->model->relation);
        EACH(j, item->reasons)
            buf_printf(&out, "            %s\n", item->reasons.items[j]);
    }
    return term_printable(arena, buf_text(&out));
}
