#include "report/plan_text.h"

#include "base/dates.h"
#include "base/term.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "plan/alter/alter_steps.h"
#include "plan/cutover/staging.h"
#include "report/impact.h"
#include "report/plan_tree.h"
#include "report/renames.h"
#include "schema/table_alter.h"

#include <string.h>

#define RESUMES_LATE "new rows resume after its Kafka session timeout, 45 s by default\n"

enum { DIFF_LINES = 12, WIDEST_COLUMN = 44 };

typedef struct {
    const Plan *plan;
    Arena *arena;
    Buf out;
    bool colour, verbose;
    Renames renames; /* that follow it */
    PlanParts parts;
} Page;

/* Names and SQL are the user's, so they are made safe for a terminal. */
static void put_styled(Page *page, Style style, const char *text)
{
    term_paint(&page->out, page->colour, style, term_printable(page->arena, text));
}

static void put(Page *page, const char *text)
{
    buf_add(&page->out, term_printable(page->arena, text));
}

#define PUTF(page, ...) put(page, text_format((page)->arena, __VA_ARGS__))

/* Prints the title the first time that it is called for a section. */
static void put_heading(Page *page, bool *is_open, const char *title)
{
    if (*is_open)
        return;
    *is_open = true;
    put(page, "\n");
    put_styled(page, STYLE_BOLD, title);
    put(page, "\n");
}

static void put_mark(Page *page, bool replaces)
{
    put_styled(page, replaces ? STYLE_YELLOW : STYLE_GREEN, replaces ? "-/+" : "+");
}

static void put_upgrade(Page *page, const Source *source)
{
    put(page, "  ");
    put_mark(page, true);
    PUTF(page,
         " %s: %s, %s\n"
         "      recreated last, so that a message which is not JSON becomes a dead letter; the "
         "landed rows and committed offsets are kept\n",
         source->name, source->kafka.table, source->kafka.view);
    if (!page->plan->request.is_embedded)
        put(page, "      " RESUMES_LATE);
}

static void put_new_retention(Page *page, const SourcePlan *source_plan)
{
    const TableDifference *change = source_plan->ttl_change;
    put(page, "  ");
    put_styled(page, STYLE_YELLOW, "~");
    PUTF(page, " %s: %s\n      ttl: %s -> %s\n      %s\n", source_plan->source->name,
         source_plan->source->relation, change->before ? change->before : "none",
         change->after ? change->after : "none", table_alter_cost(page->arena, change));
}

static void put_sources(Page *page)
{
    bool is_open = false;
    EACH(i, page->plan->sources) {
        const SourcePlan *source_plan = page->plan->sources.items[i];
        if (source_plan->created.count > 0 || source_plan->is_upgraded || source_plan->ttl_change)
            put_heading(page, &is_open, "Sources");
        if (source_plan->ttl_change)
            put_new_retention(page, source_plan);
        if (source_plan->is_upgraded)
            put_upgrade(page, source_plan->source);
        if (source_plan->created.count == 0)
            continue;
        put(page, "  ");
        put_mark(page, source_plan->is_recreated);
        PUTF(page, " %s: %s\n", source_plan->source->name,
             strings_join(page->arena, &source_plan->created, ", "));
        if (source_plan->flaw)
            PUTF(page,
                 "      made anew, since %s; the landed rows and committed offsets are kept\n",
                 source_plan->flaw);
        if (source_plan->drifted_settings.count > 0)
            PUTF(page,
                 "      recreated, since %s changed; the landed rows and committed offsets are "
                 "kept\n",
                 text_name_list(page->arena, &source_plan->drifted_settings));
        if (!source_plan->landing_table)
            PUTF(page,
                 "      reads topic '%s' from its oldest retained message, rewinding any committed "
                 "offsets\n",
                 source_plan->source->kafka.topic);
        if (source_plan->lands_first)
            put(page, "      lands what is waiting in the topic before its partitioned models are "
                      "filled\n");
        else if (page->plan->fills_first && source_plan->is_recreated)
            put(page, "      reads nothing from then until its models are swapped in\n");
        if (source_plan->loads_samples)
            PUTF(page, "      starts with its %s, since this is the embedded engine\n",
                 text_counted(page->arena, source_plan->source->kafka.samples.count,
                              "sample message"));
    }
}

