#include "workflow/control.h"

Control control_new(Arena *arena, const Workflow *workflow, size_t node_count)
{
    size_t count = workflow->condition_count;
    return (Control){arena,
                     node_count,
                     NEW_ARRAY(arena, bool, count),
                     NEW_ARRAY(arena, bool, count *node_count),
                     NEW_ARRAY(arena, size_t, count),
                     .unfinished.arena = arena};
}

bool control_holds(const Control *control, const Condition *condition)
{
    return control->holds[condition->index];
}

void control_set(Control *control, const Condition *condition)
{
    for (; condition; condition = condition->implies)
        control->holds[condition->index] = true;
}

static bool *on_node(const Control *control, const Condition *condition, size_t node)
{
    return &control->holds_on_node[condition->index * control->node_count + node];
}

void control_set_on_node(Control *control, const Condition *condition, size_t node, bool holds)
{
    if (condition)
        *on_node(control, condition, node) = holds;
    if (holds)
        control_set(control, condition);
}

bool control_includes_node(const Control *control, size_t node)
{
    return !control->where || *on_node(control, control->where, node);
}

static bool run_on_nodes(Control *control, const IfStep *step, const Performer *performer)
{
    bool is_anywhere = false;
    for (size_t node = 0; node < control->node_count; node++)
        is_anywhere |= *on_node(control, step->condition, node);
    const Condition *outer = control->where;
    control->where = step->condition;
    bool ok = !is_anywhere || control_run(control, &step->body, performer);
    control->where = outer;
    return ok;
}

static bool run_if(Control *control, const IfStep *step, const Performer *performer)
{
    if (step->condition && step->branch == IF_TRUE_ON_NODE)
        return run_on_nodes(control, step, performer);
    bool applies =
        !step->condition || control_holds(control, step->condition) == (step->branch == IF_TRUE);
    return !applies || control_run(control, &step->body, performer);
}

static bool run_retry(Control *control, const RetryStep *step, const Performer *performer)
{
    while (control_run(control, &step->body, performer)) {
        if (!control_holds(control, step->again) || control_holds(control, step->given_up))
            return true;
        if (++control->failed_tries[step->again->index] >= step->tries) {
            control_set(control, step->given_up);
            return true;
        }
        if (!control_run(control, &step->undo, performer))
            return false;
        control->holds[step->again->index] = false;
    }
    return false;
}

static void mark_models(Control *control, const Strings *models, const void *mark)
{
    EACH(i, *models)
        map_put(&control->unfinished, models->items[i], mark);
}

/* A model is full before that is recorded, and is dropped only after. */
static bool run_model_state(Control *control, const ModelStateStep *step,
                            const Performer *performer)
{
    Performer to_the_end = {performer->perform, .context = performer->context};
    if (step->are_finished)
        mark_models(control, &step->models, NULL);
    if (!control_run(control, &step->body, &to_the_end) ||
        (control_holds(control, step->refused) &&
         !control_run(control, &step->fallback, &to_the_end)))
        return false;
    if (!step->are_finished)
        mark_models(control, &step->models, step);
    return true;
}

static bool run_swap(Control *control, const SwapStep *step, const Performer *performer)
{
    Performer to_the_end = {performer->perform, .context = performer->context};
    control->swap = step;
    if (!control_run(control, &step->opening, &to_the_end) ||
        !control_run(control, &step->body, &to_the_end))
        return false;
    control->swap = NULL;
    EACH(i, step->models)
        PUSH(control->arena, control->swapped, step->models.items[i]);
    return control_run(control, &step->closing, &to_the_end);
}

static bool run_step(Control *control, const Step *step, const Performer *performer)
{
    switch (step->kind) {
    case STEP_IF:
        return run_if(control, step_as(step, STEP_IF), performer);
    case STEP_RETRY:
        return run_retry(control, step_as(step, STEP_RETRY), performer);
    case STEP_MODEL_STATE:
        return run_model_state(control, step_as(step, STEP_MODEL_STATE), performer);
    case STEP_SWAP:
        return run_swap(control, step_as(step, STEP_SWAP), performer);
    default:
        return performer->perform(performer->context, step);
    }
}

bool control_run(Control *control, const Steps *steps, const Performer *performer)
{
    EACH(i, *steps) {
        if ((performer->is_interrupted && performer->is_interrupted(performer->context)) ||
            !run_step(control, steps->items[i], performer))
            return false;
    }
    return true;
}

Strings control_unfinished(const Control *control)
{
    Strings names = {0};
    EACH(i, control->unfinished.entries) {
        if (control->unfinished.entries.items[i].value)
            PUSH(control->arena, names, control->unfinished.entries.items[i].key);
    }
    return names;
}
