/* The rules feed each other: a change stages its dependants, whose other inputs must then be looked
 * at; an input that cannot be replayed from is staged too, and so are its dependants. Each rule
 * only ever adds, so they are applied until none does. */
#include "plan/cutover/staging_scope.h"

#include "base/text.h"
#include "plan/cutover/staging.h"
#include "plan/history/repeats.h"
#include "plan/replay/history_query.h"
#include "plan/selection.h"
#include "resource/source_kind.h"
#include "sql/parser.h"
#include "sql/table_engine.h"

#include <string.h>

typedef struct {
    Plan *plan;
    Candidate *candidates;
    bool has_grown;
} ScopeSearch;

static Candidate *candidate_of(Candidate *candidates, const Input *input)
{
    return input && input->model ? &candidates[input->model->index] : NULL;
}

static void set(ScopeSearch *search, bool *flag)
{
    search->has_grown |= !*flag;
    *flag = true;
}

static void widen(ScopeSearch *search, Window *window, Window other)
{
    if (other.is_full)
        set(search, &window->is_full);
    if (other.start_time && !window->start_time) {
        window->start_time = other.start_time;
        search->has_grown = true;
    }
    if (other.lookback_seconds > window->lookback_seconds) {
        window->lookback_seconds = other.lookback_seconds;
        search->has_grown = true;
    }
}

static void consider(ScopeSearch *search, Candidate *candidate)
{
    if (candidate->is_considered)
        return;
    set(search, &candidate->is_considered);
    candidate_compare(search->plan->arena, search->plan->catalog, candidate);
    if (candidate->type == STAGE_NOTHING &&
        repeats_call_for_rebuild(search->plan, candidate->model))
        candidate->fault = "repeated rows";
    if ((candidate->is_forced || candidate->fault) && candidate->type == STAGE_NOTHING)
        candidate->type = STAGE_REPLACEMENT;
}

static void consider_selection(ScopeSearch *search, Diags *diags)
{
    const Plan *plan = search->plan;
    const PlanRequest *request = &plan->request;
    const bool *chosen = selection_resolve(diags, plan->project, &request->select);
    EACH(i, plan->project->models) {
        const Model *model = plan->project->models.items[i];
        if (model->pipeline->mode != MODE_VIRTUAL)
            continue;
        Candidate *candidate = &search->candidates[i];
        *candidate =
            (Candidate){model, .is_selected = chosen[i] || request->select.count == 0,
                        .is_forced = chosen[i] && (request->full_refresh || request->start_time)};
        bool is_reached = candidate->is_selected;
        EACH(j, model->inputs) {
            const Candidate *upstream = candidate_of(search->candidates, &model->inputs.items[j]);
            is_reached |= upstream && upstream->is_considered;
        }
        if (is_reached)
            consider(search, candidate);
    }
}

static void consider_upstreams(ScopeSearch *search)
{
    for (size_t i = search->plan->project->models.count; i-- > 0;) {
        const Candidate *candidate = &search->candidates[i];
        for (size_t j = 0; candidate->is_considered && j < candidate->model->inputs.count; j++) {
            Candidate *upstream =
                candidate_of(search->candidates, &candidate->model->inputs.items[j]);
            if (upstream)
                consider(search, upstream);
        }
    }
}

static Window own_window(const PlanRequest *request, const Candidate *candidate)
{
    if (candidate->is_forced)
        return (Window){request->full_refresh, .start_time = request->start_time};
    int64_t lookback = candidate_rule(candidate).lookback_seconds;
    return (Window){lookback == 0, .lookback_seconds = lookback};
}

/* The streams of a table are staged together, and whole. */
static void stage_other_streams(ScopeSearch *search, const Candidate *candidate)
{
    Models streams = model_streams(search->plan->arena, candidate->model);
    for (size_t i = 0; streams.count > 1 && candidate->is_considered && i < streams.count; i++) {
        Candidate *other = &search->candidates[streams.items[i]->index];
        consider(search, other);
        if (candidate->is_affected)
            set(search, &other->is_affected);
        if (!candidate->is_staged)
            continue;
        set(search, &other->is_staged);
        widen(search, &other->window, (Window){.is_full = true});
    }
}

/* A model below another change follows that one's window, whatever its own rule. */
static void stage_if_needed(ScopeSearch *search, Candidate *candidate)
{
    bool follows_change = false;
    EACH(i, candidate->model->inputs) {
        const Candidate *upstream =
            candidate_of(search->candidates, &candidate->model->inputs.items[i]);
        if (!upstream || !upstream->is_staged)
            continue;
        consider(search, candidate);
        set(search, &candidate->is_staged);
        widen(search, &candidate->window, upstream->window);
        follows_change |= upstream->is_affected;
    }
    bool is_changed = candidate->is_considered && candidate->type != STAGE_NOTHING;
    if (is_changed || follows_change) {
        set(search, &candidate->is_affected);
        set(search, &candidate->is_staged);
    }
    if (is_changed && !follows_change)
        widen(search, &candidate->window, own_window(&search->plan->request, candidate));
    stage_other_streams(search, candidate);
}