static bool replaces_something(const PlanEntry *entry)
{
    return entry->model->into ? entry->live_view : entry->live;
}

static size_t left_width(const TreeLine *line)
{
    const char *name = line->entry->model->name;
    return utf8_count(line->branch, strlen(line->branch)) +
           (replaces_something(line->entry) ? 4 : 2) + utf8_count(name, strlen(name));
}

static void put_models(Page *page)
{
    TreeLines lines = plan_tree_lines(page->arena, page->plan);
    size_t width = 0;
    EACH(i, lines) {
        size_t own = lines.items[i].entry ? left_width(&lines.items[i]) : 0;
        width = own > width && own <= WIDEST_COLUMN ? own : width;
    }
    bool is_open = false;
    EACH(i, lines) {
        const TreeLine *line = &lines.items[i];
        put_heading(page, &is_open, "Models");
        PUTF(page, "  %s", line->branch);
        if (!line->entry) {
            PUTF(page, "%s\n", line->input);
            continue;
        }
        const Model *model =
            line->entry->candidate ? line->entry->candidate->model : line->entry->model;
        if (line->entry->candidate && line->entry->change.baseline.relation && !line->entry->live)
            put_styled(page, STYLE_YELLOW, "~");
        else
            put_mark(page, replaces_something(line->entry));
        int padding = width > left_width(line) ? (int)(width - left_width(line)) : 0;
        PUTF(page, " %s%*s  %s%s%s%s  ", model->name, padding, "", model->relation,
             model->view ? ", " : "", model->view ? model->view : "",
             model->dead_letter_view ? ", with quarantine" : "");
        put_styled(page, STYLE_DIM,
                   text_format(page->arena, "(%s)", plan_entry_reason(page->arena, line->entry)));
        put(page, "\n");
    }
}

static void put_diff(Page *page, const Strings *lines)
{
    size_t shown = page->verbose || lines->count <= DIFF_LINES ? lines->count : DIFF_LINES;
    for (size_t i = 0; i < shown; i++) {
        const char *line = lines->items[i];
        put(page, "    ");
        if (*line == ' ')
            put(page, line);
        else
            put_styled(page,
                       *line == '+'   ? STYLE_GREEN
                       : *line == '-' ? STYLE_RED
                       : *line == '~' ? STYLE_YELLOW
                                      : STYLE_DIM,
                       line);
        put(page, "\n");
    }
    if (shown < lines->count)
        PUTF(page, "    ... %s; --verbose shows all\n",
             text_counted(page->arena, lines->count - shown, "more line"));
}

static void put_altered(Page *page)
{
    bool is_open = false;
    EACH(i, page->plan->altered) {
        const PlanEntry *entry = page->plan->altered.items[i];
        put_heading(page, &is_open, "Altered in place");
        put(page, "  ");
        put_styled(page, STYLE_YELLOW, "~");
        PUTF(page, " %s  %s  ", entry->model->name, entry->model->relation);
        put_styled(page, STYLE_DIM,
                   text_format(page->arena, "(%s)", plan_entry_reason(page->arena, entry)));
        put(page, "\n");
        Strings costs = alteration_costs(page->arena, entry);
        EACH(j, costs)
            PUTF(page, "      %s\n", costs.items[j]);
    }
}

static void put_changes(Page *page, bool *is_open, const PlanEntries *entries)
{
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        Strings table = change_table_lines(page->arena, &entry->change),
                query = change_query_lines(page->arena, &entry->change);
        if (table.count + query.count == 0)
            continue;
        put_heading(page, is_open, "Changes");
        PUTF(page, "  %s\n", entry->model->name);
        put_diff(page, &table);
        put_diff(page, &query);
    }
}

