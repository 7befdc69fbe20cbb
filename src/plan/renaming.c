#include "plan/renaming.h"

static void point_inputs_at(Arena *arena, Model *model, const Model *copies)
{
    const Input *inputs = model->inputs.items;
    model->inputs.items = NEW_ARRAY(arena, Input, model->inputs.count);
    EACH(i, model->inputs) {
        Input *input = &model->inputs.items[i];
        *input = inputs[i];
        if (input->model)
            input->model = &copies[input->model->index];
        if (model->driving == &inputs[i])
            model->driving = input;
    }
    Models feeders = model->feeders;
    model->feeders = (Models){0};
    EACH(i, feeders)
        PUSH(arena, model->feeders, &copies[feeders.items[i]->index]);
    if (model->into) {
        model->into = &copies[model->into->index];
        model->relation = model->into->relation;
    }
}

const Manifest *manifest_renamed(const Plan *plan, const Manifest *original,
                                 void (*rename)(const Plan *plan, Model *model))
{
    Manifest *manifest = NEW(plan->arena, Manifest);
    Model *copies = NEW_ARRAY(plan->arena, Model, original->models.count);
    *manifest = *original;
    manifest->models = (Models){0};
    manifest->models_by_name = (Map){.arena = plan->arena};
    EACH(i, original->models) {
        copies[i] = *original->models.items[i];
        rename(plan, &copies[i]);
        point_inputs_at(plan->arena, &copies[i], copies);
        PUSH(plan->arena, manifest->models, &copies[i]);
        map_put(&manifest->models_by_name, copies[i].name, &copies[i]);
    }
    return manifest;
}