static bool names_new_column(Arena *arena, const SqlNode *clause, const Relation *published)
{
    SqlNodes names = clause ? sql_column_names(arena, clause) : (SqlNodes){0};
    EACH(i, names) {
        if (!relation_column(published, names.items[i]->text))
            return true;
    }
    return false;
}

/* A new column holds its default in every copied row. A TTL on it would expire them all, and an
 * engine that merges equal keys would fold them together. */
static bool would_destroy_copies(Arena *arena, const Candidate *candidate)
{
    const Model *model = candidate->model;

    const char *order_by = strings_join(arena, &model->order_by, ", ");
    const SqlNode *key = text_equal(engine_family(arena, model->engine), "MergeTree")
                             ? NULL
                             : sql_try_parse(arena, sql_parse_key, order_by);
    const SqlNode *ttl = model->ttl ? sql_try_parse(arena, sql_parse_ttl, model->ttl) : NULL;
    return names_new_column(arena, key, candidate->change.baseline.relation) ||
           names_new_column(arena, ttl, candidate->change.baseline.relation);
}

/* Each published row must say which one input row it came from, in the very table that the replay
 * will read. A row that sums many cannot be put on either side of a frontier. */
static bool can_copy_history(const Plan *plan, const Candidate *candidate)
{
    const Model *model = candidate->model;
    if (model->is_aggregate || !model_stores_rows(model) || model->mixes_streams ||
        model_is_pulled(model) || candidate->change.baseline.flaw ||
        !relation_reads(candidate->change.baseline.view,
                        published_input(plan->catalog, model->driving)) ||
        would_destroy_copies(plan->arena, candidate))
        return false;
    Anchor table = anchor_of_table(plan->arena, candidate->change.baseline.relation);
    BoundaryMode mode = model->source->mode;
    return !text_equal(table.family, "SummingMergeTree") &&
           !text_equal(table.family, "AggregatingMergeTree") &&
           anchor_locates_rows(plan->arena, &table, boundary_role(mode)) &&
           (mode != BOUNDARY_OFFSETS || anchor_locates_rows(plan->arena, &table, ROLE_PARTITION));
}

static FillMode choose_fill(const Candidate *candidate)
{
    const Model *model = candidate->model;
    if (candidate->window.is_full || !candidate->change.baseline.relation ||
        source_is_pulled(model->source) || model->source->mode == BOUNDARY_NONE ||
        model->stores_nothing || model->mixes_streams)
        return FILL_FULL;
    /* History is given up only by the model's own rule, never by one that it inherits. */
    if (candidate->schema == SCHEMA_RETYPED && !candidate->window.start_time)
        return candidate_rule(candidate).lookback_seconds ? FILL_WINDOW : FILL_FULL;
    if (candidate->can_copy_history)
        return FILL_WINDOW_AND_COPY;
    return model->replay_fallback == FALLBACK_FULL ? FILL_FULL : FILL_WINDOW;
}

static bool can_anchor(const Plan *plan, const Candidate *parent, FillMode fill)
{
    if (!parent->model->is_anchor || !parent->change.baseline.relation)
        return false;
    Anchor table = anchor_of_table(plan->arena, parent->change.baseline.relation);
    return fill == FILL_FULL || table.roles[anchor_clock_role(&table, parent->model->source)];
}

static void find_anchor(ScopeSearch *search, Candidate *candidate)
{
    candidate->can_copy_history = can_copy_history(search->plan, candidate);
    candidate->fill = choose_fill(candidate);
    Candidate *parent = candidate_of(search->candidates, candidate->model->driving);
    if (!parent || parent->is_affected)
        return;
    if (!parent->is_staged && !can_anchor(search->plan, parent, candidate->fill)) {
        set(search, &parent->is_passed_over);
        set(search, &parent->is_staged);
    }
    if (parent->is_staged)
        widen(search, &parent->window, candidate->window);
}

void staging_choose(Plan *plan, Diags *diags)
{
    ScopeSearch search = {plan, .candidates = plan->staging->candidates};
    size_t count = plan->project->models.count;
    consider_selection(&search, diags);
    do {
        search.has_grown = false;
        consider_upstreams(&search);
        for (size_t i = 0; i < count; i++) {
            if (search.candidates[i].model)
                stage_if_needed(&search, &search.candidates[i]);
        }
        /* An input that has not been compared yet would look unfit as an anchor. */
        for (size_t i = search.has_grown ? 0 : count; i-- > 0;) {
            Candidate *candidate = &search.candidates[i];
            if (candidate->model && candidate->is_staged && candidate->model->kind->is_streamed)
                find_anchor(&search, candidate);
        }
    } while (search.has_grown);
}