static void put_impact(Page *page)
{
    ImpactLines lines = impact_lines(page->plan);
    bool is_open = false;
    EACH(i, lines) {
        bool is_more = i > 0 && text_equal(lines.items[i].label, lines.items[i - 1].label);
        put_heading(page, &is_open, "Impact");
        PUTF(page, "  %-9s%s\n", is_more ? "" : lines.items[i].label, lines.items[i].text);
    }
}

static void put_expired(Page *page)
{
    bool is_open = false;
    EACH(i, page->plan->expired) {
        put_heading(page, &is_open, "Kept tables");
        PUTF(page, "  %s is dropped, since its seven days are over\n",
             page->plan->expired.items[i]);
    }
}

static void put_copied_columns(Page *page, const PlanEntry *root)
{
    Strings added = {0};
    EACH(i, root->model->columns) {
        if (!relation_column(root->change.baseline.relation, root->model->columns.items[i].name))
            PUSH(page->arena, added, root->model->columns.items[i].name);
    }
    if (added.count > 0)
        PUTF(page, "      in the copied rows, %s %s\n", text_name_list(page->arena, &added),
             added.count == 1 ? "holds its type's default" : "hold their types' defaults");
}

static void put_window(Page *page, const PlanEntry *root)
{
    const Candidate *candidate = root->candidate;
    const Window *window = &candidate->window;
    if (window->is_full || root->handover->anchor.is_rebuilt)
        return;
    if (candidate->fill == FILL_FULL) {
        put(page, "      replays everything, since its older rows cannot be copied from a "
                  "published table\n");
        return;
    }
    Strings bounds = {0};
    if (window->start_time)
        PUSH(page->arena, bounds, text_format(page->arena, "from %s UTC on", window->start_time));
    if (window->lookback_seconds)
        PUSH(page->arena, bounds,
             text_format(page->arena, "of the last %s",
                         period_text(page->arena, window->lookback_seconds)));
    PUTF(page, "      replays input %s; ", strings_join(page->arena, &bounds, ", and "));
    if (candidate->fill == FILL_WINDOW) {
        put_styled(page, STYLE_YELLOW, "older rows are left out");
        put(page, "\n");
        return;
    }
    put(page, "older rows are copied from the published table as they are\n");
    put_copied_columns(page, root);
}

static size_t put_replays(Page *page)
{
    const Plan *plan = page->plan;
    bool is_open = false;
    size_t count = 0;
    for (size_t wave = 0; wave < plan->wave_count; wave++) {
        EACH(i, plan->entries) {
            const PlanEntry *root = plan->entries.items[i];
            if (root->root != root || root->wave != wave ||
                (root->handover && root->handover->method == HANDOVER_NONE))
                continue;
            put_heading(page, &is_open, "Replay");
            count += !root->is_linked;
            if (root->is_linked)
                PUTF(page, "  none for %s: the published parts are linked", root->model->name);
            else if (model_is_scheduled(root->model))
                PUTF(page, "  %s is refreshed", root->model->name);
            else
                PUTF(page, "  %s from %s", root->model->name,
                     root->handover ? root->handover->anchor.name : "Postgres");
            if (root->propagated.count > 0)
                PUTF(page,
                     root->is_linked ? ", as for %s below it" : ", which also fills %s below it",
                     text_counted(page->arena, root->propagated.count, "model"));
            put(page, wave > 0 ? ", once the tables that it waits for are full" : "");
            if (root->handover) {
                put(page, ": ");
                put_styled(page, root->handover->inexact ? STYLE_YELLOW : STYLE_GREEN,
                           root->handover->inexact ? "at least once" : "exact");
            }
            put(page, "\n");
            if (root->handover && root->candidate)
                put_window(page, root);
        }
    }
    if (is_open && plan->request.start_time && !plan->staging)
        PUTF(page,
             "  Only input from %s UTC on is replayed; older rows are gone from these models.\n",
             plan->request.start_time);
    return count;
}

static const char *describe_pause(const Plan *plan, const SourcePlan *source_plan)
{
    if (plan->request.no_replay)
        return "for a moment, while its views are altered";
    if (!plan->fills_first)
        return plan->staging ? "while tables are created but not during a replay"
                             : "while tables are swapped but not during a replay";
    return source_plan->kafka_table && source_plan->kafka_table->consumer_error
               ? "from before the replay until after it, since it is stuck anyway"
               : "for a moment before the replay and again after it";
}

