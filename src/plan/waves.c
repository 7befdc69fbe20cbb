/* A model that joins a table being rebuilt must not be attached before that table is full, so it
 * waits for a later wave. A model is a root where its driving input is not filled with it. */
#include "plan/waves.h"

#include "resource/source_kind.h"
#include "sql/table_engine.h"

/* `parent` is attached no earlier than `child`, so that no handover has to read it. */
typedef struct {
    PlanEntry *parent, *child;
} Delay;

typedef LIST(Delay) Delays;

/* True for a source that gets its first rows in this run: what it feeds is not full until then. */
static bool starts_in_this_run(const Plan *plan, const Source *source, const PlanEntry *reader)
{
    const SourcePlan *source_plan = source_plan_of(plan, source);
    return source_plan && source_plan != reader->source_plan && source_is_managed(source) &&
           !source_plan->landing_table;
}

static size_t earliest_wave(const Plan *plan, const PlanEntry *entry)
{
    size_t wave = entry->wave;
    EACH(i, entry->model->inputs) {
        const Input *input = &entry->model->inputs.items[i];
        const PlanEntry *upstream = plan_entry(plan, input);
        bool is_side = input->kind != EDGE_DRIVING;
        size_t needed = 0;
        if (upstream)
            needed = upstream->wave + (is_side && upstream->model->kind->is_streamed);
        else if (is_side && input->source)
            needed = starts_in_this_run(plan, input->source, entry);
        wave = needed > wave ? needed : wave;
    }
    return wave;
}

/* False if the delays contradict the joins, which shows as waves that grow without end. */
static bool solve(Plan *plan, const Delays *delays)
{
    EACH(i, plan->entries)
        plan->entries.items[i]->wave = 0;
    for (bool moved = true; moved;) {
        EACH(i, plan->entries) {
            PlanEntry *entry = plan->entries.items[i];
            entry->wave = earliest_wave(plan, entry);
            if (entry->wave > plan->entries.count)
                return false;
        }
        moved = false;
        EACH(i, *delays) {
            const Delay *delay = &delays->items[i];
            if (delay->parent->wave < delay->child->wave) {
                delay->parent->wave = delay->child->wave;
                moved = true;
            }
        }
    }
    return true;
}

/* A table that merges rows no longer has all that its child would have seen. Without a pause, one
 * that lacks replay columns may get equal rows for ever, so that they can never be counted. What is
 * pulled has no handover at all, and no one pause stills a table with several streams. */
static bool is_poor_anchor(const Plan *plan, const PlanEntry *parent)
{
    const Source *source = parent->model->source;
    return source_is_pulled(source) || parent->model->stores_nothing ||
           parent->model->mixes_streams ||
           family_merges_rows(engine_family(plan->arena, parent->model->engine)) ||
           (source_is_adopted(source) && !parent->model->keeps_lineage);
}

static void hold_back_poor_anchors(Plan *plan)
{
    Delays delays = {0};
    bool *was_tried = NEW_ARRAY(plan->arena, bool, plan->manifest->models.count);
    EACH(i, plan->entries) {
        PlanEntry *feeder = plan->entries.items[i];
        PlanEntry *owner = feeder->model->into ? plan->entry_of[feeder->model->into->index] : NULL;
        if (owner) {
            PUSH(plan->arena, delays, (Delay){owner, feeder});
            PUSH(plan->arena, delays, (Delay){feeder, owner});
        }
    }
    solve(plan, &delays);
    for (size_t i = 0; i < plan->entries.count;) {
        PlanEntry *child = plan->entries.items[i++];
        PlanEntry *parent = child->model->driving ? plan_entry(plan, child->model->driving) : NULL;
        if (!parent || parent->wave == child->wave || was_tried[child->model->index] ||
            !is_poor_anchor(plan, parent))
            continue;
        was_tried[child->model->index] = true;
        PUSH(plan->arena, delays, (Delay){parent, child});
        if (!solve(plan, &delays)) {
            delays.count--;
            solve(plan, &delays);
        }
        i = 0; /* a parent that moved may now be a root below a poor anchor itself */
    }
}

static void find_roots(Plan *plan)
{
    plan->wave_count = 1;
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        if (!entry->model->kind->is_streamed)
            continue;
        PlanEntry *parent = plan_entry(plan, entry->model->driving);
        entry->root = parent && parent->wave == entry->wave ? parent->root : entry;
        if (entry->root != entry)
            PUSH(plan->arena, entry->root->propagated, entry);
        if (entry->wave >= plan->wave_count)
            plan->wave_count = entry->wave + 1;
        /* Starting last saves a source every handover. One that was flowing resumes at once. */
        if (!entry->source_plan->landing_table && entry->wave > entry->source_plan->start_wave)
            entry->source_plan->start_wave = entry->wave;
    }
}

static void start_before(Plan *plan, const Source *source, const PlanEntry *reader)
{
    if (!source || !starts_in_this_run(plan, source, reader))
        return;
    SourcePlan *source_plan = source_plan_of(plan, source);
    source_plan->is_awaited = true;
    if (source_plan->start_wave >= reader->wave)
        source_plan->start_wave = reader->wave - 1;
}

/* `model` is the reader's own, or that of a view which it reads. */
static void start_inputs_before(Plan *plan, const Model *model, const PlanEntry *reader,
                                bool *is_seen)
{
    EACH(i, model->inputs) {
        const Input *input = &model->inputs.items[i];
        const PlanEntry *side = plan_entry(plan, input);
        if (input->kind == EDGE_DRIVING || (side && is_seen[side->model->index]))
            continue;
        start_before(plan, input->source, reader);
        if (!side)
            continue;
        is_seen[side->model->index] = true;
        Models streams = model_streams(plan->arena, side->model);
        EACH(j, streams)
            start_before(plan, streams.items[j]->source, reader);
        if (!side->model->kind->is_streamed)
            start_inputs_before(plan, side->model, reader, is_seen);
    }
}

/* A new source that others join or load has to start, and catch up, before their wave. */
static void start_joined_sources_early(Plan *plan)
{
    EACH(i, plan->entries) {
        const PlanEntry *reader = plan->entries.items[i];
        if (reader->wave > 0 &&
            (reader->model->kind->is_streamed || reader->model->kind->is_loaded))
            start_inputs_before(plan, reader->model, reader,
                                NEW_ARRAY(plan->arena, bool, plan->manifest->models.count));
    }
}

void waves_assign(Plan *plan)
{
    hold_back_poor_anchors(plan);
    find_roots(plan);
    start_joined_sources_early(plan);

    /* A shadow gets no live rows, so a source starts either before the split or after the swap. */
    for (size_t i = 0; plan->fills_first && i < plan->sources.count; i++) {
        plan->sources.items[i]->lands_first |= plan->sources.items[i]->is_awaited;
        plan->sources.items[i]->start_wave = plan->wave_count;
    }
}