static size_t put_pauses(Page *page)
{
    bool is_open = false;
    size_t count = 0;
    EACH(i, page->plan->sources) {
        const SourcePlan *source_plan = page->plan->sources.items[i];
        if (!source_plan->is_paused)
            continue;
        put_heading(page, &is_open, "Pause");
        count++;
        PUTF(page, "  source %s, %s; Kafka keeps what arrives\n", source_plan->source->name,
             describe_pause(page->plan, source_plan));
        if (source_plan->leaves_group && !page->plan->request.is_embedded)
            put(page, "      " RESUMES_LATE);
        Strings delayed = plan_delayed_pipelines(page->plan, source_plan->source);
        if (delayed.count > 0)
            PUTF(page, "      this also delays the other models of %s\n",
                 text_name_list(page->arena, &delayed));
    }
    return count;
}

static void put_warnings(Page *page)
{
    bool is_open = false;
    EACH(i, page->plan->warnings) {
        const PlanWarning *warning = &page->plan->warnings.items[i];
        put_heading(page, &is_open, "Warnings");
        put_styled(page, STYLE_YELLOW, "  !");
        PUTF(page, " %s ", warning->message);
        put_styled(page, STYLE_DIM, text_format(page->arena, "[%s]", warning->code));
        PUTF(page, "\n%s%s%s", warning->hint ? "    hint: " : "",
             warning->hint ? warning->hint : "", warning->hint ? "\n" : "");
    }
}

/* This is the line that a deploy step's reader sees, so it must not suggest that all is well. */
static const char *describe_no_work(const Page *page)
{
    const Plan *plan = page->plan;
    Strings stopped = {0};
    EACH(i, plan->project->sources) {
        const Source *source = plan->project->sources.items[i];
        const Relation *table = catalog_relation(plan->catalog, source->kafka.table);
        if (table && (table->consumer_error || relation_is_paused(table)))
            PUSH(page->arena, stopped, source->name);
    }
    if (stopped.count > 0)
        return text_format(
            page->arena, "No changes, but %s %s %s not flowing. 'stb status' says more.",
            stopped.count == 1 ? "source" : "sources", text_name_list(page->arena, &stopped),
            stopped.count == 1 ? "is" : "are");
    return plan->staging ? "No changes. Every model is as it is published."
                         : "No changes. Every direct model is as it was last built.";
}

static void put_totals(Page *page, size_t replays, size_t pauses)
{
    const Plan *plan = page->plan;
    size_t drops = plan->teardown.count, creations = plan->creation.count + plan->rebound.count;
    size_t alterations = altered_table_count(plan);
    drops += plan->expired.count;
    EACH(i, plan->sources) {
        const SourcePlan *source_plan = plan->sources.items[i];
        size_t upgraded = source_plan->is_upgraded ? 2 : 0;
        creations += source_plan->created.count + upgraded;
        drops += upgraded + source_plan->is_recreated +
                 (source_plan->created.count > 0 && source_plan->landing_view);
    }
    put(page, "\n");
    size_t renames = page->renames.count;
    if (!plan_has_work(plan) && renames > 0)
        put_styled(page, STYLE_BOLD, text_format(page->arena, "Plan: %zu to rename.", renames));
    else if (!plan_has_work(plan))
        put_styled(page, STYLE_BOLD, describe_no_work(page));
    else
        put_styled(
            page, STYLE_BOLD,
            text_format(page->arena,
                        "Plan: %s%s%zu to drop, %zu to create, %zu to replay, %zu to pause.",
                        renames ? text_format(page->arena, "%zu to rename, ", renames) : "",
                        alterations ? text_format(page->arena, "%zu to alter, ", alterations) : "",
                        drops, creations, replays, pauses));
    put(page, "\n");
}

static void put_topology(Page *page)
{
    const Topology *topology = &page->plan->catalog->topology;
    const Cluster *cluster = topology->cluster;
    if (cluster)
        PUTF(page, "On cluster '%s': %s, %s; each table also has a Distributed <table>_all\n",
             cluster->name, text_counted(page->arena, cluster->shard_count, "shard"),
             text_counted(page->arena, cluster->nodes.count, "node"));
    if (topology->kind != DATABASE_LOCAL)
        PUTF(page, "%s passes each change on to its replicas\n",
             topology->kind == DATABASE_CLOUD ? "ClickHouse Cloud" : "The Replicated database");
}

static void put_rebound(Page *page)
{
    bool is_open = false;
    EACH(i, page->plan->rebound) {
        const char *name = page->plan->rebound.items[i]->relation;
        put_heading(page, &is_open, "Stable views");
        PUTF(page, "  %s is pointed at %s on every node\n", name,
             catalog_published(page->plan->catalog, name)->name);
    }
}

/* What has been put since the last call becomes a part. */
static void end_part(Page *page, PlanPartKind kind)
{
    if (page->out.length > 0)
        PUSH(page->arena, page->parts, (PlanPart){kind, buf_text(&page->out)});
    page->out = (Buf){.arena = page->arena};
}

static void put_opening(Page *page)
{
    const Plan *plan = page->plan;
    PUTF(page, "%s build of target '%s' in database '%s'%s\n", plan->staging ? "Virtual" : "Direct",
         plan->manifest->config->target, plan->catalog->database,
         plan->catalog->database_exists ? "" : ", which will be created");
    put_topology(page);
    if (plan->staging && plan->staging->id)
        PUTF(page, "Stages deployment %s; what is published stays as it is\n", plan->staging->id);
}

static PlanParts make_parts(Page *page)
{
    static void (*const listings[])(Page *) = {put_sources, put_models, put_altered, put_rebound,
                                               put_expired};
    put_opening(page);
    end_part(page, PLAN_OPENING);
    for (size_t i = 0; i < COUNT(listings); i++) {
        listings[i](page);
        end_part(page, PLAN_SECTION);
    }
    bool has_changes = false;
    put_changes(page, &has_changes, &page->plan->entries);
    put_changes(page, &has_changes, &page->plan->altered);
    end_part(page, PLAN_DIFFS);
    size_t replays = put_replays(page);
    end_part(page, PLAN_SECTION);
    size_t pauses = put_pauses(page);
    end_part(page, PLAN_SECTION);
    put(page, renames_plan_text(page->arena, &page->renames));
    end_part(page, PLAN_SECTION);
    put_impact(page);
    end_part(page, PLAN_SECTION);
    put_warnings(page);
    end_part(page, PLAN_WARNINGS);
    put_totals(page, replays, pauses);
    end_part(page, PLAN_TOTALS);
    return page->parts;
}

PlanParts plan_parts(Arena *arena, const Plan *plan, bool verbose, Renames renames)
{
    return make_parts(
        &(Page){plan, arena, {.arena = arena}, .verbose = verbose, .renames = renames});
}

static void print_page(const Plan *plan, bool verbose, Renames renames)
{
    Arena scratch = {0};
    PlanParts parts = make_parts(&(Page){
        plan, &scratch, {.arena = &scratch}, term_has_colour(stdout), verbose, .renames = renames});
    EACH(i, parts)
        fputs(parts.items[i].text, stdout);
    fflush(stdout);
    arena_free(&scratch);
}

void plan_print(const Plan *plan, bool verbose)
{
    print_page(plan, verbose, plan->project->renames);
}

void plan_print_mixed(const Plan *virtual, const Plan *direct, bool verbose)
{
    print_page(virtual, verbose, (Renames){0});
    printf("\n");
    plan_print(direct, verbose);
}

void plan_warnings_to_diags(const Plan *plan, Diags *diags)
{
    EACH(i, plan->warnings) {
        const PlanWarning *warning = &plan->warnings.items[i];
        diag_warning(diags, warning->code, NOWHERE, "%s", warning->message)->hint = warning->hint;
    }
}
